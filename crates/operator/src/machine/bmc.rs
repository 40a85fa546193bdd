//! Reaches a Host's BMC, and keeps its reading in status.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_api::skerry::{Host, PowerState, PowerStatus, PowerSwitch, SecretRef};
use skerry_fleet::allocation::Group;
use skerry_provision::step::Machine;
use skerry_provision::switch::{self, Bmc, Credentials, Ipmi, Redfish, Url};
use skerry_provision::transport::{Process, Route};
use skerry_reconcile::{Error, Result, Verdict};

use crate::context::Context;
use crate::failure::ssh_error;

/// BMCs lock an account after a few wrong passwords, so one that was refused is tried again only after this time.
const LOCKOUT_PAUSE: SignedDuration = SignedDuration::from_mins(30);
pub const REFUSED: &str = "BmcRefused";

/// `None` for a host without a BMC.
pub async fn connect(context: &Context, host: &Host) -> Result<Option<Box<dyn Bmc>>> {
    let Some((power, secret)) = host.spec.power.as_ref().and_then(|it| Some((it, it.secret_ref()?))) else {
        return Ok(None);
    };
    let (credentials, via) = (credentials(context, secret)?, route_to_relay(context, host, power)?);
    let transport = &context.environment.transport;
    if let Some(redfish) = &power.redfish {
        let url = Url::parse(&redfish.url)
            .map_err(|error| Error::stalled("InvalidSpec", format!("spec.power.redfish.url: {error}")))?;
        let (address, port) =
            (url.host_str().unwrap_or_default().trim_matches(['[', ']']), url.port_or_known_default());
        let tunnel = match via.zip(port) {
            Some((route, port)) => Some(transport.forward(&route, address, port).await.map_err(ssh_error)?),
            None => None,
        };
        let bmc = Redfish::new(url, redfish.ca_bundle.as_deref(), credentials, tunnel);
        return Ok(Some(Box::new(bmc.map_err(|error| failure(host, error))?)));
    }
    let Some((address, port)) = power.ipmi.as_ref().and_then(|ipmi| ipmi.target().ok()) else { return Ok(None) };
    let runner = match &via {
        Some(route) if power.via.is_some() => {
            Machine::new(transport.dial(route).await.map_err(ssh_error)?.shell, &route.host.user)
        }
        Some(route) => Machine::unprivileged(transport.dial(route).await.map_err(ssh_error)?.shell),
        None => Machine::unprivileged(Box::new(Process::new("sh", ["-c"]))),
    };
    Ok(Some(Box::new(Ipmi { runner, may_install: power.via.is_some(), address, port, credentials })))
}

fn credentials(context: &Context, reference: &SecretRef) -> Result<Credentials> {
    let secret = context.secrets.get(Some(SYSTEM_NAMESPACE), &reference.name);
    // A file that an editor has saved ends in a newline.
    let text = |key| {
        Some(
            String::from_utf8_lossy(&secret.as_ref()?.data.as_ref()?.get(key)?.0).trim_end_matches(['\r', '\n']).into(),
        )
    };
    let found = text("username").zip(text("password")).map(|(username, password)| Credentials { username, password });
    found.ok_or_else(|| {
        let message = format!("there is no Secret {SYSTEM_NAMESPACE}/{} with username and password", reference.name);
        Error::stalled("NoCredentials", format!("{message}; create it for its BMC"))
    })
}

/// The way to the machine that reaches the BMC, unless the operator does so itself.
fn route_to_relay(context: &Context, host: &Host, power: &PowerSwitch) -> Result<Option<Route>> {
    let Some(name) = &power.via else {
        return Ok(if host.spec.ssh.bastion.is_some() { context.route(host)?.to_bastion() } else { None });
    };
    let refusal = |why: &str| Error::failing("BmcUnreachable", format!("spec.power.via: {name} {why}"));
    let relay = context.hosts.get(None, name).ok_or_else(|| refusal("is no Host"))?;
    if relay.claim().and_then(|claim| context.claimant(claim)).is_some_and(|cluster| Group::of(&cluster).is_some()) {
        return Err(refusal("is in a slice, whose tenant could read the BMC's password; make it unschedulable"));
    }
    context.route(&relay).map(Some)
}

