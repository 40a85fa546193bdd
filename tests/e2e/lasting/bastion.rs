//! Hosts that only a bastion can reach, and what must never be wiped.

use serde_json::json;

use super::{CLUSTER, cluster, cut_off, watchful};
use crate::harness::TestHome;
use crate::host::{ALLOW_SUDO, as_strangers};

#[test]
#[ignore = "builds a cluster of its own"]
fn behind_a_bastion_a_cluster_is_built_scaled_and_used_and_outlives_its_objects() {
    let test = TestHome::new();
    test.run(&["up", "--gateway", "127.0.0.9"]);
    test.add_hosts(&["gate", "a", "b"]);
    let config = as_strangers(&test, &["gate", "a", "b"]);
    cut_off(&test, &["a", "b"]);
    let login = |host| format!("ops@{}", test.address_of(host));
    ["a", "b"].iter().for_each(|host| drop(test.on_host(host, ALLOW_SUDO)));
    test.run(&["host", "add", "-F", &config, "--jump", &login("gate"), &login("a"), &login("b")]);

    test.apply(&cluster(json!({"kubernetes": {}, "controlPlane": {"schedulable": true}})));
    test.wait_until_ready(CLUSTER);
    test.patch(CLUSTER, json!({"spec": {"pools": [{"name": "main", "count": 1}]}}));
    test.wait_for_message(CLUSTER, "Ready", "2 nodes");
    test.run(&["--cluster", "c", "apply", "--wait", "-f", concat!(env!("CARGO_MANIFEST_DIR"), "/examples/hello.yaml")]);
    let answer =
        test.run(&["--cluster", "c", "kubectl", "exec", "deploy/caller", "--", "/skerry", "probe", "get", "hello:80"]);
    assert!(answer.starts_with("Hello from a pod"), "{answer}");
    assert_eq!(test.kubectl_of("c").run(&["get", "nodes", "-o", "name"]), "node/a\nnode/b");

    let running = || {
        ["a", "b"].map(|host| {
            test.on_host(host, "cat /etc/skerry/claim; systemctl show -p MainPID 'skerry-*' | sort; pgrep pause")
        })
    };
    let before = running();
    test.kubectl(&["delete", "namespace", "skerry-system", "--timeout=10m"]);
    test.wait_for("host/a", "NoKey");
    test.kubectl(&["delete", "crd", "clusters.skerry.dev", "hosts.skerry.dev", "--timeout=10m"]);
    assert_eq!(running(), before);
}

#[test]
fn a_dead_host_is_quarantined_and_one_under_another_claim_is_never_wiped() {
    let test = watchful();
    test.run(&["up"]);
    test.add_hosts(&["dead", "taken"]);
    let spec = json!({"pools": [{"name": "main", "count": 2}], "accounts": [{"name": "ada"}]});
    test.apply(&cluster(spec));
    test.wait_until_ready(CLUSTER);
    test.run(&["sandbox", "stop", "dead"]);
    test.on_host("taken", "echo another >/etc/skerry/claim");
    test.kubectl(&["delete", "cluster/c", "-n", "skerry-system", "--timeout=10m"]);
    test.wait_for_message("host/dead", "Quarantined", "cannot reach");
    test.wait_for_message("host/taken", "Quarantined", "says another");
    assert_eq!(test.claimed_hosts(), "dead taken");

    test.run(&["sandbox", "start", "dead"]);
    test.wait_for_claims("taken");
    test.on_host("dead", "test ! -e /home/ada -a ! -e /etc/skerry");
    test.on_host("taken", "test -d /home/ada");

    // Deleting the CRD sweeps the Cluster away, and leaves its machine alone.
    test.apply(&cluster(json!({"pools": [{"name": "main", "count": 1}], "accounts": [{"name": "ada"}]})));
    test.wait_until_ready(CLUSTER);
    test.kubectl(&["delete", "crd", "clusters.skerry.dev", "--timeout=10m"]);
    test.wait_for_message("host/dead", "Orphaned", "is left as it is");
    test.on_host("dead", "test -d /home/ada");
}
