//! The end of a Cluster: held back while its hosts hold volumes, and then the release of them all.

use std::time::Duration;

use kube::ResourceExt;
use skerry_api::condition::{self, Conditioned};
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Cluster, Membership, Phase};
use skerry_fleet::plan::HOLDS_VOLUMES;
use skerry_reconcile::{Result, Verdict};

use crate::applications::files;
use crate::certificates::kubeconfig;
use crate::context::Context;
use crate::model::{Member, Record, lease, member, state};
use crate::remote::api::ClusterApi;
use crate::remote::volumes;
use crate::snapshots::SnapshotStore;
use crate::store::Stored;

/// No watch shows that a claim has been deleted inside a cluster.
pub const HELD_INTERVAL: Duration = Duration::from_secs(10);
/// The values of [`annotation::TEARDOWN`]. Volumes are set aside if the cluster could not be asked whether it has any.
const ERASE: &str = "erase";
const SET_ASIDE: &str = "set-aside";

pub enum Progress {
    Held(Verdict),
    /// No volume holds it. That is now recorded, and never asked again.
    Begun,
    Releasing(Verdict),
    Done,
}

pub async fn advance(context: &Context, cluster: &Cluster, id: &str) -> Result<Progress> {
    if state::is_tearing_down(cluster) {
        return tear_down(context, cluster, id).await;
    }
    let mut order = ERASE;
    if !may_erase_volumes(context, cluster) {
        if !record_volumes(context, id).await.or_else(|error| error.into_verdict().map(|_| false))? {
            order = SET_ASIDE;
        }
        let held = |member: &Member| {
            let volumes = member.membership.all_volumes().filter(|_| !member.host.may_erase_volumes(cluster))?;
            Some(format!("{volumes} on {}", member.name()))
        };
        let held = Vec::from_iter(member::all(context, id).iter().filter_map(held)).join("; ");
        if !held.is_empty() {
            let remedy = format!("delete those, or annotate it {}=true", annotation::ERASE_VOLUMES);
            let message = format!("it runs on, since deleting it would erase the volumes {held}; {remedy}");
            return Ok(Progress::Held(Verdict::stalled(HOLDS_VOLUMES, message)));
        }
    }
    context.clusters.annotate(cluster, annotation::TEARDOWN, Some(order)).await.map(|_| Progress::Begun)
}

fn may_erase_volumes(context: &Context, cluster: &Cluster) -> bool {
    let has_ended = lease::end(cluster).is_some_and(|end| end <= context.now()) && !lease::is_unconfirmed(cluster);
    has_ended || keys::may_erase_volumes(cluster)
}

/// Returns whether the Hosts now name all the volumes that there are.
async fn record_volumes(context: &Context, id: &str) -> Result<bool> {
    let (Some(record), members) = (Record::load(context, id)?, member::all(context, id)) else { return Ok(false) };
    let Some(api) = ClusterApi::of(context, &members, record.kubernetes.as_ref()).await? else {
        return Ok(record.kubernetes.is_none());
    };
    volumes::record(context, &members, &volumes::list(&api, &members).await?).await.map(|()| true)
}

async fn tear_down(context: &Context, cluster: &Cluster, id: &str) -> Result<Progress> {
    context.tasks.stop(id, |_| true).await;
    kubeconfig::withdraw(context, id, &[]).await?;
    let release = |membership: &mut Membership| {
        membership.sets_volumes_aside = keys::annotation_of(cluster, annotation::TEARDOWN) == Some(SET_ASIDE);
        membership.enter(Phase::Releasing, context.now());
    };
    let hosts = context.hosts_of(id);
    for host in hosts.iter().filter(|host| (Phase::Installing..Phase::Releasing).contains(&host.phase())) {
        member::store(context, host, release).await?;
    }
    // A host that cannot be cleaned now keeps its claim and its mark, and is cleaned when it can be.
    let (hosts, mut stuck): (Vec<_>, Vec<_>) = context.hosts_of(id).into_iter().partition(|host| {
        host.phase() == Phase::Reserved || (host.is_reachable() && host.standing().phase != condition::Phase::Stalled)
    });
    // A VM would run on for good, outside any lease and quota.
    stuck.retain(|host| host.is_vm_with_volumes_to_keep() && !keys::is_deleting(&**host));
    if may_erase_volumes(context, cluster) {
        for vm in stuck {
            context.hosts.annotate(&vm, annotation::ERASE_VOLUMES, Some("true")).await?;
        }
    } else if !stuck.is_empty() {
        let names = Vec::from_iter(stuck.iter().map(|vm| vm.name_any())).join(", ");
        let remedy = format!("to destroy them, annotate it {}=true", annotation::ERASE_VOLUMES);
        let message = format!("it waits for VMs that may hold volumes ({names}); {remedy}");
        return Ok(Progress::Releasing(Verdict::stalled(HOLDS_VOLUMES, message)));
    }
    if hosts.is_empty() {
        SnapshotStore::of(context, id).retire(context.now())?;
        kubeconfig::withdraw_last(context, id).await?;
        files::discard(context, id).await?;
        return Record::delete(context, id).await.map(|()| Progress::Done);
    }
    let progress = hosts.iter().map(|host| match host.standing() {
        standing if standing.reason == "Quarantined" => format!("{} ({})", host.name_any(), standing.message),
        _ => host.name_any(),
    });
    Ok(Progress::Releasing(Verdict::progressing(
        "Releasing",
        format!("cleaning {}", Vec::from_iter(progress).join(", ")),
    )))
}
