//! A management cluster that lets the operator down: watches that lag, and an API server that dies.

use std::thread::sleep;
use std::time::Duration;

use nix::sys::signal::Signal;
use skerry_local::management::Component;
use skerry_simulation::objects;

use crate::harness::{eventually, send_signal};
use crate::story::{AT_REST, Stage, life_of_a_cluster};

/// More than twice as long as a write waits for its cache.
const LAG: Duration = Duration::from_secs(25);

/// Does `fault` in each act, once that share of its work is done.
fn disturb(stage: &mut Stage, shares: &[f64], fault: impl Fn(&Stage)) {
    let scenes = stage.rehearse(life_of_a_cluster);
    for (share, scene) in shares.iter().flat_map(|share| scenes.iter().map(move |scene| (share, scene))) {
        stage.rig.begin(&[]);
        stage.play(&scene.act);
        stage.wait_for_point(|index, _| index as f64 >= share * scene.points.len() as f64);
        fault(stage);
        stage.reach(&scene.outcome, &format!("{}, disturbed at {share}", scene.name));
    }
}

#[test]
#[ignore = "slow: make test-full"]
fn a_stale_cache_changes_nothing_but_the_time_taken() {
    std::thread::scope(|scope| {
        for kind in ["/hosts", "/clusters", "/secrets"] {
            scope.spawn(move || {
                disturb(&mut Stage::new(), &[0.0, 0.3], |stage| {
                    stage.rig.hold_watches(Some(kind));
                    sleep(LAG);
                    stage.rig.hold_watches(None);
                });
            });
        }
    });
}

#[test]
#[ignore = "slow: make test-full"]
fn a_cluster_takes_along_the_secrets_that_the_cache_has_yet_to_show() {
    let (mut stage, cluster) = (Stage::new(), objects::cluster("brief", 1, None));
    for namespace in ["skerry-system", "default"] {
        stage.rig.begin(&[]);
        stage.rig.hold_watches(Some(if namespace == "default" { "/v1/secrets" } else { "skerry-system/secrets" }));
        stage.rig.apply(&cluster);
        stage.wait_for_point(|_, point| point.starts_with(&format!("POST /api/v1/namespaces/{namespace}/secrets")));
        stage.rig.delete(&cluster);
        eventually("the cluster is gone", || stage.rig.get(&cluster).map_or(Ok(()), Err));
        stage.rig.hold_watches(None);
        assert!(stage.rig.settle(AT_REST).keys().all(|part| !part.starts_with("Secret")));
    }
}

#[test]
#[ignore = "slow: make test-full"]
fn an_api_server_that_is_killed_changes_nothing_but_the_time_taken() {
    disturb(&mut Stage::new(), &[0.1], |stage| {
        let server = stage.test.management().pid(Component::ApiServer).unwrap();
        send_signal(Some(server), Signal::SIGKILL);
        eventually("it is back", || {
            stage.test.management().pid(Component::ApiServer).filter(|pid| *pid != server).ok_or_else(String::new)?;
            stage.test.try_kubectl(&["get", "--raw=/readyz"])
        });
    });
}
