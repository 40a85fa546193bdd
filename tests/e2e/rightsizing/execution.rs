//! The executor, on real pods.

use serde_json::{Value, json};
use skerry_api::amounts::{Allocation, MIB};

use super::rig::{Rig, recommendation};
use crate::harness::{Fleet, eventually};

const EXECUTION: &str = "/status/execution";

fn oversized() -> Value {
    json!({"resources": {"requests": {"cpu": "200m", "memory": "512Mi"}}})
}

fn is_original(size: Allocation) -> bool {
    size.requests.cpu == Some(200) && size.requests.memory == Some(512 * MIB)
}

fn is_small(size: Allocation) -> bool {
    size.requests.cpu < Some(100) && size.requests.memory == Some(100 * MIB)
}

fn runs(pods: &[Value]) -> Vec<Value> {
    pods.iter().map(|pod| pod["status"]["containerStatuses"][0]["containerID"].clone()).collect()
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn pods_shrink_in_place_only_with_both_switches_on_and_go_back_when_either_is_off() {
    let rig = Rig::new("shrink");
    let both = json!({"cpu": "200m", "memory": "512Mi"});
    rig.deploy("web", oversized());
    rig.deploy("unruled", oversized());
    rig.deploy("guaranteed", json!({"resources": {"requests": both, "limits": both}}));
    rig.deploy("besteffort", json!({}));
    let chosen = json!({"matchExpressions": [{"key": "app", "operator": "NotIn", "values": ["unruled"]}]});
    rig.scaler("shrink", "all", json!({"selector": chosen}));
    let target = json!({"kind": "Deployment", "namespace": "shrink", "name": "unruled"});
    rig.scaler("default", "outsider", json!({"generic": {"target": target}}));
    rig.install(json!({}));
    let token = rig.token("cluster-admin", true);
    rig.import(&token, &["web", "unruled", "guaranteed", "besteffort"], |_| 0.02);

    // Only the scaler's switch is on.
    rig.wait_for(&recommendation("web"), "/spec", r#""memory":"100Mi""#);
    rig.wait_for("alamedascaler/all", "/status/conditions/1/message", "the AlamedaService does not enable execution");
    let before = rig.wait_for_sizes("web", 1, is_original);
    assert!(rig.get("deployment/skerry-executor -n federatorai").is_null());
    let patch = json!({"spec": {"containers": [{"name": "app", "resources": {"requests": {"cpu": "1m"}}}]}});
    let resize =
        format!("patch pod {} --subresource=resize -p {patch}", before[0]["metadata"]["name"].as_str().unwrap());
    let refusal =
        rig.try_kubectl(&format!("{resize} --as=system:serviceaccount:federatorai:skerry-optimizer")).unwrap_err();
    assert!(refusal.contains("Forbidden"), "{refusal}");

    rig.install(json!({"enableExecution": true}));
    assert_eq!(runs(&rig.wait_for_sizes("web", 1, is_small)), runs(&before));
    let pinned = &rig.wait_for_sizes("guaranteed", 1, |size| is_small(size) && size.limits == size.requests)[0];
    let id =
        pinned["status"]["containerStatuses"][0]["containerID"].as_str().unwrap().trim_start_matches("containerd://");
    let limit = format!(
        "find /sys/fs/cgroup -path '*{id}*' '(' -name memory.max -o -name memory.limit_in_bytes ')' -exec cat {{}} +"
    );
    assert_eq!(rig.fleet.test.on_host(Fleet::GENERAL, &limit), (100 * MIB).to_string());
    assert_eq!(rig.get("deployment/web")["metadata"]["generation"], 1);
    rig.kubectl("scale deployment/web --replicas=2");
    let resized = rig.wait_for_sizes("web", 2, is_small);
    rig.wait_for(&recommendation("web"), EXECUTION, "Applied");

    let blocked = rig.wait_for(&recommendation("besteffort"), EXECUTION, "a BestEffort pod cannot");
    rig.kubectl(&format!(
        "patch deployment/besteffort -p {}",
        blocked["status"]["execution"]["templatePatch"].as_str().unwrap()
    ));
    rig.wait_for_sizes("besteffort", 1, is_small);
    rig.wait_for("alamedascaler/outsider -n default", "/status/conditions/1/message", "cannot reach shrink");
    rig.kubectl("delete alamedascaler/outsider -n default");
    assert_eq!(rig.wait_for_sizes("unruled", 1, is_original)[0]["metadata"]["generation"], 1);

    // Only the service's switch is on, for web alone.
    let target = json!({"kind": "Deployment", "namespace": "shrink", "name": "web"});
    rig.scaler("shrink", "web", json!({"generic": {"target": target}, "enableExecution": false}));
    assert_eq!(runs(&rig.wait_for_sizes("web", 2, is_original)), runs(&resized));
    rig.wait_for_sizes("guaranteed", 1, is_small);

    rig.install(json!({}));
    assert!(
        rig.get("deployment/skerry-executor -n federatorai").is_null()
            && rig.get("clusterrolebinding/skerry:executor").is_null()
    );
    let restored = rig.wait_for_sizes("guaranteed", 1, |size| is_original(size) && size.limits == size.requests);
    assert_eq!(runs(&restored), runs(std::slice::from_ref(pinned)));
    assert!(rig.get(&recommendation("guaranteed"))["status"]["execution"].is_null());
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn a_kill_raises_memory_once_and_within_bounds_and_replicas_come_before_a_peak() {
    let rig = Rig::new("grow");
    let select = |name: &str| json!({"matchLabels": {"app": name}});
    rig.scaler("grow", "hungry", json!({"selector": select("hungry")}));
    rig.scaler("grow", "greedy", json!({"selector": select("greedy"), "bounds": {"max": {"memory": "120Mi"}}}));
    let target = json!({"kind": "Deployment", "namespace": "grow", "name": "api"});
    rig.scaler(
        "grow",
        "api",
        json!({"scaling": "hpa", "generic": {"target": target, "hpaParameters": {"maxReplicas": 3}}}),
    );
    rig.install(json!({"enableExecution": true, "selfDriving": true}));
    let resources = json!({"requests": {"memory": "50Mi"}, "limits": {"memory": "100Mi"}});
    for name in ["hungry", "greedy"] {
        rig.deploy(name, json!({"args": ["probe", "load", "--memory=150", "--after=8s"], "resources": resources}));
    }
    rig.deploy("api", json!({"resources": {"requests": {"cpu": "50m"}}}));

    // On each earlier day, the two hours after this one were busy. The present is idle.
    let token = rig.token("cluster-admin", true);
    rig.import(&token, &["api"], |ago| if matches!(ago % 24, 22 | 23) { 0.2 } else { 0.001 });
    let scaled = rig.wait_for(&recommendation("api"), "/status/replicas", r#""capped":true"#);
    assert!(scaled["status"]["containers"][0]["cpuForecast"]["hour"]["expected"].as_f64().unwrap() < 0.01, "{scaled}");
    rig.wait_for("deployment/api", "/status/readyReplicas", "3");
    rig.wait_for("alamedarecommendation/deployment-skerry-optimizer -n federatorai", "/status/mode", "Resize");

    let has_limit = |mebibytes: u64| move |size: Allocation| size.limits.memory == Some(mebibytes * MIB);
    rig.wait_for_sizes("hungry", 1, has_limit(200));
    rig.wait_for_sizes("greedy", 1, has_limit(120));
    rig.wait_for(&recommendation("greedy"), "/status/containers/0/reason", "bounds.max.memory is 120Mi");
    rig.kubectl("delete deployment/greedy");

    // An optimizer that has lost its history sees the same kill, now beside the raised limit.
    rig.kubectl("delete pods -n federatorai -l app.kubernetes.io/name=skerry-optimizer");
    rig.wait_for(&recommendation("api"), "/status/conditions/0/reason", "NotEnoughData");
    eventually("the pod holds its memory and lives", || {
        let (_, history) = rig.call(&token, "/api/v1/namespaces/grow/recommendations/deployment-hungry/history", None);
        let samples = serde_json::from_str::<Value>(&history).unwrap()["containers"][0]["samples"].clone();
        let is_held = |sample: &Value| sample["memory"].as_f64() > Some((150 * MIB) as f64);
        samples.as_array().is_some_and(|samples| samples.iter().any(is_held)).then_some(()).ok_or(history)
    });
    let raised = rig.get(&recommendation("hungry"));
    assert_eq!(raised["spec"]["containers"][0]["resources"]["limits"]["memory"], "200Mi");
    assert_eq!(raised["status"]["containers"][0]["lastKill"]["limitBytes"], 100 * MIB);

    // Switching off restores sizes, but never to below what a pod uses.
    rig.install(json!({}));
    rig.wait_for(&recommendation("hungry"), EXECUTION, "uses too much memory to go down to 100Mi");
    rig.wait_for_sizes("hungry", 1, has_limit(200));
}
