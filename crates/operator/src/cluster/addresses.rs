//! Keeps the load-balancer pools of one site's clusters apart.
//!
//! A cluster records the pools that it was let in with, and only recorded pools stand in another's way. So an edit to
//! an older cluster cannot take an address from a younger one that uses it.

use std::collections::BTreeSet;

use kube::ResourceExt;
use skerry_api::field::FieldErrors;
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{AddressPools, Cluster, ClusterSpec};
use skerry_reconcile::{Error, Result};
use tokio::sync::Mutex;

use crate::context::{Context, id_of};

/// Held from the check until the cache shows the record, since passes over different clusters run side by side.
static ADMISSION: Mutex<()> = Mutex::const_new(());

/// A cluster's sites are those of its hosts, so this decides nothing until it has some.
pub async fn admit(context: &Context, cluster: &Cluster) -> Result<()> {
    let (asked, sites) = (cluster.spec.network.load_balancer_pools.join(","), sites_of(context, cluster));
    if asked == admitted(cluster) || sites.is_empty() {
        return Ok(());
    }
    let _turn = ADMISSION.lock().await;
    let pools = parse(&asked);
    for other in context.clusters.filter(|other| other.uid() != cluster.uid()) {
        let shared = pools.overlap(&parse(admitted(&other)));
        if let Some(address) = shared.filter(|_| !sites.is_disjoint(&sites_of(context, &other))) {
            let holder = format!("{}/{}", other.namespace().unwrap_or_default(), other.name_any());
            let message = format!(
                "the load-balancer address {address} is in a pool of the cluster {holder}, in the same site; \
                 choose other addresses"
            );
            return Err(Error::stalled("AddressesTaken", message));
        }
    }
    let record = Some(asked.as_str()).filter(|asked| !asked.is_empty());
    context.clusters.annotate(cluster, annotation::LOAD_BALANCER_POOLS, record).await?;
    Err(Error::Conflict)
}

/// The spec, with the pools that were let in last.
pub fn as_admitted(cluster: &Cluster) -> ClusterSpec {
    let mut spec = cluster.spec.clone();
    spec.network.load_balancer_pools = entries(admitted(cluster));
    spec
}

fn entries(record: &str) -> Vec<String> {
    record.split_terminator(',').map(str::to_owned).collect()
}

fn admitted(cluster: &Cluster) -> &str {
    keys::annotation_of(cluster, annotation::LOAD_BALANCER_POOLS).unwrap_or_default()
}

fn parse(record: &str) -> AddressPools {
    AddressPools::parse(&entries(record), "", &mut FieldErrors::default())
}

/// Hosts that are in no site count as one.
fn sites_of(context: &Context, cluster: &Cluster) -> BTreeSet<Option<String>> {
    let hosts = id_of(cluster).map(|id| context.hosts_of(id)).unwrap_or_default();
    hosts.iter().map(|host| keys::label_of(&**host, label::SITE).map(str::to_owned)).collect()
}
