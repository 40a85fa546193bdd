//! The names that the operator and the agents agree on for local volumes.

use crate::keys;

/// What a StorageClass names to get them.
pub const PROVISIONER: &str = "skerry.dev/local";
/// On each node, holds a folder for each volume, named like it.
pub const FOLDER: &str = "/var/lib/skerry/volumes";
/// Holds, by their cluster's id, the volumes that a release has not erased. It is on their disk, so none is copied.
pub const SET_ASIDE: &str = "/var/lib/skerry/volumes/set-aside";
/// On a PersistentVolume: the node that holds it.
pub const NODE_LABEL: &str = "skerry.dev/volume-node";
/// On a PersistentVolume: the provisioner that made it. One that a user made has none.
pub const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
/// On a PersistentVolume: its [`VolumeState`]. It is not kept on the node, whose disk may be what is lost.
pub const STATE: &str = "skerry.dev/volume-state";

/// What has become of a volume's data. A volume that is new has no state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VolumeState {
    /// Its agent has made the folder, and will never make it again.
    Created,
    /// Its agent finds the folder gone.
    Missing,
    /// The operator has given it up, with the host that it was on.
    Discarded,
}

impl VolumeState {
    pub fn of(volume: &impl kube::Resource) -> Option<Self> {
        let text = keys::annotation_of(volume, STATE)?;
        [Self::Created, Self::Missing, Self::Discarded].into_iter().find(|state| state.as_str() == text)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Created => "created",
            Self::Missing => "missing",
            Self::Discarded => "discarded",
        }
    }
}
