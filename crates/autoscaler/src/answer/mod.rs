//! The NodePlan's status, from a plan or for want of one.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use skerry_api::skerry::{NodeNeed, NodePlanSpec, NodePlanStatus, NodeState, PoolNeed, STALE_FORECASTS, ScaledNode};
use skerry_consolidate::{self as planner, Cluster, History, Memory, Plan, UnixTime};
use skerry_reconcile::Verdict;

use crate::snapshot::Snapshot;
use crate::translate::{Translated, translate};

/// All that one round goes by.
pub struct Question {
    pub spec: NodePlanSpec,
    pub snapshot: Snapshot,
    /// Why the snapshot may be out of date, as a clause.
    pub doubt: Option<String>,
    /// By pool.
    pub histories: BTreeMap<String, History>,
    pub memory: Memory,
    pub now: UnixTime,
}

pub struct Answer {
    pub verdict: Verdict,
    pub status: NodePlanStatus,
    pub plan: Plan,
}

impl Question {
    pub fn answer(mut self) -> Answer {
        let Translated { mut cluster, valid_until } = translate(&self.spec, &self.snapshot, self.now);
        cluster.stale = self.doubt.or(cluster.stale);
        for pool in &mut cluster.pools {
            pool.history = self.histories.remove(&pool.name).unwrap_or_default();
        }
        let mut plan = skerry_consolidate::plan(&cluster, &self.memory);
        plan.again_at = plan.again_at.min(valid_until.unwrap_or(UnixTime::MAX));
        let status = status(&self.spec, &cluster, &plan);
        let verdict = match &cluster.stale {
            Some(why) => Verdict::failing(STALE_FORECASTS, format!("no node is put to sleep, because {why}")),
            None => {
                let needed = status.nodes.iter().filter(|node| node.needed).count();
                Verdict::ready(format!("nodes needed: {needed} of {}", status.nodes.len()))
            }
        };
        Answer { verdict, status, plan }
    }
}

fn status(spec: &NodePlanSpec, cluster: &Cluster, plan: &Plan) -> NodePlanStatus {
    let needs: HashMap<_, _> = plan.nodes.iter().map(|need| (need.name.as_str(), need)).collect();
    let out_of_use = cluster.nodes.iter().filter(|it| it.cordoned || it.state == planner::NodeState::Unavailable);
    let out_of_use: HashMap<_, _> =
        out_of_use.filter_map(|it| Some((it.name.as_str(), it.kept_on.as_ref()?))).collect();
    let need = |node: &ScaledNode| match (out_of_use.get(&*node.name), needs.get(&*node.name)) {
        // The planner has no use for it, but the management cluster would take that for leave to drain it.
        (Some(why), _) if node.state == NodeState::Awake => unchanged(node, why),
        (_, Some(need)) => NodeNeed {
            name: need.name.clone(),
            needed: need.needed,
            reason: need.reason.clone(),
            until: need.until.and_then(|time| Timestamp::from_second(time.into()).ok()).map(Time),
        },
        (_, None) => unchanged(node, "The plan does not cover it."),
    };
    let claim = |it: &planner::Claim| PoolNeed { pool: it.pool.clone(), hosts: it.hosts, reason: it.reason.clone() };
    NodePlanStatus {
        nodes: nodes(spec).map(need).collect(),
        claims: plan.claims.iter().map(claim).collect(),
        ..NodePlanStatus::default()
    }
}

/// Without a plan nothing is woken, nothing is put to sleep, and drains are called off.
pub fn standstill(spec: &NodePlanSpec) -> NodePlanStatus {
    let nodes = nodes(spec).map(|node| unchanged(node, "The autoscaler cannot plan at present."));
    NodePlanStatus { nodes: nodes.collect(), ..NodePlanStatus::default() }
}

fn unchanged(node: &ScaledNode, reason: &str) -> NodeNeed {
    let needed = !matches!(node.state, NodeState::Asleep | NodeState::Unavailable);
    NodeNeed { name: node.name.clone(), needed, reason: reason.into(), until: None }
}

fn nodes(spec: &NodePlanSpec) -> impl Iterator<Item = &ScaledNode> {
    spec.pools.iter().flat_map(|pool| &pool.nodes)
}

/// The nodes that have come to be needed, or ceased to be.
pub fn turns<'a>(before: &NodePlanStatus, after: &'a NodePlanStatus) -> Vec<&'a NodeNeed> {
    let before: HashMap<_, _> = before.nodes.iter().map(|node| (&node.name, node.needed)).collect();
    after.nodes.iter().filter(|node| node.needed != before.get(&node.name).copied().unwrap_or(true)).collect()
}

#[cfg(test)]
mod tests;
