//! The kernel's routing table, as far as it is ours.

use std::collections::BTreeSet;
use std::net::{IpAddr, Ipv4Addr};

use futures::TryStreamExt;
use ipnet::Ipv4Net;
use rtnetlink::packet_route::link::LinkAttribute;
use rtnetlink::packet_route::route::{RouteAddress, RouteAttribute, RouteMessage, RouteProtocol, RouteScope};
use rtnetlink::{Handle, RouteMessageBuilder};
use skerry_api::keys::ROUTE_PROTOCOL;

use super::Error;

/// The table `default`, which the kernel consults only for addresses that the main one has no route to.
const LAST_RESORT: u8 = 253;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Route {
    pub to: Ipv4Net,
    pub via: Via,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Via {
    Neighbour(Ipv4Addr),
    /// The device with this index, whose far end has the range's first address.
    Tunnel(u32),
    /// Straight onto the interface with this index, overriding no gateway.
    LastResort(u32),
}

pub struct Interface {
    pub index: u32,
    pub name: String,
    pub mtu: u32,
    /// The address that it was found by, with its prefix.
    pub network: Ipv4Net,
}

pub struct Table(pub(super) Handle);

impl Table {
    pub fn open() -> std::io::Result<Self> {
        let (connection, handle, _) = rtnetlink::new_connection()?;
        tokio::spawn(connection);
        Ok(Self(handle))
    }

    pub async fn interface_with(&self, address: Ipv4Addr) -> Result<Interface, Error> {
        let found: Vec<_> =
            self.0.address().get().set_address_filter(IpAddr::V4(address)).execute().try_collect().await?;
        let header = &found.first().ok_or(Error::NoInterface(address))?.header;
        let network = Ipv4Net::new(address, header.prefix_len).map_err(|_| Error::NoInterface(address))?;
        let interfaces: Vec<_> = self.0.link().get().match_index(header.index).execute().try_collect().await?;
        let (mut name, mut mtu) = (None, None);
        for attribute in interfaces.into_iter().flat_map(|interface| interface.attributes) {
            match attribute {
                LinkAttribute::IfName(found) => name = Some(found),
                LinkAttribute::Mtu(found) => mtu = Some(found),
                _ => {}
            }
        }
        let (name, mtu) = name.zip(mtu).ok_or(Error::NoInterface(address))?;
        Ok(Interface { index: header.index, name, mtu, network })
    }

    /// Adds and removes routes until ours are `wanted`. One that cannot be added does not hold up the others.
    pub async fn converge(&self, wanted: &BTreeSet<Route>) -> Result<(), Error> {
        let protocol = RouteProtocol::from(ROUTE_PROTOCOL);
        let all: Vec<_> =
            self.0.route().get(RouteMessageBuilder::<Ipv4Addr>::new().build()).execute().try_collect().await?;
        let mut missing = wanted.clone();
        for message in all.into_iter().filter(|message| message.header.protocol == protocol) {
            if !read(&message).is_some_and(|route| missing.remove(&route)) {
                self.0.route().del(message).execute().await?;
            }
        }
        for route in missing {
            let message = RouteMessageBuilder::<Ipv4Addr>::new().protocol(protocol);
            let message = message.destination_prefix(route.to.network(), route.to.prefix_len());
            let message = match route.via {
                Via::Neighbour(gateway) => message.gateway(gateway),
                Via::Tunnel(device) => message.gateway(route.to.network()).output_interface(device).onlink(),
                Via::LastResort(interface) => {
                    message.output_interface(interface).scope(RouteScope::Link).table_id(LAST_RESORT.into())
                }
            };
            if let Err(error) = self.0.route().add(message.build()).execute().await {
                tracing::warn!(?route, %error, "cannot add a route");
            }
        }
        Ok(())
    }
}

fn read(message: &RouteMessage) -> Option<Route> {
    let (mut to, mut gateway, mut device) = (None, None, None);
    for attribute in &message.attributes {
        match attribute {
            RouteAttribute::Destination(RouteAddress::Inet(address)) => to = Some(*address),
            RouteAttribute::Gateway(RouteAddress::Inet(address)) => gateway = Some(*address),
            RouteAttribute::Oif(index) => device = Some(*index),
            _ => {}
        }
    }
    let via = match (gateway, message.header.table == LAST_RESORT) {
        (Some(_), false) if gateway == to => Via::Tunnel(device?),
        (Some(gateway), false) => Via::Neighbour(gateway),
        (None, true) => Via::LastResort(device?),
        _ => return None,
    };
    Some(Route { to: Ipv4Net::new(to?, message.header.destination_prefix_length).ok()?, via })
}
