//! What its spec and a survey mean for a Host.

use std::net::Ipv4Addr;
use std::sync::Arc;

use kube::ResourceExt;
use skerry_api::field::{self, FieldError, FieldErrors};
use skerry_api::keys::{self, annotation};
use skerry_api::names;
use skerry_api::skerry::{Facts, Host, Phase};
use skerry_api::volumes::SET_ASIDE;
use skerry_api::wording::count;
use skerry_fleet::plan::HOLDS_VOLUMES;
use skerry_provision::survey::Survey;
use skerry_reconcile::Verdict;

use crate::failure::FOREIGN_CLAIM;

#[derive(Debug, PartialEq)]
pub enum Finding {
    Stands(Verdict),
    /// The machine has lost what its cluster installed.
    Reinstalled,
    /// A release has left volumes there, and the user has allowed their erasure.
    MayEraseSetAside,
    /// Its Cluster is gone, and the user has allowed the wipe.
    MayWipeOwn,
    /// It carries this claim that the Host knows nothing of, and the user has allowed the wipe.
    MayWipeForeign(String),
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

/// That of a VM says nothing: its image may have one, and its tenant can write any.
pub fn machine_id(host: &Host) -> Option<&str> {
    host.facts().map(|facts| facts.machine_id.as_str()).filter(|id| !id.is_empty() && host.vm().is_none())
}

/// `twins` are the Hosts with the surveyed machine's id. `has_claimant` is whether the Host's Cluster exists.
pub fn assess(host: &Host, survey: &Survey, twins: &[Arc<Host>], has_claimant: bool) -> Finding {
    let name = host.name_any();
    let precedence = |host: &Host| (host.phase() == Phase::Reserved, host.creation_timestamp(), host.name_any());
    if let Some(first) = twins.iter().find(|twin| twin.name_any() != name && precedence(twin) < precedence(host)) {
        let remedy = "delete one of the two, or if they are clones, give this one a new /etc/machine-id";
        let message = format!("it has the machine id of {}; {remedy}", first.name_any());
        return Finding::Stands(Verdict::stalled("Duplicate", message));
    }

    let may_wipe = |id: &str| keys::annotation_of(host, annotation::WIPE) == Some(id);
    let left_alone = |reason, what: String, id: &str| {
        let remedy = format!("to erase it, run `skerry kubectl annotate host {name} {}={id}`", annotation::WIPE);
        Finding::Stands(Verdict::stalled(reason, format!("{what}, and is left as it is; {remedy}")))
    };
    if let Some(found) = survey.claim.as_ref().filter(|found| !host.is_claimed_by(found)) {
        if may_wipe(found) {
            return Finding::MayWipeForeign(found.clone());
        }
        return left_alone(FOREIGN_CLAIM, "it serves a cluster that this operator does not know".into(), found);
    }
    let membership = host.membership();
    let is_set_up = membership.installed.is_some() || membership.is_plain;
    if let Some(claim) = host.claim().filter(|_| (Phase::Installing..Phase::Releasing).contains(&membership.phase)) {
        match (has_claimant, may_wipe(&claim.id)) {
            (false, true) => return Finding::MayWipeOwn,
            (false, false) => {
                return left_alone(
                    "Orphaned",
                    format!("its Cluster {}/{} is gone", claim.namespace, claim.name),
                    &claim.id,
                );
            }
            (true, _) if survey.claim.is_none() && is_set_up => return Finding::Reinstalled,
            (true, _) => {}
        }
    }
    // The machine's next user could be root there.
    if survey.has_set_aside && survey.claim.is_none() {
        if keys::may_erase_volumes(host) {
            return Finding::MayEraseSetAside;
        }
        let message = format!(
            "it serves no cluster while an earlier one's volumes are in {SET_ASIDE}; copy what you need, and then \
             empty that folder, or annotate the Host {}=true",
            annotation::ERASE_VOLUMES
        );
        return Finding::Stands(Verdict::stalled(HOLDS_VOLUMES, message));
    }
    if !survey.faults.is_empty() {
        return Finding::Stands(Verdict::stalled("Unfit", field::join(&survey.faults)));
    }
    Finding::Stands(Verdict::ready(field::join([&summary(&survey.facts)].into_iter().chain(&survey.warnings))))
}

pub fn summary(facts: &Facts) -> String {
    format!("{}, {}, {:.0} GiB", facts.os, count(facts.cpus, "CPU"), facts.memory_bytes as f64 / f64::from(1 << 30))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    const SET_UP: &str = r#"{"v2": {"phase": "Active", "plain": true}}"#;

    fn host(name: &str, claim: Option<&str>, annotations: Value) -> Host {
        let claim = claim.map(|id| json!({"namespace": "n", "name": "c", "id": id, "pool": "p"}));
        let host = json!({"metadata": {"name": name, "annotations": annotations}, "spec": {"address": "a", "claimRef": claim}});
        serde_json::from_value(host).unwrap()
    }

    fn finding(host: &Host, on_machine: Option<&str>, twins: &[Host], has_claimant: bool) -> String {
        let facts = json!({
            "hostname": "a", "machineId": "1", "os": "Debian", "kernel": "6", "architecture": "amd64", "cpus": 2,
            "memoryBytes": 0, "cgroupVersion": 2, "swap": false, "sudo": false, "nodeAddress": "203.0.113.1", "networks": [],
        });
        let (facts, claim) = (serde_json::from_value(facts).unwrap(), on_machine.map(Into::into));
        let twins: Vec<_> = twins.iter().cloned().map(Arc::new).collect();
        match assess(
            host,
            &Survey { facts, claim, has_set_aside: false, cached: vec![], faults: vec![], warnings: vec![] },
            &twins,
            has_claimant,
        ) {
            Finding::Stands(verdict) => verdict.reason,
            other => format!("{other:?}"),
        }
    }

    #[test]
    fn a_machine_is_wiped_only_when_the_user_names_the_claim_that_it_carries() {
        let built = |wipe: &str| json!({annotation::MEMBERSHIP: SET_UP, annotation::WIPE: wipe});
        for (claim, annotations, on_machine, has_claimant, expected) in [
            (None, json!({}), None, false, "Ready"),
            (None, json!({}), Some("x"), false, "ForeignClaim"),
            (None, json!({annotation::WIPE: "y"}), Some("x"), false, "ForeignClaim"),
            (None, json!({annotation::WIPE: "x"}), Some("x"), false, r#"MayWipeForeign("x")"#),
            (Some("y"), built(""), Some("x"), true, "ForeignClaim"),
            (Some("x"), built("x"), Some("x"), true, "Ready"),
            (Some("x"), built(""), Some("x"), false, "Orphaned"),
            (Some("x"), built("x"), Some("x"), false, "MayWipeOwn"),
            (Some("x"), built(""), None, true, "Reinstalled"),
            (Some("x"), json!({annotation::MEMBERSHIP: r#"{"v2": {"phase": "Installing"}}"#}), None, true, "Ready"),
        ] {
            let host = host("a", claim, annotations.clone());
            assert_eq!(
                finding(&host, on_machine, &[], has_claimant),
                expected,
                "{claim:?} {annotations} {on_machine:?}"
            );
        }
    }

    #[test]
    fn of_two_names_for_one_machine_the_one_in_use_stays() {
        let twins = [host("a", None, json!({})), host("b", Some("x"), json!({annotation::MEMBERSHIP: SET_UP}))];
        assert_eq!(finding(&twins[0], Some("x"), &twins, false), "Duplicate");
        assert_eq!(finding(&twins[1], Some("x"), &twins, true), "Ready");
    }
}
