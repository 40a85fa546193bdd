//! What is held in memory for one container: a few kilobytes, whatever the length of its history.

use skerry_api::amounts::Amounts;
use skerry_api::autoscaling::{Band, Bands};
use skerry_rightsize::forecast::{self, Forecast, Horizon};
use skerry_rightsize::peaks::{Peaks, memory_after};
use skerry_rightsize::{Advice, Bytes, NotEnoughData, OomKill, Sample, Settings, Size, Sizer, UnixTime};

use super::meter::Meter;
use super::{Event, Slot};
use crate::{DAY, HOUR, STEP};

const KILL_COUNTS_FOR: u32 = 7 * DAY;
/// How long a load that the forecast missed keeps its replicas.
const LOAD_COUNTS_FOR: u32 = HOUR / 2;

/// What a track is replayed with. A change means another replay.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Needs {
    pub settings: Settings,
    /// Whether the load of all replicas together is forecast, too.
    pub load: bool,
}

pub struct Track {
    pub needs: Needs,
    /// Has every sample but `open`.
    sizer: Sizer,
    peaks: Peaks,
    /// Whether `peaks` has been given the start-up that the recommendation records.
    has_recalled: bool,
    /// The requests that were last recorded.
    requests: Option<Amounts>,
    load: Option<Box<Sizer>>,
    /// The latest sample, which may still change.
    open: Option<Slot>,
    recent_load: Option<Slot>,
    /// The time of the last kill, and the highest limit of those in the week up to it.
    kill: Option<OomKill>,
    /// CPU and memory, with the hour that they were fitted in.
    forecasts: Option<(u32, Option<(Bands, Bands)>)>,
    pub preloaded_from: Option<String>,
    pub meter: Meter,
    /// The worst replica's share of throttled CPU periods, once that is known.
    pub throttled: Option<f64>,
    /// A pod whose own cgroup has a lower memory limit than its containers were given, and that limit.
    pub stuck: Option<(String, u64)>,
}

/// All that is known of a container at one moment.
#[derive(Clone, Debug)]
pub struct Reading {
    pub advice: Result<Advice, NotEnoughData>,
    pub peaks: Peaks,
    pub after_kill: Option<(OomKill, Bytes)>,
    pub last_kill: Option<OomKill>,
    pub highest_memory: Bytes,
    pub latest: Option<Slot>,
    pub forecasts: Option<(Bands, Bands)>,
    /// The forecast of all replicas' CPU together, and the most that they used lately.
    pub load: Option<(Box<Forecast>, f32)>,
    pub preloaded_from: Option<String>,
    pub throttled: Option<f64>,
    pub stuck: Option<(String, u64)>,
}

impl Track {
    pub fn new(needs: Needs) -> Self {
        Self {
            needs,
            sizer: Sizer::new(needs.settings),
            peaks: Peaks::new(needs.settings.policy),
            has_recalled: false,
            requests: None,
            load: needs.load.then(|| Box::new(Sizer::new(needs.settings))),
            open: None,
            recent_load: None,
            kill: None,
            forecasts: None,
            preloaded_from: None,
            meter: Meter::default(),
            throttled: None,
            stuck: None,
        }
    }

    /// Takes a sample, or a later state of the last one. Returns it as it is to be stored, unless it came too late.
    pub fn observe(&mut self, mut slot: Slot) -> Option<Slot> {
        match self.open {
            _ if !slot.is_measured() => return None,
            Some(open) if slot.time < open.time => return None,
            Some(open) if slot.time == open.time => {
                slot = Slot { memory: slot.memory.max(open.memory), ..if slot.cpu.is_nan() { open } else { slot } };
            }
            Some(closed) => {
                self.sizer.observe(closed.busiest());
                self.peaks.observe(closed.busiest());
                self.load.iter_mut().for_each(|load| load.observe(closed.total()));
            }
            None => {}
        }
        let still_counts = |peak: &Slot| peak.total_cpu > slot.total_cpu && slot.time < peak.time + LOAD_COUNTS_FOR;
        if !slot.total_cpu.is_nan() {
            self.recent_load = self.recent_load.filter(still_counts).or(Some(slot));
        }
        self.open = Some(slot);
        self.open
    }

    /// Returns whether the event is news.
    pub fn observe_event(&mut self, event: Event, now: UnixTime) -> bool {
        match event {
            Event::Kill(kill) => self.observe_kill(kill, now),
            Event::Start(time) => self.peaks.observe_start(time),
            Event::Requests(_, requests) => self.requests.replace(requests) != Some(requests),
        }
    }

