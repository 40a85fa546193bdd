//! The sandbox's subnet, and the interfaces and routes that carry it. `network.sh` makes the changes.

use std::fs;
use std::net::{IpAddr, Ipv4Addr};
use std::path::Path;

use ipnet::Ipv4Net;
use serde::Deserialize;

use super::tool;
use crate::error::{Error, IoContext, Result};
use crate::home;
use crate::process::Process;

const SCRIPT: &str = include_str!("network.sh");
/// Set aside for testing networks (RFC 2544), so it is neither on the Internet nor a usual range for pods or Services.
const POOL: Ipv4Net = Ipv4Net::new_assert(Ipv4Addr::new(198, 18, 0, 0), 15);
const PREFIX: u8 = 24;

/// .11 to .199. This machine is .1, the NAT .2 or .3, and the rest are free for floating addresses.
pub(super) fn host_addresses(subnet: Ipv4Net) -> impl Iterator<Item = Ipv4Addr> {
    (11..200).map(move |last| beside(subnet.addr(), last))
}

pub(super) fn beside(address: Ipv4Addr, last: u8) -> Ipv4Addr {
    let [a, b, c, _] = address.octets();
    Ipv4Addr::new(a, b, c, last)
}

/// This machine's interface to the switch.
fn interface(id: u32) -> String {
    format!("skerry{id:08x}")
}

/// A host's port on the bridge.
fn port(address: Ipv4Addr) -> String {
    format!("port{}", address.octets()[3])
}

/// The same at every boot, so that neighbours' ARP caches stay right.
pub(super) fn mac(address: Ipv4Addr) -> String {
    let [a, b, c, d] = address.octets();
    format!("02:00:{a:02x}:{b:02x}:{c:02x}:{d:02x}")
}

pub(super) fn change(action: &'static str, arguments: &[&dyn ToString]) -> Result<()> {
    tool::find("ip")?;
    let mut script = tool::script("network", SCRIPT)?;
    tool::run(action, script.args(arguments.iter().map(|argument| argument.to_string()))).map(drop)
}

/// Keeps other homes from choosing a subnet or changing forwarding in this network namespace meanwhile.
fn lock_machine() -> Result<fs::File> {
    home::lock(Path::new("/proc/thread-self/ns/net"))
}

pub(super) fn create_bridge(switch: &Process) -> Result<()> {
    change("make the sandbox's bridge", &[&"create_bridge", &switch.pid])
}

/// Connects this machine to the switch, on the subnet that the sandbox already has or else on a free one.
pub(super) fn connect(switch: &Process, id: u32, subnet: Option<Ipv4Net>) -> Result<Ipv4Net> {
    let _lock = lock_machine()?;
    let (ours, others): (Vec<_>, Vec<_>) = routes()?.into_iter().partition(|route| route.dev == interface(id));
    let subnet = match subnet {
        Some(subnet) if ours.iter().any(|route| route.overlaps(subnet)) => return Ok(subnet),
        Some(subnet) => match others.into_iter().find(|route| route.overlaps(subnet)) {
            Some(route) => return Err(Error::SubnetTaken { subnet, interface: route.dev }),
            None => subnet,
        },
        None => free_subnet(id, &others).ok_or(Error::NoFreeSubnet(POOL))?,
    };
    let address = beside(subnet.addr(), 1);
    let cidr = format!("{address}/{PREFIX}");
    change("connect this machine to the sandbox", &[&"connect", &switch.pid, &interface(id), &cidr, &mac(address)])?;
    Ok(subnet)
}

pub(super) fn disconnect(switch: &Process) -> Result<()> {
    change("remove the sandbox's interface", &[&"unplug", &switch.pid, &"machine"])
}

pub(super) fn plug(switch: &Process, init: &Process, address: Ipv4Addr, is_behind_nat: bool) -> Result<()> {
    let (cidr, bridge) = (format!("{address}/{PREFIX}"), if is_behind_nat { "bridge1" } else { "bridge0" });
    change("connect the host", &[&"plug", &switch.pid, &port(address), &init.pid, &cidr, &mac(address), &bridge])
}

pub(super) fn unplug(switch: &Process, address: Ipv4Addr) -> Result<()> {
    change("disconnect the host", &[&"unplug", &switch.pid, &port(address)])
}

