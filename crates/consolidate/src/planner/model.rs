//! A copy of the cluster on which moves are tried and taken back.

use std::collections::{BTreeSet, HashMap};

use crate::{
    Cluster, DaemonSet, Eviction, Labels, NewNode, Node, NodeState, Placement, Pod, Resources, Seconds, Taint,
    amount::Amount,
};

/// Indexes into [`Model::nodes`] and [`Model::pods`], and into the cluster's pools.
pub type NodeId = usize;
pub type PodId = usize;
pub type PoolId = usize;

/// When a node takes pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Schedulable {
    Now,
    OnceAwake,
    No,
}

pub struct ModelNode<'a> {
    /// None for a host that this plan claims.
    pub node: Option<&'a Node>,
    pub name: &'a str,
    pub pool: Option<PoolId>,
    pub labels: &'a Labels,
    pub taints: &'a [Taint],
    pub allocatable: &'a Resources,
    pub size: Amount,
    pub max_pods: u32,
    pub wake_seconds: Seconds,
    pub daemon_sets: Vec<&'a DaemonSet>,
    /// What its DaemonSets leave for other pods.
    pub capacity: Amount,
    pub pods: Vec<PodId>,
    /// What its pods hold, which is all that the scheduler sees.
    pub requested: Amount,
    /// What they will hold once they have their forecast requests.
    pub forecast: Amount,
    pub schedulable: Schedulable,
}

pub struct ModelPod<'a> {
    pub pod: &'a Pod,
    pub node: Option<NodeId>,
    pub request: Amount,
    pub forecast: Amount,
    /// What it asks of the scheduler when it is next placed.
    pub arrival: &'a Resources,
}

#[derive(Clone, Copy, Default)]
pub struct PoolTotals {
    /// How many of its nodes take pods now or once awake, and their capacity.
    pub nodes_on: u32,
    pub capacity: Amount,
    /// The forecast requests of the pods on those nodes.
    pub carried: Amount,
    /// The same for its other nodes.
    pub held_elsewhere: Amount,
    pub pods: usize,
}

enum Undo {
    Pod(PodId, Option<NodeId>, Amount),
    Schedulable(NodeId, Schedulable),
    Claim,
}

/// A state to return to.
#[derive(Clone, Copy)]
pub struct Checkpoint(usize);

pub struct Model<'a> {
    cluster: &'a Cluster,
    /// The cluster's in their order, and then the claimed ones.
    pub nodes: Vec<ModelNode<'a>>,
    /// The cluster's in their order, and then the expected replicas.
    pub pods: Vec<ModelPod<'a>>,
    pub pools: Vec<PoolTotals>,
    /// Changes whenever a node starts or stops taking pods.
    pub generation: u64,
    ranking: BTreeSet<(Schedulable, u64, NodeId)>,
    journal: Vec<Undo>,
}

/// Bounds the work that a wild forecast can cause.
const MAX_EXPECTED_REPLICAS: u32 = 10_000;

impl<'a> Model<'a> {
    pub fn new(cluster: &'a Cluster) -> Self {
        let pools: HashMap<&str, PoolId> = cluster.pools.iter().map(|pool| pool.name.as_str()).zip(0..).collect();
        let ids: HashMap<&str, NodeId> = cluster.nodes.iter().map(|node| node.name.as_str()).zip(0..).collect();
        let pool_of = |node: &Node| pools.get(node.pool.as_deref()?).copied();
        let mut nodes: Vec<_> = cluster.nodes.iter().map(|it| ModelNode::existing(cluster, it, pool_of(it))).collect();
        let mut pods = Vec::with_capacity(cluster.pods.len());
        for pod in &cluster.pods {
            let mut modelled = ModelPod::new(pod);
            if let Placement::On(name) = &pod.placement {
                modelled.node = ids.get(name.as_str()).copied();
                modelled.arrival = pod.arrival.as_ref().unwrap_or(&pod.request);
            }
            if let Some(node) = modelled.node {
                nodes[node].add(pods.len(), &modelled);
            }
            pods.push(modelled);
        }
        for expected in &cluster.expected {
            let arrival = expected.template.arrival.as_ref().unwrap_or(&expected.template.request);
            let replica = |_| ModelPod { arrival, ..ModelPod::new(&expected.template) };
            pods.extend((0..expected.count.min(MAX_EXPECTED_REPLICAS)).map(replica));
        }
        let pools = vec![PoolTotals::default(); cluster.pools.len()];
        let mut model = Self { cluster, nodes, pods, pools, generation: 0, ranking: BTreeSet::new(), journal: vec![] };
        (0..model.nodes.len()).for_each(|node| model.count(node, true));
        model
    }

