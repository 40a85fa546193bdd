//! The one writer of claims. It works in rounds, and each write holds only if the Host is as the round saw it.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use jiff::Timestamp;
use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use serde_json::{Value, json};
use skerry_api::keys::{self, FINALIZER, annotation};
use skerry_api::mlsysops::Site;
use skerry_api::skerry::{Cluster, Host, Membership, OsImage, SleepRecord};
use skerry_api::swn::ComputeResource;
use skerry_api::usage::Hold;
use skerry_fleet::allocation::{self, Allocation, Change, Demand, Fleet, Placement};
use skerry_reconcile::{Alarm, Error, Queue, Result, Rounds, write_all};

use crate::context::{Context, id_of};
use crate::inventory;
use crate::model::{Design, Record, lease, state};
use crate::settings::Settings;
use crate::store::Stored;

/// Why a cluster waits reads differently with every host that comes or goes. Each waiting cluster that is to be told so
/// makes the telling wait this much longer, which bounds the writes however many there are.
const REWORDING: Duration = Duration::from_millis(100);

/// All that a round decides by, but for the Clusters' records.
#[derive(Clone)]
pub struct Inputs<'a> {
    pub hosts: Vec<Arc<Host>>,
    pub clusters: Vec<Arc<Cluster>>,
    pub sites: Vec<Site>,
    pub images: Vec<Arc<OsImage>>,
    pub resources: Vec<Arc<ComputeResource>>,
    pub settings: &'a Settings,
    pub now: Timestamp,
}

impl<'a> Inputs<'a> {
    pub fn of(context: &'a Context) -> Self {
        let mut hosts = context.hosts.all();
        // Of equally good hosts, those that are awake are taken first.
        hosts.sort_by_key(|host| host.sleeps());
        Self {
            hosts,
            clusters: context.clusters.all(),
            sites: context.sites.current().accepted().cloned().collect(),
            images: context.images.all(),
            resources: context.resources.all(),
            settings: &context.settings,
            now: context.now(),
        }
    }

    /// What a round would do. A dry run asks the same, and so does a request that wants to book.
    pub fn plan(&self, record: impl Fn(&str) -> Result<Option<Record>, Error>) -> Allocation {
        let Self { hosts, sites, images, settings, now, .. } = self;
        let (mut demands, mut frozen, mut ending) = (vec![], BTreeSet::new(), BTreeSet::new());
        let mut by_claim = HashMap::<_, Vec<_>>::new();
        for (claim, host) in hosts.iter().filter_map(|host| Some((host.claim()?, host))) {
            by_claim.entry(claim.id.as_str()).or_default().push(host);
        }
        let held = |id: &str| by_claim.get(id).map_or(&[][..], Vec::as_slice);
        let holds_volumes = |id: &str| held(id).iter().any(|host| host.membership().all_volumes().is_some());
        for cluster in &self.clusters {
            let Some(id) = id_of(cluster) else { continue };
            // One whose deletion is held back goes on being scaled and repaired.
            if state::is_tearing_down(cluster) || (keys::is_deleting(&**cluster) && !holds_volumes(id)) {
                ending.extend((!keys::is_paused(&**cluster)).then(|| id.to_owned()));
                continue;
            }
            let design = record(id).ok().and_then(|record| Design::parse(&cluster.spec, record.as_ref()).ok());
            let demand = design.and_then(|design| {
                Demand::of(cluster, design.kubernetes.map(|kubernetes| kubernetes.ranges), held(id))
            });
            match demand.filter(|_| !keys::is_paused(&**cluster) && !state::awaits_takeover(cluster)) {
                Some(demand) => demands.push(demand),
                None => drop(frozen.insert(id.to_owned())),
            }
        }
        let (slots, booking_lead) = (&inventory::slots(&self.resources, settings), settings.booking_lead);
        allocation::allocate(&Fleet {
            hosts,
            demands: &demands,
            frozen: &frozen,
            ending: &ending,
            sites,
            images,
            slots,
            now: *now,
            booking_lead,
            sleep_after: settings.sleep_free_hosts_after,
        })
    }
}

pub async fn run(context: &Context, clusters: Queue<Cluster>) {
    let rounds = Rounds::default().on_change(&context.hosts).on_edit(&context.clusters).on_edit(&context.datacenters);
    let rounds = rounds.on_change(&context.images).on_edit(&context.resources);
    let alarm = rounds.alarm();
    rounds.run("allocator", || round(context, &clusters, &alarm)).await;
}

