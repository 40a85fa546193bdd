//! The `vanilla` distribution: upstream binaries as systemd units, with certificates made by the operator.
//!
//! A node is a list of [services](service::Service). Each has a fingerprint, which the host keeps as a stamp once the
//! service runs, so a reconcile restarts only what differs.

mod addons;
mod control_plane;
mod etcd;
mod in_cluster_operator;
mod install;
mod kit;
mod registries;
mod revision;
mod secrets;
mod service;
mod worker;

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

pub use addons::Addons;
pub(crate) use addons::documents;
pub use control_plane::CONTROLLER_RATES;
pub use etcd::EtcdHost;
pub use install::{Vanilla, restart_kubelet};
pub(crate) use kit::IMAGES;
pub use kit::{Depot, Kit};
pub use registries::{Login, Logins};
pub use revision::bump_revision;
pub use secrets::Secrets;
use serde::Serialize;
use skerry_api::names::digest;
pub use skerry_api::skerry::API_PORT;
use skerry_api::skerry::{ExtraArgs, Kubelet, Ranges, RuntimeOptions};
pub use worker::allocatable;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Artifact(#[from] crate::artifacts::Error),
    #[error(transparent)]
    Step(#[from] crate::step::Error),
    #[error(transparent)]
    Pki(#[from] crate::pki::Error),
    #[error(transparent)]
    Template(#[from] crate::template::Error),
    #[error("cannot pack files for the hosts: {0}")]
    Pack(#[from] std::io::Error),
    #[error("an add-on's manifest is malformed: {0}")]
    Manifest(String),
}

/// All that one node's services depend on, beside the cluster's [`Secrets`] and [`Kit`].
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Node {
    pub name: String,
    pub address: Ipv4Addr,
    /// Where SSH reaches it.
    pub ssh_address: String,
    pub role: Role,
    pub ranges: Ranges,
    pub kubelet: Kubelet,
    /// To merge into containerd's configuration.
    pub containerd: toml::Table,
    pub sysctls: BTreeMap<String, String>,
    pub runtime: RuntimeOptions,
    pub logins: Logins,
    /// Whether a CNI from the catalogue replaces the built-in network.
    #[serde(rename = "has_fabric")]
    pub has_custom_cni: bool,
    /// Whether it may hold the addresses of LoadBalancer Services.
    pub balances_load: bool,
    pub packages: Packages,
}

/// Versions to ask the host's package manager for.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Packages {
    pub containerd: Option<String>,
    pub cri_tools: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub enum Role {
    ControlPlane(ControlPlane),
    Worker,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ControlPlane {
    /// The further names that the API server answers to.
    pub names: Vec<String>,
    /// The address that floats between the control-plane hosts.
    pub endpoint: Option<Ipv4Addr>,
    /// How many times etcd has been restored.
    pub epoch: u32,
}

impl Node {
    pub fn control_plane(&self) -> Option<&ControlPlane> {
        if let Role::ControlPlane(control_plane) = &self.role { Some(control_plane) } else { None }
    }

    /// Those that concern it.
    fn extra_args(&self) -> ExtraArgs {
        let all = self.runtime.extra_args.clone().unwrap_or_default();
        if self.role == Role::Worker { ExtraArgs { kubelet: all.kubelet, ..ExtraArgs::default() } } else { all }
    }

    fn endpoint(&self) -> Option<Ipv4Addr> {
        self.control_plane()?.endpoint
    }

    fn needs_keepalived(&self) -> bool {
        self.balances_load || self.endpoint().is_some()
    }
}

/// A short digest of plain data.
pub fn fingerprint(value: &impl Serialize) -> String {
    digest(serde_json::to_vec(value).unwrap_or_default())[..16].to_owned()
}
