//! The executor: the one program that may resize pods and scale workloads.
//!
//! It takes sizes from recommendations, but reads the service and the scalers for itself, so a recommendation can
//! neither switch execution on nor pass the bounds. Templates are never touched.

mod ground;
mod plan;
mod ranges;
mod report;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use ground::Surveyor;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::{Api, Config, Resource, ResourceExt};
use plan::{Aim, Obstacle, Plan, plan, pod_spec_patch};
use report::Obstacles;
use serde_json::{Value, json};
use skerry_api::autoscaling::rules::{ReplicaRule, Rules};
use skerry_api::autoscaling::{
    AlamedaRecommendation, AlamedaRecommendationStatus, Execution, ExecutionState, Mode, ReplicaPlan,
};
use skerry_api::federatorai::install::Role;
use skerry_api::federatorai::settings::Settings;
use skerry_api::field::join;
use skerry_api::keys;
use skerry_reconcile::{Metric, Starting};
use tokio::sync::Notify;
use tokio::time::timeout;

use crate::Error;
use crate::cluster::{self, Cluster, Pod, Workload};
use crate::kubelet::Kubelets;

/// Lets a burst of changes become one round.
const GATHER: Duration = Duration::from_millis(200);
const CATCH_UP: Duration = Duration::from_secs(10);
/// How long restoring waits for pods that are between runs, or for kubelets, before it leaves them as they are.
const RESTORE_PATIENCE: Duration = Duration::from_secs(60);
const WRITES: Metric<2> =
    Metric::counter("skerry_executor_writes_total", "Resizes and scalings that were sent.", ["action", "result"]);

/// Returns only if it cannot start. With `restore_only`, `starting` is dropped once there is nothing left to restore,
/// which tells the operator that the executor may go.
pub async fn run(config: Config, settings: Settings, restore_only: bool, starting: Starting) -> Result<(), Error> {
    let kubelets = Kubelets::new(config.clone(), settings.kubelet_insecure_tls);
    let cluster = Cluster::watch(config.try_into()?).await;
    let surveyor = Surveyor::start(&cluster.client, kubelets, settings.interval).await?;
    let due = Arc::new(Notify::new());
    cluster.notify_of_edits(&due);
    let (for_pods, for_sizes) = (due.clone(), due.clone());
    cluster.pods.subscribe(move |_| for_pods.notify_one());
    cluster.recommendations.subscribe(move |_| for_sizes.notify_one());

    let mut executor = Executor { cluster, surveyor, refusals: HashMap::new() };
    let (started, mut refreshed, mut starting) = (Instant::now(), Instant::now(), Some(starting));
    loop {
        let rules = if restore_only { Rules::default() } else { executor.cluster.rules() };
        let mut is_settled = true;
        for workload in executor.cluster.workloads() {
            is_settled &= executor.execute(&workload, &rules).await;
        }
        starting.take_if(|_| !restore_only || is_settled || started.elapsed() > RESTORE_PATIENCE);
        let _ = timeout(settings.interval.min(CATCH_UP), due.notified()).await;
        tokio::time::sleep(GATHER).await;
        if refreshed.elapsed() >= settings.interval {
            refreshed = Instant::now();
            executor.refusals.clear();
            if let Err(error) = executor.surveyor.ask_server().await {
                tracing::warn!(%error, "cannot ask the API server what it supports");
            }
        }
    }
}

struct Executor {
    cluster: Cluster,
    surveyor: Surveyor,
    /// The resizes that the API server refused in this interval, and its words, by pod UID.
    refusals: HashMap<String, (Value, String)>,
}

