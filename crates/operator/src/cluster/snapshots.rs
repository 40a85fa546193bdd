//! Takes snapshots of a cluster's etcd, and goes back to one.

use futures::future::try_join_all;
use skerry_api::keys::{self, annotation};
use skerry_reconcile::{Error, Result, State, Verdict};

use super::etcd::Council;
use super::marks::{PENDING, mark_applied};
use super::record::{Built, Founding, Record};
use super::shelf::{Shelf, time_of};
use super::{Pass, internal};
use crate::access::step_error;

impl Pass<'_> {
    pub(super) fn snapshots(&self) -> Shelf {
        Shelf::of(self.context, self.id)
    }

    pub(super) async fn keep_snapshots(&mut self, built: &Built, is_settled: bool) -> Result<()> {
        let (context, is_asked) = (self.context, keys::annotation_of(self.cluster, annotation::SNAPSHOT).is_some());
        let last = self.snapshots().list().last().and_then(|name| time_of(name));
        // The first waits for the build, unless that has run into trouble.
        let is_due = match last {
            Some(last) => context.now().duration_since(last) >= context.settings.snapshot_interval,
            None => is_settled || self.findings.iter().any(|finding| finding.state > State::Progressing),
        };
        if !is_asked && !is_due {
            return Ok(());
        }
        match self.take_snapshot(&Council::gather(self, built.epoch).await, built).await {
            Ok(()) if is_asked => drop(context.clusters.annotate(self.cluster, annotation::SNAPSHOT, None).await?),
            Ok(()) => {}
            Err(error) => self.findings.push(Verdict::ready_but("SnapshotFailed", error.into_verdict()?.message)),
        }
        Ok(())
    }

    pub(super) async fn take_snapshot(&self, council: &Council, built: &Built) -> Result<()> {
        let shelf = self.snapshots();
        let member =
            council.health().await?.0.ok_or_else(|| Error::failing("SnapshotFailed", "no member of etcd serves"))?;
        let mut draft = shelf.clear_drafts().and_then(|()| shelf.draft()).map_err(|error| shelf.error(error))?;
        member.save(&mut draft).await.map_err(step_error)?;
        let record = serde_json::to_vec(&Record { kubernetes: Some(built.clone()) })?;
        shelf.add(draft, self.context.now(), &record).map_err(|error| shelf.error(error))
    }

    /// The record of a deleted cluster of this name, if this one is to start from that one's last snapshot.
    pub(super) fn inherit(&self) -> Result<Option<Record>> {
        if keys::annotation_of(self.cluster, annotation::RESTORE).is_none() || self.design.kubernetes.is_none() {
            return Ok(None);
        }
        let message = format!("no deleted cluster of this name has left a snapshot; remove {}", annotation::RESTORE);
        let record = self.snapshots().inherit(|id| keys::is_id_for(id, self.cluster))?;
        record.map(Some).ok_or_else(|| Error::stalled("NoSuchSnapshot", message))
    }

    /// Turns a request to restore into a new epoch, in which every host is set up as if it were new. The request goes
    /// last, so a crash only repeats this.
    pub(super) async fn begin_restore(&mut self, built: &Built) -> Result<()> {
        let Some(asked) = keys::annotation_of(self.cluster, annotation::RESTORE) else { return Ok(()) };
        let (context, kept) = (self.context, self.snapshots().list());
        let Some(name) = kept.iter().rfind(|name| asked == "latest" || asked == *name) else {
            let message =
                format!("{} names no snapshot; use one of status.snapshots, or remove it", annotation::RESTORE);
            self.findings.push(Verdict::stalled("NoSuchSnapshot", message));
            return Ok(());
        };
        // New certificates also restart each service that holds a view of the present data.
        let secrets = built.secrets.renewed(context.now(), context.settings.certificate_lifetime).map_err(internal)?;
        let founding = Some(Founding { host: None, snapshot: Some(name.clone()) });
        self.store(Built { secrets, epoch: built.epoch + 1, founding, update: None, ..built.clone() }).await?;

        let council = Council::gather(self, built.epoch).await;
        let members = council.reachable();
        try_join_all(Vec::from_iter(members.iter().map(|member| member.stop()))).await.map_err(step_error)?;
        for host in &self.roster.members {
            mark_applied(context, host, PENDING).await?;
        }
        context.clusters.annotate(self.cluster, annotation::RESTORE, None).await?;
        Err(Error::Conflict)
    }
}
