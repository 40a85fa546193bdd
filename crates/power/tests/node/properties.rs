//! Random histories of objects, pods, clock changes and crashes.

use std::collections::BTreeMap;

use jiff::SignedDuration;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use skerry_api::power::Kind::{self, CStates, PowerConfig, PowerProfile, PowerWorkload, TimeOfDay, Uncore};
use skerry_power::sysfs::Sysfs;

use crate::kernel::{Driver, Kernel};
use crate::rig::Rig;

/// Every version of the shared workload and of the schedule reserves CPU 0.
const OBJECTS: &[(Kind, &str, &str)] = &[
    (PowerProfile, "slow", "{min: 1300, max: 1300, epp: power}"),
    (PowerProfile, "slow", "{maxPercent: 10}"),
    (PowerProfile, "medium", "{epp: balance_power, maxIdleLatencyMicroseconds: 5}"),
    (PowerProfile, "medium", "{min: 2150, max: 9000, governor: schedutil}"),
    (PowerProfile, "fast", "{epp: performance, governor: performance}"),
    (PowerProfile, "fast", "{min: 3300, epp: balance_performance}"),
    (PowerWorkload, "shared", "{allCores: true, powerProfile: slow, reservedCPUs: [{cores: [0]}]}"),
    (PowerWorkload, "shared", "{allCores: true, powerProfile: fast, reservedCPUs: [{cores: [0, 7]}]}"),
    (
        PowerWorkload,
        "shared",
        "{allCores: true, powerProfile: medium, reservedCPUs: [{cores: [0]}, {cores: [6], powerProfile: fast}]}",
    ),
    (PowerWorkload, "mine", "{powerProfile: fast, workloadNodes: {name: node, cpuIds: [0, 1, 3, 4]}}"),
    (PowerWorkload, "mine", "{powerProfile: slow, workloadNodes: {name: node, cpuIds: [6]}}"),
    (CStates, "node", "{sharedPoolCStates: {C6: false, C9: true}, exclusivePoolCStates: {fast: {C1: false}}}"),
    (CStates, "node", "{individualCoreCStates: {'0': {C6: false}, '3': {C6: true, C1E: false}}}"),
    (Uncore, "node", "{sysMin: 900000, sysMax: 1000000}"),
    (Uncore, "node", "{dieSelector: [{package: 0, min: 2000000, max: 2350000}]}"),
    (PowerConfig, "config", "{powerNodeSelector: {rack: a}}"),
    (PowerConfig, "config", "{powerNodeSelector: {rack: b}}"),
    (
        TimeOfDay,
        "node",
        "{reservedCPUs: [0], schedule: [{time: '06:00', powerProfile: fast, cState: {sharedPoolCStates: {C1: false}}}, \
         {time: '18:00', pods: [{labels: {}, target: slow}]}]}",
    ),
];

/// These freeze their CPUs, which makes the state depend on history until they are fixed.
const SLIPS: &[(Kind, &str, &str)] = &[
    (PowerProfile, "slow", "{min: 2000, max: 1000}"),
    (PowerProfile, "fast", "{epp: ludicrous}"),
    (Uncore, "node", "{sysMin: 2000000, sysMax: 1000000}"),
];

