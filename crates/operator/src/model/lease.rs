//! A Cluster's lease. It is kept on the Cluster, which tenants cannot write, so that it ends on time whatever they do
//! to their request.

use jiff::Timestamp;
use kube::ResourceExt;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::Cluster;
use skerry_fleet::allocation::Lease;
use skerry_reconcile::Verdict;

pub fn start(cluster: &Cluster) -> Option<Timestamp> {
    Lease::of(cluster).start
}

pub fn end(cluster: &Cluster) -> Option<Timestamp> {
    Lease::of(cluster).end()
}

/// Whether all that is known of its duration comes from a backup, after which it may have been prolonged.
pub fn is_unconfirmed(cluster: &Cluster) -> bool {
    let restored = keys::annotation_of(cluster, annotation::LEASE_UNCONFIRMED);
    restored.is_some() && restored == keys::annotation_of(cluster, annotation::LEASE_DURATION)
}

/// Where a Cluster stands once an unconfirmed lease has run out.
pub fn overdue(cluster: &Cluster, end: Timestamp) -> Verdict {
    let (namespace, name) = (cluster.namespace().unwrap_or_default(), cluster.name_any());
    let message = format!(
        "by the backup its lease ended at {end}, but it may have been prolonged since; raise the duration, or to wipe \
         its hosts, run `skerry kubectl annotate cluster -n {namespace} {name} {}-`",
        annotation::LEASE_UNCONFIRMED
    );
    Verdict::stalled("LeaseUnconfirmed", message)
}
