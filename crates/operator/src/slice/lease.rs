//! A request's lease. The record outlasts the Clusters, so that a request that has expired stays so.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use skerry_api::skerry::Cluster;

use crate::model::lease;
use crate::store::Stored;

const LONGEST_WARNING: SignedDuration = SignedDuration::from_hours(24);

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Lease {
    pub start: Timestamp,
    pub end: Option<Timestamp>,
}

impl Stored for Lease {
    const PREFIX: &str = "lease-";
    const KEY: &str = "lease.v1.json";
}

impl Lease {
    /// The lease that began when the first of these Clusters got its hosts.
    pub fn of(clusters: &[Arc<Cluster>]) -> Option<Self> {
        let leases = clusters
            .iter()
            .filter_map(|cluster| Some(Self { start: lease::start(cluster)?, end: lease::end(cluster) }));
        leases.min_by_key(|lease| lease.start)
    }

    pub fn lasting(self, duration: Option<SignedDuration>) -> Self {
        Self { end: duration.and_then(|duration| self.start.checked_add(duration).ok()), ..self }
    }

    /// When its last tenth begins, or its last day if that is later.
    pub fn warning(&self) -> Option<Timestamp> {
        let end = self.end?;
        end.checked_sub((end.duration_since(self.start) / 10).min(LONGEST_WARNING)).ok()
    }
}
