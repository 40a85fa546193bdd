//! What every search for hosts in one round shares, so that none has to go through the whole fleet.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use skerry_api::field::FieldErrors;
use skerry_api::keys::{self, label};
use skerry_api::mlsysops::Site;
use skerry_api::names::to_label_value;
use skerry_api::skerry::{AddressPools, Host, HypervisorStatus, OsImage, Point, Pool, Size};

use super::demand::{Fleet, VmSlot};

/// The bastion or NAT that a host is behind. Addresses are unique only within one of these.
type Network<'a> = Option<&'a str>;

/// Hosts are given by their index in the fleet.
pub struct Atlas<'a> {
    pub hosts: &'a [Arc<Host>],
    pub hypervisors: Vec<Hypervisor<'a>>,
    pub slots: &'a [VmSlot],
    images: &'a [Arc<OsImage>],
    /// By id.
    sites: HashMap<&'a str, &'a Site>,
    /// The hosts in each site or domain.
    domains: HashMap<&'a str, Vec<usize>>,
    everywhere: Vec<usize>,
    /// The VMs, by the name of their hypervisor.
    vms: HashMap<&'a str, Vec<(usize, Size)>>,
    slot_addresses: HashSet<Ipv4Addr>,
    // A fleet without VMs and bookings never needs these.
    by_name: OnceCell<HashMap<&'a str, usize>>,
    by_address: OnceCell<HashMap<(Network<'a>, Ipv4Addr), Vec<usize>>>,
}

pub struct Hypervisor<'a> {
    pub index: usize,
    pub host: &'a Host,
    /// Empty until it has been surveyed.
    pub status: HypervisorStatus,
    pub addresses: AddressPools,
    pub network: Network<'a>,
    pub vms: Vec<(usize, Size)>,
}

fn name_of(host: &Host) -> &str {
    host.metadata.name.as_deref().unwrap_or_default()
}

impl<'a> Atlas<'a> {
    pub fn new(fleet: &Fleet<'a>) -> Self {
        let (mut domains, mut vms): (HashMap<_, Vec<_>>, HashMap<_, Vec<_>>) = Default::default();
        for (index, host) in fleet.hosts.iter().enumerate() {
            let [site, domain] = [label::SITE, label::DOMAIN].map(|key| keys::label_of(&**host, key));
            for name in site.into_iter().chain(domain.filter(|_| domain != site)) {
                domains.entry(name).or_default().push(index);
            }
            host.vm().into_iter().for_each(|vm| vms.entry(vm.hypervisor.as_str()).or_default().push((index, vm.size)));
        }
        let hypervisor = |(index, host): (usize, &'a Arc<Host>)| {
            let addresses = host.spec.hypervisor.as_ref()?.parse(&mut FieldErrors::default()).addresses;
            let status = host.status.as_ref().and_then(|status| status.hypervisor.clone()).unwrap_or_default();
            let vms = vms.get(name_of(host)).cloned().unwrap_or_default();
            Some(Hypervisor { index, host, status, addresses, network: host.network(), vms })
        };
        Self {
            hosts: fleet.hosts,
            hypervisors: fleet.hosts.iter().enumerate().filter_map(hypervisor).collect(),
            slots: fleet.slots,
            images: fleet.images,
            sites: fleet.sites.iter().map(|site| (site.id.as_str(), site)).collect(),
            domains,
            everywhere: (0..fleet.hosts.len()).collect(),
            vms,
            slot_addresses: fleet.slots.iter().flat_map(|slot| &slot.addresses).map(|(address, _)| *address).collect(),
            by_name: OnceCell::new(),
            by_address: OnceCell::new(),
        }
    }

    pub fn site_of(&self, host: &Host) -> Option<&'a Site> {
        self.sites.get(keys::label_of(host, label::SITE)?).copied()
    }

    /// How far a host is from where the pool would like to be. Very far, if either is not known.
    pub fn metres_from(&self, pool: &Pool, host: &Host) -> u64 {
        let near = pool.placement.near.as_deref().and_then(|numbers| Point::parse(numbers).ok());
        let both = near.and_then(|near| Some((near, self.site_of(host)?.location?)));
        both.map_or(u64::MAX, |(near, site)| (near.kilometres_to(site) * 1000.0) as u64)
    }

    /// The hosts that are where the pool must be, in order.
    pub fn within_reach_of(&self, pool: &Pool) -> &[usize] {
        match &pool.placement.domain {
            Some(domain) => self.domains.get(to_label_value(domain).as_str()).map_or(&[], Vec::as_slice),
            None => &self.everywhere,
        }
    }

    pub fn hypervisors_for(&'a self, pool: &Pool) -> impl Iterator<Item = &'a Hypervisor<'a>> + use<'a> {
        let within_reach = self.within_reach_of(pool);
        self.hypervisors.iter().filter(move |hypervisor| within_reach.binary_search(&hypervisor.index).is_ok())
    }

    /// Also if it is no longer meant to, while VMs are left there.
    pub fn runs_vms(&self, host: &Host) -> bool {
        host.spec.hypervisor.is_some() || self.vms.contains_key(name_of(host))
    }

    pub fn image(&self, name: &str) -> Option<&'a OsImage> {
        self.images.iter().find(|image| image.metadata.name.as_deref() == Some(name)).map(|image| &**image)
    }

    pub fn is_slot(&self, address: Ipv4Addr) -> bool {
        self.slot_addresses.contains(&address)
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        let names = || self.hosts.iter().enumerate().map(|(index, host)| (name_of(host), index)).collect();
        self.by_name.get_or_init(names).get(name).copied()
    }

    /// The hosts that have an address, as seen from a hypervisor.
    pub fn holders_of(&self, from: &Hypervisor, address: Ipv4Addr) -> &[usize] {
        let holders = self.by_address.get_or_init(|| {
            let mut holders: HashMap<_, Vec<_>> = HashMap::new();
            for (index, host) in self.hosts.iter().enumerate() {
                host.addresses().for_each(|it| holders.entry((host.network(), it)).or_default().push(index));
            }
            holders
        });
        holders.get(&(self.hosts[from.index].network(), address)).map_or(&[], Vec::as_slice)
    }
}
