//! Empties a cordoned node, within disruption budgets, and removes it.

use std::time::Duration;

use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::ListParams;
use kube::core::{Selector, SelectorExt};
use kube::{Api, ResourceExt};
use skerry_api::keys;
use skerry_api::wording::count;
use skerry_reconcile::Result;

use super::api::ClusterApi;
use super::{nodes, probe};

pub const INTERVAL: Duration = Duration::from_secs(2);
const TOO_MANY_REQUESTS: u16 = 429;

/// Deletes a Node, unless it is gone already.
pub async fn remove(api: &ClusterApi, name: &str) -> Result<()> {
    let nodes = Api::<Node>::all(api.client());
    nodes.delete_opt(name, &Default::default()).await.map(drop).map_err(|error| api.error(error))
}

/// Those that have not ended and would not come straight back. A node that is down cannot confirm that any has ended.
pub async fn pods_to_move(api: &ClusterApi, node: &Node) -> Result<Vec<Pod>> {
    if nodes::trouble(node).is_some() {
        return Ok(vec![]);
    }
    let listed = Api::<Pod>::all(api.client()).list(&unfinished_on(node)).await;
    let mut pods = listed.map_err(|error| api.error(error))?.items;
    pods.retain(|pod| !pod.owner_references().iter().any(|owner| matches!(owner.kind.as_str(), "DaemonSet" | "Node")));
    Ok(pods)
}

pub fn has_controller(pod: &Pod) -> bool {
    pod.owner_references().iter().any(|owner| owner.controller == Some(true))
}

/// Says why none of these pods is evicted, if nothing would bring one of them back. Those that are `expendable` have been
/// given notice by their pool.
pub fn refusal(pods: &[Pod], expendable: Option<&Selector>) -> Option<String> {
    let is_expendable =
        |pod: &Pod| probe::is_probe(pod) || expendable.is_some_and(|selector| selector.matches(pod.labels()));
    let pod = pods.iter().find(|pod| !(has_controller(pod) || keys::is_deleting(*pod) || is_expendable(pod)))?;
    Some(format!("the pod {} has no controller, so it would not come back; delete it when it may end", title(pod)))
}

/// Takes a drain one step further, and says what it waits for. `None` once there are no `pods`.
pub async fn evict(api: &ClusterApi, pods: &[Pod], expendable: Option<&Selector>) -> Result<Option<String>> {
    let refusal = refusal(pods, expendable);
    if pods.is_empty() || refusal.is_some() {
        return Ok(refusal);
    }
    let mut waiting = format!("waiting for {} to end", count(pods.len(), "pod"));
    for pod in pods.iter().filter(|pod| !keys::is_deleting(*pod)) {
        let in_namespace = Api::<Pod>::namespaced(api.client(), &pod.namespace().unwrap_or_default());
        match in_namespace.evict(&pod.name_any(), &Default::default()).await {
            Err(kube::Error::Api(status)) if status.code == TOO_MANY_REQUESTS => {
                waiting = format!("a disruption budget holds {}; add capacity, or loosen the budget", title(pod));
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

fn title(pod: &Pod) -> String {
    format!("{}/{}", pod.namespace().unwrap_or_default(), pod.name_any())
}
