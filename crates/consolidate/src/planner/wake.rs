//! Waking nodes and claiming hosts: which comes first, and when the forecast calls for them.

use super::{
    Planner,
    model::{ModelNode, NodeId, PoolId, Schedulable},
    reason::Reason,
};
use crate::{NodeState, Seconds, UnixTime};

/// How long before the demand a node is woken: the time that it takes, and a margin for a slow boot.
pub fn lead(wake_seconds: Seconds) -> Seconds {
    wake_seconds.saturating_add((wake_seconds / 4).max(60))
}

impl<'a> Planner<'a> {
    /// A drain is called off before a node is woken, and a quick node is woken before a slow one.
    pub(super) fn list_sleepers(&mut self) {
        let nodes = &self.cluster.nodes;
        let is_sleeper = |&id: &NodeId| {
            let node = &self.model.nodes[id];
            let is_out_of_reach = nodes[id].cordoned || nodes[id].state == NodeState::Unavailable;
            node.pool.is_some() && node.schedulable == Schedulable::No && !is_out_of_reach
        };
        self.sleepers = (0..nodes.len()).filter(is_sleeper).collect();
        self.sleepers
            .sort_by_key(|&id| (nodes[id].state == NodeState::Asleep, nodes[id].wake_seconds, &nodes[id].name));
    }

    pub(super) fn wake(&mut self, node: NodeId, reason: Reason<'a>) {
        self.model.set_schedulable(node, Schedulable::OnceAwake);
        self.note_woken(node, reason);
    }

    /// Wakes the first sleeper, or else claims the first host, that is `suitable` and with which `attempt` succeeds.
    pub(super) fn add_node(
        &mut self,
        reason: Reason<'a>,
        suitable: impl Fn(&Self, &ModelNode<'a>) -> bool,
        mut attempt: impl FnMut(&mut Self, NodeId) -> bool,
    ) -> bool {
        let before = self.model.checkpoint();
        for index in 0..self.sleepers.len() {
            let node = self.sleepers[index];
            if suitable(self, &self.model.nodes[node]) {
                self.model.set_schedulable(node, Schedulable::OnceAwake);
                if attempt(self, node) {
                    self.note_woken(node, reason);
                    return true;
                }
                self.model.roll_back(before);
            }
        }
        for (id, pool) in self.cluster.pools.iter().enumerate() {
            let (claimed, first_reason) = self.claims[id].unwrap_or((0, reason));
            let Some(template) = pool.new_node.as_ref().filter(|_| claimed < pool.spares) else { continue };
            if suitable(self, &ModelNode::claimed(self.cluster, template, id)) {
                let node = self.model.claim(id, template);
                if attempt(self, node) {
                    self.claims[id] = Some((claimed + 1, first_reason));
                    return true;
                }
                self.model.roll_back(before);
            }
        }
        false
    }

    pub(super) fn keep_minimums(&mut self) {
        for (id, pool) in self.cluster.pools.iter().enumerate() {
            while self.model.pools[id].nodes_on < pool.min
                && self.add_node(Reason::Minimum, |_, node| node.pool == Some(id), |_, _| true)
            {}
        }
    }

    pub(super) fn wake_ahead(&mut self) {
        for pool in 0..self.cluster.pools.len() {
            while let Some(due) = self.first_due(pool) {
                let is_new = |_: &Self, node: &ModelNode| node.pool == Some(pool) && node.node.is_none();
                match due {
                    Some(sleeper) => self.wake(sleeper, Reason::Forecast),
                    None if self.add_node(Reason::Forecast, is_new, |_, _| true) => {}
                    None => break,
                }
            }
        }
    }

    fn first_due(&self, pool: PoolId) -> Option<Option<NodeId>> {
        self.schedule(pool).find(|&(_, time)| time <= self.cluster.now).map(|(node, _)| node)
    }

    /// By node, when the forecast will wake it.
    pub(super) fn times_to_wake(&mut self) -> Vec<Option<UnixTime>> {
        self.list_sleepers();
        let mut times = vec![None; self.cluster.nodes.len()];
        for pool in 0..self.cluster.pools.len() {
            for (node, time) in Vec::from_iter(self.schedule(pool)) {
                self.plan_again_at(time);
                node.into_iter().for_each(|node| times[node] = Some(time));
            }
        }
        times
    }

    /// When each sleeper that the forecast needs must start to wake, and after them, as None, the next claim.
    fn schedule(&self, pool: PoolId) -> impl Iterator<Item = (Option<NodeId>, UnixTime)> {
        let totals = self.model.pools[pool];
        let sleepers = self.sleepers.iter().map(|&id| (id, &self.model.nodes[id]));
        let sleepers = sleepers.filter(move |(_, node)| node.pool == Some(pool));
        let claimed =
            self.cluster.pools[pool].new_node.iter().map(move |it| ModelNode::claimed(self.cluster, it, pool));
        let all = (sleepers.map(|(id, node)| (Some(id), node.capacity, node.wake_seconds)))
            .chain(claimed.map(|node| (None, node.capacity, node.wake_seconds)));
        all.scan(totals.capacity, move |capacity, (id, more, wake_seconds)| {
            let needed_at = self.forecasts[pool].first_beyond(*capacity, totals.carried)?;
            *capacity += more;
            Some((id, needed_at.saturating_sub(lead(wake_seconds))))
        })
    }

    fn note_woken(&mut self, node: NodeId, reason: Reason<'a>) {
        self.sleepers.retain(|&other| other != node);
        self.reasons[node] = Some(reason);
    }
}
