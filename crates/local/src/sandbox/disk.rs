//! A host's disk: its changes to the image, and its own `/var`.

use std::fs::DirBuilder;
use std::net::Ipv4Addr;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use skerry_provision::transport::keys;

use super::{state, tool};
use crate::error::{Error, IoContext, Result};
use crate::home::{self, Home};
use crate::owner::Owner;
use crate::process::Process;

const SCRIPT: &str = include_str!("make-disk.sh");

pub(super) fn folder(home: &Home, name: &str) -> PathBuf {
    state::folder(home).join("hosts").join(name)
}

/// Makes a fresh disk, and returns the public key of its sshd.
pub(super) fn create(folder: &Path, image: &Path, name: &str, address: Ipv4Addr) -> Result<String> {
    home::remove(folder)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder).cannot("create", folder)?;
    let machine_id = format!("{:032x}", rand::random::<u128>());
    let mut script = tool::script("make-disk", SCRIPT)?;
    script.current_dir(folder).arg(image).args([name, &address.to_string(), &machine_id]);
    tool::run("make the host's disk", &mut script)?;

    let key = keys::generate().map_err(Error::SshKey)?;
    let path = folder.join("upper/etc/ssh/ssh_host_ed25519_key");
    Owner::this_process().write(&path, key.as_bytes()).cannot("write", path)?;
    keys::public_half(&key).map_err(Error::SshKey)
}

/// Lets a key log in as root on a running host.
pub(super) fn authorize(init: &Process, key: &str) -> Result<()> {
    const APPEND: &str = r#"umask 077 && mkdir -p ~/.ssh && cd ~/.ssh &&
        { grep -qsxF -- "$1" authorized_keys || printf '\n%s\n' "$1" >>authorized_keys; }"#;
    tool::run("authorise the key", tool::enter(init)?.args(["sh", "-c", APPEND, "authorize", key.trim()])).map(drop)
}

/// Returns the full path of a folder that can stand for `/sys`.
pub(super) fn check_sysfs(folder: &Path) -> Result<PathBuf> {
    let full = folder.canonicalize().ok().filter(|full| full.join("devices/system/cpu").is_dir());
    full.ok_or_else(|| Error::NotSysfs(folder.to_owned()))
}
