//! Pods whose forecast requests no longer fit on their node.

use skerry_consolidate::{NodeState::*, *};

use crate::fixture::*;

fn outgrown() -> Cluster {
    let growing = Pod { forecast: Some(cpu(3500)), ..pod("db1", "a", 3000) };
    let mut cluster = cluster(&[Awake, Awake, Asleep], [growing, pod("web1", "a", 800), pod("api1", "b", 1000)]);
    cluster.pools[0].sleep_after = Some(600);
    cluster
}

fn moved(plan: &Plan) -> String {
    plan.moves.iter().map(|it| it.name.as_str()).collect()
}

#[test]
fn the_smallest_pod_that_makes_room_moves_or_else_a_node_wakes() {
    fn refuse(pod: &mut Pod) {
        pod.eviction = Eviction::Refused("opts out".into());
    }
    let cases: [Case<(&str, &str)>; 10] = [
        ("there is room", |_| {}, ("web1", "ab")),
        ("it still fits", |it| it.pods[0].forecast = Some(cpu(3200)), ("", "ab")),
        ("there is no room", |it| it.pods[2].request = cpu(3900), ("", "abc")),
        ("the replacement would come back", |it| it.pods[2].request = cpu(3100), ("", "abc")),
        ("a trifle", |it| (it.pods[0].forecast, it.pods[2].request) = (Some(cpu(3210)), cpu(3900)), ("", "ab")),
        ("no node would do", |it| it.pods[0].forecast = Some(cpu(5000)), ("", "ab")),
        (
            "only the one that grows may move",
            |it| (refuse(&mut it.pods[1]), it.pods[2].request = cpu(100)).0,
            ("db1", "ab"),
        ),
        ("none may move", |it| it.pods.iter_mut().for_each(refuse), ("", "ab")),
        (
            "their budget is exhausted",
            |it| {
                it.budgets.push(Budget::default());
                it.pods.iter_mut().for_each(|pod| pod.budgets.push(0));
            },
            ("", "ab"),
        ),
        ("forecasts are stale", |it| it.stale = Some("no data".into()), ("", "ab")),
    ];
    for (name, change, expected) in cases {
        let plan = fresh(&changed(outgrown(), change));
        assert_eq!((moved(&plan).as_str(), needed(&plan).as_str()), expected, "{name}");
    }
}

#[test]
fn a_node_is_left_to_settle_after_a_move() {
    let memory = fresh(&outgrown()).memory;
    for (seconds, expected) in [(10, ""), (300, "web1")] {
        assert_eq!(moved(&plan(&Cluster { now: NOW + seconds, ..outgrown() }, &memory)), expected);
    }
}
