//! Which hosts each cluster gets.
//!
//! Clusters are placed in groups, oldest first, and a group gets all the hosts that it lacks or none. A claim is
//! provisional until its cluster touches the machine, and each round decides provisional claims afresh. That alone
//! completes or undoes a group after a crash, and replaces a reserved host that has died.

mod atlas;
mod fit;
mod matching;
mod members;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use atlas::Atlas;
use fit::Availability;
use jiff::Timestamp;
use kube::ResourceExt;
use matching::Need;
use members::Members;
use serde::Serialize;
use skerry_api::keys::{self, annotation};
use skerry_api::mlsysops::Site;
use skerry_api::skerry::{ClaimRef, Cluster, Host, Membership, Phase, Pool, Ranges};

/// What one valid Cluster asks for.
#[derive(Clone, Debug)]
pub struct Demand {
    pub id: String,
    pub namespace: String,
    pub name: String,
    pub created: Option<Timestamp>,
    pub group: Option<Group>,
    pub pools: Vec<Pool>,
    /// Absent for plain machines, which need no networks clear of these ranges.
    pub ranges: Option<Ranges>,
    /// Whether its hosts must share a subnet.
    pub needs_one_subnet: bool,
    /// Whether its hosts may leave although that erases volumes.
    pub may_erase_volumes: bool,
}

/// The Clusters of one request.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Group {
    pub id: String,
    /// Changes with each edit of the request, so that Clusters from before and after it are never placed together.
    pub revision: String,
    pub size: usize,
}

impl Group {
    pub fn of(cluster: &Cluster) -> Option<Self> {
        let mut parts = keys::annotation_of(cluster, annotation::GROUP)?.split('/');
        Some(Self { id: parts.next()?.into(), revision: parts.next()?.into(), size: parts.next()?.parse().ok()? })
    }

    pub fn to_annotation(&self) -> String {
        format!("{}/{}/{}", self.id, self.revision, self.size)
    }
}

impl Demand {
    /// `None` until the Cluster has its id.
    pub fn of(cluster: &Cluster, ranges: Option<Ranges>) -> Option<Self> {
        Some(Self {
            id: keys::id_of(cluster)?.into(),
            namespace: cluster.namespace()?,
            name: cluster.name_any(),
            created: cluster.creation_timestamp().map(|time| time.0),
            // One that has been taken out of its request stands alone.
            group: Group::of(cluster).filter(|_| !keys::is_deleting(cluster)),
            pools: cluster.spec.all_pools(),
            ranges,
            needs_one_subnet: cluster.spec.needs_one_subnet(),
            may_erase_volumes: keys::may_erase_volumes(cluster),
        })
    }
}

