//! From whole histories to a report of sizes, savings and reasons.

mod container;
mod reason;

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use rayon::prelude::*;
use serde::Serialize;

pub use self::reason::set_by_operator;
use crate::{
    ContainerId, Cores, Policy, Sample, Series, Settings, Sizer, UnixTime,
    cost::{Cost, Prices},
    forecast::{Band, Forecast, Horizon},
    history::{DAY, STEP, timestamp},
    peaks::Tuning,
    present::{Present, Resources},
    replicas::{Replicas, Scaling},
};

const WEEK: u32 = 7 * DAY;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub settings: Settings,
    pub tuning: Tuning,
}

impl From<Settings> for Options {
    fn from(settings: Settings) -> Self {
        Self { settings, tuning: Tuning::DEFAULT }
    }
}

/// Which resources have the samples to be sized.
#[derive(Clone, Copy)]
struct Measured {
    cpu: bool,
    memory: bool,
}

/// Recommendations for every container in a history.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    /// The end of the history.
    pub at: Timestamp,
    pub policy: Policy,
    pub prices: Prices,
    pub containers: Vec<Recommendation>,
    pub workloads: Vec<Subtotal>,
    pub namespaces: Vec<Subtotal>,
    pub monthly_cost: Cost,
}

/// The cost of a workload or a namespace.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Subtotal {
    pub name: String,
    pub monthly_cost: Cost,
}

/// What to do about one container.
#[derive(Clone, Debug, Serialize)]
pub struct Recommendation {
    #[serde(flatten)]
    pub id: ContainerId,
    pub present: Present,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub reason: String,
}

#[derive(Clone, Debug, Serialize)]
#[serde(tag = "status", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Outcome {
    Ready(Box<Sizing>),
    NotEnoughData { hours: u32, hours_needed: u32 },
    Stale { last_seen: Timestamp },
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Sizing {
    /// The requests to set and leave. A resource without samples has none.
    pub recommended: Resources,
    /// Limits that would go with them.
    pub recommended_limits: Resources,
    /// The requests for the next hour alone.
    pub next_hour: Resources,
    /// How many of the last 336 hours have samples.
    pub hours: u32,
    pub confidence: Confidence,
    pub cpu_forecast: Option<Bands>,
    pub memory_forecast: Option<Bands>,
    /// Only for a workload that an HPA keeps at a CPU utilisation.
    pub replicas: Option<Replicas>,
    pub monthly_cost: Cost,
}

/// How many of a container's cycles the history has shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    /// Under three days.
    Low,
    /// Under a week.
    Medium,
    High,
}

#[derive(Clone, Copy, Debug, Serialize)]
pub struct Bands {
    pub hour: Band,
    pub day: Band,
    pub week: Band,
}

/// Sizes every container, on all cores.
pub fn recommend(history: &[Series], options: impl Into<Options>, prices: Prices) -> Report {
    let end = history.iter().filter_map(|series| series.samples.last()).map(|last| last.time + STEP).max();
    let (end, options) = (end.unwrap_or_default(), options.into());
    let mut seen = HashMap::<_, UnixTime>::new();
    for series in history {
        let latest = seen.entry(series.id.workload_key()).or_default();
        *latest = series.last_seen().unwrap_or(0).max(*latest);
    }
    let advise = |series: &Series| {
        let context = container::Context { end, workload_seen: seen[&series.id.workload_key()], options, prices };
        let (outcome, reason) = container::advise(series, context);
        Recommendation { id: series.id.clone(), present: series.present.clone(), outcome, reason }
    };
    let containers: Vec<_> = history.par_iter().map(advise).collect();
    Report {
        at: timestamp(end),
        policy: options.settings.policy,
        prices,
        workloads: subtotals(&containers, |id| Some(ContainerId { container: None, ..id.clone() }.to_string())),
        namespaces: subtotals(&containers, |id| id.namespace.clone()),
        monthly_cost: containers.iter().filter_map(Recommendation::sizing).map(|sizing| sizing.monthly_cost).sum(),
        containers,
    }
}

impl Recommendation {
    pub fn sizing(&self) -> Option<&Sizing> {
        match &self.outcome {
            Outcome::Ready(sizing) => Some(sizing),
            Outcome::NotEnoughData { .. } | Outcome::Stale { .. } => None,
        }
    }
}

impl Confidence {
    pub fn after(hours: u32) -> Self {
        match hours {
            0..72 => Self::Low,
            72..168 => Self::Medium,
            168.. => Self::High,
        }
    }

    /// A job shows all that it does in each run, as other containers do in each day.
    pub fn after_runs(runs: u32) -> Self {
        Self::after(runs.saturating_mul(24))
    }
}

impl From<Forecast> for Bands {
    fn from(forecast: Forecast) -> Self {
        let [hour, day, week] = Horizon::ALL.map(|horizon| forecast.over(horizon));
        Self { hour, day, week }
    }
}

fn plan_replicas(series: &Series, end: UnixTime) -> Option<Replicas> {
    let autoscaler = series.present.autoscaler?;
    let per_replica = series.present.requests.cpu?.0 * autoscaler.cpu_utilization?;
    let mut total = Sizer::new(Settings::default());
    series.load.iter().for_each(|load| total.observe(Sample { time: load.time, cpu: load.cpu, memory: 0.0 }));
    total.next_hour(end).ok().filter(|_| per_replica > 0.0)?;
    let bounds = autoscaler.min_replicas..=autoscaler.max_replicas;
    Some(Scaling { per_replica: Cores(per_replica), bounds }.plan(&total.cpu_forecast()?))
}

fn subtotals(containers: &[Recommendation], group: impl Fn(&ContainerId) -> Option<String>) -> Vec<Subtotal> {
    let mut costs = BTreeMap::<String, Cost>::new();
    for container in containers {
        if let Some((name, sizing)) = group(&container.id).zip(container.sizing()) {
            let cost = costs.entry(name).or_default();
            *cost = *cost + sizing.monthly_cost;
        }
    }
    costs.into_iter().map(|(name, monthly_cost)| Subtotal { name, monthly_cost }).collect()
}
