//! Deletes what an owner no longer wants in a cluster, unless that would take data, or others' objects, with it.

use std::collections::BTreeSet;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::{DeleteParams, DynamicObject, ListParams, Preconditions};
use kube::discovery::{self, ApiResource, Discovery, Scope, verbs};
use kube::{Api, Client, ResourceExt};
use skerry_api::keys::{self, annotation};
use skerry_reconcile::Result;

use super::inventory::{Entry, FOUNDATIONS};
use super::target::Link;

/// Kubernetes makes these by itself, with no owner.
const INCIDENTAL: [&str; 4] = ["Event", "Endpoints", "Lease", "PodMetrics"];
const IN_EVERY_NAMESPACE: [(&str, &str); 2] = [("ConfigMap", "kube-root-ca.crt"), ("ServiceAccount", "default")];

/// Gives what it has left, each with the reason.
pub async fn run(
    client: &Client,
    owner: &str,
    unwanted: BTreeSet<Entry>,
    may_erase_volumes: bool,
) -> Result<Vec<String>> {
    let (mut unwanted, mut kept) = (Vec::from_iter(unwanted), vec![]);
    unwanted.sort_by_key(|entry| FOUNDATIONS.iter().position(|kind| *kind == entry.kind));
    for entry in unwanted {
        let Some(resource) = served(client, &entry.group, &entry.kind).await? else { continue };
        let api = entry.api(client, &resource);
        let is_ours = |it: &DynamicObject| keys::annotation_of(it, annotation::DELIVERED_BY) == Some(owner);
        let Some(object) = api.get_opt(&entry.name).await.map_err(Link::error)?.filter(is_ours) else { continue };
        if let Some(why) = objection(client, &entry, &object, may_erase_volumes).await? {
            kept.push(format!("{entry} is left, since {why}"));
            continue;
        }
        let very_one = Preconditions { uid: object.uid(), resource_version: None };
        api.delete_opt(&entry.name, &DeleteParams::background().preconditions(very_one)).await.map_err(Link::error)?;
    }
    Ok(kept)
}

async fn served(client: &Client, group: &str, kind: &str) -> Result<Option<ApiResource>> {
    match discovery::group(client, group).await {
        Err(kube::Error::Discovery(_)) => Ok(None),
        found => {
            let resources = found.map_err(Link::error)?.resources_by_stability();
            Ok(resources.into_iter().map(|(resource, _)| resource).find(|resource| resource.kind == kind))
        }
    }
}

async fn objection(client: &Client, entry: &Entry, object: &DynamicObject, may_erase: bool) -> Result<Option<String>> {
    Ok(match (entry.group.as_str(), entry.kind.as_str()) {
        _ if keys::annotation_of(object, annotation::PRUNE) == Some("false") => Some("its annotation says so".into()),
        ("", "PersistentVolumeClaim" | "PersistentVolume") if !may_erase => Some("it holds data".into()),
        ("", "Namespace") => occupant(client, &entry.name, may_erase).await?.map(|it| format!("it holds {it}")),
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            let text = |pointer| object.data.pointer(pointer).and_then(|it| it.as_str()).unwrap_or_default();
            let Some(resource) = served(client, text("/spec/group"), text("/spec/names/kind")).await? else {
                return Ok(Some("its objects cannot be listed".into()));
            };
            let listed =
                Api::<DynamicObject>::all_with(client.clone(), &resource).list_metadata(&ListParams::default()).await;
            let first = listed.map_err(Link::error)?.into_iter().find(|it| !keys::is_deleting(it));
            first.map(|it| format!("the {} {} would go with it", resource.kind, it.name_any()))
        }
        _ => None,
    })
}

/// Something in a namespace that would not go by itself.
async fn occupant(client: &Client, namespace: &str, may_erase_volumes: bool) -> Result<Option<String>> {
    let all = Discovery::new(client.clone()).exclude(&["metrics.k8s.io"]).run().await.map_err(Link::error)?;
    let resources = Vec::from_iter(all.groups().flat_map(|group| group.resources_by_stability()));
    let namespaced = resources.iter().filter(|(_, capabilities)| capabilities.scope == Scope::Namespaced);
    let namespaced = BTreeSet::from_iter(namespaced.map(|(resource, _)| resource.kind.clone()));
    for (resource, capabilities) in resources {
        let kind = resource.kind.as_str();
        let is_expendable = INCIDENTAL.contains(&kind) || (may_erase_volumes && kind == "PersistentVolumeClaim");
        if capabilities.scope == Scope::Cluster || !capabilities.supports_operation(verbs::LIST) || is_expendable {
            continue;
        }
        let api = Api::<DynamicObject>::namespaced_with(client.clone(), namespace, &resource);
        let mut found = api.list_metadata(&ListParams::default()).await.map_err(Link::error)?.items;
        // What has an owner in the namespace is judged by that owner, unless it holds data.
        let is_dependent = |owner: &OwnerReference| namespaced.contains(&owner.kind) && kind != "PersistentVolumeClaim";
        found.retain(|it| !it.owner_references().iter().any(is_dependent) && !keys::is_deleting(it));
        if let Some(name) =
            found.iter().map(|it| it.name_any()).find(|name| !IN_EVERY_NAMESPACE.contains(&(kind, name)))
        {
            return Ok(Some(format!("the {kind} {name}")));
        }
    }
    Ok(None)
}
