//! MultiClusterSliceRequest and SliceRequest: a lease of several clusters, or of one.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::application::on_every_host_by_default;
use super::{Application, Infrastructure, Kubernetes, SliceCluster};
use crate::condition::Condition;
use crate::schema::{keep_default, nullable};
use crate::skerry::{ApplicationStatus, Member};

/// The clusters to lease, and for how long.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "swn.uom.gr",
    version = "v1",
    kind = "MultiClusterSliceRequest",
    shortname = "mcslr",
    namespaced,
    category = "skerry"
)]
#[kube(status = "SliceStatus", derive = "PartialEq", doc = "A lease of several clusters with their software.")]
#[kube(printcolumn(name = "Namespace", type_ = "string", json_path = ".spec.usernamespace"))]
#[kube(printcolumn(name = "Username", type_ = "string", json_path = ".spec.credentials.username"))]
#[kube(printcolumn(name = "Status", type_ = "string", json_path = ".spec.status"))]
#[kube(printcolumn(name = "Ends", type_ = "string", json_path = ".status.leaseEnd"))]
pub struct MultiClusterSliceRequestSpec {
    /// A display name. The default is `metadata.name`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Books the slice for this time, in RFC 3339. Empty means as soon as it can be had.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub start: String,
    /// The lease, from start or else from acceptance, such as 90m, 2h30m or 7d. Empty means no end.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub duration: String,
    /// The namespace that receives the kubeconfigs.
    #[serde(rename = "usernamespace", default, skip_serializing_if = "String::is_empty")]
    pub user_namespace: String,
    /// How hosts are chosen.
    #[serde(rename = "deploymentstrategy", default)]
    #[schemars(transform = keep_default)]
    pub deployment_strategy: DeploymentStrategy,
    /// An account to create on every host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials: Option<Credentials>,
    /// How the clusters are joined to each other.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub multiclustering: Option<Multiclustering>,
    /// Upgrades the hosts' packages after deployment.
    #[serde(default)]
    #[schemars(transform = keep_default)]
    pub updating: bool,
    /// The clusters.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<SliceCluster>,
    /// Written by Skerry, and never read.
    #[serde(default)]
    pub status: RequestState,
}

/// The cluster to lease, and for how long.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "swn.uom.gr", version = "v1", kind = "SliceRequest", shortname = "slr", namespaced, category = "skerry")]
#[kube(status = "SliceStatus", derive = "PartialEq", doc = "A lease of one cluster with its software.")]
#[kube(printcolumn(name = "MastersCount", type_ = "integer", json_path = ".spec.infrastructure.masters.count"))]
#[kube(printcolumn(name = "WorkersCount", type_ = "integer", json_path = ".spec.infrastructure.workers.count"))]
#[kube(printcolumn(name = "KubernetesType", type_ = "string", json_path = ".spec.kubernetes.kubernetestype"))]
#[kube(printcolumn(name = "Status", type_ = "string", json_path = ".spec.status"))]
#[kube(printcolumn(name = "Ends", type_ = "string", json_path = ".status.leaseEnd"))]
pub struct SliceRequestSpec {
    /// A display name. The default is `metadata.name`.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub name: String,
    /// Books the slice for this time, in RFC 3339. Empty means as soon as it can be had.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub start: String,
    /// The lease, from start or else from acceptance, such as 90m, 2h30m or 7d. Empty means no end.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub duration: String,
    /// The namespace that receives the kubeconfig.
    #[serde(rename = "usernamespace", default, skip_serializing_if = "String::is_empty")]
    pub user_namespace: String,
    /// How hosts are chosen.
    #[serde(rename = "deploymentstrategy", default = "first_one")]
    pub deployment_strategy: DeploymentStrategy,
    /// The site or domain to take hosts from. Empty means anywhere.
    #[serde(rename = "deploymentdomain", default)]
    #[schemars(transform = keep_default)]
    pub deployment_domain: String,
    /// An account to create on every host.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub credentials: Option<Credentials>,
    /// The hosts.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub infrastructure: Option<Infrastructure>,
    /// Upgrades the hosts' packages after deployment.
    #[serde(default)]
    #[schemars(transform = keep_default)]
    pub updating: bool,
    /// The Kubernetes to install on them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<Kubernetes>,
    /// Software to install, in this order.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(transform = nullable, transform = on_every_host_by_default)]
    pub applications: Option<Vec<Application>>,
    /// Written by Skerry, and never read.
    #[serde(default)]
    pub status: RequestState,
}

fn first_one() -> DeploymentStrategy {
    DeploymentStrategy::FirstOne
}

/// How hosts are chosen.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeploymentStrategy {
    /// The same as `firstone`.
    #[default]
    #[serde(rename = "")]
    Unset,
    /// Pack onto the first site that fits.
    FirstOne,
    /// Spread evenly.
    Balanced,
}

/// An account with passwordless sudo.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Credentials {
    /// Its name: neither root nor an account that exists.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub username: String,
    /// A crypt hash. Anything else leaves the password locked.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub password: String,
    /// Public keys that may log in, each as a line of authorized_keys without options.
    #[serde(rename = "sshKeys", default, skip_serializing_if = "Vec::is_empty")]
    pub ssh_keys: Vec<String>,
}

impl std::fmt::Debug for Credentials {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Credentials").field("username", &self.username).finish_non_exhaustive()
    }
}

/// How clusters are joined to each other.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Multiclustering {
    /// The software that joins them.
    #[serde(default)]
    #[schemars(transform = keep_default)]
    pub approach: Approach,
    /// The hub. The default is the first cluster.
    #[serde(rename = "mastercluster", default, skip_serializing_if = "String::is_empty")]
    pub master_cluster: String,
}

/// The software that joins clusters.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Approach {
    /// The clusters stay apart.
    #[default]
    #[serde(rename = "")]
    Unset,
    /// Open Cluster Management.
    Ocm,
    Liqo,
}

/// A request's state, in ClusterSlice's words.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum RequestState {
    /// Not yet looked at.
    #[default]
    Defined,
    /// Its hosts are reserved.
    Accepted,
    /// Building failed.
    Failed,
    /// Accepted in input; Skerry never writes it.
    DeployingNodes,
    /// Invalid, over quota or short of hosts.
    Declined,
    /// Its lease has ended.
    Expired,
}

/// The progress of a request.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SliceStatus {
    /// The generation that the conditions describe.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready, Reconciling, Stalled and FieldsIgnored.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// A copy of the label skerry.dev/id, from which it is put back if an edit drops it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// spec.name, or else metadata.name.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub display_name: String,
    /// Where it stands while it waits for hosts that others will give back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub queue: Option<QueueStatus>,
    /// The booked start, or else when the hosts were reserved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_start: Option<Time>,
    /// When they are, or were, released.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub lease_end: Option<Time>,
    /// The clusters that it holds.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<SliceClusterStatus>,
}

/// A request's place among those that wait.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct QueueStatus {
    /// 1 for the oldest.
    pub position: u32,
    /// When it should get its hosts, if no lease changes. Absent if that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected_start: Option<Time>,
}

/// The progress of one cluster of a slice.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct SliceClusterStatus {
    /// Its name in the request.
    pub name: String,
    /// Its Cluster. With Kubernetes, the Secret of that name followed by -kubeconfig holds the admin kubeconfig.
    pub cluster: String,
    /// Ready, or in one word what it waits for.
    pub reason: String,
    /// The Kubernetes version that runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// The API server's IP address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// Its hosts.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hosts: Vec<Member>,
    /// Its CNI and applications.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub applications: Vec<ApplicationStatus>,
}
