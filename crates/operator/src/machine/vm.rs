//! Makes the VM that a Host stands for, keeps it running, and destroys it.

use std::sync::Arc;
use std::time::Duration;

use jiff::SignedDuration;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use serde_json::json;
use skerry_api::condition::Conditioned;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Host, HostStatus, Phase, VirtualMachine, VmStatus};
use skerry_provision::step::Machine;
use skerry_provision::transport::AuthorizedKey;
use skerry_provision::vm::{self, Guest, Started};
use skerry_reconcile::{Error, Result, Verdict};

use super::images;
use crate::context::Context;
use crate::failure::{UNREACHABLE, ssh_error, step_error};
use crate::model::{group, sources, state};

pub const CREATING: &str = "CreatingVm";
pub const BOOTING: &str = "Booting";
pub const FAILED: &str = "VmFailed";
/// How often to look at a VM that is on its way.
pub const POLL: Duration = Duration::from_millis(500);
/// So long may a first boot take before it counts as failing.
const BOOT_PATIENCE: SignedDuration = SignedDuration::from_mins(10);

pub enum Progress {
    /// It can be logged in to, if it is up.
    Started,
    /// Its host key has been pinned.
    Edited,
}

/// Makes it, once its whole request has its hosts, and brings its settings on the hypervisor up to date.
pub async fn provide(context: &Context, host: &Host, status: &mut HostStatus) -> Result<Progress> {
    if host.spec.ssh.host_key.is_some() && host.facts().is_some() {
        // One that has run is looked after whatever its hypervisor says. If it is down, `explain` asks again.
        return Ok(start(context, host, status, false).await.unwrap_or(Progress::Started));
    }
    let cluster = host.claim().and_then(|claim| context.claimant(claim));
    let waiting = |message: &str| Err(Error::Stopped(Verdict::progressing(CREATING, message)));
    if host.phase() == Phase::Reserved && !cluster.is_some_and(|cluster| group::is_claimed(context, &cluster)) {
        return waiting("waiting until its request has all its hosts");
    }
    // Sending the image can take minutes, so this is said first.
    if host.conditions().is_empty() {
        return waiting("making it");
    }
    start(context, host, status, false).await
}

/// Says why a VM that was started cannot be surveyed. One that has stopped is started again.
pub async fn explain(context: &Context, host: &Host, status: &mut HostStatus, failure: Verdict) -> Result<Verdict> {
    let Some(started) =
        status.vm.as_ref().map(|vm| vm.started.0).filter(|_| !status.reachable || host.facts().is_none())
    else {
        return Ok(failure);
    };
    let is_new = host.facts().is_none();
    if is_new && context.now().duration_since(started) < BOOT_PATIENCE {
        return Ok(Verdict::progressing(BOOTING, "waiting for its first boot"));
    }
    if !is_new && failure.reason != UNREACHABLE {
        return Ok(failure);
    }
    let message = match start(context, host, status, true).await {
        Ok(_) => format!("{}; `skerry logs --host {}` shows its console", failure.message, host.name_any()),
        Err(error) => error.into_verdict()?.message,
    };
    Ok(Verdict::failing(if is_new { FAILED } else { UNREACHABLE }, message))
}

/// Unless `is_due`, it leaves alone a VM that has been started with the same settings.
pub async fn start(context: &Context, host: &Host, status: &mut HostStatus, is_due: bool) -> Result<Progress> {
    let Some(vm) = host.vm() else { return Ok(Progress::Started) };
    let hypervisor = hypervisor_of(context, vm)?;
    let guest = guest(context, host, vm, &hypervisor)?;
    let is_current = status.vm.as_ref().is_some_and(|known| known.revision == guest.revision());
    if !is_due && (is_current || keys::annotation_of(host, annotation::SWITCHED_OFF).is_some()) {
        return Ok(Progress::Started);
    }
    // A VM that has served is never made again: if its disk is missing, that may only be unmounted.
    let cluster = host.claim().and_then(|claim| context.claimant(claim));
    let may_make = host.phase() == Phase::Reserved && cluster.is_some_and(|cluster| !state::awaits_takeover(&cluster));
    let work = async {
        let machine = context.login(&hypervisor).await?;
        if let Started::Running(key) = guest.start(&machine, may_make).await.map_err(step_error)? {
            return Ok(key);
        }
        send_image(context, vm, &machine).await?;
        match guest.start(&machine, may_make).await.map_err(step_error)? {
            Started::Running(key) => Ok(key),
            Started::LacksImage => {
                Err(Error::failing(FAILED, "its copy of the image is damaged again; check its disk"))
            }
        }
    };
    let key = match work.await {
        Ok(key) => key,
        Err(error) => {
            return Err(Error::failing(FAILED, format!("on {}: {}", vm.hypervisor, error.into_verdict()?.message)));
        }
    };
    let started = status.vm.take().map_or(Time(context.now()), |known| known.started);
    status.vm = Some(VmStatus { revision: guest.revision(), started });
    if host.spec.ssh.host_key.as_ref() == Some(&key) {
        return Ok(Progress::Started);
    }
    context.hosts.patch(host, json!({"spec": {"ssh": {"hostKey": key}}})).await.map(|_| Progress::Edited)
}

