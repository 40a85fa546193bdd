//! Gathers parsed rows by container, puts them in order, and refuses those that contradict each other.

use std::collections::{BTreeSet, HashMap, HashSet};

use rayon::prelude::*;

use super::{
    Error,
    fold::{fold, mark_guaranteed},
    identity::{Identity, identify},
    rows::{Declared, Rows},
};
use crate::{
    ContainerId, Sample, Series,
    history::{resample, timestamp},
    present::Present,
    size::MIB,
    stats,
};

const MAX_CONTAINERS: usize = 1_000_000;
/// Six gigabytes of samples.
const MAX_ROWS: usize = 500_000_000;

#[derive(Default)]
pub struct Collector {
    lines_read: usize,
    rows_read: usize,
    /// Several keys may spell one container, such as with its kind in another case.
    by_key: HashMap<Vec<u8>, usize>,
    by_identity: HashMap<Identity, usize>,
    containers: Vec<Readings>,
    cluster_title: String,
}

#[derive(Default)]
struct Readings {
    identity: Identity,
    /// Each later than the one before, so none can be a repeat and their lines need not be kept.
    in_order: Vec<Sample>,
    out_of_order: Vec<(Sample, u32)>,
    declared: Option<Declared>,
}

impl Collector {
    pub fn new(lines_read: usize, cluster_title: String) -> Self {
        Self { lines_read, cluster_title, ..Self::default() }
    }

    /// Takes the rows of the next block.
    pub fn add(&mut self, rows: Rows) -> Result<(), Error> {
        let first_line = self.lines_read + 1;
        for run in &rows.runs {
            let lines = rows.lines[run.samples.clone()].iter().map(|&line| first_line + line as usize);
            let line = first_line + rows.lines[run.samples.start] as usize;
            let readings =
                self.readings(&rows.keys[run.key.clone()]).map_err(|problem| Error::Line { line, problem })?;
            readings.declared = Declared::latest(readings.declared, run.declared);
            for (&sample, line) in rows.samples[run.samples.clone()].iter().zip(lines) {
                match readings.in_order.last() {
                    Some(last) if sample.time <= last.time => readings.out_of_order.push((sample, line as u32)),
                    _ => readings.in_order.push(sample),
                }
            }
        }
        self.lines_read += rows.line_count;
        self.rows_read += rows.samples.len();
        match rows.problem {
            Some((line, problem)) => Err(Error::Line { line: first_line + line, problem }),
            None if self.rows_read > MAX_ROWS => Err(Error::Line {
                line: self.lines_read,
                problem: format!("more than {MAX_ROWS} rows; split the file by workload"),
            }),
            None => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<Vec<Series>, Error> {
        let clusters: BTreeSet<_> = self.containers.iter().filter_map(|it| it.identity.cluster.clone()).collect();
        if clusters.len() > 1 {
            return Err(Error::Clusters { label: self.cluster_title, values: Vec::from_iter(clusters) });
        }
        self.drop_pod_totals();
        let outcomes: Vec<_> = self.containers.into_par_iter().map(Readings::into_series).collect();
        let mut parts = outcomes.into_iter().collect::<Result<Vec<_>, _>>()?;
        parts.sort_by(|(a, _), (b, _)| a.id.cmp(&b.id));
        let mut history: Vec<_> = parts.par_chunk_by_mut(|(a, _), (b, _)| a.id == b.id).map(fold).collect();
        mark_guaranteed(&mut history);
        let memory = || history.iter().flat_map(|series| &series.samples).map(|sample| sample.memory);
        if history.iter().all(|series| series.last_seen().is_none()) {
            Err(Error::Empty)
        } else if !memory().any(|bytes| bytes >= MIB / 4.0) && memory().any(|bytes| bytes > 0.0) {
            Err(Error::MemoryUnit(stats::peak(memory())))
        } else {
            Ok(history)
        }
    }

    /// Beside a pod's containers, cAdvisor reports their total without a name, and the pod's sandbox as `POD`.
    fn drop_pod_totals(&mut self) {
        let is_container = |it: &Identity| it.id.container.as_ref().is_some_and(|name| name != "pod");
        let pod = |it: &Identity| Some((ContainerId { container: None, ..it.id.clone() }, it.pod.clone()?));
        let itemised: HashSet<_> =
            self.containers.iter().map(|it| &it.identity).filter(|it| is_container(it)).filter_map(pod).collect();
        self.containers
            .retain(|it| is_container(&it.identity) || pod(&it.identity).is_none_or(|pod| !itemised.contains(&pod)));
    }

    fn readings(&mut self, key: &[u8]) -> Result<&mut Readings, String> {
        if let Some(&index) = self.by_key.get(key) {
            return Ok(&mut self.containers[index]);
        }
        if self.by_key.len() == MAX_CONTAINERS {
            return Err(format!("more than {MAX_CONTAINERS} containers; split the file by workload"));
        }
        let index = *self.by_identity.entry(identify(key)?).or_insert_with_key(|identity| {
            self.containers.push(Readings { identity: identity.clone(), ..Readings::default() });
            self.containers.len() - 1
        });
        self.by_key.insert(key.to_vec(), index);
        Ok(&mut self.containers[index])
    }
}

impl Readings {
    /// Also says whether the series is of one pod.
    fn into_series(self) -> Result<(Series, bool), Error> {
        let Self { identity: Identity { id, pod, .. }, in_order: mut samples, out_of_order, declared } = self;
        if !out_of_order.is_empty() {
            // The sort is stable, so of two rows at one time the second is always one whose line was kept.
            let mut all: Vec<_> = samples.iter().map(|&sample| (sample, 0)).chain(out_of_order).collect();
            all.sort_by_key(|(sample, _)| sample.time);
            let values = |sample: Sample| (sample.cpu.to_bits(), sample.memory.to_bits());
            let conflict = all.array_windows().find(|[(a, _), (b, _)]| a.time == b.time && values(*a) != values(*b));
            if let Some(&[_, (sample, line)]) = conflict {
                let problem = format!(
                    "{:?} already has other values at {}; give one row for each time, or add a column pod or container",
                    pod.unwrap_or_else(|| id.to_string()),
                    timestamp(sample.time),
                );
                return Err(Error::Line { line: line as usize, problem });
            }
            all.dedup_by_key(|(sample, _)| sample.time);
            samples = all.iter().map(|&(sample, _)| sample).collect();
        }
        resample(&mut samples);
        let present = declared.map(|Declared { requests, limits, is_complete, replicas, .. }| Present {
            requests,
            limits,
            is_complete,
            replicas,
            ..Present::default()
        });
        Ok((Series { id, samples, present: present.unwrap_or_default(), ..Series::default() }, pod.is_some()))
    }
}
