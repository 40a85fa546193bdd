//! Which node to empty, and whether the drains under way may go on.

use super::{
    Planner,
    model::{NodeId, PodId, PoolId, Schedulable},
    reason::Reason,
    wake::lead,
};
use crate::{Eviction, NodeState, Placement, Pod, Seconds, UnixTime};

/// The share of a pool that a drain may leave requested. Any fuller, and the next resize would wake the node again.
const FULLEST: f64 = 0.95;
/// How many of a pool's nodes may wait for sleep at once, so that the second need not start its wait afresh.
const MAX_WAITING: usize = 16;
/// After this long, a drain no longer holds up those of other pools.
const SLOW_DRAIN: Seconds = 900;

impl<'a> Planner<'a> {
    /// Calls off each drain whose remaining pods no longer fit elsewhere, and any but the first in a pool.
    pub(super) fn review_drains(&mut self) {
        let mut draining = self.sleepers.clone();
        draining.retain(|&id| self.cluster.nodes[id].state != NodeState::Asleep);
        draining.sort_by_key(|&id| self.cluster.nodes[id].since);
        let mut busy_pools = Vec::new();
        for id in draining {
            let (pool, is_emptying) = (self.model.nodes[id].pool, self.cluster.nodes[id].state == NodeState::Emptying);
            let before = self.model.checkpoint();
            if is_emptying && busy_pools.contains(&pool) {
                self.wake(id, Reason::OthersFirst);
            } else if self.drain(id) {
                self.reasons[id] = Some(Reason::FitsElsewhere);
                busy_pools.extend(is_emptying.then_some(pool));
            } else {
                self.model.roll_back(before);
                self.wake(id, Reason::NoRoom);
            }
        }
    }

    /// The online rule of Lin et al.: a node sleeps once it has been unneeded for as long as a cycle costs. With a
    /// forecast, it must also be expected to stay so for as long again.
    pub(super) fn choose_node_to_empty(&mut self) {
        let (cluster, now) = (self.cluster, self.cluster.now);
        self.work.allow_for(self.model.pods.len());
        let mut is_growing = vec![false; cluster.pools.len()];
        let waking = self.model.ranked(Schedulable::OnceAwake).filter_map(|id| self.model.nodes[id].pool);
        waking.for_each(|pool| is_growing[pool] = true);
        let slowest: Vec<_> = (0..cluster.pools.len()).map(|pool| self.slowest_wake(pool)).collect();
        let mut waiting = vec![0; cluster.pools.len()];
        let mut kept = self.model.checkpoint();

        for (id, pool, since) in self.candidates() {
            let sleep_after = self.sleep_after(id, pool);
            let evictions = self.residents(id).count();
            let horizon = sleep_after.saturating_add(lead(slowest[pool]));
            let obstacle = (self.refusal(id).or_else(|| self.exhausted_budget(id)))
                .or((self.model.pools[pool].nodes_on <= cluster.pools[pool].min).then_some(Reason::Minimum))
                .or(cluster.stale.as_deref().map(Reason::Stale))
                .or(is_growing[pool].then_some(Reason::PoolIsGrowing))
                .or((waiting[pool] == MAX_WAITING || self.work.is_spent()).then_some(Reason::OthersFirst));
            let before = self.model.checkpoint();
            if let Some(reason) = obstacle.or_else(|| self.try_without(id, pool, horizon).err()) {
                self.model.roll_back(before);
                self.reasons[id] = Some(reason);
                continue;
            }
            // Only the first was tried on the cluster as it is. The others rely on its being gone.
            let is_first = waiting.iter().all(|&count| count == 0);
            waiting[pool] += 1;
            self.memory.unneeded_since.insert(cluster.nodes[id].name.clone(), since);
            let due = since.saturating_add(sleep_after);
            self.plan_again_at(due);
            self.reasons[id] = Some(if due > now { Reason::NotLongEnough } else { Reason::OthersFirst });
            if is_first && due <= now && self.may_start_drain(pool) {
                self.reasons[id] = Some(Reason::FitsElsewhere);
                self.memory.chosen = Some((cluster.nodes[id].name.clone(), evictions));
                kept = self.model.checkpoint();
            }
        }
        self.model.roll_back(kept);
    }

