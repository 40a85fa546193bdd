//! The fleet as the dashboard shows it: what `status` has, with places, progress and leases.

use std::collections::BTreeMap;

use jiff::Timestamp;
use kube::{Client, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use skerry_api::mlsysops::{DatacenterStatus, MLSysOpsDatacenter};
use skerry_api::skerry::{ApplicationStatus, Cluster, Facts, Host, MaintenanceStatus, Member, Point};
use skerry_api::swn::{Credentials, MultiClusterSliceRequest, SliceRequest, SliceStatus};
use skerry_api::tna::WorkloadCluster;

use crate::{ClusterDetails, Entry, HostDetails, Listing, SiteDetails, SliceDetails, listing};

/// What someone may read.
pub trait Sight: Sync {
    type Error: From<kube::Error> + Send;

    /// `None` stands for all namespaces.
    fn may_list<K: Resource<DynamicType = ()>>(
        &self,
        namespace: Option<&str>,
    ) -> impl Future<Output = Result<bool, Self::Error>> + Send;
}

/// Those `items` in whose namespace `sight` may list the kind `K`.
pub async fn keep_visible<K: Resource<DynamicType = ()>, T, S: Sight>(
    sight: &S,
    items: Vec<T>,
    namespace_of: fn(&T) -> Option<String>,
) -> Result<Vec<T>, S::Error> {
    if items.is_empty() || sight.may_list::<K>(None).await? {
        return Ok(items);
    }
    let (mut kept, mut answers) = (vec![], BTreeMap::new());
    for item in items {
        let Some(namespace) = namespace_of(&item) else { continue };
        let is_visible = match answers.get(&namespace).copied() {
            Some(answer) => answer,
            None => sight.may_list::<K>(Some(&namespace)).await?,
        };
        answers.insert(namespace, is_visible);
        kept.extend(is_visible.then_some(item));
    }
    Ok(kept)
}

#[derive(Serialize)]
pub struct Fleet {
    pub sites: Vec<Entry<Site>>,
    pub hosts: Vec<Entry<Machine>>,
    pub clusters: Vec<Entry<Progress>>,
    pub slices: Vec<Entry<Slice>>,
    /// As in [`Listing`].
    pub unreadable: Vec<String>,
}

#[derive(Serialize)]
pub struct Site {
    #[serde(flatten)]
    pub summary: SiteDetails,
    /// Town, region and country, as far as they are given.
    pub place: Vec<String>,
    /// Longitude and latitude.
    pub location: Option<(f64, f64)>,
    pub nodes: Vec<String>,
    pub status: DatacenterStatus,
}

#[derive(Serialize)]
pub struct Machine {
    #[serde(flatten)]
    pub summary: HostDetails,
    pub holder: Option<Located>,
    pub facts: Option<Facts>,
}

/// Where a Cluster is in the management cluster.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Located {
    pub namespace: String,
    pub name: String,
}

#[derive(Default, Serialize)]
pub struct Progress {
    #[serde(flatten)]
    pub summary: ClusterDetails,
    /// Absent for a WorkloadCluster that has come to no Cluster.
    pub at: Option<Located>,
    /// Whether its hosts stay plain Linux machines.
    pub plain: bool,
    pub members: Vec<Member>,
    pub applications: Vec<ApplicationStatus>,
    pub maintenance: Option<MaintenanceStatus>,
    /// The request that holds it, in the same namespace.
    pub slice: Option<String>,
    pub lease: Option<Lease>,
}

