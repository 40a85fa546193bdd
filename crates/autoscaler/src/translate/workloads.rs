//! What templates and recommendations say of the pods to come.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use skerry_consolidate::{self as planner, Resources, UnixTime};

use crate::objects::{Advice, DaemonSet, Pod, Recommendation, Replicator, larger};
use crate::snapshot::Snapshot;

pub struct Workloads<'a> {
    now: UnixTime,
    /// By UID.
    replicators: HashMap<&'a str, &'a Replicator>,
    /// By their workload's UID, without those that are terminating or on a sleeping node.
    pods: HashMap<&'a str, Vec<&'a Pod>>,
    /// Those of workloads that have pods, by namespace and name.
    recommendations: Vec<&'a Recommendation>,
    by_workload: HashMap<&'a str, &'a Recommendation>,
}

/// The replicas that the executor is about to add to a workload.
pub struct Shortfall<'a> {
    pub workload: &'a str,
    /// One that it has.
    pub example: &'a Pod,
    pub count: u32,
}

impl<'a> Workloads<'a> {
    pub fn new(snapshot: &'a Snapshot, now: UnixTime) -> Self {
        let replicators: HashMap<_, _> = snapshot.replicators.iter().map(|it| (it.uid.as_str(), &**it)).collect();
        let asleep: HashSet<_> = snapshot.nodes.iter().filter(|it| it.is_asleep).map(|it| it.name.as_str()).collect();
        let mut pods = HashMap::<_, Vec<_>>::new();
        for pod in &snapshot.pods {
            let is_present = !pod.is_terminating && pod.node().is_none_or(|node| !asleep.contains(node));
            if let Some(workload) = workload_of(pod, &replicators).filter(|_| is_present) {
                pods.entry(workload).or_default().push(&**pod);
            }
        }
        let recommendations = snapshot.recommendations.iter().map(Arc::as_ref);
        let recommendations = Vec::from_iter(recommendations.filter(|it| pods.contains_key(&*it.workload)));
        let by_workload = recommendations.iter().map(|it| (it.workload.as_str(), *it)).collect();
        Self { now, replicators, pods, recommendations, by_workload }
    }

    pub fn replicator(&self, pod: &Pod) -> Option<&'a Replicator> {
        self.replicators.get(pod.shape.controller.as_deref()?).copied()
    }

    /// What the pod's replacement would request, where that is known.
    pub fn arrival(&self, pod: &Pod) -> Option<Resources> {
        Some(pod.shape.requests.replaced_from(&self.replicator(pod)?.template))
    }

    /// What the pod is to be resized to. A deferred resize counts whoever asked for it.
    pub fn forecast(&self, pod: &Pod) -> Option<Resources> {
        self.recommended(pod).or_else(|| pod.is_resize_deferred.then(|| pod.shape.requests.total()))
    }

    /// A pod is not expected to shrink where the executor would not or cannot see to that.
    fn recommended(&self, pod: &Pod) -> Option<Resources> {
        let recommendation = self.by_workload.get(workload_of(pod, &self.replicators)?)?;
        let Advice::Resize(sizes) = &recommendation.advice else { return None };
        let size = |name: &str| sizes.iter().find(|(it, _)| it == name).map(|(_, size)| *size).unwrap_or_default();
        let resized = pod.shape.requests.resized(size);
        let may_shrink = !recommendation.is_blocked && !recommendation.is_stale(self.now);
        Some(if may_shrink { resized } else { larger(resized, &pod.held) })
    }

    /// Its largest pod has the last word, since admission or a resize may have changed what the template asks for.
    pub fn daemon_set(&self, set: &DaemonSet) -> planner::DaemonSet {
        let pods = self.pods.get(&*set.uid).into_iter().flatten();
        let requests = pods.map(|pod| larger(self.forecast(pod).unwrap_or_default(), &pod.held));
        planner::DaemonSet {
            namespace: set.namespace.clone(),
            labels: set.labels.clone(),
            request: requests.reduce(|a, b| larger(a, &b)).unwrap_or_else(|| set.request.clone()),
            constraints: set.constraints.clone(),
        }
    }

    pub fn shortfalls(&self) -> impl Iterator<Item = Shortfall<'a>> {
        self.recommendations.iter().filter(|it| !it.is_blocked).filter_map(|&recommendation| {
            let Advice::Scale { replicas } = recommendation.advice else { return None };
            let pods = self.pods.get(&*recommendation.workload)?;
            let count = replicas.checked_sub(pods.len().try_into().ok()?).filter(|count| *count > 0)?;
            Some(Shortfall { workload: &recommendation.workload_name, example: pods.first()?, count })
        })
    }

    /// As a clause.
    pub fn staleness(&self) -> Option<String> {
        let stale = self.recommendations.iter().find(|it| it.is_stale(self.now))?;
        Some(format!("the AlamedaRecommendation {}/{} is stale", stale.namespace, stale.name))
    }

    pub fn valid_until(&self) -> Option<UnixTime> {
        self.recommendations.iter().filter(|it| !it.is_stale(self.now)).map(|it| it.valid_until).min()
    }
}

fn workload_of<'a>(pod: &'a Pod, replicators: &HashMap<&str, &'a Replicator>) -> Option<&'a str> {
    let controller = pod.shape.controller.as_deref()?;
    Some(replicators.get(controller).map_or(controller, |replicator| &replicator.workload))
}
