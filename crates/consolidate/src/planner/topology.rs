//! Where pod affinity, anti-affinity and topology spread let one pod go, given where the others are.

use std::{
    cell::RefCell,
    collections::{HashMap, HashSet},
};

use super::{
    model::{Model, NodeId, PodId, Schedulable},
    selection::{Scope, Selections},
    work::Work,
};
use crate::{Cluster, Labels, NodeSelector, Pod, Toleration, TopologySpread};

const HOSTNAME: &str = "kubernetes.io/hostname";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Domain<'a> {
    /// A node has a hostname of its own even before it has a Node to carry the label.
    Node(NodeId),
    Label(&'a str),
}

fn domain<'a>(model: &Model<'a>, node: NodeId, key: &str) -> Option<Domain<'a>> {
    if key == HOSTNAME {
        Some(Domain::Node(node))
    } else {
        model.nodes[node].labels.get(key).map(|it| Domain::Label(it))
    }
}

/// A rule for one pod, with the number of pods that it concerns in each domain.
pub struct Rule<'a> {
    key: &'a str,
    counts: HashMap<Domain<'a>, u32>,
    wants: Wants,
}

enum Wants {
    None,
    Some,
    /// The node must also have the key.
    AtMost(u32),
}

impl<'a> Rule<'a> {
    fn new(model: &Model<'a>, key: &'a str, nodes: impl IntoIterator<Item = NodeId>, wants: Wants) -> Self {
        let mut counts = HashMap::new();
        nodes.into_iter().filter_map(|it| domain(model, it, key)).for_each(|it| *counts.entry(it).or_default() += 1);
        Self { key, counts, wants }
    }

    pub fn allows(&self, model: &Model<'a>, node: NodeId) -> bool {
        let count = domain(model, node, self.key).map(|it| self.counts.get(&it).copied().unwrap_or(0));
        match self.wants {
            Wants::None => count.is_none_or(|count| count == 0),
            Wants::Some => count.is_some_and(|count| count > 0),
            Wants::AtMost(most) => count.is_some_and(|count| count <= most),
        }
    }
}

/// All that decides which nodes count for a spread constraint. Most workloads share one.
#[derive(PartialEq, Eq, Hash)]
struct Eligibility<'a> {
    key: &'a str,
    all_keys: Vec<&'a str>,
    selection: Option<(&'a Labels, &'a Option<NodeSelector>)>,
    tolerations: Option<&'a [Toleration]>,
}

pub struct Topology<'a> {
    cluster: &'a Cluster,
    selections: Selections<'a>,
    /// How many domains there are, and the model's generation when they were counted.
    domains: RefCell<HashMap<Eligibility<'a>, (usize, u64)>>,
}

impl<'a> Topology<'a> {
    pub fn new(cluster: &'a Cluster, model: &Model<'a>) -> Self {
        Self { cluster, selections: Selections::new(cluster, model), domains: RefCell::default() }
    }

    /// The rules for a pod that is on no node. They hold until the model changes.
    pub fn rules(&self, model: &Model<'a>, id: PodId, work: &Work) -> Vec<Rule<'a>> {
        let pod = model.pods[id].pod;
        let mut rules = self.affinity(model, pod, work);
        for term in &pod.constraints.pod_anti_affinity {
            let nodes = self.nodes_of(model, &[Scope::of_term(term, pod)], work);
            rules.push(Rule::new(model, &term.topology_key, nodes, Wants::None));
        }
        for repellers in self.selections.repellers_of(id) {
            work.spend(repellers.pods.len());
            let nodes = repellers.pods.iter().filter_map(|&it| model.pods[it].node);
            rules.push(Rule::new(model, repellers.topology_key, nodes, Wants::None));
        }
        rules.extend(pod.constraints.topology_spread.iter().map(|spread| self.spread(model, pod, spread, work)));
        rules
    }

    /// The scheduler counts only pods that match all the terms, and lets the first of a group that selects itself
    /// go anywhere.
    fn affinity(&self, model: &Model<'a>, pod: &'a Pod, work: &Work) -> Vec<Rule<'a>> {
        let terms = &pod.constraints.pod_affinity;
        let scopes: Vec<_> = terms.iter().map(|term| Scope::of_term(term, pod)).collect();
        let nodes = self.nodes_of(model, &scopes, work);
        let is_first =
            nodes.is_empty() && scopes.iter().all(|it| it.selects(self.cluster, &pod.namespace, &pod.labels));
        let wants = || if is_first { Wants::AtMost(0) } else { Wants::Some };
        terms.iter().map(|term| Rule::new(model, &term.topology_key, nodes.iter().copied(), wants())).collect()
    }

