//! Reads usage from the kubelets or from Prometheus, and kills from the pods, into the ledger.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use futures::{StreamExt, stream};
use kube::ResourceExt;
use skerry_api::amounts::{Amounts, MIB};
use skerry_rightsize::prometheus::ping;
use skerry_rightsize::{Kind, OomKill, Series, UnixTime};
use tokio::sync::Notify;

use crate::cluster::{Key, Node, Pod, Workload};
use crate::history::{self, Event, Ledger, Needs, Slot};
use crate::kubelet::{Cgroup, Cgroups, Kubelets, NodeUsage};
use crate::optimizer::State;
use crate::prometheus::Server;
use crate::{HOUR, STEP};

const NODES_AT_ONCE: usize = 16;
/// cAdvisor's metrics are a hundred times the size of the others, and throttling is slow to matter.
const ROUNDS_PER_THROTTLING_READ: u64 = 5;
/// How much of an outage is asked of Prometheus afterwards. The preloader can fill in the rest.
const MAX_CATCH_UP: u32 = 6 * HOUR;

/// Where usage comes from.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    Kubelet(String),
    Prometheus,
}

/// Why a source cannot be read, and since when.
pub type Failures = HashMap<Source, (Instant, String)>;

struct Killed {
    pod: Pod,
    container: String,
    kill: OomKill,
}

/// What one round has read.
#[derive(Default)]
struct Measured {
    /// From the kubelets, by node.
    usage: HashMap<String, NodeUsage>,
    /// From Prometheus, by container path.
    fetched: HashMap<String, Series>,
    cgroups: Cgroups,
}

pub struct Collector {
    state: Arc<State>,
    kubelets: Kubelets,
    prometheus: Option<Server>,
    /// The end of the last sample that Prometheus gave.
    fetched_until: UnixTime,
    kills: Arc<Mutex<Vec<Killed>>>,
    killed: Arc<Notify>,
    /// Taken from `kills`, and kept until a round has given them all to the ledger.
    unrecorded: Vec<Killed>,
    /// The last reading of each container with a CPU limit, by its id.
    periods: HashMap<String, Cgroup>,
}

impl Collector {
    pub fn new(state: Arc<State>, kubelets: Kubelets, prometheus: Option<Server>) -> Self {
        let (kills, killed) = (Arc::<Mutex<Vec<_>>>::default(), Arc::<Notify>::default());
        let (queue, wake) = (kills.clone(), killed.clone());
        state.cluster.pods.subscribe(move |change| {
            for kill in change.new.into_iter().flat_map(|pod| new_kills(change.old, pod)) {
                queue.lock().unwrap_or_else(PoisonError::into_inner).push(kill);
                wake.notify_one();
            }
        });
        let fetched_until = crate::now() / STEP * STEP - 3 * STEP;
        Self { state, kubelets, prometheus, fetched_until, kills, killed, unrecorded: vec![], periods: HashMap::new() }
    }

    /// Never returns. A kill starts a round at once.
    pub async fn run(mut self) {
        for round in 0_u64.. {
            let next = tokio::time::sleep(self.state.settings.interval);
            let result = self.round(round.is_multiple_of(ROUNDS_PER_THROTTLING_READ)).await;
            self.state.collected(result);
            tokio::select! { () = next => {}, () = self.killed.notified() => {} }
        }
    }

    async fn round(&mut self, with_throttling: bool) -> Result<(), history::Error> {
        let workloads = self.state.cluster.workloads();
        let (mut measured, failures) = self.read_usage(&workloads).await;
        self.unrecorded.append(&mut self.kills.lock().unwrap_or_else(PoisonError::into_inner));
        self.unrecorded.sort_by_key(|killed| killed.kill.time);
        let pods = workloads.iter().flat_map(|workload| &workload.pods).map(|pod| &**pod);
        let limited =
            pods.filter(|pod| with_throttling && pod.containers.iter().any(|it| it.spec.limits.cpu.is_some()));
        let mut nodes = self.nodes(limited.chain(self.unrecorded.iter().map(|killed| &killed.pod)));
        nodes.retain(|node| !failures.contains_key(&Source::Kubelet(node.name_any())));
        measured.cgroups = self.cgroups(nodes).await;
        self.state.note_failures(failures);
        tokio::task::block_in_place(|| self.record(&workloads, measured, with_throttling))
    }

    /// The usage, and why each source that failed did so.
    async fn read_usage(&mut self, workloads: &[Workload]) -> (Measured, HashMap<Source, String>) {
        let (mut usage, mut fetched, mut failures) = (HashMap::new(), HashMap::new(), HashMap::new());
        if self.prometheus.is_some() {
            match self.fetch().await {
                Ok(history) => {
                    fetched.extend(history.into_iter().map(|series| (series.id.to_string().to_lowercase(), series)))
                }
                Err(error) => drop(failures.insert(Source::Prometheus, error.to_string())),
            }
        } else {
            let nodes = self.nodes(workloads.iter().flat_map(|workload| &workload.pods).map(|pod| &**pod));
            let kubelets = &self.kubelets;
            let reads = stream::iter(nodes).map(|node| async move { (node.name_any(), kubelets.usage(&node).await) });
            for (node, result) in reads.buffer_unordered(NODES_AT_ONCE).collect::<Vec<_>>().await {
                match result {
                    Ok(read) => drop(usage.insert(node, read)),
                    Err(error) => drop(failures.insert(Source::Kubelet(node), error.to_string())),
                }
            }
        }
        (Measured { usage, fetched, ..Measured::default() }, failures)
    }

