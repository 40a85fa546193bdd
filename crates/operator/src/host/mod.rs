//! Host: pins the machine's key, reports what it is and whether it is fit, and cleans it when its cluster is done.

mod assess;
mod revoke;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::sync::Arc;

pub use assess::{Finding, assess, machine_id, summary};
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use revoke::Revoker;
use serde_json::json;
use skerry_api::field::{FieldError, FieldErrors};
use skerry_api::keys::{self, annotation};
use skerry_api::names;
use skerry_api::skerry::{Cluster, Host, HostStatus, Phase};
use skerry_fleet::plan::{HOLDS_VOLUMES, holding};
use skerry_provision::claim::Volumes;
use skerry_provision::step::Machine;
use skerry_provision::survey::{self, Survey};
use skerry_provision::{claim, transport};
use skerry_reconcile::{Driver, Error, Index, Outcome, Reconciler, Result, Verdict};

use crate::access::{self, DEFAULT_LOGIN};
use crate::context::{Context, id_of, term};
pub use crate::failure::FOREIGN_CLAIM;
use crate::failure::{CLAIM_GONE, ssh_error, step_error};
use crate::model::{member, state};

/// sshd's default allows six attempts a connection, and log watchers ban those who try many more.
const MAX_LOGINS_TRIED: usize = 5;

pub(crate) fn driver(context: &Arc<Context>) -> Driver<impl Reconciler<Kind = Host>> {
    let references = |hosts: Vec<Arc<Host>>| Vec::from_iter(hosts.iter().map(|host| ObjectRef::from_obj(&**host)));
    let by_key = context.hosts.index(|host| term(Some(access::secret_name(host))));
    let by_machine = context.hosts.index(|host| term(assess::machine_id(host)));
    let (hosts, by_claim) = (context.hosts.clone(), context.clone());
    let reconciler = Hosts { context: context.clone(), by_machine: by_machine.clone(), revoker: Revoker::new(context) };
    Driver::new(reconciler, &context.hosts)
        .max_backoff(context.settings.check_interval)
        .watches(&context.secrets, move |change| {
            references(change.sides().take(1).flat_map(|secret| by_key.find(&secret.name_any())).collect())
        })
        .watches(&context.clusters, move |change| {
            let offers_logins = change.is_edit() && change.new.is_some_and(|cluster| logins(cluster).next().is_some());
            if offers_logins { references(hosts.filter(|host| host.spec.ssh.user.is_none())) } else { vec![] }
        })
        .watches(&context.clusters, move |change| {
            let was_held = change.old.is_some_and(state::awaits_takeover);
            let id = change.new.filter(|cluster| was_held && !state::awaits_takeover(cluster)).and_then(id_of);
            id.map(|id| references(by_claim.hosts_of(id))).unwrap_or_default()
        })
        .watches(&context.hosts, move |change| {
            let (old, new) = (change.old.and_then(assess::machine_id), change.new.and_then(assess::machine_id));
            let Some(changed) = change.sides().next().filter(|_| old != new) else { return vec![] };
            let twins = old.into_iter().chain(new).flat_map(|id| by_machine.find(id));
            references(twins.filter(|host| host.metadata.name != changed.metadata.name).collect())
        })
}

fn logins(cluster: &Cluster) -> impl Iterator<Item = String> + use<> {
    cluster.spec.all_pools().into_iter().filter_map(|pool| pool.placement.login).filter(|login| names::is_login(login))
}

/// Checks a Host, and gives the address that it names for cluster traffic.
pub fn parse(host: &Host) -> Result<Option<Ipv4Addr>, FieldErrors> {
    let node_address = host.spec.parse()?;
    if !names::is_label_value(&host.name_any()) {
        let message = "becomes the Node's name, so it can have at most 63 characters";
        return Err(FieldError::new("metadata.name", message).into());
    }
    Ok(node_address)
}

struct Hosts {
    context: Arc<Context>,
    by_machine: Index<Host>,
    revoker: Revoker,
}

impl Reconciler for Hosts {
    type Kind = Host;
    type Status = HostStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, host: &Host) -> Result<Outcome<HostStatus>> {
        let mut status = HostStatus { facts: host.facts().cloned(), ..Default::default() };
        let verdict = match self.inspect(host, &mut status).await {
            Ok(Some(verdict)) => verdict,
            Ok(None) => return Ok(Outcome::superseded()),
            Err(error) if host.phase() == Phase::Releasing => {
                Verdict { reason: "Quarantined".into(), ..error.into_verdict()? }.about("held until it can be cleaned")
            }
            Err(error) => error.into_verdict()?,
        };
        let next_check = self.context.next_check(&verdict);
        Ok(verdict.with(status).recheck_in(next_check))
    }

    async fn finalize(&self, host: &Host) -> Result<Option<Outcome<HostStatus>>> {
        let waiting = self.leave_cluster(host).await?;
        if waiting.is_none() {
            self.revoker.revoke(&self.context, host).await?;
        }
        Ok(waiting)
    }
}

