//! A fleet passes from one home to others, by backups that are cut short, stale and fresh.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::harness::{TestHome, workload_cluster};
use crate::slice::request;

const EDGE: &str = "workloadcluster/edge";
/// Differs after any restart of a service, and any change to what Skerry put on the machine.
const FOOTPRINT: &str = "systemctl show -p Id,InvocationID 'skerry-*' | sort; cat /etc/skerry/claim; ls /home
    find /etc/skerry /var/lib/skerry/stamps -type f -printf '%p %T@\\n' | sort";

fn slice(name: &str) -> Value {
    let spec = json!({"duration": "8h", "credentials": {"username": name}, "infrastructure": {"nodes": {"count": 1}}});
    request("SliceRequest", "ada", name, spec)
}

fn scale(test: &TestHome, nodes: u32, message: &str) {
    test.patch(EDGE, json!({"spec": {"nodePools": [{"name": "main", "nodeCount": nodes}]}}));
    test.wait_for_message(EDGE, "Ready", message);
}

#[test]
#[ignore = "slow: make test-full"]
fn a_fresh_backup_takes_over_without_a_restart_and_a_stale_or_truncated_one_changes_nothing() {
    let old = TestHome::new();
    let [stale, fresh, cut] = ["stale", "fresh", "cut"].map(|name| old.file(&format!("{name}.backup"), ""));
    old.run(&["up"]);
    old.run(&["tenant", "add", "ada", "--max-hosts", "1"]);
    old.add_hosts(&["a"]);
    let mut edge =
        workload_cluster("edge", json!({"controlPlane": {"nodeCount": 1, "sharedDeploymentPolicy": "ALLOWED"}}));
    edge["metadata"]["annotations"] = json!({"skerry.dev/compact": "true"});
    old.apply(&edge);
    old.wait_until_ready(EDGE);
    old.add_hosts(&["c"]);
    old.apply(&slice("first"));
    old.wait_until_ready("slr/first -n ada");
    old.add_hosts(&["b"]);
    old.run(&["backup", &stale]);

    // The fleet moves on: the cluster gains b, and c passes to another slice.
    scale(&old, 2, "2 nodes");
    old.kubectl(&["delete", "-n", "ada", "slr/first", "--timeout=10m"]);
    old.apply(&slice("second"));
    old.wait_until_ready("slr/second -n ada");
    let inside = old.kubectl_of("edge");
    let image = format!("--image={}", skerry_provision::image::SKERRY);
    inside.run(&["run", "talker", &image, "--", "probe", "serve", "hi"]);
    inside.run(&["wait", "--for=condition=Ready", "pod/talker", "--timeout=10m"]);
    old.run(&["backup", &fresh]);
    assert_eq!(fs::metadata(&fresh).unwrap().permissions().mode() & 0o777, 0o600);
    let lease = |test: &TestHome| {
        test.kubectl(&["get", "clusters", "-A", "-o", r"jsonpath={..metadata.annotations.skerry\.dev/lease-start}"])
    };
    let lease_start = lease(&old);
    old.management().down().unwrap();
    let footprint = || {
        let running = "jsonpath={.items[*].metadata.uid} {.items[*].spec.unschedulable} {..containerID}";
        let objects = inside.run(&["get", "nodes,pods", "-A", "-o", running]);
        (["a", "b", "c"].map(|host| old.on_host(host, FOOTPRINT)), objects)
    };
    let before = footprint();
    assert!(before.0[1].contains("InvocationID=") && before.1.contains("containerd://"), "{before:?}");

    let wrong = TestHome::new();
    let whole = fs::read(&fresh).unwrap();
    fs::write(&cut, &whole[..whole.len() - 100]).unwrap();
    assert!(wrong.try_run(&["restore", &cut]).unwrap_err().contains("cut short"));
    assert!(!wrong.home.path().exists());

    wrong.run(&["restore", &stale]);
    wrong.wait_for_message(EDGE, "StaleBackup", "b has joined");
    wrong.wait_for_message("slr/first -n ada", "StaleBackup", "c serves another cluster");
    wrong.wait_for("host/b", "ForeignClaim");
    assert!(wrong.try_run(&["restore", &fresh]).unwrap_err().contains("nothing was changed"));
    // Even the end of the slice that it knows leaves c to the one that it does not.
    wrong.kubectl(&["delete", "-n", "ada", "slr/first", "--timeout=10m"]);
    drop(wrong);
    assert_eq!(footprint(), before);

    let new = TestHome::new();
    new.run(&["restore", &fresh]);
    new.wait_for_message(EDGE, "Ready", "2 nodes");
    new.wait_until_ready("slr/second -n ada");
    assert!(new.run(&["restore", &fresh]).starts_with("Created 0 objects"));
    assert_eq!(footprint(), before);
    assert_eq!(new.run(&["kubeconfig", "edge"]), fs::read_to_string(&inside.kubeconfig).unwrap());
    assert!(!lease_start.is_empty() && lease(&new) == lease_start);
    assert_eq!(new.get("namespace/ada")["metadata"]["annotations"]["skerry.dev/max-hosts"], "1");

    // The new home is in charge: owners still own, and hosts are drained and cleaned.
    inside.run(&["delete", "pod/talker"]);
    new.kubectl(&["delete", "-n", "ada", "slr/second", "--timeout=10m"]);
    scale(&new, 1, "1 node");
    new.wait_for_claims("a");
    assert_eq!(["b", "c"].map(|host| old.on_host(host, "ls -d /etc/skerry 2>/dev/null || true")), [""; 2]);
}