    /// Waits for the disk. The ledger is locked for one container at a time, so that its readers get their turn.
    fn record(
        &mut self,
        workloads: &[Workload],
        measured: Measured,
        with_throttling: bool,
    ) -> Result<(), history::Error> {
        let Measured { usage, fetched, cgroups } = measured;
        let (rules, now, mut paths) = (self.state.cluster.rules(), crate::now(), HashSet::new());
        for workload in workloads {
            let needs = self.state.needs(workload.rule(&rules));
            for container in &workload.template.containers {
                let (name, path) = (container.name.as_str(), workload.key.path(&container.name));
                let subject = Subject { workload, name, path: &path, needs, now };
                let mut ledger = self.state.ledger();
                // Without kube-state-metrics, a pod's name does not always tell the kind of its workload.
                let kindless = || format!("{}/{}/{name}", workload.key.namespace, workload.key.name);
                ledger.track(&path, needs, now)?.recall(self.state.remembered_startup(&workload.key, name));
                subject.record_pods(&mut ledger)?;
                subject.record_usage(&mut ledger, &usage, fetched.get(&path).or_else(|| fetched.get(&kindless())))?;
                let remembered = self.state.remembered_kill(&workload.key, name);
                subject.record_kills(&mut ledger, remembered, &self.unrecorded, &cgroups)?;
                if with_throttling {
                    ledger.track(&path, needs, now)?.throttled = subject.throttled(&self.periods, &cgroups);
                }
                paths.insert(path);
            }
        }
        self.unrecorded.clear();
        if with_throttling {
            self.periods = cgroups.0.into_iter().filter(|(_, cgroup)| cgroup.periods > 0.0).collect();
        }
        let mut ledger = self.state.ledger();
        ledger.keep_only(&paths);
        ledger.save(now)
    }

    /// The samples that have ended since the last time.
    async fn fetch(&mut self) -> Result<Vec<Series>, skerry_rightsize::prometheus::Error> {
        let Some(server) = &self.prometheus else { return Ok(vec![]) };
        let end = crate::now() / STEP * STEP;
        if end <= self.fetched_until {
            return ping(&server.client).await.map(|()| vec![]);
        }
        let history = server.fetch(self.fetched_until.max(end - MAX_CATCH_UP), end, None).await?;
        self.fetched_until = end;
        Ok(history)
    }

    fn nodes<'a>(&self, pods: impl Iterator<Item = &'a Pod>) -> Vec<Arc<Node>> {
        let names: BTreeSet<_> = pods.map(|pod| &pod.node).collect();
        names
            .into_iter()
            .filter_map(|name| self.state.cluster.nodes.get(None, name))
            .filter(|node| !node.is_asleep)
            .collect()
    }

    /// A kubelet that cannot be read costs only an alert and a check, so its failure makes nothing stale.
    async fn cgroups(&self, nodes: Vec<Arc<Node>>) -> Cgroups {
        let reads = stream::iter(nodes).map(|node| async move { self.kubelets.cgroups(&node).await });
        let read: Vec<_> = reads.buffer_unordered(NODES_AT_ONCE).collect().await;
        Cgroups(read.into_iter().flatten().flat_map(|cgroups| cgroups.0).collect())
    }
}

/// The limit is the one from before the kill: a container that has ended shows what it will get next. Without one it is 0.
fn new_kills(old: Option<&Pod>, pod: &Pod) -> impl Iterator<Item = Killed> {
    let old = old.filter(|old| old.uid() == pod.uid());
    pod.containers.iter().filter_map(move |container| {
        let before = old.and_then(|old| old.container(&container.name));
        let time = container.killed_at.filter(|time| before.is_none_or(|before| before.killed_at != Some(*time)))?;
        let kill = OomKill { time, limit: before.unwrap_or(container).memory_limit().unwrap_or(0) };
        Some(Killed { pod: pod.clone(), container: container.name.clone(), kill })
    })
}

/// One container of a workload, in one round.
struct Subject<'a> {
    workload: &'a Workload,
    name: &'a str,
    path: &'a str,
    needs: Needs,
    now: UnixTime,
}

