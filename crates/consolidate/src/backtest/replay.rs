//! A cluster that does what the planner says, five minutes at a time. It decides nothing about hosts itself.

use super::{
    WAKE_SECONDS,
    events::{Change, Event},
    scheduler::{Bindings, Running},
    workloads::{Sizing, Workloads},
};
use crate::{Cluster, Memory, NewNode, Node, NodeState, Placement, Plan, Pod, Pool, UnixTime, amount::Amount, plan};

const POOL: &str = "hosts";

pub struct Replay<'a> {
    workloads: &'a Workloads<'a>,
    cluster: Cluster,
    memory: Memory,
    bindings: Bindings,
    /// By replica: the request that it should have.
    wanted: Vec<Option<Amount>>,
    events: Vec<Event>,
}

impl<'a> Replay<'a> {
    pub fn new(workloads: &'a Workloads<'a>, host: Amount) -> Self {
        // The peers' hosts have no limit on the number of pods either.
        let new_node =
            NewNode { allocatable: host.into(), max_pods: u32::MAX, wake_seconds: WAKE_SECONDS, ..NewNode::default() };
        let pool = Pool { name: POOL.into(), spares: u32::MAX, new_node: Some(new_node), ..Pool::default() };
        Self {
            workloads,
            cluster: Cluster { pools: vec![pool], ..Cluster::default() },
            memory: Memory::default(),
            bindings: Bindings::new(workloads.replicas.len(), host),
            wanted: Vec::new(),
            events: Vec::new(),
        }
    }

    pub fn pods(&self) -> &[Option<Running>] {
        &self.bindings.pods
    }

    pub fn hosts_on(&self) -> Vec<usize> {
        self.hosts_that(|state| state != NodeState::Asleep)
    }

    pub fn into_events(self) -> Vec<Event> {
        self.events
    }

    pub fn step(&mut self, now: UnixTime) {
        let before = self.bindings.pods.clone();
        self.cluster.now = now;
        for node in &mut self.cluster.nodes {
            if node.state == NodeState::Waking && now - node.since >= node.wake_seconds {
                (node.state, node.since) = (NodeState::Awake, now);
            }
        }
        self.wanted = (0..before.len()).map(|pod| self.workloads.wanted(pod, Sizing::Skerry, now)).collect();
        self.resize();
        self.schedule();

        self.describe_pods();
        let plan = plan(&self.cluster, &self.memory);
        let switched_off = self.carry_out(&plan);
        self.resize();

        let hosts_on = self.hosts_on().len() as u32;
        self.cluster.pools[0].history.record(now, plan.demand.get(POOL).copied().unwrap_or_default(), hosts_on);
        self.memory = plan.memory;
        self.note_placements(&before);
        switched_off.into_iter().for_each(|host| self.note(Change::Off { host }));
    }

    /// As the kubelet does: in place, and for a pod that grows only if all of the new request fits.
    fn resize(&mut self) {
        for is_growing_allowed in [false, true] {
            for (pod, &wanted) in self.wanted.iter().enumerate() {
                let host = match (self.bindings.pods[pod], wanted) {
                    (Some(Running { request, .. }), Some(wanted)) if request == wanted => continue,
                    (Some(Running { request, host: Some(host) }), Some(wanted)) => {
                        let may_grow = is_growing_allowed && self.bindings.has_room(host, wanted - request);
                        if !(wanted.fits_in(request) || may_grow) {
                            continue;
                        }
                        Some(host)
                    }
                    _ => None,
                };
                self.bindings.set(pod, wanted.map(|request| Running { request, host }));
            }
        }
    }

    fn schedule(&mut self) {
        self.bindings.schedule(&self.hosts_that(|state| state == NodeState::Awake));
    }

    fn describe_pods(&mut self) {
        let described = self.workloads.replicas.iter().zip(&self.bindings.pods).zip(&self.wanted);
        let described = described.filter_map(|((replica, running), wanted)| {
            let (Running { request, host }, wanted) = ((*running)?, (*wanted)?);
            Some(Pod {
                name: replica.name.clone(),
                placement: host.map_or(Placement::Pending, |host| Placement::On(self.cluster.nodes[host].name.clone())),
                request: request.into(),
                forecast: Some(wanted.into()),
                // A trace has no templates, so a replacement arrives at the size that it should have.
                arrival: Some(wanted.into()),
                ..Pod::default()
            })
        });
        self.cluster.pods = described.collect();
    }

    /// Returns the hosts that it has switched off.
    fn carry_out(&mut self, plan: &Plan) -> Vec<String> {
        let now = self.cluster.now;
        for evicted in &plan.moves {
            if let Some(pod) = self.workloads.replicas.iter().position(|replica| replica.name == evicted.name) {
                self.evict(pod);
                self.schedule();
            }
        }
        let mut switched_off = Vec::new();
        for (host, need) in plan.nodes.iter().enumerate() {
            let node = &mut self.cluster.nodes[host];
            match (node.state, need.needed) {
                (NodeState::Asleep, true) => {
                    (node.state, node.since) = (NodeState::Waking, now);
                    self.note(Change::On { host: need.name.clone() });
                }
                (NodeState::Awake, false) => {
                    (node.state, node.since) = (NodeState::Asleep, now);
                    Vec::from_iter(self.bindings.on(Some(host))).into_iter().for_each(|pod| self.evict(pod));
                    self.schedule();
                    switched_off.push(need.name.clone());
                }
                _ => {}
            }
        }
        (0..plan.claims.iter().map(|claim| claim.hosts).sum()).for_each(|_: u32| self.claim());
        switched_off
    }

    fn evict(&mut self, pod: usize) {
        self.bindings.set(pod, self.wanted[pod].map(|request| Running { request, host: None }));
    }

    fn claim(&mut self) {
        let name = format!("host-{}", self.cluster.nodes.len() + 1);
        self.note(Change::On { host: name.clone() });
        self.cluster.nodes.push(Node {
            name,
            pool: Some(POOL.into()),
            state: NodeState::Waking,
            since: self.cluster.now,
            wake_seconds: WAKE_SECONDS,
            allocatable: self.bindings.size.into(),
            max_pods: u32::MAX,
            ..Node::default()
        });
    }

    fn hosts_that(&self, are: impl Fn(NodeState) -> bool) -> Vec<usize> {
        (0..self.cluster.nodes.len()).filter(|&host| are(self.cluster.nodes[host].state)).collect()
    }

    fn note_placements(&mut self, before: &[Option<Running>]) {
        for (id, replica) in self.workloads.replicas.iter().enumerate() {
            if self.bindings.pods[id] != before[id] {
                let pod = replica.name.clone();
                self.note(match self.bindings.pods[id] {
                    Some(Running { request, host }) => {
                        let host = host.map(|host| self.cluster.nodes[host].name.clone());
                        Change::Place { pod, host, request: request.into() }
                    }
                    None => Change::Remove { pod },
                });
            }
        }
    }

    fn note(&mut self, change: Change) {
        self.events.push(Event { time: self.cluster.now, change });
    }
}
