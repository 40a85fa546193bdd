//! A Cluster from a backup is only looked at, until its machines and Nodes are found to be as the backup says.

use std::sync::Arc;

use kube::ResourceExt;
use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::field;
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{Cluster, Host, Phase, Pool, WAKING};
use skerry_reconcile::{Error, Result, Verdict};

use crate::context::Context;
use crate::failure::{CLAIM_GONE, FOREIGN_CLAIM};
use crate::model::{Built, Design};
use crate::remote::api::ClusterApi;
use crate::remote::nodes::{self, Nodes};
use crate::remote::probe;

/// Lifts the hold, or says why not.
pub async fn attempt(
    context: &Context,
    cluster: &Cluster,
    id: &str,
    design: &Design,
    built: Option<&Built>,
) -> Result<Option<Verdict>> {
    let mut hosts = context.hosts_of(id);
    hosts.retain(|host| (Phase::Installing..Phase::Released).contains(&host.phase()));
    let awaits_survey = |host: &&Arc<Host>| {
        reason(host).is_none_or(|reason| reason == WAKING)
            && (keys::is_paused_for_restore(&***host) || !keys::is_paused(&***host))
    };
    if let Some(host) = hosts.iter().find(awaits_survey) {
        return Ok(Some(Verdict::progressing("TakingOver", format!("waiting for a survey of {}", host.name_any()))));
    }
    let (namespace, name) = (cluster.namespace().unwrap_or_default(), cluster.name_any());
    let accept = format!(
        "to go on all the same, run `skerry kubectl annotate cluster -n {namespace} {name} {}-`",
        annotation::TAKEOVER
    );

    let nodes = match built.filter(|_| !hosts.is_empty()) {
        Some(built) => list_nodes(context, &hosts, built).await.map(Some),
        None => Ok(None),
    };
    let found = differences(&hosts, &design.pools, nodes.as_ref().ok().and_then(Option::as_ref));
    if !found.is_empty() {
        let taken = keys::annotation_of(cluster, annotation::TAKEOVER).unwrap_or_default();
        let found = field::join(found);
        let message = format!(
            "it is left alone, since it is not as the backup of {taken} says: {found}; restore a newer one, or {accept}"
        );
        return Ok(Some(Verdict::stalled("StaleBackup", message)));
    }
    if let Err(error) = nodes {
        let why = error.into_verdict()?.message;
        let message = format!("it is left alone until its Nodes can be compared with the backup: {why}; {accept}");
        return Ok(Some(Verdict::failing("TakingOver", message)));
    }
    context.clusters.annotate(cluster, annotation::TAKEOVER, None).await.map(|_| None)
}

async fn list_nodes(context: &Context, hosts: &[Arc<Host>], built: &Built) -> Result<Nodes> {
    let servers = Vec::from_iter(hosts.iter().map(|host| &**host).filter(|host| host.is_control_plane()));
    if servers.is_empty() {
        return Err(Error::failing("TakingOver", "it has no control-plane host"));
    }
    nodes::list(&ClusterApi::any_ready(context, &servers, built).await?).await
}

fn reason(host: &Host) -> Option<&str> {
    condition::find(host.conditions(), READY).map(|ready| ready.reason.as_str())
}

/// What has changed since the backup, and what it would have a reconcile take away. `nodes` is absent if none are known.
fn differences(hosts: &[Arc<Host>], pools: &[Pool], nodes: Option<&Nodes>) -> Vec<String> {
    let mut found = Vec::from_iter(
        hosts.iter().filter_map(|host| Some(format!("{} {}", host.name_any(), difference(host, pools, nodes)?))),
    );
    for pool in pools {
        let staying = hosts.iter().filter(|host| host.stays());
        if staying.filter(|host| host.pool() == pool.name).count() > pool.max() as usize {
            found.push(format!("the pool {} was about to shrink", pool.name));
        }
    }
    // Skerry gives a pool to the Node of each host of its own.
    let ours = nodes.into_iter().flatten().filter(|(_, node)| keys::label_of(*node, label::POOL).is_some());
    let unknown = ours.filter(|(name, _)| hosts.iter().all(|host| host.metadata.name.as_ref() != Some(*name)));
    found.extend(unknown.map(|(name, _)| format!("{name} has joined")));
    found
}

