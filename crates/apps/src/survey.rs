//! A cluster that an app might run in, and what was seen there.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use k8s_openapi::api::core::v1::{Node, Pod};
use skerry_api::amounts::{Amounts, Resource};
use skerry_api::keys::label;

#[derive(Clone)]
pub struct Candidate {
    /// A cluster that is made anew under an old name has another.
    pub id: String,
    /// As `skerry --cluster` takes it.
    pub name: String,
    pub is_leased: bool,
    /// Whether its Nodes carry their sites' labels, as those of a cluster that Skerry built do.
    pub is_built: bool,
    /// Or why it could not be seen.
    pub survey: Result<Arc<Survey>, String>,
}

#[derive(Clone, Default)]
pub struct Survey {
    pub nodes: Vec<Node>,
    pub runtime_classes: BTreeSet<String>,
    /// Whether it has an AlamedaService.
    pub can_resize: bool,
    /// What the pods on each node request, by namespace.
    requested: BTreeMap<String, BTreeMap<String, Amounts>>,
    /// By namespace and component: the nodes of its pods, and `None` if the scheduler finds none for one.
    components: BTreeMap<(String, String), BTreeSet<Option<String>>>,
}

impl Survey {
    /// Keeps only what placing needs, since a cluster has many pods.
    pub fn add_pod(&mut self, pod: &Pod) {
        let (Some(spec), Some(namespace)) = (&pod.spec, &pod.metadata.namespace) else { return };
        if let Some(node) = &spec.node_name {
            let sum = self.requested.entry(node.clone()).or_default().entry(namespace.clone()).or_default();
            for resources in spec.containers.iter().filter_map(|container| container.resources.as_ref()) {
                let more = Amounts::read(resources.requests.as_ref());
                *sum = Amounts::from_fn(|it| Some(sum[it].unwrap_or(0).saturating_add(more[it].unwrap_or(0))));
            }
        }
        let mut conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
        let is_stuck = conditions.any(|it| it.type_ == "PodScheduled" && it.status == "False");
        let component = pod.metadata.labels.as_ref().and_then(|labels| labels.get(label::COMPONENT));
        if let Some(component) = component.filter(|_| is_stuck || spec.node_name.is_some()) {
            self.components.entry((namespace.clone(), component.clone())).or_default().insert(spec.node_name.clone());
        }
    }

    pub(crate) fn requested_by_others(&self, node: &str, namespace: &str, resource: Resource) -> u64 {
        let others = self.requested.get(node).into_iter().flatten().filter(|(other, _)| *other != namespace);
        others.filter_map(|(_, amounts)| amounts[resource]).fold(0, u64::saturating_add)
    }

    /// With `None`, whether it has a pod that the scheduler finds no node for.
    pub(crate) fn has_pod(&self, namespace: &str, component: &str, node: Option<&str>) -> bool {
        let nodes = self.components.get(&(namespace.into(), component.into()));
        nodes.is_some_and(|nodes| nodes.contains(&node.map(Into::into)))
    }
}
