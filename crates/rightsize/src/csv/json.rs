//! A saved answer of Prometheus's `query_range`, or the part of one that promtool or jq prints.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Amount, Error, Hints,
    collect::Collector,
    identity::{self, CLUSTER, CONTAINER, Fields},
    rows::Rows,
    time,
};
use crate::{Series, UnixTime, completeness::Completeness};

#[derive(Deserialize)]
struct Answer {
    error: Option<String>,
    data: Option<Data>,
    result: Option<Vec<Points>>,
    #[serde(flatten)]
    completeness: Completeness,
}

#[derive(Deserialize)]
struct Data {
    result: Vec<Points>,
}

#[derive(Deserialize)]
struct Points {
    metric: BTreeMap<String, String>,
    #[serde(default)]
    values: Vec<(f64, String)>,
    value: Option<(f64, String)>,
}

/// Takes several answers in a row too, as a loop over days or metrics writes them.
fn results(text: &[u8]) -> Result<Vec<Points>, Error> {
    let foreign = |cause: &dyn ToString| {
        Error::Content(format!("this JSON is not an answer of Prometheus's query_range: {}", cause.to_string()))
    };
    let (values, mut all) = (serde_json::Deserializer::from_slice(text), Vec::new());
    if text.trim_ascii_start().starts_with(b"[") {
        for result in values.into_iter::<Vec<Points>>() {
            all.extend(result.map_err(|error| foreign(&error))?);
        }
        return Ok(all);
    }
    for answer in values.into_iter::<Answer>() {
        let Answer { error, data, result, completeness } = answer.map_err(|error| foreign(&error))?;
        if let Some(problem) = error.or(completeness.gap()) {
            return Err(Error::Content(format!("Prometheus did not answer this query in full: {problem:?}")));
        }
        all.extend(data.map(|data| data.result).or(result).ok_or_else(|| foreign(&"it has no data.result"))?);
    }
    Ok(all)
}

pub fn read(text: &[u8], hints: &Hints) -> Result<Vec<Series>, Error> {
    let mut all = results(text)?;
    all.retain(|points| hints.labels.iter().all(|(name, value)| points.label(name) == value));
    // cAdvisor also reports each pod's total, without a container, and its sandbox, as `POD`.
    let has_containers = all.iter().any(|points| !points.identity()[CONTAINER].is_empty());
    all.retain(|points| !has_containers || !matches!(points.identity()[CONTAINER].as_str(), "" | "POD"));

    // A container that restarted, or that two jobs scrape, has several series.
    let mut containers = BTreeMap::<Fields<String>, BTreeMap<UnixTime, [f64; 2]>>::new();
    for points in &all {
        let amount = Amount::named_in(points.label("__name__")).or(hints.resource).ok_or(Error::UnknownResource)?;
        let samples = containers.entry(points.identity()).or_default();
        for (time, value) in points.readings(amount)? {
            let known = &mut samples.entry(time).or_insert([f64::NAN; 2])[amount as usize];
            *known = known.max(value);
        }
    }
    let mut rows = Rows::default();
    for (identity, samples) in &containers {
        for (&time, &[cpu, memory]) in samples {
            let sample = crate::Sample { time, cpu: cpu as f32, memory: memory as f32 };
            rows.push(0, identity.each_ref().map(String::as_bytes), sample, None);
        }
    }
    let mut labels = all.iter().flat_map(|points| points.metric.keys());
    let cluster = labels.find(|name| identity::NAMES[CLUSTER].contains(&identity::plain(name).as_str()));
    let mut collector = Collector::new(0, cluster.cloned().unwrap_or_default());
    collector.add(rows).map_err(|error| match error {
        Error::Line { problem, .. } => Error::Content(format!("{problem}; query by (namespace, pod, container)")),
        error => error,
    })?;
    collector.finish()
}

impl Points {
    fn label(&self, name: &str) -> &str {
        self.metric.get(name).map_or("", String::as_str)
    }

    fn identity(&self) -> Fields<String> {
        identity::of_labels(self.metric.iter().map(|(name, value)| (name.as_str(), value.as_str())))
    }

    /// In cores or bytes. A counter of CPU seconds gives its rate.
    fn readings(&self, amount: Amount) -> Result<Vec<(UnixTime, f64)>, Error> {
        let wrong = |value: &dyn ToString, problem| Error::Content(format!("{:?} {problem}", value.to_string()));
        let mut readings = Vec::new();
        for (time, value) in self.values.iter().chain(&self.value) {
            let number: f64 = value.parse().map_err(|_| wrong(value, "is not a number"))?;
            if number.is_finite() {
                readings.push((time::from_number(*time).map_err(|problem| wrong(time, problem))?, number));
            }
        }
        let name = self.label("__name__");
        if name.ends_with("_seconds_total") && !name.contains(':') {
            let rate = |&[(start, before), (end, after)]: &[(UnixTime, f64); 2]| {
                (end > start && after >= before).then(|| (start, (after - before) / f64::from(end - start)))
            };
            readings = readings.array_windows().filter_map(rate).collect();
        }
        let check = |(time, value)| Ok((time, amount.plausible(value).map_err(|problem| wrong(&value, problem))?));
        readings.into_iter().map(check).collect()
    }
}
