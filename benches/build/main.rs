//! How long clusters take to build on sandbox hosts: beside kubeadm, and by their size.
//!
//! Like the end-to-end tests, this needs root, a filled cache and a network with no route out; `make bench-build` sees
//! to that. Arguments choose among the parts `kubeadm` and `growth`; `alone` is only Skerry's side of the first, for
//! tuning. `SKERRY_BENCH_RUNS` lowers the number of runs, `SKERRY_BENCH_BINARY` names another build to measure, and
//! `SKERRY_BENCH_JOURNALS` a folder for the hosts' journals and the operator's log of that first part.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod fleet;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
mod kubeadm;
mod race;
mod rig;
mod workload;

use std::process::ExitCode;

use kubeadm::{Kit, Rates};

const PARTS: [&str; 3] = ["alone", "kubeadm", "growth"];

fn main() -> ExitCode {
    skerry_provision::tls::install_provider();
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    assert!(chosen.iter().all(|part| PARTS.contains(&part.as_str())), "the parts are {}", PARTS.join(", "));
    let is_chosen = |part: &str| chosen.is_empty() || chosen.iter().any(|other| other == part);
    let runs = std::env::var("SKERRY_BENCH_RUNS").map_or(5, |runs| runs.parse().expect("a number of runs"));
    assert!(runs > 0, "SKERRY_BENCH_RUNS must be at least 1");

    let mut targets = vec![];
    if chosen.iter().any(|part| part == "alone") {
        let runs = Vec::from_iter((0..runs).map(|_| race::skerry()));
        median("Skerry, to the first answer", runs.iter().map(|run| run.answer));
        median("Skerry, to Ready", runs.iter().map(|run| run.ready));
    }
    if is_chosen("kubeadm") {
        let kit = Kit::prepare();
        let round = |_| (race::skerry(), [Rates::Default, Rates::Skerry].map(|rates| race::kubeadm(&kit, rates)));
        let rounds = Vec::from_iter((0..runs).map(round));
        let ours = median("Skerry, to the first answer", rounds.iter().map(|round| round.0.answer));
        median("Skerry, to Ready", rounds.iter().map(|round| round.0.ready));
        let [plain, tuned] = [(0, "kubeadm with its defaults"), (1, "kubeadm with Skerry's rate flags")]
            .map(|(index, name)| median(name, rounds.iter().map(|round| round.1[index])) / ours);
        println!("Skerry is {tuned:.2} times as fast as kubeadm with Skerry's rate flags");
        targets.push((format!("{plain:.2} times as fast as kubeadm with its defaults; at least 2.5"), plain >= 2.5));
    }
    if is_chosen("growth") {
        let [small, large] = fleet::add_workers(runs);
        let (small, large) = (median("A worker added to 2 nodes", small), median("A worker added to 10 nodes", large));
        let ratio = large / small;
        targets.push((
            format!("a worker takes {ratio:.2} times as long at 10 nodes as at 2; at most 1.25"),
            ratio <= 1.25,
        ));
    }
    for (target, met) in &targets {
        println!("{}: {target}", if *met { "met" } else { "MISSED" });
    }
    if targets.iter().all(|(_, met)| *met) { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Prints the median with every sample, in seconds.
fn median(what: &str, samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    let median = samples[samples.len() / 2];
    println!("{what}: {median:.1} s, the median of {samples:.1?}");
    median
}
