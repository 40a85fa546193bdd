//! WorkloadCluster: owns a Cluster of the same name in Skerry's namespace, or else Config Connector resources, and
//! mirrors their status.

pub mod google;
mod orders;
pub mod origin;
#[cfg(test)]
mod tests;
pub mod translate;

use std::sync::Arc;

use futures::channel::mpsc;
use futures::{StreamExt, future};
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};
use skerry_api::condition::{self, Conditioned, FIELDS_IGNORED};
use skerry_api::field::IgnoredField;
use skerry_api::keys::{self, SYSTEM_NAMESPACE, annotation};
use skerry_api::skerry::{Cluster, ClusterStatus};
use skerry_api::tna::{Backend, OwnedResource, WorkloadCluster, WorkloadClusterStatus};
use skerry_fleet::plan::HOLDS_VOLUMES;
use skerry_reconcile::{Cache, Driver, Error, Outcome, Reconciler, Result, Verdict};

use self::google::Google;
use crate::children;
use crate::context::Context;
use crate::releases::SUPPORTED;

pub async fn run(context: &Arc<Context>) {
    let cache = Cache::<WorkloadCluster>::start(&context.client).await;
    let (all, (changed, owners)) = (cache.clone(), mpsc::unbounded());
    let google = Google::new(context.clone(), changed);
    let driver = Driver::new(WorkloadClusters { context: context.clone(), cache: cache.clone(), google }, &cache)
        .owns(&context.clusters)
        .watches(&context.datacenters, move |change| {
            let waiting = if change.is_edit() { all.filter(|cluster| !cluster.standing().is_ready()) } else { vec![] };
            waiting.into_iter().map(|cluster| ObjectRef::from_obj(&*cluster))
        })
        .max_backoff(context.settings.check_interval);
    let queue = driver.queue();
    tokio::join!(driver.run(), owners.map(|owner| queue.push(owner)).for_each(future::ready));
}

struct WorkloadClusters {
    context: Arc<Context>,
    cache: Cache<WorkloadCluster>,
    google: Google,
}

impl Reconciler for WorkloadClusters {
    type Kind = WorkloadCluster;
    type Status = WorkloadClusterStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, object: &WorkloadCluster) -> Result<Outcome<WorkloadClusterStatus>> {
        let origin = origin::of(object)?;
        if !origin::is_recorded(object, origin) {
            self.cache.annotate(object, annotation::ORIGIN, Some(&origin::to_annotation(object, origin))).await?;
            return Ok(Outcome::superseded());
        }
        let mut outcome = match origin.backend {
            Backend::Hosts => self.on_hosts(object).await?,
            Backend::Google => self.google.reconcile(object).await?,
        };
        outcome.status.get_or_insert_default().origin = Some(origin);
        Ok(outcome)
    }

    async fn finalize(&self, object: &WorkloadCluster) -> Result<Option<Outcome<WorkloadClusterStatus>>> {
        if object.finalizers().iter().any(|finalizer| finalizer == "orphan") {
            return self.abandon(object).await.map(|()| None);
        }
        if is_on_google(object) {
            return self.google.delete(object).await;
        }
        let context = &*self.context;
        children::allow_erasing(context, object, keys::may_erase_volumes(object)).await?;
        let Some(waiting) = children::delete_all::<()>(context, object).await? else { return Ok(None) };
        if waiting.verdict.reason != HOLDS_VOLUMES {
            return Ok(Some(waiting.verdict.into()));
        }
        // It runs on, so edits go on taking effect.
        let mut outcome = self.on_hosts(object).await?;
        outcome.status.get_or_insert_default().origin = origin::recorded(object);
        Ok(Some(Outcome { verdict: waiting.verdict, ..outcome }))
    }

    async fn abandon(&self, object: &WorkloadCluster) -> Result<()> {
        if is_on_google(object) {
            self.google.disown(object).await
        } else {
            children::disown(&self.context, object).await
        }
    }
}

impl WorkloadClusters {
    async fn on_hosts(&self, object: &WorkloadCluster) -> Result<Outcome<WorkloadClusterStatus>> {
        let context = &*self.context;
        children::allow_erasing(context, object, keys::may_erase_volumes(object)).await?;
        let existing = children::get(context, object, SYSTEM_NAMESPACE, &object.name_any())?;
        let record = children::record(context, existing.as_deref())?;
        let as_it_is = || existing.as_deref().map(status).unwrap_or_default();
        let mut translation = match translate::translate(object, existing.as_deref().zip(record.as_ref())) {
            Ok(translation) => translation,
            Err(errors) => return Ok(Error::from(errors).into_verdict()?.with(as_it_is())),
        };
        if let Some(missing) = translation.missing_site(&context.sites.current()).filter(|_| record.is_none()) {
            return Ok(Verdict::progressing("WaitingForSite", missing).with(as_it_is()).ignoring(translation.ignored));
        }
        if let Some(refusal) = orders::refusal(object, existing.as_deref().filter(|_| record.is_some())) {
            return Ok(refusal.with(as_it_is()).ignoring(translation.ignored));
        }
        if orders::accept(&self.cache, object).await? {
            return Ok(Outcome::superseded());
        }
        orders::pass(object, existing.as_deref(), &mut translation.cluster);
        let child = children::ensure(context, object, translation.cluster, &[annotation::REBOOT]).await?;
        if orders::finish(&self.cache, object).await? {
            return Ok(Outcome::superseded());
        }
        let [support, ignored] = [SUPPORTED, FIELDS_IGNORED].map(|type_| condition::find(child.conditions(), type_));
        translation.ignored.extend(ignored.map(|ignored| IgnoredField::new("in its Cluster", &ignored.message)));
        let parts = Vec::from_iter(support.map(|it| (SUPPORTED, Verdict::ready_but(&it.reason, &it.message))));
        Ok(Outcome { parts, ..Verdict::from(child.standing()).with(status(&child)).ignoring(translation.ignored) })
    }
}

pub fn is_on_google(object: &WorkloadCluster) -> bool {
    origin::recorded(object).is_some_and(|origin| origin.backend == Backend::Google)
}

fn status(child: &Cluster) -> WorkloadClusterStatus {
    let ClusterStatus { endpoint, maintenance, version, applications, snapshots, .. } = children::status(child);
    let standing = child.standing();
    let owned = OwnedResource {
        group: Cluster::group(&()).into(),
        version: Cluster::version(&()).into(),
        kind: Cluster::kind(&()).into(),
        namespace: SYSTEM_NAMESPACE.into(),
        name: child.name_any(),
        status: if standing.is_ready() { "True" } else { "False" }.into(),
        reason: standing.reason,
        message: standing.message,
    };
    WorkloadClusterStatus {
        endpoint,
        maintenance,
        version,
        applications,
        snapshots,
        owned_resources: vec![owned],
        ..Default::default()
    }
}
