//! Whether one host may serve in one pool, and if not, why.

use std::collections::BTreeMap;
use std::sync::Arc;

use ipnet::Ipv4Net;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use skerry_api::keys::{self, label};
use skerry_api::names::to_label_value;
use skerry_api::skerry::{CONTROL_PLANE, Host, Pool, Ranges, VM_TYPE};
use skerry_api::wording::count;

use super::atlas::{Atlas, Hypervisor};
use super::demand::Demand;

/// What a host is to the group being placed, from best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Availability {
    /// Provisionally this group's own.
    Reserved,
    Free,
    /// Free, but an older group waits for it.
    HeldBack,
    /// Leased to a request, or being released.
    Returning,
    /// Set aside for a booking that the lease would run into.
    Booked,
    /// Part of a long-lived cluster.
    Taken,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rejection {
    Domain(String),
    Selector,
    Trait(String),
    Role,
    RunsVms,
    NoVm,
    Claimed,
    Booked,
    Unschedulable,
    Unfit,
    Overlap { range: Ipv4Net, network: Ipv4Net },
    HeldBack,
    Lacks(&'static str),
    NoAddress,
    OtherSubnet,
    OtherPool,
}

impl Rejection {
    fn describe(&self) -> String {
        match self {
            Self::Domain(domain) => format!("outside {domain}"),
            Self::Selector => "not matching its selector".into(),
            Self::Trait(key) => format!("with another {key}"),
            Self::Role => "kept for another role".into(),
            Self::Claimed => "claimed".into(),
            Self::RunsVms => "running VMs".into(),
            Self::NoVm => "not a VM".into(),
            Self::Booked => "booked before this lease would end".into(),
            Self::Lacks(what) => format!("short of {what}"),
            Self::NoAddress => "without a free address or VM slot".into(),
            Self::Unschedulable => "unschedulable".into(),
            Self::Unfit => "not Ready (`skerry status` says why)".into(),
            Self::Overlap { range, network } => {
                format!("on the network {network}, which the cluster's range {range} overlaps (choose another range)")
            }
            Self::HeldBack => "held for an older request".into(),
            Self::OtherSubnet => "on another network than the cluster's other hosts".into(),
            Self::OtherPool => "needed for another pool".into(),
        }
    }
}

pub struct Filter<'a> {
    pool: &'a Pool,
    selector: Selector,
    ranges: Option<Ranges>,
    /// The worst availability that will do.
    reach: Availability,
}

impl<'a> Filter<'a> {
    pub fn new(pool: &'a Pool, ranges: Option<Ranges>, reach: Availability) -> Self {
        // Only valid Clusters become demands, so the selector parses.
        Self { pool, selector: pool.placement.selector().unwrap_or_default(), ranges, reach }
    }

    /// Whether the host is of the sort that the pool asks for, whoever holds it and however it is.
    pub fn suits(pool: &Pool, host: &Host) -> bool {
        let is_in = |domain: &String| {
            [label::SITE, label::DOMAIN].iter().any(|key| keys::label_of(host, key) == Some(&to_label_value(domain)))
        };
        let filter = Filter::new(pool, None, Availability::Free);
        let is_of_its_sort = match host.vm() {
            Some(vm) => pool.vm.as_ref().is_some_and(|asked| vm.is_like(asked)),
            None => filter.check_sort(host).is_ok(),
        };
        pool.placement.domain.iter().all(is_in) && is_of_its_sort && filter.check_labels(host, &[]).is_ok()
    }

    /// The traits that are `spared` need not match.
    fn check_labels(&self, host: &Host, spared: &[&str]) -> Result<(), Rejection> {
        let label = |key: &str| keys::label_of(host, key);
        if !self.selector.matches(host.labels()) {
            return Err(Rejection::Selector);
        }
        let contradicts = |key: &str, wanted: &str| label(key).is_some_and(|declared| declared != wanted);
        let mut traits = self.pool.placement.traits.iter().filter(|(key, _)| !spared.contains(&key.as_str()));
        if let Some((key, _)) = traits.find(|(key, wanted)| contradicts(key, wanted)) {
            return Err(Rejection::Trait(key.clone()));
        }
        if contradicts(label::ROLE, if self.pool.name == CONTROL_PLANE { CONTROL_PLANE } else { "worker" }) {
            return Err(Rejection::Role);
        }
        Ok(())
    }

