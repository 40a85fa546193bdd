//! The stamp that says which add-ons a cluster was last given. Until they change, users' edits to them stand.

use k8s_openapi::api::core::v1::ConfigMap;
use kube::Api;
use serde_json::json;
use skerry_reconcile::Result;

use super::api::{ClusterApi, KUBE_SYSTEM};

const STAMP: &str = "skerry-addons";

pub async fn are_applied(api: &ClusterApi, fingerprint: &str) -> Result<bool> {
    let stamp = Api::<ConfigMap>::namespaced(api.client(), KUBE_SYSTEM).get_opt(STAMP).await;
    let stamp = stamp.map_err(|error| api.error(error))?;
    Ok(stamp.and_then(|stamp| stamp.data?.remove("fingerprint")).is_some_and(|last| last == fingerprint))
}

pub async fn stamp(api: &ClusterApi, fingerprint: &str) -> Result<()> {
    let (metadata, data) = (json!({"name": STAMP, "namespace": KUBE_SYSTEM}), json!({"fingerprint": fingerprint}));
    api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await
}
