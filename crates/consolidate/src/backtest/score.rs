//! How many hosts a rule kept on, and what that cost its pods.

use serde::Serialize;
use skerry_rightsize::{DAY, STEP};

use super::{scheduler::Running, workloads::Workloads};
use crate::UnixTime;

/// Usage is replayed as recorded: nothing is throttled or killed.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Score {
    /// The mean number that draw power, waking ones included.
    pub hosts_on: f64,
    pub host_hours: f64,
    pub pending_minutes_per_pod_day: f64,
    /// Of five-minute samples, the percentage above the request.
    pub cpu_over_percent: f64,
    /// Of pod-days, the percentage with any sample above the request.
    pub memory_days_over_percent: f64,
    pub moves_per_pod_day: f64,
    pub starts_per_host_day: f64,
}

#[derive(Clone, Copy, Default)]
struct Seen {
    host: Option<usize>,
    day_measured: Option<u32>,
    day_over: Option<u32>,
}

#[derive(Default)]
struct Counts {
    steps: u64,
    host_steps: u64,
    pod_steps: u64,
    pending_steps: u64,
    samples: u64,
    samples_over: u64,
    days: u64,
    days_over: u64,
    moves: u64,
    starts: u64,
}

pub struct Tally<'a> {
    workloads: &'a Workloads<'a>,
    /// Days are counted from here.
    start: UnixTime,
    pods: Vec<Seen>,
    hosts: Option<Vec<usize>>,
    counts: Counts,
}

impl<'a> Tally<'a> {
    pub fn new(workloads: &'a Workloads<'a>, start: UnixTime) -> Self {
        let pods = vec![Seen::default(); workloads.replicas.len()];
        Self { workloads, start, pods, hosts: None, counts: Counts::default() }
    }

    /// Counts the five minutes from `now`. `hosts_on` is in ascending order.
    pub fn add(&mut self, now: UnixTime, pods: &[Option<Running>], hosts_on: Vec<usize>) {
        let (counts, day) = (&mut self.counts, (now - self.start) / DAY);
        counts.steps += 1;
        counts.host_steps += hosts_on.len() as u64;
        if let Some(before) = &self.hosts {
            counts.starts += hosts_on.iter().filter(|host| before.binary_search(host).is_err()).count() as u64;
        }
        self.hosts = Some(hosts_on);
        for (id, (seen, pod)) in self.pods.iter_mut().zip(pods).enumerate() {
            let before = std::mem::replace(&mut seen.host, pod.and_then(|pod| pod.host));
            let Some(Running { request, host }) = *pod else { continue };
            counts.pod_steps += 1;
            counts.pending_steps += u64::from(host.is_none());
            counts.moves += u64::from(before.is_some() && before != host);
            let used = self.workloads.used(id, now);
            // Samples have single precision, in which a use that equals its request can seem to be above it.
            let is_over = |used: f64, request: f64| used > request * (1.0 + f64::from(f32::EPSILON));
            counts.samples += u64::from(!used.cpu.is_nan());
            counts.samples_over += u64::from(is_over(used.cpu, request.cpu));
            counts.days += u64::from(!used.memory.is_nan() && seen.day_measured.replace(day) != Some(day));
            counts.days_over +=
                u64::from(is_over(used.memory, request.memory) && seen.day_over.replace(day) != Some(day));
        }
    }

    pub fn score(&self) -> Score {
        let counts = &self.counts;
        let ratio = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
        let (steps_a_day, minutes_a_step) = (f64::from(DAY / STEP), f64::from(STEP / 60));
        Score {
            hosts_on: ratio(counts.host_steps, counts.steps),
            host_hours: counts.host_steps as f64 * minutes_a_step / 60.0,
            pending_minutes_per_pod_day: ratio(counts.pending_steps, counts.pod_steps) * steps_a_day * minutes_a_step,
            cpu_over_percent: 100.0 * ratio(counts.samples_over, counts.samples),
            memory_days_over_percent: 100.0 * ratio(counts.days_over, counts.days),
            moves_per_pod_day: ratio(counts.moves, counts.pod_steps) * steps_a_day,
            starts_per_host_day: ratio(counts.starts, counts.host_steps) * steps_a_day,
        }
    }
}
