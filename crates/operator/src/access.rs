//! From a Host object to a login on its machine.

use std::sync::Arc;

use async_trait::async_trait;
use k8s_openapi::api::core::v1::Secret;
use kube::ResourceExt;
use skerry_api::keys::{DEFAULT_SSH_SECRET, SSH_SECRET_KEY, SYSTEM_NAMESPACE};
use skerry_api::skerry::{DEFAULT_SSH_PORT, Host, HostSpec};
use skerry_provision::step::Machine;
use skerry_provision::transport::{DialOut, Endpoint, Gateway, Route, Stream};
use skerry_reconcile::{Error, Result};

use crate::context::Context;
use crate::failure::ssh_error;

pub const DEFAULT_LOGIN: &str = "root";
/// The reason of a Host whose SSH key has no Secret.
pub const NO_KEY: &str = "NoKey";

/// Without the way through the gateway, for a host that dials out.
pub fn route(spec: &HostSpec, private_key: String) -> Route {
    let endpoint = |address: &str, port: Option<u16>, user: &str, host_key: &Option<String>| Endpoint {
        address: address.into(),
        port: port.unwrap_or(DEFAULT_SSH_PORT),
        user: user.into(),
        host_key: host_key.clone(),
    };
    let ssh = &spec.ssh;
    Route {
        host: endpoint(&spec.address, ssh.port, ssh.user.as_deref().unwrap_or(DEFAULT_LOGIN), &ssh.host_key),
        bastion: ssh.bastion.as_ref().map(|via| endpoint(&via.address, via.port, &via.user, &via.host_key)),
        dial_out: None,
        private_key,
    }
}

pub fn secret_name(host: &Host) -> &str {
    host.spec.ssh.secret_ref.as_ref().map_or(DEFAULT_SSH_SECRET, |secret| &secret.name)
}

pub fn private_key(secret: &Secret) -> Option<String> {
    Some(String::from_utf8_lossy(&secret.data.as_ref()?.get(SSH_SECRET_KEY)?.0).into_owned())
}

/// The gateway in this very process.
struct Own(skerry_tunnel::Hub);

#[async_trait]
impl Gateway for Own {
    async fn open(&self, host: &str, port: u16) -> std::io::Result<Stream> {
        Ok(Box::new(self.0.open(host, port).await?))
    }
}

impl Context {
    pub fn route(&self, host: &Host) -> Result<Route> {
        let name = secret_name(host);
        let secret = self.secrets.get(Some(SYSTEM_NAMESPACE), name);
        let key = secret.as_deref().and_then(private_key).ok_or_else(|| {
            let remedy = "create it, or register the machine with `skerry host add`";
            Error::stalled(
                NO_KEY,
                format!("there is no Secret {SYSTEM_NAMESPACE}/{name} with {SSH_SECRET_KEY}; {remedy}"),
            )
        })?;
        let dial_out =
            host.dial_out().map(|_| DialOut { host: host.name_any(), gateway: Arc::new(Own(self.hub.clone())) });
        Ok(Route { dial_out, ..route(&host.spec, key) })
    }

    pub async fn login(&self, host: &Host) -> Result<Machine> {
        let route = self.route(host)?;
        let session = self.environment.transport.dial(&route).await.map_err(ssh_error)?;
        Ok(Machine::new(session.shell, &route.host.user))
    }
}
