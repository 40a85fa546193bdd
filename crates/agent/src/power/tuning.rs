//! The loop that holds sysfs at the plan.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use skerry_api::keys;
use skerry_power::claim::Claim;
use skerry_power::sysfs::ReadError;
use skerry_power::{Failure, JournalError, JournalFile, Machine, Node, Objects, Plan, Tuner, Wanted, plan};
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

use super::kubelet::{Allocations, Kubelet};
use super::pods::{self, Demand, Holdings, Refusal};
use super::{Settings, Watched};

/// How long drift, CPU hotplug or a step of the clock can go unnoticed.
const REPAIR: Duration = Duration::from_secs(15);
/// The kubelet allows 100 calls a second, and a reconcile makes at most one.
const GAP: Duration = Duration::from_millis(10);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Read(#[from] ReadError),
    #[error(transparent)]
    Journal(#[from] JournalError),
}

/// The result of the latest reconcile, if there has been one.
pub type Latest = Option<Arc<Result<Tuned, Error>>>;

/// What a reconcile saw and did.
pub struct Tuned {
    pub node: Node,
    pub machine: Arc<Machine>,
    pub objects: Objects,
    pub plan: Plan,
    /// Each with the profile that it got, which a schedule may have changed.
    pub served: Vec<(Arc<Pod>, Claim)>,
    pub refusals: Vec<Refusal>,
    pub failures: Arc<[Failure]>,
}

pub async fn run(watched: Arc<Watched>, mut kubelet: Kubelet, latest: watch::Sender<Latest>) {
    let changed = watched.inputs_changed();
    let mut holdings = watched.own_power_node().map(|report| Holdings::recall(&report)).unwrap_or_default();
    let (mut hardware, mut patience) = (Hardware::default(), GAP);
    loop {
        let mut wait = REPAIR;
        let is_paused = watched.own_power_node().is_some_and(|report| keys::is_paused(&*report));
        if let Some(node) = watched.own_node().filter(|_| !is_paused) {
            let (node, objects) = (Node { name: node.name_any(), labels: node.labels().clone() }, watched.objects());
            let devices = objects.config().map_or(&[][..], |config| &config.spec.custom_devices);
            let requests = pods::requests(watched.pods.all(), devices);
            let allocations = if requests.is_empty() { Allocations::new() } else { ask(&mut kubelet).await };
            let demand = holdings.settle(requests, &allocations);
            patience = if demand.is_pending { REPAIR.min(patience * 2) } else { GAP };
            if demand.is_pending {
                wait = patience;
            }
            let tuned = tokio::task::block_in_place(|| hardware.tune(&watched.settings, node, objects, demand));
            match &tuned {
                Ok(tuned) => wait = tuned.plan.expires.map(time_until).map_or(wait, |expiry| wait.min(expiry)),
                Err(error) => {
                    crate::FAILURES.count(["tuning"]);
                    tracing::warn!(%error, "cannot tune the CPUs");
                }
            }
            latest.send_replace(Some(Arc::new(tuned)));
        }
        sleep(GAP).await;
        // A deadline that passes is as good a reason for the next reconcile as a change.
        let _ = timeout(wait.min(hardware.next_repair()), changed.notified()).await;
    }
}

async fn ask(kubelet: &mut Kubelet) -> Allocations {
    let answer = kubelet.allocations().await;
    answer
        .inspect_err(|_| crate::FAILURES.count(["kubelet"]))
        .inspect_err(|status| tracing::warn!(cause = status.message(), "the kubelet does not say who has which CPUs"))
        .unwrap_or_default()
}

fn time_until(moment: Timestamp) -> Duration {
    Timestamp::now().duration_until(moment).try_into().unwrap_or_default()
}

#[derive(Default)]
struct Hardware {
    tuner: Option<Tuner<JournalFile>>,
    last: Option<Applied>,
}

/// The last time that sysfs was read and written.
struct Applied {
    at: Instant,
    machine: Arc<Machine>,
    wanted: Wanted,
    failures: Arc<[Failure]>,
}

impl Hardware {
    fn next_repair(&self) -> Duration {
        self.last.as_ref().and_then(|last| REPAIR.checked_sub(last.at.elapsed())).unwrap_or(REPAIR)
    }

    /// Most events leave the wanted state as it was. Those cost no reading of sysfs, which is thousands of files.
    fn tune(&mut self, settings: &Settings, node: Node, objects: Objects, demand: Demand) -> Result<Tuned, Error> {
        let claims: Vec<_> = demand.claims.iter().map(|(_, claim)| claim.clone()).collect();
        let decide = |machine: &Machine| plan(machine, &node, &objects, &claims, Timestamp::now());
        let recent = self.last.take().filter(|last| last.at.elapsed() < REPAIR);
        let unchanged =
            recent.map(|last| (decide(&last.machine), last)).filter(|(plan, last)| plan.wanted == last.wanted);
        let (mut plan, applied) = match unchanged {
            Some(unchanged) => unchanged,
            None => self.apply(settings, decide)?,
        };
        let Applied { machine, failures, .. } = self.last.insert(applied);
        failures.iter().for_each(|failure| plan.blame(&node, failure));

        let (mut served, mut refusals) = (Vec::new(), demand.refusals);
        for ((pod, claim), result) in demand.claims.into_iter().zip(plan.claims.clone()) {
            match result {
                Ok(profile) => served.push((pod, Claim { profile, ..claim })),
                Err(why) => refusals.push(Refusal { pod, container: claim.container, why }),
            }
        }
        Ok(Tuned { node, machine: machine.clone(), objects, plan, served, refusals, failures: failures.clone() })
    }

    fn apply(&mut self, settings: &Settings, decide: impl Fn(&Machine) -> Plan) -> Result<(Plan, Applied), Error> {
        let tuner = match &mut self.tuner {
            Some(tuner) => tuner,
            absent => absent.insert(Tuner::new(JournalFile::lock(&settings.state_dir)?)?),
        };
        let machine = Machine::read(&settings.sysfs)?;
        let plan = decide(&machine);
        let applied = tuner.apply(&settings.sysfs, &machine, &plan.wanted)?;
        if !applied.written.is_empty() {
            let writes: usize = applied.written.iter().map(|change| change.writes.len()).sum();
            tracing::info!(writes, simulated = machine.simulated, "tuned the CPUs");
        }
        let (wanted, failures) = (plan.wanted.clone(), applied.failures.into());
        Ok((plan, Applied { at: Instant::now(), machine: machine.into(), wanted, failures }))
    }
}
