//! Finds room on hypervisors, and an address, for the VMs of one cluster.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use jiff::Timestamp;
use kube::ResourceExt;
use skerry_api::keys::{self, label};
use skerry_api::skerry::{
    CONTROL_PLANE, Host, HostSpec, Interface, OsImage, Pool, Size, Ssh, VirtualMachine, Vm, format_bytes,
};
use skerry_api::wording::count;

use super::atlas::{Atlas, Hypervisor};
use super::calendar::{Calendar, Outlook};
use super::demand::{Demand, VmSlot};
use super::fit::{Filter, Rejection, tally};

/// For a pool that names no login.
const DEFAULT_LOGIN: &str = "skerry";
/// The labels of a hypervisor that say nothing of its VMs.
const OWN_LABELS: [&str; 5] = [label::SANDBOX, label::INVENTORY, label::TYPE, label::OS_IMAGE, label::ROLE];

/// A VM that has no Host yet.
#[derive(Clone)]
pub struct NewVm<'a> {
    pub demand: &'a Demand,
    pub pool: &'a Pool,
    pub hypervisor: &'a Hypervisor<'a>,
    image: &'a OsImage,
    size: Size,
    slot: Option<&'a VmSlot>,
    interfaces: Vec<Interface>,
}

impl NewVm<'_> {
    pub fn address(&self) -> Ipv4Net {
        self.interfaces[0].address
    }

    pub fn slot_name(&self) -> Option<&str> {
        self.slot.map(|slot| slot.name.as_str())
    }

    /// Claimed, and without its id.
    pub fn to_host(&self, name: &str) -> Host {
        let hypervisor = self.hypervisor.host;
        let vm = VirtualMachine {
            id: String::new(),
            hypervisor: hypervisor.name_any(),
            image: self.image.name_any(),
            image_sha256: self.image.spec.sha256.clone(),
            size: self.size,
            interfaces: self.interfaces.clone(),
        };
        let user = Some(self.pool.placement.login.clone().unwrap_or(DEFAULT_LOGIN.into()));
        let spec = HostSpec {
            address: self.address().addr().to_string(),
            ssh: Ssh { user, port: None, host_key: None, ..hypervisor.spec.ssh.clone() },
            vm: Some(vm),
            claim_ref: Some(self.demand.claim(self.pool)),
            ..Default::default()
        };
        let mut host = Host::new(name, spec);
        let inherited = hypervisor.labels().iter().filter(|(key, _)| !OWN_LABELS.contains(&key.as_str()));
        host.labels_mut().extend(inherited.map(|(key, value)| (key.clone(), value.clone())));
        host.labels_mut().extend(self.slot.map(|slot| (label::INVENTORY.into(), slot.namespace.clone())));
        host
    }
}

/// The fleet's room for VMs, as one search sees it.
#[derive(Clone, Copy)]
pub struct Room<'a, 'b> {
    pub atlas: &'a Atlas<'a>,
    pub calendar: &'b Calendar<'a>,
    pub outlook: &'b Outlook,
}

/// One VM to find room for.
#[derive(Clone, Copy)]
pub struct Order<'a> {
    pub demand: &'a Demand,
    pub pool: &'a Pool,
    pub vm: &'a Vm,
    /// The one that its cluster keeps to.
    pub subnet: Option<Ipv4Net>,
}

