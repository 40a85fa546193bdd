//! A built cluster's autoscaled pools: why each node is on or off, and hosts on against demand. All of it is that
//! cluster's own word, so its size is bounded here and it is only ever shown as text.

use std::collections::HashMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use serde::Serialize;
use skerry_api::amounts::Amounts;
use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::skerry::{MAX_POOL_SIZE, NewNode, NodeNeed, NodePlan, NodeState, ScaledNode, ScaledPool};
use skerry_consolidate::History;

use crate::sleep::clip;

const MAX_POOLS: usize = 32;
/// In seconds: how far apart a history's points are at least, and how far back it goes.
const BUCKET: i64 = 300;
const KEPT: i64 = 14 * 86_400;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Autoscaling {
    /// When it was read. The last step of each history holds until then.
    pub time: Timestamp,
    /// Why no node is put to sleep, if none is.
    pub held_back: Option<String>,
    pub pools: Vec<Pool>,
    /// How many more pools there are.
    pub pools_left_out: usize,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    pub name: String,
    pub min: u32,
    pub nodes: Vec<PoolNode>,
    /// The further hosts that it asks for, and what for.
    pub wanted: Option<Wanted>,
    /// Oldest first, and empty until something has been recorded.
    pub history: Vec<Step>,
    /// Why the history cannot be read.
    pub history_error: Option<String>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct PoolNode {
    pub name: String,
    pub state: NodeState,
    /// Absent until the autoscaler has judged it, as is the reason.
    pub needed: Option<bool>,
    pub reason: Option<String>,
    /// When one that is not needed is expected to be woken.
    pub until: Option<Timestamp>,
    /// Why the management cluster would not switch it off.
    pub kept_on: Option<String>,
}

#[derive(Debug, Serialize)]
pub struct Wanted {
    pub hosts: u32,
    pub reason: String,
}

/// It holds until the next.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Step {
    pub time: Timestamp,
    pub hosts_on: u32,
    pub cpu_millis: u64,
    pub memory_bytes: u64,
    /// How many of the pool's nodes the scarcer of those two would fill. Absent while their size is unknown.
    pub demand_hosts: Option<f64>,
}

/// What the pods of one node can request, in millicores and bytes. Neither is zero.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct NodeSize(f64, f64);

impl NodeSize {
    /// The mean of the `nodes`, or without any, what the pool's next would be like.
    pub(crate) fn of(nodes: &[Node], next: Option<&NewNode>) -> Option<Self> {
        let size = |cpu: u64, memory: u64| (cpu > 0 && memory > 0).then_some(Self(cpu as f64, memory as f64));
        let sizes = Vec::from_iter(nodes.iter().filter_map(|node| {
            let allocatable = Amounts::read(node.status.as_ref()?.allocatable.as_ref());
            size(allocatable.cpu?, allocatable.memory?)
        }));
        let count = sizes.len() as f64;
        let sum = sizes.into_iter().reduce(|a, b| Self(a.0 + b.0, a.1 + b.1));
        sum.map(|sum| Self(sum.0 / count, sum.1 / count)).or_else(|| size(next?.cpu_millis, next?.memory_bytes))
    }
}

impl Autoscaling {
    /// Its pools are those of the spec, in order, and have no history yet.
    pub(crate) fn of(plan: &NodePlan, now: Timestamp) -> Self {
        let status = plan.status.clone().unwrap_or_default();
        let needs: HashMap<_, _> = status.nodes.iter().map(|need| (need.name.as_str(), need)).collect();
        let mut room = MAX_POOL_SIZE as usize;
        let pool = |pool: &ScaledPool| {
            let nodes = pool.nodes.iter().take(room).map(|it| node(it, needs.get(it.name.as_str()).copied()));
            let nodes = Vec::from_iter(nodes);
            room -= nodes.len();
            let claim = status.claims.iter().find(|claim| claim.pool == pool.name);
            let wanted = claim.map(|claim| Wanted { hosts: claim.hosts, reason: clip(&claim.reason) });
            Pool { name: clip(&pool.name), min: pool.min, nodes, wanted, history: vec![], history_error: None }
        };
        let held_back = match condition::find(plan.conditions(), READY) {
            Some(ready) if !ready.holds() => Some(clip(&ready.message)),
            _ if plan.status.is_none() || status.observed_generation != plan.metadata.generation => {
                Some("the autoscaler has yet to answer the last change to the NodePlan".into())
            }
            _ => None,
        };
        Self {
            time: now,
            held_back,
            pools: plan.spec.pools.iter().take(MAX_POOLS).map(pool).collect(),
            pools_left_out: plan.spec.pools.len().saturating_sub(MAX_POOLS),
        }
    }
}

