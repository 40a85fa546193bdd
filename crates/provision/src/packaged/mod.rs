//! k3s, k0s and MicroK8s: distributions that come with their own installer, runtime and certificates.
//!
//! One script runs the same stages for all three, over a file of functions and a configuration for each. They are in
//! `distributions/`, with what they were checked against.

mod install;
#[cfg(test)]
mod tests;

use std::net::Ipv4Addr;

use serde::Serialize;
use serde_json::{Value, json};
use skerry_api::skerry::{CpuPolicy, Distribution, Kubelet, Ranges};

use crate::artifacts::KubernetesVersion;
use crate::template;
use crate::vanilla::{self, Error};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Installer {
    K3s,
    K0s,
    MicroK8s,
}

macro_rules! script {
    ($name:literal) => {
        concat!(
            include_str!("../../scripts/recipe-library.sh"),
            include_str!(concat!("../../distributions/", $name, ".sh")),
            include_str!("../../distributions/stages.sh"),
        )
    };
}

impl Installer {
    /// `None` for `vanilla`.
    pub fn of(distribution: Distribution) -> Option<Self> {
        match distribution {
            Distribution::Vanilla => None,
            Distribution::K3s => Some(Self::K3s),
            Distribution::K0s => Some(Self::K0s),
            Distribution::MicroK8s => Some(Self::MicroK8s),
        }
    }

    /// As upstream writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::K3s => "k3s",
            Self::K0s => "k0s",
            Self::MicroK8s => "MicroK8s",
        }
    }

    /// The version of Kubernetes as far as it is known: a snap's channel serves the newest patch of its minor.
    pub fn version(self, asked: KubernetesVersion) -> String {
        if self == Self::MicroK8s { format!("1.{}", asked.minor()) } else { asked.to_string() }
    }

    /// The tag, or the channel, that holds this version.
    fn release(self, version: KubernetesVersion) -> String {
        match self {
            Self::K3s => format!("v{version}+k3s1"),
            Self::K0s => format!("v{version}+k0s.0"),
            Self::MicroK8s => format!("{}/stable", self.version(version)),
        }
    }

    fn node(self, node: &vanilla::Node) -> Node {
        Node {
            installer: self,
            name: node.name.clone(),
            address: node.address,
            is_master: node.control_plane().is_some(),
            names: node.control_plane().map(|control_plane| control_plane.names.clone()).unwrap_or_default(),
            ranges: node.ranges,
            kubelet: node.kubelet.clone(),
            has_custom_cni: node.has_custom_cni,
        }
    }

    fn script(self) -> &'static str {
        match self {
            Self::K3s => script!("k3s"),
            Self::K0s => script!("k0s"),
            Self::MicroK8s => script!("microk8s"),
        }
    }

    fn template(self) -> &'static str {
        match self {
            Self::K3s => include_str!("../../distributions/k3s.yaml"),
            Self::K0s => include_str!("../../distributions/k0s.yaml"),
            Self::MicroK8s => include_str!("../../distributions/microk8s.yaml"),
        }
    }
}

/// All that a host is told when it joins. Its fingerprint is stored, so a new field must be left out while it is unset.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Node {
    pub installer: Installer,
    pub name: String,
    pub address: Ipv4Addr,
    pub is_master: bool,
    /// The further names that a master's API server answers to.
    pub names: Vec<String>,
    pub ranges: Ranges,
    pub kubelet: Kubelet,
    /// Whether a CNI from the catalogue replaces the distribution's own network.
    #[serde(rename = "has_fabric")]
    pub has_custom_cni: bool,
}

impl Node {
    /// Without their dashes.
    fn kubelet_flags(&self) -> Vec<String> {
        let is_static = self.kubelet.cpu_policy == CpuPolicy::Static;
        let reserved = self.kubelet.reserved_cpus.as_ref().map(|cpus| format!("reserved-cpus={cpus}"));
        let flags = [
            Some(format!("max-pods={}", self.ranges.max_pods())),
            is_static.then(|| "cpu-manager-policy=static".into()),
            self.kubelet
                .topology_policy
                .map(|it| format!("topology-manager-policy={}", skerry_api::names::spelling(&it))),
            // The static policy insists on some reservation.
            reserved.or(is_static.then(|| "kube-reserved=cpu=100m".into())),
        ];
        flags.into_iter().flatten().collect()
    }

    fn configuration(&self, is_bootstrap: bool, join_server: Option<Ipv4Addr>) -> Result<String, template::Error> {
        let ranges = &self.ranges;
        let names = [self.name.clone(), self.address.to_string()].into_iter().chain(self.names.iter().cloned());
        let values = json!({
            "name": self.name,
            "address": self.address,
            "is_master": self.is_master,
            "is_bootstrap": is_bootstrap,
            "join_server": join_server,
            "names": std::collections::BTreeSet::from_iter(names),
            "kubelet_flags": self.kubelet_flags(),
            "has_custom_cni": self.has_custom_cni,
            "pods": ranges.pods(),
            "services": ranges.services(),
            "api_address": ranges.api_address(),
            "dns_address": ranges.dns_address(),
            "max_pods": ranges.max_pods(),
            "node_prefix": ranges.node_prefix(),
        });
        template::render(self.installer.template(), values)
    }
}

/// The objects that Skerry keeps inside such a cluster: the rights of its kubeconfig, and the account of its probe.
pub fn addons() -> Result<Vec<Value>, Error> {
    let mut objects = vanilla::documents(include_str!("../../templates/access.yaml"))?;
    objects.retain(|object| ["skerry:admins", "skerry-probe"].iter().any(|name| object["metadata"]["name"] == *name));
    Ok(objects)
}
