//! What is settled about a cluster once building starts. It lives outside status, which a restore drops.

use serde::{Deserialize, Serialize};
use skerry_api::skerry::{ClusterSpec, Distribution, Phase, Pool, Ranges};
use skerry_fleet::plan::Bootstrap;
use skerry_provision::artifacts::{Pins, Release};
use skerry_provision::vanilla::{Logins, Secrets};
use skerry_reconcile::{Error, Result};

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
    /// The files of both, and of its other components. Empty in a record from before clusters had their own.
    #[serde(default, skip_serializing_if = "Pins::is_empty")]
    pub pins: Pins,
    /// What its registries' Secrets last held.
    #[serde(default, skip_serializing_if = "Logins::is_empty")]
    pub logins: Logins,
    pub ranges: Ranges,
    /// Absent for the built-in network.
    pub fabric: Option<String>,
    pub secrets: Secrets,
    /// How many times etcd has been restored.
    pub epoch: u32,
    #[serde(rename = "founding")]
    pub bootstrap: Option<Bootstrap>,
    /// The build of Skerry that its nodes are to run.
    #[serde(default)]
    pub build: String,
    #[serde(default, rename = "update", skip_serializing_if = "Option::is_none")]
    pub v1_update: Option<V1Update>,
    /// The last that was valid. The cluster is kept by it for as long as an edit is refused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub spec: Option<ClusterSpec>,
    /// Those that still had hosts when that spec came, and that it lacks.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub removed_pools: Vec<Pool>,
}

/// With version 1 of memberships, the record said which host was being updated.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct V1Update {
    host: String,
    cordoned: bool,
    draining: bool,
}

impl Built {
    pub fn new(version: String, ranges: Ranges, fabric: Option<String>, secrets: Secrets) -> Self {
        let (distribution, bootstrap) = (Distribution::Vanilla, Some(Bootstrap::default()));
        let (upgrade_from, pins, logins, epoch, build, v1_update, spec, removed_pools) = Default::default();
        Self {
            distribution,
            version,
            upgrade_from,
            pins,
            logins,
            ranges,
            fabric,
            secrets,
            epoch,
            bootstrap,
            build,
            v1_update,
            spec,
            removed_pools,
        }
    }

    /// What its nodes run, or are being given.
    pub fn release(&self) -> Result<Release> {
        self.release_at(&self.version)
    }

    pub fn release_at(&self, version: &str) -> Result<Release> {
        Ok(self.pins.at(version.parse().map_err(|error| Error::stalled("BadRecord", error))?))
    }

    /// That host, and the phase that it is in.
    pub fn take_v1_update(&mut self) -> Option<(String, Phase)> {
        self.v1_update.take().map(|update| match update {
            V1Update { host, draining: true, .. } => (host, Phase::Cordoned),
            V1Update { host, cordoned: true, .. } => (host, Phase::Upgrading),
            V1Update { host, .. } => (host, Phase::Restarting),
        })
    }

    pub fn earlier_pools(&self) -> impl Iterator<Item = &Pool> {
        self.spec.iter().flat_map(|spec| &spec.pools).chain(&self.removed_pools)
    }
}

impl Stored for Record {
    const PREFIX: &str = "cluster-";
    const KEY: &str = "record.v1.json";
}
