//! What can go wrong on the local machine. Each message is whole: it holds the cause and, where one is known, the remedy.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use ipnet::Ipv4Net;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot {action} {}: {cause}", .path.display())]
    Io { action: &'static str, path: PathBuf, cause: io::Error },

    #[error(transparent)]
    Artifact(#[from] skerry_provision::artifacts::Error),

    #[error(transparent)]
    Certificate(#[from] skerry_provision::pki::Error),

    #[error("cannot tell where your home folder is; set {variable}")]
    NoHome { variable: &'static str },

    #[error("{} exists but Skerry did not make it; set SKERRY_HOME to a folder of Skerry's own", .0.display())]
    ForeignHome(PathBuf),

    #[error("{} has format {version}, which this Skerry cannot read; use the newer Skerry that wrote it", .path.display())]
    NewerHome { path: PathBuf, version: u32 },

    #[error("{} is damaged ({cause}); restore it from a copy, or set SKERRY_HOME to another folder", .path.display())]
    Damaged { path: PathBuf, cause: String },

    #[error("cannot make an SSH key: {0}")]
    SshKey(skerry_provision::transport::keys::Error),

    #[error("process {pid} is still there after SIGKILL; it may be waiting on a disk or a mount, so try again later")]
    Unkillable { pid: i32 },

    #[error("cannot signal process {pid}: {cause}; run this as the user who started it, or with sudo")]
    Signal { pid: i32, cause: nix::Error },

    #[error("the management cluster did not start: {0}")]
    ManagementFailed(String),

    #[error("the API server is not ready after {seconds} s; `skerry down` and `skerry up` start it afresh. {log}")]
    ManagementNotReady { seconds: u64, log: String },

    #[error("`skerry supervise` is not for running by hand; use `skerry up`")]
    SuperviseByHand,

    #[error(
        "cannot listen at {address}: {cause}; give `skerry up --listen` an address of this machine and a free port"
    )]
    Listen { address: SocketAddr, cause: io::Error },

    #[error("cannot listen on any port of 127.0.0.1; check that the loopback interface is up")]
    NoFreePort,

    #[error(
        "{action} needs root, because sandbox hosts are made of namespaces, mounts, cgroups and network interfaces; \
         run this again with sudo"
    )]
    NeedsRoot { action: &'static str },

    #[error("the sandbox needs `{program}`, which is not on PATH; install the package {package}")]
    MissingTool { program: &'static str, package: &'static str },

    #[error("cannot {action}: {output}")]
    Tool { action: &'static str, output: String },

    #[error("{0:?} cannot name a host; use at most 63 lower-case letters, digits and inner hyphens")]
    HostName(String),

    #[error("the sandbox has no host {0:?}; `skerry sandbox add` makes one")]
    NoSuchHost(String),

    #[error("the sandbox host {0} is stopped; start it with `skerry sandbox start {0}`")]
    HostStopped(String),

    #[error("the sandbox host {name} did not boot: {cause}")]
    Boot { name: String, cause: String },

    #[error("{} cannot stand for /sys: it has no folder devices/system/cpu", .0.display())]
    NotSysfs(PathBuf),

    #[error("the sandbox host {0} is running without that --sysfs; stop it with `skerry sandbox stop {0}` first")]
    SysfsChanged(String),

    #[error("the sandbox host {0} is on the other side of the NAT; remove it first, or choose another name")]
    OtherSideOfNat(String),

    #[error("no sandbox host runs behind the NAT; add one with `skerry sandbox add --nat NAME`")]
    NoNat,

    #[error("the sandbox is full at {0} hosts; remove some, or start another under a different SKERRY_HOME")]
    SandboxFull(usize),

    #[error("this machine has routes to all of {0}, where the sandbox takes its subnet; free a /24 of it")]
    NoFreeSubnet(Ipv4Net),

    #[error(
        "the sandbox's subnet {subnet} is now routed to {interface}; take that interface down, or remove the sandbox's \
         hosts and add them again"
    )]
    SubnetTaken { subnet: Ipv4Net, interface: String },

    #[error(
        "the cgroup {} cannot pass on the {controller} controller, which kubelets need; run the sandbox on a machine \
         rather than in a container, with that controller enabled in its kernel", .path.display()
    )]
    NoController { path: PathBuf, controller: &'static str },
}

/// Says what was being done, and to which file, when an I/O error arose.
pub(crate) trait IoContext<T> {
    fn cannot(self, action: &'static str, path: impl AsRef<Path>) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    fn cannot(self, action: &'static str, path: impl AsRef<Path>) -> Result<T> {
        self.map_err(|cause| Error::Io { action, path: path.as_ref().to_owned(), cause })
    }
}

/// The last lines of a log and its path, to end an error message with.
pub(crate) fn log_tail(path: &Path) -> String {
    const LINES: usize = 6;
    const BYTES: u64 = 4096;
    let mut bytes = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(BYTES)))?;
        file.read_to_end(&mut bytes)
    });
    if read.is_err() || bytes.is_empty() {
        return format!("nothing was logged to {}", path.display());
    }
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<_> = text.lines().collect();
    format!("{} ends with:\n  {}", path.display(), lines[lines.len().saturating_sub(LINES)..].join("\n  "))
}