    /// A pool of VMs that asks for the type `vm` also takes VMs that someone else runs.
    fn check_sort(&self, host: &Host) -> Result<(), Rejection> {
        let is_vm =
            keys::label_of(host, label::TYPE) == Some(VM_TYPE) || keys::label_of(host, label::VM_SLOT).is_some();
        let takes_others = self.pool.placement.traits.get(label::TYPE).is_some_and(|wanted| wanted == VM_TYPE);
        if self.pool.vm.is_none() || (is_vm && takes_others) { Ok(()) } else { Err(Rejection::NoVm) }
    }

    fn check_state(&self, host: &Host, availability: Availability) -> Result<(), Rejection> {
        match availability {
            Availability::Booked => Err(Rejection::Booked),
            _ if availability > self.reach.max(Availability::HeldBack) => Err(Rejection::Claimed),
            _ if host.spec.unschedulable
                || keys::is_deleting(host)
                || keys::is_paused(host)
                || host.is_being_switched() =>
            {
                Err(Rejection::Unschedulable)
            }
            _ if host.facts().is_none() || !host.is_fit() => Err(Rejection::Unfit),
            _ => Ok(()),
        }
    }

    /// For a host that is in the pool's domain.
    pub fn check(&self, atlas: &Atlas, index: usize, availability: Availability) -> Result<(), Rejection> {
        let host = &*atlas.hosts[index];
        self.check_labels(host, &[])?;
        if atlas.runs_vms(host) {
            return Err(Rejection::RunsVms);
        }
        // One of Skerry's VMs serves only the cluster that it was made for.
        self.check_state(host, if host.vm().is_some() { Availability::Taken } else { availability })?;
        self.check_sort(host)?;
        let overlap = |network: &Ipv4Net| {
            Some(Rejection::Overlap { range: self.ranges?.overlapping(*network)?, network: *network })
        };
        match host.facts().iter().flat_map(|facts| &facts.networks).find_map(overlap) {
            Some(overlap) => Err(overlap),
            None if availability > self.reach => Err(Rejection::HeldBack),
            None => Ok(()),
        }
    }

    /// Whether the pool's VMs may run there, if there is room.
    pub fn check_hypervisor(&self, hypervisor: &Hypervisor, availability: Availability) -> Result<(), Rejection> {
        let host = hypervisor.host;
        self.check_labels(host, &[label::TYPE, label::OS_IMAGE])?;
        self.check_state(host, if host.claim().is_some() { Availability::Taken } else { availability })?;
        match availability > self.reach {
            _ if hypervisor.status.subnets.is_empty() => Err(Rejection::Unfit),
            true => Err(Rejection::HeldBack),
            false => Ok(()),
        }
    }
}

/// The free servers that a pool could probably have. Only a round knows of bookings, subnets and the queue.
pub fn spares<'a>(pool: &'a Pool, hosts: &'a [Arc<Host>]) -> impl Iterator<Item = &'a Host> {
    let filter = Filter::new(pool, None, Availability::Free);
    let is_free = |host: &&Host| host.claim().is_none() && host.spec.hypervisor.is_none() && host.vm().is_none();
    let is_usable =
        move |host: &&Host| filter.check_state(host, Availability::Free).is_ok() && Filter::suits(pool, host);
    hosts.iter().map(|host| &**host).filter(is_free).filter(is_usable)
}

/// How many hosts were turned down for each reason.
pub fn tally(counts: &BTreeMap<Rejection, usize>) -> String {
    Vec::from_iter(counts.iter().map(|(rejection, hosts)| format!("{hosts} {}", rejection.describe()))).join(", ")
}

/// Says why a pool cannot be filled, counting the hosts that were turned down for each reason.
pub fn explain(
    demand: &Demand,
    pool: &str,
    lacking: usize,
    found: usize,
    counts: &BTreeMap<Rejection, usize>,
) -> String {
    let others =
        if counts.is_empty() { "there are no others".into() } else { format!("of the others: {}", tally(counts)) };
    let remedy = match demand.is_tenants() {
        true => "ask for fewer, or ask an administrator for more hosts",
        false => "add hosts with `skerry host add`, free some, or ask for fewer",
    };
    format!("{pool} needs {} and {found} can be had; {others}; {remedy}", count(lacking, "more host"))
}
