//! Until when each host is held, and what is set aside for later.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::fit::Availability;
use super::vms::NewVm;

/// A host that is being cleaned, or whose lease is overdue, is expected back after this.
pub const MOMENT: SignedDuration = SignedDuration::from_secs(1);

/// It includes its start, and not its end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Period {
    pub from: Timestamp,
    pub until: Timestamp,
}

impl Period {
    pub fn overlaps(self, other: Self) -> bool {
        self.from < other.until && other.from < self.until
    }

    pub fn contains(self, time: Timestamp) -> bool {
        (self.from..self.until).contains(&time)
    }
}

/// What is set aside for a Cluster, and shows on no Host.
pub struct Entry<'a, T> {
    pub cluster: &'a str,
    pub period: Period,
    pub what: T,
}

/// Hosts are given by their index in the fleet.
pub struct Calendar<'a> {
    /// For each host. The earliest of times for one that is free.
    pub free_at: Vec<Timestamp>,
    pub servers: Vec<Entry<'a, usize>>,
    pub vms: Vec<Entry<'a, NewVm<'a>>>,
}

/// What one search for hosts may count on.
#[derive(Clone)]
pub struct Outlook {
    /// For each host. That of a VM says whether its room will be free.
    pub view: Vec<Availability>,
    /// The worst availability that will do.
    pub reach: Availability,
    pub period: Period,
}

impl Calendar<'_> {
    /// `view`, less the servers that are booked in that period.
    pub fn outlook(&self, mut view: Vec<Availability>, period: Period) -> Outlook {
        for entry in self.servers.iter().filter(|entry| entry.period.overlaps(period)) {
            view[entry.what] = view[entry.what].max(Availability::Booked);
        }
        Outlook { view, reach: Availability::Free, period }
    }

    /// For a period that is yet to come, if every lease ends on time.
    pub fn outlook_ahead(&self, period: Period) -> Outlook {
        let availability =
            |time: &Timestamp| if *time <= period.from { Availability::Free } else { Availability::Taken };
        self.outlook(self.free_at.iter().map(availability).collect(), period)
    }

    pub fn erase(&mut self, cluster: &str) {
        self.servers.retain(|entry| entry.cluster != cluster);
        self.vms.retain(|entry| entry.cluster != cluster);
    }

    /// The times after `after` at which something comes free, in order.
    pub fn ends(&self, after: Timestamp) -> BTreeSet<Timestamp> {
        let periods = self.servers.iter().map(|entry| entry.period).chain(self.vms.iter().map(|entry| entry.period));
        let ends = self.free_at.iter().copied().chain(periods.map(|period| period.until));
        ends.filter(|end| after < *end && *end < Timestamp::MAX).collect()
    }
}
