use std::sync::Arc;

use serde_json::{Value, json};
use skerry_consolidate::{Eviction, NodeState};

use super::*;
use crate::objects::{Budget, Claim, Class, DaemonSet, Replicator, Volume};
use crate::testing::{NOW, asleep, container, kept, merged, node, owned_by, pod, recommendation, spec, unschedulable};

fn template(changes: Value) -> Value {
    json!({"spec": {"template": {"spec": merged(json!({"containers": [container("app", "1")]}), changes)}}})
}

/// The Deployment `web`, whose template asks for one CPU.
fn replica_set(changes: Value) -> Vec<Arc<Replicator>> {
    let set = merged(json!({"metadata": {"uid": "web-1"}}), owned_by("Deployment", "web"));
    kept(Replicator::of_replica_set, [merged(set, template(changes))])
}

/// The nodes `a` and `b`, and one pod of `web`.
fn with_pod(changes: Value) -> Snapshot {
    Snapshot {
        nodes: vec![node("a", json!({})), node("b", json!({}))],
        pods: vec![Arc::new(pod(changes))],
        replicators: replica_set(json!({})),
        ..Snapshot::default()
    }
}

fn translated(snapshot: Snapshot) -> Cluster {
    translate(&spec(&[("a", "Awake"), ("b", "Awake")], json!({})), &snapshot, NOW).cluster
}

fn refusal(cluster: &Cluster) -> &str {
    match &cluster.pods[0].eviction {
        Eviction::Refused(why) => why,
        _ => "",
    }
}

fn blocked() -> Value {
    json!({"status": {"execution": {"state": "Blocked", "message": ""}}})
}

#[test]
fn a_pod_has_its_own_size_and_its_replacement_the_templates() {
    let cluster = translated(with_pod(json!({})));
    let pod = &cluster.pods[0];
    assert_eq!((pod.request.cpu_millis, pod.arrival.as_ref().map(|it| it.cpu_millis)), (100, Some(1000)));
    assert_eq!((&pod.forecast, &pod.eviction, &cluster.stale), (&None, &Eviction::Allowed, &None));

    let pinned = Snapshot { replicators: replica_set(json!({"nodeName": "a"})), ..with_pod(json!({})) };
    assert_eq!(refusal(&translated(pinned)), "has a template that names its node");
}

#[test]
fn a_forecast_counts_only_as_far_as_it_will_be_acted_on() {
    let larger = json!({"spec": {"containers": [container("app", "2")]}});
    for (changes, forecast, is_stale) in [
        (json!({}), Some(50), false),
        (json!({"status": {"mode": "Advise", "stale": true}}), None, false),
        (json!({"status": {"mode": "Scale"}}), None, false),
        (json!({"status": {"mode": "Scale", "stale": true}}), None, true),
        (json!({"status": {"stale": true}}), None, true),
        (json!({"status": {"validUntil": "1970-01-02T00:00:00Z"}}), None, true),
        (merged(larger.clone(), json!({"status": {"stale": true}})), Some(2000), true),
        (blocked(), None, false),
        (merged(larger, blocked()), Some(2000), false),
        (json!({"metadata": {"labels": null}, "status": {"stale": true}}), None, false),
        (merged(owned_by("Deployment", "podless"), json!({"status": {"stale": true}})), None, false),
    ] {
        let cluster = translated(Snapshot { recommendations: recommendation(changes.clone()), ..with_pod(json!({})) });
        let found = (cluster.pods[0].forecast.as_ref().map(|it| it.cpu_millis), cluster.stale.is_some());
        assert_eq!(found, (forecast, is_stale), "{changes}");
    }
}

#[test]
fn a_pod_whose_resize_is_deferred_has_outgrown_its_node() {
    for (reason, forecast) in [("Deferred", Some(100)), ("Infeasible", None)] {
        let conditions = json!([{"type": "PodResizePending", "status": "True", "reason": reason}]);
        let status = json!({"conditions": conditions, "containerStatuses": [container("app", "40m")]});
        let pod = translated(with_pod(json!({"status": status}))).pods.remove(0);
        assert_eq!((pod.request.cpu_millis, pod.forecast.map(|it| it.cpu_millis)), (40, forecast));
    }
}

#[test]
fn replicas_are_expected_at_the_templates_size_where_the_executor_will_add_them() {
    let scale =
        |now: u32| json!({"status": {"mode": "Scale", "replicas": {"now": now, "dayPeak": 9, "capped": false}}});
    for (changes, wanted) in [
        (scale(4), vec![("web", 3, 1000)]),
        (scale(1), vec![]),
        (merged(scale(4), blocked()), vec![]),
        (merged(scale(4), json!({"status": {"mode": "Advise"}})), vec![]),
    ] {
        let cluster = translated(Snapshot { recommendations: recommendation(changes), ..with_pod(json!({})) });
        let expected = cluster.expected.iter().map(|it| (&*it.template.name, it.count, it.template.request.cpu_millis));
        assert_eq!(Vec::from_iter(expected), wanted);
    }
}

