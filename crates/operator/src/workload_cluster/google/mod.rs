//! The google back end: Config Connector resources, which Config Connector turns into a cluster in Google Cloud.
//!
//! Their CRDs may come long after the operator has started, or never, so a kind is watched only once it has answered.

mod child;
mod plan;
mod render;
mod rules;

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, PoisonError};

use futures::channel::mpsc::UnboundedSender;
use futures::{StreamExt, future};
use kube::api::{DeleteParams, DynamicObject, ListParams, Patch, PatchParams, Preconditions};
use kube::runtime::reflector::ObjectRef;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, Resource, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::{self, FIELD_MANAGER, label};
use skerry_api::names;
use skerry_api::tna::{ClusterType, WorkloadCluster, WorkloadClusterStatus};
use skerry_api::wording::count;
use skerry_reconcile::{Error, Events, Outcome, Result, Verdict};

use self::child::Kind;
pub use self::rules::check;
pub(super) use self::{child::Child, plan::plan, render::Project, render::render};
use self::{render::Wanted, rules::Checked};
use super::origin;
use crate::context::Context;

pub(super) struct Google {
    context: Arc<Context>,
    watched: Mutex<BTreeSet<Kind>>,
    /// Takes the owner of each resource that changes.
    changed: UnboundedSender<ObjectRef<WorkloadCluster>>,
}

impl Google {
    pub fn new(context: Arc<Context>, changed: UnboundedSender<ObjectRef<WorkloadCluster>>) -> Self {
        Self { context, watched: Mutex::default(), changed }
    }

    pub async fn reconcile(&self, owner: &WorkloadCluster) -> Result<Outcome<WorkloadClusterStatus>> {
        let mut children = self.children(owner).await?;
        let (outcome, ignored) = match check(owner) {
            Ok(checked) => (self.converge(&checked, &mut children).await, checked.ignored),
            Err(errors) => (Err(errors.into()), vec![]),
        };
        let outcome = outcome.or_else(|error| error.into_verdict().map(Outcome::from))?;
        let outcome = Outcome { status: Some(status(owner, children)), ..outcome };
        Ok(outcome.ignoring(ignored).recheck_in(self.context.settings.check_interval))
    }

    async fn converge(
        &self,
        checked: &Checked<'_>,
        children: &mut Vec<Child>,
    ) -> Result<Outcome<WorkloadClusterStatus>> {
        let (owner, now) = (checked.object, self.context.now());
        let project = self.project(owner.spec.type_)?;
        let wanted = render(checked, &project);
        for wanted in &wanted {
            if !children.iter().any(|child| plan::is_for(child, wanted)) {
                children.extend(self.unlisted(owner, wanted).await?);
            }
        }
        let plan = plan(wanted, children, now)?;
        for Child { kind, object } in plan.write {
            let params = PatchParams::apply(FIELD_MANAGER).force().validation_strict();
            let object = self.api(kind, &object).patch(&object.name_any(), &params, &Patch::Apply(&object)).await?;
            children.retain(|child| child.object.uid() != object.uid());
            children.push(Child { kind, object });
        }
        let mut findings: Vec<_> = children.iter().filter_map(Child::finding).collect();
        for child in &plan.remove {
            self.remove(owner, child).await?;
            findings.push(Verdict::progressing("Provisioning", "removing it").about(child.title()));
        }
        let held = plan.held.iter().map(|(pool, end)| {
            Verdict::progressing("GracePeriod", format!("keeps its nodes until {end:.0}")).about(pool)
        });
        let ready =
            || Verdict::ready(format!("{} ready in the project {}", count(children.len(), "resource"), project.id));
        let outcome = Outcome::from(Verdict::gravest(held.chain(findings)).unwrap_or_else(ready));
        Ok(plan
            .held
            .iter()
            .fold(outcome, |outcome, (_, end)| outcome.recheck_in(end.duration_since(now).unsigned_abs())))
    }

