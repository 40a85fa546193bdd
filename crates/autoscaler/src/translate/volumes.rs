//! Where a pod's volumes let it run, and which nodes hold volumes.

use std::collections::HashMap;

use skerry_consolidate::{NodeSelector, NodeSelectorTerm, Operator, Requirement};

use crate::objects::{Binding, Class, Node, Shape, Volume};
use crate::snapshot::Snapshot;

pub struct Volumes<'a> {
    claims: HashMap<(&'a str, &'a str), &'a Binding>,
    volumes: HashMap<&'a str, &'a Volume>,
    classes: HashMap<&'a str, &'a Class>,
}

/// What a pod's claims come to. Each text completes "Pod NAMESPACE/NAME …".
#[derive(Default)]
pub struct Reach {
    pub affinity: Vec<NodeSelector>,
    /// It could run on any node that the affinity matches, but its data would stay behind.
    pub loss: Option<String>,
}

impl<'a> Volumes<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        Self {
            claims: snapshot.claims.iter().map(|it| ((&*it.namespace, &*it.name), &it.binding)).collect(),
            volumes: snapshot.volumes.iter().map(|it| (&*it.name, &**it)).collect(),
            classes: snapshot.classes.iter().map(|it| (&*it.name, &**it)).collect(),
        }
    }

    /// An error if a claim keeps the pod off every node, for all that can be told.
    pub fn reach(&self, pod: &Shape) -> Result<Reach, String> {
        let mut reach = Reach::default();
        for claim in &pod.claims {
            let unbound = || format!("has the claim {claim}, which has no volume");
            reach.affinity.extend(match self.claims.get(&(&*pod.namespace, &**claim)).ok_or_else(unbound)? {
                Binding::Bound(name) => {
                    let volume = self.volumes.get(&**name).ok_or_else(unbound)?;
                    if volume.is_local {
                        reach.loss = Some(format!("has the local volume {name}"));
                    }
                    volume.affinity.clone()
                }
                Binding::Selected(node) => Some(only(node)),
                Binding::Unbound { class } => {
                    let class = class.as_deref().and_then(|class| self.classes.get(class));
                    class.ok_or_else(unbound)?.allowed_topologies.clone()
                }
            });
        }
        Ok(reach)
    }
}

/// The first PersistentVolume on each node that has any, by the node's name.
pub fn by_node(snapshot: &Snapshot) -> HashMap<&str, &str> {
    let nodes: HashMap<_, _> = snapshot.nodes.iter().map(|node| (node.name.as_str(), &**node)).collect();
    let mut held = HashMap::new();
    for volume in &snapshot.volumes {
        let Some(affinity) = &volume.affinity else { continue };
        // A CSI driver's volume is known to be a node's own only in that its affinity names the node.
        let mut holders: Vec<&Node> = values(affinity).filter_map(|name| nodes.get(name).copied()).collect();
        if holders.is_empty() && volume.is_local {
            holders.extend(nodes.values());
        }
        for node in holders.into_iter().filter(|node| affinity.matches(&node.name, &node.labels)) {
            held.entry(node.name.as_str()).or_insert(volume.name.as_str());
        }
    }
    held
}

fn values(selector: &NodeSelector) -> impl Iterator<Item = &str> {
    let requirements = selector.terms.iter().flat_map(|term| term.match_expressions.iter().chain(&term.match_fields));
    let lists = requirements.filter_map(|requirement| match &requirement.operator {
        Operator::In(values) => Some(values),
        _ => None,
    });
    lists.flatten().map(String::as_str)
}

fn only(node: &str) -> NodeSelector {
    let name = Requirement { key: "metadata.name".into(), operator: Operator::In(vec![node.into()]) };
    NodeSelector { terms: vec![NodeSelectorTerm { match_expressions: vec![], match_fields: vec![name] }] }
}
