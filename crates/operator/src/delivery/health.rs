//! Whether an object has come to what its spec asks, as `kubectl rollout status` and kstatus judge that.

use std::sync::LazyLock;

use kube::api::DynamicObject;
use serde_json::Value;
use skerry_api::condition::{READY, RECONCILING, STALLED};
use skerry_api::keys;
use skerry_reconcile::Verdict;

use super::inventory::kind_of;

/// Skerry's own kinds, whose silence means that no controller has seen them yet.
static REPORTING: LazyLock<Vec<String>> = LazyLock::new(|| {
    let reports = |crd: &_| serde_json::to_string(crd).is_ok_and(|schema| schema.contains(r#""conditions""#));
    skerry_api::crds().into_iter().filter(reports).map(|crd| crd.spec.group + "/" + &crd.spec.names.kind).collect()
});

pub fn of(object: &DynamicObject) -> Verdict {
    let (status, kind) = (&object.data["status"], kind_of(object));
    let group =
        object.types.as_ref().and_then(|types| types.api_version.split_once('/')).map_or("", |(group, _)| group);
    let number = |field: &str| status[field].as_i64().unwrap_or(0);
    let condition = |type_: &str, value: &str| {
        let mut all = status["conditions"].as_array().into_iter().flatten();
        all.find(|it| it["type"] == type_ && it["status"] == value)
    };
    let words =
        |condition: &Value| condition["message"].as_str().or(condition["reason"].as_str()).unwrap_or("").to_owned();
    let waiting = |message: &str| Verdict::progressing("Starting", message);
    let pods = |up: i64, wanted: i64| match up >= wanted {
        true => Verdict::ready(""),
        false => waiting(&format!("{} of {wanted} pods are up to date and available", up.max(0))),
    };
    let failure = match (group, kind) {
        ("apps", "Deployment") => condition("Progressing", "False").or(condition("ReplicaFailure", "True")),
        ("batch", "Job") => condition("Failed", "True"),
        _ => condition(STALLED, "True"),
    };
    let is_behind = match status["observedGeneration"].as_i64() {
        Some(seen) => Some(seen) < object.metadata.generation,
        None => (group == "apps" && kind != "ControllerRevision") || REPORTING.contains(&format!("{group}/{kind}")),
    };
    let (replicas, strategy) =
        (object.data["spec"]["replicas"].as_i64().unwrap_or(1), &object.data["spec"]["updateStrategy"]);
    // These leave some pods as they are on purpose.
    let is_by_hand = strategy["type"] == "OnDelete" || strategy["rollingUpdate"]["partition"].as_i64() > Some(0);
    let updated = |field| if is_by_hand { i64::MAX } else { number(field) };
    match (group, kind) {
        _ if keys::is_deleting(object) => waiting("it is being deleted, and is then made anew"),
        _ if is_behind => waiting("its controller has yet to see it"),
        _ if let Some(failure) = failure => Verdict::failing("Unhealthy", words(failure)),
        ("apps", "Deployment") => {
            pods(number("availableReplicas") - (number("replicas") - number("updatedReplicas")), replicas)
        }
        ("apps", "StatefulSet") => pods(number("availableReplicas").min(updated("updatedReplicas")), replicas),
        ("apps", "DaemonSet") => {
            pods(number("numberAvailable").min(updated("updatedNumberScheduled")), number("desiredNumberScheduled"))
        }
        ("batch", "Job") if condition("Complete", "True").is_none() => waiting("it has not finished"),
        ("", "Pod") if status["phase"] == "Failed" => Verdict::failing("Unhealthy", "it has failed"),
        ("", "Pod") if status["phase"] == "Succeeded" => Verdict::ready(""),
        ("", "Pod") if condition(READY, "True").is_none() => waiting("it is not Ready"),
        ("apiextensions.k8s.io", _) if condition("Established", "True").is_none() => waiting("it is not served yet"),
        _ => {
            let unready = condition(RECONCILING, "True").or(condition(READY, "False")).or(condition(READY, "Unknown"));
            unready.map_or(Verdict::ready(""), |condition| waiting(&words(condition)))
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn an_object_is_healthy_only_once_its_present_spec_has_taken_effect() {
        let rollout = |all, new, up| json!({"observedGeneration": 2, "replicas": all, "updatedReplicas": new, "availableReplicas": up});
        let with = |type_: &str, status: &str| json!({"observedGeneration": 2, "conditions": [{"type": type_, "status": status}]});
        for (kind, status, expected) in [
            ("v1 ConfigMap", json!(null), "Ready"),
            ("apps/v1 Deployment", json!({}), "Starting"),
            ("apps/v1 Deployment", rollout(2, 2, 2), "Ready"),
            (
                "apps/v1 Deployment",
                json!({"observedGeneration": 1, "replicas": 2, "updatedReplicas": 2, "availableReplicas": 2}),
                "Starting",
            ),
            // The old pods are all that is available.
            ("apps/v1 Deployment", rollout(4, 2, 2), "Starting"),
            ("apps/v1 Deployment", with("Progressing", "False"), "Unhealthy"),
            ("apps/v1 StatefulSet", rollout(2, 1, 2), "Starting"),
            ("apps/v1 DaemonSet", json!({"observedGeneration": 2, "desiredNumberScheduled": 1}), "Starting"),
            ("batch/v1 Job", json!({}), "Starting"),
            ("batch/v1 Job", with("Complete", "True"), "Ready"),
            ("batch/v1 Job", with("Failed", "True"), "Unhealthy"),
            ("v1 Pod", json!({"phase": "Pending"}), "Starting"),
            ("power.intel.com/v1 PowerProfile", json!(null), "Starting"),
            ("power.intel.com/v1 PowerProfile", with("Ready", "True"), "Ready"),
            ("power.intel.com/v1 PowerProfile", with("Stalled", "True"), "Unhealthy"),
            ("example.org/v1 Widget", json!(null), "Ready"),
            ("example.org/v1 Widget", with("Ready", "False"), "Starting"),
        ] {
            let (version, name) = kind.split_once(' ').unwrap();
            let object = json!({"apiVersion": version, "kind": name, "metadata": {"generation": 2}, "spec": {"replicas": 2}, "status": status});
            assert_eq!(of(&from_value(object).unwrap()).reason, expected, "{kind} {status}");
        }
    }
}
