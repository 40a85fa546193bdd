//! Cluster: hosts claimed together and, usually, made into Kubernetes.

use std::collections::BTreeMap;

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    Account, Application, ApplicationStatus, Autoscale, ClusterOptions, Fabric, Maintenance, MaintenanceStatus,
    NodeOptions, Placement, ScaleDown, Vm,
};
use crate::condition::{Condition, conditioned};

/// The pool of a Host's claim when it serves in the control plane. No other pool may have this name.
pub const CONTROL_PLANE: &str = "control-plane";
/// The label of the control plane's Nodes, and their taint.
pub const CONTROL_PLANE_ROLE: &str = "node-role.kubernetes.io/control-plane";

/// Hosts claimed together and, usually, made into a Kubernetes cluster.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "skerry.dev",
    version = "v1",
    kind = "Cluster",
    namespaced,
    status = "ClusterStatus",
    category = "skerry",
    derive = "PartialEq",
    doc = "Hosts claimed together and, usually, made into a Kubernetes cluster.",
    printcolumn = r#"{"name":"Version","type":"string","jsonPath":".status.version"}"#,
    printcolumn = r#"{"name":"Endpoint","type":"string","jsonPath":".status.endpoint"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct ClusterSpec {
    /// The Kubernetes to build. If absent, the hosts stay plain Linux machines.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<Kubernetes>,
    /// The hosts that run the control plane. With kubernetes set, one by default.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_plane: Option<ControlPlane>,
    /// Groups of workers.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub pools: Vec<Pool>,
    /// Addresses. Only loadBalancerPools can change once the cluster is built.
    #[serde(default)]
    pub network: Network,
    /// When upgrades and other planned restarts may begin. At any time if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintenance: Option<Maintenance>,
    /// Accounts to make on every host, with passwordless sudo, and with a kubeconfig on control-plane hosts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub accounts: Vec<Account>,
    #[serde(flatten)]
    pub options: ClusterOptions,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Kubernetes {
    /// vanilla, the default, runs upstream binaries as systemd units. k3s, k0s and microk8s use their own installers.
    #[serde(default)]
    pub distribution: Distribution,
    /// As 1.34 or 1.34.3; the newest tested minor if absent. A minor is resolved to its newest patch once. A later patch, or
    /// the next minor, upgrades the cluster.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The version of containerd to ask each host's package manager for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub containerd_version: Option<String>,
    /// The version of cri-tools to ask each host's package manager for. If absent, they are not installed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cri_tools_version: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    #[default]
    Vanilla,
    K3s,
    K0s,
    MicroK8s,
}

