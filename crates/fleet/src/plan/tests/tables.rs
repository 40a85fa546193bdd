//! What the planner does in each situation, from beginning to end.

use jiff::SignedDuration;
use serde_json::{from_value, json};
use skerry_api::field::FieldErrors;
use skerry_api::skerry::{Loan, Membership, Phase, ScaleDown};

use super::world::{LIFETIME, World};
use crate::plan::*;
use crate::window::Windows;

type Edit = fn(&mut World);
const HOUR: SignedDuration = SignedDuration::from_hours(1);

fn word(step: &Step) -> String {
    let action = match &step.action {
        Action::Enter { phase } => format!("{phase:?}"),
        Action::Join { server: Some(_), .. } => "JoinEtcd".into(),
        Action::Release { server: Some(_) } => "LeaveEtcd".into(),
        action => json!(action)["action"].as_str().unwrap().into(),
    };
    step.host.as_ref().map_or(action.clone(), |host| format!("{host}:{action}"))
}

/// The steps of each plan, with `+` between those that run side by side and without the probes, and then the reasons
/// of what remains.
fn story(mut world: World, edit: Edit) -> String {
    edit(&mut world);
    let mut words = Vec::new();
    loop {
        world.allocate();
        let plan = world.plans().pop().unwrap();
        if plan.steps.is_empty() {
            words.extend(plan.waits.iter().map(|wait| format!("({})", wait.reason)));
            words.dedup();
            return words.join(" ");
        }
        plan.steps.iter().for_each(|step| world.apply(step));
        let is_told = |step: &&Step| !matches!(step.action, Action::Probe | Action::CheckControllers);
        let told = Vec::from_iter(plan.steps.iter().filter(is_told).map(word)).join("+");
        words.extend(Some(told).filter(|told| !told.is_empty()));
        assert!(words.len() < 100, "{words:?}");
    }
}

#[track_caller]
pub fn check(rows: &[((usize, usize), Edit, &str)]) {
    let stories =
        rows.iter().map(|((control_planes, workers), edit, _)| story(World::new(*control_planes, *workers), *edit));
    let wrong = Vec::from_iter(stories.zip(rows).enumerate().filter(|(_, (story, row))| story != row.2));
    assert!(wrong.is_empty(), "{:#?}", Vec::from_iter(wrong.iter().map(|(at, (story, _))| format!("{at}: {story}"))));
}

impl World {
    pub fn scale(&mut self, control_planes: usize, workers: usize) -> &mut Self {
        (self.spec.pools[0].count, self.spec.pools[1].count) = (control_planes, workers);
        self
    }

    pub fn pods(&mut self, name: char) -> &mut Pods {
        self.host(name).node.as_mut().unwrap().pods.as_mut().unwrap()
    }

    pub fn close_windows(&mut self) -> &mut Self {
        let (start, end) = (self.now + LIFETIME * 2, self.now + LIFETIME * 2 + HOUR * 8);
        let window = from_value(json!({"startTime": start, "endTime": end, "recurrence": "FREQ=WEEKLY"})).unwrap();
        self.spec.windows = Some(Windows::parse(&window, "", &mut FieldErrors::default()).unwrap());
        self
    }

    /// New certificates, so many days before the old ones expire.
    fn renew(&mut self, days_left: i32) -> &mut Self {
        self.now += LIFETIME - HOUR * 24 * days_left;
        (self.wanted.expiry, self.wanted.revision) = (Some(self.now + LIFETIME), "renewed".into());
        self
    }

    fn kill(&mut self, names: &str) {
        names.chars().for_each(|name| self.set_power(name, false));
        (self.spec.repair, self.now) = (Some(HOUR), self.now + HOUR);
    }
}

