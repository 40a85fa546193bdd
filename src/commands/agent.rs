//! `skerry agent`: what runs on each node.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::ArgAction;
use ipnet::Ipv4Net;
use skerry_agent::network::firewall;
use skerry_agent::{floating, network, power, volumes};
use skerry_api::power::{DEFAULT_NAMESPACE, STATE_DIR};
use skerry_power::sysfs::Directory;
use skerry_reconcile::Telemetry;

use crate::output;
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The name of this machine's Node
    #[arg(long, env = "SKERRY_NODE")]
    node: String,
    /// Keep the built-in pod network with its NetworkPolicies, and write its CNI configuration to this folder
    #[arg(long, value_name = "DIR", requires = "service_range")]
    cni_config: Option<PathBuf>,
    /// Keep a route of last resort to this, the cluster's range for Services
    #[arg(long, value_name = "CIDR")]
    service_range: Option<Ipv4Net>,
    /// Restart this systemd unit when the node's firewall rules have been flushed; may be repeated, forwarding first
    #[arg(long, value_name = "UNIT")]
    firewall_unit: Vec<String>,
    /// The folder with the CNI plugin portmap, which then restores pods' host ports
    #[arg(long, value_name = "DIR", default_value = "/opt/cni/bin")]
    cni_plugins: PathBuf,
    /// Share this floating address with the other control-plane nodes, through keepalived
    #[arg(long, value_name = "ADDRESS")]
    endpoint: Option<Ipv4Addr>,
    /// Share the addresses of LoadBalancer Services with the other nodes, through keepalived
    #[arg(long)]
    load_balancers: bool,
    /// Keep the folders of this node's local volumes
    #[arg(long)]
    volumes: bool,
    /// Whether to tune the CPUs and measure their energy
    #[arg(long, env = "SKERRY_POWER", value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    power: bool,
    /// The namespace in which power objects take effect
    #[arg(long, env = "SKERRY_POWER_NAMESPACE", value_name = "NAME", default_value = DEFAULT_NAMESPACE)]
    power_namespace: String,
    /// A folder that stands for /sys
    #[arg(long, env = "SKERRY_SYSFS_ROOT", value_name = "DIR", default_value = "/sys")]
    sysfs_root: PathBuf,
    /// Where the CPUs' original values are kept
    #[arg(long, env = "SKERRY_POWER_STATE", value_name = "DIR", default_value = STATE_DIR)]
    state_dir: PathBuf,
    /// The kubelet's PodResources socket
    #[arg(long, value_name = "FILE", default_value = "/var/lib/kubelet/pod-resources/kubelet.sock")]
    kubelet_socket: PathBuf,
    /// Serve /healthz, /readyz and /metrics here
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: Option<SocketAddr>,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    output::log::start();
    let client = target.client_for_role().await?;
    let (telemetry, starting) = Telemetry::start(args.listen).await;
    let (for_network, for_floating) = (starting.clone(), starting.clone());
    let is_built_in = args.cni_config.is_some();
    let policy = async {
        if is_built_in {
            network::policy::run(client.clone(), args.node.clone()).await?;
        }
        Ok(())
    };
    let network = async {
        let Some(service_range) = args.service_range else { return Ok(()) };
        let settings = network::Settings { node: args.node.clone(), cni_config: args.cni_config, service_range };
        anyhow::Ok(network::run(client.clone(), settings, for_network).await?)
    };
    let firewall = async {
        if !args.firewall_unit.is_empty() {
            firewall::run(firewall::Settings { units: args.firewall_unit, cni_plugins: args.cni_plugins }).await;
        }
        Ok(())
    };
    let floating = async {
        if args.endpoint.is_some() || args.load_balancers {
            let settings = floating::Settings {
                node: args.node.clone(),
                endpoint: args.endpoint,
                load_balancers: args.load_balancers,
            };
            floating::run(client.clone(), settings, for_floating).await?;
        }
        Ok(())
    };
    let power = async {
        let settings = power::Settings {
            node: args.node.clone(),
            namespace: args.power_namespace,
            sysfs: Directory::new(args.sysfs_root),
            state_dir: args.state_dir,
            kubelet_socket: args.kubelet_socket,
        };
        let role = power::run(client.clone(), settings, telemetry, starting);
        if args.power {
            role.await?;
        }
        Ok(())
    };
    let volumes = async {
        if args.volumes {
            volumes::run(client.clone(), &args.node).await;
        }
        Ok(())
    };
    super::until_stopped(async { tokio::try_join!(network, policy, firewall, floating, power, volumes).map(drop) })
        .await
}
