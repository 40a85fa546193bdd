//! The files that a cluster's applications share with the other clusters of its slice, in a Secret for each cluster.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::ByteString;
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_api::names::digest;
use skerry_api::skerry::Cluster;
use skerry_provision::vanilla::fingerprint;
use skerry_reconcile::Result;

use crate::context::{Context, id_of};
use crate::model::group;

const PREFIX: &str = "files-";

pub type Files = BTreeMap<String, Vec<u8>>;

/// The id of the Cluster whose files a Secret of this name holds.
pub fn owner(secret: &str) -> Option<&str> {
    secret.strip_prefix(PREFIX)
}

fn shared_by(context: &Context, cluster_id: &str) -> Files {
    let secret = context.secrets.get(Some(SYSTEM_NAMESPACE), &format!("{PREFIX}{cluster_id}"));
    let data = secret.and_then(|secret| secret.data.clone()).unwrap_or_default();
    data.into_iter().map(|(name, content)| (name, content.0)).collect()
}

async fn store(context: &Context, cluster_id: &str, files: Files) -> Result<()> {
    let data = files.into_iter().map(|(name, content)| (name, ByteString(content))).collect();
    context.store(&format!("{PREFIX}{cluster_id}"), data).await
}

pub async fn discard(context: &Context, cluster_id: &str) -> Result<()> {
    context.discard(&format!("{PREFIX}{cluster_id}")).await
}

/// The files of a whole slice, as one of its clusters sees them during a reconcile.
#[derive(Default)]
pub struct Shared {
    files: Files,
    digests: BTreeMap<String, String>,
    /// The names of those that this cluster shares.
    own: BTreeSet<String>,
}

impl Shared {
    /// First withdraws the cluster's files that no application of it shares any longer.
    pub async fn gather(context: &Context, cluster: &Cluster, id: &str) -> Result<Self> {
        let mut files = shared_by(context, id);
        files.retain(|name, _| {
            cluster.spec.options.applications.iter().any(|entry| entry.share_file.as_ref() == Some(name))
        });
        store(context, id, files.clone()).await?;
        let own = files.keys().cloned().collect();
        let members = group::members(context, cluster);
        let others = members.iter().filter_map(|member| id_of(member)).filter(|other| *other != id);
        files.extend(others.flat_map(|other| shared_by(context, other)));
        let digests = files.iter().map(|(name, content)| (name.clone(), digest(content))).collect();
        Ok(Self { files, digests, own })
    }

    pub async fn add(&mut self, context: &Context, id: &str, name: &str, content: Vec<u8>) -> Result<()> {
        self.own.insert(name.into());
        self.digests.insert(name.into(), digest(&content));
        self.files.insert(name.into(), content);
        store(context, id, self.own.iter().map(|name| (name.clone(), self.files[name].clone())).collect()).await
    }

    pub fn files(&self) -> &Files {
        &self.files
    }

    pub fn digest(&self, name: &str) -> Option<&String> {
        self.digests.get(name)
    }

    pub fn is_own(&self, name: &str) -> bool {
        self.own.contains(name)
    }

    /// `None` if there are none.
    pub fn fingerprint(&self) -> Option<String> {
        (!self.digests.is_empty()).then(|| fingerprint(&Vec::from_iter(&self.digests)))
    }
}
