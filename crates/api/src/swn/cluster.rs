//! One cluster of a slice: its hosts and its Kubernetes.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Application;
use crate::schema::{keep_default, nullable};
use crate::skerry::{NodeOptions, Repair, RuntimeOptions, Vm};

/// One cluster of a slice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SliceCluster {
    /// Its name, unique in the request.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// The site or domain to take hosts from. Empty means anywhere.
    #[serde(rename = "deploymentdomain", default)]
    #[schemars(transform = keep_default)]
    pub deployment_domain: String,
    /// The hosts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub infrastructure: Option<Infrastructure>,
    /// The Kubernetes to install on them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<Kubernetes>,
    /// Software to install, in this order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = nullable)]
    pub applications: Option<Vec<Application>>,
}

/// A cluster's hosts, by role.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Infrastructure {
    /// Plain Linux machines. With Kubernetes and no masters, the first is the master.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub nodes: Option<Nodes>,
    /// Control plane hosts: 1, 3 or 5.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub masters: Option<Masters>,
    /// Worker hosts. Without any, the masters take workloads.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub workers: Option<Workers>,
    /// If set, a host that stays dead is replaced by a spare.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repair: Option<Repair>,
}

/// Plain Linux machines.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Nodes {
    /// How many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<i64>,
    /// The image that VMs are made from, or that a Host must have if it declares one.
    #[serde(rename = "osimage", default, skip_serializing_if = "String::is_empty")]
    pub os_image: String,
    /// The SSH login, for VMs and for Hosts that name none.
    #[serde(rename = "osaccount", default = "default_account")]
    pub os_account: String,
    /// vm asks for VMs. Any other is the type that a Host must have, if it declares one.
    #[serde(rename = "nodetype", default, skip_serializing_if = "String::is_empty")]
    pub host_type: String,
    /// Makes these hosts VMs of this size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vm: Option<Vm>,
}

/// Control plane hosts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Masters {
    /// How many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<i64>,
    /// The image that VMs are made from, or that a Host must have if it declares one.
    #[serde(rename = "osimage", default, skip_serializing_if = "String::is_empty")]
    pub os_image: String,
    /// The SSH login, for VMs and for Hosts that name none.
    #[serde(rename = "osaccount", default = "default_account")]
    pub os_account: String,
    /// vm asks for VMs. Any other is the type that a Host must have, if it declares one.
    #[serde(rename = "mastertype", default, skip_serializing_if = "String::is_empty")]
    pub host_type: String,
    /// Makes these hosts VMs of this size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vm: Option<Vm>,
    #[serde(flatten)]
    pub node: NodeOptions,
    /// One address for all masters: a free IPv4 address on their subnet, or your own balancer's NAME or ADDRESS:PORT.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
}

/// Worker hosts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Workers {
    /// How many.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub count: Option<i64>,
    /// The image that VMs are made from, or that a Host must have if it declares one.
    #[serde(rename = "osimage", default, skip_serializing_if = "String::is_empty")]
    pub os_image: String,
    /// The SSH login, for VMs and for Hosts that name none.
    #[serde(rename = "osaccount", default = "default_account")]
    pub os_account: String,
    /// vm asks for VMs. Any other is the type that a Host must have, if it declares one.
    #[serde(rename = "workertype", default, skip_serializing_if = "String::is_empty")]
    pub host_type: String,
    /// Makes these hosts VMs of this size.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vm: Option<Vm>,
    #[serde(flatten)]
    pub node: NodeOptions,
}

fn default_account() -> String {
    "user".into()
}

/// A Kubernetes distribution and its network.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Kubernetes {
    /// The distribution. Empty means no Kubernetes.
    #[serde(rename = "kubernetestype", default, skip_serializing_if = "Option::is_none")]
    pub kubernetes_type: Option<KubernetesType>,
    /// Such as 1.34 or v1.34.3.
    #[serde(rename = "kubernetesversion", default, skip_serializing_if = "String::is_empty")]
    pub kubernetes_version: String,
    /// The version of containerd to ask the host's package manager for.
    #[serde(rename = "containerdversion", default, skip_serializing_if = "String::is_empty")]
    pub containerd_version: String,
    /// The version of cri-tools to ask the host's package manager for.
    #[serde(rename = "critoolsversion", default, skip_serializing_if = "String::is_empty")]
    pub critools_version: String,
    /// The pod network. Empty means the distribution's own.
    #[serde(rename = "networkfabric", default, skip_serializing_if = "Option::is_none")]
    pub network_fabric: Option<NetworkFabric>,
    /// A pod network that the list of names lacks, such as an administrator's own. It takes the place of networkfabric.
    #[serde(rename = "networkfabricrecipe", default, skip_serializing_if = "String::is_empty")]
    pub network_fabric_recipe: String,
    /// Values for the pod network, as flat JSON.
    #[serde(rename = "networkfabricparameters", default, skip_serializing_if = "String::is_empty")]
    pub network_fabric_parameters: String,
    /// The range of pod addresses.
    #[serde(rename = "networkcidr", default = "default_network_cidr")]
    pub network_cidr: String,
    /// The range of Service addresses.
    #[serde(rename = "servicecidr", default = "default_service_cidr")]
    pub service_cidr: String,
    #[serde(flatten)]
    pub runtime: RuntimeOptions,
}

fn default_network_cidr() -> String {
    "10.244.0.0/16".into()
}

fn default_service_cidr() -> String {
    "10.96.0.0/12".into()
}

/// A Kubernetes distribution.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum KubernetesType {
    #[serde(rename = "")]
    Unset,
    Vanilla,
    K3s,
    K0s,
    MicroK8s,
}

/// A pod network.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum NetworkFabric {
    #[serde(rename = "")]
    Unset,
    Flannel,
    Multus,
    Calico,
    Cilium,
    KubeRouter,
    WeaveNet,
    KubeOvn,
    Antrea,
}
