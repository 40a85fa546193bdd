//! From an AlamedaService to running pods, and back.

use serde_json::json;

use super::rig::{Rig, SERVICE, env};
use crate::harness::{Fleet, eventually};
use crate::reference::reference;

const OPTIMIZER: &str = "deployment/skerry-optimizer -n federatorai";

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn the_reference_files_apply_unchanged_and_each_edit_runs_or_is_reported() {
    let Some(examples) = reference("reference/examples/rightsizing") else { return };
    let rig = Rig::new("redis1");
    for name in ["alamedaservice-5.1", "alamedascaler-kafka", "alamedascaler-redis"] {
        rig.fleet.kubectl.run(&["apply", "-f", &format!("{}/{name}.yaml", examples.display())]);
    }
    let service = rig.wait_for_service(r#""reason":"Ready""#);
    assert_eq!(service["status"]["installationStatus"]["version"], "latest");
    assert_eq!(service["status"]["image"], skerry_provision::image::SKERRY);
    rig.wait_for(SERVICE, "/status/conditions/1/message", "spec.imageLocation: it is Federator.ai's");
    rig.wait_for("alamedascaler/kafka-hpa -n federatorai", "/status/conditions", "set SKERRY_PROMETHEUS_URL");
    rig.wait_for("alamedascaler/redis-scaler", "/status/conditions", "a scaler in redis1 cannot reach redis2");
    rig.wait_for("alamedarecommendation/deployment-coredns -n kube-system", "/status/conditions/0", "not enough data");
    rig.kubectl("delete alamedascaler/kafka-hpa -n federatorai");

    let mut second = json!({"metadata": {"name": "second", "namespace": "redis1"}, "spec": {"version": "latest"}});
    (second["apiVersion"], second["kind"]) = (service["apiVersion"].clone(), service["kind"].clone());
    rig.apply(second);
    rig.wait_for("alamedaservice/second", "/status/conditions/1/message", "federatorai/my-alamedaservice is older");
    rig.kubectl("delete alamedaservice/second");

    let edited = rig.install(json!({
        "labels": {"team": "lab"},
        "storages": [{"usage": "log", "type": "ephemeral"}],
        "alamedaAi": {"bootstrap": {}, "replicas": 2, "resources": {"limits": {"memory": "300Mi"}}},
        "fedemeter": {"annotations": {"note": "a"}, "imagepullpolicy": "Never"},
        "alamedaRabbitMQ": {},
        "keycode": {"codeNumber": "x"},
    }));
    assert_eq!(edited["status"]["installationStatus"], service["status"]["installationStatus"]);
    for path in ["spec.alamedaAi.replicas", "spec.alamedaRabbitMQ", "spec.keycode"] {
        rig.wait_for(SERVICE, "/status/conditions/1/message", path);
    }
    let pod = &rig.get("pods -n federatorai -l team=lab")["items"][0];
    let container = &pod["spec"]["containers"][0];
    assert_eq!([&pod["metadata"]["annotations"]["note"], &container["imagePullPolicy"]], ["a", "Never"]);
    assert_eq!(container["resources"]["limits"]["memory"], "300Mi");
    assert_eq!(pod["status"]["initContainerStatuses"][0]["state"]["terminated"]["exitCode"], 0);
    let log = format!("cat /var/lib/kubelet/pods/{}/volumes/*empty-dir/log/skerry.log", pod["metadata"]["uid"]);
    assert!(rig.fleet.test.on_host(pod["spec"]["nodeName"].as_str().unwrap(), &log).contains("serving the API"));

    rig.install(json!({"alamedaAi": {"replicas": 0}, "serviceExposures": []}));
    let deployment = rig.get(OPTIMIZER);
    let template = &deployment["spec"]["template"];
    assert!(
        template["metadata"]["labels"]["team"].is_null() && template["spec"]["initContainers"].is_null(),
        "{template}"
    );
    assert!(rig.get("service/federatorai-rest-node-port -n federatorai").is_null());
    assert_eq!(deployment["spec"]["replicas"], 0);

    rig.kubectl(&format!("delete {SERVICE}"));
    assert_eq!(rig.kubectl("get alamedarecommendations -A -o name"), "");
    assert!(rig.get(OPTIMIZER).is_null() && rig.get("clusterrolebinding/skerry:optimizer").is_null());
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn what_keeps_it_from_running_is_named() {
    let rig = Rig::new("faults");
    rig.kubectl("create service clusterip federatorai-rest --tcp=80 -n federatorai");
    rig.apply_service(json!({"storages": [{"usage": "data", "type": "pvc", "size": "1Gi", "class": "normal"}]}));
    rig.wait_for_service("the Service federatorai-rest is not Skerry's");
    assert_eq!(rig.get("service/federatorai-rest -n federatorai")["spec"]["ports"][0]["port"], 80);
    rig.kubectl("delete service/federatorai-rest -n federatorai");
    rig.kubectl(&format!("annotate {SERVICE} nudge=1"));
    rig.wait_for_service("spec.storages[0]: the claim skerry-optimizer-data is not bound");

    rig.apply_service(json!({"env": env(&[("SKERRY_POLICY", "bold")])}));
    rig.wait_for_service("spec.env[2]: SKERRY_POLICY");
    rig.apply_service(json!({"enablePreloader": true, "env": env(&[("SKERRY_PRELOAD_CONFIGMAP", "absent")])}));
    let service = rig.wait_for_service("there is no ConfigMap absent");
    assert!(service["status"]["installationStatus"].is_null());
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn on_a_management_cluster_without_nodes_it_names_the_way_to_a_cluster() {
    let test = &Fleet::get().test;
    let metadata = json!({"name": "misplaced", "namespace": "default"});
    let api_version = "federatorai.containers.ai/v1alpha1";
    test.apply(&json!({"apiVersion": api_version, "kind": "AlamedaService", "metadata": metadata, "spec": {"version": "latest"}}));
    test.wait_for_message("alamedaservice/misplaced", "NoNodes", "--cluster");
    eventually("it is deleted", || test.try_kubectl(&["delete", "alamedaservice/misplaced"]));
}
