//! Where a request stands, given its Clusters.

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use skerry_api::condition::{Conditioned, Phase, Standing};
use skerry_api::skerry::Cluster;
use skerry_api::swn::{QueueStatus, RequestState, SliceClusterStatus, SliceStatus};
use skerry_api::wording::count;
use skerry_fleet::allocation::{Placement, Turn};
use skerry_fleet::plan::{HOLDS_VOLUMES, SETTINGS_KEPT};
use skerry_reconcile::Verdict;

use super::lease::Lease;
use super::request::Request;
use crate::children;
use crate::context::{Context, id_of};
use crate::failure::STEP_FAILED;
use crate::model::group;

const WAITING: &str = "WaitingForHosts";
/// The reasons for which a Cluster retries a step that went wrong.
const FAILURES: [&str; 5] = ["VmFailed", STEP_FAILED, "DownloadFailed", "ApplicationFailed", "InternalError"];

/// The state is `None` in the moments between two others.
pub fn standing(clusters: &[Arc<Cluster>], is_accepted: bool) -> (Option<RequestState>, Verdict) {
    let standings = Vec::from_iter(clusters.iter().map(|cluster| (group::name_of(cluster), cluster.standing())));
    // The whole group waits for one reason, which names the pool that is short.
    if let Some((_, short)) = standings.iter().find(|(_, standing)| standing.reason == WAITING) {
        let state = if is_accepted { RequestState::Accepted } else { RequestState::Declined };
        return (Some(state), short.clone().into());
    }
    let (mut failed, mut busy) = (Vec::new(), Vec::new());
    let is_notable = |standing: &Standing| !standing.is_ready() || standing.reason == SETTINGS_KEPT;
    for (name, standing) in standings.into_iter().filter(|(_, standing)| is_notable(standing)) {
        let has_failed = (standing.phase == Phase::Stalled && standing.reason != HOLDS_VOLUMES)
            || FAILURES.contains(&standing.reason.as_str());
        if has_failed { &mut failed } else { &mut busy }.push(Verdict::from(standing).about(name));
    }
    if let Some(verdict) = Verdict::gravest(failed) {
        return (Some(RequestState::Failed), verdict);
    }
    let hosts: u64 = clusters.iter().map(|cluster| cluster.spec.host_count()).sum();
    let ready = Verdict::ready(format!("{} on {}", count(clusters.len(), "cluster"), count(hosts, "host")));
    (is_accepted.then_some(RequestState::Accepted), Verdict::gravest(busy).unwrap_or(ready))
}

pub fn queue(context: &Context, clusters: &[Arc<Cluster>]) -> Option<QueueStatus> {
    match context.placements.borrow().get(id_of(clusters.first()?)?)? {
        Placement::Short { turn: Some(Turn { position, expected }), .. } => {
            Some(QueueStatus { position: *position, expected_start: expected.map(Time) })
        }
        _ => None,
    }
}

pub fn status(request: &impl Request, id: &str, lease: Option<Lease>, clusters: &[Arc<Cluster>]) -> SliceStatus {
    let cluster = |cluster: &Arc<Cluster>| {
        let status = children::status(cluster);
        SliceClusterStatus {
            name: group::name_of(cluster).into(),
            cluster: cluster.name_any(),
            reason: cluster.standing().reason,
            version: status.version,
            endpoint: status.endpoint,
            hosts: status.hosts,
            applications: status.applications,
        }
    };
    SliceStatus {
        id: Some(id.into()),
        display_name: Some(request.spec().name.clone()).filter(|name| !name.is_empty()).unwrap_or(request.name_any()),
        lease_start: lease.map(|lease| Time(lease.start)),
        lease_end: lease.and_then(|lease| lease.end).map(Time),
        clusters: clusters.iter().map(cluster).collect(),
        ..Default::default()
    }
}
