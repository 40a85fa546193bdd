//! This binary takes over a home and a backup that an earlier one made, while their clusters run.

use std::path::PathBuf;

use serde_json::{Value, json};
use skerry_api::skerry::CONTROL_PLANE_ROLE;

use crate::harness::{Kubectl, TestHome, eventually, shell, window_in_hours};
use crate::lasting::database::Database;

const PRESENT: &str = env!("CARGO_BIN_EXE_skerry");
const EDGE: &str = "cluster/edge";
const PLAIN: &str = "cluster/plain";
const NODES: [&str; 2] = ["a", "b"];
const MACHINE: &str = "c";
/// When the host's systemd started, and each of Skerry's units.
const STARTS: &str = "cut -d' ' -f22 /proc/1/stat
    systemctl show -p Id,InvocationID,ExecMainStartTimestampMonotonic 'skerry-*' | sort";

fn earlier_binary() -> PathBuf {
    let remedy = "run `make test-takeover`, which builds it";
    let path = std::env::var_os("SKERRY_EARLIER");
    let path = path.unwrap_or_else(|| panic!("SKERRY_EARLIER must name the earlier binary; {remedy}"));
    std::fs::canonicalize(&path).unwrap_or_else(|error| panic!("SKERRY_EARLIER is {path:?}: {error}; {remedy}"))
}

fn cluster(name: &str, spec: Value) -> Value {
    json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": name}, "spec": spec})
}

/// The UID and restart counts of each pod, but for those with which the operator tests a node.
fn pods(kubectl: &Kubectl) -> Vec<String> {
    let columns = "custom-columns=:metadata.name,:metadata.uid,:status.containerStatuses[*].restartCount";
    let listed = kubectl.run(&["get", "pods", "-A", "--no-headers", "-o", columns]);
    let lasting = listed.lines().filter(|line| !line.starts_with("skerry-probe-"));
    lasting.map(|line| Vec::from_iter(line.split_whitespace()).join(" ")).collect()
}

/// Only the present operator has an update for the nodes, so this also shows that it has reconciled the Cluster.
#[track_caller]
fn wait_until_ready_with_an_update_pending(test: &TestHome) {
    test.wait_for(EDGE, "WaitingForWindow");
    test.kubectl(&["wait", "--for=condition=Ready", EDGE, "--timeout=10m"]);
    assert!(test.get(EDGE)["status"]["maintenance"]["waiting"].is_string());
}

#[test]
#[ignore = "needs an earlier binary: make test-takeover"]
fn an_earlier_home_and_its_backup_are_taken_over_and_nothing_restarts_outside_the_window() {
    let mut home = TestHome::new();
    home.use_binary(earlier_binary());
    home.run(&["up"]);
    home.add_hosts(&NODES);
    let one_worker = json!([{"name": "main", "count": 1}]);
    home.apply(&cluster("edge", json!({"kubernetes": {}, "pools": one_worker, "maintenance": window_in_hours(48)})));
    home.wait_until_ready(EDGE);
    home.add_hosts(&[MACHINE]);
    home.apply(&cluster("plain", json!({"pools": one_worker, "accounts": [{"name": "ada"}]})));
    home.wait_until_ready(PLAIN);
    home.on_host(MACHINE, "echo notes >/home/ada/file");
    let inside = home.kubectl_of("edge");
    let worker = inside.run(&[
        "get",
        "nodes",
        "-l",
        &format!("!{CONTROL_PLANE_ROLE}"),
        "-o",
        "jsonpath={.items[0].metadata.name}",
    ]);
    let database = Database::start(&home, &inside, &worker);
    inside.run(&["wait", "--for=condition=Available", "deployments", "--all", "-A", "--timeout=10m"]);
    let backup = home.file("earlier.backup", "");
    home.run(&["backup", &backup]);

    let footprint =
        |home: &TestHome| ([NODES[0], NODES[1], MACHINE].map(|host| home.on_host(host, STARTS)), pods(&inside));
    let before = footprint(&home);
    assert!(before.0[..2].iter().all(|starts| starts.contains("Id=skerry-kubelet.service")), "{before:?}");
    assert!(before.1.iter().any(|pod| pod.starts_with("db-0 ")), "{before:?}");
    let assert_untouched = |home: &TestHome| {
        assert_eq!(footprint(home), before);
        database.assert_untouched(home, &inside);
        assert_eq!(home.on_host(MACHINE, "cat /home/ada/file"), "notes");
    };

    // `skerry down` would also cut the sandbox hosts' power, which it does to no real machine.
    home.management().down().unwrap();
    home.use_binary(PRESENT.into());
    home.run(&["up"]);
    wait_until_ready_with_an_update_pending(&home);
    // Without an edit, Ready could still be the earlier operator's word.
    home.patch(PLAIN, json!({"spec": {"accounts": [{"name": "ada"}, {"name": "grace"}]}}));
    home.wait_until_ready(PLAIN);
    home.on_host(MACHINE, "id grace");
    assert_eq!(home.claimed_hosts(), "a b c");
    assert_untouched(&home);

    home.management().down().unwrap();
    let restored = TestHome::new();
    restored.run(&["restore", &backup]);
    wait_until_ready_with_an_update_pending(&restored);
    restored.wait_until_ready(PLAIN);
    assert_eq!(restored.claimed_hosts(), "a b c");
    assert_untouched(&home);

    restored.patch(EDGE, json!({"spec": {"maintenance": window_in_hours(-1)}}));
    let present = shell(&format!("sha256sum <'{PRESENT}'"));
    for node in NODES {
        eventually(&format!("{node} has the present agent"), || {
            let agent =
                home.try_run(&["sandbox", "exec", node, "--", "sh", "-c", "sha256sum </opt/skerry/agent/skerry"])?;
            if agent == present { Ok(()) } else { Err(agent) }
        });
    }
    restored.wait_until_ready(EDGE);
    assert!(restored.get(EDGE)["status"]["maintenance"]["waiting"].is_null());
    assert!(restored.get(EDGE)["status"]["components"]["etcd"].as_str().unwrap().starts_with("3.5."));
    assert!(home.home.path().join("plane/etcd-3.4.16/member").exists());
    inside.run(&["wait", "--for=condition=Available", "apiservice/v1beta1.metrics.k8s.io", "--timeout=5m"]);
    let (starts, _) = footprint(&home);
    assert!(starts[0] != before.0[0] && starts[1] != before.0[1], "a node restarted no service: {starts:?}");
    assert_eq!(starts[2], before.0[2]);
    let updated = Database::running(&inside);
    assert_eq!((&updated.node, &updated.folder), (&database.node, &database.folder));
    updated.assert_untouched(&home, &inside);
    assert_eq!(home.on_host(MACHINE, "cat /home/ada/file"), "notes");
}