#[derive(Serialize)]
pub struct Slice {
    #[serde(flatten)]
    pub summary: SliceDetails,
    pub display: String,
    pub lease: Option<Lease>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Lease {
    pub start: Timestamp,
    pub end: Option<Timestamp>,
    /// In seconds, like `left`. Both are 0 for a lease without an end.
    pub length: i64,
    pub left: i64,
}

impl Fleet {
    /// It is made only of objects that `sight` may list, so nothing of another can show through.
    pub async fn read<S: Sight>(client: &Client, sight: &S, now: Timestamp) -> Result<Self, S::Error> {
        let (sites, hosts, clusters, workload_clusters, several, single) = tokio::try_join!(
            listed::<MLSysOpsDatacenter, S>(client, sight),
            listed::<Host, S>(client, sight),
            listed::<Cluster, S>(client, sight),
            listed::<WorkloadCluster, S>(client, sight),
            listed::<MultiClusterSliceRequest, S>(client, sight),
            listed::<SliceRequest, S>(client, sight),
        )?;
        let unreadable = [
            sites.unreadable,
            hosts.unreadable,
            clusters.unreadable,
            workload_clusters.unreadable,
            several.unreadable,
            single.unreadable,
        ]
        .concat();
        let several = several.objects.iter().map(|it| Entry::new(it, slice(&it.spec.credentials, &it.status, now)));
        let single = single.objects.iter().map(|it| Entry::new(it, slice(&it.spec.credentials, &it.status, now)));
        let slices: Vec<_> = several.chain(single).collect();
        Ok(Self {
            sites: sites.objects.iter().map(|it| Entry::new(it, site(it))).collect(),
            hosts: hosts.objects.iter().map(|it| Entry::new(it, machine(it))).collect(),
            clusters: crate::cluster_entries(&clusters.objects, &workload_clusters.objects, |it| progress(it, &slices)),
            slices,
            unreadable,
        })
    }
}

async fn listed<K, S: Sight>(client: &Client, sight: &S) -> Result<Listing<K>, S::Error>
where
    K: Resource<DynamicType = ()> + DeserializeOwned,
{
    let all = listing::items::<K>(client).await?;
    keep_visible::<K, _, _>(sight, all, |it| it["metadata"]["namespace"].as_str().map(Into::into))
        .await
        .map(Listing::of)
}

fn site(datacenter: &MLSysOpsDatacenter) -> Site {
    let spec = &datacenter.spec;
    let town = spec.city.clone().or(spec.locality.clone());
    let country = spec.country.as_deref().map(str::to_uppercase);
    Site {
        summary: crate::site(datacenter),
        place: [town, spec.region.clone(), country].into_iter().flatten().collect(),
        location: spec.location.as_deref().filter(|it| Point::parse(it).is_ok()).map(|it| (it[0], it[1])),
        nodes: spec.nodes.clone(),
        status: datacenter.status.clone().unwrap_or_default(),
    }
}

fn machine(host: &Host) -> Machine {
    let holder = host.claim().map(|claim| Located { namespace: claim.namespace.clone(), name: claim.name.clone() });
    Machine { summary: crate::host(host), holder, facts: host.facts().cloned() }
}

fn progress(cluster: &Cluster, slices: &[Entry<Slice>]) -> Progress {
    let (name, status) = (cluster.name_any(), cluster.status.clone().unwrap_or_default());
    let slice = slices.iter().find(|slice| {
        slice.namespace == cluster.namespace() && slice.details.summary.clusters.iter().any(|it| it.cluster == name)
    });
    Progress {
        summary: crate::cluster_details(cluster),
        at: Some(Located { namespace: cluster.namespace().unwrap_or_default(), name }),
        plain: cluster.spec.kubernetes.is_none(),
        members: status.hosts,
        applications: status.applications,
        maintenance: status.maintenance,
        slice: slice.map(|slice| slice.name.clone()),
        lease: slice.and_then(|slice| slice.details.lease),
    }
}

fn slice(credentials: &Option<Credentials>, status: &Option<SliceStatus>, now: Timestamp) -> Slice {
    Slice {
        summary: crate::slice(credentials, status),
        display: status.as_ref().map(|status| status.display_name.clone()).unwrap_or_default(),
        lease: status.as_ref().and_then(|status| {
            let (start, end) = (status.lease_start.as_ref()?.0, status.lease_end.as_ref().map(|end| end.0));
            let since = |moment| end.map_or(0, |end| end.duration_since(moment).as_secs().max(0));
            Some(Lease { start, end, length: since(start), left: since(now) })
        }),
    }
}
