//! What clusters on sandbox hosts cost: in time, beside kubeadm and by their size; in bytes sent; and at rest.
//!
//! Like the end-to-end tests, this needs root, a filled cache and a network with no route out; `make bench-build` sees
//! to that. Arguments choose among the parts `kubeadm`, `link`, `idle` and `growth`; `alone` is only Skerry's side of
//! the first, for tuning.
//! `SKERRY_BENCH_RUNS` lowers the number of runs, `SKERRY_BENCH_BINARY` names another build to measure, and
//! `SKERRY_BENCH_JOURNALS` a folder for the hosts' journals and the operator's log of that first part.
#![allow(clippy::unwrap_used, reason = "a panic is how a benchmark fails")]

mod fleet;
#[allow(dead_code, unused_imports, reason = "the tests use the rest")]
#[path = "../../tests/e2e/harness/mod.rs"]
mod harness;
mod idle;
mod kubeadm;
mod link;
mod race;
mod rig;
mod workload;

use std::process::ExitCode;

use kubeadm::{Kit, Rates};

const PARTS: [&str; 5] = ["alone", "kubeadm", "link", "idle", "growth"];

fn main() -> ExitCode {
    skerry_provision::tls::install_provider();
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|argument| !argument.starts_with('-')));
    assert!(chosen.iter().all(|part| PARTS.contains(&part.as_str())), "the parts are {}", PARTS.join(", "));
    let is_chosen = |part: &str| chosen.is_empty() || chosen.iter().any(|other| other == part);
    let runs = std::env::var("SKERRY_BENCH_RUNS").map_or(5, |runs| runs.parse().expect("a number of runs"));
    assert!(runs > 0, "SKERRY_BENCH_RUNS must be at least 1");

    let mut targets = vec![];
    if chosen.iter().any(|part| part == "alone") {
        targets.push(cold_and_warm("an unlimited link", &Vec::from_iter((0..runs).map(|_| race::skerry(None)))).1);
    }
    if is_chosen("kubeadm") {
        targets.extend(beside_kubeadm(runs));
    }
    if is_chosen("link") {
        targets.extend(over_a_slow_link());
    }
    if is_chosen("idle") {
        targets.extend(at_rest());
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

/// What was measured beside its target, and whether that is met.
type Target = (String, bool);

fn beside_kubeadm(runs: usize) -> [Target; 2] {
    let kit = Kit::prepare();
    let round = |_| (race::skerry(None), [Rates::Default, Rates::Skerry].map(|rates| race::kubeadm(&kit, rates)));
    let (ours, theirs): (Vec<_>, Vec<_>) = (0..runs).map(round).unzip();
    let (cold, warm) = cold_and_warm("an unlimited link", &ours);
    let [plain, tuned] = [(0, "kubeadm with its defaults"), (1, "kubeadm with Skerry's rate flags")]
        .map(|(index, name)| median(name, theirs.iter().map(|round| round[index])) / cold);
    println!("Skerry is {tuned:.2} times as fast as kubeadm with Skerry's rate flags");
    [(format!("{plain:.2} times as fast as kubeadm with its defaults; at least 3.5"), plain >= 3.5), warm]
}

/// Gives the first cluster's seconds, and the second's target.
fn cold_and_warm(link: &str, runs: &[[race::Times; 2]]) -> (f64, Target) {
    let [cold, warm] = [(0, "first"), (1, "second")].map(|(index, which)| {
        median(&format!("Skerry's {which} cluster over {link}, to Ready"), runs.iter().map(|run| run[index].ready));
        median("  and to the first answer", runs.iter().map(|run| run[index].answer))
    });
    let ratio = warm / cold;
    (cold, (format!("over {link} the second cluster takes {ratio:.2} times as long; at most 0.6"), ratio <= 0.6))
}

fn over_a_slow_link() -> [Target; 3] {
    let (_, warm) = cold_and_warm(link::SLOW, &[race::skerry(Some(link::SLOW))]);
    let (link::Site { first, second, copy }, mib) = (link::build_twice(), |bytes| bytes as f64 / f64::from(1 << 20));
    println!("One compressed copy: {:.1} MiB", mib(copy));
    for (which, link::Build { bytes, seconds }) in [("first", &first), ("second", &second)] {
        let [sent, received] = bytes.map(mib);
        println!("The {which} cluster of ten: {sent:.2} MiB sent, {received:.2} received, Ready after {seconds:.0} s");
    }
    let (copies, percent) = (mib(first.bytes[0]) / mib(copy), 100.0 * mib(second.bytes[0]) / mib(first.bytes[0]));
    [
        warm,
        (format!("ten hosts are sent {copies:.2} compressed copies; at most 1.25"), copies <= 1.25),
        (format!("their second cluster is sent {percent:.2}% of that; under 1"), percent < 1.0),
    ]
}

fn at_rest() -> [Target; 1] {
    let ours = idle::skerry();
    let own = Vec::from_iter(ours.iter().filter_map(|(part, used)| Some(((*part)?, *used))));
    own.iter().for_each(|(part, used)| println!("Skerry's {part}: {used}"));
    println!("Skerry's whole node: {}", ours.into_values().sum::<idle::Use>());
    println!("kubeadm's whole node: {}", idle::kubeadm(&Kit::prepare()).into_values().sum::<idle::Use>());
    let own: idle::Use = own.into_iter().map(|(_, used)| used).sum();
    [(format!("Skerry's own processes take {own}; under 32 and 1"), own.anonymous_mib < 32.0 && own.percent < 1.0)]
}

/// Prints the median with every sample, in seconds.
fn median(what: &str, samples: impl IntoIterator<Item = f64>) -> f64 {
    let mut samples = Vec::from_iter(samples);
    samples.sort_by(f64::total_cmp);
    let median = samples[samples.len() / 2];
    println!("{what}: {median:.1} s, the median of {samples:.1?}");
    median
}
