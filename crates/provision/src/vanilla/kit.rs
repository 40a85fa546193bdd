//! The binaries and images that go onto nodes.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::try_join_all;
use tokio::sync::OnceCell;

use super::Error;
use super::addons::InClusterOperator;
use super::service::path_of;
use crate::artifacts::{self, Arch, Artifact, Artifacts, Binary, KubernetesVersion};
use crate::image::{Archive, NodeImages};

/// Hands out a [`Kit`] for each Kubernetes version. They share the images, which are made once, when first needed.
#[derive(Clone)]
pub struct Depot {
    artifacts: Artifacts,
    scratch: PathBuf,
    images: Arc<OnceCell<Arc<NodeImages>>>,
    archive: Arc<OnceCell<Archive>>,
    in_cluster_operator: InClusterOperator,
}

pub struct Kit {
    depot: Depot,
    version: KubernetesVersion,
    pub(super) images: Arc<NodeImages>,
}

impl Depot {
    /// `scratch` is a folder with room for the images, which take over a hundred megabytes.
    pub fn new(artifacts: Artifacts, scratch: PathBuf) -> Self {
        Self {
            artifacts,
            scratch,
            images: Arc::default(),
            archive: Arc::default(),
            in_cluster_operator: Arc::default(),
        }
    }

    /// The binaries, each with its path on a node.
    pub(crate) async fn placed(
        &self,
        binaries: &[Binary],
        version: KubernetesVersion,
    ) -> Result<Vec<(Artifact, String)>, Error> {
        let place = |binary: Binary| async move { Ok((self.binary(binary, version).await?, path_of(binary))) };
        try_join_all(Vec::from_iter(binaries.iter().copied().map(place))).await
    }

    async fn binary(&self, binary: Binary, version: KubernetesVersion) -> Result<Artifact, Error> {
        Ok(self.artifacts.get(binary, version, Arch::native()).await?)
    }

    pub async fn kit(&self, version: KubernetesVersion) -> Result<Kit, Error> {
        let build = async || {
            let coredns = self.binary(Binary::CoreDns, version).await?;
            blocking(move || Ok(Arc::new(NodeImages::new(&coredns.path)?))).await
        };
        Ok(Kit { images: self.images.get_or_try_init(build).await?.clone(), depot: self.clone(), version })
    }
}

pub(super) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Error> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(io::Error::other)?
}

impl Kit {
    pub fn version(&self) -> KubernetesVersion {
        self.version
    }

    /// Tells one build of Skerry from another. The images hold Skerry itself, so it changes with its templates and pins.
    pub fn build(&self) -> &str {
        &self.images.build
    }

    /// All the images, as an OCI archive.
    pub(crate) async fn archive(&self) -> Result<&Artifact, Error> {
        let (images, scratch) = (self.images.clone(), self.depot.scratch.clone());
        Ok(&self.depot.archive.get_or_try_init(|| blocking(move || Ok(images.archive(&scratch)?))).await?.artifact)
    }

    pub(super) fn in_cluster_operator(&self) -> InClusterOperator {
        self.depot.in_cluster_operator.clone()
    }

    pub(crate) async fn placed(&self, binaries: &[Binary]) -> Result<Vec<(Artifact, String)>, Error> {
        self.depot.placed(binaries, self.version).await
    }

    pub(super) async fn get(&self, binary: Binary) -> Result<Artifact, Error> {
        self.depot.binary(binary, self.version).await
    }

    /// The binary that restores snapshots, for the etcd that is pinned.
    pub(super) async fn restorer(&self) -> Result<Binary, Error> {
        match self.get(Binary::Etcdutl).await {
            Err(Error::Artifact(artifacts::Error::NotPinned { .. })) => Ok(Binary::Etcdctl),
            found => found.map(|_| Binary::Etcdutl),
        }
    }
}
