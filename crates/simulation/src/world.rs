//! All simulated machines and their clusters, and the operator's way to them.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::future::pending;
use std::net::Ipv4Addr;
use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use async_trait::async_trait;
use skerry_provision::transport::{Error, Input, Output, Route, Session, Shell, Transport, Tunnel};
use tokio::runtime::Handle;

use crate::cluster_api::{Cluster, Reply};
use crate::fuse::Fuse;
use crate::listener;
use crate::machine::{Condition, Machine, Mishap};
use crate::script::{self, Call, Script};

pub const HOST_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAISimulatedSimulatedSimulatedSimulatedSimulate";
/// For how long a watch that has nothing to tell stays open.
const WATCH: Duration = Duration::from_millis(20);
const BOOT: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Model {
    pub machines: BTreeMap<Ipv4Addr, Machine>,
    /// By claim.
    pub clusters: HashMap<String, Cluster>,
    /// The claims of the Clusters that a user has deleted, whose machines are no longer in use.
    pub deleted: HashSet<String>,
    pub violations: Vec<String>,
    /// It befalls each step the first time that it is tried on a machine.
    mishap: Option<Mishap>,
    befallen: HashSet<String>,
    /// The machines on which a script has hung.
    hung: HashSet<Ipv4Addr>,
}

impl Model {
    pub fn machine(&mut self, address: Ipv4Addr) -> &mut Machine {
        self.machines.get_mut(&address).unwrap()
    }

    pub fn named(&mut self, name: &str) -> &mut Machine {
        self.machines.values_mut().find(|machine| machine.name == name).unwrap()
    }

    pub fn cluster_of(&mut self, address: Ipv4Addr) -> &mut Cluster {
        self.clusters.entry(self.machines[&address].disk.claim.clone().unwrap_or_default()).or_default()
    }

    /// As `require_claim` would. A script that has to be turned away was sent by an operator that is wrong about whose
    /// the machine is.
    fn refuses(&mut self, address: Ipv4Addr, call: &Call) -> bool {
        let (Machine { name, disk, .. }, wanted) = (&self.machines[&address], call.get("claim"));
        match (call.script, &disk.claim) {
            (Script::Survey | Script::Revoke | Script::RemoveCache | Script::ShutDown | Script::Wake, _)
            | (Script::Claim | Script::Release, None) => return false,
            (script, None) if script.is_for_hypervisor() => return false,
            (_, Some(claim)) if claim == wanted => return false,
            (_, claim) => {
                self.violations.push(format!("{name} carried {claim:?}, and got {} for {wanted}", call.label()))
            }
        }
        call.is_guarded
    }
}

#[derive(Clone)]
pub struct World {
    model: Arc<Mutex<Model>>,
    pub(crate) fuse: Arc<Fuse>,
    /// Its machines are in 127.N.0.0/16, so that several worlds can share a network and no packet can leave it.
    network: u8,
    /// Not the operator's, which it must outlive.
    runtime: Handle,
}

impl World {
    pub fn new(runtime: Handle) -> Self {
        static NETWORKS: AtomicU8 = AtomicU8::new(1);
        Self { model: Arc::default(), fuse: Arc::default(), network: NETWORKS.fetch_add(1, Ordering::Relaxed), runtime }
    }

