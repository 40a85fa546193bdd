//! A control-plane host's etcd, driven through `etcdctl` on that host. It listens for clients only on loopback.

use std::io::Write;
use std::net::Ipv4Addr;
use std::time::Duration;

use serde::Deserialize;
use skerry_fleet::plan::{EtcdHealth, EtcdMember};

use super::service::path_of;
use crate::artifacts::{Artifact, Binary};
use crate::claim::Claimed;
use crate::step::{self, Error, Step};

/// The last snapshot that the host took, and one that is sent to it.
const SAVED: &str = "/var/lib/skerry/etcd/snapshot.db.gz";
const SENT: &str = "/var/lib/skerry/etcd/restore.db.gz";
/// etcd's own default limit, before compression.
const MAX_SNAPSHOT: u64 = 2 << 30;
const DEADLINE: Duration = Duration::from_secs(600);

/// Each restore starts a new epoch. The data of the last stays where it was.
pub(super) fn data_dir(epoch: u32) -> String {
    format!("/var/lib/skerry/etcd/{epoch}")
}

pub(super) fn peer_url(address: Ipv4Addr) -> String {
    format!("https://{address}:2380")
}

pub struct EtcdHost<'a> {
    pub host: &'a Claimed,
    pub epoch: u32,
}

#[derive(Deserialize)]
struct Listing {
    members: Vec<Listed>,
}

#[derive(Deserialize)]
struct Listed {
    #[serde(rename = "ID")]
    id: u64,
    #[serde(default)]
    name: String,
    #[serde(rename = "peerURLs")]
    peer_urls: Vec<String>,
    #[serde(default, rename = "isLearner")]
    is_learner: bool,
}

impl EtcdHost<'_> {
    fn step(&self, name: &str, action: &str) -> Step {
        let step = Step::new(name, include_str!("../../scripts/etcd.sh")).deadline(DEADLINE);
        step.set("action", action).set("data", data_dir(self.epoch))
    }

    async fn run(&self, step: Step) -> Result<(), Error> {
        self.host.run(step).await.map(drop)
    }

    /// With the members, if it is healthy.
    pub async fn observe(&self) -> Result<(EtcdHealth, Vec<EtcdMember>), Error> {
        let output = self.host.run(self.step("ask etcd", "observe").deadline(Duration::from_secs(30))).await?;
        let fact = |name| step::pairs(&output).find(|(key, _)| *key == name).map(|(_, value)| value);
        let member = |Listed { id, name, peer_urls, is_learner }| {
            let address = peer_urls.first()?.strip_prefix("https://")?.split(':').next()?.parse().ok()?;
            Some(EtcdMember { id, name, address, is_learner })
        };
        let listing = fact("members").and_then(|text| serde_json::from_str::<Listing>(text).ok());
        Ok(match listing.and_then(|listing| listing.members.into_iter().map(member).collect()) {
            Some(members) => (EtcdHealth::Healthy, members),
            None if fact("data").is_some() => (EtcdHealth::Down, vec![]),
            None => (EtcdHealth::NoData, vec![]),
        })
    }

    /// Readies it to start as the only member: empty, or from a snapshot by a binary that is there. One that has data
    /// keeps it.
    pub(super) async fn found(
        &self,
        name: &str,
        address: Ipv4Addr,
        restore: Option<(&Artifact, Binary)>,
    ) -> Result<(), Error> {
        let step = self.step("set up etcd", "found").set("members", format!("{name}={}", peer_url(address)));
        let Some((snapshot, restorer)) = restore else { return self.run(step.set("snapshot", "")).await };
        self.host.upload_private(snapshot, SENT).await?;
        self.run(step.set("snapshot", SENT).set("restorer", path_of(restorer))).await
    }

    /// Tells a learner named `name` of all the members. It is the one that has no name there yet.
    pub(super) async fn introduce(&self, name: &str, members: &[EtcdMember]) -> Result<(), Error> {
        let entry = |member: &EtcdMember| {
            format!("{}={}", if member.name.is_empty() { name } else { &member.name }, peer_url(member.address))
        };
        let members = Vec::from_iter(members.iter().map(entry)).join(",");
        self.run(self.step("set up etcd", "introduce").set("members", members)).await
    }

    /// Only for a host that is no member.
    pub(super) async fn clear(&self) -> Result<(), Error> {
        self.run(self.step("clear etcd's data", "clear")).await
    }

    /// Stops it and the API server, for good or until the host is set up again.
    pub async fn stop(&self) -> Result<(), Error> {
        self.run(self.step("stop etcd", "stop")).await
    }

    pub(super) async fn add_learner(&self, name: &str, address: Ipv4Addr) -> Result<(), Error> {
        // With any other output, etcdctl goes on to ask the new member, which has not started.
        self.change(["add", name, "--learner", "--write-out=json", &format!("--peer-urls={}", peer_url(address))]).await
    }

    /// For a member whose host has another address now.
    pub async fn readdress(&self, id: u64, address: Ipv4Addr) -> Result<(), Error> {
        self.change(["update", &format!("{id:x}"), &format!("--peer-urls={}", peer_url(address))]).await
    }

    pub(super) async fn promote(&self, id: u64) -> Result<(), Error> {
        self.change(["promote", &format!("{id:x}")]).await
    }

    pub async fn remove(&self, id: u64) -> Result<(), Error> {
        self.change(["remove", &format!("{id:x}")]).await
    }

    async fn change<const N: usize>(&self, arguments: [&str; N]) -> Result<(), Error> {
        self.run(self.step(&format!("{} a member of etcd", arguments[0]), "change").set_list("arguments", arguments))
            .await
    }

    /// Takes a snapshot, and writes it, compressed with gzip, to `copy`.
    pub async fn save(&self, copy: &mut (impl Write + Send)) -> Result<(), Error> {
        self.run(self.step("take a snapshot of etcd", "save").set("snapshot", SAVED)).await?;
        self.host.download(SAVED, MAX_SNAPSHOT, copy).await
    }
}