impl Subject<'_> {
    /// Their starts, and the requests that they have.
    fn record_pods(&self, ledger: &mut Ledger) -> Result<(), history::Error> {
        let Self { workload, name, path, needs, now } = *self;
        for pod in &workload.pods {
            let started = pod.container(name).and_then(|container| container.started_at);
            if let Some(start) = started.filter(|start| now.saturating_sub(*start) < 2 * STEP) {
                ledger.observe_event(path, needs, Event::Start(start), now)?;
                if workload.key.kind == Kind::CronJob {
                    ledger.track(path, needs, now)?.meter.begin(&pod.name_any(), start);
                }
            }
        }
        let requests = workload.copies(name).map(|copy| copy.actual.unwrap_or(copy.spec).requests);
        let event = Event::Requests(now, requests.fold(Amounts::default(), Amounts::at_least));
        ledger.observe_event(path, needs, event, now).map(drop)
    }

    fn record_usage(
        &self,
        ledger: &mut Ledger,
        usage: &HashMap<String, NodeUsage>,
        fetched: Option<&Series>,
    ) -> Result<(), history::Error> {
        let Self { workload, name, path, needs, now } = *self;
        let readings = workload
            .pods
            .iter()
            .filter_map(|pod| Some((pod.metadata.name.as_deref()?, usage.get(&pod.node)?.of(pod, name)?)));
        let measured = ledger.track(path, needs, now)?.meter.read(now, &readings.collect::<Vec<_>>());
        fetched
            .into_iter()
            .flat_map(Slot::all)
            .chain([measured])
            .try_for_each(|slot| ledger.observe(path, needs, slot, now))
    }

    /// `remembered` is the recommendation's record, which outlives an ephemeral store.
    fn record_kills(
        &self,
        ledger: &mut Ledger,
        remembered: Option<OomKill>,
        kills: &[Killed],
        cgroups: &Cgroups,
    ) -> Result<(), history::Error> {
        let Self { workload, name, path, needs, now } = *self;
        remembered.map(|kill| ledger.observe_event(path, needs, Event::Kill(kill), now)).transpose()?;
        let own = kills.iter().filter(|it| it.container == name && Key::of(&it.pod).as_ref() == Some(&workload.key));
        for Killed { pod, kill, .. } in own {
            let stuck = stuck_limit(pod, cgroups).map(|limit| (pod.name_any(), limit));
            // A container without a limit is killed when its node runs out, so what it was using stands in.
            let used = ledger.track(path, needs, now)?.memory();
            let Some(limit) = Some(kill.limit).filter(|limit| *limit > 0).or(used) else { continue };
            if stuck.is_none() && ledger.observe_event(path, needs, Event::Kill(OomKill { limit, ..*kill }), now)? {
                tracing::info!(container = path, limit, "killed for want of memory");
            }
            ledger.track(path, needs, now)?.stuck = stuck;
        }
        Ok(())
    }

    fn throttled(&self, before: &HashMap<String, Cgroup>, cgroups: &Cgroups) -> Option<f64> {
        let shares = self.workload.copies(self.name).filter_map(|container| {
            if container.spec.limits.cpu.is_none() {
                return Some(0.0);
            }
            let (before, after) = (before.get(container.id.as_ref()?)?, cgroups.0.get(container.id.as_ref()?)?);
            let periods = after.periods - before.periods;
            (periods > 0.0).then(|| (after.throttled_periods - before.throttled_periods) / periods)
        });
        shares.reduce(f64::max)
    }
}

/// The limit of the pod's own cgroup, where a resize has left it too low (kubernetes#138760). A kill at that limit
/// says nothing about the container's, and counting it would raise memory again and again to no effect.
fn stuck_limit(pod: &Pod, cgroups: &Cgroups) -> Option<u64> {
    let wanted: Option<u64> = pod.containers.iter().map(|container| container.memory_limit()).sum();
    let limit = cgroups.0.get(pod.metadata.uid.as_ref()?)?.memory_limit as u64;
    (pod.was_resized() && limit > 0 && limit.saturating_add(MIB) < wanted?).then_some(limit)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{allocation, pod};

    fn limited(limit: &str, killed_at: Option<UnixTime>) -> Pod {
        let mut pod = pod(allocation(["100m", limit], ["", limit]));
        pod.containers[0].killed_at = killed_at;
        pod
    }

    #[test]
    fn a_kill_counts_once_and_at_the_limit_that_was_in_force() {
        let limits = |old, new| new_kills(Some(old), new).map(|it| it.kill.limit / MIB).collect::<Vec<_>>();
        let (running, killed) = (limited("100Mi", None), limited("200Mi", Some(7)));
        assert_eq!(limits(&running, &killed), [100]);
        assert!(limits(&killed, &killed).is_empty());
    }

    #[test]
    fn a_pod_whose_own_limit_was_left_behind_is_noticed() {
        let mut pod = limited("200Mi", Some(7));
        pod.containers[0].resized.push(skerry_api::amounts::Resource::Memory);
        let stuck = |mebibytes: u64| {
            let cgroup = Cgroup { memory_limit: (mebibytes * MIB) as f64, ..Cgroup::default() };
            stuck_limit(&pod, &Cgroups(HashMap::from([(pod.uid().unwrap(), cgroup)])))
        };
        assert_eq!([stuck(100), stuck(200), stuck(0)], [Some(100 * MIB), None, None]);
    }
}
