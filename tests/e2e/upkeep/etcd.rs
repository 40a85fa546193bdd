//! Leaving etcd 3.4.

use serde_json::json;

use super::{CHILD, LAB, condition, open_window, restore, settle, snapshots, take_snapshot};
use crate::harness::{TestHome, eventually, window_in_hours, workload_cluster};

const PINS: &str = include_str!("../../../crates/provision/src/artifacts/pins.txt");

#[test]
#[ignore = "builds a cluster of its own"]
fn a_home_a_cluster_and_a_snapshot_from_etcd_3_4_move_on_by_themselves_with_nothing_lost() {
    let mut test = TestHome::new();
    let old = PINS.lines().find(|line| line.contains("etcd-3.4.16")).unwrap();
    test.set_env("SKERRY_PINS", test.file("pins.txt", format!("# skerry-pins 1\n{old}\n")));
    test.run(&["up"]);
    test.add_hosts(&["a", "b", "c"]);
    let control_plane = json!({"nodeCount": 3, "sharedDeploymentPolicy": "ALLOWED"});
    let mut lab =
        workload_cluster("lab", json!({"controlPlane": control_plane, "maintenancePolicy": window_in_hours(48)}));
    lab["metadata"]["annotations"] = json!({"skerry.dev/compact": "true"});
    test.apply(&lab);
    settle(&test, "Ready", "3 nodes");
    let supported = condition(&test.get(LAB), "Supported");
    assert!(supported["reason"] == "UnsafeEtcd" && supported.to_string().contains("can lose writes"), "{supported}");
    let kubectl = test.kubectl_of("lab");
    kubectl.try_line("create secret generic early --from-literal=a=b").unwrap();
    let early = take_snapshot(&test);
    kubectl.try_line("create secret generic late --from-literal=a=b").unwrap();

    test.management().down().unwrap();
    test.file("pins.txt", "# skerry-pins 1\n");
    test.run(&["up"]);
    assert!(test.home.path().join("plane/etcd-3.4.16/member/snap/db").exists());
    assert!(!test.management().has_unsafe_etcd().unwrap());
    test.wait_for_message(CHILD, "WaitingForWindow", "the upgrade to etcd 3.5.");
    let ask = "cd /etc/skerry/etcd; curl -sS --cacert ca.crt --cert member.crt --key member.key https://127.0.0.1:2379/version";
    let all_run = |minor: &str| {
        let answers = ["a", "b", "c"].map(|host| test.on_host(host, ask));
        if answers.iter().all(|answer| answer.matches(minor).count() == 2) { Ok(()) } else { Err(answers) }
    };
    all_run("\"3.4.").unwrap();
    let before = snapshots(&test).len();

    open_window(&test);
    settle(&test, "Ready", "3 nodes");
    eventually("the members agree on their version", || all_run("\"3.5."));
    assert_eq!(snapshots(&test).len(), before + 1);
    assert_eq!(condition(&test.get(LAB), "Supported")["reason"], "EndOfLife");
    kubectl.try_line("get secrets early late").unwrap();

    restore(&test, &kubectl, &early);
    assert_eq!(kubectl.try_line("get secrets -o name").unwrap(), "secret/early");
    eventually("the members run the same version as before", || all_run("\"3.5."));
}
