//! Whether one host may serve in one pool, and if not, why.

use std::collections::BTreeMap;

use ipnet::Ipv4Net;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};
use skerry_api::keys::{self, label};
use skerry_api::names::to_label_value;
use skerry_api::skerry::{CONTROL_PLANE, Host, Pool, Ranges};
use skerry_api::wording::count;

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
    /// Part of a long-lived cluster.
    Taken,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Rejection {
    Domain(String),
    Selector,
    Trait(String),
    Role,
    Claimed,
    Unschedulable,
    Unfit,
    Overlap { range: Ipv4Net, network: Ipv4Net },
    HeldBack,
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
            Self::Unschedulable => "unschedulable".into(),
            Self::Unfit => "not Ready (`skerry status` says why)".into(),
            Self::Overlap { range, network } => {
                format!("on the network {network}, which the cluster's range {range} overlaps (choose another range)")
            }
            Self::HeldBack => "held for an older request".into(),
            Self::OtherSubnet => {
                "sharing no subnet with the cluster's other hosts, as the built-in network needs".into()
            }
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
        pool.placement.domain.iter().all(is_in)
            && Filter::new(pool, None, Availability::Free).check_labels(host).is_ok()
    }

    fn check_labels(&self, host: &Host) -> Result<(), Rejection> {
        let label = |key: &str| keys::label_of(host, key);
        if !self.selector.matches(host.labels()) {
            return Err(Rejection::Selector);
        }
        let contradicts = |key: &str, wanted: &str| label(key).is_some_and(|declared| declared != wanted);
        if let Some((key, _)) = self.pool.placement.traits.iter().find(|(key, wanted)| contradicts(key, wanted)) {
            return Err(Rejection::Trait(key.clone()));
        }
        if contradicts(label::ROLE, if self.pool.name == CONTROL_PLANE { CONTROL_PLANE } else { "worker" }) {
            return Err(Rejection::Role);
        }
        Ok(())
    }

    /// For a host that is in the pool's domain.
    pub fn check(&self, host: &Host, availability: Availability) -> Result<(), Rejection> {
        self.check_labels(host)?;
        if availability > self.reach.max(Availability::HeldBack) {
            return Err(Rejection::Claimed);
        }
        if host.spec.unschedulable || keys::is_deleting(host) || keys::is_paused(host) {
            return Err(Rejection::Unschedulable);
        }
        let facts = host.facts().filter(|_| host.is_fit()).ok_or(Rejection::Unfit)?;
        let overlap = |network: &Ipv4Net| {
            Some(Rejection::Overlap { range: self.ranges?.overlapping(*network)?, network: *network })
        };
        match facts.networks.iter().find_map(overlap) {
            Some(overlap) => Err(overlap),
            None if availability > self.reach => Err(Rejection::HeldBack),
            None => Ok(()),
        }
    }
}

/// Says why a pool cannot be filled, counting the hosts that were turned down for each reason.
pub fn explain(pool: &str, lacking: usize, found: usize, counts: &BTreeMap<Rejection, usize>) -> String {
    let reasons: Vec<_> = counts.iter().map(|(rejection, hosts)| format!("{hosts} {}", rejection.describe())).collect();
    let others = if reasons.is_empty() {
        "there are no others".into()
    } else {
        format!("of the others: {}", reasons.join(", "))
    };
    format!(
        "{pool} needs {} and {found} can be had; {others}; add hosts with `skerry host add`, free some, or ask for fewer",
        count(lacking, "more host")
    )
}
