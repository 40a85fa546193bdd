//! What the sizing rule's percentiles would miss: start-ups, rare peaks and jobs. And limits, which must cover them all.
//!
//! [`Peaks`] takes the same samples as a [`Sizer`], and turns that one's advice into what users are told.

mod days;
mod startup;
#[cfg(test)]
mod tests;

use std::fmt;

use self::{days::Days, startup::Startups};
use crate::{
    Advice, Bytes, Cores, NotEnoughData, OomKill, Policy, Sample, Settings, Size, Sizer, UnixTime,
    history::{DAY, HOUR, STEP, timestamp},
    recommend::Confidence,
};

const KEPT_FOR: u32 = 14 * DAY;
/// Above a start-up's peak, and a job's under the balanced policy.
const PEAK_HEADROOM: f32 = 1.05;
/// Running over a memory limit kills, so it stays this far above every peak.
const LIMIT_HEADROOM: f32 = 1.2;
/// A sample is a mean of five minutes, and a CPU limit throttles within a tenth of a second.
const CPU_LIMIT_HEADROOM: f32 = 2.0;
/// An hour's mean CPU is worth naming from this many times the request, and this many cores more.
const RARE_CPU: (f32, f32) = (2.0, 0.1);
const RARE_MEMORY: f32 = 1.2;
/// After so many pauses, a workload that is no CronJob is taken to run only now and then, as one scaled from zero does.
const PAUSES_OF_A_JOB: u32 = 4;

/// How users adjust sizes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tuning {
    pub floor: Size,
    /// Added to what usage calls for, as a share of it.
    pub cpu_headroom: f32,
    pub memory_headroom: f32,
    /// Leave a start-up's CPU to what the node has spare, so that only limits cover it.
    pub burst_at_startup: bool,
}

impl Tuning {
    pub const DEFAULT: Self = Self {
        floor: Size { cpu: Cores(0.01), memory: Bytes(100 << 20) },
        cpu_headroom: 0.0,
        memory_headroom: 0.0,
        burst_at_startup: false,
    };
}

/// What a size depends on besides usage.
#[derive(Clone, Copy, Debug)]
pub struct Circumstances {
    pub now: UnixTime,
    pub is_cron_job: bool,
    /// Its requests are also its limits.
    pub is_guaranteed: bool,
    /// The memory that an OOM kill calls for.
    pub after_kill: Option<Bytes>,
    pub tuning: Tuning,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Sizes {
    pub next_hour: Size,
    /// The requests to set and leave.
    pub manifest: Size,
    /// Limits that would go with those, and that nothing in the history came near.
    pub limits: Size,
    pub hours: u32,
    pub confidence: Confidence,
    /// For a job, the share of the time that it runs.
    pub running_share: Option<f64>,
    pub notes: Vec<Note>,
}

/// A part of the reason for a size.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Note {
    Job { runs: u32 },
    StartupCpu(Cores),
    StartupMemory(Bytes),
    RareCpu { mean: Cores, days: usize, last: UnixTime },
    RareMemory { peak: Bytes, time: UnixTime },
    Guaranteed,
}

/// Follows one container in well under a kilobyte.
#[derive(Clone, Debug, Default)]
pub struct Peaks {
    policy: Policy,
    days: Days,
    startups: Startups,
}

impl Peaks {
    pub fn new(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }

    /// Takes the next sample, in order of time.
    pub fn observe(&mut self, sample: Sample) {
        if !(sample.cpu.is_nan() && sample.memory.is_nan()) {
            self.days.observe(sample);
            self.startups.observe(sample);
        }
    }

    /// Takes the time at which a replica started, before the samples from then on. Returns whether that is news.
    pub fn observe_start(&mut self, time: UnixTime) -> bool {
        self.startups.announce(time)
    }

    /// The most that a start-up has used. A resource that it needs no more of than later is zero.
    pub fn startup(&self, now: UnixTime) -> Option<(UnixTime, Size)> {
        self.startups.peak(now).map(|peak| (peak.time, Size::at_least(peak.cpu, peak.memory)))
    }

