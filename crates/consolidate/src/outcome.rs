//! What the planner decides.

use std::collections::BTreeMap;

use crate::{Demand, UnixTime};

/// While a cluster stays as it is, so does every text and time here but `again_at`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Plan {
    /// For each node of an autoscaled pool, in the order given.
    pub nodes: Vec<NodeNeed>,
    /// The pools that need more hosts than they hold.
    pub claims: Vec<Claim>,
    /// Pods to evict from nodes that stay on, through the eviction API. The next plan does not repeat them.
    pub moves: Vec<Move>,
    /// For each pool, to be recorded in its [`History`](crate::History).
    pub demand: BTreeMap<String, Demand>,
    /// When to plan again if nothing changes before. Always after `now`.
    pub again_at: UnixTime,
    /// For the next call.
    pub memory: Memory,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NodeNeed {
    pub name: String,
    /// Whether it is to be awake. An Awake node that is not needed is to be emptied now.
    pub needed: bool,
    /// A whole sentence.
    pub reason: String,
    /// When the forecast expects to wake a node that is not needed.
    pub until: Option<UnixTime>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub pool: String,
    /// How many more than it holds, counting those that are waking as held.
    pub hosts: u32,
    pub reason: String,
}

/// A pod that is to be evicted so that a node has room for its pods' forecast requests. It fits on another node.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Move {
    pub namespace: String,
    pub name: String,
    pub reason: String,
}

/// What one plan leaves for the next. Starting again from the default is safe: each node waits its time again, and
/// the count of recent evictions starts afresh.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory {
    /// Since when each awake node could have been done without.
    pub(crate) unneeded_since: BTreeMap<String, UnixTime>,
    /// The node that the last plan chose to empty, and its evictions, which count once the drain has begun.
    pub(crate) chosen: Option<(String, usize)>,
    /// By pool: its evictions so far, as the time until which they would have lasted at the usual rate.
    pub(crate) evictions_counted_until: BTreeMap<String, UnixTime>,
    /// When pods were last moved off each node.
    pub(crate) moved_at: BTreeMap<String, UnixTime>,
    /// By namespace, pod and pool: when a node woke that seemed to suit the pod, and that the scheduler did not use.
    pub(crate) woken_in_vain: BTreeMap<(String, String, String), UnixTime>,
}
