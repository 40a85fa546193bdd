//! Throughput between pods on two nodes with 1,000 NetworkPolicies that select them, beside none.
//!
//! Like the end-to-end tests, this needs root, a filled cache and a network with no route out; `make bench-policy` sees to that.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../tests/e2e/harness/mod.rs"]
mod harness;

use std::process::ExitCode;

use harness::{TestHome, eventually, workload_cluster};
use serde_json::json;

const TARGET: f64 = 0.9;
const POLICIES: u16 = 1000;
const ROUNDS: usize = 2;
const SAMPLES: usize = 3;

fn main() -> ExitCode {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a", "b"]);
    test.apply(&workload_cluster("c", json!({})));
    test.wait_until_ready("workloadcluster/c");
    let kubectl = test.kubectl_of("c");
    for node in ["a", "b"] {
        let place = json!({"spec": {"nodeName": node}}).to_string();
        kubectl.run(&[
            "run",
            node,
            "--image",
            skerry_provision::image::SKERRY,
            "--overrides",
            &place,
            "--",
            "probe",
            "echo",
        ]);
    }
    kubectl.run(&["wait", "--for=condition=Ready", "--timeout=5m", "pods", "--all"]);
    let server = kubectl.run(&["get", "pod", "b", "-o", "jsonpath={.status.podIP}"]);

    // Each has a peer and a port of its own, and only the last lets the client through.
    let policy = |at: u16| {
        let peers = json!([{"podSelector": {}}, {"ipBlock": {"cidr": format!("172.16.{}.{}/32", at / 256, at % 256)}}]);
        let ports = json!([{"port": 8080 + POLICIES - at}]);
        let spec = json!({"podSelector": {}, "ingress": [{"from": peers, "ports": ports}], "egress": [{"to": peers, "ports": ports}]});
        json!({"apiVersion": "networking.k8s.io/v1", "kind": "NetworkPolicy", "metadata": {"name": format!("p{at:04}")}, "spec": spec})
    };
    let list = json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter((1..=POLICIES).map(policy))});
    let list = test.file("policies.json", list);
    let measure = |jumps: u16| {
        for node in ["a", "b"] {
            let count = || test.on_host(node, "nft list ruleset | grep -c 'jump .*gress-policy' || true");
            eventually("the rules are loaded", || Some(count()).filter(|it| *it == jumps.to_string()).ok_or(()));
        }
        [(); SAMPLES].map(|()| {
            let said =
                kubectl.run(&["exec", "a", "--", "/skerry", "probe", "measure", &format!("{server}:8080"), "--for=4s"]);
            said.split(' ').nth(4).unwrap().parse::<f64>().unwrap()
        })
    };
    let (mut without, mut with) = (Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        without.extend(measure(0));
        kubectl.run(&["create", "--validate=false", "-f", &list]);
        with.extend(measure(2 * POLICIES));
        kubectl.run(&["delete", "--raw", "/apis/networking.k8s.io/v1/namespaces/default/networkpolicies"]);
    }

    println!("Mbit/s with no policy: {without:?}\nWith {POLICIES}: {with:?}");
    let [without, with] = [&mut without, &mut with].map(|samples| {
        samples.sort_by(f64::total_cmp);
        samples[samples.len() / 2]
    });
    let (ratio, is_met) = (with / without, with / without >= TARGET);
    println!(
        "{}: {with} against {without} is {ratio:.2} times as much; at least {TARGET}",
        if is_met { "met" } else { "MISSED" }
    );
    if is_met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
