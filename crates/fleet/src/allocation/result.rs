//! The allocator's output.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::Serialize;
use skerry_api::skerry::{Booking, ClaimRef, Host, Membership, Phase, Sleep};

#[derive(Debug, Default)]
pub struct Allocation {
    /// By host name.
    pub changes: BTreeMap<String, Change>,
    /// The Hosts to create, by name. Each is a claimed VM that has yet to be given its id.
    pub vms: BTreeMap<String, Host>,
    /// By Cluster id.
    pub placements: BTreeMap<String, Placement>,
    /// The free hosts whose sleep is to begin, change or end, by name.
    pub sleeps: BTreeMap<String, Sleep>,
    /// When the next booking is to get its hosts, or a free host is to sleep or wake.
    pub next: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    Claim(ClaimRef),
    Free,
    /// Releases a VM that its cluster has not touched.
    Discard,
    /// Marks it to leave its cluster.
    Remove,
    /// Keeps it in its cluster, in this pool, and calls off its leaving.
    Keep(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The cluster's whole group has its hosts once the changes are made.
    Placed,
    /// Other Clusters of its group are yet to be seen.
    Incomplete,
    /// The group lacks hosts. A request that has none yet has a turn in the queue.
    Short { why: String, turn: Option<Turn> },
    /// Its time has not come, and these are set aside for it.
    Booked(Booking),
    /// Its time has not come, and the group will lack hosts then. It would fit with the start `fits_from`.
    Unbooked { why: String, fits_from: Option<Timestamp> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Turn {
    /// 1 for the oldest request that waits.
    pub position: u32,
    /// When it gets its hosts, if no lease changes.
    pub expected: Option<Timestamp>,
}

impl Placement {
    pub(super) fn short(why: String) -> Self {
        Self::Short { why, turn: None }
    }

    /// What it lacks, if anything.
    pub fn shortage(&self) -> Option<String> {
        match self {
            Self::Short { why, turn: None } => Some(why.clone()),
            Self::Short { why, turn: Some(Turn { position, expected }) } => {
                let start = expected.map(|time| format!(", and should start at {time:.0}")).unwrap_or_default();
                Some(format!("{why}; it is number {position} in the queue{start}"))
            }
            Self::Unbooked { why, fits_from: Some(time) } => {
                Some(format!("at its start, {why}; the first start at which it fits is {time:.0}"))
            }
            Self::Unbooked { why, fits_from: None } => Some(format!("at its start and at any later one, {why}")),
            Self::Placed | Self::Incomplete | Self::Booked(_) => None,
        }
    }
}

impl Change {
    /// To a Host in memory.
    pub fn apply_to(&self, host: &mut Host, now: Timestamp) {
        let mut membership = host.membership();
        match self {
            Self::Claim(claim) => (host.spec.claim_ref, membership) = (Some(claim.clone()), Membership::default()),
            Self::Free => (host.spec.claim_ref, membership) = Default::default(),
            Self::Discard => membership.enter(Phase::Releasing, now),
            Self::Remove => membership.is_leaving = true,
            Self::Keep(pool) => {
                host.spec.claim_ref.iter_mut().for_each(|claim| claim.pool.clone_from(pool));
                membership.is_leaving = false;
            }
        }
        membership.write(host);
    }
}
