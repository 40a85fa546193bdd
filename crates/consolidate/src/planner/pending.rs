//! Room for pods that have no node: those that are pending, and the replicas that a forecast expects.

use std::collections::BTreeSet;

use skerry_rightsize::HOUR;

use super::{
    Planner,
    model::{ModelNode, NodeId, PodId, PoolId, Schedulable},
    reason::Reason,
};
use crate::{Eviction, Placement, Pod, Seconds, UnixTime, amount::Amount};

/// How long the scheduler may take to use room that there is. Its longest back-off is ten seconds.
const PATIENCE: Seconds = 60;
/// How long a pool is spared after one of its nodes was woken for a pod in vain.
const RETRY_AFTER: Seconds = 6 * HOUR;

/// How far the search for a pod's node had to go.
#[derive(Clone, Copy, PartialEq)]
enum Found {
    Awake,
    OnceAwake,
    /// With the pool that could take it if it had more nodes.
    Nowhere(Option<PoolId>),
}

impl<'a> Planner<'a> {
    pub(super) fn place_pending_pods(&mut self) {
        let is_pending = |pod: &Pod| !matches!(pod.placement, Placement::On(_)) && pod.eviction != Eviction::NotNeeded;
        self.place_all((0..self.cluster.pods.len()).filter(|&id| is_pending(&self.cluster.pods[id])).collect());
    }

    pub(super) fn place_expected_replicas(&mut self) {
        self.place_all((self.cluster.pods.len()..self.model.pods.len()).collect());
    }

    fn place_all(&mut self, mut pods: Vec<PodId>) {
        let largest = self.model.nodes.iter().map(|node| node.size).fold(Amount::ZERO, Amount::max);
        self.sort_for_placing(&mut pods, largest);
        // Room only shrinks from here, and in a full cluster this spares each pod a look at every node.
        let awake = self.model.ranked(Schedulable::Now).map(|node| &self.model.nodes[node]);
        let most_room = awake.map(|node| node.capacity.beyond(node.requested)).fold(Amount::ZERO, Amount::max);
        let mut last = None;
        for pod in pods {
            // Where one replica found no room, the next finds none either.
            let known = last.filter(|&(other, _)| self.are_alike(other, pod)).map(|(_, found)| found);
            let found = match known {
                Some(nowhere @ Found::Nowhere(_)) => nowhere,
                _ => self.place(
                    pod,
                    known != Some(Found::OnceAwake) && Amount::from(self.model.pods[pod].arrival).fits_in(most_room),
                ),
            };
            if let Found::Nowhere(Some(pool)) = found {
                self.unmet[pool] += self.model.pods[pod].forecast;
            }
            last = Some((pod, found));
        }
    }

    fn are_alike(&self, first: PodId, second: PodId) -> bool {
        let [a, b] = [first, second].map(|id| &self.model.pods[id]);
        // Under spread or affinity, placing one pod can open a node to the next.
        a.pod.constraints.topology_spread.is_empty()
            && a.pod.constraints.pod_affinity.is_empty()
            && (a.arrival, &a.pod.namespace, &a.pod.labels) == (b.arrival, &b.pod.namespace, &b.pod.labels)
            && a.pod.constraints == b.pod.constraints
    }

    fn place(&mut self, id: PodId, try_awake: bool) -> Found {
        let pod = self.model.pods[id].pod;
        let reason = if self.model.is_expected(id) { Reason::Expected(pod) } else { Reason::Pending(pod) };
        let awake = try_awake.then(|| self.feasible(id, Schedulable::Now).next()).flatten();
        let mut spared = BTreeSet::new();
        match (awake, &pod.placement) {
            (Some(_), &Placement::Unschedulable { since }) if !self.model.is_expected(id) => {
                if let Some(node) = self.node_yet_to_be_tried(id, since) {
                    self.reserve(id, node, reason);
                    return Found::Awake;
                }
                spared = self.pools_woken_in_vain(id, since);
            }
            (Some(node), _) => {
                self.model.bind(id, Some(node));
                return Found::Awake;
            }
            (None, _) => {}
        }

        let waking = self.feasible(id, Schedulable::OnceAwake).next();
        if let Some(node) = waking {
            self.reserve(id, node, reason);
        }
        let suitable = |this: &Self, node: &ModelNode| {
            node.pool.is_some_and(|pool| !spared.contains(&pool)) && this.model.suits(node, id)
        };
        let attempt =
            |this: &mut Self, node| this.is_feasible(id, node).then(|| this.model.bind(id, Some(node))).is_some();
        match (waking.is_some() || self.add_node(reason, suitable, attempt), awake) {
            (_, Some(_)) => Found::Awake,
            (true, None) => Found::OnceAwake,
            (false, None) => Found::Nowhere(self.pool_that_is_too_small(id)),
        }
    }

    fn reserve(&mut self, pod: PodId, node: NodeId, reason: Reason<'a>) {
        self.model.bind(pod, Some(node));
        if let Some(undecided @ None) = self.reasons.get_mut(node) {
            *undecided = Some(reason);
        }
    }

    /// For a pod that the scheduler has refused although it seems to fit: a node that the scheduler may yet give it.
    fn node_yet_to_be_tried(&mut self, pod: PodId, since: UnixTime) -> Option<NodeId> {
        let deadline = |node: NodeId| since.max(self.cluster.nodes[node].since).saturating_add(PATIENCE);
        let node = self.feasible(pod, Schedulable::Now).find(|&node| deadline(node) > self.cluster.now)?;
        self.plan_again_at(deadline(node));
        Some(node)
    }

    /// The scheduler knows something that the planner does not, and a fresh node may be the cure. If it was not,
    /// the rest of that pool would be no better.
    fn pools_woken_in_vain(&mut self, id: PodId, since: UnixTime) -> BTreeSet<PoolId> {
        let (cluster, pod) = (self.cluster, self.model.pods[id].pod);
        let key = |pool: PoolId| (pod.namespace.clone(), pod.name.clone(), cluster.pools[pool].name.clone());
        let remembered = |pool| Some((pool, *self.remembered.woken_in_vain.get(&key(pool))?));
        let seen = |node: NodeId| Some((self.model.nodes[node].pool?, cluster.nodes[node].since));
        let mut wakes: Vec<_> = (0..cluster.pools.len()).filter_map(remembered).collect();
        wakes.extend(self.feasible(id, Schedulable::Now).filter_map(seen));
        wakes.retain(|&(_, time)| time > since && time.saturating_add(RETRY_AFTER) > cluster.now);
        wakes.sort_unstable();
        self.memory.woken_in_vain.extend(wakes.iter().map(|&(pool, time)| (key(pool), time)));
        wakes.into_iter().map(|(pool, _)| pool).collect()
    }

    fn pool_that_is_too_small(&self, id: PodId) -> Option<PoolId> {
        let pod = &self.model.pods[id];
        let would_hold = |node: &&ModelNode| {
            Amount::from(pod.arrival).fits_in(node.capacity)
                && pod.arrival.extended.iter().all(|(name, it)| node.allocatable.extended.get(name).unwrap_or(&0) >= it)
                && pod.pod.constraints.admits(node.name, node.labels, node.taints)
        };
        // If one has the room already, some other rule keeps the pod out, and more nodes would not help.
        let nodes = || self.model.nodes.iter().filter(would_hold);
        nodes().filter_map(|node| node.pool).min().filter(|_| !nodes().any(|node| self.model.suits(node, id)))
    }
}