#[derive(Clone, Debug)]
enum Event {
    Put((Kind, &'static str, &'static str)),
    /// A bad edit, which is seen by one reconcile and then deleted.
    Slip((Kind, &'static str, &'static str)),
    Delete(Kind, &'static str),
    StartPod(&'static str, &'static str),
    EndPod,
    MoveClock(i64),
}

/// What the agent makes of an event.
#[derive(Clone, Copy, Debug)]
enum Agent {
    Acts,
    IsDown,
    IsKilledAfterWrites(usize),
}

fn history() -> impl Strategy<Value = Vec<(Event, Agent)>> {
    let pod = (select(&["slow", "medium", "fast", "unknown"][..]), select(&["0", "1", "2-3", "3", "6-7"][..]));
    let event = prop_oneof![
        10 => select(OBJECTS).prop_map(Event::Put),
        1 => select(SLIPS).prop_map(Event::Slip),
        2 => select(OBJECTS).prop_map(|(kind, name, _)| Event::Delete(kind, name)),
        3 => pod.prop_map(|(profile, cpus)| Event::StartPod(profile, cpus)),
        2 => Just(Event::EndPod),
        1 => (-12..12i64).prop_map(Event::MoveClock),
    ];
    let agent = prop_oneof![3 => Just(Agent::Acts), 1 => Just(Agent::IsDown), 2 => (0..12usize).prop_map(Agent::IsKilledAfterWrites)];
    proptest::collection::vec((event, agent), 1..30)
}

/// Everything that can be read. A stepped kernel hides the exact limits, from Skerry as from anyone.
fn visible(kernel: &Kernel) -> BTreeMap<String, String> {
    let paths: Vec<_> = kernel.requested.borrow().keys().cloned().collect();
    paths.into_iter().map(|path| (path.clone(), kernel.read(&path).unwrap())).collect()
}

fn cpu_0(kernel: &Kernel) -> BTreeMap<String, String> {
    visible(kernel).into_iter().filter(|(path, _)| path.contains("/cpu0/")).collect()
}

fn live_through(rig: &mut Rig, event: Event, agent: Agent) {
    match event {
        Event::Put((kind, name, spec)) | Event::Slip((kind, name, spec)) => rig.put(kind, name, spec),
        Event::Delete(kind, name) => rig.delete(kind, name),
        Event::StartPod(profile, cpus) => rig.start_pod("pod", profile, cpus),
        Event::EndPod => drop(rig.claims.drain(..rig.claims.len().min(1))),
        Event::MoveClock(hours) => rig.now += SignedDuration::from_hours(hours),
    }
    rig.kernel.life.set(match agent {
        Agent::Acts => usize::MAX,
        Agent::IsDown => 0,
        Agent::IsKilledAfterWrites(writes) => writes,
    });
    rig.reconcile();
    rig.kernel.life.set(usize::MAX);
    if let Event::Slip((kind, name, _)) = event {
        rig.delete(kind, name);
    }
}

fn driver() -> impl Strategy<Value = Driver> {
    select(&[Driver::IntelPstate, Driver::AmdEpp, Driver::Stepped, Driver::Paired][..])
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn no_history_is_refused_a_write_or_ends_in_another_state(driver in driver(), history in history()) {
        let mut rig = Rig::new(driver);
        for (event, agent) in history {
            live_through(&mut rig, event, agent);
        }
        rig.reconcile();
        prop_assert_eq!(rig.writes(), [""; 0], "a second reconcile wrote");

        let fresh = rig.rebooted(driver);
        fresh.reconcile();
        prop_assert_eq!(visible(&rig.kernel), visible(&fresh.kernel));

        rig.clear();
        rig.reconcile();
        prop_assert_eq!(visible(&rig.kernel), visible(&Kernel::new(driver)));
        prop_assert_eq!(rig.kernel.refused.take(), [""; 0]);
    }

    #[test]
    fn no_history_touches_a_reserved_cpu(driver in driver(), history in history()) {
        let mut rig = Rig::new(driver);
        rig.put(PowerWorkload, "shared", "{allCores: true, powerProfile: slow, reservedCPUs: [{cores: [0]}]}");
        for (event, agent) in history.into_iter().filter(|(event, _)| !matches!(event, Event::Delete(_, "shared"))) {
            live_through(&mut rig, event, agent);
            prop_assert_eq!(cpu_0(&rig.kernel), cpu_0(&Kernel::new(driver)));
        }
        prop_assert!(!rig.kernel.written.take().iter().any(|path| path.contains("/cpu0/")));
    }
}
