//! As much of a Pod as policies look at. Every node holds this of every pod.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use k8s_openapi::api::core::v1 as core;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, Deserialize, Serialize, kube::Resource)]
#[resource(inherit = core::Pod)]
pub struct Pod {
    pub metadata: ObjectMeta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Spec {
    pub node_name: String,
    containers: Vec<Container>,
    /// A sidecar is one of these.
    init_containers: Vec<Container>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
struct Container {
    ports: Vec<Port>,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
struct Port {
    name: String,
    protocol: String,
    container_port: u16,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize, Serialize)]
#[serde(default)]
pub struct Status {
    #[serde(rename = "podIP")]
    pod_ip: String,
}

impl Pod {
    /// A field selector. A pod that has ended still shows its address, which another may have by now.
    pub const ON_THE_NETWORK: &str = "spec.hostNetwork=false,status.phase!=Succeeded,status.phase!=Failed";

    pub fn address(&self) -> Option<Ipv4Addr> {
        self.status.pod_ip.parse().ok()
    }

    pub fn port_named(&self, name: &str, protocol: &str) -> Option<u16> {
        let mut ports = self.spec.containers.iter().chain(&self.spec.init_containers).flat_map(|it| &it.ports);
        ports.find(|port| port.name == name && port.protocol == protocol).map(|port| port.container_port)
    }

    /// While this stays the same, so do the rules.
    pub fn essence(&self) -> (&Option<String>, &Option<BTreeMap<String, String>>, &Spec, &Status) {
        (&self.metadata.uid, &self.metadata.labels, &self.spec, &self.status)
    }
}
