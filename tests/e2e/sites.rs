//! Sites: their labels on Hosts and Nodes, and the placement that they steer.

use std::process::Command;

use serde_json::{Value, json};
use skerry_api::keys::label;

use crate::fields::{Editor, assert_complete, to_rows};
use crate::harness::{CHART, Fleet, TestHome, eventually, extended, output, workload_cluster};

/// An edge site, with `changes` over its fields.
pub fn site(id: &str, nodes: &[&str], changes: Value) -> Value {
    let site = json!({
        "apiVersion": "mlsysops.eu/v1", "kind": "MLSysOpsDatacenter", "metadata": {"name": id, "namespace": "default"},
        "datacenter_id": id, "cluster_id": "none", "continuum": "edge", "nodes": nodes,
    });
    extended(site, changes)
}

/// The labels of a Host or Node that a site could have given it.
fn site_labels(member: &Value) -> Value {
    let labels = member["metadata"]["labels"].as_object().cloned().unwrap_or_default();
    labels.into_iter().filter(|(key, _)| label::OF_SITE.contains(&key.as_str())).collect()
}

#[test]
fn labels_reach_nodes_follow_edits_and_leave_with_hosts_and_without() {
    let fleet = Fleet::get();
    let node = || {
        site_labels(&serde_json::from_str(&fleet.kubectl.run(&["get", "node", Fleet::GENERAL, "-o", "json"])).unwrap())
    };
    let wait_for = |labels: &Value| {
        eventually("the labels follow", || Some(node()).filter(|now| now != labels).map_or(Ok(()), Err))
    };
    let come_and_go = |kubectl: &dyn Fn(&[&str]) -> String, also: &dyn Fn()| {
        let before = node();
        let apply =
            |changes| kubectl(&["apply", "-f", &fleet.test.file("site.json", site("lab", &[Fleet::GENERAL], changes))]);
        let given = json!({label::SITE: "lab", label::ZONE: "lab", label::LAYER: "edge", label::CITY: "rende"});
        let mut labels = extended(before.clone(), given);
        apply(json!({"city": "render"}));
        wait_for(&labels);
        kubectl(&["wait", "--for=condition=Ready", "mlsdatacenter/lab", "--timeout=10m"]);
        assert_eq!(kubectl(&["get", "mlsdatacenter/lab", "-o", "jsonpath={.status.reachable}"]), "1");
        also();
        labels.as_object_mut().unwrap().remove(label::CITY);
        labels[label::LAYER] = json!("far_edge");
        apply(json!({"continuum": "far_edge"}));
        wait_for(&labels);
        kubectl(&["delete", "mlsdatacenter/lab"]);
        wait_for(&before);
    };

    let host = || site_labels(&fleet.test.get(&format!("host/{}", Fleet::GENERAL)));
    come_and_go(&|arguments| fleet.test.kubectl(arguments), &|| {
        assert_eq!(host()[label::CITY], "rende");
        assert_eq!(fleet.test.get("mlsdatacenter/lab")["status"]["clusters"], json!(["skerry-system/shared"]));
    });
    assert_eq!(host(), json!({}));

    // The chart knows nothing of who built the cluster: it has the sites' CRD, and no Hosts.
    let helm = |arguments: &[&str]| {
        let mut helm = Command::new(TestHome::cached_binary("helm"));
        helm.env("HOME", fleet.test.scratch("helm")).args(["--kubeconfig", &fleet.kubectl.kubeconfig]);
        output(helm.args(arguments)).unwrap()
    };
    let (repository, tag) = skerry_provision::image::SKERRY.rsplit_once(':').unwrap();
    let values = format!(
        "sites.enabled=true,power.enabled=false,rightsizing.enabled=false,image.repository={repository},image.tag={tag}"
    );
    helm(&["install", "sites", CHART, "--set", &values]);
    fleet.kubectl.run(&["wait", "--for=condition=Established", "crd/mlsysopsdatacenters.mlsysops.eu"]);
    fleet.kubectl.run(&["label", "node", Fleet::GENERAL, &format!("{}=the-clouds-own", label::ZONE)]);
    come_and_go(&|arguments| fleet.kubectl.run(arguments), &|| assert_eq!(host(), json!({})));
    fleet.kubectl.run(&["label", "node", Fleet::GENERAL, &format!("{}-", label::ZONE)]);
    helm(&["uninstall", "sites"]);
}

