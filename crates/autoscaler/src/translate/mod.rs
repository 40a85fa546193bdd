//! The planner's input, from the NodePlan's spec and the cluster's objects.

mod budgets;
mod nodes;
mod pods;
#[cfg(test)]
mod tests;
mod volumes;
mod workloads;

use budgets::Budgets;
use skerry_api::skerry::NodePlanSpec;
use skerry_consolidate::{Cluster, UnixTime};
use volumes::Volumes;
use workloads::Workloads;

use crate::snapshot::Snapshot;

pub struct Translated {
    /// Its pools have no history yet.
    pub cluster: Cluster,
    /// When the first forecast that it relies on goes stale.
    pub valid_until: Option<UnixTime>,
}

pub fn translate(spec: &NodePlanSpec, snapshot: &Snapshot, now: UnixTime) -> Translated {
    let (workloads, volumes, budgets) = (Workloads::new(snapshot, now), Volumes::new(snapshot), Budgets::new(snapshot));
    let sources = pods::Sources { workloads: &workloads, volumes: &volumes, budgets: &budgets };
    let cluster = Cluster {
        now,
        pools: spec.pools.iter().map(|pool| nodes::pool(pool, snapshot)).collect(),
        nodes: nodes::all(spec, snapshot),
        pods: snapshot.pods.iter().filter_map(|pod| sources.pod(pod)).collect(),
        daemon_sets: snapshot.daemon_sets.iter().map(|set| workloads.daemon_set(set)).collect(),
        budgets: budgets.all(),
        expected: workloads.shortfalls().filter_map(|shortfall| sources.expected(shortfall)).collect(),
        namespaces: snapshot.namespaces.iter().map(|it| (it.0.clone(), it.1.clone())).collect(),
        stale: workloads.staleness(),
    };
    Translated { cluster, valid_until: workloads.valid_until() }
}
