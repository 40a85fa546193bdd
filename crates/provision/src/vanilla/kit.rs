//! The binaries and images that go onto nodes.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures::future::try_join_all;
use tokio::sync::OnceCell;

use super::Error;
use super::addons::InClusterOperator;
use super::service::path_of;
use crate::artifacts::{Artifact, Artifacts, Binary, KubernetesVersion, Project, Release};
use crate::blocking;
use crate::image::NodeImages;
use crate::transfer::{Area, Areas, Compressed, Parcel, Peers, Placed, Supply};

/// Where the archive of the images lies on a node.
pub(crate) const IMAGES: &str = "/opt/skerry/images.tar";

/// Hands out a [`Kit`] for each release. Those with the same CoreDNS share their images, which are made once, when first
/// needed.
#[derive(Clone)]
pub struct Depot {
    pub artifacts: Artifacts,
    pub areas: Areas,
    compressed: Compressed,
    /// By the hash of CoreDNS's package.
    images: Arc<Mutex<HashMap<String, Arc<Images>>>>,
    in_cluster_operator: InClusterOperator,
}

#[derive(Default)]
struct Images {
    layers: OnceCell<Arc<NodeImages>>,
    archive: OnceCell<Parcel>,
}

pub struct Kit {
    depot: Depot,
    pub release: Release,
    pub(super) images: Arc<NodeImages>,
    shared: Arc<Images>,
}

impl Depot {
    pub fn new(artifacts: Artifacts) -> Self {
        let (areas, compressed) = (Areas::default(), Compressed::new(artifacts.folder().into()));
        Self { artifacts, areas, compressed, images: Arc::default(), in_cluster_operator: Arc::default() }
    }

    /// For the host `name`, which is in `area`.
    pub fn supply(&self, name: &str, area: Area, peers: Box<dyn Peers>) -> Supply {
        Supply::new(name, area, peers, self.compressed.clone())
    }

    /// Compresses all that the nodes of a release are sent, which the first of them would otherwise wait for.
    pub async fn prepare(&self, release: Release) -> Result<(), Error> {
        let kit = self.kit(release).await?;
        let (binaries, archive) = tokio::try_join!(kit.placed(&Binary::ALL), kit.archive())?;
        let is_sent = |(_, path): &Placed| *path != path_of(Binary::CoreDns);
        let parcels = binaries.into_iter().filter(is_sent).chain([archive]).map(|(parcel, _)| parcel).collect();
        Ok(self.compressed.open_all(parcels).await.map(drop)?)
    }

    /// The binaries, each with its path on a node.
    pub(crate) async fn placed(&self, binaries: &[Binary], release: &Release) -> Result<Vec<Placed>, Error> {
        let place = |binary| async move { Ok((self.artifacts.get(release, binary).await?.into(), path_of(binary))) };
        try_join_all(Vec::from_iter(binaries.iter().copied().map(place))).await
    }

    pub async fn kit(&self, release: Release) -> Result<Kit, Error> {
        let key = release.hashes([Binary::CoreDns]).concat();
        let shared = self.images.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        let build = async || {
            let coredns = self.artifacts.get(&release, Binary::CoreDns).await?;
            let version = release.version_of(Project::CoreDns).to_owned();
            blocking(move || Ok::<_, Error>(Arc::new(NodeImages::new(&coredns.path, &version)?))).await
        };
        let images = shared.layers.get_or_try_init(build).await?.clone();
        Ok(Kit { images, shared, depot: self.clone(), release })
    }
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
    pub(crate) async fn archive(&self) -> Result<Placed, Error> {
        let images = self.images.clone();
        let parcel = self.shared.archive.get_or_try_init(|| blocking(move || Parcel::of_images(images))).await?;
        Ok((parcel.clone(), IMAGES.into()))
    }

    pub(super) fn in_cluster_operator(&self) -> InClusterOperator {
        self.depot.in_cluster_operator.clone()
    }

    pub(crate) async fn placed(&self, binaries: &[Binary]) -> Result<Vec<Placed>, Error> {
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
