//! Which hosts each cluster gets.
//!
//! Clusters are placed in groups, and a group gets all the hosts that it lacks or none. Bookings come first, and then
//! the oldest. A claim is provisional until its cluster touches the machine, and each round decides provisional claims
//! afresh. That alone completes or undoes a group after a crash, and replaces a reserved host that has died.
//!
//! A VM's Host is made by its claim, and is the VM's hold on its room and its address for as long as it exists.

mod atlas;
mod bookings;
mod calendar;
mod demand;
mod fit;
mod idle;
mod matching;
mod members;
mod result;
mod round;
mod search;
#[cfg(test)]
mod tests;
mod vms;

use std::collections::BTreeMap;

use atlas::Atlas;
pub use demand::{Demand, Fleet, Group, Lease, VmSlot};
pub use fit::spares;
pub use result::{Allocation, Change, Placement, Turn};
use round::Round;

pub fn allocate(fleet: &Fleet) -> Allocation {
    let atlas = Atlas::new(fleet);
    let (mut round, mut placements, mut queue) = (Round::new(fleet, &atlas), BTreeMap::new(), Vec::new());
    let (bookings, others): (Vec<_>, Vec<_>) =
        groups(fleet.demands).into_iter().partition(|it| bookings::is_booked(it));
    let pending = Vec::from_iter(bookings.iter().filter(|group| round.holds_nothing(group)));
    pending.iter().for_each(|group| round.honour(group));

    for group in bookings.iter().chain(&others) {
        let (is_booked, is_new) = (bookings::is_booked(group), round.holds_nothing(group));
        let from = round.booked_period(group).from;
        let found = if !is_whole(group) {
            vec![Placement::Incomplete; group.len()]
        } else if is_booked && is_new && from > fleet.now {
            round.allocation.next = round.allocation.next.into_iter().chain([from]).min();
            round.book(group)
        } else {
            group.iter().filter(|_| is_booked).for_each(|demand| round.calendar.erase(&demand.id));
            let placement = round.place(group);
            match (&placement, is_new) {
                (Placement::Short { .. }, true) if is_booked => round.honour(group),
                (Placement::Short { .. }, true) if group[0].group.is_some() => queue.push(group),
                _ => {}
            }
            vec![placement; group.len()]
        };
        placements.extend(group.iter().map(|demand| demand.id.clone()).zip(found));
    }

    for (group, position) in queue.into_iter().zip(1..) {
        let place = round.turn(group, position);
        for demand in group {
            if let Some(Placement::Short { turn, .. }) = placements.get_mut(&demand.id) {
                *turn = Some(place);
            }
        }
    }
    round.rest_free_hosts();
    Allocation { placements, ..round.finish() }
}

/// Oldest first.
fn groups(demands: &[Demand]) -> Vec<Vec<&Demand>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for demand in demands {
        let id = demand.group.as_ref().map_or(&demand.id, |group| &group.id);
        groups.entry((&demand.namespace, id)).or_default().push(demand);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups
        .sort_by_cached_key(|group| group.iter().map(|demand| (demand.created, &demand.namespace, &demand.name)).min());
    groups
}

fn is_whole(group: &[&Demand]) -> bool {
    let first = group.first().and_then(|demand| demand.group.as_ref());
    first.is_none_or(|first| {
        first.size == group.len() && group.iter().all(|demand| demand.group.as_ref() == Some(first))
    })
}
