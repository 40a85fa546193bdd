//! How the arrival rate usually moves at each time of day.

use crate::{
    DAY, STEP, UnixTime,
    ring::Ring,
    stats::{self, Sorted},
};

const DAY_STEPS: usize = (DAY / STEP) as usize;
const DAYS: usize = 7;
/// The steps after this one that replicas are started for: between five and ten minutes ahead.
const LEAD: usize = 2;

/// The mean rate in each five minutes of the last week.
#[derive(Clone, Debug, Default)]
pub struct Arrivals {
    means: Box<Ring<{ (DAYS + 1) * DAY_STEPS }>>,
    /// The step now being filled, counted from 1970, and the sum and count of its rates.
    open: Option<(u32, f32, f32)>,
    usual_rise: f32,
    usual_peak: f32,
}

impl Arrivals {
    pub fn observe(&mut self, time: UnixTime, rate: f32) {
        // A rate is of the time before its reading.
        let step = time.saturating_sub(1) / STEP;
        let (open, sum, count) = self.open.unwrap_or((step, 0.0, 0.0));
        if step == open {
            self.open = Some((step, sum + rate, count + 1.0));
            return;
        }
        self.means.push(sum / count);
        (open + 1..step).take((DAYS + 1) * DAY_STEPS).for_each(|_| self.means.push(f32::NAN));
        self.open = Some((step, rate, 1.0));
        self.usual_rise = stats::peak((0..=LEAD).map(|ahead| self.rise(ahead))).max(0.0);
        if step / 12 != open / 12 {
            let usual = |ahead| self.over_days(|ago| self.means.ago(ago - ahead));
            self.usual_peak = stats::peak((0..DAY_STEPS).map(usual)).max(0.0);
        }
    }

    /// By how much the rate has risen in the minutes ahead, on most days.
    pub fn usual_rise(&self) -> f32 {
        self.usual_rise
    }

    /// The highest rate of a usual day.
    pub fn usual_peak(&self) -> f32 {
        self.usual_peak
    }

    fn rise(&self, ahead: usize) -> f32 {
        self.over_days(|ago| self.means.ago(ago - ahead) - self.means.ago(ago))
    }

    /// The median of a value that is given how many steps ago each earlier day was at this time.
    fn over_days(&self, value: impl Fn(usize) -> f32) -> f32 {
        Sorted::<DAYS>::new((1..=DAYS).map(|days| value(days * DAY_STEPS))).median()
    }
}
