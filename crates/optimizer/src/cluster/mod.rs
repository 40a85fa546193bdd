//! What the optimizer and the executor both watch.

mod indirect;
mod node;
mod pod;
mod workload;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, ReplicaSet, StatefulSet};
use k8s_openapi::api::autoscaling::v2::HorizontalPodAutoscaler;
use k8s_openapi::api::batch::v1::CronJob;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::ObjectMeta;
use kube::runtime::watcher;
use kube::{Api, Client, Resource, ResourceExt};
pub use node::{Node, minor_version};
#[cfg(test)]
pub use pod::PendingResize;
pub use pod::{Container, Pod, Qos, is_pinned};
use skerry_api::autoscaling::rules::Rules;
use skerry_api::autoscaling::{AlamedaRecommendation, AlamedaScaler};
use skerry_api::federatorai::{AlamedaService, install};
use skerry_api::{amounts, keys};
use skerry_reconcile::{Cache, Events, Kind};
use skerry_rightsize::Kind as WorkloadKind;
use tokio::sync::Notify;
use workload::Watched;
pub use workload::{Autoscaler, Key, Template, Workload};

/// Objects in one answer to a list. The default of 500 makes the first list the peak of a process's memory.
const PAGE: u32 = 100;

pub struct Cluster {
    pub client: Client,
    pub pods: Cache<Pod>,
    pub nodes: Cache<Node>,
    pub recommendations: Cache<AlamedaRecommendation>,
    deployments: Cache<Watched<Deployment>>,
    stateful_sets: Cache<Watched<StatefulSet>>,
    daemon_sets: Cache<Watched<DaemonSet>>,
    cron_jobs: Cache<Watched<CronJob>>,
    /// Only those of Argo Rollouts.
    replica_sets: Cache<Watched<ReplicaSet>>,
    autoscalers: Cache<HorizontalPodAutoscaler>,
    scalers: Cache<AlamedaScaler>,
    services: Cache<AlamedaService>,
}

impl Cluster {
    pub async fn watch(client: Client) -> Self {
        let of_rollouts = watcher::Config::default().page_size(PAGE).labels(indirect::ROLLOUT_HASH);
        Self {
            pods: watch(&client).await,
            nodes: watch(&client).await,
            recommendations: watch(&client).await,
            deployments: watch(&client).await,
            stateful_sets: watch(&client).await,
            daemon_sets: watch(&client).await,
            cron_jobs: watch(&client).await,
            replica_sets: Cache::start_with(Api::all(client.clone()), of_rollouts).await,
            autoscalers: watch(&client).await,
            scalers: watch(&client).await,
            services: watch(&client).await,
            client,
        }
    }

    /// Wakes `due` whenever someone edits what decides a recommendation.
    pub fn notify_of_edits(&self, due: &Arc<Notify>) {
        notify_of_edits(&self.deployments, due);
        notify_of_edits(&self.stateful_sets, due);
        notify_of_edits(&self.daemon_sets, due);
        notify_of_edits(&self.cron_jobs, due);
        notify_of_edits(&self.replica_sets, due);
        notify_of_edits(&self.autoscalers, due);
        notify_of_edits(&self.scalers, due);
        notify_of_edits(&self.services, due);
    }

    /// Without a service there are none, and so nothing is changed.
    pub fn rules(&self) -> Rules {
        install::acting(&self.services.all()).map(|it| Rules::new(&it, &self.scalers.all())).unwrap_or_default()
    }

    /// By namespace, kind and name.
    pub fn workloads(&self) -> Vec<Workload> {
        let (pods, replica_sets) = (running(self.pods.all(), &self.nodes.all()), self.replica_sets.all());
        let mut workloads = indirect::custom(&pods);
        workloads.append(&mut indirect::rollouts(replica_sets.iter().map(|it| &*it.template)));
        add(&mut workloads, WorkloadKind::Deployment, &self.deployments);
        add(&mut workloads, WorkloadKind::StatefulSet, &self.stateful_sets);
        add(&mut workloads, WorkloadKind::DaemonSet, &self.daemon_sets);
        add(&mut workloads, WorkloadKind::CronJob, &self.cron_jobs);
        for pod in pods {
            if let Some(workload) = Key::of(&pod).and_then(|key| workloads.get_mut(&key)) {
                workload.pods.push(pod);
            }
        }
        for (key, autoscaler) in self.autoscalers.all().iter().filter_map(|it| scaled_by(it)) {
            if let Some(workload) = workloads.get_mut(&key) {
                let known = workload.autoscaler.get_or_insert_default();
                known.name = autoscaler.name;
                known.resources.extend(autoscaler.resources);
            }
        }
        workloads.into_values().collect()
    }