#[test]
fn a_daemon_set_is_as_large_as_its_pods_and_those_that_sleep_make_nothing_stale() {
    let set = merged(json!({"metadata": {"namespace": "shop", "uid": "web"}}), template(json!({})));
    for (a, cpu, is_stale) in [(json!({}), 100, true), (asleep(), 1000, false)] {
        let cluster = translated(Snapshot {
            nodes: vec![node("a", a)],
            daemon_sets: kept(DaemonSet::read, [set.clone()]),
            recommendations: recommendation(json!({"status": {"stale": true}})),
            ..with_pod(owned_by("DaemonSet", "web"))
        });
        assert_eq!((cluster.daemon_sets[0].request.cpu_millis, cluster.stale.is_some()), (cpu, is_stale));
        assert_eq!(cluster.pods, []);
    }
}

fn budget(changes: Value) -> Value {
    let plain = json!({
        "metadata": {"namespace": "shop", "name": "web", "generation": 2},
        "spec": {"selector": {"matchLabels": {"app": "web"}}},
        "status": {"observedGeneration": 2, "disruptionsAllowed": 1, "currentHealthy": 1, "desiredHealthy": 2, "expectedPods": 3},
    });
    merged(plain, changes)
}

#[test]
fn a_budget_counts_as_the_eviction_api_counts_it() {
    let unready = json!({"status": {"conditions": []}});
    let lenient = json!({"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}});
    for (pod, changes, allowed) in [
        (json!({}), json!({}), Some(1)),
        (json!({}), json!({"status": {"observedGeneration": 1}}), Some(0)),
        (json!({}), json!({"metadata": {"namespace": "other"}}), None),
        (json!({}), json!({"spec": {"selector": null}}), None),
        (json!({}), json!({"spec": {"selector": {"matchLabels": null}}}), Some(1)),
        (json!({}), json!({"spec": {"selector": {"matchLabels": {"tier": "db"}}}}), None),
        (json!({}), lenient.clone(), Some(1)),
        (unready.clone(), lenient, None),
        (unready.clone(), json!({}), Some(1)),
        (unready, json!({"status": {"currentHealthy": 2}}), None),
        (json!({"status": {"phase": "Pending"}}), json!({}), None),
    ] {
        let cluster = translated(Snapshot { budgets: kept(Budget::read, [budget(changes.clone())]), ..with_pod(pod) });
        let charged = cluster.pods[0].budgets.first().map(|it| cluster.budgets[*it].disruptions_allowed);
        assert_eq!(charged, allowed, "{changes}");
    }
    let budgets = kept(Budget::read, [budget(json!({})), budget(json!({"metadata": {"name": "all"}}))]);
    assert!(refusal(&translated(Snapshot { budgets, ..with_pod(json!({})) })).contains("web and all"));
}

fn volume(source: &str, affinity: Option<(&str, &str)>) -> Vec<Arc<Volume>> {
    let term = |(key, value)| json!({"matchExpressions": [{"key": key, "operator": "In", "values": [value]}]});
    let affinity = affinity.map(|it| json!({"required": {"nodeSelectorTerms": [term(it)]}}));
    kept(Volume::read, [json!({"metadata": {"name": "pv"}, "spec": {source: {}, "nodeAffinity": affinity}})])
}

#[test]
fn a_volume_of_its_own_keeps_a_node_on_without_any_pod() {
    for (source, affinity, wanted) in [
        ("local", Some(("kubernetes.io/hostname", "b")), "b"),
        ("csi", Some(("kubernetes.io/hostname", "b")), "b"),
        ("local", Some(("zone", "z")), "ab"),
        ("csi", Some(("zone", "z")), ""),
        ("local", Some(("kubernetes.io/hostname", "gone")), ""),
        ("nfs", None, ""),
    ] {
        let cluster = translated(Snapshot { volumes: volume(source, affinity), pods: vec![], ..with_pod(json!({})) });
        let held = cluster.nodes.iter().filter(|node| node.kept_on.is_some()).map(|node| node.name.as_str());
        assert_eq!(String::from_iter(held), wanted, "{source} {affinity:?}");
    }
}

fn with_claim(pod: Value, changes: Value) -> Snapshot {
    let mounts = json!({"spec": {"volumes": [{"name": "v", "persistentVolumeClaim": {"claimName": "data"}}]}});
    let class = |name: &str, mode: &str, provisioner: &str| {
        let topology = json!({"matchLabelExpressions": [{"key": "kubernetes.io/hostname", "values": ["b"]}]});
        json!({"metadata": {"name": name}, "volumeBindingMode": mode, "provisioner": provisioner, "allowedTopologies": [topology]})
    };
    let classes = [
        class("late", "WaitForFirstConsumer", "a.io/disk"),
        class("early", "Immediate", "a.io/disk"),
        class("static", "WaitForFirstConsumer", "kubernetes.io/no-provisioner"),
    ];
    Snapshot {
        claims: kept(
            Claim::read,
            [merged(json!({"metadata": {"namespace": "shop", "name": "data"}, "spec": {}}), changes)],
        ),
        classes: kept(Class::read, classes),
        volumes: volume("csi", Some(("kubernetes.io/hostname", "a"))),
        ..with_pod(merged(mounts, pod))
    }
}

#[test]
fn a_pending_pod_asks_only_for_nodes_where_it_could_have_its_volumes() {
    let class = |name: &str| json!({"spec": {"storageClassName": name}});
    for (claim, wanted) in [
        (json!({"spec": {"volumeName": "pv"}}), Some("a")),
        (json!({"spec": {"volumeName": "lost"}}), None),
        (json!({"metadata": {"annotations": {"volume.kubernetes.io/selected-node": "a"}}}), Some("a")),
        (json!({"metadata": {"name": "other"}}), None),
        (class("late"), Some("b")),
        (class("early"), None),
        (class("static"), None),
    ] {
        let cluster = translated(with_claim(unschedulable(), claim.clone()));
        let admitted = cluster.pods.first().map(|pod| {
            let nodes = cluster.nodes.iter().filter(|it| pod.constraints.admits(&it.name, &it.labels, &it.taints));
            String::from_iter(nodes.map(|node| node.name.as_str()))
        });
        assert_eq!(admitted.as_deref(), wanted, "{claim}");
    }
}

#[test]
fn a_running_pod_stays_if_its_data_could_not_follow_it() {
    assert_eq!(refusal(&translated(with_claim(json!({}), json!({})))), "has the claim data, which has no volume");
    for (source, wanted) in [("hostPath", "has the local volume pv"), ("nfs", "")] {
        let bound = with_claim(json!({}), json!({"spec": {"volumeName": "pv"}}));
        assert_eq!(refusal(&translated(Snapshot { volumes: volume(source, None), ..bound })), wanted);
    }
}

#[test]
fn a_node_is_described_as_it_is_when_awake() {
    let tainted = |key: &str| json!({"spec": {"taints": [{"key": key, "effect": "NoSchedule"}]}});
    let cordoned = merged(tainted("node.kubernetes.io/unschedulable"), json!({"spec": {"unschedulable": true}}));
    let by_skerry = json!({"metadata": {"annotations": {"skerry.dev/managed": r#"{"cordoned": true}"#}}});
    let disabled =
        json!({"metadata": {"annotations": {"cluster-autoscaler.kubernetes.io/scale-down-disabled": "true"}}});
    for (planned, changes, state, taints, is_cordoned, is_kept) in [
        ("Asleep", asleep(), NodeState::Asleep, 0, false, false),
        ("Asleep", merged(asleep(), tainted("team")), NodeState::Asleep, 1, false, false),
        ("Waking", asleep(), NodeState::Waking, 0, false, false),
        ("Awake", asleep(), NodeState::Waking, 0, false, false),
        ("Emptying", cordoned.clone(), NodeState::Emptying, 0, false, false),
        ("Awake", merged(cordoned.clone(), by_skerry), NodeState::Awake, 0, false, false),
        ("Awake", cordoned, NodeState::Awake, 0, true, true),
        ("Awake", tainted("node.kubernetes.io/disk-pressure"), NodeState::Awake, 1, false, false),
        ("Awake", json!({"status": {"conditions": []}}), NodeState::Unavailable, 0, false, true),
        ("Awake", disabled, NodeState::Awake, 0, false, true),
    ] {
        let snapshot = Snapshot { nodes: vec![node("a", changes.clone())], ..Snapshot::default() };
        let found = translate(&spec(&[("a", planned)], json!({})), &snapshot, NOW).cluster.nodes.remove(0);
        let standing = (found.state, found.taints.len(), found.cordoned, found.kept_on.is_some());
        assert_eq!(standing, (state, taints, is_cordoned, is_kept), "{planned} {changes}");
        assert_eq!((found.labels.len(), found.max_pods, found.allocatable.extended.len()), (3, 110, 1));
    }
}

#[test]
fn a_node_that_has_not_reported_is_like_a_new_one_or_else_like_its_sibling() {
    let new = json!({"newNode": {"cpuMillis": 7000, "memoryBytes": 1, "pods": 9, "wakeSeconds": 300}});
    let registered = node("new", json!({"status": null}));
    for (pool, own, cpu) in [(new.clone(), None, 7000), (new, Some(registered), 7000), (json!({}), None, 4000)] {
        let snapshot =
            Snapshot { nodes: own.into_iter().chain([node("other", json!({}))]).collect(), ..Snapshot::default() };
        let nodes = translate(&spec(&[("new", "Waking")], pool), &snapshot, NOW).cluster.nodes;
        assert_eq!(
            (nodes[0].allocatable.cpu_millis, nodes[0].allocatable.extended["ephemeral-storage"]),
            (cpu, 1 << 30)
        );
        assert_eq!((&*nodes[0].labels["kubernetes.io/hostname"], nodes[0].state), ("new", NodeState::Waking));
        assert_eq!((nodes.len(), &nodes[1].pool, nodes[1].state), (2, &None, NodeState::Awake));
    }
}
