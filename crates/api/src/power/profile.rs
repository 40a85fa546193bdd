//! PowerProfile: how fast a CPU may run.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::Condition;

/// Frequency and idle settings for a CPU.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "power.intel.com", version = "v1", kind = "PowerProfile", namespaced)]
#[kube(status = "PowerProfileStatus", derive = "PartialEq", doc = "Named CPU settings for workloads and pods to use.")]
#[kube(printcolumn(name = "Min", type_ = "integer", json_path = ".spec.min"))]
#[kube(printcolumn(name = "Max", type_ = "integer", json_path = ".spec.max"))]
#[kube(printcolumn(name = "EPP", type_ = "string", json_path = ".spec.epp"))]
#[kube(printcolumn(name = "Governor", type_ = "string", json_path = ".spec.governor"))]
#[serde(rename_all = "camelCase")]
pub struct PowerProfileSpec {
    /// A display name. Workloads and pods refer to `metadata.name`.
    pub name: String,
    /// Keeps the profile for pools: nodes do not offer it to pods.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub shared: bool,
    /// The lowest frequency, in MHz.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<i64>,
    /// The highest frequency, in MHz.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<i64>,
    /// In place of `min`: a point in each CPU's own range, from 0 (slowest) to 100 (fastest).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min_percent: Option<i64>,
    /// In place of `max`: a point in each CPU's own range, from 0 (slowest) to 100 (fastest).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_percent: Option<i64>,
    /// The energy-performance preference: performance, balance_performance, balance_power or power. Without bounds, it
    /// also sets the frequency range.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub epp: String,
    /// The cpufreq governor. `powersave` follows the load under every driver, through schedutil or the like if need be.
    #[serde(default = "default_governor")]
    pub governor: String,
    /// If false, caps the range at each CPU's base frequency.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turbo: Option<bool>,
    /// Disables the idle states that take longer than this to wake from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max_idle_latency_microseconds: Option<i64>,
    /// The share of a node's CPUs that pods may request under this profile. By default it follows `epp`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub advertised_percent: Option<i64>,
}

fn default_governor() -> String {
    "powersave".into()
}

/// Whether the nodes can apply the profile.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PowerProfileStatus {
    /// Unused, and always 0.
    #[serde(default)]
    #[schemars(!default)]
    pub id: i64,
    /// The generation that the conditions describe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling, Stalled and FieldsIgnored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
}
