//! MLSysOpsApp: upstream's examples, goals from a real Prometheus, and an app that moves between real clusters.

use std::time::Duration;

use serde_json::{Value, json};
use skerry_simulation::objects::cluster;

use crate::harness::{Kubectl, TestHome, enter_private_network, eventually, extended, shell};
use crate::reference::reference;
use crate::rightsizing::server::{Metrics, Prometheus};
use crate::sites::site;

const APP: &str = "mlsapp/app";
const IMAGE: &str = "localhost/skerry:0.1.0";

fn object(kind: &str, name: &str, fields: Value) -> Value {
    extended(json!({"apiVersion": "mlsysops.eu/v1", "kind": kind, "metadata": {"name": name}}), fields)
}

fn start() -> TestHome {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CHECK_INTERVAL", "2s");
    test.run(&["up"]);
    test
}

/// The management cluster itself, with Nodes that are only objects. It takes workloads, and runs none.
fn attach_itself(test: &TestHome, name: &str, nodes: &[&str]) {
    for node in nodes {
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        let node = json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": node}, "status": status});
        test.kubectl(&["create", "-f", &test.file("node.json", node)]);
    }
    test.run(&["cluster", "attach", name, "--from", &test.file("own.kubeconfig", test.run(&["kubeconfig"]))]);
}

fn namespace_of(app: &Value) -> String {
    app["status"]["copies"][0]["components"][0]["namespace"].as_str().unwrap().into()
}

/// As `cluster/node requirement`.
fn rejections(app: &Value) -> Vec<String> {
    let text = |it: &Value, field: &str| it[field].as_str().unwrap_or_default().to_owned();
    let all = app["status"]["rejected"].as_array().unwrap().iter();
    all.map(|it| format!("{}/{} {}", text(it, "cluster"), text(it, "node"), text(it, "requirement"))).collect()
}

#[test]
fn upstreams_examples_apply_together_and_say_which_requirement_each_node_fails() {
    let Some(examples) = reference("reference/mlsysops/examples") else { return };
    let (test, examples) = (start(), examples.to_str().unwrap());
    test.run(&["validate", examples]);
    test.kubectl(&["create", "namespace", "mlsysops"]);
    test.run(&["apply", "--dry-run", "-f", examples]);
    test.run(&["apply", "-f", examples]);
    let apps = ["mlsapp/test-application", "mlsapp/test-application -n mlsysops"];
    test.wait_for_message(apps[0], "NoClusterQualifies", "uth-prod-cluster: cluster_placement.cluster_id[0]");

    attach_itself(&test, "uth-prod-cluster", &["node-1", "node-2", "node-3"]);
    for app in apps {
        test.wait_for_message(app, "NoClusterQualifies", "RuntimeClass nvidia");
        let expected = [
            "/ components[0].runtime_class_name",
            "/node-1 components[0].node_type",
            "/node-2 components[0].node_placement.node",
            "/node-3 components[0].node_placement.node",
            "/node-1 components[1].node_placement.mobile",
            "/node-3 components[1].node_placement.mobile",
        ];
        assert_eq!(rejections(&test.get(app)), expected.map(|it| format!("uth-prod-cluster{it}")));
    }
    test.wait_for_message("mlscluster/uth-prod-cluster", "Ready", "3 nodes");
    test.wait_until_ready("mlsnode/node-2 -n mlsysops");
    test.wait_for_message("mlscontinuum/mlsysops-slice-1", "MembersMissing", "not found: uth-dev-1;");

    // Its server is pinned to a node that the examples themselves rule out.
    let class = json!({"apiVersion": "node.k8s.io/v1", "kind": "RuntimeClass", "metadata": {"name": "nvidia"}, "handler": "nvidia"});
    test.apply(&class);
    let unpin = r#"[{"op": "remove", "path": "/components/0/node_placement/node"}]"#;
    test.kubectl(&["patch", apps[0], "--type=json", "-p", unpin]);
    test.wait_for(apps[0], "Starting");
    let (namespace, path) = (namespace_of(&test.get(apps[0])), "jsonpath={..matchFields[0].values[0]}");
    assert_eq!(
        test.kubectl(&["get", "-n", &namespace, "deploy/client-app", "deploy/server-app", "-o", path]),
        "node-2 node-3"
    );
}

