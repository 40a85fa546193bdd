//! Lets in a booking, or a longer lease, only if the allocator could still keep every booking that it has accepted.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use skerry_api::field::FieldError;
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{Booking, Cluster};
use skerry_fleet::allocation::{Allocation, Group, Lease, Placement};
use skerry_reconcile::Result;

use super::translate::{Refusal, Translation};
use crate::allocator::Inputs;
use crate::context::id_of;
use crate::model::Record;

const FURTHEST_START: SignedDuration = SignedDuration::from_hours(366 * 24);

/// What a request, as it reads now, does to its place in time.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Edit {
    None,
    /// It is new, or has another start, duration or size.
    Book(Timestamp),
    /// It was booked, and is now to begin as soon as it can.
    Unbook,
    /// It has its hosts, and is to keep them longer.
    Extend(Timestamp),
}

impl Edit {
    /// `own` are its Clusters as they are.
    pub fn of(wanted: &Translation, own: &[Arc<Cluster>], has_hosts: bool, now: Timestamp) -> Result<Self, Refusal> {
        let refuse = |why: String| Err(Refusal::Invalid(FieldError::new("spec.start", why).into()));
        let present =
            own.iter().map(|cluster| Lease::of(cluster)).find(|lease| lease.start.is_some()).unwrap_or_default();
        let is_booked = own.iter().any(|cluster| Booking::of(&**cluster).is_some());
        let begun = present.start.filter(|_| has_hosts || !is_booked);
        let is_same = |cluster: &Cluster| {
            let terms = |it: &Cluster| (it.name_any(), Group::of(it), Lease::of(it).duration);
            own.iter().any(|other| terms(other) == terms(cluster) && Lease::of(other).start == wanted.start)
        };
        match (begun, wanted.start) {
            (Some(begun), Some(start)) if start != begun => {
                refuse(format!("cannot change once the slice has its hosts; set it to {begun}, or leave it out"))
            }
            (Some(begun), _) => {
                let is_longer = present.duration.is_some_and(|had| wanted.lease.is_none_or(|asked| asked > had));
                Ok(if is_longer { Self::Extend(begun) } else { Self::None })
            }
            (None, None) => Ok(if is_booked { Self::Unbook } else { Self::None }),
            (None, Some(_)) if wanted.clusters.iter().all(is_same) => Ok(Self::None),
            (None, Some(start)) if start < now && present.start != Some(start) => {
                refuse(format!("{start} has passed; name a later time, or leave it out to begin now"))
            }
            (None, Some(start)) if start.duration_since(now) > FURTHEST_START => {
                refuse("is more than a year ahead".into())
            }
            (None, Some(start)) => Ok(Self::Book(start)),
        }
    }

    /// Tries the edit on the fleet. A booking's Clusters are given their ids, their start and their hosts, so that they
    /// hold those from the moment at which they are written.
    pub fn admit(
        self,
        wanted: &mut [Cluster],
        own: &[Arc<Cluster>],
        mut fleet: Inputs,
        record: impl Fn(&str) -> Result<Option<Record>>,
    ) -> Result<(), Refusal> {
        let (Self::Book(start) | Self::Extend(start)) = self else { return Ok(()) };
        let is_booking = self == Self::Book(start);
        let before = fleet.plan(&record);
        fleet.clusters.retain(|cluster| own.iter().all(|other| other.uid() != cluster.uid()));
        for cluster in &mut *wanted {
            let existing = own.iter().find(|other| other.name_any() == cluster.name_any());
            let id =
                existing.and_then(|it| id_of(it)).map_or_else(|| keys::new_id(rand::random(), cluster), Into::into);
            cluster.labels_mut().insert(label::ID.into(), id);
            cluster.annotations_mut().insert(annotation::LEASE_START.into(), start.to_string());
            if is_booking {
                cluster.annotations_mut().insert(annotation::BOOKING.into(), Booking::default().to_annotation());
            }
            let mut youngest = cluster.clone();
            youngest.metadata.creation_timestamp = Some(Time(Timestamp::MAX));
            fleet.clusters.push(youngest.into());
        }

        let Allocation { mut placements, .. } = fleet.plan(&record);
        for cluster in wanted.iter_mut() {
            match id_of(cluster).and_then(|id| placements.remove(id)).filter(|_| is_booking) {
                Some(Placement::Booked(booking)) => {
                    cluster.annotations_mut().insert(annotation::BOOKING.into(), booking.to_annotation());
                }
                Some(placement) if let Some(why) = placement.shortage() => {
                    return Err(Refusal::NoRoom(FieldError::new("spec.start", why)));
                }
                _ => {}
            }
        }
        let held =
            fleet.hosts.iter().filter(|host| own.iter().filter_map(|it| id_of(it)).any(|id| host.is_claimed_by(id)));
        let held =
            Vec::from_iter(held.map(|host| host.vm().map_or_else(|| host.name_any(), |vm| vm.hypervisor.clone())));
        let end = wanted.first().and_then(|cluster| Lease::of(cluster).end()).unwrap_or(Timestamp::MAX);
        let harmed_from = |cluster: &Arc<Cluster>| {
            let (id, from) = (id_of(cluster)?, Lease::of(cluster).start? - fleet.settings.booking_lead);
            placements.get(id)?.shortage()?;
            // One that is short already may be waiting for these very hosts.
            let awaits_them = from < end
                && !fleet.hosts.iter().any(|host| host.is_claimed_by(id))
                && Booking::of(&**cluster)?.0.iter().any(|booked| held.contains(&booked.host));
            (matches!(before.placements.get(id), Some(Placement::Booked(_))) || awaits_them).then_some(from)
        };
        let Some(until) = fleet.clusters.iter().filter_map(harmed_from).min() else { return Ok(()) };
        let why = format!("its hosts are booked for another slice from {until:.0}; let it end by then");
        Err(Refusal::NoRoom(FieldError::new("spec.duration", why)))
    }
}
