//! The read model behind `skerry status` and the dashboard. An [`Overview`]'s serialised form is that command's JSON.

pub mod access;
pub mod attached;
pub mod autoscaling;
pub mod delivered;
mod entry;
pub mod fleet;
pub mod inside;
mod listing;
pub mod nodes;
mod objects;
pub mod rightsizing;
mod sight;
pub mod sleep;
mod source;
pub mod usage;
pub mod workloads;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use jiff::Timestamp;
use kube::{Client, Resource, ResourceExt};
use serde::Serialize;
use skerry_api::condition::Conditioned;
use skerry_api::keys::{self, label};
use skerry_api::mlsysops::{Layer, MLSysOpsDatacenter};
use skerry_api::skerry::{Cluster, Host, MemberState, PoolSizes, PowerStatus, Savings};
use skerry_api::swn::{Credentials, SliceClusterStatus, SliceStatus};
use skerry_api::tna::WorkloadCluster;

use access::Access;
use attached::AttachedDetails;
use delivered::{AppDetails, BundleDetails};
pub use entry::Entry;
use entry::entries;
pub use listing::{Listing, visible};
use objects::Objects;
pub use sight::{Sight, keep_visible};
use sleep::HostSleep;
pub use source::Source;

/// Everything that the caller may see.
#[derive(Debug, Serialize)]
pub struct Overview {
    pub sites: Vec<Entry<SiteDetails>>,
    pub hosts: Vec<Entry<HostDetails>>,
    pub clusters: Vec<Entry<ClusterDetails>>,
    pub slices: Vec<Entry<SliceDetails>>,
    #[serde(rename = "attachedClusters", skip_serializing_if = "Vec::is_empty")]
    pub attached: Vec<Entry<AttachedDetails>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub bundles: Vec<Entry<BundleDetails>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub apps: Vec<Entry<AppDetails>>,
    /// As in [`Listing`].
    pub unreadable: Vec<String>,
    /// What the hosts' sleep has saved together.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub savings: Option<Savings>,
}

#[derive(Debug, Serialize)]
pub struct SiteDetails {
    pub id: String,
    pub layer: Layer,
    pub members: usize,
    pub free: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub asleep: usize,
    /// Of those members whose Hosts the caller may list. The site's own conditions do not depend on them.
    #[serde(rename = "notReady", skip_serializing_if = "is_zero")]
    pub not_ready: usize,
}

#[derive(Debug, Serialize)]
pub struct HostDetails {
    pub address: String,
    pub site: Option<String>,
    pub cluster: Option<String>,
    pub pool: Option<String>,
    pub sandbox: bool,
    /// Whether it is a hypervisor.
    #[serde(rename = "runsVms")]
    pub runs_vms: bool,
    /// For a VM: the Host that runs it.
    pub hypervisor: Option<String>,
    pub power: Option<PowerStatus>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sleep: Option<HostSleep>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub savings: Option<Savings>,
}

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterDetails {
    pub version: Option<String>,
    pub endpoint: Option<String>,
    /// How many it is to hold now, awake or asleep.
    pub hosts: u64,
    pub ready_hosts: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub asleep_hosts: usize,
    #[serde(skip_serializing_if = "is_zero")]
    pub waking_hosts: usize,
    /// Whether any of its pools is.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub autoscaled: bool,
}

impl ClusterDetails {
    /// How many hosts should be ready. One that sleeps is not missing.
    pub fn awake_hosts(&self) -> u64 {
        self.hosts.saturating_sub((self.asleep_hosts + self.waking_hosts) as u64)
    }

    /// Such as "2 asleep, 1 waking".
    pub fn dormant_hosts(&self) -> Option<String> {
        let counts = [(self.asleep_hosts, "asleep"), (self.waking_hosts, "waking")].into_iter();
        counts
            .filter(|(count, _)| *count > 0)
            .map(|(count, state)| format!("{count} {state}"))
            .reduce(|a, b| a + ", " + &b)
    }
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct SliceDetails {
    pub user: Option<String>,
    /// In RFC 3339.
    pub lease_end: Option<String>,
    pub clusters: Vec<SliceClusterStatus>,
    pub access: Access,
}

impl Overview {
    pub async fn read(client: &Client) -> kube::Result<Self> {
        Self::read_at(client, Timestamp::now()).await
    }

