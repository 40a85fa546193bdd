//! Objects for the tests of this crate's decisions. Each is a plain one with a JSON merge patch of changes.

use std::sync::Arc;

use k8s_openapi::api::core::v1 as core;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skerry_api::federatorai::install::MANAGED_BY;
use skerry_api::keys::label;
use skerry_api::skerry::NodePlanSpec;
use skerry_consolidate::UnixTime;

use crate::objects::{Node, Pod, PodReader, Recommendation};

/// 1970-01-02T00:00:00Z.
pub const NOW: UnixTime = 86_400;

pub fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

/// A null is kept, which reads as an absent field.
pub fn merged(base: Value, changes: Value) -> Value {
    let (Value::Object(mut base), Value::Object(changed)) = (base, &changes) else { return changes };
    for (key, change) in changed {
        let before = base.remove(key).unwrap_or_default();
        base.insert(key.clone(), merged(before, change.clone()));
    }
    base.into()
}

/// What `read` keeps of each object.
pub fn kept<K: DeserializeOwned, T>(read: fn(K) -> Option<T>, objects: impl IntoIterator<Item = Value>) -> Vec<Arc<T>> {
    objects.into_iter().filter_map(|object| read(parse(object))).map(Arc::new).collect()
}

pub fn container(name: &str, cpu: &str) -> Value {
    json!({"name": name, "resources": {"requests": {"cpu": cpu}}})
}

/// The controller's name is also its UID.
pub fn owned_by(kind: &str, name: &str) -> Value {
    let owner = json!({"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": name, "controller": true});
    json!({"metadata": {"ownerReferences": [owner]}})
}

pub fn unschedulable() -> Value {
    let refusal = json!({
        "type": "PodScheduled", "status": "False", "reason": "Unschedulable", "lastTransitionTime": "1970-01-01T00:01:00Z",
    });
    json!({"spec": {"nodeName": null}, "status": {"phase": "Pending", "conditions": [refusal]}})
}

/// `shop/web-1-x` of the ReplicaSet `web-1`, which is Ready on the node `a` and requests 100m.
pub fn pod_object(changes: Value) -> core::Pod {
    let plain = json!({
        "metadata": {"namespace": "shop", "name": "web-1-x", "uid": "1", "labels": {"app": "web"}},
        "spec": {"nodeName": "a", "containers": [container("app", "100m")]},
        "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
    });
    parse(merged(merged(plain, owned_by("ReplicaSet", "web-1")), changes))
}

pub fn pod(changes: Value) -> Pod {
    PodReader::default().read(pod_object(changes)).unwrap()
}

/// A Ready one of the pool `work`, with four CPUs.
pub fn node(name: &str, changes: Value) -> Arc<Node> {
    let plain = json!({
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, "zone": "z", label::POOL: "work"}},
        "status": {
            "allocatable": {"cpu": "4", "memory": "8Gi", "pods": "110", "ephemeral-storage": "1Gi"},
            "conditions": [{"type": "Ready", "status": "True"}],
        },
    });
    Arc::new(Node::read(parse(merged(plain, changes))).unwrap())
}

pub fn asleep() -> Value {
    let taints = ["unschedulable", "unreachable", "not-ready", "out-of-service"]
        .map(|name| json!({"key": format!("node.kubernetes.io/{name}"), "effect": "NoSchedule"}));
    json!({
        "metadata": {"labels": {label::ASLEEP: "true"}},
        "spec": {"unschedulable": true, "taints": taints},
        "status": {"conditions": [{"type": "Ready", "status": "Unknown"}]},
    })
}

/// The pool `work`, with each node's name and state.
pub fn spec(nodes: &[(&str, &str)], changes: Value) -> NodePlanSpec {
    let entry = |(name, state): &(&str, &str)| json!({"name": name, "state": state, "since": "1970-01-01T00:00:00Z", "wakeSeconds": 60});
    let pool = json!({"name": "work", "min": 0, "nodes": Vec::from_iter(nodes.iter().map(entry))});
    parse(json!({"pools": [merged(pool, changes)]}))
}

/// For the Deployment `web`: 50m, for another hour.
pub fn recommendation(changes: Value) -> Vec<Arc<Recommendation>> {
    let plain = json!({
        "metadata": {"namespace": "shop", "name": "deployment-web", "labels": {MANAGED_BY.0: MANAGED_BY.1}},
        "spec": {"containers": [container("app", "50m")]},
        "status": {"mode": "Resize", "validUntil": "1970-01-02T01:00:00Z"},
    });
    kept(Recommendation::read, [merged(merged(plain, owned_by("Deployment", "web")), changes)])
}