    fn project(&self, type_: ClusterType) -> Result<Project<'_>> {
        let settings = &self.context.settings.google;
        let (id, number, namespace) =
            (settings.project.as_deref(), settings.project_number, settings.namespace.as_deref());
        let needs = [
            ("SKERRY_GOOGLE_PROJECT", id.is_none()),
            ("SKERRY_GOOGLE_PROJECT_NUMBER", number.is_none() && type_ == ClusterType::Gdce),
            ("SKERRY_GOOGLE_NAMESPACE", namespace.is_none()),
        ];
        let missing: Vec<_> = needs.into_iter().filter_map(|(name, missing)| missing.then_some(name)).collect();
        let project = id.zip(namespace).map(|(id, namespace)| Project { id, number, namespace });
        project.filter(|_| missing.is_empty()).ok_or_else(|| {
            let message =
                format!("the google back end needs {}; restart the operator with them set", missing.join(", "));
            Error::Stopped(Verdict::progressing("WaitingForSettings", message))
        })
    }

    /// The owner's resources in any namespace, since the operator's setting may have changed since they were made.
    async fn children(&self, owner: &WorkloadCluster) -> Result<Vec<Child>> {
        let selector = format!("{}={}", label::WORKLOAD_CLUSTER, names::to_label_value(&owner.name_any()));
        let mut children = Vec::new();
        for &kind in Kind::of(origin::recorded(owner).map_or(owner.spec.type_, |origin| origin.type_)) {
            let api = Api::<DynamicObject>::all_with(self.context.client.clone(), &kind.resource());
            let listed = match api.list(&ListParams::default().labels(&selector)).await {
                Err(kube::Error::Api(status)) if status.code == NOT_FOUND => continue,
                listed => listed?,
            };
            self.watch(kind, api);
            children.extend(
                listed
                    .into_iter()
                    .filter(|object| keys::is_owned_by(object, owner))
                    .map(|object| Child { kind, object }),
            );
        }
        Ok(children)
    }

    /// Makes sure that a resource can be made: its kind is served and its name free. Gives one that only lost its label.
    async fn unlisted(&self, owner: &WorkloadCluster, Wanted { kind, object, .. }: &Wanted) -> Result<Option<Child>> {
        let by_name = ListParams::default().fields(&format!("metadata.name={}", object.name_any()));
        match self.api(*kind, object).list(&by_name).await.map(|mut list| list.items.pop()) {
            Err(kube::Error::Api(status)) if status.code == NOT_FOUND => {
                let resource = kind.resource();
                let message =
                    format!("the CRD {}.{} is missing; install Config Connector", resource.plural, resource.group);
                Err(Error::Stopped(Verdict::progressing("WaitingForCRDs", message)))
            }
            Ok(Some(other)) if !keys::is_owned_by(&other, owner) => {
                let name = format!("{}/{}", other.namespace().unwrap_or_default(), other.name_any());
                let message =
                    format!("the {kind:?} {name} belongs to something else; choose another name, or delete it");
                Err(Error::stalled("NameTaken", message))
            }
            found => Ok(found?.map(|object| Child { kind: *kind, object })),
        }
    }

    fn watch(&self, kind: Kind, api: Api<DynamicObject>) {
        if !self.watched.lock().unwrap_or_else(PoisonError::into_inner).insert(kind) {
            return;
        }
        let changed = self.changed.clone();
        let objects = watcher(api, watcher::Config::default().labels(label::WORKLOAD_CLUSTER)).default_backoff();
        tokio::spawn(objects.touched_objects().for_each(move |object| {
            let references = object.iter().flat_map(ResourceExt::owner_references);
            for owner in references.filter_map(|reference| ObjectRef::from_owner_ref(None, reference, ())) {
                // Fails only once the driver has stopped.
                let _ = changed.unbounded_send(owner);
            }
            future::ready(())
        }));
    }

    /// Deletes the cluster last, since Config Connector needs it to find the others in the cloud.
    pub async fn delete<S>(&self, owner: &WorkloadCluster) -> Result<Option<Outcome<S>>> {
        let mut children = self.children(owner).await?;
        if children.iter().any(|child| !child.kind.is_cluster()) {
            children.retain(|child| !child.kind.is_cluster());
        }
        for child in &children {
            self.remove(owner, child).await?;
        }
        let waiting = |child: &Child| Verdict::progressing("Releasing", format!("deleting the {}", child.title()));
        let outcome = Verdict::gravest(children.iter().map(waiting)).map(Outcome::from);
        Ok(outcome.map(|outcome| outcome.recheck_in(self.context.settings.check_interval)))
    }

    /// Cuts the resources loose, so that the garbage collector does not follow their owner.
    pub async fn disown(&self, owner: &WorkloadCluster) -> Result<()> {
        for child in self.children(owner).await? {
            self.patch_metadata(&child, json!({"ownerReferences": null})).await?;
        }
        Ok(())
    }

    async fn remove(&self, owner: &WorkloadCluster, child: &Child) -> Result<()> {
        // The user's last word counts, even one that came while the WorkloadCluster was stalled.
        let policy = render::deletion_policy(owner);
        if keys::annotation_of(&child.object, render::DELETION_POLICY) != policy {
            self.patch_metadata(child, json!({"annotations": {render::DELETION_POLICY: policy}})).await?;
        }
        if keys::is_deleting(&child.object) {
            return Ok(());
        }
        let this_one =
            DeleteParams::default().preconditions(Preconditions { uid: child.object.uid(), resource_version: None });
        self.api(child.kind, &child.object).delete(&child.object.name_any(), &this_one).await?;
        if policy.is_some() {
            let note = format!("the {} runs on in Google Cloud; delete it there if it is not needed", child.title());
            Events::new(self.context.client.clone()).warning(&owner.object_ref(&()), "Abandoned", &note).await;
        }
        Ok(())
    }

    async fn patch_metadata(&self, Child { kind, object }: &Child, metadata: Value) -> Result<()> {
        let patch = Patch::Merge(json!({"metadata": metadata}));
        self.api(*kind, object).patch(&object.name_any(), &PatchParams::default(), &patch).await?;
        Ok(())
    }

    fn api(&self, kind: Kind, object: &DynamicObject) -> Api<DynamicObject> {
        Api::namespaced_with(self.context.client.clone(), &object.namespace().unwrap_or_default(), &kind.resource())
    }
}

/// A kind that is not served answers with this code but without a Status, so its reason cannot be asked.
const NOT_FOUND: u16 = 404;

fn status(owner: &WorkloadCluster, mut children: Vec<Child>) -> WorkloadClusterStatus {
    children.sort_by_cached_key(|child| (child.kind, child.object.name_any()));
    let cluster = children.iter().find(|child| child.kind.is_cluster());
    let endpoint = cluster.and_then(|cluster| match cluster.current_status() {
        Some(status) => status["endpoint"].as_str().map(str::to_owned),
        None => owner.status.as_ref()?.endpoint.clone(),
    });
    WorkloadClusterStatus {
        endpoint,
        owned_resources: children.iter().map(Child::mirror).collect(),
        ..Default::default()
    }
}
