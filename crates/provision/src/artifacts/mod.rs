//! The binaries that clusters are made of: pinned by SHA-256, downloaded once, and kept in a cache.
//!
//! A [`Binary`] comes in a package: a conda package, or an upstream release. A pin names that file and its hash,
//! a [`Source`] delivers it, and the cache keeps both the package and the binaries unpacked from it.

mod binary;
mod body;
mod cache;
mod error;
mod pins;
mod source;
#[cfg(test)]
mod tests;
mod unpack;
mod upstream;
mod version;

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

pub use binary::{Arch, Binary};
pub(crate) use body::{Body, root_cause};
pub use error::Error;
pub use source::Source;
pub use version::{KubernetesVersion, RequestedVersion, UnknownVersion};

use cache::Entry;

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
}

impl Artifacts {
    pub fn new(cache: PathBuf, source: Source) -> Self {
        Self { cache, source }
    }

    /// Whether the cache holds the binary, as it was when last checked.
    pub fn has(&self, binary: Binary, version: KubernetesVersion, arch: Arch) -> Result<bool, Error> {
        let pin = pins::find(self.source.pins(), binary, version, arch)?;
        Ok(Entry::new(&self.cache, pin).untouched(binary).is_some())
    }

    /// Returns the binary, first downloading or unpacking whatever is missing or damaged.
    ///
    /// `version` matters only for the binaries of Kubernetes itself. Safe to cancel.
    pub async fn get(&self, binary: Binary, version: KubernetesVersion, arch: Arch) -> Result<Artifact, Error> {
        let pin = pins::find(self.source.pins(), binary, version, arch)?;
        let entry = Entry::new(&self.cache, pin);
        if let Some(artifact) = entry.untouched(binary) {
            return Ok(artifact);
        }

        let entry = entry.lock().await?;
        let (entry, recovered) = blocking(move || entry.recover(binary).map(|found| (entry, found))).await?;
        if let Some(artifact) = recovered {
            return Ok(artifact);
        }

        let mut download = entry.begin_download()?;
        self.source.download(entry.pin(), &mut download).await?;
        let origin = self.source.origin(entry.pin());
        blocking(move || {
            entry.accept(download, &origin)?;
            entry.unpack(binary)
        })
        .await
    }
}

/// Runs hashing or unpacking off the runtime's threads. The work owns the entry's lock, so it outlives a cancelled
/// caller safely.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::Interrupted)?
}
