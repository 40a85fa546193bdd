//! Usage history: five-minute samples, by workload and container.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;

use crate::{Bytes, Kind, present::Present};

/// Seconds since 1970. Four bytes, because histories hold tens of millions of them.
pub type UnixTime = u32;

/// The length of a sample, in seconds.
pub const STEP: u32 = 300;
pub const HOUR: u32 = 3600;
pub const DAY: u32 = 24 * HOUR;

pub fn timestamp(time: UnixTime) -> Timestamp {
    Timestamp::from_second(time.into()).expect("every u32 is within jiff's range")
}

/// What the busiest replica of a container used in the five minutes from `time`. NaN means not measured.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sample {
    pub time: UnixTime,
    /// Mean use, in cores.
    pub cpu: f32,
    /// Peak working set, in bytes.
    pub memory: f32,
}

/// What all replicas of a container used together in the five minutes from `time`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Load {
    pub time: UnixTime,
    pub cpu: f32,
    pub replicas: u32,
}

/// A replica killed for want of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct OomKill {
    pub time: UnixTime,
    /// The limit, in bytes, that this replica had when it was killed. Without one, what it was using.
    pub limit: u64,
}

impl OomKill {
    /// As a part of a reason. A container without a limit is killed when its node runs out.
    pub fn describe(self, has_limit: bool) -> String {
        let (amount, date) = (Bytes(self.limit), timestamp(self.time).strftime("%F"));
        match has_limit {
            true => format!("killed at its {amount} limit on {date}"),
            false => format!("killed for want of memory at {amount} on {date}"),
        }
    }
}

/// One container of a workload, as far as the source of its history identifies it.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
pub struct ContainerId {
    pub namespace: Option<String>,
    pub workload: String,
    pub kind: Option<Kind>,
    pub container: Option<String>,
}

impl ContainerId {
    /// Reads `namespace/[kind/]workload[/container]`. Anything else is the bare name of a workload.
    pub fn parse(path: &str) -> Self {
        let (namespace, kind, workload, container) = match path.split('/').collect::<Vec<_>>()[..] {
            [namespace, workload] => (Some(namespace), None, workload, None),
            [namespace, workload, container] => (Some(namespace), None, workload, Some(container)),
            [namespace, kind, workload, container] if Kind::named(kind).is_some() => {
                (Some(namespace), Kind::named(kind), workload, Some(container))
            }
            _ => (None, None, path, None),
        };
        Self {
            namespace: namespace.map(Into::into),
            workload: workload.into(),
            kind,
            container: container.map(Into::into),
        }
    }

    /// What the containers of one workload have in common.
    pub fn workload_key(&self) -> (Option<&str>, &str, Option<&Kind>) {
        (self.namespace.as_deref(), &self.workload, self.kind.as_ref())
    }
}

impl fmt::Display for ContainerId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = self.kind.as_ref().map(Kind::to_string);
        let parts = [self.namespace.as_deref(), kind.as_deref(), Some(&self.workload), self.container.as_deref()];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join("/"))
    }
}

/// All that is known of one container. Each list is in order of time.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Series {
    pub id: ContainerId,
    pub samples: Vec<Sample>,
    /// Empty where the source does not tell replicas apart.
    pub load: Vec<Load>,
    pub kills: Vec<OomKill>,
    /// When a replica started or restarted, where the source tells.
    pub starts: Vec<UnixTime>,
    pub present: Present,
}

impl Series {
    /// Its last sign of life. A container that is killed as soon as it starts leaves no sample.
    pub fn last_seen(&self) -> Option<UnixTime> {
        let measured = self.samples.iter().rfind(|sample| !(sample.cpu.is_nan() && sample.memory.is_nan()));
        measured.map(|sample| sample.time).max(self.kills.last().map(|kill| kill.time))
    }
}

/// Turns readings in order of time into five-minute samples: mean CPU and peak memory.
pub(crate) fn resample(readings: &mut Vec<Sample>) {
    if readings.iter().all(|reading| reading.time.is_multiple_of(STEP)) {
        return;
    }
    let merge = |slot: &[Sample]| Sample {
        time: slot[0].time / STEP * STEP,
        cpu: crate::stats::mean(slot.iter().map(|reading| reading.cpu)),
        memory: crate::stats::peak(slot.iter().map(|reading| reading.memory)),
    };
    *readings = readings.chunk_by(|a, b| a.time / STEP == b.time / STEP).map(merge).collect();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_prints_as_it_was_read() {
        for path in ["vm-7", "shop/web", "shop/web/nginx", "shop/statefulset/db/postgres", "a/b/c/d", "/x/"] {
            assert_eq!(ContainerId::parse(path).to_string(), path);
        }
        assert_eq!(ContainerId::parse("shop/StatefulSet/db/postgres").kind, Some(Kind::StatefulSet));
    }

    #[test]
    fn finer_readings_give_mean_cpu_and_peak_memory() {
        let reading = |time, cpu, memory| Sample { time, cpu, memory };
        let mut readings =
            vec![reading(10, 1.0, 5.0), reading(70, f32::NAN, 9.0), reading(299, 2.0, 6.0), reading(301, 4.0, 1.0)];
        resample(&mut readings);
        assert_eq!(readings, [reading(0, 1.5, 9.0), reading(300, 4.0, 1.0)]);
    }
}
