//! Memory: above the daily peak, with more room the more those peaks differ.
//!
//! Running short of memory kills, and memory is slow to be given back, so it does not follow the daily cycle.

use super::Policy;
use crate::{
    OomKill, UnixTime,
    history::DAY,
    ring::{DAY_HOURS, FORTNIGHT_HOURS, Ring, WEEK_HOURS},
    size::{GIB, MIB},
    stats::{self, Sorted},
};

/// The smallest size, in bytes.
const FLOOR: f32 = 100.0 * MIB;
const BALANCED_HEADROOM: f32 = 1.05;
const CAUTIOUS_HEADROOM: f32 = 1.2;
/// Room for the gap between a high and a low daily peak: so many gaps, up to so many bytes, which cost little.
const CHEAP_ROOM: (f32, f32) = (2.5, 0.08 * GIB);
/// The share of that gap which is added besides. The steady size starts from a higher peak, and so takes less.
const ROOM_SHARE: f32 = 0.12;
const STEADY_ROOM_SHARE: f32 = 0.04;
/// A size falls at once only if what is wanted is this much less.
const BALANCED_FALL_THRESHOLD: f32 = 0.3;
const CAUTIOUS_FALL_THRESHOLD: f32 = 0.05;

const KILL_HEADROOM: f32 = 1.25;
const KILL_MIN_STEP: f32 = 100.0 * MIB;
const KILL_REMEMBERED_FOR: u32 = 7 * DAY;

#[derive(Clone, Debug, Default)]
pub struct MemoryModel {
    policy: Policy,
    /// How many hours have ended since the first sample.
    age: usize,
    open_peak: Option<f32>,
    hourly_peaks: Ring<FORTNIGHT_HOURS>,
    /// For each hour, the peak of the 24 that ended with it.
    daily_peaks: Ring<FORTNIGHT_HOURS>,
    /// The size that each hour's history called for.
    wanted: Ring<WEEK_HOURS>,
    /// The kill at the highest limit, of those still remembered.
    kill: Option<OomKill>,
    /// The peak that usage is expected to reach again.
    peak: f32,
    /// The size that usage alone calls for.
    size: f32,
}

impl MemoryModel {
    pub fn new(policy: Policy) -> Self {
        Self { policy, ..Self::default() }
    }

    /// Growth does not wait for the hour to end.
    pub fn observe(&mut self, bytes: f32) {
        self.open_peak = Some(self.open_peak.map_or(bytes, |peak| peak.max(bytes)));
        if bytes * self.headroom() > self.size {
            (self.peak, self.size) = (bytes, bytes * self.headroom());
        }
    }

    pub fn observe_kill(&mut self, kill: OomKill) {
        self.kill = Some(match self.kill {
            Some(known) if kill.time.saturating_sub(known.time) < KILL_REMEMBERED_FOR => {
                std::cmp::max_by_key(known, kill, |kill| (kill.limit, kill.time))
            }
            _ => kill,
        });
    }

    pub fn close_hour(&mut self, end: UnixTime) {
        let peak = self.open_peak.take();
        self.age += 1;
        self.hourly_peaks.push(peak.unwrap_or(f32::NAN));
        self.daily_peaks.push(stats::peak((1..=DAY_HOURS).map(|hours| self.hourly_peaks.ago(hours))));
        if peak.is_none() {
            return self.wanted.push(f32::NAN);
        }
        self.kill.take_if(|kill| end.saturating_sub(kill.time) > KILL_REMEMBERED_FOR);
        self.resize();
        if end.is_multiple_of(DAY) {
            // A smaller excess is given up too, once no hour of a week has called for it.
            self.size = self.size.min(stats::peak(self.wanted.known()));
        }
    }

    pub fn size(&self) -> f32 {
        self.size.max(self.size_after_kill())
    }

    pub fn steady_size(&self) -> f32 {
        let size = match self.policy {
            Policy::Balanced => self.for_recurring_peak(),
            Policy::Cautious => stats::peak(self.wanted.known()).max(self.size),
        };
        size.max(self.size_after_kill())
    }

    pub fn peak(&self) -> f32 {
        self.peak
    }

    pub fn deciding_kill(&self) -> Option<OomKill> {
        self.kill.filter(|&kill| size_after(kill) > self.size)
    }

    pub fn hourly_peaks(&self) -> &Ring<FORTNIGHT_HOURS> {
        &self.hourly_peaks
    }

    fn headroom(&self) -> f32 {
        match self.policy {
            Policy::Balanced => BALANCED_HEADROOM,
            Policy::Cautious => CAUTIOUS_HEADROOM,
        }
    }

    fn size_after_kill(&self) -> f32 {
        self.kill.map_or(0.0, size_after)
    }

    /// The peak of each of the last 14 days, latest first.
    fn days(&self) -> impl Iterator<Item = f32> {
        (0..FORTNIGHT_HOURS / DAY_HOURS).map(|day| self.daily_peaks.ago(1 + day * DAY_HOURS))
    }

    /// Covers the last day, and any peak that came on two days of the week or in both weeks. With less than a week to
    /// tell by, any peak may recur.
    fn for_recurring_peak(&self) -> f32 {
        let week = Sorted::<7>::new(self.days().take(7));
        if week.len() == 0 {
            return self.size;
        }
        let twice = week.nth_highest(if week.len() < 7 { 1 } else { 2 });
        let weekly = week.nth_highest(1).min(stats::or(stats::peak(self.days().skip(7)), 0.0));
        let peak = stats::peak([twice, weekly, self.daily_peaks.ago(1), self.open_peak.unwrap_or(0.0)]);
        (peak * BALANCED_HEADROOM + self.room(STEADY_ROOM_SHARE)).max(FLOOR)
    }

    fn resize(&mut self) {
        let (peak, room, fall_threshold) = match self.policy {
            Policy::Balanced => {
                let week = Sorted::<7>::new(self.days());
                (week.median().max(self.daily_peaks.ago(1)), self.room(ROOM_SHARE), BALANCED_FALL_THRESHOLD)
            }
            Policy::Cautious => (stats::peak(self.days()), 0.0, CAUTIOUS_FALL_THRESHOLD),
        };
        let wanted = (peak * self.headroom() + room).max(FLOOR);
        if wanted > self.size || wanted < self.size * (1.0 - fall_threshold) {
            self.size = wanted;
        }
        self.peak = peak;
        self.wanted.push(wanted);
    }

    /// The part of a day with which a history begins may have missed that day's peak, so it is not compared.
    fn room(&self, share: f32) -> f32 {
        let peaks = Sorted::<7>::new(self.days().take(self.age / DAY_HOURS));
        let gap = stats::or(peaks.quantile(1.0) - peaks.quantile(1.0 / 6.0), 0.0);
        share * gap + (CHEAP_ROOM.0 * gap).min(CHEAP_ROOM.1)
    }
}

/// Depends on the limit that failed and not on our own last size, which is why kills do not compound.
fn size_after(kill: OomKill) -> f32 {
    let limit = kill.limit as f32;
    (limit * KILL_HEADROOM).max(limit + KILL_MIN_STEP)
}
