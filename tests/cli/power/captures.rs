//! The same commands on trees captured from real machines, which are found under `$SKERRY_SHARED`.

use std::fs;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use nix::sys::stat::Mode;
use serde_json::json;
use skerry_power::sysfs::Directory;
use skerry_power::{Kilohertz, Policy, Range, Scaling};
use tempfile::TempDir;

use super::{Machine, object};
use crate::reference::reference;

impl Machine {
    fn captured(name: &str) -> Option<Self> {
        let (archive, folder) = (reference(&format!("data/sysfs/{name}.tar.xz"))?, TempDir::new().unwrap());
        assert!(Command::new("tar").arg("-xf").arg(archive).arg("-C").arg(folder.path()).status().unwrap().success());
        Some(Self(folder))
    }

    fn policies(&self) -> Vec<Policy> {
        skerry_power::Machine::read(&Directory::new(self.sys())).unwrap().policies
    }

    fn reserve(&self, entries: &str) {
        let workload =
            format!("{{name: shared, allCores: true, powerProfile: balance-power, reservedCPUs: {entries}}}");
        let config = object("PowerConfig", "{powerProfiles: [balance-power, performance]}");
        self.write("objects.yaml", &format!("{config}---\n{}", object("PowerWorkload", &workload)));
    }

    /// Holds `apply` at one policy's maximum, by making that a pipe, and kills it there.
    fn kill_apply_at(&self, policy: &Policy) {
        // The change of governor shows that it has got there.
        let governor = if policy.scaling.governor == "performance" { "powersave" } else { "performance" };
        let profile = object("PowerProfile", &format!("{{name: it, epp: balance_power, governor: {governor}}}"));
        let workload = object("PowerWorkload", "{name: shared, allCores: true, powerProfile: node-1}");
        self.write("objects.yaml", &format!("{profile}---\n{workload}"));
        let file = |name| self.sys().join(&policy.folder).join(name);
        let mode = || ["scaling_governor", "energy_performance_preference"].map(|name| fs::read(file(name)).ok());
        let (maximum, original_mode) = (file("scaling_max_freq"), mode());
        let original = fs::read(&maximum).unwrap();
        fs::remove_file(&maximum).unwrap();
        nix::unistd::mkfifo(&maximum, Mode::S_IRWXU).unwrap();

        let mut apply = self.command(&["apply", "-f", "objects.yaml"]).stdout(Stdio::null()).spawn().unwrap();
        let pipe = maximum.clone();
        std::thread::spawn(move || fs::write(pipe, original));
        let deadline = Instant::now() + Duration::from_secs(120);
        while mode() == original_mode && Instant::now() < deadline {
            std::thread::sleep(Duration::from_millis(5));
        }
        apply.kill().unwrap();
        assert_eq!(apply.wait().unwrap().code(), None, "apply ended before it was killed");
        assert_ne!(mode(), original_mode, "apply never reached the policy");
        // The worst that a kill does to a plain file: truncated, and not yet written.
        fs::remove_file(&maximum).unwrap();
        fs::write(&maximum, "").unwrap();
    }
}

fn scaling(policy: &Policy, max_mhz: u64, epp: &str) -> Scaling {
    let range = Range { min: Kilohertz::from_mhz(max_mhz - 200), max: Kilohertz::from_mhz(max_mhz) };
    // The kernel's `powersave` follows the load only under the drivers that take a preference.
    let passive = if policy.governors.contains(&"schedutil".into()) { "schedutil" } else { "ondemand" };
    let governor = if policy.scaling.epp.is_some() { "powersave" } else { passive };
    Scaling { governor: governor.into(), epp: policy.scaling.epp.as_ref().map(|_| epp.into()), range }
}

/// `maxima` gives, for each hardware maximum in whole MHz, the maximum under `balance-power`.
fn check(name: &str, maxima: &[(u64, u64)]) {
    let Some(machine) = Machine::captured(name) else { return };
    let (before, original) = (machine.snapshot(), machine.policies());
    let shared = |policy: &Policy| {
        let (_, max) = maxima.iter().find(|(top, _)| *top == policy.hardware.max.0 / 1000).unwrap();
        scaling(policy, *max, "balance_power")
    };

    machine.reserve("[{cores: [0]}, {cores: [1], powerProfile: performance}]");
    machine.power(&["apply", "-f", "objects.yaml"]);
    for (now, was) in machine.policies().iter().zip(&original) {
        let expected = match was.id {
            0 => was.scaling.clone(),
            1 => scaling(was, was.hardware.max.0 / 1000, "performance"),
            _ => shared(was),
        };
        assert_eq!(now.scaling, expected, "policy {}", now.id);
    }
    assert_eq!(machine.json(&["apply", "-f", "objects.yaml"])["writes"], json!([]));

    machine.reserve("[]");
    machine.power(&["apply", "-f", "objects.yaml"]);
    assert_eq!(machine.policies()[0].scaling, shared(&original[0]));
    machine.power(&["restore"]);
    assert!(machine.snapshot() == before, "restore left a difference");

    machine.kill_apply_at(&original[original.len() / 2]);
    machine.power(&["restore"]);
    assert!(machine.snapshot() == before, "restore left a difference after a kill");
}

#[test]
fn xeons_with_intel_pstate() {
    check("icx2s0", &[(3500, 2150)]);
    check("gnr0", &[(3900, 2350)]);
}

#[test]
fn hybrid_cores() {
    check("adl0", &[(4700, 2550), (3400, 1900)]);
}

#[test]
fn passive_drivers() {
    check("bdwup0", &[(3800, 2300)]);
    check("genoa0", &[(3800, 2650)]);
}

#[test]
fn amd_pstate() {
    check("turin0", &[(4410, 2810)]);
}

#[test]
fn arm() {
    check("nvidia-dgx-gb10", &[(2808, 1573), (3900, 2639)]);
    check("2arm-2c", &[(800, 600)]);
}

#[test]
fn the_examples_of_kubernetes_power_manager_apply_unchanged() {
    let Some(examples) = reference("reference/examples/power") else { return };
    for (name, uncore) in [
        ("icx2s0", vec![(1500, 2400), (1300, 2300)]),
        ("gnr0", vec![(1500, 2200), (1500, 2400), (1300, 2200), (1300, 2300)]),
    ] {
        let machine = Machine::captured(name).unwrap();
        let before = machine.snapshot();
        machine.power(&["apply", "-f", examples.to_str().unwrap()]);

        let tuned = skerry_power::Machine::read(&Directory::new(machine.sys())).unwrap();
        let mut ranges: Vec<_> =
            tuned.uncore.iter().map(|die| (die.range.min.0 / 1000, die.range.max.0 / 1000)).collect();
        ranges.dedup();
        assert_eq!(ranges, uncore);
        assert!(tuned.policies.iter().all(|policy| (policy.scaling.range == policy.hardware) == (policy.id < 2)));
        machine.power(&["restore"]);
        assert!(machine.snapshot() == before);
    }
}