impl Executor {
    /// Returns whether nothing is being waited for.
    async fn execute(&mut self, workload: &Workload, rules: &Rules) -> bool {
        let rule = workload.rule(rules);
        let recommendation = self.cluster.recommendation(&workload.key).filter(|it| cluster::is_ours(it));
        if rules.holds(rule) || recommendation.as_deref().is_some_and(keys::is_paused) {
            return true;
        }
        let (mode, mut obstacles) = (rules.mode(rule), Obstacles::new());
        let mut aim = Some(Aim::Restore);
        if let Some(rule) = rule.filter(|_| mode != Mode::Advise) {
            // The optimizer has yet to catch up with an edit, and its next write brings another round.
            let Some((recommendation, status)) = current(recommendation.as_deref(), mode) else { return true };
            let may_shrink =
                !status.stale && status.valid_until.as_ref().is_some_and(|it| it.0 > jiff::Timestamp::now());
            let sizes = &recommendation.spec.containers;
            let obstacle = match &rule.replicas {
                Some(bounds) if mode == Mode::Scale => {
                    let bounds = bounds.within(status.traffic.and_then(|traffic| traffic.partitions));
                    self.scale(workload, &bounds, status.replicas, may_shrink).await.err()
                }
                _ => {
                    aim = (!sizes.is_empty()).then_some(Aim::Resize { sizes, bounds: rule.bounds, may_shrink });
                    sizes.is_empty().then(|| Obstacle::waiting("there is no size yet"))
                }
            };
            obstacles.extend(obstacle.map(|obstacle| (obstacle, vec![])));
        }
        for pod in &workload.pods {
            let Some(aim) = aim.filter(|aim| pod.was_resized() || matches!(aim, Aim::Resize { .. })) else { continue };
            let mut met = self.resize(workload, pod, aim).await;
            met.dedup();
            met.into_iter().for_each(|obstacle| obstacles.entry(obstacle).or_default().push(pod.name_any()));
        }
        if let Some((recommendation, status)) = recommendation.as_deref().and_then(|it| Some((it, it.status.as_ref()?)))
        {
            let execution = report::execution(workload, mode, status, &obstacles);
            if execution != status.execution {
                self.report(workload, recommendation, execution).await;
            }
        }
        obstacles.keys().all(|obstacle| obstacle.state != ExecutionState::Waiting)
    }

    async fn resize(&mut self, workload: &Workload, pod: &Pod, aim: Aim<'_>) -> Vec<Obstacle> {
        let node = self.cluster.nodes.get(None, &pod.node);
        let mut ground = self.surveyor.ground(&workload.key.namespace, node.as_deref());
        if let Some(node) = node.filter(|_| plan(workload, pod, aim, &ground).needs_kubelet) {
            ground.kubelet = Some(self.surveyor.ask_kubelet(node, pod).await);
        }
        let Plan { changes, mut obstacles, .. } = plan(workload, pod, aim, &ground);
        if changes.is_empty() {
            return obstacles;
        }
        let note =
            join(changes.iter().map(|(it, to)| format!("{} from {} to {}", it.name, it.spec.requests, to.requests)));
        let result = self.patch_pod(pod, pod_spec_patch(changes)).await;
        if result.is_ok() {
            let reason = if matches!(aim, Aim::Restore) { "Restored" } else { "Resized" };
            self.cluster.events().normal(&workload.reference(), reason, &format!("{}: {note}", pod.name_any())).await;
        }
        obstacles.push(result.err().unwrap_or_else(|| Obstacle::waiting("the kubelet has not finished")));
        obstacles
    }

    /// Applies only to the very version of the pod that was planned on, in which its containers were running.
    async fn patch_pod(&mut self, pod: &Pod, spec: Value) -> Result<(), Obstacle> {
        let uid = pod.uid().unwrap_or_default();
        if let Some((_, why)) = self.refusals.get(&uid).filter(|(refused, _)| *refused == spec) {
            return Err(Obstacle::blocked(why));
        }
        let api = Api::<Pod>::namespaced(self.cluster.client.clone(), &pod.namespace().unwrap_or_default());
        let patch = Patch::Strategic(json!({"metadata": {"resourceVersion": pod.resource_version()}, "spec": spec}));
        match counted("resize", api.patch_subresource("resize", &pod.name_any(), &params(), &patch).await) {
            Ok(_) => {
                let has_moved =
                    |now: Option<&Pod>| now.is_none_or(|now| now.resource_version() != pod.resource_version());
                let _ = timeout(CATCH_UP, self.cluster.pods.until(pod, has_moved)).await;
                Ok(())
            }
            Err(error) => {
                let obstacle = refusal(error);
                if obstacle.state == ExecutionState::Blocked {
                    self.refusals.insert(uid, (spec, obstacle.message.clone()));
                }
                Err(obstacle)
            }
        }
    }