#[test]
fn pools_place_by_each_field_of_a_site_and_explain_each_shortfall() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a1", "a2", "p1", "v1", "z"]);
    test.patch("host/z", json!({"metadata": {"labels": {label::ROLE: "control-plane"}}}));
    let volos = json!({
        "cluster_id": "home", "continuum": "far_edge", "continent": "europe", "country": "el", "city": "volos",
        "region": "thessaly", "locality": "Nea Ionia", "location": [22.9, 39.4], "cloud_provider": "private",
    });
    let volos = site("volos-edge", &["v1"], volos);
    test.apply(&site("athens-edge", &["a1", "a2"], json!({"country": "el", "location": [23.7, 38.0]})));
    test.apply(&site("porto-edge", &["p1"], json!({"continuum": "cloud", "country": "pt", "location": [-8.6, 41.1]})));
    let editor = Editor::new(&test);
    editor.store(&volos).unwrap();
    ["athens", "porto", "volos"].iter().for_each(|city| test.wait_until_ready(&format!("mlsdatacenter/{city}-edge")));

    // The hosts that a pool would get, or why there are too few. A dry run asks the allocator itself.
    let place = |name: &str, count: u32, placement: Value| {
        let control_plane =
            json!({"nodeCount": 1, "placement": {"selector": {"matchLabels": {label::ROLE: "control-plane"}}}});
        let pool = json!({"name": "main", "nodeCount": count, "placement": placement});
        let cluster = workload_cluster(name, json!({"controlPlane": control_plane, "nodePools": [pool]}));
        let plan = test.run(&["apply", "--dry-run", "-f", &test.file("plan.json", cluster)]);
        let outcome = plan.split_once("would wait: ").or(plan.rsplit_once("adds ")).unwrap().1;
        outcome.lines().next().unwrap().to_owned()
    };
    let with = |key: &str, value: &str| json!({"selector": {"matchLabels": {key: value}}});
    for (count, placement, expected) in [
        (2, json!({"domain": "athens-edge"}), "a1, a2"),
        (1, with(label::LAYER, "far_edge"), "v1"),
        (1, with(label::COUNTRY, "pt"), "p1"),
        (1, json!({"near": [-9.1, 38.7]}), "p1"),
        (2, json!({"near": [22.9, 40.6]}), "a1, v1"),
        (3, json!({"spreadBy": label::SITE}), "a1, p1, v1"),
        (2, json!({"spreadBy": label::COUNTRY}), "a1, p1"),
        (
            3,
            json!({"domain": "athens-edge"}),
            "pool main needs 3 more hosts and 2 can be had; of the others: 3 outside athens-edge;",
        ),
        (
            2,
            with(label::COUNTRY, "pt"),
            "pool main needs 2 more hosts and 1 can be had; of the others: 4 not matching its selector;",
        ),
    ] {
        let found = place("any", count, placement.clone());
        assert!(found == expected || expected.ends_with(';') && found.starts_with(expected), "{placement}: {found}");
    }

    let rows = to_rows(json!({
        "/datacenter_id": ["Βόλος", " "],
        "/cluster_id": ["other", 7],
        "/continuum": ["edge", "fog"],
        "/nodes": [[], ["nobody"]],
        "/continent": ["asia", "atlantis"],
        "/country": ["it", "gr"],
        "/city": ["render", "paris"],
        "/region": ["Magnesia, Greece", 7],
        "/locality": ["Agria", 7],
        "/location": [[139.7, 35.7, 40.0], [39.4, 122.9]],
        "/cloud_provider": ["aws", "mine"],
    }));
    assert_complete("MLSysOpsDatacenter", "", &rows);
    editor.try_each(&volos, &rows, &[], |status| {
        // A site that is invalid leaves its members their labels, but steers nothing.
        let is_valid = status["conditions"][0]["reason"] != "InvalidSpec";
        let steering = || [place("home", 1, json!({})), place("any", 1, json!({"near": [22.9, 40.6]}))];
        json!([site_labels(&test.get("host/v1")), if is_valid { steering() } else { ["v1".into(), "v1".into()] }])
    });
}