impl<'a> Room<'a, '_> {
    /// The VM on this hypervisor, beside those `planned` in the same search, and at `address` if that is given.
    pub fn on(
        self,
        hypervisor: &'a Hypervisor<'a>,
        order: Order<'a>,
        address: Option<Ipv4Addr>,
        planned: &[NewVm<'a>],
    ) -> Result<NewVm<'a>, Rejection> {
        let Order { demand, pool, vm, .. } = order;
        Filter::new(pool, None, self.outlook.reach)
            .check_hypervisor(hypervisor, self.outlook.view[hypervisor.index])?;
        let (image, size) = (self.image(vm).map_err(|_| Rejection::Unfit)?, vm.size());
        let (used, capacity) = (self.peak(hypervisor, planned) + size, hypervisor.status.capacity);
        let lacks = [
            (used.cpus > capacity.cpus, "CPUs"),
            (used.memory_bytes > capacity.memory_bytes, "memory"),
            (used.disk_bytes > capacity.disk_bytes, "disk"),
        ];
        if let Some((_, what)) = lacks.into_iter().find(|(lacks, _)| *lacks) {
            return Err(Rejection::Lacks(what));
        }

        let domain = keys::label_of(hypervisor.host, label::DOMAIN);
        let slots = self.atlas.slots.iter().filter(|slot| {
            slot.domain.as_deref() == domain
                && slot.is_for_control_plane == (pool.name == CONTROL_PLANE)
                && self.atlas.index_of(&slot.name).is_none_or(|holder| self.is_gone(holder))
        });
        let spare = hypervisor.addresses.addresses().filter(|address| !self.atlas.is_slot(*address));
        let offers =
            slots.map(|slot| (Some(slot), slot.addresses.clone())).chain(spare.map(|it| (None, vec![(it, None)])));
        let mut rejection = Rejection::NoAddress;
        for (slot, addresses) in offers.filter(|(_, offered)| address.is_none_or(|wanted| offered[0].0 == wanted)) {
            let interfaces =
                addresses.into_iter().map(|(address, mac)| self.interface(hypervisor, address, mac, planned));
            let Some(interfaces) = interfaces.collect::<Option<Vec<_>>>() else { continue };
            let overlap = |interface: &Interface| {
                let network = interface.address.trunc();
                Some(Rejection::Overlap { range: demand.ranges?.overlapping(network)?, network })
            };
            let is_elsewhere = order.subnet.is_some_and(|subnet| subnet != interfaces[0].address.trunc());
            match interfaces.iter().find_map(overlap).or(is_elsewhere.then_some(Rejection::OtherSubnet)) {
                None => return Ok(NewVm { demand, pool, hypervisor, image, size, slot, interfaces }),
                Some(found) => rejection = found,
            }
        }
        Err(rejection)
    }

    /// Says why no hypervisor has room for the last of `lacking` VMs, once `found` have theirs.
    pub fn explain(self, order: Order<'a>, pool: &str, lacking: usize, found: usize, planned: &[NewVm<'a>]) -> String {
        if let Err(why) = self.image(order.vm) {
            return format!("{pool} needs VMs, but {why}");
        }
        let mut counts = BTreeMap::new();
        for hypervisor in self.atlas.hypervisors_for(order.pool) {
            let rejection = self.on(hypervisor, order, None, planned).err().unwrap_or(Rejection::OtherPool);
            *counts.entry(rejection).or_default() += 1;
        }
        let place = order.pool.placement.domain.as_ref().map(|domain| format!(" in {domain}")).unwrap_or_default();
        let lack = match counts.is_empty() {
            true => format!("there is no hypervisor{place}"),
            false => format!("of the hypervisors{place}: {}", tally(&counts)),
        };
        let remedy = match (counts.is_empty(), order.demand.is_tenants()) {
            (true, true) => "ask an administrator for one",
            (true, false) => "give a Host spec.hypervisor",
            (false, true) => "ask for fewer or smaller VMs, or ask an administrator for more room",
            (false, false) => "free some, or ask for fewer or smaller VMs",
        };
        format!(
            "{pool} needs {} of {}, and {found} can be had; {lack}; {remedy}",
            count(lacking, "more VM"),
            order.vm.size()
        )
    }

    fn image(self, vm: &Vm) -> Result<&'a OsImage, String> {
        let image = self.atlas.image(&vm.image).ok_or_else(|| OsImage::unknown(&vm.image))?;
        match image.disk_bytes() {
            None => Err(format!("the image {} is not Ready; `skerry osimage list` says why", vm.image)),
            Some(least) if least > vm.size().disk_bytes => {
                let least = format_bytes(least.next_multiple_of(1 << 20));
                Err(format!("the image {} needs a disk of at least {least}; ask for that", vm.image))
            }
            Some(_) => Ok(image),
        }
    }

    /// Whether a Host is a VM that will have left its room by then.
    fn is_gone(self, host: usize) -> bool {
        self.atlas.hosts[host].vm().is_some() && self.outlook.view[host] <= self.outlook.reach
    }

    /// The most that is in use there at any time in the period.
    fn peak(self, hypervisor: &Hypervisor, planned: &[NewVm]) -> Size {
        let (Calendar { free_at, vms, .. }, period) = (self.calendar, self.outlook.period);
        let is_there = |vm: &NewVm| vm.hypervisor.index == hypervisor.index;
        let entries = Vec::from_iter(vms.iter().filter(|entry| is_there(&entry.what) && entry.period.overlaps(period)));
        let at = |time: Timestamp| {
            let running = hypervisor.vms.iter().filter(|(host, _)| !self.is_gone(*host) && free_at[*host] > time);
            let booked = entries.iter().filter(|entry| entry.period.contains(time)).map(|entry| entry.what.size);
            running.map(|(_, size)| *size).chain(booked).sum()
        };
        let rises = entries.iter().map(|entry| entry.period.from).filter(|time| period.contains(*time));
        rises.map(at).fold(at(period.from), Size::at_least)
            + planned.iter().filter(|vm| is_there(vm)).map(|vm| vm.size).sum()
    }

    /// `None` unless the address is free, and on one of the hypervisor's subnets.
    fn interface(
        self,
        on: &Hypervisor,
        address: Ipv4Addr,
        mac: Option<String>,
        planned: &[NewVm],
    ) -> Option<Interface> {
        let prefix = on.status.subnet_of(address)?.network.prefix_len();
        let booked = self.calendar.vms.iter().filter(|entry| entry.period.overlaps(self.outlook.period));
        let has_it = |vm: &NewVm| {
            vm.hypervisor.network == on.network && vm.interfaces.iter().any(|other| other.address.addr() == address)
        };
        let is_taken = self.atlas.holders_of(on, address).iter().any(|holder| !self.is_gone(*holder))
            || booked.map(|entry| &entry.what).chain(planned).any(has_it);
        // It follows from the address, so that neighbours' ARP caches stay right when the next VM comes.
        let derived = || format!("02:53:{}", address.octets().map(|byte| format!("{byte:02x}")).join(":"));
        let address = Ipv4Net::new(address, prefix).ok().filter(|_| !is_taken)?;
        Some(Interface { address, mac: mac.unwrap_or_else(derived) })
    }
}
