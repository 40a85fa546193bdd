//! The way into a built cluster for another process than the operator's: by its record, never its published kubeconfig.

use futures::FutureExt;
use futures::future::select_ok;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use skerry_api::keys::{self, SYSTEM_NAMESPACE};
use skerry_api::skerry::{CONTROL_PLANE, Cluster, Host};
use skerry_provision::transport::Transport;
use skerry_reconcile::{Error, Result};

use super::api::ClusterApi;
use crate::access::{private_key, secret_name};
use crate::failure::ssh_error;
use crate::model::{Built, Record};
use crate::store::Stored;

/// Behind a bastion or a NAT, its client works only for as long as this lives.
pub struct Connection(pub(crate) ClusterApi);

impl Connection {
    /// Takes the first of the cluster's API servers to say that it is ready.
    pub async fn open(management: &Client, transport: &dyn Transport, namespace: &str, name: &str) -> Result<Self> {
        let not_built = || Error::failing("NotBuilt", "its control plane has yet to be built");
        let cluster = Api::<Cluster>::namespaced(management.clone(), namespace).get(name).await?;
        let id = keys::id_of(&cluster).ok_or_else(not_built)?;
        let record = system(management).get_opt(&Record::secret_name(id)).await?.ok_or_else(not_built)?;
        let built = Record::read(&record)?.kubernetes.ok_or_else(not_built)?;

        let mut attempts = vec![];
        for member in cluster.status.map(|status| status.hosts).unwrap_or_default() {
            if member.pool == CONTROL_PLANE {
                attempts.push(Self::at(management, transport, member.name, &built).boxed());
            }
        }
        if attempts.is_empty() {
            return Err(not_built());
        }
        Ok(select_ok(attempts).await?.0)
    }

    async fn at(management: &Client, transport: &dyn Transport, host: String, built: &Built) -> Result<Self> {
        let host = Api::<Host>::all(management.clone()).get(&host).await?;
        let mut tunnel = None;
        if host.network().is_some() {
            let secret = system(management).get(secret_name(&host)).await?;
            let route = crate::gateway::route(management, &host, private_key(&secret).unwrap_or_default()).await?;
            tunnel = transport.tunnel(&route, built.distribution.api_port()).await.map_err(ssh_error)?;
        }
        let api = ClusterApi::through(tunnel, &host, built).await?;
        api.check_ready().await?;
        Ok(Self(api))
    }

    pub fn client(&self) -> Client {
        self.0.client()
    }
}

fn system(management: &Client) -> Api<Secret> {
    Api::namespaced(management.clone(), SYSTEM_NAMESPACE)
}