    /// Takes back what [`Self::startup`] gave, which then outlasts the samples.
    pub fn remember_startup(&mut self, time: UnixTime, size: Size) {
        self.startups.recall(Sample { time, cpu: size.cpu.0 as f32, memory: size.memory.0 as f32 });
    }

    /// The longest time for which it has had no samples and then came back.
    pub fn longest_pause(&self, now: UnixTime) -> u32 {
        self.days.recent(now).map(|day| day.longest_pause).max().unwrap_or(0)
    }

    pub fn sizes(&self, advice: Result<Advice, NotEnoughData>, given: Circumstances) -> Result<Sizes, NotEnoughData> {
        let Circumstances { now, tuning, .. } = given;
        let (cpu_peak, memory_peak) = (self.days.peak(now, |day| day.cpu), self.days.peak(now, |day| day.memory));
        let above_peak = |headroom: f32| Size::at_least(cpu_peak * headroom, memory_peak * headroom);
        let hours = advice.map_or_else(|lack| lack.hours, |advice| advice.basis.hours);
        let (mut notes, mut running_share) = (Vec::new(), None);
        let (next_hour, manifest, mut confidence) = match self.runs(advice, given) {
            Some(runs) => {
                notes.push(Note::Job { runs });
                running_share = self.running_share(now);
                let size = above_peak(if self.policy == Policy::Balanced { PEAK_HEADROOM } else { LIMIT_HEADROOM });
                (size, size, Confidence::after_runs(runs))
            }
            None => advice.map(|advice| (advice.next_hour, advice.steady, Confidence::after(hours)))?,
        };
        let least = tuning.floor.max(Size { cpu: Cores(0.0), memory: given.after_kill.unwrap_or_default() });
        let tune = |size: Size| with_headroom(below_default_floor(size, above_peak(LIMIT_HEADROOM)), tuning).max(least);
        let (mut next_hour, mut manifest) = (tune(next_hour), tune(manifest));

        let startup = self.startup(now).map(|(_, peak)| peak).unwrap_or_default();
        let to_start = with_headroom(startup.times(PEAK_HEADROOM, PEAK_HEADROOM), tuning);
        if startup.cpu > manifest.cpu && !tuning.burst_at_startup {
            notes.push(Note::StartupCpu(startup.cpu));
            manifest.cpu = to_start.cpu;
        }
        if startup.memory > manifest.memory {
            notes.push(Note::StartupMemory(startup.memory));
            manifest.memory = to_start.memory;
        }
        let tight = with_headroom(above_peak(LIMIT_HEADROOM).max(startup.times(1.0, LIMIT_HEADROOM)), tuning);
        let limits = if given.is_guaranteed {
            notes.push(Note::Guaranteed);
            // A container that restarts in a resized pod must start within the limits that it was left with.
            next_hour = next_hour.max(Size { cpu: to_start.cpu, memory: tight.memory });
            manifest = manifest.max(tight);
            manifest
        } else {
            let cpu = Cores::at_least(cpu_peak.max(startup.cpu.0 as f32) * CPU_LIMIT_HEADROOM);
            Size { cpu, ..tight }.max(tight).max(manifest)
        };

        let uncovered = self.uncovered(manifest, now);
        if !uncovered.is_empty() {
            confidence = confidence.min(Confidence::Medium);
        }
        notes.extend(uncovered);
        Ok(Sizes { next_hour, manifest, limits, hours, confidence, running_share, notes })
    }

