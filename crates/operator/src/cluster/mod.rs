//! Cluster: observes, asks the planner, applies its steps, and reports.

mod addresses;
mod apply;
mod autoscale;
mod deletion;
mod install;
pub mod observe;
mod reconcile;
mod status;
mod takeover;

use std::sync::Arc;

use kube::runtime::reflector::ObjectRef;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Cluster, ClusterStatus};
use skerry_reconcile::{Driver, Outcome, Reconciler, Result, State, Verdict};

use crate::applications::files;
use crate::context::{Context, id_of};
use crate::model::{Record, group, lease};
use crate::store::Stored;

pub fn driver(context: &Arc<Context>) -> Driver<impl Reconciler<Kind = Cluster>> {
    let groups_of = |context: &Context, clusters: Vec<Arc<Cluster>>| {
        let grouped = clusters.iter().filter(|cluster| keys::annotation_of(&***cluster, annotation::GROUP).is_some());
        let members = grouped.flat_map(|cluster| group::members(context, cluster));
        Vec::from_iter(members.chain(clusters.iter().cloned()).map(|cluster| ObjectRef::from_obj(&*cluster)))
    };
    let with_id =
        |context: &Context, id: Option<&str>| id.map(|id| context.clusters_by_id.find(id)).unwrap_or_default();
    let [by_host, by_files, by_record, by_kubeconfig] = [(); 4].map(|()| context.clone());
    let by_login = context.clusters.index(|cluster| {
        let registries = cluster.spec.options.runtime.registries.iter();
        registries.filter_map(|registry| Some(registry.secret_ref.as_ref()?.name.clone())).collect()
    });
    Driver::new(Clusters(context.clone()), &context.clusters)
        .max_backoff(context.settings.check_interval)
        .watches(&context.hosts, move |change| {
            groups_of(&by_host, change.sides().filter_map(|host| by_host.claimant(host.claim()?)).collect())
        })
        .watches(&context.secrets, move |change| {
            let owner = change.sides().find_map(|secret| files::owner(secret.metadata.name.as_deref()?));
            groups_of(&by_files, with_id(&by_files, owner))
        })
        // A reconcile may have read a record that was stale, or lost for a while.
        .watches(&context.secrets, move |change| {
            let owner = change.sides().find_map(|secret| secret.metadata.name.as_deref()?.strip_prefix(Record::PREFIX));
            with_id(&by_record, owner).into_iter().map(|cluster| ObjectRef::from_obj(&*cluster))
        })
        .watches(&context.secrets, move |change| {
            let name = change.sides().find_map(|secret| secret.metadata.name.as_deref());
            by_login.find(name.unwrap_or_default()).into_iter().map(|cluster| ObjectRef::from_obj(&*cluster))
        })
        .watches(&context.published, move |change| {
            let owner = change.old.and_then(|secret| keys::label_of(secret, keys::label::OWNER));
            groups_of(&by_kubeconfig, with_id(&by_kubeconfig, owner))
        })
}

struct Clusters(Arc<Context>);

impl Reconciler for Clusters {
    type Kind = Cluster;
    type Status = ClusterStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, cluster: &Cluster) -> Result<Outcome<ClusterStatus>> {
        let context = &self.0;
        let Some(id) = keys::id_of(cluster) else {
            return context.clusters.identify(cluster, id_of(cluster)).await.map(|_| Outcome::superseded());
        };
        let work = reconcile::run(context, cluster, id);
        let Some(end) = lease::end(cluster) else { return work.await };
        if let Some(left) = context.time_until(end)
            && let Ok(outcome) = tokio::time::timeout(left, work).await
        {
            return Ok(outcome.or_else(|error| error.into_verdict().map(Outcome::from))?.recheck_in(left));
        }
        if lease::is_unconfirmed(cluster) {
            return Ok(lease::overdue(cluster, end).into());
        }
        // An edit may have extended the lease meanwhile.
        if context.clusters.latest(cluster).is_some_and(|latest| lease::end(&latest) == Some(end)) {
            context.clusters.delete(cluster).await?;
        }
        Ok(Outcome::superseded())
    }

    async fn finalize(&self, cluster: &Cluster) -> Result<Option<Outcome<ClusterStatus>>> {
        let Some(id) = id_of(cluster) else { return Ok(None) };
        let held = match deletion::advance(&self.0, cluster, id).await? {
            deletion::Progress::Held(held) => held,
            deletion::Progress::Begun => return Ok(Some(Outcome::superseded())),
            deletion::Progress::Releasing(verdict) if verdict.state == State::Stalled => {
                return Ok(Some(Outcome::from(verdict).recheck_in(deletion::HELD_INTERVAL)));
            }
            deletion::Progress::Releasing(verdict) => return Ok(Some(verdict.into())),
            deletion::Progress::Done => return Ok(None),
        };
        let outcome = self.reconcile(cluster).await.or_else(|error| error.into_verdict().map(Outcome::from))?;
        let is_also_told = outcome.verdict.state > State::Progressing && outcome.verdict.reason != held.reason;
        let message =
            if is_also_told { format!("{}; {}", held.message, outcome.verdict.message) } else { held.message };
        Ok(Some(Outcome { verdict: Verdict { message, ..held }, ..outcome }.recheck_in(deletion::HELD_INTERVAL)))
    }

    async fn abandon(&self, cluster: &Cluster) -> Result<()> {
        self.0.tasks.stop(id_of(cluster).unwrap_or_default(), |_| true).await;
        Ok(())
    }
}
