//! The decision.

use crate::{Cluster, Memory, NodeNeed, NodeState, Plan};

/// Decides which nodes are needed. `memory` is that of the last plan, or the default.
pub fn plan(cluster: &Cluster, memory: &Memory) -> Plan {
    let nodes = cluster.nodes.iter().filter(|node| node.pool.is_some()).map(|node| NodeNeed {
        name: node.name.clone(),
        needed: node.state != NodeState::Asleep,
        reason: "It stays as it is.".into(),
        until: None,
    });
    Plan {
        nodes: nodes.collect(),
        again_at: cluster.now.saturating_add(300),
        memory: memory.clone(),
        ..Plan::default()
    }
}