fn node(node: &ScaledNode, need: Option<&NodeNeed>) -> PoolNode {
    PoolNode {
        name: clip(&node.name),
        state: node.state,
        needed: need.map(|need| need.needed),
        reason: need.map(|need| clip(&need.reason)),
        until: need.filter(|need| !need.needed).and_then(|need| Some(need.until.as_ref()?.0)),
        kept_on: node.kept_on.as_deref().map(clip),
    }
}

/// Those that have held in the 14 days up to `now`. A bucket that is under way holds its peak, and the present value is
/// stored for the next, so that one is dated `now`.
pub(crate) fn steps(history: &str, size: Option<NodeSize>, now: Timestamp) -> Result<Vec<Step>, String> {
    let history = History::from_json(history).map_err(|error| clip(&error.to_string()))?;
    let mut steps = Vec::from_iter(history.points().filter_map(|point| {
        let (cpu_millis, memory_bytes) = (point.demand.cpu_millis, point.demand.memory_bytes);
        let hosts = size.map(|NodeSize(cpu, memory)| (cpu_millis as f64 / cpu).max(memory_bytes as f64 / memory));
        let demand_hosts = hosts.map(|hosts| (hosts * 100.0).round() / 100.0);
        let time = Timestamp::from_second(point.time.into())
            .ok()
            .filter(|time| time.as_second() <= now.as_second() + BUCKET)?;
        Some(Step { time: time.min(now), hosts_on: point.hosts_on, cpu_millis, memory_bytes, demand_hosts })
    }));
    steps.drain(..steps.partition_point(|step| step.time.as_second() <= now.as_second() - KEPT).saturating_sub(1));
    Ok(steps)
}

impl Pool {
    /// Each step that held between two times, with from when until when it did so. All four are in Unix seconds.
    pub fn spans(&self, start: i64, end: i64) -> impl Iterator<Item = (i64, i64, &Step)> + Clone {
        let ends = self.history.iter().skip(1).map(|next| next.time.as_second()).chain([end]);
        let spans = self.history.iter().zip(ends);
        let spans = spans.map(move |(step, until)| (step.time.as_second().max(start), until.min(end), step));
        spans.filter(|(from, until, _)| from < until)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn at(seconds: i64) -> Timestamp {
        Timestamp::from_second(seconds).unwrap()
    }

    #[test]
    fn demand_is_counted_in_the_scarcer_resource_of_the_mean_node() {
        let node = |cpu| from_value(json!({"status": {"allocatable": {"cpu": cpu, "memory": "1Gi"}}})).unwrap();
        let size = NodeSize::of(&["1", "3", "0"].map(node), None);
        let history = r#"{"version": 1, "points": [[1, 3000, 512, 2], [1, 1000, 2560, 3]]}"#;
        let demand = |size| Vec::from_iter(steps(history, size, at(900)).unwrap().iter().map(|it| it.demand_hosts));
        assert_eq!(demand(size), [Some(1.5), Some(2.5)]);
        assert_eq!(demand(NodeSize::of(&[], Some(&NewNode::default()))), [None, None]);
    }

    #[test]
    fn a_history_ends_with_the_present_value_and_goes_back_two_weeks() {
        let history = json!({"version": 1, "points": vec![[1, 0, 0, 1]; 20_000]}).to_string();
        let steps = steps(&history, None, at(300 * 10_000 + 1)).unwrap();
        assert_eq!((steps.len(), steps.last().map(|step| step.time)), (14 * 288 + 2, Some(at(300 * 10_000 + 1))));
    }

    #[test]
    fn sleep_is_held_back_unless_the_autoscaler_is_ready_and_has_answered() {
        let held_back = |status: Value| {
            let plan = json!({"metadata": {"generation": 2}, "spec": {"pools": []}, "status": status});
            Autoscaling::of(&from_value(plan).unwrap(), at(0)).held_back
        };
        let status = |generation: i64, holds: &str| {
            let ready =
                json!({"type": "Ready", "status": holds, "reason": "R", "message": "why", "lastTransitionTime": at(0)});
            json!({"observedGeneration": generation, "conditions": [ready]})
        };
        assert_eq!(held_back(status(2, "True")), None);
        assert_eq!(held_back(status(2, "False")).as_deref(), Some("why"));
        for status in [Value::Null, status(1, "True")] {
            assert!(held_back(status).unwrap().contains("yet to answer"));
        }
    }

    #[test]
    fn a_huge_plan_is_cut_to_size() {
        let node = json!({"name": "n", "state": "Awake", "since": at(0), "wakeSeconds": 1});
        let pools = vec![json!({"name": "p".repeat(9999), "min": 0, "nodes": vec![node; 200]}); 40];
        let shown = Autoscaling::of(&from_value(json!({"metadata": {}, "spec": {"pools": pools}})).unwrap(), at(0));
        let nodes: usize = shown.pools.iter().map(|pool| pool.nodes.len()).sum();
        assert_eq!((shown.pools.len(), shown.pools_left_out, nodes), (32, 8, 5000));
        assert!(shown.pools[0].name.len() < 400);
    }
}
