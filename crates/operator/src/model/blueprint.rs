//! From a cluster's design and record to the node that each of its hosts is to be.

use std::net::Ipv4Addr;

use skerry_api::skerry::{Endpoint, Installed};
use skerry_provision::distribution::Inputs;
use skerry_provision::distribution_of;
use skerry_provision::vanilla::{ControlPlane, Node, Role};
use skerry_reconcile::Result;

use super::design::Design;
use super::kubernetes::Kubernetes;
use super::member::Member;
use super::record::Built;

pub struct Blueprint<'a> {
    design: &'a Design,
    kubernetes: &'a Kubernetes,
    built: &'a Built,
    pub api_servers: Vec<Ipv4Addr>,
}

impl<'a> Blueprint<'a> {
    /// `None` for plain machines.
    pub fn new(design: &'a Design, built: Option<&'a Built>, members: &[Member]) -> Option<Self> {
        let servers = members.iter().filter(|member| member.is_control_plane() && member.is_present());
        let api_servers = servers.filter_map(|member| member.address().ok()).collect();
        Some(Self { design, kubernetes: design.kubernetes.as_ref()?, built: built?, api_servers })
    }

    pub fn node(&self, member: &Member) -> Result<Node> {
        let Kubernetes { extra_names, endpoint, load_balancers, ranges, packages, .. } = self.kubernetes;
        let ssh_address = member.host.spec.address.clone();
        let names = extra_names.iter().chain([&ssh_address]).cloned().chain(endpoint.iter().map(Endpoint::host));
        let endpoint = endpoint.as_ref().and_then(Endpoint::floating);
        let control_plane = ControlPlane { names: names.collect(), endpoint, epoch: self.built.epoch };
        Ok(Node {
            name: member.name().into(),
            address: member.address()?,
            ssh_address,
            role: if member.is_control_plane() { Role::ControlPlane(control_plane) } else { Role::Worker },
            ranges: *ranges,
            kubelet: self.design.pool_of(member).and_then(|pool| pool.kubelet.clone()).unwrap_or_default(),
            has_custom_cni: self.built.fabric.is_some(),
            balances_load: !load_balancers.is_empty() && !member.is_borrowed,
            packages: packages.clone(),
        })
    }

    /// What it runs once it is set up at `version`.
    pub fn installed(&self, member: &Member, version: &str) -> Result<Installed> {
        let (Built { distribution, secrets, build, .. }, node) = (self.built, &self.node(member)?);
        let inputs = Inputs { node, secrets, version, build, api_servers: &self.api_servers };
        Ok(distribution_of(*distribution).installed(&inputs))
    }
}
