//! Which of the machines that a cluster has set up it keeps, and in which pools.

use std::sync::Arc;

use skerry_api::keys;
use skerry_api::skerry::{CONTROL_PLANE, Host, Phase, Pool};

use super::demand::Demand;
use super::fit::Filter;
use super::result::Change;

/// Hosts are given by their index in the fleet.
pub struct Members {
    /// For each of the demand's pools.
    pub kept: Vec<Vec<usize>>,
    pub changes: Vec<(usize, Change)>,
}

impl Members {
    /// A host that its own pool has no room for goes to another that lacks one, so a renamed pool keeps its machines.
    pub fn choose(hosts: &[Arc<Host>], held: &[usize], demand: &Demand) -> Self {
        let can_stay = |host: &Host| {
            let membership = host.membership();
            (Phase::Installing..Phase::Releasing).contains(&membership.phase)
                && !host.is_being_replaced()
                && !(keys::is_deleting(host) && membership.is_leaving)
        };
        let mut candidates = Vec::from_iter(held.iter().copied().filter(|index| can_stay(&hosts[*index])));
        // Those that come last are the first to go.
        candidates.sort_by_cached_key(|index| {
            let host = &*hosts[*index];
            let may_erase = demand.may_erase_volumes || keys::may_erase_volumes(host);
            let membership = host.membership();
            let has_volumes = membership.all_volumes().is_some();
            // One that is empty has been drained so that it could be given back.
            let (is_empty, is_asleep) = (membership.phase == Phase::Empty, membership.phase == Phase::Asleep);
            (!has_volumes, has_volumes && may_erase, membership.is_leaving, is_empty, !host.is_fit(), is_asleep)
        });

        let mut members = Self { kept: vec![vec![]; demand.pools.len()], changes: vec![] };
        // A tenant's quota counts the VMs that it asks for, so it keeps no others.
        let is_as_asked = |host: &Host, pool: &Pool| host.vm().is_none_or(|vm| pool.vm.iter().any(|it| vm.is_like(it)));
        let is_own =
            |host: &Host, pool: &Pool| pool.name == host.pool() && (demand.group.is_none() || is_as_asked(host, pool));
        candidates.retain(|index| !members.keep(*index, &hosts[*index], demand, is_own));
        let can_move = |host: &Host, pool: &Pool| can_move(host, pool, demand);
        candidates.retain(|index| !members.keep(*index, &hosts[*index], demand, can_move));
        let surplus = candidates.into_iter().filter(|index| !hosts[*index].membership().is_leaving);
        members.changes.extend(surplus.map(|index| (index, Change::Remove)));
        members
    }

    /// Puts the host in the first pool that suits it and has room, and says whether there is one.
    fn keep(&mut self, index: usize, host: &Host, demand: &Demand, suits: impl Fn(&Host, &Pool) -> bool) -> bool {
        let mut pools = demand.pools.iter().zip(&mut self.kept);
        let Some((pool, kept)) = pools.find(|(pool, kept)| kept.len() < pool.count() as usize && suits(host, pool))
        else {
            return false;
        };
        kept.push(index);
        if host.membership().is_leaving || pool.name != host.pool() {
            self.changes.push((index, Change::Keep(pool.name.clone())));
        }
        true
    }
}

/// A worker, a control-plane host and a plain machine are set up too differently for one to become another in place.
fn can_move(host: &Host, pool: &Pool, demand: &Demand) -> bool {
    let is_plain = |pool: &Pool| pool.plain || demand.ranges.is_none();
    ![host.pool(), &pool.name].contains(&CONTROL_PLANE)
        && (host.membership().is_plain == is_plain(pool) || host.phase() == Phase::Installing)
        && Filter::suits(pool, host)
}
