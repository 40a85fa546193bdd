//! Passes an order for a snapshot or a restore from a WorkloadCluster to its Cluster, exactly once.
//!
//! The order is first given an id. The Cluster keeps the last id that it got, so a crash between the two objects' writes
//! neither loses a restore nor repeats it.

use kube::ResourceExt;
use serde_json::json;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::Cluster;
use skerry_api::tna::WorkloadCluster;
use skerry_reconcile::{Cache, Result, Verdict};

/// Each by its word in [`annotation::PASSING_ORDER`].
const ORDERS: [(&str, &str); 2] = [("snapshot", annotation::SNAPSHOT), ("restore", annotation::RESTORE)];

/// An order that cannot be obeyed stays where its user can take it back.
pub fn refusal(object: &WorkloadCluster, built: Option<&Cluster>) -> Option<Verdict> {
    let (asked, snapshots) = (keys::annotation_of(object, annotation::RESTORE)?, &built?.status.as_ref()?.snapshots);
    let message = format!("{} names no snapshot; use one of status.snapshots, or remove it", annotation::RESTORE);
    (!snapshots.iter().any(|name| asked == "latest" || asked == name))
        .then(|| Verdict::stalled("NoSuchSnapshot", message))
}

/// Returns whether it has edited the object.
pub async fn accept(cache: &Cache<WorkloadCluster>, object: &WorkloadCluster) -> Result<bool> {
    let given = ORDERS.into_iter().find_map(|(word, key)| Some((word, key, keys::annotation_of(object, key)?)));
    let Some((word, key, value)) = given else { return Ok(false) };
    if keys::annotation_of(object, annotation::PASSING_ORDER).is_some() {
        return Ok(false);
    }
    let passing = format!("{:016x}/{word}/{value}", rand::random::<u64>());
    cache.patch(object, json!({"metadata": {"annotations": {key: null, annotation::PASSING_ORDER: passing}}})).await?;
    Ok(true)
}

/// Adds to `wanted` the order that is on its way, unless `existing` has had it.
pub fn pass(object: &WorkloadCluster, existing: Option<&Cluster>, wanted: &mut Cluster) -> Option<()> {
    let mut parts = keys::annotation_of(object, annotation::PASSING_ORDER)?.splitn(3, '/');
    let (id, word, value) = (parts.next()?, parts.next()?, parts.next()?);
    let (_, key) = ORDERS.into_iter().find(|(known, _)| *known == word)?;
    if existing.and_then(|cluster| keys::annotation_of(cluster, annotation::LAST_ORDER)) != Some(id) {
        wanted.annotations_mut().extend([(key.into(), value.into()), (annotation::LAST_ORDER.into(), id.into())]);
    }
    Some(())
}

/// Once the Cluster is written. Returns whether it has edited the object.
pub async fn finish(cache: &Cache<WorkloadCluster>, object: &WorkloadCluster) -> Result<bool> {
    if keys::annotation_of(object, annotation::PASSING_ORDER).is_none() {
        return Ok(false);
    }
    cache.annotate(object, annotation::PASSING_ORDER, None).await.map(|_| true)
}
