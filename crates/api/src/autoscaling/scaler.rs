//! AlamedaScaler: says which workloads may be resized or scaled, and within what bounds.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Kafka, Nginx};
use crate::amounts::Amounts;
use crate::condition::Condition;

/// The workloads, and what to do with each.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "autoscaling.containers.ai", version = "v1alpha2", kind = "AlamedaScaler", namespaced)]
#[kube(status = "AlamedaScalerStatus", derive = "PartialEq", doc = "Says which workloads may be resized or scaled.")]
#[kube(printcolumn(name = "Workloads", type_ = "integer", json_path = ".status.workloads"))]
#[serde(rename_all = "camelCase")]
pub struct AlamedaScalerSpec {
    /// Has no effect, and may be empty: a scaler acts on the cluster that holds it.
    pub cluster_name: String,
    /// One entry for each workload or selection of workloads.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub controllers: Vec<Controller>,
}

/// A workload or a selection of them, and what to do with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Controller {
    /// generic goes by CPU and memory use, kafka by a topic's messages, and nginx by a Service's requests.
    #[serde(rename = "type")]
    pub controller_type: ControllerType,
    /// vpa resizes pods, hpa sets the number of replicas, and predictOnly only advises.
    pub scaling: Scaling,
    /// Lets the executor act, if the AlamedaService enables execution too.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub enable_execution: bool,
    /// One workload, by name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub generic: Option<Generic>,
    /// For type: kafka.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kafka: Option<Kafka>,
    /// For type: nginx.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nginx: Option<Nginx>,
    /// In place of generic: the Deployments, StatefulSets and DaemonSets with these labels. Empty selects all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selector: Option<LabelSelector>,
    /// Where the selector looks, if not in the scaler's namespace. Others need a scaler in the service's namespace.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub namespaces: Vec<String>,
    /// cautious reserves more than balanced, and runs short less often. The default is the service's.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub policy: Option<Policy>,
    /// The range of each container's requests.
    #[serde(default, skip_serializing_if = "Bounds::is_empty")]
    pub bounds: Bounds,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ControllerType {
    Generic,
    Kafka,
    Nginx,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Scaling {
    Hpa,
    PredictOnly,
    Vpa,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    #[default]
    Balanced,
    Cautious,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Bounds {
    /// No request is set below this.
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    pub min: Amounts,
    /// No request is set above this, and no limit raised above it.
    #[serde(default, skip_serializing_if = "Amounts::is_empty")]
    pub max: Amounts,
}

impl Bounds {
    pub fn is_empty(&self) -> bool {
        *self == Self::default()
    }

    pub fn clamp(&self, amounts: Amounts) -> Amounts {
        Amounts::from_fn(|resource| {
            let (least, most) = (self.min[resource].unwrap_or(0), self.max[resource].unwrap_or(u64::MAX));
            Some(amounts[resource]?.max(least).min(most))
        })
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Generic {
    /// The workload.
    pub target: Target,
    /// Needed for scaling: hpa.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hpa_parameters: Option<HpaParameters>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Target {
    /// DeploymentConfig is not supported.
    pub kind: TargetKind,
    /// The scaler's own namespace, unless the scaler is in the service's.
    pub namespace: String,
    /// The workload's name.
    pub name: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub enum TargetKind {
    Deployment,
    StatefulSet,
    DaemonSet,
    DeploymentConfig,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct HpaParameters {
    /// The fewest replicas. The default is 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1))]
    pub min_replicas: Option<i32>,
    /// The most replicas.
    #[schemars(range(min = 1))]
    pub max_replicas: i32,
    /// The percentage of its CPU request, or with kafka and nginx of its capacity, that each replica should use. The
    /// default is 70, and with kafka 100.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100))]
    pub target_utilization: Option<i32>,
}

/// What the scaler reaches.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct AlamedaScalerStatus {
    /// How many workloads it governs.
    #[serde(default)]
    pub workloads: u32,
    /// The generation that the conditions describe.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling, Stalled and FieldsIgnored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
