//! One round of the allocator: gives each group in turn what it lacks now.

use std::collections::HashMap;

use jiff::Timestamp;
use kube::ResourceExt;
use skerry_api::keys;
use skerry_api::skerry::{Host, Phase};

use super::atlas::Atlas;
use super::calendar::{Calendar, Entry, MOMENT, Outlook, Period};
use super::demand::{Demand, Fleet};
use super::fit::Availability;
use super::matching::Need;
use super::members::Members;
use super::result::{Allocation, Change, Placement};
use super::search::{Found, Lack, Search};
use super::vms::NewVm;

/// Leaves room for a VM's number in the name of a Node.
const MAX_NAME_STEM: usize = 52;

/// Hosts are given by their index in the fleet.
pub struct Round<'a> {
    pub fleet: &'a Fleet<'a>,
    pub atlas: &'a Atlas<'a>,
    pub calendar: Calendar<'a>,
    pub allocation: Allocation,
    /// The hosts that each Cluster id holds.
    held: HashMap<&'a str, Vec<usize>>,
    /// What each host is to the groups that are still to be placed.
    availability: Vec<Availability>,
}

impl<'a> Round<'a> {
    pub fn new(fleet: &'a Fleet, atlas: &'a Atlas<'a>) -> Self {
        let demands: HashMap<_, _> = fleet.demands.iter().map(|demand| (demand.id.as_str(), demand)).collect();
        let calendar = Calendar { free_at: vec![Timestamp::MIN; fleet.hosts.len()], servers: vec![], vms: vec![] };
        let (held, allocation, availability) = (HashMap::new(), Allocation::default(), vec![]);
        let mut round = Self { fleet, atlas, calendar, allocation, held, availability };
        round.availability.resize(fleet.hosts.len(), Availability::Free);
        for (index, host) in fleet.hosts.iter().enumerate() {
            let Some(claim) = host.claim() else {
                // Nothing takes the room of a VM that has lost its claim.
                host.vm().iter().for_each(|_| round.hold(index, Availability::Taken, Timestamp::MAX));
                continue;
            };
            let (demand, phase) = (demands.get(claim.id.as_str()), host.phase());
            let is_abandoned = phase == Phase::Reserved && demand.is_none() && !fleet.frozen.contains(&claim.id);
            if is_abandoned || phase == Phase::Released {
                round.give_up(index);
                continue;
            }
            round.held.entry(claim.id.as_str()).or_default().push(index);
            let is_ending = fleet.ending.contains(&claim.id);
            let is_leased = demand.is_some_and(|demand| demand.group.is_some());
            let is_returning = is_leased || is_ending || phase >= Phase::Draining;
            let end = demand.map_or(Timestamp::MAX, |demand| demand.lease.end_from(fleet.now));
            let until = if (is_ending || phase >= Phase::Releasing) && host.is_fit() { fleet.now } else { end };
            round.hold(index, if is_returning { Availability::Returning } else { Availability::Taken }, until);
        }
        round
    }

    pub fn holds_nothing(&self, group: &[&Demand]) -> bool {
        group.iter().all(|demand| !self.held.contains_key(demand.id.as_str()))
    }

