//! The built-in pod network: a bridge on each node, and a route to every other node's share of the pod range, which
//! is direct on the same subnet and through a tunnel beyond it.

pub mod firewall;
mod host_ports;
pub mod policy;
mod routes;
mod tunnel;

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use ipnet::Ipv4Net;
use k8s_openapi::api::core::v1::Node;
use kube::Client;
pub(crate) use routes::Table;
use routes::{Route, Via};
use serde_json::json;
use skerry_api::keys::POLICY_PLUGIN;
use skerry_reconcile::{Cache, Starting};
use tokio::sync::Notify;

/// Routes vanish when an interface goes down, and nothing in the cluster says so.
const REPAIR_INTERVAL: Duration = Duration::from_secs(10);
const BRIDGE: &str = "skerry0";
const CNI_VERSION: &str = "0.4.0";
const CONFIG_FILE: &str = "10-skerry.conflist";

pub struct Settings {
    pub node: String,
    /// The folder that the container runtime reads its CNI configuration from. Absent where a CNI from the catalogue
    /// serves pods.
    pub cni_config: Option<PathBuf>,
    pub service_range: Ipv4Net,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("netlink: {0}")]
    Netlink(#[from] rtnetlink::Error),
    #[error("no interface of this machine has the node's address {0}")]
    NoInterface(Ipv4Addr),
    #[error(transparent)]
    Io(#[from] std::io::Error),
}

/// A node's place in the network.
#[derive(Clone, Copy, PartialEq)]
struct Peer {
    address: Ipv4Addr,
    pods: Ipv4Net,
}

impl Peer {
    fn of(node: &Node) -> Option<Self> {
        Some(Self { address: address_of(node)?, pods: node.spec.as_ref()?.pod_cidr.as_ref()?.parse().ok()? })
    }
}

pub(crate) fn address_of(node: &Node) -> Option<Ipv4Addr> {
    let addresses = node.status.as_ref()?.addresses.as_ref()?;
    addresses.iter().filter(|address| address.type_ == "InternalIP").find_map(|address| address.address.parse().ok())
}

/// Returns only if netlink cannot be opened.
pub async fn run(client: Client, settings: Settings, starting: Starting) -> Result<(), Error> {
    let table = Table::open()?;
    let nodes = Cache::<Node>::start(&client).await;
    drop(starting);
    let changed = Arc::new(Notify::new());
    let notify = changed.clone();
    nodes.subscribe(move |change| {
        if change.old.and_then(Peer::of) != change.new.and_then(Peer::of) {
            notify.notify_one();
        }
    });
    loop {
        if let Some(own) = nodes.get(None, &settings.node).as_deref().and_then(Peer::of) {
            let peers: Vec<_> = nodes.all().iter().filter_map(|node| Peer::of(node)).collect();
            if let Err(error) = converge(&table, own, &peers, &settings).await {
                crate::FAILURES.count(["network"]);
                tracing::warn!(%error, "cannot set up the pod network");
            }
        }
        let _ = tokio::time::timeout(REPAIR_INTERVAL, changed.notified()).await;
    }
}

async fn converge(table: &Table, own: Peer, peers: &[Peer], settings: &Settings) -> Result<(), Error> {
    let interface = table.interface_with(own.address).await?;
    let others = peers.iter().filter(|peer| **peer != own && settings.cni_config.is_some());
    let (near, far): (Vec<Peer>, Vec<Peer>) = others.partition(|peer| interface.network.contains(&peer.address));
    let mtu = interface.mtu.saturating_sub(if far.is_empty() { 0 } else { tunnel::OVERHEAD });
    // Without the tunnel, the neighbours can still be reached.
    let tunnel = tunnel::converge(table, own, &far, mtu).await;
    let mut routes: BTreeSet<_> =
        near.iter().map(|peer| Route { to: peer.pods, via: Via::Neighbour(peer.address) }).collect();
    if let Ok(Some(device)) = tunnel {
        routes.extend(far.iter().map(|peer| Route { to: peer.pods, via: Via::Tunnel(device) }));
    }
    // kube-proxy rewrites these addresses only after the kernel has found some route for them. Real machines may lie in
    // the same range, so a gateway that leads to them has to win.
    routes.insert(Route { to: settings.service_range, via: Via::LastResort(interface.index) });
    table.converge(&routes).await?;
    tunnel?;

    // This makes the node Ready, so it comes last.
    let Some(folder) = &settings.cni_config else { return Ok(()) };
    let (path, config) = (folder.join(CONFIG_FILE), cni_config(own.pods, mtu));
    if std::fs::read_to_string(&path).ok().as_ref() != Some(&config) {
        let draft = path.with_extension("draft");
        std::fs::create_dir_all(folder)?;
        std::fs::write(&draft, config)?;
        std::fs::rename(draft, path)?;
    }
    Ok(())
}

fn cni_config(pods: Ipv4Net, mtu: u32) -> String {
    let ipam = json!({"type": "host-local", "ranges": [[{"subnet": pods}]], "dataDir": "/run/skerry/ipam"});
    let bridge = json!({
        "type": "bridge",
        "bridge": BRIDGE,
        "mtu": mtu,
        "isDefaultGateway": true,
        "forceAddress": true,
        "hairpinMode": true,
        "ipam": ipam,
    });
    let portmap = json!({"type": "portmap", "capabilities": {"portMappings": true}});
    let policy = json!({"type": POLICY_PLUGIN});
    format!("{:#}\n", json!({"cniVersion": CNI_VERSION, "name": "skerry", "plugins": [bridge, portmap, policy]}))
}
