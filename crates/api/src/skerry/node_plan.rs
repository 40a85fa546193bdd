//! NodePlan: what the management cluster and a built cluster's autoscaler tell each other.
//!
//! It lives in the built cluster. The management cluster writes the spec, and believes the status only within the pools'
//! bounds. A node moves one state nearer to sleep only on a status that answers the present spec, so an autoscaler that
//! has stopped switches nothing off, whatever the two clocks say.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Taint;
use crate::condition::{Condition, conditioned};

/// The name of a cluster's one NodePlan.
pub const NODE_PLAN: &str = "cluster";

/// The reason of a NodePlan whose autoscaler works, but lets no more nodes sleep.
pub const STALE_FORECASTS: &str = "StaleForecasts";
/// The key of a pool's demand history in its ConfigMap.
pub const HISTORY_KEY: &str = "history";

/// The name of that ConfigMap, in Skerry's namespace.
pub fn history_name(pool: &str) -> String {
    format!("skerry-demand-{pool}")
}

/// The autoscaled pools of this cluster, and which of their nodes it needs. Skerry writes it.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "skerry.dev", version = "v1", kind = "NodePlan", status = "NodePlanStatus", derive = "PartialEq")]
#[kube(doc = "The autoscaled pools of this cluster, and which of their nodes it needs. Skerry writes it.")]
pub struct NodePlanSpec {
    /// Each pool that has autoscale.
    pub pools: Vec<ScaledPool>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScaledPool {
    /// The value of its Nodes' label skerry.dev/pool.
    pub name: String,
    /// The fewest nodes that are awake.
    pub min: u32,
    /// From the pool's autoscale.sleepAfter.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sleep_after_seconds: Option<u32>,
    /// The hosts that it holds. A new one is Waking before it has a Node.
    #[serde(default)]
    pub nodes: Vec<ScaledNode>,
    /// How many more hosts it could claim.
    #[serde(default)]
    pub spares: u32,
    /// What a new node would be like. Absent while no host is known that it could claim.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub new_node: Option<NewNode>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ScaledNode {
    /// That of its Node and its Host.
    pub name: String,
    /// Where it stands.
    pub state: NodeState,
    /// When it came to stand there.
    pub since: Time,
    /// How long it takes from the order to wake until it takes pods, going by its last boots.
    pub wake_seconds: u32,
    /// Why the management cluster would not switch it off, if it would not.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kept_on: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum NodeState {
    Awake,
    /// Cordoned, and being drained.
    Emptying,
    /// Drained, and waiting for the last word.
    Empty,
    Asleep,
    Waking,
    /// It has failed to wake, or is being updated or replaced. It takes no pods, and cannot be woken.
    Unavailable,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NewNode {
    /// What its pods could request together.
    pub cpu_millis: u64,
    /// The same for memory.
    pub memory_bytes: u64,
    /// The most pods that it would run.
    pub pods: u32,
    /// Those that are known before it is built.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// The pool's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
    /// How long it takes from the claim until it takes pods.
    pub wake_seconds: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodePlanStatus {
    /// The generation that this status answers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, unless something keeps the autoscaler from planning, or from letting nodes sleep.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// For each node of the spec.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub nodes: Vec<NodeNeed>,
    /// The pools that need more hosts than they hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub claims: Vec<PoolNeed>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct NodeNeed {
    /// The node's.
    pub name: String,
    /// Whether it is to be awake.
    pub needed: bool,
    /// Why, or why not.
    pub reason: String,
    /// When a node that is not needed is expected to be woken. Absent if no forecast needs it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct PoolNeed {
    /// The pool's name.
    pub pool: String,
    /// How many more hosts.
    pub hosts: u32,
    /// What for.
    pub reason: String,
}

conditioned!(NodePlan);
