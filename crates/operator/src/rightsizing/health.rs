//! Whether a service's Deployment is ready, and if not, why.

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::{ContainerStatus, Pod};
use kube::api::ListParams;
use kube::{Api, Client, ResourceExt};
use skerry_api::keys;
use skerry_reconcile::{Result, Verdict};

use super::design::NAME_LABEL;

/// Every pod of the present template is ready, and no other is left.
fn is_rolled_out(deployment: &Deployment) -> bool {
    let (Some(spec), Some(status)) = (&deployment.spec, &deployment.status) else { return false };
    let counts = [status.replicas, status.updated_replicas, status.ready_replicas].map(|count| count.unwrap_or(0));
    status.observed_generation >= deployment.metadata.generation && counts == [spec.replicas.unwrap_or(1); 3]
}

/// `None` once it is rolled out.
pub async fn trouble(client: &Client, deployment: &Deployment) -> Result<Option<Verdict>> {
    if is_rolled_out(deployment) {
        return Ok(None);
    }
    let name = deployment.name_any();
    let api = Api::<Pod>::namespaced(client.clone(), &deployment.namespace().unwrap_or_default());
    let pods = api.list(&ListParams::default().labels(&format!("{NAME_LABEL}={name}"))).await?;
    let mut conditions = deployment.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let refused = conditions.find(|it| it.type_ == "ReplicaFailure").and_then(|it| it.message.as_ref());
    let verdict = (pods.iter().filter(|pod| !keys::is_deleting(*pod)).find_map(pod_trouble))
        .or(refused.map(|message| Verdict::failing("PodRefused", message)))
        .unwrap_or_else(|| Verdict::progressing("Starting", "waiting for its pod to be ready"));
    Ok(Some(verdict.about(name)))
}

fn pod_trouble(pod: &Pod) -> Option<Verdict> {
    let status = pod.status.as_ref()?;
    let unscheduled = status.conditions.iter().flatten().find(|it| it.type_ == "PodScheduled" && it.status == "False");
    let mut containers = status.init_container_statuses.iter().chain(&status.container_statuses).flatten();
    (unscheduled.and_then(|it| it.message.as_ref()).map(|message| Verdict::progressing("Unschedulable", message)))
        .or_else(|| containers.find_map(container_trouble))
}

fn container_trouble(status: &ContainerStatus) -> Option<Verdict> {
    let ended = [&status.state, &status.last_state].into_iter().find_map(|state| state.as_ref()?.terminated.as_ref());
    if let Some(ended) = ended.filter(|ended| ended.exit_code != 0 && !status.ready) {
        let last_words =
            ended.message.as_deref().and_then(|log| log.lines().rev().find_map(|it| it.strip_prefix("error: ")));
        let cause = last_words.or(ended.reason.as_deref()).unwrap_or("it failed");
        return Some(Verdict::failing("Crashing", format!("{} exited with {}: {cause}", status.name, ended.exit_code)));
    }
    let waiting = status.state.as_ref()?.waiting.as_ref()?;
    match waiting.reason.as_deref()? {
        reason if reason.contains("Image") => {
            Some(Verdict::failing("ImageUnavailable", format!("cannot get the image {}", status.image)))
        }
        reason => Some(Verdict::failing("CannotStart", format!("{reason}: {}", waiting.message.as_ref()?))),
    }
}
