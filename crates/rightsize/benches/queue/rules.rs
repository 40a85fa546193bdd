//! The two rules that scale the consumers.

use std::collections::VecDeque;

use skerry_rightsize::traffic::{Goal, MINUTE, Reading, Scaler, Strain};

use crate::queue::{CAPACITY, PARTITIONS, Queue, TICK};

pub trait Rule {
    /// Called after each tick. Gives the replicas to set.
    fn decide(&mut self, queue: &Queue) -> u32;
}

/// The HPA as KEDA's Kafka scaler sets it up: an average of `lagThreshold` for each replica, and the default behaviour.
pub struct Hpa {
    lag_threshold: f32,
    /// What it wanted within the stabilization window.
    wanted: VecDeque<u32>,
}

impl Hpa {
    pub const TOLERANCE: f32 = 0.1;
    const STABILIZATION: u32 = 300;

    pub fn new(lag_seconds: f32) -> Self {
        Self { lag_threshold: lag_seconds * CAPACITY, wanted: VecDeque::new() }
    }
}

impl Rule for Hpa {
    fn decide(&mut self, queue: &Queue) -> u32 {
        let present = queue.replicas();
        // KEDA reports no more lag than would call for a replica for each partition.
        let load = (queue.lag() / self.lag_threshold).min(PARTITIONS as f32);
        let is_near = (load / present as f32 - 1.0).abs() <= Self::TOLERANCE;
        let wanted = if is_near { present } else { (load.ceil() as u32).max(1) };
        self.wanted.push_front(wanted);
        self.wanted.truncate((Self::STABILIZATION / TICK) as usize);
        if wanted > present {
            wanted.min((2 * present).max(present + 4))
        } else {
            self.wanted.iter().copied().fold(wanted, u32::max).min(present)
        }
    }
}

/// Skerry's scaler with its defaults. It is not told a replica's capacity, and reads a scrape that
/// is one tick old.
pub struct Skerry {
    scaler: Scaler,
    /// The sums of the rates in each tick since the last reading.
    arrivals: f32,
    served: f32,
}

impl Skerry {
    pub fn new(lag_seconds: f32) -> Self {
        let goal = Goal { delay: lag_seconds, utilization: 1.0, bounds: 1..=PARTITIONS };
        Self { scaler: Scaler::new(goal), arrivals: 0.0, served: 0.0 }
    }
}

impl Rule for Skerry {
    fn decide(&mut self, queue: &Queue) -> u32 {
        let share = TICK as f32 / MINUTE as f32;
        self.arrivals += share * queue.arrivals;
        self.served += share * queue.served;
        if queue.now.is_multiple_of(MINUTE) {
            self.scaler.observe(Reading {
                time: queue.now,
                arrivals: std::mem::take(&mut self.arrivals),
                served: std::mem::take(&mut self.served),
                replicas: Some(queue.ready()),
                strain: Strain::Lag { messages: queue.lag(), lagging: queue.lagging(), partitions: PARTITIONS },
            });
        }
        let plan = (queue.now % MINUTE == TICK).then(|| self.scaler.plan(queue.replicas())).flatten();
        plan.map_or(queue.replicas(), |plan| plan.replicas.now)
    }
}
