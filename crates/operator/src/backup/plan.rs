//! What a restore creates, in which order, and how each object differs from its original. Nothing here does I/O.

use std::collections::{HashMap, HashSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ManagedFieldsEntry;
use kube::ResourceExt;
use kube::api::{DynamicObject, ObjectMeta};
use serde::Serialize;
use serde_json::Value;
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{Membership, Phase, PowerAction, PowerOrder, Sleep};
use skerry_fleet::plan::HOLDS_VOLUMES;

use super::contents::{Backup, kind_of, title};
use super::kinds::{self, Kind};

const MARK_DIGITS: usize = 16;
/// More generations of owners than any of Skerry's objects has. It ends a cycle.
const MAX_DEPTH: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub enum Leases {
    /// They end when the backup says.
    Trusted,
    /// They may have been prolonged since.
    Unconfirmed,
}

/// Something about one object that its administrator should know.
#[derive(Debug, Serialize)]
pub struct Note {
    pub object: String,
    pub message: String,
}

pub struct Plan {
    /// Each owner comes in an earlier wave than what it owns, or the garbage collector would delete that.
    pub(super) waves: Vec<Vec<Entry>>,
    /// The value of [`annotation::BACKUP`].
    pub(super) mark: String,
    pub notes: Vec<Note>,
}

pub(super) struct Entry {
    pub kind: &'static Kind,
    /// As it is to be created, but that it names its owners by their earlier UIDs.
    pub object: DynamicObject,
    pub earlier_uid: Option<String>,
    pub stays_paused: bool,
    /// Who set which field, so that applying a file still takes away what the file no longer has.
    pub managed_fields: Vec<ManagedFieldsEntry>,
    pub status: Option<Value>,
}

struct Planner {
    mark: String,
    taken: String,
    leases: Leases,
    /// The ids of the Clusters that are restored.
    clusters: HashSet<String>,
    notes: Vec<Note>,
}

impl Backup {
    pub fn plan(self, checksum: &str, leases: Leases) -> Plan {
        let (going, mut objects): (Vec<_>, Vec<_>) = self.objects.into_iter().partition(was_going);
        let clusters = objects.iter().filter(|object| kind_of(object) == "Cluster");
        let mut planner = Planner {
            mark: checksum.chars().take(MARK_DIGITS).collect(),
            taken: format!("{:.0}", self.taken),
            leases,
            clusters: clusters.filter_map(|cluster| keys::label_of(cluster, label::ID)).map(Into::into).collect(),
            notes: vec![],
        };
        going.iter().for_each(|object| planner.note(object, "it was being deleted, and is left out"));

        // Oldest first, since age decides between sites, and between requests that wait for hosts.
        objects.sort_by_key(|object| object.creation_timestamp());
        let places = Vec::from_iter(objects.iter().zip(depths(&objects)).map(|(object, depth)| wave(object, depth)));
        let mut waves = Vec::from_iter((0..MAX_DEPTH + 3).map(|_| Vec::new()));
        for (object, place) in objects.into_iter().zip(places) {
            waves[place].extend(planner.entry(object));
        }
        Plan { waves, mark: planner.mark, notes: planner.notes }
    }
}

/// A Host that is in use comes back even so, or its machine would be forgotten with what is on it. So does a cluster
/// that volumes were holding back.
fn was_going(object: &DynamicObject) -> bool {
    let mut conditions = object.data["status"]["conditions"].as_array().into_iter().flatten();
    keys::is_deleting(object)
        && !conditions.any(|condition| condition["reason"] == HOLDS_VOLUMES)
        && kinds::of(object).is_some_and(|kind| kind.is_ours)
        && Membership::read(object).is_ok_and(|membership| !membership.is_touched())
}

fn wave(object: &DynamicObject, depth: usize) -> usize {
    match kind_of(object) {
        "Namespace" => 0,
        // A quota refuses everything until its use has been counted.
        "ResourceQuota" => MAX_DEPTH + 2,
        _ => 1 + depth,
    }
}

/// How many generations of owners each object has. A tenant can name any owners, so this takes rounds, not paths.
fn depths(objects: &[DynamicObject]) -> Vec<usize> {
    let places: HashMap<_, _> =
        objects.iter().enumerate().filter_map(|(place, object)| Some((object.metadata.uid.as_ref()?, place))).collect();
    (0..MAX_DEPTH).fold(vec![0; objects.len()], |depths, _| {
        let depth = |object: &DynamicObject| {
            let owners = object.owner_references().iter().filter_map(|owner| places.get(&owner.uid));
            owners.map(|place| depths[*place] + 1).max().unwrap_or(0)
        };
        objects.iter().map(depth).collect()
    })
}

impl Planner {
    fn entry(&mut self, mut object: DynamicObject) -> Option<Entry> {
        let kind = kinds::of(&object)?;
        let mut stays_paused = keys::is_paused(&object) && !keys::is_paused_for_restore(&object);
        if keys::is_deleting(&object) && kind.is_ours {
            self.note(&object, "it was being deleted, and is back; delete it again if it is to go");
        }
        let erasing = [annotation::ERASE_VOLUMES, annotation::OWNER_ERASES_VOLUMES, annotation::TEARDOWN];
        for order in erasing.into_iter().chain([annotation::RESTORE, annotation::PASSING_ORDER]) {
            self.drop_order(&mut object, order);
        }
        match kind.name() {
            "Host" => self.disarm_host(&mut object),
            "Cluster" => self.hold_cluster(&mut object),
            "WorkloadCluster" if !stays_paused && is_on_google(&object) => {
                stays_paused = true;
                let remedy = format!("compare it with Google Cloud, and then remove {}", annotation::PAUSED);
                self.note(&object, &format!("it stays paused, since an old count would delete nodes; {remedy}"));
            }
            "Bundle" | "MLSysOpsApp" if !stays_paused => {
                stays_paused = true;
                let remedy = format!("bring it up to date, and then remove {}", annotation::PAUSED);
                self.note(
                    &object,
                    &format!("it stays paused, since it would prune what was added after the backup; {remedy}"),
                );
            }
            _ => {}
        }
        let pause = kind.is_ours.then_some((annotation::PAUSED, "true"));
        let restoring = (annotation::RESTORING, if stays_paused { "keep-paused" } else { keys::THEN_RESUME });
        let marks = [(annotation::BACKUP, self.mark.as_str()), restoring].into_iter().chain(pause);
        object.annotations_mut().extend(marks.map(|(key, value)| (key.to_owned(), value.to_owned())));

        let status = object.data.as_object_mut().and_then(|fields| fields.remove("status"));
        let ObjectMeta { name, namespace, labels, annotations, owner_references, uid, managed_fields, .. } =
            std::mem::take(&mut object.metadata);
        object.metadata = ObjectMeta { name, namespace, labels, annotations, owner_references, ..Default::default() };
        let managed_fields = managed_fields.into_iter().flatten().filter(|entry| entry.subresource.is_none()).collect();
        Some(Entry { kind, object, earlier_uid: uid, stays_paused, managed_fields, status })
    }

    fn disarm_host(&mut self, host: &mut DynamicObject) {
        self.drop_order(host, annotation::WIPE);
        wake(host);
        let has_cluster = host.data["spec"]["claimRef"]["id"].as_str().is_some_and(|id| self.clusters.contains(id));
        let Ok(membership) = Membership::read(host) else { return };
        if !has_cluster && membership.is_leaving && membership.phase != Phase::Released {
            self.note(host, "it was to be wiped for a Cluster that is gone, and is now left as it is");
            Membership { phase: membership.phase.min(Phase::Active), is_leaving: false, ..membership.clone() }
                .write(host);
        }
        // Its cluster may have been built there since, with keys that the backup lacks. Unclaimed, the Host says so.
        if !membership.is_touched()
            && let Some(spec) = host.data.get_mut("spec").and_then(Value::as_object_mut)
        {
            spec.remove("claimRef");
        }
    }

    fn hold_cluster(&mut self, cluster: &mut DynamicObject) {
        let annotations = cluster.annotations_mut();
        // Its autoscaled pools then keep the hosts that they have.
        annotations.remove(annotation::POOL_SIZES);
        // One that was still held when this backup was taken is as old as the backup before.
        annotations.entry(annotation::TAKEOVER.into()).or_insert_with(|| self.taken.clone());
        let is_running = annotations.contains_key(annotation::LEASE_START) && self.leases == Leases::Unconfirmed;
        if let Some(duration) = annotations.get(annotation::LEASE_DURATION).filter(|_| is_running).cloned() {
            let message = format!("its lease of {duration} may have been prolonged since, so its end wipes nothing");
            annotations.insert(annotation::LEASE_UNCONFIRMED.into(), duration);
            self.note(cluster, &message);
        }
    }

    fn drop_order(&mut self, object: &mut DynamicObject, key: &str) {
        if let Some(value) = object.annotations_mut().remove(key) {
            self.note(object, &format!("{key}={value} is dropped, since it erases data; set it again if it is wanted"));
        }
    }

    fn note(&mut self, object: &DynamicObject, message: &str) {
        self.notes.push(Note { object: title(object), message: message.into() });
    }
}

/// A host that is known to sleep may have been woken or put to sleep since, so it is switched on, and never off.
fn wake(host: &mut DynamicObject) {
    let annotations = host.annotations_mut();
    let has = |key: &&str| annotations.contains_key(*key);
    if [annotation::SLEEP, annotation::SLEEP_RECORD].iter().any(has) && !has(&annotation::SWITCHED_OFF) {
        let is_off = |text: &str| serde_json::from_str(text).is_ok_and(|sleep: Sleep| sleep.off.is_some());
        annotations.retain(|key, value| key != annotation::SLEEP || is_off(value));
        annotations
            .insert(annotation::POWER.into(), PowerOrder { action: PowerAction::On, is_forced: false }.to_string());
    }
}

fn is_on_google(object: &DynamicObject) -> bool {
    object.clone().try_parse().is_ok_and(|object| crate::workload_cluster::is_on_google(&object))
}
