//! The one writer of claims. It works in rounds, and each write holds only if the Host is as the round saw it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use kube::runtime::reflector::ObjectRef;
use serde_json::{Value, json};
use skerry_api::keys::{self, annotation};
use skerry_api::mlsysops::Site;
use skerry_api::skerry::{Cluster, Host, Membership};
use skerry_fleet::allocation::{self, Allocation, Change, Demand, Fleet, Placement};
use skerry_reconcile::{Error, Queue, Result, Rounds, write_all};

use crate::context::{Context, id_of};
use crate::model::{Design, Record, state};
use crate::store::Stored;

/// Why a cluster waits reads differently with every host that comes or goes. Each waiting cluster that is to be told so
/// makes the telling wait this much longer, which bounds the writes however many there are.
const REWORDING: Duration = Duration::from_millis(100);

pub async fn run(context: &Context, clusters: Queue<Cluster>) {
    let rounds = Rounds::default().on_change(&context.hosts).on_edit(&context.clusters).on_edit(&context.datacenters);
    rounds.run("allocator", || round(context, &clusters)).await;
}

async fn round(context: &Context, queue: &Queue<Cluster>) -> Result<()> {
    let (hosts, clusters) = (context.hosts.all(), context.clusters.all());
    let sites: Vec<_> = context.sites.current().accepted().cloned().collect();
    let Allocation { mut changes, placements } = plan(&hosts, &clusters, &sites, |id| Record::load(context, id));
    drop((clusters, sites));

    let write = |host: Arc<Host>| {
        let change = changes.remove(host.metadata.name.as_ref()?)?;
        let patch = patch(&host, &change)?;
        Some(async move {
            tracing::info!(host = host.metadata.name, ?change, "allocating");
            context.hosts.patch(&host, patch).boxed().await
        })
    };
    let written = write_all(hosts.into_iter().filter_map(write).collect()).await;
    announce(context, queue, placements);
    written
}

fn announce(context: &Context, queue: &Queue<Cluster>, placements: BTreeMap<String, Placement>) {
    let before = context.placements.send_replace(placements.clone());
    let (reworded, moved): (Vec<_>, Vec<_>) =
        placements.iter().filter(|(id, placement)| before.get(*id) != Some(placement)).partition(|(id, placement)| {
            matches!((before.get(*id), placement), (Some(Placement::Short(_)), Placement::Short(_)))
        });
    let patience = REWORDING.saturating_mul(reworded.len().try_into().unwrap_or(u32::MAX));
    for (changed, delay) in [(moved, Duration::ZERO), (reworded, patience)] {
        for cluster in changed.into_iter().flat_map(|(id, _)| context.clusters_by_id.find(id)) {
            queue.push_within(ObjectRef::from_obj(&*cluster), delay);
        }
    }
}

/// What a round would do. A dry run asks the same.
pub fn plan(
    hosts: &[Arc<Host>],
    clusters: &[Arc<Cluster>],
    sites: &[Site],
    record: impl Fn(&str) -> Result<Option<Record>, Error>,
) -> Allocation {
    let (mut demands, mut frozen) = (Vec::new(), BTreeSet::new());
    let holds_volumes =
        |id: &str| hosts.iter().any(|host| host.is_claimed_by(id) && host.membership().all_volumes().is_some());
    for cluster in clusters.iter().filter(|cluster| !state::is_tearing_down(cluster)) {
        // One whose deletion is held back goes on being scaled and repaired.
        let Some(id) = id_of(cluster).filter(|id| !keys::is_deleting(&**cluster) || holds_volumes(id)) else {
            continue;
        };
        let design = record(id).ok().and_then(|record| Design::parse(&cluster.spec, record.as_ref()).ok());
        let demand =
            design.and_then(|design| Demand::of(cluster, design.kubernetes.map(|kubernetes| kubernetes.ranges)));
        match demand.filter(|_| !keys::is_paused(&**cluster) && !state::awaits_takeover(cluster)) {
            Some(demand) => demands.push(demand),
            None => drop(frozen.insert(id.to_owned())),
        }
    }
    allocation::allocate(&Fleet { hosts, demands: &demands, frozen: &frozen, sites })
}

fn patch(host: &Host, change: &Change) -> Option<Value> {
    let mut changed = host.clone();
    Membership::read(host).ok().map(|_| change.apply_to(&mut changed))?;
    let mut annotations = changed.membership().annotations();
    if matches!(change, Change::Claim(_) | Change::Free) {
        annotations
            .extend([annotation::REPLACE, annotation::WIPE, annotation::ERASE_VOLUMES].map(|order| (order, None)));
    }
    Some(json!({"metadata": {"annotations": annotations}, "spec": {"claimRef": changed.claim()}}))
}
