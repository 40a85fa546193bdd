//! Which clusters and nodes are chosen, and when that changes.

use jiff::SignedDuration;
use serde_json::{from_value, json};
use skerry_api::keys::{annotation, label};

use super::{World, component, described, object};
use crate::{Course, Ledger, removable};

const CAMERA: &str = "sensors: [{camera: {model: d455}}]";

/// An app that needs a camera, which these nodes have.
fn watching(nodes: &[&str], fields: &str) -> World {
    let mut world = World::new(&format!("components: [{}], {fields}", component("eye", CAMERA)));
    world.objects.extend(nodes.iter().map(|name| described(name, CAMERA)));
    world
}

fn take_camera(world: &mut World, node: &str) {
    world.objects.retain(|it| it["metadata"]["name"] != node);
}

fn goes(world: &World, readiness: &[(&str, bool)]) -> Vec<String> {
    let readiness = readiness.iter().map(|(id, is_ready)| (id.to_string(), *is_ready)).collect();
    removable(&world.design().unwrap(), &world.ledger, &readiness)
}

#[test]
fn each_node_that_is_not_used_has_its_requirement_named_and_a_tenants_cluster_is_never_used() {
    let mut world = watching(&["b1"], "");
    world.objects.push(described("a1", "sensors: [{camera: {model: imx477}}]"));
    world.clusters.insert("tenant", world.clusters["b"].clone());
    world.objects[0]["cluster_placement"] = json!({"instances": 2});
    let plan = world.plan();
    assert_eq!((world.place().as_str(), plan.short), ("b: b1", 1));
    assert_eq!(
        plan.obstacles(|cluster| cluster == "b"),
        "a: node a1: components[0].sensors[0].camera.model: needs \"d455\", and the node has \"imx477\"; \
         a: node a2: components[0].sensors[0].camera: the node has no such sensor; \
         tenant: a cluster that is not leased: it is a tenant's"
    );
}

#[test]
fn the_cluster_with_room_is_preferred_but_a_copy_stays_when_that_changes() {
    let mut world = watching(&["a1", "b1"], "");
    let load = json!({"nodeName": "a1", "containers": [{"name": "a", "resources": {"requests": {"cpu": "3"}}}]});
    world.pods.push(("a", json!({"metadata": {"namespace": "other"}, "spec": load})));
    assert_eq!(world.place(), "b: b1");
    world.pods[0].0 = "b";
    world.pods[0].1["spec"]["nodeName"] = json!("b1");
    assert_eq!(world.place(), "b: b1");
    world.ledger = Ledger::default();
    assert_eq!(world.place(), "a: a1");
}

#[test]
fn a_copy_that_stops_qualifying_goes_only_once_another_is_ready() {
    let mut world = watching(&["a1", "a2", "b1"], "");
    assert_eq!(world.place(), "a: a1 a2");
    take_camera(&mut world, "a1");
    assert_eq!(world.place(), "a: a2");
    take_camera(&mut world, "a2");
    assert_eq!(world.place(), "(a: a2), b: b1");
    assert!(world.ledger.0["b"].why.contains("replaces a"));
    assert!(goes(&world, &[("a", true), ("b", false)]).is_empty() && goes(&world, &[("a", true)]).is_empty());
    assert_eq!(goes(&world, &[("a", true), ("b", true)]), ["a"]);

    // With nowhere to go, the one that runs is kept, and is taken up again when it qualifies.
    take_camera(&mut world, "b1");
    assert_eq!(world.place(), "(a: a2), (b: b1)");
    assert_eq!(goes(&world, &[("a", true), ("b", false)]), ["b"]);
    world.objects.push(described("a2", CAMERA));
    assert_eq!(world.place(), "a: a2, (b: b1)");
}

#[test]
fn a_silent_cluster_keeps_its_copy_unless_the_app_no_longer_lists_it() {
    let mut world = watching(&["a1", "b1"], "");
    world.plan();
    world.silent.insert("a");
    assert_eq!(world.plan().courses, [("a".to_owned(), Course::Wait("it is silent".into()))].into());
    world.objects[0]["cluster_placement"] = json!({"cluster_id": ["b"]});
    assert_eq!(world.place(), "(a: a1), b: b1");
    world.clusters.remove("a");
    assert_eq!(world.place(), "b: b1");
}

