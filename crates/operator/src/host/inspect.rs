//! Logs in to a Host's machine, surveys it, and does what the findings call for.

use std::collections::BTreeSet;

use kube::ResourceExt;
use serde_json::json;
use skerry_api::keys::{self, annotation};
use skerry_api::names;
use skerry_api::skerry::{Cluster, Host, HostStatus, Phase};
use skerry_provision::claim::{self, Volumes};
use skerry_provision::step::Machine;
use skerry_provision::survey::{self, Survey};
use skerry_provision::transport;
use skerry_reconcile::{Error, Index, Result, State, Verdict};

use super::assess::{self, Finding};
use crate::access::DEFAULT_LOGIN;
use crate::context::Context;
use crate::failure::{CLAIM_GONE, ssh_error, step_error};
use crate::machine::{hypervisor, vm};
use crate::model::{member, peers, state};
use crate::usage;

/// sshd's default allows six attempts a connection, and log watchers ban those who try many more.
const MAX_LOGINS_TRIED: usize = 5;

pub fn logins(cluster: &Cluster) -> impl Iterator<Item = String> + use<> {
    let pools = cluster.spec.all_pools().into_iter();
    pools.filter_map(|pool| pool.placement.login).filter(|login| names::is_login(login))
}

/// `None` if it has edited the Host, so that the next reconcile sees the machine afresh.
pub async fn run(
    context: &Context,
    by_machine: &Index<Host>,
    host: &Host,
    status: &mut HostStatus,
) -> Result<Option<Verdict>> {
    let node_address = assess::parse(host)?;
    let claimant = host.claim().and_then(|claim| context.claimant(claim));
    let is_held =
        claimant.as_deref().is_some_and(|cluster| state::awaits_takeover(cluster) && !keys::is_deleting(cluster));
    let is_done = host.phase() >= Phase::Releasing && !is_held;
    if host.vm().is_some() {
        // A VM is cleaned by destroying it, unless volumes are to be saved from it first.
        if is_done && !host.is_vm_with_volumes_to_keep() {
            return context.hosts.delete(host).await.map(|()| None);
        }
        if let vm::Progress::Edited = vm::provide(context, host, status).await? {
            return Ok(None);
        }
    }

    let Some(machine) = login_and_pin(context, host).await? else { return Ok(None) };
    status.reachable = true;
    if keys::annotation_of(host, annotation::SWITCHED_OFF).is_some() {
        return context.hosts.annotate(host, annotation::SWITCHED_OFF, None).await.map(|_| None);
    }
    if is_done && host.phase() == Phase::Releasing {
        wipe(context, host, &machine).await?;
    }
    let survey = Survey::take(&machine, node_address).await.map_err(survey_error)?;
    status.facts = Some(survey.facts.clone());
    peers::area(context, host, survey.facts.subnet()).note(&host.name_any(), survey.cached.clone());
    if is_done && host.vm().is_some() && !survey.has_set_aside {
        return context.hosts.delete(host).await.map(|()| None);
    }

    match assess::assess(host, &survey, &by_machine.find(&survey.facts.machine_id), claimant.is_some()) {
        Finding::Stands(verdict) if verdict.state == State::Ready && host.claim().is_none() => {
            return hypervisor::inspect(context, host, (&machine, &survey.facts), status, verdict).await;
        }
        Finding::Stands(verdict) => return Ok(Some(verdict)),
        Finding::Reinstalled if is_held => {
            let message = "it has been cleaned since the backup; its Cluster's status says how to go on";
            return Ok(Some(Verdict::stalled(CLAIM_GONE, message)));
        }
        Finding::Reinstalled => member::store(context, host, |membership| membership.start_over(context.now())).await?,
        Finding::MayEraseSetAside => {
            claim::erase_set_aside(&machine).await.map_err(step_error)?;
            context.hosts.annotate(host, annotation::ERASE_VOLUMES, None).await?;
        }
        Finding::MayWipeOwn => {
            member::store(context, host, |membership| membership.enter(Phase::Releasing, context.now())).await?;
        }
        Finding::MayWipeForeign(id) => {
            claim::release(&machine, &id, Volumes::Erase).await.map_err(step_error)?;
            context.hosts.annotate(host, annotation::WIPE, None).await?;
        }
    }
    Ok(None)
}

/// Logs in, and fills in the login and the host keys where the spec leaves them open. `None` if it has done so.
async fn login_and_pin(context: &Context, host: &Host) -> Result<Option<Machine>> {
    let (ssh, mut route) = (&host.spec.ssh, context.route(host)?);
    let mut attempt = context.environment.transport.dial(&route).await;
    if ssh.user.is_none() && matches!(attempt, Err(transport::Error::KeyRefused { .. })) {
        let offered: BTreeSet<_> = context.clusters.all().iter().flat_map(|cluster| logins(cluster)).collect();
        for login in offered.into_iter().filter(|login| login != DEFAULT_LOGIN).take(MAX_LOGINS_TRIED) {
            if matches!(attempt, Err(transport::Error::KeyRefused { .. })) {
                route.host.user = login;
                attempt = context.environment.transport.dial(&route).await;
            }
        }
    }
    let session = attempt.map_err(ssh_error)?;

    let mut pinned = ssh.clone();
    pinned.user.get_or_insert_with(|| route.host.user.clone());
    pinned.host_key.get_or_insert(session.host_key);
    if let Some(bastion) = &mut pinned.bastion {
        bastion.host_key = bastion.host_key.take().or(session.bastion_key);
    }
    if pinned != *ssh {
        context.hosts.patch(host, json!({"spec": {"ssh": pinned}})).await?;
        return Ok(None);
    }
    Ok(Some(Machine::new(session.shell, &route.host.user)))
}

pub async fn wipe(context: &Context, host: &Host, machine: &Machine) -> Result<()> {
    let Some(claim) = host.claim() else { return Ok(()) };
    let volumes = if host.sets_volumes_aside() { Volumes::SetAside } else { Volumes::Erase };
    claim::release(machine, &claim.id, volumes).await.map_err(step_error)?;
    if !keys::is_deleting(host) && host.vm().is_none() {
        usage::record(context, host).await?;
        member::store(context, host, |membership| membership.enter(Phase::Released, context.now())).await?;
    }
    Ok(())
}

fn survey_error(error: survey::Error) -> Error {
    match error {
        survey::Error::Step(error) => step_error(error),
        error => Error::stalled("Unfit", error),
    }
}
