//! Pools whose nodes sleep and wake with the demand.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Cluster, Host, Pool};
use crate::field::FieldErrors;
use crate::keys::{self, annotation};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Autoscale {
    /// The fewest nodes that are awake.
    #[schemars(range(min = 0, max = 5000))]
    pub min: u32,
    /// The most hosts that the pool holds, awake or asleep.
    #[schemars(range(min = 1, max = 5000))]
    pub max: u32,
    /// How long a node must have been unneeded, and is expected to stay so, before it sleeps. If absent, at least ten
    /// minutes, and longer for a node that is slow to wake or has many pods.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sleep_after: Option<String>,
}

impl Autoscale {
    pub fn sleep_after(&self) -> Result<Option<SignedDuration>, String> {
        self.sleep_after.as_deref().map(crate::duration::parse).transpose()
    }

    pub fn check(&self, path: &str, errors: &mut FieldErrors) {
        if self.min > self.max {
            errors.push(format!("{path}.min"), format!("{} is more than max, which is {}", self.min, self.max));
        }
        errors.check(format!("{path}.sleepAfter"), self.sleep_after());
    }

    fn clamp(&self, size: u32) -> u32 {
        size.min(self.max).max(self.min)
    }
}

impl Pool {
    /// How many hosts it is to hold. That of an autoscaled pool is known only from [`Cluster::pools`].
    pub fn count(&self) -> u32 {
        self.count.unwrap_or_else(|| self.min())
    }

    pub fn min(&self) -> u32 {
        self.autoscale.as_ref().map_or(self.count.unwrap_or_default(), |bounds| bounds.min)
    }

    pub fn max(&self) -> u32 {
        self.autoscale.as_ref().map_or(self.count.unwrap_or_default(), |bounds| bounds.max)
    }
}

/// How many hosts each autoscaled pool is to hold, by name.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PoolSizes(pub BTreeMap<String, u32>);

impl PoolSizes {
    pub fn of(cluster: &Cluster) -> Self {
        let text = keys::annotation_of(cluster, annotation::POOL_SIZES);
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    pub fn to_annotation(&self) -> Option<String> {
        serde_json::to_string(self).ok().filter(|_| !self.0.is_empty())
    }

    /// Gives each autoscaled pool its count. One that has none noted keeps its share of the cluster's `hosts`, so that
    /// neither turning autoscale on nor losing the annotation wipes a host.
    pub fn apply<'a>(&self, pools: &mut [Pool], hosts: impl Iterator<Item = &'a Arc<Host>> + Clone) {
        for pool in pools {
            let held = || hosts.clone().filter(|host| host.pool() == pool.name && host.stays()).count() as u32;
            let size = || self.0.get(&pool.name).copied().unwrap_or_else(held);
            pool.count = pool.autoscale.as_ref().map(|bounds| bounds.clamp(size())).or(pool.count);
        }
    }
}

impl Cluster {
    /// [Every pool](super::ClusterSpec::all_pools), each with the count that it is to have now.
    pub fn pools<'a>(&self, hosts: impl Iterator<Item = &'a Arc<Host>> + Clone) -> Vec<Pool> {
        let mut pools = self.spec.all_pools();
        PoolSizes::of(self).apply(&mut pools, hosts);
        pools
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use super::*;

    #[test]
    fn an_autoscaled_pool_keeps_its_hosts_within_its_bounds_unless_a_size_is_noted() {
        for (noted, holds, expected) in [
            ("", 0, 2),
            ("", 4, 4),
            ("", 9, 5),
            ("not JSON", 4, 4),
            (r#"{"p": 3}"#, 4, 3),
            (r#"{"p": 0, "fixed": 1}"#, 4, 2),
        ] {
            let pools = json!([{"name": "p", "autoscale": {"min": 2, "max": 5}}, {"name": "fixed", "count": 7}]);
            let metadata = json!({"annotations": {annotation::POOL_SIZES: noted}});
            let cluster: Cluster = from_value(json!({"metadata": metadata, "spec": {"pools": pools}})).unwrap();
            let claim = json!({"namespace": "n", "name": "c", "id": "x", "pool": "p"});
            let host = from_value(json!({"metadata": {}, "spec": {"address": "a", "claimRef": claim}})).unwrap();
            assert_eq!(
                Vec::from_iter(cluster.pools(vec![host; holds].iter()).iter().map(Pool::count)),
                [expected, 7],
                "{noted}"
            );
        }
    }
}
