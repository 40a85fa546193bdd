//! Workloads of every kind, as one type.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use k8s_openapi::api::batch::v1::JobTemplateSpec;
use k8s_openapi::api::core::v1::{ObjectReference, PodTemplateSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::Resource;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use skerry_api::autoscaling::TargetKind;
use skerry_api::autoscaling::rules::{Rule, Rules, Subject};
use skerry_api::{amounts, names};
use skerry_rightsize::Kind;

use super::pod::{Container, Pod, Qos, is_pinned};

const MAX_NAME: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub kind: Kind,
    pub name: String,
}

impl Key {
    pub fn of(pod: &Pod) -> Option<Self> {
        let (kind, name) = pod.owner.clone()?;
        Some(Self { namespace: pod.metadata.namespace.clone()?, kind, name })
    }

    /// What a container's history is stored under.
    pub fn path(&self, container: &str) -> String {
        format!("{self}/{container}")
    }

    /// `<kind>-<name>`, ending in a digest where that would be too long.
    pub fn recommendation_name(&self) -> String {
        let name = format!("{}-{}", self.kind_name(), self.name);
        match name.get(..MAX_NAME - 9).filter(|_| name.len() > MAX_NAME) {
            Some(start) => format!("{}-{}", start.trim_end_matches('.'), &names::digest(&name)[..8]),
            None => name,
        }
    }

    fn kind_name(&self) -> String {
        self.kind.name().to_lowercase()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.namespace, self.kind_name(), self.name)
    }
}

/// What the kinds have in common.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Document")]
pub struct Template {
    pub metadata: ObjectMeta,
    /// Only for a kind that is not watched.
    pub api_version: Option<String>,
    pub controller: Option<Box<OwnerReference>>,
    /// Of a Rollout's ReplicaSet.
    pub revision: u32,
    /// Only a Deployment and a StatefulSet have a number that can be set.
    pub replicas: Option<u32>,
    #[serde(skip)]
    pub containers: Vec<Container>,
}

#[derive(Deserialize)]
struct Document {
    metadata: ObjectMeta,
    spec: DocumentSpec,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct DocumentSpec {
    replicas: Option<u32>,
    template: Option<PodTemplateSpec>,
    job_template: Option<JobTemplateSpec>,
}

impl From<Document> for Template {
    fn from(Document { mut metadata, spec }: Document) -> Self {
        let template = spec.template.or_else(|| Some(spec.job_template?.spec?.template));
        let revision =
            metadata.annotations.as_ref().and_then(|it| it.get("rollout.argoproj.io/revision")?.parse().ok());
        Self {
            api_version: None,
            controller: super::controller(&metadata).cloned().map(Box::new),
            revision: revision.unwrap_or(0),
            metadata: ObjectMeta { labels: metadata.labels.take(), ..super::identity(metadata) },
            replicas: spec.replicas,
            containers: template.and_then(|it| it.spec).as_ref().map(Container::all).unwrap_or_default(),
        }
    }
}

/// A [`Template`] that is watched as the kind `K`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Watched<K> {
    pub template: Arc<Template>,
    #[serde(skip)]
    kind: PhantomData<K>,
}

impl<K: Resource<DynamicType = ()>> Resource for Watched<K> {
    type DynamicType = ();
    type Scope = K::Scope;

    fn kind(_: &()) -> Cow<'_, str> {
        K::kind(&())
    }

    fn group(_: &()) -> Cow<'_, str> {
        K::group(&())
    }

    fn version(_: &()) -> Cow<'_, str> {
        K::version(&())
    }

    fn plural(_: &()) -> Cow<'_, str> {
        K::plural(&())
    }

    fn meta(&self) -> &ObjectMeta {
        &self.template.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut Arc::make_mut(&mut self.template).metadata
    }
}

/// A workload with its live pods, at one moment.
#[derive(Clone, Debug)]
pub struct Workload {
    pub key: Key,
    pub template: Arc<Template>,
    pub pods: Vec<Arc<Pod>>,
    pub autoscaler: Option<Autoscaler>,
}

/// A HorizontalPodAutoscaler that scales a workload.
#[derive(Clone, Debug, Default)]
pub struct Autoscaler {
    pub name: String,
    /// Each resource whose use it scales on, with the container if it measures only one.
    pub resources: Vec<(amounts::Resource, Option<String>)>,
}

impl Workload {
    /// No scaler reaches the other kinds, which only get advice.
    pub fn rule<'a>(&self, rules: &'a Rules) -> Option<&'a Rule> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        let Key { namespace, kind, name } = &self.key;
        let kind = match kind {
            Kind::Deployment => TargetKind::Deployment,
            Kind::StatefulSet => TargetKind::StatefulSet,
            Kind::DaemonSet => TargetKind::DaemonSet,
            _ => return None,
        };
        rules.governing(Subject {
            kind,
            namespace,
            name,
            labels: self.template.metadata.labels.as_ref().unwrap_or(&NONE),
        })
    }

    /// The kind and name of the object from which an operator makes its pods.
    pub fn operator(&self) -> Option<(&str, &str)> {
        match &self.key.kind {
            Kind::Custom(kind) => Some((kind, &self.key.name)),
            _ => self.template.controller.as_ref().map(|owner| (owner.kind.as_str(), owner.name.as_str())),
        }
    }

    pub fn reference(&self) -> ObjectReference {
        ObjectReference {
            api_version: self.template.api_version.clone().or(self.key.kind.api_version().map(Into::into)),
            kind: Some(self.key.kind.name().into()),
            namespace: Some(self.key.namespace.clone()),
            name: Some(self.key.name.clone()),
            uid: self.template.metadata.uid.clone(),
            ..Default::default()
        }
    }

    pub fn replicas(&self) -> u32 {
        self.template.replicas.unwrap_or(self.pods.len() as u32)
    }

    /// Each pod's copy of a container.
    pub fn copies<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a Container> {
        self.pods.iter().filter_map(move |pod| pod.container(name))
    }

    /// Pods have the last word, since a LimitRange or a webhook may have changed their class.
    pub fn is_guaranteed(&self) -> bool {
        match &self.pods[..] {
            [] => self.template.containers.iter().all(|container| is_pinned(&container.spec)),
            pods => pods.iter().any(|pod| pod.qos == Qos::Guaranteed),
        }
    }

    pub fn is_autoscaled_on(&self, container: &str, resource: amounts::Resource) -> bool {
        let mut metrics = self.autoscaler.iter().flat_map(|autoscaler| &autoscaler.resources);
        metrics.any(|(scaled, only)| *scaled == resource && only.as_ref().is_none_or(|only| only == container))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_names_give_distinct_legal_recommendation_names() {
        let name = |end| {
            let name = format!("{}{end}", "a.".repeat(126));
            Key { namespace: "shop".into(), kind: Kind::Deployment, name }.recommendation_name()
        };
        assert!(names::is_dns_subdomain(&name('x')) && name('x') != name('y'));
    }
}