    /// How often it has run, if it is to be sized as a job: for its peak, since it has no idle time to spread that over.
    fn runs(&self, advice: Result<Advice, NotEnoughData>, given: Circumstances) -> Option<u32> {
        let count = |of| self.days.count(given.now, of);
        let known_for = given.now.saturating_sub(self.days.recent(given.now).next()?.time);
        match advice {
            Err(lack) if lack.hours == 0 || known_for < lack.needed.saturating_mul(HOUR) => None,
            _ if given.is_cron_job => Some(count(|day| day.runs).max(1)),
            Ok(_) => None,
            // Lone samples far apart are a coarse export, and not runs.
            Err(_) => Some(count(|day| day.pauses) + 1)
                .filter(|&runs| runs > PAUSES_OF_A_JOB && count(|day| day.samples) >= 2 * runs),
        }
    }

    /// Over whole cycles: the time since its first run, or as many pauses as there were runs if that is longer.
    fn running_share(&self, now: UnixTime) -> Option<f64> {
        let (first, last) = (self.days.recent(now).next()?.time, self.days.recent(now).last()?.time);
        let days = self.days.recent(now).count() as u32;
        let cycle = if days > 1 { (last - first) / (days - 1) } else { DAY };
        let span = now.saturating_sub(first).max(last - first + cycle);
        Some((f64::from(self.days.count(now, |day| day.samples) * STEP) / f64::from(span.max(STEP))).min(1.0))
    }

    /// The peaks that are too rare to be worth reserving for, and too high to pass over in silence.
    fn uncovered(&self, size: Size, now: UnixTime) -> Vec<Note> {
        let cpu = size.cpu.0 as f32;
        let is_busy = |mean: f32| mean > (cpu * RARE_CPU.0).max(cpu + RARE_CPU.1);
        let busy: Vec<_> = self.days.recent(now).filter(|day| is_busy(day.busiest_hour)).collect();
        let mean = Cores::at_least(self.days.peak(now, |day| day.busiest_hour));
        let rare_cpu = busy.last().map(|last| Note::RareCpu { mean, days: busy.len(), last: last.time });
        let large = self.days.recent(now).filter(|day| day.memory > size.memory.0 as f32 * RARE_MEMORY);
        let largest = large.max_by(|a, b| a.memory.total_cmp(&b.memory));
        let rare_memory = largest.map(|day| Note::RareMemory { peak: Bytes::at_least(day.memory), time: day.time });
        rare_cpu.into_iter().chain(rare_memory).collect()
    }
}

/// The memory that a kill calls for, whatever the usage.
pub fn memory_after(kill: OomKill) -> Bytes {
    let mut without_usage = Sizer::new(Settings::default());
    without_usage.observe_kill(kill);
    without_usage.after_kill().map_or(Bytes(kill.limit), |(_, size)| size)
}

/// The rule gives nothing below the default floor, so there the peak tells how much less would do.
fn below_default_floor(size: Size, enough: Size) -> Size {
    let floor = Tuning::DEFAULT.floor;
    Size {
        cpu: if size.cpu <= floor.cpu && enough.cpu < size.cpu { enough.cpu } else { size.cpu },
        memory: if size.memory <= floor.memory { size.memory.min(enough.memory) } else { size.memory },
    }
}

fn with_headroom(size: Size, tuning: Tuning) -> Size {
    size.times(1.0 + tuning.cpu_headroom, 1.0 + tuning.memory_headroom)
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let date = |time| timestamp(time).strftime("%F");
        match *self {
            Self::Job { runs: 1 } => write!(f, "it is sized for the peak of its one run"),
            Self::Job { runs } => write!(f, "it is sized for the peak of its {runs} runs"),
            Self::StartupCpu(peak) => write!(f, "it uses {peak} of CPU to start"),
            Self::StartupMemory(peak) => write!(f, "it uses {peak} of memory to start"),
            Self::RareCpu { mean, days, last } => {
                let when = if days == 1 { "on".into() } else { format!("on {days} days, last on") };
                write!(f, "the request does not cover a CPU peak of {mean} for an hour or more {when} {}", date(last))
            }
            Self::RareMemory { peak, time } => {
                write!(f, "the request does not cover a memory peak of {peak} on {}", date(time))
            }
            Self::Guaranteed => write!(f, "it is Guaranteed, so its requests are also limits and cover its peaks"),
        }
    }
}
