//! Simulated hosts that fail.

use std::time::Duration;

use serde_json::json;
use skerry_api::keys::annotation::MEMBERSHIP;
use skerry_simulation::{Condition, Mishap, objects};

use crate::harness::eventually;
use crate::story::{AT_REST, Stage, life_of_a_cluster};

#[test]
#[ignore = "slow: make test-full"]
fn each_step_can_lose_its_connection_find_the_disk_full_or_end_in_a_reboot() {
    std::thread::scope(|scope| {
        for mishap in [Mishap::DropsInput, Mishap::FullDisk, Mishap::Reboots] {
            scope.spawn(move || {
                let mut stage = Stage::new();
                let scenes = stage.rehearse(life_of_a_cluster);
                // It bounds the wait before a retry, of which there are many.
                stage.rig.settings.check_interval = Duration::from_secs(1);
                stage.rig.start();
                for scene in scenes {
                    stage.rig.begin(&[]);
                    stage.rig.world.inflict(Some(mishap));
                    stage.play(&scene.act);
                    stage.reach(&scene.outcome, &format!("{}, with {mishap:?}", scene.name));
                    eprintln!("{}: {mishap:?} befell {} steps", scene.name, stage.rig.world.befallen());
                    assert!(stage.rig.world.befallen() > 0);
                }
            });
        }
    });
}

/// The benchmark has the times. Here the hung steps have minutes to go, and none may be given up on.
#[test]
#[ignore = "slow: make test-full"]
fn a_hundred_hosts_that_hang_hold_up_no_other_cluster() {
    let mut stage = Stage::empty();
    let names = Vec::from_iter((0..100).map(|index| format!("slow-{index}")));
    for name in &names {
        stage.rig.apply(&objects::host(name, stage.rig.world.add(name)));
        stage.rig.world.set(name, Condition::HangsAtWork);
    }
    stage.rig.settle(AT_REST);
    let stuck = Vec::from_iter((0..50).map(|index| objects::cluster(&format!("stuck-{index}"), 1, None)));
    stuck.iter().for_each(|cluster| stage.rig.apply(cluster));
    eventually("all hang", || Some(stage.rig.world.hung()).filter(|hung| *hung < names.len()).map_or(Ok(()), Err));

    stage.hosts.iter().for_each(|host| stage.rig.apply(host));
    let cluster = objects::cluster("other", 4, None);
    stage.rig.apply(&cluster);
    stage.test.wait_until_ready("clusters.skerry.dev/other");
    for cluster in &stuck {
        assert_eq!(stage.rig.get(cluster).unwrap()["status"]["conditions"][0]["reason"], "Installing");
    }

    // Deleting them drops the steps that hang.
    names.iter().for_each(|name| stage.rig.world.set(name, Condition::Sound));
    stuck.iter().for_each(|cluster| stage.rig.delete(cluster));
    assert_eq!(stage.rig.settle(AT_REST).keys().filter(|part| part.starts_with("Cluster ")).count(), 1);
}

/// The other tests mean something only if the model notices what must never happen.
#[test]
#[ignore = "slow: make test-full"]
fn the_model_notices_a_host_that_is_wiped_in_use_or_given_away() {
    let mut stage = Stage::new();
    stage.rig.apply(&objects::cluster("lab", 2, None));
    stage.rig.settle(AT_REST);
    let mark = |host: &str, phase: &str, expected: &str| {
        let membership = json!({"v2": {"phase": phase, "leaving": true}});
        stage.test.kubectl(&["annotate", "--overwrite", "host", host, &format!("{MEMBERSHIP}={membership}")]);
        eventually(expected, || {
            let violations = stage.rig.world.violations();
            if violations.iter().any(|violation| violation.starts_with(expected)) { Ok(()) } else { Err(violations) }
        });
    };
    stage.test.patch("host/c", json!({"spec": {"unschedulable": true}}));
    mark("c", "Released", "c was given away while it carried");
    mark("b", "Releasing", "b was wiped while it ran a pod");
    mark("a", "Releasing", "a was wiped while it was a member of etcd");
}
