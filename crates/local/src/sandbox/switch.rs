//! The switch: an idle process whose network namespace holds the bridge that joins the hosts.
//!
//! With the bridge there, the machine's firewall (Docker's drops forwarded traffic) never sees what passes between
//! hosts, and the machine gains a single interface however many hosts there are.

use super::cgroups::{self, Cgroups};
use super::launch::Held;
use super::state::{self, Locked, Switch};
use super::{disk, host, network, tool};
use crate::error::Result;

/// Starts the switch unless it runs, and connects this machine to it.
pub(super) fn start(sandbox: &mut Locked) -> Result<()> {
    let switch = match sandbox.state.running_switch() {
        Some(switch) => switch.clone(),
        None => {
            // Hosts that outlived their switch have lost their network for good.
            stop(sandbox)?;
            launch(sandbox)?
        }
    };
    let subnet = network::connect(&switch.process, sandbox.id, sandbox.state.subnet)?;
    if sandbox.state.subnet.replace(subnet).is_none() {
        sandbox.save()?;
    }
    if sandbox.state.online { network::open_route_out(sandbox.id, subnet) } else { Ok(()) }
}

fn launch(sandbox: &mut Locked) -> Result<Switch> {
    let name = format!("skerry-sandbox-{:08x}", sandbox.id);
    let mut namespace = cgroups::delegated(&name, "unshare")?;
    namespace.arg("--net");
    let mut idle = tool::command("sleep")?;
    idle.arg("infinity");

    let held = Held::spawn(namespace, &idle, &state::folder(sandbox.home).join("switch.log"))?;
    let switch = Switch { process: held.process.clone(), cgroups: Cgroups::locate(&name, &held.process)? };
    sandbox.state.switch = Some(switch.clone());
    sandbox.save()?;
    switch.cgroups.create_parent(&held.process)?;
    network::create_bridge(&held.process)?;
    held.release()?;
    Ok(switch)
}

/// Stops every host and then the switch, leaving the machine as it was.
pub(super) fn stop(sandbox: &mut Locked) -> Result<()> {
    let Some(switch) = sandbox.state.switch.clone() else { return Ok(()) };
    for name in sandbox.state.hosts.keys().cloned().collect::<Vec<_>>() {
        host::power_off(sandbox, &name)?;
    }
    if sandbox.state.online {
        network::close_route_out(sandbox.id)?;
    }
    if switch.process.is_alive() {
        network::disconnect(&switch.process)?;
    }
    switch.process.kill()?;
    switch.cgroups.remove()?;
    sandbox.state.switch = None;
    sandbox.save()
}

pub(super) fn set_online(sandbox: &mut Locked, online: bool) -> Result<()> {
    // The state says "online" whenever rules may exist, so that stopping removes them.
    if online {
        tool::find("nft")?;
    } else if sandbox.state.online {
        network::close_route_out(sandbox.id)?;
    }
    sandbox.state.online = online;
    sandbox.save()?;
    if sandbox.state.running_switch().is_some() {
        start(sandbox)?;
    }
    for (name, host) in &sandbox.state.hosts {
        if let Some(init) = host.running() {
            network::route_host(
                init,
                host.address,
                &disk::folder(sandbox.home, name),
                online,
                host.describe(name).is_behind_nat(),
            )?;
        }
    }
    Ok(())
}
