//! The stages of `distributions/stages.sh`, on one host.

use std::net::Ipv4Addr;
use std::time::Duration;

use async_trait::async_trait;
use base64::prelude::*;
use skerry_api::names::spelling;
use skerry_api::skerry::Installed;

use super::{Installer, Node};
use crate::artifacts::{Binary, KubernetesVersion};
use crate::catalogue::Mirror;
use crate::distribution::{Distribution, Inputs, Origin, Session};
use crate::pki::Ca;
use crate::step::{self, Step};
use crate::vanilla::{self, Error, IMAGES, Secrets, fingerprint};
use crate::{claim, image};

const DOWNLOAD_DEADLINE: Duration = Duration::from_secs(1200);
/// It may pull images meanwhile.
const START_DEADLINE: Duration = Duration::from_secs(600);
const DEADLINE: Duration = Duration::from_secs(300);

/// Lets a host join through a control-plane host.
pub(super) struct Invitation {
    pub server: Ipv4Addr,
    pub token: String,
}

#[async_trait]
impl Distribution for Installer {
    /// The distribution sees to its own certificates, and to the way to its API servers.
    fn installed(&self, inputs: &Inputs) -> Installed {
        Installed {
            version: self.version(inputs.release.kubernetes),
            revision: fingerprint(&self.node(inputs.node)),
            settings: inputs.build.into(),
            ..Installed::default()
        }
    }

    async fn prepare(&self, session: &Session, is_first: bool) -> Result<bool, Error> {
        let Session { host, node, kit, mirror, .. } = session;
        let plugins = Binary::CNI_PLUGINS.into_iter().filter(|_| node.has_custom_cni);
        session.provide(&Vec::from_iter(plugins.chain([Binary::Kubectl]))).await?;
        let report = host.run(self.node(node).download(kit.version(), mirror, is_first)?).await?;
        Ok(step::pairs(&report).all(|(key, _)| key != "launched"))
    }

    async fn init(&self, Session { host, node, secrets, .. }: &Session, _: &Origin) -> Result<Option<Secrets>, Error> {
        const TASK: &str = "read the cluster's CAs";
        let node = self.node(node);
        host.run(node.start(None)?).await?;
        let report = host.run(node.stage("cas", TASK, DEADLINE)).await?;
        let pem = |name| {
            let decoded = BASE64_STANDARD.decode(reported(&report, name, TASK)?).ok();
            let text = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
            text.ok_or_else(|| step::Error::Failed { step: TASK.into(), output: format!("its {name} is not in PEM") })
        };
        Ok(Some(secrets.adopting(Ca::from_pem(pem("client")?, pem("key")?)?, pem("server")?)?))
    }

    /// Returns once the host's Node exists and, on a control-plane host, its API server is ready.
    async fn add_member(&self, session: &Session, server: &Session) -> Result<(), Error> {
        let node = self.node(&session.node);
        let report = server.host.run(self.node(&server.node).invite(node.is_master)).await?;
        let invitation =
            Invitation { server: server.node.address, token: reported(&report, "token", "make a token")?.into() };
        Ok(session.host.run(node.start(Some(&invitation))?).await.map(drop)?)
    }

    async fn join(&self, session: &Session, server: Option<&Session>) -> Result<(), Error> {
        if let Some(server) = server {
            self.add_member(session, server).await?;
        }
        self.refresh(session).await
    }

    /// Gives the distribution's runtime the image that probes run from.
    async fn refresh(&self, session @ Session { host, node, .. }: &Session) -> Result<(), Error> {
        session.provide_images().await?;
        let step = self.node(node).stage("images", "load images", DEADLINE).set("archive", IMAGES);
        Ok(host.run(step.set_list("images", [image::SKERRY])).await.map(drop)?)
    }

    async fn leave(&self, node: &vanilla::Node, session: Option<&Session>, server: &Session) -> Result<(), Error> {
        if let Some(session) = session {
            session.host.run(self.node(node).depart()).await?;
        }
        Ok(server.host.run(self.node(&server.node).dismiss(&node.name, node.address)).await.map(drop)?)
    }
}

fn reported<'a>(report: &'a str, name: &str, task: &str) -> Result<&'a str, step::Error> {
    let found = step::pairs(report).find(|(key, value)| *key == name && !value.is_empty());
    found.map(|(_, value)| value).ok_or_else(|| step::Error::Failed { step: task.into(), output: format!("no {name}") })
}

impl Node {
    pub(super) fn download(
        &self,
        version: KubernetesVersion,
        mirror: &Mirror,
        is_bootstrap: bool,
    ) -> Result<Step, Error> {
        let release = self.installer.release(version);
        Ok(self
            .stage("download", format!("download {} {release}", self.installer.name()), DOWNLOAD_DEADLINE)
            .set("release", release)
            .through(mirror)
            .set("has_custom_cni", if self.has_custom_cni { "yes" } else { "" })
            .set("config", self.configuration(is_bootstrap, None)?))
    }

    pub(super) fn start(&self, invitation: Option<&Invitation>) -> Result<Step, Error> {
        let join_server = invitation.map(|invitation| invitation.server);
        Ok(self
            .stage("start", format!("start {}", self.installer.name()), START_DEADLINE)
            .set("config", self.configuration(join_server.is_none(), join_server)?)
            .set("service_route", include_str!("../../distributions/service-route.sh"))
            .set_list("kubelet_flags", self.kubelet_flags())
            .set("join_server", join_server.map(|address| address.to_string()).unwrap_or_default())
            .set("token", invitation.map_or("", |invitation| &invitation.token)))
    }

    pub(super) fn invite(&self, masters: bool) -> Step {
        self.stage("invite", "make a token", DEADLINE).set("invited", role(masters))
    }

    pub(super) fn depart(&self) -> Step {
        self.stage("depart", "leave the cluster", DEADLINE)
    }

    pub(super) fn dismiss(&self, name: &str, address: Ipv4Addr) -> Step {
        let task = format!("take {name} out of the datastore");
        self.stage("dismiss", task, DEADLINE).set("leaver", name).set("leaver_address", address)
    }

    fn stage(&self, stage: &str, task: impl Into<String>, deadline: Duration) -> Step {
        claim::undoing(task, self.installer.script())
            .deadline(deadline)
            .set("stage", stage)
            .set("deadline", deadline.as_secs())
            .set("distribution", spelling(&self.installer))
            .set("node", &self.name)
            .set("node_address", self.address)
            .set("role", role(self.is_master))
            .set("pods", self.ranges.pods())
            .set("services", self.ranges.services())
    }
}

fn role(is_master: bool) -> &'static str {
    if is_master { "master" } else { "worker" }
}
