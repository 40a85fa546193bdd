//! From one container's history to what to do about it.

use super::{Bands, Measured, Options, Outcome, Sizing, WEEK, plan_replicas, reason};
use crate::{
    Bytes, Kind, OomKill, Sample, Series, Size, Sizer, UnixTime,
    cost::{Cost, Prices},
    history::{DAY, HOUR, STEP, timestamp},
    peaks::{Circumstances, Peaks, memory_after},
    present::{Placement, Present, Resources},
};

/// A container silent for this long, and for longer than it has paused before, has probably gone.
const STALE_AFTER: u32 = 2 * DAY;
/// One that is silent for this long while the rest of its pod goes on has been taken out of it.
const REMOVED_AFTER: u32 = HOUR;

/// What the rest of the history says.
#[derive(Clone, Copy)]
pub struct Context {
    pub end: UnixTime,
    /// The last sample of any container of the same workload.
    pub workload_seen: UnixTime,
    pub options: Options,
    pub prices: Prices,
}

/// The outcome and its reason.
pub fn advise(series: &Series, context: Context) -> (Outcome, String) {
    let Context { end, options: Options { settings, tuning }, .. } = context;
    let measured = measured(series, end, settings.min_hours);
    let (mut sizer, mut peaks) = (Sizer::new(settings), Peaks::new(settings.policy));
    series.starts.iter().for_each(|&start| _ = peaks.observe_start(start));
    for &Sample { time, cpu, memory } in &series.samples {
        // The rule counts the hours that have both, so one that is not sized reads as unused.
        let [cpu, memory] = [(cpu, measured.cpu), (memory, measured.memory)].map(|(it, is)| if is { it } else { 0.0 });
        sizer.observe(Sample { time, cpu, memory });
        peaks.observe(Sample { time, cpu, memory });
    }
    if let Some(gone) = gone(series, &peaks, context) {
        return gone;
    }
    let kill = deciding_kill(series, end);
    let circumstances = Circumstances {
        now: end,
        is_cron_job: series.id.kind == Some(Kind::CronJob),
        is_guaranteed: series.present.guaranteed,
        after_kill: kill.map(|(_, size)| size),
        tuning,
    };
    let sizes = match peaks.sizes(sizer.decide(end), circumstances) {
        Ok(sizes) => sizes,
        Err(lack) => {
            let killed =
                |(kill, size)| format!("; {}, so it needs at least {size}", reason::killed(kill, &series.present));
            let outcome = Outcome::NotEnoughData { hours: lack.hours, hours_needed: lack.needed };
            return (outcome, format!("{lack}{}", kill.map(killed).unwrap_or_default()));
        }
    };
    let (replicas, is_job) = (plan_replicas(series, end), sizes.running_share.is_some());
    let sized = |size: Size| Resources {
        cpu: measured.cpu.then_some(size.cpu),
        memory: measured.memory.then_some(size.memory),
    };
    let running = mean_replicas(series, sizes.running_share, end);
    let sizing = Sizing {
        recommended: sized(sizes.manifest),
        recommended_limits: sized(sizes.limits),
        next_hour: sized(sizes.next_hour),
        hours: sizes.hours,
        confidence: sizes.confidence,
        cpu_forecast: sizer.cpu_forecast().filter(|_| measured.cpu && !is_job).map(Bands::from),
        memory_forecast: sizer.memory_forecast().filter(|_| measured.memory && !is_job).map(Bands::from),
        replicas,
        monthly_cost: cost(&series.present, sized(sizes.manifest), running, context.prices),
    };
    let reason = reason::of_size(series, measured, &sizes, kill.map(|(kill, _)| kill), replicas, end);
    (Outcome::Ready(Box::new(sizing)), reason)
}

/// A resource is left alone if it has no samples, or too few while the other has enough.
fn measured(series: &Series, end: UnixTime, min_hours: u32) -> Measured {
    let recent = &series.samples[series.samples.partition_point(|sample| sample.time + 2 * WEEK < end)..];
    let hours = |of: fn(&Sample) -> f32| {
        let hours = recent.chunk_by(|a, b| a.time / HOUR == b.time / HOUR);
        hours.filter(|hour| hour.iter().any(|sample| !of(sample).is_nan())).take(min_hours as usize).count() as u32
    };
    let (cpu, memory) = (hours(|sample| sample.cpu), hours(|sample| sample.memory));
    let is_lacking = |own: u32, other: u32| own < other && (own == 0 || other == min_hours);
    Measured { cpu: !is_lacking(cpu, memory), memory: !is_lacking(memory, cpu) }
}

fn gone(series: &Series, peaks: &Peaks, Context { end, workload_seen, .. }: Context) -> Option<(Outcome, String)> {
    let seen = series.last_seen()?;
    let (last_seen, pause) = (timestamp(seen), peaks.longest_pause(end));
    let is_listed = matches!(series.present.placement, Placement::Container | Placement::InitContainer);
    // A CronJob that has run once has not shown how long it pauses.
    let may_run_again = series.id.kind == Some(Kind::CronJob) && (pause <= STEP || is_listed);
    let patience = if may_run_again { 2 * WEEK } else { STALE_AFTER.max(pause.saturating_add(pause / 2)) };
    let reason = if end.saturating_sub(seen) > patience {
        format!("stale: no samples since {last_seen}")
    } else if !is_listed && workload_seen.saturating_sub(seen) > REMOVED_AFTER.max(2 * usual_gap(series)) {
        format!("stale: no samples since {last_seen}, though the workload's other containers have them")
    } else {
        return None;
    };
    Some((Outcome::Stale { last_seen }, reason))
}

fn usual_gap(series: &Series) -> u32 {
    series.samples.array_windows().rev().take(12).map(|[a, b]| b.time - a.time).min().unwrap_or(STEP)
}

/// The last week's kill at the highest limit, and the memory that it calls for.
fn deciding_kill(series: &Series, end: UnixTime) -> Option<(OomKill, Bytes)> {
    let recent = series.kills.iter().filter(|kill| end.saturating_sub(kill.time) <= WEEK);
    recent.max_by_key(|kill| (kill.limit, kill.time)).map(|&kill| (kill, memory_after(kill)))
}

/// A resource that is not resized, for want of samples or because an HPA scales on it, is priced as it stands.
fn cost(present: &Present, advised: Resources, replicas: f64, prices: Prices) -> Cost {
    let (requests, autoscaler) = (present.requests, present.autoscaler.unwrap_or_default());
    let kept = Resources {
        cpu: requests.cpu.filter(|_| autoscaler.on_cpu),
        memory: requests.memory.filter(|_| autoscaler.on_memory),
    };
    let price = |requests: Resources| prices.monthly(requests.reserved().unwrap_or_default(), replicas);
    let is_known = present.is_complete || requests.reserved().is_some();
    Cost::new(is_known.then(|| price(requests)), price(kept.or(advised).or(requests)))
}

/// Over the last day where replicas were counted. A job is charged only for the time that it runs.
fn mean_replicas(series: &Series, running_share: Option<f64>, end: UnixTime) -> f64 {
    let running = |since: UnixTime| -> f64 {
        series.load.iter().filter(|load| load.time >= since).map(|load| f64::from(load.replicas)).sum()
    };
    match (series.load.first(), running_share) {
        (None, share) => f64::from(series.present.replicas.unwrap_or(1)) * share.unwrap_or(1.0),
        (Some(_), Some(share)) => running(0) / series.load.len() as f64 * share,
        (Some(first), None) => {
            let start = end.saturating_sub(DAY).max(first.time);
            running(start) / f64::from((end.saturating_sub(start) / STEP).max(1))
        }
    }
}