    pub fn place(&mut self, group: &[&'a Demand]) -> Placement {
        let (mut needs, mut moves, mut reserved_vms) = (Vec::new(), Vec::new(), Vec::new());
        for demand in group {
            let held = self.held.get(demand.id.as_str()).cloned().unwrap_or_default();
            let Members { kept, changes } = Members::choose(self.fleet.hosts, &held, demand);
            let mut need = Need { kept, ..Need::new(demand) };
            let is_reserved_vm = |host: &Host| host.vm().is_some() && host.phase() == Phase::Reserved;
            for index in held.into_iter().filter(|index| is_reserved_vm(&self.fleet.hosts[*index])) {
                match self.pool_for(index, &need) {
                    Some(pool) => {
                        need.kept[pool].push(index);
                        reserved_vms.push(index);
                    }
                    None => self.give_up(index),
                }
            }
            needs.push(need);
            moves.extend(changes);
        }
        let frees_enough = !moves.is_empty() && self.frees_what_it_lacks(group, &needs);
        let placement = self.fill(group, &needs);
        if placement != Placement::Placed {
            reserved_vms.into_iter().for_each(|index| self.give_up(index));
        }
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

    /// The pool that still wants a reserved VM, unless that VM is no longer as it would be made now.
    fn pool_for(&self, index: usize, need: &Need) -> Option<usize> {
        let (host, pools) = (&*self.fleet.hosts[index], &need.demand.pools);
        let (vm, pool) = (host.vm()?, pools.iter().position(|pool| pool.name == host.pool())?);
        let is_as_asked =
            vm.is_like(pools[pool].vm.as_ref()?) && self.atlas.image(&vm.image)?.spec.sha256 == vm.image_sha256;
        let can_start = || {
            let (hypervisor, address) =
                (&self.fleet.hosts[self.atlas.index_of(&vm.hypervisor)?], vm.interfaces.first()?.address.addr());
            let offered = hypervisor.spec.hypervisor.as_ref()?.parse(&mut Default::default()).addresses;
            let mut slots = self.fleet.slots.iter().flat_map(|slot| &slot.addresses);
            Some(hypervisor.is_fit() && (offered.contains(address) || slots.any(|slot| slot.0 == address)))
        };
        let can_run = host.is_fit() || can_start()?;
        (is_as_asked && can_run && !keys::is_deleting(host) && need.lacking(pool) > 0).then_some(pool)
    }

    fn own(&self, group: &[&Demand]) -> Vec<usize> {
        group.iter().flat_map(|demand| self.held.get(demand.id.as_str())).flatten().copied().collect()
    }

    /// From now until its lease ends.
    fn present_period(&self, group: &[&Demand]) -> Period {
        let now = self.fleet.now;
        let until = group.iter().map(|demand| demand.lease.end_from(now)).max().unwrap_or(now);
        Period { from: now, until: until.max(now + MOMENT) }
    }

    pub fn search(&self, outlook: Outlook, needs: &[Need<'a>]) -> Search<'a, '_> {
        Search::new(self.atlas, &self.calendar, outlook, needs)
    }

    /// Tries what was booked first.
    pub fn find(&self, outlook: &Outlook, needs: &[Need<'a>]) -> Result<Found<'a>, Lack<'a>> {
        let search = || self.search(outlook.clone(), needs);
        let is_booked = needs.iter().any(|need| need.demand.booking.is_some());
        is_booked.then(|| search().recalling().complete().ok()).flatten().map_or_else(|| search().complete(), Ok)
    }

    /// Whether the group will fit once the hosts that it gives up are clean, as when a worker is to join the control plane.
    fn frees_what_it_lacks(&self, group: &[&Demand], needs: &[Need<'a>]) -> bool {
        let mut view = self.availability.clone();
        for index in self.own(group) {
            let is_kept = needs.iter().any(|need| need.kept.iter().any(|pool| pool.contains(&index)));
            if !is_kept && !self.fleet.hosts[index].is_being_replaced() {
                view[index] = Availability::Free;
            }
        }
        self.find(&self.calendar.outlook(view, self.present_period(group)), needs).is_ok()
    }

    /// Claims the hosts that a group lacks, or none.
    fn fill(&mut self, group: &[&'a Demand], needs: &[Need<'a>]) -> Placement {
        let hosts = self.fleet.hosts;
        let (settled, reserved): (Vec<usize>, Vec<usize>) = (self.own(group).into_iter())
            .partition(|index| hosts[*index].phase() > Phase::Reserved || hosts[*index].vm().is_some());
        if reserved.is_empty() && needs.iter().all(Need::is_met) {
            return Placement::Placed;
        }

        let (mut view, period) = (self.availability.clone(), self.present_period(group));
        for index in settled.into_iter().filter(|index| hosts[*index].phase() < Phase::Draining) {
            view[index] = Availability::Taken;
        }
        for &index in &reserved {
            view[index] = Availability::Reserved;
            self.give_up(index);
        }
        // Reserved hosts are kept if they suffice, which spares a search among all that are free. Otherwise they count
        // for nothing, so that the choice does not depend on which claims were written before a crash.
        let mut outlook = self.calendar.outlook(view, period);
        let kept = self.search(Outlook { reach: Availability::Reserved, ..outlook.clone() }, needs).complete();
        let found = kept.or_else(|_| {
            reserved.iter().for_each(|index| outlook.view[*index] = outlook.view[*index].max(Availability::Free));
            self.find(&outlook, needs)
        });
        match found {
            Ok(Found { servers, vms }) => {
                let is_leased = group.iter().any(|demand| demand.group.is_some());
                for (index, claim) in servers {
                    self.allocation.changes.insert(hosts[index].name_any(), Change::Claim(claim));
                    self.hold(
                        index,
                        if is_leased { Availability::Returning } else { Availability::Taken },
                        period.until,
                    );
                }
                vms.into_iter().for_each(|vm| self.make(vm, period));
                Placement::Placed
            }
            Err(lack) => {
                // What a booking waits for is set aside already.
                if !needs.iter().any(|need| need.demand.booking.is_some()) {
                    self.hold_back(needs, &outlook);
                }
                Placement::short(lack.explain(self.atlas, &outlook, needs.len() > 1))
            }
        }
    }

    /// Keeps free hosts, and hypervisors, from younger groups if this one will fit once leases end, so that small
    /// requests cannot starve a large one. A group that could never fit holds up nobody.
    fn hold_back(&mut self, needs: &[Need<'a>], outlook: &Outlook) {
        let outlook = Outlook { reach: Availability::Returning, ..outlook.clone() };
        let Found { servers, vms } = self.search(outlook, needs).complete().unwrap_or_default();
        for index in servers.iter().map(|(index, _)| *index).chain(vms.iter().map(|vm| vm.hypervisor.index)) {
            if self.availability[index] == Availability::Free {
                self.availability[index] = Availability::HeldBack;
            }
        }
    }

    fn make(&mut self, vm: NewVm<'a>, period: Period) {
        let hypervisor = vm.hypervisor.host.name_any();
        let stem = hypervisor[..hypervisor.floor_char_boundary(MAX_NAME_STEM)].trim_end_matches(['.', '-']);
        let is_free = |name: &String| {
            self.atlas.index_of(name).is_none()
                && !self.allocation.vms.contains_key(name)
                && self.atlas.slots.iter().all(|slot| slot.name != *name)
        };
        let numbered = || (1_u32..).map(|number| format!("{stem}-vm{number}")).find(is_free).unwrap_or_default();
        let name = vm.slot_name().map_or_else(numbered, str::to_owned);
        self.allocation.vms.insert(name.clone(), vm.to_host(&name));
        self.calendar.vms.push(Entry { cluster: &vm.demand.id, period, what: vm });
    }

    fn hold(&mut self, index: usize, availability: Availability, until: Timestamp) {
        self.availability[index] = availability;
        self.calendar.free_at[index] = until.max(self.fleet.now + MOMENT);
    }

    /// A server is free at once. A VM keeps its room and its address until its Host is gone.
    fn give_up(&mut self, index: usize) {
        let host = &self.fleet.hosts[index];
        if host.vm().is_some() {
            self.allocation.changes.insert(host.name_any(), Change::Discard);
            self.hold(index, Availability::Returning, self.fleet.now);
        } else {
            self.allocation.changes.insert(host.name_any(), Change::Free);
            (self.availability[index], self.calendar.free_at[index]) = (Availability::Free, Timestamp::MIN);
        }
    }

    pub fn finish(mut self) -> Allocation {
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
