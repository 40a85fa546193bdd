//! Looks ahead: sets hosts aside for bookings, and works out when those who wait will have their turn.

use jiff::{SignedDuration, Timestamp};

use super::calendar::{Entry, MOMENT, Period};
use super::demand::{Demand, Lease};
use super::matching::Need;
use super::result::{Placement, Turn};
use super::round::Round;
use super::search::Found;

/// Each of these takes a search for every lease that ends before its turn.
const ESTIMATED_TURNS: u32 = 20;
/// The ends of leases that are tried for one turn. The last of all is among them.
const TRIED_ENDS: usize = 100;

fn needs<'a>(group: &[&'a Demand]) -> Vec<Need<'a>> {
    group.iter().map(|demand| Need::new(demand)).collect()
}

fn lease(group: &[&Demand]) -> Lease {
    group.first().map(|demand| demand.lease).unwrap_or_default()
}

pub fn is_booked(group: &[&Demand]) -> bool {
    group.iter().all(|demand| demand.booking.is_some()) && lease(group).start.is_some()
}

impl<'a> Round<'a> {
    /// From when a booking is to have its hosts, until its lease ends.
    pub fn booked_period(&self, group: &[&Demand]) -> Period {
        let (lease, now) = (lease(group), self.fleet.now);
        let from = lease.start.and_then(|start| start.checked_sub(self.fleet.booking_lead).ok());
        Period { from: from.unwrap_or(now).max(now), until: lease.end_from(now) }
    }

    /// Sets aside what a booking was given, as far as that can still be had. This comes before any search for more, so
    /// that no booking loses a host to another.
    pub fn honour(&mut self, group: &[&'a Demand]) {
        let found = self.search(self.calendar.outlook_ahead(self.with_slack(group)), &needs(group)).recalling().found;
        self.set_aside(group, found, self.booked_period(group));
    }

    /// A lease starts a moment after the round that let it in, and so may end a moment after a booking's build was to
    /// begin.
    fn with_slack(&self, group: &[&Demand]) -> Period {
        let period = self.booked_period(group);
        let is_new = group.iter().all(|demand| demand.booking.as_ref().is_none_or(|booking| booking.0.is_empty()));
        Period {
            from: period.from + if is_new { SignedDuration::ZERO } else { self.fleet.booking_lead / 10 },
            ..period
        }
    }

    /// Makes up for what a booking lacks, and gives each of its Clusters a placement.
    pub fn book(&mut self, group: &[&'a Demand]) -> Vec<Placement> {
        group.iter().for_each(|demand| self.calendar.erase(&demand.id));
        let (outlook, period) = (self.calendar.outlook_ahead(self.with_slack(group)), self.booked_period(group));
        match self.find(&outlook, &needs(group)) {
            Ok(found) => {
                let booked = |demand: &&Demand| Placement::Booked(found.booking_of(self.atlas, &demand.id));
                let placements = group.iter().map(booked).collect();
                self.set_aside(group, found, period);
                placements
            }
            Err(lack) => {
                let (why, lead) = (lack.explain(self.atlas, &outlook, group.len() > 1), self.fleet.booking_lead);
                let fits_from = self.first_fit(group, period.from, lead).map(|(period, _)| period.from + lead);
                self.honour(group);
                vec![Placement::Unbooked { why, fits_from }; group.len()]
            }
        }
    }

    /// The turn of the request at `position` in the queue. Those after it have to reckon with it.
    pub fn turn(&mut self, group: &[&'a Demand], position: u32) -> Turn {
        let now = self.fleet.now;
        let fit = (position <= ESTIMATED_TURNS).then(|| self.first_fit(group, now, SignedDuration::ZERO)).flatten();
        let expected = fit.map(|(period, found)| {
            // What it will get is held back for it from now on.
            self.set_aside(group, found, Period { from: now, ..period });
            period.from
        });
        Turn { position, expected: expected.filter(|time| *time > now + MOMENT) }
    }

    /// The first period after `after` in which the group fits, with `lead` before its lease.
    fn first_fit(&self, group: &[&'a Demand], after: Timestamp, lead: SignedDuration) -> Option<(Period, Found<'a>)> {
        let (mut ends, needs) = (self.calendar.ends(after), needs(group));
        let fit = |from: Timestamp| {
            let period =
                Period { from, until: Lease { start: None, ..lease(group) }.end_from(from.checked_add(lead).ok()?) };
            Some((period, self.search(self.calendar.outlook_ahead(period), &needs).complete().ok()?))
        };
        let last = fit(ends.pop_last()?)?;
        Some(ends.into_iter().take(TRIED_ENDS - 1).find_map(fit).unwrap_or(last))
    }

    fn set_aside(&mut self, group: &[&'a Demand], Found { servers, vms }: Found<'a>, period: Period) {
        for demand in group {
            let own = servers.iter().filter(|(_, claim)| claim.id == demand.id);
            self.calendar.servers.extend(own.map(|(host, _)| Entry { cluster: &demand.id, period, what: *host }));
        }
        self.calendar.vms.extend(vms.into_iter().map(|vm| Entry { cluster: &vm.demand.id, period, what: vm }));
    }
}
