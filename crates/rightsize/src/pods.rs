//! Folds the pods of a workload into one series for a container: the busiest pod's use, and all pods' load.

use std::collections::BTreeMap;

use crate::{ContainerId, Load, Sample, Series, UnixTime, history::STEP};

#[derive(Default)]
pub struct Pods {
    busiest: BTreeMap<UnixTime, Sample>,
    load: BTreeMap<UnixTime, Load>,
}

impl Pods {
    /// Takes one pod's sample, which stands for its load until the next is due, `spacing` seconds later.
    pub fn add(&mut self, sample: Sample, spacing: u32) {
        let busiest = self.busiest.entry(sample.time).or_insert(sample);
        (busiest.cpu, busiest.memory) = (busiest.cpu.max(sample.cpu), busiest.memory.max(sample.memory));
        for time in (sample.time..sample.time.saturating_add(spacing)).step_by(STEP as usize) {
            let load = self.load.entry(time).or_insert(Load { time, cpu: f32::NAN, replicas: 0 });
            load.replicas += 1;
            if !sample.cpu.is_nan() {
                load.cpu = load.cpu.max(0.0) + sample.cpu;
            }
        }
    }

    pub fn into_series(self, id: ContainerId) -> Series {
        let samples: Vec<_> = self.busiest.into_values().collect();
        let last = samples.last().map(|sample| sample.time);
        let load = self.load.into_values().take_while(|load| Some(load.time) <= last).collect();
        Series { id, samples, load, ..Series::default() }
    }
}
