//! The values that profiles, idle states and uncore ranges come to.

use skerry_api::power::Kind::{CStates, PowerProfile, PowerWorkload, Uncore};
use skerry_power::Machine;

use crate::kernel::Driver::{self, AmdEpp, IntelPstate, Stepped};
use crate::rig::Rig;

fn under(driver: Driver, profile: &str) -> Rig {
    let mut rig = Rig::with_profiles(driver);
    rig.put(PowerProfile, "p", profile);
    rig.put(PowerWorkload, "shared", "{allCores: true, powerProfile: p}");
    rig
}

#[test]
fn profiles_resolve_against_each_cpus_own_limits() {
    for (driver, profile, scaling, warning) in [
        (IntelPstate, "{epp: performance}", "3400-3600 powersave performance", ""),
        (IntelPstate, "{epp: balance_performance}", "2700-2900 powersave balance_performance", ""),
        (IntelPstate, "{epp: power, min: 0, max: 0}", "1300-1500 powersave power", ""),
        (IntelPstate, "{max: 2000}", "800-2000 powersave balance_performance", ""),
        (IntelPstate, "{minPercent: 25, maxPercent: 50}", "1500-2200 powersave balance_performance", ""),
        (IntelPstate, "{epp: performance, turbo: false}", "2000-2200 powersave performance", ""),
        (IntelPstate, "{min: 3000, turbo: false}", "2200-2200 powersave balance_performance", "above the maximum"),
        (IntelPstate, "{min: 100, max: 9000}", "800-3600 powersave balance_performance", "9000 MHz is outside"),
        (IntelPstate, "{epp: power, governor: performance}", "1300-1500 performance performance", "no other"),
        (AmdEpp, "{epp: balance_power}", "2205-2405 powersave balance_power", ""),
        (AmdEpp, "{epp: power, maxPercent: 0}", "1210.811-1210.811 powersave power", ""),
        (Stepped, "{epp: balance_power}", "2000-2200 schedutil -", ""),
        (Stepped, "{epp: balance_power, governor: powersave}", "2000-2200 schedutil -", ""),
        (Stepped, "{epp: balance_power, governor: performance}", "2000-2200 performance -", ""),
        (Stepped, "{epp: balance_power, governor: schedutil}", "2000-2200 schedutil -", ""),
    ] {
        let rig = under(driver, profile);
        let findings = rig.findings().join("\n");
        assert_eq!(rig.scaling(7), scaling, "{profile}");
        assert!(findings.contains(warning) && findings.is_empty() == warning.is_empty(), "{profile}: {findings}");
    }
}

#[test]
fn a_cpus_own_idle_states_replace_its_pools() {
    let mut rig = under(IntelPstate, "{}");
    rig.start_pod("radio", "fast", "2-3");
    let pools = "sharedPoolCStates: {C1: false}, exclusivePoolCStates: {fast: {C6: false}}";
    rig.put(CStates, "node", &format!("{{{pools}, individualCoreCStates: {{'3': {{C1E: false}}}}}}"));
    rig.reconcile();
    assert_eq!([1, 2, 3].map(|cpu| rig.disabled_states(cpu)), [["C1"], ["C6"], ["C1E"]]);
}

#[test]
fn a_latency_limit_disables_slower_states_unless_a_map_says_otherwise() {
    let mut rig = under(IntelPstate, "{maxIdleLatencyMicroseconds: 1}");
    rig.put(CStates, "node", "{individualCoreCStates: {'1': {C1E: true}}}");
    rig.reconcile();
    assert_eq!(rig.disabled_states(0), ["C1E", "C6"]);
    assert_eq!(rig.disabled_states(1), ["C6"]);
}

#[test]
fn uncore_takes_die_over_package_over_system() {
    let (die, package) =
        ("{package: 0, die: 0, min: 1550000, max: 9000000}", "{package: 0, min: 900000, max: 1000000}");
    let mut rig = Rig::new(IntelPstate);
    for (selectors, range) in
        [(format!("{package}, {die}"), "1500-2400 MHz"), (package.into(), "900-1000 MHz"), ("".into(), "1200-2000 MHz")]
    {
        rig.put(Uncore, "node", &format!("{{sysMin: 1200000, sysMax: 2099999, dieSelector: [{selectors}]}}"));
        rig.reconcile();
        assert_eq!(Machine::read(&rig.kernel).unwrap().uncore[0].range.to_string(), range);
    }
}
