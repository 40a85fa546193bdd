//! The decision. Each step works on the model as the steps before have left it, so what needs room comes first.

mod cycle_cost;
mod empty;
mod model;
mod outgrown;
mod pending;
mod reason;
mod scheduler;
mod selection;
mod topology;
mod wake;
mod work;

use skerry_rightsize::STEP;

use self::{
    model::{Model, NodeId},
    reason::Reason,
    topology::Topology,
    work::Work,
};
use crate::{Claim, Cluster, Memory, Move, NodeNeed, NodeState, Plan, UnixTime, amount::Amount, forecast::Forecast};

/// Decides which nodes are needed. `memory` is that of the last plan, or the default.
pub fn plan(cluster: &Cluster, memory: &Memory) -> Plan {
    let mut planner = Planner::new(cluster, memory);
    planner.settle_the_obvious();
    planner.keep_minimums();
    planner.place_pending_pods();
    let demand = planner.demand();
    planner.place_expected_replicas();
    planner.review_drains();
    planner.relieve_outgrown_nodes();
    planner.wake_ahead();
    planner.choose_node_to_empty();
    planner.finish(demand)
}

struct Planner<'a> {
    cluster: &'a Cluster,
    remembered: &'a Memory,
    model: Model<'a>,
    topology: Topology<'a>,
    work: Work,
    /// By pool.
    forecasts: Vec<Forecast>,
    /// The nodes that could be woken, in the order in which they are tried.
    sleepers: Vec<NodeId>,
    /// By node, once it is decided.
    reasons: Vec<Option<Reason<'a>>>,
    /// By pool: how many hosts are claimed, and what the first is for.
    claims: Vec<Option<(u32, Reason<'a>)>>,
    /// By pool: pending pods that only a larger pool would have room for.
    unmet: Vec<Amount>,
    moves: Vec<Move>,
    memory: Memory,
    again_at: UnixTime,
}

impl<'a> Planner<'a> {
    fn new(cluster: &'a Cluster, remembered: &'a Memory) -> Self {
        let model = Model::new(cluster);
        let mut planner = Self {
            cluster,
            remembered,
            topology: Topology::new(cluster, &model),
            model,
            work: Work::default(),
            forecasts: cluster.pools.iter().map(|pool| Forecast::new(&pool.history, cluster.now)).collect(),
            sleepers: Vec::new(),
            reasons: vec![None; cluster.nodes.len()],
            claims: vec![None; cluster.pools.len()],
            unmet: vec![Amount::ZERO; cluster.pools.len()],
            moves: Vec::new(),
            memory: Memory::default(),
            again_at: (cluster.now / STEP * STEP).saturating_add(STEP),
        };
        planner.list_sleepers();
        planner.carry_over_evictions();
        planner
    }

    /// Decides the nodes that are as they are whatever the demand.
    fn settle_the_obvious(&mut self) {
        for (id, node) in self.cluster.nodes.iter().enumerate() {
            if self.model.nodes[id].pool.is_none() {
                continue;
            }
            let pod = self.model.evictees(id).map(|pod| self.model.pods[pod].pod).min_by_key(|pod| &pod.name);
            let kept_on = node.kept_on.as_deref().map(Reason::KeptOn);
            match (node.state, pod) {
                (NodeState::Unavailable, _) => self.reasons[id] = Some(Reason::Unavailable { has_pods: pod.is_some() }),
                (NodeState::Asleep, _) if node.cordoned => {}
                // A pod that names its node, or tolerates every taint, can be bound to one that sleeps.
                (NodeState::Asleep, Some(pod)) => self.wake(id, Reason::Bound(pod)),
                (NodeState::Asleep | NodeState::Waking, _) => {}
                _ if node.cordoned => self.reasons[id] = Some(Reason::Cordoned),
                (NodeState::Awake, _) => self.reasons[id] = kept_on,
                (NodeState::Emptying | NodeState::Empty, _) => {
                    let stale = self.cluster.stale.as_deref().map(Reason::Stale);
                    if let Some(reason) = kept_on.or(stale).or_else(|| self.refusal(id)) {
                        self.wake(id, reason);
                    }
                }
            }
        }
    }

    fn demand(&self) -> Vec<Amount> {
        self.model
            .pools
            .iter()
            .zip(&self.unmet)
            .map(|(pool, &unmet)| pool.carried + pool.held_elsewhere + unmet)
            .collect()
    }

    fn plan_again_at(&mut self, time: UnixTime) {
        if time > self.cluster.now {
            self.again_at = self.again_at.min(time);
        }
    }

    fn finish(mut self, demand: Vec<Amount>) -> Plan {
        let cluster = self.cluster;
        let until = self.times_to_wake();
        let autoscaled = cluster.nodes.iter().enumerate().filter(|&(id, _)| self.model.nodes[id].pool.is_some());
        let nodes = autoscaled.map(|(id, node)| {
            let reason = self.reasons[id].unwrap_or(match node.state {
                NodeState::Awake => Reason::OthersFirst,
                NodeState::Waking => Reason::Waking,
                _ => Reason::NotNeeded,
            });
            NodeNeed {
                name: node.name.clone(),
                needed: reason.is_needed(),
                reason: reason.to_string(),
                until: until[id],
            }
        });
        let claims = cluster.pools.iter().zip(&self.claims).filter_map(|(pool, claim)| {
            claim.map(|(hosts, reason)| Claim { pool: pool.name.clone(), hosts, reason: reason.to_string() })
        });
        Plan {
            nodes: nodes.collect(),
            claims: claims.collect(),
            moves: self.moves,
            demand: cluster.pools.iter().zip(demand).map(|(pool, it)| (pool.name.clone(), it.into())).collect(),
            again_at: self.again_at,
            memory: self.memory,
        }
    }
}
