//! Takes a Host that is being deleted out of its cluster, and the cache of binaries off its machine.

use kube::ResourceExt;
use skerry_api::keys::annotation;
use skerry_api::skerry::{Host, Phase};
use skerry_fleet::plan::{HOLDS_VOLUMES, holding};
use skerry_provision::transfer;
use skerry_reconcile::{Result, Verdict};

use super::inspect;
use crate::context::Context;
use crate::failure::step_error;
use crate::model::{member, peers};

/// What it waits for, and whether its machine answers. `None` once it serves no cluster.
pub async fn advance(context: &Context, host: &Host) -> Result<Option<(Verdict, bool)>> {
    let membership = host.membership();
    if membership.phase == Phase::Releasing && host.vm().is_none() {
        // Deleting the Host is how one gives up on a dead machine.
        let Ok(machine) = context.login(host).await else { return Ok(None) };
        return inspect::wipe(context, host, &machine).await.map(|()| None);
    }
    let claim = host.claim().filter(|_| (Phase::Installing..Phase::Releasing).contains(&membership.phase));
    let Some((claim, cluster)) = claim.and_then(|claim| Some((claim, context.claimant(claim)?))) else {
        return Ok(None);
    };
    // No survey runs any more, and the cluster must know whether to wait for the machine.
    let is_alive = context.login(host).await.is_ok();
    let name = format!("{}/{}", claim.namespace, claim.name);

    // A member of etcd that works stays until another has taken its place.
    if host.is_control_plane() && cluster.spec.kubernetes.is_some() && is_alive && !membership.is_leaving {
        if !host.is_being_replaced() {
            context.hosts.annotate(host, annotation::REPLACE, Some("deleted")).await?;
        }
        let message = format!("it holds the data of {name} until a spare host has taken its place");
        return Ok(Some((Verdict::progressing("HoldsEtcd", message), is_alive)));
    }
    if !membership.is_leaving {
        member::store(context, host, |membership| membership.is_leaving = true).await?;
    }
    let verdict = match membership.all_volumes().filter(|_| !host.may_erase_volumes(&cluster)) {
        Some(volumes) => Verdict::stalled(HOLDS_VOLUMES, holding(volumes)),
        None => Verdict::progressing("Draining", format!("leaving {name}")),
    };
    Ok(Some((verdict, is_alive)))
}

/// Tries once, since a machine that does not answer must not keep its Host.
pub async fn remove_cache(context: &Context, host: &Host) {
    peers::area(context, host, host.subnet()).note(&host.name_any(), vec![]);
    // Without a pinned key, Skerry has never logged in there.
    if host.vm().is_some() || host.spec.ssh.host_key.is_none() {
        return;
    }
    let remove = async { transfer::remove_cache(&context.login(host).await?).await.map_err(step_error) };
    if let Err(why) = remove.await {
        tracing::warn!("/var/cache/skerry-binaries may be left on the machine of {}: {why}", host.name_any());
    }
}
