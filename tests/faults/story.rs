//! What a user does to a fleet of simulated hosts, act by act, and what comes of it when nothing goes wrong.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};
use skerry_simulation::{Outcome, Rig, objects};

use crate::harness::{TestHome, workload_cluster};
use crate::management;

pub const HOSTS: [&str; 5] = ["a", "b", "c", "d", "e"];
/// Longer than any wait of the operator's on simulated hosts, so that nothing is still to come.
pub const AT_REST: Duration = Duration::from_millis(2500);
const GLANCE: Duration = Duration::from_millis(60);

/// A management cluster and five simulated hosts.
pub struct Stage {
    pub rig: Rig,
    pub hosts: Vec<Value>,
    pub test: TestHome,
}

#[derive(Clone)]
pub enum Act {
    Apply(Vec<Value>),
    Delete(Vec<Value>),
    /// The autoscaler of each cluster asks for so many nodes.
    Need(usize),
}

/// An act, and what an undisturbed operator made of it.
pub struct Scene {
    pub name: &'static str,
    pub act: Act,
    pub points: Vec<String>,
    pub outcome: Outcome,
}

pub fn lab(version: &str, control_planes: u32, workers: u32) -> Value {
    let pools = json!([{"name": "main", "nodeCount": workers}]);
    let control_plane = json!({"nodeCount": control_planes});
    workload_cluster("lab", json!({"kubernetesVersion": version, "controlPlane": control_plane, "nodePools": pools}))
}

pub fn life_of_a_cluster(_: &Stage) -> Vec<(&'static str, Act)> {
    vec![
        ("create", Act::Apply(vec![lab("1.33", 1, 1)])),
        ("upgrade", Act::Apply(vec![lab("1.34", 1, 1)])),
        ("scale up", Act::Apply(vec![lab("1.34", 3, 2)])),
        ("scale down", Act::Apply(vec![lab("1.34", 1, 1)])),
        ("delete", Act::Delete(vec![lab("1.34", 1, 1)])),
    ]
}

impl Stage {
    /// With no Host registered yet.
    pub fn empty() -> Self {
        let test = management::start();
        let mut rig = Rig::new(&test.home);
        rig.start();
        Self { hosts: HOSTS.map(|name| objects::host(name, rig.world.add(name))).into(), rig, test }
    }

    pub fn new() -> Self {
        let mut stage = Self::empty();
        stage.play(&Act::Apply(stage.hosts.clone()));
        stage.rig.settle(GLANCE);
        stage
    }

    pub fn play(&self, act: &Act) {
        match act {
            Act::Apply(objects) => objects.iter().for_each(|object| self.rig.apply(object)),
            Act::Delete(objects) => objects.iter().for_each(|object| self.rig.delete(object)),
            Act::Need(nodes) => self.rig.world.need_nodes(Some(*nodes)),
        }
    }

    pub fn rehearse(&mut self, story: impl Fn(&Self) -> Vec<(&'static str, Act)>) -> Vec<Scene> {
        let acts = story(self);
        let scene = |(name, act)| {
            self.rig.begin(&[]);
            self.play(&act);
            let outcome = self.rig.settle(AT_REST);
            Scene { name, act, points: self.rig.points(), outcome }
        };
        acts.into_iter().map(scene).collect()
    }

    /// Waits until the fleet is as `expected`. `fault` is what was done to it.
    #[track_caller]
    pub fn reach(&mut self, expected: &Outcome, fault: &str) {
        let compare = |outcome: &Outcome| {
            let mut parts = BTreeSet::from_iter(outcome.keys().chain(expected.keys()));
            parts.retain(|part| outcome.get(*part) != expected.get(*part));
            let show = |part: &String| {
                format!("\n{part} is\n{}, not\n{}", json!(outcome.get(part)), json!(expected.get(part)))
            };
            if parts.is_empty() { Ok(()) } else { Err(parts.into_iter().map(show).collect()) }
        };
        if let Err(why) = self.rig.try_settle(GLANCE, compare) {
            panic!("{fault}: {why}\nafter {:#?}", self.rig.points());
        }
    }

    /// Waits until the operator has done something that passes `test`, given how many things came before it.
    pub fn wait_for_point(&self, test: impl Fn(usize, &str) -> bool) {
        let began = std::time::Instant::now();
        while !self.rig.points().iter().enumerate().any(|(index, point)| test(index, point)) {
            assert!(began.elapsed().as_secs() < 600, "it never came: {:#?}", self.rig.points());
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}
