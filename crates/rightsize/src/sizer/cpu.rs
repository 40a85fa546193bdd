//! CPU: a forecast of the next hour, plus the margin that the container's own past errors make worth its price.
//!
//! The constants were fitted together on four public traces; docs/rightsizing-results.md has the method and the
//! scores. All but the floors and the base price are ratios, so a container four times as large gets four times as much.

use super::{Policy, errors::Errors, steady::Hours};
use crate::{
    ring::{DAY_HOURS, FORTNIGHT_HOURS, Ring, WEEK_HOURS},
    stats,
};

/// The smallest size, in cores.
const FLOOR: f32 = 0.01;

// The forecast: the hour just ended, moved as this hour moved on earlier days.
const LAST_SAMPLE_WEIGHT: f32 = 0.233;
const BURST_IN_LEVEL: f32 = 0.185;

// The spread: how far off that forecast may be just now.
const RECENT_ERROR_RATE: f32 = 0.176;
const BURST_IN_SPREAD: f32 = 1.11;
const LONG_RUN_ERROR_WEIGHT: f32 = 0.061;
const SPREAD_SHARE: f32 = 0.0044;
const SPREAD_FLOOR: f32 = 0.0001;

// The chance that this hour's peak, or its mean, on one of the last seven days is reached again.
const PEAK_RECURS: f32 = 0.0065;
const MEAN_RECURS: f32 = 0.0206;

// The price: how many cores it is worth reserving to turn a certain overrun into none.
const LONG_RUN_RATE: f32 = 0.0031;
const PRICE_PER_CORE_USED: f32 = 0.75;
const PRICE_PER_CORE_FORECAST: f32 = 1.08;
const PRICE_PER_CORE_OF_ERROR: f32 = 2.71;
/// For a calm container and a wholly erratic one. It gives small containers, whose headroom costs little, more of it.
const BASE_PRICE: (f32, f32) = (0.136, 0.287);
const CAUTIOUS_PRICE_FACTOR: f32 = 4.0;

// The fall: part of the way each hour, a smaller part for an erratic container, and not for a trifle.
const FALL_DAMPING: f32 = 4.9;
const FALL_THRESHOLD: f32 = 0.02;

#[derive(Clone, Debug, Default)]
pub struct CpuModel {
    policy: Policy,
    open: Hour,
    /// The last hour that had samples.
    previous: Option<Hour>,
    /// The forecast for the open hour.
    outlook: Option<Outlook>,
    errors: Errors,
    recent_error: f32,
    long_run: LongRun,
    means: Ring<FORTNIGHT_HOURS>,
    /// How far each hour's mean lay from where the hour before left off.
    shifts: Ring<WEEK_HOURS>,
    peaks: Ring<WEEK_HOURS>,
    size: f32,
}

#[derive(Clone, Copy, Debug, Default)]
struct Hour {
    count: f32,
    sum: f32,
    peak: f32,
    last: f32,
}

#[derive(Clone, Copy, Debug)]
struct Outlook {
    level: f32,
    spread: f32,
}

/// Averages over about two weeks.
#[derive(Clone, Copy, Debug, Default)]
struct LongRun {
    hours: f32,
    usage: f32,
    error: f32,
}

impl CpuModel {
    pub fn new(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }

    pub fn observe(&mut self, cores: f32) {
        let Hour { count, sum, peak, .. } = self.open;
        self.open = Hour { count: count + 1.0, sum: sum + cores, peak: peak.max(cores), last: cores };
        if let Some(Outlook { level, spread }) = self.outlook {
            self.errors.record((cores - level) / spread);
        }
    }

    pub fn close_hour(&mut self) {
        let hour = std::mem::take(&mut self.open);
        let observed = hour.count > 0.0;
        // The mean of an empty hour is NaN, which is how the rings mark one.
        self.means.push(hour.mean());
        self.peaks.push(if observed { hour.peak } else { f32::NAN });
        self.shifts.push(self.previous.map_or(f32::NAN, |previous| hour.mean() - previous.closing_level()));
        if observed {
            self.learn_from(hour);
        }
        self.outlook = self.previous.map(|previous| self.look_ahead(previous));
        if let Some(outlook) = self.outlook.filter(|_| observed) {
            self.resize(outlook);
        }
    }

