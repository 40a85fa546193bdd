//! Whether a pod may be evicted so that its node can sleep, as far as the pod itself says.

use k8s_openapi::api::core::v1::{Pod, PodSpec, Volume};
use kube::ResourceExt;
use skerry_api::keys::{self, annotation_of};

use super::constraints::Unknown;

const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
const DISPOSABLE_VOLUMES: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
const MIRROR: &str = "kubernetes.io/config.mirror";
/// That of the pods with which the management cluster tries a node's network.
const PROBE_ACCOUNT: &str = "skerry-probe";
pub const DEFAULT_SCHEDULER: &str = "default-scheduler";

/// The annotation by which a pod or a Node asks to be left alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct OptOut(pub &'static str);

impl OptOut {
    pub fn of_node(node: &impl kube::Resource) -> Option<Self> {
        let is_disabled = annotation_of(node, SCALE_DOWN_DISABLED) == Some("true");
        is_disabled.then_some(Self(SCALE_DOWN_DISABLED)).or_else(|| Self::of_karpenter(node))
    }

    fn of_pod(pod: &Pod) -> Option<Self> {
        // A pod that has completed is not kept at all.
        let is_unsafe = matches!(annotation_of(pod, SAFE_TO_EVICT), Some("false" | "on-completion"));
        is_unsafe.then_some(Self(SAFE_TO_EVICT)).or_else(|| Self::of_karpenter(pod))
    }

