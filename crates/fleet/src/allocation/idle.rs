//! Puts free hosts to sleep, and wakes them ahead of their bookings. One that is claimed wakes by itself.

use std::collections::{HashMap, HashSet};

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::keys;
use skerry_api::skerry::{Host, Sleep};

use super::round::Round;
use crate::switches::Switches;

const REASON: &str = "no cluster holds it";

impl Round<'_> {
    /// For the hosts that this round leaves free.
    pub fn rest_free_hosts(&mut self) {
        let (fleet, now) = (self.fleet, self.fleet.now);
        if fleet.sleep_after.is_none() && !fleet.hosts.iter().any(|host| host.sleeps()) {
            return;
        }
        let (switches, booked) = (Switches::of(fleet.hosts), self.booked_from());
        for (index, host) in fleet.hosts.iter().enumerate() {
            let name = host.name_any();
            let is_free = host.claim().is_none() && !self.allocation.changes.contains_key(&name);
            if !is_free || host.spec.power.is_none() || keys::is_paused(&**host) {
                continue;
            }
            let until = booked.get(&index).map(|from| *from - host.sleep_record().boot_time());
            let may_rest = !self.atlas.runs_vms(host) && !host.spec.unschedulable && !keys::is_deleting(&**host);
            let after = fleet.sleep_after.filter(|_| may_rest && switches.keeps_on(host).is_none());
            let (wanted, next) = match (host.sleep(), after) {
                (Some(sleep), _) if sleep.called.is_some() => (None, None),
                (Some(sleep), Some(_)) if until.is_none_or(|until| until > now) => {
                    (Some(Sleep { until, ..sleep.clone() }).filter(|wanted| *wanted != sleep), until)
                }
                (Some(sleep), _) => (Some(Sleep { called: Some(now), ..sleep }), None),
                (None, Some(after)) if is_idle(host) && until.is_none_or(|until| until > now + after) => {
                    let due = bedtime(host, after);
                    ((due <= now).then(|| Sleep { reason: REASON.into(), until, ..Sleep::default() }), Some(due))
                }
                (None, _) => (None, None),
            };
            self.allocation.sleeps.extend(wanted.map(|sleep| (name, sleep)));
            self.allocation.next = self.allocation.next.into_iter().chain(next.filter(|next| *next > now)).min();
        }
    }

    /// When each host is next to be claimed for a booking, by its index.
    fn booked_from(&self) -> HashMap<usize, Timestamp> {
        let bookings = self.fleet.demands.iter().filter(|demand| demand.booking.is_some());
        let (bookings, mut from) = (HashSet::<_>::from_iter(bookings.map(|it| it.id.as_str())), HashMap::new());
        for entry in self.calendar.servers.iter().filter(|entry| bookings.contains(entry.cluster)) {
            let first = from.entry(entry.what).or_insert(entry.period.from);
            *first = entry.period.from.min(*first);
        }
        from
    }
}

fn is_idle(host: &Host) -> bool {
    host.standing().is_ready() && host.is_reachable() && !host.is_being_switched()
}

fn bedtime(host: &Host, after: SignedDuration) -> Timestamp {
    let ready_since = condition::find(host.conditions(), READY).map(|ready| ready.last_transition_time.0);
    let idle_since = ready_since.max(host.sleep_record().idle_since).unwrap_or(Timestamp::MAX);
    idle_since.checked_add(after).unwrap_or(Timestamp::MAX)
}
