//! AlamedaRecommendation: the sizes for one workload, with their reasons.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::TrafficStatus;
use crate::amounts::{Allocation, Amounts};
use crate::condition::Condition;

/// What the workload's pods should have. The optimizer writes it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "autoscaling.containers.ai", version = "v1alpha1", kind = "AlamedaRecommendation", namespaced)]
#[kube(status = "AlamedaRecommendationStatus", derive = "PartialEq", doc = "The sizes recommended for one workload.")]
#[kube(printcolumn(name = "CPU", type_ = "string", json_path = ".spec.containers[0].resources.requests.cpu"))]
#[kube(printcolumn(name = "Memory", type_ = "string", json_path = ".spec.containers[0].resources.requests.memory"))]
#[kube(printcolumn(name = "Confidence", type_ = "string", json_path = ".status.confidence"))]
#[kube(printcolumn(name = "Execution", type_ = "string", json_path = ".status.execution.state"))]
pub struct AlamedaRecommendationSpec {
    /// The containers that have a size: the next hour's where pods are resized, and otherwise the steady one.
    pub containers: Vec<ContainerSize>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ContainerSize {
    /// The container's name.
    pub name: String,
    /// Its requests, and the limits that go with them.
    #[serde(default)]
    pub resources: Allocation,
}

/// Why, how sure, and what came of it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlamedaRecommendationStatus {
    /// Advise, Resize or Scale: what the sizes were worked out for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// The AlamedaScaler that governs the workload, as namespace/name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scaler: Option<String>,
    /// low with under three days of history, medium with under a week, and then high.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<Confidence>,
    /// Usage is not being measured. Nothing shrinks until it is again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub stale: bool,
    /// After this the recommendation counts as stale, because the optimizer would have renewed it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub valid_until: Option<Time>,
    /// The reasons and forecasts of each container.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<ContainerStatus>,
    /// For a scaler with scaling: hpa.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicas: Option<ReplicaPlan>,
    /// For a scaler of type kafka or nginx.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub traffic: Option<TrafficStatus>,
    /// Of the containers that have a size, over all replicas.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub monthly_cost: Option<MonthlyCost>,
    /// The unit of that cost. Absent if the AlamedaService sets prices and names no currency.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub currency: Option<String>,
    /// For `kubectl patch`: gives the workload's template the steady sizes. For a Rollout it is a JSON patch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_patch: Option<String>,
    /// The alerts that are firing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub alerts: Vec<Alert>,
    /// What the executor did, or why it could not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub execution: Option<Execution>,
    /// The generation that the status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, and while it is not, Reconciling.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum Mode {
    Advise,
    Resize,
    Scale,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Confidence {
    Low,
    Medium,
    High,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ContainerStatus {
    /// The container's name.
    pub name: String,
    /// What its size stands on, or why it has none.
    pub reason: String,
    /// How many of the last 336 hours have samples.
    pub hours: u32,
    /// Where the history that was not measured here came from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub preloaded_from: Option<String>,
    /// The largest requests that its replicas have, or without any, its template's.
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    pub requests: Amounts,
    /// The requests that its template has.
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    pub template: Amounts,
    /// The requests for this hour alone, which only resizing in place can follow.
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    pub next_hour: Amounts,
    /// The requests for a template that is set and then left.
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    pub steady: Amounts,
    /// Limits that would go with the steady requests, and that nothing in the history came near.
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    pub safe_limits: Amounts,
    /// The most that a replica has used to start, where that is more than it goes on to use.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub startup: Option<Startup>,
    /// The busiest replica's mean use in an hour, in cores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu_forecast: Option<Bands>,
    /// The busiest replica's peak use in an hour, in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory_forecast: Option<Bands>,
    /// The last time that a replica was killed for want of memory.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_kill: Option<Kill>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Startup {
    /// When it started.
    pub time: Time,
    /// The peak of its first half hour.
    pub usage: Amounts,
}

/// A forecast for the next hour, day and week.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bands {
    pub hour: Band,
    pub day: Band,
    pub week: Band,
}

/// An expected value, and the range that should hold nine hours in ten.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Band {
    pub low: f64,
    pub expected: f64,
    pub high: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kill {
    /// When it was killed.
    pub time: Time,
    /// The highest limit that has proved too low in the week up to then.
    pub limit_bytes: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ReplicaPlan {
    /// Enough for this hour and the next or, where they follow traffic, for the next ten minutes.
    pub now: u32,
    /// The most that the next day needs.
    pub day_peak: u32,
    /// The day's peak would need more than maxReplicas.
    pub capped: bool,
}

/// Requests times prices, for 730 hours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct MonthlyCost {
    /// With the requests that the pods have.
    pub present: f64,
    /// With those of the spec. Where pods are resized, that is this hour's rate, and no forecast for the month.
    pub recommended: f64,
    /// With the requests that the template has.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template: Option<f64>,
    /// With the steady requests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub steady: Option<f64>,
}

/// Rounds to hundredths.
impl std::iter::Sum for MonthlyCost {
    fn sum<I: Iterator<Item = Self>>(costs: I) -> Self {
        let add = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b);
        let sum = costs.fold(Self::default(), |a, b| Self {
            present: a.present + b.present,
            recommended: a.recommended + b.recommended,
            template: add(a.template, b.template),
            steady: add(a.steady, b.steady),
        });
        let round = |amount: f64| (amount * 100.0).round() / 100.0;
        Self {
            present: round(sum.present),
            recommended: round(sum.recommended),
            template: sum.template.map(round),
            steady: sum.steady.map(round),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Alert {
    pub kind: AlertKind,
    pub container: String,
    pub message: String,
    /// When it began to fire.
    pub since: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum AlertKind {
    MemoryNearLimit,
    CpuThrottled,
    UsageOutsideForecast,
}

impl AlertKind {
    pub const ALL: [Self; 3] = [Self::MemoryNearLimit, Self::CpuThrottled, Self::UsageOutsideForecast];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::MemoryNearLimit => "MemoryNearLimit",
            Self::CpuThrottled => "CpuThrottled",
            Self::UsageOutsideForecast => "UsageOutsideForecast",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Execution {
    /// Applied; Waiting, for something that will pass; or Blocked, until someone acts.
    pub state: ExecutionState,
    /// What was done, or what is in the way.
    pub message: String,
    /// For `kubectl patch`: sets the sizes in the workload's template, where its pods cannot be resized.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub template_patch: Option<String>,
}

/// From best to gravest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum ExecutionState {
    Applied,
    Waiting,
    Blocked,
}
