//! The list of what an owner has put in a cluster, which is kept in that cluster.

use std::collections::{BTreeSet, HashMap};

use k8s_openapi::api::core::v1::ConfigMap;
use kube::api::{DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::core::GroupVersion;
use kube::discovery::{self, ApiResource, Scope};
use kube::{Api, Client};
use serde::{Deserialize, Serialize};
use serde_json::json;
use skerry_api::keys::{FIELD_MANAGER, annotation};
use skerry_api::names::digest;
use skerry_reconcile::{Error, Result};

use super::target::Link;
use crate::remote::api::KUBE_SYSTEM;

const KEY: &str = "objects.v1.json";
const TARGET: &str = "target";

/// Other objects need these, so they go first, in this order, and are pruned last.
pub const FOUNDATIONS: [&str; 2] = ["CustomResourceDefinition", "Namespace"];

pub fn kind_of(object: &DynamicObject) -> &str {
    object.types.as_ref().map_or("", |types| &types.kind)
}

/// Names an object in any version of its API.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Entry {
    pub group: String,
    pub kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
    pub name: String,
}

impl std::fmt::Display for Entry {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let namespace = self.namespace.as_ref().map(|namespace| format!("{namespace}/")).unwrap_or_default();
        write!(f, "{} {namespace}{}", self.kind, self.name)
    }
}

impl Entry {
    pub fn api(&self, client: &Client, resource: &ApiResource) -> Api<DynamicObject> {
        match &self.namespace {
            Some(namespace) => Api::namespaced_with(client.clone(), namespace, resource),
            None => Api::all_with(client.clone(), resource),
        }
    }
}

pub struct Inventory {
    api: Api<ConfigMap>,
    owner: String,
    /// The id of the target through which it is read, and of that through which it was last written.
    target: String,
    written_for: Option<String>,
    pub entries: BTreeSet<Entry>,
}

impl Inventory {
    fn name(owner: &str) -> String {
        format!("skerry-delivery-{}", &digest(owner)[..16])
    }

    pub async fn read(link: &Link, owner: &str) -> Result<Self> {
        let (api, name) = (Api::<ConfigMap>::namespaced(link.client(), KUBE_SYSTEM), Self::name(owner));
        let stored = api.get_opt(&name).await.map_err(Link::error)?;
        let written_for = stored.as_ref().and_then(|stored| stored.data.as_ref()?.get(TARGET).cloned());
        let entries = match stored {
            None => Some(BTreeSet::new()),
            Some(stored) => stored.data.and_then(|data| serde_json::from_str(data.get(KEY)?).ok()),
        };
        let entries = entries.ok_or_else(|| {
            let remedy = "upgrade Skerry if a newer release wrote it, or else delete it";
            Error::stalled("BadRecord", format!("its ConfigMap {KUBE_SYSTEM}/{name} is unreadable; {remedy}"))
        })?;
        Ok(Self { api, owner: owner.into(), target: link.target_id.clone(), written_for, entries })
    }

    pub fn is_another_target_s(&self) -> bool {
        self.written_for.as_ref().is_some_and(|target| *target != self.target)
    }

    /// Writes only a change.
    pub async fn store(&mut self, entries: BTreeSet<Entry>) -> Result<()> {
        let name = Self::name(&self.owner);
        if entries == self.entries && !self.is_another_target_s() {
            return Ok(());
        } else if entries.is_empty() {
            self.api.delete_opt(&name, &Default::default()).await.map_err(Link::error)?;
        } else {
            let (metadata, data) = (
                json!({"name": name, "annotations": {annotation::DELIVERED_BY: self.owner}}),
                json!({KEY: json!(entries).to_string(), TARGET: self.target}),
            );
            let stored =
                Patch::Apply(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
            self.api.patch(&name, &PatchParams::apply(FIELD_MANAGER).force(), &stored).await.map_err(Link::error)?;
        }
        (self.entries, self.written_for) = (entries, None);
        Ok(())
    }
}

/// What a cluster serves, as far as it has been asked.
#[derive(Default)]
pub struct Kinds(HashMap<GroupVersion, discovery::ApiGroup>);

impl Kinds {
    /// With whether it is namespaced. `None` if the cluster does not serve it.
    pub async fn find(&mut self, client: &Client, kind: &GroupVersionKind) -> Result<Option<(ApiResource, bool)>> {
        let version = GroupVersion::gv(&kind.group, &kind.version);
        if !self.0.contains_key(&version) {
            match discovery::pinned_group(client, &version).await {
                Err(kube::Error::Api(status)) if status.code == 404 => return Ok(None),
                found => self.0.insert(version.clone(), found.map_err(Link::error)?),
            };
        }
        let found = self.0.get(&version).and_then(|group| group.recommended_kind(&kind.kind));
        Ok(found.map(|(resource, capabilities)| (resource, capabilities.scope == Scope::Namespaced)))
    }
}

#[test]
fn version_1_opens_whole() {
    let stored = skerry_testing::fixture("objects.v1.json");
    let entries: BTreeSet<Entry> = serde_json::from_slice(&stored).unwrap();
    assert_eq!(Vec::from_iter(entries.iter().map(Entry::to_string)), ["Namespace tools", "Deployment tools/probe"]);
}
