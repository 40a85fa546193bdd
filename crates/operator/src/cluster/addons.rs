//! Gives a cluster its add-ons, and keeps a stamp there of what it was given. Until they change, users' edits stand, but
//! an object that is deleted comes back.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::apps::v1::Deployment;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DynamicObject, ListParams};
use kube::{Api, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_provision::vanilla::{Addons, fingerprint};
use skerry_reconcile::{Result, Verdict};

use super::api::{ClusterApi, KUBE_SYSTEM, resource_of};
use super::blueprint::Blueprint;
use super::{Pass, vanilla_error};

const STAMP: &str = "skerry-addons";
/// On each object, so that one request for each kind finds them all.
const LABEL: &str = "skerry.dev/addon";
/// Each by its namespace and name, with what the cluster lacks while it has no pod.
const DEPLOYMENTS: [(&str, &str, &str); 2] = [
    (KUBE_SYSTEM, "coredns", "no name resolves"),
    (SYSTEM_NAMESPACE, "skerry-operator", "claims get no volumes, and Services no addresses"),
];

impl Pass<'_> {
    /// Applies the essentials, if they are due. Gives the add-ons, if they have yet to be [finished](finish).
    pub(super) async fn begin_addons(&self, api: &ClusterApi, blueprint: &Blueprint) -> Result<Option<Addons>> {
        let addons = Addons::new(&blueprint.kubernetes.ranges, &self.cluster.spec, &blueprint.kit);
        let (found, finished) = (read_stamp(api).await?, fingerprint(&addons));
        let begun = format!("{finished}-begun");
        // They run from the image, so a new one must first be on the control plane.
        let awaits_image = self.roster.control_planes().any(|host| host.is_reachable() && blueprint.is_outdated(host));
        if awaits_image || found == finished {
            let essentials = addons.essentials().map_err(vanilla_error)?.into_iter().map(Into::into);
            let all = Vec::from_iter(essentials.chain(addons.local_part().await.map_err(vanilla_error)?));
            return restore_missing(api, &all).await.map(|()| None);
        }
        if found != begun {
            apply_all(api, &addons.essentials().map_err(vanilla_error)?).await?;
            write_stamp(api, &begun).await?;
        }
        Ok(Some(addons))
    }

    /// An edit or a lack of room can leave one without a pod.
    pub(super) async fn check_addons(&mut self, api: &ClusterApi) -> Result<()> {
        for (namespace, name, effect) in DEPLOYMENTS {
            let found = Api::<Deployment>::namespaced(api.client(), namespace).get_opt(name).await;
            let status =
                found.map_err(|error| api.error(error))?.and_then(|deployment| deployment.status).unwrap_or_default();
            if status.available_replicas.is_some_and(|replicas| replicas > 0) {
                continue;
            }
            let message = format!(
                "the Deployment {namespace}/{name} has no pod that is ready, so {effect}; if that lasts, see \
                 `kubectl describe` of it in the cluster, or delete it to have it made anew"
            );
            self.findings.push(Verdict::progressing("AddonUnavailable", message));
            let changes = status.conditions.into_iter().flatten().filter_map(|condition| condition.last_update_time);
            self.look_again_after(changes.map(|time| time.0).max().unwrap_or_else(Timestamp::now));
        }
        Ok(())
    }
}

pub async fn finish(api: &ClusterApi, addons: &Addons) -> Result<()> {
    apply_all(api, &addons.local_part().await.map_err(vanilla_error)?).await?;
    write_stamp(api, &fingerprint(addons)).await
}

pub async fn apply_all(api: &ClusterApi, objects: &[impl Borrow<Value>]) -> Result<()> {
    for object in objects {
        let mut object = object.borrow().clone();
        object["metadata"]["labels"][LABEL] = json!("true");
        api.apply(&object).await?;
    }
    Ok(())
}

/// Applies those of the objects that are not there.
pub async fn restore_missing(api: &ClusterApi, objects: &[impl Borrow<Value>]) -> Result<()> {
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
pub async fn read_stamp(api: &ClusterApi) -> Result<String> {
    let stamp = Api::<ConfigMap>::namespaced(api.client(), KUBE_SYSTEM).get_opt(STAMP).await;
    let stamp = stamp.map_err(|error| api.error(error))?;
    Ok(stamp.and_then(|stamp| stamp.data?.remove("fingerprint")).unwrap_or_default())
}

pub async fn write_stamp(api: &ClusterApi, fingerprint: &str) -> Result<()> {
    let (metadata, data) = (json!({"name": STAMP, "namespace": KUBE_SYSTEM}), json!({"fingerprint": fingerprint}));
    api.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data})).await
}
