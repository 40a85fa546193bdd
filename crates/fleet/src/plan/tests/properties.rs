//! What holds after any sequence of edits, failures of hosts and restarts of the operator.

use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use skerry_api::skerry::Phase;

use super::world::World;
use crate::plan::*;

#[derive(Clone, Debug)]
enum Event {
    ControlPlanes(usize),
    Workers(usize),
    Upgrade,
    ChangeSettings,
    Repair(bool),
    Replace(Index),
    AddVolume(Index),
    AllowErasing(Index),
    Power(Index, bool),
    Reinstall(Index),
    Restore,
    /// The workers that the autoscaler does not need, and whether that answers the hosts as they stand.
    Autoscale(usize, String, bool),
    Minutes(i64),
    /// The operator stops midway: each step of the plan is done, half done or not begun.
    Reconcile(u64),
}

fn event() -> impl Strategy<Value = Event> {
    prop_oneof![
        2 => prop::sample::select(&[1, 3, 5][..]).prop_map(Event::ControlPlanes),
        2 => (0..4usize).prop_map(Event::Workers),
        1 => Just(Event::Upgrade),
        1 => Just(Event::ChangeSettings),
        1 => any::<bool>().prop_map(Event::Repair),
        1 => any::<Index>().prop_map(Event::Replace),
        1 => any::<Index>().prop_map(Event::AddVolume),
        1 => any::<Index>().prop_map(Event::AllowErasing),
        3 => any::<(Index, bool)>().prop_map(|(host, is_on)| Event::Power(host, is_on)),
        1 => any::<Index>().prop_map(Event::Reinstall),
        1 => Just(Event::Restore),
        4 => (0..2usize, "[b-k]{0,6}", any::<bool>()).prop_map(|(min, hosts, is_current)| Event::Autoscale(min, hosts, is_current)),
        2 => (1..20i64).prop_map(Event::Minutes),
        30 => any::<u64>().prop_map(Event::Reconcile),
    ]
}

impl World {
    fn pick(&self, index: &Index) -> char {
        index.get(&self.truth.hosts).name.chars().next().unwrap()
    }

    fn undergo(&mut self, event: &Event) {
        match event {
            Event::ControlPlanes(count) => self.spec.pools[0].count = *count,
            Event::Workers(count) => self.spec.pools[1].count = *count,
            // The next version is refused until the last has arrived.
            Event::Upgrade if self.rollout().upgrade_from.is_none() => {
                self.spec.version = format!("{}+", self.rollout().version)
            }
            Event::Upgrade => {}
            Event::ChangeSettings => self.wanted.revision += "+",
            Event::Repair(is_on) => self.spec.repair = is_on.then_some(SignedDuration::from_mins(5)),
            Event::Replace(index) => _ = self.host(self.pick(index)).replacement.get_or_insert(Replacement::Ordered),
            Event::AddVolume(index) => {
                let host = self.host(self.pick(index));
                host.membership.volumes = host.node.is_some().then(|| "n/data".into());
            }
            Event::AllowErasing(index) => self.host(self.pick(index)).may_erase_volumes = true,
            Event::Power(index, is_on) => self.set_power(self.pick(index), *is_on),
            Event::Reinstall(index) => self.reinstall(self.pick(index)),
            Event::Restore => self.spec.restore = Some("latest".into()),
            Event::Autoscale(min, hosts, is_current) => {
                self.autoscale(*min, hosts).truth.needs.is_current = *is_current
            }
            Event::Minutes(minutes) => self.now += SignedDuration::from_mins(*minutes),
            Event::Reconcile(fates) => _ = self.reconcile(*fates),
        }
        self.truth.hosts.retain(|host| host.membership.is_touched() || host.replacement.is_none());
        self.allocate();
    }

    /// Only where etcd can bear it, whatever is under way. Otherwise it takes a snapshot to go on.
    fn reinstall(&mut self, name: char) {
        let (now, can_bear) = (self.now, self.lost_data.is_empty() && self.etcd().voters().count() >= 3);
        let host = self.host(name);
        if host.phase() == Phase::Active && (can_bear || host.role == Role::Worker) {
            host.membership.start_over(now);
            (host.node, host.membership.volumes) = (None, None);
            let lost = (host.role == Role::ControlPlane).then(|| name.into());
            self.lost_data.extend(lost);
        }
    }

    /// Two bits of `fates` tell what becomes of each step. With none set, all are done.
    fn reconcile(&mut self, fates: u64) -> Plan {
        let mut plans = self.plans();
        plans.iter().for_each(|plan| self.check(plan));
        let plan = plans.pop().unwrap();
        for (at, step) in plan.steps.iter().enumerate() {
            match (fates >> (2 * at % 64)) & 3 {
                0 | 1 => self.apply(step),
                2 => self.apply_half(step),
                _ => {}
            }
        }
        assert!(self.truth.hosts.iter().filter(|host| host.phase().is_updating()).count() <= 1);
        plan
    }

