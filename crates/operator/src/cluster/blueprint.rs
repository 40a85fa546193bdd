//! From a cluster's design and keys to the node that each of its hosts is to be.

use std::net::Ipv4Addr;

use kube::ResourceExt;
use skerry_api::skerry::{Endpoint, Host};
use skerry_provision::artifacts::KubernetesVersion;
use skerry_provision::vanilla::{ControlPlane, Installation, Kit, Node, Role, fingerprint};
use skerry_reconcile::{Error, Result};

use super::design::Kubernetes;
use super::marks::Applied;
use super::roster::{is_control_plane, pool_of};
use super::{Built, Design, Roster, claim, vanilla_error};
use crate::context::Context;

pub struct Blueprint {
    design: Design,
    pub kubernetes: Kubernetes,
    pub built: Built,
    pub kit: Kit,
    /// During an upgrade, that of the version before.
    earlier_kit: Option<Kit>,
    /// Whether the upgrade has yet to reach an API server. No kubelet may be newer than that.
    is_control_plane_behind: bool,
    pub api_servers: Vec<Ipv4Addr>,
}

impl Blueprint {
    pub async fn new(context: &Context, design: &Design, built: Built, roster: &Roster) -> Result<Self> {
        let kit = async |version: &str| {
            let version = KubernetesVersion::resolve(version).map_err(|error| Error::stalled("BadRecord", error))?;
            context.environment.depot.kit(version).await.map_err(vanilla_error)
        };
        let is_control_plane_behind = roster.control_planes().any(|host| is_behind(host, &built));
        let earlier_kit = match &built.upgrade_from {
            Some(version) => Some(kit(version).await?),
            None => None,
        };
        Ok(Self {
            design: design.clone(),
            kubernetes: design.kubernetes.clone().ok_or(Error::Conflict)?,
            kit: kit(&built.version).await?,
            earlier_kit,
            is_control_plane_behind,
            built,
            api_servers: roster.control_planes().map(|host| node_address(host)).collect::<Result<_>>()?,
        })
    }

    /// The kit for a host that is not a node yet.
    pub fn newcomers_kit(&self) -> &Kit {
        self.earlier_kit.as_ref().filter(|_| self.is_control_plane_behind).unwrap_or(&self.kit)
    }

    /// The kit for a host that is set up out of turn. A node keeps its version, which must not change without a drain.
    pub fn kit_out_of_turn(&self, host: &Host) -> &Kit {
        match Applied::of(host) {
            Some(_) => self.earlier_kit.as_ref().filter(|_| is_behind(host, &self.built)).unwrap_or(&self.kit),
            None => self.newcomers_kit(),
        }
    }

    /// For another Cluster's host.
    pub fn guest(&self, host: &Host) -> Result<Node> {
        Ok(Node {
            name: host.name_any(),
            address: node_address(host)?,
            role: Role::Worker,
            ranges: self.kubernetes.ranges,
            kubelet: Default::default(),
            has_fabric: self.built.fabric.is_some(),
            balances_load: false,
            packages: self.kubernetes.packages.clone(),
        })
    }

    pub fn member(&self, host: &Host) -> Result<Node> {
        let Kubernetes { extra_names, endpoint, load_balancers, .. } = &self.kubernetes;
        let plane = ControlPlane {
            names: extra_names
                .iter()
                .chain([&host.spec.address])
                .cloned()
                .chain(endpoint.iter().map(Endpoint::host))
                .collect(),
            endpoint: endpoint.as_ref().and_then(Endpoint::floating),
            epoch: self.built.epoch,
        };
        Ok(Node {
            role: if is_control_plane(host) { Role::ControlPlane(plane) } else { Role::Worker },
            kubelet: self.design.pool(pool_of(host)).and_then(|pool| pool.kubelet.clone()).unwrap_or_default(),
            balances_load: !load_balancers.is_empty(),
            ..self.guest(host)?
        })
    }

    /// What a host has once `node` is installed there.
    pub fn applied(&self, host: &Host, node: &Node, kit: &Kit) -> Applied {
        Applied {
            version: kit.version().to_string(),
            expiry: self.built.secrets.expiry().as_second(),
            services: node.fingerprint(&self.built.secrets, kit),
            api_servers: fingerprint(&self.api_servers),
            addresses: addresses(host),
        }
    }

    /// Whether something on the member must restart.
    pub fn is_outdated(&self, host: &Host) -> bool {
        let wanted = self.member(host).map(|node| self.applied(host, &node, &self.kit));
        Applied::of(host).zip(wanted.ok()).is_some_and(|(applied, wanted)| applied.services != wanted.services)
    }

    /// Logs in to a host that carries the claim `id`, to install `node` there.
    pub async fn visit<'a>(
        &'a self,
        context: &Context,
        host: &Host,
        id: &str,
        node: Node,
        kit: &'a Kit,
    ) -> Result<Installation<'a>> {
        Installation::new(claim(context, host, id).await?, node, &self.built.secrets, kit).map_err(vanilla_error)
    }
}

/// Whether a node has yet to get the version that an upgrade brings.
pub fn is_behind(host: &Host, built: &Built) -> bool {
    Applied::of(host).is_some_and(|applied| applied.version != built.version)
}

/// The fingerprint of the addresses that a node's certificates name.
pub fn addresses(host: &Host) -> String {
    fingerprint(&(node_address(host).ok(), is_control_plane(host).then_some(&host.spec.address)))
}

pub fn node_address(host: &Host) -> Result<Ipv4Addr> {
    let unknown = || Error::failing("HostUnreachable", format!("{} has not been surveyed yet", host.name_any()));
    host.facts().map(|facts| facts.node_address).ok_or_else(unknown)
}
