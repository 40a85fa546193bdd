//! Tells a cluster's autoscaler where its pools stand, and hears what it needs. Both go through its NodePlan.

use std::sync::Arc;
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use jiff::{SignedDuration, Timestamp};
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::runtime::reflector::ObjectRef;
use kube::runtime::{WatchStreamExt, watcher};
use kube::{Api, ResourceExt};
use skerry_api::Controller;
use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::keys::{LEASE_NAMESPACE, annotation, label};
use skerry_api::skerry::{
    Host, NODE_PLAN, NewNode, NodePlan, NodePlanSpec, NodeState, Phase, Pool, PoolSizes, STALE_FORECASTS, ScaledNode,
    ScaledPool,
};
use skerry_api::wording::{MAX_REASON, shorten};
use skerry_fleet::allocation;
use skerry_fleet::plan::{HostState, Need, Needs, Observed, POLL};
use skerry_provision::vanilla;
use skerry_reconcile::Result;

use crate::model::Scope;
use crate::remote::api::ClusterApi;
use crate::report::Report;

const WATCH: &str = "node plan";
/// Below the time for which a connection to a cluster may be silent.
const WATCH_SECONDS: u32 = 25;
/// However fast a cluster writes its NodePlan, it brings on no more reconciles than this allows.
const PACE: Duration = Duration::from_millis(300);
/// An autoscaler whose Lease has not been renewed for so long has stopped. It allows for a restart, and for clocks.
const SILENCE: SignedDuration = SignedDuration::from_mins(3);
/// Presumed of a host from its claim until it takes pods.
const BUILD_SECONDS: u32 = 300;

fn pools(scope: &Scope) -> impl Iterator<Item = &Pool> {
    scope.design.pools.iter().filter(|pool| pool.autoscale.is_some())
}

fn sizes(scope: &Scope) -> PoolSizes {
    PoolSizes(pools(scope).map(|pool| (pool.name.clone(), pool.count())).collect())
}

async fn store(scope: &Scope, sizes: &PoolSizes) -> Result<()> {
    let text = sizes.to_annotation();
    scope.context.clusters.annotate(&scope.cluster, annotation::POOL_SIZES, text.as_deref()).await.map(drop)
}

pub async fn resize(scope: &Scope, pool: &str, size: u32) -> Result<()> {
    let mut sizes = sizes(scope);
    sizes.0.insert(pool.into(), size);
    store(scope, &sizes).await
}

/// Notes the sizes of the pools that have autoscale now. Returns whether that has edited the Cluster.
pub async fn note_sizes(scope: &Scope, api: Option<&ClusterApi>) -> Result<bool> {
    let sizes = sizes(scope);
    if sizes == PoolSizes::of(&scope.cluster) {
        return Ok(false);
    }
    // The note of the last such pool stays until the NodePlan is gone.
    if sizes.0.is_empty() && scope.built.is_some() {
        let Some(api) = api else { return Ok(false) };
        scope.context.tasks.stop(&scope.id, |task| task == WATCH).await;
        let deleted = Api::<NodePlan>::all(api.client()).delete_opt(NODE_PLAN, &Default::default()).await;
        deleted.map_err(|error| api.error(error))?;
    }
    store(scope, &sizes).await.map(|()| true)
}

/// The next reconcile comes as soon as the autoscaler says something new.
pub async fn exchange(scope: &Scope, api: &ClusterApi, observed: &Observed, report: &mut Report) -> Result<Needs> {
    if pools(scope).next().is_none() {
        return Ok(Needs::default());
    }
    let (plans, failed, now) = (Api::<NodePlan>::all(api.client()), |error| api.error(error), scope.context.now());
    let fleet = scope.context.hosts.all();
    let spec = NodePlanSpec { pools: pools(scope).map(|pool| describe(scope, pool, observed, &fleet, now)).collect() };
    let written = match plans.get_opt(NODE_PLAN).await.map_err(failed)? {
        Some(plan) if plan.spec == spec => Ok(plan),
        Some(plan) => plans.replace(NODE_PLAN, &Default::default(), &NodePlan { spec, ..plan }).await,
        None => plans.create(&Default::default(), &NodePlan::new(NODE_PLAN, spec)).await,
    };
    let plan = match written {
        // Its CRD is among the add-ons.
        Err(kube::Error::Api(status)) if status.code == 404 => {
            report.recheck_in(POLL);
            return Ok(Needs::default());
        }
        written => written.map_err(failed)?,
    };
    watch(scope, api.clone(), plan.resource_version());
    let leases = Api::<Lease>::namespaced(api.client(), LEASE_NAMESPACE);
    let lease = leases.get_opt(&Controller::Autoscaler.lease()).await.map_err(failed)?;
    let renewed = lease.and_then(|lease| lease.spec?.renew_time).map(|time| time.0);
    // One that runs, and cannot plan, is of no more use.
    let failing = condition::find(plan.conditions(), READY).filter(|it| !it.holds() && it.reason != STALE_FORECASTS);
    let last_sign =
        failing.map(|it| it.last_transition_time.0).or(renewed.max(plan.creation_timestamp().map(|it| it.0)));
    Ok(Needs { is_silent: last_sign.is_some_and(|sign| now.duration_since(sign) > SILENCE), ..needs(plan) })
}

