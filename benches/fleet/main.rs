//! A large fleet of simulated hosts on a real API server: the time that it takes to settle beside a plain client's for
//! the same writes, and the operator's memory and idle cost, and how fast `status` and the dashboard answer.
//!
//! Like the end-to-end tests, this needs root, a filled cache and a network with no route out; `make bench-fleet` sees
//! to that. `SKERRY_BENCH_SITES` sets the size of the large fleet, which the targets are for only at 500. The argument
//! `settle` or `answers` runs only that part.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod answers;
mod hanging;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
#[path = "../../tests/faults/management.rs"]
mod management;
mod operator;
mod plain;
mod settle;
mod stored;

use std::process::ExitCode;

use settle::Fleet;

/// What is measured, the figure, and how that must relate to which bound.
type Target = (&'static str, f64, &'static str, f64);
type Part = fn(usize) -> Vec<Target>;

const PARTS: [(&str, Part); 2] = [("settle", settling), ("answers", answering)];

fn main() -> ExitCode {
    if std::env::args().nth(1).as_deref() == Some(operator::ROLE) {
        operator::run();
    }
    let sites = std::env::var("SKERRY_BENCH_SITES").map_or(500, |sites| sites.parse().unwrap());
    println!("Hosts are simulated behind the SSH interface. The API server and etcd are real.");
    let wanted = std::env::args().skip(1).find(|argument| !argument.starts_with('-')).unwrap_or_default();
    let parts = PARTS.into_iter().filter(|(name, _)| name.contains(&wanted));
    let targets = Vec::from_iter(parts.flat_map(|(_, run)| run(sites)));
    let met = Vec::from_iter(targets.into_iter().map(|(what, figure, relation, target)| {
        let met = figure < target || (figure == target && relation == "at most");
        println!("{}: {figure:.2} {what}; the target is {relation} {target}", if met { "met" } else { "MISSED" });
        met
    }));
    if met.contains(&false) { ExitCode::FAILURE } else { ExitCode::SUCCESS }
}

fn settling(sites: usize) -> Vec<Target> {
    let small = Fleet::settle(sites / 10).took;
    let large = Fleet::settle(sites);
    let (took, (idle_writes, idle_percent), peak_mib) = (large.took, large.idle(), large.operator.peak_mib());
    let plain = plain::replay(large.into_writes());
    let delay = hanging::measure();
    vec![
        ("times a plain client's time for the same writes", took.div_duration_f64(plain), "at most", 2.0),
        ("MiB in the operator at its peak", peak_mib, "under", 128.0),
        ("times the time for ten times the objects", took.div_duration_f64(small), "at most", 12.0),
        ("writes once settled", idle_writes as f64, "at most", 0.0),
        ("% of a core once settled", idle_percent, "under", 1.0),
        ("times as long for a cluster beside a hundred hosts that hang", delay, "at most", 1.25),
    ]
}

fn answering(sites: usize) -> Vec<Target> {
    let [status, page] = answers::measure(sites);
    vec![
        ("seconds for `skerry status`", status.as_secs_f64(), "at most", 1.0),
        ("seconds for the dashboard's slowest page", page.as_secs_f64(), "at most", 1.0),
    ]
}

/// Over the last minute. What else the machine does weighs on every time.
fn load_average() -> String {
    std::fs::read_to_string("/proc/loadavg").unwrap().split(' ').next().unwrap().into()
}
