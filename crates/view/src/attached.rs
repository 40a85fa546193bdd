//! Clusters that Skerry did not build.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use serde::Serialize;
use skerry_api::keys::label;
use skerry_api::names::is_dns_subdomain;
use skerry_api::skerry::{AttachedCluster, Member, MemberState};

use crate::sleep::clip;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AttachedDetails {
    pub version: Option<String>,
    pub endpoint: Option<String>,
    pub nodes: u32,
    pub ready_nodes: u32,
    /// Those that its owner gave it.
    pub labels: BTreeMap<String, String>,
    /// The name of the Secret in skerry-system that holds its kubeconfig.
    pub secret: String,
}

impl AttachedDetails {
    pub(crate) fn of(cluster: &AttachedCluster) -> Self {
        let (status, mut labels) = (cluster.status.clone().unwrap_or_default(), cluster.labels().clone());
        labels.remove(label::ID);
        Self {
            version: status.version,
            endpoint: status.server,
            nodes: status.nodes,
            ready_nodes: status.ready_nodes,
            labels,
            secret: cluster.spec.secret_ref.name.clone(),
        }
    }
}

/// A Node that no Host stands behind, and so is in no pool. Its name becomes part of a URL, so it must be a valid one.
pub(crate) fn member(node: Node) -> Option<Member> {
    let (name, status) = (node.metadata.name.filter(|name| is_dns_subdomain(name))?, node.status.unwrap_or_default());
    let is_ready = status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True");
    let address = status.addresses.iter().flatten().find(|it| it.type_ == "InternalIP");
    Some(Member {
        name,
        pool: String::new(),
        address: address.map(|it| clip(&it.address)).unwrap_or_default(),
        ssh_port: None,
        os: status.node_info.map(|info| clip(&info.os_image)),
        state: if is_ready { MemberState::Ready } else { MemberState::NotReady },
    })
}
