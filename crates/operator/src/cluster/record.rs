//! What is settled about a cluster once building starts. It lives outside status, which a restore drops.

use serde::{Deserialize, Serialize};
use skerry_api::skerry::{ClusterSpec, Distribution, Pool, Ranges};
use skerry_provision::vanilla::Secrets;

use crate::store::Stored;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// Absent for plain machines.
    pub kubernetes: Option<Built>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Built {
    #[serde(default)]
    pub distribution: Distribution,
    /// The version that runs, or that an upgrade has begun to bring.
    pub version: String,
    /// During an upgrade, the version before.
    pub upgrade_from: Option<String>,
    pub ranges: Ranges,
    /// Absent for the built-in network.
    pub fabric: Option<String>,
    pub secrets: Secrets,
    /// How many times etcd has been restored.
    pub epoch: u32,
    /// Present until etcd's first member of this epoch has served. Only then may one start without others.
    pub founding: Option<Founding>,
    /// The one host that is being restarted.
    pub update: Option<Update>,
    /// The last that was valid. The cluster is kept by it for as long as an edit is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spec: Option<ClusterSpec>,
    /// Those that still had hosts when that spec came, and that it lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed_pools: Vec<Pool>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Founding {
    /// Chosen before it is touched, so that there are never two.
    pub host: Option<String>,
    pub snapshot: Option<String>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Update {
    pub host: String,
    pub cordoned: bool,
    /// Whether its pods have yet to leave.
    pub draining: bool,
}

impl Built {
    pub fn new(version: String, ranges: Ranges, fabric: Option<String>, secrets: Secrets) -> Self {
        let (distribution, founding) = (Distribution::Vanilla, Some(Founding::default()));
        let (upgrade_from, update, spec, removed_pools) = Default::default();
        Self {
            distribution,
            version,
            upgrade_from,
            ranges,
            fabric,
            secrets,
            epoch: 0,
            founding,
            update,
            spec,
            removed_pools,
        }
    }

    pub fn earlier_pools(&self) -> impl Iterator<Item = &Pool> {
        self.spec.iter().flat_map(|spec| &spec.pools).chain(&self.removed_pools)
    }
}

impl Stored for Record {
    const PREFIX: &str = "cluster-";
    const KEY: &str = "record.v1.json";
}