#[test]
fn hosts_join_side_by_side_and_members_of_etcd_one_at_a_time() {
    check(&[
        ((1, 1), |_| {}, ""),
        (
            (0, 0),
            |world| world.scale(3, 2).rollout().bootstrap = Some(Bootstrap::default()),
            "a:Installing+b:Installing+c:Installing+d:Installing+e:Installing \
             a:Bootstrap+b:Preload+c:Preload+d:Join+e:Join b:JoinEtcd c:JoinEtcd+a:Active+d:Active+e:Active b:Active c:Active",
        ),
        ((1, 0), |world| _ = world.scale(1, 2), "b:Installing+c:Installing b:Join+c:Join b:Active+c:Active"),
        ((1, 0), |world| world.scale(1, 1).truth.is_allocated = false, "(Allocating)"),
        ((3, 0), |world| world.scale(5, 0).set_power('b', false), "d:Installing+e:Installing (WaitingForEtcd)"),
        (
            (3, 0),
            |world| {
                world.lost_data.insert("b".into());
                let now = world.now;
                world.host('b').membership.start_over(now);
            },
            "RemoveMember b:JoinEtcd b:Active",
        ),
        (
            (3, 0),
            |world| {
                world.truth.etcd.as_mut().unwrap().members.remove(1);
                world.host('b').membership.installed.as_mut().unwrap().addresses = "there".into();
            },
            "b:Installing b:JoinEtcd b:Active",
        ),
        ((1, 1), |world| world.spec.restore = Some("x".into()), "Restore a:Bootstrap+b:Join a:Active+b:Active"),
    ]);
}

#[test]
fn every_departure_goes_the_same_way() {
    check(&[
        ((1, 2), |world| _ = world.scale(1, 1), "c:Draining c:Evict c:Release"),
        ((3, 0), |world| _ = world.scale(1, 0), "b:Draining+c:Draining b:Evict+c:Evict b:LeaveEtcd c:LeaveEtcd"),
        (
            (1, 1),
            |world| world.host('b').replacement = Some(Replacement::Ordered),
            "c:Installing c:Join b:MarkLeaving b:Draining+c:Active b:Evict b:Release",
        ),
        (
            (1, 0),
            |world| world.host('a').replacement = Some(Replacement::Ordered),
            "b:Installing b:JoinEtcd a:MarkLeaving a:Draining+b:Active a:Evict a:LeaveEtcd",
        ),
        (
            (1, 1),
            |world| {
                let borrowed = world.scale(1, 0).host('b');
                (borrowed.pool, borrowed.membership.is_leaving) = (None, true);
            },
            "b:Draining b:Evict b:Release",
        ),
        ((1, 1), |world| world.scale(1, 0).host('b').role = Role::Plain, "b:Draining b:Release"),
    ]);
}

#[test]
fn a_departure_waits_for_whatever_it_would_harm() {
    check(&[
        ((1, 1), |world| world.scale(1, 0).host('b').membership.volumes = Some("n/data".into()), "(HoldsVolumes)"),
        (
            (1, 1),
            |world| {
                let host = world.scale(1, 0).host('b');
                (host.membership.volumes, host.may_erase_volumes) = (Some("n/data".into()), true);
            },
            "b:Draining b:Evict b:Release",
        ),
        (
            (1, 1),
            |world| {
                let membership = &mut world.scale(1, 0).host('b').membership;
                (membership.volumes, membership.phase) = (Some("n/new".into()), Phase::Draining);
            },
            "b:Active (HoldsVolumes)",
        ),
        ((1, 1), |world| world.host('b').membership.phase = Phase::Draining, "b:Active"),
        ((1, 1), |world| world.scale(1, 0).pods('b').without_controller = Some("n/p".into()), "b:Draining (Draining)"),
        (
            (1, 1),
            |world| {
                let grace = ScaleDown { grace_period_seconds: 60, ..Default::default() };
                world.spec.pools[1].grace = grace.parse("", &mut FieldErrors::default());
                world.scale(1, 0).pods('b').awaited.push("n/p".into());
            },
            "b:Draining (GracePeriod)",
        ),
        ((1, 1), |world| world.scale(1, 0).set_power('a', false), "(Draining)"),
        ((3, 0), |world| world.scale(2, 0).set_power('a', false), "c:Draining c:Evict (WaitingForEtcd)"),
        (
            (1, 1),
            |world| {
                let (lent, membership) = (world.scale(1, 0).host('b'), Membership::default());
                lent.membership.loan = Some(Loan { cluster: "x".into(), application: "y".into(), membership }.into());
                lent.role = Role::Plain;
            },
            "b:Draining (Draining)",
        ),
    ]);
}

