//! Each power kind in a cluster: what it does to the nodes, and what its status says.

use std::fs;

use serde_json::{Value, json};

use super::{FRUGAL, ORIGINAL, delete_all_objects, edge, pinned};
use crate::harness::{EDGE, Fleet, TunedNode, eventually};
use crate::reference::reference;

fn put(node: &TunedNode, kind: &str, name: &str, spec: Value) -> String {
    let metadata = json!({"name": name, "namespace": "intel-power"});
    let object = json!({"apiVersion": "power.intel.com/v1", "kind": kind, "metadata": metadata, "spec": spec});
    node.kubectl.run(&["apply", "-f", &node.test.file("power-object.json", object)]);
    node.object(&format!("{kind}/{name}"))
}

fn ignored(node: &TunedNode, object: &str) -> String {
    node.test.wait_until_ready(object);
    let conditions = node.test.get(object)["status"]["conditions"].take();
    let ignored = conditions.as_array().unwrap().iter().find(|condition| condition["type"] == "FieldsIgnored");
    ignored.unwrap_or_else(|| panic!("{conditions}"))["message"].as_str().unwrap().to_owned()
}

#[test]
fn what_is_wrong_is_named_in_status_and_harms_nothing_else() {
    let (_turn, node) = pinned();
    let test = node.test;
    node.apply(EDGE);

    let upside_down = put(&node, "PowerProfile", "upside-down", json!({"name": "a", "min": 2000, "max": 1000}));
    test.wait_for_message(&upside_down, "InvalidSpec", "spec.max: 1000 MHz is below min");
    let exclusive = |profile, cpu| json!({"name": "a", "powerProfile": profile, "workloadNodes": {"name": node.name, "cpuIds": [cpu]}});
    let orphan = put(&node, "PowerWorkload", "orphan", exclusive("absent", 1));
    test.wait_for_message(&orphan, "Refused", &format!("on {}: there is no PowerProfile named absent", node.name));
    let message = ignored(&node, &put(&node, "PowerWorkload", "beyond", exclusive("performance", 9999)));
    assert!(message.contains(node.name) && message.contains("9999") && message.contains("not on this"), "{message}");
    let message = ignored(&node, &put(&node, "CStates", node.name, json!({"sharedPoolCStates": {"C9": false}})));
    assert!(message.contains("C9") && message.contains("there are POLL, C1, C1E, C6"), "{message}");
    let rival =
        put(&node, "PowerWorkload", "zealous", json!({"name": "a", "allCores": true, "powerProfile": "performance"}));
    test.wait_for_message(&rival, "Refused", "PowerWorkload shared came first");
    test.wait_for_message(&put(&node, "Uncore", "nobody", json!({})), "NoMatchingNode", "no node is named nobody");

    let metadata = json!({"name": node.name});
    let astray = json!({"apiVersion": "power.intel.com/v1", "kind": "Uncore", "metadata": metadata, "spec": {}});
    node.kubectl.run(&["apply", "-f", &test.file("astray.json", astray)]);
    let astray = node.kubectl.object(&format!("uncore/{}", node.name));
    test.wait_for_message(&astray, "WrongNamespace", "only in the namespace intel-power");
    node.kubectl.run(&["delete", "uncore", node.name]);

    node.create_pod("burstable", "32Mi");
    eventually("the pod is told", || {
        let events = node.kubectl.run(&["events", "--for=pod/burstable", "--types=Warning"]);
        if events.contains("its pod is not Guaranteed") { Ok(()) } else { Err(events) }
    });
    node.kubectl.run(&["delete", "pod", "burstable"]);

    node.wait_for_settings(edge(None));
    let shared = node.object("powerworkload/shared");
    test.wait_for_message(&shared, "Ready", "in force on 3 nodes (3 simulated)");
    assert_eq!(test.get(&shared)["status"]["node:"], [Fleet::CONTROL_PLANE, Fleet::GENERAL, Fleet::PINNED].join(","));
    delete_all_objects(&node);
}

