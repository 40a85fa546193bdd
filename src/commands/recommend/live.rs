//! `skerry recommend --live`: the requests, limits and autoscalers that a cluster has now.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use anyhow::Context;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::autoscaling::v2::{
    CrossVersionObjectReference, HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec,
};
use k8s_openapi::api::batch::v1::CronJob;
use k8s_openapi::api::core::v1::{Container, PodSpec, PodTemplateSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::{ApiResource, GroupVersionKind, ListParams, NotUsed, Object, ObjectMeta};
use kube::{Api, Client, Resource};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use skerry_api::amounts::quantity;
use skerry_api::names::is_dns_label;
use skerry_rightsize::present::{self, Autoscaler, LiveWorkload, Placement, Position, Present, Resources, SetIn};
use skerry_rightsize::{Bytes, Cores, Kind, Series};

/// Gives each series what the cluster has for it. Returns how many it has.
pub async fn describe(client: &Client, history: &mut [Series]) -> anyhow::Result<usize> {
    // Asking namespace by namespace, where the history names them, needs no right to the whole cluster.
    let mut namespaces: BTreeSet<_> = history.iter().map(|series| series.id.namespace.as_deref()).collect();
    if namespaces.contains(&None) {
        namespaces = [None].into();
    }
    // A name from a file would become part of a URL, and one that is no label is in no cluster.
    namespaces.retain(|namespace| namespace.is_none_or(is_dns_label));
    let has_rollouts = history.iter().any(|series| series.id.kind == Some(Kind::Rollout));
    let mut workloads = Vec::new();
    for namespace in namespaces {
        workloads.extend(Scope { client, namespace }.workloads(has_rollouts).await?);
    }
    Ok(present::merge_live(history, &workloads))
}

/// One namespace, or all.
struct Scope<'a> {
    client: &'a Client,
    namespace: Option<&'a str>,
}

/// A workload's pod template and replica count.
type Template = Option<(PodSpec, Option<i32>)>;

/// A workload, whatever its kind.
#[derive(Clone)]
struct Found {
    kind: Kind,
    metadata: ObjectMeta,
    pod: PodSpec,
    replicas: Option<i32>,
    set_in: Option<SetIn>,
}

/// What is read of an Argo Rollout.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
struct RolloutSpec {
    replicas: Option<i32>,
    template: Option<PodTemplateSpec>,
    workload_ref: Option<CrossVersionObjectReference>,
}

impl Scope<'_> {
    async fn workloads(&self, has_rollouts: bool) -> anyhow::Result<Vec<LiveWorkload>> {
        let autoscalers = self.list::<HorizontalPodAutoscaler>().await?;
        let (deployments, stateful_sets, daemon_sets, cron_jobs) = tokio::try_join!(
            self.of_kind(Kind::Deployment, |Deployment { spec, .. }| {
                spec.and_then(|spec| Some((spec.template.spec?, spec.replicas)))
            }),
            self.of_kind(Kind::StatefulSet, |StatefulSet { spec, .. }| {
                spec.and_then(|spec| Some((spec.template.spec?, spec.replicas)))
            }),
            self.of_kind(Kind::DaemonSet, |DaemonSet { spec, status, .. }| {
                Some((spec?.template.spec?, status.map(|status| status.desired_number_scheduled)))
            }),
            self.of_kind(Kind::CronJob, |CronJob { spec, .. }| Some((spec?.job_template.spec?.template.spec?, None))),
        )?;
        let rollouts = self.rollouts(&deployments, has_rollouts).await?;
        let all = [deployments, stateful_sets, daemon_sets, cron_jobs, rollouts].into_iter().flatten();
        Ok(all.filter_map(|found| found.describe(&autoscalers)).collect())
    }

    async fn of_kind<K: Listed>(&self, kind: Kind, template: fn(K) -> Template) -> anyhow::Result<Vec<Found>> {
        let found = |object: K| {
            let metadata = object.meta().clone();
            let (pod, replicas) = template(object)?;
            Some(Found { kind: kind.clone(), set_in: operator_of(&metadata), metadata, pod, replicas })
        };
        Ok(self.list::<K>().await?.into_iter().filter_map(found).collect())
    }

    /// Lacking the right to list them is an error only where the history names one.
    async fn rollouts(&self, deployments: &[Found], has_rollouts: bool) -> anyhow::Result<Vec<Found>> {
        let kind = ApiResource::from_gvk(&GroupVersionKind::gvk("argoproj.io", "v1alpha1", "Rollout"));
        let api: Api<Object<RolloutSpec, NotUsed>> = match self.namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &kind),
            None => Api::all_with(self.client.clone(), &kind),
        };
        let rollouts = match api.list(&ListParams::default()).await {
            Err(kube::Error::Api(status)) if status.code == 404 || (status.code == 403 && !has_rollouts) => vec![],
            list => list.context("cannot list the cluster's rollouts")?.items,
        };
        let found = |Object { metadata, spec, .. }: Object<RolloutSpec, NotUsed>| {
            let (pod, set_in) = match spec.workload_ref {
                Some(reference) => {
                    let is_meant = |it: &&Found| {
                        it.metadata.namespace == metadata.namespace
                            && it.metadata.name.as_ref() == Some(&reference.name)
                    };
                    let source = deployments.iter().find(is_meant).filter(|_| reference.kind == "Deployment")?;
                    (source.pod.clone(), source.set_in.clone().or(Some(SetIn::Deployment(reference.name))))
                }
                None => (spec.template?.spec?, operator_of(&metadata)),
            };
            Some(Found { kind: Kind::Rollout, metadata, pod, replicas: spec.replicas.or(Some(1)), set_in })
        };
        Ok(rollouts.into_iter().filter_map(found).collect())
    }

    async fn list<K: Listed>(&self) -> anyhow::Result<Vec<K>> {
        let api: Api<K> = match self.namespace {
            Some(namespace) => Api::namespaced(self.client.clone(), namespace),
            None => Api::all(self.client.clone()),
        };
        let list = api.list(&ListParams::default()).await;
        Ok(list.with_context(|| format!("cannot list the cluster's {}", K::plural(&())))?.items)
    }
}

