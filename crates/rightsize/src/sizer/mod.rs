//! The decision: from one container's samples, taken as they come, to its size.

mod cpu;
mod errors;
mod live;
mod memory;
mod steady;
#[cfg(test)]
mod tests;

use serde::Serialize;

use self::{cpu::CpuModel, memory::MemoryModel};
use crate::{
    Cores, OomKill, Sample, Size, UnixTime,
    forecast::Forecast,
    history::HOUR,
    ring::{FORTNIGHT_HOURS, WEEK_HOURS},
};

/// How to weigh what is reserved against the risk of running over it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Policy {
    /// Runs over about as rarely as VPA, and reserves less.
    #[default]
    Balanced,
    /// Keeps memory a fifth above the peak of 14 days, and pays four times as much to avoid a CPU overrun.
    Cautious,
}

/// The choices that users have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub policy: Policy,
    /// How many of the last 336 hours must have samples before a size is given.
    pub min_hours: u32,
}

impl Default for Settings {
    fn default() -> Self {
        Self { policy: Policy::default(), min_hours: 24 }
    }
}

/// The sizes for one replica of a container.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Advice {
    /// For whatever resizes pods as the day goes on.
    pub next_hour: Size,
    /// For a manifest that is set and then left: it covers the week's cycles.
    pub steady: Size,
    pub basis: Basis,
}

/// The figures behind a piece of [`Advice`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Basis {
    /// How many of the last 336 hours have samples.
    pub hours: u32,
    /// The CPU use forecast for the next hour, before the margin.
    pub cpu_forecast: Cores,
    /// The kill that holds memory higher than usage alone would.
    pub oom_kill: Option<OomKill>,
}

/// Why there is no size yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("not enough data: samples in {hours} of the {needed} hours needed")]
pub struct NotEnoughData {
    pub hours: u32,
    pub needed: u32,
}

/// Sizes one container, in under 8 KiB however long it runs.
///
/// The state follows from the samples alone, so replaying stored history restores it. While no samples arrive, the
/// size for the next hour does not move.
#[derive(Clone, Debug)]
pub struct Sizer {
    min_hours: u32,
    /// The hour now being filled, counted from 1970.
    open_hour: u32,
    latest: Option<UnixTime>,
    cpu: CpuModel,
    memory: MemoryModel,
}

impl Sizer {
    pub fn new(settings: Settings) -> Self {
        Self {
            min_hours: settings.min_hours.max(1),
            open_hour: 0,
            latest: None,
            cpu: CpuModel::new(settings.policy),
            memory: MemoryModel::new(settings.policy),
        }
    }

    /// Takes the next sample. One that is no later than the last, or is from an hour already decided, is ignored,
    /// as is a value that is negative or not finite.
    pub fn observe(&mut self, sample: Sample) {
        if Some(sample.time) <= self.latest || sample.time / HOUR < self.open_hour {
            return;
        }
        self.advance(sample.time);
        self.latest = Some(sample.time);
        let measured = |value: f32| (0.0..f32::INFINITY).contains(&value);
        if measured(sample.cpu) {
            self.cpu.observe(sample.cpu);
        }
        if measured(sample.memory) {
            self.memory.observe(sample.memory);
        }
    }

    /// Raises memory above the limit at which a replica was killed, at once and for a week. Reporting a kill again,
    /// or another replica's at the same limit, raises it no further.
    pub fn observe_kill(&mut self, kill: OomKill) {
        self.memory.observe_kill(kill);
    }

    /// The sizes from `now` on, given what has been observed. Hours that ended by `now` take no more samples.
    pub fn decide(&mut self, now: UnixTime) -> Result<Advice, NotEnoughData> {
        let next_hour = self.next_hour(now)?;
        Ok(Advice {
            next_hour,
            steady: Size::at_least(self.cpu.steady_size(), self.memory.steady_size()),
            basis: Basis {
                hours: self.hours(),
                cpu_forecast: Cores::at_least(self.cpu.forecast()),
                oom_kill: self.memory.deciding_kill(),
            },
        })
    }

    /// Just [`Advice::next_hour`], which is cheaper than all of [`Self::decide`].
    pub fn next_hour(&mut self, now: UnixTime) -> Result<Size, NotEnoughData> {
        self.advance(now);
        match self.hours() {
            hours if hours < self.min_hours => Err(NotEnoughData { hours, needed: self.min_hours }),
            _ => Ok(Size::at_least(self.cpu.size(), self.memory.size())),
        }
    }

    /// Each hour's mean CPU use, in cores, from the hour now being filled.
    pub fn cpu_forecast(&self) -> Option<Forecast> {
        Forecast::fit(&self.cpu.hourly_means().to_array())
    }

    /// Each hour's peak memory use, in bytes, from the hour now being filled.
    pub fn memory_forecast(&self) -> Option<Forecast> {
        Forecast::fit(&self.memory.hourly_peaks().to_array())
    }

    /// The time of the last sample taken, by which a caller can tell that advice is stale.
    pub fn latest(&self) -> Option<UnixTime> {
        self.latest
    }

    fn hours(&self) -> u32 {
        self.cpu.hourly_means().known().count().min(self.memory.hourly_peaks().known().count()) as u32
    }

    fn advance(&mut self, now: UnixTime) {
        let hour = now / HOUR;
        if hour <= self.open_hour {
            return;
        }
        if self.latest.is_some() {
            // After this many empty hours every window is empty, and more would change nothing.
            let forgotten = self.open_hour + (FORTNIGHT_HOURS + WEEK_HOURS) as u32;
            for ended in self.open_hour..hour.min(forgotten) {
                self.cpu.close_hour();
                self.memory.close_hour((ended + 1) * HOUR);
            }
        }
        self.open_hour = hour;
    }
}
