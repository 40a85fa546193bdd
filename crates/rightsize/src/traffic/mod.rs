//! Replicas for a queue's consumers or a web server, from the work that arrives and what one replica can do.
//!
//! The state follows from the readings alone, so the same code serves a cluster and the closed-loop benchmark.

mod arrivals;
mod capacity;
mod plan;
#[cfg(test)]
mod tests;

use std::{collections::VecDeque, ops::RangeInclusive};

pub use self::plan::{Basis, Plan};
use self::{arrivals::Arrivals, capacity::Capacity};
use crate::{UnixTime, stats};

/// A reading's rates are means over about this many seconds.
pub const MINUTE: u32 = 60;
/// Rates show a change in the number of replicas in full only after this long.
const SETTLE: u32 = 2 * MINUTE;
/// While capacity is unknown, a tenth of the replicas go each time that they have been at ease for this long.
const TRIAL: u32 = 15 * MINUTE;
/// Below this share of the target delay, replicas are at ease.
const EASE: f32 = 0.5;
/// The share of the partitions that must have a backlog before every consumer is taken to be busy.
const ALL_BUSY: f32 = 0.9;

/// What a workload was asked to do, and did, in the minute up to `time`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reading {
    pub time: UnixTime,
    /// Messages or requests a second.
    pub arrivals: f32,
    pub served: f32,
    /// Those that were ready, where that is known.
    pub replicas: Option<u32>,
    pub strain: Strain,
}

/// How far the replicas are behind.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Strain {
    /// Messages not yet consumed, which lie in `lagging` of the topic's `partitions`.
    Lag { messages: f32, lagging: u32, partitions: u32 },
    /// The mean, in seconds.
    ResponseTime(f32),
}

/// What the replicas are to achieve.
#[derive(Clone, Debug, PartialEq)]
pub struct Goal {
    /// The seconds that a message may wait, or a response take.
    pub delay: f32,
    /// The share of its capacity that a replica should use, from 0 to 1.
    pub utilization: f32,
    pub bounds: RangeInclusive<u32>,
}

/// Follows one workload.
#[derive(Clone, Debug)]
pub struct Scaler {
    goal: Goal,
    /// Oldest first, and back to just before the last [`TRIAL`].
    recent: VecDeque<Reading>,
    arrivals: Arrivals,
    capacity: Capacity,
}

impl Reading {
    fn partitions(&self) -> Option<u32> {
        match self.strain {
            Strain::Lag { partitions, .. } => Some(partitions.max(1)),
            Strain::ResponseTime(_) => None,
        }
    }

    /// A message in each partition may be in hand, or be a transaction's marker.
    fn backlog(&self) -> f32 {
        match self.strain {
            Strain::Lag { messages, partitions, .. } => (messages - partitions as f32).max(0.0),
            Strain::ResponseTime(_) => 0.0,
        }
    }

    fn delay(&self) -> f32 {
        match self.strain {
            Strain::Lag { .. } => stats::or(self.backlog() / self.served.max(self.arrivals), 0.0),
            Strain::ResponseTime(seconds) => seconds,
        }
    }

    /// The replicas that had work. A consumer without a partition has none.
    fn working(&self) -> Option<u32> {
        Some(self.replicas?.min(self.partitions().unwrap_or(u32::MAX))).filter(|&count| count > 0)
    }

    /// Whether no replica was waiting for work.
    fn is_saturated(&self, target: f32) -> bool {
        match self.strain {
            Strain::Lag { lagging, partitions, .. } => {
                self.delay() > EASE * target && lagging as f32 >= ALL_BUSY * partitions as f32
            }
            Strain::ResponseTime(seconds) => seconds > target,
        }
    }
}

impl Scaler {
    pub fn new(goal: Goal) -> Self {
        Self { goal, recent: VecDeque::new(), arrivals: Arrivals::default(), capacity: Capacity::default() }
    }

    /// Takes the next reading. One that is no later than the last, or has a rate that cannot be, is ignored.
    pub fn observe(&mut self, reading: Reading) {
        let is_rate = |rate: f32| (0.0..f32::INFINITY).contains(&rate);
        if Some(reading.time) <= self.latest() || !is_rate(reading.arrivals) || !is_rate(reading.served) {
            return;
        }
        self.recent.push_back(reading);
        while self.recent.get(1).is_some_and(|second| reading.time - second.time >= TRIAL) {
            self.recent.pop_front();
        }
        self.arrivals.observe(reading.time, reading.arrivals);
        self.capacity.age(reading.time);
        let Some(replicas) = reading.working().filter(|_| self.is_settled()) else { return };
        let target = self.goal.delay;
        // Lag is of an instant, so it must be there at both ends of the minute. A response time is of all of it.
        let span = if reading.partitions().is_some() { MINUTE } else { 0 };
        if self.throughout(span, |it| it.is_saturated(target)) {
            self.capacity.observe_saturated(reading.time, replicas, reading.served);
        } else if self.throughout(MINUTE, |it| it.delay() <= target && !it.is_saturated(target)) {
            self.capacity.observe_coping(replicas, reading.served);
        }
    }

    /// Takes back a [`Plan::capacity`] from before a restart, unless the readings have shown one.
    pub fn remember_capacity(&mut self, capacity: f32) {
        self.capacity.remember(self.latest().unwrap_or_default(), capacity);
    }

    pub fn latest(&self) -> Option<UnixTime> {
        self.recent.back().map(|reading| reading.time)
    }

    fn is_settled(&self) -> bool {
        self.recent.back().is_some_and(|last| self.throughout(SETTLE, |it| it.replicas == last.replicas))
    }

    /// Whether readings go back for `seconds`, and all of those pass the test.
    fn throughout(&self, seconds: u32, test: impl Fn(&Reading) -> bool) -> bool {
        let now = self.latest().unwrap_or_default();
        self.recent.iter().rev().take_while(|it| test(it)).any(|it| now - it.time >= seconds)
    }
}
