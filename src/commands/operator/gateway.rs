//! The operator's flags for its gateway.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, anyhow};
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use skerry_operator::gateway::{Port, Whereabouts};
use skerry_tunnel::Address;

#[derive(clap::Args)]
#[command(next_help_heading = "Hosts that dial out")]
pub struct GatewayArgs {
    /// Serve the gateway here, for hosts that dial out and for the kubeconfigs of clusters that have no inbound path
    #[arg(long, env = "SKERRY_GATEWAY_LISTEN", value_name = "ADDRESS:PORT")]
    gateway_listen: Option<SocketAddr>,
    /// What they dial, where that differs: a DNS name, or a balancer or port forward in front of the gateway
    #[arg(long, env = "SKERRY_GATEWAY_ADDRESS", value_name = "NAME:PORT")]
    gateway_address: Option<Address>,
    /// Where standbys reach this replica while it leads, if it listens on every address
    #[arg(long, env = "SKERRY_GATEWAY_REPLICA_IP", value_name = "ADDRESS")]
    gateway_replica_ip: Option<IpAddr>,
}

impl GatewayArgs {
    pub fn port(&self) -> anyhow::Result<Option<Port>> {
        let Some(listen) = self.gateway_listen else { return Ok(None) };
        let own = || listen.to_string().parse().map_err(|why| anyhow!("--gateway-address: {why}"));
        let address = self.gateway_address.clone().map_or_else(own, Ok)?;
        let leader = SocketAddr::new(self.gateway_replica_ip.unwrap_or(listen.ip()), listen.port());
        // Each host holds a descriptor, and the usual soft limit is 1,024.
        let raised =
            getrlimit(Resource::RLIMIT_NOFILE).and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most));
        raised.context("cannot raise the limit on open files")?;
        Ok(Some(Port::new(listen, Whereabouts { address, leader })))
    }
}