pub fn failure(host: &Host, error: switch::Error) -> Error {
    let Some(power) = &host.spec.power else { return Error::failing("BmcFailed", error) };
    let place = power.redfish.as_ref().map(|it| &it.url).or(power.ipmi.as_ref().map(|it| &it.address));
    let secret = power.secret_ref().map_or("", |secret| &secret.name);
    let (reason, remedy) = match &error {
        switch::Error::Refused => (REFUSED, format!("; correct them in the Secret {SYSTEM_NAMESPACE}/{secret}")),
        switch::Error::Silent(_) => {
            ("BmcUnreachable", "; check the address, or reach it through spec.power.via".into())
        }
        switch::Error::Untrusted(_) => ("BmcUntrusted", "; put it, or its CA's, in spec.power.redfish.caBundle".into()),
        switch::Error::Failed(_) => ("BmcFailed", String::new()),
    };
    Error::failing(reason, format!("the BMC {} {error}{remedy}", place.map_or("", String::as_str)))
}

/// Takes the routine readings.
#[derive(Default)]
pub struct Meter {
    /// By Host.
    refusals: Mutex<HashMap<String, Refusal>>,
}

struct Refusal {
    of: (Option<PowerSwitch>, Option<Credentials>),
    at: Timestamp,
    verdict: Verdict,
}

impl Meter {
    /// `None` for a host without a BMC.
    pub async fn read(&self, context: &Context, host: &Host) -> Option<Result<PowerStatus, Verdict>> {
        let secret = host.spec.power.as_ref()?.secret_ref()?;
        let (name, of) = (host.name_any(), (host.spec.power.clone(), credentials(context, secret).ok()));
        let refusals = || self.refusals.lock().unwrap_or_else(PoisonError::into_inner);
        refusals().retain(|_, refusal| context.now().duration_since(refusal.at) < LOCKOUT_PAUSE);
        if let Some(refusal) = refusals().get(&name).filter(|refusal| refusal.of == of) {
            return Some(Err(refusal.verdict.clone()));
        }
        let reading = match connect(context, host).await.transpose()? {
            Ok(bmc) => bmc.read().await.map_err(|error| failure(host, error)),
            Err(error) => Err(error),
        };
        let verdict = match reading {
            Ok(reading) => return Some(Ok(steadied(host.status.as_ref().and_then(|it| it.power.as_ref()), reading))),
            Err(error) => error.into_verdict().ok()?,
        };
        if verdict.reason == REFUSED {
            refusals().insert(name, Refusal { of, at: context.now(), verdict: verdict.clone() });
        }
        Some(Err(verdict))
    }
}

/// Keeps the last figure while the new one is within a tenth of it, so that a machine at rest causes no writes.
fn steadied(last: Option<&PowerStatus>, reading: PowerStatus) -> PowerStatus {
    let is_close = |last: &&PowerStatus| {
        last.state == reading.state
            && last.watts.zip(reading.watts).is_some_and(|(was, is)| was.abs_diff(is) <= was / 10)
    };
    last.filter(is_close).cloned().unwrap_or(reading)
}

/// For a BMC that gave no reading.
pub const UNKNOWN: PowerStatus = PowerStatus { state: PowerState::Unknown, watts: None };

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn watts_that_only_waver_are_not_written_again() {
        let on = |watts| PowerStatus { state: PowerState::On, watts };
        let readings =
            [Some(219), Some(180), Some(221), None].map(|watts| steadied(Some(&on(Some(200))), on(watts)).watts);
        assert_eq!(readings, [Some(200), Some(200), Some(221), None]);
    }
}
