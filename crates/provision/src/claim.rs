//! A machine held by one cluster. The claim's id is written on the machine, and every step checks it first, so that a
//! stale backup or a second operator stalls instead of overwriting someone's work.

use std::collections::BTreeMap;
use std::io::Write;
use std::net::IpAddr;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use sha2::{Digest, Sha256};
use skerry_api::names::hex;
use skerry_api::volumes::SET_ASIDE;

use crate::step::{self, Error, Machine, Step};
use crate::tarball;
use crate::transfer::FileId;

const RELEASE_DEADLINE: Duration = Duration::from_secs(600);
/// Within what is kept of a command's output.
const CHUNK_BYTES: u64 = 1 << 20;

/// What sets one machine apart from an ordinary server.
#[derive(Clone, Debug, Default)]
pub struct Quirks {
    /// It shares its kernel and its disk with others.
    pub container: bool,
    /// The limit on open files, where root cannot raise limits.
    pub file_limit: Option<u64>,
    pub memory_bytes: u64,
    /// A resolv.conf that pods can use.
    pub resolv_conf: Option<String>,
    /// Where there is none: the resolver that the machine itself asks, such as dnsmasq or Unbound on its loopback.
    pub own_resolver: Option<IpAddr>,
    /// The domains that it searches then.
    pub search_domains: String,
}

pub struct Claimed {
    machine: Machine,
    id: String,
    /// The fingerprint of each piece that was in place when the SSH session began, and of each that it has put there
    /// since.
    stamps: Mutex<BTreeMap<String, String>>,
    /// What its cache held when the session began.
    pub(crate) cached: Vec<FileId>,
    pub quirks: Quirks,
}

impl Claimed {
    /// Claims the machine for the cluster `id`, or confirms that it is that cluster's.
    pub async fn take(machine: Machine, id: &str) -> Result<Self, Error> {
        let step = Step::new("claim the machine", include_str!("../scripts/claim.sh")).set("claim", id);
        let (mut stamps, mut quirks) = (BTreeMap::new(), Quirks::default());
        let report = machine.run(step).await?;
        for (key, value) in step::pairs(&report) {
            match key {
                "stamp" => stamps.extend(value.split_once(' ').map(|(piece, print)| (piece.into(), print.into()))),
                "container" => quirks.container = true,
                "file_limit" => quirks.file_limit = value.parse().ok(),
                "memory_kib" => quirks.memory_bytes = value.parse::<u64>().unwrap_or_default().saturating_mul(1024),
                "resolver" => quirks.own_resolver = quirks.own_resolver.or(value.parse().ok()),
                "search" => quirks.search_domains = value.into(),
                "resolv_conf" => quirks.resolv_conf = Some(value.into()),
                _ => {}
            }
        }
        Ok(Self { machine, id: id.into(), stamps: Mutex::new(stamps), cached: FileId::reported(&report), quirks })
    }

    /// Runs a script, which must begin with `require_claim "$claim"`.
    pub async fn run(&self, step: Step) -> Result<String, Error> {
        self.machine.run(step.set("claim", &self.id)).await
    }

    /// Copies a file of at most `limit` bytes.
    pub async fn download(&self, path: &str, limit: u64, copy: &mut (impl Write + Send)) -> Result<(), Error> {
        let task = format!("read {path}");
        let step = || Step::new(&task, include_str!("../scripts/download.sh")).set("claim", &self.id).set("path", path);
        let failed = |output: &str| Error::Failed { step: task.clone(), output: output.into() };
        let report = self.machine.run(step().set("chunk", "")).await?;
        let fact = |name| step::pairs(&report).find(|(key, _)| *key == name).map_or("", |(_, value)| value);
        let size = fact("size").parse::<u64>().ok().filter(|size| *size <= limit);
        let size = size.ok_or_else(|| failed(&format!("it is larger than {} KiB", limit >> 10)))?;
        let mut hasher = Sha256::new();
        for chunk in 0..size.div_ceil(CHUNK_BYTES) {
            let printed =
                self.machine.run_for_bytes(step().set("chunk", chunk).set("chunk_bytes", CHUNK_BYTES)).await?;
            // A login's greeting may come first.
            let length = CHUNK_BYTES.min(size - chunk * CHUNK_BYTES) as usize;
            let piece = &printed[printed.len().saturating_sub(length)..];
            hasher.update(piece);
            copy.write_all(piece).map_err(|error| failed(&format!("cannot keep the copy: {error}")))?;
        }
        if hex(&hasher.finalize()) == fact("sha256") { Ok(()) } else { Err(failed("it changed meanwhile")) }
    }

