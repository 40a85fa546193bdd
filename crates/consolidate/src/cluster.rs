//! What the planner is told of a cluster.

use std::collections::BTreeMap;

use crate::{Constraints, History, Labels, Resources, Taint, UnixTime};

pub type Seconds = u32;

/// A cluster at one moment.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Cluster {
    pub now: UnixTime,
    /// The autoscaled pools.
    pub pools: Vec<Pool>,
    /// All nodes, also those that sleep, those of no pool, and those that are waking and have no Node yet.
    pub nodes: Vec<Node>,
    /// All pods that have not finished, except those of DaemonSets.
    pub pods: Vec<Pod>,
    pub daemon_sets: Vec<DaemonSet>,
    pub budgets: Vec<Budget>,
    pub expected: Vec<ExpectedReplicas>,
    /// Each namespace's labels, for affinity terms that have a `namespaceSelector`.
    pub namespaces: BTreeMap<String, Labels>,
    /// Why the forecasts cannot be trusted, as a clause: "Prometheus does not answer". While it is set, nothing is
    /// emptied or evicted, and drains under way are called off.
    pub stale: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pool {
    pub name: String,
    /// The fewest nodes that are awake.
    pub min: u32,
    /// How long a node must have been unneeded, and is expected to stay so, before it is emptied. If absent, that
    /// follows from the time that it takes to wake.
    pub sleep_after: Option<Seconds>,
    /// How many more hosts it could claim.
    pub spares: u32,
    /// What a claimed host would be like. Without it, none is claimed.
    pub new_node: Option<NewNode>,
    pub history: History,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NewNode {
    pub allocatable: Resources,
    pub max_pods: u32,
    pub labels: Labels,
    pub taints: Vec<Taint>,
    /// From the claim until it takes pods.
    pub wake_seconds: Seconds,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Node {
    pub name: String,
    /// None if it is not autoscaled: it takes pods while it is `Awake`, and is never emptied or woken.
    pub pool: Option<String>,
    pub state: NodeState,
    /// When it came to be in that state.
    pub since: UnixTime,
    /// From the order to wake until it takes pods.
    pub wake_seconds: Seconds,
    pub allocatable: Resources,
    /// The allocatable `pods`.
    pub max_pods: u32,
    pub labels: Labels,
    /// Those that it has when awake: without the ones that come of sleeping, such as `unschedulable` and `unreachable`.
    pub taints: Vec<Taint>,
    /// Someone else has cordoned it: it takes no pods, and is neither emptied nor woken.
    pub cordoned: bool,
    /// Why it must stay on, as a whole sentence, which becomes its reason as it is.
    pub kept_on: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NodeState {
    #[default]
    Awake,
    /// Cordoned, and being drained.
    Emptying,
    /// Drained, and not yet switched off.
    Empty,
    Asleep,
    Waking,
    /// It takes no pods, and cannot be woken. For a node of no pool: it is not Ready.
    Unavailable,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Pod {
    pub name: String,
    pub namespace: String,
    pub labels: Labels,
    pub placement: Placement,
    /// What it holds of its node now, or asks for while it is pending.
    pub request: Resources,
    /// What it should have in the coming hour. None means `request`.
    pub forecast: Option<Resources>,
    /// What its replacement would ask of the scheduler, which is its template's size. None means `request`.
    pub arrival: Option<Resources>,
    pub constraints: Constraints,
    pub eviction: Eviction,
    /// The disruption budgets that cover it, as indexes into [`Cluster::budgets`].
    pub budgets: Vec<usize>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// Bound to the node of this name.
    On(String),
    /// The scheduler has yet to try it. Leave out pods that have scheduling gates.
    #[default]
    Pending,
    /// The scheduler has found no node for it since then.
    Unschedulable { since: UnixTime },
}

/// What becomes of a pod when its node is emptied.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Eviction {
    /// It is evicted, and a replacement needs room.
    #[default]
    Allowed,
    /// It may not be evicted, or has a rule that is not understood, and so keeps its node on. The text completes
    /// "Pod NAMESPACE/NAME …", without a full stop: "has a local volume".
    Refused(String),
    /// It takes room for now but needs none elsewhere, like a static pod or one that is terminating.
    NotNeeded,
}

/// It takes room on every node that it matches, also on one that has yet to wake, and is never moved.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct DaemonSet {
    pub namespace: String,
    /// Its pods', which other pods' affinity may select.
    pub labels: Labels,
    pub request: Resources,
    /// Only node selection, tolerations and host ports count.
    pub constraints: Constraints,
}

/// A PodDisruptionBudget.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Budget {
    /// As `namespace/name`.
    pub name: String,
    pub disruptions_allowed: u32,
}

/// Replicas that a forecast expects within the time that a node takes to wake, beyond those that exist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ExpectedReplicas {
    /// Its name is the workload's. Its placement, eviction and budgets are ignored.
    pub template: Pod,
    pub count: u32,
}
