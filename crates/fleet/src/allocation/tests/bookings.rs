//! Times are whole hours, and a booking gets its hosts one hour before its start.

use jiff::{SignedDuration, Timestamp};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use skerry_api::skerry::Booking;

use super::vms::vms;
use super::world::{LEAD, World};
use crate::allocation::{Demand, Lease, Placement, Turn};

fn hour(number: i64) -> Timestamp {
    Timestamp::from_second(number * 3600).unwrap()
}

fn servers(count: u32) -> Value {
    json!({"pools": [{"name": "p", "count": count}]})
}

impl World {
    fn last(&mut self) -> &mut Demand {
        self.demands.last_mut().unwrap()
    }

    /// A request for so many hours, or with 0 for good.
    fn ask(mut self, name: &str, spec: Value, hours: i64) -> Self {
        self = self.cluster(&format!("{name}/"), spec);
        self.last().lease.duration = (hours > 0).then(|| SignedDuration::from_hours(hours));
        self
    }

    /// Keeps the booking if it fits, and otherwise gives the first start at which it would.
    fn book(&mut self, name: &str, spec: Value, start: i64, hours: i64) -> Result<(), Option<Timestamp>> {
        *self = std::mem::take(self).ask(name, spec, hours);
        (self.last().lease.start, self.last().booking) = (Some(hour(start)), Some(Booking::default()));
        match self.allocate().placements.remove(&format!("{name}/")).unwrap() {
            Placement::Booked(booking) => self.last().booking = Some(booking),
            Placement::Unbooked { fits_from, .. } => {
                self.demands.pop();
                return Err(fits_from);
            }
            other => panic!("{other:?}"),
        }
        Ok(())
    }

    /// Ends the leases that are due, gives out hosts, and starts the leases of those that have got them.
    fn at(mut self, time: i64) -> Self {
        self.now = hour(time);
        let ended = self.demands.iter().filter(|it| it.lease.end().is_some_and(|end| end <= self.now));
        self = Vec::from_iter(ended.map(|it| it.name.clone())).iter().fold(self, |world, name| world.without(name));
        self.step();
        self = self.built();
        for index in 0..self.demands.len() {
            if !self.held(&self.demands[index].id).is_empty() {
                self.demands[index].lease.start.get_or_insert(self.now);
            }
        }
        self
    }

    fn turn(&self, name: &str) -> Option<(u32, Option<Timestamp>)> {
        match self.allocate().placements[name] {
            Placement::Short { turn: Some(Turn { position, expected }), .. } => Some((position, expected)),
            _ => None,
        }
    }
}

#[test]
fn a_booking_holds_nothing_until_it_is_due_and_only_leases_that_end_in_time_get_its_hosts() {
    let mut world = World::default().hosts("a b");
    world.book("class", servers(2), 10, 2).unwrap();
    assert_eq!(world.allocate().next, Some(hour(9)));
    let world = world.ask("endless", servers(1), 0).ask("long", servers(1), 10).ask("short", servers(1), 9).at(0);
    assert_eq!(["class/", "endless/", "long/", "short/"].map(|it| world.held(it)), ["", "", "", "a"]);
    assert!(world.shortfall("long/").contains("booked before this lease would end"), "{}", world.shortfall("long/"));
    let world = world.at(9);
    assert_eq!(world.held("class/"), "a b");
    let world = world.at(12);
    assert_eq!(["endless/", "long/"].map(|it| world.held(it)), ["a", "b"]);
}

#[test]
fn a_booking_and_a_place_in_the_queue_hold_while_an_ended_lease_is_yet_to_release_its_hosts() {
    let leased = || World::default().hosts("a b").ask("brief", servers(1), 1).at(0);
    let mut world = leased();
    world.book("class", servers(2), 10, 2).unwrap();
    let placement = world.ending("brief/").allocate().placements.remove("class/");
    assert!(matches!(placement, Some(Placement::Booked(_))), "{placement:?}");

    let world = leased().ask("large", servers(2), 1).ask("small", servers(1), 5).ending("brief/").settled();
    assert_eq!(["large/", "small/"].map(|it| world.held(it)), ["", ""]);
    assert_eq!(world.without("brief/").settled().held("large/"), "a b");
}

