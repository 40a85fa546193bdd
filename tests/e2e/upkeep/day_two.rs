//! Each row of the guide's table, on one WorkloadCluster.

use std::collections::BTreeSet;

use nix::sys::signal::Signal;
use serde_json::json;
use skerry_local::HostOptions;

use super::{CHILD, LAB, edit, open_window, restore, settle, take_snapshot};
use crate::harness::{Kubectl, TestHome, eventually, send_signal, shell, window_in_hours, workload_cluster};

type Row = (&'static str, fn(&mut TestHome));

const ROWS: [Row; 12] = [
    ("Grow or shrink a cluster", |test| {
        test.add_hosts(&["c"]);
        for (count, nodes) in [(2, "3 nodes"), (1, "2 nodes")] {
            test.apply(&lab(count));
            settle(test, "Ready", nodes);
        }
        test.wait_for_claims("a b");
    }),
    ("Keep restarts to the night", |test| {
        edit(test, json!({"maintenancePolicy": window_in_hours(48), "kubernetesVersion": "1.34"}));
        settle(test, "WaitingForWindow", "the upgrade to 1.34");
        assert_eq!(test.get(LAB)["status"]["version"], "1.33.4");
    }),
    ("Upgrade Kubernetes", |test| {
        open_window(test);
        settle(test, "Ready", "Kubernetes 1.34");
    }),
    ("Upgrade Skerry", |test| {
        // `skerry down` would also cut the sandbox hosts' power, which it does to no real machine.
        test.management().down().unwrap();
        test.use_another_build();
        test.run(&["up"]);
        let check = "tail -c 13 /opt/skerry/agent/skerry | grep -q 'another build'";
        eventually("the worker has it", || test.try_run(&["sandbox", "exec", "b", "--", "sh", "-c", check]));
        settle(test, "Ready", "");
    }),
    ("Give a colleague access that you can take back", |test| {
        edit(test, json!({"admins": ["grace"]}));
        let kubeconfig = eventually("it is made", || test.try_run(&["kubeconfig", "lab", "--user", "grace"]));
        let grace = Kubectl { kubeconfig: test.file("grace", kubeconfig) };
        eventually("she is let in", || grace.try_line("get nodes"));
        edit(test, json!({"admins": null}));
        eventually("she is refused", || {
            grace.try_line("get nodes").err().filter(|why| why.contains("Forbidden")).ok_or(())
        });
    }),
    ("Swap a machine for a spare", |test| {
        test.patch("host/b", json!({"spec": {"unschedulable": true}}));
        test.kubectl(&["annotate", "host/b", "skerry.dev/replace=true"]);
        test.wait_for_claims("a c");
        settle(test, "Ready", "2 nodes");
    }),
    ("Go on with a reinstalled machine", |test| {
        let (key, address) = (test.scratch("users-key").display().to_string(), test.address_of("c"));
        let authorized_key = shell(&format!("ssh-keygen -q -t ed25519 -N '' -f {key} && cat {key}.pub"));
        test.sandbox().remove("c").unwrap();
        test.sandbox().add("c", HostOptions { authorized_key, sysfs: None }).unwrap();
        let config = format!("IdentityFile {key}\nUserKnownHostsFile /dev/null\nStrictHostKeyChecking accept-new\n");
        test.run(&["host", "add", "-F", &test.file("ssh_config", config), &format!("root@{address}")]);
        let check = ["sandbox", "exec", "c", "--", "systemctl", "is-active", "skerry-kubelet"];
        eventually("it is a node again", || test.try_run(&check));
        settle(test, "Ready", "2 nodes");
    }),
    ("Have dead machines replaced", |test| {
        edit(test, json!({"repair": {"after": "5s"}}));
        test.patch("host/b", json!({"spec": {"unschedulable": false}}));
        test.sandbox().stop("c").unwrap();
        let kubectl = test.kubectl_of("lab");
        eventually("the spare is in its place", || {
            kubectl
                .try_line("get nodes -o jsonpath={..metadata.name}")
                .and_then(|it| if it == "a b" { Ok(()) } else { Err(it) })
        });
        edit(test, json!({"repair": null}));
        settle(test, "Ready", "2 nodes");
    }),
    ("Take a cluster back to an earlier state", |test| {
        take_snapshot(test);
        restore(test, &test.kubectl_of("lab"), "latest");
        let orders = test.get(LAB)["metadata"]["annotations"].to_string();
        assert!(!orders.contains("restore") && !orders.contains("order"), "{orders}");
    }),
    ("Come back after a reboot of Skerry's machine", |test| {
        let management = test.management();
        let components = skerry_local::management::Component::ALL.map(|component| management.pid(component));
        [management.supervisor_pid()].into_iter().chain(components).for_each(|pid| send_signal(pid, Signal::SIGKILL));
        eventually("it is dead", || if management.is_running() { Err(()) } else { Ok(()) });
        test.run(&["up"]);
        edit(test, json!({"labels": {"after": "reboot"}}));
        settle(test, "Ready", "2 nodes");
    }),
    ("Renew a tenant's kubeconfig", |test| {
        let [first, second] = [(); 2].map(|()| test.run(&["tenant", "add", "class"]));
        assert_ne!(first, second);
        Kubectl { kubeconfig: test.file("class", second) }.try_line("get slicerequests").unwrap();
    }),
    ("Outlive the loss of Skerry's machine, or move to another", |test| {
        let (backup, other) = (test.file("lab.backup", ""), TestHome::new());
        test.run(&["backup", &backup]);
        test.management().down().unwrap();
        other.run(&["restore", &backup]);
        other.wait_until_ready(CHILD);
        edit(&other, json!({"admins": ["ada"]}));
        eventually("the other home manages it", || other.try_run(&["kubeconfig", "lab", "--user", "ada"]));
    }),
];

fn lab(workers: u32) -> serde_json::Value {
    workload_cluster("lab", json!({"kubernetesVersion": "1.33", "nodePools": [{"name": "main", "nodeCount": workers}]}))
}

#[test]
fn each_row_of_the_table_has_its_steps_here() {
    let section =
        include_str!("../../../docs/guide.md").split("\n## ").find(|part| part.starts_with("Day two")).unwrap();
    let rows = section.lines().filter_map(|line| line.strip_prefix("| ")?.split(" |").next()).skip(1);
    assert_eq!(BTreeSet::from_iter(rows), BTreeSet::from(ROWS.map(|(row, _)| row)));
}

#[test]
#[ignore = "builds a cluster of its own"]
fn each_row_works_for_a_workload_cluster() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CHECK_INTERVAL", "6s");
    test.run(&["up"]);
    test.add_hosts(&["a", "b"]);
    test.apply(&lab(1));
    settle(&test, "Ready", "Kubernetes 1.33");
    for (row, steps) in ROWS {
        eprintln!("{row}");
        steps(&mut test);
    }
}
