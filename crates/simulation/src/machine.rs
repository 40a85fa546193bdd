//! One simulated machine, and what each script does to it.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;
use std::sync::Arc;

use rustls::ServerConfig;
use skerry_api::names::digest;

use crate::hypervisor::Hypervisor;
use crate::listener;
use crate::script::{Call, Script};
use crate::world::Model;

/// What a script printed, or its last words.
pub type Printed = Result<String, String>;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Condition {
    #[default]
    Sound,
    Off,
    /// It is off, and nothing wakes it.
    Dead,
    /// It answers a survey, and never finishes any other script.
    HangsAtWork,
    /// It finishes no script at all.
    Hangs,
}

/// What can befall a step.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Mishap {
    /// The connection is lost while the input is on its way.
    DropsInput,
    /// The step is done, but the machine goes down before it has answered, and is soon back.
    Reboots,
    /// The step fails, if it has anything to write.
    FullDisk,
}

#[derive(Default)]
pub struct Machine {
    pub name: String,
    pub condition: Condition,
    pub listens: bool,
    /// Skerry's key has been taken off it.
    pub refuses_key: bool,
    /// Of a VM. The others share one.
    pub host_key: Option<String>,
    pub disk: Disk,
    pub hypervisor: Hypervisor,
    /// How often it was wiped, and each service was started.
    pub tally: BTreeMap<String, usize>,
}

/// All that a release removes.
#[derive(Default)]
pub struct Disk {
    pub claim: Option<String>,
    pub stamps: BTreeMap<String, String>,
    /// The digest of each uploaded file, by path.
    pub binaries: BTreeMap<String, String>,
    /// The content of each file that was sent on its own.
    pub files: BTreeMap<String, String>,
    /// The enabled services, each with the digest of the binary that it was started from.
    pub services: BTreeMap<String, String>,
    pub accounts: Vec<String>,
    /// The data folders that hold a member of etcd.
    pub etcd_data: BTreeSet<String>,
    /// The state that etcd is to assume at its first start: `new` or `existing`.
    pub etcd_start: Option<&'static str>,
    pub tls: Option<Arc<ServerConfig>>,
}

impl Machine {
    pub fn is_on(&self) -> bool {
        !matches!(self.condition, Condition::Off | Condition::Dead)
    }

    pub fn runs(&self, service: &str) -> bool {
        self.is_on() && self.disk.services.contains_key(service)
    }

    pub fn stop(&mut self, services: &[&str]) {
        for service in services {
            self.disk.stamps.remove(*service);
            self.disk.services.remove(*service);
        }
    }

    fn survey(&self, address: Ipv4Addr) -> String {
        let (name, claim) = (&self.name, self.disk.claim.as_deref().unwrap_or_default());
        format!(
            "hostname={name}\nmachine_id={:032x}\nos=Simulated Linux\nkernel=6.1.0-simulated\narchitecture={}\ncpus=8\n\
             memory_kib=16777216\nclock={}\narrival={address}\nclaim={claim}\naddress={address}/16\ncgroup=2\n\
             mac={address} {}\n",
            address.to_bits(),
            std::env::consts::ARCH,
            jiff::Timestamp::now().as_second(),
            mac_of(address),
        )
    }
}

fn mac_of(address: Ipv4Addr) -> String {
    let [_, _, high, low] = address.octets();
    format!("02:00:00:00:{high:02x}:{low:02x}")
}