    /// Any value but `false` is taken for a wish to stay.
    fn of_karpenter(object: &impl kube::Resource) -> Option<Self> {
        annotation_of(object, DO_NOT_DISRUPT).filter(|value| *value != "false").map(|_| Self(DO_NOT_DISRUPT))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Disruption {
    /// Its controller makes another, which needs room.
    Replaced,
    /// Nothing takes its place elsewhere.
    Ends,
    OptedOut(OptOut),
    /// Completes "Pod NAMESPACE/NAME …".
    Refused(String),
}

impl Disruption {
    pub fn of(pod: &Pod, spec: &PodSpec, unknown: Option<Unknown>) -> Self {
        let (controller, is_safe) =
            (super::controller(&pod.metadata), annotation_of(pod, SAFE_TO_EVICT) == Some("true"));
        let is_probe = pod.metadata.namespace.as_deref() == Some("kube-system")
            && spec.service_account_name.as_deref() == Some(PROBE_ACCOUNT);
        if keys::is_deleting(pod) || is_probe {
            Self::Ends
        } else if let Some(opt_out) = OptOut::of_pod(pod) {
            Self::OptedOut(opt_out)
        } else if pod.annotations().contains_key(MIRROR) || is_of_daemon_set(pod) {
            Self::Ends
        } else if controller.is_none() {
            Self::Refused("has no controller".into())
        } else if let Some(loss) = loss(pod, spec).filter(|_| !is_safe) {
            Self::Refused(format!("{loss}, and is not annotated {SAFE_TO_EVICT}=true"))
        } else if let Some(rule) = unknown.or_else(|| foreign_rule(spec)) {
            Self::Refused(format!("uses {rule}, so it is not known where else it could run"))
        } else {
            Self::Replaced
        }
    }
}

pub fn is_of_daemon_set(pod: &Pod) -> bool {
    super::controller(&pod.metadata).is_some_and(|it| it.kind == "DaemonSet" && it.api_version == "apps/v1")
}

/// What an eviction would destroy.
fn loss(pod: &Pod, spec: &PodSpec) -> Option<String> {
    let disposable = annotation_of(pod, DISPOSABLE_VOLUMES).unwrap_or_default();
    let is_data = |it: &&Volume| is_on_disk(it) && !disposable.split(',').any(|name| name.trim() == it.name);
    let controller = super::controller(&pod.metadata)?;
    if matches!(spec.restart_policy.as_deref(), Some("Never" | "OnFailure")) {
        return Some(format!("is doing the work of {} {}", controller.kind, controller.name));
    }
    spec.volumes.iter().flatten().find(is_data).map(|volume| format!("has local data in the volume {}", volume.name))
}

fn is_on_disk(volume: &Volume) -> bool {
    volume.host_path.is_some()
        || volume.empty_dir.as_ref().is_some_and(|it| it.medium.as_deref().is_none_or(str::is_empty))
}

/// What places the pod, beyond the rules that the planner follows.
fn foreign_rule(spec: &PodSpec) -> Option<Unknown> {
    let scheduler = spec.scheduler_name.as_ref().filter(|name| *name != DEFAULT_SCHEDULER);
    let claim = spec.resource_claims.iter().flatten().next();
    // The scheduler keeps apart the pods that name one of these disks.
    let disk = spec.volumes.iter().flatten().find(|it| {
        it.iscsi.is_some()
            || it.rbd.is_some()
            || it.gce_persistent_disk.is_some()
            || it.aws_elastic_block_store.is_some()
    });
    (scheduler.map(|name| format!("the scheduler {name}")))
        .or(claim.map(|claim| format!("the resource claim {}", claim.name)))
        .or(disk.map(|volume| format!("the inline disk {}", volume.name)))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{merged, owned_by, pod};

    #[test]
    fn each_pod_is_replaced_or_ends_or_says_why_it_stays() {
        let annotated = |key: &str, value: &str| json!({"metadata": {"annotations": {key: value}}});
        let safe = |changes: &Value| merged(changes.clone(), annotated(SAFE_TO_EVICT, "true"));
        let volume =
            |source: &str, medium: &str| json!({"spec": {"volumes": [{"name": "v", source: {"medium": medium}}]}});
        let bare = json!({"metadata": {"ownerReferences": null}});
        let job = merged(owned_by("Job", "j"), json!({"spec": {"restartPolicy": "Never"}}));
        let probe = json!({"metadata": {"namespace": "kube-system"}, "spec": {"serviceAccountName": PROBE_ACCOUNT}});
        let scheduler = json!({"spec": {"schedulerName": "volcano"}});
        for (changes, wanted) in [
            (json!({"spec": {"schedulerName": DEFAULT_SCHEDULER}}), "Replaced"),
            (json!({"metadata": {"namespace": "kube-system"}}), "Replaced"),
            (annotated(SAFE_TO_EVICT, "false"), "OptedOut"),
            (annotated(DO_NOT_DISRUPT, "false"), "Replaced"),
            (safe(&annotated(DO_NOT_DISRUPT, "true")), "OptedOut"),
            (merged(bare.clone(), json!({"metadata": {"deletionTimestamp": "2027-01-01T00:00:00Z"}})), "Ends"),
            (merged(bare.clone(), annotated(MIRROR, "1")), "Ends"),
            (merged(bare.clone(), probe), "Ends"),
            (safe(&bare), "has no controller"),
            (bare, "has no controller"),
            (safe(&job), "Replaced"),
            (job, "is doing the work of Job j"),
            (volume("emptyDir", ""), "has local data in the volume v"),
            (volume("hostPath", ""), "has local data in the volume v"),
            (volume("emptyDir", "Memory"), "Replaced"),
            (volume("configMap", ""), "Replaced"),
            (safe(&volume("emptyDir", "")), "Replaced"),
            (merged(volume("emptyDir", ""), annotated(DISPOSABLE_VOLUMES, "u,v")), "Replaced"),
            (merged(volume("emptyDir", ""), annotated(DISPOSABLE_VOLUMES, "u")), "has local data"),
            (merged(volume("hostPath", ""), owned_by("DaemonSet", "d")), "Ends"),
            (safe(&scheduler), "uses the scheduler volcano"),
            (json!({"spec": {"resourceClaims": [{"name": "gpu"}]}}), "uses the resource claim gpu"),
            (volume("iscsi", ""), "uses the inline disk v"),
            (json!({"spec": {"tolerations": [{"operator": "Lt"}]}}), "uses the toleration operator Lt"),
        ] {
            let found = format!("{:?}", pod(changes.clone()).shape.disruption);
            assert!(found.contains(wanted), "{changes}: {found}");
        }
    }
}
