//! Where the gateway is, and its key: how other processes than the leader find it and get through it.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;

use async_trait::async_trait;
use k8s_openapi::api::coordination::v1::Lease;
use k8s_openapi::api::core::v1::Secret;
use kube::api::{Patch, PatchParams};
use kube::{Api, Client, ResourceExt};
use serde_json::json;
use skerry_api::keys::{self, FIELD_MANAGER, SYSTEM_NAMESPACE, annotation};
use skerry_api::skerry::Host;
use skerry_provision::transport::{self, DialOut, Route, Stream};
use skerry_reconcile::{Error, Result};
use skerry_tunnel::{Address, Identity, Remote, Token};

use crate::access;
use crate::failure::internal;
use crate::store::Stored;

/// A Lease, since that is what no backup holds: a restored management cluster says for itself where it is.
const LEASE: &str = "skerry-gateway";
pub(super) const IDENTITY: &str = "gateway";

impl Stored for Identity {
    const PREFIX: &str = "skerry-";
    const KEY: &str = "gateway.v1.json";
}

#[derive(Clone, Debug, PartialEq)]
pub struct Whereabouts {
    /// What hosts and kubeconfigs dial.
    pub address: Address,
    /// Where the other replicas reach the one that leads.
    pub leader: SocketAddr,
}

impl Whereabouts {
    /// `None` if no operator has had a gateway here.
    pub async fn read(client: &Client) -> Result<Option<Self>> {
        let lease = Api::<Lease>::namespaced(client.clone(), SYSTEM_NAMESPACE).get_opt(LEASE).await?;
        Ok(lease.and_then(|lease| {
            let address = keys::annotation_of(&lease, annotation::GATEWAY_ADDRESS)?.parse().ok()?;
            Some(Self { address, leader: lease.spec?.holder_identity?.parse().ok()? })
        }))
    }

    pub(super) async fn publish(&self, client: &Client) -> Result<()> {
        if Self::read(client).await?.as_ref() != Some(self) {
            let lease = json!({
                "apiVersion": "coordination.k8s.io/v1",
                "kind": "Lease",
                "metadata": {"name": LEASE, "annotations": {annotation::GATEWAY_ADDRESS: self.address}},
                "spec": {"holderIdentity": self.leader.to_string()},
            });
            let leases = Api::<Lease>::namespaced(client.clone(), SYSTEM_NAMESPACE);
            leases.patch(LEASE, &PatchParams::apply(FIELD_MANAGER).force(), &Patch::Apply(lease)).await?;
        }
        Ok(())
    }
}

pub(super) fn secrets(client: &Client) -> Api<Secret> {
    Api::namespaced(client.clone(), SYSTEM_NAMESPACE)
}

/// Never writes over a Secret of that name.
pub(super) async fn create<T: Stored>(client: &Client, id: &str, value: &T) -> Result<()> {
    let secret =
        json!({"metadata": {"name": T::secret_name(id)}, "stringData": {T::KEY: serde_json::to_string(value)?}});
    match secrets(client).create(&Default::default(), &serde_json::from_value(secret)?).await {
        Err(kube::Error::Api(status)) if status.is_already_exists() => Err(Error::Conflict),
        created => Ok(created.map(drop)?),
    }
}

async fn identity(client: &Client) -> Result<Identity> {
    Identity::read(&secrets(client).get(&Identity::secret_name(IDENTITY)).await?)
}

/// The first invitation makes it. If the operator did, no backup could be restored beside it.
pub async fn ensure_identity(client: &Client) -> Result<Identity> {
    match create(client, IDENTITY, &Identity::generate().map_err(internal)?).await {
        Ok(()) | Err(Error::Conflict) => identity(client).await,
        Err(error) => Err(error),
    }
}

/// The operator's own way to a Host, for another process that may read its keys.
pub async fn route(client: &Client, host: &Host, private_key: String) -> Result<Route> {
    let mut route = access::route(&host.spec, private_key);
    if host.dial_out().is_some() {
        let absent = || Error::failing("NoGateway", "it dials out, and the operator has no gateway; give it one");
        let (whereabouts, identity) = (Whereabouts::read(client).await?.ok_or_else(absent)?, identity(client).await?);
        let remote = Remote::new(whereabouts.address, identity.pin().map_err(internal)?);
        route.dial_out = Some(DialOut { host: host.name_any(), gateway: Arc::new(Caller(remote, identity.token)) });
    }
    Ok(route)
}

struct Caller(Remote, Token);

#[async_trait]
impl transport::Gateway for Caller {
    async fn open(&self, host: &str, port: u16) -> io::Result<Stream> {
        Ok(Box::new(self.0.open(&self.1, host, port).await.map_err(io::Error::other)?))
    }
}
