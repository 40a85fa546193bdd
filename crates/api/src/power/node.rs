//! PowerNode: an agent's report on its own node.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Container, ObjectReport};
use crate::condition::Condition;

/// A summary of the node's pools. The agent writes it; edits have no effect.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "power.intel.com", version = "v1", kind = "PowerNode", namespaced)]
#[kube(status = "PowerNodeStatus", derive = "PartialEq", doc = "An agent's report on the node that it is named after.")]
#[kube(printcolumn(name = "Shared", type_ = "string", json_path = ".spec.sharedPool"))]
#[kube(printcolumn(name = "Exclusive", type_ = "string", json_path = ".spec.powerWorkloads"))]
#[serde(rename_all = "camelCase")]
pub struct PowerNodeSpec {
    /// The node's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub node_name: String,
    /// The profiles that the node offers to pods.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub power_profiles: Vec<String>,
    /// The exclusive pools, each with its profile and CPUs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub power_workloads: Vec<String>,
    /// The shared pool's profile and CPUs.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub shared_pool: String,
    /// The reserved pools that have a profile, each with its CPUs.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reserved_pools: Vec<String>,
    /// The CPUs that are under no profile.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub unaffected_cores: String,
    /// The containers whose CPUs are tuned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub power_containers: Vec<Container>,
    /// As in the PowerConfig.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub custom_devices: Vec<String>,
}

impl PowerNode {
    /// The reason why it is not Ready, when its agent can neither read the CPUs nor keep their original values.
    pub const CANNOT_TUNE: &str = "CannotTune";
}

/// What the agent found and did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PowerNodeStatus {
    /// Who has which CPUs.
    #[serde(rename = "powerNodeCPUState", default, skip_serializing_if = "Option::is_none")]
    pub cpu_state: Option<PowerNodeCpuState>,
    /// Whether the node's CPU tree is plain files, with no hardware behind it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub simulated: bool,
    /// Its cpufreq drivers. Without one, no frequency can be set.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub drivers: Vec<String>,
    /// The limits that the profiles set, each with the CPUs that have them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub frequencies: Vec<Frequencies>,
    /// Whether it has energy counters.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub energy_measured: bool,
    /// The objects that address it, as last acted on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub objects: Vec<ObjectReport>,
    /// The generation that the conditions describe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling, Stalled and FieldsIgnored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}

/// The range of frequencies in which some CPUs run.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Frequencies {
    /// A list such as 0-3,8.
    pub cpus: String,
    /// The lowest frequency, in MHz.
    pub min: u64,
    /// The highest frequency, in MHz.
    pub max: u64,
}

/// Who has which CPUs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PowerNodeCpuState {
    /// The CPUs of the shared pool.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub shared_pool: Vec<i64>,
    /// The pods whose CPUs are tuned.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub guaranteed_pods: Vec<GuaranteedPod>,
}

/// A pod whose CPUs are tuned.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct GuaranteedPod {
    /// The pod's name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Its namespace.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub namespace: String,
    /// Its UID.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub uid: String,
    /// Its node.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub node: String,
    /// Its containers that request a profile.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub containers: Vec<Container>,
}
