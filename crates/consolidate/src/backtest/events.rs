//! What a replay did, and the plan file that lists it.

use std::io;

use skerry_rightsize::csv::inert;

use crate::{Resources, UnixTime};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    pub time: UnixTime,
    pub change: Change,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    On {
        host: String,
    },
    Off {
        host: String,
    },
    /// From now on the pod has this request, on this host or pending.
    Place {
        pod: String,
        host: Option<String>,
        request: Resources,
    },
    /// The workload no longer has this replica.
    Remove {
        pod: String,
    },
}

/// Writes `timestamp,event,host,workload,cpu,memory`, in cores and bytes.
pub fn write_plan(events: &[Event], output: impl io::Write) -> io::Result<()> {
    let mut writer = csv::Writer::from_writer(output);
    writer.write_record(["timestamp", "event", "host", "workload", "cpu", "memory"])?;
    for Event { time, change } in events {
        let (event, host, pod, request) = match change {
            Change::On { host } => ("on", Some(host), "", None),
            Change::Off { host } => ("off", Some(host), "", None),
            Change::Place { pod, host, request } => ("place", host.as_ref(), pod.as_str(), Some(request)),
            Change::Remove { pod } => ("remove", None, pod.as_str(), None),
        };
        let (cores, bytes) = request.map(|it| (it.cpu_millis as f64 / 1000.0, it.memory_bytes)).unzip();
        writer.serialize((time, event, host, inert(pod), cores, bytes))?;
    }
    writer.flush()
}
