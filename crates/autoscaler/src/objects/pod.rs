//! A pod that has not finished.

use std::collections::HashSet;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{self as core, PodSpec, PodStatus};
use kube::ResourceExt;
use skerry_api::keys;
use skerry_consolidate::{Constraints, Labels, Placement, Resources};

use super::constraints::constraints;
use super::disruption::{DEFAULT_SCHEDULER, Disruption, is_of_daemon_set};
use super::requests::{Requests, pending_resize};

#[derive(Debug, PartialEq)]
pub struct Pod {
    pub name: String,
    pub uid: String,
    pub placement: Placement,
    /// The scheduler is preempting pods for it on the node of its placement, and has yet to bind it.
    pub is_nominated: bool,
    pub has_started: bool,
    pub is_ready: bool,
    pub is_terminating: bool,
    /// Its node has no room for the size in its spec.
    pub is_resize_deferred: bool,
    /// What it has of its node, or asks for while it has none.
    pub held: Resources,
    pub shape: Arc<Shape>,
}

/// What replicas have in common, and so is held once.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Shape {
    pub namespace: String,
    pub labels: Labels,
    /// Its UID.
    pub controller: Option<String>,
    pub is_of_daemon_set: bool,
    pub requests: Requests,
    pub constraints: Constraints,
    /// The names of its PersistentVolumeClaims.
    pub claims: Vec<String>,
    pub disruption: Disruption,
}

impl Pod {
    pub fn is_unschedulable(&self) -> bool {
        matches!(self.placement, Placement::Unschedulable { .. })
    }

    pub fn node(&self) -> Option<&str> {
        match &self.placement {
            Placement::On(node) => Some(node),
            _ => None,
        }
    }
}

/// Reads pods, and shares their shapes.
#[derive(Default)]
pub struct PodReader {
    shapes: HashSet<Arc<Shape>>,
    /// The number of shapes past which those that no pod has any more are dropped.
    sweep_at: usize,
}

impl PodReader {
    /// Nothing for a pod that neither has room on a node nor asks for any.
    pub fn read(&mut self, mut pod: core::Pod) -> Option<Pod> {
        let (spec, status) = (pod.spec.take()?, pod.status.take().unwrap_or_default());
        let (is_terminating, is_bound) = (keys::is_deleting(&pod), named(&spec.node_name).is_some());
        let has_finished = matches!(status.phase.as_deref(), Some("Succeeded" | "Failed"));
        if has_finished || !is_bound && (is_terminating || is_of_daemon_set(&pod)) {
            return None;
        }
        let (placement, shape) = (placement(&pod, &spec, &status)?, self.share(Shape::of(&pod, &spec)));
        Some(Pod {
            is_nominated: !is_bound && matches!(placement, Placement::On(_)),
            placement,
            has_started: status.phase.as_deref().is_some_and(|phase| phase != "Pending"),
            is_ready: status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True"),
            is_terminating,
            is_resize_deferred: pending_resize(&status) == Some("Deferred"),
            held: shape.requests.held(&status),
            shape,
            name: pod.metadata.name?,
            uid: pod.metadata.uid?,
        })
    }

    fn share(&mut self, shape: Shape) -> Arc<Shape> {
        if let Some(known) = self.shapes.get(&shape) {
            return known.clone();
        }
        if self.shapes.len() > self.sweep_at {
            self.shapes.retain(|shape| Arc::strong_count(shape) > 1);
            self.sweep_at = 2 * self.shapes.len();
        }
        let shape = Arc::new(shape);
        self.shapes.insert(shape.clone());
        shape
    }
}

impl Shape {
    fn of(pod: &core::Pod, spec: &PodSpec) -> Self {
        let (constraints, unknown) = constraints(spec, pod.labels());
        let claims = spec.volumes.iter().flatten().filter_map(|volume| {
            let ephemeral = volume.ephemeral.as_ref().map(|_| format!("{}-{}", pod.name_any(), volume.name));
            volume.persistent_volume_claim.as_ref().map(|it| it.claim_name.clone()).or(ephemeral)
        });
        Self {
            namespace: pod.namespace().unwrap_or_default(),
            labels: pod.labels().clone(),
            controller: super::controller(&pod.metadata).map(|owner| owner.uid.clone()),
            is_of_daemon_set: is_of_daemon_set(pod),
            requests: Requests::of(spec),
            constraints,
            claims: claims.collect(),
            disruption: Disruption::of(pod, spec, unknown),
        }
    }
}

fn named(name: &Option<String>) -> Option<&String> {
    name.as_ref().filter(|name| !name.is_empty())
}

/// Nothing for a pod that waits for something other than room: its gates, or a scheduler that may not exist.
fn placement(pod: &core::Pod, spec: &PodSpec, status: &PodStatus) -> Option<Placement> {
    if let Some(node) = named(&spec.node_name).or(named(&status.nominated_node_name)) {
        return Some(Placement::On(node.clone()));
    } else if spec.scheduling_gates.as_ref().is_some_and(|gates| !gates.is_empty()) {
        return None;
    }
    let refusal =
        status.conditions.iter().flatten().find(|it| {
            it.type_ == "PodScheduled" && it.status == "False" && it.reason.as_deref() == Some("Unschedulable")
        });
    match refusal {
        Some(refusal) => {
            let since = refusal.last_transition_time.as_ref().or(pod.metadata.creation_timestamp.as_ref());
            Some(Placement::Unschedulable { since: since.map_or(0, |time| crate::unix_time(time.0)) })
        }
        None => named(&spec.scheduler_name).is_none_or(|name| name == DEFAULT_SCHEDULER).then_some(Placement::Pending),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::testing::{merged, owned_by, pod_object, unschedulable};

    #[test]
    fn only_a_pod_that_the_scheduler_has_refused_is_unschedulable() {
        let (unbound, stuck) = (json!({"spec": {"nodeName": null}}), |changes| merged(unschedulable(), changes));
        for (changes, wanted) in [
            (json!({}), Some(Placement::On("a".into()))),
            (json!({"status": {"phase": "Succeeded"}}), None),
            (json!({"status": {"phase": "Failed"}}), None),
            (unbound.clone(), Some(Placement::Pending)),
            (merged(unbound, json!({"spec": {"schedulerName": "absent"}})), None),
            (unschedulable(), Some(Placement::Unschedulable { since: 60 })),
            (stuck(json!({"spec": {"schedulingGates": [{"name": "quota"}]}})), None),
            (stuck(json!({"metadata": {"deletionTimestamp": "2027-01-01T00:00:00Z"}})), None),
            (stuck(owned_by("DaemonSet", "d")), None),
            (stuck(json!({"status": {"nominatedNodeName": "b"}})), Some(Placement::On("b".into()))),
        ] {
            let pod = PodReader::default().read(pod_object(changes.clone()));
            assert_eq!(pod.map(|pod| pod.placement), wanted, "{changes}");
        }
    }

    #[test]
    fn replicas_share_a_shape_and_those_of_pods_that_are_gone_do_not_pile_up() {
        let mut reader = PodReader::default();
        let [first, second] =
            ["a", "b"].map(|name| reader.read(pod_object(json!({"metadata": {"name": name}}))).unwrap());
        assert!(Arc::ptr_eq(&first.shape, &second.shape));
        for run in 0..100 {
            reader.read(pod_object(json!({"metadata": {"labels": {"run": run.to_string()}}})));
        }
        assert!(reader.shapes.len() < 5 && reader.shapes.contains(&first.shape));
    }
}
