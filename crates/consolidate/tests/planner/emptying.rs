//! What keeps a node on, when one is emptied, and when a drain is called off.

use skerry_consolidate::{NodeState::*, *};

use crate::fixture::*;

const FITS: &str = "Its pods fit on the other nodes.";

fn two_nodes(first: NodeState) -> Cluster {
    let mut cluster = cluster(&[first, Awake], [pod("web1", "a", 1000), pod("db1", "b", 2000)]);
    cluster.nodes[1].kept_on = Some("It is the one that stays.".into());
    cluster
}

fn budgets(cluster: &mut Cluster, allowed: &[u32]) {
    cluster.budgets =
        Vec::from_iter(allowed.iter().map(|&it| Budget { name: "shop/web".into(), disruptions_allowed: it }));
    cluster.pods[0].budgets = (0..allowed.len()).collect();
}

#[test]
fn the_same_things_keep_a_node_on_and_call_off_its_drain() {
    let cases: [Case<&str>; 10] = [
        ("nothing", |_| {}, FITS),
        ("a budget with room", |it| budgets(it, &[1]), FITS),
        ("a static pod", |it| (it.pods[0].eviction, it.pods[0].request) = (Eviction::NotNeeded, cpu(4000)), FITS),
        (
            "a volume",
            |it| it.pods[0].eviction = Eviction::Refused("has a volume".into()),
            "Pod shop/web1 has a volume.",
        ),
        (
            "two budgets",
            |it| budgets(it, &[1, 1]),
            "Pod shop/web1 has more than one PodDisruptionBudget, so it cannot be evicted.",
        ),
        ("the management cluster", |it| it.nodes[0].kept_on = Some("It runs etcd.".into()), "It runs etcd."),
        ("a cordon", |it| it.nodes[0].cordoned = true, "Someone else has cordoned it."),
        ("the minimum", |it| it.pools[0].min = 2, "The pool would have fewer nodes awake than its minimum."),
        ("no room", |it| it.pods[1].request = cpu(3500), "Its pods do not fit on the other nodes."),
        ("staleness", |it| it.stale = Some("no data".into()), "No node is emptied while forecasts are stale: no data."),
    ];
    for state in [Awake, Emptying, Empty] {
        for (name, change, reason) in cases {
            let need = &fresh(&changed(two_nodes(state), change)).nodes[0];
            assert_eq!((need.needed, need.reason.as_str()), (reason != FITS, reason), "{state:?}, {name}");
        }
    }
}

#[test]
fn an_exhausted_budget_keeps_a_node_but_does_not_call_off_its_drain() {
    for (state, reason) in [(Awake, "PodDisruptionBudget shop/web allows no disruption."), (Emptying, FITS)] {
        assert_eq!(fresh(&changed(two_nodes(state), |it| budgets(it, &[0]))).nodes[0].reason, reason);
    }
}

#[test]
fn a_drain_goes_on_only_while_pending_pods_fit_as_well() {
    for (millis, expected) in [(1000, "b"), (1500, "ab"), (2500, "ab"), (9000, "b")] {
        let mut cluster = two_nodes(Emptying);
        cluster.pods.push(pod("new1", "", millis));
        assert_eq!(needed(&fresh(&cluster)), expected, "{millis}");
    }
}

#[test]
fn one_node_is_emptied_at_a_time_and_the_one_with_fewest_pods_first() {
    let pods =
        [pod("web1", "a", 10), pod("web2", "a", 10), pod("web3", "b", 900), pod("web4", "c", 1), pod("web5", "c", 1)];
    for (states, expected) in [
        ([Awake, Awake, Awake], "ac"),
        ([Emptying, Awake, Awake], "bc"),
        ([Emptying, Emptying, Awake], "bc"),
        ([Empty, Awake, Awake], "c"),
        ([Awake, Awake, Waking], "abc"),
    ] {
        assert_eq!(needed(&fresh(&cluster(&states, pods.clone()))), expected, "{states:?}");
    }
}

#[test]
fn only_a_slow_drain_lets_another_pool_start_one() {
    for (lasted, expected) in [(60, "b"), (3600, "")] {
        let mut cluster = cluster(&[Emptying, Awake], []);
        cluster.pools.push(Pool { name: "other".into(), ..cluster.pools[0].clone() });
        (cluster.nodes[0].since, cluster.nodes[1].pool) = (NOW - lasted, Some("other".into()));
        assert_eq!(needed(&fresh(&cluster)), expected);
    }
}

/// How long the first node stays on, if each plan is made when the one before asks for it.
fn time_to_sleep(cluster: &mut Cluster, memory: &mut Memory) -> Seconds {
    let start = cluster.now;
    loop {
        let plan = plan(cluster, memory);
        *memory = plan.memory;
        if !plan.nodes[0].needed {
            return cluster.now - start;
        }
        assert_eq!(plan.nodes[0].reason, "It has not been unneeded for long enough to sleep.");
        cluster.now = plan.again_at;
    }
}

#[test]
fn without_history_a_node_sleeps_once_it_has_been_unneeded_for_the_cost_of_a_cycle() {
    for (sleep_after, wake_seconds, expected) in [(Some(10), 900, 10), (None, 30, 600), (None, 1000, 1000)] {
        let mut cluster = cluster(&[Awake], []);
        (cluster.pools[0].sleep_after, cluster.nodes[0].wake_seconds) = (sleep_after, wake_seconds);
        assert_eq!(time_to_sleep(&mut cluster, &mut Memory::default()), expected);
    }
}

#[test]
fn evictions_lengthen_the_wait_and_more_so_after_others() {
    let (mut cluster, mut memory) = (changed(two_nodes(Awake), |it| it.pools[0].sleep_after = None), Memory::default());
    let first = time_to_sleep(&mut cluster, &mut memory);
    memory = plan(&changed(cluster.clone(), |it| it.nodes[0].state = Emptying), &memory).memory;
    let second = time_to_sleep(&mut cluster, &mut memory);
    assert!(600 < first && first < second, "{first} s, then {second} s");
}

#[test]
fn the_wait_starts_again_when_the_node_was_needed_in_between() {
    let mut cluster = changed(two_nodes(Awake), |it| it.pools[0].sleep_after = Some(100));
    let memory = fresh(&cluster).memory;
    cluster.now += 90;
    let mut memory = plan(&changed(cluster.clone(), |it| it.pods[1].request = cpu(4000)), &memory).memory;
    assert_eq!(time_to_sleep(&mut cluster, &mut memory), 100);
}

#[test]
fn a_drain_leaves_room_to_grow_unless_the_pool_says_when_to_sleep() {
    let cluster = changed(two_nodes(Awake), |it| (it.pools[0].sleep_after, it.pods[1].request) = (None, cpu(3000)));
    assert_eq!(fresh(&cluster).nodes[0].reason, "Without it, the other nodes would have no room for pods to grow.");
}

#[test]
fn demand_is_the_forecast_of_what_the_pool_has_to_carry() {
    let pods = [pod("web1", "a", 3000), pod("web2", "b", 4000), pod("web3", "", 2000), pod("huge1", "", 9000)];
    let mut cluster = cluster(&[Awake, Awake], pods);
    (cluster.pods[0].forecast, cluster.nodes[1].pool) = (Some(cpu(3500)), None);
    cluster.daemon_sets.push(DaemonSet { request: cpu(100), ..DaemonSet::default() });
    assert_eq!(fresh(&cluster).demand["workers"], Demand { cpu_millis: 5500, memory_bytes: 2 << 20 });
}
