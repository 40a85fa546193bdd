//! Answers the NodePlan.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::ObjectReference;
use kube::{Client, ResourceExt};
use skerry_api::skerry::{NODE_PLAN, NodePlan, NodePlanStatus};
use skerry_consolidate::{Memory, Move};
use skerry_reconcile::{Cache, Driver, Events, Outcome, Reconciler, Result, Starting, Verdict};

use crate::answer::{self, Answer, Question};
use crate::history::{Histories, WRITE_INTERVAL};
use crate::moves::Eviction;
use crate::pace::Pace;
use crate::snapshot::Watches;
use crate::watch::Trust;

/// How long after the watches start a round waits for their first lists, before it answers without them.
const FIRST_LISTS: Duration = Duration::from_secs(5);
const LIST_POLL: Duration = Duration::from_millis(50);

/// Never returns.
pub async fn run(client: Client, starting: Starting) {
    let (plans, pace, slot) = (Cache::<NodePlan>::start(&client).await, Pace::default(), Slot::default());
    drop(starting);
    let driver = Driver::new(Controller { plans: plans.clone(), pace: pace.clone(), slot: slot.clone() }, &plans);
    pace.attach(driver.queue());
    plans.subscribe(move |change| {
        if change.old.is_some_and(is_in_force) && !change.new.is_some_and(is_in_force) {
            slot.lock().take();
        }
    });
    driver.run().await;
}

fn is_in_force(plan: &NodePlan) -> bool {
    plan.name_any() == NODE_PLAN && !plan.spec.pools.is_empty()
}

/// Holds the autoscaler, with all its watches, only while a NodePlan is in force.
#[derive(Clone, Default)]
struct Slot(Arc<Mutex<Option<SharedAutoscaler>>>);

type SharedAutoscaler = Arc<tokio::sync::Mutex<Autoscaler>>;

impl Slot {
    fn lock(&self) -> MutexGuard<'_, Option<SharedAutoscaler>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Controller {
    plans: Cache<NodePlan>,
    pace: Pace,
    slot: Slot,
}

impl Controller {
    fn autoscaler(&self) -> Option<SharedAutoscaler> {
        let mut slot = self.slot.lock();
        // Asked under the lock, so that a plan that has just gone leaves nothing running.
        self.plans.get(None, NODE_PLAN).filter(|plan| is_in_force(plan))?;
        let start = || Arc::new(Autoscaler::start(self.plans.client(), &self.pace).into());
        Some(slot.get_or_insert_with(start).clone())
    }
}

impl Reconciler for Controller {
    type Kind = NodePlan;
    type Status = NodePlanStatus;

    /// Never fails: the driver would then pass off the last status as the answer to this generation.
    async fn reconcile(&self, plan: &NodePlan) -> Result<Outcome<NodePlanStatus>> {
        if plan.name_any() != NODE_PLAN {
            let message =
                format!("only the NodePlan named {NODE_PLAN}, which Skerry writes, takes effect; delete this one");
            return Ok(Verdict::stalled("WrongName", message).with(NodePlanStatus::default()));
        }
        Ok(match self.autoscaler() {
            Some(autoscaler) => autoscaler.lock().await.round(plan).await,
            None => Verdict::ready("no pool is autoscaled").with(answer::standstill(&plan.spec)),
        })
    }
}

struct Autoscaler {
    client: Client,
    pace: Pace,
    started: Instant,
    watches: Watches,
    histories: Histories,
    memory: Memory,
    /// The last status that had its Events.
    announced: Option<NodePlanStatus>,
}

impl Autoscaler {
    fn start(client: &Client, pace: &Pace) -> Self {
        Self {
            client: client.clone(),
            pace: pace.clone(),
            started: Instant::now(),
            watches: Watches::start(client, pace),
            histories: Histories::start(client, pace),
            memory: Memory::default(),
            announced: None,
        }
    }

    async fn round(&mut self, object: &NodePlan) -> Outcome<NodePlanStatus> {
        let standstill = |verdict: Verdict| verdict.with(answer::standstill(&object.spec));
        let doubt = match self.trust().await {
            Trust::Current => None,
            Trust::Behind(resource) => Some(format!("the autoscaler cannot watch {resource}")),
            Trust::Unlisted(resource) => {
                return standstill(Verdict::failing("NotListed", format!("the autoscaler has yet to list {resource}")));
            }
        };
        let (is_current, now) = (doubt.is_none(), crate::unix_time(jiff::Timestamp::now()));
        let histories = self.histories.load(object).await;
        let (spec, snapshot, memory) = (object.spec.clone(), self.watches.snapshot(), self.memory.clone());
        let (question, began) = (Question { spec, snapshot, doubt, histories, memory, now }, Instant::now());
        let Answer { verdict, status, plan } = match tokio::task::spawn_blocking(|| question.answer()).await {
            Ok(answer) => answer,
            Err(_) => return standstill(Verdict::failing("InternalError", "planning failed; see the operator's log")),
        };
        self.pace.note_round(began.elapsed());

        self.memory = plan.memory;
        if is_current {
            self.histories.record(object, &plan.demand, now).await;
        }
        let eviction =
            |it: Move| Some(Eviction { pod: self.watches.pods.get(&it.namespace, &it.name)?, reason: it.reason });
        let evictions = plan.moves.into_iter().filter_map(eviction).collect();
        self.act(object, &status, evictions);

        let verdict = self.histories.trouble().filter(|it| it.state == verdict.state).unwrap_or(verdict);
        let outcome =
            verdict.with(status).recheck_in(Duration::from_secs(plan.again_at.saturating_sub(now).max(1).into()));
        if self.histories.is_unsaved() { outcome.recheck_in(WRITE_INTERVAL) } else { outcome }
    }

    async fn trust(&self) -> Trust {
        loop {
            let trust = self.watches.trust().max(self.histories.trust());
            if trust == Trust::Current || self.started.elapsed() >= FIRST_LISTS {
                return trust;
            }
            tokio::time::sleep(LIST_POLL).await;
        }
    }

    /// Evicts, and tells each Node of its turn. The answer does not wait for either.
    fn act(&mut self, object: &NodePlan, status: &NodePlanStatus, evictions: Vec<Eviction>) {
        let before = self.announced.replace(status.clone()).or_else(|| object.status.clone()).unwrap_or_default();
        let turns = answer::turns(&before, status).into_iter().map(|need| {
            let node = ObjectReference {
                api_version: Some("v1".into()),
                kind: Some("Node".into()),
                name: Some(need.name.clone()),
                uid: self.watches.nodes.get("", &need.name).and_then(|node| node.uid.clone()),
                ..ObjectReference::default()
            };
            (node, if need.needed { "Needed" } else { "NotNeeded" }, need.reason.clone())
        });
        let (turns, client) = (Vec::from_iter(turns), self.client.clone());
        tokio::spawn(async move {
            for eviction in evictions {
                eviction.send(&client).await;
            }
            for (node, reason, note) in turns {
                Events::new(client.clone()).normal(&node, reason, &note).await;
            }
        });
    }
}
