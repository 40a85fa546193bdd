//! The read model behind `skerry status` and the dashboard. An [`Overview`]'s serialised form is that command's JSON.

pub mod attached;
pub mod autoscaling;
pub mod delivered;
pub mod fleet;
pub mod inside;
mod listing;
pub mod nodes;
mod objects;
pub mod rightsizing;
mod sight;
pub mod sleep;
pub mod usage;
pub mod workloads;

use std::collections::HashSet;

use jiff::Timestamp;
use kube::{Client, Resource, ResourceExt};
use serde::Serialize;
use skerry_api::condition::{self, Conditioned, FIELDS_IGNORED, Standing};
use skerry_api::keys::{self, SYSTEM_NAMESPACE, label};
use skerry_api::mlsysops::{Layer, MLSysOpsDatacenter};
use skerry_api::skerry::{Cluster, Host, MemberState, PoolSizes, PowerStatus, Savings};
use skerry_api::swn::{Credentials, SliceClusterStatus, SliceStatus};
use skerry_api::tna::WorkloadCluster;

use attached::AttachedDetails;
use delivered::{AppDetails, BundleDetails};
pub use listing::{Listing, visible};
use objects::Objects;
pub use sight::{Sight, keep_visible};
use sleep::HostSleep;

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

/// One object: what every kind has, and the details of its own.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry<D> {
    pub kind: String,
    pub namespace: Option<String>,
    pub name: String,
    #[serde(flatten)]
    pub standing: Standing,
    pub paused: bool,
    pub fields_ignored: Option<String>,
    #[serde(flatten)]
    pub details: D,
}

#[derive(Debug, Serialize)]
pub struct SiteDetails {
    pub id: String,
    pub layer: Layer,
    pub members: usize,
    pub free: u32,
    #[serde(skip_serializing_if = "is_zero")]
    pub asleep: usize,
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
}

impl<D> Entry<D> {
    fn new<K: Conditioned + Resource<DynamicType = ()>>(object: &K, details: D) -> Self {
        Self {
            kind: K::kind(&()).into(),
            namespace: object.namespace(),
            name: object.name_any(),
            standing: object.standing(),
            paused: keys::is_paused(object),
            fields_ignored: condition::find(object.conditions(), FIELDS_IGNORED).map(|ignored| ignored.message.clone()),
            details,
        }
    }

    /// The name, behind its namespace where that tells something.
    pub fn title(&self) -> String {
        match self.namespace.as_deref() {
            None | Some("default" | SYSTEM_NAMESPACE) => self.name.clone(),
            Some(namespace) => format!("{namespace}/{}", self.name),
        }
    }
}

impl Overview {
    pub async fn read(client: &Client) -> kube::Result<Self> {
        Self::read_at(client, Timestamp::now()).await
    }

    /// Savings are counted up to `now`.
    pub async fn read_at(client: &Client, now: Timestamp) -> kube::Result<Self> {
        let Objects { sites, hosts, clusters, workload_clusters, several, single, attached, bundles, apps, unreadable } =
            Objects::read(client, &sight::Own).await?;
        let slices = several.iter().map(|it| Entry::new(it, slice(&it.spec.credentials, &it.status)));
        let singles = single.iter().map(|it| Entry::new(it, slice(&it.spec.credentials, &it.status)));
        let asleep = asleep(&hosts);
        let hosts: Vec<_> = hosts.iter().map(|it| Entry::new(it, host(it, now))).collect();
        Ok(Self {
            sites: sites.iter().map(|it| Entry::new(it, site(it, &asleep))).collect(),
            savings: sleep::total(hosts.iter().map(|host| host.details.savings)),
            hosts,
            clusters: cluster_entries(&clusters, &workload_clusters, cluster_details),
            slices: slices.chain(singles).collect(),
            attached: entries(&attached, AttachedDetails::of),
            bundles: entries(&bundles, BundleDetails::of),
            apps: entries(&apps, AppDetails::of),
            unreadable,
        })
    }
}

fn entries<K: Conditioned + Resource<DynamicType = ()>, D>(objects: &[K], details: fn(&K) -> D) -> Vec<Entry<D>> {
    objects.iter().map(|it| Entry::new(it, details(it))).collect()
}

/// Their names.
fn asleep(hosts: &[Host]) -> HashSet<String> {
    hosts.iter().filter(|host| HostSleep::of(host).is_some_and(|it| it.is_asleep())).map(Host::name_any).collect()
}

fn site(datacenter: &MLSysOpsDatacenter, asleep: &HashSet<String>) -> SiteDetails {
    SiteDetails {
        id: datacenter.spec.datacenter_id.clone(),
        layer: datacenter.spec.continuum,
        members: datacenter.spec.nodes.len(),
        free: datacenter.status.as_ref().map_or(0, |status| status.free),
        asleep: datacenter.spec.nodes.iter().filter(|name| asleep.contains(*name)).count(),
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

fn slice(credentials: &Option<Credentials>, status: &Option<SliceStatus>) -> SliceDetails {
    let status = status.clone().unwrap_or_default();
    SliceDetails {
        user: credentials.as_ref().map(|credentials| credentials.username.clone()),
        lease_end: status.lease_end.map(|end| end.0.to_string()),
        clusters: status.clusters,
    }
}

/// A WorkloadCluster stands in for its Cluster: it is what the user wrote, and it knows of faults that never got further.
fn cluster_entries<D: Default>(
    clusters: &[Cluster],
    workload_clusters: &[WorkloadCluster],
    details: impl Fn(&Cluster) -> D,
) -> Vec<Entry<D>> {
    let translated = workload_clusters.iter().map(|owner| {
        Entry::new(
            owner,
            clusters.iter().find(|cluster| keys::is_owned_by(*cluster, owner)).map(&details).unwrap_or_default(),
        )
    });
    let others =
        clusters.iter().filter(|cluster| !workload_clusters.iter().any(|owner| keys::is_owned_by(*cluster, owner)));
    translated.chain(others.map(|cluster| Entry::new(cluster, details(cluster)))).collect()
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
