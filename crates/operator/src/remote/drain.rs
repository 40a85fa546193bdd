//! Empties a cordoned node, within disruption budgets.

use std::cmp::Reverse;

use k8s_openapi::api::core::v1::{Node, Pod};
use kube::core::{Selector, SelectorExt};
use kube::{Api, ResourceExt};
use skerry_api::amounts::{Amounts, Resource};
use skerry_api::keys;
use skerry_api::wording::count;
use skerry_fleet::plan::Pods;
use skerry_reconcile::Result;

use super::api::ClusterApi;
use super::{nodes, probe};

const TOO_MANY_REQUESTS: u16 = 429;

/// Gives the pods to evict, and what the planner is told of them. A grace period gives notice to those that it `awaits`,
/// so they need no controller.
pub async fn observe(api: &ClusterApi, node: &Node, awaits: Option<&Selector>) -> Result<(Vec<Pod>, Pods)> {
    let mut pods = nodes::unfinished_pods(api, node).await?;
    let is_awaited = |pod: &&Pod| awaits.is_some_and(|selector| selector.matches(pod.labels()));
    let awaited = pods.iter().filter(is_awaited).map(title).collect();
    // These would come straight back, and a node that is down cannot confirm that any has ended.
    let stays = |pod: &Pod| pod.owner_references().iter().any(|owner| matches!(&*owner.kind, "DaemonSet" | "Node"));
    pods.retain(|pod| nodes::trouble(node).is_none() && !stays(pod));
    // The largest are the hardest to place, so their replacements come while there is most room.
    pods.sort_by_cached_key(|pod| Reverse(requests(pod)));
    let may_end =
        |pod: &&Pod| has_controller(pod) || keys::is_deleting(*pod) || probe::is_probe(pod) || is_awaited(pod);
    let summary =
        Pods { count: pods.len(), without_controller: pods.iter().find(|pod| !may_end(pod)).map(title), awaited };
    Ok((pods, summary))
}

/// CPU, and then memory.
fn requests(pod: &Pod) -> [u64; 2] {
    let containers = pod.spec.iter().flat_map(|spec| &spec.containers);
    let amounts =
        containers.map(|container| Amounts::read(container.resources.as_ref().and_then(|it| it.requests.as_ref())));
    Resource::ALL.map(|resource| amounts.clone().filter_map(|amounts| amounts[resource]).fold(0, u64::saturating_add))
}

pub fn has_controller(pod: &Pod) -> bool {
    pod.owner_references().iter().any(|owner| owner.controller == Some(true))
}

/// Says what the drain then waits for.
pub async fn evict(api: &ClusterApi, pods: &[Pod]) -> Result<String> {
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
    Ok(waiting)
}

fn title(pod: &Pod) -> String {
    format!("{}/{}", pod.namespace().unwrap_or_default(), pod.name_any())
}
