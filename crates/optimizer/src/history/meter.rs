//! Turns the readings of a container's replicas into five-minute samples.

use skerry_rightsize::UnixTime;

use super::Slot;
use crate::STEP;
use crate::kubelet::{Counter, Usage};

#[derive(Debug, Default)]
pub struct Meter {
    /// When the sample now being measured began.
    slot: UnixTime,
    replicas: Vec<Replica>,
}

#[derive(Debug)]
struct Replica {
    pod: String,
    last: Counter,
    /// The CPU seconds that it has used for this sample, and in how many seconds.
    used: f64,
    elapsed: f64,
}

impl Meter {
    /// Counts a pod's CPU from its start, and not from its first reading, which may be the only one that a job gets.
    pub fn begin(&mut self, pod: &str, started_at: UnixTime) {
        if !self.replicas.iter().any(|replica| replica.pod == pod) {
            let last = Counter { seconds: 0.0, at: started_at.into() };
            self.replicas.push(Replica { pod: pod.into(), last, used: 0.0, elapsed: 0.0 });
        }
    }

    /// Takes one round's readings, by pod name. Returns the CPU of the sample so far, and the memory of this round.
    pub fn read(&mut self, now: UnixTime, readings: &[(&str, Usage)]) -> Slot {
        let time = now / STEP * STEP;
        if time != std::mem::replace(&mut self.slot, time) {
            self.replicas.retain(|replica| readings.iter().any(|(pod, _)| *pod == replica.pod));
            self.replicas.iter_mut().for_each(|replica| (replica.used, replica.elapsed) = (0.0, 0.0));
        }
        for (pod, counter) in readings.iter().filter_map(|(pod, usage)| Some((pod, usage.cpu?))) {
            match self.replicas.iter_mut().find(|replica| replica.pod == *pod) {
                Some(replica) => replica.advance(counter),
                None => {
                    self.replicas.reserve_exact(1);
                    self.replicas.push(Replica { pod: (*pod).into(), last: counter, used: 0.0, elapsed: 0.0 });
                }
            }
        }
        let measured = || self.replicas.iter().filter(|replica| replica.elapsed > 0.0);
        let span = peak(measured().map(|replica| replica.elapsed));
        Slot {
            time,
            cpu: peak(measured().map(|replica| replica.used / replica.elapsed)) as f32,
            memory: peak(readings.iter().filter_map(|(_, usage)| usage.memory)) as f32,
            total_cpu: (measured().map(|replica| replica.used).sum::<f64>() / span) as f32,
        }
    }
}

impl Replica {
    /// A kubelet repeats its last reading until it has another, and a restart sets the counter back.
    fn advance(&mut self, counter: Counter) {
        let (used, elapsed) = (counter.seconds - self.last.seconds, counter.at - self.last.at);
        if elapsed > 0.0 && used >= 0.0 {
            (self.used, self.elapsed) = (self.used + used, self.elapsed + elapsed);
        }
        self.last = counter;
    }
}

/// NaN if there is nothing.
fn peak(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(f64::NAN, f64::max)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn usage(seconds: f64, at: u32) -> Usage {
        Usage { cpu: Some(Counter { seconds, at: at.into() }), memory: Some(seconds) }
    }

    #[test]
    fn a_sample_has_the_busiest_replica_and_the_total() {
        let mut meter = Meter::default();
        assert!(meter.read(0, &[("a", usage(100.0, 0)), ("b", usage(7.0, 0))]).cpu.is_nan());
        meter.read(60, &[("a", usage(160.0, 60)), ("b", usage(7.0, 60))]);
        let slot = meter.read(120, &[("a", usage(160.0, 120)), ("b", usage(37.0, 120))]);
        assert_eq!(slot, Slot { time: 0, cpu: 0.5, memory: 160.0, total_cpu: 0.75 });
    }

    #[test]
    fn a_restart_or_a_repeated_reading_is_no_use_of_cpu() {
        let mut meter = Meter::default();
        for (seconds, at) in [(100.0, 0), (130.0, 60), (130.0, 60), (1.0, 120)] {
            meter.read(at, &[("a", usage(seconds, at))]);
        }
        assert_eq!(meter.read(180, &[("a", usage(31.0, 180))]).cpu, 0.5);
    }

    #[test]
    fn one_reading_measures_a_pod_whose_start_is_known() {
        let mut meter = Meter::default();
        meter.begin("a", 920);
        assert_eq!(meter.read(960, &[("a", usage(30.0, 960))]).cpu, 0.75);
    }

    #[test]
    fn each_sample_starts_afresh() {
        let mut meter = Meter::default();
        meter.read(180, &[("a", usage(0.0, 180))]);
        meter.read(240, &[("a", usage(240.0, 240))]);
        assert_eq!(meter.read(300, &[("a", usage(255.0, 300))]).cpu, 0.25);
    }
}
