//! Cluster: sets up the hosts that the allocator has claimed for it, and hands them back.

mod accounts;
mod addons;
mod addresses;
mod admins;
mod api;
mod applications;
mod arrivals;
mod blueprint;
mod controllers;
pub mod deletion;
pub mod departures;
mod design;
mod drain;
mod etcd;
mod files;
pub mod group;
mod guests;
mod kubeconfig;
mod kubernetes;
pub mod lease;
pub mod marks;
mod nodes;
mod packaged;
mod pass;
mod probe;
mod record;
mod renewal;
mod repair;
mod roster;
mod scale_down;
mod shelf;
mod snapshots;
pub mod takeover;
mod turns;
mod update;
mod verify;
pub mod visit;
pub mod volumes;

use std::sync::Arc;

pub use design::Design;
use futures::{StreamExt, stream};
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
pub use marks::PENDING;
pub use nodes::trouble as node_trouble;
pub use packaged::SETTINGS_KEPT;
use pass::Pass;
pub use record::{Built, Record};
use roster::Roster;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Cluster, ClusterStatus, Host};
use skerry_provision::claim::Claimed;
use skerry_provision::vanilla;
use skerry_reconcile::{Driver, Error, Outcome, Reconciler, Result, State, Verdict};
pub(crate) use turns::Turns;

use crate::access::step_error;
use crate::context::{Context, id_of};
use crate::store::Stored;

/// How many of one cluster's hosts are worked on at once.
const PARALLEL_HOSTS: usize = 16;

