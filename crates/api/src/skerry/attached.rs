//! AttachedCluster: a cluster that Skerry did not build.

use kube::CustomResource;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::SecretRef;
use crate::condition::{Condition, conditioned};

/// A cluster that Skerry did not build, and reaches by a kubeconfig. Skerry never touches its machines.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "skerry.dev", version = "v1", kind = "AttachedCluster", status = "AttachedClusterStatus")]
#[kube(category = "skerry", derive = "PartialEq")]
#[kube(doc = "A cluster that Skerry did not build, and reaches by a kubeconfig. Skerry never touches its machines.")]
#[kube(printcolumn(name = "Version", type_ = "string", json_path = ".status.version"))]
#[kube(printcolumn(name = "Nodes", type_ = "integer", json_path = ".status.nodes"))]
#[serde(rename_all = "camelCase")]
pub struct AttachedClusterSpec {
    /// A Secret in skerry-system with the kubeconfig under the key value. It may run no program and name no file.
    pub secret_ref: SecretRef,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AttachedClusterStatus {
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready means that its API answers, and lists its Nodes.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// A copy of the label skerry.dev/id, from which it is put back if an edit drops it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub id: Option<String>,
    /// The URL of its API.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub server: Option<String>,
    /// The Kubernetes version that it last gave.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// How many Nodes it had then.
    pub nodes: u32,
    /// How many of them were Ready.
    pub ready_nodes: u32,
}

conditioned!(AttachedCluster);