/// It lasts until it fails, and the reconcile that this brings on starts the next. `seen` is a resource version.
fn watch(scope: &Scope, api: ClusterApi, seen: Option<String>) {
    let (queue, cluster) = (scope.context.cluster_queue.get().cloned(), ObjectRef::from_obj(&*scope.cluster));
    scope.context.tasks.keep_running(&scope.id, WATCH, async move {
        let reconcile_within = |delay| queue.iter().for_each(|queue| queue.push_within(cluster.clone(), delay));
        let config = watcher::Config::default().fields(&format!("metadata.name={NODE_PLAN}")).timeout(WATCH_SECONDS);
        let plans = watcher(Api::<NodePlan>::all(api.client()), config).touched_objects();
        let mut news = plans.try_filter(|plan| std::future::ready(plan.resource_version() != seen)).boxed();
        while let Ok(Some(_)) = news.try_next().await {
            reconcile_within(PACE);
        }
        reconcile_within(POLL);
    });
}

fn needs(plan: NodePlan) -> Needs {
    // While it is not Ready, as with stale forecasts, it is heard only where it asks for more.
    let (is_ready, mut status) = (plan.standing().is_ready(), plan.status.unwrap_or_default());
    status.nodes.retain(|node| node.needed || is_ready);
    let short = |text: &str| shorten(text, MAX_REASON).replace(char::is_control, " ");
    let nodes = status.nodes.into_iter().map(|node| {
        let until = node.until.map(|until| until.0);
        (node.name, Need { is_needed: node.needed, reason: short(&node.reason), until })
    });
    let claims = status.claims.into_iter().filter(|claim| claim.hosts > 0);
    Needs {
        is_current: status.observed_generation.is_some() && status.observed_generation == plan.metadata.generation,
        is_silent: false,
        nodes: nodes.collect(),
        claims: claims.map(|claim| (claim.pool, short(&claim.reason))).collect(),
    }
}

fn describe(scope: &Scope, pool: &Pool, observed: &Observed, fleet: &[Arc<Host>], now: Timestamp) -> ScaledPool {
    let hosts = Vec::from_iter(observed.of_pool(&pool.name));
    let room = pool.max().saturating_sub(hosts.iter().filter(|host| host.stays()).count() as u32);
    let spares = Vec::from_iter(allocation::spares(pool, fleet).take(room as usize));
    // Until a new host has a Node, the autoscaler knows it only by this.
    let newest =
        hosts.iter().min_by_key(|host| host.phase()).and_then(|host| scope.context.hosts.get(None, &host.name));
    let arriving = newest.as_deref().filter(|host| host.phase() < Phase::Active);
    let sleep_after = pool.autoscale.as_ref().and_then(|autoscale| autoscale.sleep_after().ok()?);
    ScaledPool {
        name: pool.name.clone(),
        min: pool.min(),
        sleep_after_seconds: sleep_after.map(seconds),
        nodes: hosts.iter().map(|host| node(host, now)).collect(),
        spares: if pool.vm.is_some() { room } else { spares.len() as u32 },
        new_node: new_node(scope, pool, arriving.or(spares.first().copied())),
    }
}

fn seconds(duration: SignedDuration) -> u32 {
    duration.as_secs().try_into().unwrap_or(u32::MAX)
}

fn node(host: &HostState, now: Timestamp) -> ScaledNode {
    let is_new = host.phase() < Phase::Active;
    let is_on_its_way = host.phase() == Phase::Reserved || host.is_reachable;
    let has_time =
        host.membership.since.is_none_or(|since| now.duration_since(since).as_secs() < 3 * i64::from(BUILD_SECONDS));
    let state = match host.phase() {
        _ if !host.stays() => NodeState::Unavailable,
        _ if is_new && is_on_its_way && has_time => NodeState::Waking,
        Phase::Active | Phase::Restarting => NodeState::Awake,
        Phase::Emptying => NodeState::Emptying,
        Phase::Empty => NodeState::Empty,
        Phase::Asleep => NodeState::Asleep,
        Phase::Waking if !host.has_failed_to_wake(now) => NodeState::Waking,
        _ => NodeState::Unavailable,
    };
    ScaledNode {
        name: host.name.clone(),
        state,
        since: Time(host.membership.since.unwrap_or_default()),
        wake_seconds: if is_new || !host.can_be_switched { BUILD_SECONDS } else { seconds(host.wake_time()) },
        kept_on: host.kept_on().filter(|_| !host.phase().is_dormant()).map(Into::into),
    }
}

fn new_node(scope: &Scope, pool: &Pool, like: Option<&Host>) -> Option<NewNode> {
    let facts = like.and_then(Host::facts);
    let of_vm = pool.vm.as_ref().map(|vm| (vm.size().cpus, vm.size().memory_bytes));
    let (cpus, memory_bytes) = of_vm.or(facts.map(|facts| (facts.cpus, facts.memory_bytes)))?;
    let (cpu_millis, memory_bytes) = vanilla::allocatable(cpus.into(), memory_bytes);
    let mut labels = pool.labels.clone();
    let of_site = like.iter().flat_map(|host| host.labels()).filter(|(key, _)| label::OF_SITE.contains(&key.as_str()));
    labels.extend(of_site.map(|(key, value)| (key.clone(), value.clone())));
    labels.extend([(label::POOL.into(), pool.name.clone()), ("kubernetes.io/os".into(), "linux".into())]);
    labels.extend(facts.map(|facts| ("kubernetes.io/arch".into(), facts.architecture.clone())));
    let pods = scope.design.kubernetes.as_ref()?.ranges.max_pods().into();
    Some(NewNode { cpu_millis, memory_bytes, pods, labels, taints: pool.taints.clone(), wake_seconds: BUILD_SECONDS })
}