#[test]
fn updates_take_one_host_at_a_time_and_the_control_plane_first() {
    check(&[
        (
            (1, 2),
            |world| world.spec.version = "2".into(),
            "BeginUpgrade a:Cordoned a:Evict a:Upgrading a:Restart b:Cordoned b:Evict b:Upgrading b:Restart b:Active \
             c:Cordoned c:Evict c:Upgrading c:Restart c:Active FinishUpgrade",
        ),
        ((1, 0), |world| world.spec.version = "2".into(), "BeginUpgrade a:Restarting a:Restart FinishUpgrade"),
        (
            (1, 1),
            |world| world.wanted.revision = "new".into(),
            "a:Restarting a:Restart b:Restarting b:Restart b:Active",
        ),
        ((1, 1), |world| world.close_windows().wanted.settings = "new".into(), "a:Refresh+b:Refresh"),
        ((1, 1), |world| world.close_windows().spec.version = "2".into(), "(WaitingForWindow)"),
        (
            (1, 1),
            |world| (world.spec.version, world.pods('a').without_controller) = ("2".into(), Some("n/p".into())),
            "BeginUpgrade (Updating)",
        ),
        (
            (3, 1),
            |world| {
                world.wanted.revision = "new".into();
                world.set_power('b', false);
            },
            "d:Restarting d:Restart d:Active (WaitingForEtcd)",
        ),
        ((1, 1), |world| (world.wanted.revision, world.rollout().restarts) = ("new".into(), false), "(SettingsKept)"),
    ]);
}

#[test]
fn etcd_takes_each_step_after_a_snapshot_and_once_every_member_has_taken_the_last() {
    let two_steps: Edit = |world| world.spec.new_components = vec!["3.5".into(), "3.6".into()];
    let round = "BeginUpgrade a:Restarting a:Restart b:Restarting b:Restart c:Restarting c:Restart";
    check(&[
        (
            (1, 0),
            |world| {
                (world.spec.new_components, world.spec.keeps_minors) = (vec!["3.5.40".into()], true);
                let stuck = &mut world.close_windows().host('a').membership;
                (stuck.phase, stuck.installed.as_mut().unwrap().revision) = (Phase::Restarting, "pending".into());
                world.wanted.release = "3.5.39".into();
            },
            "CorrectUpgrade a:Restart",
        ),
        // No release is at fault for a restart that has failed for other settings, so the patch waits for its window.
        (
            (1, 0),
            |world| {
                (world.spec.new_components, world.spec.keeps_minors) = (vec!["3.5.40".into()], true);
                let stuck = &mut world.close_windows().host('a').membership;
                (stuck.phase, stuck.installed.as_mut().unwrap().revision) = (Phase::Restarting, "pending".into());
            },
            "a:Restart (WaitingForWindow)",
        ),
        (
            (3, 0),
            |world| {
                world.spec.new_components = vec!["3.6".into()];
                world.host('c').membership.installed.as_mut().unwrap().release = "3.4".into();
                world.set_power('c', false);
            },
            "(WaitingForEtcd)",
        ),
        ((3, 0), two_steps, &format!("{round} {round}")),
        ((1, 0), |world| world.close_windows().spec.new_components = vec!["3.5".into()], "(WaitingForWindow)"),
    ]);
}

#[test]
fn work_on_the_os_and_another_cpu_policy_take_one_drained_node_at_a_time() {
    fn update_all(world: &mut World) {
        world.truth.hosts.iter_mut().for_each(|host| host.os.update_interval = Some(HOUR));
    }
    check(&[
        (
            (1, 1),
            update_all,
            "a:Cordoned a:Evict a:Upgrading a:UpdateOs b:Cordoned b:Evict b:Upgrading b:UpdateOs b:Active",
        ),
        ((1, 0), update_all, "a:Upgrading a:UpdateOs"),
        (
            (1, 1),
            |world| {
                update_all(world);
                world.host('a').membership.os.updated = Some(world.now - HOUR);
            },
            "b:Cordoned b:Evict b:Upgrading b:UpdateOs b:Active a:Cordoned a:Evict a:Upgrading a:UpdateOs",
        ),
        (
            (1, 1),
            |world| update_all(world.close_windows().renew(100)),
            "a:Restarting a:Restart b:Restarting b:Restart b:Active (WaitingForWindow)",
        ),
        (
            (1, 1),
            |world| {
                update_all(world.close_windows());
                world.host('b').membership.phase = Phase::Cordoned;
            },
            "b:Active (WaitingForWindow)",
        ),
        ((1, 1), |world| update_all(world.close_windows()), "(WaitingForWindow)"),
        (
            (1, 1),
            |world| world.host('b').os.reboots = vec!["1".into()],
            "b:Cordoned b:Evict b:Upgrading b:UpdateOs b:Active",
        ),
        ((1, 1), |world| world.host('b').membership.os.reboots = vec!["1".into()], ""),
        (
            (1, 1),
            |world| {
                let installed = world.host('b').membership.installed.as_mut().unwrap();
                (installed.revision, installed.cpu_policy) = ("old".into(), "static".into());
            },
            "b:Cordoned b:Evict b:Upgrading b:Restart b:Active",
        ),
    ]);
}