#[test]
fn a_booking_that_does_not_fit_is_given_the_first_start_at_which_it_does() {
    for (count, start, hours, expected) in [
        (1, 2, 2, Ok(())),
        (2, 2, 2, Err(Some(hour(6)))),
        (2, 6, 3, Ok(())),
        (2, 6, 4, Err(Some(hour(13)))),
        (2, 13, 0, Ok(())),
        (3, 50, 1, Err(None)),
    ] {
        let fleets = [
            (World::default().hosts("a b"), servers as fn(u32) -> Value),
            (World::default().hypervisor("h", "", 2, 50), |it| vms(it, json!({}))),
        ];
        for (world, spec) in fleets {
            let mut world = world.ask("running", spec(1), 5).at(0);
            world.book("earlier", spec(1), 10, 2).unwrap();
            assert_eq!(world.book("new", spec(count), start, hours), expected, "{count} at {start} for {hours}");
        }
    }
}

#[test]
fn a_booked_host_that_dies_is_made_up_for_by_one_that_no_other_booking_has() {
    let mut world = World::default().hosts("a b c");
    world.book("first", servers(1), 10, 2).unwrap();
    world.book("second", servers(1), 10, 2).unwrap();
    world.hosts[0] = World::default().host("a", "ready=False").hosts.remove(0);
    let world = world.at(9);
    assert_eq!(["first/", "second/"].map(|it| world.held(it)), ["c", "b"]);
}

#[test]
fn those_who_wait_are_told_their_place_and_their_start() {
    let world = World::default().hosts("a b").ask("one", servers(1), 3).ask("two", servers(1), 5).at(0);
    let world = world.ask("both", servers(2), 2).ask("next", servers(1), 4).ask("never", servers(3), 1);
    let expected = [Some((1, Some(hour(5)))), Some((2, Some(hour(7)))), Some((3, None))];
    assert_eq!(["both/", "next/", "never/"].map(|it| world.turn(it)), expected);
    assert_eq!(world.turn("one/"), None);
    let world = world.at(3).at(5);
    assert_eq!(world.held("both/"), "a b");
    assert_eq!(world.at(7).held("next/"), "a");
}

#[test]
fn a_request_that_is_short_enough_to_slip_in_is_not_promised_hosts_that_are_held_back() {
    let world = World::default().hosts("a b").ask("one", servers(1), 5).at(0).ask("both", servers(2), 2).ask(
        "brief",
        servers(1),
        1,
    );
    assert_eq!(world.turn("brief/"), Some((2, Some(hour(7)))));
    assert_eq!(world.at(5).at(7).held("brief/"), "a");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    #[test]
    fn every_booking_that_is_accepted_has_its_hosts_in_time_whoever_asks_in_between(
        are_vms in any::<bool>(),
        requests in prop::collection::vec((1..4u32, prop::option::of(2..9i64), 0..6i64), 1..14),
    ) {
        let fleet = World::default();
        let mut world = if are_vms { fleet.hypervisor("g", "", 3, 50).hypervisor("h", "", 2, 53) } else { fleet.hosts("a b c d") };
        for time in 0..24 {
            if let Some(&(count, ahead, hours)) = requests.get(time as usize) {
                let (name, spec) = (format!("r{time}"), if are_vms { vms(count, json!({})) } else { servers(count) });
                match ahead {
                    Some(ahead) => drop(world.book(&name, spec, time + ahead, hours)),
                    None => world = world.ask(&name, spec, hours),
                }
            }
            world = world.at(time);
            for demand in world.demands.iter().filter(|demand| demand.booking.is_some()) {
                let Lease { start, .. } = demand.lease;
                let wanted = if start.unwrap() - LEAD <= world.now { demand.pools[0].count() } else { 0 };
                prop_assert_eq!(world.held(&demand.id).split_whitespace().count(), wanted as usize, "{} at {}", demand.id, time);
            }
            world = world.at(time + 1);
        }
    }
}
