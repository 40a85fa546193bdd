//! The operator's copies of OS images, each in a file that is named for its hash.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use reqwest::Url;
use skerry_api::skerry::{ImageFormat, OsImageSpec};
use tokio::task::spawn_blocking;

use super::header;
use crate::artifacts::{Arch, Artifact, Body};
use crate::hasher::Hasher;

/// So that a source that never ends cannot fill the disk.
const MAX_BYTES: u64 = 64 << 30;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot get the image from its source: {0}")]
    Source(String),
    #[error("the file has the SHA-256 {found}, not {pinned}; if it is meant to have changed, add the image again")]
    Hash { found: String, pinned: String },
    #[error("the file {0}")]
    Format(&'static str),
    #[error("cannot keep the image in {}: {cause}", folder.display())]
    Store { folder: PathBuf, cause: io::Error },
}

pub struct Image {
    pub file: Artifact,
    pub format: ImageFormat,
    pub disk_bytes: u64,
}

#[derive(Clone)]
pub struct ImageStore {
    folder: PathBuf,
}

/// The names that stand for a publisher's latest cloud image, with its address.
pub fn known_images() -> Vec<(String, String)> {
    let arch = Arch::native();
    let debian = [("12", "bookworm"), ("13", "trixie")].map(|(number, name)| {
        let url = format!("https://cloud.debian.org/images/cloud/{name}/latest/debian-{number}-generic-{arch}.qcow2");
        (format!("debian-{number}"), url)
    });
    let ubuntu = [("22.04", "jammy"), ("24.04", "noble"), ("26.04", "resolute")].map(|(number, name)| {
        let file = format!("ubuntu-{number}-server-cloudimg-{arch}.img");
        (format!("ubuntu-{number}"), format!("https://cloud-images.ubuntu.com/releases/{name}/release/{file}"))
    });
    debian.into_iter().chain(ubuntu).collect()
}

impl ImageStore {
    pub fn new(folder: PathBuf) -> Self {
        Self { folder }
    }

    /// The copy, checked. One that is missing or damaged is first made anew.
    pub async fn get(&self, spec: &OsImageSpec) -> Result<Image, Error> {
        let path = self.folder.join(&spec.sha256);
        match spawn_blocking(|| Artifact::of_file(path)).await {
            Ok(Ok(file)) if file.sha256 == spec.sha256 => self.describe(file),
            _ => self.add(&spec.source, Some(&spec.sha256)).await,
        }
    }

    /// Copies an image from a URL or a path. Nothing is kept of one that is refused.
    pub async fn add(&self, source: &str, pinned: Option<&str>) -> Result<Image, Error> {
        let body = match Url::parse(source) {
            Ok(url) => Body::get(url).await,
            Err(_) => Body::open(Path::new(source)).await,
        };
        let mut body = body.map_err(Error::Source)?;
        fs::create_dir_all(&self.folder).map_err(self.failure())?;
        let (mut draft, mut hasher) =
            (tempfile::NamedTempFile::new_in(&self.folder).map_err(self.failure())?, Hasher::default());
        while let Some(chunk) = body.chunk().await.map_err(Error::Source)? {
            hasher.write_all(&chunk).and_then(|()| draft.write_all(&chunk)).map_err(self.failure())?;
            if hasher.size() > MAX_BYTES {
                return Err(Error::Format("is larger than 64 GiB"));
            }
        }
        let (sha256, size) = (hasher.sha256(), hasher.size());
        if let Some(pinned) = pinned.filter(|pinned| **pinned != sha256) {
            return Err(Error::Hash { found: sha256, pinned: pinned.into() });
        }
        let path = self.folder.join(&sha256);
        let mut image = self.describe(Artifact { path: draft.path().into(), sha256, size })?;
        draft.persist(&path).map_err(|error| self.failure()(error.error))?;
        image.file.path = path;
        Ok(image)
    }

    pub fn remove(&self, sha256: &str) -> Result<(), Error> {
        match fs::remove_file(self.folder.join(sha256)) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(self.failure()(error)),
            _ => Ok(()),
        }
    }

    fn describe(&self, file: Artifact) -> Result<Image, Error> {
        let mut start = Vec::new();
        let read = File::open(&file.path).and_then(|opened| opened.take(header::LENGTH as u64).read_to_end(&mut start));
        read.map_err(self.failure())?;
        let (format, disk_bytes) = header::read(&start, file.size).map_err(Error::Format)?;
        Ok(Image { file, format, disk_bytes })
    }

    fn failure(&self) -> impl Fn(io::Error) -> Error {
        |cause| Error::Store { folder: self.folder.clone(), cause }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test]
    async fn a_damaged_copy_is_made_anew_and_only_from_a_source_that_still_has_the_hash() {
        let folder = tempfile::tempdir().unwrap();
        let (store, source) = (ImageStore::new(folder.path().join("store")), folder.path().join("disk.img"));
        let disk = [[0; 510].as_slice(), &[0x55, 0xaa]].concat();
        fs::write(&source, &disk).unwrap();
        let copy = store.add(source.to_str().unwrap(), None).await.unwrap().file;
        let spec = OsImageSpec { source: source.display().to_string(), sha256: copy.sha256 };

        fs::write(&copy.path, "rot").unwrap();
        assert_eq!(fs::read(store.get(&spec).await.unwrap().file.path).unwrap(), disk);
        fs::write(&source, "another").unwrap();
        assert!(store.get(&spec).await.is_ok());
        store.remove(&spec.sha256).unwrap();
        assert!(matches!(store.get(&spec).await, Err(Error::Hash { .. })));
        assert!(matches!(store.add(&spec.source, None).await, Err(Error::Format(_))));
        assert_eq!(fs::read_dir(folder.path().join("store")).unwrap().count(), 0);
    }
}
