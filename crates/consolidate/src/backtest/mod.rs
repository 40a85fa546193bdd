//! Replays a usage trace through [`plan`](crate::plan), beside models of VPA with cluster-autoscaler and Karpenter.

mod events;
mod host_size;
mod peers;
mod replay;
mod scheduler;
mod score;
mod workloads;

use serde::Serialize;
use skerry_rightsize::{DAY, STEP, Series, Settings};

pub use self::{
    events::{Change, Event, write_plan},
    host_size::{BadHostSize, HostSize},
    score::Score,
};
use self::{peers::Peer, replay::Replay, score::Tally, workloads::Workloads};
use crate::{Seconds, UnixTime};

/// How long a host takes from being switched on until it takes pods.
pub const WAKE_SECONDS: Seconds = 600;
/// Every five minutes are replayed, so a stray timestamp decades away would take hours.
const MAX_DAYS: u32 = 400;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Backtest {
    pub host: HostSize,
    pub workloads: usize,
    /// How many were at some time given less than Skerry's size, because that is more than a host has.
    pub larger_than_a_host: usize,
    pub skerry: Score,
    pub vpa_cluster_autoscaler: Score,
    pub vpa_karpenter: Score,
    /// All that Skerry did, from the warm-up on.
    #[serde(skip)]
    pub events: Vec<Event>,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("no hosts to plan: there are no samples after the first {0} days, which are warm-up")]
    TooShort(u32),
    #[error("the trace spans {0} days, and hosts are planned over at most {MAX_DAYS}")]
    TooLong(u32),
}

pub fn run(history: &[Series], settings: Settings, warm_up_days: u32, host: HostSize) -> Result<Backtest, Error> {
    let times = || history.iter().flat_map(|series| &series.samples).map(|sample| sample.time / STEP * STEP);
    let (start, last) = times().min().zip(times().max()).ok_or(Error::TooShort(warm_up_days))?;
    let scored_from = start.saturating_add(warm_up_days.saturating_mul(DAY));
    if last < scored_from {
        return Err(Error::TooShort(warm_up_days));
    }
    if (last - start) / DAY > MAX_DAYS {
        return Err(Error::TooLong((last - start) / DAY));
    }
    let workloads = Workloads::new(history, settings, start, host.amount());
    let steps = |from: UnixTime| (from..=last).step_by(STEP as usize);

    // The planner learns the demand during the warm-up, from the day on which there are sizes.
    let begin = start.saturating_add(DAY).min(scored_from.saturating_sub(WAKE_SECONDS) / STEP * STEP);
    let (mut replay, mut tally) = (Replay::new(&workloads, host.amount()), Tally::new(&workloads, start));
    for now in steps(begin) {
        replay.step(now);
        if now >= scored_from {
            tally.add(now, replay.pods(), replay.hosts_on());
        }
    }
    let peer = |mut peer: Peer| {
        let mut tally = Tally::new(&workloads, start);
        for now in steps(scored_from) {
            peer.step(now);
            tally.add(now, peer.pods(), peer.hosts_on());
        }
        tally.score()
    };
    Ok(Backtest {
        host,
        workloads: workloads.count(),
        larger_than_a_host: workloads.larger_than_a_host(),
        skerry: tally.score(),
        vpa_cluster_autoscaler: peer(Peer::cluster_autoscaler(&workloads, host.amount())),
        vpa_karpenter: peer(Peer::karpenter(&workloads, host.amount())),
        events: replay.into_events(),
    })
}
