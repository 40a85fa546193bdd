//! The programs that clusters are made of: pinned by SHA-256, downloaded once, and kept in a cache.
//!
//! A [`Program`] comes in a package: a conda package, or its maker's own release. A pin names that file and its hash,
//! a [`Source`] delivers it, and the cache keeps both the package and the programs unpacked from it.

mod cache;
mod error;
mod makers;
mod pins;
mod program;
mod source;
#[cfg(test)]
mod tests;
mod unpack;
mod version;

use std::fs::File;
use std::io::BufReader;
use std::path::PathBuf;

pub use error::Error;
pub use program::{Arch, Program};
pub use source::Source;
pub use version::{KubernetesVersion, RequestedVersion, UnknownVersion};

use cache::Entry;

use crate::hasher::Hasher;

/// A program in the cache.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Artifact {
    pub path: PathBuf,
    /// Of the program's file, in hexadecimal.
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

/// A cache of programs, and the source that fills it. Any number of tasks and processes may share one cache.
#[derive(Clone, Debug)]
pub struct Artifacts {
    cache: PathBuf,
    source: Source,
}

impl Artifacts {
    pub fn new(cache: PathBuf, source: Source) -> Self {
        Self { cache, source }
    }

    /// Whether the cache holds the program, as it was when last checked.
    pub fn has(&self, program: Program, version: KubernetesVersion, arch: Arch) -> Result<bool, Error> {
        let pin = pins::find(self.source.pins(), program, version, arch)?;
        Ok(Entry::new(&self.cache, pin).untouched(program).is_some())
    }

    /// Returns the program, first downloading or unpacking whatever is missing or damaged.
    ///
    /// `version` matters only for the programs of Kubernetes itself. Safe to cancel.
    pub async fn get(&self, program: Program, version: KubernetesVersion, arch: Arch) -> Result<Artifact, Error> {
        let pin = pins::find(self.source.pins(), program, version, arch)?;
        let entry = Entry::new(&self.cache, pin);
        if let Some(artifact) = entry.untouched(program) {
            return Ok(artifact);
        }

        let entry = entry.lock().await?;
        let (entry, recovered) = blocking(move || entry.recover(program).map(|found| (entry, found))).await?;
        if let Some(artifact) = recovered {
            return Ok(artifact);
        }

        let mut download = entry.begin_download()?;
        self.source.download(entry.pin(), &mut download).await?;
        let origin = self.source.origin(entry.pin());
        blocking(move || {
            entry.accept(download, &origin)?;
            entry.unpack(program)
        })
        .await
    }
}

/// Runs hashing or unpacking off the runtime's threads. The work owns the entry's lock, so it outlives a cancelled
/// caller safely.
async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T, Error> + Send + 'static) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(Error::Interrupted)?
}
