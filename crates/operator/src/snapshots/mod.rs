//! Takes snapshots of a cluster's etcd, and finds the one to go back to.

mod store;

use std::time::Duration;

use skerry_api::keys::{self, annotation};
use skerry_fleet::plan::{EtcdHealth, POLL};
use skerry_provision::vanilla::EtcdHost;
use skerry_reconcile::{Error, Result, Verdict};
pub use store::SnapshotStore;

use crate::context::Context;
use crate::failure::step_error;
use crate::model::{Member, Record, Scope};
use crate::report::Report;

pub const TASK: &str = "snapshot";
const FAILED: &str = "SnapshotFailed";
const PURGE_INTERVAL: Duration = Duration::from_secs(3600);

/// Takes one if it is due. The first waits for as long as the cluster `is_building`.
pub async fn reconcile(scope: &Scope, is_building: bool) -> Result<Report> {
    let Scope { context, cluster, id, .. } = scope;
    let is_asked = keys::annotation_of(&**cluster, annotation::SNAPSHOT).is_some();
    let last = SnapshotStore::of(context, id).last_time();
    let is_due =
        last.map_or(!is_building, |last| context.now().duration_since(last) >= context.settings.snapshot_interval);
    if !is_due && !is_asked {
        return Ok(Report::default());
    }
    let work = |scope: Scope| async move {
        if let Err(error) = take(&scope, scope.members()).await {
            return Ok(Verdict::ready_but(FAILED, error.into_verdict()?.message).into());
        }
        if let Some(latest) = scope.context.clusters.latest(&scope.cluster).filter(|_| is_asked) {
            scope.context.clusters.annotate(&latest, annotation::SNAPSHOT, None).await?;
        }
        Ok(Report::default())
    };
    Ok(scope.in_background(TASK, work).await?.unwrap_or_else(|| {
        let first = last.is_none().then(|| Verdict::progressing("Verifying", "taking its first snapshot"));
        Report { findings: Vec::from_iter(first), recheck: Some(POLL), ..Report::default() }
    }))
}

/// From the first of these hosts whose etcd serves.
pub async fn take(scope: &Scope, candidates: Vec<Member>) -> Result<()> {
    let (context, built, store) = (&scope.context, scope.built()?, SnapshotStore::of(&scope.context, &scope.id));
    let is_set_up = |member: &Member| member.membership.installed.is_some() && member.host.is_reachable();
    for member in candidates.iter().filter(|member| member.is_control_plane() && is_set_up(member)) {
        let Ok(host) = &member.login(context).await else { continue };
        let etcd = EtcdHost { host, epoch: built.epoch };
        if matches!(etcd.observe().await, Ok((EtcdHealth::Healthy, _))) {
            let mut draft = store.clear_drafts().and_then(|()| store.draft()).map_err(|error| store.error(error))?;
            etcd.save(&mut draft).await.map_err(step_error)?;
            let record = serde_json::to_vec(&Record { kubernetes: Some(built.clone()) })?;
            return store.add(draft, context.now(), &record).map_err(|error| store.error(error));
        }
    }
    Err(Error::failing(FAILED, "no member of etcd serves"))
}

/// The snapshot that the Cluster is annotated to go back to.
pub fn requested(Scope { context, cluster, id, .. }: &Scope) -> Result<Option<String>> {
    let Some(asked) = keys::annotation_of(&**cluster, annotation::RESTORE) else { return Ok(None) };
    let found = SnapshotStore::of(context, id).list().into_iter().rfind(|name| asked == "latest" || asked == name);
    let message = format!("{} names no snapshot; use one of status.snapshots, or remove it", annotation::RESTORE);
    found.map(Some).ok_or_else(|| Error::stalled("NoSuchSnapshot", message))
}

/// The record of a deleted cluster of this name, if this one is to start from that one's last snapshot.
pub fn inherit(Scope { context, cluster, id, .. }: &Scope) -> Result<Option<Record>> {
    if keys::annotation_of(&**cluster, annotation::RESTORE).is_none() {
        return Ok(None);
    }
    let message = format!("no deleted cluster of this name has left a snapshot; remove {}", annotation::RESTORE);
    let record = SnapshotStore::of(context, id).inherit(|id| keys::is_id_for(id, &**cluster))?;
    record.map(Some).ok_or_else(|| Error::stalled("NoSuchSnapshot", message))
}

/// Removes deleted clusters' last snapshots as their time runs out. Never returns.
pub async fn purge(context: &Context) {
    loop {
        if let Err(error) = SnapshotStore::purge(&context.environment.snapshots, context.now()) {
            tracing::warn!(%error, "cannot remove the snapshot of a deleted cluster");
        }
        tokio::time::sleep(PURGE_INTERVAL).await;
    }
}
