//! What the scaler does with a workload that answers to it.

use super::*;
use crate::{DAY, HOUR};

/// Replicas that start at once and each serve 100 a second, unless something else holds them all back.
struct Run {
    scaler: Scaler,
    now: UnixTime,
    replicas: u32,
    /// None for a web server.
    partitions: Option<u32>,
    backlog: f32,
    ceiling: f32,
    longest_delay: f32,
}

impl Run {
    fn queue(replicas: u32, partitions: u32) -> Self {
        let scaler = Scaler::new(Goal { delay: 60.0, utilization: 1.0, bounds: 1..=40 });
        let partitions = Some(partitions);
        Self { scaler, now: 0, replicas, partitions, backlog: 0.0, ceiling: f32::MAX, longest_delay: 0.0 }
    }

    fn web(replicas: u32) -> Self {
        let scaler = Scaler::new(Goal { delay: 0.2, utilization: 0.7, bounds: 1..=40 });
        Self { scaler, partitions: None, ..Self::queue(replicas, 0) }
    }

    fn watching(&mut self, seconds: u32, rate: f32) -> &mut Self {
        for _ in 0..seconds / MINUTE {
            self.now += MINUTE;
            let served = (rate + self.backlog / 60.0).min(100.0 * self.replicas as f32).min(self.ceiling);
            let (arrivals, strain) = match self.partitions {
                Some(partitions) => {
                    self.backlog = (self.backlog + 60.0 * (rate - served)).max(0.0);
                    (rate, Strain::Lag { messages: self.backlog, lagging: partitions, partitions })
                }
                None => (served, Strain::ResponseTime(if served < rate { 1.0 } else { 0.05 })),
            };
            let reading = Reading { time: self.now, arrivals, served, replicas: Some(self.replicas), strain };
            self.longest_delay = self.longest_delay.max(reading.delay());
            self.scaler.observe(reading);
        }
        self
    }

    fn scaling(&mut self, seconds: u32, rate: f32) -> &mut Self {
        for _ in 0..seconds / MINUTE {
            self.replicas = self.watching(MINUTE, rate).plan().replicas.now;
        }
        self
    }

    fn plan(&self) -> Plan {
        self.scaler.plan(self.replicas).unwrap()
    }
}

#[test]
fn capacity_is_learnt_only_from_saturation() {
    for mut run in [Run::queue(4, 12), Run::web(4)] {
        let plan = run.watching(DAY, 120.0).plan();
        assert_eq!((plan.capacity, plan.basis), (None, Basis::CapacityUnknown));
        assert_eq!(run.watching(10 * MINUTE, 600.0).plan().capacity, Some(100.0));
        assert_eq!(run.watching(DAY, 120.0).plan().capacity, Some(100.0));
    }
}

#[test]
fn a_backlog_in_one_partition_says_nothing_of_capacity() {
    let mut scaler = Run::queue(4, 12).scaler;
    let strain = Strain::Lag { messages: 1e5, lagging: 1, partitions: 12 };
    for time in (0..HOUR).step_by(60) {
        scaler.observe(Reading { time, arrivals: 150.0, served: 140.0, replicas: Some(4), strain });
    }
    assert_eq!(scaler.plan(4).unwrap().capacity, None);
}

#[test]
fn too_few_or_too_many_replicas_come_to_what_the_load_needs() {
    for start in [1, 30] {
        let (mut queue, mut web) = (Run::queue(start, 30), Run::web(start));
        assert_eq!(queue.scaling(8 * HOUR, 500.0).replicas, 5, "from {start}");
        assert_eq!(web.scaling(8 * HOUR, 500.0).replicas, 8, "from {start}");
    }
}

#[test]
fn replicas_are_there_before_a_daily_peak() {
    for (mut run, needed) in [(Run::queue(1, 30), 9), (Run::web(1), 13)] {
        for _ in 0..3 {
            run.scaling(9 * HOUR, 140.0).scaling(HOUR, 900.0).scaling(14 * HOUR, 140.0);
        }
        let quiet = run.scaling(8 * HOUR, 140.0).plan().replicas;
        assert!(quiet.now == 2 && quiet.day_peak >= needed, "{quiet:?}");
        assert!(run.scaling(HOUR - 3 * MINUTE, 140.0).replicas >= needed);
        run.longest_delay = 0.0;
        run.scaling(3 * MINUTE, 140.0).scaling(HOUR, 900.0);
        assert!(run.longest_delay < run.scaler.goal.delay, "{}", run.longest_delay);
    }
}

#[test]
fn replicas_stay_within_the_bounds_and_never_pass_the_partitions() {
    let plan = Run::queue(1, 6).scaling(HOUR, 5000.0).plan();
    assert_eq!(plan.replicas, crate::replicas::Replicas { now: 6, day_peak: 6, capped: true });
    assert_eq!(Run::web(1).scaling(HOUR, 50_000.0).replicas, 40);
    for (partitions, replicas) in [(12, 8), (6, 6)] {
        let mut run = Run::queue(1, partitions);
        run.scaler.goal.bounds = 8..=40;
        assert_eq!(run.scaling(HOUR, 0.0).replicas, replicas);
    }
}

#[test]
fn a_slow_database_neither_runs_replicas_up_nor_spoils_the_capacity() {
    let mut run = Run::web(1);
    run.scaling(HOUR, 500.0).ceiling = 200.0;
    let plan = run.scaling(2 * HOUR, 500.0).plan();
    assert!(plan.basis == Basis::HeldBackElsewhere && run.replicas <= 16, "{plan:?}");
    run.ceiling = f32::MAX;
    assert_eq!((run.scaling(HOUR, 500.0).replicas, run.plan().capacity), (8, Some(100.0)));
}

#[test]
fn a_remembered_capacity_serves_until_the_readings_show_one() {
    let mut run = Run::web(10);
    run.watching(10 * MINUTE, 280.0).scaler.remember_capacity(200.0);
    assert_eq!(run.plan().replicas.now, 2);
    run.scaling(HOUR, 280.0).scaler.remember_capacity(200.0);
    assert_eq!((run.plan().capacity, run.replicas), (Some(100.0), 4));
}

#[test]
fn late_and_impossible_readings_are_ignored() {
    let mut run = Run::web(1);
    let before = run.scaling(HOUR, 500.0).plan();
    let strain = Strain::ResponseTime(9.0);
    for (time, rate) in [(run.now, 1e6), (run.now + 60, f32::NAN), (run.now + 120, -1.0)] {
        run.scaler.observe(Reading { time, arrivals: rate, served: rate, replicas: Some(1), strain });
    }
    assert_eq!(run.plan(), before);
}
