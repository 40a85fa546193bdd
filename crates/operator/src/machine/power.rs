//! Carries out a Host's order to switch its machine on or off.
//!
//! An order is an annotation, which stays until it is done, so a restart of the operator repeats it. One that fails is
//! dropped with its reason: nobody expects a machine to go off hours after they asked.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::sync::Arc;
use std::time::Duration;

use kube::ResourceExt;
use serde_json::json;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Host, PowerAction, PowerOrder, PowerState, Sleep, parse_mac};
use skerry_fleet::switches;
use skerry_provision::switch::{self, Bmc, Button};
use skerry_reconcile::{Error, Result};
use tokio::time::{Instant, sleep, timeout};

use super::{bmc, vm};
use crate::context::Context;
use crate::failure::step_error;

const POLL: Duration = Duration::from_secs(2);
/// For a shutdown that the machine has agreed to.
const SHUTDOWN: Duration = Duration::from_secs(180);
/// For one that does not answer SSH, and may yet heed its power button.
const LAST_CHANCE: Duration = Duration::from_secs(20);
/// For a BMC to do as it has said.
const SWITCHING: Duration = Duration::from_secs(60);
/// For a machine to boot after a Wake-on-LAN packet.
const WAKING: Duration = Duration::from_secs(300);

/// Returns whether there was an order. The Host has then been edited.
pub async fn obey(context: &Context, host: &Host) -> Result<bool> {
    let Some(text) = keys::annotation_of(host, annotation::POWER) else { return Ok(false) };
    let done = carry_out(context, host, text).await;
    // Others may have written to the Host in all that time, and only a new order matters.
    let latest = context.hosts.latest(host).filter(|it| keys::annotation_of(&**it, annotation::POWER) == Some(text));
    let (latest, now) = (latest.ok_or(Error::Conflict)?, context.now());
    let mut annotations = BTreeMap::from([(annotation::POWER, None), (annotation::POWER_FAILURE, None)]);
    annotations.extend(match done {
        Ok(PowerAction::On) => {
            let woken = latest.sleep().map(|it| Sleep { is_switched_on: true, ..it.cut_short(now) });
            vec![(annotation::SWITCHED_OFF, None), (annotation::SLEEP, woken.and_then(|it| it.to_annotation()))]
        }
        // It is then off by order, and nothing wakes it.
        Ok(PowerAction::Off) => {
            [latest.end_of_sleep(now), vec![(annotation::SWITCHED_OFF, Some(format!("{now:.0}")))]].concat()
        }
        Ok(PowerAction::Cycle) => {
            vec![(annotation::POWER, Some(PowerOrder { action: PowerAction::On, is_forced: false }.to_string()))]
        }
        Err(error) => vec![(annotation::POWER_FAILURE, Some(error.into_verdict()?.message))],
    });
    context.hosts.patch(&latest, json!({"metadata": {"annotations": annotations}})).await.map(|_| true)
}

async fn carry_out(context: &Context, host: &Host, text: &str) -> Result<PowerAction> {
    let order: PowerOrder = text.parse().map_err(failed)?;
    order.check(host, context.vms_on(&host.name_any()).len()).map_err(failed)?;
    switch(context, host, order.action).await.map(|()| order.action)
}

/// A cycle is done up to where the machine is off.
pub async fn switch(context: &Context, host: &Host, action: PowerAction) -> Result<()> {
    host.spec.parse()?;
    tracing::info!(host = host.metadata.name, ?action, "switching");
    let is_on = action == PowerAction::On;
    match (host.vm(), bmc::connect(context, host).await?) {
        (Some(_), _) if is_on => {
            vm::start(context, host, &mut host.status.clone().unwrap_or_default(), true).await?;
        }
        (Some(machine), _) => vm::stop(context, machine).await?,
        (None, Some(bmc)) if is_on => switch_on(&*bmc).await.map_err(|error| bmc::failure(host, error))?,
        (None, Some(bmc)) => switch_off(context, host, &*bmc).await.map_err(|error| bmc::failure(host, error))?,
        (None, None) if host.spec.power.is_none() => {
            return Err(failed("it has no power switch any more; start it by hand, or set spec.power on its Host"));
        }
        (None, None) if is_on => wake(context, host).await?,
        (None, None) => shut_down(context, host, action).await?,
    }
    Ok(())
}

fn failed(message: impl std::fmt::Display) -> Error {
    Error::failing("PowerFailed", message)
}

