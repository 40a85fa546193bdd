//! Nodes that sleep and wake. The control plane is a, and the workers have switches unless a row says otherwise.

use jiff::SignedDuration;
use skerry_api::skerry::{Phase, ScaleDown};

use super::tables::check;
use super::world::{LIFETIME, WORKERS, World};
use crate::plan::*;

const HOUR: SignedDuration = SignedDuration::from_hours(1);
const SLEEP: &str = "c:Emptying c:Evict c:Empty c:Sleep";

impl World {
    /// Its autoscaler needs all workers but these.
    pub fn autoscale(&mut self, min: usize, unneeded: &str) -> &mut Self {
        self.spec.pools[1].autoscale = Some(min..=3);
        self.truth.hosts.iter_mut().for_each(|host| host.can_be_switched = true);
        let need = |host: &HostState| {
            (host.name.clone(), Need { is_needed: !unneeded.contains(&host.name), ..Need::default() })
        };
        self.truth.needs =
            Needs { is_current: true, nodes: self.truth.hosts.iter().map(need).collect(), ..Needs::default() };
        self
    }

    fn in_phase(&mut self, name: char, phase: Phase) -> &mut Self {
        let now = self.now;
        self.host(name).membership.enter(phase, now);
        self
    }

    fn asleep(&mut self, name: char) -> &mut Self {
        self.autoscale(1, &name.to_string()).in_phase(name, Phase::Empty).pods(name).count = 0;
        let action = Action::Sleep { reason: String::new(), until: None };
        self.apply(&Step { host: Some(name.into()), action, message: String::new() });
        self
    }

    fn fails_to_wake(&mut self, name: char) -> &mut Self {
        self.asleep(name).in_phase(name, Phase::Waking).host(name).wake_failure = Some("it is dead".into());
        self
    }
}

#[test]
fn a_node_that_is_not_needed_is_drained_and_switched_off_or_given_back() {
    check(&[
        ((1, 2), |world| _ = world.autoscale(1, "c"), SLEEP),
        ((1, 2), |world| _ = world.autoscale(0, "bc"), &format!("{} {SLEEP}", SLEEP.replace("c:", "b:"))),
        ((1, 2), |world| _ = world.autoscale(1, "bc"), &SLEEP.replace("c:", "b:")),
        (
            (1, 2),
            |world| world.autoscale(1, "b").host('b').can_be_switched = false,
            "b:Emptying b:Evict b:Empty b:Resize b:Draining b:Release",
        ),
        (
            (1, 1),
            |world| _ = world.autoscale(1, "").truth.needs.claims.insert(WORKERS.into(), String::new()),
            "Resize c:Installing c:Join+Resize d:Installing d:Join c:Active d:Active",
        ),
    ]);
}

#[test]
fn nothing_sleeps_on_an_old_answer_beyond_the_bounds_or_with_data() {
    check(&[
        ((1, 2), |world| world.autoscale(1, "c").truth.needs.is_current = false, ""),
        ((1, 2), |world| world.autoscale(1, "c").in_phase('c', Phase::Emptying).truth.needs.is_current = false, ""),
        ((1, 2), |world| world.autoscale(1, "c").in_phase('c', Phase::Empty).set_power('a', false), ""),
        ((1, 2), |world| _ = world.autoscale(2, "c"), ""),
        ((1, 2), |world| _ = world.autoscale(0, "a"), ""),
        ((1, 2), |world| world.autoscale(1, "c").spec.pools[1].autoscale = None, ""),
        ((1, 2), |world| world.autoscale(1, "c").host('c').membership.volumes = Some("n/data".into()), ""),
        ((1, 2), |world| world.autoscale(1, "c").host('c').stays_on = Some("it is a bastion"), ""),
        // The other worker is dead, so it does not count toward the min.
        ((1, 2), |world| world.autoscale(1, "c").set_power('b', false), ""),
    ]);
}

