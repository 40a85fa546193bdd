//! The addresses that the management cluster listens on.

use std::net::{IpAddr, Ipv4Addr, SocketAddr, TcpListener};
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::layout::Layout;
use crate::error::{Error, Result};
use crate::home;

const DEFAULT_PUBLIC_PORT: u16 = 6443;
pub const GATEWAY_PORT: u16 = 6444;
/// Below the ports that Linux lends to outgoing connections, one of which could take ours between a check and a start,
/// and below Kubernetes' node ports.
const PORTS: Range<u16> = 10_300..30_000;

/// Ports on loopback, and the one address that others may reach.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Endpoints {
    pub api: u16,
    pub etcd: u16,
    pub etcd_peer: u16,
    pub listen: Option<SocketAddr>,
    /// On loopback.
    pub dashboard: SocketAddr,
    /// At the IP address of `listen`.
    pub public_dashboard: Option<SocketAddr>,
}

impl Endpoints {
    /// Keeps each earlier port that is still free, so that copies of the kubeconfig go on working.
    pub fn choose(previous: Option<Self>, listen: Option<SocketAddr>) -> Result<Self> {
        let listen = listen.or(previous.and_then(|previous| previous.listen));
        // Each is held until all are chosen, so no two are the same.
        let mut held = Vec::from_iter(listen.map(check_listen).transpose()?);
        Self::choose_by(previous, listen, |address| TcpListener::bind(address).map(|it| held.push(it)).is_ok())
    }

    /// `take` says whether an address was free, which it then is no longer.
    fn choose_by(
        previous: Option<Self>,
        listen: Option<SocketAddr>,
        mut take: impl FnMut(SocketAddr) -> bool,
    ) -> Result<Self> {
        let mut free = |ip: IpAddr, earlier: fn(Self) -> Option<u16>| {
            let candidates = previous.and_then(earlier).into_iter().chain((0..100).map(|_| rand::random_range(PORTS)));
            candidates.map(|port| SocketAddr::new(ip, port)).find(|address| take(*address)).ok_or(Error::NoFreePort)
        };
        let loopback = Ipv4Addr::LOCALHOST.into();
        Ok(Self {
            api: free(loopback, |e| Some(e.api))?.port(),
            etcd: free(loopback, |e| Some(e.etcd))?.port(),
            etcd_peer: free(loopback, |e| Some(e.etcd_peer))?.port(),
            listen,
            dashboard: free(loopback, |e| Some(e.dashboard.port()))?,
            public_dashboard: listen.map(|it| free(it.ip(), |e| Some(e.public_dashboard?.port()))).transpose()?,
        })
    }

    pub fn api_url(&self) -> String {
        loopback_url(self.api)
    }
}

/// Unlike the other ports it is never chosen anew, since hosts that dial out know no other.
pub(super) fn gateway(layout: &Layout) -> Result<Option<SocketAddr>> {
    home::read_json(&layout.gateway())
}

pub(super) fn loopback_url(port: u16) -> String {
    format!("https://127.0.0.1:{port}")
}

pub(super) fn check_listen(address: SocketAddr) -> Result<TcpListener> {
    TcpListener::bind(address).map_err(|cause| Error::Listen { address, cause })
}

/// Reads the value of `--listen`: an IP address, with or without a port.
pub fn parse_listen(text: &str) -> Result<SocketAddr, &'static str> {
    parse(text, DEFAULT_PUBLIC_PORT)
}

/// The same for `--gateway`.
pub fn parse_gateway(text: &str) -> Result<SocketAddr, &'static str> {
    parse(text, GATEWAY_PORT)
}

fn parse(text: &str, default_port: u16) -> Result<SocketAddr, &'static str> {
    let bare = || text.trim_matches(['[', ']']).parse::<IpAddr>().map(|ip| (ip, default_port).into());
    match text.parse::<SocketAddr>().or_else(|_| bare()) {
        Err(_) => Err("give an IP address of this machine, with or without a port, such as 192.0.2.10:6443"),
        Ok(address) if address.ip().is_unspecified() || address.port() == 0 => {
            Err("give the very address and port that others will dial, since they go into certificates and kubeconfigs")
        }
        Ok(address) => Ok(address),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn listen_takes_an_address_with_or_without_a_port() {
        for (text, address) in [
            ("192.0.2.1", "192.0.2.1:6443"),
            ("192.0.2.1:443", "192.0.2.1:443"),
            ("2001:db8::1", "[2001:db8::1]:6443"),
            ("[2001:db8::1]", "[2001:db8::1]:6443"),
            ("[2001:db8::1]:443", "[2001:db8::1]:443"),
        ] {
            assert_eq!(parse_listen(text).unwrap().to_string(), address);
        }
        for text in ["", "lab.example", ":6443", "0.0.0.0", "[::]:6443", "192.0.2.1:0", "192.0.2.1:65536"] {
            assert!(parse_listen(text).is_err(), "{text:?}");
        }
    }

    fn with_etcd_at(etcd: u16) -> Endpoints {
        let dashboard = (Ipv4Addr::LOCALHOST, 2003).into();
        Endpoints { api: 2001, etcd, etcd_peer: 2002, listen: None, dashboard, public_dashboard: None }
    }

    /// Without sockets: a process that another test is starting keeps a closed one bound for a moment.
    #[test]
    fn only_a_port_that_was_taken_meanwhile_is_replaced() {
        let mut taken = vec![2000];
        let take =
            |address: SocketAddr| (!taken.contains(&address.port())).then(|| taken.push(address.port())).is_some();
        let after = Endpoints::choose_by(Some(with_etcd_at(2000)), None, take).unwrap();
        assert!(PORTS.contains(&after.etcd));
        assert_eq!(after, with_etcd_at(after.etcd));
    }

    #[test]
    fn a_port_that_has_a_listener_is_taken() {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        assert_ne!(Endpoints::choose(Some(with_etcd_at(port)), None).unwrap().etcd, port);
    }
}