    fn check(&self, plan: &Plan) {
        let mut voters = Vec::from_iter(self.etcd().voters().map(|member| (member.clone(), self.is_up(member))));
        let mut has_restart = false;
        for Step { host, action, .. } in &plan.steps {
            let Some(host) = host.as_ref().and_then(|name| self.truth.host(name)) else {
                voters.retain(|(member, _)| !matches!(action, Action::RemoveMember { id, .. } if *id == member.id));
                continue;
            };
            let running = host.node.as_ref().filter(|_| host.is_reachable).and_then(|node| node.pods.as_ref());
            let has_pods = running.is_some_and(|pods| pods.count > 0);
            match action {
                Action::Evict => assert!(host.phase().is_cordoned(), "{host:?} is drained without a cordon"),
                Action::Enter { phase: Phase::Upgrading } => assert!(!has_pods, "{host:?} is upgraded under its pods"),
                Action::Sleep { .. } => {
                    assert!(host.role == Role::Worker && self.truth.needs.is_current, "{host:?} sleeps unasked");
                    let is_bare = !has_pods && host.membership.volumes.is_none();
                    assert!(is_bare || host.phase() == Phase::Asleep, "{host:?} is switched off with pods or data");
                }
                Action::Enter { phase: Phase::Restarting } => {
                    assert!(!self.truth.is_behind(host) || self.truth.nodes().count() == 1, "{host:?} skips its drain");
                }
                Action::Release { server } => {
                    assert!(host.phase() == Phase::Draining && !has_pods, "{host:?} is wiped undrained");
                    assert!(server.is_some() || self.etcd().member_at(host.address).is_none(), "{host:?} is in etcd");
                    voters.retain(|(member, _)| member.name != host.name);
                }
                Action::Join { version, .. } | Action::Restart { version } => {
                    let is_upgrade = host.membership.installed.as_ref().is_some_and(|has| has.version != *version);
                    assert!(
                        !is_upgrade || host.phase().is_updating() || host.phase() == Phase::Waking,
                        "{host:?} is upgraded out of turn"
                    );
                    let servers = self.truth.control_planes().filter(|other| other.phase().is_serving());
                    let oldest =
                        servers.filter_map(|other| other.membership.installed.as_ref()).map(|has| &has.version).min();
                    let is_new = is_upgrade || host.membership.installed.is_none();
                    let overtakes =
                        host.role == Role::Worker && is_new && oldest.is_some_and(|oldest| version > oldest);
                    let adds_member = host.role == Role::ControlPlane && self.etcd().member_at(host.address).is_none();
                    assert!(
                        !adds_member || self.etcd().voters().all(|voter| self.is_up(voter)),
                        "{host:?} joins too soon"
                    );
                    assert!(!overtakes, "{host:?} overtakes an API server");
                    for (_, is_up) in voters.iter_mut().filter(|(member, _)| member.name == host.name) {
                        (has_restart, *is_up) = (true, false);
                    }
                }
                _ => {}
            }
            let is_held = host.membership.volumes.is_some() && !host.may_erase_volumes;
            let takes_data = matches!(action, Action::Release { .. })
                || (*action == Action::Evict && host.phase() == Phase::Draining);
            assert!(!(is_held && takes_data), "{host:?} loses its volumes");
        }
        // With fewer than three voters, a restart costs seconds of the API whenever it comes.
        let up = voters.iter().filter(|(_, is_up)| *is_up).count();
        let is_unavoidable = has_restart && voters.len() < 3 && up + 1 == voters.len();
        assert!(2 * up > voters.len() || is_unavoidable || !self.has_quorum(), "{:?} risks quorum", plan.steps);
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 400, rng_seed: RngSeed::Fixed(18), failure_persistence: None, ..Default::default() })]

    #[test]
    fn nothing_is_wiped_undrained_or_held_quorum_is_never_risked_and_the_plan_ends_empty(
        control_planes in prop::sample::select(&[1, 3, 5][..]),
        workers in 0..3usize,
        events in prop::collection::vec(event(), 0..80),
    ) {
        let mut world = World::new(control_planes, workers);
        events.iter().for_each(|event| world.undergo(event));

        world.spec.pools[1].autoscale = None;
        let names = Vec::from_iter(world.truth.hosts.iter().flat_map(|host| host.name.chars()));
        names.into_iter().for_each(|name| world.set_power(name, true));
        let settles = (0..400).any(|_| {
            world.truth.hosts.iter_mut().for_each(|host| host.may_erase_volumes = true);
            world.allocate();
            let plan = world.reconcile(0);
            plan.steps.is_empty() && plan.waits.is_empty()
        });
        prop_assert!(settles, "{:#?}", world.plans().pop());
        for host in &world.truth.hosts {
            let installed = host.membership.installed.as_ref().unwrap();
            prop_assert!(host.phase() == Phase::Active && host.stays() && host.is_verified(), "{host:?}");
            prop_assert_eq!((&installed.version, &installed.revision), (&world.spec.version, &world.wanted.revision));
        }
        prop_assert_eq!(world.truth.hosts.len(), world.spec.pools.iter().map(|pool| pool.count).sum::<usize>());
        prop_assert_eq!(world.etcd().voters().count(), world.spec.pools[0].count);
    }
}