impl Hosts {
    /// `None` once a Host that is being deleted serves no cluster.
    async fn leave_cluster(&self, host: &Host) -> Result<Option<Outcome<HostStatus>>> {
        let (context, membership) = (&self.context, host.membership());
        let cluster =
            host.claim().filter(|_| membership.is_touched()).and_then(|claim| Some((claim, context.claimant(claim)?)));
        // No survey runs any more, and the cluster must know whether to wait for the machine.
        let is_alive = cluster.is_some() && context.login(host).await.is_ok();
        let verdict = match (membership.phase, cluster) {
            (Phase::Releasing, _) => match context.login(host).await {
                Ok(machine) => return self.wipe(host, &machine).await.map(|()| None),
                // Deleting the Host is how one gives up on a dead machine.
                Err(_) => return Ok(None),
            },
            (Phase::Released, _) | (_, None) => return Ok(None),
            // A member of etcd that works stays until another has taken its place.
            (_, Some((claim, cluster)))
                if host.is_control_plane()
                    && cluster.spec.kubernetes.is_some()
                    && is_alive
                    && !membership.is_leaving =>
            {
                if !host.is_being_replaced() {
                    context.hosts.annotate(host, annotation::REPLACE, Some("deleted")).await?;
                }
                let message = format!(
                    "it holds the data of {}/{} until a spare host has taken its place",
                    claim.namespace, claim.name
                );
                Verdict::progressing("HoldsEtcd", message)
            }
            (_, Some((claim, cluster))) => {
                if !membership.is_leaving {
                    member::store(context, host, |membership| membership.is_leaving = true).await?;
                }
                match membership.all_volumes().filter(|_| !host.may_erase_volumes(&cluster)) {
                    Some(volumes) => Verdict::stalled(HOLDS_VOLUMES, holding(volumes)),
                    None => Verdict::progressing("Draining", format!("leaving {}/{}", claim.namespace, claim.name)),
                }
            }
        };
        let status = HostStatus { reachable: is_alive, facts: host.facts().cloned(), ..Default::default() };
        Ok(Some(verdict.with(status).recheck_in(context.settings.check_interval)))
    }

    /// `None` if it has edited the Host, so that the next reconcile sees the machine afresh.
    async fn inspect(&self, host: &Host, status: &mut HostStatus) -> Result<Option<Verdict>> {
        let context = &self.context;
        let node_address = parse(host)?;
        let Some(machine) = self.login_and_pin(host).await? else { return Ok(None) };
        status.reachable = true;
        let claimant = host.claim().and_then(|claim| context.claimant(claim));
        let is_held =
            claimant.as_deref().is_some_and(|cluster| state::awaits_takeover(cluster) && !keys::is_deleting(cluster));
        if host.phase() == Phase::Releasing && !is_held {
            self.wipe(host, &machine).await?;
        }
        let survey = Survey::take(&machine, node_address).await.map_err(survey_error)?;
        status.facts = Some(survey.facts.clone());

        let twins = self.by_machine.find(&survey.facts.machine_id);
        match assess::assess(host, &survey, &twins, claimant.is_some()) {
            assess::Finding::Stands(verdict) => return Ok(Some(verdict)),
            assess::Finding::Reinstalled if is_held => {
                let message = "it has been cleaned since the backup; its Cluster's status says how to go on";
                return Ok(Some(Verdict::stalled(CLAIM_GONE, message)));
            }
            assess::Finding::Reinstalled => {
                member::store(context, host, |membership| membership.start_over(context.now())).await?;
            }
            assess::Finding::MayEraseSetAside => {
                claim::erase_set_aside(&machine).await.map_err(step_error)?;
                context.hosts.annotate(host, annotation::ERASE_VOLUMES, None).await?;
            }
            assess::Finding::MayWipeOwn => {
                member::store(context, host, |membership| membership.enter(Phase::Releasing, context.now())).await?;
            }
            assess::Finding::MayWipeForeign(id) => {
                claim::release(&machine, &id, Volumes::Erase).await.map_err(step_error)?;
                context.hosts.annotate(host, annotation::WIPE, None).await?;
            }
        }
        Ok(None)
    }

    /// Logs in, and fills in the login and the host keys where the spec leaves them open. `None` if it has done so.
    async fn login_and_pin(&self, host: &Host) -> Result<Option<Machine>> {
        let (context, ssh) = (&self.context, &host.spec.ssh);
        let mut route = context.route(host)?;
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

    async fn wipe(&self, host: &Host, machine: &Machine) -> Result<()> {
        let Some(claim) = host.claim() else { return Ok(()) };
        let is_asked = host.is_under_repair() || host.membership().sets_volumes_aside;
        let volumes = if is_asked && !keys::may_erase_volumes(host) { Volumes::SetAside } else { Volumes::Erase };
        claim::release(machine, &claim.id, volumes).await.map_err(step_error)?;
        if !keys::is_deleting(host) {
            member::store(&self.context, host, |membership| membership.enter(Phase::Released, self.context.now()))
                .await?;
        }
        Ok(())
    }
}

fn survey_error(error: survey::Error) -> Error {
    match error {
        survey::Error::Step(error) => step_error(error),
        error => Error::stalled("Unfit", error),
    }
}
