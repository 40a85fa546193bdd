//! Each field of a WorkloadCluster in effect on sandbox hosts.

use std::net::Ipv4Addr;

use jiff::{Timestamp, ToSpan};
use nix::sys::signal::Signal;
use serde_json::{Value, json};
use skerry_api::keys::annotation;
use skerry_api::skerry::{Host, Phase};
use skerry_api::tna::NF_WORKLOAD;
use skerry_local::management::Component;

use crate::fields::buildable;
use crate::harness::{Kubectl, TestHome, eventually, output, send_signal, workload_cluster};
use crate::sites::site;

const EDGE: &str = "workloadcluster/edge";
const GRACE_SECONDS: i64 = 45;

struct Edge {
    test: TestHome,
    /// The admin user's.
    kubectl: Kubectl,
}

impl Edge {
    #[track_caller]
    fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.kubectl.try_line(&format!("get {object} -o json")).unwrap()).unwrap()
    }

    fn scale(&self, count: u32, grace: i64) {
        self.test.patch(EDGE, json!({"spec": {"nodePools": [pool(count, grace)]}}));
    }

    fn grace_start(&self) -> Option<Timestamp> {
        let membership = serde_json::from_value::<Host>(self.test.get("host/c")).unwrap().membership();
        membership.since.filter(|_| membership.phase == Phase::Draining)
    }
}

fn pool(count: u32, grace: i64) -> Value {
    json!({"name": "Radio!", "nodeCount": count, "labels": {"role": "du"}, "scaleDownGracePeriodSeconds": grace})
}

#[test]
#[ignore = "builds a cluster of its own"]
fn every_field_is_in_effect_and_a_network_function_gets_its_whole_grace_period() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a", "b", "c"]);
    test.apply(&site("volos-edge", &["a", "b", "c"], json!({})));
    let (mut object, address) = (buildable("edge"), test.on_subnet("a", 210));
    let spec = &mut object["spec"];
    spec["externalLoadBalancerIpv4AddressPools"] = json!([format!("{address}-{}", test.on_subnet("a", 212))]);
    spec["controlPlane"]["endpoint"] = json!(test.on_subnet("a", 200));
    spec["nodePools"][0] = pool(2, 0);
    test.apply(&object);
    test.wait_until_ready(EDGE);
    let kubeconfig = test.file("ops.kubeconfig", test.run(&["kubeconfig", "edge", "--user", "ops@example.org"]));
    let edge = Edge { test, kubectl: Kubectl { kubeconfig } };

    fields_are_in_effect(&edge, address);
    the_grace_period_outlasts_a_restart_and_can_be_called_off(&edge);

    edge.test.patch(EDGE, json!({"spec": {"adminUser": "dev@example.org"}}));
    eventually("the former admin is refused", || match edge.kubectl.try_line("get nodes") {
        Err(refusal) if refusal.contains("Forbidden") => Ok(()),
        other => Err(other),
    });
    let refusal = edge.test.try_run(&["kubeconfig", "edge", "--user", "nobody@example.org"]).unwrap_err();
    assert!(refusal.contains("has no kubeconfig for nobody@example.org"), "{refusal}");

    // The host that left is free for a neighbour, which must keep to addresses of its own.
    let mut neighbour = compact("neighbour");
    neighbour["spec"]["externalLoadBalancerIpv4AddressPools"] = json!([edge.test.on_subnet("a", 212)]);
    edge.test.apply(&neighbour);
    edge.test.wait_for_message("workloadcluster/neighbour", "AddressesTaken", "skerry-system/edge");
}

