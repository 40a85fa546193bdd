//! Hosts on this machine, each with systemd and sshd in Linux namespaces of its own.
//!
//! They share the kernel and are no security boundary. To the operator they are hosts like any other.

mod cgroups;
mod cpus;
mod disk;
mod host;
mod image;
mod launch;
mod nat;
mod network;
mod state;
mod switch;
mod tool;

use std::ffi::OsStr;
use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::process::Command;

pub use image::Image;
pub use nat::Uplink;

use crate::error::{Error, Result};
use crate::process::Process;
use crate::{Home, home, is_root};
use state::{Locked, State};

#[derive(Clone, Debug, Default)]
pub struct HostOptions {
    /// An OpenSSH public key that may log in as root.
    pub authorized_key: String,
    /// A folder that stands for `/sys`. Its CPU and power-cap folders appear, writable, under [`SYSFS_MOUNT`].
    /// Without one, the host gets a simulated CPU tree there.
    pub sysfs: Option<PathBuf>,
}

/// Where a host sees [`HostOptions::sysfs`].
pub const SYSFS_MOUNT: &str = "/run/skerry-sandbox/sys";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SandboxHost {
    pub name: String,
    pub address: Ipv4Addr,
    /// The public key of its sshd, in OpenSSH's format.
    pub host_key: String,
    pub running: bool,
}

impl SandboxHost {
    pub fn is_behind_nat(&self) -> bool {
        nat::INSIDE.contains(&self.address)
    }
}

/// A home's sandbox. Every method blocks, is safe to repeat, and may be called from several threads or processes.
#[derive(Clone, Debug)]
pub struct Sandbox {
    home: Home,
}

impl Sandbox {
    /// Needs no root, and makes nothing.
    pub fn open(home: &Home) -> Result<Self> {
        home.id()?;
        Ok(Self { home: home.clone() })
    }

    /// Every host, by name. Needs no root.
    pub fn hosts(&self) -> Result<Vec<SandboxHost>> {
        Ok(State::read(&self.home)?.hosts.iter().map(|(name, host)| host.describe(name)).collect())
    }

    /// What this machine lacks for sandbox hosts, even with root.
    pub fn obstacles(&self) -> Vec<Error> {
        let builder = (!Image::new(&self.home).is_built()).then_some("debootstrap");
        let tools = ["ip", "nft", "nsenter", "setsid", "unshare"].into_iter().chain(builder);
        tools.filter_map(|program| tool::find(program).err()).chain(cgroups::missing_controllers()).collect()
    }

    /// Makes the host if it is new, starts it if it is stopped, and returns once its sshd answers.
    pub fn add(&self, name: &str, options: HostOptions) -> Result<SandboxHost> {
        self.add_to(false, name, options)
    }

    /// The same behind the NAT. The host gets no key, since an invitation brings that.
    pub fn add_behind_nat(&self, name: &str, options: HostOptions) -> Result<SandboxHost> {
        self.add_to(true, name, options)
    }

    /// This machine's own, as the hosts reach it.
    pub fn machine_address(&self) -> Result<Option<Ipv4Addr>> {
        Ok(State::read(&self.home)?.subnet.map(|subnet| network::beside(subnet.addr(), 1)))
    }

    pub fn set_uplink(&self, uplink: Uplink) -> Result<()> {
        require_root("changing the sandbox's network")?;
        nat::set_uplink(&Locked::open(&self.home)?.state, uplink)
    }

    fn add_to(&self, is_behind_nat: bool, name: &str, options: HostOptions) -> Result<SandboxHost> {
        check_name(name)?;
        let sysfs = options.sysfs.as_deref().map(disk::check_sysfs).transpose()?;
        require_root("adding a sandbox host")?;
        let image = Image::new(&self.home).build()?;

        let mut sandbox = Locked::open(&self.home)?;
        switch::start(&mut sandbox)?;
        host::create(&mut sandbox, name, &image, sysfs, is_behind_nat)?;
        host::boot(&mut sandbox, name, &image)?;
        drop(sandbox);

        let (host, init) = self.wait_for_ssh(name)?;
        if !host.is_behind_nat() {
            disk::authorize(&init, &options.authorized_key)?;
        }
        Ok(host)
    }

    /// Starts a stopped host, and returns once its sshd answers.
    pub fn start(&self, name: &str) -> Result<SandboxHost> {
        State::read(&self.home)?.host(name)?;
        self.boot(&[name])?;
        Ok(self.wait_for_ssh(name)?.0)
    }

