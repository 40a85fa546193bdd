//! Clears away volumes whose data is gone for good, so that their StatefulSets start again, and says so.

use k8s_openapi::api::apps::v1::StatefulSet;
use k8s_openapi::api::core::v1::{PersistentVolume, PersistentVolumeClaim, Pod};
use kube::api::{DeleteParams, Preconditions};
use kube::{Api, Resource, ResourceExt};
use skerry_api::keys;
use skerry_api::volumes::{SET_ASIDE, VolumeState};
use skerry_fleet::plan::POLL;
use skerry_reconcile::{Events, Kind, Result, State, Verdict};

use super::api::ClusterApi;
use super::drain;
use super::nodes::Nodes;
use super::volumes::{LocalVolume, is_ours};
use crate::model::Scope;
use crate::report::Report;

const VOLUME_LOST: &str = "VolumeLost";

pub async fn recover(scope: &Scope, api: &ClusterApi, volumes: &[LocalVolume], nodes: &Nodes) -> Result<Report> {
    let (members, mut report) = (scope.members(), Report::default());
    let has_left = |node: &String| !nodes.contains_key(node) && members.iter().all(|member| member.name() != node);
    for volume in volumes.iter().filter(|volume| volume.is_provisioned() && !keys::is_deleting(&volume.object)) {
        if volume.is_lost() {
            report.findings.push(clear_away(scope, api, volume).await.map_err(|error| api.error(error))?);
        } else if is_ours(&volume.object) && has_left(&volume.node) {
            volume.discard(api).await?;
            report.findings.push(Verdict::progressing(VOLUME_LOST, describe_loss(scope, volume)));
        }
    }
    report.recheck = report.findings.iter().any(|finding| finding.state == State::Progressing).then_some(POLL);
    Ok(report)
}

/// Takes one step. The volume goes last, since it is what says that there is more to do.
async fn clear_away(scope: &Scope, api: &ClusterApi, volume: &LocalVolume) -> kube::Result<Verdict> {
    let (loss, reference) = (describe_loss(scope, volume), volume.claim().cloned().unwrap_or_default());
    let namespace = reference.namespace.as_deref().unwrap_or("default");
    let claims = Api::<PersistentVolumeClaim>::namespaced(api.client(), namespace);
    let claim = match &reference.name {
        Some(name) => claims.get_opt(name).await?,
        None => None,
    };
    let is_replaced = claim.as_ref().is_some_and(|claim| claim.uid() != reference.uid);
    let bound = claim.filter(|_| !is_replaced);
    if let Some(claim) = bound.as_ref().filter(|claim| !keys::is_deleting(*claim)) {
        let sets = Api::<StatefulSet>::namespaced(api.client(), namespace).list(&Default::default()).await?;
        let Some(set) = sets.iter().find(|set| makes(set, &claim.name_any())) else {
            return Ok(Verdict::ready_but(VOLUME_LOST, format!("{loss}; delete the claim, and make it anew")));
        };
        let note = format!("{loss}; the StatefulSet {} starts again on an empty one", set.name_any());
        Events::new(api.client()).warning(&set.object_ref(&()), VOLUME_LOST, &note).await;
        Events::new(scope.context.client.clone()).warning(&scope.cluster.object_ref(&()), VOLUME_LOST, &note).await;
        delete(&claims, claim).await?;
    }
    if !is_replaced {
        // A pod keeps its claim from going, and a StatefulSet makes a claim only as it makes a pod.
        let pods = Api::<Pod>::namespaced(api.client(), namespace);
        let is_in_the_way = |pod: &Pod| {
            let is_placed = pod.spec.as_ref().is_some_and(|spec| spec.node_name.is_some());
            drain::has_controller(pod) && volume.is_used_by(pod) && is_placed == bound.is_some()
        };
        for pod in pods.list(&Default::default()).await?.iter().filter(|pod| is_in_the_way(pod)) {
            delete(&pods, pod).await?;
        }
    }
    if bound.is_none() {
        delete(&Api::<PersistentVolume>::all(api.client()), &volume.object).await?;
    }
    Ok(Verdict::progressing(VOLUME_LOST, loss))
}

fn describe_loss(scope: &Scope, volume: &LocalVolume) -> String {
    let (title, node) = (volume.title(), &volume.node);
    if VolumeState::of(&volume.object) == Some(VolumeState::Missing) {
        format!("the volume {title} is lost, since its folder on {node} is gone")
    } else if scope.context.hosts.get(None, node).is_some_and(|host| host.is_under_repair()) {
        format!("the volume {title} is lost with {node}, which keeps it in {SET_ASIDE} if it comes back")
    } else {
        format!("the volume {title} is lost with {node}, which leaves the cluster")
    }
}

/// Whether a claim of this name is one that the StatefulSet makes from a template, and so makes again.
fn makes(set: &StatefulSet, claim: &str) -> bool {
    let mut templates = set.spec.iter().flat_map(|spec| spec.volume_claim_templates.iter().flatten());
    templates.any(|template| {
        let ordinal = claim.strip_prefix(&format!("{}-{}-", template.name_any(), set.name_any()));
        ordinal.is_some_and(|ordinal| ordinal.parse::<u32>().is_ok())
    })
}

/// This very object, unless it is going already.
async fn delete<K: Kind>(api: &Api<K>, object: &K) -> kube::Result<()> {
    if keys::is_deleting(object) {
        return Ok(());
    }
    let params = DeleteParams::default().preconditions(Preconditions { uid: object.uid(), resource_version: None });
    api.delete_opt(&object.name_any(), &params).await.map(drop)
}