#[test]
fn a_host_that_does_not_come_back_from_its_reboot_stops_the_rollout_and_is_not_replaced() {
    let mut world = World::new(1, 2);
    world.truth.hosts.iter_mut().for_each(|host| host.os.arguments = vec!["bad".into()]);
    let now = world.now;
    world.host('b').membership.os.is_pending = true;
    world.host('b').membership.enter(Phase::Rebooting, now);
    world.set_power('b', false);
    (world.spec.repair, world.now) = (Some(HOUR), now + 2 * HOUR);
    let plan = world.plans().pop().unwrap();
    assert_eq!(Vec::from_iter(plan.steps.iter().map(word)), ["b:UpdateOs"]);
    assert_eq!(Vec::from_iter(plan.waits.iter().map(|wait| wait.reason)), ["RebootFailed"]);
}

#[test]
fn certificates_wait_for_less_and_less() {
    check(&[
        ((1, 1), |world| _ = world.close_windows().renew(150), "(WaitingForWindow)"),
        (
            (1, 1),
            |world| _ = world.close_windows().renew(100),
            "a:Restarting a:Restart b:Restarting b:Restart b:Active",
        ),
        ((3, 0), |world| world.renew(100).set_power('c', false), "(WaitingForEtcd)"),
        ((3, 1), |world| world.renew(80).set_power('c', false), "d:Restarting+a:Restart d:Restart+b:Restart d:Active"),
        ((1, 1), |world| world.close_windows().wanted.addresses = "there".into(), "a:Restart+b:Restart"),
    ]);
}

#[test]
fn one_dead_host_is_replaced_at_a_time_and_none_in_a_wider_failure() {
    check(&[
        ((1, 2), |world| world.kill("c"), "c:MarkDead d:Installing c:MarkLeaving+d:Join c:Draining c:Release+d:Active"),
        (
            (3, 0),
            |world| world.kill("c"),
            "c:MarkDead d:Installing c:MarkLeaving c:Draining c:LeaveEtcd d:JoinEtcd d:Active",
        ),
        (
            (1, 2),
            |world| {
                world.kill("c");
                world.host('c').can_be_switched = true;
            },
            "c:PowerCycle",
        ),
        (
            (1, 2),
            |world| {
                world.kill("c");
                let host = world.host('c');
                (host.can_be_switched, host.membership.power_cycled) = (true, host.silent_since);
            },
            "c:MarkDead d:Installing c:MarkLeaving+d:Join c:Draining c:Release+d:Active",
        ),
        ((1, 3), |world| world.kill("cd"), "(RepairHeld)"),
        ((1, 2), |world| world.kill("a"), ""),
        (
            (1, 2),
            |world| {
                world.kill("c");
                world.host('c').is_site_silent = true;
            },
            "(RepairHeld)",
        ),
        (
            (1, 2),
            |world| {
                world.kill("c");
                world.host('c').node.as_mut().unwrap().trouble = None;
            },
            "",
        ),
    ]);
}

#[test]
fn a_forecast_goes_on_into_the_next_window_and_names_what_remains() {
    let mut world = World::new(1, 2);
    world.close_windows().scale(1, 1).spec.version = "2".into();
    world.allocate();
    world.truth.api_answers = true;
    world.host('c').membership.volumes = Some("n/data".into());
    let Plan { steps, waits, .. } = forecast(&world.spec, &world.truth, world.now);
    let restarted = steps.iter().filter(|step| matches!(step.action, Action::Restart { .. }));
    assert_eq!(Vec::from_iter(restarted.map(word)), ["a:Restart", "b:Restart", "c:Restart"]);
    assert_eq!(Vec::from_iter(waits.iter().map(|wait| wait.reason)), ["WaitingForWindow", HOLDS_VOLUMES]);
}
