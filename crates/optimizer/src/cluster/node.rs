//! The little of a node that right-sizing needs.

use std::net::{IpAddr, SocketAddr};

use k8s_openapi::api::core::v1 as core;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use skerry_api::keys::{self, label};

#[derive(Clone, Debug, Serialize, Deserialize, kube::Resource)]
#[resource(inherit = core::Node)]
#[serde(from = "core::Node")]
pub struct Node {
    pub metadata: ObjectMeta,
    pub kubelet: Option<SocketAddr>,
    pub is_ready: bool,
    /// Its host is off on purpose, or on its way back. It may still show as Ready, and its pods as running.
    pub is_asleep: bool,
    /// The 34 of v1.34.3.
    pub minor_version: Option<u32>,
}

impl Node {
    /// Whether its kubelet can be expected to answer.
    pub fn is_up(&self) -> bool {
        self.is_ready && !self.is_asleep
    }
}

impl From<core::Node> for Node {
    fn from(node: core::Node) -> Self {
        let is_asleep = keys::label_of(&node, label::ASLEEP) == Some("true");
        let status = node.status.unwrap_or_default();
        let internal = status.addresses.iter().flatten().filter(|address| address.type_ == "InternalIP");
        let address = internal.filter_map(|address| address.address.parse::<IpAddr>().ok()).next();
        let port = status.daemon_endpoints.and_then(|endpoints| endpoints.kubelet_endpoint?.port.try_into().ok());
        Self {
            metadata: super::identity(node.metadata),
            kubelet: address.zip(port).map(Into::into),
            is_ready: status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True"),
            is_asleep,
            minor_version: status.node_info.and_then(|info| minor_version(&info.kubelet_version)),
        }
    }
}

pub fn minor_version(version: &str) -> Option<u32> {
    version.split('.').nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_node_that_was_just_switched_off_is_not_up_although_it_shows_as_ready() {
        let is_up = |labels| {
            let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
            serde_json::from_value::<Node>(json!({"metadata": {"labels": labels}, "status": status})).unwrap().is_up()
        };
        assert_eq!([is_up(json!({})), is_up(json!({label::ASLEEP: "true"}))], [true, false]);
    }
}
