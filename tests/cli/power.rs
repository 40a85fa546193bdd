//! `skerry power`, on trees of plain files.

mod captures;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/power/edge.yaml");

/// A folder with a tree that stands for `/sys`, and a home.
struct Machine(TempDir);

impl Machine {
    fn simulated() -> Self {
        let machine = Self(TempDir::new().unwrap());
        skerry_power::simulated::create(&machine.sys(), &"0-9,12".parse().unwrap()).unwrap();
        machine
    }

    fn sys(&self) -> PathBuf {
        self.0.path().join("sys")
    }

    fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_skerry"));
        command.env("SKERRY_HOME", self.0.path().join("home")).env_remove("SKERRY_POWER_STATE").current_dir(&self.0);
        command.arg("power").args(arguments).args(["--node", "node-1", "--sysfs-root"]).arg(self.sys());
        command
    }

    fn run(&self, arguments: &[&str]) -> Output {
        self.command(arguments).output().unwrap()
    }

    /// The output of a command that must succeed.
    #[track_caller]
    fn power(&self, arguments: &[&str]) -> String {
        let output = self.run(arguments);
        assert!(output.status.success(), "{output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    #[track_caller]
    fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.power(&[arguments, &["-o", "json"]].concat())).unwrap()
    }

    fn write(&self, name: &str, content: &str) {
        fs::write(self.0.path().join(name), content).unwrap();
    }

    /// Every file's bytes.
    fn snapshot(&self) -> BTreeMap<PathBuf, Vec<u8>> {
        fn walk(folder: &Path, files: &mut BTreeMap<PathBuf, Vec<u8>>) {
            for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
                match entry.file_type().unwrap() {
                    kind if kind.is_dir() => walk(&entry.path(), files),
                    kind if kind.is_file() => drop(files.insert(entry.path(), fs::read(entry.path()).unwrap())),
                    _ => {}
                }
            }
        }
        let mut files = BTreeMap::new();
        walk(&self.sys(), &mut files);
        files
    }
}

#[test]
fn plan_lists_what_apply_writes_and_restore_undoes_it() {
    let machine = Machine::simulated();
    let before = machine.snapshot();
    insta::assert_snapshot!("plan", machine.power(&["plan", "-f", EXAMPLE]));
    let planned = machine.json(&["plan", "-f", EXAMPLE]);
    assert!(machine.snapshot() == before && !machine.0.path().join("home").exists());

    assert_eq!(machine.json(&["apply", "-f", EXAMPLE])["writes"], planned["writes"]);
    assert!(machine.snapshot() != before);
    machine.power(&["restore"]);
    assert!(machine.snapshot() == before);
}

#[test]
fn show_draws_the_pools_as_last_applied() {
    let machine = Machine::simulated();
    let spec = "{name: radio, powerProfile: performance, workloadNodes: {name: node-1, cpuIds: [4, 5]}}";
    machine.write("radio.yaml", &object("PowerWorkload", spec));
    machine.power(&["apply", "-f", EXAMPLE, "-f", "radio.yaml"]);
    insta::assert_snapshot!("show", machine.power(&["show"]));
    assert_eq!(machine.json(&["show"])["watts"], Value::Null);
}

fn object(kind: &str, spec: &str) -> String {
    format!("apiVersion: power.intel.com/v1\nkind: {kind}\nmetadata: {{name: node-1}}\nspec: {spec}\n")
}

#[test]
fn a_finding_is_printed_and_fails_the_command_but_the_rest_is_applied() {
    let machine = Machine::simulated();
    machine.write("idle.yaml", &object("CStates", "{sharedPoolCStates: {C9: false}}"));
    let output = machine.run(&["apply", "-f", EXAMPLE, "-f", "idle.yaml"]);
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(text.contains("no such idle state; there are POLL, C1, C1E, C6") && text.contains("20 written"), "{text}");
}

#[test]
fn a_file_that_cannot_be_understood_changes_nothing() {
    let machine = Machine::simulated();
    machine.power(&["apply", "-f", EXAMPLE]);
    let tuned = machine.snapshot();
    for (content, complaint) in [
        (String::new(), "found no power.intel.com object"),
        ("a: [".into(), "bad.yaml"),
        (object("PowerProfile", "{name: a, max: fast}"), "spec.max: must be a whole number, not text"),
        (object("PowerWorkload", "{name: a, reservedCpus: []}"), "spec.reservedCpus: there is no such field; did you"),
        (object("PowerWorkload", "{name: a, reservedCPUs: [0, {cores: [1]}]}"), "reservedCPUs[0]: must be a mapping"),
        (object("Uncore", "{}") + "---\n" + &object("Uncore", "{}"), "Uncore node-1 is given twice"),
    ] {
        machine.write("bad.yaml", &content);
        let output = machine.run(&["apply", "-f", "bad.yaml"]);
        assert_eq!(output.status.code(), Some(1));
        assert!(String::from_utf8_lossy(&output.stderr).contains(complaint), "{output:?}");
        assert!(machine.snapshot() == tuned);
    }
}
