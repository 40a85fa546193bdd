//! Proves that a node works, by running a pod there that reaches a Service by name, and that the controllers do.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Pod};
use k8s_openapi::api::discovery::v1::EndpointSlice;
use kube::api::{DeleteParams, ListParams};
use kube::{Api, ResourceExt};
use serde_json::json;
use skerry_api::keys;
use skerry_fleet::plan::Trouble;
use skerry_provision::image;
use skerry_reconcile::Result;

use super::api::{ClusterApi, KUBE_SYSTEM};
use super::nodes;
use crate::model::Member;

/// On a Node: the incarnation that passed.
const PASSED: &str = "skerry.dev/verified";
const PREFIX: &str = "skerry-probe-";
const SERVICE: &str = "skerry-probe";
const RESTART: &str = "skerry.dev/restart";
const TARGET: &str = "kubernetes.default.svc.cluster.local.:443";

pub fn passed(node: &Node) -> Option<&str> {
    keys::annotation_of(node, PASSED)
}

fn incarnation(member: &Member) -> String {
    member.membership.incarnation().unwrap_or_default()
}

pub fn is_probe(pod: &Pod) -> bool {
    pod.namespace().as_deref() == Some(KUBE_SYSTEM) && pod.name_any().starts_with(PREFIX)
}

/// Takes the probe one step further. `None` once it has passed.
pub async fn advance(api: &ClusterApi, member: &Member) -> Result<Option<Trouble>> {
    let (pods, failed) = (Api::<Pod>::namespaced(api.client(), KUBE_SYSTEM), |error| api.error(error));
    let name = format!("{PREFIX}{}", member.name());
    let pod = match pods.get_opt(&name).await.map_err(failed)? {
        Some(pod) => pod,
        None => pods.create(&Default::default(), &manifest(&name, member.name())?).await.map_err(failed)?,
    };
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    if matches!(phase, Some("Succeeded" | "Failed")) {
        pods.delete(&name, &DeleteParams::default().grace_period(0)).await.map_err(failed)?;
    }
    if phase == Some("Succeeded") {
        return nodes::annotate(api, member.name(), PASSED, &incarnation(member)).await.map(|()| None);
    }
    let since = pod.creation_timestamp().map_or(Timestamp::UNIX_EPOCH, |time| time.0);
    Ok(Some(Trouble { message: why_unfinished(&pod), since }))
}

fn why_unfinished(pod: &Pod) -> String {
    let (status, name) = (json!(pod.status), pod.name_any());
    match status.pointer("/containerStatuses/0/lastState/terminated/message").and_then(|text| text.as_str()) {
        Some(last_words) => {
            let failure = last_words.trim().trim_start_matches("error: ");
            format!("a pod there {failure}; check for a firewall between the nodes, and that CoreDNS runs")
        }
        None => {
            format!("a pod there does not start; see `kubectl describe pod -n {KUBE_SYSTEM} {name}` in the cluster")
        }
    }
}

/// After a restart the controllers wait for their lease, and a pod that was evicted meanwhile would end with Services
/// still sending it requests. So this labels a Service with the host's incarnation, and says whether a controller has
/// copied that to its EndpointSlice. The Service stays, since it can vouch for no other restart.
pub async fn controllers_have_answered(api: &ClusterApi, member: &Member) -> Result<bool> {
    let metadata = json!({"name": SERVICE, "namespace": KUBE_SYSTEM, "labels": {RESTART: incarnation(member)}});
    let spec = json!({"clusterIP": "None", "selector": {SERVICE: "none"}});
    api.apply(&json!({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})).await?;
    let labelled = ListParams::default().labels(&format!("{RESTART}={}", incarnation(member)));
    let slices = Api::<EndpointSlice>::namespaced(api.client(), KUBE_SYSTEM).list_metadata(&labelled).await;
    Ok(!slices.map_err(|error| api.error(error))?.items.is_empty())
}

fn manifest(name: &str, node: &str) -> serde_json::Result<Pod> {
    serde_json::from_value(json!({
        "metadata": {"name": name},
        "spec": {
            "nodeName": node,
            "serviceAccountName": "skerry-probe",
            "restartPolicy": "OnFailure",
            "terminationGracePeriodSeconds": 0,
            "tolerations": [{"operator": "Exists"}],
            "dnsConfig": {"options": [{"name": "timeout", "value": "1"}, {"name": "attempts", "value": "1"}]},
            "containers": [{
                "name": "probe",
                "image": image::SKERRY,
                "args": ["probe", "connect", TARGET],
                "terminationMessagePolicy": "FallbackToLogsOnError",
            }],
        },
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_probe_s_last_words_complete_the_sentence() {
        let ended = json!({"terminated": {"exitCode": 1, "message": "error: cannot resolve a:443: timed out\n"}});
        let container =
            json!({"name": "probe", "image": "", "imageID": "", "ready": false, "restartCount": 1, "lastState": ended});
        let pod = serde_json::from_value(json!({"status": {"containerStatuses": [container]}})).unwrap();
        assert!(why_unfinished(&pod).starts_with("a pod there cannot resolve a:443: timed out; check"));
    }
}
