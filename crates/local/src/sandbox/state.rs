//! What the sandbox remembers. A process or cgroup is written down before it is let loose, so that whatever a crash
//! leaves behind can be found and removed.

use std::collections::BTreeMap;
use std::fs::File;
use std::net::Ipv4Addr;
use std::path::PathBuf;

use ipnet::Ipv4Net;
use serde::{Deserialize, Serialize};

use super::SandboxHost;
use super::cgroups::Cgroups;
use crate::error::{Error, Result};
use crate::home::{self, Home};
use crate::process::Process;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct State {
    pub subnet: Option<Ipv4Net>,
    pub online: bool,
    pub switch: Option<Switch>,
    pub hosts: BTreeMap<String, Host>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Switch {
    pub process: Process,
    /// The parent of the switch's cgroup and of every host's.
    pub cgroups: Cgroups,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Host {
    pub address: Ipv4Addr,
    pub host_key: String,
    pub sysfs: Option<PathBuf>,
    pub init: Option<Process>,
}

impl Host {
    /// The host's PID 1, if it runs.
    pub fn running(&self) -> Option<&Process> {
        self.init.as_ref().filter(|init| init.is_alive())
    }

    /// Cutting its power would have forgotten its PID 1.
    pub fn has_stopped_itself(&self) -> bool {
        self.init.as_ref().is_some_and(|init| !init.is_alive())
    }

    pub fn describe(&self, name: &str) -> SandboxHost {
        SandboxHost {
            name: name.to_owned(),
            address: self.address,
            host_key: self.host_key.clone(),
            running: self.running().is_some(),
        }
    }
}

impl State {
    pub fn read(home: &Home) -> Result<Self> {
        Ok(home::read_json(&file(home))?.unwrap_or_default())
    }

    pub fn host(&self, name: &str) -> Result<&Host> {
        self.hosts.get(name).ok_or_else(|| Error::NoSuchHost(name.to_owned()))
    }

    pub fn running_switch(&self) -> Option<&Switch> {
        self.switch.as_ref().filter(|switch| switch.process.is_alive())
    }

    pub fn has_processes(&self) -> bool {
        self.running_switch().is_some() || self.hosts.values().any(|host| host.running().is_some())
    }
}

/// The state, and the sole right to change it and what it describes.
pub(super) struct Locked<'a> {
    pub home: &'a Home,
    pub id: u32,
    pub state: State,
    _lock: File,
}

impl<'a> Locked<'a> {
    pub fn open(home: &'a Home) -> Result<Self> {
        let lock = home.lock(&folder(home))?;
        Ok(Self { home, id: home.create()?, state: State::read(home)?, _lock: lock })
    }

    pub fn save(&self) -> Result<()> {
        self.home.write_json(&file(self.home), &self.state)
    }

    pub fn put(&mut self, name: &str, host: Host) -> Result<()> {
        self.state.hosts.insert(name.to_owned(), host);
        self.save()
    }
}

pub(super) fn folder(home: &Home) -> PathBuf {
    home.path().join("sandbox")
}

fn file(home: &Home) -> PathBuf {
    folder(home).join("sandbox.json")
}
