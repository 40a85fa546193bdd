//! A backtest's scores as tables.

use skerry_consolidate::backtest::{self as consolidation, WAKE_SECONDS};
use skerry_rightsize::backtest::{Accuracy, Backtest, Resource, Skill};

pub fn table(backtest: &Backtest) -> String {
    let Backtest {
        containers, warm_up_days, skerry, skerry_weekly, vpa, krr, vpa_weekly, krr_weekly, forecasts, ..
    } = backtest;
    let rules = [
        ("Skerry, hourly", skerry),
        ("VPA, hourly", vpa),
        ("KRR, hourly", krr),
        ("Skerry, set weekly", skerry_weekly),
        ("VPA, set weekly", vpa_weekly),
        ("KRR, set weekly", krr_weekly),
    ];
    let scores = super::table(
        ["RULE", "CPU RESERVED", "SAMPLES OVER", "MEMORY RESERVED", "DAYS OVER", "CHANGES A DAY", "OVER 10%"],
        rules.map(|(rule, score)| {
            [
                rule.into(),
                format!("{:.2}×", score.cpu_reserved),
                format!("{:.2}%", score.cpu_over_percent),
                format!("{:.2}×", score.memory_reserved),
                format!("{:.2}%", score.memory_days_over_percent),
                format!("{:.1}", score.changes_per_day),
                format!("{:.1}", score.large_changes_per_day),
            ]
        }),
    );
    let accuracy =
        super::table(["FORECAST", "MASE", "IN 90% BAND", "INTERVAL SCORE"], forecasts.iter().map(accuracy_row));
    format!(
        "Containers: {containers}. Days of warm-up: {warm_up_days}. × is reserved over used.\n\n{scores}\n\n\
         Resized hourly, Skerry reserves {} CPU and {} memory than VPA.\n\
         Set weekly, it reserves {} CPU and {} memory than VPA set weekly.\n\
         VPA and KRR are models of their default rules.\n\n{accuracy}\n\n\
         In brackets is the seasonal-naive forecast. Lower MASE and interval scores are better.",
        compared(skerry.cpu_reserved, vpa.cpu_reserved),
        compared(skerry.memory_reserved, vpa.memory_reserved),
        compared(skerry_weekly.cpu_reserved, vpa_weekly.cpu_reserved),
        compared(skerry_weekly.memory_reserved, vpa_weekly.memory_reserved),
    )
}

pub fn hosts_table(backtest: &consolidation::Backtest) -> String {
    let consolidation::Backtest { host, workloads, skerry, vpa_cluster_autoscaler, vpa_karpenter, .. } = backtest;
    let rules =
        [("Skerry", skerry), ("VPA, Karpenter", vpa_karpenter), ("VPA, cluster-autoscaler", vpa_cluster_autoscaler)];
    let scores = super::table(
        ["RULE", "HOSTS ON", "HOST-HOURS", "PENDING", "CPU SAMPLES OVER", "MEMORY DAYS OVER", "MOVES", "STARTS"],
        rules.map(|(rule, score)| {
            [
                rule.into(),
                format!("{:.2}", score.hosts_on),
                format!("{:.0}", score.host_hours),
                format!("{:.2} min", score.pending_minutes_per_pod_day),
                format!("{:.2}%", score.cpu_over_percent),
                format!("{:.2}%", score.memory_days_over_percent),
                format!("{:.2}", score.moves_per_pod_day),
                format!("{:.2}", score.starts_per_host_day),
            ]
        }),
    );
    format!(
        "Workloads: {workloads}. Hosts have {host}, and take {} minutes to wake.\n\n{scores}\n\n\
         Skerry keeps hosts on {} than VPA with Karpenter's rule.\n\
         Pending and moves are for each pod and day, and starts for each host and day.\n\
         VPA, Karpenter and cluster-autoscaler are models of their default rules.",
        WAKE_SECONDS / 60,
        compared(skerry.host_hours, vpa_karpenter.host_hours),
    )
}

fn accuracy_row(accuracy: &Accuracy) -> [String; 4] {
    let both =
        |figure: fn(Skill) -> String| format!("{} ({})", figure(accuracy.skerry), figure(accuracy.seasonal_naive));
    let resource = match accuracy.resource {
        Resource::Cpu => "CPU",
        Resource::Memory => "Memory",
    };
    [
        format!("{resource}, next {}", format!("{:?}", accuracy.horizon).to_lowercase()),
        both(|skill| format!("{:.2}", skill.mase)),
        both(|skill| format!("{:.1}%", skill.coverage_percent)),
        both(|skill| format!("{:.1}", skill.interval_score)),
    ]
}

fn compared(ours: f64, theirs: f64) -> String {
    format!("{:.1}% {}", 100.0 * (ours / theirs - 1.0).abs(), if ours <= theirs { "less" } else { "more" })
}