pub(super) fn open_route_out(id: u32, subnet: Ipv4Net) -> Result<()> {
    let _lock = lock_machine()?;
    change("give the sandbox a route out", &[&"open_route_out", &interface(id), &subnet])
}

pub(super) fn close_route_out(id: u32) -> Result<()> {
    let _lock = lock_machine()?;
    change("remove the sandbox's firewall rules", &[&"close_route_out", &interface(id)])
}

/// Gives a host a default route and this machine's name servers, or neither. Behind the NAT it always has the route.
pub(super) fn route_host(
    init: &Process,
    address: Ipv4Addr,
    disk: &Path,
    online: bool,
    is_behind_nat: bool,
) -> Result<()> {
    let gateway = if online || is_behind_nat { beside(address, 1).to_string() } else { String::new() };
    change("set the host's default route", &[&"route_host", &init.pid, &gateway])?;

    // The host has this very file mounted, so it is rewritten in place.
    let path = disk.join("resolv.conf");
    fs::write(&path, if online { machine_resolvers() } else { String::new() }).cannot("write", &path)
}

fn machine_resolvers() -> String {
    ["/etc/resolv.conf", "/run/systemd/resolve/resolv.conf"]
        .into_iter()
        .map(|path| reachable_resolvers(&fs::read_to_string(path).unwrap_or_default()))
        .find(|resolvers| !resolvers.is_empty())
        .unwrap_or_default()
}

/// The name servers that a host can reach: not a stub on this machine's loopback, and not over IPv6.
fn reachable_resolvers(resolv_conf: &str) -> String {
    resolv_conf
        .lines()
        .filter_map(|line| line.strip_prefix("nameserver")?.split_whitespace().next()?.parse::<IpAddr>().ok())
        .filter(|address| address.is_ipv4() && !address.is_loopback())
        .map(|address| format!("nameserver {address}\n"))
        .collect()
}

#[derive(Deserialize)]
struct Route {
    dst: String,
    #[serde(default)]
    dev: String,
}

impl Route {
    /// Routes to everywhere, such as the default and a VPN's two halves of it, claim no subnet.
    fn overlaps(&self, subnet: Ipv4Net) -> bool {
        let range = self.dst.parse().or_else(|_| self.dst.parse::<Ipv4Addr>().map(Ipv4Net::from));
        range.is_ok_and(|range| range.prefix_len() >= 8 && (range.contains(&subnet) || subnet.contains(&range)))
    }
}

fn routes() -> Result<Vec<Route>> {
    let action = "list this machine's routes";
    let json = tool::run(action, tool::command("ip")?.args(["-json", "-4", "route", "show", "table", "all"]))?;
    serde_json::from_str(&json).map_err(|error| Error::Tool { action, output: error.to_string() })
}

/// The search starts at a place that depends on the home, so that it seldom takes the subnet of one that is stopped.
fn free_subnet(id: u32, routes: &[Route]) -> Option<Ipv4Net> {
    let mut subnets: Vec<_> = POOL.subnets(PREFIX).ok()?.collect();
    let start = id as usize % subnets.len();
    subnets.rotate_left(start);
    subnets.into_iter().find(|subnet| !routes.iter().any(|route| route.overlaps(*subnet)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_subnet_is_one_that_the_machine_does_not_use() {
        let free = |destinations: &[&str]| {
            let routes = destinations.iter().map(|dst| Route { dst: dst.to_string(), dev: "eth0".into() });
            free_subnet(3, &routes.collect::<Vec<_>>()).map(|subnet| subnet.to_string())
        };
        assert_eq!(free(&["default", "128.0.0.0/1"]).unwrap(), "198.18.3.0/24");
        assert_eq!(free(&["198.18.3.77"]).unwrap(), "198.18.4.0/24");
        assert_eq!(free(&["198.18.0.0/16"]).unwrap(), "198.19.0.0/24");
        assert_eq!(free(&["198.0.0.0/8"]), None);
    }

    #[test]
    fn hosts_are_not_given_a_stub_resolver() {
        let resolv_conf =
            "# generated\nnameserver 127.0.0.53\nnameserver\t192.0.2.53 # lab\nnameserver ::1\nsearch lan\n";
        assert_eq!(reachable_resolvers(resolv_conf), "nameserver 192.0.2.53\n");
    }
}
