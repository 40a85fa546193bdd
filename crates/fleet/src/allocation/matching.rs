//! Finds hosts for all the pools of one group at once.
//!
//! Taking each pool's favourite hosts in turn can strand a choosier pool, so a pool that runs out takes a host from one
//! that can do with another: an augmenting path, as in bipartite matching.

use std::collections::{BTreeMap, HashMap, HashSet};

use ipnet::Ipv4Net;
use skerry_api::keys::{self, label};
use skerry_api::names::to_label_value;
use skerry_api::skerry::{ClaimRef, Host, Pool, Subnets};

use super::atlas::Atlas;
use super::demand::Demand;
use super::fit::{self, Availability, Filter, Rejection};

/// A demand, with what each of its pools has so far.
#[derive(Clone)]
pub struct Need<'a> {
    pub demand: &'a Demand,
    pub kept: Vec<Vec<usize>>,
    /// How many VMs are to be made.
    pub planned: Vec<usize>,
    /// That of the first of those.
    pub subnet: Option<Ipv4Net>,
}

impl<'a> Need<'a> {
    pub fn new(demand: &'a Demand) -> Self {
        Self { demand, kept: vec![vec![]; demand.pools.len()], planned: vec![0; demand.pools.len()], subnet: None }
    }

    pub fn lacking(&self, pool: usize) -> usize {
        (self.demand.pools[pool].count() as usize).saturating_sub(self.kept[pool].len() + self.planned[pool])
    }

    pub fn is_met(&self) -> bool {
        (0..self.kept.len()).all(|pool| self.lacking(pool) == 0)
    }

    /// The subnet that the cluster is on already.
    pub fn home(&self, atlas: &Atlas) -> Option<Ipv4Net> {
        self.kept.iter().flatten().find_map(|host| atlas.hosts[*host].subnet()).or(self.subnet)
    }
}

/// `is_one_of_several` is whether to say which of the group's clusters it is.
pub fn name_of(demand: &Demand, pool: &Pool, is_one_of_several: bool) -> String {
    if is_one_of_several { format!("pool {} of {}", pool.name, demand.name) } else { format!("pool {}", pool.name) }
}

/// The claim for each chosen host, by index, or why there are too few. Hosts up to `reach` may be used.
pub fn assign<'a>(
    atlas: &'a Atlas<'a>,
    needs: &[Need<'a>],
    view: &[Availability],
    reach: Availability,
) -> Result<Vec<(usize, ClaimRef)>, Box<Shortfall<'a>>> {
    let mut matching = Matching { atlas, slots: vec![], taken: BTreeMap::new() };
    for need in needs {
        let wanting = (0..need.kept.len()).filter(|pool| need.lacking(*pool) > 0);
        let slots = Vec::from_iter(wanting.map(|pool| Slots::new(atlas, need, pool, view, reach)));
        let mut closest: Option<Box<Shortfall>> = None;
        for scope in scopes(atlas, need, &slots) {
            match matching.clone().extended(&slots, &scope) {
                Ok(extended) => {
                    (matching, closest) = (extended, None);
                    break;
                }
                Err(shortfall) if closest.as_ref().is_none_or(|closest| shortfall.placed >= closest.placed) => {
                    closest = Some(shortfall);
                }
                Err(_) => {}
            }
        }
        if let Some(shortfall) = closest {
            return Err(shortfall);
        }
    }
    Ok(matching.taken.iter().map(|(host, slots)| (*host, matching.slots[*slots].claim())).collect())
}

/// The slots to fill in one pool.
#[derive(Clone)]
struct Slots<'a> {
    demand: &'a Demand,
    pool: &'a Pool,
    kept: Vec<usize>,
    lacking: usize,
    /// The hosts that may serve, best first.
    options: Vec<usize>,
}

