//! `skerry sandbox`: adds, stops, starts, removes and enters hosts on this machine.

pub mod bmc;

use std::ffi::OsString;
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::ExitCode;
use std::thread;

use anyhow::{Context, anyhow};
use kube::Client;
use serde_json::json;
use skerry_local::management::GATEWAY_PORT;
use skerry_local::sandbox::Uplink;
use skerry_local::{Home, HostOptions, ManagementCluster, Sandbox, SandboxHost, is_root, sandbox};

use crate::output::{self, Format};
use crate::registry;
use crate::target::Target;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make hosts, boot them and register them; one that exists is started
    Add {
        #[command(flatten)]
        hosts: Names,
        /// Show this stand-in for /sys in each host, at /run/skerry-sandbox/sys
        #[arg(long, value_name = "DIR")]
        sysfs: Option<PathBuf>,
        /// Give all of the sandbox's hosts a route out through this machine
        #[arg(long)]
        online: bool,
        /// Put the hosts behind a NAT, where nothing can dial them; they join by `skerry host invite`
        #[arg(long)]
        nat: bool,
        /// How to print the hosts
        #[arg(short, long, value_enum, default_value_t)]
        output: Format,
    },
    /// List the hosts
    List {
        /// How to print the hosts
        #[arg(short, long, value_enum, default_value_t)]
        output: Format,
    },
    /// Cut the hosts' power; their disks and addresses stay
    Stop(Names),
    /// Boot stopped hosts
    Start(Names),
    /// Stop hosts and delete their disks
    Rm(Names),
    /// Cut or restore the NAT's way out, or give it another outside address
    Uplink {
        #[arg(value_parser = ["cut", "restore", "renumber"])]
        action: String,
    },
    /// Serve a Redfish BMC for the hosts, so that `skerry host power` and repair can switch them
    Bmc,
    /// Run a command as root inside a host
    Exec {
        name: String,
        #[arg(last = true, required = true)]
        command: Vec<OsString>,
    },
}

#[derive(clap::Args)]
struct Names {
    /// The hosts' names
    #[arg(value_name = "NAME", required = true, value_parser = |name: &str| sandbox::check_name(name).map(|()| name.to_owned()))]
    names: Vec<String>,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let sandbox = Sandbox::open(&home)?;
    match args.action {
        Action::Add { hosts, sysfs, online, nat, output } => {
            if is_root() {
                super::fetch::sandbox_image(&home)?;
            }
            if online {
                sandbox.set_online(true)?;
            }
            let options = HostOptions { authorized_key: home.ssh_public_key()?, sysfs };
            let add = if nat { Sandbox::add_behind_nat } else { Sandbox::add };
            let added = each(&hosts.names, |name| add(&sandbox, name, options.clone()))?;
            if nat {
                offer_gateway(&home, &sandbox)?;
            }
            with_management(&home, async |client| registry::register_sandbox(client, &home, &added).await.map(drop))?;
            print(&added, output)?;
        }
        Action::List { output } => print(&sandbox.hosts()?, output)?,
        Action::Stop(hosts) => drop(each(&hosts.names, |name| sandbox.stop(name))?),
        Action::Start(hosts) => drop(each(&hosts.names, |name| sandbox.start(name))?),
        Action::Rm(hosts) => {
            each(&hosts.names, |name| sandbox.remove(name))?;
            with_management(&home, async |client| registry::unregister_sandbox(client, &hosts.names).await)?;
        }
        Action::Uplink { action } => sandbox.set_uplink(match action.as_str() {
            "cut" => Uplink::Cut,
            "restore" => Uplink::Restored,
            _ => Uplink::Renumbered,
        })?,
        Action::Bmc => return super::block_on(bmc::run(&home, sandbox)),
        Action::Exec { name, command } => {
            return Err(sandbox.exec(&name, command)?.exec()).context("cannot enter the host");
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// Gives the embedded management cluster a gateway that the NAT reaches, unless it has one.
fn offer_gateway(home: &Home, sandbox: &Sandbox) -> anyhow::Result<()> {
    let management = ManagementCluster::new(home);
    if let (None, Some(address)) = (management.gateway()?, sandbox.machine_address()?) {
        management.set_gateway((address, GATEWAY_PORT).into())?;
    }
    eprintln!("To join one: skerry sandbox exec NAME -- sh -c \"$(skerry host invite -l skerry.dev/sandbox=true)\"");
    Ok(())
}

/// Acts on all the hosts at once. One's failure does not stop the others.
pub fn each<T: Send>(
    names: &[String],
    act: impl Fn(&str) -> Result<T, skerry_local::Error> + Sync,
) -> anyhow::Result<Vec<T>> {
    thread::scope(|scope| {
        let threads: Vec<_> = names.iter().map(|name| scope.spawn(|| act(name))).collect();
        threads.into_iter().map(|thread| Ok(thread.join().map_err(|_| anyhow!("a thread panicked"))??)).collect()
    })
}

/// Does nothing while the embedded management cluster is down. `skerry up` registers the hosts that were added
/// meanwhile.
fn with_management(home: &Home, act: impl AsyncFnOnce(&Client) -> anyhow::Result<()>) -> anyhow::Result<()> {
    if !ManagementCluster::new(home).is_running() {
        return Ok(());
    }
    super::block_on(async { act(&Target::embedded(home)?.client().await?).await })
}

fn print(hosts: &[SandboxHost], format: Format) -> anyhow::Result<()> {
    match format {
        Format::Json => output::print_json(&Vec::from_iter(hosts.iter().map(|host| {
            json!({"name": host.name, "address": host.address, "hostKey": host.host_key, "running": host.running})
        }))),
        Format::Table => {
            let rows = hosts.iter().map(|host| {
                let state = if host.running { "running" } else { "stopped" };
                [host.name.clone(), host.address.to_string(), state.to_owned()]
            });
            Ok(output::print(output::table(["NAME", "ADDRESS", "STATE"], rows))?)
        }
    }
}
