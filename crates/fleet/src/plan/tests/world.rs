//! A cluster as it really is, which the planner sees only as the operator would.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};
use skerry_api::skerry::{CONTROL_PLANE, Installed, Membership, Phase};

use crate::plan::forecast::{assume, presumed_etcd};
use crate::plan::*;

pub const LIFETIME: SignedDuration = SignedDuration::from_hours(365 * 24);
pub const WORKERS: &str = "workers";

#[derive(Debug)]
pub struct World {
    pub spec: Spec,
    /// With every Node, its pods and etcd's members, whether or not they can be asked.
    pub truth: Observed,
    pub wanted: Installed,
    pub now: Timestamp,
    /// The hosts whose disks no longer have their member of etcd.
    pub lost_data: BTreeSet<String>,
    made: u8,
}

impl World {
    /// Runs Kubernetes 1, on hosts that are named by letters. The control plane comes first.
    pub fn new(control_planes: usize, workers: usize) -> Self {
        let now = Timestamp::from_second(1_800_000_000).unwrap();
        let pools = [(CONTROL_PLANE, control_planes), (WORKERS, workers)];
        let pools = pools.map(|(name, count)| PoolSize { name: name.into(), count, ..PoolSize::default() }).into();
        let rollout =
            Rollout { version: "1".into(), certificate_lifetime: LIFETIME, restarts: true, ..Default::default() };
        let (expiry, addresses) = (Some(now + LIFETIME), "here".into());
        let mut world = Self {
            spec: Spec { pools, version: "1".into(), ..Spec::default() },
            truth: Observed { is_allocated: true, rollout: Some(rollout), ..Observed::default() },
            wanted: Installed { version: "1".into(), expiry, addresses, ..Installed::default() },
            lost_data: BTreeSet::new(),
            made: 0,
            now,
        };
        world.allocate();
        for host in &mut world.truth.hosts {
            host.membership =
                Membership { phase: Phase::Active, installed: Some(world.wanted.clone()), ..Default::default() };
            host.node = Some(NodeState { verified: Some(String::new()), ..NodeState::default() });
        }
        world.truth.etcd = Some(presumed_etcd(&world.truth));
        world.schedule();
        world
    }

    pub fn host(&mut self, name: char) -> &mut HostState {
        self.truth.hosts.iter_mut().find(|host| host.name == name.to_string()).unwrap()
    }

    pub fn rollout(&mut self) -> &mut Rollout {
        self.truth.rollout.as_mut().unwrap()
    }

    pub fn etcd(&self) -> &Etcd {
        self.truth.etcd.as_ref().unwrap()
    }

    pub fn set_power(&mut self, name: char, is_on: bool) {
        let (since, host) = (self.now, self.host(name));
        (host.is_reachable, host.silent_since) = (is_on, host.silent_since.or(Some(since)).filter(|_| !is_on));
        if let Some(node) = &mut host.node {
            node.trouble = host.silent_since.map(|since| Trouble { since, ..Trouble::default() });
        }
    }

    /// As the allocator would, with spares without end.
    pub fn allocate(&mut self) {
        for pool in &self.spec.pools {
            let mut room = pool.count;
            self.truth
                .hosts
                .sort_by_key(|host| (host.membership.is_leaving, host.phase() == Phase::Empty, host.name.clone()));
            for host in self.truth.hosts.iter_mut().filter(|host| host.pool.as_ref() == Some(&pool.name)) {
                if host.replacement.is_none() {
                    (host.membership.is_leaving, room) = (room == 0, room.saturating_sub(1));
                }
            }
            self.truth.hosts.retain(|host| host.membership.is_touched() || !host.membership.is_leaving);
            for _ in 0..room {
                self.truth.hosts.push(HostState {
                    name: char::from(b'a' + self.made).into(),
                    pool: Some(pool.name.clone()),
                    role: if pool.name == CONTROL_PLANE { Role::ControlPlane } else { Role::Worker },
                    address: Some([192, 0, 2, self.made].into()),
                    is_reachable: true,
                    ..HostState::default()
                });
                self.made += 1;
            }
        }
        self.truth.hosts.sort_by_key(|host| host.name.clone());
    }

    /// Each node that takes pods has two.
    fn schedule(&mut self) {
        for host in self.truth.hosts.iter_mut().filter(|host| !host.phase().is_cordoned()) {
            host.node.iter_mut().for_each(|node| node.pods.get_or_insert_default().count = 2);
        }
    }