impl<'a> Slots<'a> {
    fn new(atlas: &Atlas, need: &Need<'a>, at: usize, view: &[Availability], reach: Availability) -> Self {
        let (demand, pool) = (need.demand, &need.demand.pools[at]);
        let filter = Filter::new(pool, demand.ranges, reach);
        let can_serve = |host: &usize| view[*host] <= reach && filter.check(atlas, *host, view[*host]).is_ok();
        let mut options = Vec::from_iter(atlas.within_reach_of(pool).iter().copied().filter(can_serve));
        options.sort_by_cached_key(|index| {
            let host = &*atlas.hosts[*index];
            let is_ours = view[*index] == Availability::Reserved
                && host.claim().is_some_and(|claim| claim.id == demand.id && claim.pool == pool.name);
            let is_elsewhere = atlas.site_of(host).is_none_or(|site| site.cluster != demand.name);
            (!is_ours, view[*index], atlas.metres_from(pool, host), is_elsewhere)
        });
        Self { demand, pool, kept: need.kept[at].clone(), lacking: need.lacking(at), options }
    }

    fn claim(&self) -> ClaimRef {
        self.demand.claim(self.pool)
    }
}

/// A part of the fleet that one cluster keeps to.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Scope<'a> {
    network: Network<'a>,
    /// For pools that pack: the site, and then the failure domain, as far as they are listed.
    place: Vec<Option<&'a str>>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
enum Network<'a> {
    #[default]
    Any,
    /// With the NAT that it is behind, since many sites have the same one.
    Subnet(Ipv4Net, Option<&'a str>),
    /// The hosts that are reached through this bastion or NAT, or directly. Others are unlikely to have a route to them.
    Behind(Option<&'a str>),
}

impl<'a> Network<'a> {
    fn around(host: &'a Host) -> Self {
        Self::Behind(host.network())
    }

    fn has(self, host: &Host) -> bool {
        match self {
            Self::Any => true,
            Self::Subnet(subnet, nat) => host.subnet() == Some(subnet) && nat_of(host) == nat,
            Self::Behind(_) => Network::around(host) == self,
        }
    }
}

impl Scope<'_> {
    fn admits(&self, host: &Host, pool: &Pool) -> bool {
        self.network.has(host) && (!pool.placement.pack || place_of(host).starts_with(&self.place))
    }
}

fn nat_of(host: &Host) -> Option<&str> {
    host.dial_out().and(host.network())
}

fn place_of(host: &Host) -> [Option<&str>; 2] {
    let label = |key| keys::label_of(host, key);
    [label(label::SITE).or(label(label::DOMAIN)), label(label::FAILURE_DOMAIN)]
}

/// The scopes to try, in order: where the cluster already is comes first, and then where its best options are.
fn scopes<'a>(atlas: &Atlas<'a>, need: &Need, slots: &[Slots]) -> Vec<Scope<'a>> {
    let host = |index: &usize| &*atlas.hosts[*index];
    let members = || need.kept.iter().flatten().map(host);
    let candidates = || members().chain(slots.iter().flat_map(|slots| &slots.options).map(host));
    let home = need.home(atlas);
    let subnet = |host: &'a Host| {
        let subnet = home.or(host.subnet()).filter(|_| need.demand.subnets != Subnets::Any);
        subnet.map_or(Network::Any, |subnet| Network::Subnet(subnet, nat_of(members().next().unwrap_or(host))))
    };

    let mut scopes = Vec::new();
    if slots.iter().any(|slots| slots.pool.placement.pack) {
        let mut domains = distinct(candidates().map(|host| (subnet(host), place_of(host))));
        for (subnet, site) in distinct(domains.iter().map(|(subnet, [site, _])| (*subnet, *site))) {
            let of_site = domains.extract_if(.., |(other, place)| (*other, place[0]) == (subnet, site));
            scopes.extend(of_site.map(|(subnet, place)| Scope { network: subnet, place: place.to_vec() }));
            scopes.push(Scope { network: subnet, place: vec![site] });
        }
    }
    let mut networks = distinct(candidates().map(subnet));
    if need.demand.subnets == Subnets::OneIfPossible && distinct(candidates().map(Host::subnet)).len() > 1 {
        networks.extend(distinct(candidates().map(|host| Network::around(members().next().unwrap_or(host)))));
    }
    scopes.extend(networks.into_iter().map(|network| Scope { network, place: vec![] }));
    if scopes.is_empty() {
        scopes.push(Scope::default());
    }
    scopes
}

