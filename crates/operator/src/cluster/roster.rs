//! A cluster's hosts, sorted by where each stands.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;
use skerry_api::skerry::{CONTROL_PLANE, Host, Member, MemberState, Pool, Release};

use super::{Design, PENDING};

#[derive(Default)]
pub struct Roster {
    /// Claimed, but not yet touched. The allocator may still take them away.
    pub reserved: Vec<Arc<Host>>,
    /// Those that are Kubernetes nodes. One that is to leave is among them until its drain begins.
    pub members: Vec<Arc<Host>>,
    pub plain: Vec<Arc<Host>>,
    /// To be drained and handed back.
    pub leaving: Vec<Arc<Host>>,
    not_ready: BTreeSet<String>,
    /// Leaving control-plane hosts that this pass has seen to be out of etcd.
    out_of_etcd: BTreeSet<String>,
}

pub fn pool_of(host: &Host) -> &str {
    host.claim().map_or("", |claim| &claim.pool)
}

pub fn is_control_plane(host: &Host) -> bool {
    pool_of(host) == CONTROL_PLANE
}

/// Whether it counts toward its pool.
pub fn stays(host: &Host) -> bool {
    !host.is_leaving() && !host.is_being_replaced()
}

/// Whether the hosts that are staying leave no pool short.
pub fn fills(hosts: &[Arc<Host>], pools: &[Pool]) -> bool {
    let staying = |pool: &Pool| hosts.iter().filter(|host| stays(host) && pool_of(host) == pool.name).count();
    pools.iter().all(|pool| staying(pool) >= pool.count as usize)
}

impl Roster {
    pub fn new(hosts: Vec<Arc<Host>>, design: &Design) -> Self {
        let mut roster = Self::default();
        for host in hosts {
            match host.release() {
                Some(Release::Drain) => roster.leaving.push(host),
                None if host.is_touched() && design.is_plain(&host) => roster.plain.push(host),
                None if host.is_touched() => roster.members.push(host),
                // The allocator is about to free one whose pool is gone.
                None if design.pool(pool_of(&host)).is_none() => {}
                None => roster.reserved.push(host),
                Some(Release::Wipe | Release::Done) => {}
            }
        }
        roster
    }

    /// All that are staying, and may have been touched.
    pub fn everyone(&self) -> impl Iterator<Item = &Arc<Host>> {
        self.members.iter().chain(&self.plain)
    }

    pub fn is_started(&self) -> bool {
        self.everyone().chain(&self.leaving).next().is_some()
    }

    pub fn lacks_hosts(&self, design: &Design) -> bool {
        !fills(&Vec::from_iter(self.everyone().cloned()), &design.pools)
    }

    /// Whether a pool has more hosts than it asks for, and the allocator has yet to choose which go.
    pub fn has_surplus(&self, design: &Design) -> bool {
        let staying = Vec::from_iter(self.everyone().filter(|host| stays(host)).map(|host| pool_of(host)));
        design.pools.iter().any(|pool| staying.iter().filter(|name| **name == pool.name).count() > pool.count as usize)
    }

    pub fn control_planes(&self) -> impl Iterator<Item = &Arc<Host>> {
        self.members.iter().filter(|host| is_control_plane(host))
    }

    /// The control-plane host that is likeliest to serve.
    pub fn control_plane(&self) -> Option<&Arc<Host>> {
        self.control_planes().min_by_key(|host| (!host.is_reachable(), host.is_pending(), host.is_leaving()))
    }

    /// Whether a leaving host may still be a member.
    pub fn is_in_etcd(&self, host: &Host) -> bool {
        is_control_plane(host) && !self.out_of_etcd.contains(&host.name_any())
    }

    pub fn mark_out_of_etcd(&mut self, host: &Host) {
        self.out_of_etcd.insert(host.name_any());
    }

    pub fn mark_not_ready(&mut self, host: &Host) {
        self.not_ready.insert(host.name_any());
    }

    /// For status. `hosts` are the cluster's as they are after the pass.
    pub fn report(&self, hosts: &[Arc<Host>]) -> Vec<Member> {
        let member = |host: &Arc<Host>| Member {
            name: host.name_any(),
            pool: pool_of(host).into(),
            address: host.spec.address.clone(),
            os: host.facts().map(|facts| facts.os.clone()),
            state: match host.applied() {
                _ if host.is_leaving() => MemberState::Leaving,
                None => MemberState::Reserved,
                Some(PENDING) => MemberState::Installing,
                Some(_) if self.not_ready.contains(&host.name_any()) => MemberState::NotReady,
                Some(_) => MemberState::Ready,
            },
        };
        hosts.iter().map(member).collect()
    }
}
