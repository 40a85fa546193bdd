//! The binaries and images that go onto nodes.

use std::collections::HashMap;
use std::io;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::try_join_all;
use tokio::sync::OnceCell;

use super::Error;
use super::addons::InClusterOperator;
use super::service::path_of;
use crate::artifacts::{Artifact, Artifacts, Binary, KubernetesVersion, Project, Release};
use crate::image::{Archive, NodeImages};

/// Hands out a [`Kit`] for each release. Those with the same CoreDNS share their images, which are made once, when first
/// needed.
#[derive(Clone)]
pub struct Depot {
    pub artifacts: Artifacts,
    scratch: PathBuf,
    /// By the hash of CoreDNS's package.
    images: Arc<Mutex<HashMap<String, Arc<Images>>>>,
    in_cluster_operator: InClusterOperator,
}

#[derive(Default)]
struct Images {
    layers: OnceCell<Arc<NodeImages>>,
    archive: OnceCell<Archive>,
}

pub struct Kit {
    depot: Depot,
    pub release: Release,
    pub(super) images: Arc<NodeImages>,
    shared: Arc<Images>,
}

impl Depot {
    /// `scratch` is a folder with room for the images, which take over a hundred megabytes.
    pub fn new(artifacts: Artifacts, scratch: PathBuf) -> Self {
        Self { artifacts, scratch, images: Arc::default(), in_cluster_operator: Arc::default() }
    }

    /// The binaries, each with its path on a node.
    pub(crate) async fn placed(
        &self,
        binaries: &[Binary],
        release: &Release,
    ) -> Result<Vec<(Artifact, String)>, Error> {
        let place = |binary: Binary| async move { Ok((self.artifacts.get(release, binary).await?, path_of(binary))) };
        try_join_all(Vec::from_iter(binaries.iter().copied().map(place))).await
    }

    pub async fn kit(&self, release: Release) -> Result<Kit, Error> {
        let key = release.hashes([Binary::CoreDns]).concat();
        let shared = self.images.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let build = async || {
            let coredns = self.artifacts.get(&release, Binary::CoreDns).await?;
            let version = release.version_of(Project::CoreDns).to_owned();
            blocking(move || Ok(Arc::new(NodeImages::new(&coredns.path, &version)?))).await
        };
        let images = shared.layers.get_or_try_init(build).await?.clone();
        Ok(Kit { images, shared, depot: self.clone(), release })
    }
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}

impl Kit {
    pub fn version(&self) -> KubernetesVersion {
        self.release.kubernetes
    }

    /// Tells one build of Skerry from another. The images hold Skerry itself, so it changes with its templates.
    pub fn build(&self) -> &str {
        &self.images.build
    }

    /// All the images, as an OCI archive.
    pub(crate) async fn archive(&self) -> Result<&Artifact, Error> {
        let (images, scratch) = (self.images.clone(), self.depot.scratch.clone());
        Ok(&self.shared.archive.get_or_try_init(|| blocking(move || Ok(images.archive(&scratch)?))).await?.artifact)
    }

    pub(super) fn in_cluster_operator(&self) -> InClusterOperator {
        self.depot.in_cluster_operator.clone()
    }

    pub(crate) async fn placed(&self, binaries: &[Binary]) -> Result<Vec<(Artifact, String)>, Error> {
        self.depot.placed(binaries, &self.release).await
    }

    pub(super) async fn get(&self, binary: Binary) -> Result<Artifact, Error> {
        Ok(self.depot.artifacts.get(&self.release, binary).await?)
    }

    /// The binary that restores snapshots.
    pub(super) fn restorer(&self) -> Binary {
        if self.release.has(Binary::Etcdutl) { Binary::Etcdutl } else { Binary::Etcdctl }
    }
}
