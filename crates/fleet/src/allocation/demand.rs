//! The allocator's input.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use kube::ResourceExt;
use skerry_api::duration;
use skerry_api::keys::{self, annotation};
use skerry_api::mlsysops::Site;
use skerry_api::skerry::{Booking, ClaimRef, Cluster, Host, OsImage, Pool, Ranges, Subnets};

pub struct Fleet<'a> {
    /// In the order in which equally good hosts are taken.
    pub hosts: &'a [Arc<Host>],
    pub demands: &'a [Demand],
    /// The ids of Clusters whose claims must stay as they are: paused, last edited wrongly, or yet to be taken over.
    pub frozen: &'a BTreeSet<String>,
    /// The ids of deleted Clusters that are about to release their hosts.
    pub ending: &'a BTreeSet<String>,
    pub sites: &'a [Site],
    pub images: &'a [Arc<OsImage>],
    pub slots: &'a [VmSlot],
    pub now: Timestamp,
    /// So long before its start does a booking get its hosts.
    pub booking_lead: SignedDuration,
    /// So long must a host with a switch have been free before it sleeps. If absent, none does.
    pub sleep_after: Option<SignedDuration>,
}

/// The name and the addresses of a VM that need not exist yet.
#[derive(Clone, Debug)]
pub struct VmSlot {
    pub name: String,
    /// Of its ComputeResource.
    pub namespace: String,
    /// It is for the hypervisors with this `skerry.dev/domain`.
    pub domain: Option<String>,
    pub is_for_control_plane: bool,
    /// Each with its MAC address, if that is given.
    pub addresses: Vec<(Ipv4Addr, Option<String>)>,
}

/// What one valid Cluster asks for.
#[derive(Clone, Debug)]
pub struct Demand {
    pub id: String,
    pub namespace: String,
    pub name: String,
    pub created: Option<Timestamp>,
    pub group: Option<Group>,
    pub pools: Vec<Pool>,
    /// Absent for plain machines, which need no networks clear of these ranges.
    pub ranges: Option<Ranges>,
    pub subnets: Subnets,
    /// Whether its hosts may leave although that erases volumes.
    pub may_erase_volumes: bool,
    pub lease: Lease,
    pub booking: Option<Booking>,
}

/// For how long a Cluster has its hosts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lease {
    /// Absent until it is booked or has its hosts.
    pub start: Option<Timestamp>,
    /// Absent if it has no end.
    pub duration: Option<SignedDuration>,
}

/// The Clusters of one request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub id: String,
    /// Changes with each edit of the request, so that Clusters from before and after it are never placed together.
    pub revision: String,
    pub size: usize,
}

impl Lease {
    pub fn of(cluster: &Cluster) -> Self {
        Self {
            start: keys::annotation_of(cluster, annotation::LEASE_START).and_then(|text| text.parse().ok()),
            duration: keys::annotation_of(cluster, annotation::LEASE_DURATION)
                .and_then(|text| duration::parse(text).ok()),
        }
    }

    pub fn end(&self) -> Option<Timestamp> {
        self.start?.checked_add(self.duration?).ok()
    }

    /// Its end if it has a start, or else if it starts at `start`. One without an end lasts as long as time does.
    pub(super) fn end_from(&self, start: Timestamp) -> Timestamp {
        Self { start: self.start.or(Some(start)), ..*self }.end().unwrap_or(Timestamp::MAX)
    }
}

impl Group {
    pub fn of(cluster: &Cluster) -> Option<Self> {
        let mut parts = keys::annotation_of(cluster, annotation::GROUP)?.split('/');
        Some(Self { id: parts.next()?.into(), revision: parts.next()?.into(), size: parts.next()?.parse().ok()? })
    }

    pub fn to_annotation(&self) -> String {
        format!("{}/{}/{}", self.id, self.revision, self.size)
    }
}

impl Demand {
    /// `None` until the Cluster has its id. `held` are the hosts that it has claimed.
    pub fn of(cluster: &Cluster, ranges: Option<Ranges>, held: &[&Arc<Host>]) -> Option<Self> {
        let id = keys::id_of(cluster)?;
        Some(Self {
            id: id.into(),
            namespace: cluster.namespace()?,
            name: cluster.name_any(),
            created: cluster.creation_timestamp().map(|time| time.0),
            // One that has been taken out of its request stands alone.
            group: Group::of(cluster).filter(|_| !keys::is_deleting(cluster)),
            pools: cluster.pools(held.iter().copied()),
            ranges,
            subnets: cluster.spec.subnets(),
            may_erase_volumes: keys::may_erase_volumes(cluster),
            lease: Lease::of(cluster),
            booking: Booking::of(cluster),
        })
    }

    /// Whether it is part of a slice, whose holder can neither add hosts nor free any.
    pub(super) fn is_tenants(&self) -> bool {
        self.group.is_some()
    }

    pub(super) fn claim(&self, pool: &Pool) -> ClaimRef {
        let (namespace, name, id) = (self.namespace.clone(), self.name.clone(), self.id.clone());
        ClaimRef { namespace, name, id, pool: pool.name.clone() }
    }
}