    /// Starts every stopped host, all at once.
    pub fn start_all(&self) -> Result<Vec<SandboxHost>> {
        let state = State::read(&self.home)?;
        let names: Vec<_> = state.hosts.keys().map(String::as_str).collect();
        if !names.is_empty() {
            self.boot(&names)?;
        }
        names.into_iter().map(|name| Ok(self.wait_for_ssh(name)?.0)).collect()
    }

    /// A host that was shutting down or rebooting seemed to need no boot, and gets one once it is down.
    fn wait_for_ssh(&self, name: &str) -> Result<(SandboxHost, Process)> {
        host::wait_for_ssh(&self.home, name).or_else(|error| {
            if !State::read(&self.home)?.host(name)?.has_stopped_itself() {
                return Err(error);
            }
            self.boot(&[name])?;
            host::wait_for_ssh(&self.home, name)
        })
    }

    fn boot(&self, names: &[&str]) -> Result<()> {
        require_root("starting a sandbox host")?;
        let image = Image::new(&self.home).build()?;
        let mut sandbox = Locked::open(&self.home)?;
        switch::start(&mut sandbox)?;
        names.iter().try_for_each(|name| host::boot(&mut sandbox, name, &image))
    }

    /// Cuts a host's power. Its disk and its address stay.
    pub fn stop(&self, name: &str) -> Result<()> {
        State::read(&self.home)?.host(name)?;
        require_root("stopping a sandbox host")?;
        host::power_off(&mut Locked::open(&self.home)?, name)
    }

    /// Stops every host, and takes the sandbox's interface, rules and cgroups off the machine.
    pub fn stop_all(&self) -> Result<()> {
        let state = State::read(&self.home)?;
        if state.switch.is_none() || (!is_root() && !state.has_processes()) {
            return Ok(());
        }
        require_root("stopping the sandbox")?;
        switch::stop(&mut Locked::open(&self.home)?)
    }

    /// Stops a host and deletes its disk.
    pub fn remove(&self, name: &str) -> Result<()> {
        State::read(&self.home)?.host(name)?;
        require_root("removing a sandbox host")?;
        let mut sandbox = Locked::open(&self.home)?;
        host::delete(&mut sandbox, name)?;
        if sandbox.state.hosts.is_empty() {
            switch::stop(&mut sandbox)?;
            sandbox.state.subnet = None;
        }
        sandbox.save()
    }

    /// Stops and deletes the whole sandbox.
    pub fn purge(&self) -> Result<()> {
        let folder = state::folder(&self.home);
        if self.home.id()?.is_none() || !folder.exists() {
            return Ok(());
        }
        require_root("deleting the sandbox")?;
        let mut sandbox = Locked::open(&self.home)?;
        switch::stop(&mut sandbox)?;
        home::remove(&folder)
    }

    /// Gives every host, present and future, a route out through this machine, or takes it away.
    pub fn set_online(&self, online: bool) -> Result<()> {
        require_root("changing the sandbox's network")?;
        let mut sandbox = Locked::open(&self.home)?;
        switch::set_online(&mut sandbox, online)
    }

    /// A command that, when run, runs `arguments` as root inside the host.
    pub fn exec(&self, name: &str, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Command> {
        let state = State::read(&self.home)?;
        let init = state.host(name)?.running().ok_or_else(|| Error::HostStopped(name.to_owned()))?;
        require_root("entering a sandbox host")?;
        let mut command = tool::enter(init)?;
        command.args(arguments);
        Ok(command)
    }
}

fn require_root(action: &'static str) -> Result<()> {
    if is_root() { Ok(()) } else { Err(Error::NeedsRoot { action }) }
}

/// A name becomes a hostname, a folder and a Kubernetes name, so it must be a DNS label.
pub fn check_name(name: &str) -> Result<()> {
    let allowed = name.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
    if allowed && (1..=63).contains(&name.len()) && name.trim_matches('-') == name {
        Ok(())
    } else {
        Err(Error::HostName(name.to_owned()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_dns_label_names_a_host() {
        for name in ["a", "edge-1", "0", &"x".repeat(63)] {
            assert!(check_name(name).is_ok(), "{name:?}");
        }
        for name in ["", "..", "a/b", "Edge", "-a", "a-", "a b", "é", &"x".repeat(64)] {
            assert!(check_name(name).is_err(), "{name:?}");
        }
    }
}