    /// Savings are counted up to `now`.
    pub async fn read_at(client: &Client, now: Timestamp) -> kube::Result<Self> {
        let Objects { sites, hosts, clusters, workload_clusters, several, single, attached, bundles, apps, unreadable } =
            Objects::read(&Source::listing(client), &sight::Own).await?;
        let slices = entries(&several, |it| slice(it, &it.spec.credentials, &it.status));
        let singles = entries(&single, |it| slice(it, &it.spec.credentials, &it.status));
        let (census, hosts) = (Census::of(&hosts), entries(&hosts, |it| host(it, now)));
        Ok(Self {
            sites: entries(&sites, |it| site(it, &census)),
            savings: sleep::total(hosts.iter().map(|host| host.details.savings)),
            hosts,
            clusters: cluster_entries(&clusters, &workload_clusters, cluster_details),
            slices: slices.into_iter().chain(singles).collect(),
            attached: entries(&attached, AttachedDetails::of),
            bundles: entries(&bundles, BundleDetails::of),
            apps: entries(&apps, AppDetails::of),
            unreadable,
        })
    }
}

/// The names of the hosts that a site counts apart.
struct Census {
    asleep: HashSet<String>,
    not_ready: HashSet<String>,
}

impl Census {
    fn of(hosts: &[Arc<Host>]) -> Self {
        let names = |test: fn(&Host) -> bool| hosts.iter().filter(|it| test(it)).map(|it| it.name_any()).collect();
        Self {
            asleep: names(|host| HostSleep::of(host).is_some_and(|it| it.is_asleep())),
            not_ready: names(|host| !host.standing().is_ready()),
        }
    }
}

fn site(datacenter: &MLSysOpsDatacenter, census: &Census) -> SiteDetails {
    let among = |names: &HashSet<String>| datacenter.spec.nodes.iter().filter(|name| names.contains(*name)).count();
    SiteDetails {
        id: datacenter.spec.datacenter_id.clone(),
        layer: datacenter.spec.continuum,
        members: datacenter.spec.nodes.len(),
        free: datacenter.status.as_ref().map_or(0, |status| status.free),
        asleep: among(&census.asleep),
        not_ready: among(&census.not_ready),
    }
}

fn host(host: &Host, now: Timestamp) -> HostDetails {
    HostDetails {
        address: host.spec.address.clone(),
        site: keys::label_of(host, label::SITE).map(Into::into),
        cluster: host.claim().map(|claim| claim.name.clone()),
        pool: host.claim().map(|claim| claim.pool.clone()),
        sandbox: host.is_sandbox(),
        runs_vms: host.spec.hypervisor.is_some(),
        hypervisor: host.vm().map(|vm| vm.hypervisor.clone()),
        power: host.status.as_ref().and_then(|status| status.power.clone()),
        sleep: HostSleep::of(host),
        savings: sleep::savings(host, now),
    }
}

fn slice(request: &impl Resource, credentials: &Option<Credentials>, status: &Option<SliceStatus>) -> SliceDetails {
    let status = status.clone().unwrap_or_default();
    SliceDetails {
        user: credentials.as_ref().map(|credentials| credentials.username.clone()),
        lease_end: status.lease_end.map(|end| end.0.to_string()),
        access: Access::of(&request.namespace().unwrap_or_default(), credentials.as_ref(), &status.clusters),
        clusters: status.clusters,
    }
}

/// A WorkloadCluster stands in for its Cluster: it is what the user wrote, and it knows of faults that never got further.
fn cluster_entries<D: Default>(
    clusters: &[Arc<Cluster>],
    workload_clusters: &[Arc<WorkloadCluster>],
    details: impl Fn(&Cluster) -> D,
) -> Vec<Entry<D>> {
    let mut owned: HashMap<_, Option<&Cluster>> =
        workload_clusters.iter().filter_map(|owner| Some((owner.uid()?, None))).collect();
    let mut others = vec![];
    for cluster in clusters.iter().map(Arc::as_ref) {
        match cluster.owner_references().iter().find(|owner| owned.contains_key(&owner.uid)) {
            Some(owner) => drop(owned.insert(owner.uid.clone(), Some(cluster))),
            None => others.push(Entry::new(cluster, details(cluster))),
        }
    }
    let cluster_of = |owner: &WorkloadCluster| *owned.get(&owner.uid()?)?;
    let mut all = entries(workload_clusters, |owner| cluster_of(owner).map(&details).unwrap_or_default());
    all.append(&mut others);
    all
}

fn cluster_details(cluster: &Cluster) -> ClusterDetails {
    let status = cluster.status.clone().unwrap_or_default();
    let count = |state| status.hosts.iter().filter(|host| host.state == state).count();
    // A viewer may be unable to list Hosts, so a pool without a noted size is counted from the status.
    let (mut pools, mut sizes) = (cluster.spec.all_pools(), PoolSizes::of(cluster));
    for pool in &pools {
        let held = status.hosts.iter().filter(|host| host.pool == pool.name && host.state != MemberState::Leaving);
        sizes.0.entry(pool.name.clone()).or_insert_with(|| held.count() as u32);
    }
    sizes.apply(&mut pools, std::iter::empty());
    ClusterDetails {
        hosts: pools.iter().map(|pool| u64::from(pool.count())).sum(),
        ready_hosts: count(MemberState::Ready),
        asleep_hosts: count(MemberState::Asleep),
        waking_hosts: count(MemberState::Waking),
        autoscaled: pools.iter().any(|pool| pool.autoscale.is_some()),
        version: status.version,
        endpoint: status.endpoint,
    }
}
