//! Which nodes are woken, and which hosts claimed, for pods that have no node.

use skerry_consolidate::{NodeState::*, *};

use crate::fixture::*;

fn spares(cluster: &mut Cluster, count: u32) {
    (cluster.pools[0].spares, cluster.pools[0].new_node) = (count, new_node());
}

fn more(cluster: &mut Cluster, count: u32, millis: u64) {
    cluster.pods.extend((0..count).map(|number| pod(&format!("more{number}"), "", millis)));
}

#[test]
fn a_pending_pod_wakes_one_node_that_it_could_run_on() {
    let cases: [Case<(&str, u32)>; 17] = [
        ("the first sleeper", |_| {}, ("ab", 0)),
        ("none, if there is room", |it| it.pods[1].request = cpu(1000), ("a", 0)),
        ("the quickest", |it| it.nodes[2].wake_seconds = 5, ("ac", 0)),
        ("one that is waking", |it| it.nodes[2].state = Waking, ("ac", 0)),
        ("one that is still on", |it| it.nodes[2].state = Empty, ("ac", 0)),
        ("not one that failed", |it| it.nodes[1].state = Unavailable, ("ac", 0)),
        ("not one that is cordoned", |it| it.nodes[1].cordoned = true, ("ac", 0)),
        ("not one that is tainted", |it| it.nodes[1].taints.push(taint(Effect::NoSchedule)), ("ac", 0)),
        ("none for one too large", |it| it.pods[1].request = cpu(4001), ("a", 0)),
        (
            "DaemonSets count",
            |it| it.daemon_sets.push(DaemonSet { request: cpu(2001), ..Default::default() }),
            ("a", 0),
        ),
        ("two share one", |it| more(it, 1, 2000), ("ab", 0)),
        ("sleepers before claims", |it| (spares(it, 9), more(it, 1, 3000)).0, ("abc", 0)),
        ("claims after sleepers", |it| (spares(it, 9), more(it, 3, 3000)).0, ("abc", 2)),
        ("no more than the spares", |it| (spares(it, 1), more(it, 9, 3000)).0, ("abc", 1)),
        ("no claim for one too large", |it| (spares(it, 9), more(it, 2, 5000)).0, ("ab", 0)),
        ("the minimum", |it| (spares(it, 9), it.pools[0].min = 4).0, ("abc", 1)),
        ("also while forecasts are stale", |it| it.stale = Some("no data".into()), ("ab", 0)),
    ];
    for (name, change, expected) in cases {
        let cluster = cluster(&[Awake, Asleep, Asleep], [pod("web1", "a", 3000), pod("web2", "", 2000)]);
        let plan = fresh(&changed(cluster, change));
        assert_eq!((needed(&plan).as_str(), claimed(&plan)), expected, "{name}");
    }
}

#[test]
fn pods_that_shun_each_other_get_a_host_each_although_it_has_no_name_yet() {
    let mut cluster = changed(cluster(&[Asleep], []), |it| (spares(it, 9), more(it, 3, 10)).0);
    cluster.pods.iter_mut().for_each(|pod| pod.constraints.pod_anti_affinity.push(term("more", HOSTNAME)));
    let plan = fresh(&cluster);
    assert_eq!(plan.nodes[0].reason, "Pod shop/more0 is pending.");
    assert_eq!(plan.claims, [Claim { pool: "workers".into(), hosts: 2, reason: "Pod shop/more1 is pending.".into() }]);
}

#[test]
fn expected_replicas_wake_a_node_and_keep_it() {
    for state in [Asleep, Awake] {
        for (count, expected) in [(1, "a"), (2, "ab")] {
            let mut cluster = cluster(&[Awake, state], [pod("web1", "a", 3000)]);
            cluster.expected.push(ExpectedReplicas { template: pod("web", "", 1000), count });
            assert_eq!(needed(&fresh(&cluster)), expected, "{state:?}, {count}");
        }
    }
}

#[test]
fn a_pod_that_is_bound_to_a_sleeping_node_wakes_it() {
    let plan = fresh(&cluster(&[Asleep, Asleep], [pod("web1", "b", 1)]));
    assert_eq!((needed(&plan).as_str(), plan.nodes[1].reason.as_str()), ("b", "Pod shop/web1 is bound to it."));
}

#[test]
fn a_pod_that_the_scheduler_refuses_for_an_unknown_reason_gets_one_fresh_node_at_a_time() {
    let refused = Pod { placement: Placement::Unschedulable { since: NOW }, ..pod("odd1", "", 10) };
    let mut cluster = changed(cluster(&[Awake, Asleep, Asleep], [pod("web1", "a", 10), refused]), |it| spares(it, 9));
    cluster.nodes[0].kept_on = Some("It is the one that stays.".into());
    let mut memory = Memory::default();
    for (seconds, b, expected) in [
        (0, (Asleep, 0), "a"),
        (60, (Asleep, 0), "ab"),
        (70, (Waking, 70), "ab"),
        (100, (Awake, 100), "ab"),
        (160, (Awake, 100), "a"),
        (200, (Asleep, 200), "a"),
        (3600, (Asleep, 200), "a"),
        (7 * 3600, (Asleep, 200), "ab"),
    ] {
        (cluster.now, cluster.nodes[1].state, cluster.nodes[1].since) = (NOW + seconds, b.0, NOW + b.1);
        let plan = plan(&cluster, &memory);
        assert_eq!((needed(&plan).as_str(), claimed(&plan)), (expected, 0), "after {seconds} s");
        assert!(seconds > 0 || plan.again_at == NOW + 60);
        memory = plan.memory;
    }
}
