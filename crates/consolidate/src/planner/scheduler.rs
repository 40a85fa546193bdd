//! What the scheduler would do with a pod: its filters, and then the least allocated node.

use super::{
    Planner,
    model::{Model, ModelNode, NodeId, PodId, Schedulable},
};
use crate::amount::Amount;

impl Planner<'_> {
    /// The nodes of a stage that could take a pod which is on none, the scheduler's choice first.
    pub(super) fn feasible(&self, pod: PodId, stage: Schedulable) -> impl Iterator<Item = NodeId> {
        let rules = self.topology.rules(&self.model, pod, &self.work);
        self.model.ranked(stage).filter(move |&node| {
            self.work.spend(1);
            self.model.suits(&self.model.nodes[node], pod) && rules.iter().all(|it| it.allows(&self.model, node))
        })
    }

    pub(super) fn is_feasible(&self, pod: PodId, node: NodeId) -> bool {
        self.model.suits(&self.model.nodes[node], pod)
            && self.topology.rules(&self.model, pod, &self.work).iter().all(|rule| rule.allows(&self.model, node))
    }

    /// Binds an evicted pod where the scheduler would, and says whether it can have its forecast request there.
    pub(super) fn reschedule(&mut self, pod: PodId) -> bool {
        let Some(node) = self.feasible(pod, Schedulable::Now).next() else { return false };
        self.model.bind(pod, Some(node));
        self.model.nodes[node].forecast.fits_in(self.model.nodes[node].capacity)
    }

    /// Largest first, as is easiest to pack, but after the pods that they may have to be near.
    pub(super) fn sort_for_placing(&self, pods: &mut [PodId], node_size: Amount) {
        let key = |id: PodId| {
            let pod = &self.model.pods[id];
            (!pod.pod.constraints.pod_affinity.is_empty(), Amount::from(pod.arrival).dominant_share(node_size))
        };
        pods.sort_by(|&a, &b| {
            let (first, second) = (key(a), key(b));
            first
                .0
                .cmp(&second.0)
                .then(second.1.total_cmp(&first.1))
                .then_with(|| self.name_of(a).cmp(&self.name_of(b)))
        });
    }

    fn name_of(&self, pod: PodId) -> (&str, &str) {
        (&self.model.pods[pod].pod.namespace, &self.model.pods[pod].pod.name)
    }
}

impl Model<'_> {
    /// The filters that look at one node only.
    pub(super) fn suits(&self, node: &ModelNode, id: PodId) -> bool {
        let (arrival, constraints) = (self.pods[id].arrival, &self.pods[id].pod.constraints);
        let pods = || node.pods.iter().map(|&other| self.pods[other].pod);
        let has_extended = |(name, &amount): (&String, &u64)| {
            let requests = pods().map(|it| &it.request).chain(node.daemon_sets.iter().map(|it| &it.request));
            let total = requests.filter_map(|it| it.extended.get(name)).fold(amount, |sum, &it| sum.saturating_add(it));
            amount == 0 || total <= node.allocatable.extended.get(name).copied().unwrap_or(0)
        };
        let ports_in_use = || {
            let all = pods().map(|it| &it.constraints).chain(node.daemon_sets.iter().map(|it| &it.constraints));
            all.flat_map(|it| &it.host_ports)
        };
        Amount::from(arrival).fits_in(node.capacity.beyond(node.requested))
            && node.pods.len() + node.daemon_sets.len() < node.max_pods as usize
            && constraints.admits(node.name, node.labels, node.taints)
            && arrival.extended.iter().all(has_extended)
            && constraints.host_ports.iter().all(|port| !ports_in_use().any(|&used| port.conflicts_with(used)))
    }
}
