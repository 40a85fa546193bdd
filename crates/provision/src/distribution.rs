//! One interface to every way of making a host a node. Each step is safe to repeat.

use std::net::Ipv4Addr;

use async_trait::async_trait;
use skerry_api::skerry::Installed;

use crate::artifacts::{Artifact, Binary, Release};
use crate::catalogue::Mirror;
use crate::claim::Claimed;
use crate::transfer::Supply;
use crate::vanilla::{Error, Kit, Node, Secrets};

/// All that a node's state follows from.
pub struct Inputs<'a> {
    pub node: &'a Node,
    pub secrets: &'a Secrets,
    pub release: &'a Release,
    /// Of Skerry.
    pub build: &'a str,
    pub api_servers: &'a [Ipv4Addr],
}

/// A login on a host, with what is needed to make it that node.
pub struct Session {
    pub host: Claimed,
    pub node: Node,
    pub secrets: Secrets,
    pub kit: Kit,
    pub supply: Supply,
    pub api_servers: Vec<Ipv4Addr>,
    pub mirror: Mirror,
}

impl Session {
    /// Uploads those that the host lacks.
    pub(crate) async fn provide(&self, binaries: &[Binary]) -> Result<(), Error> {
        self.supply.deliver(&self.host, &self.kit.placed(binaries).await?).await
    }

    /// Puts the archive of the images at [`IMAGES`](crate::vanilla::IMAGES).
    pub(crate) async fn provide_images(&self) -> Result<(), Error> {
        self.supply.deliver(&self.host, &[self.kit.archive().await?]).await
    }
}

/// What etcd's first member starts from.
pub enum Origin {
    Empty,
    Snapshot(Artifact),
}

/// A host is set up, and later upgraded, by these steps in this order. A worker skips those of the control plane.
#[async_trait]
pub trait Distribution: Sync {
    /// What a host runs once it is set up.
    fn installed(&self, inputs: &Inputs) -> Installed;

    /// Starts nothing that the cluster would see. Returns whether what the cluster may remember of this host, from
    /// before it was reinstalled, would stand in its way.
    async fn prepare(&self, session: &Session, is_first: bool) -> Result<bool, Error>;

    /// Does what only [`join`](Self::join) needs, and may run beside the steps up to that.
    async fn preload(&self, _: &Session) -> Result<(), Error> {
        Ok(())
    }

    /// Starts etcd's first member. Gives the cluster's keys, if the distribution has made its own.
    async fn init(&self, session: &Session, origin: &Origin) -> Result<Option<Secrets>, Error>;

    /// Makes the host a voting member of the etcd that `server` is one of.
    async fn add_member(&self, session: &Session, server: &Session) -> Result<(), Error>;

    /// Starts the API server of a host that is a member.
    async fn start_control_plane(&self, _: &Session) -> Result<(), Error> {
        Ok(())
    }

    /// Once that API server is ready.
    async fn start_controllers(&self, _: &Session) -> Result<(), Error> {
        Ok(())
    }

    /// Starts the kubelet. A worker of a packaged distribution gets its token from `server`.
    async fn join(&self, session: &Session, server: Option<&Session>) -> Result<(), Error>;

    /// Sends what changes without a restart.
    async fn refresh(&self, session: &Session) -> Result<(), Error>;

    /// Takes a host out of etcd, if it is a member. There is a `session` if it answers.
    async fn leave(&self, node: &Node, session: Option<&Session>, server: &Session) -> Result<(), Error>;
}