    /// Writes files, each a path and its content, that everyone there may read.
    pub async fn send(
        &self,
        task: &str,
        files: impl IntoIterator<Item = (String, impl AsRef<[u8]>)>,
    ) -> Result<(), Error> {
        self.send_with_modes(task, Vec::from_iter(files.into_iter().map(|(path, content)| (path, 0o644, content))))
            .await
    }

    pub(crate) async fn send_with_modes(
        &self,
        task: &str,
        files: Vec<(String, u32, impl AsRef<[u8]>)>,
    ) -> Result<(), Error> {
        self.run_with_files(task, Step::new(task, include_str!("../scripts/receive.sh")), files).await
    }

    /// The step's input is an archive of the files, each a path, a mode and its content.
    pub(crate) async fn run_with_files(
        &self,
        task: &str,
        step: Step,
        files: Vec<(String, u32, impl AsRef<[u8]>)>,
    ) -> Result<(), Error> {
        let mut archive = tar::Builder::new(vec![]);
        let packed = files.into_iter().try_for_each(|(path, mode, content)| {
            tarball::append(&mut archive, &path, mode, content.as_ref().len() as u64, content.as_ref())
        });
        let packed = packed.and_then(|()| archive.into_inner());
        let packed = packed.map_err(|error| Error::Failed { step: task.into(), output: error.to_string() })?;
        self.run(step.input_bytes(packed)).await.map(drop)
    }

    pub fn has(&self, piece: &str, fingerprint: &str) -> bool {
        self.stamps().get(piece).is_some_and(|stamp| stamp == fingerprint)
    }

    /// Whether it is there in any version.
    pub(crate) fn has_any(&self, piece: &str) -> bool {
        self.stamps().contains_key(piece)
    }

    /// For what a step has stamped, so that the rest of the SSH session does not do it again.
    pub(crate) fn note(&self, piece: &str, fingerprint: String) {
        self.stamps().insert(piece.into(), fingerprint);
    }

    fn stamps(&self) -> MutexGuard<'_, BTreeMap<String, String>> {
        self.stamps.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What a release does with the folders of local volumes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Volumes {
    Erase,
    /// Moves them to [`SET_ASIDE`].
    SetAside,
}

/// Undoes all that was done to the machine for the cluster `id`. A machine that carries another claim is left alone.
pub async fn release(machine: &Machine, id: &str, volumes: Volumes) -> Result<(), Error> {
    let step = undoing("clean the machine", include_str!("../scripts/release.sh")).set("claim", id);
    machine.run(step.set("keeps_volumes", volumes == Volumes::SetAside).set("set_aside", SET_ASIDE)).await.map(drop)
}

/// Erases the volumes that a release has set aside.
pub async fn erase_set_aside(machine: &Machine) -> Result<(), Error> {
    let step = undoing("erase the volumes that were set aside", include_str!("../scripts/erase-set-aside.sh"));
    machine.run(step.set("set_aside", SET_ASIDE)).await.map(drop)
}

/// A step that may use the functions of `undo.sh`.
pub(crate) fn undoing(name: impl Into<String>, script: &'static str) -> Step {
    Step::new(name, script)
        .using(include_str!("../scripts/undo.sh"))
        .set("route_protocol", skerry_api::keys::ROUTE_PROTOCOL)
        .deadline(RELEASE_DEADLINE)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Runs the claim's script with `root` in place of `/`. Gives what it printed, or its complaint.
    fn claim(root: &std::path::Path, id: &str) -> Result<String, String> {
        let places = r#"claim=$2 claim_file=$1$claim_file state=$1$state"#;
        let script = [crate::prelude::WHOLE, places, include_str!("../scripts/claim.sh")].join("\n");
        let output =
            std::process::Command::new("bash").args(["-c", &script, "claim"]).arg(root).arg(id).output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
    }

    #[test]
    fn a_stored_host_opens_for_its_own_cluster_and_for_no_older_release() {
        let root = skerry_testing::copy_of_fixture("host-v1");
        let id = String::from_utf8(skerry_testing::fixture("host-v1/etc/skerry/claim")).unwrap();
        let report = claim(root.path(), id.trim()).unwrap();
        assert!(step::pairs(&report).any(|(key, value)| key == "stamp" && value.starts_with("kubelet ")), "{report}");
        assert!(claim(root.path(), "another").unwrap_err().contains("not another"));
        std::fs::write(root.path().join("var/lib/skerry/format"), "2\n").unwrap();
        assert!(claim(root.path(), id.trim()).unwrap_err().contains("a newer Skerry"));
    }
}
