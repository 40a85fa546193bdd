//! Gives a cluster its add-ons, and keeps a stamp there of what it was given. Until they change, users' edits stand, but
//! an object that is deleted comes back.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use k8s_openapi::api::networking::v1::NetworkPolicy;
use k8s_openapi::kube_aggregator::pkg::apis::apiregistration::v1::APIService;
use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_api::skerry::Distribution;
use skerry_fleet::plan::{HostState, Observed, patience_after};
use skerry_provision::packaged;
use skerry_provision::vanilla::{Addons, fingerprint};
use skerry_reconcile::{Result, Verdict};

use crate::failure::install_error;
use crate::model::Scope;
use crate::remote::api::{ClusterApi, KUBE_SYSTEM, resource_of};
use crate::report::Report;

const STAMP: &str = "skerry-addons";
/// On each object, so that one request for each kind finds them all.
const LABEL: &str = "skerry.dev/addon";
const METRICS_API: &str = "v1beta1.metrics.k8s.io";
const METRICS_SERVICE: &str = "skerry-metrics-api";
/// Each by its namespace and name, with what the cluster lacks while it has no pod.
const DEPLOYMENTS: [(&str, &str, &str); 2] = [
    (KUBE_SYSTEM, "coredns", "no name resolves"),
    (SYSTEM_NAMESPACE, "skerry-operator", "claims get no volumes, and Services no addresses"),
];

/// Applies what nodes need in order to join.
pub async fn begin(scope: &Scope, api: &ClusterApi) -> Result<()> {
    apply(scope, api, Extent::Essentials).await
}

pub async fn reconcile(scope: &Scope, api: &ClusterApi, observed: &Observed) -> Result<Report> {
    let (now, mut starting) = (scope.context.now(), observed.hosts.iter());
    let is_due = |host: &&HostState| host.is_reachable && host.stays();
    let extent = if observed.control_planes().filter(is_due).any(|host| observed.is_outdated(host))
        || observed.nodes().filter(is_due).any(HostState::lacks_release)
    {
        Extent::Missing
    } else if starting.any(|host| host.is_starting(now) && host.node.as_ref().is_none_or(|node| node.trouble.is_some()))
    {
        Extent::Essentials
    } else {
        Extent::All
    };
    apply(scope, api, extent).await?;
    let mut report = Report { findings: Vec::from_iter(ignored_policies(scope, api).await?), ..Report::default() };
    let is_checked = observed.is_settled(now) && scope.design.distribution() == Distribution::Vanilla;
    // An edit or a lack of room can leave one without a pod.
    for (namespace, name, effect) in DEPLOYMENTS.into_iter().filter(|_| is_checked) {
        let found = Api::<Deployment>::namespaced(api.client(), namespace).get_opt(name).await;
        let status =
            found.map_err(|error| api.error(error))?.and_then(|deployment| deployment.status).unwrap_or_default();
        if status.available_replicas.is_none_or(|replicas| replicas == 0) {
            let message = format!(
                "the Deployment {namespace}/{name} has no pod that is ready, so {effect}; if that lasts, see \
                 `kubectl describe` of it in the cluster, or delete it to have it made anew"
            );
            let changes = status.conditions.into_iter().flatten().filter_map(|condition| condition.last_update_time);
            let since = changes.map(|time| time.0).max().unwrap_or(now);
            report.wait(Verdict::progressing("AddonUnavailable", message), patience_after(since, now));
        }
    }
    Ok(report)
}

/// Kubernetes accepts a policy whatever the CNI does with it.
async fn ignored_policies(scope: &Scope, api: &ClusterApi) -> Result<Option<Verdict>> {
    let ignores = |name: &&String| scope.context.catalogue().get(name).is_ok_and(|cni| cni.ignores_network_policies);
    let Some(cni) = scope.built()?.fabric.as_ref().filter(ignores) else { return Ok(None) };
    let policies = Api::<NetworkPolicy>::all(api.client()).list_metadata(&ListParams::default().limit(1)).await;
    Ok(policies.map_err(|error| api.error(error))?.items.first().map(|policy| {
        let name = format!("{}/{}", policy.namespace().unwrap_or_default(), policy.name_any());
        let remedy = "build the cluster with the built-in network, or with a CNI that does";
        Verdict::ready_but("PoliciesIgnored", format!("{cni} does not enforce the NetworkPolicy {name}; {remedy}"))
    }))
}

/// How much of new add-ons may be applied.
#[derive(PartialEq)]
enum Extent {
    /// They run from Skerry's images, so new ones must first be on the nodes.
    Missing,
    /// The in-cluster operator's many CRDs would keep the control plane from new nodes and their first pods.
    Essentials,
    All,
}

