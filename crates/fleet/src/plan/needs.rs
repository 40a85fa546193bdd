//! The part of the planner's input that a cluster's own autoscaler gives.

use std::collections::BTreeMap;

use jiff::Timestamp;

/// What a cluster's autoscaler last said.
#[derive(Clone, Debug, Default)]
pub struct Needs {
    /// Whether it said that of the hosts as they stand now.
    pub is_current: bool,
    /// Whether it has stopped, so that nothing would wake a node for a pending pod.
    pub is_silent: bool,
    /// By host.
    pub nodes: BTreeMap<String, Need>,
    /// Why a pool needs another host, by pool.
    pub claims: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default)]
pub struct Need {
    pub is_needed: bool,
    pub reason: String,
    pub until: Option<Timestamp>,
}
