//! Gets binaries and images onto a host with the fewest bytes over the operator's link: from the host's own cache, else
//! from the cache of a host near it, and else compressed from the operator. The host checks each file against its hash,
//! so no source is trusted.

mod area;
mod offer;
mod parcel;
#[cfg(test)]
mod tests;
mod upload;

use std::fs::File;
use std::io::{self, Seek};
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

pub use area::{Area, Areas, FileId, Location};
use area::{Source, Turn};
use async_trait::async_trait;
pub(crate) use parcel::Compressed;
pub use parcel::Parcel;
use tokio::task::spawn_blocking;
use upload::{Target, Via};

use crate::claim::Claimed;
use crate::step::{self, Machine, Step};
use crate::vanilla::Error;

/// After this many failed transfers to a host, the cause is likely its own, and other peers would only take time.
const MAX_FAILURES: usize = 4;
/// An upload that has not moved for this long is no longer waited for by other hosts.
const STALL: Duration = Duration::from_secs(20);

/// The other hosts of one host's [`Area`], by name.
#[async_trait]
pub trait Peers: Send + Sync {
    fn may_serve(&self, name: &str) -> bool;

    /// Also gives the address at which its neighbours reach it.
    async fn login(&self, name: &str) -> Result<(Machine, Ipv4Addr), String>;
}

/// One host's sources, for the length of an SSH session.
pub struct Supply {
    name: String,
    area: Area,
    peers: Box<dyn Peers>,
    failures: AtomicUsize,
    compressed: Compressed,
}

/// A parcel, and its path on the host.
pub(crate) type Placed = (Parcel, String);

fn target((parcel, path): &Placed) -> Target<'_> {
    Target { path, sha256: &parcel.sha256, length: parcel.size }
}

fn those_among<'a>(files: &[&'a Placed], ids: &[FileId]) -> Vec<&'a Placed> {
    let is_among = |(parcel, _): &&Placed| FileId::of(&parcel.sha256).is_some_and(|id| ids.contains(&id));
    files.iter().copied().filter(is_among).collect()
}

impl Supply {
    pub(crate) fn new(name: &str, area: Area, peers: Box<dyn Peers>, compressed: Compressed) -> Self {
        Self { name: name.into(), area, peers, failures: 0.into(), compressed }
    }

    /// Puts each file at its path, unless it is there.
    pub(crate) async fn deliver(&self, host: &Claimed, files: &[Placed]) -> Result<(), Error> {
        let due = || Vec::from_iter(files.iter().filter(|file| !target(file).is_on(host)));
        let cached = those_among(&due(), &host.cached);
        if !cached.is_empty() {
            self.copy(host, &cached, Via::Cache).await?;
        }
        loop {
            let due = due();
            if due.is_empty() {
                return Ok(());
            }
            let wanted = Vec::from_iter(due.iter().filter_map(|(parcel, _)| FileId::of(&parcel.sha256)));
            let may_ask =
                |peer: &str| self.failures.load(Ordering::Relaxed) < MAX_FAILURES && self.peers.may_serve(peer);
            let turn = self.area.turn(&self.name, &wanted, may_ask).await;
            let Source::Peer(peer) = &turn.source else { return self.send(host, &due, turn).await };
            if let Err(why) = self.pass_on(host, &those_among(&due, &turn.files), peer).await? {
                tracing::warn!("{} did not get its binaries from {peer}, and tries another source: {why}", self.name);
                self.failures.fetch_add(1, Ordering::Relaxed);
                self.area.avoid(peer);
            }
        }
    }

    /// Says whether the source had them all.
    async fn copy(&self, host: &Claimed, files: &[&Placed], via: Via<'_>) -> Result<bool, step::Error> {
        let targets = Vec::from_iter(files.iter().copied().map(target));
        let report = host.run(upload::step(&targets, via)).await?;
        self.area.add(&self.name, FileId::reported(&report));
        targets.iter().filter(|target| upload::has_placed(&report, target)).for_each(|target| target.note_on(host));
        Ok(targets.iter().all(|target| target.is_on(host)))
    }

    /// The inner error is one that another source may not have.
    async fn pass_on(&self, host: &Claimed, files: &[&Placed], peer: &str) -> Result<Result<(), String>, Error> {
        let offer = match self.area.offer_of(peer).get(self.peers.login(peer)).await {
            Ok(offer) => offer,
            Err(why) => return Ok(Err(why)),
        };
        match self.copy(host, files, Via::Peer(&offer)).await {
            Ok(true) => Ok(Ok(())),
            Ok(false) => Ok(Err("a file arrived damaged or incomplete".into())),
            Err(step::Error::Failed { output, .. }) => Ok(Err(output)),
            Err(error) => Err(error.into()),
        }
    }

    async fn send(&self, host: &Claimed, files: &[&Placed], turn: Turn) -> Result<(), Error> {
        let parcels = Vec::from_iter(files.iter().map(|(parcel, _)| parcel.clone()));
        let copies = self.compressed.open_all(parcels.clone()).await?;
        let (mut targets, mut watched) = (vec![], vec![]);
        for (file, copy) in files.iter().zip(&copies) {
            targets.push(Target { length: copy.metadata()?.len(), ..target(file) });
            watched.push(copy.try_clone()?);
        }
        let mut turn = Some(turn);
        let give_way = async {
            until_stalled(&watched).await;
            turn = None;
            std::future::pending().await
        };
        let sent = tokio::select! {
            sent = host.run(upload::step(&targets, Via::Gzip).input_files(copies)) => sent,
            never = give_way => never,
        };
        sent.iter().for_each(|report| self.area.add(&self.name, FileId::reported(report)));
        drop(turn);
        if let Err(step::Error::Failed { .. }) = sent {
            let compressed = self.compressed.clone();
            // The host's error is the one to report, also if another upload has discarded a copy already.
            let _ = spawn_blocking(move || parcels.iter().for_each(|it| _ = compressed.discard_if_damaged(it))).await;
        }
        sent?;
        targets.iter().for_each(|target| target.note_on(host));
        Ok(())
    }
}

/// `files` share their positions with those that are being sent.
async fn until_stalled(files: &[File]) {
    let position = || files.iter().map(|mut file| file.stream_position()).sum::<io::Result<u64>>().ok();
    loop {
        let before = position();
        tokio::time::sleep(STALL).await;
        if position() == before {
            return;
        }
    }
}

pub async fn remove_cache(machine: &Machine) -> Result<(), step::Error> {
    let step = Step::new("remove the cache of binaries", include_str!("../../scripts/transfer/remove-cache.sh"));
    machine.run(step).await.map(drop)
}
