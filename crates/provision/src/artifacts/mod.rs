//! The binaries that clusters are made of: pinned by SHA-256, downloaded once, and kept in a cache.
//!
//! A [`Binary`] comes in a package: conda-forge's, Debian's or an upstream release. A pin names that file and its
//! hash, and a [`Release`] is the pins of one cluster. A [`Source`] delivers the file, and the cache keeps both the package and the binaries unpacked from it.

mod binary;
mod body;
mod cache;
mod choice;
mod debian;
mod error;
mod offers;
mod pins;
mod release;
mod source;
#[cfg(test)]
mod tests;
mod unpack;
mod upstream;
mod version;

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

pub use binary::{Arch, Binary, Project};
pub(crate) use body::{Body, root_cause};
pub(crate) use cache::hand_over;
pub use choice::Wanted;
pub use error::Error;
pub use offers::Offer;
pub use release::{OLDEST_SAFE_ETCD, Pins, Release};
pub use source::Source;
pub use version::{KubernetesVersion, MINORS, Minor, Number, RequestedVersion, UnknownVersion, number};

use cache::Entry;
use tokio::task::spawn_blocking;

use crate::hasher::Hasher;

/// A binary in the cache.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    pub path: PathBuf,
    /// Of the binary's file, in hexadecimal.
    pub sha256: String,
    pub size: u64,
}

impl Artifact {
    /// Any other file that is to be uploaded.
    pub fn of_file(path: PathBuf) -> std::io::Result<Self> {
        let mut hasher = Hasher::default();
        let size = std::io::copy(&mut BufReader::with_capacity(1 << 20, File::open(&path)?), &mut hasher)?;
        Ok(Self { path, sha256: hasher.sha256(), size })
    }
}

/// A cache of binaries, and the source that fills it. Any number of tasks and processes may share one cache.
#[derive(Clone, Debug)]
pub struct Artifacts {
    cache: PathBuf,
    source: Source,
    arch: Arch,
    answers: offers::Answers,
}

impl Artifacts {
    pub fn new(cache: PathBuf, source: Source) -> Self {
        Self { cache, source, arch: Arch::native(), answers: Default::default() }
    }

    pub(crate) fn folder(&self) -> &std::path::Path {
        &self.cache
    }

    /// Keeps to conda-forge and Debian.
    pub fn packaged(self) -> Self {
        Self { source: self.source.packaged(), ..self }
    }

    /// Chooses for hosts of another architecture.
    pub fn for_arch(self, arch: Arch) -> Self {
        Self { arch, ..self }
    }

    /// Whether the cache holds the binary, as it was when last checked.
    pub fn has(&self, release: &Release, binary: Binary) -> Result<bool, Error> {
        Ok(Entry::new(&self.cache, release.pin(binary)?.clone()).untouched(binary).is_some())
    }

    /// Gets every binary that a cluster needs.
    pub async fn get_all(&self, release: &Release) -> Result<Vec<Artifact>, Error> {
        futures::future::try_join_all(Binary::ALL.map(|binary| self.get(release, binary))).await
    }

    /// Returns the binary, first downloading or unpacking whatever is missing or damaged. Safe to cancel.
    pub async fn get(&self, release: &Release, binary: Binary) -> Result<Artifact, Error> {
        let entry = Entry::new(&self.cache, release.pin(binary)?.clone());
        if let Some(artifact) = entry.untouched(binary) {
            return Ok(artifact);
        }

        // The blocking work owns the entry's lock, so it outlives a cancelled caller safely.
        let entry = entry.lock().await?;
        let (entry, recovered) = spawn_blocking(move || entry.recover(binary).map(|found| (entry, found))).await??;
        if let Some(artifact) = recovered {
            return Ok(artifact);
        }

        let mut download = entry.begin_download()?;
        self.source.download(entry.pin(), &mut download).await?;
        let origin = self.source.origin(entry.pin());
        spawn_blocking(move || entry.accept(download, &origin).and_then(|()| entry.unpack(binary))).await?
    }
}