#[test]
fn a_host_that_is_merely_wanted_holds_up_no_spare_and_a_grace_period_is_kept() {
    let mut world = World::new(3, 1);
    world.autoscale(1, "").truth.needs.claims.insert(WORKERS.into(), String::new());
    world.spec.pools[1].count = 2;
    let resizes = |world: &World| {
        let steps = world.plans().pop().unwrap().steps.into_iter();
        Vec::from_iter(
            steps.filter_map(|it| if let Action::Resize { size, .. } = it.action { Some(size) } else { None }),
        )
    };
    assert!(resizes(&world).is_empty());
    world.host('b').replacement = Some(Replacement::Ordered);
    assert_eq!(resizes(&world), [1]);
    world.spec.pools[1].count = 1;
    assert!(resizes(&world).is_empty());

    let with_grace = |world: &mut World| {
        let scale_down = ScaleDown { grace_period_seconds: 3600, ..ScaleDown::default() };
        world.autoscale(1, "c").spec.pools[1].grace = scale_down.parse("", &mut Default::default());
        world.pods('c').awaited = vec!["n/call".into()];
    };
    check(&[((1, 2), with_grace, "c:Emptying")]);
}

#[test]
fn a_drain_is_called_off_when_the_node_is_needed_after_all() {
    check(&[
        ((1, 2), |world| _ = world.autoscale(1, "").in_phase('c', Phase::Emptying), "c:Active"),
        ((1, 2), |world| _ = world.autoscale(2, "c").in_phase('c', Phase::Empty), "c:Active"),
        (
            (1, 2),
            |world| {
                world.autoscale(1, "c").in_phase('c', Phase::Empty).host('c').membership.volumes = Some("n/data".into())
            },
            "c:Active",
        ),
        (
            (1, 2),
            |world| {
                world.autoscale(1, "c").in_phase('c', Phase::Emptying).now += HOUR;
                world.truth.needs.is_current = false;
            },
            "c:Active",
        ),
    ]);
}

#[test]
fn a_node_wakes_when_it_is_needed_and_whenever_nobody_could_say_so() {
    const WAKE: &str = "c:Waking c:Active";
    check(&[
        ((1, 2), |world| _ = world.asleep('c'), ""),
        ((1, 2), |world| world.asleep('c').autoscale(1, "").truth.needs.is_current = false, WAKE),
        ((1, 2), |world| _ = world.asleep('c').autoscale(2, "c"), WAKE),
        ((1, 2), |world| world.asleep('c').spec.pools[1].autoscale = None, WAKE),
        ((1, 2), |world| world.asleep('c').truth.needs.is_silent = true, "c:Waking c:Active (AutoscalerDown)"),
        ((1, 2), |world| world.asleep('c').set_power('b', false), WAKE),
        ((1, 2), |world| world.asleep('c').host('c').stays_on = Some("it has become a bastion"), WAKE),
        (
            (1, 2),
            |world| {
                let now = world.asleep('c').now;
                world.host('c').sleep.as_mut().unwrap().until = Some(now);
                world.set_power('a', false);
            },
            "c:Waking",
        ),
        ((1, 3), |world| _ = world.asleep('d').fails_to_wake('c').autoscale(2, "d"), "d:Waking d:Active (WakeFailed)"),
        ((1, 2), |world| _ = world.asleep('c').scale(1, 1), "c:Draining c:Release"),
    ]);
}

#[test]
fn a_sleeping_node_holds_up_no_upgrade_and_catches_up_before_it_takes_pods() {
    const CATCH_UP: &str = "c:Waking c:Restart c:Active";
    check(&[
        // The last node that is awake has one woken for its pods.
        (
            (1, 3),
            |world| world.asleep('c').asleep('d').autoscale(1, "cd").spec.version = "2".into(),
            "BeginUpgrade a:Cordoned a:Evict a:Upgrading a:Restart b:Cordoned c:Waking c:Restart c:Active b:Evict b:Upgrading \
             b:Restart b:Active c:Emptying+FinishUpgrade c:Evict c:Empty c:Sleep",
        ),
        (
            (1, 2),
            |world| {
                world
                    .asleep('c')
                    .autoscale(1, "")
                    .close_windows()
                    .host('c')
                    .membership
                    .installed
                    .as_mut()
                    .unwrap()
                    .version = "0".into()
            },
            CATCH_UP,
        ),
        (
            (1, 2),
            |world| {
                let past = world.now - LIFETIME;
                let installed = world.asleep('c').autoscale(1, "").host('c').membership.installed.as_mut().unwrap();
                (installed.expiry, installed.revision) = (Some(past), "old".into());
            },
            CATCH_UP,
        ),
        (
            (1, 2),
            |world| world.asleep('c').autoscale(1, "").host('c').os.update_interval = Some(HOUR),
            "c:Waking c:Upgrading c:UpdateOs c:Active",
        ),
    ]);
}
