//! When a request holds hosts, for telling which of a tenant's requests count together.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use skerry_api::skerry::{Booking, Cluster};
use skerry_fleet::allocation::Lease;

/// An end that is not known is open.
#[derive(Clone, Copy)]
pub struct Term {
    from: Option<Timestamp>,
    until: Option<Timestamp>,
}

impl Term {
    /// A booking holds its hosts for `lead` before its lease.
    fn new(lease: Lease, lead: SignedDuration) -> Self {
        Self { from: lease.start.and_then(|start| start.checked_sub(lead).ok()), until: lease.end() }
    }

    pub fn of(cluster: &Cluster, lead: SignedDuration) -> Self {
        Self::new(Lease::of(cluster), if Booking::of(cluster).is_some() { lead } else { SignedDuration::ZERO })
    }

    /// For a request whose Clusters are `own`. Without a `start`, one that has no hosts yet may begin `now`.
    pub fn asked(
        start: Option<Timestamp>,
        duration: Option<SignedDuration>,
        own: &[Arc<Cluster>],
        now: Timestamp,
        lead: SignedDuration,
    ) -> Self {
        let running = own.iter().find(|it| it.status.as_ref().is_some_and(|status| !status.hosts.is_empty()));
        match (running.and_then(|cluster| Some((Lease::of(cluster).start?, Self::of(cluster, lead)))), start) {
            (Some((begun, present)), _) => Self { until: Lease { start: Some(begun), duration }.end(), ..present },
            (None, Some(_)) => Self::new(Lease { start, duration }, lead),
            (None, None) => Self::new(Lease { start: Some(now), duration }, SignedDuration::ZERO),
        }
    }

    pub fn may_overlap(self, other: Self) -> bool {
        let precedes =
            |first: Self, second: Self| first.until.zip(second.from).is_some_and(|(end, start)| end <= start);
        !precedes(self, other) && !precedes(other, self)
    }
}
