//! What users do while the operator is down.

use serde_json::{Value, json};
use skerry_api::keys::label;
use skerry_simulation::{Outcome, objects};

use crate::story::{AT_REST, Stage, lab};

/// Each host that has a cluster, with that cluster's name.
fn claims(outcome: &Outcome) -> String {
    let claim = |(part, host): (&String, &Value)| {
        Some(format!("{}:{}", part.strip_prefix("Host ")?, host["claim"][0].as_str()?))
    };
    Vec::from_iter(outcome.iter().filter_map(claim)).join(" ")
}

fn wiped(outcome: &Outcome) -> String {
    let machines = outcome.iter().filter(|(_, machine)| !machine["tally"]["wipe"].is_null());
    machines.filter_map(|(part, _)| part.strip_prefix("machine ")).collect()
}

impl Stage {
    fn while_down(&mut self, edits: impl FnOnce(&Self)) -> Outcome {
        self.rig.stop();
        self.rig.begin(&[]);
        edits(self);
        self.rig.start();
        self.rig.settle(AT_REST)
    }

    /// Leaves the operator stopped, with this cluster's work done up to `point`.
    fn interrupt(&mut self, cluster: &Value, point: &str) {
        self.rig.begin(&[point.into()]);
        self.rig.apply(cluster);
        self.wait_for_point(|_, done| done == point);
    }
}

#[test]
fn edits_and_deletions_are_made_up_for_and_a_reused_name_inherits_nothing() {
    let mut stage = Stage::new();
    let first = |workers| objects::cluster("first", workers, None);
    stage.interrupt(&first(3), "c: Activate kubelet kube-proxy agent image-keeper #1");
    let outcome = stage.while_down(|stage| stage.rig.apply(&first(1)));
    assert_eq!((claims(&outcome), wiped(&outcome)), ("a:first b:first".into(), "cd".into()));

    let outcome = stage.while_down(|stage| [4, 0, 1].into_iter().for_each(|workers| stage.rig.apply(&first(workers))));
    assert_eq!(claims(&outcome), "a:first b:first");
    assert!(stage.rig.points().iter().all(|point| point.contains("Survey") || point.contains("/status")));

    let outcome = stage.while_down(|stage| stage.rig.delete(&stage.hosts[1]));
    assert_eq!((claims(&outcome), wiped(&outcome)), ("a:first c:first".into(), "b".into()));

    // The second needs the first one's hosts.
    let outcome = stage.while_down(|stage| {
        stage.rig.delete(&first(1));
        stage.rig.apply(&objects::cluster("second", 3, None));
    });
    assert_eq!((claims(&outcome), wiped(&outcome)), ("a:second c:second d:second e:second".into(), "ac".into()));

    // One that is torn out, finalizer and all, leaves its machines running. Its namesake takes over neither them
    // nor their kubeconfig.
    let second = |workers| objects::cluster("second", workers, None);
    let id = |stage: &Stage| stage.rig.get(&second(0)).unwrap()["metadata"]["labels"][label::ID].clone();
    let before = id(&stage);
    stage.rig.stop();
    stage.rig.begin(&[]);
    stage.test.patch("clusters.skerry.dev/second", json!({"metadata": {"finalizers": null}}));
    stage.test.kubectl(&["delete", "clusters.skerry.dev/second"]);
    stage.rig.apply(&stage.hosts[1]);
    stage.rig.apply(&second(0));
    stage.rig.start();
    stage.test.wait_for_message("clusters.skerry.dev/second", "NameTaken", "second-kubeconfig");
    stage.test.kubectl(&["delete", "secret/second-kubeconfig"]);
    stage.rig.start();
    stage.test.wait_until_ready("clusters.skerry.dev/second");
    assert_eq!(stage.rig.get(&stage.hosts[1]).unwrap()["spec"]["claimRef"]["id"], id(&stage));
    for name in ["a", "c", "d", "e"] {
        stage.test.wait_for(&format!("host/{name}"), "Orphaned");
        assert_eq!(stage.test.get(&format!("host/{name}"))["spec"]["claimRef"]["id"], before);
    }
    assert!(stage.rig.points().iter().all(|point| !point.contains("Release")));
    assert_eq!(stage.rig.world.violations(), [""; 0]);
}

#[test]
#[ignore = "slow: make test-full"]
fn a_cluster_that_is_deleted_half_built_leaves_nothing_and_its_name_serves_again() {
    let mut stage = Stage::new();
    let (clean, cluster) = (stage.rig.settle(AT_REST), lab("1.34", 3, 1));
    stage.rig.begin(&[]);
    stage.rig.apply(&cluster);
    stage.rig.settle(AT_REST);
    let mut points = stage.rig.points();
    points.retain(|point| {
        point.ends_with(" #1") && !["Upload", "built cluster: PATCH"].iter().any(|many| point.contains(many))
    });
    stage.rig.delete(&cluster);
    stage.rig.settle(AT_REST);
    for point in &points {
        stage.interrupt(&cluster, point);
        stage.rig.stop();
        stage.rig.delete(&cluster);
        stage.rig.start();
        let mut outcome = stage.rig.try_settle(AT_REST / 20, |_| Ok(())).unwrap_or_else(|why| panic!("{point}: {why}"));
        outcome.values_mut().filter_map(|part| part.get_mut("tally")).for_each(|tally| *tally = json!({}));
        assert_eq!(outcome, clean, "{point}");
    }
    eprintln!("Deleted at {} points", points.len());
}
