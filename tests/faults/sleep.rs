//! Simulated hosts that sleep and wake, by Wake-on-LAN.

use std::time::Duration;

use jiff::SignedDuration;
use serde_json::{Value, json};
use skerry_api::keys::annotation;
use skerry_simulation::{Condition, objects};

use crate::harness::eventually;
use crate::story::{AT_REST, Act, Stage};

const CLUSTER: &str = "clusters.skerry.dev/lab";

/// Gives these hosts a switch.
pub fn equip(stage: &mut Stage, names: &[&str]) {
    for host in stage.hosts.iter_mut().filter(|host| names.iter().any(|name| host["metadata"]["name"] == *name)) {
        host["spec"]["power"] = json!({"wakeOnLan": {}});
        stage.rig.apply(host);
    }
    stage.rig.settle(AT_REST);
}

fn lab(version: &str) -> Value {
    let mut cluster = objects::cluster("lab", 0, None);
    cluster["spec"]["pools"] = json!([{"name": "main", "autoscale": {"min": 1, "max": 3}}]);
    cluster["spec"]["kubernetes"]["version"] = json!(version);
    cluster
}

/// With a switch on b and c, and none on d.
pub fn life_of_a_pool(_: &Stage) -> Vec<(&'static str, Act)> {
    vec![
        ("create", Act::Apply(vec![lab("1.33")])),
        ("grow", Act::Need(3)),
        ("give one host back, and put one to sleep", Act::Need(1)),
        ("upgrade", Act::Apply(vec![lab("1.34")])),
        ("wake, and catch up", Act::Need(2)),
        ("sleep again", Act::Need(1)),
        ("delete", Act::Delete(vec![lab("1.34")])),
    ]
}

pub fn life_of_free_hosts(_: &Stage) -> Vec<(&'static str, Act)> {
    let mut machines = objects::cluster("machines", 3, None);
    machines["spec"] = json!({"pools": machines["spec"]["pools"]});
    vec![("wake for a request", Act::Apply(vec![machines.clone()])), ("sleep once free", Act::Delete(vec![machines]))]
}

pub fn let_free_hosts_sleep(stage: &mut Stage) {
    equip(stage, &["a", "b", "c", "d", "e"]);
    stage.rig.settings.sleep_free_hosts_after = Some(SignedDuration::from_secs(1));
    stage.rig.start();
    stage.rig.settle(AT_REST);
    // One stays on to wake the others.
    assert_eq!(stage.rig.world.switched_off(), ["b", "c", "d", "e"]);
}

#[test]
#[ignore = "slow: make test-full"]
fn a_sleeping_host_is_never_repaired_and_nothing_sleeps_without_an_answer_from_its_cluster() {
    let mut stage = Stage::new();
    equip(&mut stage, &["b", "c", "d"]);
    stage.rig.settings.check_interval = Duration::from_secs(1);
    stage.rig.start();
    let mut cluster = lab("1.34");
    cluster["spec"]["repair"] = json!({"after": "1s"});
    for act in [Act::Apply(vec![cluster]), Act::Need(3), Act::Need(2)] {
        stage.play(&act);
        stage.rig.settle(Duration::from_millis(200));
    }
    stage.test.wait_for("host/d", "Asleep");
    let surveys = |stage: &Stage| stage.rig.points().iter().filter(|point| point.starts_with("b: Survey")).count();
    let after_some_checks = |stage: &Stage| {
        let before = surveys(stage);
        eventually("ten checks have passed", || if surveys(stage) > before + 10 { Ok(()) } else { Err(()) });
    };
    after_some_checks(&stage);
    assert_eq!((stage.test.claimed_hosts(), stage.rig.world.switched_off()), ("a b c d".into(), vec!["d".to_owned()]));
    stage.test.wait_for_message(CLUSTER, "Ready", "on 4 nodes (1 asleep)");

    // Its last word is that c is not needed, and the operator hears that only after it has stopped.
    stage.rig.stop();
    stage.rig.world.need_nodes(Some(1));
    stage.rig.world.need_nodes(None);
    stage.rig.start();
    after_some_checks(&stage);
    assert_eq!(stage.rig.world.switched_off(), ["d"]);
    assert!(stage.rig.points().iter().all(|point| !point.contains("pods/c/eviction")));

    stage.rig.stop();
    stage.rig.world.need_nodes(Some(1));
    stage.rig.world.set("a", Condition::Off);
    stage.rig.start();
    after_some_checks(&stage);
    assert_eq!(stage.rig.world.switched_off(), ["a", "d"]);
    stage.rig.world.set("a", Condition::Sound);
    stage.test.wait_for("host/c", "Asleep");

    // A Host that is deleted is woken, so that its machine can be wiped.
    stage.rig.delete(&stage.hosts[3]);
    eventually("the Host has gone", || stage.rig.get(&stage.hosts[3]).map_or(Ok(()), Err));
    assert_eq!(stage.rig.settle(Duration::from_millis(200))["machine d"]["services"], json!({}));
    assert_eq!(stage.rig.world.violations(), [""; 0]);
}

#[test]
#[ignore = "slow: make test-full"]
fn a_free_host_that_fails_to_wake_is_reported_and_its_request_gets_another() {
    let mut stage = Stage::new();
    let_free_hosts_sleep(&mut stage);
    stage.rig.world.set("b", Condition::Dead);
    stage.test.kubectl(&["annotate", "host", "b", &format!(r#"{}={{"wakeSeconds": [1]}}"#, annotation::SLEEP_RECORD)]);
    stage.play(&life_of_free_hosts(&stage)[0].1);
    stage.test.wait_for_message("host/b", "WakeFailed", "has not come up");
    stage.test.wait_until_ready("clusters.skerry.dev/machines");
    assert_eq!(stage.test.claimed_hosts(), "a c d");
}
