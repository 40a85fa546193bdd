//! What each container has now, from kube-state-metrics where the server has it.
//!
//! That knows pods and not templates, so a workload is described by the newest of its pods that is, or last was, alive.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use super::{
    Error, PODS_PER_QUERY, Scope, Window, any_of, autoscalers,
    client::{Labels, Points},
    label,
    owners::{Object, Owners},
    usage::Seen,
};
use crate::{
    Bytes, Cores, Kind, Series, UnixTime,
    history::STEP,
    present::{Placement, Resources},
};

const POD_STATE: &str = r#"__name__=~"kube_pod_((init_)?container_(resource_requests|resource_limits|info)|status_phase|status_reason|created|deletion_timestamp)""#;
const WORKLOADS: &str = r#"__name__=~"kube_(deployment|statefulset|daemonset|cronjob)_created""#;
/// For how long after its last sign of life a pod or container counts as running.
const LATELY: u32 = 3 * STEP;

#[derive(Default)]
struct Pod {
    /// Whether it has neither ended nor been told to, if its phase is known.
    is_alive: Option<bool>,
    created: Option<UnixTime>,
    containers: BTreeMap<String, Container>,
}

#[derive(Default)]
struct Container {
    requests: Resources,
    limits: Resources,
    is_init: bool,
}

/// The greatest stands for its workload: alive, then newest, then largest.
type Rank = (bool, UnixTime, Option<UnixTime>, Bytes, u64);

struct Chosen {
    rank: Rank,
    name: String,
    pod: Pod,
}

/// Fills in each series' [`Series::present`], and drops the containers that their workload's pods no longer have.
pub async fn describe(
    history: &mut Vec<Series>,
    scope: &Scope<'_>,
    owners: &Owners,
    seen: &HashMap<String, Seen>,
    window: Window,
) -> Result<(), Error> {
    let now = window.end;
    let listed = scope.latest(&scope.select("", POD_STATE), now).await?;
    let deleted = deleted(scope, window, !listed.is_empty()).await?;
    let mut chosen = HashMap::new();
    choose(&mut chosen, pods(&listed), now, owners, seen);
    for (time, names) in last_pods(&chosen, owners, seen) {
        for names in names.chunks(PODS_PER_QUERY) {
            let earlier = scope.latest(&scope.select("", &format!("{POD_STATE},pod=~{}", any_of(names))), time).await?;
            choose(&mut chosen, pods(&earlier), time, owners, seen);
        }
    }
    let autoscalers = autoscalers::fetch(scope, now).await?;
    history.retain_mut(|series| {
        let last_seen = series.last_seen().unwrap_or(0);
        let Series { id, load, present, .. } = series;
        let (workload, name) = ((id.kind.clone(), id.workload.clone()), id.container.as_deref().unwrap_or_default());
        present.replicas = Some(load.last().filter(|last| last.time + 2 * STEP >= now).map_or(0, |last| last.replicas));
        present.autoscaler = autoscalers.get(&workload).copied();
        let Some(Chosen { name: pod_name, pod, .. }) = chosen.get(&workload) else {
            return !deleted.contains(&workload);
        };
        // Without `kube_pod_container_info`, only cAdvisor shows a container that has neither requests nor limits.
        let running = seen.get(pod_name).into_iter().flat_map(|seen| {
            seen.containers.iter().filter(|(_, last)| **last + LATELY >= seen.last).map(|(name, _)| name.as_str())
        });
        let unlisted: Vec<_> = running.filter(|name| !pod.containers.contains_key(*name)).collect();
        let container = pod.containers.get(name);
        present.is_complete = true;
        (present.requests, present.limits) = container.map(|it| (it.requests, it.limits)).unwrap_or_default();
        present.placement =
            if container.is_some_and(|it| it.is_init) { Placement::InitContainer } else { Placement::Container };
        present.guaranteed =
            unlisted.is_empty() && pod.containers.values().all(|it| it.requests.equal_limits(it.limits));
        let is_unmeasured = !seen.contains_key(pod_name) && last_seen + LATELY >= now && pod.created.is_none();
        (container.is_some() || unlisted.contains(&name) || is_unmeasured) && !deleted.contains(&workload)
    });
    Ok(())
}