    async fn scale(
        &self,
        workload: &Workload,
        rule: &ReplicaRule,
        plan: Option<ReplicaPlan>,
        may_shrink: bool,
    ) -> Result<(), Obstacle> {
        let (present, wanted) = (workload.replicas(), replicas(workload, rule, plan, may_shrink)?);
        if wanted != present {
            let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("apps", "v1", workload.key.kind.name()));
            let api =
                Api::<DynamicObject>::namespaced_with(self.cluster.client.clone(), &workload.key.namespace, &kind);
            let version = &workload.template.metadata.resource_version;
            let patch = Patch::Merge(json!({"metadata": {"resourceVersion": version}, "spec": {"replicas": wanted}}));
            counted("scale", api.patch_subresource("scale", &workload.key.name, &params(), &patch).await)
                .map_err(refusal)?;
            self.cluster
                .events()
                .normal(&workload.reference(), "Scaled", &format!("from {present} to {wanted} replicas"))
                .await;
        }
        Ok(())
    }

    async fn report(&self, workload: &Workload, recommendation: &AlamedaRecommendation, execution: Option<Execution>) {
        let api = Api::<AlamedaRecommendation>::namespaced(self.cluster.client.clone(), &workload.key.namespace);
        let (api_version, kind) = (AlamedaRecommendation::api_version(&()), AlamedaRecommendation::kind(&()));
        let status = AlamedaRecommendationStatus { execution, ..Default::default() };
        let object = Patch::Apply(json!({"apiVersion": api_version, "kind": kind, "status": status}));
        if let Err(error) = api.patch_status(&recommendation.name_any(), &params().force(), &object).await {
            tracing::warn!(workload = %workload.key, %error, "cannot write the recommendation's status");
        } else if let Some(blocked) = status.execution.filter(|it| it.state == ExecutionState::Blocked) {
            self.cluster.events().warning(&workload.reference(), "ExecutionBlocked", &blocked.message).await;
        }
    }
}

fn counted<T>(action: &str, written: kube::Result<T>) -> kube::Result<T> {
    WRITES.count([action, if written.is_ok() { "done" } else { "failed" }]);
    written
}

/// The recommendation, if its spec and status belong together and were worked out for `mode`.
fn current(
    recommendation: Option<&AlamedaRecommendation>,
    mode: Mode,
) -> Option<(&AlamedaRecommendation, &AlamedaRecommendationStatus)> {
    let (recommendation, status) = (recommendation?, recommendation?.status.as_ref()?);
    (status.mode == Some(mode) && status.observed_generation == recommendation.metadata.generation)
        .then_some((recommendation, status))
}

fn replicas(
    workload: &Workload,
    rule: &ReplicaRule,
    plan: Option<ReplicaPlan>,
    may_shrink: bool,
) -> Result<u32, Obstacle> {
    if let Some(autoscaler) = &workload.autoscaler {
        return Err(Obstacle::blocked(format!(
            "the HPA {} sets the replicas, so status.replicas is advice for its minimum",
            autoscaler.name
        )));
    } else if workload.replicas() == 0 {
        return Err(Obstacle::waiting("it has been scaled to zero, and is left so"));
    }
    let needs = if rule.traffic.is_some() { "its traffic in Prometheus" } else { "enough history, and a CPU request" };
    let plan = plan.ok_or_else(|| Obstacle::waiting(format!("forecasting replicas takes {needs}")))?;
    match plan.now.clamp(*rule.bounds.start(), *rule.bounds.end()) {
        fewer if fewer < workload.replicas() && !may_shrink => {
            Err(Obstacle::waiting("the recommendation is stale, so nothing shrinks"))
        }
        wanted => Ok(wanted),
    }
}

/// Under this name the API server records which pods the executor has resized.
fn params() -> PatchParams {
    PatchParams::apply(&Role::Executor.object_name())
}

/// A quota, a LimitRange or a policy forbids a change for good; anything else may pass.
fn refusal(error: kube::Error) -> Obstacle {
    match error {
        kube::Error::Api(status) if matches!(status.code, 400 | 403 | 422) => Obstacle::blocked(&status.message),
        kube::Error::Api(status) if status.is_conflict() => Obstacle::waiting("it changed meanwhile"),
        error => Obstacle::waiting(skerry_reconcile::describe(&error)),
    }
}
