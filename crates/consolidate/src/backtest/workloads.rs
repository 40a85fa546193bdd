//! A trace's containers as pods, with the sizes that Skerry and VPA give them over time.

use std::collections::BTreeMap;

use skerry_rightsize::{
    ContainerId, STEP, Series, Settings,
    backtest::{Decision, decisions, vpa_decisions},
};

use crate::{UnixTime, amount::Amount};

/// What a container requests before it has a sample: the least that VPA gives.
const UNKNOWN: Amount = Amount { cpu: 25.0, memory: (250 << 20) as f64 };
/// Bounds the work that a wrong figure can cause.
const MAX_REPLICAS: u32 = 1000;

#[derive(Clone, Copy)]
pub enum Sizing {
    Skerry,
    Vpa,
}

struct Container<'a> {
    series: &'a Series,
    skerry: Vec<Decision>,
    vpa: Vec<Decision>,
}

/// A replica of a workload. The first exists throughout, and the others while the trace counts that many.
pub struct Replica {
    pub name: String,
    workload: usize,
    ordinal: u32,
}

pub struct Workloads<'a> {
    containers: Vec<Vec<Container<'a>>>,
    pub replicas: Vec<Replica>,
    host: Amount,
}

impl<'a> Workloads<'a> {
    pub fn new(history: &'a [Series], settings: Settings, start: UnixTime, host: Amount) -> Self {
        let mut grouped = BTreeMap::<_, Vec<_>>::new();
        for series in history {
            let (skerry, vpa) = (decisions(&series.samples, settings), vpa_decisions(&series.samples, start));
            grouped.entry(series.id.workload_key()).or_default().push(Container { series, skerry, vpa });
        }
        let containers: Vec<_> = grouped.into_values().collect();
        let mut replicas = Vec::new();
        for (workload, containers) in containers.iter().enumerate() {
            let id = &containers[0].series.id;
            let name = ContainerId { container: id.container.clone().filter(|_| containers.len() == 1), ..id.clone() };
            let most = containers.iter().flat_map(|it| &it.series.load).map(|load| load.replicas).max().unwrap_or(1);
            replicas.extend((1..=most.clamp(1, MAX_REPLICAS)).map(|ordinal| Replica {
                name: if ordinal == 1 { name.to_string() } else { format!("{name}#{ordinal}") },
                workload,
                ordinal,
            }));
        }
        Self { containers, replicas, host }
    }

    pub fn count(&self) -> usize {
        self.containers.len()
    }

    pub fn larger_than_a_host(&self) -> usize {
        let is_larger = |containers: &&Vec<Container>| {
            let mut times = containers.iter().flat_map(|it| &it.skerry).map(|decision| decision.time);
            times.any(|time| !size(containers, Sizing::Skerry, time).fits_in(self.host))
        };
        self.containers.iter().filter(is_larger).count()
    }

    /// The request that a replica should have, from samples before `now`. None while it does not exist.
    pub fn wanted(&self, replica: usize, sizing: Sizing, now: UnixTime) -> Option<Amount> {
        let Replica { workload, ordinal, .. } = self.replicas[replica];
        let containers = &self.containers[workload];
        let counted = |it: &Container| {
            let load = &it.series.load;
            load[..load.partition_point(|load| load.time < now)].last().is_some_and(|load| load.replicas >= ordinal)
        };
        (ordinal == 1 || containers.iter().any(counted)).then(|| size(containers, sizing, now).min(self.host))
    }

    /// What the workload's busiest replica used in the five minutes from `now`, with NaN for what was not measured.
    pub fn used(&self, replica: usize, now: UnixTime) -> Amount {
        let mut used = Amount { cpu: f64::NAN, memory: f64::NAN };
        let plus = |sum: f64, part: f64| if sum.is_nan() { part } else { sum + part.max(0.0) };
        for Container { series, .. } in &self.containers[self.replicas[replica].workload] {
            let next = series.samples.get(series.samples.partition_point(|sample| sample.time < now));
            if let Some(sample) = next.filter(|sample| sample.time - now < STEP) {
                used.cpu = plus(used.cpu, f64::from(sample.cpu) * 1000.0);
                used.memory = plus(used.memory, sample.memory.into());
            }
        }
        used
    }
}

/// Until Skerry has enough data for a container, it has VPA's size on both sides.
fn size(containers: &[Container], sizing: Sizing, now: UnixTime) -> Amount {
    let latest = |decisions: &[Decision]| {
        let size = decisions[..decisions.partition_point(|decision| decision.time <= now)].last()?.size;
        Some(Amount { cpu: size.cpu.0 * 1000.0, memory: size.memory.0 as f64 })
    };
    let size = |it: &Container| match sizing {
        Sizing::Skerry => latest(&it.skerry).or_else(|| latest(&it.vpa)).map(|it| Amount { cpu: it.cpu.round(), ..it }),
        Sizing::Vpa => latest(&it.vpa),
    };
    containers.iter().map(|it| size(it).unwrap_or(UNKNOWN)).sum()
}
