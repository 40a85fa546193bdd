//! Free hosts that sleep. Each has been Ready since the start of 2026.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use serde_json::{Value, from_value, json};
use skerry_api::keys::annotation;
use skerry_api::skerry::{Booking, Membership, Phase};

use super::world::{LEAD, World};

const HOUR: SignedDuration = SignedDuration::from_hours(1);

fn start() -> Timestamp {
    "2026-01-01T00:00:00Z".parse().unwrap()
}

/// Two hours on, where hosts sleep after one.
fn fleet(switches: &[(&str, Value)]) -> World {
    let mut world = World { now: start() + HOUR * 2, sleep_after: Some(HOUR), ..World::default() };
    for (name, power) in switches {
        world = world.host(name, "");
        let host = Arc::make_mut(world.hosts.last_mut().unwrap());
        (host.spec.power, host.status.as_mut().unwrap().reachable) = (from_value(power.clone()).unwrap(), true);
    }
    world
}

fn bmc() -> Value {
    json!({"ipmi": {"address": "bmc", "secretRef": {"name": "bmc"}}})
}

/// The hosts that a round puts to sleep, and with a `+` those that it wakes.
fn switched(world: &World) -> String {
    let sleeps = world.allocate().sleeps;
    Vec::from_iter(sleeps.iter().map(|(name, it)| format!("{}{name}", if it.called.is_some() { "+" } else { "" })))
        .join(" ")
}

#[test]
fn a_free_host_sleeps_only_if_asked_to_after_its_time_and_if_no_other_depends_on_it() {
    let plain = || fleet(&[("a", bmc()), ("b", json!(null))]);
    let (wake_on_lan, via_a) = (|| json!({"wakeOnLan": {}}), json!({"wakeOnLan": {}, "via": "a"}));
    let freed = format!(r#"{{"idleSince": "{}"}}"#, start() + HOUR * 2);
    for (world, expected) in [
        (plain(), "a"),
        (World { sleep_after: None, ..plain() }, ""),
        (World { now: start(), ..plain() }, ""),
        (plain().annotated("a", annotation::SLEEP_RECORD, &freed), ""),
        (plain().annotated("a", annotation::PAUSED, "true"), ""),
        (plain().plain("c", 2), ""),
        (plain().host("c", "via=a"), ""),
        (fleet(&[("a", bmc()), ("b", via_a)]), "b"),
        (fleet(&[("a", bmc()), ("b", wake_on_lan()), ("c", wake_on_lan())]), "b c"),
        (fleet(&[("a", wake_on_lan()), ("b", json!(null))]), "a"),
        (plain().annotated("a", annotation::SLEEP, "{}"), ""),
        (World { sleep_after: None, ..plain() }.annotated("a", annotation::SLEEP, "{}"), "+a"),
    ] {
        assert_eq!(
            switched(&world),
            expected,
            "{:?}",
            world.hosts.iter().map(|it| it.annotations()).collect::<Vec<_>>()
        );
    }
    assert_eq!(World { now: start(), ..plain() }.allocate().next, Some(start() + HOUR));
}

#[test]
fn a_booked_host_sleeps_until_it_has_to_boot_for_its_booking() {
    let mut world =
        fleet(&[("a", bmc())]).annotated("a", annotation::SLEEP_RECORD, r#"{"wakeSeconds": [120]}"#).plain("r/", 1);
    let begins = world.now + HOUR * 10;
    (world.demands[0].lease.start, world.demands[0].booking) = (Some(begins), Some(Booking::default()));
    let (sleep, until) = (world.allocate().sleeps.remove("a").unwrap(), begins - LEAD - SignedDuration::from_mins(2));
    assert_eq!(sleep.until, Some(until));

    world.now = until - HOUR / 2;
    assert_eq!(switched(&world), "", "it would have to wake too soon");
    world = world.annotated("a", annotation::SLEEP, &sleep.to_annotation().unwrap());
    assert_eq!((switched(&world), world.allocate().next), (String::new(), Some(until)));
    world.now = until;
    assert_eq!(switched(&world), "+a");
}

#[test]
fn a_pool_that_shrinks_gives_up_the_host_that_was_emptied_for_that_and_then_one_that_sleeps() {
    let mut world = World::default().hosts("a b c d").pools(1, "p=3").built();
    for (index, phase) in [(1, Phase::Empty), (2, Phase::Asleep)] {
        Membership { phase, ..Membership::default() }.write(Arc::make_mut(&mut world.hosts[index]));
    }
    let world = world.pools(1, "p=2").settled();
    assert_eq!(world.layout(), "-p p p");
    assert_eq!(world.pools(1, "p=1").settled().layout(), "-p -p p");
}
