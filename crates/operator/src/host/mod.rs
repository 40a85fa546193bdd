//! Host: pins the machine's key, reports what it is and whether it is fit, and cleans it when its cluster is done.

mod assess;
mod inspect;
mod leave;
mod revoke;

use std::sync::Arc;

pub use assess::{Finding, assess, machine_id, parse, summary};
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use revoke::Revoker;
use skerry_api::field::IgnoredField;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Host, HostStatus, POWER_READY, Phase, PowerState, PowerStatus, WAKE_FAILED, WAKING};
use skerry_reconcile::{Driver, Index, Outcome, Reconciler, Result, Verdict};

use crate::context::{Context, id_of, term};
pub use crate::failure::FOREIGN_CLAIM;
use crate::failure::UNREACHABLE;
use crate::machine::{bmc, hypervisor, power, sleep, vm};
use crate::model::{group, state};
use crate::{access, usage};

pub(crate) fn driver(context: &Arc<Context>) -> Driver<impl Reconciler<Kind = Host>> {
    let references = |hosts: Vec<Arc<Host>>| Vec::from_iter(hosts.iter().map(|host| ObjectRef::from_obj(&**host)));
    let by_secret = context.hosts.index(|host| {
        let of_bmc = host.spec.power.as_ref().and_then(|power| Some(power.secret_ref()?.name.clone()));
        of_bmc.into_iter().chain([access::secret_name(host).into()]).collect()
    });
    let by_machine = context.hosts.index(|host| term(assess::machine_id(host)));
    let [by_login, by_claim, by_sources, by_hypervisor] = [(); 4].map(|()| context.clone());
    let (revoker, meter) = (Revoker::new(context), bmc::Meter::default());
    Driver::new(Hosts { context: context.clone(), by_machine: by_machine.clone(), revoker, meter }, &context.hosts)
        .max_backoff(context.settings.check_interval)
        .watches(&context.secrets, move |change| {
            references(change.sides().take(1).flat_map(|secret| by_secret.find(&secret.name_any())).collect())
        })
        .watches(&context.clusters, move |change| {
            let offers_logins = change.is_edit() && change.new.is_some_and(|it| inspect::logins(it).next().is_some());
            if offers_logins { references(by_login.hosts.filter(|host| host.spec.ssh.user.is_none())) } else { vec![] }
        })
        .watches(&context.clusters, move |change| {
            let was_held = change.old.is_some_and(state::awaits_takeover);
            let id = change.new.filter(|cluster| was_held && !state::awaits_takeover(cluster)).and_then(id_of);
            id.map(|id| references(by_claim.hosts_of(id))).unwrap_or_default()
        })
        // An edit can change the addresses that a request's VMs may send from.
        .watches(&context.clusters, move |change| {
            let edited = change.new.filter(|_| change.is_edit()).map(|it| group::members(&by_sources, it));
            let hosts = edited.iter().flatten().filter_map(|it| id_of(it)).flat_map(|id| by_sources.hosts_of(id));
            references(hosts.filter(|host| host.vm().is_some()).collect())
        })
        .watches(&context.hosts, move |change| match (change.old, change.new) {
            (Some(gone), None) => {
                let hypervisor = gone.vm().and_then(|vm| by_hypervisor.hosts.get(None, &vm.hypervisor));
                references(Vec::from_iter(
                    hypervisor.filter(|it| it.spec.hypervisor.is_none() || keys::is_deleting(&**it)),
                ))
            }
            (Some(old), Some(new)) if change.is_edit() || old.is_fit() != new.is_fit() => {
                references(by_hypervisor.vms_on(&new.name_any()))
            }
            _ => vec![],
        })
        .watches(&context.hosts, move |change| {
            let (old, new) = (change.old.and_then(assess::machine_id), change.new.and_then(assess::machine_id));
            let Some(changed) = change.sides().next().filter(|_| old != new) else { return vec![] };
            let twins = old.into_iter().chain(new).flat_map(|id| by_machine.find(id));
            references(twins.filter(|host| host.metadata.name != changed.metadata.name).collect())
        })
}

struct Hosts {
    context: Arc<Context>,
    by_machine: Index<Host>,
    revoker: Revoker,
    meter: bmc::Meter,
}

/// What still holds of a Host while its machine does not answer.
fn remembered(host: &Host) -> HostStatus {
    let HostStatus { facts, hypervisor, vm, .. } = host.status.clone().unwrap_or_default();
    HostStatus { facts, hypervisor, vm, ..Default::default() }
}

const QUARANTINED: &str = "Quarantined";

fn quarantined(verdict: Verdict) -> Verdict {
    Verdict { reason: QUARANTINED.into(), ..verdict }.about("held until it can be cleaned")
}

