//! What makes a cluster one that people can keep: releases, registries, metrics, the OS, and the guide's day two.

mod built_in;
mod day_two;
mod etcd;
mod nodes;
mod os;
mod releases;

use serde_json::{Value, json};

use crate::harness::{Kubectl, TestHome, eventually, window_in_hours};

const LAB: &str = "workloadcluster/lab";
/// The Cluster behind it.
const CHILD: &str = "cluster/lab -n skerry-system";

fn edit(test: &TestHome, spec: Value) {
    test.patch(LAB, json!({"spec": spec}));
}

fn annotate(test: &TestHome, key: &str, value: &str) {
    test.kubectl(&["annotate", "--overwrite", LAB, &format!("skerry.dev/{key}={value}")]);
}

fn open_window(test: &TestHome) {
    edit(test, json!({"maintenancePolicy": window_in_hours(-1)}));
}

/// The WorkloadCluster's own status could still be about its Cluster as that was before the edit.
#[track_caller]
fn settle(test: &TestHome, reason: &str, text: &str) -> String {
    let observed = || {
        let object = test.get(LAB);
        Some(()).filter(|()| object["status"]["observedGeneration"] == object["metadata"]["generation"]).ok_or(())
    };
    eventually("the edit is passed on", observed);
    test.wait_for_message(CHILD, reason, text);
    test.wait_for_message(LAB, reason, text)
}

fn snapshots(test: &TestHome) -> Vec<String> {
    serde_json::from_value(test.get(LAB)["status"]["snapshots"].take()).unwrap_or_default()
}

fn take_snapshot(test: &TestHome) -> String {
    let before = snapshots(test).pop();
    annotate(test, "snapshot", "now");
    eventually("it is taken", || snapshots(test).pop().filter(|last| Some(last) != before.as_ref()).ok_or(()))
}

/// Goes back to a snapshot, which shows by a ConfigMap that is made first, and that is then gone.
fn restore(test: &TestHome, kubectl: &Kubectl, snapshot: &str) {
    kubectl.run(&["create", "configmap", "later"]);
    annotate(test, "restore", snapshot);
    eventually("the cluster is as it was", || match kubectl.try_line("get configmap later") {
        Err(error) if error.contains("NotFound") => Ok(()),
        other => Err(other),
    });
    test.wait_until_ready(CHILD);
}

fn condition(object: &Value, type_: &str) -> Value {
    object["status"]["conditions"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["type"] == type_)
        .cloned()
        .unwrap_or_default()
}

/// A Deployment of one pod of Skerry's image, with `changes` over its container.
fn deployment(name: &str, changes: Value) -> Value {
    let container = json!({"name": name, "image": skerry_provision::image::SKERRY, "args": ["probe", "serve", name]});
    let (labels, container) = (json!({"app": name}), crate::harness::extended(container, changes));
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container], "terminationGracePeriodSeconds": 0}});
    let spec = json!({"selector": {"matchLabels": labels}, "template": template});
    json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec})
}
