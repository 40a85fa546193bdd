//! The end of a Cluster: held back while its hosts hold volumes, and then the release of them all.

use std::time::Duration;

use kube::ResourceExt;
use serde_json::json;
use skerry_api::condition::{Conditioned, Phase};
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Cluster, Release};
use skerry_reconcile::{Error, Result, Verdict};

use super::api::ClusterApi;
use super::departures::{self, HOLDS_VOLUMES};
use super::marks::Applied;
use super::roster::is_control_plane;
use super::shelf::Shelf;
use super::{Record, files, kubeconfig, lease, volumes};
use crate::context::Context;
use crate::store::Stored;

/// The values of [`annotation::TEARDOWN`]. Volumes are set aside if the cluster could not be asked whether it has any.
const ERASE: &str = "erase";
const SET_ASIDE: &str = "set-aside";
const PURGE_INTERVAL: Duration = Duration::from_secs(3600);

pub fn is_tearing_down(cluster: &Cluster) -> bool {
    keys::is_deleting(cluster) && keys::annotation_of(cluster, annotation::TEARDOWN).is_some()
}

/// Gives the volumes that hold the deletion back. Once there are none, that is recorded, and never asked again.
pub async fn begin(context: &Context, cluster: &Cluster, id: &str) -> Result<Option<Verdict>> {
    if is_tearing_down(cluster) {
        return Ok(None);
    }
    let has_ended = lease::end(cluster).is_some_and(|end| end <= context.now()) && !lease::is_unconfirmed(cluster);
    let mut order = ERASE;
    if !has_ended && !keys::may_erase_volumes(cluster) {
        if let Err(error) = observe_volumes(context, id).await {
            order = error.into_verdict().map(|_| SET_ASIDE)?;
        }
        let mut hosts = context.hosts_of(id);
        hosts.retain(|host| host.release() < Some(Release::Wipe));
        let held =
            Vec::from_iter(hosts.iter().filter_map(|host| {
                Some(format!("{} on {}", departures::held_volumes(cluster, host)?, host.name_any()))
            }));
        if !held.is_empty() {
            let message = format!(
                "it runs on, since deleting it would erase the volumes {}; delete those, or annotate it {}=true",
                held.join("; "),
                annotation::ERASE_VOLUMES
            );
            return Ok(Some(Verdict::stalled(HOLDS_VOLUMES, message)));
        }
    }
    context.clusters.annotate(cluster, annotation::TEARDOWN, Some(order)).await?;
    Err(Error::Conflict)
}

async fn observe_volumes(context: &Context, id: &str) -> Result<()> {
    let (record, hosts) = (Record::load(context, id)?, context.hosts_of(id));
    if record.as_ref().is_some_and(|record| record.kubernetes.is_none()) {
        return Ok(());
    }
    let servers =
        Vec::from_iter(hosts.iter().filter(|host| is_control_plane(host) && Applied::of(host).is_some()).cloned());
    let built = record.and_then(|record| record.kubernetes).filter(|_| !servers.is_empty());
    let built = built.ok_or_else(|| Error::failing("NotBuilt", "it has no API server"))?;
    let api = ClusterApi::any_ready(context, &servers, &built).await?;
    volumes::record(context, &hosts, &volumes::list(&api, &hosts).await?).await
}

/// Says what it waits for, until the Cluster can go.
pub async fn tear_down(context: &Context, cluster: &Cluster, id: &str) -> Result<Option<Verdict>> {
    kubeconfig::withdraw(context, id, &[]).await?;
    let sets_aside = (keys::annotation_of(cluster, annotation::TEARDOWN) == Some(SET_ASIDE)).then_some("true");
    let marks = json!({annotation::RELEASE: Release::Wipe.as_str(), annotation::SET_VOLUMES_ASIDE: sets_aside});
    let mut hosts = context.hosts_of(id);
    for host in hosts.iter().filter(|host| host.is_touched() && host.release() < Some(Release::Wipe)) {
        context.hosts.patch(host, json!({"metadata": {"annotations": marks}})).await?;
    }
    // A host that cannot be cleaned now keeps its claim and its mark, and is cleaned when it can be.
    hosts.retain(|host| !host.is_touched() || (host.is_reachable() && host.standing().phase != Phase::Stalled));
    if hosts.is_empty() {
        Shelf::of(context, id).retire(context.now())?;
        kubeconfig::withdraw_last(context, id).await?;
        files::discard(context, id).await?;
        return Record::delete(context, id).await.map(|()| None);
    }
    let progress = hosts.iter().map(|host| match host.standing() {
        standing if standing.reason == "Quarantined" => format!("{} ({})", host.name_any(), standing.message),
        _ => host.name_any(),
    });
    Ok(Some(Verdict::progressing("Releasing", format!("cleaning {}", Vec::from_iter(progress).join(", ")))))
}

/// Removes deleted clusters' last snapshots as their time runs out. Never returns.
pub async fn purge_snapshots(context: &Context) {
    loop {
        if let Err(error) = Shelf::purge(&context.environment.snapshots, context.now()) {
            tracing::warn!(%error, "cannot remove the snapshot of a deleted cluster");
        }
        tokio::time::sleep(PURGE_INTERVAL).await;
    }
}