fn fields_are_in_effect(edge: &Edge, address: Ipv4Addr) {
    assert_eq!(
        edge.kubectl.try_line("auth whoami -o jsonpath={.status.userInfo.username}").unwrap(),
        "ops@example.org"
    );
    let node = edge.get("node/b");
    let (labels, range) = (&node["metadata"]["labels"], node["spec"]["podCIDR"].as_str().unwrap());
    assert!(range.starts_with("10.244.") && range.ends_with("/26"), "{range}");
    assert_eq!(node["status"]["capacity"]["pods"], "30");
    let topology = ["role", "topology.kubernetes.io/region", "topology.kubernetes.io/zone"].map(|key| &labels[key]);
    assert_eq!(json!(topology), json!(["du", "lab", "volos-edge"]));
    assert_eq!(edge.get("node/a")["spec"].get("taints"), None);
    assert_eq!(edge.get("service/kubernetes")["spec"]["clusterIP"], "10.96.0.1");
    assert_eq!(edge.test.get("cluster/edge -n skerry-system")["metadata"]["labels"]["team"], "ran");
    edge.kubectl.try_line("get nodes --tls-server-name=203.0.113.7").unwrap();
    assert!(edge.kubectl.try_line("get nodes --tls-server-name=203.0.113.8").unwrap_err().contains("certificate"));

    let status = edge.test.get(EDGE)["status"].take();
    assert_eq!(status["endpoint"], json!(edge.test.on_subnet("a", 200)));
    assert!(status["maintenance"].to_string().contains("T12:00:00Z"), "{status}");
    let ignored =
        status["conditions"].as_array().unwrap().iter().find(|condition| condition["type"] == "FieldsIgnored");
    let paths =
        ignored.unwrap()["message"].as_str().unwrap().split("; ").filter_map(|field| Some(field.split_once(": ")?.0));
    assert_eq!(
        Vec::from_iter(paths),
        ["spec.VPC", "spec.gdceVPNConnectionName", "spec.vpnLabels", "spec.targetVersion"]
    );

    let (image, on_c) = (skerry_provision::image::SKERRY, json!({"spec": {"nodeName": "c"}}));
    let run = format!("run upf --image={image} --labels={NF_WORKLOAD}=upf --overrides={on_c} -- probe serve hello");
    edge.kubectl.try_line(&run).unwrap();
    edge.kubectl.try_line("expose pod/upf --type=LoadBalancer --port=80 --target-port=8080").unwrap();
    let answer = eventually("the Service answers on the pool's first address", || {
        output(edge.test.command().args(["probe", "get", &format!("{address}:80")]))
    });
    assert_eq!(answer, "hello");
}

fn the_grace_period_outlasts_a_restart_and_can_be_called_off(edge: &Edge) {
    let is_cordoned = || edge.get("node/c")["spec"]["unschedulable"] == true;
    edge.scale(1, 3600);
    edge.test.wait_for_message(EDGE, "GracePeriod", "c: cordoned");
    assert!(is_cordoned());
    edge.scale(2, 3600);
    edge.test.wait_for_message(EDGE, "Ready", "3 nodes");
    assert_eq!((is_cordoned(), edge.grace_start()), (false, None));

    let asked = Timestamp::now();
    edge.scale(1, GRACE_SECONDS);
    edge.test.wait_for_message(EDGE, "GracePeriod", "default/upf");
    let start = edge.grace_start().unwrap();
    assert!(start >= asked);
    send_signal(edge.test.management().pid(Component::Operator), Signal::SIGKILL);
    let mut recorded = start;
    eventually("the pod is evicted", || {
        let get = "get pod/upf --ignore-not-found -o jsonpath={.metadata.name}{.metadata.deletionTimestamp}";
        if edge.kubectl.try_line(get).unwrap() != "upf" {
            return Ok(());
        }
        recorded = edge.grace_start().unwrap_or(recorded);
        Err("it runs")
    });
    assert_eq!(recorded, start);
    assert!(Timestamp::now() >= start + GRACE_SECONDS.seconds());
    edge.test.wait_for_message(EDGE, "Ready", "2 nodes");
    assert_eq!(edge.test.get(EDGE)["spec"]["nodePools"][0].get("scaleDownTimestamp"), None);
}

pub fn compact(name: &str) -> Value {
    let control_plane = json!({"nodeCount": 1, "sharedDeploymentPolicy": "ALLOWED"});
    let pool = json!({"name": "main", "nodeCount": 1, "labels": {"role": "du"}});
    let mut object = workload_cluster(name, json!({"controlPlane": control_plane, "nodePools": [pool]}));
    object["metadata"]["annotations"] = json!({annotation::COMPACT: "true"});
    object
}

#[test]
#[ignore = "builds a cluster of its own"]
fn a_compact_cluster_runs_its_pools_pods_on_a_single_host() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a"]);
    test.apply(&compact("edge"));
    test.wait_for_message(EDGE, "Ready", "1 node");
    let edge = Edge { kubectl: test.kubectl_of("edge"), test };
    let (image, in_pool) = (skerry_provision::image::SKERRY, json!({"spec": {"nodeSelector": {"role": "du"}}}));
    eventually("a pod is admitted", || {
        edge.kubectl.try_line(&format!("run du --image={image} --overrides={in_pool} -- probe serve hello"))
    });
    edge.kubectl.try_line("wait --for=condition=Ready pod/du --timeout=10m").unwrap();

    edge.test.patch(EDGE, json!({"spec": {"location": "elsewhere", "clusterIPv4CIDR": ["10.8.0.0/16"]}}));
    edge.test.wait_for_message(EDGE, "InvalidSpec", "spec.location: cannot change");
    assert_eq!(edge.kubectl.try_line("exec du -- /skerry probe get 127.0.0.1:8080").unwrap(), "hello");
    edge.test.patch(EDGE, json!({"spec": compact("edge")["spec"]}));
    edge.test.wait_until_ready(EDGE);
}
