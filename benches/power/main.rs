//! Power tuning on a machine of 512 CPUs: a reconcile beside plain reading, a pod's wait, and the agent's memory.
//!
//! The machine is a tree of plain files: the capture `gnr0` under `$SKERRY_SHARED`, or else a simulated one. Like the
//! end-to-end tests, this needs root, a filled cache and a network with no route out; `make bench-power` sees to that.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod agent;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
mod reconcile;

use std::path::Path;
use std::process::{Command, ExitCode};

use harness::{TestHome, output};

fn main() -> ExitCode {
    let test = TestHome::new();
    let sys = test.scratch("sys");
    if let Some(shared) = std::env::var_os("SKERRY_SHARED") {
        let capture = Path::new(&shared).join("data/sysfs/gnr0.tar.xz");
        output(Command::new("tar").arg("-xf").arg(capture).arg("-C").arg(test.scratch(""))).unwrap();
        println!("The captured machine gnr0");
    } else {
        skerry_power::simulated::create(&sys, &"0-511".parse().unwrap()).unwrap();
        println!("A simulated machine of 512 CPUs; set SKERRY_SHARED for the captured one");
    }

    let ratio = reconcile::measure(&test, &sys);
    let (worst_wait, anonymous_mib) = agent::measure(&test, &sys);
    let targets = [
        ("a reconcile within twice plain reading", ratio <= 2.0),
        ("every CPU tuned within 100 ms of Running", worst_wait < 100.0),
        ("an agent under 12 MiB of anonymous memory", anonymous_mib < 12.0),
    ];
    for (target, met) in targets {
        println!("{}: {target}", if met { "met" } else { "MISSED" });
    }
    if targets.iter().all(|(_, met)| *met) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// The least, the median and the greatest.
fn spread(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    [0, samples.len() / 2, samples.len() - 1].map(|index| samples[index])
}
