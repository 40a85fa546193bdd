//! Deployments, StatefulSets and DaemonSets, as one type.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ObjectReference, PodTemplateSpec};
use kube::Resource;
use kube::api::ObjectMeta;
use serde::{Deserialize, Serialize};
use skerry_api::autoscaling::TargetKind;
use skerry_api::autoscaling::rules::Subject;
use skerry_api::{amounts, names};

use super::pod::{Container, Pod, Qos, is_pinned};

const MAX_NAME: usize = 253;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key {
    pub namespace: String,
    pub kind: TargetKind,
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
        format!("{:?}", self.kind).to_lowercase()
    }
}

impl fmt::Display for Key {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}", self.namespace, self.kind_name(), self.name)
    }
}

/// What the three kinds have in common.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Document")]
pub struct Template {
    pub metadata: ObjectMeta,
    /// A DaemonSet has none.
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
struct DocumentSpec {
    replicas: Option<u32>,
    template: PodTemplateSpec,
}

impl From<Document> for Template {
    fn from(Document { mut metadata, spec }: Document) -> Self {
        Self {
            metadata: ObjectMeta { labels: metadata.labels.take(), ..super::identity(metadata) },
            replicas: spec.replicas,
            containers: spec.template.spec.as_ref().map(Container::all).unwrap_or_default(),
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
    pub fn subject(&self) -> Subject<'_> {
        static NONE: BTreeMap<String, String> = BTreeMap::new();
        let Key { namespace, kind, name } = &self.key;
        Subject { kind: *kind, namespace, name, labels: self.template.metadata.labels.as_ref().unwrap_or(&NONE) }
    }

    pub fn reference(&self) -> ObjectReference {
        ObjectReference {
            api_version: Some("apps/v1".into()),
            kind: Some(format!("{:?}", self.key.kind)),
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
            Key { namespace: "shop".into(), kind: TargetKind::Deployment, name }.recommendation_name()
        };
        assert!(names::is_dns_subdomain(&name('x')) && name('x') != name('y'));
    }
}
