//! The real controllers on a real management cluster and simulated hosts, with the means to stop and start them.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::thread::{JoinHandle, sleep, spawn};
use std::time::{Duration, Instant};

use async_trait::async_trait;
use futures::future::{AbortHandle, Abortable};
use http::Method;
use kube::config::Kubeconfig;
use kube::{Client, Config};
use serde_json::Value;
use skerry_api::keys::label;
use skerry_local::{Home, ManagementCluster};
use skerry_operator::{Environment, Management, Settings};
use skerry_provision::transport::Transport;
use skerry_provision::vanilla::Depot;
use skerry_provision::vm::ImageStore;
use tokio::runtime::{Builder, Runtime};
use tokio::sync::watch;

use crate::tap::{self, Sending, Tap, Write};
use crate::{Outcome, World, objects};

/// How long nothing may happen before a fleet that has not settled counts as stuck.
const PATIENCE: Duration = Duration::from_secs(300);
const DEADLINE: Duration = Duration::from_secs(1800);
const POLL: Duration = Duration::from_millis(20);

pub async fn client(kubeconfig: &Path) -> Client {
    skerry_provision::tls::install_provider();
    let config = Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig).unwrap(), &Default::default()).await;
    let mut config = config.unwrap();
    config.proxy_url = None;
    config.try_into().unwrap()
}

/// What `skerry operator` runs for `clusters`, but through `dialer`. Never returns.
pub async fn operate(
    client: Client,
    settings: Settings,
    transport: impl Transport + 'static,
    depot: Depot,
    snapshots: PathBuf,
) {
    let images = ImageStore::new(snapshots.with_file_name("osimages"));
    let environment =
        Environment { transport: Box::new(transport), depot, snapshots, images, clock: Box::new(jiff::Timestamp::now) };
    let management = Management::start(client, settings, environment).await;
    tokio::join!(management.run(), management.run_sites());
}

struct Watchman {
    world: World,
    /// The plural of the kind whose watches are held back.
    held: watch::Sender<Option<&'static str>>,
}

#[async_trait]
impl Tap for Watchman {
    async fn write(&self, write: Write, sending: Sending<'_>) {
        let body = String::from_utf8_lossy(&write.body);
        let reassigned = write.path.strip_prefix("/apis/skerry.dev/v1/hosts/");
        let reassigned = reassigned.filter(|_| write.method == Method::PATCH && body.contains("claimRef"));
        let carried = reassigned.and_then(|host| {
            Some((host, self.world.model().machines.values().find(|it| it.name == host)?.disk.claim.clone()?))
        });
        self.world.fuse.check().await;
        if sending.await {
            if let Some((host, claim)) = carried.filter(|(_, claim)| !body.contains(claim)) {
                self.world.model().violations.push(format!("{host} was given away while it carried {claim}: {body}"));
            }
            // Ids, and the names of Events, differ from run to run.
            let path = Vec::from_iter(write.path.split('/').map(|part| match part.split_once('-') {
                _ if write.path.ends_with(&format!("/events/{part}")) => "repeated",
                Some((stem @ ("cluster" | "files" | "lease" | "usage"), _)) => stem,
                _ => part,
            }));
            self.world.fuse.note(format!("{} {}", write.method, path.join("/"))).await;
        }
    }

    async fn watch(&self, path: &str) {
        let _ = self.held.subscribe().wait_for(|held| held.is_none_or(|plural| !path.ends_with(plural))).await;
    }
}

pub struct Rig {
    pub world: World,
    /// For the operator's next start. No routine check comes to its rescue, unless this is changed.
    pub settings: Settings,
    client: Client,
    watchman: Arc<Watchman>,
    depot: Depot,
    home: Home,
    operator: Option<Operator>,
    runtime: Runtime,
}

/// Dropping it drops its runtime, and so all its tasks.
struct Operator(AbortHandle, Option<JoinHandle<()>>);

impl Drop for Operator {
    fn drop(&mut self) {
        self.0.abort();
        assert!(self.1.take().is_some_and(|thread| thread.join().is_ok()) || std::thread::panicking());
    }
}

fn runtime() -> Runtime {
    Builder::new_multi_thread().worker_threads(2).enable_all().build().unwrap()
}

impl Rig {
    /// The home's management cluster must be up, and its own operator out of the way.
    pub fn new(home: &Home) -> Self {
        let runtime = runtime();
        let world = World::new(runtime.handle().clone());
        let rig = Self {
            settings: Settings { check_interval: Duration::from_secs(3600), ..Default::default() },
            client: runtime.block_on(client(&ManagementCluster::new(home).kubeconfig_path())),
            watchman: Arc::new(Watchman { world: world.clone(), held: Default::default() }),
            depot: Depot::new(home.artifacts().unwrap()),
            home: home.clone(),
            operator: None,
            world,
            runtime,
        };
        rig.apply(&objects::ssh_key(&home.ssh_private_key().unwrap()));
        rig
    }

