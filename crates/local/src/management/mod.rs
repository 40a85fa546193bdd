//! The embedded management cluster: etcd, kube-apiserver, kube-controller-manager, the operator and the dashboard.
//!
//! [`ManagementCluster::up`] writes all that they need into the home and starts a detached supervisor, which runs them.

mod components;
mod credentials;
mod endpoints;
#[cfg(test)]
mod formats;
mod forward;
mod layout;
mod readiness;
mod release;
mod supervisor;

use std::collections::BTreeMap;
use std::env;
use std::fs::File;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use skerry_provision::artifacts::{OLDEST_SAFE_ETCD, Project, Release};

pub use components::Component;
pub use endpoints::{GATEWAY_PORT, parse_gateway, parse_listen};

use crate::error::{Error, IoContext, Result, log_tail};
use crate::home::{self, Home};
use crate::owner::Owner;
use crate::process::{Process, poll};
use components::Binaries;
use endpoints::Endpoints;
use layout::{Layout, Processes};
use readiness::Probe;

const START_DEADLINE: Duration = Duration::from_secs(300);
const STOP_DEADLINE: Duration = Duration::from_secs(30);
const START_POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Up {
    Started,
    AlreadyRunning,
}

#[derive(Clone, Debug)]
pub struct ManagementCluster {
    home: Home,
    layout: Layout,
}

impl ManagementCluster {
    pub fn new(home: &Home) -> Self {
        Self { home: home.clone(), layout: Layout::new(home) }
    }

    pub fn is_running(&self) -> bool {
        self.supervisor_pid().is_some()
    }

    /// The administrator's kubeconfig, which exists once the management cluster has been up.
    pub fn kubeconfig_path(&self) -> PathBuf {
        self.layout.kubeconfig()
    }

    pub fn log_path(&self, component: Component) -> PathBuf {
        self.layout.log(component.name())
    }

