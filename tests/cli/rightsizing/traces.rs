//! Scores on public traces, which are not in the repository: `SKERRY_SHARED` says where they are.

use serde_json::Value;
use skerry_rightsize::{Settings, backtest, csv};

use super::{json, skerry};
use crate::reference::reference;

/// None where the traces are not to be had.
fn backtest(trace: &str, policy: &str) -> Option<Value> {
    let folder = reference("data/traces")?;
    Some(json(skerry(folder, &format!("backtest {trace}.csv.gz --policy {policy} -o json"))))
}

#[track_caller]
fn assert_at_most(ours: &Value, factor: f64, theirs: &Value, figure: &str) {
    let [ours, theirs] = [ours, theirs].map(|score| score[figure].as_f64().unwrap());
    assert!(ours <= factor * theirs, "{figure} is {ours}, over {factor} times {theirs}");
}

#[test]
fn balanced_sizes_beat_vpa_and_forecasts_beat_the_naive_one() {
    for (trace, cpu_saving) in [("bitbrains", 0.25), ("google2011", 0.10)] {
        let Some(scores) = backtest(trace, "balanced") else { continue };
        assert_at_most(&scores["skerry"], 1.0 - cpu_saving, &scores["vpa"], "cpuReserved");
        for figure in ["cpuOverPercent", "memoryReserved", "memoryDaysOverPercent"] {
            assert_at_most(&scores["skerry"], 1.0, &scores["vpa"], figure);
        }
        assert!(scores["skerry"]["largeChangesPerDay"].as_f64().unwrap() <= 6.0);
        for forecast in (0..6).map(|index| &scores["forecasts"][index]) {
            assert_at_most(&forecast["skerry"], 1.0, &forecast["seasonalNaive"], "mase");
            assert_at_most(&forecast["skerry"], 1.0, &forecast["seasonalNaive"], "intervalScore");
        }
        let [ours, naive] = ["skerry", "seasonalNaive"].map(|side| {
            let coverage = |index: usize| scores["forecasts"][index][side]["coveragePercent"].as_f64().unwrap();
            (0..6).map(|index| (coverage(index) - 90.0).abs()).sum::<f64>()
        });
        assert!(ours < naive, "coverage is {ours} points from 90% in all, and the naive forecast's {naive}");
    }
}

#[test]
#[ignore = "replays four traces twice, without optimisation"]
fn the_saving_holds_on_every_trace_at_another_scale_and_set_weekly() {
    let Some(folder) = reference("data/traces") else { return };
    for (trace, least) in [("bitbrains", 0.3), ("google2011", 0.1), ("azure2017", 0.07), ("azure2017-periodic", 0.1)] {
        let mut history = csv::read_path(&folder.join(format!("{trace}.csv.gz"))).unwrap();
        let scores = backtest::run(&history, Settings::default(), backtest::WARM_UP_DAYS).unwrap();
        for (ours, vpa) in [(scores.skerry, scores.vpa), (scores.skerry_weekly, scores.vpa_weekly)] {
            let [ours, vpa] = [ours, vpa].map(|score| serde_json::to_value(score).unwrap());
            for figure in ["cpuReserved", "cpuOverPercent", "memoryReserved", "memoryDaysOverPercent"] {
                assert_at_most(&ours, 1.0, &vpa, figure);
            }
        }
        history.iter_mut().flat_map(|series| &mut series.samples).for_each(|sample| sample.cpu *= 4.0);
        let scaled = backtest::run(&history, Settings::default(), backtest::WARM_UP_DAYS).unwrap();
        let hourly = [&scores, &scaled].map(|it| 1.0 - it.skerry.cpu_reserved / it.vpa.cpu_reserved);
        let weekly = [&scores, &scaled].map(|it| 1.0 - it.skerry_weekly.cpu_reserved / it.vpa_weekly.cpu_reserved);
        assert!(hourly[0] >= least, "{trace}: {hourly:?}");
        for [saving, scaled] in [hourly, weekly] {
            assert!((saving - scaled).abs() < 0.03, "{trace}: {saving}, and scaled {scaled}");
        }
    }
}

#[test]
fn cautious_memory_runs_over_no_more_than_krrs() {
    for scores in ["bitbrains", "google2011"].into_iter().filter_map(|trace| backtest(trace, "cautious")) {
        assert_at_most(&scores["skerry"], 1.0, &scores["krr"], "memoryDaysOverPercent");
        assert_at_most(&scores["skerry"], 1.1, &scores["krr"], "memoryReserved");
    }
}
