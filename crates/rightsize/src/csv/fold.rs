//! Makes one series for each container from those of its pods, or of several files.

use std::collections::{BTreeMap, BTreeSet};

use crate::{
    ContainerId, Series,
    history::{HOUR, STEP},
    pods::Pods,
    present::Present,
};

/// One series from those of a container's pods, each with whether its rows named a pod.
pub fn fold(parts: &mut [(Series, bool)]) -> Series {
    if let [(series, false)] = parts {
        return std::mem::take(series);
    }
    let gaps = parts.iter().flat_map(|(pod, _)| pod.samples.array_windows().map(|[a, b]| (b.time - a.time) as f32));
    let mut gaps: Vec<_> = gaps.collect();
    gaps.sort_unstable_by(f32::total_cmp);
    let spacing = gaps.get(gaps.len() / 2).map_or(STEP, |&gap| gap as u32).min(6 * HOUR);
    let (mut pods, mut spans) = (Pods::default(), Vec::new());
    for (pod, _) in parts.iter() {
        let measured = || pod.samples.iter().filter(|sample| !(sample.cpu.is_nan() && sample.memory.is_nan()));
        // A sample stands until the pod's next, so that no time is counted twice.
        let next = measured().skip(1).map(|next| Some(next.time)).chain([None]);
        measured()
            .zip(next)
            .for_each(|(it, next)| pods.add(*it, next.map_or(spacing, |next| spacing.min(next - it.time))));
        spans.extend(measured().next().zip(pod.last_seen()).map(|(first, last)| (first.time, last, &pod.present)));
    }
    let mut series = pods.into_series(parts[0].0.id.clone());
    let (start, end) = (series.samples.first().map(|first| first.time), series.last_seen().unwrap_or(0));
    series.starts =
        Vec::from_iter(spans.iter().map(|it| it.0).filter(|&first| Some(first) > start).collect::<BTreeSet<_>>());
    let running = || spans.iter().filter(|(_, last, _)| last + spacing > end);
    let newest = running().max_by_key(|(first, _, present)| (*first, present.requests.memory));
    series.present = newest.map(|(.., present)| Present::clone(present)).unwrap_or_default();
    match series.present.replicas {
        // The file may hold only some of the pods.
        Some(_) => series.load.clear(),
        None => series.present.replicas = Some(running().count() as u32),
    }
    series
}

/// `history` is in order of its ids. A container that has left the pod does not count.
pub fn mark_guaranteed(history: &mut [Series]) {
    for containers in history.chunk_by_mut(|a, b| a.id.workload_key() == b.id.workload_key()) {
        let end = containers.iter().filter_map(Series::last_seen).max().unwrap_or(0);
        let mut present = containers.iter().filter(|it| it.last_seen().is_some_and(|last| last + HOUR >= end));
        let guaranteed = present
            .all(|it| it.present.requests.reserved().is_some() && it.present.requests.equal_limits(it.present.limits));
        containers
            .iter_mut()
            .for_each(|series| series.present.guaranteed = guaranteed && series.present.limits.cpu.is_some());
    }
}

/// One history from those of several files, such as one for CPU and one for memory, or one for each day.
pub fn join(mut histories: Vec<Vec<Series>>) -> Vec<Series> {
    if histories.len() == 1 {
        return histories.remove(0);
    }
    let mut joined = BTreeMap::<ContainerId, Series>::new();
    for mut series in histories.into_iter().flatten() {
        if let Some(known) = joined.remove(&series.id) {
            let (earlier, mut later) =
                if known.last_seen() > series.last_seen() { (series, known) } else { (known, series) };
            let mut busiest = Pods::default();
            earlier.samples.iter().chain(&later.samples).for_each(|&sample| busiest.add(sample, 0));
            later.samples = busiest.into_series(earlier.id).samples;
            later.load = Vec::from_iter(
                BTreeMap::from_iter(earlier.load.into_iter().chain(later.load).map(|it| (it.time, it))).into_values(),
            );
            later.starts = Vec::from_iter(BTreeSet::from_iter(earlier.starts.into_iter().chain(later.starts)));
            if later.present.requests.or(later.present.limits).reserved().is_none() {
                later.present = Present { replicas: later.present.replicas, ..earlier.present };
            }
            series = later;
        }
        joined.insert(series.id.clone(), series);
    }
    joined.into_values().collect()
}
