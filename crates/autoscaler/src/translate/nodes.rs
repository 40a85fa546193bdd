//! The planner's pools and nodes. Each node is described as it is when it is awake.

use std::collections::{BTreeMap, HashMap};

use skerry_api::keys::label;
use skerry_api::skerry::{self as api, NodePlanSpec, ScaledNode, ScaledPool, TaintEffect};
use skerry_consolidate::{self as planner, Effect, NewNode, NodeState, Pool, Resources, Taint};

use super::volumes;
use crate::objects::{Disruption, Node, OptOut};
use crate::snapshot::Snapshot;

/// Under this Kubernetes taints a node for the condition that it is in.
const CONDITION_PREFIX: &str = "node.kubernetes.io/";
/// These only follow a node's readiness and its cordon, and a moment late.
const ECHOES: [&str; 3] = ["not-ready", "unreachable", "unschedulable"];
/// A node that has been off starts without these.
const PASSING: [&str; 5] =
    ["out-of-service", "network-unavailable", "disk-pressure", "memory-pressure", "pid-pressure"];
const HOSTNAME: &str = "kubernetes.io/hostname";
const STORAGE: &str = "ephemeral-storage";
/// Stands in for a disk that nobody has seen, so that asking for some of it does not rule out a pool without nodes.
const UNSEEN_STORAGE: u64 = 1 << 40;

pub fn pool(pool: &ScaledPool, snapshot: &Snapshot) -> Pool {
    Pool {
        name: pool.name.clone(),
        min: pool.min,
        sleep_after: pool.sleep_after_seconds,
        spares: pool.spares,
        new_node: new_node(pool, snapshot),
        ..Pool::default()
    }
}

/// Those of the spec in its order, and then the others.
pub fn all(spec: &NodePlanSpec, snapshot: &Snapshot) -> Vec<planner::Node> {
    let mut unplanned: BTreeMap<_, _> = snapshot.nodes.iter().map(|node| (node.name.as_str(), &**node)).collect();
    let (reasons, mut nodes) = (reasons_to_stay(snapshot), vec![]);
    for pool in &spec.pools {
        // Once the last spare is claimed the spec describes no new node, although that one has yet to report.
        let likeness = new_node(pool, snapshot).or_else(|| sibling(pool, snapshot).map(like)).unwrap_or_default();
        for entry in &pool.nodes {
            let node = unplanned.remove(entry.name.as_str());
            let (state, trouble) = state(entry.state, node);
            let described = match node {
                Some(node) if node.max_pods > 0 => describe(node, state),
                _ => unbuilt(entry, node, &likeness),
            };
            let is_cordoned =
                state == NodeState::Awake && node.is_some_and(|node| node.is_cordoned && !node.is_cordoned_by_skerry);
            let trouble = trouble.or(is_cordoned.then_some("It is cordoned.")).map(String::from);
            let objection = entry.kept_on.as_ref().map(|why| format!("It stays on because {why}."));
            nodes.push(planner::Node {
                pool: Some(pool.name.clone()),
                state,
                since: crate::unix_time(entry.since.0),
                wake_seconds: entry.wake_seconds,
                cordoned: is_cordoned,
                kept_on: trouble.or_else(|| reasons.get(&*entry.name).cloned()).or(objection),
                ..described
            });
        }
    }
    nodes.extend(unplanned.into_values().map(|node| {
        let state = if node.is_ready && !node.is_asleep { NodeState::Awake } else { NodeState::Unavailable };
        planner::Node { cordoned: node.is_cordoned, ..describe(node, state) }
    }));
    nodes
}

/// With what is wrong, if the Node is not as the spec believes.
fn state(planned: api::NodeState, node: Option<&Node>) -> (NodeState, Option<&'static str>) {
    let state = match (planned, node) {
        // The spec and the Node come by different watches.
        (api::NodeState::Awake, Some(node)) if node.is_asleep => NodeState::Waking,
        (api::NodeState::Awake, Some(node)) if node.is_ready => NodeState::Awake,
        (api::NodeState::Awake, _) => return (NodeState::Unavailable, Some("It is not Ready.")),
        (api::NodeState::Emptying, _) => NodeState::Emptying,
        (api::NodeState::Empty, _) => NodeState::Empty,
        (api::NodeState::Asleep, _) => NodeState::Asleep,
        (api::NodeState::Waking, _) => NodeState::Waking,
        (api::NodeState::Unavailable, _) => NodeState::Unavailable,
    };
    (state, None)
}

