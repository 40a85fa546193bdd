//! The controllers whose templates say what new pods will request.

use k8s_openapi::api::apps::v1 as apps;
use k8s_openapi::api::core::v1::PodTemplateSpec;
use kube::api::ObjectMeta;
use skerry_consolidate::{Constraints, Effect, Labels, Resources, Toleration};

use super::constraints::constraints;
use super::requests::Requests;

/// The DaemonSet controller lets its pods tolerate these, and the taints of a node that is down or cordoned.
const PRESSURES: [&str; 3] =
    ["node.kubernetes.io/disk-pressure", "node.kubernetes.io/memory-pressure", "node.kubernetes.io/pid-pressure"];

/// A ReplicaSet or a StatefulSet.
#[derive(Debug, PartialEq)]
pub struct Replicator {
    pub uid: String,
    /// The UID of what is recommended for: a ReplicaSet's Deployment, or else the object itself.
    pub workload: String,
    pub template: Requests,
    /// Its template has a `nodeName`, so a replacement would come straight back.
    pub is_pinned: bool,
    /// Each of its pods gets claims of its own.
    pub has_claim_templates: bool,
}

impl Replicator {
    /// Most ReplicaSets are earlier revisions, which make no pods.
    pub fn of_replica_set(set: apps::ReplicaSet) -> Option<Self> {
        let spec = set.spec.filter(|spec| spec.replicas != Some(0))?;
        let parent = super::controller(&set.metadata).map(|owner| owner.uid.clone());
        let own = Self::new(set.metadata, spec.template?)?;
        Some(Self { workload: parent.unwrap_or(own.workload), ..own })
    }

    pub fn of_stateful_set(set: apps::StatefulSet) -> Option<Self> {
        let spec = set.spec?;
        let has_claim_templates = spec.volume_claim_templates.is_some_and(|claims| !claims.is_empty());
        Some(Self { has_claim_templates, ..Self::new(set.metadata, spec.template)? })
    }

    fn new(metadata: ObjectMeta, template: PodTemplateSpec) -> Option<Self> {
        let (uid, spec) = (metadata.uid?, template.spec?);
        Some(Self {
            workload: uid.clone(),
            uid,
            template: Requests::of(&spec),
            is_pinned: spec.node_name.is_some_and(|name| !name.is_empty()),
            has_claim_templates: false,
        })
    }
}

#[derive(Debug, PartialEq)]
pub struct DaemonSet {
    pub uid: String,
    pub namespace: String,
    pub labels: Labels,
    /// Its template's.
    pub request: Resources,
    pub constraints: Constraints,
}

impl DaemonSet {
    /// A rule that is not understood is left out.
    pub fn read(set: apps::DaemonSet) -> Option<Self> {
        let template = set.spec?.template;
        let (labels, spec) = (template.metadata.and_then(|it| it.labels).unwrap_or_default(), template.spec?);
        let (mut constraints, _) = constraints(&spec, &labels);
        let tolerated = |key: &str| Toleration { key: Some(key.into()), value: None, effect: Some(Effect::NoSchedule) };
        constraints.tolerations.extend(PRESSURES.map(tolerated));
        let request = Requests::of(&spec).total();
        Some(Self { uid: set.metadata.uid?, namespace: set.metadata.namespace?, labels, request, constraints })
    }
}
