//! What a gateway asks of whoever keeps the Hosts and the invitations.

use std::io::{self, Write};
use std::net::Ipv4Addr;

use async_trait::async_trait;
use serde::{Deserialize, Serialize};

use crate::{Identity, Io, Token};

/// What a machine says of itself when it joins. None of it is checked yet.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Applicant {
    pub hostname: String,
    pub machine_id: String,
    /// On its own network.
    pub address: Ipv4Addr,
    /// Tells that network from others with the same addresses.
    pub network: String,
    pub ssh_port: u16,
    pub host_key: String,
    /// The machine makes its own credential.
    pub credential_sha256: String,
}

/// Its text goes to the caller.
#[derive(Debug, thiserror::Error)]
pub enum Refusal {
    /// Asking again will not help.
    #[error("{0}")]
    Denied(String),
    #[error("{0}")]
    Unavailable(String),
}

#[async_trait]
pub trait Directory: Send + Sync + 'static {
    /// Absent until the first invitation.
    fn identity(&self) -> Option<Identity>;

    /// The SHA-256 of that host's credential.
    fn credential_of(&self, host: &str) -> Option<String>;

    fn connected(&self, host: &str);

    /// The script that joins a machine, if the invitation holds. This does not use it up.
    async fn installer(&self, invitation: &Token) -> Result<String, Refusal>;

    /// Writes the archive that the installer unpacks. It may block.
    fn write_program(&self, output: &mut dyn Write) -> io::Result<()>;

    /// Uses the invitation up, and gives the new host's name.
    async fn join(&self, invitation: &Token, applicant: Applicant) -> Result<String, Refusal>;

    /// Connects to one of the cluster's API servers.
    async fn open_cluster(&self, id: &str) -> Result<Box<dyn Io>, Refusal>;
}