#[test]
fn the_workloads_of_two_nodes_leave_each_other_alone() {
    let (_turn, node) = pinned();
    let other = TunedNode { name: Fleet::GENERAL, kubectl: node.kubectl.clone(), ..node };
    put(&node, "PowerProfile", "frugal", json!({"name": "a", "epp": "balance_power", "maxPercent": 50}));
    put(&node, "PowerProfile", "slow", json!({"name": "a", "epp": "power", "min": 900, "max": 1000}));
    for (name, profile) in [(node.name, "frugal"), (other.name, "slow")] {
        let selector = json!({"kubernetes.io/hostname": name});
        let spec = json!({"name": "a", "allCores": true, "powerProfile": profile, "powerNodeSelector": selector});
        node.test.wait_for_message(&put(&node, "PowerWorkload", name, spec), "Ready", "on 1 node");
    }
    node.wait_for_settings(|_| FRUGAL);
    other.wait_for_settings(|_| "900000 1000000 power 0");

    node.kubectl.run(&["delete", "powerworkload", other.name, "-n", "intel-power"]);
    other.wait_for_settings(|_| ORIGINAL);
    node.wait_for_settings(|_| FRUGAL);
    delete_all_objects(&node);
}

#[test]
fn the_examples_of_kubernetes_power_manager_work_on_a_node() {
    let Some(examples) = reference("reference/examples/power") else { return };
    let (_turn, node) = pinned();
    let adaptations = [
        ("node-1", node.name),
        ("feature.node.kubernetes.io/power-node: \"true\"", "skerry.dev/pool: pinned"),
        ("[0, 1]", "[0]"),
        ("[ 0,1 ]", "[0]"),
        ("\"5\"", "\"1\""),
        ("\"2\"", "\"1\""),
        // No registry can be reached.
        ("image: ubuntu", &format!("image: {}", skerry_provision::image::SKERRY)),
        (r#"[ "/bin/sh" ]"#, "[/skerry]"),
        (r#"[ "-c", "sleep 15000" ]"#, "[probe, serve, hello]"),
    ];
    let example = |name: &str| {
        let path = examples.join(format!("example-{name}.yaml"));
        let adapt = |text: String, (from, to): &(&str, &str)| text.replace(from, to);
        node.test.file(&format!("{name}.yaml"), adaptations.iter().fold(fs::read_to_string(path).unwrap(), adapt))
    };
    let all_but_0 = |values| move |cpu| if cpu == 0 { ORIGINAL } else { values };

    for name in ["powerconfig", "shared-profile", "shared-workload", "uncore"] {
        node.apply(&example(name));
    }
    node.wait_for_settings(all_but_0("1000000 1000000 power 0"));
    assert_eq!(node.shell("cat intel_uncore_frequency/*/m*_freq_khz"), "2400000\n1500000");
    let profiles =
        node.kubectl.run(&["get", "powerprofiles", "-n", "intel-power", "-o", "jsonpath={.items[*].spec.name}"]);
    assert_eq!(profiles, "balance-performance balance-power performance shared");

    node.kubectl.run(&["apply", "-f", &example("pod")]);
    node.wait_for_phase("example-power-pod", "Running");
    let cpu = node.cpu_of("example-power-pod");
    eventually("its CPU is tuned", || {
        node.settings()[&cpu].starts_with("3400000 3600000 perf").then_some(()).ok_or(())
    });
    node.kubectl.run(&["delete", "pod", "example-power-pod"]);

    node.apply(&example("cstates"));
    assert_eq!(node.shell("cat cpu[01]/cpuidle/state3/disable"), "0\n1");

    node.apply(&example("timeofday"));
    eventually("the entry in force has set the shared pool", || {
        let profile = node.test.get(&node.object(&format!("timeofday/{}", node.name)))["status"]["powerProfile"].take();
        let range = if profile == "shared" { "1000000 1000000" } else { "2000000 2200000" };
        if node.settings()[&1].starts_with(range) { Ok(()) } else { Err(profile) }
    });
    delete_all_objects(&node);
    assert_eq!(node.shell("cat intel_uncore_frequency/*/m*_freq_khz"), "2400000\n800000");
}
