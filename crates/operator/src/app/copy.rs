//! Works on one copy of an app, and reads how its components stand.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::batch::v1::Job;
use k8s_openapi::api::core::v1::Pod;
use kube::api::{ApiResource, DynamicObject, ListParams, TypeMeta};
use kube::{Api, Resource};
use skerry_api::keys::{self, label};
use skerry_api::mlsysops::{ComponentStatus, MLSysOpsApp};
use skerry_apps::{Design, render};
use skerry_reconcile::{Events, Result, State, Verdict};

use crate::context::Context;
use crate::delivery::target::Link;
use crate::delivery::{Delivery, Target, health};

/// So that a container which starts and at once fails does not replace a copy that works. This is not left to
/// `minReadySeconds`, with which a Deployment of Kubernetes 1.34 was seen to stay unavailable although its pod was Ready.
const MIN_READY: SignedDuration = SignedDuration::from_secs(3);

/// How a copy stands.
pub struct Report {
    pub verdict: Verdict,
    /// Absent if its cluster could not be seen.
    pub components: Option<Vec<ComponentStatus>>,
}

/// Each component that has a workload, with how that stands.
type Workloads = BTreeMap<String, Verdict>;

pub struct Visit<'a> {
    pub context: &'a Context,
    pub app: &'a MLSysOpsApp,
    pub target: &'a Target,
}

impl Visit<'_> {
    /// `objects` is told which components have started, and whether each is Ready. If it gives none, nothing is changed.
    pub async fn tend(
        &self,
        design: &Design,
        objects: impl FnOnce(&BTreeMap<String, bool>) -> Option<Vec<serde_json::Value>>,
    ) -> Result<Report> {
        let link = self.target.connect(self.context).await?;
        let (mut workloads, mut findings) = (workloads(&link, &design.namespace).await?, vec![]);
        let wanted = objects(&readiness(&workloads));
        // One that is left as it is may be of an earlier spec, with other components.
        let mut names = Vec::from_iter(design.parts.iter().map(|part| part.name.clone()));
        match wanted {
            Some(wanted) => {
                let applied = self.deliver(&link, serde_json::from_value(wanted.into())?).await?;
                workloads = self::workloads(&link, &design.namespace).await?;
                findings.push(applied);
            }
            None if workloads.is_empty() => {}
            None => names = workloads.keys().cloned().collect(),
        }
        let listed = ListParams::default().labels(label::COMPONENT);
        let pods = Api::<Pod>::namespaced(link.client(), &design.namespace).list(&listed).await.map_err(Link::error)?;
        let (started, mut components, mut unready) = (readiness(&workloads), vec![], None);
        for name in names {
            let own = pods
                .items
                .iter()
                .filter(|pod| keys::label_of(*pod, label::COMPONENT) == Some(&name) && !keys::is_deleting(*pod));
            let awaited =
                design.parts.iter().find(|part| part.name == name).and_then(|it| render::awaited(it, &started));
            let waiting =
                awaited.map_or("it has yet to start".into(), |other| format!("it starts once {other} is Ready"));
            let mut verdict = workloads.remove(&name).unwrap_or(Verdict::progressing("Starting", waiting));
            if verdict.state == State::Ready && own.clone().any(|pod| has_just_started(pod, self.context.now())) {
                verdict = Verdict::progressing("Starting", "a pod has only just become Ready");
            }
            let ready = verdict.state == State::Ready;
            if let Some(cause) = own.clone().find_map(trouble).filter(|_| !ready) {
                verdict.message = format!("{} ({cause})", verdict.message);
            }
            let nodes = BTreeSet::from_iter(own.filter_map(|pod| pod.spec.as_ref()?.node_name.clone()));
            if !ready && unready.as_ref().is_none_or(|first: &Verdict| first.state < verdict.state) {
                unready = Some(verdict.clone().about(&name));
            }
            let (namespace, nodes) = (design.namespace.clone(), Vec::from_iter(nodes));
            components.push(ComponentStatus { name, namespace, nodes, ready, message: verdict.message });
        }
        // A component's own words say more than the delivery's, unless something was not applied at all.
        let is_refusal = |it: &Verdict| it.state > State::Progressing && it.reason != "Unhealthy";
        findings.retain(|it| unready.is_none() || is_refusal(it));
        let verdict = findings.pop().or(unready).unwrap_or(Verdict::ready(""));
        Ok(Report { verdict, components: Some(components) })
    }

    pub async fn remove(&self) -> Result<()> {
        self.deliver(&self.target.connect(self.context).await?, vec![]).await.map(drop)
    }

    async fn deliver(&self, link: &Link, objects: Vec<DynamicObject>) -> Result<Verdict> {
        let outcome = Delivery::new(self.app, objects).apply(link).await?;
        for note in outcome.kept {
            let events = Events::new(self.context.client.clone());
            events.warning(&self.app.object_ref(&()), "NotPruned", &format!("{}: {note}", self.target.name)).await;
        }
        Ok(outcome.verdict)
    }
}

fn readiness(workloads: &Workloads) -> BTreeMap<String, bool> {
    workloads.iter().map(|(name, verdict)| (name.clone(), verdict.state == State::Ready)).collect()
}

async fn workloads(link: &Link, namespace: &str) -> Result<Workloads> {
    let mut found = vec![];
    for resource in [ApiResource::erase::<Deployment>(&()), ApiResource::erase::<Job>(&())] {
        let api = Api::<DynamicObject>::namespaced_with(link.client(), namespace, &resource);
        for mut object in api.list(&ListParams::default().labels(label::COMPONENT)).await.map_err(Link::error)? {
            // The entries of a list do not say their kind.
            object.types = Some(TypeMeta { api_version: resource.api_version.clone(), kind: resource.kind.clone() });
            found.extend(keys::label_of(&object, label::COMPONENT).map(|name| (name.to_owned(), health::of(&object))));
        }
    }
    // Of a Job and the one that replaces it, the worse counts.
    found.sort_by_key(|(_, verdict)| verdict.state);
    Ok(Workloads::from_iter(found))
}

/// A node whose clock is ahead must not hold its app back for that long.
fn has_just_started(pod: &Pod, now: Timestamp) -> bool {
    let conditions = pod.status.iter().flat_map(|status| status.conditions.iter().flatten());
    let mut times = conditions.filter(|it| it.type_ == "Ready").filter_map(|it| it.last_transition_time.as_ref());
    times.any(|since| now.duration_since(since.0).abs() < MIN_READY)
}

/// What keeps a pod from running, in words that stay the same while the kubelet retries.
fn trouble(pod: &Pod) -> Option<String> {
    let status = pod.status.as_ref()?;
    let unscheduled = status.conditions.iter().flatten().find(|it| it.type_ == "PodScheduled" && it.status == "False");
    let of_container = status.container_statuses.iter().flatten().filter(|it| !it.ready).find_map(|container| {
        match container.state.as_ref()?.waiting.as_ref().and_then(|waiting| waiting.reason.as_deref()) {
            Some("ErrImagePull" | "ImagePullBackOff") => {
                Some(format!("the image {} cannot be pulled", container.image))
            }
            _ if container.restart_count > 0 => Some(format!("the container {} keeps stopping", container.name)),
            reason => reason.map(Into::into),
        }
    });
    unscheduled.and_then(|condition| condition.message.clone()).or(of_container)
}