    /// The nodes that take pods at this stage, least allocated first.
    pub fn ranked(&self, stage: Schedulable) -> impl Iterator<Item = NodeId> + '_ {
        self.ranking.range((stage, 0, 0)..=(stage, u64::MAX, NodeId::MAX)).map(|&(.., node)| node)
    }

    pub fn is_expected(&self, pod: PodId) -> bool {
        pod >= self.cluster.pods.len()
    }

    /// The pods that would need room elsewhere without this node.
    pub fn evictees(&self, node: NodeId) -> impl Iterator<Item = PodId> + '_ {
        let needs_room = |&pod: &PodId| self.is_expected(pod) || self.pods[pod].pod.eviction != Eviction::NotNeeded;
        self.nodes[node].pods.iter().copied().filter(needs_room)
    }

    /// Puts a pod on a node at the size at which it arrives, or takes it off its node.
    pub fn bind(&mut self, pod: PodId, node: Option<NodeId>) {
        let ModelPod { node: before, request, arrival, .. } = self.pods[pod];
        self.journal.push(Undo::Pod(pod, before, request));
        self.put(pod, node, arrival.into());
    }

    pub fn set_schedulable(&mut self, node: NodeId, schedulable: Schedulable) {
        self.journal.push(Undo::Schedulable(node, self.nodes[node].schedulable));
        self.switch(node, schedulable);
    }

    /// Adds a node that takes pods once it is awake.
    pub fn claim(&mut self, pool: PoolId, template: &'a NewNode) -> NodeId {
        self.journal.push(Undo::Claim);
        self.nodes.push(ModelNode::claimed(self.cluster, template, pool));
        self.generation += 1;
        self.count(self.nodes.len() - 1, true);
        self.nodes.len() - 1
    }

    pub fn checkpoint(&self) -> Checkpoint {
        Checkpoint(self.journal.len())
    }

    pub fn roll_back(&mut self, Checkpoint(length): Checkpoint) {
        for undo in self.journal.split_off(length).into_iter().rev() {
            match undo {
                Undo::Pod(pod, node, request) => self.put(pod, node, request),
                Undo::Schedulable(node, schedulable) => self.switch(node, schedulable),
                Undo::Claim => {
                    self.switch(self.nodes.len() - 1, Schedulable::No);
                    self.nodes.pop();
                }
            }
        }
    }

    fn put(&mut self, id: PodId, node: Option<NodeId>, request: Amount) {
        if let Some(before) = self.pods[id].node {
            self.count(before, false);
            self.nodes[before].remove(id, &self.pods[id]);
            self.count(before, true);
        }
        (self.pods[id].node, self.pods[id].request) = (node, request);
        if let Some(node) = node {
            self.count(node, false);
            self.nodes[node].add(id, &self.pods[id]);
            self.count(node, true);
        }
    }

    fn switch(&mut self, node: NodeId, schedulable: Schedulable) {
        self.count(node, false);
        self.nodes[node].schedulable = schedulable;
        self.generation += 1;
        self.count(node, true);
    }

    /// Enters a node in the ranking and its pool's totals, or takes it out of them while it changes.
    fn count(&mut self, id: NodeId, enter: bool) {
        let node = &self.nodes[id];
        let is_on = node.schedulable != Schedulable::No;
        if is_on {
            // Floats that are not negative sort as their bits do.
            let allocated = (node.size - node.capacity + node.requested).mean_share(node.size).max(0.0).to_bits();
            let key = (node.schedulable, allocated, id);
            _ = if enter { self.ranking.insert(key) } else { self.ranking.remove(&key) };
        }
        let Some(totals) = node.pool.map(|pool| &mut self.pools[pool]) else { return };
        totals.pods = if enter { totals.pods + node.pods.len() } else { totals.pods - node.pods.len() };
        let sign = if enter { 1.0 } else { -1.0 };
        if is_on {
            totals.nodes_on = if enter { totals.nodes_on + 1 } else { totals.nodes_on - 1 };
            totals.capacity += node.capacity * sign;
            totals.carried += node.forecast * sign;
        } else {
            totals.held_elsewhere += node.forecast * sign;
        }
    }
}

impl<'a> ModelNode<'a> {
    fn existing(cluster: &'a Cluster, node: &'a Node, pool: Option<PoolId>) -> Self {
        let schedulable = match node.state {
            NodeState::Awake if !node.cordoned => Schedulable::Now,
            NodeState::Waking if !node.cordoned => Schedulable::OnceAwake,
            _ => Schedulable::No,
        };
        let Node { name, labels, taints, allocatable, max_pods, wake_seconds, .. } = node;
        let blank = Self::blank(cluster, name, labels, taints, allocatable);
        Self { node: Some(node), pool, max_pods: *max_pods, wake_seconds: *wake_seconds, schedulable, ..blank }
    }

    pub fn claimed(cluster: &'a Cluster, template: &'a NewNode, pool: PoolId) -> Self {
        let NewNode { labels, taints, allocatable, max_pods, wake_seconds } = template;
        let blank = Self::blank(cluster, "", labels, taints, allocatable);
        Self { pool: Some(pool), max_pods: *max_pods, wake_seconds: *wake_seconds, ..blank }
    }

    fn blank(cluster: &'a Cluster, name: &'a str, labels: &'a Labels, taints: &'a [Taint], has: &'a Resources) -> Self {
        let daemon_sets: Vec<_> =
            cluster.daemon_sets.iter().filter(|it| it.constraints.admits(name, labels, taints)).collect();
        let size = Amount::from(has);
        Self {
            node: None,
            name,
            pool: None,
            labels,
            taints,
            allocatable: has,
            size,
            max_pods: 0,
            wake_seconds: 0,
            capacity: size.beyond(daemon_sets.iter().map(|it| Amount::from(&it.request)).sum()),
            daemon_sets,
            pods: Vec::new(),
            requested: Amount::ZERO,
            forecast: Amount::ZERO,
            schedulable: Schedulable::OnceAwake,
        }
    }

    pub fn state(&self) -> NodeState {
        self.node.map_or(NodeState::Waking, |node| node.state)
    }

    fn add(&mut self, id: PodId, pod: &ModelPod) {
        self.pods.push(id);
        self.requested += pod.request;
        self.forecast += pod.forecast;
    }

    fn remove(&mut self, id: PodId, pod: &ModelPod) {
        self.pods.retain(|&other| other != id);
        self.requested -= pod.request;
        self.forecast -= pod.forecast;
    }
}

impl<'a> ModelPod<'a> {
    fn new(pod: &'a Pod) -> Self {
        let forecast = pod.forecast.as_ref().unwrap_or(&pod.request).into();
        Self { pod, node: None, request: (&pod.request).into(), forecast, arrival: &pod.request }
    }
}
