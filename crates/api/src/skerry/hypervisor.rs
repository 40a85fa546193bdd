//! A Host that runs VMs.

use std::net::{IpAddr, Ipv4Addr};

use ipnet::Ipv4Net;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{AddressPools, Size, parse_bytes};
use crate::field::FieldErrors;

/// Linux's limit.
const MAX_INTERFACE_NAME: usize = 15;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Hypervisor {
    /// Free addresses for its VMs: CIDRs, FIRST-LAST ranges or single addresses. Without any, it runs only the VMs of
    /// ComputeResources.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<String>,
    /// The bridge for its VMs; by default the interface on their subnet. One that is no bridge is shared by macvtap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bridge: Option<String>,
    /// The VMs' subnet, for a bridge on which the host itself has no address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subnet: Option<String>,
    /// The VMs' router; by default the host's own on that subnet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gateway: Option<String>,
    /// The VMs' DNS servers; by default the host's own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 3))]
    pub nameservers: Vec<String>,
    /// Virtual CPUs for all its VMs; by default all its CPUs but one. More than it has overcommits them.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65535))]
    pub cpus: Option<u32>,
    /// Memory for all its VMs; by default all but 1Gi and a sixteenth.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub memory: Option<String>,
    /// Disk for all its VMs; by default what is free in /var/lib/skerry-vms, less 5Gi.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub disk: Option<String>,
    /// Emulates the VMs' CPUs instead of using KVM. That is many times slower, and isolates them less well.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub emulate: bool,
}

/// A valid [`Hypervisor`].
#[derive(Clone, Debug, Default)]
pub struct HypervisorSettings {
    pub addresses: AddressPools,
    pub bridge: Option<String>,
    pub subnet: Option<Ipv4Net>,
    pub gateway: Option<Ipv4Addr>,
    pub nameservers: Vec<IpAddr>,
    pub cpus: Option<u32>,
    pub memory_bytes: Option<u64>,
    pub disk_bytes: Option<u64>,
    pub emulates: bool,
}

impl Hypervisor {
    /// Keeps what is sound.
    pub fn parse(&self, errors: &mut FieldErrors) -> HypervisorSettings {
        fn read<T: std::str::FromStr>(text: &str, what: &str) -> Result<T, String> {
            text.trim().parse().map_err(|_| format!("{text:?} is not {what}"))
        }
        let path = |field: &str| format!("spec.hypervisor.{field}");
        let is_interface = |name: &str| {
            (1..=MAX_INTERFACE_NAME).contains(&name.len())
                && name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        if let Some(name) = self.bridge.as_ref().filter(|name| !is_interface(name)) {
            errors.push(path("bridge"), format!("{name:?} is not the name of an interface"));
        }
        if self.subnet.is_some() && self.bridge.is_none() {
            errors.push(path("subnet"), "needs bridge, to say which interface leads there");
        }
        let subnet = self.subnet.as_ref().map(|text| read::<Ipv4Net>(text, "a subnet like 192.0.2.0/24"));
        let gateway = self.gateway.as_ref().map(|text| read(text, "an IPv4 address"));
        let nameservers: Result<Vec<_>, _> = self.nameservers.iter().map(|text| read(text, "an IP address")).collect();
        let [memory, disk] = [&self.memory, &self.disk].map(|text| text.as_deref().map(parse_bytes).transpose());
        HypervisorSettings {
            addresses: AddressPools::parse(&self.addresses, &path("addresses"), errors),
            bridge: self.bridge.clone(),
            subnet: errors.check(path("subnet"), subnet.transpose()).flatten().map(|subnet| subnet.trunc()),
            gateway: errors.check(path("gateway"), gateway.transpose()).flatten(),
            nameservers: errors.check(path("nameservers"), nameservers).unwrap_or_default(),
            cpus: self.cpus,
            memory_bytes: errors.check(path("memory"), memory).flatten(),
            disk_bytes: errors.check(path("disk"), disk).flatten(),
            emulates: self.emulate,
        }
    }
}

/// Its settings, with their defaults filled in from the machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct HypervisorStatus {
    /// What it has for all its VMs.
    pub capacity: Size,
    /// Whether it runs them without KVM.
    #[serde(default)]
    pub emulates: bool,
    /// The subnets that its VMs can be on.
    pub subnets: Vec<Subnet>,
    /// Its VMs' DNS servers.
    #[schemars(with = "Vec<String>")]
    pub nameservers: Vec<IpAddr>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Subnet {
    /// As 192.0.2.0/24.
    #[schemars(with = "String")]
    pub network: Ipv4Net,
    /// The bridge or other interface that leads there.
    pub interface: String,
    /// Its router, if it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "Option<String>")]
    pub gateway: Option<Ipv4Addr>,
}

impl HypervisorStatus {
    /// The subnet on which a VM can have this address.
    pub fn subnet_of(&self, address: Ipv4Addr) -> Option<&Subnet> {
        let subnets = self.subnets.iter().filter(|subnet| subnet.network.contains(&address));
        subnets.min_by_key(|subnet| subnet.network.max_prefix_len() - subnet.network.prefix_len()).filter(|subnet| {
            ![Some(subnet.network.network()), Some(subnet.network.broadcast()), subnet.gateway].contains(&Some(address))
        })
    }
}
