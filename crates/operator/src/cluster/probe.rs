//! Proves that a node works, by running a pod there that reaches a Service by name. A Node reports Ready even when its
//! runtime or its network is broken.

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{Node, Pod};
use kube::api::{DeleteParams, Patch};
use kube::{Api, ResourceExt};
use serde_json::json;
use skerry_api::keys;
use skerry_provision::image;
use skerry_reconcile::Result;

use super::api::{ClusterApi, KUBE_SYSTEM};
use super::nodes::Trouble;

/// On a Node: the fingerprint of the installation that passed.
const PASSED: &str = "skerry.dev/verified";
const PREFIX: &str = "skerry-probe-";
const TARGET: &str = "kubernetes.default.svc.cluster.local.:443";

pub fn passed(node: &Node) -> Option<&str> {
    keys::annotation_of(node, PASSED)
}

pub fn has_passed(node: &Node, fingerprint: &str) -> bool {
    passed(node) == Some(fingerprint)
}

pub fn is_probe(pod: &Pod) -> bool {
    pod.namespace().as_deref() == Some(KUBE_SYSTEM) && pod.name_any().starts_with(PREFIX)
}

/// Takes the probe one step further. `None` once it has passed.
pub async fn advance(api: &ClusterApi, node: &Node, fingerprint: &str) -> Result<Option<Trouble>> {
    let (pods, failed) = (Api::<Pod>::namespaced(api.client(), KUBE_SYSTEM), |error| api.error(error));
    let name = format!("{PREFIX}{}", node.name_any());
    let pod = match pods.get_opt(&name).await.map_err(failed)? {
        Some(pod) => pod,
        None => pods.create(&Default::default(), &manifest(&name, &node.name_any())?).await.map_err(failed)?,
    };
    let phase = pod.status.as_ref().and_then(|status| status.phase.as_deref());
    if matches!(phase, Some("Succeeded" | "Failed")) {
        pods.delete(&name, &DeleteParams::default().grace_period(0)).await.map_err(failed)?;
    }
    if phase == Some("Succeeded") {
        let patch = Patch::Merge(json!({"metadata": {"annotations": {PASSED: fingerprint}}}));
        Api::<Node>::all(api.client()).patch(&node.name_any(), &Default::default(), &patch).await.map_err(failed)?;
        return Ok(None);
    }
    let status = json!(pod.status);
    let last_words = status.pointer("/containerStatuses/0/lastState/terminated/message").and_then(|text| text.as_str());
    let message = match last_words {
        Some(words) => {
            format!("a pod there {}; check for a firewall between the nodes, and that CoreDNS runs", words.trim())
        }
        None => {
            format!("a pod there does not start; see `kubectl describe pod -n {KUBE_SYSTEM} {name}` in the cluster")
        }
    };
    Ok(Some(Trouble { message, since: pod.creation_timestamp().map_or(Timestamp::UNIX_EPOCH, |time| time.0) }))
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
