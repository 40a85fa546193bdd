//! A recommendation, restated for people: each container's requests beside its forecast and its two sizes.

use jiff::Timestamp;
use kube::ResourceExt;
use serde::Serialize;
use skerry_api::amounts::{Amounts, Resource};
use skerry_api::autoscaling::{
    AlamedaRecommendation, Alert, Band, Bands, Confidence, ContainerStatus, Execution, Mode, MonthlyCost, ReplicaPlan,
};
use skerry_api::condition::{Conditioned, Standing};

/// In the name of a source of history, this says that it was made up.
const GENERATED: &str = "generated";

#[derive(Serialize)]
pub struct Workload {
    pub namespace: String,
    /// The recommendation's.
    pub name: String,
    pub kind: String,
    /// The workload's own name.
    pub title: String,
    #[serde(flatten)]
    pub standing: Standing,
    pub mode: Option<Mode>,
    pub confidence: Option<Confidence>,
    pub cost: Option<MonthlyCost>,
    pub currency: Option<String>,
    /// Monthly, of the size for a manifest against the template. It is negative where the workload needs more.
    pub saving: Option<f64>,
    /// What takes that saving, as the cluster gives it and so unchecked.
    #[serde(skip)]
    pub template_patch: Option<String>,
    /// When the optimizer should have renewed it, in RFC 3339, once that has passed.
    pub expired: Option<String>,
    pub replicas: Option<ReplicaPlan>,
    pub execution: Option<Execution>,
    pub alerts: Vec<Alert>,
    pub containers: Vec<Container>,
}

#[derive(Serialize)]
pub struct Container {
    pub name: String,
    pub reason: String,
    pub hours: u32,
    /// Where the history that was not measured in the cluster came from.
    pub source: Option<String>,
    pub generated: bool,
    pub cpu: Sizing,
    pub memory: Sizing,
}

/// In cores or in bytes.
#[derive(Clone, Copy, Default, Serialize)]
pub struct Sizing {
    /// What its pods have now.
    pub request: Option<f64>,
    /// What a new pod gets.
    pub template: Option<f64>,
    /// The size for a manifest.
    pub steady: Option<f64>,
    /// The size for this hour alone.
    pub next_hour: Option<f64>,
    pub advised_limit: Option<f64>,
    /// Of this hour's use.
    pub forecast: Option<Band>,
}

impl Workload {
    pub fn of(recommendation: &AlamedaRecommendation, now: Timestamp) -> Self {
        let status = recommendation.status.clone().unwrap_or_default();
        let owner = recommendation.owner_references().first();
        Self {
            namespace: recommendation.namespace().unwrap_or_default(),
            name: recommendation.name_any(),
            kind: owner.map(|owner| owner.kind.clone()).unwrap_or_default(),
            title: owner.map_or_else(|| recommendation.name_any(), |owner| owner.name.clone()),
            standing: recommendation.standing(),
            mode: status.mode,
            confidence: status.confidence,
            cost: status.monthly_cost,
            currency: status.currency,
            saving: status.monthly_cost.and_then(|cost| Some(cost.template? - cost.steady?)),
            template_patch: status.template_patch,
            expired: status.valid_until.filter(|until| until.0 < now).map(|until| until.0.to_string()),
            replicas: status.replicas,
            execution: status.execution,
            alerts: status.alerts,
            containers: status.containers.into_iter().map(container).collect(),
        }
    }
}

fn container(status: ContainerStatus) -> Container {
    let sizing = |resource: Resource, per_unit: f64, forecast: Option<Bands>| {
        let amount = |amounts: Amounts| amounts[resource].map(|amount| amount as f64 / per_unit);
        Sizing {
            request: amount(status.requests),
            template: amount(status.template),
            steady: amount(status.steady),
            next_hour: amount(status.next_hour),
            advised_limit: amount(status.safe_limits),
            forecast: forecast.map(|bands| bands.hour),
        }
    };
    Container {
        cpu: sizing(Resource::Cpu, 1000.0, status.cpu_forecast),
        memory: sizing(Resource::Memory, 1.0, status.memory_forecast),
        generated: status.preloaded_from.as_ref().is_some_and(|source| source.contains(GENERATED)),
        source: status.preloaded_from,
        name: status.name,
        reason: status.reason,
        hours: status.hours,
    }
}