impl Distribution {
    /// Where its API servers listen.
    pub fn api_port(self) -> u16 {
        if self == Self::MicroK8s { 16443 } else { super::API_PORT }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ControlPlane {
    /// How many hosts: 1, the default, 3 or 5.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 5))]
    pub count: Option<u32>,
    /// Whether ordinary pods may run on these hosts. If absent, they may for as long as the cluster has no workers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub schedulable: Option<bool>,
    /// One address for all API servers: a free IPv4 address on the hosts' subnet, which then floats between them, or
    /// your own balancer, as NAME or ADDRESS:PORT.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// More names and addresses for the API server's certificate.
    #[serde(default, rename = "extraSANs", skip_serializing_if = "Vec::is_empty")]
    pub extra_sans: Vec<String>,
    /// Labels for these Nodes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Which hosts to use.
    #[serde(default, skip_serializing_if = "Placement::is_unset")]
    pub placement: Placement,
    /// Makes these hosts VMs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vm: Option<Vm>,
    #[serde(flatten)]
    pub node: NodeOptions,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    /// A DNS label, unique in the cluster.
    pub name: String,
    /// How many hosts. A pool has either this or autoscale.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0, max = 5000))]
    pub count: Option<u32>,
    /// Wakes nodes when pods need them or soon will, and switches off those that are not needed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autoscale: Option<Autoscale>,
    /// Keeps these hosts out of Kubernetes, as plain Linux machines. It cannot change while the pool has hosts.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub plain: bool,
    /// Labels for the pool's Nodes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// Taints for the pool's Nodes.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
    /// Which hosts to use.
    #[serde(default, skip_serializing_if = "Placement::is_unset")]
    pub placement: Placement,
    /// Makes these hosts VMs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vm: Option<Vm>,
    /// The time that pods get to leave a node before it is drained. None if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down: Option<ScaleDown>,
    #[serde(flatten)]
    pub node: NodeOptions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Taint {
    /// Has the form of a label key.
    pub key: String,
    /// Has the form of a label value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// What happens to pods that do not tolerate it.
    pub effect: TaintEffect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum TaintEffect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Network {
    /// The range for pods; 10.244.0.0/16 if absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1))]
    pub pods: Vec<String>,
    /// The range for Services; 10.96.0.0/12 if absent.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 1))]
    pub services: Vec<String>,
    /// The kubelet's limit, which also sizes each node's share of the pod range; 110 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_pods_per_node: Option<i64>,
    /// A pod network from the catalogue, in place of the built-in one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fabric: Option<Fabric>,
    /// Free addresses on the nodes' subnet for LoadBalancer Services: CIDRs, FIRST-LAST ranges or single addresses.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub load_balancer_pools: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterStatus {
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready means that every host serves, and that a pod has run and reached a Service by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// A copy of the label skerry.dev/id, from which it is put back if an edit drops it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The Kubernetes version that runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The versions of etcd and of the other projects that its nodes run, or are being given.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub components: BTreeMap<String, String>,
    /// The API's IP address. Without controlPlane.endpoint it is one host's, and the kubeconfig depends on that host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// The hosts that the cluster holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Member>,
    /// The CNI and each application, in order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub applications: Vec<ApplicationStatus>,
    /// The next maintenance window, and what waits for it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintenance: Option<MaintenanceStatus>,
    /// The snapshots of etcd that the operator keeps, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Member {
    /// The Host's name, which is also its Node's.
    pub name: String,
    /// Its pool, or control-plane.
    pub pool: String,
    /// Where SSH reaches it.
    pub address: String,
    /// The port of SSH, if its Host names one.
    #[serde(rename = "sshPort", skip_serializing_if = "Option::is_none")]
    pub ssh_port: Option<u16>,
    /// The distribution found on it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os: Option<String>,
    /// How far it has come.
    pub state: MemberState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum MemberState {
    Reserved,
    Installing,
    NotReady,
    Ready,
    Asleep,
    Waking,
    Leaving,
}

conditioned!(Cluster);

/// Over how many subnets a cluster's hosts may be spread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Subnets {
    /// Its endpoint floats between them, or it has VMs on the built-in network.
    One,
    /// The built-in network is fastest on one, and uses a tunnel between several.
    OneIfPossible,
    Any,
}

impl ClusterSpec {
    /// Every pool, with the control plane as the first, under the name [`CONTROL_PLANE`].
    pub fn all_pools(&self) -> Vec<Pool> {
        let control_plane = self.control_plane.clone().or_else(|| self.kubernetes.as_ref().map(|_| Default::default()));
        control_plane.map(ControlPlane::into_pool).into_iter().chain(self.pools.iter().cloned()).collect()
    }

    /// The CNI, if any, and then the applications.
    pub fn all_applications(&self) -> Vec<Application> {
        let fabric = self.network.fabric.as_ref().filter(|_| self.kubernetes.is_some());
        fabric.map(Fabric::as_application).into_iter().chain(self.options.applications.iter().cloned()).collect()
    }

    pub fn subnets(&self) -> Subnets {
        let endpoint = self.control_plane.as_ref().and_then(|it| super::Endpoint::parse(it.endpoint.as_ref()?).ok());
        if self.kubernetes.as_ref().is_none_or(|kubernetes| kubernetes.distribution != Distribution::Vanilla) {
            Subnets::Any
        } else if endpoint.is_some_and(|endpoint| endpoint.floating().is_some()) {
            Subnets::One
        } else if self.network.fabric.is_none() {
            if self.all_pools().iter().any(|pool| pool.vm.is_some()) { Subnets::One } else { Subnets::OneIfPossible }
        } else {
            Subnets::Any
        }
    }

    /// The most that it may come to hold.
    pub fn host_count(&self) -> u64 {
        self.all_pools().iter().map(|pool| u64::from(pool.max())).sum()
    }
}

impl ControlPlane {
    fn into_pool(mut self) -> Pool {
        self.labels.insert(CONTROL_PLANE_ROLE.into(), String::new());
        let taint = Taint { key: CONTROL_PLANE_ROLE.into(), value: None, effect: TaintEffect::NoSchedule };
        Pool {
            name: CONTROL_PLANE.into(),
            count: Some(self.count.unwrap_or(1)),
            autoscale: None,
            plain: false,
            labels: self.labels,
            taints: if self.schedulable == Some(true) { vec![] } else { vec![taint] },
            placement: self.placement,
            vm: self.vm,
            scale_down: None,
            node: self.node,
        }
    }
}