    /// The log of each component and of the supervisor, by name.
    pub fn logs(&self) -> BTreeMap<&'static str, PathBuf> {
        let names = Component::ALL.into_iter().map(Component::name).chain([supervisor::NAME]);
        names.map(|name| (name, self.layout.log(name))).collect()
    }

    /// The API server on loopback, once the management cluster has been up.
    pub fn url(&self) -> Option<String> {
        Some(self.endpoints().ok()??.api_url())
    }

    /// The API server at the address given to `--listen`, if one was.
    pub fn public_url(&self) -> Option<String> {
        Some(format!("https://{}", self.endpoints().ok()??.listen?))
    }

    /// The dashboard on loopback, once the management cluster has been up.
    pub fn dashboard(&self) -> Option<SocketAddr> {
        Some(self.endpoints().ok()??.dashboard)
    }

    /// The dashboard beside [`Self::public_url`], which speaks TLS and asks for a token.
    pub fn public_dashboard(&self) -> Option<SocketAddr> {
        self.endpoints().ok()??.public_dashboard
    }

    /// Where the operator listens for hosts that dial out.
    pub fn gateway(&self) -> Result<Option<SocketAddr>> {
        endpoints::gateway(&self.layout)
    }

    /// Remembers it, and restarts the operator if that is a change.
    pub fn set_gateway(&self, address: SocketAddr) -> Result<()> {
        let _lock = self.home.lock(&self.layout.folder())?;
        let is_new = self.gateway()? != Some(address);
        if is_new {
            endpoints::check_listen(address)?;
        }
        self.home.write_json(&self.layout.gateway(), &address)?;
        let operator = self.processes()?.components.remove(&Component::Operator).filter(|_| is_new);
        operator.map_or(Ok(()), |operator| operator.signal(Signal::SIGTERM))
    }

    pub fn supervisor_pid(&self) -> Option<i32> {
        self.processes().ok()?.supervisor.filter(Process::is_alive).map(|process| process.pid)
    }

    /// The component's process, unless it is between restarts.
    pub fn pid(&self, component: Component) -> Option<i32> {
        self.processes().ok()?.components.remove(&component).filter(Process::is_alive).map(|process| process.pid)
    }

    pub fn operator_pid(&self) -> Option<i32> {
        self.pid(Component::Operator)
    }

    /// Starts the management cluster unless it runs as asked. Returns once the API server is ready and the operator is
    /// launched.
    ///
    /// `listen` is where else the API server is to be reachable. It is remembered until another is given.
    pub async fn up(&self, listen: Option<SocketAddr>) -> Result<Up> {
        let _lock = self.blocking(|management| management.home.lock(&management.layout.folder())).await?;
        let previous = self.endpoints()?;
        let moved = listen.filter(|&listen| Some(listen) != previous.and_then(|previous| previous.listen));
        if let (true, None, Some(endpoints)) = (self.is_running(), moved, previous) {
            return self.wait_until_up(&endpoints).await.map(|()| Up::AlreadyRunning);
        }

        // Whatever can fail early does so before a running management cluster is stopped.
        moved.map(endpoints::check_listen).transpose()?;
        let release = self.next_release().await?;
        Binaries::fetch(&self.home, &release).await?;
        self.blocking(Self::stop).await?;
        self.blocking(move |it| release::adopt(&it.home, &it.layout, &release)).await?;

        self.home.source()?.pins().map_or(Ok(()), |file| self.home.remember_pins(file))?;
        let endpoints = Endpoints::choose(previous, moved)?;
        credentials::write(&self.home, &self.layout, &endpoints)?;
        self.home.write_json(&self.layout.endpoints(), &endpoints)?;
        self.spawn_supervisor().await?;
        self.wait_until_up(&endpoints).await.map(|()| Up::Started)
    }

    /// What it runs from its next start on.
    pub async fn next_release(&self) -> Result<Release> {
        let running = release::running(&self.home, &self.layout)?;
        Ok(self.home.artifacts()?.choose_with_etcd(running.as_ref()).await?)
    }

    pub fn has_unsafe_etcd(&self) -> Result<bool> {
        let running = release::running(&self.home, &self.layout)?;
        Ok(running.is_some_and(|release| release.number_of(Project::Etcd) < OLDEST_SAFE_ETCD))
    }

    /// Stops every process of the management cluster, and keeps its state.
    pub fn down(&self) -> Result<()> {
        if self.home.id()?.is_none() || !self.layout.folder().exists() {
            return Ok(());
        }
        let _lock = home::lock(&self.layout.folder())?;
        self.stop()
    }

    /// The work of the hidden command `skerry supervise`, which [`Self::up`] starts. Returns when told to stop.
    pub async fn supervise(&self) -> Result<()> {
        let endpoints = self.endpoints()?.filter(|_| !self.is_running()).ok_or(Error::SuperviseByHand)?;
        supervisor::run(&self.home, &self.layout, endpoints).await
    }

    fn stop(&self) -> Result<()> {
        if let Some(supervisor) = self.processes()?.supervisor {
            supervisor.signal(Signal::SIGTERM)?;
            poll(STOP_DEADLINE, || (!supervisor.is_alive()).then_some(()));
            supervisor.kill()?;
        }
        // These remain only if the supervisor was killed.
        self.processes()?.components.values().rev().try_for_each(Process::kill)?;
        home::remove(&self.layout.processes())
    }

    /// Returns once the supervisor has recorded itself.
    async fn spawn_supervisor(&self) -> Result<()> {
        let executable = env::current_exe().cannot("locate", "skerry")?;
        let (owner, log_path) = (self.home.owner(), self.layout.log(supervisor::NAME));
        let log = open_log(owner, &log_path)?;

        let mut command = tokio::process::Command::new(&executable);
        command.arg("supervise").current_dir("/");
        command.stdin(Stdio::null()).stdout(log.try_clone().cannot("write", &log_path)?).stderr(log);
        command.env("SKERRY_HOME", self.home.path()).env("SKERRY_CACHE", self.home.cache());
        command.envs(self.home.is_packaged.then_some(("SKERRY_SOURCES", "packaged")));
        for variable in ["SKERRY_MIRROR", "SKERRY_PINS"] {
            // A relative path would mean something else in the supervisor's folder.
            if let Some(path) = env::var_os(variable).and_then(|value| Path::new(&value).canonicalize().ok()) {
                command.env(variable, path);
            }
        }
        if owner != Owner::this_process() {
            command.uid(owner.uid).gid(owner.gid).envs(owner.home_folder().map(|folder| ("HOME", folder)));
        }

        let mut child = command.spawn().cannot("run, as the home's owner,", &executable)?;
        while !self.is_running() {
            if tokio::time::timeout(START_POLL, child.wait()).await.is_ok() {
                return Err(Error::ManagementFailed(log_tail(&log_path)));
            }
        }
        Ok(())
    }

    async fn wait_until_up(&self, endpoints: &Endpoints) -> Result<()> {
        let (probe, deadline) = (Probe::new(&self.layout, endpoints)?, Instant::now() + START_DEADLINE);
        while !(self.processes()?.components.contains_key(&Component::Operator) && probe.is_ready().await) {
            if !self.is_running() {
                let failure = self.processes()?.failure;
                return Err(Error::ManagementFailed(
                    failure.unwrap_or_else(|| log_tail(&self.layout.log(supervisor::NAME))),
                ));
            }
            if Instant::now() > deadline {
                let log = log_tail(&self.log_path(Component::ApiServer));
                return Err(Error::ManagementNotReady { seconds: START_DEADLINE.as_secs(), log });
            }
            tokio::time::sleep(START_POLL).await;
        }
        Ok(())
    }

    fn endpoints(&self) -> Result<Option<Endpoints>> {
        home::read_json(&self.layout.endpoints())
    }

    fn processes(&self) -> Result<Processes> {
        Ok(home::read_json(&self.layout.processes())?.unwrap_or_default())
    }

    async fn blocking<T: Send + 'static>(&self, work: impl FnOnce(&Self) -> Result<T> + Send + 'static) -> Result<T> {
        let management = self.clone();
        let finished = tokio::task::spawn_blocking(move || work(&management)).await;
        finished.map_err(|interrupted| Error::ManagementFailed(interrupted.to_string()))?
    }
}

fn open_log(owner: Owner, path: &Path) -> Result<File> {
    if !path.exists() {
        owner.write_once(path, b"").cannot("create", path)?;
    }
    File::options().append(true).open(path).cannot("write", path)
}
