//! Workloads whose own objects are not watched, because their kinds need not exist: Rollouts, and operators' own kinds.

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::ObjectMeta;
use skerry_rightsize::Kind;

use super::{Container, Key, Pod, Template, Workload};

/// On the ReplicaSets and pods of an Argo Rollout.
pub const ROLLOUT_HASH: &str = "rollouts-pod-template-hash";

/// Each Rollout, with the template of its latest ReplicaSet.
pub fn rollouts<'a>(replica_sets: impl Iterator<Item = &'a Template>) -> BTreeMap<Key, Workload> {
    let mut replica_sets: Vec<_> = replica_sets.collect();
    replica_sets.sort_by_key(|replica_set| replica_set.revision);
    let rollout = |it: &Template| {
        let owner = it.controller.as_deref().filter(|owner| owner.kind == Kind::Rollout.name())?;
        let key = Key { namespace: it.metadata.namespace.clone()?, kind: Kind::Rollout, name: owner.name.clone() };
        Some(standing_for(key, owner, &it.containers))
    };
    replica_sets.into_iter().filter_map(rollout).collect()
}

/// Each object that an operator makes pods from, with its newest pod for a template.
pub fn custom(pods: &[Arc<Pod>]) -> BTreeMap<Key, Workload> {
    let mut pods: Vec<_> = pods.iter().filter_map(|pod| Some((pod, pod.custom_owner.as_deref()?))).collect();
    pods.sort_by_key(|(pod, _)| pod.created);
    pods.into_iter().filter_map(|(pod, owner)| Some(standing_for(Key::of(pod)?, owner, &pod.containers))).collect()
}

fn standing_for(key: Key, owner: &OwnerReference, containers: &[Container]) -> (Key, Workload) {
    let template = Template {
        metadata: ObjectMeta { uid: Some(owner.uid.clone()), ..ObjectMeta::default() },
        api_version: Some(owner.api_version.clone()),
        containers: containers.into(),
        ..Template::default()
    };
    (key.clone(), Workload { key, template: Arc::new(template), pods: vec![], autoscaler: None })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn owned_by(api_version: &str, kind: &str, name: &str) -> Value {
        let owner = json!({"apiVersion": api_version, "kind": kind, "name": name, "uid": "u-1", "controller": true});
        json!({"namespace": "shop", "ownerReferences": [owner], "labels": {ROLLOUT_HASH: "5d4f"}})
    }

    fn pod(metadata: Value, restart_policy: &str) -> Arc<Pod> {
        let spec = json!({"restartPolicy": restart_policy, "containers": [{"name": "app"}]});
        serde_json::from_value(json!({"metadata": metadata, "spec": spec})).unwrap()
    }

    #[test]
    fn pods_are_traced_to_rollouts_cron_jobs_and_operators_kinds() {
        for (owner, restart_policy, workload) in [
            (owned_by("apps/v1", "ReplicaSet", "web-5d4f"), "Always", Some("shop/rollout/web")),
            (owned_by("batch/v1", "Job", "backup-29000520"), "Never", Some("shop/cronjob/backup")),
            (owned_by("batch/v1", "Job", "migrate"), "Never", None),
            (owned_by("db.example/v1", "Cluster", "pg"), "Always", Some("shop/cluster/pg")),
            (owned_by("ci.example/v1", "TaskRun", "build-7"), "Never", None),
            (owned_by("v1", "Node", "a"), "Always", None),
        ] {
            assert_eq!(Key::of(&pod(owner, restart_policy)).map(|key| key.to_string()).as_deref(), workload);
        }
        let found = custom(&[pod(owned_by("db.example/v1", "Cluster", "pg"), "Always")]);
        let reference = found.first_key_value().unwrap().1.reference();
        assert_eq!(
            json!([reference.api_version, reference.kind, reference.uid]),
            json!(["db.example/v1", "Cluster", "u-1"])
        );
    }

    #[test]
    fn a_rollout_has_the_template_of_its_latest_revision() {
        let replica_sets = [("10", "new"), ("9", "old")].map(|(revision, container)| {
            let mut metadata = owned_by("argoproj.io/v1alpha1", "Rollout", "web");
            metadata["annotations"] = json!({"rollout.argoproj.io/revision": revision});
            let spec = json!({"template": {"spec": {"containers": [{"name": container}]}}});
            serde_json::from_value::<Template>(json!({"metadata": metadata, "spec": spec})).unwrap()
        });
        let found = Vec::from_iter(rollouts(replica_sets.iter()).into_values());
        assert_eq!((found.len(), found[0].template.containers[0].name.as_str()), (1, "new"));
    }
}
