//! What a backup holds.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::ResourceExt;
use kube::api::DynamicObject;
use serde::{Deserialize, Serialize};
use skerry_api::keys::{DEFAULT_SSH_SECRET, SYSTEM_NAMESPACE};

use super::kinds;
use crate::access::private_key;

pub const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// It is not `Debug`, as it holds keys.
#[derive(Serialize, Deserialize)]
pub struct Backup {
    /// The release of Skerry that wrote it.
    pub release: String,
    pub taken: Timestamp,
    /// The text of the home's own pins. Without them, an operator would move every cluster to other binaries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pins: Option<String>,
    /// As the API server gave them, but for most of their status.
    pub(super) objects: Vec<DynamicObject>,
}

impl Backup {
    /// How many objects it has of each kind.
    pub fn census(&self) -> BTreeMap<&str, usize> {
        let mut census = BTreeMap::new();
        self.objects.iter().for_each(|object| *census.entry(kind_of(object)).or_default() += 1);
        census
    }

    /// Whether it has no object of Skerry's own kinds.
    pub fn is_blank(&self) -> bool {
        !self.objects.iter().filter_map(kinds::of).any(|kind| kind.is_ours)
    }

    /// The key for Hosts that name none.
    pub fn ssh_key(&self) -> Option<String> {
        let wanted = ("Secret", SYSTEM_NAMESPACE, DEFAULT_SSH_SECRET);
        let secret = self.objects.iter().find(|object| key(object) == wanted)?;
        private_key(&secret.clone().try_parse().ok()?)
    }
}

pub fn kind_of(object: &DynamicObject) -> &str {
    object.types.as_ref().map_or("", |types| &types.kind)
}

/// Its kind, namespace and name.
pub fn key(object: &DynamicObject) -> (&str, &str, &str) {
    let (namespace, name) = (&object.metadata.namespace, &object.metadata.name);
    (kind_of(object), namespace.as_deref().unwrap_or_default(), name.as_deref().unwrap_or_default())
}

/// As in `Cluster lab/edge`.
pub fn title(object: &DynamicObject) -> String {
    let namespace = object.namespace().map(|namespace| namespace + "/").unwrap_or_default();
    format!("{} {namespace}{}", kind_of(object), object.name_any())
}
