//! Manifests for a fleet: two clusters that Skerry builds, and one that is attached.

use std::time::Duration;

use serde_json::{Value, json};
use skerry_simulation::objects::site;

use crate::harness::{Kubectl, TestHome, enter_private_network, eventually, shell};

const BUNDLE: &str = "bundle/tools";

fn object(api_version: &str, kind: &str, name: &str, rest: Value) -> Value {
    let head = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "namespace": "tools"}});
    crate::harness::extended(head, rest)
}

fn settings(name: &str, value: &str) -> Value {
    object("v1", "ConfigMap", name, json!({"data": {"value": value}}))
}

fn server(image: &str) -> Value {
    let pod = json!({"containers": [{"name": "a", "image": image, "args": ["probe", "serve", "hi"]}]});
    let template = json!({"metadata": {"labels": {"app": "server"}}, "spec": pod});
    let spec =
        json!({"progressDeadlineSeconds": 30, "selector": {"matchLabels": {"app": "server"}}, "template": template});
    object("apps/v1", "Deployment", "server", json!({"spec": spec}))
}

/// The namespace comes last, though it is needed first.
fn publish(test: &TestHome, objects: &[Value]) {
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "tools"}});
    let text = Vec::from_iter(objects.iter().chain([&namespace]).map(Value::to_string)).join("\n---\n");
    test.apply(
        &json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "tools"}, "data": {"all.yaml": text}}),
    );
}

fn bundle(selector: Value) -> Value {
    let spec = json!({"clusterSelector": selector, "manifests": [{"configMap": "tools"}]});
    json!({"apiVersion": "skerry.dev/v1", "kind": "Bundle", "metadata": {"name": "tools"}, "spec": spec})
}

fn value_in(cluster: &Kubectl, name: &str) -> String {
    cluster.try_line(&format!("get -n tools configmap/{name} -o jsonpath={{.data.value}}")).unwrap_or_default()
}

#[track_caller]
fn wait_for_value(cluster: &Kubectl, name: &str, expected: &str) {
    eventually(&format!("{name} is {expected:?}"), || match value_in(cluster, name) {
        found if found == expected => Ok(()),
        found => Err(found),
    });
}

/// A management cluster that has itself attached. It runs no pods.
fn attached_to_itself() -> (TestHome, Kubectl) {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CHECK_INTERVAL", "2s");
    test.run(&["up"]);
    let kubeconfig = test.file("own.kubeconfig", test.run(&["kubeconfig"]));
    test.run(&["cluster", "attach", "own", "--from", &kubeconfig]);
    (test, Kubectl { kubeconfig })
}