#[test]
fn an_invalid_edit_to_a_site_moves_nothing_however_the_site_is_linked() {
    let site = |name: &str, cluster: &str| {
        let fields = format!("datacenter_id: {name}, cluster_id: {cluster}, continuum: edge, country: it, nodes: []");
        object("MLSysOpsDatacenter", name, &fields)
    };
    let links = [
        ("a", vec![]),
        ("alias", vec![object("MLSysOpsCluster", "a", "cluster_id: alias, nodes: []")]),
        ("none", vec![object("MLSysOpsCluster", "a", "cluster_id: alias, nodes: [], datacenter_id: milan")]),
        ("none", ["a1", "a2"].map(|node| described(node, "datacenter_id: milan")).into()),
    ];
    let edits = [json!({"location": [1]}), json!({"datacenter_id": ""}), json!({"location": [1], "cluster_id": "c"})];
    for ((cluster_id, link), edit) in links.iter().flat_map(|link| edits.iter().map(move |edit| (link, edit))) {
        let app = format!("components: [{}], cluster_placement: {{location: {{country: [it]}}}}", component("c", ""));
        let mut world = World::new(&app);
        world.objects.extend([site("milan", cluster_id)].into_iter().chain(link.clone()));
        assert_eq!(world.place(), "a: a1 a2");
        world.objects.push(site("rende", "b"));
        let before = world.plan().ledger;

        world.objects[1].as_object_mut().unwrap().extend(edit.as_object().unwrap().clone());
        let plan = world.plan();
        assert_eq!(plan.ledger, before, "{cluster_id} {edit}");
        assert!(matches!(&plan.courses["a"], Course::Wait(why) if why.contains("its site default/milan is refused")));

        world.objects[1] = site("milan", cluster_id);
        assert_eq!(world.plan().courses["a"], Course::Deliver);
        world.objects.remove(1);
        assert_eq!(world.place(), "(a: a1 a2), b: b1", "a site that is deleted counts no more");
    }
}

#[test]
fn a_node_that_is_down_keeps_its_app_for_a_while_and_a_sleeping_one_for_good() {
    for (is_asleep, later) in [(false, "(a: a1), b: b1"), (true, "a: a1")] {
        let mut world = watching(&["a1", "b1"], "");
        world.plan();
        let node = world.node("a1");
        node["status"]["conditions"][0]["status"] = json!("Unknown");
        node["spec"] = json!({"unschedulable": true, "taints": [{"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}]});
        node["metadata"]["labels"] = json!({label::ASLEEP: is_asleep.to_string()});
        world.now += SignedDuration::from_mins(4);
        assert_eq!(world.place(), "a: a1");
        world.now += SignedDuration::from_mins(2);
        assert_eq!(world.place(), later);
    }
}

#[test]
fn a_new_node_replaces_no_pod_until_one_finds_no_room() {
    let mut world = watching(&["a1"], "");
    world.plan();
    world.objects.push(described("a2", CAMERA));
    assert_eq!(world.place(), "a: a1");
    world.run_pod("a", "eye", None);
    assert_eq!(world.place(), "a: a1 a2");
}

#[test]
fn a_group_shares_one_node_that_suits_all_and_follows_a_drain() {
    let components = [component("eye", CAMERA), component("brain", "")].join(", ");
    let mut world = World::new(&format!("components: [{components}], single_node: [{{components: [brain, eye]}}]"));
    world.objects.push(described("a2", CAMERA));
    assert_eq!(world.place(), "a: a2 | a2");
    world.objects.push(described("a1", CAMERA));
    world.node("a2")["spec"] = json!({"unschedulable": true});
    assert_eq!(world.place(), "a: a2 | a2");
    world.run_pod("a", "eye", None);
    assert_eq!(world.place(), "a: a1 | a1");
}

#[test]
fn a_goal_that_stays_missed_moves_a_component_only_if_permitted_and_never_back() {
    for (actions, is_external, expected) in
        [("component_relocation", false, "a: a2"), ("'*'", true, "a: a1 a2"), ("acceleration", false, "a: a1 a2")]
    {
        let mut world = watching(&["a1", "a2"], &format!("permitted_actions: [{actions}]"));
        world.objects[0]["components"][0]["external_component"] = json!(is_external);
        world.plan();
        world.run_pod("a", "eye", Some("a1"));
        world.missing.insert(("a".into(), "eye".into()));
        let after = |world: &mut World, minutes| {
            world.now += SignedDuration::from_mins(minutes);
            world.place()
        };
        assert_eq!([0, 9, 1].map(|minutes| after(&mut world, minutes)), ["a: a1 a2", "a: a1 a2", expected]);
        world.run_pod("a", "eye", Some("a2"));
        assert_eq!([0, 60, 60].map(|minutes| after(&mut world, minutes)), [expected; 3]);
    }
}

#[test]
fn a_large_cluster_crowds_no_other_out_of_the_rejections() {
    let mut world = watching(&[], "");
    let many = Vec::from_iter((0..500).map(|index| json!({"metadata": {"name": format!("n{index}")}})));
    world.clusters.insert("a", many);
    let plan = world.plan();
    assert_eq!((plan.rejected.len(), plan.more_rejected, plan.rejected[199].cluster.as_str()), (200, 301, "b"));
}

#[test]
fn version_1_of_the_ledger_opens_whole_and_a_later_one_is_refused() {
    let read = |text: &str| {
        let mut app = object("MLSysOpsApp", "app", "components: []");
        app["metadata"]["annotations"] = json!({annotation::PLACEMENT: text});
        Ledger::of(&from_value(app).unwrap())
    };
    let stored = String::from_utf8(skerry_testing::fixture("placement-v1.json")).unwrap();
    assert_eq!(super::yaml(&read(&stored).unwrap().to_annotation().unwrap()), super::yaml(&stored));
    assert!(read(r#"{"v2": {}}"#).is_err());
}