    /// Takes the start-up that the recommendation records, which may be older than any sample. Only the first call counts.
    pub fn recall(&mut self, startup: Option<(UnixTime, Size)>) {
        if let Some((time, size)) = startup.filter(|_| !self.has_recalled) {
            self.peaks.remember_startup(time, size);
        }
        self.has_recalled = true;
    }

    /// In the latest sample, in bytes.
    pub fn memory(&self) -> Option<u64> {
        self.open.map(|open| open.memory as u64).filter(|bytes| *bytes > 0)
    }

    /// Returns whether the kill is news: a pod shows its last one for as long as it lives.
    pub fn observe_kill(&mut self, kill: OomKill, now: UnixTime) -> bool {
        if self.kill.is_some_and(|known| kill.time <= known.time) || kill.time.saturating_add(KILL_COUNTS_FOR) < now {
            return false;
        }
        self.sizer.observe_kill(kill);
        let earlier = self.kill.filter(|known| kill.time - known.time < KILL_COUNTS_FOR);
        self.kill = Some(OomKill { time: kill.time, limit: earlier.map_or(0, |known| known.limit).max(kill.limit) });
        true
    }

    pub fn read(&mut self, now: UnixTime) -> Reading {
        // Deciding on a copy lets the open sample count at once, and leaves room for samples that are still to come.
        let mut sizer = self.sizer.clone();
        self.open.inspect(|open| sizer.observe(open.busiest()));
        let advice = sizer.decide(now);
        if self.forecasts.is_none_or(|(hour, _)| hour != now / HOUR) {
            let fitted = advice.ok().and_then(|_| sizer.cpu_forecast().zip(sizer.memory_forecast()));
            self.forecasts = Some((now / HOUR, fitted.map(|(cpu, memory)| (bands(&cpu), bands(&memory)))));
        }
        let mut peaks = self.peaks.clone();
        // The first minute of a sample may be far above its mean, and would pass for a peak.
        let settled =
            |open: Slot| Sample { cpu: if open.time + STEP <= now { open.cpu } else { f32::NAN }, ..open.busiest() };
        self.open.inspect(|open| peaks.observe(settled(*open)));
        let kill = self.kill.filter(|kill| now <= kill.time.saturating_add(KILL_COUNTS_FOR));
        Reading {
            advice,
            peaks,
            after_kill: kill.map(|kill| (kill, memory_after(kill))),
            last_kill: self.kill,
            highest_memory: sizer.highest_memory(),
            latest: self.open,
            forecasts: self.forecasts.and_then(|(_, forecasts)| forecasts),
            load: self.forecast_load(now),
            preloaded_from: self.preloaded_from.clone(),
            throttled: self.throttled,
            stuck: self.stuck.clone(),
        }
    }

    /// CPU and memory, hour by hour from the hour of `now`.
    pub fn hourly(&self, now: UnixTime) -> Option<(Forecast, Forecast)> {
        let mut sizer = self.sizer.clone();
        self.open.inspect(|open| sizer.observe(open.busiest()));
        sizer.next_hour(now).ok()?;
        sizer.cpu_forecast().zip(sizer.memory_forecast())
    }

    fn forecast_load(&self, now: UnixTime) -> Option<(Box<Forecast>, f32)> {
        let mut load = self.load.clone()?;
        self.open.inspect(|open| load.observe(open.total()));
        load.next_hour(now).ok()?;
        let recent = self.recent_load.filter(|slot| now < slot.time + LOAD_COUNTS_FOR + STEP);
        Some((Box::new(load.cpu_forecast()?), recent.map_or(0.0, |slot| slot.total_cpu)))
    }
}

impl Slot {
    fn busiest(self) -> Sample {
        Sample { time: self.time, cpu: self.cpu, memory: self.memory }
    }

    fn total(self) -> Sample {
        Sample { time: self.time, cpu: self.total_cpu, memory: 0.0 }
    }
}

fn bands(forecast: &Forecast) -> Bands {
    let [hour, day, week] = Horizon::ALL.map(|horizon| band(forecast.over(horizon)));
    Bands { hour, day, week }
}

/// With so few digits that the numbers read back from JSON exactly, and so need no second write.
pub fn band(forecast::Band { low, expected, high }: forecast::Band) -> Band {
    let round = |value: f32| {
        let value = if value.is_finite() { f64::from(value) } else { 0.0 };
        if value < 1e3 { (value * 1e3).round() / 1e3 } else { value.round() }
    };
    Band { low: round(low), expected: round(expected), high: round(high) }
}
