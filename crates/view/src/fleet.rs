//! The fleet as the dashboard shows it: what `status` has, with places, progress and leases.

use std::collections::{BTreeMap, HashMap};

use jiff::Timestamp;
use kube::{Resource, ResourceExt};
use serde::{Deserialize, Serialize};
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_api::mlsysops::{DatacenterStatus, MLSysOpsDatacenter};
use skerry_api::skerry::{ApplicationStatus, AttachedCluster, Cluster, Facts, Host, MaintenanceStatus, Member, Point};
use skerry_api::swn::{Credentials, SliceStatus};

use crate::attached::AttachedDetails;
use crate::delivered::{AppDetails, BundleDetails};
use crate::objects::Objects;
use crate::{Census, ClusterDetails, Entry, HostDetails, Sight, SiteDetails, SliceDetails, Source, entries, sleep};

pub struct Fleet {
    pub sites: Vec<Entry<Site>>,
    /// By name.
    pub hosts: Vec<Entry<Machine>>,
    /// Those that are built, and then those that are attached.
    pub clusters: Vec<Entry<Progress>>,
    /// The same, by the name that Bundles and apps give each.
    pub located: BTreeMap<String, Located>,
    pub slices: Vec<Entry<Slice>>,
    pub bundles: Vec<Entry<BundleDetails>>,
    pub apps: Vec<Entry<AppDetails>>,
    /// As in [`Listing`](crate::Listing).
    pub unreadable: Vec<String>,
    /// What the hosts' sleep has saved together, in words.
    pub saved: Option<String>,
}

#[derive(Serialize)]
pub struct Site {
    #[serde(flatten)]
    pub summary: SiteDetails,
    /// Town, region and country, as far as they are given.
    pub place: Vec<String>,
    /// Longitude and latitude.
    pub location: Option<(f64, f64)>,
    #[serde(skip)]
    pub nodes: Vec<String>,
    pub status: DatacenterStatus,
}

#[derive(Serialize)]
pub struct Machine {
    #[serde(flatten)]
    pub summary: HostDetails,
    pub holder: Option<Located>,
    pub facts: Option<Facts>,
    /// What its sleep has saved, in words.
    pub saved: Option<String>,
}

/// Where a Cluster or an AttachedCluster is in the management cluster.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Located {
    pub namespace: String,
    pub name: String,
}

impl Located {
    /// Stands for none in a page's path. No namespace can have this name.
    const NO_NAMESPACE: &str = "-";

    pub fn attached(name: &str) -> Self {
        Self { namespace: Self::NO_NAMESPACE.into(), name: name.into() }
    }

    pub fn is_attached(&self) -> bool {
        self.namespace == Self::NO_NAMESPACE
    }

    /// What `skerry --cluster` takes for this cluster and no other.
    pub fn full_name(&self) -> String {
        if self.is_attached() { self.name.clone() } else { format!("{}/{}", self.namespace, self.name) }
    }

    fn short_name(&self) -> String {
        if self.namespace == SYSTEM_NAMESPACE { self.name.clone() } else { self.full_name() }
    }
}

#[derive(Default, Serialize)]
pub struct Progress {
    #[serde(flatten)]
    pub summary: ClusterDetails,
    /// Absent for a WorkloadCluster that has come to no Cluster.
    pub at: Option<Located>,
    /// Present if Skerry did not build it. The summary then counts its Nodes as hosts.
    pub attached: Option<AttachedDetails>,
    /// Whether its hosts stay plain Linux machines.
    pub plain: bool,
    #[serde(skip)]
    pub members: Vec<Member>,
    /// As the summary's methods give them.
    pub awake_hosts: u64,
    pub dormant_hosts: Option<String>,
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
    /// Whether its start is yet to come.
    pub booked: bool,
    /// In seconds, like `left`. Both are 0 for a lease without an end.
    pub length: i64,
    pub left: i64,
}

