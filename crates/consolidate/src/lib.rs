//! Which nodes to wake and which to empty, free of clients and I/O.
//!
//! [`plan`] is the one place where that is decided, for a live cluster and for the backtest alike. It takes a
//! [`Cluster`] and the [`Memory`] of the last plan. The caller records [`Plan::demand`] in each pool's [`History`].

mod amount;
pub mod backtest;
mod cluster;
mod constraints;
mod forecast;
mod history;
mod outcome;
mod planner;
mod resources;

pub use cluster::{
    Budget, Cluster, DaemonSet, Eviction, ExpectedReplicas, NewNode, Node, NodeState, Placement, Pod, Pool, Seconds,
};
pub use constraints::{
    Constraints, Effect, HostPort, Labels, Namespaces, NodeSelector, NodeSelectorTerm, Operator, PodAffinityTerm,
    Protocol, Requirement, Selector, Taint, Toleration, TopologySpread,
};
pub use history::{History, HistoryError, Point};
pub use outcome::{Claim, Memory, Move, NodeNeed, Plan};
pub use planner::plan;
pub use resources::{Demand, Resources};
pub use skerry_rightsize::UnixTime;
