//! Which CPU gets which profile.

use skerry_api::power::Kind::{CStates, PowerConfig, PowerWorkload, TimeOfDay};
use skerry_power::claim::Unserved;

use crate::kernel::Driver;
use crate::rig::{Rig, UNTOUCHED};

const SLOW: &str = "1000-1000 powersave power";
const MEDIUM: &str = "2000-2200 powersave balance_power";
const FAST: &str = "3400-3600 performance performance";

fn shared(driver: Driver, rest: &str) -> Rig {
    let mut rig = Rig::with_profiles(driver);
    rig.put(PowerWorkload, "shared", &format!("{{allCores: true, powerProfile: slow, {rest}}}"));
    rig
}

#[test]
fn each_reserved_entry_keeps_its_own_profile() {
    let reserved = "reservedCPUs: [{cores: [0]}, {cores: [1], powerProfile: fast}, {cores: [6], powerProfile: medium}]";
    let rig = shared(Driver::IntelPstate, reserved);
    assert_eq!(rig.findings(), [""; 0]);
    assert_eq!([0, 1, 2, 6, 7].map(|cpu| rig.scaling(cpu)), [UNTOUCHED, FAST, SLOW, MEDIUM, SLOW]);
}

#[test]
fn objects_for_other_nodes_change_nothing() {
    let mut rig = shared(Driver::IntelPstate, "powerNodeSelector: {rack: b}");
    rig.put(PowerWorkload, "theirs", "{powerProfile: fast, workloadNodes: {name: other, cpuIds: [1]}}");
    rig.put(CStates, "other", "{individualCoreCStates: {'1': {C6: false}}}");
    assert_eq!(rig.writes(), [""; 0]);
}

#[test]
fn the_older_shared_workload_wins_and_the_newer_says_so() {
    let mut rig = shared(Driver::IntelPstate, "");
    rig.put(PowerWorkload, "a-newer", "{allCores: true, powerProfile: fast, powerNodeSelector: {rack: a}}");
    let findings = rig.findings();
    assert!(matches!(&findings[..], [only] if only.starts_with("Refused PowerWorkload a-newer")), "{findings:?}");
    assert_eq!(rig.scaling(0), SLOW);
}

#[test]
fn a_pods_cpus_return_to_the_shared_pool() {
    let mut rig = shared(Driver::IntelPstate, "");
    rig.start_pod("radio", "fast", "2-3");
    rig.reconcile();
    assert_eq!([1, 2, 3].map(|cpu| rig.scaling(cpu)), [SLOW, FAST, FAST]);
    rig.claims.clear();
    rig.reconcile();
    assert_eq!([2, 3].map(|cpu| rig.scaling(cpu)), [SLOW, SLOW]);
}

#[test]
fn neither_a_pod_nor_a_workload_takes_a_reserved_cpu() {
    let mut rig = shared(Driver::IntelPstate, "reservedCPUs: [{cores: [0, 1]}]");
    rig.start_pod("radio", "fast", "0");
    rig.put(PowerWorkload, "mine", "{powerProfile: medium, workloadNodes: {name: node, cpuIds: [1, 2]}}");
    assert_eq!(rig.reconcile().claims, [Err(Unserved::Reserved("0".parse().unwrap()))]);
    assert_eq!([0, 1, 2].map(|cpu| rig.scaling(cpu)), [UNTOUCHED, UNTOUCHED, MEDIUM]);
}

#[test]
fn the_most_demanding_profile_has_a_shared_policy_but_never_a_reserved_one() {
    let mut rig = shared(Driver::Paired, "reservedCPUs: [{cores: [1]}]");
    rig.start_pod("radio", "fast", "3");
    let findings = rig.findings().join("\n");
    assert_eq!([0, 2].map(|cpu| rig.scaling(cpu)), ["800-3600 schedutil -", "3400-3600 performance -"]);
    assert!(findings.contains("slow spec: CPU 0: not applied"), "{findings}");
    assert!(findings.contains("slow spec: CPU 2: the more demanding fast applies"), "{findings}");
}

#[test]
fn a_config_selects_nodes_and_brings_default_profiles() {
    let mut rig = Rig::new(Driver::IntelPstate);
    rig.put(PowerWorkload, "shared", "{allCores: true, powerProfile: balance-power}");
    rig.put(PowerConfig, "config", "{powerProfiles: [balance-power, performance], powerNodeSelector: {rack: a}}");
    assert_eq!(rig.reconcile().capacity, [("balance-power".into(), 4), ("performance".into(), 2)].into());
    assert_eq!(rig.scaling(0), MEDIUM);
    rig.put(PowerConfig, "config", "{powerProfiles: [balance-power], powerNodeSelector: {rack: b}}");
    assert!(rig.reconcile().capacity.is_empty());
    assert_eq!(rig.scaling(0), UNTOUCHED);
}

#[test]
fn the_schedule_swaps_the_shared_profile_and_idle_states_and_retargets_pods() {
    let mut rig = shared(Driver::IntelPstate, "");
    rig.start_pod("radio", "medium", "2");
    rig.start_pod("batch", "medium", "3");
    rig.put(CStates, "node", "{sharedPoolCStates: {C1: false}}");
    let day = "{time: '08:00', powerProfile: medium, cState: {sharedPoolCStates: {C6: false}}, \
               pods: [{labels: {matchLabels: {app: radio}}, target: fast}]}";
    rig.put(TimeOfDay, "node", &format!("{{reservedCPUs: [0], schedule: [{{time: '20:00'}}, {day}]}}"));

    rig.now = rig.reconcile().expires.unwrap();
    assert_eq!([0, 1, 2, 3].map(|cpu| rig.scaling(cpu)), [UNTOUCHED, MEDIUM, FAST, MEDIUM]);
    assert_eq!(rig.disabled_states(1), ["C6"]);
    rig.reconcile();
    assert_eq!([0, 1, 2, 3].map(|cpu| rig.scaling(cpu)), [UNTOUCHED, SLOW, MEDIUM, MEDIUM]);
    assert_eq!(rig.disabled_states(1), ["C1"]);
}
