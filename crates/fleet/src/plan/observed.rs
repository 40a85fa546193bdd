//! The planner's input.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use skerry_api::skerry::{Grace, Installed, Membership, PENDING, Phase, Sleep};

use super::etcd::Etcd;
use super::needs::Needs;
use super::os::OsSpec;
use crate::window::Windows;

/// So long may a new node take to run a pod before it holds nothing up any more.
const STARTUP: SignedDuration = SignedDuration::from_secs(120);
/// From when a machine that has been woken answers, until its node takes pods.
const NODE_START: SignedDuration = SignedDuration::from_secs(30);
/// So much longer may that take, with an update, before another node is woken in its place.
const WAKE_PATIENCE: SignedDuration = SignedDuration::from_mins(5);

/// What a cluster should be.
#[derive(Clone, Debug, Default)]
pub struct Spec {
    pub pools: Vec<PoolSize>,
    /// Of Kubernetes.
    pub version: String,
    /// What else is to change, such as `etcd 3.5.16`.
    pub new_components: Vec<String>,
    /// Whether those leave the minors of Kubernetes and etcd as they are, so that they can replace a release that fails.
    pub keeps_minors: bool,
    pub windows: Option<Windows>,
    /// How long a host must be dead to be replaced, if repair is on.
    pub repair: Option<SignedDuration>,
    /// The snapshot to go back to.
    pub restore: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct PoolSize {
    pub name: String,
    /// How many hosts it is to hold.
    pub count: usize,
    /// From the fewest that are awake to the most that it holds.
    pub autoscale: Option<RangeInclusive<usize>>,
    pub grace: Option<Grace>,
}

/// What is seen of it.
#[derive(Clone, Debug, Default)]
pub struct Observed {
    /// Without those that it has released.
    pub hosts: Vec<HostState>,
    /// Whether every cluster of its request holds all its hosts.
    pub is_allocated: bool,
    /// Absent for plain machines.
    pub rollout: Option<Rollout>,
    /// Whether its API answers. If not, nothing is known of any Node.
    pub api_answers: bool,
    /// Absent until a plan asks for it.
    pub etcd: Option<Etcd>,
    pub needs: Needs,
}

/// How far its Kubernetes has come.
#[derive(Clone, Debug, Default)]
pub struct Rollout {
    /// The version that runs, or that an upgrade has begun to bring.
    pub version: String,
    pub upgrade_from: Option<String>,
    pub bootstrap: Option<Bootstrap>,
    pub certificate_lifetime: SignedDuration,
    /// Whether its distribution lets Skerry restart a node.
    pub restarts: bool,
}

/// Present until etcd's first member has served. Only then may a member start without others.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Bootstrap {
    /// Recorded before that host is touched, so that there are never two.
    pub host: Option<String>,
    pub snapshot: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct HostState {
    pub name: String,
    /// Absent for a host that is borrowed from another cluster.
    pub pool: Option<String>,
    pub role: Role,
    pub membership: Membership,
    pub address: Option<Ipv4Addr>,
    pub is_reachable: bool,
    /// Since when its machine has not answered. One that only refuses the key is not silent.
    pub silent_since: Option<Timestamp>,
    /// Whether no host of its site answers either.
    pub is_site_silent: bool,
    pub can_be_switched: bool,
    /// Why its switch is not to be used to put it to sleep.
    pub stays_on: Option<&'static str>,
    pub sleep: Option<Sleep>,
    /// Why its machine has not come back from that.
    pub wake_failure: Option<String>,
    /// Going by its last wakes.
    pub boot_time: SignedDuration,
    pub replacement: Option<Replacement>,
    /// Whether it may leave although it holds volumes.
    pub may_erase_volumes: bool,
    /// What a node should run, at the rollout's version.
    pub wanted: Option<Installed>,
    pub os: OsSpec,
    pub node: Option<NodeState>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    ControlPlane,
    #[default]
    Worker,
    Plain,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Replacement {
    Ordered,
    /// Repair has decided on it, and may take that back.
    Dead,
}

#[derive(Clone, Debug, Default)]
pub struct NodeState {
    /// Absent if it is Ready.
    pub trouble: Option<Trouble>,
    /// Whether its kubelet reports to a Node that it has not registered, because the one that it had was deleted.
    pub is_unregistered: bool,
    /// The [incarnation](Membership::incarnation) that has run a pod.
    pub verified: Option<String>,
    /// Absent until a plan asks for them.
    pub pods: Option<Pods>,
}

/// What a node waits for, and since when.
#[derive(Clone, Debug, Default)]
pub struct Trouble {
    pub message: String,
    pub since: Timestamp,
}

/// What a drain has to deal with.
#[derive(Clone, Debug, Default)]
pub struct Pods {
    /// How many are to be evicted.
    pub count: usize,
    /// One that nothing would bring back.
    pub without_controller: Option<String>,
    /// Those that a grace period waits for.
    pub awaited: Vec<String>,
}

impl Spec {
    /// Whether planned restarts may begin now.
    pub fn is_open(&self, now: Timestamp) -> bool {
        self.windows
            .as_ref()
            .is_none_or(|windows| windows.current_or_next(now).is_some_and(|window| window.start <= now))
    }

    pub fn pool_of(&self, host: &HostState) -> Option<&PoolSize> {
        self.pools.iter().find(|pool| host.pool.as_ref() == Some(&pool.name))
    }
}

impl Observed {
    pub fn host(&self, name: &str) -> Option<&HostState> {
        self.hosts.iter().find(|host| host.name == name)
    }

    /// The hosts that are nodes, and have not begun to leave.
    pub fn nodes(&self) -> impl Iterator<Item = &HostState> + Clone {
        self.hosts.iter().filter(|host| host.role != Role::Plain && host.phase().is_serving())
    }

    /// The control-plane hosts that may be members of etcd.
    pub fn control_planes(&self) -> impl Iterator<Item = &HostState> + Clone {
        self.hosts.iter().filter(|host| host.role == Role::ControlPlane && host.membership.is_touched())
    }

    pub fn of_pool<'a>(&'a self, pool: &'a str) -> impl Iterator<Item = &'a HostState> + Clone {
        self.hosts.iter().filter(move |host| host.pool.as_deref() == Some(pool))
    }

    /// How many of a pool's hosts stay there, and have come as far as `phase`.
    pub fn count(&self, pool: &PoolSize, phase: Phase) -> usize {
        self.of_pool(&pool.name).filter(|host| host.stays() && host.phase() >= phase).count()
    }

    /// Whether no host is starting up. Drains, updates and applications wait for that.
    pub fn is_settled(&self, now: Timestamp) -> bool {
        !self.hosts.iter().any(|host| host.is_starting(now))
    }

    /// The version that a host is set up at outside an update. A node keeps its own, which must not change without a
    /// drain, and no kubelet may be newer than an API server.
    pub fn version_for(&self, host: &HostState) -> String {
        let Some(rollout) = &self.rollout else { return String::new() };
        let own = host.membership.installed.as_ref().map(|installed| &installed.version).filter(|_| rollout.restarts);
        let earlier = rollout.upgrade_from.as_ref().filter(|_| self.control_planes().any(|host| self.is_behind(host)));
        own.or(earlier).unwrap_or(&rollout.version).clone()
    }

    /// Whether a node has yet to get the version that an upgrade brings.
    pub fn is_behind(&self, host: &HostState) -> bool {
        let versions = self.rollout.as_ref().filter(|rollout| rollout.restarts).zip(host.membership.installed.as_ref());
        versions.is_some_and(|(rollout, installed)| installed.version != rollout.version)
    }

    /// Whether something on a node must restart.
    pub fn is_outdated(&self, host: &HostState) -> bool {
        self.is_behind(host) || host.lacks_release() || host.differs(|has, wanted| has.revision != wanted.revision)
    }
}

impl HostState {
    pub fn phase(&self) -> Phase {
        self.membership.phase
    }

    /// Whether it counts toward its pool.
    pub fn stays(&self) -> bool {
        !self.membership.is_leaving && self.replacement.is_none()
    }

    pub fn startup_end(&self) -> Option<Timestamp> {
        let is_new = self.is_reachable && matches!(self.phase(), Phase::Installing | Phase::Joining);
        self.membership.since.filter(|_| is_new)?.checked_add(STARTUP).ok()
    }

    pub fn is_starting(&self, now: Timestamp) -> bool {
        self.startup_end().is_some_and(|end| now < end)
    }

    /// Why it may not sleep, even if no pod needs it.
    pub fn kept_on(&self) -> Option<&'static str> {
        self.membership.all_volumes().map(|_| "it holds a local volume").or(self.stays_on)
    }

    /// From the call to wake until it takes pods.
    pub fn wake_time(&self) -> SignedDuration {
        self.boot_time + NODE_START
    }

    pub fn has_failed_to_wake(&self, now: Timestamp) -> bool {
        let is_late = |since| now.duration_since(since) > self.boot_time * 2 + WAKE_PATIENCE;
        self.phase() == Phase::Waking && (self.wake_failure.is_some() || self.membership.since.is_some_and(is_late))
    }

    /// Whether a restart has begun there and not ended, so that it may run anything.
    pub fn has_unfinished_restart(&self) -> bool {
        self.membership.installed.as_ref().is_some_and(|installed| installed.revision == PENDING)
    }

    /// Since its last restart.
    pub fn has_run_a_pod(&self) -> bool {
        self.node.as_ref().is_some_and(|node| node.verified == self.membership.incarnation())
    }

    /// Whether it has other binaries than those in the cluster's record.
    pub fn lacks_release(&self) -> bool {
        self.differs(|installed, wanted| installed.release != wanted.release)
    }

    pub fn os_work(&self, now: Timestamp) -> Option<&'static str> {
        self.os.work(&self.membership.os, now)
    }

    /// Whether it has, and its Node is Ready.
    pub fn is_verified(&self) -> bool {
        self.has_run_a_pod() && self.node.as_ref().is_some_and(|node| node.trouble.is_none())
    }

    /// Compares what it runs with what it should.
    pub fn differs(&self, compare: impl FnOnce(&Installed, &Installed) -> bool) -> bool {
        let both = self.membership.installed.as_ref().zip(self.wanted.as_ref());
        both.is_some_and(|(installed, wanted)| compare(installed, wanted))
    }

    /// Why its certificates are of no use, so that it serves nobody and its restart waits for no turn.
    pub fn breakage(&self, now: Timestamp) -> Option<&'static str> {
        if !self.phase().is_serving() || !self.is_reachable {
            None
        } else if self.differs(|installed, _| installed.expiry.is_some_and(|expiry| expiry <= now)) {
            Some("restarting it, since its certificates have expired")
        } else {
            self.differs(|installed, wanted| !installed.addresses.is_empty() && installed.addresses != wanted.addresses)
                .then_some("restarting it at its new address")
        }
    }
}
