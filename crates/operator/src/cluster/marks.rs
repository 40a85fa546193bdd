//! What a Cluster notes on its Hosts, so that a settled one needs no visit.

use std::fmt;
use std::sync::Arc;

use kube::ResourceExt;
use skerry_api::keys::annotation;
use skerry_api::skerry::{Host, Release};
use skerry_reconcile::{Error, Result};

use crate::context::Context;

pub use skerry_api::skerry::{PENDING, PLAIN};

/// A Host's [`annotation::APPLIED`] once it is a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Applied {
    /// Of Kubernetes.
    pub version: String,
    /// When its certificates expire at the earliest, in Unix time.
    pub expiry: i64,
    /// The fingerprint of all that only a restart can change.
    pub services: String,
    /// That of its list of API servers.
    pub api_servers: String,
    /// That of the addresses which it was set up at. Empty if that is not known.
    pub addresses: String,
}

impl Applied {
    pub fn of(host: &Host) -> Option<Self> {
        let parts = Vec::from_iter(host.applied()?.split('/'));
        let [version, expiry, services, api_servers, ref rest @ ..] = parts[..] else { return None };
        Some(Self {
            version: version.into(),
            expiry: expiry.parse().ok()?,
            services: services.into(),
            api_servers: api_servers.into(),
            addresses: rest.concat(),
        })
    }
}

impl fmt::Display for Applied {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}/{}/{}/{}", self.version, self.expiry, self.services, self.api_servers, self.addresses)
    }
}

/// Skerry's own keys among a Host's software. Each has a dot, which no application's name does.
pub mod piece {
    pub const ACCOUNTS: &str = "host.accounts";
    pub const FILES: &str = "host.files";
    pub const IMAGES: &str = "host.images";

    pub fn is_application(key: &str) -> bool {
        !key.contains('.')
    }
}

/// The Host as it is after a visit, unless it has passed to other hands meanwhile.
pub fn latest(context: &Context, host: &Host) -> Result<Arc<Host>> {
    context.hosts.get(None, &host.name_any()).filter(|latest| latest.claim() == host.claim()).ok_or(Error::Conflict)
}

pub async fn mark_applied(context: &Context, host: &Host, fingerprint: &str) -> Result<()> {
    context.hosts.annotate(&*latest(context, host)?, annotation::APPLIED, Some(fingerprint)).await.map(drop)
}

/// Notes that a piece of software is in place, or with `None` that it is gone.
pub async fn mark_software(context: &Context, host: &Host, piece: &str, fingerprint: Option<&str>) -> Result<()> {
    let host = latest(context, host)?;
    let mut software = host.software();
    software.remove(piece);
    software.extend(fingerprint.map(|fingerprint| (piece.into(), fingerprint.into())));
    context.hosts.annotate(&host, annotation::SOFTWARE, Some(&serde_json::to_string(&software)?)).await.map(drop)
}

/// Marks a host to leave. Every departure begins so, whatever its cause.
pub async fn mark_leaving(context: &Context, host: &Host) -> Result<()> {
    context.hosts.annotate(host, annotation::LEAVING, Some("true")).await.map(drop)
}

/// Unless its drain has been called off meanwhile.
pub async fn hand_back(context: &Context, host: &Host) -> Result<()> {
    let host = Some(latest(context, host)?).filter(|host| host.release().is_some()).ok_or(Error::Conflict)?;
    context.hosts.annotate(&host, annotation::RELEASE, Some(Release::Wipe.as_str())).await.map(drop)
}