async fn round(context: &Context, queue: &Queue<Cluster>, alarm: &Alarm) -> Result<()> {
    let _turn = context.allocating.lock().await;
    let inputs = Inputs::of(context);
    let Allocation { mut changes, vms, placements, sleeps, next } = inputs.plan(|id| Record::load(context, id));
    // The timer does not count the time for which a machine sleeps.
    alarm.set(next.map(|time| context.time_until(time).unwrap_or_default().min(context.settings.check_interval)));

    let change = |host: Arc<Host>| {
        let patch = match changes.remove(host.metadata.name.as_ref()?) {
            Some(change) => {
                tracing::info!(host = host.metadata.name, ?change, "allocating");
                patch(context, &host, &change)?
            }
            None if let Some(sleep) = sleeps.get(host.metadata.name.as_ref()?) => {
                json!({"metadata": {"annotations": {annotation::SLEEP: sleep.to_annotation()}}})
            }
            None => first_hold(context, &host)?,
        };
        Some(async move { context.hosts.patch(&host, patch).await }.boxed())
    };
    let create = |host| async move { context.hosts.create(&identified(context, host)).await }.boxed();
    let writes = inputs.hosts.into_iter().filter_map(change).chain(vms.into_values().map(create));
    let written = write_all(writes.collect()).await;
    announce(context, queue, placements);
    written
}

fn announce(context: &Context, queue: &Queue<Cluster>, placements: BTreeMap<String, Placement>) {
    let before = context.placements.send_replace(placements.clone());
    let (reworded, moved): (Vec<_>, Vec<_>) =
        placements.iter().filter(|(id, placement)| before.get(*id) != Some(placement)).partition(|(id, placement)| {
            matches!((before.get(*id), placement), (Some(Placement::Short { .. }), Placement::Short { .. }))
        });
    let patience = REWORDING.saturating_mul(reworded.len().try_into().unwrap_or(u32::MAX));
    for (changed, delay) in [(moved, Duration::ZERO), (reworded, patience)] {
        for cluster in changed.into_iter().flat_map(|(id, _)| context.clusters_by_id.find(id)) {
            queue.push_within(ObjectRef::from_obj(&*cluster), delay);
        }
    }
}

fn hold(context: &Context, host: &Host) -> Option<String> {
    Some(Hold::new(&*context.claimant(host.claim()?)?, host, context.now()).to_annotation())
}

/// A host that was claimed before usage was recorded counts from the start of its lease, or else from now.
fn first_hold(context: &Context, host: &Host) -> Option<Value> {
    let claim =
        host.claim().filter(|_| keys::annotation_of(host, annotation::HOLD).is_none() && !keys::is_paused(host))?;
    let cluster = context.claimant(claim)?;
    let since = lease::start(&cluster).unwrap_or(Timestamp::MAX).min(context.now());
    Some(json!({"metadata": {"annotations": {annotation::HOLD: Hold::new(&cluster, host, since).to_annotation()}}}))
}

fn identified(context: &Context, mut host: Host) -> Host {
    tracing::info!(host = host.metadata.name, claim = ?host.claim(), "allocating a VM");
    host.spec.vm.iter_mut().for_each(|vm| vm.id = skerry_api::names::hex(&rand::random::<[u8; 6]>()));
    let hold = hold(context, &host);
    host.annotations_mut().extend(hold.map(|hold| (annotation::HOLD.into(), hold)));
    host.finalizers_mut().push(FINALIZER.into());
    host
}

fn patch(context: &Context, host: &Host, change: &Change) -> Option<Value> {
    let mut changed = host.clone();
    Membership::read(host).ok().map(|_| change.apply_to(&mut changed, context.now()))?;
    let mut annotations = changed.membership().annotations();
    if matches!(change, Change::Claim(_) | Change::Free) {
        annotations
            .extend([annotation::REPLACE, annotation::WIPE, annotation::ERASE_VOLUMES].map(|order| (order, None)));
        annotations.insert(annotation::HOLD, hold(context, &changed));
    }
    if *change == Change::Free && host.spec.power.is_some() {
        let record = SleepRecord { idle_since: Some(context.now()), ..host.sleep_record() };
        annotations.insert(annotation::SLEEP_RECORD, record.to_annotation());
    }
    Some(json!({"metadata": {"annotations": annotations}, "spec": {"claimRef": changed.claim()}}))
}
