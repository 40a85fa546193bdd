//! A summary of each of the last 14 days: its peaks, and how often the container ran.

use super::KEPT_FOR;
use crate::{
    Sample, UnixTime,
    history::{DAY, HOUR, STEP},
    stats,
};

/// Longer than the time between the samples of any usual export.
const PAUSE: u32 = 2 * HOUR;

#[derive(Clone, Debug, Default)]
pub struct Days {
    days: Vec<Day>,
    latest: Option<UnixTime>,
    /// The sum and the count of the CPU samples in the hour of `latest`.
    open_hour: (f32, f32),
}

#[derive(Clone, Copy, Debug)]
pub struct Day {
    /// Its first sample.
    pub time: UnixTime,
    pub cpu: f32,
    pub memory: f32,
    /// The highest mean CPU of any of its hours that have ended.
    pub busiest_hour: f32,
    pub samples: u16,
    /// How many of its samples do not follow straight on another.
    pub runs: u16,
    /// How many come after hours without any.
    pub pauses: u16,
    pub longest_pause: u32,
}

impl Days {
    pub fn observe(&mut self, Sample { time, cpu, memory }: Sample) {
        if Some(time) <= self.latest {
            return;
        }
        if let Some(day) = self.days.last_mut().filter(|_| self.latest.map(|it| it / HOUR) != Some(time / HOUR)) {
            let (sum, count) = std::mem::take(&mut self.open_hour);
            day.busiest_hour = day.busiest_hour.max(sum / count);
        }
        if !cpu.is_nan() {
            self.open_hour = (self.open_hour.0 + cpu, self.open_hour.1 + 1.0);
        }
        if self.days.last().is_none_or(|day| day.time / DAY != time / DAY) {
            self.days.retain(|day| day.is_recent(time));
            let empty = Day { time, cpu, memory, busiest_hour: 0.0, samples: 0, runs: 0, pauses: 0, longest_pause: 0 };
            self.days.push(empty);
        }
        let gap = self.latest.replace(time).map(|latest| time - latest);
        if let Some(day) = self.days.last_mut() {
            (day.cpu, day.memory) = (day.cpu.max(cpu), day.memory.max(memory));
            day.samples = day.samples.saturating_add(1);
            day.runs = day.runs.saturating_add(gap.is_none_or(|gap| gap > STEP).into());
            day.pauses += u16::from(gap.is_some_and(|gap| gap > PAUSE));
            day.longest_pause = day.longest_pause.max(gap.unwrap_or(0));
        }
    }

    pub fn recent(&self, now: UnixTime) -> impl Iterator<Item = &Day> {
        self.days.iter().filter(move |day| day.is_recent(now))
    }

    pub fn peak(&self, now: UnixTime, of: fn(&Day) -> f32) -> f32 {
        stats::or(stats::peak(self.recent(now).map(of)), 0.0)
    }

    pub fn count(&self, now: UnixTime, of: fn(&Day) -> u16) -> u32 {
        self.recent(now).map(|day| u32::from(of(day))).sum()
    }
}

impl Day {
    fn is_recent(&self, now: UnixTime) -> bool {
        self.time / DAY >= now.saturating_sub(KEPT_FOR) / DAY
    }
}
