//! Why a container has its size, in words.

use crate::{
    Bytes, Cores, Kind, OomKill, Series, UnixTime,
    history::{DAY, HOUR},
    peaks::{Note, Sizes},
    present::{Present, SetIn},
    replicas::Replicas,
    stats,
};

use super::{Measured, WEEK};

pub fn of_size(
    series: &Series,
    measured: Measured,
    sizes: &Sizes,
    kill: Option<OomKill>,
    replicas: Option<Replicas>,
    end: UnixTime,
) -> String {
    let Series { id, present, .. } = series;
    let mut parts = vec![usage(series, measured, end)];
    parts.extend(sizes.notes.iter().map(Note::to_string));
    parts.extend(kill.map(|kill| killed(kill, present)));
    let is_tight = |limit: &Bytes| measured.memory && (sizes.manifest.memory..sizes.limits.memory).contains(limit);
    parts.extend(present.limits.memory.filter(is_tight).map(|limit| format!("its {limit} limit leaves little room")));
    let autoscaler = present.autoscaler.unwrap_or_default();
    for (is_measured, is_scaled, resource) in
        [(measured.cpu, autoscaler.on_cpu, "CPU"), (measured.memory, autoscaler.on_memory, "memory")]
    {
        if !is_measured {
            parts.push(format!("{resource} has too few samples, so it is left alone"));
        } else if is_scaled {
            parts.push(format!("an HPA scales on {resource}, so that is advice only"));
        }
    }
    if let Some(Replicas { day_peak, capped, .. }) = replicas {
        let bound = if capped { "more than its maximum of" } else { "up to" };
        parts.push(format!("the next day needs {bound} {day_peak} replicas"));
    }
    match (&id.kind, &present.set_in) {
        (Some(Kind::Custom(kind)), _) => parts.push(set_by_operator(kind, &id.workload)),
        (_, Some(SetIn::Owner { kind, name })) => parts.push(set_by_operator(kind, name)),
        _ => {}
    }
    parts.join("; ")
}

pub fn set_by_operator(kind: &str, name: &str) -> String {
    format!("an operator makes its pods from the {kind} {name}, so set the size there")
}

pub fn killed(kill: OomKill, present: &Present) -> String {
    kill.describe(!present.is_complete || present.limits.memory.is_some())
}

/// Of the week up to the last sample.
fn usage(series: &Series, measured: Measured, end: UnixTime) -> String {
    let last = series.samples.last().map_or(end, |last| last.time);
    let week = &series.samples[series.samples.partition_point(|sample| sample.time + WEEK <= last)..];
    let span = match week.first().map_or(0, |first| end - first.time) {
        seconds if seconds <= 47 * HOUR => format!("{} h", seconds.div_ceil(HOUR)),
        seconds => format!("{} days", seconds.div_ceil(HOUR) * HOUR / DAY),
    };
    let cpu = || week.iter().map(|sample| sample.cpu);
    let (mean, peak) = (Cores::at_least(stats::mean(cpu())), Cores::at_least(stats::peak(cpu())));
    let memory = Bytes::at_least(stats::peak(week.iter().map(|sample| sample.memory)));
    match (measured.cpu, measured.memory) {
        (true, true) => format!("in {span} CPU averaged {mean} and peaked at {peak}, memory at {memory}"),
        (true, false) => format!("in {span} CPU averaged {mean} and peaked at {peak}"),
        (false, _) => format!("in {span} memory peaked at {memory}"),
    }
}
