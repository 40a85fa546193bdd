//! Stops the operator after each single API write and each remote step. Started again, it must reach the very state
//! that an undisturbed one does, having wiped no more machines and started no more services.

use serde_json::{Value, json};
use skerry_simulation::objects;

use crate::harness::extended;
use crate::story::{AT_REST, Act, HOSTS, Stage, life_of_a_cluster};
use crate::{sleep, vms};

/// A point that depends on timing, such as a fifth write of one status, does not come in every run.
const ATTEMPTS: usize = 2;

/// How often the operator is stopped in one run of an act, at points that lie far apart. With 1, which takes that much
/// longer, each stop is the only one.
fn stops_per_run() -> usize {
    std::env::var("SKERRY_SWEEP_STOPS").map_or(8, |stops| stops.parse().unwrap())
}

fn sweep(mut stage: Stage, story: fn(&Stage) -> Vec<(&'static str, Act)>) {
    let scenes = stage.rehearse(story);
    let runs = scenes.iter().map(|scene| scene.points.len().div_ceil(stops_per_run())).max().unwrap();
    let mut due = Vec::from_iter(scenes.iter().map(|scene| scene.points.clone()));
    for attempt in 0..ATTEMPTS {
        let runs = runs.min(due.iter().map(Vec::len).max().unwrap()).div_ceil(1 + 3 * attempt);
        let mut missed = vec![vec![]; scenes.len()];
        for run in 0..runs {
            for ((scene, due), missed) in scenes.iter().zip(&due).zip(&mut missed) {
                let stops = Vec::from_iter(due.iter().skip(run).step_by(runs).cloned());
                stage.rig.begin(&stops);
                stage.play(&scene.act);
                stage.reach(&scene.outcome, &format!("{}, stopped after {stops:?}", scene.name));
                missed.extend(stage.rig.stops_left());
            }
            eprintln!("Run {} of {runs} has ended as it should", run + 1);
        }
        due = missed;
    }
    for (scene, missed) in scenes.iter().zip(&due) {
        let (name, all) = (scene.name, scene.points.len());
        eprintln!("{name}: stopped at {} of {all} points; these did not come again: {missed:?}", all - missed.len());
    }
    // What is done for the first time is needed, so it must have come. Only reports and surveys can be overtaken.
    // So can a new slice's note of its lease's start, which its Clusters also make themselves.
    for (scene, missed) in scenes.iter().zip(&due) {
        let makes_clusters =
            scene.points.iter().any(|point| point.starts_with("POST") && point.ends_with("/clusters #1"));
        let may_lapse = |point: &String| {
            ["/events", "/status", "Survey"].iter().any(|sort| point.contains(sort))
                || makes_clusters && point.starts_with("PUT") && point.contains("/clusters/")
        };
        let needed = Vec::from_iter(missed.iter().filter(|point| point.ends_with(" #1") && !may_lapse(point)));
        assert!(needed.is_empty(), "{}: {needed:?} did not come again", scene.name);
    }
}

#[test]
#[ignore = "slow: make test-full"]
fn a_cluster_is_created_upgraded_scaled_and_deleted_wherever_the_operator_stops() {
    sweep(Stage::new(), life_of_a_cluster);
}

#[test]
#[ignore = "slow: make test-full"]
fn hosts_a_site_and_a_slice_come_and_go_wherever_the_operator_stops() {
    let story = |stage: &Stage| {
        let machines = |name, count| json!({"name": name, "infrastructure": {"nodes": {"count": count}}});
        let slice = json!({
            "apiVersion": "swn.uom.gr/v1", "kind": "MultiClusterSliceRequest",
            "metadata": {"name": "course", "namespace": "default"},
            "spec": {"credentials": {"username": "ada"}, "clusters": [machines("x", 1), machines("y", 2)]},
        });
        let (hosts, site) = (stage.hosts[..3].to_vec(), objects::site("lab", &HOSTS[..3]));
        vec![
            ("register", Act::Apply([hosts.clone(), vec![site.clone()]].concat())),
            ("lease", Act::Apply(vec![slice.clone()])),
            ("end the lease", Act::Delete(vec![slice])),
            ("unregister", Act::Delete([hosts, vec![site]].concat())),
        ]
    };
    sweep(Stage::empty(), story);
}

/// The outcome has how often each machine was switched off and on.
#[test]
#[ignore = "slow: make test-full"]
fn nodes_sleep_and_wake_once_each_wherever_the_operator_stops() {
    let mut stage = Stage::new();
    sleep::equip(&mut stage, &["b", "c"]);
    sweep(stage, sleep::life_of_a_pool);
}

#[test]
#[ignore = "slow: make test-full"]
fn free_hosts_sleep_and_wake_once_each_wherever_the_operator_stops() {
    let mut stage = Stage::new();
    sleep::let_free_hosts_sleep(&mut stage);
    sweep(stage, sleep::life_of_free_hosts);
}

/// The outcome has each hypervisor's VMs, images and addresses, and how many VMs it has made and destroyed.
#[test]
#[ignore = "slow: make test-full"]
fn vms_are_made_and_destroyed_once_each_wherever_the_operator_stops() {
    let mut stage = Stage::new();
    vms::equip(&mut stage);
    stage.rig.settle(AT_REST);
    // Each run sends the image anew.
    let story = |stage: &Stage| {
        let hypervisors = Vec::from_iter(
            stage.hosts[..2].iter().map(|host| stage.rig.get(host).unwrap()["spec"]["hypervisor"].clone()),
        );
        let set = |values: &[Value]| {
            let edit = |(host, value): (&Value, &Value)| {
                extended(host.clone(), json!({"spec": {"address": host["spec"]["address"], "hypervisor": value}}))
            };
            Act::Apply(stage.hosts.iter().zip(values).map(edit).collect())
        };
        let retire = [("retire the hypervisors", set(&[Value::Null, Value::Null])), ("equip them", set(&hypervisors))];
        vms::life_of_vms(stage).into_iter().chain(retire).collect()
    };
    sweep(stage, story);
}
