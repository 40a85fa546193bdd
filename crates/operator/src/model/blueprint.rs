//! From a cluster's design and record to the node that each of its hosts is to be.

use std::net::Ipv4Addr;

use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Cluster, Distribution, Endpoint, Installed, NodeOptions};
use skerry_fleet::plan::{self, OsSpec};
use skerry_provision::distribution::Inputs;
use skerry_provision::distribution_of;
use skerry_provision::vanilla::{ControlPlane, Node, Role, fingerprint};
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
        let Kubernetes { extra_names, endpoint, load_balancers, ranges, packages, runtime, .. } = self.kubernetes;
        let ssh_address = member.host.spec.address.clone();
        let names = extra_names.iter().chain([&ssh_address]).cloned().chain(endpoint.iter().map(Endpoint::host));
        let endpoint = endpoint.as_ref().and_then(Endpoint::floating);
        let control_plane = ControlPlane { names: names.collect(), endpoint, epoch: self.built.epoch };
        let options = self.options(member);
        Ok(Node {
            name: member.name().into(),
            address: member.address()?,
            ssh_address,
            role: if member.is_control_plane() { Role::ControlPlane(control_plane) } else { Role::Worker },
            ranges: *ranges,
            // The design is valid, so this parses.
            containerd: options.containerd_drop_in().unwrap_or_default(),
            kubelet: options.kubelet.unwrap_or_default(),
            sysctls: options.kernel.unwrap_or_default().sysctls,
            runtime: runtime.clone(),
            logins: self.built.logins.clone(),
            has_custom_cni: self.built.fabric.is_some(),
            balances_load: !load_balancers.is_empty() && !member.is_borrowed,
            packages: packages.clone(),
        })
    }

    /// The OS of a borrowed machine is its own cluster's.
    pub fn os(&self, cluster: &Cluster, member: &Member) -> OsSpec {
        if member.is_borrowed
            || self.kubernetes.distribution != Distribution::Vanilla
            || self.design.role(member) == plan::Role::Plain
        {
            return OsSpec::default();
        }
        let orders =
            [keys::annotation_of(cluster, annotation::REBOOT), keys::annotation_of(&*member.host, annotation::REBOOT)];
        OsSpec {
            arguments: self.options(member).kernel.unwrap_or_default().command_line(),
            update_interval: self.kubernetes.runtime.os_updates.as_ref().and_then(|updates| updates.interval().ok()),
            reboots: orders
                .iter()
                .enumerate()
                .filter_map(|(by, order)| Some(fingerprint(&(by, order.as_ref()?))))
                .collect(),
        }
    }

    fn options(&self, member: &Member) -> NodeOptions {
        self.design.pool_of(member).map(|pool| pool.node.clone()).unwrap_or_default()
    }

    /// What it runs once it is set up at `version`.
    pub fn installed(&self, member: &Member, version: &str) -> Result<Installed> {
        let (Built { distribution, secrets, build, .. }, node) = (self.built, &self.node(member)?);
        let inputs =
            Inputs { node, secrets, release: &self.built.release_at(version)?, build, api_servers: &self.api_servers };
        Ok(distribution_of(*distribution).installed(&inputs))
    }
}
