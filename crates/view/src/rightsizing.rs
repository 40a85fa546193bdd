//! What the optimizer shows and takes over HTTP. The serialised forms are that API's JSON.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use skerry_api::autoscaling::{AlamedaRecommendation, Alert, Band, MonthlyCost};

/// The running optimizer, as its API sees it. Calls may block on the disk.
pub trait Optimizer: Send + Sync + 'static {
    /// Of one namespace, or of all, by namespace and name.
    fn recommendations(&self, namespace: Option<&str>) -> Vec<Arc<AlamedaRecommendation>>;
    /// `None` if no workload has a recommendation of that name.
    fn history(&self, namespace: &str, name: &str) -> Result<Option<History>, StoreFailed>;
    fn store(&self) -> StoreSummary;
    fn import(&self, import: Import) -> Result<Imported, StoreFailed>;
    /// In Prometheus's text format.
    fn metrics(&self) -> String;
}

/// Why history could not be read or written.
#[derive(Debug)]
pub struct StoreFailed(pub String);

#[derive(Serialize, JsonSchema)]
pub struct List<T> {
    pub items: Vec<T>,
}

/// The stored samples and the forecast of each container of a workload.
#[derive(Serialize, Deserialize, JsonSchema)]
pub struct History {
    pub containers: Vec<ContainerHistory>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ContainerHistory {
    pub name: String,
    pub samples: Vec<Sample>,
    /// Each change of its requests since the optimizer has watched it, in order of time.
    #[serde(default)]
    pub requests: Vec<Requests>,
    /// The coming week, hour by hour.
    pub forecast: Vec<ForecastHour>,
}

/// The largest requests of any replica. One that is left out was not set, or there was no replica.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
pub struct Requests {
    /// From when, in seconds since 1970.
    pub time: u32,
    /// In cores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<f64>,
    /// In bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<f64>,
}

/// Five minutes of a container.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sample {
    /// When they began, in seconds since 1970.
    pub time: u32,
    /// The busiest replica's mean use, in cores.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cpu: Option<f32>,
    /// The busiest replica's peak working set, in bytes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<f32>,
    /// What all replicas used together, in cores. An import without it counts cpu once for each present replica.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub total_cpu: Option<f32>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct ForecastHour {
    /// When the hour begins, in seconds since 1970.
    pub time: u32,
    /// In cores.
    pub cpu: Band,
    /// In bytes.
    pub memory: Band,
}

#[derive(Serialize, Deserialize, JsonSchema)]
pub struct StoreSummary {
    /// Changes when the history has been lost, as it is with a pod whose storage is ephemeral.
    pub id: String,
    /// The namespaces that have workloads.
    pub namespaces: Vec<String>,
}

/// History from elsewhere. It fills gaps, and replaces no sample.
#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Import {
    /// Shown in each recommendation that stands on it. Only the first 200 characters are kept.
    pub source: String,
    pub containers: Vec<ImportedContainer>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ImportedContainer {
    /// namespace/kind/workload/container. Parts may be left out, as in CSV, where that leaves one candidate.
    pub path: String,
    pub samples: Vec<Sample>,
    #[serde(default)]
    pub kills: Vec<Kill>,
    /// When a replica started or restarted, in seconds since 1970.
    #[serde(default)]
    pub starts: Vec<u32>,
}

/// A replica killed for want of memory.
#[derive(Clone, Copy, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Kill {
    /// In seconds since 1970.
    pub time: u32,
    /// The limit that it had, in bytes.
    pub limit: u64,
}

#[derive(Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Imported {
    /// How many samples were new.
    pub added: usize,
    /// How many samples lay in the future, or more than 14 days back.
    pub out_of_range: usize,
    /// The paths that name no single container of a workload.
    pub unmatched: Vec<String>,
}

/// Monthly costs, of the containers that have a size.
#[derive(Default, Serialize, JsonSchema)]
pub struct Costs {
    pub total: MonthlyCost,
    pub namespaces: BTreeMap<String, MonthlyCost>,
    /// By the namespace/name of each recommendation.
    pub workloads: BTreeMap<String, MonthlyCost>,
}

impl Costs {
    pub fn of(recommendations: &[Arc<AlamedaRecommendation>]) -> Self {
        let mut costs = Self::default();
        for recommendation in recommendations {
            let Some(cost) = recommendation.status.as_ref().and_then(|status| status.monthly_cost) else { continue };
            let namespace = recommendation.namespace().unwrap_or_default();
            costs.workloads.insert(format!("{namespace}/{}", recommendation.name_any()), cost);
            for sum in [&mut costs.total, costs.namespaces.entry(namespace).or_default()] {
                *sum = [*sum, cost].into_iter().sum();
            }
        }
        costs
    }
}

/// An alert, with the recommendation that carries it.
#[derive(Serialize, JsonSchema)]
pub struct Firing {
    pub namespace: String,
    pub recommendation: String,
    #[serde(flatten)]
    pub alert: Alert,
}

impl Firing {
    pub fn all(recommendations: &[Arc<AlamedaRecommendation>]) -> Vec<Self> {
        let of = |object: &Arc<AlamedaRecommendation>| {
            let (namespace, recommendation) = (object.namespace().unwrap_or_default(), object.name_any());
            let alerts = object.status.as_ref().map(|status| status.alerts.clone()).unwrap_or_default();
            alerts.into_iter().map(move |alert| Self {
                namespace: namespace.clone(),
                recommendation: recommendation.clone(),
                alert,
            })
        };
        recommendations.iter().flat_map(of).collect()
    }
}
