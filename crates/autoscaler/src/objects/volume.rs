//! Claims, volumes and classes, as far as they say where a pod can run.

use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim, TopologySelectorTerm};
use k8s_openapi::api::storage::v1::StorageClass;
use skerry_api::keys;
use skerry_consolidate::{NodeSelector, NodeSelectorTerm, Operator, Requirement};

use super::constraints::node_selector;

#[derive(Debug, PartialEq)]
pub struct Claim {
    pub namespace: String,
    pub name: String,
    pub binding: Binding,
}

#[derive(Debug, PartialEq)]
pub enum Binding {
    /// To the volume of this name.
    Bound(String),
    /// A volume is being made for the node of this name.
    Selected(String),
    Unbound {
        class: Option<String>,
    },
}

impl Claim {
    pub fn read(claim: PersistentVolumeClaim) -> Option<Self> {
        let node = keys::annotation_of(&claim, "volume.kubernetes.io/selected-node").map(String::from);
        let spec = claim.spec?;
        let bound = spec.volume_name.filter(|name| !name.is_empty()).map(Binding::Bound);
        let binding =
            bound.or(node.map(Binding::Selected)).unwrap_or(Binding::Unbound { class: spec.storage_class_name });
        Some(Self { namespace: claim.metadata.namespace?, name: claim.metadata.name?, binding })
    }
}

#[derive(Debug, PartialEq)]
pub struct Volume {
    pub name: String,
    /// It is a folder or a disk of a node's.
    pub is_local: bool,
    /// One that is not understood matches no node.
    pub affinity: Option<NodeSelector>,
}

impl Volume {
    pub fn read(volume: PersistentVolume) -> Option<Self> {
        let spec = volume.spec?;
        let required = spec.node_affinity.and_then(|affinity| affinity.required);
        Some(Self {
            name: volume.metadata.name?,
            is_local: spec.local.is_some() || spec.host_path.is_some(),
            affinity: required.map(|required| node_selector(&required).unwrap_or_default()),
        })
    }
}

/// A StorageClass that makes a volume wherever the claim's first pod is placed.
#[derive(Debug, PartialEq)]
pub struct Class {
    pub name: String,
    pub allowed_topologies: Option<NodeSelector>,
}

impl Class {
    /// Nothing for any other class: no node that is woken would get its claims bound.
    pub fn read(class: StorageClass) -> Option<Self> {
        let follows_pod = class.volume_binding_mode.as_deref() == Some("WaitForFirstConsumer")
            && class.provisioner != "kubernetes.io/no-provisioner";
        let terms = Vec::from_iter(class.allowed_topologies.into_iter().flatten().map(topology));
        let name = class.metadata.name.filter(|_| follows_pod)?;
        Some(Self { name, allowed_topologies: (!terms.is_empty()).then_some(NodeSelector { terms }) })
    }
}

fn topology(term: TopologySelectorTerm) -> NodeSelectorTerm {
    let all = term.match_label_expressions.into_iter().flatten();
    let match_expressions = all.map(|it| Requirement { key: it.key, operator: Operator::In(it.values) }).collect();
    NodeSelectorTerm { match_expressions, match_fields: vec![] }
}
