//! Finds all that one group lacks: room for its VMs first, and then servers for the rest.

use std::cmp::Reverse;

use ipnet::Ipv4Net;
use kube::ResourceExt;
use skerry_api::keys;
use skerry_api::skerry::{Booked, Booking, ClaimRef, Subnets};

use super::atlas::{Atlas, Hypervisor};
use super::calendar::{Calendar, Outlook};
use super::fit::{Availability, Filter};
use super::matching::{self, Need, Shortfall};
use super::vms::{NewVm, Order, Room};

/// What a search has found. Hosts are given by their index in the fleet.
#[derive(Clone, Default)]
pub struct Found<'a> {
    pub servers: Vec<(usize, ClaimRef)>,
    pub vms: Vec<NewVm<'a>>,
}

/// Why a search has failed. That of servers is put in words only when it is asked for, since that takes a scan.
pub enum Lack<'a> {
    Servers(Box<Shortfall<'a>>),
    Vms(String),
}

impl Found<'_> {
    pub fn booking_of(&self, atlas: &Atlas, cluster: &str) -> Booking {
        let servers = self.servers.iter().filter(|(_, claim)| claim.id == cluster).map(|(host, claim)| Booked {
            pool: claim.pool.clone(),
            host: atlas.hosts[*host].name_any(),
            address: None,
        });
        let vms = self.vms.iter().filter(|vm| vm.demand.id == cluster).map(|vm| Booked {
            pool: vm.pool.name.clone(),
            host: vm.hypervisor.host.name_any(),
            address: Some(vm.address().addr()),
        });
        Booking(servers.chain(vms).collect())
    }
}

#[derive(Clone)]
pub struct Search<'a, 'b> {
    atlas: &'a Atlas<'a>,
    calendar: &'b Calendar<'a>,
    outlook: Outlook,
    needs: Vec<Need<'a>>,
    pub found: Found<'a>,
}

impl<'a, 'b> Search<'a, 'b> {
    pub fn new(atlas: &'a Atlas<'a>, calendar: &'b Calendar<'a>, outlook: Outlook, needs: &[Need<'a>]) -> Self {
        Self { atlas, calendar, outlook, needs: needs.to_vec(), found: Found::default() }
    }

    /// Takes what was booked, as far as that can still be had.
    pub fn recalling(mut self) -> Self {
        for at in 0..self.needs.len() {
            let demand = self.needs[at].demand;
            for booked in demand.booking.iter().flat_map(|booking| &booking.0) {
                let pool = demand.pools.iter().position(|pool| pool.name == booked.pool);
                if let Some(pool) = pool.filter(|pool| self.needs[at].lacking(*pool) > 0) {
                    self.recall(at, pool, booked);
                }
            }
        }
        self
    }

    fn recall(&mut self, at: usize, pool: usize, booked: &Booked) -> Option<()> {
        let (demand, host) = (self.needs[at].demand, self.atlas.index_of(&booked.host)?);
        if booked.address.is_some() {
            let hypervisor = self.atlas.hypervisors.iter().find(|hypervisor| hypervisor.index == host)?;
            let vm = self.room().on(hypervisor, self.order(at, pool)?, booked.address, &self.found.vms).ok()?;
            self.add(at, pool, vm);
            return Some(());
        }
        let (asked, Outlook { view, reach, .. }) = (&demand.pools[pool], &mut self.outlook);
        self.atlas.within_reach_of(asked).binary_search(&host).ok()?;
        Filter::new(asked, demand.ranges, *reach).check(self.atlas, host, view[host]).ok()?;
        view[host] = Availability::Taken;
        self.needs[at].kept[pool].push(host);
        self.found.servers.push((host, demand.claim(asked)));
        Some(())
    }

    /// All that the group lacks, or why it cannot be had.
    pub fn complete(mut self) -> Result<Found<'a>, Lack<'a>> {
        for at in 0..self.needs.len() {
            if self.wanted_vms(at).next().is_some() {
                self = self.with_vms(at)?;
            }
        }
        let Outlook { view, reach, .. } = &self.outlook;
        self.found.servers.extend(matching::assign(self.atlas, &self.needs, view, *reach).map_err(Lack::Servers)?);
        Ok(self.found)
    }

    /// Tries each subnet, and for a cluster that packs, each hypervisor alone before several. What finds no room is left
    /// to the VMs that run already.
    fn with_vms(&self, at: usize) -> Result<Self, Lack<'a>> {
        let (need, mut subnets) = (&self.needs[at], vec![]);
        let pools = Vec::from_iter(self.wanted_vms(at).map(|pool| &need.demand.pools[pool]));
        let hypervisors = Vec::from_iter(pools.iter().flat_map(|pool| self.atlas.hypervisors_for(pool)));
        if need.demand.subnets == Subnets::One && need.home(self.atlas).is_none() {
            let offered = hypervisors.iter().flat_map(|hypervisor| &hypervisor.status.subnets);
            subnets = matching::distinct(offered.map(|subnet| Some(subnet.network)));
        }
        let alone = hypervisors.iter().filter(|_| pools.iter().all(|pool| pool.placement.pack));
        let choices = matching::distinct(alone.map(|hypervisor| Some(hypervisor.index)).chain([None]));

        let mut closest: Option<(usize, Lack)> = None;
        for only in choices {
            for subnet in subnets.iter().copied().chain([None]) {
                let mut attempt = self.clone();
                let lack = attempt.place(at, subnet, only);
                if only.is_some() && lack.is_some() {
                    continue;
                }
                let (needs, Outlook { view, reach, .. }) = (&attempt.needs[at..=at], &attempt.outlook);
                let Err(shortfall) = matching::assign(self.atlas, needs, view, *reach) else { return Ok(attempt) };
                if closest.as_ref().is_none_or(|(placed, _)| attempt.found.vms.len() >= *placed) {
                    closest = Some((attempt.found.vms.len(), lack.map_or(Lack::Servers(shortfall), Lack::Vms)));
                }
            }
        }
        Err(closest.map_or(Lack::Vms("there is no room for its VMs".into()), |(_, lack)| lack))
    }

