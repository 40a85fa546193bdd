//! Debian's etcd, which is years newer than conda-forge's.
//!
//! A file leaves Debian's pool when it is superseded, so none is pinned here. This machine's own APT reads the archive's
//! signed index, in a folder of its own and with the machine's proxy settings.

use std::process::Stdio;
use std::time::Duration;

use reqwest::Url;
use tokio::process::Command;

use super::binary::Package;
use super::pins::{Format, Pin};
use super::{Arch, Binary};

/// Stands for the archive, in a pin's path and in a mirror.
pub(super) const FOLDER: &str = "debian/";
/// Its stable release, whose packages get security fixes and change in no other way.
const SUITE: &str = "trixie";
const PACKAGES: [(&str, Binary); 2] = [("etcd-server", Binary::Etcd), ("etcd-client", Binary::Etcdctl)];
const SCRIPT: &str = include_str!("../../scripts/debian-index.sh");
const DEADLINE: Duration = Duration::from_secs(300);

pub(super) fn recognise(path: &str, sha256: &str) -> Option<Pin> {
    let name = path.strip_prefix(FOLDER)?.strip_prefix("pool/main/e/etcd/")?.strip_suffix(".deb")?;
    let [package, version, arch] = Vec::from_iter(name.split('_')).try_into().ok()?;
    let (_, binary) = PACKAGES.into_iter().find(|(name, _)| *name == package)?;
    let is_plain = version.chars().all(|c| c.is_ascii_alphanumeric() || "-.+~".contains(c));
    let version = version.split(['-', '+', '~']).next().filter(|_| is_plain)?.into();
    let (arch, format) = (Arch::from_uname(arch)?, Format::Deb(binary));
    Some(Pin { package: Package::Etcd, version, arch, format, file: path.into(), sha256: sha256.into() })
}

/// The archive that this machine uses.
pub(super) async fn archive() -> Result<Url, String> {
    Url::parse(run(&["address"]).await?.trim()).map_err(|error| error.to_string())
}

/// The present packages, as lines of a pins file.
pub(super) async fn index(arch: Arch) -> Result<String, String> {
    let arch = arch.to_string();
    run(&[["index", SUITE, &arch].as_slice(), &PACKAGES.map(|(name, _)| name)].concat()).await
}

async fn run(arguments: &[&str]) -> Result<String, String> {
    let mut bash = Command::new("bash");
    bash.args(["-c", SCRIPT, "debian-index"]).args(arguments).stdin(Stdio::null()).kill_on_drop(true);
    let output = tokio::time::timeout(DEADLINE, bash.output()).await.map_err(|_| "APT takes too long")?;
    let output = output.map_err(|error| error.to_string())?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(crate::step::tail(&text(&output.stderr))) }
}
