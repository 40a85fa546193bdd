//! The addresses that a cluster's hosts may send from, beside their own.

use std::net::Ipv4Addr;
use std::ops::RangeInclusive;

use ipnet::Ipv4Net;
use skerry_api::field::FieldErrors;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{AddressPools, Cluster, Endpoint, Host};

use super::group;
use super::record::Record;
use crate::context::{Context, id_of};
use crate::store::Stored;

pub struct Sources {
    pub floating: Vec<RangeInclusive<Ipv4Addr>>,
    /// Those of pods, in all the clusters of its request, since they lend each other machines.
    pub ranges: Vec<Ipv4Net>,
}

impl Sources {
    /// A tenant can name any pod range for a cluster that is never built, and would then pass for the machines in it.
    pub fn apart_from(mut self, networks: &[Ipv4Net]) -> Self {
        self.ranges.retain(|range| networks.iter().all(|network| !range.contains(network) && !network.contains(range)));
        self
    }
}

pub fn of(context: &Context, cluster: &Cluster) -> Sources {
    let endpoint = admitted_endpoint(cluster);
    let pools = load_balancer_pools(cluster);
    // What is built keeps its range, whatever an edit says.
    let range = |cluster: &Cluster| match Record::load(context, id_of(cluster)?).ok().flatten() {
        Some(record) => Some(record.kubernetes?.ranges.pods()),
        None => Some(cluster.spec.kubernetes.as_ref().and(cluster.spec.parse().ok())?.pods()),
    };
    let mut ranges =
        Vec::from_iter(group::members(context, cluster).iter().filter_map(|it| range(it)).chain(range(cluster)));
    ranges.sort();
    ranges.dedup();
    Sources { floating: endpoint.map(|it| it..=it).into_iter().chain(pools.spans().iter().cloned()).collect(), ranges }
}

pub fn admitted_endpoint(cluster: &Cluster) -> Option<Ipv4Addr> {
    keys::annotation_of(cluster, annotation::ENDPOINT)?.parse().ok()
}

pub fn has_vms(cluster: &Cluster) -> bool {
    cluster.spec.all_pools().iter().any(|pool| pool.vm.is_some())
}

pub fn floating_endpoint(cluster: &Cluster) -> Option<Ipv4Addr> {
    Endpoint::parse(cluster.spec.control_plane.as_ref()?.endpoint.as_ref()?).ok()?.floating()
}

/// Those that the cluster has been let in with.
pub fn load_balancer_pools(cluster: &Cluster) -> AddressPools {
    AddressPools::parse(&admitted_pools(cluster), "", &mut FieldErrors::default())
}

pub fn admitted_pools(cluster: &Cluster) -> Vec<String> {
    let record = keys::annotation_of(cluster, annotation::LOAD_BALANCER_POOLS).unwrap_or_default();
    record.split_terminator(',').map(str::to_owned).collect()
}

/// Who else has an address that the cluster wants for its endpoint, as far as Skerry knows. A tenant can name any.
pub fn holder_of(context: &Context, cluster: &Cluster, address: Ipv4Addr) -> Option<&'static str> {
    let behind = |host: &Host| host.network().map(str::to_owned);
    let network = |cluster: &Cluster| context.hosts_of(id_of(cluster)?).first().map(|host| behind(host));
    let own = network(cluster);
    let has_it = |host: &Host| {
        let subnets = host.status.iter().flat_map(|status| &status.hypervisor).flat_map(|offer| &offer.subnets);
        let for_vms = host.spec.hypervisor.as_ref().map(|it| it.parse(&mut FieldErrors::default()).addresses);
        let mut others = host.addresses().chain(subnets.filter_map(|subnet| subnet.gateway));
        own == Some(behind(host)) && (others.any(|it| it == address) || for_vms.is_some_and(|it| it.contains(address)))
    };
    let text = address.to_string();
    let floats_it = |other: &Cluster| {
        let endpoint = if has_vms(other) { admitted_endpoint(other) } else { floating_endpoint(other) };
        other.metadata.uid != cluster.metadata.uid
            && (endpoint == Some(address) || load_balancer_pools(other).contains(address))
    };
    if !context.hosts.filter(has_it).is_empty()
        || !context.resources.filter(|slot| slot.spec.ip == text || slot.spec.secondary_ip == text).is_empty()
    {
        return Some("a host's, a router's, or kept for VMs");
    }
    context.clusters.filter(floats_it).iter().any(|other| network(other) == own).then_some("another cluster's")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_pod_range_lets_a_vm_send_as_its_neighbours() {
        let ranges = ["10.244.0.0/16", "192.0.0.0/16", "192.0.2.128/25"].map(|range| range.parse().unwrap());
        let sources = Sources { floating: vec![], ranges: ranges.into() };
        assert_eq!(sources.apart_from(&["192.0.2.0/24".parse().unwrap()]).ranges, ranges[..1]);
    }
}