pub fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = HashSet::new();
    items.filter(|item| seen.insert(item.clone())).collect()
}

#[derive(Clone)]
struct Matching<'a> {
    atlas: &'a Atlas<'a>,
    slots: Vec<Slots<'a>>,
    /// From host to its place in `seats`.
    taken: BTreeMap<usize, usize>,
}

impl<'a> Matching<'a> {
    fn extended(mut self, cluster: &[Slots<'a>], scope: &Scope<'a>) -> Result<Self, Box<Shortfall<'a>>> {
        for slots in cluster {
            let mut within = slots.clone();
            within.options.retain(|host| scope.admits(&self.atlas.hosts[*host], slots.pool));
            let index = self.slots.len();
            self.slots.push(within);
            if !(0..slots.lacking).all(|_| self.fill(index, &mut HashSet::new())) {
                let found = self.hosts_of(index).collect();
                let slots = Slots { kept: slots.kept.clone(), options: vec![], ..*slots };
                return Err(Box::new(Shortfall { slots, scope: scope.clone(), found, placed: self.taken.len() }));
            }
        }
        Ok(self)
    }

    /// Gives the pool at `index` one more host.
    fn fill(&mut self, index: usize, asked: &mut HashSet<usize>) -> bool {
        asked.insert(index);
        let chosen = self.best_untaken(index).or_else(|| {
            self.slots[index].options.clone().into_iter().find(|host| {
                self.taken.get(host).copied().is_some_and(|holder| !asked.contains(&holder) && self.fill(holder, asked))
            })
        });
        chosen.map(|host| self.taken.insert(host, index)).is_some()
    }

    fn best_untaken(&self, index: usize) -> Option<usize> {
        let slots = &self.slots[index];
        let mut untaken = slots.options.iter().copied().filter(|host| !self.taken.contains_key(host));
        let Some(key) = &slots.pool.placement.spread_by else { return untaken.next() };
        let value = |host: usize| keys::label_of(&*self.atlas.hosts[host], key);
        let mut crowd: HashMap<_, usize> = HashMap::new();
        slots
            .kept
            .iter()
            .copied()
            .chain(self.hosts_of(index))
            .for_each(|host| *crowd.entry(value(host)).or_default() += 1);
        untaken.min_by_key(|host| crowd.get(&value(*host)).copied())
    }

    fn hosts_of(&self, index: usize) -> impl Iterator<Item = usize> {
        self.taken.iter().filter(move |(_, slots)| **slots == index).map(|(host, _)| *host)
    }
}

pub struct Shortfall<'a> {
    /// Those of the pool that could not be filled.
    slots: Slots<'a>,
    scope: Scope<'a>,
    found: HashSet<usize>,
    /// How many hosts the whole group had by then.
    placed: usize,
}

impl Shortfall<'_> {
    pub fn explain(
        &self,
        atlas: &Atlas,
        view: &[Availability],
        reach: Availability,
        is_one_of_several: bool,
    ) -> String {
        let Self { slots, scope, found, .. } = self;
        let (filter, mut counts) = (Filter::new(slots.pool, slots.demand.ranges, reach), BTreeMap::new());
        let others = atlas.within_reach_of(slots.pool).iter().filter(|host| !found.contains(host));
        for index in others.filter(|host| !slots.kept.contains(host)) {
            let host = &atlas.hosts[*index];
            let usable = || if scope.admits(host, slots.pool) { Rejection::OtherPool } else { Rejection::OtherSubnet };
            *counts.entry(filter.check(atlas, *index, view[*index]).err().unwrap_or_else(usable)).or_default() += 1;
        }
        let outside = atlas.hosts.len() - found.len() - slots.kept.len() - counts.values().sum::<usize>();
        if let Some(domain) = slots.pool.placement.domain.as_ref().filter(|_| outside > 0) {
            counts.insert(Rejection::Domain(to_label_value(domain)), outside);
        }
        fit::explain(
            slots.demand,
            &name_of(slots.demand, slots.pool, is_one_of_several),
            slots.lacking,
            found.len(),
            &counts,
        )
    }
}
