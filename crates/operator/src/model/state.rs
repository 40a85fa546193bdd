//! The two states in which a Cluster is not reconciled as its spec says.

use skerry_api::keys::{self, annotation};
use skerry_api::skerry::Cluster;

/// Whether it comes from a backup, and has yet to be compared with its machines.
pub fn awaits_takeover(cluster: &Cluster) -> bool {
    keys::annotation_of(cluster, annotation::TAKEOVER).is_some()
}

/// Whether it is deleted, and no volume holds that back.
pub fn is_tearing_down(cluster: &Cluster) -> bool {
    keys::is_deleting(cluster) && keys::annotation_of(cluster, annotation::TEARDOWN).is_some()
}