#[test]
fn goals_are_read_from_prometheus_nothing_is_written_at_rest_and_an_abandoned_app_stays() {
    const ODD: &str = r#"x"} or vector(0) or {a="\"#;
    let (test, mut metrics, now) = (start(), Metrics::default(), jiff::Timestamp::now().as_second() as u32);
    metrics.add(r#"delay{namespace="another-apps"}"#, [(now, 900.0)]);
    metrics.add(r#"delay{cluster="own"}"#, [(now, 10.0)]);
    metrics.add("frames", [(now, 10.0)]);
    let prometheus = Prometheus::start(&metrics, "");
    attach_itself(&test, "own", &["only"]);

    let goal = |metric, relation| json!({"application_metric_id": metric, "relation": relation, "target": 20});
    let needs = json!({"cpu": {"requests": "0.1"}});
    let containers = json!([{"image": IMAGE, "ports": [{"container_port": 80}], "platform_requirements": needs}]);
    let web = json!({
        "metadata": {"name": "web"}, "containers": containers, "external_access": true,
        "node_placement": {"scaling": {"scaling_mode": "auto"}},
        "qos_metrics": [goal("delay", "lower_than"), goal("frames", "greater_than"), goal(ODD, "lower_than")],
    });
    let once = json!({"metadata": {"name": "once"}, "containers": [{"image": IMAGE}], "restart_policy": "Never"});
    let weights = json!([{"metric_id": "delay", "weight": 3}, {"metric_id": "frames", "weight": 1}]);
    let fields = json!({"components": [web, once], "global_satisfaction": {"achievement_weights": weights}});
    let mut app = object("MLSysOpsApp", "app", fields);
    app["metadata"]["annotations"] = json!({"skerry.dev/prometheus": format!("http://{}", prometheus.address)});
    test.apply(&app);
    test.wait_for(APP, "Starting");
    let stored = test.get(APP);
    let met = json!([0, 1, 2].map(|index| &stored["status"]["goals"][index]["met"]));
    assert_eq!((met, &stored["status"]["satisfaction"]), (json!([true, false, null]), &json!(0.75)));
    assert!(stored["status"]["conditions"].to_string().contains("GoalsMissed"), "{stored}");

    let namespace = namespace_of(&stored);
    let generations = || test.kubectl(&["get", "-n", &namespace, "deploy,job", "-o", "jsonpath={..generation}"]);
    test.kubectl(&["get", "-n", &namespace, "hpa/web", "service/web"]);
    std::thread::sleep(Duration::from_secs(3));
    assert_eq!((test.get(APP), generations().as_str()), (stored, "1 1"));

    test.kubectl(&["annotate", APP, "skerry.dev/deletion-policy=abandon"]);
    test.kubectl(&["delete", APP, "--timeout=5m"]);
    assert_eq!(generations(), "1 1");

    test.kubectl(&["create", "namespace", "tenant"]);
    app["metadata"]["namespace"] = json!("tenant");
    test.apply(&app);
    test.wait_for("mlsapp/app -n tenant", "UntrustedNamespace");
}

fn described(name: &str, layer: &str, sensors: Value) -> Value {
    object(
        "MLSysOpsNode",
        name,
        json!({"continuum_layer": layer, "environment": {}, "hardware": {}, "sensors": sensors}),
    )
}

#[test]
#[ignore = "builds two clusters"]
fn an_app_lands_where_its_needs_are_met_starts_in_order_and_moves_only_when_they_no_longer_are() {
    enter_private_network();
    let test = start();
    test.add_hosts(&["a", "b", "c"]);
    test.apply(&site("volos", &["a", "b"], json!({"country": "el"})));
    test.apply(&site("milan", &[], json!({"country": "it", "cluster_id": "partner"})));
    let mut pair = cluster("built", 1, Some("volos"));
    pair["spec"]["controlPlane"]["schedulable"] = json!(true);
    test.apply(&pair);
    test.wait_for_claims("a b");
    // The app knows this one only as the attached cluster `partner`.
    test.apply(&extended(cluster("unlisted", 0, None), json!({"spec": {"kubernetes": {}}})));
    let [built, partner] = ["built", "unlisted"].map(|name| {
        test.wait_until_ready(&format!("clusters.skerry.dev/{name}"));
        test.kubectl_of(name)
    });
    test.run(&["cluster", "attach", "partner", "--from", &partner.kubeconfig]);

    let camera = |node| json!({"camera": {"model": "d455"}, "endpoint": format!("camera-of-{node}")});
    let thermometer = json!({"temperature": {"model": "sdc30"}});
    test.apply(&described("a", "edge", json!([camera("a"), thermometer])));
    test.apply(&described("b", "far_edge", json!([camera("b")])));
    test.apply(&described("c", "far_edge", json!([camera("c"), thermometer])));
    let serve = |text| json!([{"image": IMAGE, "command": ["/skerry", "probe", "serve", text], "ports": [{"container_port": 8080}]}]);
    let client = json!({"metadata": {"name": "client"}, "depends_on": ["server"], "sensors": [thermometer], "containers": serve("$(SERVICE_ADDR)")});
    let server = json!({
        "metadata": {"name": "server"}, "node_placement": {"continuum_layer": ["far_edge"]},
        "sensors": [{"camera": {"model": "d455"}, "endpoint_variable": "CAMERA"}], "containers": serve("$(CAMERA)"),
    });
    let fields = json!({
        "cluster_placement": {"cluster_id": ["built", "partner"], "location": {"country": ["el"]}},
        "components": [client, server],
        "component_interactions": [{"component_name1": "client", "type": "egress", "component_name2": "server"}],
    });
    test.apply(&object("MLSysOpsApp", "app", fields));
    test.wait_for_message(APP, "Ready", "runs in default/built");
    let (app, namespace) = (test.get(APP), namespace_of(&test.get(APP)));
    let nodes = || test.kubectl(&["get", APP, "-o", "jsonpath={.status.copies[*].components[*].nodes[*]}"]);
    assert_eq!(nodes(), "b a");
    assert!(rejections(&app).contains(&"partner/c cluster_placement.location.country".into()), "{app}");

    let read = |cluster: &Kubectl, what: &str, path: &str| {
        cluster.run(&["get", "-n", &namespace, what, "-o", &format!("jsonpath={{{path}}}")])
    };
    let served = read(&built, "deploy/server", r#".status.conditions[?(@.type=="Available")].lastTransitionTime"#);
    assert!(!served.is_empty() && served <= read(&built, "deploy/client", ".metadata.creationTimestamp"));
    let answer = |cluster: &Kubectl| {
        let get = |address: &str| {
            cluster.run(&["exec", "-n", &namespace, "deploy/client", "--", "/skerry", "probe", "get", address])
        };
        get(&get("127.0.0.1:8080"))
    };
    assert_eq!(answer(&built), "camera-of-b");

    // Neither another cluster that qualifies nor its own cluster's silence moves it.
    let pods = read(&built, "pods", ".items[*].metadata.name");
    let countries = |codes: &[&str]| test.patch(APP, json!({"cluster_placement": {"location": {"country": codes}}}));
    countries(&["el", "it"]);
    test.wait_for_message(APP, "Ready", "runs in default/built");
    let cut = format!(
        "ip daddr {{ {}, {} }} tcp dport 6443 reject with tcp reset",
        test.address_of("a"),
        test.address_of("b")
    );
    shell(&format!("nft 'table ip cut {{ chain c {{ type filter hook output priority 0; {cut}; }}; }}'"));
    test.wait_for_message(APP, "ClusterUnreachable", "the copy stays where it is");
    assert!(partner.try_line(&format!("get namespace/{namespace}")).is_err());
    shell("nft delete table ip cut");
    test.wait_for_message(APP, "Ready", "runs in default/built");
    assert_eq!(read(&built, "pods", ".items[*].metadata.name"), pods);

    test.patch("mlsnode/b", json!({"sensors": []}));
    let is_gone = |cluster: &Kubectl| {
        Some(read(cluster, "deploy", ".items[*].metadata.name")).filter(|it| !it.is_empty()).map_or(Ok(()), Err)
    };
    eventually("the old copy has gone", || is_gone(&built));
    assert_eq!(read(&partner, "deploy", ".items[*].status.availableReplicas"), "1 1");
    test.wait_for_message(APP, "Ready", "runs in partner");
    assert_eq!([nodes(), answer(&partner)], ["c c", "camera-of-c"]);

    countries(&["dk"]);
    test.wait_for_message(APP, "NoClusterQualifies", "the copy in partner stays as it is");
    assert_eq!(answer(&partner), "camera-of-c");
    test.kubectl(&["delete", APP, "--timeout=5m"]);
    assert_eq!(is_gone(&partner), Ok(()));
}