    fn spread(&self, model: &Model<'a>, pod: &'a Pod, spread: &'a TopologySpread, work: &Work) -> Rule<'a> {
        let (constraints, key) = (&pod.constraints, spread.topology_key.as_str());
        let counts = |id: &NodeId| {
            let node = &model.nodes[*id];
            constraints.topology_spread.iter().all(|it| domain(model, *id, &it.topology_key).is_some())
                && (!spread.honor_node_affinity || constraints.selects(node.name, node.labels))
                && (!spread.honor_node_taints
                    || node.schedulable != Schedulable::No && constraints.tolerates(node.taints))
        };
        let eligibility = Eligibility {
            key,
            all_keys: constraints.topology_spread.iter().map(|it| it.topology_key.as_str()).collect(),
            selection: spread.honor_node_affinity.then_some((&constraints.node_selector, &constraints.node_affinity)),
            tolerations: spread.honor_node_taints.then_some(&constraints.tolerations),
        };
        // Unless taints are honoured, only a claim adds a domain, and nothing removes one.
        let is_fixed = !spread.honor_node_taints && model.nodes.len() == self.cluster.nodes.len();
        let generation = if is_fixed { 0 } else { model.generation };
        let mut known = self.domains.borrow_mut();
        let entry = known.entry(eligibility).or_insert((0, u64::MAX));
        if entry.1 != generation {
            work.spend(model.nodes.len());
            let all = (0..model.nodes.len()).filter(counts).map(|node| domain(model, node, key));
            *entry = (all.collect::<HashSet<_>>().len(), generation);
        }
        let domains = entry.0;

        let scope = Scope::beside(spread.selector.as_ref(), pod);
        let rule = Rule::new(model, key, self.nodes_of(model, &[scope], work).into_iter().filter(counts), Wants::None);
        let are_all_used = rule.counts.len() >= domains && domains >= spread.min_domains as usize;
        let least = rule.counts.values().copied().min().filter(|_| are_all_used).unwrap_or(0);
        let itself = u32::from(scope.selects(self.cluster, &pod.namespace, &pod.labels));
        Rule { wants: Wants::AtMost(least.saturating_add(spread.max_skew.max(1)) - itself), ..rule }
    }

    /// The node of each pod that all the scopes select, those of DaemonSets included.
    fn nodes_of(&self, model: &Model<'a>, scopes: &[Scope<'a>], work: &Work) -> Vec<NodeId> {
        let Some((&first, others)) = scopes.split_first() else { return Vec::new() };
        let selected = self.selections.selected(first);
        work.spend(selected.len());
        let pods = selected.iter().map(|&id| &model.pods[id]);
        let pods =
            pods.filter(|it| others.iter().all(|scope| scope.selects(self.cluster, &it.pod.namespace, &it.pod.labels)));
        let mut nodes: Vec<_> = pods.filter_map(|it| it.node).collect();
        for daemon_set in &self.cluster.daemon_sets {
            if scopes.iter().all(|scope| scope.selects(self.cluster, &daemon_set.namespace, &daemon_set.labels)) {
                work.spend(model.nodes.len());
                let runs_it = |&id: &NodeId| model.nodes[id].daemon_sets.iter().any(|&it| std::ptr::eq(it, daemon_set));
                nodes.extend((0..model.nodes.len()).filter(runs_it));
            }
        }
        nodes
    }
}
