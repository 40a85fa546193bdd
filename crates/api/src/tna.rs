//! `infra.tna.cloud.google.com/v1alpha1`: WorkloadCluster, from Google's Telecom Network Automation.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{LabelSelector, LabelSelectorRequirement};
use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::{Condition, conditioned};
use crate::patterns::{EDGE_ZONE, EMAIL, NAME, RANGE};
use crate::skerry::{
    ApplicationStatus, Autoscale, ClusterOptions, Fabric, Maintenance, MaintenanceStatus, NodeOptions, Placement,
    ScaleDown, Taint, Vm,
};

/// On a pod, with any value: it is a network function, which a scale-down waits for.
pub const NF_WORKLOAD: &str = "infra.tna.cloud.google.com/nf-workload";

/// A long-lived Kubernetes cluster.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "infra.tna.cloud.google.com",
    version = "v1alpha1",
    kind = "WorkloadCluster",
    status = "WorkloadClusterStatus",
    category = "skerry",
    doc = "A long-lived Kubernetes cluster.",
    printcolumn = r#"{"name":"Type","type":"string","jsonPath":".spec.type"}"#,
    printcolumn = r#"{"name":"Backend","type":"string","jsonPath":".status.origin.backend"}"#,
    printcolumn = r#"{"name":"Zone","type":"string","jsonPath":".spec.zone"}"#,
    printcolumn = r#"{"name":"Endpoint","type":"string","jsonPath":".status.endpoint"}"#
)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadClusterSpec {
    /// GDCE is built on your hosts and GKE in Google Cloud, unless the annotation skerry.dev/backend says otherwise.
    #[serde(rename = "type")]
    pub type_: ClusterType,
    /// The region label of nodes whose site gives none.
    #[schemars(length(min = 1), pattern(NAME))]
    pub location: String,
    /// The datacenter_id of the site to build in. The annotation skerry.dev/site can name a site without -edge.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(EDGE_ZONE))]
    pub zone: Option<String>,
    /// The range for pods.
    #[serde(rename = "clusterIPv4CIDR")]
    #[schemars(length(min = 1, max = 1), inner(pattern(RANGE)))]
    pub pod_range: Vec<String>,
    /// The range for Services.
    #[serde(rename = "serviceIPv4CIDR")]
    #[schemars(length(min = 1, max = 1), inner(pattern(RANGE)))]
    pub service_range: Vec<String>,
    /// The kubelet's limit, which also sizes each node's share of the pod range; 110 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub default_max_pods_per_node: Option<i64>,
    /// The hosts that run the control plane.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub control_plane: Option<ControlPlane>,
    /// Groups of workers.
    #[schemars(length(min = 1))]
    pub node_pools: Vec<NodePool>,
    /// The e-mail address of the cluster's administrator.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(length(min = 1), pattern(EMAIL))]
    pub admin_user: Option<String>,
    /// Addresses for LoadBalancer Services.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub external_load_balancer_ipv4_address_pools: Option<Vec<String>>,
    /// When planned restarts may begin.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintenance_policy: Option<MaintenancePolicy>,
    /// Labels for the Cluster.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// An address by which clients outside reach the API server. It is added to the certificate.
    #[serde(rename = "natGatewayIP", skip_serializing_if = "Option::is_none")]
    pub nat_gateway_ip: Option<String>,
    /// A Google Cloud network.
    #[serde(rename = "VPC", skip_serializing_if = "Option::is_none")]
    pub vpc: Option<String>,
    /// The name of a VPN connection to that network.
    #[serde(rename = "gdceVPNConnectionName", skip_serializing_if = "Option::is_none")]
    pub vpn_connection_name: Option<String>,
    /// Labels for that VPN connection.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vpn_labels: Option<BTreeMap<String, String>>,
    /// A version of Google's own software.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["1.5.0"]))]
    pub target_version: Option<String>,
    /// As 1.34 or 1.34.3; the newest tested minor if absent. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes_version: Option<String>,
    /// A pod network from the catalogue, in place of the built-in one. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fabric: Option<Fabric>,
    #[serde(flatten)]
    pub options: ClusterOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum ClusterType {
    Gke,
    Gdce,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ControlPlane {
    /// How many hosts; 3 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = [1, 3]))]
    pub node_count: Option<i64>,
    /// Whether ordinary pods may run on these hosts. If unspecified, they may for as long as there are no workers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shared_deployment_policy: Option<SharedDeploymentPolicy>,
    /// One address for all API servers: a free IPv4 address on the hosts' subnet, or your own balancer.
    /// Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// Which hosts to use. Added by Skerry.
    #[serde(default, skip_serializing_if = "Placement::is_unset")]
    pub placement: Placement,
    /// Makes these hosts VMs. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vm: Option<Vm>,
    #[serde(flatten)]
    pub node: NodeOptions,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SharedDeploymentPolicy {
    SharedDeploymentPolicyUnspecified,
    Disallowed,
    Allowed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodePool {
    /// Unique in the cluster.
    #[schemars(length(min = 1), pattern(NAME))]
    pub name: String,
    /// How many hosts.
    #[schemars(range(min = 1))]
    pub node_count: i64,
    /// Labels for the pool's Nodes.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// How long network functions get to leave a node that is being removed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scale_down_grace_period_seconds: Option<i64>,
    /// When that grace period started.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("format" = "date-time"))]
    pub scale_down_timestamp: Option<String>,
    /// Which hosts to use. Its domain is the cluster's site unless it names another. Added by Skerry.
    #[serde(default, skip_serializing_if = "Placement::is_unset")]
    pub placement: Placement,
    /// Makes these hosts VMs. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub vm: Option<Vm>,
    /// Taints for the pool's Nodes. Added by Skerry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub taints: Vec<Taint>,
    /// Wakes nodes when they are needed and switches them off when not, in place of nodeCount. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub autoscale: Option<Autoscale>,
    #[serde(flatten)]
    pub node: NodeOptions,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct MaintenancePolicy {
    /// The start of the first window, in RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub start_time: Option<String>,
    /// The end of the first window, in RFC 3339.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub end_time: Option<String>,
    /// An RFC 5545 rule for the windows that follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recurrence: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkloadClusterStatus {
    /// The generation that this status describes.
    pub observed_generation: i64,
    /// Ready means that every node serves, and that a pod has run and reached a Service by name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// The API server's IP address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub endpoint: Option<String>,
    /// On hosts: the next maintenance window, and what waits for it. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub maintenance: Option<MaintenanceStatus>,
    /// On hosts: the Kubernetes version that runs. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// On hosts: the CNI and each application, in order. Added by Skerry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub applications: Vec<ApplicationStatus>,
    /// On hosts: the snapshots of etcd that the operator keeps, oldest first. Added by Skerry.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub snapshots: Vec<String>,
    /// A copy of the annotation skerry.dev/origin, from which it is put back if an edit drops it. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub origin: Option<Origin>,
    /// The objects made for this one.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub owned_resources: Vec<OwnedResource>,
}

/// What a WorkloadCluster was created as, and stays.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    /// Its spec.type.
    #[serde(rename = "type")]
    pub type_: ClusterType,
    /// hosts makes a Cluster, and google makes Config Connector resources.
    pub backend: Backend,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Backend {
    Hosts,
    Google,
}

/// A child object and its Ready condition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OwnedResource {
    pub group: String,
    pub version: String,
    pub kind: String,
    pub namespace: String,
    pub name: String,
    pub status: String,
    pub reason: String,
    pub message: String,
}

conditioned!(WorkloadCluster);

impl ClusterType {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Gke => "GKE",
            Self::Gdce => "GDCE",
        }
    }
}

impl Backend {
    pub const ALL: [Self; 2] = [Self::Hosts, Self::Google];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Hosts => "hosts",
            Self::Google => "google",
        }
    }
}

impl WorkloadClusterSpec {
    /// A policy with nothing in it, as templates leave behind, is none.
    pub fn window(&self) -> Option<Maintenance> {
        let policy = self.maintenance_policy.clone()?;
        let maintenance = Maintenance {
            start_time: policy.start_time.unwrap_or_default(),
            end_time: policy.end_time.unwrap_or_default(),
            recurrence: policy.recurrence.filter(|rule| !rule.is_empty()),
        };
        Some(maintenance).filter(|maintenance| *maintenance != Maintenance::default())
    }
}

impl NodePool {
    /// Nothing without a grace period.
    pub fn scale_down(&self) -> Option<ScaleDown> {
        let labelled = LabelSelectorRequirement { key: NF_WORKLOAD.into(), operator: "Exists".into(), values: None };
        Some(ScaleDown {
            grace_period_seconds: self.scale_down_grace_period_seconds?,
            wait_for_pods: Some(LabelSelector { match_expressions: Some(vec![labelled]), match_labels: None }),
            start_time: self.scale_down_timestamp.clone(),
        })
    }
}