impl Found {
    fn describe(self, autoscalers: &[HorizontalPodAutoscaler]) -> Option<LiveWorkload> {
        let Self { kind, metadata, pod, replicas, set_in } = self;
        let (namespace, name) = (metadata.namespace?, metadata.name?);
        let nearby = autoscalers.iter().filter(|hpa| hpa.metadata.namespace.as_ref() == Some(&namespace));
        let autoscaler = nearby
            .filter_map(|hpa| hpa.spec.as_ref())
            .find(|hpa| hpa.scale_target_ref.kind == kind.name() && hpa.scale_target_ref.name == name);
        let lists = [
            (pod.containers, Placement::Container),
            (pod.init_containers.unwrap_or_default(), Placement::InitContainer),
        ];
        let mut containers = Vec::new();
        for (list, placement) in lists {
            for (Container { name, resources, .. }, index) in list.into_iter().zip(0..=u16::MAX) {
                let resources = resources.unwrap_or_default();
                let position = Position {
                    index,
                    has_requests: resources.requests.is_some(),
                    has_limits: resources.limits.is_some(),
                };
                let (requests, limits) = read_resources(resources);
                let present = Present {
                    requests,
                    limits,
                    replicas: replicas.map(i32::unsigned_abs),
                    autoscaler: autoscaler.map(|hpa| read_autoscaler(hpa, &name)),
                    guaranteed: false,
                    is_complete: true,
                    placement,
                    position: Some(position),
                    set_in: set_in.clone(),
                };
                containers.push((name, present));
            }
        }
        let guaranteed = containers.iter().all(|(_, it)| it.requests.equal_limits(it.limits));
        containers.iter_mut().for_each(|(_, present)| present.guaranteed = guaranteed);
        Some(LiveWorkload { namespace, name, kind, containers })
    }
}

fn operator_of(workload: &ObjectMeta) -> Option<SetIn> {
    let owner = workload.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))?;
    Some(SetIn::Owner { kind: owner.kind.clone(), name: owner.name.clone() })
}

trait Listed: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned {}

impl<K: Resource<Scope = NamespaceResourceScope, DynamicType = ()> + Clone + Debug + DeserializeOwned> Listed for K {}

/// Requests and limits.
fn read_resources(resources: ResourceRequirements) -> (Resources, Resources) {
    let read = |amounts: Option<BTreeMap<String, Quantity>>| {
        let amount = |resource| quantity(&amounts.as_ref()?.get(resource)?.0);
        Resources { cpu: amount("cpu").map(Cores), memory: amount("memory").map(|bytes| Bytes(bytes.ceil() as u64)) }
    };
    let (requests, limits) = (read(resources.requests), read(resources.limits));
    // A pod gets its limit as its request where the template gives none.
    let requests = Resources { cpu: requests.cpu.or(limits.cpu), memory: requests.memory.or(limits.memory) };
    (requests, limits)
}

/// A metric of the whole pod depends on every container's request, and one of a container on that one's alone.
fn read_autoscaler(hpa: &HorizontalPodAutoscalerSpec, container: &str) -> Autoscaler {
    let target = |resource: &str| {
        hpa.metrics.iter().flatten().find_map(|metric| {
            let of_pod = metric.resource.as_ref().map(|source| (&source.name, &source.target));
            let of_container = metric.container_resource.as_ref().filter(|source| source.container == container);
            let of_container = of_container.map(|source| (&source.name, &source.target));
            of_pod.or(of_container).filter(|(name, _)| *name == resource).map(|(_, target)| target)
        })
    };
    Autoscaler {
        min_replicas: hpa.min_replicas.unwrap_or(1).unsigned_abs(),
        max_replicas: hpa.max_replicas.unsigned_abs(),
        on_cpu: target("cpu").is_some(),
        on_memory: target("memory").is_some(),
        cpu_utilization: target("cpu")
            .and_then(|cpu| cpu.average_utilization)
            .map(|percent| f64::from(percent) / 100.0),
    }
}
