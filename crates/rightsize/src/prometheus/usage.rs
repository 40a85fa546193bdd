//! Queries the usage, starts and OOM kills of pods, and folds them into one series for each container of a workload.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::{CPU, Error, MEMORY, REAL_CONTAINERS, Scope, Window, any_of, client::Points, label, owners::Owners};
use crate::{ContainerId, Kind, OomKill, Sample, Series, UnixTime, history::STEP, pods::Pods, stats};

#[derive(Default)]
pub struct Usage {
    containers: BTreeMap<ContainerId, Container>,
    /// By the pod's name.
    pub pods: HashMap<String, Seen>,
}

#[derive(Default)]
struct Container {
    pods: Pods,
    kills: Vec<OomKill>,
    starts: BTreeSet<UnixTime>,
}

/// When a pod showed signs of life, and in which containers.
pub struct Seen {
    pub first: UnixTime,
    pub last: UnixTime,
    /// Each with its own last sign, since a StatefulSet's pod keeps its name when it loses a container.
    pub containers: BTreeMap<String, UnixTime>,
}

impl Usage {
    pub async fn fetch(
        &mut self,
        scope: &Scope<'_>,
        owners: &Owners,
        pods: &[String],
        window: Window,
    ) -> Result<(), Error> {
        let containers = format!("{REAL_CONTAINERS},pod=~{}", any_of(pods));
        let is_job = |pod: &&String| matches!(owners.workload_of(pod).0, Some(Kind::CronJob | Kind::Job));
        let jobs: Vec<_> = pods.iter().filter(is_job).collect();
        let range = async |query: String| scope.client.range(&query, window).await;
        let (cpu, memory, kills, starts) = futures::try_join!(
            range(cpu_query(scope, &containers, &jobs)),
            // A millisecond short of five minutes, as before version 3 a range includes both its ends.
            range(each_container(&format!("max_over_time({}[299999ms])", scope.select(MEMORY, &containers)))),
            range(kills_query(scope, &containers)),
            range(starts_query(scope, &containers)),
        )?;
        let cpu: HashMap<_, _> = cpu.iter().map(|series| (&series.metric, series)).collect();
        for series in &memory {
            // A rate outlasts its last scrape. Memory does not, so it tells which slots were really measured.
            let cores: HashMap<_, _> = cpu.get(&series.metric).into_iter().flat_map(|it| it.iter()).collect();
            let container = self.note(scope, owners, series);
            for (end, bytes) in series.iter() {
                let cpu = cores.get(&end).map_or(f32::NAN, |&cores| cores as f32);
                container.pods.add(Sample { time: end.saturating_sub(STEP), cpu, memory: bytes as f32 }, STEP);
            }
        }
        for series in &kills {
            let kills = series.iter().map(|(end, limit)| OomKill { time: end.saturating_sub(1), limit: limit as u64 });
            self.note(scope, owners, series).kills.extend(kills);
        }
        for series in &starts {
            if let Some(container) = self.containers.get_mut(&owners.identify(scope, &series.metric)) {
                container.starts.extend(series.iter().map(|(end, _)| end.saturating_sub(STEP)));
            }
        }
        Ok(())
    }

    /// Records that the series' pod was there, and gives its container.
    fn note(&mut self, scope: &Scope<'_>, owners: &Owners, series: &Points) -> &mut Container {
        if let Some(((first, _), (last, _))) = series.iter().next().zip(series.iter().last()) {
            let unseen = Seen { first, last, containers: BTreeMap::new() };
            let seen = self.pods.entry(label(&series.metric, "pod").into()).or_insert(unseen);
            (seen.first, seen.last) = (seen.first.min(first), seen.last.max(last));
            let latest = seen.containers.entry(label(&series.metric, "container").into()).or_default();
            *latest = last.max(*latest);
        }
        self.containers.entry(owners.identify(scope, &series.metric)).or_default()
    }

    pub fn take_history(&mut self) -> Vec<Series> {
        let series = |(id, Container { pods, mut kills, starts })| {
            let series = pods.into_series(id);
            for kill in kills.iter_mut().filter(|kill: &&mut OomKill| kill.limit == 0) {
                kill.limit = memory_before(&series.samples, kill.time);
            }
            kills.retain(|kill| kill.limit > 0);
            kills.sort_by_key(|kill| kill.time);
            Series { kills, starts: Vec::from_iter(starts), ..series }
        };
        std::mem::take(&mut self.containers).into_iter().map(series).collect()
    }
}

/// What stands in for the limit of a container that had none.
fn memory_before(samples: &[Sample], time: UnixTime) -> u64 {
    let before = &samples[..samples.partition_point(|sample| sample.time < time)];
    stats::peak(before.iter().rev().take(3).map(|sample| sample.memory)) as u64
}

/// Folds together the series of a container that restarted, or that two jobs scrape.
fn each_container(query: &str) -> String {
    format!("max by (pod, container) ({query})")
}

fn cpu_query(scope: &Scope<'_>, containers: &str, jobs: &[&String]) -> String {
    let cpu = scope.select(CPU, containers);
    // Both functions allow for counter resets. Five minutes may hold too few scrapes for `rate`; then the last two serve.
    let mut queries = vec![format!("rate({cpu}[5m])"), format!("irate({cpu}[11m])")];
    if !jobs.is_empty() {
        // `rate` would spread a run that is shorter than five minutes over all five.
        let cpu = scope.select(CPU, &format!("{REAL_CONTAINERS},pod=~{}", any_of(jobs)));
        queries.insert(0, format!("(deriv({cpu}[5m]) > 0) unless last_over_time({cpu}[6m] offset 5m)"));
    }
    queries.iter().map(|query| each_container(query)).collect::<Vec<_>>().join(" or ")
}

/// The limit at each kill, or 0 without one. It needs nothing from cAdvisor, which may never see the container.
fn kills_query(scope: &Scope<'_>, containers: &str) -> String {
    let state = |suffix, more: &str| scope.select_container_state(suffix, &format!("{containers}{more}"));
    let killed = |offset: &str| {
        let reasons = ["status_last_terminated_reason", "status_terminated_reason"].map(|suffix| {
            each_container(&format!("max_over_time({}[6m]{offset})", state(suffix, r#",reason="OOMKilled""#)))
        });
        format!("({} == 1 or {} == 1)", reasons[0], reasons[1])
    };
    // The reason stays until the next termination, so a kill is dated by its first showing, or by a restart under it.
    let (now, before, restarted) = (killed(""), killed(" offset 5m"), restarted(scope, containers));
    let kill = format!("({now} unless ({before} unless {restarted}))");
    // The lowest recent limit is taken, so that one raised in answer to the kill is not raised again.
    let limit = state("resource_limits", r#",resource="memory""#);
    format!("(min by (pod, container) (min_over_time({limit}[11m])) and {kill}) or {kill} * 0")
}

/// Each run of a container has a cgroup, and so series, of its own.
fn starts_query(scope: &Scope<'_>, containers: &str) -> String {
    let memory = scope.select(MEMORY, containers);
    let is_new = format!("count_over_time({memory}[299999ms]) unless count_over_time({memory}[11m] offset 5m)");
    let was_reset = format!("resets({}[11m]) > 0", scope.select(CPU, containers));
    format!("{} or {} or {}", each_container(&is_new), each_container(&was_reset), restarted(scope, containers))
}

fn restarted(scope: &Scope<'_>, containers: &str) -> String {
    each_container(&format!("increase({}[11m]) > 0", scope.select_container_state("status_restarts_total", containers)))
}
