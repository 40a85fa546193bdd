//! The capacity that a pool is expected to need in each five minutes of the coming day.
//!
//! It is what the same five minutes needed on most of the last seven days. The hourly forecast of `skerry_rightsize`
//! is too coarse for hosts that wake in a minute, and would follow a present that is late for its peak.

use skerry_rightsize::{DAY, STEP};

use crate::{History, Seconds, UnixTime, amount::Amount};

const DAYS: usize = 7;
/// A peak that has not come for this many buckets is expected only as far as it has come.
const LOOK_BACK: usize = 6;
/// Of seven days this is the third lowest, so a peak is expected if it came on five, as working days do.
const QUANTILE: f64 = 0.34;
const BUCKETS: usize = (DAY / STEP) as usize;
/// How far above the day's trough a value must lie to be a peak.
const PEAK_OVER_TROUGH: f64 = 1.05;
/// Pods that do not exist yet cannot be packed, so they are given this much room for each unit that they request.
const ROOM_FOR_NEW_PODS: f64 = 1.25;

pub struct Forecast {
    start: UnixTime,
    /// Zero outside the peaks. Demand that was there all day and is gone has left for good, or for another pool.
    peaks: Vec<Amount>,
}

impl Forecast {
    pub fn new(history: &History, now: UnixTime) -> Self {
        let start = now / STEP * STEP;
        let earlier = i64::from(start) - (LOOK_BACK as u32 * STEP) as i64;
        let mut expected = usual(history, earlier, LOOK_BACK + BUCKETS);
        let recent = expected.drain(..LOOK_BACK).zip(history.buckets_from(earlier));
        let misses = recent.map(|(usual, actual)| usual.unwrap_or_default().beyond(actual.unwrap_or_default().into()));
        let missing = misses.reduce(Amount::min).unwrap_or_default();

        let trough = expected.iter().flatten().copied().reduce(Amount::min).unwrap_or_default();
        let least = trough * PEAK_OVER_TROUGH;
        let peak = |value: Option<Amount>| {
            let value = value.unwrap_or_default().beyond(missing);
            let above = |value: f64, least: f64| if value > least { value } else { 0.0 };
            Amount { cpu: above(value.cpu, least.cpu), memory: above(value.memory, least.memory) }
        };
        Self { start, peaks: expected.into_iter().map(peak).collect() }
    }

    /// The start of the first five minutes in which a pool that now carries `present` needs more than `capacity`.
    pub fn first_beyond(&self, capacity: Amount, present: Amount) -> Option<UnixTime> {
        let bucket = self.peaks.iter().position(|&peak| !suffices(capacity, present, peak))?;
        Some(self.start.saturating_add(bucket as u32 * STEP))
    }

    /// Whether `capacity` is enough from now until `seconds` after `now`.
    pub fn is_covered(&self, capacity: Amount, present: Amount, now: UnixTime, seconds: Seconds) -> bool {
        let buckets = ((now - self.start).saturating_add(seconds) / STEP) as usize + 1;
        self.peaks.iter().take(buckets).all(|&peak| suffices(capacity, present, peak))
    }
}

/// Only a rise is judged here. Whether the present pods fit is known better from the pods themselves.
fn suffices(capacity: Amount, present: Amount, peak: Amount) -> bool {
    (peak.beyond(present) * ROOM_FOR_NEW_PODS).fits_in(capacity.beyond(present))
}

/// For each of `buckets` from `start`: what the same time of day needed on most days before.
fn usual(history: &History, start: i64, buckets: usize) -> Vec<Option<Amount>> {
    let mut days: [_; DAYS] =
        std::array::from_fn(|day| history.buckets_from(start - (day as i64 + 1) * i64::from(DAY)));
    let (mut before, mut usual) = ([None; DAYS], None);
    let next = |_| {
        let values = days.each_mut().map(|day| day.next().flatten());
        if values != before {
            (before, usual) = (values, quantile(values.into_iter().flatten().map(Amount::from)));
        }
        usual
    };
    (0..buckets).map(next).collect()
}

fn quantile(days: impl Iterator<Item = Amount>) -> Option<Amount> {
    let (mut cpu, mut memory, mut count) = ([0.0; DAYS], [0.0; DAYS], 0usize);
    for day in days {
        (cpu[count], memory[count]) = (day.cpu, day.memory);
        count += 1;
    }
    let rank = (count.checked_sub(1)? as f64 * QUANTILE) as usize;
    let pick = |values: &mut [f64]| *values.select_nth_unstable_by(rank, f64::total_cmp).1;
    Some(Amount { cpu: pick(&mut cpu[..count]), memory: pick(&mut memory[..count]) })
}