    /// For an Event that is sent once. A recorder that has sent one of the same reason would only count it again, and
    /// drop its words.
    pub fn events(&self) -> Events {
        Events::new(self.client.clone())
    }

    /// The object that has the name of the workload's recommendation, which may be someone else's.
    pub fn recommendation(&self, key: &Key) -> Option<Arc<AlamedaRecommendation>> {
        self.recommendations.get(Some(&key.namespace), &key.recommendation_name())
    }
}

pub fn is_ours(recommendation: &AlamedaRecommendation) -> bool {
    install::is_managed(recommendation)
}

/// Pods on a sleeping node are left out: there is nothing to measure or resize, and that is no outage.
fn running(mut pods: Vec<Arc<Pod>>, nodes: &[Arc<Node>]) -> Vec<Arc<Pod>> {
    let asleep: HashSet<_> = nodes.iter().filter(|node| node.is_asleep).map(|node| node.name_any()).collect();
    pods.retain(|pod| pod.is_live && !asleep.contains(&pod.node));
    pods
}

async fn watch<K: Kind>(client: &Client) -> Cache<K> {
    Cache::start_with(Api::all(client.clone()), watcher::Config::default().page_size(PAGE)).await
}

fn notify_of_edits<K: Kind>(cache: &Cache<K>, due: &Arc<Notify>) {
    let due = due.clone();
    cache.subscribe(move |change| {
        // An HPA has no generation, so any change to one counts.
        if change.is_edit() || change.sides().all(|object| object.meta().generation.is_none()) {
            due.notify_one();
        }
    });
}

fn add<K: Kind>(workloads: &mut BTreeMap<Key, Workload>, kind: WorkloadKind, cache: &Cache<Watched<K>>) {
    for watched in cache.filter(|watched| !keys::is_deleting(watched)) {
        let key =
            Key { namespace: watched.namespace().unwrap_or_default(), kind: kind.clone(), name: watched.name_any() };
        workloads
            .insert(key.clone(), Workload { key, template: watched.template.clone(), pods: vec![], autoscaler: None });
    }
}

fn scaled_by(autoscaler: &HorizontalPodAutoscaler) -> Option<(Key, Autoscaler)> {
    let spec = autoscaler.spec.as_ref()?;
    let kind = WorkloadKind::named(&spec.scale_target_ref.kind)?;
    let resources = spec.metrics.iter().flatten().filter_map(|metric| {
        let of_container = metric.container_resource.as_ref().map(|it| (it.name.as_str(), Some(it.container.clone())));
        let (name, container) = metric.resource.as_ref().map(|it| (it.name.as_str(), None)).or(of_container)?;
        Some((amounts::Resource::ALL.into_iter().find(|resource| resource.name() == name)?, container))
    });
    let key = Key { namespace: autoscaler.meta().namespace.clone()?, kind, name: spec.scale_target_ref.name.clone() };
    Some((key, Autoscaler { name: autoscaler.name_any(), resources: resources.collect() }))
}

fn controller(metadata: &ObjectMeta) -> Option<&OwnerReference> {
    metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
}

/// Metadata without its bulk.
fn identity(metadata: ObjectMeta) -> ObjectMeta {
    let ObjectMeta { name, namespace, uid, resource_version, generation, deletion_timestamp, .. } = metadata;
    ObjectMeta { name, namespace, uid, resource_version, generation, deletion_timestamp, ..Default::default() }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_pod_on_a_sleeping_node_does_not_count_but_one_on_a_failed_node_does() {
        let node = |name: &str, labels| serde_json::from_value(json!({"metadata": {"name": name, "labels": labels}}));
        let nodes = [node("asleep", json!({keys::label::ASLEEP: "true"})).unwrap(), node("failed", json!({})).unwrap()];
        let pods =
            ["asleep", "failed"].map(|node| Arc::new(Pod { node: node.into(), is_live: true, ..Pod::default() }));
        assert_eq!(Vec::from_iter(running(pods.into(), &nodes).iter().map(|pod| &pod.node)), ["failed"]);
    }
}
