//! The objects that a simulated fleet is made of, and plain requests about them.

use std::net::Ipv4Addr;

use http::{Method, Request};
use kube::Client;
use serde_json::{Value, json};
use skerry_api::keys::{DEFAULT_SSH_SECRET, SSH_SECRET_KEY, SYSTEM_NAMESPACE};

/// On every Host whose machine is simulated.
pub const SIMULATED: &str = "skerry.dev/simulated";

pub fn host(name: &str, address: Ipv4Addr) -> Value {
    let metadata = json!({"name": name, "labels": {SIMULATED: "true"}});
    json!({"apiVersion": "skerry.dev/v1", "kind": "Host", "metadata": metadata, "spec": {"address": address}})
}

pub fn site(id: &str, hosts: &[impl AsRef<str>]) -> Value {
    json!({
        "apiVersion": "mlsysops.eu/v1", "kind": "MLSysOpsDatacenter", "metadata": {"name": id, "namespace": "default"},
        "datacenter_id": id, "cluster_id": "none", "continuum": "edge",
        "nodes": Vec::from_iter(hosts.iter().map(AsRef::as_ref)),
    })
}

/// With one control-plane host.
pub fn cluster(name: &str, workers: usize, site: Option<&str>) -> Value {
    let placement = site.map_or(json!({}), |site| json!({"domain": site}));
    let pools = json!([{"name": "main", "count": workers, "placement": placement}]);
    json!({
        "apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": name, "namespace": "default"},
        "spec": {"kubernetes": {}, "controlPlane": {"placement": placement}, "pools": pools},
    })
}

/// Simulated machines accept any key, until it is revoked.
pub fn ssh_key(key: &str) -> Value {
    let metadata = json!({"name": DEFAULT_SSH_SECRET, "namespace": SYSTEM_NAMESPACE});
    json!({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {SSH_SECRET_KEY: key}})
}

/// The path to which an object is posted.
pub fn collection(object: &Value) -> String {
    let (version, kind) = (object["apiVersion"].as_str().unwrap(), object["kind"].as_str().unwrap().to_lowercase());
    let namespace = object["metadata"]["namespace"].as_str().map(|namespace| format!("namespaces/{namespace}/"));
    format!("/{}/{version}/{}{kind}s", if version == "v1" { "api" } else { "apis" }, namespace.unwrap_or_default())
}

pub fn path(object: &Value) -> String {
    format!("{}/{}", collection(object), object["metadata"]["name"].as_str().unwrap())
}

/// A patch is a JSON merge patch.
pub async fn send(client: &Client, method: Method, path: &str, body: impl Into<Vec<u8>>) -> kube::Result<String> {
    let form = if method == Method::PATCH { "application/merge-patch+json" } else { "application/json" };
    let request = Request::builder().method(method).uri(path).header("content-type", form);
    client.request_text(request.body(body.into()).unwrap()).await
}

pub async fn list(client: &Client, path: &str) -> kube::Result<Vec<Value>> {
    let mut list: Value = serde_json::from_str(&send(client, Method::GET, path, "").await?).unwrap();
    Ok(std::mem::take(list["items"].as_array_mut().unwrap()))
}