    /// Starts an operator that has nothing in memory, in place of any that runs.
    pub fn start(&mut self) {
        self.stop();
        let (kubeconfig, snapshots) = (ManagementCluster::new(&self.home).kubeconfig_path(), self.home.snapshots());
        let (settings, watchman, depot) = (self.settings.clone(), self.watchman.clone(), self.depot.clone());
        let work = move || async move {
            let world = watchman.world.clone();
            operate(tap::client(client(&kubeconfig).await, watchman), settings, world, depot, snapshots).await;
        };
        let (handle, registration) = AbortHandle::new_pair();
        let thread = spawn(move || runtime().block_on(Abortable::new(work(), registration)).unwrap_or_default());
        self.operator = Some(Operator(handle, Some(thread)));
    }

    /// Ends the operator wherever it is.
    pub fn stop(&mut self) {
        self.operator = None;
        self.world.fuse.wire().is_blown = false;
    }

    /// Creates the object, or merges it into the one of its name. A Host's machine gets Skerry's key, as by `host add`.
    pub fn apply(&self, object: &Value) {
        if object["kind"] == "Host" {
            self.world.model().named(object["metadata"]["name"].as_str().unwrap()).refuses_key = false;
        }
        let send = |method, path: String| {
            self.runtime.block_on(objects::send(&self.client, method, &path, object.to_string()))
        };
        match send(Method::POST, objects::collection(object)) {
            Err(kube::Error::Api(status)) if status.is_already_exists() => send(Method::PATCH, objects::path(object)),
            created => created,
        }
        .unwrap();
    }

    /// From here on, the machines of the Clusters that go with the object may be wiped.
    pub fn delete(&self, object: &Value) {
        let clusters = self.runtime.block_on(objects::list(&self.client, "/apis/skerry.dev/v1/clusters")).unwrap();
        let is_object = |other: &Value| other["name"] == object["metadata"]["name"];
        for metadata in clusters.iter().map(|cluster| &cluster["metadata"]) {
            if is_object(metadata) || is_object(&metadata["ownerReferences"][0]) {
                self.world.model().deleted.extend(metadata["labels"][label::ID].as_str().map(Into::into));
            }
        }
        self.runtime.block_on(objects::send(&self.client, Method::DELETE, &objects::path(object), "")).unwrap();
    }

    /// The object of this one's name, as it is now.
    pub fn get(&self, object: &Value) -> Option<Value> {
        match self.runtime.block_on(objects::send(&self.client, Method::GET, &objects::path(object), "")) {
            Err(kube::Error::Api(status)) if status.is_not_found() => None,
            found => serde_json::from_str(&found.unwrap()).unwrap(),
        }
    }

    /// Keeps what happens to one kind from the operator's cache, until it is called with `None`.
    pub fn hold_watches(&self, plural: Option<&'static str>) {
        self.watchman.held.send_replace(plural);
    }

    /// Counts points, wipes and starts of services afresh. The operator is cut off after each of the points `stops`.
    pub fn begin(&self, stops: &[String]) {
        self.world.model().machines.values_mut().for_each(|machine| machine.tally.clear());
        let mut wire = self.world.fuse.wire();
        *wire = Default::default();
        wire.stops = stops.iter().cloned().collect();
    }

    /// Each API write and each remote step since [`begin`](Self::begin).
    pub fn points(&self) -> Vec<String> {
        self.world.fuse.wire().points.clone()
    }

    /// The points of [`begin`](Self::begin) at which the operator has yet to be cut off.
    pub fn stops_left(&self) -> Vec<String> {
        self.world.fuse.wire().stops.iter().cloned().collect()
    }

    fn is_cut_off(&self) -> bool {
        self.world.fuse.wire().is_blown
    }

    /// Waits until all is Ready and nothing has happened for `quiet`. An operator that is cut off is started again.
    #[track_caller]
    pub fn settle(&mut self, quiet: Duration) -> Outcome {
        self.try_settle(quiet, |_| Ok(())).unwrap_or_else(|why| panic!("{why}"))
    }

    /// The same, until the outcome also passes `test`. Fails at the first violation.
    pub fn try_settle(
        &mut self,
        quiet: Duration,
        test: impl Fn(&Outcome) -> Result<(), String>,
    ) -> Result<Outcome, String> {
        let (began, mut last, mut looks) = (Instant::now(), (0, Instant::now()), 0);
        let count = |world: &World| world.fuse.wire().points.len();
        loop {
            sleep(POLL);
            if self.is_cut_off() {
                self.start();
            }
            if let Some(violation) = self.world.violations().first() {
                return Err(violation.clone());
            }
            if count(&self.world) != last.0 {
                (last, looks) = ((count(&self.world), Instant::now()), 0);
            }
            let is_late = began.elapsed() > DEADLINE || last.1.elapsed() > PATIENCE;
            if is_late || last.1.elapsed() >= quiet * (1 << looks) {
                looks += 1;
                let outcome = self.runtime.block_on(self.world.outcome(&self.client, &self.home.snapshots()));
                match outcome.and_then(|outcome| test(&outcome).map(|()| outcome)) {
                    Ok(outcome) if count(&self.world) == last.0 && !self.is_cut_off() => return Ok(outcome),
                    Err(why) if is_late => return Err(format!("it did not settle: {why}")),
                    Ok(_) if began.elapsed() > DEADLINE => return Err("it is Ready, but goes on writing".into()),
                    _ => {}
                }
            }
        }
    }
}
