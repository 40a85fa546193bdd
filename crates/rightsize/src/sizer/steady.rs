//! The CPU for a manifest: one size for the week ahead, from the hourly means and peaks of the weeks behind.

use super::Policy;
use crate::{
    ring::{DAY_HOURS, FORTNIGHT_HOURS, Ring, WEEK_HOURS},
    stats::{self, Sorted},
};

// Load that lasts is covered whatever that costs.
const HEADROOM: f32 = 1.05;
const DAILY_HOURS: usize = 2;
const WEEKLY_HOURS: usize = 6;

// Other load is covered as far as that is worth its price, judged from hours that count half after a day and a half.
const RETENTION: f32 = 0.98;
const PEAK_WEIGHT: f32 = 0.315;
const PRICE_PER_CORE: f32 = 2.83;
const PRICE_PER_BURST: f32 = 1.16;
const BASE_PRICE: f32 = 0.3;
const MAX_OVERRUN_SHARE: f32 = 0.4;

// The next week will differ from the last, and by more for a container whose days and hours differ.
const CHEAPEST_WEIGHT: f32 = 0.79;
const DRIFT_WEIGHT: f32 = 0.4;
const BURST_WEIGHT: f32 = 0.28;
/// Room that costs little, and so is given in full to a small container: so many bursts, up to so many cores.
const CHEAP_ROOM: (f32, f32) = (3.0, 0.012);

/// The share of a week's hourly peaks that the cautious size covers, and the headroom above them.
const CAUTIOUS: (f32, f32) = (0.98, 1.1);

/// A container's hours.
#[derive(Clone, Copy)]
pub struct Hours<'a> {
    pub means: &'a Ring<FORTNIGHT_HOURS>,
    pub peaks: &'a Ring<WEEK_HOURS>,
    /// The mean of the last hour that had samples, by which a step up counts at once.
    pub latest: f32,
}

impl Hours<'_> {
    /// None if the last week had no samples.
    pub fn size(self, policy: Policy) -> Option<f32> {
        let balanced = self.worth_reserving()?.max(HEADROOM * self.daily().max(self.weekly()).max(self.latest));
        Some(match policy {
            Policy::Balanced => balanced,
            Policy::Cautious => {
                let (share, headroom) = CAUTIOUS;
                let usual_peak = Sorted::<WEEK_HOURS>::new(self.peaks.known()).quantile(share);
                balanced.max(headroom * usual_peak.max(self.latest))
            }
        })
    }

    /// The level that it holds for [`DAILY_HOURS`] on most days.
    fn daily(self) -> f32 {
        let usual = |hour| Sorted::<7>::new((0..7).map(|day| self.means.ago(day * DAY_HOURS + hour))).median();
        Sorted::<DAY_HOURS>::new((1..=DAY_HOURS).map(usual)).nth_highest(DAILY_HOURS)
    }

    /// The level that it held in the same [`WEEKLY_HOURS`] of both weeks.
    fn weekly(self) -> f32 {
        let mean = |hours| stats::or(self.means.ago(hours), 0.0);
        let both = (1..=WEEK_HOURS).map(|hours| mean(hours).min(mean(hours + WEEK_HOURS)));
        Sorted::<WEEK_HOURS>::new(both).nth_highest(WEEKLY_HOURS)
    }

    fn worth_reserving(self) -> Option<f32> {
        let week = || 1..=WEEK_HOURS;
        let usage = stats::mean(week().map(|hours| self.means.ago(hours)));
        let burst = (stats::mean(self.peaks.known()) - usage).max(0.0);
        let cheapest = self.cheapest(PRICE_PER_CORE * usage + PRICE_PER_BURST * burst + BASE_PRICE)?;
        let day = |day: usize| stats::mean((1..=DAY_HOURS).map(|hour| self.means.ago(day * DAY_HOURS + hour)));
        let days: [f32; 7] = std::array::from_fn(day);
        // Each day counts by its hours, since the few at the start of a history say little about a day.
        let measured = week().filter(|&hours| !self.means.ago(hours).is_nan());
        let drift = stats::mean(measured.map(|hours| (days[(hours - 1) / DAY_HOURS] - usage).powi(2))).sqrt();
        let room = DRIFT_WEIGHT * drift + BURST_WEIGHT * burst + (CHEAP_ROOM.0 * burst).min(CHEAP_ROOM.1);
        Some(usage + CHEAPEST_WEIGHT * (cheapest - usage) + room)
    }

    /// The level that minimises `level + price × P(use > level)`, where an hour's mean and peak stand for its samples.
    fn cheapest(self, price: f32) -> Option<f32> {
        let mut levels = Vec::with_capacity(2 * WEEK_HOURS);
        let mut weight = 1.0;
        for hours in 1..=WEEK_HOURS {
            if !self.means.ago(hours).is_nan() {
                levels.push((self.peaks.ago(hours), weight * PEAK_WEIGHT));
                levels.push((self.means.ago(hours), weight * (1.0 - PEAK_WEIGHT)));
            }
            weight *= RETENTION;
        }
        levels.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
        let total: f32 = levels.iter().map(|(_, weight)| weight).sum();
        let costs = levels.iter().scan(0.0, |above: &mut f32, &(level, weight)| {
            let share = std::mem::replace(above, *above + weight) / total;
            (share <= MAX_OVERRUN_SHARE).then_some((level, level + price * share))
        });
        costs.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(level, _)| level)
    }
}
