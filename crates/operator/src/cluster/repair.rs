//! Replaces hosts: one is marked, the allocator claims a spare for its place, and only then does it leave.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{DEAD, Host};
use skerry_fleet::repair::{self, Decision, Patient};
use skerry_reconcile::{Error, Result, Verdict};

use super::marks::{PENDING, mark_leaving};
use super::roster::{fills, pool_of};
use super::{Pass, nodes};
use crate::access::UNREACHABLE;

impl Pass<'_> {
    /// Runs only while the cluster's API answers, so a cluster that is cut off loses nothing.
    pub(super) async fn repair(&mut self, nodes: Option<&BTreeMap<String, Node>>) -> Result<()> {
        let context = self.context;
        let hosts = Vec::from_iter(self.roster.everyone().cloned());
        let patients = Vec::from_iter(hosts.iter().map(|host| self.examine(host, nodes)));
        for (host, patient) in hosts.iter().zip(&patients) {
            let is_spared = patient.dead_since.is_none() || self.design.repair.is_none();
            if is_spared && host.is_under_repair() {
                context.hosts.annotate(host, annotation::REPLACE, None).await?;
            }
        }
        match self.design.repair.map_or(Decision::Nothing, |delay| repair::decide(&patients, delay, context.now())) {
            Decision::Nothing => {}
            Decision::WaitUntil(time) => self.look_again_in(context.time_until(time).unwrap_or_default()),
            Decision::Hold(why) => {
                self.findings.push(Verdict::failing("RepairHeld", format!("nothing is replaced, since {why}")))
            }
            Decision::Replace(name) => {
                let host = hosts.iter().find(|host| host.name_any() == name).ok_or(Error::Conflict)?;
                context.hosts.annotate(host, annotation::REPLACE, Some(DEAD)).await?;
            }
        }
        Ok(())
    }

    fn examine(&self, host: &Host, nodes: Option<&BTreeMap<String, Node>>) -> Patient {
        let silent_since = silent_since(host);
        let dead_since = match nodes.and_then(|nodes| nodes.get(&host.name_any())) {
            Some(node) => silent_since.zip(nodes::trouble(node)).map(|(since, trouble)| since.max(trouble.since)),
            None => silent_since,
        };
        let site =
            |host: &Host| keys::label_of(host, label::SITE).or(keys::label_of(host, label::DOMAIN)).map(str::to_owned);
        let is_witness = |other: &Host| other.is_reachable() && site(other) == site(host);
        Patient {
            name: host.name_any(),
            is_silent: silent_since.is_some(),
            dead_since,
            is_cut_off: dead_since.is_some() && self.context.hosts.filter(is_witness).is_empty(),
            // One that volumes hold back must not hold up the repair of others.
            is_being_replaced: host.is_being_replaced() && (host.is_under_repair() || !host.is_leaving()),
        }
    }

    /// Starts marked hosts on their way out. One that works serves until its spare does; a dead one must leave etcd
    /// before its spare can join.
    pub(super) async fn retire_replaced(&mut self) -> Result<()> {
        let hosts = Vec::from_iter(self.roster.everyone().cloned());
        for host in hosts.iter().filter(|host| host.is_being_replaced() && !host.is_leaving()) {
            let counts = |other: &&Arc<Host>| !host.is_reachable() || other.applied() != Some(PENDING);
            let pool = Vec::from_iter(self.design.pool(pool_of(host)).cloned());
            if fills(&Vec::from_iter(hosts.iter().filter(counts).cloned()), &pool) {
                mark_leaving(self.context, host).await?;
                return Err(Error::Conflict);
            }
        }
        Ok(())
    }
}

/// A machine that answers, and only refuses the key, is not dead.
fn silent_since(host: &Host) -> Option<Timestamp> {
    let ready = condition::find(host.conditions(), READY).filter(|ready| ready.reason == UNREACHABLE)?;
    Some(ready.last_transition_time.0)
}
