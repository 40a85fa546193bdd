//! The programs and images that go onto nodes.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use futures::future::try_join_all;
use tokio::sync::OnceCell;

use super::Error;
use super::addons::LocalPart;
use super::service::path_of;
use crate::artifacts::{self, Arch, Artifact, Artifacts, KubernetesVersion, Program};
use crate::image::{Archive, NodeImages};

/// Hands out a [`Kit`] for each Kubernetes version. They share the images, which are made once, when first needed.
#[derive(Clone)]
pub struct Depot {
    artifacts: Artifacts,
    scratch: PathBuf,
    images: Arc<OnceCell<Arc<NodeImages>>>,
    archive: Arc<OnceCell<Archive>>,
    local_part: LocalPart,
}

pub struct Kit {
    depot: Depot,
    version: KubernetesVersion,
    pub(super) images: Arc<NodeImages>,
}

impl Depot {
    /// `scratch` is a folder with room for the images, which take over a hundred megabytes.
    pub fn new(artifacts: Artifacts, scratch: PathBuf) -> Self {
        Self { artifacts, scratch, images: Arc::default(), archive: Arc::default(), local_part: Arc::default() }
    }

    /// The programs, each with its path on a node.
    pub(crate) async fn placed(
        &self,
        programs: &[Program],
        version: KubernetesVersion,
    ) -> Result<Vec<(Artifact, String)>, Error> {
        let place = |program: Program| async move { Ok((self.program(program, version).await?, path_of(program))) };
        try_join_all(Vec::from_iter(programs.iter().copied().map(place))).await
    }

    async fn program(&self, program: Program, version: KubernetesVersion) -> Result<Artifact, Error> {
        Ok(self.artifacts.get(program, version, Arch::native()).await?)
    }

    pub async fn kit(&self, version: KubernetesVersion) -> Result<Kit, Error> {
        let build = async || {
            let coredns = self.program(Program::CoreDns, version).await?;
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

    pub(super) fn local_part(&self) -> LocalPart {
        self.depot.local_part.clone()
    }

    pub(crate) async fn placed(&self, programs: &[Program]) -> Result<Vec<(Artifact, String)>, Error> {
        self.depot.placed(programs, self.version).await
    }

    pub(super) async fn get(&self, program: Program) -> Result<Artifact, Error> {
        self.depot.program(program, self.version).await
    }

    /// The program that restores snapshots, for the etcd that is pinned.
    pub(super) async fn restorer(&self) -> Result<Program, Error> {
        match self.get(Program::Etcdutl).await {
            Err(Error::Artifact(artifacts::Error::NotPinned { .. })) => Ok(Program::Etcdctl),
            found => found.map(|_| Program::Etcdutl),
        }
    }
}
