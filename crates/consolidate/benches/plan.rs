//! Plans 10,000 pods on 500 nodes, beside ten times as many of both and beside copying the cluster.

use std::{hint::black_box, process::ExitCode, time::Instant};

use skerry_consolidate::*;

const NODES: usize = 500;
const PODS_PER_NODE: usize = 20;
const REPLICAS: usize = 5;
const NOW: UnixTime = 20_000 * 86_400;
const HOSTNAME: &str = "kubernetes.io/hostname";
const RUNS: usize = 9;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Situation {
    /// Half requested, so that nearly any node could be emptied.
    Slack,
    /// Each node has one pod that fits on no other, and that is tried last.
    Stuck,
    /// Each node's pods have outgrown it, and there is no room anywhere.
    Outgrown,
    /// A tenth of the nodes sleep, and their pods are pending.
    Surge,
}

fn main() -> ExitCode {
    println!("One core, medians of {RUNS} runs");
    let mut met = true;
    for situation in [Situation::Slack, Situation::Stuck, Situation::Outgrown, Situation::Surge] {
        let (small, large) = (cluster(NODES, situation), cluster(10 * NODES, situation));
        let mut runs = [const { Vec::new() }; 3];
        for _ in 0..RUNS {
            runs[0].push(seconds(|| small.clone()));
            runs[1].push(seconds(|| plan(&small, &Memory::default())));
            runs[2].push(seconds(|| plan(&large, &Memory::default())));
        }
        let [copy, once, tenfold] = runs.map(|mut runs| *runs.select_nth_unstable_by(RUNS / 2, f64::total_cmp).1);
        let needed = plan(&small, &Memory::default()).nodes.iter().filter(|node| node.needed).count();
        let is_within = once < 1.0 && tenfold / once <= 15.0;
        println!(
            "{situation:?}: {needed} nodes needed, {:.1} ms, {:.1} times a copy; tenfold {:.1} ms, {:.1} times: {} 1 s and 15 times",
            1000.0 * once,
            once / copy,
            1000.0 * tenfold,
            tenfold / once,
            if is_within { "within" } else { "OVER" },
        );
        met &= is_within;
    }
    if met { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn seconds<T>(work: impl FnOnce() -> T) -> f64 {
    let started = Instant::now();
    drop(black_box(work()));
    started.elapsed().as_secs_f64()
}

fn labels<const N: usize>(pairs: [(&str, String); N]) -> Labels {
    pairs.into_iter().map(|(key, value)| (key.into(), value)).collect()
}

fn cluster(nodes: usize, situation: Situation) -> Cluster {
    let sleeps = |node: usize| situation == Situation::Surge && node % 10 == 9;
    let node = |id: usize| Node {
        name: format!("node-{id}"),
        pool: Some(format!("pool-{}", id % 4)),
        state: if sleeps(id) { NodeState::Asleep } else { NodeState::Awake },
        wake_seconds: 300,
        allocatable: Resources::new(16_400, 128 << 30),
        max_pods: 110,
        labels: labels([
            (HOSTNAME, format!("node-{id}")),
            ("zone", (id % 3).to_string()),
            ("disk", (id % 2).to_string()),
        ]),
        ..Node::default()
    };
    let mut history = History::default();
    for bucket in 0..14 * 288 {
        let demand =
            Demand { cpu_millis: nodes as u64 * u64::from(1000 + bucket % 288 + bucket % 5), memory_bytes: 1 << 30 };
        history.record(NOW - 14 * 86_400 + 300 * bucket, demand, 100);
    }
    let pool =
        |id| Pool { name: format!("pool-{id}"), sleep_after: Some(0), history: history.clone(), ..Pool::default() };
    let pods = (0..nodes * PODS_PER_NODE).map(|id| {
        let pod = pod(id, nodes, situation);
        if sleeps(id % nodes) { Pod { placement: Placement::Pending, ..pod } } else { pod }
    });
    let workloads = nodes * PODS_PER_NODE / REPLICAS;
    Cluster {
        now: NOW,
        pools: (0..4).map(pool).collect(),
        nodes: (0..nodes).map(node).collect(),
        pods: pods.collect(),
        daemon_sets: vec![DaemonSet { request: Resources::new(100, 1 << 27), ..DaemonSet::default() }; 4],
        budgets: (0..workloads).map(|id| Budget { name: format!("app-{id}"), disruptions_allowed: 1 }).collect(),
        ..Cluster::default()
    }
}

/// A tenth each have anti-affinity, zone spread, a node selector and a host port. All have a budget.
fn pod(id: usize, nodes: usize, situation: Situation) -> Pod {
    let (workload, node) = (id / REPLICAS, id % nodes);
    let own = labels([("app", format!("app-{workload}"))]);
    let selector = Some(Selector::match_labels(&own));
    let mut constraints = Constraints::default();
    match workload % 10 {
        0 => constraints.pod_anti_affinity.push(PodAffinityTerm {
            selector,
            topology_key: HOSTNAME.into(),
            ..Default::default()
        }),
        1 => constraints.topology_spread.push(TopologySpread {
            topology_key: "zone".into(),
            max_skew: 1,
            selector,
            min_domains: 1,
            honor_node_affinity: true,
            honor_node_taints: false,
        }),
        2 => constraints.node_selector = labels([("disk", (node % 2).to_string())]),
        3 => constraints.host_ports.push(HostPort { port: (1024 + workload) as u16, ..HostPort::default() }),
        _ => {}
    }
    let mut millis =
        if matches!(situation, Situation::Slack | Situation::Stuck) { 300 + workload as u64 % 200 } else { 790 };
    if situation == Situation::Stuck && id < nodes {
        constraints.host_ports.push(HostPort { port: 80, ..HostPort::default() });
        millis = 10;
    }
    Pod {
        name: format!("pod-{id}"),
        namespace: format!("team-{}", workload / 20),
        labels: own,
        placement: Placement::On(format!("node-{node}")),
        request: Resources::new(millis, 1 << 30),
        forecast: (situation == Situation::Outgrown).then(|| Resources::new(900, 1 << 30)),
        constraints,
        budgets: vec![workload],
        ..Pod::default()
    }
}
