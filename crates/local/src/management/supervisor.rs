//! Runs the management cluster's components in order, restarts those that die, and stops them in reverse.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::net::Ipv4Addr;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use nix::sys::signal::Signal;
use tokio::net::{TcpListener, TcpStream};
use tokio::process::Child;
use tokio::signal::unix::{SignalKind, signal};
use tokio::time::{sleep, timeout};

use super::components::{Binaries, Component};
use super::endpoints::Endpoints;
use super::forward::forward;
use super::layout::{Layout, Processes};
use super::readiness::Probe;
use super::{open_log, release};
use crate::Home;
use crate::error::{Error, IoContext, Result, log_tail};
use crate::process::Process;

pub(super) const NAME: &str = "supervisor";

const START_POLL: Duration = Duration::from_millis(50);
const TICK: Duration = Duration::from_millis(250);
const STOP_GRACE: Duration = Duration::from_secs(5);
/// A component that ran this long is restarted at once. One that keeps dying sooner waits longer each time, up to this.
const STEADY: Duration = Duration::from_secs(10);
const MAX_LOG_BYTES: u64 = 32 << 20;

pub(super) async fn run(home: &Home, layout: &Layout, endpoints: Endpoints) -> Result<()> {
    // Leaves the terminal's session, so that neither Ctrl-C nor a hang-up there reaches the management cluster.
    nix::unistd::setsid().map_err(|_| Error::SuperviseByHand)?;
    let mut terminate = signal(SignalKind::terminate()).cannot("catch signals in", NAME)?;
    if let Some(address) = endpoints.listen {
        let listener = TcpListener::bind(address).await.map_err(|cause| Error::Listen { address, cause })?;
        tokio::spawn(forward(listener, endpoints.api));
    }

    let record = Processes { supervisor: find(Some(std::process::id())), ..Processes::default() };
    let binaries = Binaries::fetch(home, &release::running(home, layout)?.ok_or(Error::SuperviseByHand)?).await?;
    let mut supervisor = Supervisor { home, layout, endpoints, binaries, record, slots: BTreeMap::new() };
    supervisor.save()?;
    let outcome = tokio::select! {
        outcome = supervisor.start_and_tend() => outcome,
        _ = terminate.recv() => Ok(()),
    };
    supervisor.stop().await;
    if let Err(Error::ManagementFailed(failure)) = &outcome {
        supervisor.record.failure = Some(failure.clone());
        supervisor.save()?;
    }
    outcome
}

struct Supervisor<'a> {
    home: &'a Home,
    layout: &'a Layout,
    endpoints: Endpoints,
    binaries: Binaries,
    record: Processes,
    slots: BTreeMap<Component, Slot>,
}

struct Slot {
    child: Child,
    /// When it was last started, or an attempt was made.
    started: Instant,
    /// How long after that it may be started again.
    pause: Duration,
}

impl Supervisor<'_> {
    async fn start_and_tend(&mut self) -> Result<()> {
        // An API server that finds no etcd backs off for a second or more.
        self.start(Component::Etcd, TICK)?;
        let etcd = (Ipv4Addr::LOCALHOST, self.endpoints.etcd);
        while TcpStream::connect(etcd).await.is_err() {
            self.pause_unless_failed().await?;
        }
        self.start(Component::ApiServer, TICK)?;
        let probe = Probe::new(self.layout, &self.endpoints)?;
        while !probe.is_ready().await {
            self.pause_unless_failed().await?;
        }
        self.start(Component::ControllerManager, TICK)?;
        self.start(Component::Operator, TICK)?;
        self.start(Component::Dashboard, TICK)?;

        // Once the home has been deleted, nobody could find these processes to stop them.
        while self.layout.processes().try_exists().unwrap_or(true) {
            for component in Component::ALL {
                // A full disk, say, may pass; the management cluster must outlast it.
                if let Err(error) = self.tend(component) {
                    tracing::error!("cannot tend {}: {error}", component.name());
                }
            }
            sleep(TICK).await;
        }
        tracing::warn!("the home is gone");
        Ok(())
    }

    /// While the management cluster is first starting, a death is not retried: `up` is waiting to tell the user about
    /// it.
    async fn pause_unless_failed(&mut self) -> Result<()> {
        for (component, slot) in &mut self.slots {
            if let Ok(Some(status)) = slot.child.try_wait() {
                let log = log_tail(&self.layout.log(component.name()));
                return Err(Error::ManagementFailed(format!("{} ended ({status}); {log}", component.name())));
            }
        }
        sleep(START_POLL).await;
        Ok(())
    }

    fn tend(&mut self, component: Component) -> Result<()> {
        let Some(slot) = self.slots.get_mut(&component) else { return Ok(()) };
        let age = slot.started.elapsed();
        if let (Ok(Some(status)), true) = (slot.child.try_wait(), age >= slot.pause) {
            tracing::warn!("{} ended ({status})", component.name());
            let pause = if age > slot.pause + STEADY { TICK } else { STEADY.min(slot.pause * 2) };
            (slot.started, slot.pause) = (Instant::now(), pause);
            self.start(component, pause)?;
        }
        let log = self.layout.log(component.name());
        rotate(&log).cannot("rotate", log)
    }

    fn start(&mut self, component: Component, pause: Duration) -> Result<()> {
        let path = self.layout.log(component.name());
        let log = open_log(self.home.owner(), &path)?;
        let mut command = self.binaries.command(component, self.layout, &self.endpoints);
        command.stdin(Stdio::null()).stdout(log.try_clone().cannot("write", path)?).stderr(log).kill_on_drop(true);
        let child = command.spawn().cannot("run", command.as_std().get_program())?;
        tracing::info!(pid = child.id(), "started {}", component.name());

        self.record.components.extend(find(child.id()).map(|process| (component, process)));
        self.slots.insert(component, Slot { child, started: Instant::now(), pause });
        self.save()
    }

    async fn stop(&mut self) {
        while let Some((component, mut slot)) = self.slots.pop_last() {
            let asked = find(slot.child.id()).is_some_and(|process| process.signal(Signal::SIGTERM).is_ok());
            if asked && timeout(STOP_GRACE, slot.child.wait()).await.is_err() {
                tracing::warn!("{} ignored SIGTERM", component.name());
            }
            // Fails only for one that has ended already.
            let _ = slot.child.kill().await;
            tracing::info!("stopped {}", component.name());
        }
    }

    fn save(&self) -> Result<()> {
        self.home.write_json(&self.layout.processes(), &self.record)
    }
}

fn find(pid: Option<u32>) -> Option<Process> {
    Process::find(pid?.try_into().ok()?)
}

/// Keeps one older part of a log. The file is emptied rather than renamed, because its writer keeps it open.
fn rotate(log: &Path) -> io::Result<()> {
    if fs::metadata(log).is_ok_and(|file| file.len() > MAX_LOG_BYTES) {
        fs::copy(log, log.with_added_extension("1"))?;
        File::create(log)?;
    }
    Ok(())
}