/// A BMC is often busy just after its machine went off, and a cycle must not end there.
async fn switch_on(bmc: &dyn Bmc) -> Result<(), switch::Error> {
    let press = async || match bmc.read().await?.state {
        PowerState::On => Ok(()),
        _ => bmc.press(Button::On).await,
    };
    let deadline = Instant::now() + SWITCHING;
    loop {
        match press().await {
            Err(switch::Error::Failed(_) | switch::Error::Silent(_)) if Instant::now() < deadline => sleep(POLL).await,
            pressed => break pressed?,
        }
    }
    reach(bmc, PowerState::On, SWITCHING).await
}

/// The BMC is asked first, so that no machine goes down which could not be switched on again.
async fn switch_off(context: &Context, host: &Host, bmc: &dyn Bmc) -> Result<(), switch::Error> {
    if bmc.read().await?.state == PowerState::Off {
        return Ok(());
    }
    let has_agreed = async { switch::shut_down(&context.login(host).await.ok()?).await.ok() }.await.is_some();
    // Some BMCs refuse this of a machine that is on its way down, and some lack it.
    let _ = bmc.press(Button::ShutDown).await;
    if reach(bmc, PowerState::Off, if has_agreed { SHUTDOWN } else { LAST_CHANCE }).await.is_ok() {
        return Ok(());
    }
    bmc.press(Button::Off).await?;
    reach(bmc, PowerState::Off, SWITCHING).await
}

async fn reach(bmc: &dyn Bmc, state: PowerState, patience: Duration) -> Result<(), switch::Error> {
    let reached = async {
        // A BMC is often busy while its machine switches.
        while !bmc.read().await.is_ok_and(|reading| reading.state == state) {
            sleep(POLL).await;
        }
    };
    let late =
        |_| switch::Error::Failed(format!("took the order, but does not say {state:?} after {}s", patience.as_secs()));
    timeout(patience, reached).await.map_err(late)
}

/// Without a BMC, only the machine itself can switch off.
async fn shut_down(context: &Context, host: &Host, action: PowerAction) -> Result<()> {
    card_of(host)?;
    neighbours(context, host)?;
    let may_be_off = host.sleeps() || keys::annotation_of(host, annotation::SWITCHED_OFF).is_some();
    let machine = match context.login(host).await {
        Ok(machine) => machine,
        // It may be off already, and can then be woken.
        Err(_) if action == PowerAction::Cycle || may_be_off => return Ok(()),
        Err(error) => return Err(failed(format!("without a BMC it is switched off by SSH, but: {error}"))),
    };
    switch::shut_down(&machine).await.map_err(step_error)?;
    let silent = async {
        while context.login(host).await.is_ok() {
            sleep(POLL).await;
        }
    };
    timeout(SHUTDOWN, silent).await.map_err(|_| failed("it was told to shut down, and still answers"))
}

/// Its address and its MAC address.
fn card_of(host: &Host) -> Result<(Ipv4Addr, String)> {
    let facts = host.facts().ok_or_else(|| failed("its MAC address is not known until it has been surveyed once"))?;
    let mac = parse_mac(facts.mac.as_deref().unwrap_or_default()).map_err(|_| failed("it has no MAC address"))?;
    Ok((facts.node_address, mac))
}

/// Goes on sending, since a machine that is still shutting down does not listen.
async fn wake(context: &Context, host: &Host) -> Result<()> {
    let (_, mac) = card_of(host)?;
    let awake = async {
        while context.login(host).await.is_err() {
            send_packet(context, host).await?;
            sleep(POLL).await;
        }
        Ok(())
    };
    let remedy = "turn Wake-on-LAN on in its firmware, and with `ethtool --change INTERFACE wol g`";
    timeout(WAKING, awake).await.map_err(|_| failed(format!("it does not answer the packets for {mac}; {remedy}")))?
}

/// Has the first neighbour that can send one Wake-on-LAN packet.
pub async fn send_packet(context: &Context, host: &Host) -> Result<()> {
    let ((address, mac), mut sent) = (card_of(host)?, Ok(()));
    for neighbour in neighbours(context, host)? {
        sent = async { switch::wake(&context.login(&neighbour).await?, address, &mac).await.map_err(step_error) }.await;
        if sent.is_ok() {
            break;
        }
    }
    sent
}

/// A few hosts that could wake it, those that no cluster holds first.
fn neighbours(context: &Context, host: &Host) -> Result<Vec<Arc<Host>>> {
    let mut found = context.hosts.filter(|other| switches::can_wake(other, host));
    found.sort_by_key(|other| other.claim().is_some());
    found.truncate(3);
    Some(found)
        .filter(|found| !found.is_empty())
        .ok_or_else(|| failed("no other host on its subnet is awake to wake it"))
}
