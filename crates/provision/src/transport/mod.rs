//! How Skerry reaches a machine. A [`Transport`] runs a command, sends a file (as a command's input) and connects to a
//! port.
//!
//! [`Client`] does this over SSH. The traits let tests, and the user's own `ssh`, stand in for it.

mod authorized_key;
mod dial_out;
pub mod keys;
mod process;
mod reuse;
mod ssh;

use std::fmt;
use std::net::SocketAddr;
use std::pin::Pin;

use async_trait::async_trait;
pub use authorized_key::{AuthorizedKey, Revocation};
pub use dial_out::{DialOut, Gateway};
pub use process::Process;
use skerry_api::skerry::DEFAULT_SSH_PORT;
pub use ssh::Client;
use tokio::io::{AsyncBufRead, AsyncRead, AsyncWrite};

/// An SSH server and the login there.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    pub address: String,
    pub port: u16,
    pub user: String,
    /// In OpenSSH's one-line form. If absent, any key is accepted, and the caller should pin it.
    pub host_key: Option<String>,
}

impl fmt::Display for Endpoint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{}", self.user, self.address)?;
        if self.port == DEFAULT_SSH_PORT { Ok(()) } else { write!(f, ":{}", self.port) }
    }
}

/// Everything needed to log in.
#[derive(Clone, PartialEq, Eq)]
pub struct Route {
    pub host: Endpoint,
    pub bastion: Option<Endpoint>,
    pub dial_out: Option<DialOut>,
    /// In OpenSSH's or PEM form.
    pub private_key: String,
}

impl Route {
    pub fn to_bastion(&self) -> Option<Self> {
        Some(Self { host: self.bastion.clone()?, bastion: None, dial_out: None, private_key: self.private_key.clone() })
    }
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot reach {endpoint}: {cause}; check that the machine is on, and that sshd listens at that address")]
    Unreachable { endpoint: String, cause: String },
    #[error(
        "cannot reach {host}, which dials out: {cause}; check that it is on, and `journalctl -u dial-skerry` there"
    )]
    NoLink { host: String, cause: String },
    #[error(
        "{endpoint} refused Skerry's key; run `skerry host add {endpoint}` to install it, or name the right key in spec.ssh.secretRef"
    )]
    KeyRefused { endpoint: String },
    #[error(
        "{endpoint} did not present its pinned host key; if the machine was reinstalled, \
         remove the hostKey from the Host's spec.ssh to accept the new one"
    )]
    HostKeyChanged { endpoint: String },
    #[error("the pinned host key of {endpoint} is unreadable; write it as in known_hosts: ssh-ed25519 AAAA…")]
    BadHostKey { endpoint: String },
    #[error("the private key is unreadable ({0}); give an OpenSSH or PEM key without a passphrase")]
    BadPrivateKey(String),
    #[error("the connection was lost: {0}")]
    Lost(String),
}

/// What a command left. Each stream keeps only its end if it was long.
#[derive(Debug, Default)]
pub struct Output {
    /// Absent if a signal ended the command.
    pub status: Option<u32>,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

pub type Input = Pin<Box<dyn AsyncBufRead + Send>>;

pub trait Io: AsyncRead + AsyncWrite + Unpin + Send {}

impl<T: AsyncRead + AsyncWrite + Unpin + Send> Io for T {}

/// A connection to a port.
pub type Stream = Box<dyn Io>;

/// A login on one machine. Commands may run side by side.
#[async_trait]
pub trait Shell: Send + Sync {
    async fn exec(&self, command: &str, input: Input) -> Result<Output, Error>;
}

pub struct Session {
    pub shell: Box<dyn Shell>,
    /// The keys that the servers presented.
    pub host_key: String,
    pub bastion_key: Option<String>,
}

/// A port on loopback that leads to a port behind another machine, for as long as this lives.
pub struct Tunnel {
    pub local: SocketAddr,
    task: tokio::task::AbortHandle,
}

impl Drop for Tunnel {
    fn drop(&mut self) {
        self.task.abort();
    }
}

#[async_trait]
pub trait Transport: Send + Sync {
    async fn dial(&self, route: &Route) -> Result<Session, Error>;

    /// Forwards to an address and port as the route's host reaches them.
    async fn forward(&self, route: &Route, address: &str, port: u16) -> Result<Tunnel, Error>;

    /// Connects to `port` on the route's host. A stand-in that has no ports need not.
    async fn connect(&self, route: &Route, _port: u16) -> Result<Stream, Error> {
        Err(Error::Unreachable { endpoint: route.host.to_string(), cause: "it has no ports".into() })
    }

    /// Forwards to `port` on the route's host. `None` where the port can be dialled directly.
    async fn tunnel(&self, route: &Route, port: u16) -> Result<Option<Tunnel>, Error> {
        if let Some(dial_out) = &route.dial_out {
            return dial_out.tunnel(port).await.map(Some).map_err(|error| Error::Lost(error.to_string()));
        }
        let Some(to_bastion) = route.to_bastion() else { return Ok(None) };
        self.forward(&to_bastion, &route.host.address, port).await.map(Some)
    }
}
