//! The objects that a fleet is made of, read at once.

use kube::{Client, Resource};
use serde::de::DeserializeOwned;
use serde_json::Value;
use skerry_api::mlsysops::{MLSysOpsApp, MLSysOpsDatacenter};
use skerry_api::skerry::{AttachedCluster, Bundle, Cluster, Host};
use skerry_api::swn::{MultiClusterSliceRequest, SliceRequest};
use skerry_api::tna::WorkloadCluster;

use crate::{Listing, Sight, keep_visible, listing};

pub struct Objects {
    pub sites: Vec<MLSysOpsDatacenter>,
    pub hosts: Vec<Host>,
    pub clusters: Vec<Cluster>,
    pub workload_clusters: Vec<WorkloadCluster>,
    pub several: Vec<MultiClusterSliceRequest>,
    pub single: Vec<SliceRequest>,
    pub attached: Vec<AttachedCluster>,
    pub bundles: Vec<Bundle>,
    pub apps: Vec<MLSysOpsApp>,
    /// As in [`Listing`].
    pub unreadable: Vec<String>,
}

impl Objects {
    pub async fn read<S: Sight>(client: &Client, sight: &S) -> Result<Self, S::Error> {
        let (sites, hosts, clusters, workload_clusters, several, single, attached, bundles, apps) = tokio::try_join!(
            listed::<MLSysOpsDatacenter, S>(client, sight),
            listed::<Host, S>(client, sight),
            listed::<Cluster, S>(client, sight),
            listed::<WorkloadCluster, S>(client, sight),
            listed::<MultiClusterSliceRequest, S>(client, sight),
            listed::<SliceRequest, S>(client, sight),
            listed_if_served::<AttachedCluster, S>(client, sight),
            listed_if_served::<Bundle, S>(client, sight),
            listed_if_served::<MLSysOpsApp, S>(client, sight),
        )?;
        let mut unreadable = vec![];
        Ok(Self {
            sites: readable(sites, &mut unreadable),
            hosts: readable(hosts, &mut unreadable),
            clusters: readable(clusters, &mut unreadable),
            workload_clusters: readable(workload_clusters, &mut unreadable),
            several: readable(several, &mut unreadable),
            single: readable(single, &mut unreadable),
            attached: readable(attached, &mut unreadable),
            bundles: readable(bundles, &mut unreadable),
            apps: readable(apps, &mut unreadable),
            unreadable,
        })
    }
}

async fn listed<K, S: Sight>(client: &Client, sight: &S) -> Result<Listing<K>, S::Error>
where
    K: Resource<DynamicType = ()> + DeserializeOwned,
{
    seen(listing::items::<K>(client).await?, sight).await
}

/// For the kinds that the management cluster of an earlier release lacks.
async fn listed_if_served<K, S: Sight>(client: &Client, sight: &S) -> Result<Listing<K>, S::Error>
where
    K: Resource<DynamicType = ()> + DeserializeOwned,
{
    match listing::items::<K>(client).await {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(Listing::of(vec![])),
        items => seen(items?, sight).await,
    }
}

async fn seen<K, S: Sight>(items: Vec<Value>, sight: &S) -> Result<Listing<K>, S::Error>
where
    K: Resource<DynamicType = ()> + DeserializeOwned,
{
    let namespace_of = |item: &Value| item["metadata"]["namespace"].as_str().map(Into::into);
    keep_visible::<K, _, _>(sight, items, namespace_of).await.map(Listing::of)
}

fn readable<K>(listing: Listing<K>, unreadable: &mut Vec<String>) -> Vec<K> {
    unreadable.extend(listing.unreadable);
    listing.objects
}