fn difference(host: &Host, pools: &[Pool], nodes: Option<&Nodes>) -> Option<&'static str> {
    const LEAVING: &str = "was about to be wiped";
    let (node, membership) = (nodes.and_then(|nodes| nodes.get(&host.name_any())), host.membership());
    let (was_node, installed) = (nodes.is_some() && !membership.is_plain, membership.installed.as_ref());
    if membership.phase == Phase::Releasing {
        return (node.is_some() || !was_node).then_some(LEAVING);
    }
    let verified = node.and_then(probe::passed);
    match reason(host) {
        Some(FOREIGN_CLAIM) => Some("serves another cluster"),
        Some(CLAIM_GONE) => Some("has been cleaned"),
        _ if !host.stays() => Some(LEAVING),
        _ if pools.iter().all(|pool| pool.name != host.pool()) => Some(LEAVING),
        _ if was_node && installed.is_some() && node.is_none() => Some("is no longer a Node"),
        // A node's incarnation begins with its revision. The rest is newer than some backups.
        _ if verified.is_some_and(|verified| installed.is_none_or(|it| !verified.starts_with(&it.revision))) => {
            Some("has another version, other settings or newer certificates")
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::Node;
    use serde_json::{Value, from_value, json};

    use super::*;

    /// The Hosts are as version 1 has them, since old backups are the likeliest to be stale.
    const APPLIED: &str = "skerry.dev/applied";
    const RELEASE: &str = "skerry.dev/release";
    const INSTALLED: &str = "1.34.3/1800000000/f1/s";

    fn host(name: &str, pool: &str, reason: &str, mut annotations: Value) -> Arc<Host> {
        annotations.as_object_mut().unwrap().entry(APPLIED).or_insert(json!(INSTALLED));
        let since = "2026-01-01T00:00:00Z";
        let ready =
            json!({"type": READY, "status": "False", "reason": reason, "message": "", "lastTransitionTime": since});
        let host = json!({
            "metadata": {"name": name, "annotations": annotations},
            "spec": {"address": "a", "claimRef": {"namespace": "n", "name": "c", "id": "x", "pool": pool}},
            "status": {"conditions": [ready]},
        });
        Arc::new(from_value(host).unwrap())
    }

    /// Each Node is a name and the fingerprint that it has passed with. Someone else's is always there too.
    fn compare(hosts: &[Arc<Host>], nodes: Option<&[(&str, &str)]>) -> String {
        let node = |(name, passed): &(&str, &str)| {
            let metadata = json!({"labels": {label::POOL: "p"}, "annotations": {"skerry.dev/verified": passed}});
            ((*name).to_owned(), from_value(json!({"metadata": metadata})).unwrap())
        };
        let nodes =
            nodes.map(|nodes| Nodes::from_iter(nodes.iter().map(node).chain([("theirs".into(), Node::default())])));
        differences(hosts, &[from_value(json!({"name": "p", "count": 1})).unwrap()], nodes.as_ref()).join("; ")
    }

    #[test]
    fn each_way_in_which_a_host_has_moved_on_is_named() {
        let (same, renewed, gone) = (Some(&[("a", "f1")][..]), Some(&[("a", "f2")][..]), Some(&[][..]));
        let (wiping, plain) = (json!({RELEASE: "wipe"}), json!({APPLIED: "plain"}));
        let (changed, leaving) =
            ("a has another version, other settings or newer certificates", "a was about to be wiped");
        for (reason, annotations, nodes, expected) in [
            ("Ready", json!({}), same, ""),
            ("Unreachable", json!({}), same, ""),
            ("Ready", plain.clone(), None, ""),
            ("Ready", plain.clone(), gone, ""),
            ("Ready", json!({APPLIED: "pending"}), gone, ""),
            ("Quarantined", wiping.clone(), gone, ""),
            (FOREIGN_CLAIM, plain.clone(), None, "a serves another cluster"),
            (CLAIM_GONE, plain, None, "a has been cleaned"),
            ("Unreachable", json!({}), gone, "a is no longer a Node"),
            ("Ready", json!({}), renewed, changed),
            ("Ready", json!({APPLIED: "pending"}), same, changed),
            ("Ready", json!({RELEASE: "drain"}), same, leaving),
            ("Ready", json!({annotation::REPLACE: "dead"}), same, leaving),
            ("Ready", wiping.clone(), same, leaving),
            ("Ready", wiping, None, leaving),
        ] {
            assert_eq!(
                compare(&[host("a", "p", reason, annotations.clone())], nodes),
                expected,
                "{reason} {annotations}"
            );
        }
    }

    #[test]
    fn a_cluster_that_has_grown_or_would_shrink_is_held() {
        let ready = |name, pool| host(name, pool, "Ready", json!({}));
        let both = Some(&[("a", "f1"), ("b", "f1")][..]);
        assert_eq!(compare(&[ready("a", "p")], both), "b has joined");
        assert_eq!(compare(&[ready("a", "p"), ready("b", "p")], both), "the pool p was about to shrink");
        assert_eq!(compare(&[ready("a", "p"), ready("b", "removed")], both), "b was about to be wiped");
    }
}