impl Reconciler for Hosts {
    type Kind = Host;
    type Status = HostStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, host: &Host) -> Result<Outcome<HostStatus>> {
        let (context, mut status) = (&*self.context, remembered(host));
        if power::obey(context, host).await? {
            return Ok(Outcome::superseded());
        }
        if let Some(outcome) = self.rest(host).await? {
            return Ok(outcome);
        }
        let (inspected, reading) =
            tokio::join!(inspect::run(context, &self.by_machine, host, &mut status), self.meter.read(context, host));
        let verdict = match inspected {
            Ok(Some(verdict)) => verdict,
            Ok(None) => return Ok(Outcome::superseded()),
            Err(error) => {
                self.explain(host, &mut status, error.into_verdict()?, reading.clone().and_then(Result::ok)).await?
            }
        };

        let is_switched_off = keys::annotation_of(host, annotation::SWITCHED_OFF).is_some();
        let presumed = match (status.reachable, is_switched_off) {
            (true, _) => PowerStatus { state: PowerState::On, watts: None },
            (false, true) => PowerStatus { state: PowerState::Off, watts: None },
            (false, false) => bmc::UNKNOWN,
        };
        status.power = host.can_be_switched().then(|| reading.clone().and_then(Result::ok).unwrap_or(presumed));
        let failure =
            keys::annotation_of(host, annotation::POWER_FAILURE).map(|why| Verdict::failing("PowerFailed", why));
        let switch = reading.and_then(Result::err).or(failure).or(host.spec.power.as_ref().map(|_| Verdict::ready("")));

        let is_on_its_way = [vm::CREATING, vm::BOOTING].contains(&verdict.reason.as_str());
        let next_check = if is_on_its_way { vm::POLL } else { context.next_check(&verdict) };
        let waits = host.spec.hypervisor.as_ref().and(host.claim());
        let ignored =
            waits.map(|_| IgnoredField::new("spec.hypervisor", "takes effect once no cluster holds the host"));
        // Only Skerry's own distribution has certificates whose expiry it knows.
        let is_node = host.membership().installed.is_some_and(|installed| installed.expiry.is_some());
        let order = keys::annotation_of(host, annotation::REBOOT).filter(|_| !is_node).map(|_| {
            IgnoredField::new(
                format!("metadata.annotations[{}]", annotation::REBOOT),
                "reboots only a node of a vanilla cluster",
            )
        });
        let outcome =
            verdict.with(status).ignoring(Vec::from_iter(ignored.into_iter().chain(order))).recheck_in(next_check);
        Ok(Outcome { parts: Vec::from_iter(switch.map(|verdict| (POWER_READY, verdict))), ..outcome })
    }

    async fn finalize(&self, host: &Host) -> Result<Option<Outcome<HostStatus>>> {
        let context = &*self.context;
        let waiting = |verdict: Verdict, reachable| {
            Ok(Some(
                verdict.with(HostStatus { reachable, ..remembered(host) }).recheck_in(context.settings.check_interval),
            ))
        };
        // It is woken to be cleaned, and given up like any dead machine only if that fails.
        if let Some(outcome) =
            self.rest(host).await?.filter(|it| ![WAKE_FAILED, QUARANTINED].contains(&&*it.verdict.reason))
        {
            return Ok(Some(outcome));
        }
        if let Some((verdict, is_alive)) = leave::advance(context, host).await? {
            return waiting(verdict, is_alive);
        }
        if let Some(verdict) = hypervisor::finalize(context, host).await {
            return waiting(verdict, host.is_reachable());
        }
        leave::remove_cache(context, host).await;
        match host.vm() {
            Some(machine) => {
                if let Err(error) = vm::destroy(context, machine).await {
                    return waiting(quarantined(error.into_verdict()?), false);
                }
            }
            None => self.revoker.revoke(context, host).await?,
        }
        usage::record(context, host).await.map(|()| None)
    }
}

impl Hosts {
    /// `None` unless the Host sleeps. A VM that is to be destroyed need not wake for that.
    async fn rest(&self, host: &Host) -> Result<Option<Outcome<HostStatus>>> {
        let is_done = keys::is_deleting(host) || host.phase() >= Phase::Releasing;
        let is_doomed = host.vm().is_some() && is_done && !host.is_vm_with_volumes_to_keep();
        let (Some(spell), mut status) = (host.sleep().filter(|_| !is_doomed), remembered(host)) else {
            return Ok(None);
        };
        let Some(verdict) = sleep::advance(&self.context, &self.meter, host, spell, &mut status).await? else {
            return Ok(Some(Outcome::superseded()));
        };
        let next_check = if verdict.reason == WAKING { sleep::POLL } else { self.context.next_check(&verdict) };
        let is_stuck = verdict.reason == WAKE_FAILED && host.phase() == Phase::Releasing;
        Ok(Some(if is_stuck { quarantined(verdict) } else { verdict }.with(status).recheck_in(next_check)))
    }

    /// Where a Host stands whose machine could not be surveyed.
    async fn explain(
        &self,
        host: &Host,
        status: &mut HostStatus,
        failure: Verdict,
        reading: Option<PowerStatus>,
    ) -> Result<Verdict> {
        let remedy = format!("`skerry host power {} on` starts it", host.name_any());
        let is_silent = failure.reason == UNREACHABLE;
        if let Some(since) = keys::annotation_of(host, annotation::SWITCHED_OFF).filter(|_| is_silent) {
            return Ok(Verdict::stalled("SwitchedOff", format!("it was switched off at {since}; {remedy}")));
        }
        let verdict = match reading.filter(|reading| is_silent && reading.state == PowerState::Off) {
            Some(_) => Verdict { message: format!("its BMC says that it is off; {remedy}"), ..failure },
            None => vm::explain(&self.context, host, status, failure).await?,
        };
        Ok(if host.phase() == Phase::Releasing { quarantined(verdict) } else { verdict })
    }
}
