//! Room for pods whose forecast requests their node cannot hold. Until there is some, they keep their old size.

use super::{
    Planner,
    model::{ModelNode, NodeId, PodId, Schedulable},
    reason::Reason,
};
use crate::{Eviction, Move, Placement, Seconds, amount::Amount};

/// The most pods that are evicted from a node at once.
const MAX_MOVES: usize = 8;
/// The share of a node's CPU by which its pods may fall short before another node is woken for them.
const BEARABLE_CPU_SHORTFALL: f64 = 0.015;
/// The time for evicted pods to end and for the others to be resized, before a node is looked at again.
const SETTLING: Seconds = 300;

impl<'a> Planner<'a> {
    pub(super) fn relieve_outgrown_nodes(&mut self) {
        let (cluster, now) = (self.cluster, self.cluster.now);
        let settling = self.remembered.moved_at.iter().filter(|&(_, &time)| time < now && now - time < SETTLING);
        self.memory.moved_at = settling.map(|(node, &time)| (node.clone(), time)).collect();
        if cluster.stale.is_some() {
            return;
        }
        self.work.allow_for(self.model.pods.len());
        let mut allowed: Vec<u32> = cluster.budgets.iter().map(|budget| budget.disruptions_allowed).collect();
        let mut outgrown = Vec::new();
        for (id, node) in cluster.nodes.iter().enumerate() {
            if !self.is_outgrown(id) || self.memory.moved_at.contains_key(&node.name) {
                continue;
            }
            outgrown.push(id);
            let pods = self.relieve(id, &mut allowed);
            if !pods.is_empty() {
                self.memory.moved_at.insert(node.name.clone(), now);
            }
            if let Some(pool) =
                self.model.nodes[id].pool.filter(|_| self.remembered.moved_at.get(&node.name) != Some(&now))
            {
                self.count_evictions(pool, pods.len());
            }
            self.moves.extend(pods.into_iter().map(|pod| Move {
                namespace: cluster.pods[pod].namespace.clone(),
                name: cluster.pods[pod].name.clone(),
                reason: format!("Node {} has no room for the requests that its pods need.", node.name),
            }));
        }
        for node in outgrown {
            while self.is_outgrown(node) && self.is_worth_a_node(node) && self.find_room_once_awake(node, &mut allowed)
            {
            }
        }
    }

    /// Too little memory kills a pod, where too little CPU only slows it while its node is busy.
    fn is_worth_a_node(&self, node: NodeId) -> bool {
        let shortfall = self.shortfall(node);
        shortfall.memory > 0.0 || shortfall.cpu > BEARABLE_CPU_SHORTFALL * self.model.nodes[node].size.cpu
    }

    fn is_growing(&self, pod: PodId) -> bool {
        !self.model.pods[pod].forecast.fits_in(self.model.pods[pod].request)
    }

    fn is_outgrown(&self, id: NodeId) -> bool {
        let node = &self.model.nodes[id];
        node.pool.is_some()
            && node.schedulable == Schedulable::Now
            && self.shortfall(id) != Amount::ZERO
            && node.pods.iter().any(|&pod| self.is_growing(pod))
    }

    fn shortfall(&self, node: NodeId) -> Amount {
        self.model.nodes[node].forecast.beyond(self.model.nodes[node].capacity)
    }

    /// Counts on the nodes that are waking, or else adds one. The pods move in a later plan, once it is awake.
    fn find_room_once_awake(&mut self, outgrown: NodeId, allowed: &mut [u32]) -> bool {
        let mut attempt = |this: &mut Self, node: NodeId| {
            this.model.set_schedulable(node, Schedulable::Now);
            let is_of_use = !this.relieve(outgrown, allowed).is_empty();
            this.model.set_schedulable(node, Schedulable::OnceAwake);
            is_of_use
        };
        let suitable = |this: &Self, node: &ModelNode| {
            this.work.spend(1);
            !this.work.is_spent() && this.model.evictees(outgrown).any(|pod| this.model.suits(node, pod))
        };
        if self.work.is_spent() {
            return false;
        }
        let waking: Vec<_> = self.model.ranked(Schedulable::OnceAwake).collect();
        waking.into_iter().any(|node| suitable(self, &self.model.nodes[node]) && attempt(self, node))
            || self.add_node(Reason::Outgrown, suitable, attempt)
    }

    /// Moves pods off a node, and returns them. A move is of use if it gives that pod its forecast request, or if
    /// it is one of several that give all the others theirs.
    fn relieve(&mut self, node: NodeId, allowed: &mut [u32]) -> Vec<PodId> {
        let (mut moved, mut of_use) = (Vec::new(), (self.model.checkpoint(), 0));
        while self.shortfall(node) != Amount::ZERO && moved.len() < MAX_MOVES {
            let candidates = self.candidates_to_move(node, allowed).into_iter().map(|pod| (pod, self.is_growing(pod)));
            let Some((pod, was_growing)) = Vec::from_iter(candidates).into_iter().find(|it| self.move_off(it.0, node))
            else {
                break;
            };
            self.model.pods[pod].pod.budgets.iter().for_each(|&budget| allowed[budget] -= 1);
            moved.push(pod);
            if was_growing || self.shortfall(node) == Amount::ZERO {
                of_use = (self.model.checkpoint(), moved.len());
            }
        }
        self.model.roll_back(of_use.0);
        moved.drain(of_use.1..).flat_map(|pod| &self.model.pods[pod].pod.budgets).for_each(|&it| allowed[it] += 1);
        moved
    }

    /// By how many pods like each would make the room, and then by size, as small ones are easier to pack again.
    fn candidates_to_move(&self, id: NodeId, allowed: &[u32]) -> Vec<PodId> {
        let (node, shortfall) = (&self.model.nodes[id], self.shortfall(id));
        let may_move = |&pod: &PodId| {
            let it = self.model.pods[pod].pod;
            !self.model.is_expected(pod)
                && matches!(&it.placement, Placement::On(name) if name == node.name)
                && it.eviction == Eviction::Allowed
                && it.budgets.len() <= 1
                && it.budgets.iter().all(|&budget| allowed.get(budget).is_some_and(|&left| left > 0))
                && shortfall.beyond(self.model.pods[pod].forecast) != shortfall
        };
        let mut pods: Vec<_> = node.pods.iter().copied().filter(may_move).collect();
        pods.sort_by_cached_key(|&pod| {
            let (size, it) = (self.model.pods[pod].forecast, self.model.pods[pod].pod);
            let share = |amount: Amount| amount.dominant_share(node.size);
            ((share(shortfall) / share(size.min(shortfall))).to_bits(), share(size).to_bits(), &it.namespace, &it.name)
        });
        pods
    }

    /// The node is not cordoned, so the scheduler may well put the replacement back on it.
    fn move_off(&mut self, pod: PodId, node: NodeId) -> bool {
        if self.work.is_spent() {
            return false;
        }
        let before = self.model.checkpoint();
        self.model.bind(pod, None);
        let has_left = self.reschedule(pod) && self.model.pods[pod].node != Some(node);
        if !has_left {
            self.model.roll_back(before);
        }
        has_left
    }
}
