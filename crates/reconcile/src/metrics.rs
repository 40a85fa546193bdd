//! Counters and gauges, which prometheus-client writes in Prometheus's text format.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::{Mutex, MutexGuard, PoisonError};

use prometheus_client::collector::Collector;
use prometheus_client::encoding::{DescriptorEncoder, EncodeMetric, MetricEncoder, prometheus_text};
use prometheus_client::metrics::MetricType;
use prometheus_client::metrics::counter::ConstCounter;
use prometheus_client::metrics::gauge::ConstGauge;
use prometheus_client::registry::Registry;

static PROCESS: Mutex<Samples> = Mutex::new(Samples(BTreeMap::new()));
const BUILD: Metric<1> = Metric::gauge("skerry_build_info", "The release that runs.", ["version"]);

/// A family of series with `N` labels. A series that is recorded here lasts as long as the process, so its labels come
/// from the code and never from an object. Those that come and go belong in [`Samples`].
pub struct Metric<const N: usize> {
    name: &'static str,
    kind: MetricType,
    help: &'static str,
    labels: [&'static str; N],
}

impl<const N: usize> Metric<N> {
    /// Its name ends in `_total`.
    pub const fn counter(name: &'static str, help: &'static str, labels: [&'static str; N]) -> Self {
        Self { name, kind: MetricType::Counter, help, labels }
    }

    pub const fn gauge(name: &'static str, help: &'static str, labels: [&'static str; N]) -> Self {
        Self { name, kind: MetricType::Gauge, help, labels }
    }

    pub fn count(&self, labels: [&str; N]) {
        self.add(labels, 1.0);
    }

    pub fn add(&self, labels: [&str; N], amount: f64) {
        *process().value(self, labels) += amount;
    }

    pub fn set(&self, labels: [&str; N], value: f64) {
        process().set(self, labels, value);
    }
}

fn process() -> MutexGuard<'static, Samples> {
    PROCESS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Every series of the process that has been touched.
pub fn render() -> String {
    BUILD.set([env!("CARGO_PKG_VERSION")], 1.0);
    let samples = process().clone();
    samples.render()
}

/// The values of some series at one moment, by their family's name.
#[derive(Clone, Debug, Default)]
pub struct Samples(BTreeMap<&'static str, Family>);

#[derive(Clone, Debug)]
struct Family {
    kind: MetricType,
    help: &'static str,
    series: BTreeMap<Vec<(&'static str, String)>, f64>,
}

impl Samples {
    pub fn set<const N: usize>(&mut self, metric: &Metric<N>, labels: [&str; N], value: f64) {
        *self.value(metric, labels) = value;
    }

    fn value<const N: usize>(&mut self, metric: &Metric<N>, values: [&str; N]) -> &mut f64 {
        let empty = Family { kind: metric.kind, help: metric.help, series: BTreeMap::new() };
        let labels = metric.labels.into_iter().zip(values.map(String::from)).collect();
        self.0.entry(metric.name).or_insert(empty).series.entry(labels).or_default()
    }

    /// The format has no end marker, so texts with different families may be joined.
    pub fn render(self) -> String {
        let (mut registry, mut text) = (Registry::default(), String::new());
        registry.register_collector(Box::new(self));
        prometheus_text::encode(&mut text, &registry).expect("a String takes any text");
        text
    }
}

impl Collector for Samples {
    fn encode(&self, mut encoder: DescriptorEncoder) -> fmt::Result {
        for (name, Family { kind, help, series }) in &self.0 {
            // The encoder adds a counter's suffix.
            let name = if *kind == MetricType::Counter { name.trim_end_matches("_total") } else { name };
            let mut family = encoder.encode_descriptor(name, help, None, *kind)?;
            for (labels, value) in series {
                encode_value(family.encode_family(labels)?, *kind, *value)?;
            }
        }
        Ok(())
    }
}

/// A whole number is written as `1`, where the encoder would write a float as `1.0`.
fn encode_value(encoder: MetricEncoder, kind: MetricType, value: f64) -> fmt::Result {
    let whole = Some(value as i64).filter(|whole| *whole as f64 == value);
    match (kind, whole) {
        (MetricType::Counter, Some(whole @ 0..)) => ConstCounter::new(whole.unsigned_abs()).encode(encoder),
        (MetricType::Counter, _) => ConstCounter::new(value).encode(encoder),
        (_, Some(whole)) => ConstGauge::new(whole).encode(encoder),
        (_, None) => ConstGauge::new(value).encode(encoder),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_family_is_described_once_and_each_set_of_labels_has_its_own_sum() {
        let metric = Metric::counter("test_total", "A test.", ["kind", "result"]);
        metric.count(["Host", "ready"]);
        metric.add(["Cluster", "failing"], 0.5);
        metric.count(["Host", "ready"]);
        let expected = "# HELP test_total A test.\n# TYPE test_total counter\n\
            test_total{kind=\"Cluster\",result=\"failing\"} 0.5\ntest_total{kind=\"Host\",result=\"ready\"} 2\n";
        assert!(render().ends_with(expected), "{}", render());
    }

    #[test]
    fn labels_are_escaped_or_absent_and_a_whole_number_has_no_fraction() {
        let (mut samples, gauge) = (Samples::default(), Metric::gauge("level", "A gauge.", ["name"]));
        samples.set(&gauge, ["a\"b"], -1.0);
        samples.set(&gauge, ["c"], 12.5);
        samples.set(&Metric::counter("rounds_total", "A counter.", []), [], 0.0);
        let expected = "# HELP level A gauge.\n# TYPE level gauge\nlevel{name=\"a\\\"b\"} -1\nlevel{name=\"c\"} 12.5\n\
            # HELP rounds_total A counter.\n# TYPE rounds_total counter\nrounds_total 0\n";
        assert_eq!(samples.render(), expected);
    }
}
