//! Answers the gateway's questions from the operator's caches.

use std::io::{self, Write};
use std::sync::Arc;

use async_trait::async_trait;
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use skerry_api::keys::{DEFAULT_SSH_SECRET, SYSTEM_NAMESPACE};
use skerry_api::skerry::{Host, Phase};
use skerry_provision::dialer::Installer;
use skerry_provision::transport::AuthorizedKey;
use skerry_tunnel::{Applicant, Directory, Identity, Io, Refusal, Token};

use super::invitation::Invitation;
use super::join;
use super::whereabouts::IDENTITY;
use crate::access;
use crate::context::Context;
use crate::store::Stored;

pub struct Registry(pub Arc<Context>);

#[async_trait]
impl Directory for Registry {
    fn identity(&self) -> Option<Identity> {
        Identity::load(&self.0, IDENTITY).ok()?
    }

    fn credential_of(&self, host: &str) -> Option<String> {
        self.0.hosts.get(None, host)?.credential().map(Into::into)
    }

    /// Whatever has failed for want of the link is tried again at once.
    fn connected(&self, name: &str) {
        let (context, Some(host)) = (&self.0, self.0.hosts.get(None, name)) else { return };
        if let Some(queue) = context.host_queue.get() {
            queue.push(ObjectRef::from_obj(&*host));
        }
        if let Some((queue, cluster)) =
            context.cluster_queue.get().zip(host.claim().and_then(|it| context.claimant(it)))
        {
            queue.push(ObjectRef::from_obj(&*cluster));
        }
    }

    async fn installer(&self, token: &Token) -> Result<String, Refusal> {
        let invitation = Invitation::find(&self.0, token)?;
        let secret = self.0.secrets.get(Some(SYSTEM_NAMESPACE), DEFAULT_SSH_SECRET);
        let key = secret.as_deref().and_then(access::private_key).and_then(|key| AuthorizedKey::of(&key).ok());
        let (key, pin) = key.zip(self.identity().and_then(|identity| identity.pin().ok())).ok_or_else(|| {
            Refusal::Unavailable(format!("the Secret {SYSTEM_NAMESPACE}/{DEFAULT_SSH_SECRET} holds no key; restore it"))
        })?;
        let (gateway, pin, user) = (invitation.address.as_str(), &pin.to_string(), &invitation.user);
        Ok(Installer { gateway, pin, invitation: token.expose(), user, key: &key }.script())
    }

    fn write_program(&self, output: &mut dyn Write) -> io::Result<()> {
        skerry_provision::image::write_files(output)
    }

    async fn join(&self, invitation: &Token, applicant: Applicant) -> Result<String, Refusal> {
        join::run(&self.0, invitation, applicant).await
    }

    /// The caller is a stranger, so a refusal names no host.
    async fn open_cluster(&self, id: &str) -> Result<Box<dyn Io>, Refusal> {
        let context = &*self.0;
        let mut hosts = context.hosts_of(id);
        // An API server that can be dialled directly is not opened to whoever reaches the gateway.
        hosts.retain(|host| host.is_control_plane() && host.network().is_some());
        hosts.retain(|host| (Phase::Joining..Phase::Releasing).contains(&host.phase()));
        let cluster = context.clusters_by_id.find(id).pop().filter(|_| !hosts.is_empty());
        let port = cluster.and_then(|cluster| Some(cluster.spec.kubernetes.as_ref()?.distribution.api_port()));
        let port = port.ok_or_else(|| Refusal::Denied("no such cluster is behind this gateway".into()))?;

        let is_away = |host: &Host| match host.dial_out() {
            Some(_) => !context.hub.is_connected(&host.name_any()),
            None => !host.is_reachable(),
        };
        hosts.sort_by_cached_key(|host| (is_away(host), host.phase() != Phase::Active));
        for host in hosts {
            let Ok(route) = context.route(&host) else { continue };
            match context.environment.transport.connect(&route, port).await {
                Ok(stream) => return Ok(Box::new(stream)),
                Err(error) => tracing::debug!(host = host.name_any(), %error, "cannot reach the API server"),
            }
        }
        Err(Refusal::Unavailable("no API server of the cluster can be reached; see `skerry status`".into()))
    }
}