    /// Whether the machine of a member runs it.
    pub fn is_up(&self, member: &EtcdMember) -> bool {
        let is_there = |host: &&HostState| host.address == Some(member.address) && !self.lost_data.contains(&host.name);
        self.truth.hosts.iter().find(is_there).is_some_and(|host| host.is_reachable)
    }

    pub fn has_quorum(&self) -> bool {
        2 * self.etcd().voters().filter(|member| self.is_up(member)).count() > self.etcd().voters().count()
    }

    /// The plans that one reconcile makes as its questions are answered. It acts on the last.
    pub fn plans(&self) -> Vec<Plan> {
        let has_joined = |host: &HostState| host.is_reachable && host.phase() > Phase::Installing;
        let api_answers = self.has_quorum() && self.truth.control_planes().any(has_joined);
        let mut seen = Observed { api_answers, etcd: None, ..self.truth.clone() };
        for host in &mut seen.hosts {
            host.wanted = host.wanted.take().or_else(|| Some(self.wanted.clone()));
            host.node = host.node.take().filter(|_| api_answers).map(|node| NodeState { pods: None, ..node });
        }
        let mut plans = vec![plan(&self.spec, &seen, self.now)];
        while let Some(question) = plans.last().unwrap().questions.first() {
            match question {
                Question::Etcd => seen.etcd = Some(self.ask_etcd()),
                Question::Pods(name) => {
                    let node = self.truth.host(name).unwrap().node.as_ref().unwrap();
                    let pods = node.pods.clone().filter(|_| node.trouble.is_none()).unwrap_or_default();
                    let host = seen.hosts.iter_mut().find(|host| host.name == *name).unwrap();
                    host.node.as_mut().unwrap().pods = Some(pods);
                }
            }
            plans.push(plan(&self.spec, &seen, self.now));
        }
        plans
    }

    fn ask_etcd(&self) -> Etcd {
        let health = |host: &HostState| match self.etcd().members.iter().find(|member| member.name == host.name) {
            _ if !host.is_reachable => EtcdHealth::Unknown,
            None => EtcdHealth::NoData,
            Some(_) if self.lost_data.contains(&host.name) => EtcdHealth::NoData,
            Some(member) if self.has_quorum() && self.is_up(member) && !member.is_learner => EtcdHealth::Healthy,
            Some(_) => EtcdHealth::Down,
        };
        let health = self.truth.control_planes().map(|host| (host.address.unwrap(), health(host))).collect();
        Etcd { members: if self.has_quorum() { self.etcd().members.clone() } else { vec![] }, health }
    }

    /// An eviction takes one pod.
    pub fn apply(&mut self, step: &Step) {
        let host = self.truth.hosts.iter_mut().find(|host| Some(&host.name) == step.host.as_ref());
        match (&step.action, host) {
            (Action::Evict, Some(host)) => host.node.as_mut().unwrap().pods.as_mut().unwrap().count -= 1,
            (Action::Resize { size, .. }, _) => self.spec.pools[1].count = *size,
            (_, Some(host)) => {
                host.wanted = Some(self.wanted.clone());
                if matches!(step.action, Action::Join { server: Some(_), .. } | Action::Bootstrap { .. }) {
                    self.lost_data.remove(&host.name);
                }
                assume(&mut self.truth, step, self.now);
                self.truth.hosts.iter_mut().for_each(|host| host.wanted = None);
            }
            (Action::Restore { .. }, _) => {
                (self.spec.restore, self.lost_data) = Default::default();
                assume(&mut self.truth, step, self.now);
            }
            (Action::BeginUpgrade { .. } | Action::CorrectUpgrade { .. }, _)
                if !self.spec.new_components.is_empty() =>
            {
                self.wanted.release = self.spec.new_components.remove(0);
                assume(&mut self.truth, step, self.now);
            }
            (_, None) => assume(&mut self.truth, step, self.now),
        }
        self.schedule();
    }

    /// A step on etcd that is cut short after its first half.
    pub fn apply_half(&mut self, step: &Step) {
        let Some(host) = step.host.as_ref().and_then(|name| self.truth.host(name)).cloned() else { return };
        let (members, address) = (&mut self.truth.etcd.as_mut().unwrap().members, host.address.unwrap());
        match step.action {
            Action::Release { server: Some(_) } => members.retain(|member| member.address != address),
            Action::Join { server: Some(_), .. } if members.iter().all(|member| member.address != address) => {
                self.lost_data.remove(&host.name);
                members.push(EtcdMember { id: address.to_bits().into(), name: host.name, address, is_learner: true });
            }
            _ => {}
        }
    }
}
