//! Proves that a cluster's controllers are at work. After a restart they wait for their lease, and a pod that was evicted
//! meanwhile would end with Services still sending it requests.

use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::Api;
use kube::api::ListParams;
use serde_json::json;
use skerry_reconcile::Result;

use super::api::{ClusterApi, KUBE_SYSTEM};

const NAME: &str = "skerry-probe";
const RESTART: &str = "skerry.dev/restart";

/// Labels a Service with the fingerprint of a `restart`, and says whether a controller has copied that to its
/// EndpointSlice. The Service stays, since it can vouch for no other restart.
pub async fn have_answered(api: &ClusterApi, restart: &str) -> Result<bool> {
    let metadata = json!({"name": NAME, "namespace": KUBE_SYSTEM, "labels": {RESTART: restart}});
    let spec = json!({"clusterIP": "None", "selector": {NAME: "none"}});
    api.apply(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})).await?;
    let labelled = ListParams::default().labels(&format!("{RESTART}={restart}"));
    let slices = Api::<EndpointSlice>::namespaced(api.client(), KUBE_SYSTEM).list_metadata(&labelled).await;
    Ok(!slices.map_err(|error| api.error(error))?.items.is_empty())
}