impl Fleet {
    /// It is made only of objects that `sight` may list, so nothing of another can show through.
    pub async fn read<S: Sight>(source: &Source, sight: &S, now: Timestamp) -> Result<Self, S::Error> {
        let Objects { sites, hosts, clusters, workload_clusters, several, single, attached, bundles, apps, unreadable } =
            Objects::read(source, sight).await?;
        let mut slices = entries(&several, |it| slice(it, &it.spec.credentials, &it.status, now));
        slices.extend(entries(&single, |it| slice(it, &it.spec.credentials, &it.status, now)));
        let (census, mut hosts) = (Census::of(&hosts), entries(&hosts, |it| machine(it, now)));
        hosts.sort_by(|a, b| a.name.cmp(&b.name));
        let holders = holders(&slices);
        let mut clusters = crate::cluster_entries(&clusters, &workload_clusters, |it| progress(it, &holders));
        clusters.extend(entries(&attached, as_attached));
        Ok(Self {
            sites: entries(&sites, |it| site(it, &census)),
            saved: sleep::total(hosts.iter().map(|host| host.details.summary.savings)).as_ref().map(sleep::describe),
            hosts,
            located: clusters.iter().filter_map(|it| it.details.at.clone()).map(|at| (at.short_name(), at)).collect(),
            clusters,
            slices,
            bundles: entries(&bundles, BundleDetails::of),
            apps: entries(&apps, AppDetails::of),
            unreadable,
        })
    }

    pub fn host(&self, name: &str) -> Option<&Entry<Machine>> {
        self.hosts.binary_search_by(|host| host.name.as_str().cmp(name)).ok().map(|index| &self.hosts[index])
    }

    pub fn cluster(&self, at: &Located) -> Option<&Entry<Progress>> {
        self.clusters.iter().find(|it| it.details.at.as_ref() == Some(at))
    }
}

fn site(datacenter: &MLSysOpsDatacenter, census: &Census) -> Site {
    let spec = &datacenter.spec;
    let town = spec.city.clone().or(spec.locality.clone());
    let country = spec.country.as_deref().map(str::to_uppercase);
    Site {
        summary: crate::site(datacenter, census),
        place: [town, spec.region.clone(), country].into_iter().flatten().collect(),
        location: spec.location.as_deref().filter(|it| Point::parse(it).is_ok()).map(|it| (it[0], it[1])),
        nodes: spec.nodes.clone(),
        status: datacenter.status.clone().unwrap_or_default(),
    }
}

fn machine(host: &Host, now: Timestamp) -> Machine {
    let holder = host.claim().map(|claim| Located { namespace: claim.namespace.clone(), name: claim.name.clone() });
    let summary = crate::host(host, now);
    Machine { saved: summary.savings.as_ref().map(sleep::describe), summary, holder, facts: host.facts().cloned() }
}

/// The slice that holds each Cluster.
fn holders(slices: &[Entry<Slice>]) -> HashMap<Located, &Entry<Slice>> {
    let mut holders = HashMap::new();
    for slice in slices {
        let at = |name: &String| Located { namespace: slice.namespace.clone().unwrap_or_default(), name: name.clone() };
        holders.extend(slice.details.summary.clusters.iter().map(|it| (at(&it.cluster), slice)));
    }
    holders
}

fn progress(cluster: &Cluster, holders: &HashMap<Located, &Entry<Slice>>) -> Progress {
    let at = Located { namespace: cluster.namespace().unwrap_or_default(), name: cluster.name_any() };
    let (slice, status) = (holders.get(&at), cluster.status.clone().unwrap_or_default());
    let summary = crate::cluster_details(cluster);
    Progress {
        awake_hosts: summary.awake_hosts(),
        dormant_hosts: summary.dormant_hosts(),
        summary,
        at: Some(at),
        attached: None,
        plain: cluster.spec.kubernetes.is_none(),
        members: status.hosts,
        applications: status.applications,
        maintenance: status.maintenance,
        slice: slice.map(|slice| slice.name.clone()),
        lease: slice.and_then(|slice| slice.details.lease),
    }
}

fn as_attached(cluster: &AttachedCluster) -> Progress {
    let details = AttachedDetails::of(cluster);
    let summary = ClusterDetails {
        version: details.version.clone(),
        endpoint: details.endpoint.clone(),
        hosts: details.nodes.into(),
        ready_hosts: details.ready_nodes as usize,
        ..Default::default()
    };
    let at = Some(Located::attached(&cluster.name_any()));
    Progress { awake_hosts: summary.hosts, summary, at, attached: Some(details), ..Default::default() }
}

fn slice(
    request: &impl Resource,
    credentials: &Option<Credentials>,
    status: &Option<SliceStatus>,
    now: Timestamp,
) -> Slice {
    Slice {
        summary: crate::slice(request, credentials, status),
        display: status.as_ref().map(|status| status.display_name.clone()).unwrap_or_default(),
        lease: status.as_ref().and_then(|status| {
            let (start, end) = (status.lease_start.as_ref()?.0, status.lease_end.as_ref().map(|end| end.0));
            let since = |moment| end.map_or(0, |end| end.duration_since(moment).as_secs().max(0));
            Some(Lease { start, end, booked: start > now, length: since(start), left: since(now) })
        }),
    }
}