async fn apply(scope: &Scope, api: &ClusterApi, extent: Extent) -> Result<()> {
    let (built, found) = (scope.built()?, read_stamp(api).await?);
    if built.distribution != Distribution::Vanilla {
        let objects = packaged::addons().map_err(install_error)?;
        let stamp = fingerprint(&objects);
        return if found == stamp {
            restore_missing(api, &objects).await
        } else {
            apply_stamped(api, &objects, &stamp).await
        };
    }
    let addons = Addons::new(&built.ranges, &scope.cluster.spec, &built.secrets, &scope.kit(&built.version).await?);
    let (essentials, finished) = (addons.essentials().map_err(install_error)?, fingerprint(&addons));
    if extent == Extent::Missing || found == finished {
        let rest = addons.in_cluster_operator().await.map_err(install_error)?;
        // An APIService that nothing serves yet would keep namespaces from being deleted.
        let extensions = if found == finished { addons.extensions().map_err(install_error)? } else { vec![] };
        let first = essentials.into_iter().chain(extensions).map(Into::into);
        return restore_missing(api, &Vec::from_iter(first.chain(rest))).await;
    }
    let begun = format!("{finished}-begun");
    if found != begun {
        apply_stamped(api, &essentials, &begun).await?;
    }
    if extent == Extent::All {
        apply_extensions(api, addons.extensions().map_err(install_error)?).await?;
        apply_stamped(api, &addons.in_cluster_operator().await.map_err(install_error)?, &finished).await?;
    }
    Ok(())
}

/// The metrics API is left to whoever else serves it, and is given up for a recipe that is to.
async fn apply_extensions(api: &ClusterApi, mut objects: Vec<Value>) -> Result<()> {
    let (services, failed) = (Api::<APIService>::all(api.client()), |error| api.error(error));
    let server = services.get_opt(METRICS_API).await.map_err(failed)?.and_then(|it| it.spec?.service?.name);
    let is_metrics = |object: &Value| object["metadata"]["name"] == METRICS_API;
    match server.as_deref() {
        Some(METRICS_SERVICE) if !objects.iter().any(is_metrics) => {
            services.delete_opt(METRICS_API, &Default::default()).await.map_err(failed)?;
        }
        Some(METRICS_SERVICE) | None => {}
        Some(_) => objects.retain(|object| !is_metrics(object)),
    }
    apply_all(api, &objects).await
}

async fn apply_stamped(api: &ClusterApi, objects: &[impl Borrow<Value>], stamp: &str) -> Result<()> {
    apply_all(api, objects).await?;
    let (metadata, data) = (json!({"name": STAMP, "namespace": KUBE_SYSTEM}), json!({"fingerprint": stamp}));
    api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await
}

async fn apply_all(api: &ClusterApi, objects: &[impl Borrow<Value>]) -> Result<()> {
    for object in objects {
        let mut object = object.borrow().clone();
        object["metadata"]["labels"][LABEL] = json!("true");
        api.apply(&object).await?;
    }
    Ok(())
}

/// Applies those of the objects that are not there.
async fn restore_missing(api: &ClusterApi, objects: &[impl Borrow<Value>]) -> Result<()> {
    let (labelled, mut by_kind) = (ListParams::default().labels(LABEL).match_any(), BTreeMap::new());
    for object in objects.iter().map(Borrow::borrow) {
        let (resource, field) = (resource_of(object)?, |name: &str| object["metadata"][name].as_str());
        if !by_kind.contains_key(&resource.kind) {
            let listed = Api::<DynamicObject>::all_with(api.client(), &resource).list_metadata(&labelled).await;
            let listed = listed.map_err(|error| api.error(error))?.into_iter();
            by_kind.insert(
                resource.kind.clone(),
                Vec::from_iter(listed.map(|found| (found.namespace(), found.name_any()))),
            );
        }
        let name = field("name").unwrap_or_default();
        if by_kind[&resource.kind]
            .iter()
            .any(|found| (found.0.as_deref(), found.1.as_str()) == (field("namespace"), name))
        {
            continue;
        }
        // It may only lack the label.
        if api.api_for(object)?.get_metadata_opt(name).await.map_err(|error| api.error(error))?.is_none() {
            apply_all(api, &[object]).await?;
        }
    }
    Ok(())
}

/// Empty if there is none.
async fn read_stamp(api: &ClusterApi) -> Result<String> {
    let stamp = Api::<ConfigMap>::namespaced(api.client(), KUBE_SYSTEM).get_opt(STAMP).await;
    let stamp = stamp.map_err(|error| api.error(error))?;
    Ok(stamp.and_then(|stamp| stamp.data?.remove("fingerprint")).unwrap_or_default())
}
