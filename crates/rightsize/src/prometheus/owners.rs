//! Which workload a pod belongs to: from kube-state-metrics where it knows, and otherwise from the pod's name.

use std::collections::HashMap;

use super::{Error, Scope, Window, client::Labels, label};
use crate::{
    ContainerId, Kind,
    kind::{owner_of_pod, parent_of},
};

/// An object's kind, where that is known, and its name.
pub type Object = (Option<Kind>, String);

#[derive(Default)]
pub struct Owners(HashMap<Object, Object>);

impl Owners {
    pub async fn learn(&mut self, scope: &Scope<'_>, window: Window) -> Result<(), Error> {
        for (metric, kind, name) in [
            ("kube_pod_owner", Kind::Pod, "pod"),
            ("kube_replicaset_owner", Kind::ReplicaSet, "replicaset"),
            ("kube_job_owner", Kind::Job, "job_name"),
        ] {
            for labels in scope.client.series(&scope.select(metric, r#"owner_is_controller!="false""#), window).await? {
                let object = (Some(kind.clone()), label(&labels, name).to_owned());
                let owner = match label(&labels, "owner_kind") {
                    // A static pod is owned by its node, and has nothing in common with the node's others.
                    "" | "<none>" | "Node" => object.clone(),
                    kind => (Kind::named(kind), label(&labels, "owner_name").to_owned()),
                };
                self.0.insert(object, owner);
            }
        }
        Ok(())
    }

    /// The container that a series with `pod` and `container` labels is about.
    pub fn identify(&self, scope: &Scope<'_>, labels: &Labels) -> ContainerId {
        let (kind, workload) = self.workload_of(label(labels, "pod"));
        let container = Some(label(labels, "container").to_owned());
        ContainerId { namespace: Some(scope.namespace.to_owned()), workload, kind, container }
    }

    pub fn workload_of(&self, pod: &str) -> Object {
        match self.0.get(&(Some(Kind::Pod), pod.to_owned())) {
            Some(owner @ (Some(Kind::ReplicaSet | Kind::Job), _)) => {
                let guess = || parent_of(&owner.1).map(|(kind, name)| (Some(kind), name.to_owned()));
                self.0.get(owner).cloned().or_else(guess).unwrap_or_else(|| owner.clone())
            }
            Some(owner) => owner.clone(),
            None => {
                // A pod from before kube-state-metrics was installed joins the later ones of its workload.
                let (kind, name) = owner_of_pod(pod).unwrap_or((Some(Kind::Pod), pod));
                let is_alike = |known: &Option<Kind>| {
                    kind.is_none() || (kind == Some(Kind::Deployment) && *known == Some(Kind::Rollout))
                };
                let known = self.0.values().find(|(known_kind, known)| known == name && is_alike(known_kind));
                known.cloned().unwrap_or((kind, name.to_owned()))
            }
        }
    }
}
