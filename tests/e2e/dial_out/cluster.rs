//! A cluster behind the NAT.

use serde_json::json;

use super::{heals, paste};
use crate::harness::{TestHome, eventually};

const CLUSTER: &str = "cluster/c";

#[test]
#[ignore = "builds a cluster of its own"]
fn a_cluster_is_built_used_and_upgraded_and_outlasts_a_cut_link_and_a_new_address() {
    let test = TestHome::new();
    test.run(&["sandbox", "add", "--nat", "a", "b"]);
    test.run(&["up"]);
    for host in ["a", "b"] {
        paste(&test, host, &test.run(&["host", "invite"])).unwrap();
    }
    let pools = json!([{"name": "main", "count": 1}]);
    let spec = json!({"kubernetes": {"version": "1.33"}, "controlPlane": {"schedulable": true}, "pools": pools});
    test.apply(&json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": "c"}, "spec": spec}));
    test.wait_for_message(CLUSTER, "Ready", "2 nodes");

    let kubectl = test.kubectl_of("c");
    test.run(&["--cluster", "c", "apply", "--wait", "-f", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/hello.yaml")]);
    kubectl.run(&["wait", "--for=condition=Available", "deploy", "--all", "--timeout=10m"]);
    let call = ["exec", "deploy/caller", "--", "/skerry", "probe", "get", "hello:80"];
    eventually("a pod answers", || kubectl.try_run(&call));
    assert!(test.run(&[&["--cluster", "c", "kubectl"], &call[..]].concat()).starts_with("Hello from a pod"));
    assert!(test.run(&["logs", "--host", "a", "kubelet"]).contains("kubelet"));

    let ask = || kubectl.try_run(&["get", "nodes", "--request-timeout=2s"]);
    let running = || kubectl.run(&["get", "nodes,pods", "-A", "-o", "jsonpath={..metadata.uid} {..containerID}"]);
    let is_whole = || {
        ["host/a", "host/b", CLUSTER].iter().for_each(|object| test.wait_until_ready(object));
        ask()
    };
    let before = running();
    test.run(&["sandbox", "uplink", "cut"]);
    for host in ["host/a", "host/b"] {
        test.wait_for_message(host, "Unreachable", "dials out");
    }
    assert!(ask().is_err());
    test.run(&["sandbox", "uplink", "restore"]);
    heals("with the link back, Hosts and Cluster are Ready and kubectl answers", is_whole);

    let links = || ["a", "b"].map(|host| test.on_host(host, "journalctl -u dial-skerry | grep -c connected"));
    let earlier = links();
    test.run(&["sandbox", "uplink", "renumber"]);
    heals("at a new address, both have dialled again and kubectl answers", || {
        let is_new = links().iter().zip(&earlier).all(|(now, earlier)| now != earlier);
        if is_new { is_whole() } else { Err("an old link".into()) }
    });
    assert_eq!(running(), before);

    test.patch(CLUSTER, json!({"spec": {"kubernetes": {"version": "1.34"}}}));
    test.wait_for_message(CLUSTER, "Ready", "Kubernetes 1.34");
    let versions = kubectl.run(&["get", "nodes", "-o", "jsonpath={..kubeletVersion}"]);
    assert_eq!(versions.matches("v1.34.").count(), 2, "{versions}");
    eventually("a pod answers", || kubectl.try_run(&call));
}
