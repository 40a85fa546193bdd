//! A pool's demand over the last 14 days.

use serde::{Deserialize, Serialize};
use skerry_rightsize::{DAY, STEP};

use crate::{Demand, UnixTime};

const VERSION: u32 = 1;
const KEPT: u32 = 14 * DAY;
const MIB: u64 = 1 << 20;

/// The peaks of five-minute buckets, kept only where they change: a pool at rest adds nothing.
///
/// A point holds until the next one, so a time in which nothing was recorded reads as one without change.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct History {
    /// In order of time. A bucket that ends below its peak is followed by a point with the value that it ended on,
    /// which therefore may lie up to five minutes ahead.
    points: Vec<Point>,
}

/// The peaks of each bucket from `time` until the next point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Point {
    pub time: UnixTime,
    /// Memory is rounded up to a mebibyte.
    pub demand: Demand,
    pub hosts_on: u32,
}

#[derive(Debug, thiserror::Error)]
pub enum HistoryError {
    #[error("the demand history has version {0}, and this Skerry reads only version {VERSION}; upgrade Skerry")]
    LaterVersion(u32),
    #[error("the demand history cannot be read: {0}")]
    Malformed(String),
}

#[derive(Deserialize)]
struct Versioned {
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct Stored {
    version: u32,
    /// Buckets since the point before (the first: since 1970), millicores, mebibytes and hosts on.
    points: Vec<(u32, u32, u32, u32)>,
}

impl History {
    /// Notes the demand from `time` on, and returns whether there is anything new to store.
    pub fn record(&mut self, time: UnixTime, demand: Demand, hosts_on: u32) -> bool {
        let demand = Demand {
            cpu_millis: demand.cpu_millis.min(u32::MAX.into()),
            memory_bytes: demand.memory_bytes.div_ceil(MIB).min(u32::MAX.into()) * MIB,
        };
        let present = Point { time: time / STEP * STEP, demand, hosts_on };
        if self.points.last().is_some_and(|last| last.is_level_with(present)) {
            return false;
        }
        // After the clock is set back, what seems to lie ahead is dropped.
        self.points.truncate(self.points.partition_point(|point| point.time <= present.time));
        // The value before held for a part of this bucket, unless the change came at its very start.
        let before = self.points.last().filter(|last| time > present.time || last.time == present.time);
        let peak = before.map_or(present, |before| Point {
            demand: before.demand.max(demand),
            hosts_on: before.hosts_on.max(hosts_on),
            ..present
        });
        self.points.pop_if(|last| last.time == present.time);
        self.push(peak);
        self.push(Point { time: present.time.saturating_add(STEP), ..present });
        self.forget_before(present.time.saturating_sub(KEPT));
        true
    }

    /// Oldest first. The last holds until now, and may lie up to five minutes ahead.
    pub fn points(&self) -> impl DoubleEndedIterator<Item = Point> + ExactSizeIterator + Clone + '_ {
        self.points.iter().copied()
    }

    /// The demand of each bucket from `time` on, with None for those before the first point.
    pub(crate) fn buckets_from(&self, time: i64) -> impl Iterator<Item = Option<Demand>> + '_ {
        let mut passed = self.points.partition_point(|point| i64::from(point.time) <= time);
        (time..).step_by(STEP as usize).map(move |time| {
            passed += usize::from(self.points.get(passed).is_some_and(|next| i64::from(next.time) <= time));
            passed.checked_sub(1).map(|last| self.points[last].demand)
        })
    }

    /// Under 200 KB.
    pub fn to_json(&self) -> String {
        let mut before = 0;
        let row = |point: &Point| {
            let buckets = (point.time - std::mem::replace(&mut before, point.time)) / STEP;
            (buckets, point.demand.cpu_millis as u32, (point.demand.memory_bytes / MIB) as u32, point.hosts_on)
        };
        let stored = Stored { version: VERSION, points: self.points.iter().map(row).collect() };
        serde_json::to_string(&stored).expect("numbers always serialise")
    }

    pub fn from_json(text: &str) -> Result<Self, HistoryError> {
        let malformed = |error: serde_json::Error| HistoryError::Malformed(error.to_string());
        let Versioned { version } = serde_json::from_str(text).map_err(malformed)?;
        if version > VERSION {
            return Err(HistoryError::LaterVersion(version));
        }
        let stored: Stored = serde_json::from_str(text).map_err(malformed)?;
        let mut points = Vec::<Point>::new();
        for (buckets, cpu_millis, mebibytes, hosts_on) in stored.points {
            let before = points.last().map(|point| point.time);
            let time = buckets.checked_mul(STEP).and_then(|seconds| seconds.checked_add(before.unwrap_or(0)));
            let time = time.filter(|&time| Some(time) > before);
            let time = time.ok_or_else(|| HistoryError::Malformed("its times are out of order or range".into()))?;
            let demand = Demand { cpu_millis: cpu_millis.into(), memory_bytes: u64::from(mebibytes) * MIB };
            points.push(Point { time, demand, hosts_on });
        }
        Ok(Self { points })
    }

    fn push(&mut self, point: Point) {
        if self.points.last().is_none_or(|last| last.time < point.time && !last.is_level_with(point)) {
            self.points.push(point);
        }
    }

    fn forget_before(&mut self, time: UnixTime) {
        let over = self.points.partition_point(|point| point.time <= time).saturating_sub(1);
        self.points.drain(..over);
        if let Some(first) = self.points.first_mut() {
            first.time = first.time.max(time);
        }
    }
}

impl Point {
    fn is_level_with(self, other: Self) -> bool {
        (self.demand, self.hosts_on) == (other.demand, other.hosts_on)
    }
}
