//! Sleeping through a trough and waking ahead of a peak.

use skerry_consolidate::{NodeState::*, *};

use crate::fixture::*;

const PEAK: UnixTime = NOW + 600;

/// Three nodes with one small pod, after a week in which `days_ago` had twenty minutes of demand for all three.
fn after_peaks(days_ago: &[u32], states: [NodeState; 3]) -> Cluster {
    let mut cluster = cluster(&states, [pod("web1", "a", 500)]);
    let demand = |cpu_millis| Demand { cpu_millis, memory_bytes: 1 << 20 };
    let history = &mut cluster.pools[0].history;
    history.record(NOW - 8 * 86_400, demand(500), 1);
    for day in days_ago {
        history.record(PEAK - day * 86_400, demand(9000), 3);
        history.record(PEAK + 1200 - day * 86_400, demand(500), 1);
    }
    cluster
}

#[test]
fn nodes_sleep_now_wake_before_the_peak_and_stay_on_through_it() {
    let mut cluster = after_peaks(&[7, 6, 5, 4, 3, 2, 1], [Awake; 3]);
    (cluster.pools[0].sleep_after, cluster.pools[0].min) = (Some(10), 1);
    let (mut memory, mut changes) = (Memory::default(), Vec::new());
    for now in (NOW..NOW + 3600).step_by(10) {
        cluster.now = now;
        let plan = plan(&cluster, &memory);
        for (node, need) in cluster.nodes.iter_mut().zip(&plan.nodes) {
            let state = match (node.state, need.needed) {
                (Waking, _) if now >= node.since + node.wake_seconds => Awake,
                (Asleep, true) => Waking,
                (Awake, false) => Asleep,
                _ => continue,
            };
            (node.state, node.since) = (state, now);
            changes.push(format!("{} {} {state:?}", now - NOW, node.name));
        }
        cluster.pools[0].history.record(now, plan.demand["workers"], 0);
        memory = plan.memory;
    }
    let expected =
        "10 b Asleep, 20 c Asleep, 510 b Waking, 510 c Waking, 540 b Awake, 540 c Awake, 1810 b Asleep, 1820 c Asleep";
    assert_eq!(changes.join(", "), expected);
}

#[test]
fn a_peak_is_expected_if_it_came_on_five_days_of_seven() {
    for (days_ago, until) in [(&[7, 6, 5, 4, 3][..], Some(PEAK - 90)), (&[4, 3, 2, 1], None), (&[], None)] {
        assert_eq!(fresh(&after_peaks(days_ago, [Awake, Asleep, Asleep])).nodes[1].until, until, "{days_ago:?}");
    }
}

#[test]
fn a_sleeper_s_reason_and_time_stay_the_same_while_it_waits() {
    let cluster = after_peaks(&[5, 4, 3, 2, 1], [Awake, Asleep, Asleep]);
    let (first, later) = (fresh(&cluster), fresh(&Cluster { now: NOW + 437, ..cluster }));
    assert_eq!((&first.nodes, later.again_at), (&later.nodes, PEAK - 90));
}

#[test]
fn a_node_stays_on_through_a_trough_too_short_for_it_and_a_slow_one_wakes_earlier() {
    let cases: [Case<(&str, u32)>; 5] = [
        ("a quick node", |_| {}, ("a", 0)),
        ("a long sleep_after", |it| it.pools[0].sleep_after = Some(600), ("ab", 0)),
        ("a slow node", |it| it.nodes[2].wake_seconds = 600, ("abc", 0)),
        ("a drain just before the peak", |it| (it.now, it.nodes[1].state) = (PEAK - 60, Emptying), ("abc", 0)),
        (
            "a claim in place of a node that failed",
            |it| {
                (it.now, it.nodes[2].state, it.pools[0].spares, it.pools[0].new_node) =
                    (PEAK - 180, Unavailable, 9, new_node())
            },
            ("ab", 1),
        ),
    ];
    for (name, change, expected) in cases {
        let mut cluster = changed(after_peaks(&[5, 4, 3, 2, 1], [Awake, Awake, Asleep]), change);
        let now = std::mem::replace(&mut cluster.now, NOW - 600);
        let memory = fresh(&cluster).memory;
        let plan = plan(&Cluster { now, ..cluster }, &memory);
        assert_eq!((needed(&plan).as_str(), claimed(&plan)), expected, "{name}");
    }
}

#[test]
fn demand_that_has_gone_keeps_no_node_on() {
    // All day until just now, and then for a day's second half, of which the first hour has passed without it.
    for (from, to, seconds) in [(0, 86_400, 0), (0, 43_200, 3600)] {
        let mut cluster = Cluster { now: NOW + seconds, ..cluster(&[Awake], []) };
        for day in (1..=7).rev().map(|ago| NOW - ago * 86_400) {
            cluster.pools[0].history.record(day + from, Demand { cpu_millis: 3000, memory_bytes: 0 }, 1);
            if to < 86_400 {
                cluster.pools[0].history.record(day + to, Demand::default(), 1);
            }
        }
        assert_eq!(needed(&fresh(&cluster)), "", "{to}");
    }
}
