//! Empties a cordoned node, within disruption budgets, and removes it.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use skerry_api::keys;
use skerry_api::wording::count;
use skerry_reconcile::Result;

use super::api::ClusterApi;
use super::nodes;

pub const INTERVAL: Duration = Duration::from_secs(2);
const TOO_MANY_REQUESTS: u16 = 429;

/// Takes the drain one step further, and says what it waits for. `None` once the Node is gone.
pub async fn advance(api: &ClusterApi, node: Option<&Node>) -> Result<Option<String>> {
    let Some(node) = node else { return Ok(None) };
    let waiting = evict(api, node).await?;
    if waiting.is_none() {
        remove(api, &node.name_any()).await?;
    }
    Ok(waiting)
}

/// Deletes a Node, unless it is gone already.
pub async fn remove(api: &ClusterApi, name: &str) -> Result<()> {
    let nodes = Api::<Node>::all(api.client());
    nodes.delete_opt(name, &Default::default()).await.map(drop).map_err(|error| api.error(error))
}

/// As [`advance`], for a node that stays. `None` once it is empty.
pub async fn evict(api: &ClusterApi, node: &Node) -> Result<Option<String>> {
    // A node that is down cannot confirm that its pods have ended.
    let pods = if nodes::trouble(node).is_none() { pods_to_move(api, node).await? } else { vec![] };
    if pods.is_empty() {
        return Ok(None);
    }
    let mut waiting = format!("waiting for {} to end", count(pods.len(), "pod"));
    for pod in pods.iter().filter(|pod| !keys::is_deleting(*pod)) {
        let (namespace, name) = (pod.namespace().unwrap_or_default(), pod.name_any());
        match Api::<Pod>::namespaced(api.client(), &namespace).evict(&name, &Default::default()).await {
            Err(kube::Error::Api(status)) if status.code == TOO_MANY_REQUESTS => {
                waiting = format!("a disruption budget holds {namespace}/{name}; add capacity, or loosen the budget");
            }
            Err(kube::Error::Api(status)) if status.is_not_found() => {}
            result => drop(result.map_err(|error| api.error(error))?),
        }
    }
    Ok(Some(waiting))
}

/// Selects the pods of a node that have not ended.
pub fn unfinished_on(node: &Node) -> ListParams {
    let fields = format!("spec.nodeName={},status.phase!=Succeeded,status.phase!=Failed", node.name_any());
    ListParams::default().fields(&fields)
}

/// Those that have not ended and would not come straight back.
async fn pods_to_move(api: &ClusterApi, node: &Node) -> Result<Vec<Pod>> {
    let listed = Api::<Pod>::all(api.client()).list(&unfinished_on(node)).await;
    let mut pods = listed.map_err(|error| api.error(error))?.items;
    pods.retain(|pod| !pod.owner_references().iter().any(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node")));
    Ok(pods)
}