/// Those that have containers, by name.
fn pods(state: &[Points]) -> HashMap<&str, Pod> {
    let mut pods = HashMap::<_, Pod>::new();
    for (labels, value) in state.iter().filter_map(|series| Some((&series.metric, series.value()?))) {
        let pod = pods.entry(label(labels, "pod")).or_default();
        match label(labels, "__name__").trim_start_matches("kube_pod_") {
            "created" => pod.created = pod.created.max(Some(value as UnixTime)),
            "status_phase" if value == 1.0 && matches!(label(labels, "phase"), "Pending" | "Running") => {
                pod.is_alive.get_or_insert(true);
            }
            "status_phase" | "status_reason" | "deletion_timestamp" if value >= 1.0 => pod.is_alive = Some(false),
            metric if metric.contains("container_") => {
                let container = pod.containers.entry(label(labels, "container").into()).or_default();
                container.is_init |= metric.starts_with("init_");
                let side = if metric.ends_with("_limits") { &mut container.limits } else { &mut container.requests };
                match label(labels, "resource") {
                    "cpu" => side.cpu = Some(Cores(value)),
                    "memory" => side.memory = Some(Bytes(value as u64)),
                    _ => {}
                }
            }
            _ => {}
        }
    }
    pods.retain(|_, pod| !pod.containers.is_empty());
    pods
}

/// Keeps the best pod of each workload, of those that were listed at `time`.
fn choose(
    chosen: &mut HashMap<Object, Chosen>,
    pods: HashMap<&str, Pod>,
    time: UnixTime,
    owners: &Owners,
    seen: &HashMap<String, Seen>,
) {
    for (name, pod) in pods {
        let (workload, seen) = (owners.workload_of(name), seen.get(name));
        let ran_lately = seen.is_some_and(|seen| seen.last + LATELY >= time);
        // A job's pod that has just ended is as good as a running one.
        let is_job = matches!(workload.0, Some(Kind::CronJob | Kind::Job));
        let is_alive = pod.is_alive.unwrap_or(ran_lately) || (is_job && ran_lately);
        let requests = || pod.containers.values().filter_map(|it| it.requests.reserved());
        let (memory, cpu) = (requests().map(|it| it.memory.0).sum(), requests().map(|it| it.cpu.0).sum::<f64>());
        // One that is alive and has not been measured yet is newer than any that has.
        let born = pod.created.or(seen.map(|seen| seen.first)).or(is_alive.then_some(time));
        let rank = (
            is_alive,
            if is_alive { 0 } else { seen.map_or(0, |it| it.last) },
            born,
            Bytes(memory),
            (cpu * 1e3) as u64,
        );
        if chosen.get(&workload).is_none_or(|best| best.rank < rank) {
            chosen.insert(workload, Chosen { rank, name: name.into(), pod });
        }
    }
}

/// The last pods of the workloads that have none alive, by a time at which they still were.
fn last_pods<'a>(
    chosen: &HashMap<Object, Chosen>,
    owners: &Owners,
    seen: &'a HashMap<String, Seen>,
) -> BTreeMap<UnixTime, Vec<&'a str>> {
    let mut last = HashMap::new();
    for (name, seen) in seen {
        let workload = owners.workload_of(name);
        if chosen.get(&workload).is_none_or(|best| !best.rank.0) {
            let known = last.entry(workload).or_default();
            *known = (seen.last, seen.first, name.as_str()).max(*known);
        }
    }
    let mut by_time = BTreeMap::<_, Vec<_>>::new();
    last.into_values().for_each(|(time, _, name)| by_time.entry(time).or_default().push(name));
    by_time
}

/// The workloads that kube-state-metrics listed earlier, and that it has stopped listing while it still runs.
async fn deleted(scope: &Scope<'_>, window: Window, lists_pods: bool) -> Result<HashSet<Object>, Error> {
    let workload = |labels: &Labels| {
        let kind = label(labels, "__name__").trim_start_matches("kube_").trim_end_matches("_created");
        (Kind::named(kind), label(labels, kind).to_owned())
    };
    let selector = scope.select("", WORKLOADS);
    let present: BTreeSet<_> =
        scope.latest(&selector, window.end).await?.iter().map(|it| workload(&it.metric)).collect();
    if present.is_empty() && !lists_pods {
        return Ok(HashSet::new());
    }
    Ok(scope.client.series(&selector, window).await?.iter().map(workload).filter(|it| !present.contains(it)).collect())
}
