//! `skerry recommend` and `skerry backtest`.

mod backtest;
mod consolidation;
mod exporters;
mod files;
mod prometheus;
mod recommend;
mod server;
mod situations;
mod traces;
mod traffic;

use std::fmt::Write;
use std::path::Path;
use std::process::{Command, Output};

use serde_json::Value;
use skerry_rightsize::Sample;

/// Runs the binary in `folder`, with `arguments` split at spaces.
fn skerry(folder: impl AsRef<Path>, arguments: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_skerry"));
    command.current_dir(&folder).env("NO_PROXY", "*").args(arguments.split(' ')).output().unwrap()
}

#[track_caller]
fn stdout(output: Output) -> String {
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[track_caller]
fn json(output: Output) -> Value {
    serde_json::from_str(&stdout(output)).unwrap()
}

#[track_caller]
fn assert_fails(output: Output, code: i32, message: &str) {
    let stderr = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.code() == Some(code) && stderr.contains(message), "{}: {stderr}", output.status);
}

/// A folder that holds these workloads' samples as `trace.csv`.
fn trace<S: IntoIterator<Item = Sample>>(workloads: impl IntoIterator<Item = (&'static str, S)>) -> tempfile::TempDir {
    let mut text = String::from("workload,timestamp,cpu,memory\n");
    for (name, samples) in workloads {
        for Sample { time, cpu, memory } in samples {
            writeln!(text, "{name},{time},{cpu},{memory}").unwrap();
        }
    }
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("trace.csv"), text).unwrap();
    folder
}
