//! `skerry recommend --live`: the requests, limits and autoscalers that a cluster has now.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;

use anyhow::Context;
use k8s_openapi::NamespaceResourceScope;
use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::autoscaling::v2::{HorizontalPodAutoscaler, HorizontalPodAutoscalerSpec};
use k8s_openapi::api::batch::v1::CronJob;
use k8s_openapi::api::core::v1::{Container, PodSpec, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use kube::api::ListParams;
use kube::{Api, Client, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use skerry_api::amounts::quantity;
use skerry_api::names::is_dns_label;
use skerry_rightsize::present::{self, Autoscaler, LiveWorkload, Placement, Present, Resources};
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
    let mut workloads = Vec::new();
    for namespace in namespaces {
        workloads.extend(Scope { client, namespace }.workloads().await?);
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

impl Scope<'_> {
    async fn workloads(&self) -> anyhow::Result<Vec<LiveWorkload>> {
        let autoscalers = self.list::<HorizontalPodAutoscaler>().await?;
        let (deployments, stateful_sets, daemon_sets, cron_jobs) = tokio::try_join!(
            self.of_kind(Kind::Deployment, &autoscalers, |Deployment { spec, .. }| {
                spec.and_then(|spec| Some((spec.template.spec?, spec.replicas)))
            }),
            self.of_kind(Kind::StatefulSet, &autoscalers, |StatefulSet { spec, .. }| {
                spec.and_then(|spec| Some((spec.template.spec?, spec.replicas)))
            }),
            self.of_kind(Kind::DaemonSet, &autoscalers, |DaemonSet { spec, status, .. }| {
                Some((spec?.template.spec?, status.map(|status| status.desired_number_scheduled)))
            }),
            self.of_kind(Kind::CronJob, &autoscalers, |CronJob { spec, .. }| {
                Some((spec?.job_template.spec?.template.spec?, None))
            }),
        )?;
        Ok([deployments, stateful_sets, daemon_sets, cron_jobs].concat())
    }

    async fn of_kind<K: Listed>(
        &self,
        kind: Kind,
        autoscalers: &[HorizontalPodAutoscaler],
        template: fn(K) -> Template,
    ) -> anyhow::Result<Vec<LiveWorkload>> {
        let workload = |object: K| {
            let (namespace, name) = (object.namespace()?, object.name_any());
            let (pod, replicas) = template(object)?;
            let nearby = autoscalers.iter().filter(|hpa| hpa.metadata.namespace.as_ref() == Some(&namespace));
            let autoscaler = nearby
                .filter_map(|hpa| hpa.spec.as_ref())
                .find(|hpa| Kind::named(&hpa.scale_target_ref.kind) == Some(kind) && hpa.scale_target_ref.name == name);
            let replicas = replicas.map(i32::unsigned_abs);
            let placed = |containers: Vec<Container>, placement| {
                containers.into_iter().map(move |Container { name, resources, .. }| {
                    let (requests, limits) = read_resources(resources.unwrap_or_default());
                    let autoscaler = autoscaler.map(|hpa| read_autoscaler(hpa, &name));
                    (name, Present { requests, limits, replicas, autoscaler, placement })
                })
            };
            let containers = placed(pod.containers, Placement::Container)
                .chain(placed(pod.init_containers.unwrap_or_default(), Placement::InitContainer));
            Some(LiveWorkload { namespace, name, kind, containers: containers.collect() })
        };
        Ok(self.list::<K>().await?.into_iter().filter_map(workload).collect())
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
