//! VXLAN to the nodes on other subnets.
//!
//! A node's end has the first address of its pod range, and a MAC made from the node's own address. So its Node says all
//! that the others need to know.

use std::net::Ipv4Addr;

use futures::StreamExt;
use rtnetlink::packet_route::link::{LinkAttribute, LinkMessage};
use rtnetlink::packet_route::neighbour::NeighbourFlags;
use rtnetlink::{LinkUnspec, LinkVxlan};

use super::{Error, Peer, Table};

const DEVICE: &str = "skerry-vxlan";
/// Linux's own. IANA's, 4789, is taken where Docker runs a swarm.
const PORT: u16 = 8472;
const NETWORK_ID: u32 = 0x5ce;
/// The outer IP, UDP and VXLAN headers, and the inner Ethernet header.
pub const OVERHEAD: u32 = 50;

fn mac_of(peer: Peer) -> Vec<u8> {
    [&[0x02, 0x5c][..], &peer.address.octets()].concat()
}

/// Gives the device's index. There is a device only while there are `peers`.
pub async fn converge(Table(netlink): &Table, own: Peer, peers: &[Peer], mtu: u32) -> Result<Option<u32>, Error> {
    let find = async || netlink.link().get().match_name(DEVICE).execute().next().await?.ok();
    let fits = |link: &LinkMessage| {
        let wanted = [LinkAttribute::Address(mac_of(own)), LinkAttribute::Mtu(mtu)];
        !peers.is_empty() && wanted.iter().all(|attribute| link.attributes.contains(attribute))
    };
    let mut found = find().await;
    if let Some(stale) = found.take_if(|link| !fits(link)) {
        netlink.link().del(stale.header.index).execute().await?;
    }
    if peers.is_empty() {
        return Ok(None);
    }
    if found.is_none() {
        let device = LinkVxlan::new(DEVICE, NETWORK_ID).local(own.address).port(PORT).learning(false);
        netlink.link().add(device.address(mac_of(own)).mtu(mtu).build()).execute().await?;
    }
    let index = find().await.ok_or(Error::NoInterface(end_of(own)))?.header.index;
    netlink.link().set(LinkUnspec::new_with_index(index).up().build()).execute().await?;
    netlink.address().add(index, end_of(own).into(), 32).replace().execute().await?;
    for peer in peers {
        let (mac, neighbours) = (mac_of(*peer), netlink.neighbours());
        neighbours.add(index, end_of(*peer).into()).link_layer_address(&mac).replace().execute().await?;
        let forwarding = neighbours.add_bridge(index, &mac).flags(NeighbourFlags::Own);
        forwarding.destination(peer.address.into()).replace().execute().await?;
    }
    Ok(Some(index))
}

fn end_of(peer: Peer) -> Ipv4Addr {
    peer.pods.network()
}