pub fn driver(context: &Arc<Context>) -> Driver<impl Reconciler<Kind = Cluster>> {
    let groups_of = |context: &Context, clusters: Vec<Arc<Cluster>>| {
        let grouped = clusters.iter().filter(|cluster| keys::annotation_of(&***cluster, annotation::GROUP).is_some());
        let members = grouped.flat_map(|cluster| group::members(context, cluster));
        Vec::from_iter(members.chain(clusters.iter().cloned()).map(|cluster| ObjectRef::from_obj(&*cluster)))
    };
    let with_id =
        |context: &Context, id: Option<&str>| id.map(|id| context.clusters_by_id.find(id)).unwrap_or_default();
    let [by_host, by_files, by_record, by_kubeconfig] = [(); 4].map(|()| context.clone());
    Driver::new(Clusters(context.clone()), &context.clusters)
        .max_backoff(context.settings.check_interval)
        .watches(&context.hosts, move |change| {
            groups_of(&by_host, change.sides().filter_map(|host| by_host.claimant(host.claim()?)).collect())
        })
        .watches(&context.secrets, move |change| {
            let owner = change.sides().find_map(|secret| files::owner(secret.metadata.name.as_deref()?));
            groups_of(&by_files, with_id(&by_files, owner))
        })
        // A pass may have read a record that was stale, or lost for a while.
        .watches(&context.secrets, move |change| {
            let owner = change.sides().find_map(|secret| secret.metadata.name.as_deref()?.strip_prefix(Record::PREFIX));
            with_id(&by_record, owner).into_iter().map(|cluster| ObjectRef::from_obj(&*cluster))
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
        let context = &*self.0;
        let Some(id) = keys::id_of(cluster) else {
            context.clusters.identify(cluster, id_of(cluster)).await?;
            return Err(Error::Conflict);
        };
        let pass = manage(context, cluster, id);
        let Some(end) = lease::end(cluster) else { return pass.await };
        if let Some(left) = context.time_until(end)
            && let Ok(outcome) = tokio::time::timeout(left, pass).await
        {
            return Ok(outcome.or_else(|error| error.into_verdict().map(Outcome::from))?.recheck_in(left));
        }
        if lease::is_unconfirmed(cluster) {
            return Ok(lease::overdue(cluster, end).into());
        }
        // The lease may have been extended during the pass.
        let latest = context.clusters.latest(cluster);
        if latest.is_some_and(|latest| lease::end(&latest) == Some(end)) {
            context.clusters.delete(cluster).await?;
        }
        Err(Error::Conflict)
    }

    async fn finalize(&self, cluster: &Cluster) -> Result<Option<Outcome<ClusterStatus>>> {
        let context = &*self.0;
        let Some(id) = id_of(cluster) else { return Ok(None) };
        let Some(held) = deletion::begin(context, cluster, id).await? else {
            return Ok(deletion::tear_down(context, cluster, id).await?.map(Into::into));
        };
        let outcome = self.reconcile(cluster).await.or_else(|error| error.into_verdict().map(Outcome::from))?;
        let is_also_told = outcome.verdict.state > State::Progressing && outcome.verdict.reason != held.reason;
        let message =
            if is_also_told { format!("{}; {}", held.message, outcome.verdict.message) } else { held.message };
        Ok(Some(Outcome { verdict: Verdict { message, ..held }, ..outcome }.recheck_in(departures::HELD_INTERVAL)))
    }
}

/// One pass. An edit that is refused is reported, and a cluster that runs is kept meanwhile as it was before.
async fn manage(context: &Context, cluster: &Cluster, id: &str) -> Result<Outcome<ClusterStatus>> {
    let record = Record::load(context, id)?;
    let built = record.as_ref().and_then(|record| record.kubernetes.as_ref());
    let asked = Design::parse(&cluster.spec, record.as_ref());
    if takeover::is_due(cluster) {
        let verdict = takeover::attempt(context, cluster, id, &asked?, record.as_ref()).await?;
        return Ok(Outcome::from(verdict).recheck_in(context.settings.check_interval));
    }
    let (refusal, earlier) = match asked {
        Ok(design) => match addresses::admit(context, cluster).await {
            Ok(()) => {
                let design = design.with_hosts(&cluster.spec, &context.hosts_of(id), built);
                return Pass::new(context, cluster, id, &design).run(record).await;
            }
            Err(error) => (error.into_verdict()?, built.map(|_| addresses::as_admitted(cluster))),
        },
        Err(errors) => (Error::from(errors).into_verdict()?, built.and_then(|built| built.spec.clone())),
    };
    let Some(spec) = earlier else { return Ok(Outcome::from(refusal).recheck_in(context.settings.check_interval)) };
    let design = Design::parse(&spec, record.as_ref()).map_err(|_| Error::Stopped(refusal.clone()))?;
    let design = design.with_hosts(&spec, &context.hosts_of(id), built);
    let cluster = Cluster { spec, ..cluster.clone() };
    let mut pass = Pass::new(context, &cluster, id, &design);
    pass.findings.push(refusal);
    pass.run(record).await
}

/// Works on several hosts at once. Gives the results of those where the work succeeded, and the faults of the others.
async fn on_each<I, O, F: Future<Output = Result<O>>>(
    inputs: impl IntoIterator<Item = (Arc<Host>, I)>,
    work: impl Fn(Arc<Host>, I) -> F,
) -> Result<(Vec<(Arc<Host>, O)>, Vec<Verdict>)> {
    let (hosts, tasks): (Vec<_>, Vec<_>) =
        inputs.into_iter().map(|(host, input)| (host.clone(), work(host, input))).unzip();
    let results: Vec<_> = stream::iter(tasks).buffered(PARALLEL_HOSTS).collect().await;
    let (mut done, mut faults) = (Vec::new(), Vec::new());
    for (host, result) in hosts.into_iter().zip(results) {
        match result {
            Ok(output) => done.push((host, output)),
            Err(error) => faults.push(error.into_verdict()?.about(host.name_any())),
        }
    }
    Ok((done, faults))
}

async fn claim(context: &Context, host: &Host, cluster_id: &str) -> Result<Claimed> {
    Claimed::take(context.login(host).await?, cluster_id).await.map_err(step_error)
}

fn vanilla_error(error: vanilla::Error) -> Error {
    match error {
        vanilla::Error::Step(error) => step_error(error),
        vanilla::Error::Artifact(error) => Error::failing("DownloadFailed", skerry_reconcile::describe(&error)),
        error => internal(error),
    }
}

fn internal(error: impl std::fmt::Display) -> Error {
    Error::failing("InternalError", error)
}