pub struct Fleet<'a> {
    /// In the order in which equally good hosts are taken.
    pub hosts: &'a [Arc<Host>],
    pub demands: &'a [Demand],
    /// The ids of Clusters whose claims must stay as they are: paused, last edited wrongly, or yet to be taken over.
    pub frozen: &'a BTreeSet<String>,
    pub sites: &'a [Site],
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub enum Change {
    Claim(ClaimRef),
    Free,
    /// Marks it to leave its cluster.
    Remove,
    /// Keeps it in its cluster, in this pool, and calls off its leaving.
    Keep(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Placement {
    /// The cluster's whole group has its hosts once the changes are made.
    Placed,
    /// Other Clusters of its group are yet to be seen.
    Incomplete,
    /// The group lacks hosts, for this reason.
    Short(String),
}

#[derive(Debug, Default)]
pub struct Allocation {
    /// By host name.
    pub changes: BTreeMap<String, Change>,
    /// By Cluster id.
    pub placements: BTreeMap<String, Placement>,
}

pub fn allocate(fleet: &Fleet) -> Allocation {
    let atlas = Atlas::new(fleet);
    let mut round = Round::new(fleet, &atlas);
    for group in groups(fleet.demands) {
        let placement = if is_whole(&group) { round.place(&group) } else { Placement::Incomplete };
        round.allocation.placements.extend(group.iter().map(|demand| (demand.id.clone(), placement.clone())));
    }
    round.finish()
}

/// Oldest first.
fn groups(demands: &[Demand]) -> Vec<Vec<&Demand>> {
    let mut groups: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for demand in demands {
        let id = demand.group.as_ref().map_or(&demand.id, |group| &group.id);
        groups.entry((&demand.namespace, id)).or_default().push(demand);
    }
    let mut groups: Vec<_> = groups.into_values().collect();
    groups
        .sort_by_cached_key(|group| group.iter().map(|demand| (demand.created, &demand.namespace, &demand.name)).min());
    groups
}

fn is_whole(group: &[&Demand]) -> bool {
    let first = group.first().and_then(|demand| demand.group.as_ref());
    first.is_none_or(|first| {
        first.size == group.len() && group.iter().all(|demand| demand.group.as_ref() == Some(first))
    })
}

impl Change {
    /// To a Host in memory.
    pub fn apply_to(&self, host: &mut Host) {
        let (claim, membership) = match self {
            Self::Claim(claim) => (Some(claim.clone()), Membership::default()),
            Self::Free => (None, Membership::default()),
            Self::Remove => (host.claim().cloned(), Membership { is_leaving: true, ..host.membership() }),
            Self::Keep(pool) => {
                let claim = host.claim().map(|claim| ClaimRef { pool: pool.clone(), ..claim.clone() });
                (claim, Membership { is_leaving: false, ..host.membership() })
            }
        };
        host.spec.claim_ref = claim;
        membership.write(host);
    }
}

struct Round<'a> {
    fleet: &'a Fleet<'a>,
    atlas: &'a Atlas<'a>,
    /// The indices of the hosts that each Cluster id holds.
    held: HashMap<&'a str, Vec<usize>>,
    /// What each host is to the groups that are still to be placed.
    availability: Vec<Availability>,
    allocation: Allocation,
}

impl<'a> Round<'a> {
    fn new(fleet: &'a Fleet, atlas: &'a Atlas) -> Self {
        let mut held: HashMap<_, Vec<_>> = HashMap::new();
        let demands: HashMap<_, _> = fleet.demands.iter().map(|demand| (demand.id.as_str(), demand)).collect();
        let mut allocation = Allocation::default();
        let mut availability = Vec::new();
        for (index, host) in fleet.hosts.iter().enumerate() {
            let Some(claim) = host.claim() else {
                availability.push(Availability::Free);
                continue;
            };
            let demand = demands.get(claim.id.as_str());
            let phase = host.phase();
            let abandoned = phase == Phase::Reserved && demand.is_none() && !fleet.frozen.contains(&claim.id);
            availability.push(if abandoned || phase == Phase::Released {
                allocation.changes.insert(host.name_any(), Change::Free);
                Availability::Free
            } else {
                held.entry(claim.id.as_str()).or_default().push(index);
                let leased = demand.is_some_and(|demand| demand.group.is_some());
                if leased || phase >= Phase::Draining { Availability::Returning } else { Availability::Taken }
            });
        }
        Self { fleet, atlas, held, availability, allocation }
    }

    fn place(&mut self, group: &[&'a Demand]) -> Placement {
        let (mut needs, mut moves) = (Vec::new(), Vec::new());
        for demand in group {
            let held = self.held.get(demand.id.as_str()).map_or(&[][..], Vec::as_slice);
            let Members { kept, changes } = Members::choose(self.fleet.hosts, held, demand);
            needs.push(Need { demand, kept });
            moves.extend(changes);
        }
        let frees_enough = !moves.is_empty() && self.frees_what_it_lacks(group, &needs);
        let placement = self.fill(group, &needs);
        // An edit that has to wait for others' hosts takes none away meanwhile, and moves none.
        let goes_ahead = placement == Placement::Placed || frees_enough;
        for (index, change) in moves {
            let host = &self.fleet.hosts[index];
            let change = match change {
                _ if goes_ahead => change,
                Change::Keep(_) if host.membership().is_leaving => Change::Keep(host.pool().into()),
                _ => continue,
            };
            self.allocation.changes.insert(host.name_any(), change);
        }
        placement
    }

    /// Whether the group will fit once the hosts that it gives up are clean, as when a worker is to join the control plane.
    fn frees_what_it_lacks(&self, group: &[&Demand], needs: &[Need]) -> bool {
        let (hosts, mut view) = (self.fleet.hosts, self.availability.clone());
        for &index in group.iter().flat_map(|demand| self.held.get(demand.id.as_str())).flatten() {
            let is_kept = needs.iter().any(|need| need.kept.iter().any(|pool| pool.contains(&index)));
            if !is_kept && !hosts[index].is_being_replaced() {
                view[index] = Availability::Free;
            }
        }
        matching::assign(self.atlas, needs, &view, Availability::Free).is_ok()
    }

    /// Claims the hosts that a group lacks, or none.
    fn fill(&mut self, group: &[&'a Demand], needs: &[Need]) -> Placement {
        let own = group.iter().flat_map(|demand| self.held.get(demand.id.as_str())).flatten();
        let (touched, reserved): (Vec<usize>, Vec<usize>) =
            own.partition(|index| self.fleet.hosts[**index].phase() > Phase::Reserved);
        if reserved.is_empty() && needs.iter().all(Need::is_met) {
            return Placement::Placed;
        }

        let mut view = self.availability.clone();
        for index in touched.into_iter().filter(|index| self.fleet.hosts[*index].phase() < Phase::Draining) {
            view[index] = Availability::Taken;
        }
        for &index in &reserved {
            view[index] = Availability::Reserved;
            self.change(index, Change::Free, Availability::Free);
        }
        // Reserved hosts are kept if they suffice, which spares a search among all that are free. Otherwise they count
        // for nothing, so that the choice does not depend on which claims were written before a crash.
        let claims = matching::assign(self.atlas, needs, &view, Availability::Reserved).or_else(|_| {
            reserved.iter().for_each(|index| view[*index] = Availability::Free);
            matching::assign(self.atlas, needs, &view, Availability::Free)
        });
        match claims {
            Ok(claims) => {
                let leased = group.iter().any(|demand| demand.group.is_some());
                let after = if leased { Availability::Returning } else { Availability::Taken };
                claims.into_iter().for_each(|(index, claim)| self.change(index, Change::Claim(claim), after));
                Placement::Placed
            }
            Err(shortfall) => {
                self.hold_back(needs, &view);
                Placement::Short(shortfall.explain(self.atlas, &view, Availability::Free, needs.len() > 1))
            }
        }
    }

    /// Keeps free hosts from younger groups if this one will fit once leases end, so that small requests cannot starve
    /// a large one. A group that could never fit holds up nobody.
    fn hold_back(&mut self, needs: &[Need], view: &[Availability]) {
        for (index, _) in matching::assign(self.atlas, needs, view, Availability::Returning).unwrap_or_default() {
            if self.availability[index] == Availability::Free {
                self.availability[index] = Availability::HeldBack;
            }
        }
    }

    fn change(&mut self, index: usize, change: Change, after: Availability) {
        self.allocation.changes.insert(self.fleet.hosts[index].name_any(), change);
        self.availability[index] = after;
    }

    fn finish(mut self) -> Allocation {
        for host in self.fleet.hosts {
            let name = host.name_any();
            let confirms = |change: &Change| matches!(change, Change::Claim(claim) if host.claim() == Some(claim) && host.phase() == Phase::Reserved);
            if keys::is_paused(&**host) || self.allocation.changes.get(&name).is_some_and(confirms) {
                self.allocation.changes.remove(&name);
            }
        }
        self.allocation
    }
}
