//! Bad objects, and machines that do not do as they are told.

use skerry_api::power::Kind::{CStates, PowerProfile, PowerWorkload, Uncore};
use skerry_power::sysfs::CPUS;

use crate::kernel::{Driver, GOVERNOR, MAX, path};
use crate::rig::{Rig, UNTOUCHED};

const MEDIUM: &str = "2000-2200 powersave balance_power";

fn tuned(driver: Driver) -> Rig {
    let mut rig = Rig::with_profiles(driver);
    rig.put(PowerWorkload, "shared", "{allCores: true, powerProfile: medium}");
    rig.reconcile();
    rig
}

#[test]
fn a_slip_is_named_and_causes_no_write() {
    for (kind, name, spec, finding) in [
        (PowerProfile, "medium", "{min: 2000, max: 1000}", "Refused PowerProfile medium spec.max: 1000 MHz is below"),
        (PowerProfile, "other", "{epp: fast}", "Refused PowerProfile other spec.epp"),
        (
            CStates,
            "node",
            "{sharedPoolCStates: {C9: true}}",
            "C9: CPUs 0-3,6-7: no such idle state; there are POLL, C1,",
        ),
        (CStates, "node", "{individualCoreCStates: {x: {C1: false}}}", "\"x\" is not a CPU's number"),
        (PowerWorkload, "w", "{powerProfile: fast, workloadNodes: {name: node, cpuIds: [4]}}", "CPU 4: not on this"),
        (PowerWorkload, "w", "{powerProfile: fast, workloadNodes: {name: node, cpuIds: [-1]}}", "-1 is not a CPU's"),
        (PowerWorkload, "w", "{powerProfile: gone, workloadNodes: {name: node, cpuIds: [1]}}", "no PowerProfile named"),
        (Uncore, "node", "{dieSelector: [{package: 1, min: 1, max: 2}]}", "there are package 0 die 0"),
        (Uncore, "node", "{sysMin: 2000000, sysMax: 1000000}", "Refused Uncore node spec.sysMax"),
    ] {
        let mut rig = tuned(Driver::IntelPstate);
        rig.put(kind, name, spec);
        assert_eq!(rig.writes(), [""; 0], "{spec}");
        let findings = rig.findings().join("\n");
        assert!(findings.contains(finding), "{spec}: {findings}");
    }
}

#[test]
fn idle_states_wait_for_the_workload_that_says_which_cpus_are_reserved() {
    let mut rig = Rig::new(Driver::IntelPstate);
    rig.put(CStates, "node", "{sharedPoolCStates: {C6: false}}");
    assert_eq!(rig.writes(), [""; 0]);
}

#[test]
fn drift_is_repaired_and_not_taken_for_the_original() {
    let mut rig = tuned(Driver::IntelPstate);
    rig.kernel.set(&path(2, MAX), "3000000");
    assert_eq!(rig.writes(), [path(2, MAX)]);
    rig.delete(PowerWorkload, "shared");
    rig.reconcile();
    assert_eq!(rig.scaling(2), UNTOUCHED);
}

#[test]
fn a_limit_that_the_kernel_steps_is_written_once() {
    let rig = tuned(Driver::Stepped);
    assert_eq!(rig.writes(), [""; 0]);
    rig.kernel.set(&path(2, MAX), "3600000");
    assert_eq!(rig.writes(), [path(2, MAX)]);
}

#[test]
fn a_cpu_that_was_offline_is_restored_when_it_returns() {
    let mut rig = tuned(Driver::IntelPstate);
    rig.kernel.set(&format!("{CPUS}/online"), "0-3");
    rig.clear();
    rig.reconcile();
    assert_eq!([0, 7].map(|cpu| rig.scaling(cpu)), [UNTOUCHED, MEDIUM]);
    rig.kernel.set(&format!("{CPUS}/online"), "0-3,7");
    rig.reconcile();
    assert_eq!(rig.scaling(7), UNTOUCHED);
}

#[test]
fn a_refused_write_is_blamed_on_its_profile_and_stops_no_other() {
    let mut rig = tuned(Driver::IntelPstate);
    rig.kernel.locked.set(Some(GOVERNOR));
    rig.start_pod("radio", "fast", "0");
    rig.start_pod("batch", "slow", "1");
    let refusal = "Refused PowerProfile fast spec: CPU 0: cannot write scaling_governor: permission denied";
    assert_eq!(rig.findings(), [refusal]);
    assert_eq!([0, 1].map(|cpu| rig.scaling(cpu)), [MEDIUM, "1000-1000 powersave power"]);
}

#[test]
fn a_refused_idle_state_is_blamed_on_what_asked_for_it() {
    let mut rig = tuned(Driver::IntelPstate);
    rig.kernel.locked.set(Some("disable"));
    rig.put(PowerProfile, "alert", "{maxIdleLatencyMicroseconds: 1}");
    rig.put(CStates, "node", "{individualCoreCStates: {'6': {C6: false}}}");
    rig.start_pod("radio", "alert", "0");
    let refusal = |object, cpu| format!("Refused {object} spec: CPU {cpu}: cannot write disable: permission denied");
    let mut findings = rig.findings();
    findings.sort();
    assert_eq!(findings, [refusal("CStates node", 6), refusal("PowerProfile alert", 0)]);
}

#[test]
fn a_machine_without_cpufreq_is_reported_and_offers_nothing() {
    let mut rig = Rig::with_profiles(Driver::IntelPstate);
    rig.kernel.requested.borrow_mut().retain(|path, _| !path.contains("cpufreq"));
    rig.put(PowerWorkload, "shared", "{allCores: true, powerProfile: medium}");
    assert!(matches!(&rig.findings()[..], [only] if only.starts_with("Warning") && only.contains("no cpufreq")));
    assert!(rig.reconcile().capacity.is_empty());
}