fn describe(node: &Node, state: NodeState) -> planner::Node {
    planner::Node {
        name: node.name.clone(),
        state,
        allocatable: node.allocatable.clone(),
        max_pods: node.max_pods,
        labels: node.labels.clone(),
        taints: lasting_taints(node, node.is_asleep || matches!(state, NodeState::Asleep | NodeState::Waking)),
        ..planner::Node::default()
    }
}

fn lasting_taints(node: &Node, starts_afresh: bool) -> Vec<Taint> {
    let passes = |name: &str| ECHOES.contains(&name) || starts_afresh && PASSING.contains(&name);
    node.taints.iter().filter(|taint| !taint.key.strip_prefix(CONDITION_PREFIX).is_some_and(passes)).cloned().collect()
}

/// A node whose kubelet has not reported yet. It may have a Node, with its own labels and taints.
fn unbuilt(entry: &ScaledNode, node: Option<&Node>, likeness: &NewNode) -> planner::Node {
    let mut labels = likeness.labels.clone();
    labels.insert(HOSTNAME.into(), entry.name.clone());
    labels.extend(node.into_iter().flat_map(|node| node.labels.clone()));
    planner::Node {
        name: entry.name.clone(),
        allocatable: likeness.allocatable.clone(),
        max_pods: likeness.max_pods,
        labels,
        taints: node.map_or_else(|| likeness.taints.clone(), |node| lasting_taints(node, true)),
        ..planner::Node::default()
    }
}

fn new_node(pool: &ScaledPool, snapshot: &Snapshot) -> Option<NewNode> {
    let new = pool.new_node.as_ref()?;
    let mut allocatable = Resources::new(new.cpu_millis, new.memory_bytes);
    let storage = sibling(pool, snapshot).and_then(|node| node.allocatable.extended.get(STORAGE).copied());
    allocatable.extended.insert(STORAGE.into(), storage.unwrap_or(UNSEEN_STORAGE));
    let mut labels =
        BTreeMap::from([("kubernetes.io/os".into(), "linux".into()), (label::POOL.into(), pool.name.clone())]);
    labels.extend(new.labels.clone());
    let taints = new.taints.iter().map(taint).collect();
    Some(NewNode { allocatable, max_pods: new.pods, labels, taints, wake_seconds: new.wake_seconds })
}

fn sibling<'a>(pool: &ScaledPool, snapshot: &'a Snapshot) -> Option<&'a Node> {
    let mut nodes = snapshot.nodes.iter().map(|node| &**node);
    nodes.find(|node| node.max_pods > 0 && node.labels.get(label::POOL) == Some(&pool.name))
}

fn like(node: &Node) -> NewNode {
    let planner::Node { allocatable, max_pods, labels, taints, .. } = describe(node, NodeState::Waking);
    NewNode { allocatable, max_pods, labels, taints, wake_seconds: 0 }
}

fn taint(taint: &api::Taint) -> Taint {
    let effect = match taint.effect {
        TaintEffect::NoSchedule => Effect::NoSchedule,
        TaintEffect::PreferNoSchedule => Effect::PreferNoSchedule,
        TaintEffect::NoExecute => Effect::NoExecute,
    };
    Taint { key: taint.key.clone(), value: taint.value.clone().unwrap_or_default(), effect }
}

/// By node, those that the planner cannot tell from its pods.
fn reasons_to_stay(snapshot: &Snapshot) -> HashMap<&str, String> {
    let mut reasons = HashMap::new();
    for pod in snapshot.pods.iter().filter(|pod| pod.shape.is_of_daemon_set) {
        if let (Some(node), Disruption::OptedOut(OptOut(annotation))) = (pod.node(), &pod.shape.disruption) {
            reasons.insert(node, format!("Pod {}/{} opts out with {annotation}.", pod.shape.namespace, pod.name));
        }
    }
    for (node, volume) in volumes::by_node(snapshot) {
        reasons.insert(node, format!("It holds the local PersistentVolume {volume}."));
    }
    for node in &snapshot.nodes {
        if let Some(OptOut(annotation)) = node.opt_out {
            reasons.insert(node.name.as_str(), format!("Its Node opts out with {annotation}."));
        }
    }
    reasons
}