    pub(crate) fn model(&self) -> MutexGuard<'_, Model> {
        self.model.lock().unwrap()
    }

    /// Makes a clean machine.
    pub fn add(&self, name: &str) -> Ipv4Addr {
        let machines = &mut self.model().machines;
        let [high, low] = u16::try_from(machines.len() + 1).unwrap().to_be_bytes();
        let address = Ipv4Addr::new(127, self.network, high, low);
        machines.insert(address, Machine { name: name.into(), ..Default::default() });
        address
    }

    pub fn set(&self, name: &str, condition: Condition) {
        self.model().named(name).condition = condition;
    }

    /// Has the autoscaler of each cluster ask for so many nodes, or with `None` stop answering.
    pub fn need_nodes(&self, count: Option<usize>) {
        for cluster in self.model().clusters.values_mut() {
            cluster.needed_nodes = count;
            cluster.replan();
        }
    }

    /// The names of the machines that are off.
    pub fn switched_off(&self) -> Vec<String> {
        self.model().machines.values().filter(|machine| !machine.is_on()).map(|machine| machine.name.clone()).collect()
    }

    /// From now on this befalls each step, the first time that it is tried on a machine.
    pub fn inflict(&self, mishap: Option<Mishap>) {
        let mut model = self.model();
        (model.mishap, model.befallen) = (mishap, HashSet::new());
    }

    /// How many steps the mishap has befallen.
    pub fn befallen(&self) -> usize {
        self.model().befallen.len()
    }

    /// On how many machines a script has hung.
    pub fn hung(&self) -> usize {
        self.model().hung.len()
    }

    /// What has happened that never may.
    pub fn violations(&self) -> Vec<String> {
        self.model().violations.clone()
    }

    pub(crate) fn answers(&self, address: Ipv4Addr) -> bool {
        self.model().machines.get(&address).is_some_and(Machine::is_on)
    }

    /// `None` if the connection is lost.
    pub(crate) async fn exec(&self, address: Ipv4Addr, sent: &[u8]) -> Option<Output> {
        self.fuse.check().await;
        let Some(call) = Call::parse(sent) else {
            let end = String::from_utf8_lossy(&sent[sent.len().saturating_sub(300)..]);
            self.model().violations.push(format!("the script that ends in {end:?} has no model"));
            return None;
        };
        let (condition, name) = self.model().machines.get(&address).map(|it| (it.condition, it.name.clone()))?;
        if condition == Condition::Hangs || (condition == Condition::HangsAtWork && call.script != Script::Survey) {
            self.model().hung.insert(address);
            return pending().await;
        }
        // Which neighbour sends a packet depends on which is free by then, and it is the same step from any.
        let name = if call.script == Script::Wake { "a neighbour" } else { &name };
        let label = format!("{name}: {}", call.label());
        let output = self.run(address, &call, &label)?;
        self.fuse.note(label).await;
        Some(output)
    }

    fn run(&self, address: Ipv4Addr, call: &Call, label: &str) -> Option<Output> {
        let model = &mut *self.model();
        let failure = |status, words: String| Output { status: Some(status), stdout: vec![], stderr: words.into() };
        if !model.machines.get(&address)?.is_on() {
            return None;
        }
        let reads_only = matches!(call.script, Script::Survey | Script::Download) || call.get("action") == "observe";
        // The allocator rightly passes over a free host that fails its survey, and lets such a member go first. The end
        // state would then differ, so a member's reads are spared until a step that writes shows that it has chosen.
        let is_free = model.machine(address).disk.claim.is_none();
        let is_spared = (is_free && matches!(call.script, Script::Survey | Script::Hypervisor))
            || (reads_only && model.befallen.is_empty());
        let mishap = model.mishap.filter(|mishap| !(is_spared || *mishap == Mishap::FullDisk && reads_only));
        let mishap = mishap.filter(|_| model.befallen.insert(label.into()));
        match mishap {
            Some(Mishap::DropsInput) => return None,
            Some(Mishap::FullDisk) => return Some(failure(1, "write error: No space left on device".into())),
            _ if model.refuses(address, call) => return Some(failure(97, "it carries another claim".into())),
            _ => {}
        }
        let printed = model.run(address, call);
        let machine = model.machine(address);
        if machine.disk.tls.is_some() && !std::mem::replace(&mut machine.listens, true) {
            self.runtime.spawn(listener::open(self.clone(), address));
        }
        if mishap == Some(Mishap::Reboots) {
            machine.condition = Condition::Off;
            let world = self.clone();
            self.runtime.spawn(async move {
                tokio::time::sleep(BOOT).await;
                world.model().machine(address).condition = Condition::Sound;
            });
            return None;
        }
        Some(printed.map_or_else(
            |words| failure(1, words),
            |printed| Output { status: Some(0), stdout: printed.into(), stderr: vec![] },
        ))
    }

    /// To the API server on a machine.
    pub(crate) async fn request(&self, address: Ipv4Addr, method: &str, target: &str, body: &[u8]) -> Reply {
        self.fuse.check().await;
        if target.contains("watch=true") {
            tokio::time::sleep(WATCH).await;
        }
        let (code, body) = self.model().answer(address, method, target, body);
        if method != "GET" && code == 200 {
            self.fuse.note(format!("built cluster: {method} {}", target.split('?').next().unwrap())).await;
        }
        (code, body)
    }
}

pub fn unreachable(route: &Route) -> Error {
    Error::Unreachable { endpoint: route.host.to_string(), cause: "the simulated machine is off".into() }
}

pub fn session(shell: impl Shell + 'static) -> Session {
    Session { shell: Box::new(shell), host_key: HOST_KEY.into(), bastion_key: None }
}

pub fn lost() -> Error {
    Error::Lost("the simulated machine stopped answering".into())
}

#[async_trait]
impl Transport for World {
    async fn dial(&self, route: &Route) -> Result<Session, Error> {
        let address = route.host.address.parse().ok().filter(|address| self.answers(*address));
        let address = address.ok_or_else(|| unreachable(route))?;
        let found = self.model().machines.get(&address).map(|it| (it.refuses_key, it.host_key.clone()));
        match found.ok_or_else(|| unreachable(route))? {
            (true, _) => return Err(Error::KeyRefused { endpoint: route.host.to_string() }),
            (_, key @ Some(_)) if key != route.host.host_key => {
                return Err(Error::HostKeyChanged { endpoint: route.host.to_string() });
            }
            _ => {}
        }
        Ok(session(Login(self.clone(), address)))
    }

    async fn forward(&self, route: &Route, _: &str, _: u16) -> Result<Tunnel, Error> {
        Err(unreachable(route))
    }
}

struct Login(World, Ipv4Addr);

#[async_trait]
impl Shell for Login {
    async fn exec(&self, _: &str, input: Input) -> Result<Output, Error> {
        let sent = script::read(input).await;
        // Lets the operator's other work come between two steps, as a real connection would.
        tokio::task::yield_now().await;
        self.0.exec(self.1, &sent).await.ok_or_else(lost)
    }
}
