//! One host's life: made, booted, cut off, deleted.

use std::io::Read;
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::launch::Held;
use super::state::{Host, Locked, State};
use super::{SYSFS_MOUNT, SandboxHost, cpus, disk, nat, network, tool};
use crate::error::{Error, Result, log_tail};
use crate::home::{self, Home};
use crate::process::{Process, poll};

const BOOT_SCRIPT: &str = include_str!("boot.sh");
const BOOT_LOG: &str = "boot.log";
const BOOT_DEADLINE: Duration = Duration::from_secs(180);
const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

/// Gives a new host its address and disk, or an existing one its new `sysfs`.
pub(super) fn create(
    sandbox: &mut Locked,
    name: &str,
    image: &Path,
    sysfs: Option<PathBuf>,
    is_behind_nat: bool,
) -> Result<()> {
    match sandbox.state.hosts.get(name).cloned() {
        Some(host) if nat::INSIDE.contains(&host.address) != is_behind_nat => {
            Err(Error::OtherSideOfNat(name.to_owned()))
        }
        Some(host) if sysfs.is_none() || sysfs == host.sysfs => Ok(()),
        Some(host) if host.running().is_some() => Err(Error::SysfsChanged(name.to_owned())),
        Some(host) => sandbox.put(name, Host { sysfs, ..host }),
        None => {
            let hosts = &sandbox.state.hosts;
            let subnet = if is_behind_nat { Some(nat::INSIDE) } else { sandbox.state.subnet };
            // The last byte names its port on the switch.
            let address = (subnet.into_iter().flat_map(network::host_addresses))
                .find(|address| hosts.values().all(|host| host.address.octets()[3] != address.octets()[3]))
                .ok_or(Error::SandboxFull(hosts.len()))?;
            let host_key = disk::create(&disk::folder(sandbox.home, name), image, name, address)?;
            sandbox.put(name, Host { address, host_key, sysfs, init: None })
        }
    }
}

/// Starts the host's PID 1, unless it runs. The switch must be running.
pub(super) fn boot(sandbox: &mut Locked, name: &str, image: &Path) -> Result<()> {
    let host = sandbox.state.host(name)?.clone();
    if host.running().is_some() {
        return Ok(());
    }
    // One that shut itself down has left its cgroups behind.
    power_off(sandbox, name)?;
    let switch = sandbox.state.running_switch().cloned();
    let switch = switch.ok_or_else(|| Error::Boot { name: name.to_owned(), cause: "the switch was killed".into() })?;

    let disk = disk::folder(sandbox.home, name);
    let sysfs = host.sysfs.as_deref().map_or_else(|| cpus::simulate(&disk), disk::check_sysfs)?;
    let mut namespaces = tool::command("unshare")?;
    namespaces.args(["--mount", "--uts", "--ipc", "--net", "--pid"]);
    // The cgroup namespace comes later than the others, since its root is wherever the process is when it is made.
    let mut boot = tool::command("unshare")?;
    boot.args(["--cgroup", "sh", "-c", BOOT_SCRIPT, "boot"]).arg(&disk).arg(image).arg(name);
    boot.arg(sysfs).arg(SYSFS_MOUNT).args(switch.cgroups.v1_hierarchies());

    let held = Held::spawn(namespaces, &boot, &disk.join(BOOT_LOG))?;
    let address = host.address;
    sandbox.put(name, Host { init: Some(held.process.clone()), ..host })?;
    switch.cgroups.child(&cgroup_name(name)).create_with(&held.process)?;
    let is_behind_nat = nat::INSIDE.contains(&address);
    if is_behind_nat {
        nat::start(&sandbox.state)?;
    }
    network::plug(&switch.process, &held.process, address, is_behind_nat)?;
    network::route_host(&held.process, address, &disk, sandbox.state.online, is_behind_nat)?;
    held.release()
}

/// Waits until the host's sshd answers, and not on its way down, and returns the host with its PID 1.
pub(super) fn wait_for_ssh(home: &Home, name: &str) -> Result<(SandboxHost, Process)> {
    let state = State::read(home)?;
    let host = state.host(name)?;
    let outcome = poll(BOOT_DEADLINE, || match host.running() {
        Some(init) => {
            let host = host.describe(name);
            let answers = if host.is_behind_nat() { nat::greets(init) } else { greets((host.address, 22).into()) };
            (answers && !is_stopping(init)).then(|| Ok((host, init.clone())))
        }
        None => Some(Err(log_tail(&disk::folder(home, name).join(BOOT_LOG)))),
    });
    let silent = || {
        let (address, seconds) = (host.address, BOOT_DEADLINE.as_secs());
        format!("no sshd answered at {address} in {seconds} s; see `skerry sandbox exec {name} -- journalctl`")
    };
    outcome.unwrap_or_else(|| Err(silent())).map_err(|cause| Error::Boot { name: name.to_owned(), cause })
}

fn is_stopping(init: &Process) -> bool {
    let asked = tool::enter(init).ok().and_then(|mut it| it.args(["systemctl", "is-system-running"]).output().ok());
    asked.is_some_and(|output| output.stdout.trim_ascii() == b"stopping") || !init.is_alive()
}

fn greets(address: SocketAddr) -> bool {
    let mut greeting = [0; 4];
    TcpStream::connect_timeout(&address, PROBE_TIMEOUT)
        .and_then(|mut stream| stream.set_read_timeout(Some(PROBE_TIMEOUT)).and(stream.read_exact(&mut greeting)))
        .is_ok_and(|()| greeting == *b"SSH-")
}

/// Kills PID 1. The kernel then ends every process in the host, and with the last of them go its mounts and rules.
pub(super) fn power_off(sandbox: &mut Locked, name: &str) -> Result<()> {
    let host = sandbox.state.host(name)?.clone();
    let Some(init) = &host.init else { return Ok(()) };
    if let Some(switch) = sandbox.state.running_switch() {
        network::unplug(&switch.process, host.address)?;
    }
    let cgroups = sandbox.state.switch.as_ref().map(|switch| switch.cgroups.child(&cgroup_name(name)));
    init.signal(nix::sys::signal::SIGKILL)?;
    cgroups.iter().for_each(|cgroups| cgroups.thaw());
    init.kill()?;
    cgroups.iter().try_for_each(|cgroups| cgroups.remove())?;
    sandbox.put(name, Host { init: None, ..host })
}

pub(super) fn delete(sandbox: &mut Locked, name: &str) -> Result<()> {
    power_off(sandbox, name)?;
    // Forgotten first: half a disk must never boot.
    sandbox.state.hosts.remove(name);
    sandbox.save()?;
    home::remove(&disk::folder(sandbox.home, name))
}

fn cgroup_name(host: &str) -> String {
    format!("host-{host}")
}
