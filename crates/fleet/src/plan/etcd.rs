//! What is seen of etcd, whichever distribution runs it.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

#[derive(Clone, Debug, Default)]
pub struct Etcd {
    /// Empty if none is healthy.
    pub members: Vec<EtcdMember>,
    /// What each control-plane host says of its own etcd, by that host's address.
    pub health: BTreeMap<Ipv4Addr, EtcdHealth>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct EtcdMember {
    pub id: u64,
    /// Empty until it has first started.
    pub name: String,
    pub address: Ipv4Addr,
    pub is_learner: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum EtcdHealth {
    /// The host does not answer.
    #[default]
    Unknown,
    NoData,
    /// It has data, and does not serve.
    Down,
    Healthy,
}

impl Etcd {
    pub fn health_at(&self, address: Option<Ipv4Addr>) -> EtcdHealth {
        address.and_then(|address| self.health.get(&address).copied()).unwrap_or_default()
    }

    pub fn is_healthy_at(&self, address: Option<Ipv4Addr>) -> bool {
        self.health_at(address) == EtcdHealth::Healthy
    }

    pub fn member_at(&self, address: Option<Ipv4Addr>) -> Option<&EtcdMember> {
        self.members.iter().find(|member| Some(member.address) == address)
    }

    pub fn voters(&self) -> impl Iterator<Item = &EtcdMember> + Clone {
        self.members.iter().filter(|member| !member.is_learner)
    }

    pub fn voters_down(&self) -> impl Iterator<Item = &EtcdMember> {
        self.voters().filter(|member| !self.is_healthy_at(Some(member.address)))
    }

    /// Whether a majority of the other voters is healthy.
    pub fn can_spare(&self, member: &EtcdMember) -> bool {
        let others = self.voters().filter(|other| other.id != member.id);
        2 * others.clone().filter(|other| self.is_healthy_at(Some(other.address))).count() > others.count()
    }

    /// Whether a restart there takes away no vote that is needed. A lone member's costs seconds of the API in any case.
    pub fn can_restart_at(&self, address: Option<Ipv4Addr>) -> bool {
        !self.is_healthy_at(address) || self.voters_down().next().is_none()
    }
}
