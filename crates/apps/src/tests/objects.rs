//! What an app is refused for, and what it becomes.

use serde_json::{Value, json};

use super::{World, component, described};
use crate::goals;

fn titles(objects: &[Value]) -> String {
    let title = |it: &Value| format!("{}/{}", it["kind"].as_str().unwrap(), it["metadata"]["name"].as_str().unwrap());
    Vec::from_iter(objects[1..].iter().map(title)).join(" ")
}

#[test]
fn what_cannot_run_is_refused_by_its_field() {
    let container = |fields: &str| format!("{{metadata: {{name: a}}, containers: [{{image: i, {fields}}}]}}");
    let cycle = [("a", "b"), ("b", "c"), ("c", "b")].map(|(name, on)| component(name, &format!("depends_on: [{on}]")));
    for (components, expected) in [
        (cycle.join(", "), "components[1].depends_on: b -> c -> b is a cycle"),
        (component("a", "depends_on: [x]"), "components[0].depends_on[0]: there is no component"),
        ([component("a", ""), component("a", "")].join(", "), "components[1].metadata.name: another"),
        (component("1st", ""), "cannot name a Service"),
        (component("a", "node_placement: {scaling: {scaling_mode: auto}}"), "set platform_requirements.cpu.requests"),
        (component("a", "node_placement: {scaling: {instances: -1}}"), "instances: must be from 0"),
        (container("ports: [{container_port: 70000}]"), "container_port: must be from 1"),
        (container("env: [{name: A}, {name: A}]"), "env[1].name: A is set twice"),
        (container("platform_requirements: {cpu: {requests: '2', limits: 500m}}"), "cpu.requests: is above"),
        (container("platform_requirements: {disk: big}"), "disk: \"big\" is not a number"),
    ] {
        let refusal = World::new(&format!("components: [{components}]")).design().unwrap_err().to_string();
        assert!(refusal.contains(expected), "{refusal}");
    }
}

#[test]
fn a_component_starts_after_those_that_it_depends_on_and_then_stays() {
    let mut world = World::new(&format!("components: [{}, {}]", component("b", "depends_on: [a]"), component("a", "")));
    world.plan();
    let early = "Service/a Deployment/a Service/b";
    assert_eq!(titles(&world.render(&[("a", false)])), early);
    for started in [&[("a", true)][..], &[("a", false), ("b", true)]] {
        assert_eq!(titles(&world.render(started)), format!("{early} Deployment/b"));
    }
}

#[test]
fn a_job_runs_again_only_if_it_changes() {
    let mut world =
        World::new(&format!("components: [{}, {}]", component("a", "restart_policy: Never"), component("b", "")));
    let job = |world: &mut World| {
        world.plan();
        world.render(&[]).into_iter().find(|it| it["kind"] == "Job").unwrap()
    };
    let first = job(&mut world);
    world.objects[0]["components"][1]["containers"][0]["image"] = json!("other");
    assert_eq!(job(&mut world), first);
    world.objects[0]["components"][0]["containers"][0]["image"] = json!("other");
    assert_ne!(job(&mut world)["metadata"]["name"], first["metadata"]["name"]);
}

#[test]
fn a_caller_gets_its_servers_address_and_the_endpoint_of_the_one_node_that_it_may_run_on() {
    let components = [component("eye", "sensors: [{camera: {}, endpoint_variable: CAM}]"), component("my-db", "")];
    let calls = "component_interactions: [{component_name1: my-db, type: ingress, component_name2: eye}]";
    let mut world = World::new(&format!("components: [{}], {calls}", components.join(", ")));
    let camera = |name| described(name, &format!("sensors: [{{camera: {{}}, endpoint: 'rtsp://{name}/$(X)'}}]"));
    world.objects.extend(["a1", "a2"].map(camera));
    assert_eq!(world.place(), "a: a1 | a1 a2");
    let expected = [("CAM", "rtsp://a1/$$(X)"), ("SERVICE_ADDR", "my-db:80"), ("SERVICE_ADDR_MY_DB", "my-db:80")];
    let expected = json!(expected.map(|(name, value)| json!({"name": name, "value": value})));
    assert_eq!(world.render(&[])[2]["spec"]["template"]["spec"]["containers"][0]["env"], expected);
}

#[test]
fn goals_add_up_by_weight_once_all_are_measured() {
    let goal = |metric| format!("{{application_metric_id: {metric}, relation: lower_than, target: 5}}");
    let app = component("a", &format!("qos_metrics: [{}, {}]", goal("x"), goal("z")));
    let weights = "achievement_weights: [{metric_id: x, weight: 0.7}, {metric_id: z, weight: 0.3}]";
    let design = World::new(&format!("components: [{app}], global_satisfaction: {{threshold: 0.7, {weights}}}"))
        .design()
        .unwrap();
    for (values, expected) in [
        ([Some(1.0), Some(5.0)], Some((0.7, true))),
        ([Some(9.0), Some(1.0)], Some((0.3, false))),
        ([Some(1.0), None], None),
    ] {
        let readings = goals::of(&design, "a").zip(values).map(|(reading, value)| goals::Reading { value, ..reading });
        assert_eq!(goals::satisfaction(&design, &Vec::from_iter(readings)), expected);
    }
}
