//! From what a scaler has seen to a number of replicas.

use super::{EASE, MINUTE, Reading, Scaler, Strain, TRIAL};
use crate::{replicas::Replicas, stats};

/// A web server has no queue to ride out a burst, so its replicas stay this long after a load has passed.
const HOLD: u32 = 5 * MINUTE;
/// A backlog is steered towards this share of the target delay, over so many target delays.
const USUAL_DELAY: f32 = 0.2;
const STEERING_TIME: f32 = 3.5;
/// Each change rebalances a consumer group, so none is made until the need is this many replicas past rounding.
const SLACK_DOWN: f32 = 0.1;
const SLACK_UP: f32 = 0.25;
/// A slow web server gets at most this many times its replicas at once.
const MAX_GROWTH: f32 = 2.0;
/// While capacity is unknown, a load that is to grow by more than this gets the replicas that it has had before.
const RISE: f32 = 1.2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Plan {
    pub replicas: Replicas,
    /// What one replica serves in a second, if it has been seen saturated.
    pub capacity: Option<f32>,
    pub partitions: Option<u32>,
    pub basis: Basis,
}

/// What decided a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Forecast,
    /// The delay is above its target.
    Behind,
    /// It is, but more replicas served no more.
    HeldBackElsewhere,
    CapacityUnknown,
}

impl Scaler {
    /// The replicas from the last reading on, for a workload that is set to `present`. None before any reading.
    pub fn plan(&self, present: u32) -> Option<Plan> {
        let last = self.recent.back()?;
        let (coming, capacity) = (self.coming(last), self.capacity.known());
        let for_rate = |rate: f32| match capacity {
            Some(capacity) => self.load(rate, capacity).ceil() as u32,
            None => self.capacity.sufficed_for(rate, present),
        };
        let (wanted, basis) = match capacity {
            _ if self.capacity.is_bound_elsewhere() => (present, Basis::HeldBackElsewhere),
            // Replicas that were added now would end the saturation before it had shown their capacity.
            None if last.delay() > self.goal.delay && !self.is_settled() => (present, Basis::Behind),
            _ if last.delay() > self.goal.delay => {
                (for_rate(coming).max(self.catching_up(last)).max(present), Basis::Behind)
            }
            None => (self.on_trial(last, present, coming), Basis::CapacityUnknown),
            Some(capacity) if last.partitions().is_some() => {
                (self.steering(last, present, self.load(coming, capacity), capacity), Basis::Forecast)
            }
            Some(_) => (for_rate(coming), Basis::Forecast),
        };
        let most = last.partitions().unwrap_or(u32::MAX).min(*self.goal.bounds.end());
        let bounded = |count: u32| count.max(*self.goal.bounds.start()).min(most);
        let day_peak = for_rate(self.arrivals.usual_peak()).max(wanted);
        let replicas = Replicas { now: bounded(wanted), day_peak: bounded(day_peak), capped: day_peak > most };
        Some(Plan { replicas, capacity, partitions: last.partitions(), basis })
    }

    /// The arrival rate to be ready for.
    fn coming(&self, last: &Reading) -> f32 {
        let hold = if last.partitions().is_some() { MINUTE } else { HOLD };
        let lately = self.recent.iter().filter(|it| last.time - it.time < hold).map(|it| it.arrivals);
        stats::peak(lately).max(last.arrivals + self.arrivals.usual_rise())
    }

    /// A rate, in replicas.
    fn load(&self, rate: f32, capacity: f32) -> f32 {
        rate / (capacity * self.goal.utilization)
    }

    /// Going by the backlog too makes up for partitions that do not divide evenly, and for any error in the capacity.
    fn steering(&self, last: &Reading, present: u32, load: f32, capacity: f32) -> u32 {
        let excess = last.backlog() / self.goal.delay - USUAL_DELAY * last.served;
        let needed = load + excess / (STEERING_TIME * capacity);
        let fits = (present as f32 - 1.0 - SLACK_DOWN..=present as f32 + SLACK_UP).contains(&needed);
        if fits { present } else { needed.ceil() as u32 }
    }

    /// The replicas that would bring the delay back down.
    fn catching_up(&self, last: &Reading) -> u32 {
        let settled = last.working().filter(|_| self.is_settled()).map(|replicas| replicas as f32);
        let needed = match last.strain {
            Strain::Lag { .. } => {
                let pace = self.capacity.known().or(settled.map(|replicas| last.served / replicas));
                let rate = last.arrivals + last.backlog() / (STEERING_TIME * self.goal.delay);
                pace.filter(|&pace| pace > 0.0).map(|pace| rate / pace)
            }
            // A saturated server's clients wait, so the rate at which they would have asked cannot be seen.
            Strain::ResponseTime(seconds) => settled.map(|count| count * (seconds / self.goal.delay).min(MAX_GROWTH)),
        };
        needed.unwrap_or(0.0).ceil() as u32
    }

    /// Capacity shows only at saturation, so replicas that are at ease are taken away, a few at a time.
    fn on_trial(&self, last: &Reading, present: u32, coming: f32) -> u32 {
        let sufficed = self.capacity.sufficed_for(coming, present);
        let is_at_ease = |it: &Reading| it.replicas == last.replicas && it.delay() <= EASE * self.goal.delay;
        let lowest = self.recent.iter().map(|it| it.arrivals).fold(last.arrivals, f32::min);
        // Consumers that are stuck show no lag, and serve nothing.
        let is_serving = self.recent.iter().map(|it| it.served - EASE * it.arrivals).sum::<f32>() >= 0.0;
        match last.working().filter(|_| is_serving && self.throughout(TRIAL, is_at_ease)) {
            _ if coming > RISE * lowest && sufficed >= present => sufficed,
            Some(replicas) if replicas == present.min(last.partitions().unwrap_or(present)) => {
                sufficed.min(replicas - replicas.div_ceil(10))
            }
            _ => present,
        }
    }
}
