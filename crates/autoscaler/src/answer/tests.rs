//! From objects to a status, through the real planner.

use std::sync::Arc;

use serde_json::{Value, json};
use skerry_reconcile::State;

use super::*;
use crate::testing::{NOW, asleep, container, merged, node, owned_by, pod, recommendation, spec, unschedulable};

/// The answer after a day in which nothing has changed. The node `a` is awake and `b` sleeps.
fn settled(snapshot: impl Fn() -> Snapshot, doubt: Option<&str>) -> Answer {
    let ask = |now, memory| Question {
        spec: spec(&[("a", "Awake"), ("b", "Asleep")], json!({"sleepAfterSeconds": 60})),
        snapshot: snapshot(),
        doubt: doubt.map(Into::into),
        histories: BTreeMap::new(),
        memory,
        now,
    };
    ask(NOW, ask(1, Memory::default()).answer().plan.memory).answer()
}

fn cluster(a: &Value, pods: &[Value]) -> Snapshot {
    let pods = pods.iter().map(|changes| Arc::new(pod(changes.clone()))).collect();
    Snapshot { nodes: vec![node("a", a.clone()), node("b", asleep())], pods, ..Snapshot::default() }
}

fn needed(status: &NodePlanStatus) -> String {
    status.nodes.iter().filter(|node| node.needed).map(|node| node.name.as_str()).collect()
}

#[test]
fn an_idle_node_is_let_go_unless_something_keeps_it() {
    let opts_out = json!({"metadata": {"annotations": {"karpenter.sh/do-not-disrupt": "true"}}});
    for (a, pods, wanted) in [
        (json!({}), vec![], ""),
        (json!({}), vec![owned_by("DaemonSet", "d")], ""),
        (json!({}), vec![merged(owned_by("DaemonSet", "d"), opts_out.clone())], "a"),
        (json!({}), vec![opts_out.clone()], "a"),
        (opts_out, vec![], "a"),
        (json!({"spec": {"unschedulable": true}}), vec![], "a"),
        (json!({"status": {"conditions": []}}), vec![], "a"),
    ] {
        let Answer { status, verdict, .. } = settled(|| cluster(&a, &pods), None);
        assert_eq!((&*needed(&status), status.nodes.len(), verdict.state), (wanted, 2, State::Ready), "{status:?}");
    }
}

#[test]
fn a_sleeping_node_is_woken_only_for_a_pod_that_could_run_there() {
    let large = json!({"spec": {"containers": [container("app", "3")]}});
    for (selector, wanted) in [(json!({"zone": "z"}), "ab"), (json!({"zone": "other"}), "a")] {
        let changes = json!({"metadata": {"name": "waiting"}, "spec": {"nodeSelector": selector}});
        let pods = [large.clone(), merged(merged(large.clone(), unschedulable()), changes)];
        assert_eq!(needed(&settled(|| cluster(&json!({}), &pods), None).status), wanted);
    }
}

#[test]
fn nothing_is_put_to_sleep_on_a_watch_that_has_failed() {
    let Answer { status, verdict, .. } = settled(|| cluster(&json!({}), &[]), Some("it is so"));
    assert_eq!(needed(&status), "a");
    assert_eq!(verdict, Verdict::failing("StaleForecasts", "no node is put to sleep, because it is so"));
}

#[test]
fn a_round_is_due_when_a_forecast_runs_out() {
    let snapshot = || Snapshot {
        recommendations: recommendation(json!({"status": {"validUntil": "1970-01-02T00:00:01Z"}})),
        ..cluster(&json!({}), &[owned_by("StatefulSet", "web")])
    };
    assert_eq!(settled(snapshot, None).plan.again_at, NOW + 1);
}

#[test]
fn without_a_plan_drains_are_called_off_and_nothing_is_woken() {
    let states = [("a", "Awake"), ("b", "Emptying"), ("c", "Empty"), ("d", "Asleep"), ("e", "Waking")];
    let before = standstill(&spec(&states, json!({})));
    assert_eq!(needed(&before), "abce");

    let after = standstill(&spec(&[("a", "Asleep"), ("b", "Awake"), ("d", "Waking"), ("new", "Waking")], json!({})));
    assert_eq!(String::from_iter(turns(&before, &after).iter().map(|node| node.name.as_str())), "ad");
}
