//! The result of a dry run.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use kube::ResourceExt;
use serde::Serialize;
use skerry_api::field::{FieldError, FieldErrors, IgnoredField};
use skerry_api::keys;
use skerry_api::skerry::{Application, Distribution, Host, Phase, Ranges};
use skerry_fleet::allocation::{Allocation, Change, Placement};
use skerry_fleet::plan::{Step, Wait};

/// What would become of one object.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// If there are any, nothing else happens.
    pub refused: Vec<FieldError>,
    pub ignored: Vec<IgnoredField>,
    /// What it would wait for.
    pub waiting: Option<String>,
    /// For a site: the Hosts that it would label.
    pub members: Vec<String>,
    /// For a ComputeResource: the Host that it would become.
    pub host: Option<String>,
    /// For a slice that is booked.
    pub start: Option<Timestamp>,
    /// For a slice: how long it would last, unless it has no end.
    pub lease: Option<String>,
    pub clusters: Vec<ClusterPlan>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterPlan {
    pub name: String,
    /// Absent for plain machines, as are the next two.
    pub distribution: Option<Distribution>,
    pub version: Option<String>,
    pub ranges: Option<Ranges>,
    pub pools: Vec<PoolPlan>,
    pub accounts: Vec<String>,
    /// In order, with the CNI first.
    pub applications: Vec<Application>,
    /// For a running cluster: the planner's steps in their order, if each succeeds.
    pub steps: Vec<Step>,
    /// What those would wait for.
    pub waits: Vec<Wait>,
    #[serde(skip)]
    pub(super) id: String,
    #[serde(skip)]
    pub(super) may_erase_volumes: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct PoolPlan {
    pub name: String,
    pub count: u32,
    pub keep: Vec<String>,
    pub add: Vec<String>,
    pub remove: Vec<String>,
    /// By host: the volumes that keep it from being removed.
    pub held: BTreeMap<String, String>,
    /// By host: the volumes that its removal erases.
    pub erased: BTreeMap<String, String>,
}

impl From<FieldErrors> for Plan {
    fn from(errors: FieldErrors) -> Self {
        Self { refused: errors.0, ..Self::default() }
    }
}

impl Plan {
    pub(super) fn place(&mut self, hosts: &[Arc<Host>], allocation: &Allocation) {
        for cluster in &mut self.clusters {
            let placement = allocation.placements.get(&cluster.id);
            self.waiting = self.waiting.take().or(placement.and_then(Placement::shortage));
            for pool in &mut cluster.pools {
                let is_its = |vm: &&Host| vm.is_claimed_by(&cluster.id) && vm.pool() == pool.name;
                let vms = Vec::from_iter(allocation.vms.values().filter(is_its).map(Host::name_any));
                pool.add.extend(vms);
            }
            let mut pools: BTreeMap<_, _> =
                cluster.pools.iter().enumerate().map(|(at, pool)| (pool.name.clone(), at)).collect();
            for host in hosts {
                let (name, change) = (host.name_any(), allocation.changes.get(&host.name_any()));
                let claim = if let Some(Change::Claim(claim)) = change { Some(claim) } else { host.claim() };
                let Some(claim) = claim.filter(|claim| claim.id == cluster.id) else { continue };
                let pool = if let Some(Change::Keep(pool)) = change { pool } else { &claim.pool };
                let at = *pools.entry(pool.clone()).or_insert_with(|| {
                    cluster.pools.push(PoolPlan { name: pool.clone(), ..Default::default() });
                    cluster.pools.len() - 1
                });
                let pool = &mut cluster.pools[at];
                let may_erase = cluster.may_erase_volumes || keys::may_erase_volumes(&**host);
                let membership = host.membership();
                let volumes =
                    membership.all_volumes().filter(|_| !host.is_under_repair() && membership.phase < Phase::Releasing);
                match (change, volumes) {
                    (Some(Change::Claim(_)), _) => pool.add.push(name),
                    (Some(Change::Keep(_)), _) => pool.keep.push(name),
                    (None, _) if !membership.is_leaving => pool.keep.push(name),
                    (_, Some(volumes)) if !may_erase => drop(pool.held.insert(name, volumes.into())),
                    (_, volumes) => {
                        pool.erased.extend(volumes.map(|volumes| (name.clone(), volumes.into())));
                        pool.remove.push(name);
                    }
                }
            }
        }
    }
}
