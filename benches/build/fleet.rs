//! Skerry beside itself: a worker joins a large cluster and a small one. Times are to Ready.

use crate::harness::{TestHome, eventually};
use crate::rig;

/// Gives their names.
pub fn register(test: &TestHome, count: usize) -> Vec<String> {
    let names = Vec::from_iter((1..=count).map(|number| format!("host-{number:02}")));
    test.add_hosts(&Vec::from_iter(names.iter().map(String::as_str)));
    names
}

/// The seconds that one more worker takes in a cluster of 2 nodes, and in one of 10. It leaves and is wiped each time.
pub fn add_workers(runs: usize) -> [Vec<f64>; 2] {
    let test = rig::boot(&[""; 0]);
    let management = rig::up(&test);
    let resize = |nodes: usize| {
        test.apply(&rig::cluster("growing", nodes - 1));
        rig::wait_until_ready(&management, "growing");
    };
    // What is still starting or being cleaned would count against the next run.
    let settle = |nodes: usize| {
        resize(nodes);
        let claimed = || test.claimed_hosts().split(' ').count();
        eventually("the spare is free", || Some(claimed()).filter(|claimed| *claimed == nodes).ok_or(()));
        let kubeconfig = test.kubeconfig_of("growing");
        let available = ["wait", "--for=condition=Available", "deployments", "--all", "-A", "--timeout=10m"];
        test.kubectl(&[&["--kubeconfig", &kubeconfig], &available[..]].concat());
    };
    [2, 10].map(|nodes| {
        register(&test, nodes + 1);
        let run = |_| {
            settle(nodes);
            let clock = rig::start_clock();
            resize(nodes + 1);
            clock.elapsed().as_secs_f64()
        };
        (0..runs).map(run).collect()
    })
}