impl Model {
    /// For a script that has passed its check of the claim.
    pub fn run(&mut self, address: Ipv4Addr, call: &Call) -> Printed {
        let machine = self.machines.get_mut(&address).unwrap();
        let disk = &mut machine.disk;
        match call.script {
            Script::Survey => return Ok(machine.survey(address)),
            Script::Claim => {
                disk.claim = Some(call.get("claim").into());
                return Ok(disk.stamps.iter().map(|(piece, print)| format!("stamp={piece} {print}\n")).collect());
            }
            // It has no cache, so each file comes from the operator.
            Script::Packages | Script::RemoveCache => {}
            Script::Upload => {
                for (path, sha256) in call.list("paths").iter().zip(call.list("digests")) {
                    disk.binaries.insert(path.clone(), sha256.clone());
                    disk.stamps.insert(format!("{}.file", path.rsplit('/').next().unwrap()), sha256.clone());
                }
            }
            Script::Images => {
                if !disk.services.contains_key("containerd") || disk.binaries.remove(call.get("archive")).is_none() {
                    return Err("ctr: cannot import the archive".into());
                }
                disk.stamps.remove("images.tar.file");
                disk.stamps.insert("images".into(), call.get("fingerprint").into());
            }
            Script::Receive => {
                let text =
                    |(path, content): (&String, &Vec<u8>)| (path.clone(), String::from_utf8_lossy(content).into());
                disk.files.extend(call.files.iter().map(text));
            }
            Script::Download => {
                let content = disk.files.get(call.get("path")).ok_or("there is no such file")?;
                let summary = || format!("size={}\nsha256={}\n", content.len(), digest(content));
                return Ok(if call.get("chunk").is_empty() { summary() } else { content.clone() });
            }
            Script::Accounts => disk.accounts = call.list("names").to_vec(),
            Script::Activate => {
                for (service, fingerprint) in call.list("services").iter().zip(call.list("fingerprints")) {
                    self.start(address, service, call)?;
                    self.machine(address).disk.stamps.insert(service.clone(), fingerprint.clone());
                }
            }
            Script::Etcd => return self.etcd(address, call),
            Script::RestartKubelet => self.start_kubelet(address, false),
            Script::Release => self.wipe(address),
            Script::Revoke if disk.claim.is_some() => return Ok("key=claimed\n".into()),
            Script::Revoke => machine.refuses_key = true,
            Script::ShutDown => self.shut_down(address),
            Script::Wake => self.wake(call.get("mac")),
            _ => return self.run_on_hypervisor(address, call),
        }
        Ok(String::new())
    }

    fn start(&mut self, address: Ipv4Addr, service: &str, call: &Call) -> Result<(), String> {
        let unit = String::from_utf8_lossy(&call.files[&format!("/etc/systemd/system/skerry-{service}.service")]);
        let command = unit.lines().find_map(|line| line.strip_prefix("ExecStart=")).unwrap();
        let (path, disk) = (command.split(' ').next().unwrap().trim_matches('"'), &mut self.machine(address).disk);
        let binary = match path {
            path if path.starts_with("/opt/skerry/bin/") => disk.binaries.get(path).cloned(),
            path if path.starts_with("/opt/skerry/") => disk.stamps.get("images").cloned(),
            _ => Some(String::new()),
        };
        let binary = binary.ok_or_else(|| format!("skerry-{service}.service did not start: there is no {path}"))?;
        let is_replaced = disk.services.get(service).is_some_and(|running| *running != binary);
        match service {
            "etcd" => self.start_etcd(address, &unit)?,
            "apiserver" => disk.tls = Some(listener::tls(&call.files)),
            "kubelet" => self.start_kubelet(address, is_replaced),
            _ => {}
        }
        let machine = self.machine(address);
        machine.disk.services.insert(service.into(), binary);
        *machine.tally.entry(service.into()).or_default() += 1;
        Ok(())
    }

    fn shut_down(&mut self, address: Ipv4Addr) {
        let machine = self.machines.get_mut(&address).unwrap();
        machine.condition = Condition::Off;
        *machine.tally.entry("off".into()).or_default() += 1;
        let cluster = machine.disk.claim.as_ref().and_then(|claim| self.clusters.get(claim));
        if cluster.is_some_and(|cluster| cluster.busy.contains(&machine.name)) {
            self.violations.push(format!("{} was switched off while it ran a pod", machine.name));
        }
    }

    fn wake(&mut self, mac: &str) {
        let mut machines = self.machines.iter_mut().filter(|(_, machine)| machine.condition == Condition::Off);
        if let Some((_, machine)) = machines.find(|(address, _)| mac_of(**address) == mac) {
            machine.condition = Condition::Sound;
            *machine.tally.entry("on".into()).or_default() += 1;
        }
    }

    fn wipe(&mut self, address: Ipv4Addr) {
        let machine = self.machines.get_mut(&address).unwrap();
        let Some(claim) = std::mem::take(&mut machine.disk).claim else { return };
        *machine.tally.entry("wipe".into()).or_default() += 1;
        let Some(cluster) = self.clusters.get(&claim).filter(|_| !self.deleted.contains(&claim)) else { return };
        if cluster.members.iter().any(|member| member.address == address) {
            self.violations.push(format!("{} was wiped while it was a member of etcd", machine.name));
        }
        if cluster.busy.contains(&machine.name) {
            self.violations.push(format!("{} was wiped while it ran a pod", machine.name));
        }
    }
}