    /// The undecided awake nodes and since when each is unneeded: the cheapest first, then the longest unneeded.
    fn candidates(&self) -> Vec<(NodeId, PoolId, UnixTime)> {
        let now = self.cluster.now;
        let undecided = self.model.ranked(Schedulable::Now).filter(|&id| self.reasons[id].is_none());
        let mut candidates: Vec<_> = undecided
            .filter_map(|id| {
                let node = &self.cluster.nodes[id];
                let since =
                    self.remembered.unneeded_since.get(&node.name).map_or(now, |&it| it.max(node.since).min(now));
                Some((id, self.model.nodes[id].pool?, since))
            })
            .collect();
        candidates.sort_by_cached_key(|&(id, pool, since)| {
            let (wait, evictions) = (self.sleep_after(id, pool), self.residents(id).count());
            (!self.may_start_drain(pool), wait, since, evictions, self.model.nodes[id].name)
        });
        candidates
    }

    fn may_start_drain(&self, pool: PoolId) -> bool {
        let holds_up = |&id: &NodeId| {
            let is_slow = self.cluster.nodes[id].since.saturating_add(SLOW_DRAIN) <= self.cluster.now;
            self.cluster.nodes[id].state == NodeState::Emptying && (self.model.nodes[id].pool == Some(pool) || !is_slow)
        };
        let is_draining = |id: &&NodeId| self.cluster.nodes[**id].state != NodeState::Asleep;
        self.moves.is_empty() && !self.sleepers.iter().take_while(is_draining).any(holds_up)
    }

    /// A trough must outlast the wake of any node that the forecast could call for in place of the one that sleeps.
    fn slowest_wake(&self, pool: PoolId) -> Seconds {
        let nodes = self.model.nodes.iter().filter(|node| node.pool == Some(pool));
        nodes.filter(|node| node.state() != NodeState::Unavailable).map(|node| node.wake_seconds).max().unwrap_or(0)
    }

    /// Empties a node in the model. On an error, the caller rolls back.
    fn try_without(&mut self, id: NodeId, pool: PoolId, horizon: Seconds) -> Result<(), Reason<'a>> {
        self.model.set_schedulable(id, Schedulable::No);
        let carried_before = self.model.pools[pool].carried;
        if !self.drain(id) {
            return Err(Reason::NoRoom);
        }
        let totals = self.model.pools[pool];
        let is_tight = totals.carried != carried_before && !totals.carried.fits_in(totals.capacity * FULLEST);
        if is_tight && self.cluster.pools[pool].sleep_after.is_none() {
            return Err(Reason::NoHeadroom);
        }
        let is_covered = self.forecasts[pool].is_covered(totals.capacity, totals.carried, self.cluster.now, horizon);
        if is_covered { Ok(()) } else { Err(Reason::Forecast) }
    }

    /// Whether all of a cordoned node's pods find room on nodes that are awake.
    fn drain(&mut self, node: NodeId) -> bool {
        let mut pods: Vec<PodId> = self.model.evictees(node).collect();
        self.sort_for_placing(&mut pods, self.model.nodes[node].size);
        self.work.spend(pods.len());
        pods.iter().for_each(|&pod| self.model.bind(pod, None));
        pods.into_iter().all(|pod| self.reschedule(pod))
    }

    /// A pod that keeps its node on.
    pub(super) fn refusal(&self, node: NodeId) -> Option<Reason<'a>> {
        let refusals = self.residents(node).filter_map(|pod| match &pod.eviction {
            Eviction::Refused(why) => Some((pod, Reason::Refused(pod, why))),
            _ => (pod.budgets.len() > 1).then_some((pod, Reason::SeveralBudgets(pod))),
        });
        refusals.min_by_key(|(pod, _)| (&pod.namespace, &pod.name)).map(|(_, reason)| reason)
    }

    fn exhausted_budget(&self, node: NodeId) -> Option<Reason<'a>> {
        let budgets = self.residents(node).flat_map(|pod| &pod.budgets).filter_map(|&it| self.cluster.budgets.get(it));
        budgets.filter(|budget| budget.disruptions_allowed == 0).map(|it| it.name.as_str()).min().map(Reason::Budget)
    }

    /// The pods that a drain would evict, without those that are there only in the model.
    pub(super) fn residents(&self, node: NodeId) -> impl Iterator<Item = &'a Pod> {
        let pods = self.model.evictees(node).filter_map(|pod| self.cluster.pods.get(pod));
        pods.filter(move |pod| matches!(&pod.placement, Placement::On(name) if name == self.model.nodes[node].name))
    }
}
