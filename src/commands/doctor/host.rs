//! The checks of a host: the operator's own survey, and the state of Skerry's services there.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use jiff::Timestamp;
use kube::{Api, Client};
use skerry_api::keys;
use skerry_api::skerry::{Cluster, Host};
use skerry_operator::host::{self, Finding};
use skerry_provision::diagnosis::Health;
use skerry_provision::step::Machine;
use skerry_provision::survey::Survey;
use skerry_reconcile::State;
use skerry_view::sleep::HostSleep;

use super::{Check, Level, space};
use crate::commands::host::{Destination, Way};
use crate::target::TargetArgs;
use crate::{objects, registry};

/// As `host add` would find it.
pub async fn examine_stranger(host: &Destination, jump: Option<&Destination>, config: Option<&PathBuf>) -> Vec<Check> {
    let login = match Way::find(host, jump, config).and_then(Way::log_in) {
        Ok(login) => login,
        Err(error) => return vec![Level::Error.of("login", error)],
    };
    let mut checks = vec![Level::Ok.of("login", format!("your ssh logs in as {}", login.endpoint))];
    let machine = Machine::new(Box::new(login.shell()), &login.endpoint.user);
    let see = |service: &str| format!("`journalctl -u skerry-{service}` there");
    if let Some(claim) = examine(&machine, None, see, &mut checks).await.and_then(|survey| survey.claim) {
        let remedy = "give --host its Host's name to see whether that cluster is yours";
        checks.push(Level::Warning.of("claim", format!("it serves the cluster with the id {claim}; {remedy}")));
    }
    checks
}

/// As the operator finds it, by the operator's key.
pub async fn examine_registered(name: &str, target: &TargetArgs) -> anyhow::Result<Vec<Check>> {
    let client = target.management_client().await?;
    let host = registry::named(&client, name).await?;
    let node_address = match host::parse(&host) {
        Ok(address) => address,
        Err(errors) => return Ok(vec![Level::Error.of("spec", errors)]),
    };
    let paused = keys::is_paused(&host).then(|| {
        let message = format!("the operator leaves it alone; remove its annotation {}", keys::annotation::PAUSED);
        Level::Warning.of("spec", message)
    });
    if let Some(sleeping) = sleeping(&host, Timestamp::now()) {
        return Ok([sleeping].into_iter().chain(paused).collect());
    }
    let machine = match registry::log_in(&client, &host).await {
        Ok(machine) => machine,
        Err(error) => return Ok(vec![Level::Error.of("login", error)]),
    };
    let mut checks = vec![Level::Ok.of("login", format!("Skerry's key logs in at {}", host.spec.address))];
    let see = |service: &str| format!("`skerry logs --host {name} {service}`");
    if let Some(survey) = examine(&machine, node_address, see, &mut checks).await {
        checks.push(claim(&client, &host, survey).await.map_err(objects::plain)?);
    }
    checks.extend(paused);
    Ok(checks)
}

/// The one check of a host that is not expected to answer. One that is overdue is examined, whatever its status says,
/// since the operator may be what has stopped.
fn sleeping(host: &Host, now: Timestamp) -> Option<Check> {
    let is_overdue = host.sleep()?.wake_deadline(&host.sleep_record()).is_some_and(|deadline| deadline < now);
    let sleep = HostSleep::of(host).filter(|_| !is_overdue)?;
    Some(Level::Ok.of("sleep", format!("it is {sleep}; it can be examined once it is awake")))
}

/// `see` says where to read a service's log.
async fn examine(
    machine: &Machine,
    node_address: Option<Ipv4Addr>,
    see: impl Fn(&str) -> String,
    checks: &mut Vec<Check>,
) -> Option<Survey> {
    let survey = Survey::take(machine, node_address).await;
    let survey = survey.map_err(|error| checks.push(Level::Error.of("machine", error))).ok()?;
    checks.extend(survey.faults.is_empty().then(|| Level::Ok.of("machine", host::summary(&survey.facts))));
    checks.extend(survey.faults.iter().map(|fault| Level::Error.of("machine", fault)));
    checks.extend(survey.warnings.iter().map(|warning| Level::Warning.of("machine", warning)));
    match Health::take(machine).await {
        Ok(health) => {
            checks.extend(health.free_bytes.map(|free| space(free, "/var/lib", "make room, or its pods are evicted")));
            let ailing =
                health.ailing().map(|(name, state)| format!("{name} is not running ({state}); see {}", see(name)));
            checks.extend(ailing.map(|message| Level::Error.of("services", message)));
            if health.ailing().next().is_none() && !health.services.is_empty() {
                checks.push(Level::Ok.of("services", Vec::from_iter(health.services.into_keys()).join(", ")));
            }
        }
        Err(error) => checks.push(Level::Error.of("services", error)),
    }
    Some(survey)
}

/// Whether the machine and its Host agree on whose it is.
async fn claim(client: &Client, host: &Host, survey: Survey) -> kube::Result<Check> {
    let hosts = Api::<Host>::all(client.clone()).list(&Default::default()).await?;
    let twins = hosts.into_iter().filter(|other| host::machine_id(other) == Some(&survey.facts.machine_id));
    let twins = Vec::from_iter(twins.map(Arc::new));
    let has_claimant = match host.claim() {
        Some(claim) => {
            let cluster = Api::<Cluster>::namespaced(client.clone(), &claim.namespace).get_opt(&claim.name).await?;
            cluster.is_some_and(|cluster| keys::id_of(&cluster) == Some(&claim.id))
        }
        None => false,
    };
    // The faults have their own lines.
    let survey = Survey { faults: vec![], ..survey };
    let (level, message) = match host::assess(host, &survey, &twins, has_claimant) {
        Finding::Stands(verdict) if verdict.state != State::Ready => (Level::Error, verdict.message),
        Finding::Stands(_) => {
            let serves = host.claim().map(|claim| format!("it serves {}/{}", claim.namespace, claim.name));
            (Level::Ok, serves.unwrap_or("it is free".into()))
        }
        Finding::Reinstalled => {
            (Level::Warning, "it has lost what its cluster installed; the operator will install that again".into())
        }
        Finding::MayEraseSetAside => {
            (Level::Warning, "the operator is about to erase its volumes, as its annotation allows".into())
        }
        Finding::MayWipeOwn | Finding::MayWipeForeign(_) => {
            (Level::Warning, "the operator is about to erase it, as its annotation allows".into())
        }
    };
    Ok(level.of("claim", message))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn a_sleeping_host_is_left_alone_unless_it_is_overdue() {
        let check = |sleep: Value| {
            let metadata = json!({"annotations": {keys::annotation::SLEEP: sleep.to_string()}});
            let host = from_value(json!({"metadata": metadata, "spec": {"address": "a"}})).unwrap();
            let check = sleeping(&host, "2027-01-01T03:00:00Z".parse().unwrap());
            check.filter(|check| check.result == Level::Ok).map(|check| check.message)
        };
        assert!(check(json!({"reason": "idle"})).unwrap().starts_with("it is asleep until it is needed: idle;"));
        assert!(check(json!({"called": "2027-01-01T02:59:00Z"})).unwrap().starts_with("it is waking;"));
        assert_eq!(check(json!({"called": "2027-01-01T02:00:00Z"})), None);
    }
}
