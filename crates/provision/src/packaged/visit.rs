//! The stages of `distributions/stages.sh`, on one host.

use std::net::Ipv4Addr;
use std::time::Duration;

use base64::prelude::*;
use skerry_api::names::spelling;

use super::Node;
use crate::artifacts::Program;
use crate::catalogue::Mirror;
use crate::claim::{self, Claimed};
use crate::image;
use crate::pki::Authority;
use crate::step::{self, Step};
use crate::vanilla::{Error, Kit};

const IMAGES: &str = "/opt/skerry/images.tar";
const DOWNLOAD_DEADLINE: Duration = Duration::from_secs(1200);
/// It may pull images meanwhile.
const START_DEADLINE: Duration = Duration::from_secs(600);
const DEADLINE: Duration = Duration::from_secs(300);

/// A master's leave for hosts to join through it.
pub struct Invitation {
    pub(super) sponsor: Ipv4Addr,
    pub(super) token: String,
}

/// A newcomer is told to [`download`](Self::download), and then to [`found`](Self::found) or [`join`](Self::join).
pub struct Visit<'a> {
    pub host: Claimed,
    pub node: Node,
    pub kit: &'a Kit,
    pub mirror: &'a Mirror,
}

impl Visit<'_> {
    /// Starts nothing that the cluster would see. Returns whether the distribution has been started here before.
    pub async fn download(&self, is_founder: bool) -> Result<bool, Error> {
        let plugins = Program::CNI_PLUGINS.into_iter().filter(|_| self.node.has_fabric);
        self.host.upload(&self.kit.placed(&Vec::from_iter(plugins.chain([Program::Kubectl]))).await?).await?;
        let step = self.node.download(self.kit.version(), self.mirror, is_founder)?;
        Ok(step::pairs(&self.host.run(step).await?).any(|(key, _)| key == "launched"))
    }

    /// Starts the first master. Gives the authority of the cluster's clients, and the certificate of that of its servers.
    pub async fn found(&self) -> Result<(Authority, String), Error> {
        self.host.run(self.node.start(None)?).await?;
        const TASK: &str = "read the cluster's authorities";
        let report = self.host.run(self.node.stage("authorities", TASK, DEADLINE)).await?;
        let pem = |name| {
            let decoded = BASE64_STANDARD.decode(reported(&report, name, TASK)?).ok();
            let text = decoded.and_then(|bytes| String::from_utf8(bytes).ok());
            text.ok_or_else(|| step::Error::Failed { step: TASK.into(), output: format!("its {name} is not in PEM") })
        };
        Ok((Authority::from_pem(pem("client")?, pem("key")?)?, pem("server")?))
    }

    /// On a master that serves.
    pub async fn invite(&self, masters: bool) -> Result<Invitation, Error> {
        let report = self.host.run(self.node.invite(masters)).await?;
        Ok(Invitation { sponsor: self.node.address, token: reported(&report, "token", "make a token")?.into() })
    }

    /// Returns once the host's Node exists and, on a master, its API server is ready.
    pub async fn join(&self, invitation: &Invitation) -> Result<(), Error> {
        Ok(self.host.run(self.node.start(Some(invitation))?).await.map(drop)?)
    }

    /// Gives the distribution's runtime the image that probes run from.
    pub async fn load_images(&self) -> Result<(), Error> {
        self.host.upload(&[(self.kit.archive().await?.clone(), IMAGES.into())]).await?;
        let step = self.node.stage("images", "load images", DEADLINE).set("archive", IMAGES);
        Ok(self.host.run(step.set_list("images", [image::SKERRY])).await.map(drop)?)
    }

    /// On a master that is about to be dismissed.
    pub async fn depart(&self) -> Result<(), Error> {
        Ok(self.host.run(self.node.depart()).await.map(drop)?)
    }

    /// On a master that stays: takes another out of the datastore, if it is there.
    pub async fn dismiss(&self, name: &str, address: Ipv4Addr) -> Result<(), Error> {
        Ok(self.host.run(self.node.dismiss(name, address)).await.map(drop)?)
    }
}

fn reported<'a>(report: &'a str, name: &str, task: &str) -> Result<&'a str, step::Error> {
    let found = step::pairs(report).find(|(key, value)| *key == name && !value.is_empty());
    found.map(|(_, value)| value).ok_or_else(|| step::Error::Failed { step: task.into(), output: format!("no {name}") })
}

impl Node {
    pub(super) fn download(
        &self,
        version: crate::artifacts::KubernetesVersion,
        mirror: &Mirror,
        is_founder: bool,
    ) -> Result<Step, Error> {
        let release = self.installer.release(version);
        Ok(self
            .stage("download", format!("download {} {release}", self.installer.name()), DOWNLOAD_DEADLINE)
            .set("release", release)
            .through(mirror)
            .set("has_fabric", if self.has_fabric { "yes" } else { "" })
            .set("config", self.configuration(is_founder, None)?))
    }

    pub(super) fn start(&self, invitation: Option<&Invitation>) -> Result<Step, Error> {
        let sponsor = invitation.map(|invitation| invitation.sponsor);
        Ok(self
            .stage("start", format!("start {}", self.installer.name()), START_DEADLINE)
            .set("config", self.configuration(sponsor.is_none(), sponsor)?)
            .set("service_route", include_str!("../../distributions/service-route.sh"))
            .set_list("kubelet_flags", self.kubelet_flags())
            .set("sponsor", sponsor.map(|address| address.to_string()).unwrap_or_default())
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