async fn send_image(context: &Context, vm: &VirtualMachine, hypervisor: &Machine) -> Result<()> {
    let image = context.images.get(None, &vm.image).filter(|image| image.spec.sha256 == vm.image_sha256);
    let image = image.ok_or_else(|| Error::failing(FAILED, format!("the image {} has changed or gone", vm.image)))?;
    let copy = images::copy_of(context, &image).await;
    let copy = copy.map_err(|error| Error::failing(FAILED, format!("the image {} is damaged: {error}", vm.image)))?;
    vm::send_image(hypervisor, &vm.image, &copy).await.map_err(step_error)
}

fn hypervisor_of(context: &Context, vm: &VirtualMachine) -> Result<Arc<Host>> {
    let gone = || Error::failing(FAILED, format!("its hypervisor {} has no Host", vm.hypervisor));
    context.hosts.get(None, &vm.hypervisor).ok_or_else(gone)
}

fn guest<'a>(context: &Context, host: &'a Host, vm: &'a VirtualMachine, hypervisor: &'a Host) -> Result<Guest<'a>> {
    let unfit = |why: &str| Error::failing(FAILED, format!("its hypervisor {} {why}", vm.hypervisor));
    let offer = hypervisor.status.as_ref().and_then(|status| status.hypervisor.as_ref());
    let offer = offer.ok_or_else(|| unfit("has not been surveyed"))?;
    let subnets: Option<Vec<_>> = vm.interfaces.iter().map(|it| offer.subnet_of(it.address.addr())).collect();
    let subnets = subnets.ok_or_else(|| unfit("is no longer on its subnet"))?;
    let cluster =
        host.claim().and_then(|claim| context.claimant(claim)).ok_or_else(|| unfit("runs it for no cluster"))?;
    let machines = Vec::from_iter(offer.subnets.iter().map(|subnet| subnet.network));
    let sources::Sources { floating, ranges } = sources::of(context, &cluster).apart_from(&machines);
    Ok(Guest {
        name: host.metadata.name.as_deref().unwrap_or_default(),
        vm,
        emulates: offer.emulates,
        interfaces: subnets.iter().map(|subnet| subnet.interface.as_str()).collect(),
        floating,
        ranges,
        gateway: subnets.first().and_then(|subnet| subnet.gateway),
        nameservers: &offer.nameservers,
        login: host.spec.ssh.user.as_deref().unwrap_or(crate::access::DEFAULT_LOGIN),
        authorized_key: AuthorizedKey::of(&context.route(host)?.private_key).map_err(ssh_error)?.to_string(),
        takes_passwords: cluster.spec.accounts.iter().any(|account| account.password_hash.is_some()),
    })
}

/// Shuts it down, and keeps its disk.
pub async fn stop(context: &Context, vm: &VirtualMachine) -> Result<()> {
    vm::stop(&context.login(&*hypervisor_of(context, vm)?).await?, &vm.id).await.map_err(step_error)
}

/// A hypervisor that is silent may yet run the VM, at its address, so only an order gives that up.
pub async fn destroy(context: &Context, vm: &VirtualMachine) -> Result<()> {
    let Ok(hypervisor) = hypervisor_of(context, vm) else { return Ok(()) };
    match context.login(&hypervisor).await {
        Ok(machine) => vm::destroy(&machine, &vm.id).await.map_err(step_error),
        Err(_) if keys::annotation_of(&*hypervisor, annotation::ABANDON_VMS) == Some("true") => Ok(()),
        Err(error) => Err(error),
    }
}
