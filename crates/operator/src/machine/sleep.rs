//! Takes a Host through a spell of sleep: off, on again once it is called for, and back in service once it answers.
//!
//! A machine that has begun to go down is always taken all the way, since one that still answers may be off a moment later.

use std::collections::BTreeMap;
use std::time::Duration;

use serde_json::json;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{
    ASLEEP, Host, HostStatus, Phase, PowerAction, PowerState, PowerStatus, Sleep, WAKE_FAILED, WAKING,
};
use skerry_reconcile::{Error, Result, Verdict};

use super::bmc::{self, Meter};
use super::power;
use crate::context::Context;

/// How often to look whether a machine that has been switched on answers.
pub const POLL: Duration = Duration::from_secs(1);

/// Where the Host stands. `None` if it has been edited.
pub async fn advance(
    context: &Context,
    meter: &Meter,
    host: &Host,
    sleep: Sleep,
    status: &mut HostStatus,
) -> Result<Option<Verdict>> {
    if sleep.off.is_none() {
        return go_down(context, meter, host).await.map(|()| None);
    }
    if sleep.called.is_none() && is_called_for(context, host) {
        return note(context, host, |sleep| sleep.called = sleep.called.or(Some(context.now()))).await.map(|()| None);
    }
    if sleep.called.is_some() {
        return come_up(context, meter, host, sleep).await;
    }
    // A login to a machine that is off takes long to fail, and must not hold up the call to wake it.
    let look = async {
        let reading = meter.read(context, host).await.and_then(Result::ok);
        let is_off = reading.as_ref().is_some_and(|reading| reading.state == PowerState::Off);
        (reading, !is_off && context.login(host).await.is_ok())
    };
    let is_edited = |now: Option<&Host>| {
        now.is_none_or(|now| now.metadata.annotations != host.metadata.annotations || now.spec != host.spec)
    };
    let (reading, answers) = tokio::select! {
        found = look => found,
        () = context.hosts.until(host, is_edited) => return Ok(None),
    };
    if answers {
        return end(context, host).await.map(|()| None);
    }
    status.power = reading.or(Some(PowerStatus { state: PowerState::Off, watts: None }));
    let until = sleep.until.map_or("it is needed".into(), |until| format!("{until:.0}"));
    Ok(Some(Verdict::ready_but(ASLEEP, format!("asleep until {until}: {}", sleep.reason))))
}

/// A Cluster lets its host sleep only in one phase. The allocator calls on those that are free.
fn is_called_for(context: &Context, host: &Host) -> bool {
    let is_claimed =
        host.claim().is_some_and(|claim| host.phase() != Phase::Asleep || context.claimant(claim).is_none());
    is_claimed || keys::is_deleting(host) || !host.can_be_switched()
}

async fn go_down(context: &Context, meter: &Meter, host: &Host) -> Result<()> {
    let watts_in = async |state| meter.read(context, host).await?.ok().filter(|it| it.state == state)?.watts;
    let idle = watts_in(PowerState::On).await;
    if let Err(error) = power::switch(context, host, PowerAction::Off).await {
        let why = format!("it could not be put to sleep: {}", error.into_verdict()?.message);
        // It may go off all the same, so it is woken like any other.
        let latest = context.hosts.latest(host).ok_or(Error::Conflict)?;
        let sleep = latest.sleep().and_then(|sleep| sleep.cut_short(context.now()).to_annotation());
        let annotations = json!({annotation::SLEEP: sleep, annotation::POWER_FAILURE: why});
        return context.hosts.patch(&latest, json!({"metadata": {"annotations": annotations}})).await.map(drop);
    }
    let watts = idle.zip(watts_in(PowerState::Off).await).map(|(idle, off)| idle.saturating_sub(off));
    note(context, host, |sleep| (sleep.off, sleep.watts) = (Some(context.now()), watts)).await
}

async fn come_up(context: &Context, meter: &Meter, host: &Host, sleep: Sleep) -> Result<Option<Verdict>> {
    let left = sleep.wake_deadline(&host.sleep_record()).and_then(|deadline| context.time_until(deadline));
    // Nothing says whether a packet has arrived, so it is sent until the machine answers.
    let is_by_packet = host.spec.power.as_ref().is_some_and(|power| power.wake_on_lan.is_some());
    let switched = match is_by_packet {
        true => power::send_packet(context, host).await,
        false if sleep.is_switched_on && left.is_some() => Ok(()),
        false => switch_on(context, meter, host).await,
    };
    let failure = switched.err().map(Error::into_verdict).transpose()?;
    if failure.is_none() && !sleep.is_switched_on {
        return note(context, host, |sleep| sleep.is_switched_on = true).await.map(|()| None);
    }
    let silence = match context.login(host).await {
        Ok(_) => return end(context, host).await.map(|()| None),
        Err(error) => error.into_verdict()?.message,
    };
    Ok(Some(match (failure, left) {
        (Some(failure), _) => Verdict::failing(WAKE_FAILED, format!("it cannot be woken: {}", failure.message)),
        (None, Some(_)) => Verdict::ready_but(WAKING, "it is switched on, and does not answer yet"),
        (None, None) => Verdict::failing(WAKE_FAILED, format!("it was switched on, and has not come up: {silence}")),
    }))
}

/// A password that the BMC has refused is not tried again, which would lock its account.
async fn switch_on(context: &Context, meter: &Meter, host: &Host) -> Result<()> {
    match meter.read(context, host).await {
        Some(Err(verdict)) if verdict.reason == bmc::REFUSED => Err(Error::Stopped(verdict)),
        _ => power::switch(context, host, PowerAction::On).await,
    }
}

/// Others may have written to the Host while its machine was being switched.
async fn note(context: &Context, host: &Host, change: impl FnOnce(&mut Sleep)) -> Result<()> {
    let latest = context.hosts.latest(host).ok_or(Error::Conflict)?;
    let mut sleep = latest.sleep().ok_or(Error::Conflict)?;
    change(&mut sleep);
    context.hosts.annotate(&latest, annotation::SLEEP, sleep.to_annotation().as_deref()).await.map(drop)
}

async fn end(context: &Context, host: &Host) -> Result<()> {
    let latest = context.hosts.latest(host).ok_or(Error::Conflict)?;
    let annotations = BTreeMap::from_iter(latest.end_of_sleep(context.now()));
    context.hosts.patch(&latest, json!({"metadata": {"annotations": annotations}})).await.map(drop)
}