    pub fn size(&self) -> f32 {
        self.size
    }

    pub fn steady_size(&self) -> f32 {
        let hours = Hours { means: &self.means, peaks: &self.peaks, latest: self.previous.map_or(0.0, Hour::mean) };
        hours.size(self.policy).unwrap_or(self.size).max(FLOOR)
    }

    pub fn forecast(&self) -> f32 {
        self.outlook.map_or(0.0, |outlook| outlook.level)
    }

    pub fn hourly_means(&self) -> &Ring<FORTNIGHT_HOURS> {
        &self.means
    }

    fn learn_from(&mut self, hour: Hour) {
        let error = self.outlook.map_or(hour.burst(), |outlook| (hour.peak - outlook.level).abs());
        self.long_run.add(hour.mean(), error);
        self.recent_error += RECENT_ERROR_RATE.max(1.0 / self.long_run.hours) * (error - self.recent_error);
        self.errors.age_one_hour();
        self.previous = Some(hour);
    }

    fn look_ahead(&self, previous: Hour) -> Outlook {
        let level = previous.closing_level() + usual_at_this_hour(&self.shifts) + BURST_IN_LEVEL * previous.burst();
        let level = level.max(0.0);
        let spread = self.recent_error
            + BURST_IN_SPREAD * previous.burst()
            + LONG_RUN_ERROR_WEIGHT * self.long_run.error
            + SPREAD_SHARE * level
            + SPREAD_FLOOR;
        Outlook { level, spread }
    }

    fn resize(&mut self, Outlook { level, spread }: Outlook) {
        let earlier_days = (1..=7)
            .map(|days| days * DAY_HOURS)
            .flat_map(|hours| [(self.peaks.ago(hours), PEAK_RECURS), (self.means.ago(hours), MEAN_RECURS)]);
        let precedents = earlier_days.map(|(cores, chance)| ((cores - level) / spread, chance));
        let margin = self.errors.cheapest_margin(self.overrun_price(level) / spread, precedents);
        let wanted = (level + spread * margin).max(FLOOR);
        if wanted > self.size {
            self.size = wanted;
        } else if wanted < self.size * (1.0 - FALL_THRESHOLD) {
            self.size += (wanted - self.size) / (1.0 + FALL_DAMPING * self.long_run.volatility());
        }
    }

    fn overrun_price(&self, level: f32) -> f32 {
        let (calm, erratic) = BASE_PRICE;
        let price = PRICE_PER_CORE_USED * self.long_run.usage
            + PRICE_PER_CORE_FORECAST * level
            + PRICE_PER_CORE_OF_ERROR * self.long_run.error
            + calm
            + (erratic - calm) * self.long_run.volatility().min(1.0).powi(2);
        match self.policy {
            Policy::Balanced => price,
            Policy::Cautious => price * CAUTIOUS_PRICE_FACTOR,
        }
    }
}

/// The mean over the last seven days at the hour now opening, leaving out the highest and the lowest. A missing day
/// counts as zero, so a cycle is believed only as far as it has been seen.
fn usual_at_this_hour(ring: &Ring<WEEK_HOURS>) -> f32 {
    let days: [f32; 7] = std::array::from_fn(|day| stats::or(ring.ago((day + 1) * DAY_HOURS), 0.0));
    let (lowest, highest) = days.iter().fold((f32::MAX, f32::MIN), |(low, high), &day| (low.min(day), high.max(day)));
    (days.iter().sum::<f32>() - lowest - highest) / 5.0
}

impl Hour {
    fn mean(self) -> f32 {
        self.sum / self.count
    }

    fn burst(self) -> f32 {
        self.peak - self.mean()
    }

    fn closing_level(self) -> f32 {
        self.mean() + LAST_SAMPLE_WEIGHT * (self.last - self.mean())
    }
}

impl LongRun {
    fn add(&mut self, usage: f32, error: f32) {
        self.hours += 1.0;
        let rate = LONG_RUN_RATE.max(1.0 / self.hours);
        self.usage += rate * (usage - self.usage);
        self.error += rate * (error - self.error);
    }

    /// The forecast's error as a share of usage. The millicore keeps an idle container from looking erratic.
    fn volatility(self) -> f32 {
        self.error / (self.usage + 0.001)
    }
}
