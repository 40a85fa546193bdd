//! Readies a Host to run VMs, and cleans it when it is to run them no more.

use std::collections::BTreeSet;

use kube::ResourceExt;
use skerry_api::field::FieldErrors;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Facts, Host, HostStatus};
use skerry_api::wording::count;
use skerry_provision::step::Machine;
use skerry_provision::vm::{self, hypervisor::Offer};
use skerry_reconcile::{Result, Verdict};

use crate::context::Context;
use crate::failure::{FOREIGN_CLAIM, STEP_FAILED, step_error};

/// For a fit machine that no cluster holds. `None` if the Host has been edited.
pub async fn inspect(
    context: &Context,
    host: &Host,
    (machine, facts): (&Machine, &Facts),
    status: &mut HostStatus,
    ready: Verdict,
) -> Result<Option<Verdict>> {
    let name = host.name_any();
    let ids = || BTreeSet::from_iter(context.vms_on(&name).iter().filter_map(|vm| Some(vm.vm()?.id.clone())));
    let before = ids();
    let Some(settings) = &host.spec.hypervisor else {
        if !before.is_empty() {
            return Ok(Some(Verdict::ready_but("RunsVms", "it serves no cluster until its VMs are gone")));
        }
        if status.hypervisor.is_some() {
            vm::hypervisor::retire(machine).await.map_err(step_error)?;
            status.hypervisor = None;
        }
        return Ok(Some(ready));
    };

    let images = Vec::from_iter(context.images.all().iter().map(|image| image.spec.sha256.clone()));
    let settings = settings.parse(&mut FieldErrors::default());
    let (offered, found) =
        match vm::hypervisor::prepare(machine, &settings, facts, &images).await.map_err(step_error)? {
            Offer::Ready { status, vms } => (status, vms),
            Offer::Unfit(why) => return Ok(Some(Verdict::stalled("Unfit", why))),
            Offer::NoKvm => {
                let remedy =
                    "turn on virtualisation in its firmware, or set spec.hypervisor.emulate and accept slow VMs";
                return Ok(Some(Verdict::stalled("NoKvm", format!("KVM does not work there; {remedy}"))));
            }
        };
    let capacity = offered.capacity;
    status.hypervisor = Some(offered);

    // A VM may have come or gone during the survey.
    let known = &before | &ids();
    let Some(id) = found.into_iter().find(|id| !known.contains(id)) else {
        let how = if settings.emulates { "emulates" } else { "runs" };
        let room = format!("it {how} VMs of up to {capacity} in all");
        return Ok(Some(Verdict { message: format!("{}; {room}", ready.message), ..ready }));
    };
    if keys::annotation_of(host, annotation::WIPE) == Some(&id) {
        vm::destroy(machine, &id).await.map_err(step_error)?;
        return context.hosts.annotate(host, annotation::WIPE, None).await.map(|_| None);
    }
    let remedy = format!("to erase it, run `skerry kubectl annotate host {name} {}={id}`", annotation::WIPE);
    let message = format!("it has a VM that this operator does not know, and is left as it is; {remedy}");
    Ok(Some(Verdict::stalled(FOREIGN_CLAIM, message)))
}

/// For a Host that is being deleted: what it waits for, if anything. A machine that does not answer is not waited for.
pub async fn finalize(context: &Context, host: &Host) -> Option<Verdict> {
    let vms = Vec::from_iter(context.vms_on(&host.name_any()).iter().map(|vm| vm.name_any()));
    if !vms.is_empty() {
        let remedy = format!(
            "it gets no more, and goes when they do; to end them now, delete their Hosts, and if the machine is dead for \
             good, also annotate it {}=true",
            annotation::ABANDON_VMS
        );
        return Some(Verdict::stalled(
            "RunsVms",
            format!("it has {} ({}); {remedy}", count(vms.len(), "VM"), vms.join(", ")),
        ));
    }
    host.status.as_ref()?.hypervisor.as_ref()?;
    let machine = context.login(host).await.ok()?;
    vm::hypervisor::retire(&machine).await.err().map(|error| Verdict::failing(STEP_FAILED, error))
}