    /// Places as many of one cluster's VMs as there is room for, the largest first. Says why if that is not all.
    fn place(&mut self, at: usize, subnet: Option<Ipv4Net>, only: Option<usize>) -> Option<String> {
        let (demand, mut lack) = (self.needs[at].demand, None);
        let mut pools = Vec::from_iter(self.wanted_vms(at));
        pools.sort_by_key(|pool| Reverse(demand.pools[*pool].vm.as_ref().map(|vm| vm.size().memory_bytes)));
        for pool in pools {
            let lacking = self.needs[at].lacking(pool);
            for found in 0..lacking {
                let order = self.order(at, pool)?;
                let order = Order { subnet: order.subnet.or(subnet), ..order };
                let mut hypervisors = Vec::from_iter(self.atlas.hypervisors_for(order.pool));
                hypervisors.retain(|hypervisor| only.is_none_or(|only| hypervisor.index == only));
                hypervisors.sort_by_cached_key(|hypervisor| self.rank(at, pool, hypervisor));
                match hypervisors.iter().find_map(|on| self.room().on(on, order, None, &self.found.vms).ok()) {
                    Some(vm) => self.add(at, pool, vm),
                    None => {
                        let name = matching::name_of(demand, order.pool, self.needs.len() > 1);
                        lack.get_or_insert_with(|| self.room().explain(order, &name, lacking, found, &self.found.vms));
                        break;
                    }
                }
            }
        }
        lack
    }

    /// Lower is better. A pool that packs goes where its cluster is, and any other where it has the fewest VMs.
    fn rank(&self, at: usize, pool: usize, hypervisor: &Hypervisor) -> (usize, u64, usize) {
        let (need, atlas) = (&self.needs[at], self.atlas);
        let asked = &need.demand.pools[pool];
        let counts = |other: usize| asked.placement.pack || other == pool;
        let kept = need.kept.iter().enumerate().filter(|(other, _)| counts(*other)).flat_map(|(_, hosts)| hosts);
        let kept = kept.filter_map(|host| atlas.index_of(&atlas.hosts[*host].vm()?.hypervisor));
        let is_counted = |vm: &&NewVm| vm.demand.id == need.demand.id && (asked.placement.pack || vm.pool == asked);
        let used = Vec::from_iter(kept.chain(self.found.vms.iter().filter(is_counted).map(|vm| vm.hypervisor.index)));
        let value = |host: usize| keys::label_of(&*atlas.hosts[host], asked.placement.spread_by.as_ref()?);
        let alike = used.iter().filter(|other| value(**other) == value(hypervisor.index)).count();
        let there = used.iter().filter(|other| **other == hypervisor.index).count();
        let distance = atlas.metres_from(asked, hypervisor.host);
        if asked.placement.pack { (usize::from(there == 0), distance, 0) } else { (alike, distance, there) }
    }

    /// The pools of one cluster that lack VMs.
    fn wanted_vms(&self, at: usize) -> impl Iterator<Item = usize> {
        let need = &self.needs[at];
        (0..need.kept.len()).filter(|pool| need.demand.pools[*pool].vm.is_some() && need.lacking(*pool) > 0)
    }

    fn order(&self, at: usize, pool: usize) -> Option<Order<'a>> {
        let (demand, home) = (self.needs[at].demand, self.needs[at].home(self.atlas));
        let pool = &demand.pools[pool];
        Some(Order { demand, pool, vm: pool.vm.as_ref()?, subnet: home.filter(|_| demand.subnets == Subnets::One) })
    }

    fn add(&mut self, at: usize, pool: usize, vm: NewVm<'a>) {
        self.needs[at].planned[pool] += 1;
        self.needs[at].subnet.get_or_insert(vm.address().trunc());
        self.found.vms.push(vm);
    }

    fn room(&self) -> Room<'a, '_> {
        Room { atlas: self.atlas, calendar: self.calendar, outlook: &self.outlook }
    }
}

impl Lack<'_> {
    /// `is_one_of_several` is whether to say which of the group's clusters it is.
    pub fn explain(self, atlas: &Atlas, outlook: &Outlook, is_one_of_several: bool) -> String {
        match self {
            Self::Servers(shortfall) => shortfall.explain(atlas, &outlook.view, outlook.reach, is_one_of_several),
            Self::Vms(why) => why,
        }
    }
}