#[test]
fn only_what_a_bundle_has_put_in_a_cluster_is_changed_or_pruned_and_never_data() {
    let (test, own) = attached_to_itself();
    let claim = json!({"spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}}});
    let schema = json!({"openAPIV3Schema": {"type": "object"}});
    let names = json!({"kind": "Widget", "plural": "widgets"});
    let versions = json!([{"name": "v1", "served": true, "storage": true, "schema": schema}]);
    let crd = json!({"spec": {"group": "example.org", "scope": "Namespaced", "names": names, "versions": versions}});
    publish(
        &test,
        &[
            object("example.org/v1", "Widget", "a", json!({})),
            object("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.org", crd),
            object("v1", "PersistentVolumeClaim", "data", claim),
            settings("a", "1"),
        ],
    );
    let edge = crate::harness::extended(site("edge", &[""; 0]), json!({"cluster_id": "own"}));
    test.apply(&edge);
    test.apply(&bundle(json!({"matchLabels": {"skerry.dev/layer": "edge"}})));
    test.wait_for_message(BUNDLE, "Ready", "healthy on 1 cluster");
    own.run(&["get", "-n", "tools", "widget/a"]);
    let at_rest = || own.run(&["get", "-A", "bundles,configmaps", "-o", "jsonpath={..resourceVersion}"]);
    let before = at_rest();
    std::thread::sleep(Duration::from_secs(5));
    assert_eq!(at_rest(), before);

    // Neither a site or a source that is gone, nor a source that is wrong, prunes anything.
    test.kubectl(&["delete", "mlsdatacenter/edge"]);
    test.wait_for(BUNDLE, "SiteMissing");
    test.apply(&edge);
    test.kubectl(&["delete", "configmap/tools"]);
    test.wait_for_message(BUNDLE, "InvalidManifest", "there is no ConfigMap default/tools");
    own.run(&["create", "-n", "tools", "configmap", "theirs", "--from-literal=value=theirs"]);
    publish(&test, &[settings("theirs", "ours")]);
    test.wait_for_message(BUNDLE, "NameTaken", "own: ConfigMap tools/theirs: it is there already");
    assert_eq!([value_in(&own, "theirs"), value_in(&own, "a")], ["theirs", "1"]);

    let numeric = object("v1", "ConfigMap", "a", json!({"data": {"value": 31_415_926}})).to_string();
    test.apply(
        &json!({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "tools"}, "stringData": {"a": numeric}}),
    );
    test.patch(BUNDLE, json!({"spec": {"manifests": [{"secret": "tools"}]}}));
    test.wait_for(BUNDLE, "ApplyFailed");
    assert!(!test.get(BUNDLE).to_string().contains("1415926"));

    test.kubectl(&["delete", BUNDLE, "--timeout=5m"]);
    assert_eq!(own.run(&["get", "-n", "tools", "pvc", "-o", "name"]), "persistentvolumeclaim/data");
    assert_eq!([value_in(&own, "theirs"), value_in(&own, "a")], ["theirs", ""]);
    assert!(!own.run(&["get", "-n", "kube-system", "configmaps"]).contains("skerry-delivery"));
    eventually("the CRD has gone", || own.try_line("get crd/widgets.example.org").err().ok_or(()));

    test.kubectl(&["create", "namespace", "tenant"]);
    let mut untrusted = bundle(json!({}));
    untrusted["metadata"]["namespace"] = json!("tenant");
    test.apply(&untrusted);
    test.wait_for("bundle/tools -n tenant", "UntrustedNamespace");
}

#[test]
#[ignore = "builds three clusters"]
fn manifests_reach_every_matching_cluster_stay_as_written_and_a_bad_change_stops_at_the_first() {
    const IMAGE: &str = "localhost/skerry:0.1.0";
    enter_private_network();
    let (test, other_site) = attached_to_itself();
    test.add_hosts(&["a", "b"]);
    test.apply(&site("edge", &["a", "b"]));
    let cluster = |name: &str| json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": name}, "spec": {"kubernetes": {}}});
    let build = |name: &str| {
        test.apply(&cluster(name));
        test.wait_until_ready(&format!("clusters.skerry.dev/{name}"));
        test.kubectl_of(name)
    };
    publish(&test, &[settings("kept", "1"), settings("dropped", "1"), server(IMAGE)]);
    test.apply(&bundle(json!({"matchLabels": {"skerry.dev/site": "edge"}})));
    test.wait_for_message(BUNDLE, "Ready", "no cluster matches");
    let (first, second) = (build("first"), build("second"));
    test.wait_for_message(BUNDLE, "Ready", "healthy on 2 clusters");
    assert_eq!([&first, &second, &other_site].map(|it| value_in(it, "kept")), ["1", "1", ""]);

    first.run(&["patch", "-n", "tools", "configmap/kept", "-p", r#"{"data": {"value": "edited"}}"#]);
    second.run(&["delete", "-n", "tools", "configmap/kept"]);
    [&first, &second].into_iter().for_each(|cluster| wait_for_value(cluster, "kept", "1"));

    publish(&test, &[settings("kept", "2"), server("localhost/missing:1")]);
    test.wait_for_message(BUNDLE, "Unhealthy", "default/first: Deployment tools/server");
    assert_eq!([&first, &second].map(|it| value_in(it, "kept")), ["2", "1"]);
    assert_eq!(test.get(BUNDLE)["status"]["clusters"][1]["reason"], "Waiting");

    // One that is cut off holds up no other, loses nothing, and catches up.
    let cut = format!("ip daddr {} tcp dport 6443 reject with tcp reset", test.address_of("b"));
    shell(&format!("nft 'table ip cut {{ chain c {{ type filter hook output priority 0; {cut}; }}; }}'"));
    publish(&test, &[settings("kept", "3"), server(IMAGE)]);
    test.wait_for_message(BUNDLE, "ClusterUnreachable", "healthy on 1 of 2 clusters: default/second");
    shell("nft delete table ip cut");
    test.wait_for_message(BUNDLE, "Ready", "healthy on 2 clusters");
    for cluster in [&first, &second] {
        assert_eq!([value_in(cluster, "kept"), value_in(cluster, "dropped")], ["3", ""]);
    }

    test.kubectl(&["delete", "clusters.skerry.dev/second", "--timeout=10m"]);
    let second = build("second");
    wait_for_value(&second, "kept", "3");

    test.apply(&bundle(json!({"matchLabels": {"skerry.dev/cluster": "second"}})));
    eventually("the namespace has gone", || first.try_line("get namespace/tools").err().ok_or(()));
    assert_eq!(value_in(&second, "kept"), "3");
}
