//! The step that puts files on a host from one source.

use super::offer::{CACHE_PORT, Offer};
use crate::artifacts::Artifact;
use crate::claim::Claimed;
use crate::step::{self, Error, Step};

/// Room for a control plane's files, and for most of a second release.
const CACHE_LIMIT_BYTES: u64 = 1 << 30;
/// On a disk with less room than this, the cache keeps nothing that is not installed.
const LEAST_FREE_BYTES: u64 = 1 << 30;

/// A file, and its place on the host.
#[derive(Clone, Copy)]
pub(super) struct Target<'a> {
    pub path: &'a str,
    pub sha256: &'a str,
    /// As its source has it.
    pub length: u64,
}

impl Target<'_> {
    fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or(self.path)
    }

    pub fn is_on(&self, host: &Claimed) -> bool {
        host.has(&stamp_of(self.name()), self.sha256)
    }

    pub fn note_on(&self, host: &Claimed) {
        host.note(&stamp_of(self.name()), self.sha256.into());
    }
}

/// The script describes these.
#[derive(Clone, Copy)]
pub(super) enum Via<'a> {
    Private,
    Gzip,
    Cache,
    Peer(&'a Offer),
}

/// The files share one stream, since sshd is slow to widen a new one.
pub(super) fn step(targets: &[Target], via: Via) -> Step {
    let names = Vec::from_iter(targets.iter().map(Target::name)).join(", ");
    let step = Step::new(format!("upload {names}"), include_str!("../../scripts/transfer/upload.sh"))
        .set_list("paths", targets.iter().map(|target| target.path))
        .set_list("digests", targets.iter().map(|target| target.sha256))
        .set_list("lengths", targets.iter().map(|target| target.length))
        .set("cache_limit", CACHE_LIMIT_BYTES)
        .set("least_free", LEAST_FREE_BYTES)
        .with_time_for(targets.iter().map(|target| target.length).sum());
    match via {
        Via::Private => step.set("source", "private"),
        Via::Gzip => step.set("source", "gzip"),
        Via::Cache => step.set("source", "cache"),
        Via::Peer(Offer { address, token, .. }) => {
            step.set("source", "peer").set("address", address).set("port", CACHE_PORT).set("token", token)
        }
    }
}

/// Whether the step that printed `report` has put this file in place.
pub(super) fn has_placed(report: &str, target: &Target) -> bool {
    step::pairs(report).any(|pair| pair == ("placed", target.sha256))
}

fn stamp_of(file_name: &str) -> String {
    format!("{file_name}.file")
}

impl Claimed {
    /// Whether it is there in any version.
    pub(crate) fn has_file(&self, name: &str) -> bool {
        self.has_any(&stamp_of(name))
    }

    /// For a file that only root may read. It is neither cached nor passed on.
    pub(crate) async fn upload_private(&self, file: &Artifact, path: &str) -> Result<(), Error> {
        let target = Target { path, sha256: &file.sha256, length: file.size };
        if !target.is_on(self) {
            self.run(step(&[target], Via::Private).input_file(&file.path)?).await?;
            target.note_on(self);
        }
        Ok(())
    }
}
