//! Stands in for a built cluster's autoscaler: it needs so many of each pool's nodes, the first by name.

use serde_json::{Value, json};

use crate::cluster_api::{Cluster, Reply, done, list, refusal, reply};

impl Cluster {
    /// For the requests about its NodePlan.
    pub fn answer_for_plan(&mut self, method: &str, is_named: bool, query: &str, body: &[u8]) -> Option<Reply> {
        self.replan();
        let sent = || serde_json::from_slice::<Value>(body).unwrap();
        Some(match (method, self.node_plan.clone()) {
            ("GET", Some(plan)) if query.contains("watch=true") => {
                let is_seen = query.ends_with(&format!("resourceVersion={}", version(&plan)));
                (
                    200,
                    if is_seen { vec![] } else { format!("{}\n", json!({"type": "MODIFIED", "object": plan})).into() },
                )
            }
            ("GET", Some(plan)) if !is_named => {
                reply(&json!({"metadata": {"resourceVersion": version(&plan)}, "items": [plan]}))
            }
            ("GET", None) if !is_named => list([]),
            ("POST", None) => self.put_plan(sent(), 1),
            (_, None) => refusal(404, "NotFound"),
            ("GET", Some(plan)) => reply(&plan),
            ("PUT", Some(plan)) if version(&plan) == version(&sent()) => {
                self.put_plan(sent(), plan["metadata"]["generation"].as_i64()? + 1)
            }
            ("PUT" | "POST", _) => refusal(409, "Conflict"),
            ("DELETE", _) => self.node_plan.take().map(|_| done())?,
            _ => return None,
        })
    }

    /// The answer comes later, as a real one does.
    fn put_plan(&mut self, mut plan: Value, generation: i64) -> Reply {
        plan["metadata"]["generation"] = json!(generation);
        let plan = self.stamp(plan);
        reply(self.node_plan.insert(plan))
    }

    pub fn replan(&mut self) {
        let Some((mut plan, needed)) = self.node_plan.clone().zip(self.needed_nodes) else { return };
        let (mut nodes, mut claims) = (vec![], vec![]);
        for pool in plan["spec"]["pools"].as_array().unwrap() {
            let mut names = Vec::from_iter(pool["nodes"].as_array().unwrap().iter().map(|node| node["name"].as_str()));
            names.sort_unstable();
            let need = |(at, name)| json!({"name": name, "needed": at < needed, "reason": "so says the simulation"});
            claims.extend((names.len() < needed).then(|| json!({"pool": pool["name"], "hosts": 1, "reason": "more"})));
            nodes.extend(names.into_iter().enumerate().map(need));
        }
        let generation = &plan["metadata"]["generation"];
        let ready = json!({
            "type": "Ready", "status": "True", "reason": "Ready", "message": "", "observedGeneration": generation,
            "lastTransitionTime": plan["metadata"]["creationTimestamp"],
        });
        let status = json!({"observedGeneration": generation, "conditions": [ready], "nodes": nodes, "claims": claims});
        if std::mem::replace(&mut plan["status"], status.clone()) != status {
            self.node_plan = Some(self.stamp(plan));
        }
    }
}

fn version(plan: &Value) -> &str {
    plan["metadata"]["resourceVersion"].as_str().unwrap_or_default()
}
