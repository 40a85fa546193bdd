//! `skerry backtest --hosts` on generated traces and on public ones.

use std::fs;
use std::process::Command;

use serde_json::Value;
use skerry_rightsize::example::Shape;
use tempfile::TempDir;

use super::{assert_fails, json, skerry, stdout, trace};
use crate::reference::reference;

fn offices() -> TempDir {
    let names = ["=cmd()", "api", "search", "shop", "web", "wiki"];
    trace(names.into_iter().zip(1..).map(|(name, seed)| (name, Shape::Daytime.samples(2.0, 900.0, seed))))
}

#[test]
fn hosts_stand_beside_those_of_karpenter_and_cluster_autoscaler() {
    insta::assert_snapshot!(stdout(skerry(offices(), "backtest trace.csv --hosts 8,32")));
}

#[test]
fn the_plan_switches_hosts_both_ways_and_keeps_names_as_text() {
    let folder = offices();
    let scores = json(skerry(&folder, "backtest trace.csv --hosts 8,32 --plan out.csv -o json"));
    assert_eq!(scores["host"], serde_json::json!({"cpus": 8.0, "gibibytes": 32.0}));
    let plan = fs::read_to_string(folder.path().join("out.csv")).unwrap();
    assert!(plan.starts_with("timestamp,event,host,workload,cpu,memory\n"), "{plan}");
    for part in [",on,host-2,,,\n", ",off,host-", ",place,host-1,", ",'=cmd(),"] {
        assert!(plan.contains(part), "no {part}");
    }
    assert!(!plan.contains(",=cmd()"));
}

#[test]
fn a_workload_larger_than_a_host_is_warned_of() {
    let output = skerry(offices(), "backtest trace.csv --hosts 1,32 --workload web");
    assert_fails(output, 0, "1 of 1 workloads would at times be larger than a host");
}

#[test]
fn mistakes_are_named_and_the_trace_is_never_overwritten() {
    let folder = offices();
    let before = fs::read(folder.path().join("trace.csv")).unwrap();
    for hosts in ["16", "16,", "0,128", "16,-1", "16,128,2", "NaN,128", "inf,128", "16,128Gi"] {
        assert_fails(skerry(&folder, &format!("backtest trace.csv --hosts {hosts}")), 2, "such as 16,128");
    }
    for (arguments, code, message) in [
        ("--plan out.csv", 2, "--hosts <CPUS,GIB>"),
        ("--hosts 8,32 --plan ./trace.csv", 1, "is the trace itself"),
        ("--hosts 8,32 --plan out.csv --decisions out.csv", 1, "out.csv is named twice"),
        ("--hosts 8,32 --plan out.csv --warm-up 14", 1, "use a longer trace or a shorter --warm-up"),
        ("--hosts 8,32 --plan /dev/full --workload web", 1, "cannot write /dev/full"),
    ] {
        assert_fails(skerry(&folder, &format!("backtest trace.csv {arguments}")), code, message);
    }
    assert!(fs::read(folder.path().join("trace.csv")).unwrap() == before && !folder.path().join("out.csv").exists());
}

/// By Skerry's own scores, and by the reference scorer.
fn assert_saves(trace: &str, percent: f64) {
    let Some(shared) = reference("") else { return };
    let (folder, trace) = (tempfile::tempdir().unwrap(), shared.join(format!("data/traces/{trace}.csv.gz")));
    std::os::unix::fs::symlink(trace.canonicalize().unwrap(), folder.path().join("trace.csv.gz")).unwrap();
    let scores = json(skerry(&folder, "backtest trace.csv.gz --hosts 16,128 --plan plan.csv -o json"));
    let [ours, peer] = ["skerry", "vpaKarpenter"].map(|rule| &scores[rule]);
    let of = |score: &Value, figure: &str| score[figure].as_f64().unwrap();
    assert!(of(ours, "hostHours") <= (1.0 - percent / 100.0) * of(peer, "hostHours"), "{scores}");
    for figure in ["pendingMinutesPerPodDay", "cpuOverPercent", "memoryDaysOverPercent"] {
        assert!(of(ours, figure) <= of(peer, figure), "{figure}: {scores}");
    }
    assert!(of(ours, "movesPerPodDay") <= 0.5 && of(ours, "startsPerHostDay") <= 2.0, "{scores}");

    let mut scorer = Command::new("/usr/bin/python3");
    scorer.arg(shared.join("tools/score-consolidation")).arg(trace).arg(folder.path().join("plan.csv"));
    let output = scorer.args(["--saving", &percent.to_string()]).output().unwrap();
    let [report, errors] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
    assert!(output.status.success(), "{report}{errors}");
    for (row, score) in [("plan", ours), ("VPA+Karpenter", peer)] {
        let hosts_on = report.lines().find_map(|line| line.strip_prefix(row)?.split_whitespace().next());
        assert_eq!(hosts_on, Some(format!("{:.3}", of(score, "hostsOn")).as_str()), "{report}");
    }
}

#[test]
#[ignore = "replays three weeks of 100 workloads, without optimisation"]
fn a_fifth_of_the_host_hours_are_saved_on_bitbrains() {
    assert_saves("bitbrains", 20.0);
}

#[test]
fn no_more_hosts_are_on_for_the_flat_google_trace() {
    assert_saves("google2011", 0.0);
}
