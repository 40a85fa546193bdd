//! The objects that a fleet is made of, read at once.

use std::sync::Arc;

use skerry_api::mlsysops::{MLSysOpsApp, MLSysOpsDatacenter};
use skerry_api::skerry::{AttachedCluster, Bundle, Cluster, Host};
use skerry_api::swn::{MultiClusterSliceRequest, SliceRequest};
use skerry_api::tna::WorkloadCluster;

use crate::listing::{Item, Kind};
use crate::{Listing, Sight, Source, keep_visible};

pub struct Objects {
    pub sites: Vec<Arc<MLSysOpsDatacenter>>,
    pub hosts: Vec<Arc<Host>>,
    pub clusters: Vec<Arc<Cluster>>,
    pub workload_clusters: Vec<Arc<WorkloadCluster>>,
    pub several: Vec<Arc<MultiClusterSliceRequest>>,
    pub single: Vec<Arc<SliceRequest>>,
    pub attached: Vec<Arc<AttachedCluster>>,
    pub bundles: Vec<Arc<Bundle>>,
    pub apps: Vec<Arc<MLSysOpsApp>>,
    /// As in [`Listing`].
    pub unreadable: Vec<String>,
}

impl Objects {
    pub async fn read<S: Sight>(source: &Source, sight: &S) -> Result<Self, S::Error> {
        let (sites, hosts, clusters, workload_clusters, several, single, attached, bundles, apps, ()) = tokio::try_join!(
            listed::<MLSysOpsDatacenter, S>(source, sight),
            listed::<Host, S>(source, sight),
            listed::<Cluster, S>(source, sight),
            listed::<WorkloadCluster, S>(source, sight),
            listed::<MultiClusterSliceRequest, S>(source, sight),
            listed::<SliceRequest, S>(source, sight),
            listed_if_served::<AttachedCluster, S>(source, sight),
            listed_if_served::<Bundle, S>(source, sight),
            listed_if_served::<MLSysOpsApp, S>(source, sight),
            async { Ok(source.check().await?) },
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

async fn listed<K: Kind, S: Sight>(source: &Source, sight: &S) -> Result<Listing<Arc<K>>, S::Error> {
    seen(source.items().await?, sight).await
}

/// For the kinds that the management cluster of an earlier release lacks.
async fn listed_if_served<K: Kind, S: Sight>(source: &Source, sight: &S) -> Result<Listing<Arc<K>>, S::Error> {
    match source.items().await {
        Err(kube::Error::Api(status)) if status.code == 404 => Ok(Listing::of(vec![])),
        items => seen(items?, sight).await,
    }
}

async fn seen<K: Kind, S: Sight>(items: Vec<Item<K>>, sight: &S) -> Result<Listing<Arc<K>>, S::Error> {
    keep_visible::<K, _, _>(sight, items, |item| item.namespace.clone()).await.map(Listing::of)
}

fn readable<K>(listing: Listing<K>, unreadable: &mut Vec<String>) -> Vec<K> {
    unreadable.extend(listing.unreadable);
    listing.objects
}
