//! Runs a reconciler over every object of its kind.

use std::collections::HashMap;
use std::marker::PhantomData;
use std::panic::AssertUnwindSafe;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::FutureExt;
use k8s_openapi::api::core::v1::Namespace;
use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::runtime::reflector::ObjectRef;
use kube::{Api, Resource, ResourceExt};
use serde::Serialize;
use serde_json::json;
use skerry_api::condition::{self, Conditioned, FIELDS_IGNORED, Phase, READY};
use skerry_api::keys::{self, FINALIZER, SYSTEM_NAMESPACE};
use skerry_api::skerry::{ASLEEP, WAKING};

use crate::concurrency::ConcurrencyLimit;
use crate::conditions::{conditions, of_parts};
use crate::store::{Key, key_of};
use crate::work_queue::WorkQueue;
use crate::{Cache, Change, Error, Events, Kind, Metric, Outcome, Result, State, Verdict};

/// Lets changes that come together share a reconcile.
const GATHER: Duration = Duration::from_millis(10);
const FIRST_RETRY: Duration = Duration::from_millis(500);
const FIRST_CONFLICT_RETRY: Duration = Duration::from_millis(50);
const LAST_CONFLICT_RETRY: Duration = Duration::from_secs(5);
/// So many conflicts in a row take about twenty seconds, and are then reported.
const SILENT_CONFLICTS: u32 = 10;

const OBJECTS: Metric<2> = Metric::gauge("skerry_objects", "Objects, by where they stand.", ["kind", "state"]);
const RECONCILES: Metric<2> = Metric::counter("skerry_passes_total", "Reconciles of an object.", ["kind", "result"]);
const RECONCILE_TIME: Metric<1> = Metric::counter("skerry_pass_seconds_total", "Time spent in reconciles.", ["kind"]);

/// The part of a controller that differs from kind to kind.
pub trait Reconciler: Send + Sync + 'static {
    type Kind: Kind + Conditioned;
    type Status: Serialize + Send + Sync;

    /// Whether deletion waits for [`finalize`](Self::finalize).
    const FINALIZES: bool = false;

    /// Brings the world closer to the object. Deleting the object drops the reconcile wherever it is, as a crash would.
    fn reconcile(&self, object: &Self::Kind) -> impl Future<Output = Result<Outcome<Self::Status>>> + Send;

    /// Undoes what was done for an object that is being deleted. `None` lets it go; an outcome says what it waits for.
    fn finalize(&self, _: &Self::Kind) -> impl Future<Output = Result<Option<Outcome<Self::Status>>>> + Send {
        async { Ok(None) }
    }

    /// Runs in place of `finalize` when the object goes only because its CRD or Skerry's namespace is being deleted.
    /// What was built must outlive that.
    fn abandon(&self, _: &Self::Kind) -> impl Future<Output = Result<()>> + Send {
        async { Ok(()) }
    }
}

/// Asks for another reconcile of an object.
#[derive(Clone)]
pub struct Queue<K: Kind>(Arc<WorkQueue>, PhantomData<K>);

impl<K: Kind> Queue<K> {
    pub fn push(&self, object: ObjectRef<K>) {
        self.push_within(object, GATHER);
    }

    /// For what can wait that long, unless another reconcile comes first.
    pub fn push_within(&self, object: ObjectRef<K>, delay: Duration) {
        self.0.ask((object.namespace, object.name), delay);
    }
}

pub struct Driver<R: Reconciler> {
    worker: Worker<R>,
    queue: Queue<R::Kind>,
}

impl<R: Reconciler> Driver<R> {
    pub fn new(reconciler: R, cache: &Cache<R::Kind>) -> Self {
        let worker = Worker {
            reconciler,
            cache: cache.clone(),
            events: Events::new(cache.client().clone()),
            setbacks: Mutex::default(),
            max_backoff: Duration::from_secs(60),
        };
        // A status write must not bring its object straight back, or a failing one would never back off.
        Self { worker, queue: Queue(Arc::default(), PhantomData) }
            .watches(cache, |change| change.is_edit().then(|| change.sides().last().map(ObjectRef::from_obj)).flatten())
    }

    /// Reconciles the objects that `affected` names whenever `other` changes.
    pub fn watches<O: Kind, I: IntoIterator<Item = ObjectRef<R::Kind>>>(
        self,
        other: &Cache<O>,
        affected: impl Fn(&Change<O>) -> I + Send + 'static,
    ) -> Self {
        let queue = self.queue();
        other.subscribe(move |change| affected(change).into_iter().for_each(|object| queue.push(object)));
        self
    }

    /// Reconciles an object whenever a child that names it as owner changes.
    pub fn owns<O: Kind>(self, children: &Cache<O>) -> Self
    where
        <R::Kind as Resource>::Scope: 'static,
    {
        use std::any::TypeId;
        let namespaced =
            TypeId::of::<<R::Kind as Resource>::Scope>() != TypeId::of::<kube::core::ClusterResourceScope>();
        self.watches(children, move |change| {
            let owners = change.sides().flat_map(|child| {
                let namespace = child.meta().namespace.as_deref().filter(|_| namespaced);
                child.owner_references().iter().filter_map(move |owner| ObjectRef::from_owner_ref(namespace, owner, ()))
            });
            owners.collect::<Vec<_>>()
        })
    }

    pub fn max_backoff(mut self, limit: Duration) -> Self {
        self.worker.max_backoff = limit;
        self
    }

    pub fn queue(&self) -> Queue<R::Kind> {
        self.queue.clone()
    }

    /// Never returns. Different objects are reconciled side by side, so a slow one holds up no other.
    pub async fn run(self) {
        self.worker.cache.subscribe(count_objects::<R::Kind>);
        let (worker, Queue(queue, _), limit) = (Arc::new(self.worker), self.queue, ConcurrencyLimit::new());
        loop {
            queue.until_due().await;
            let permit = limit.acquire().await;
            let Some(key) = queue.begin() else { continue };
            let Some(object) = worker.cache.get(key.0.as_deref(), &key.1) else {
                worker.setbacks.lock().unwrap_or_else(PoisonError::into_inner).remove(&key);
                queue.finish(key, None);
                continue;
            };
            let (worker, queue) = (worker.clone(), queue.clone());
            tokio::spawn(async move {
                let finished = AssertUnwindSafe(permit.during(worker.work(&object).boxed())).catch_unwind().await;
                let again_in = finished.unwrap_or_else(|_| {
                    tracing::error!(kind = %R::Kind::kind(&()), name = object.name_any(), "a reconcile panicked");
                    Some(worker.max_backoff)
                });
                queue.finish(key, again_in);
            });
        }
    }
}

fn count_objects<K: Kind + Conditioned>(change: &Change<K>) {
    for (object, amount) in [(change.new, 1.0), (change.old, -1.0)] {
        let Some(object) = object else { continue };
        let state = match object.standing().phase {
            Phase::Ready => "ready",
            Phase::Pending | Phase::Reconciling => "reconciling",
            Phase::Stalled => "stalled",
        };
        OBJECTS.add([&K::kind(&()), state], amount);
    }
}

fn count_reconcile<S>(kind: &str, reconciled: &Result<Option<Outcome<S>>>, took: Duration) {
    let result = match reconciled {
        Ok(None) => "progressing",
        Err(Error::Conflict) => "conflict",
        Ok(Some(Outcome { verdict, .. })) | Err(Error::Stopped(verdict)) => match verdict.state {
            State::Ready => "ready",
            State::Progressing => "progressing",
            State::Failing => "failing",
            State::Stalled => "stalled",
        },
    };
    RECONCILES.count([kind, result]);
    RECONCILE_TIME.add([kind], took.as_secs_f64());
}

struct Worker<R: Reconciler> {
    reconciler: R,
    cache: Cache<R::Kind>,
    events: Events,
    /// For the objects whose last reconcile failed or met a conflict.
    setbacks: Mutex<HashMap<Key, Setbacks>>,
    max_backoff: Duration,
}

/// How many of each have come in a row.
#[derive(Default)]
struct Setbacks {
    failures: u32,
    conflicts: u32,
}

fn doubled(first: Duration, times: u32) -> Duration {
    first.saturating_mul(2u32.saturating_pow(times))
}

impl<R: Reconciler> Worker<R> {
    /// Gives the time until the next reconcile, unless that is to wait for a change.
    async fn work(&self, object: &R::Kind) -> Option<Duration> {
        if keys::is_paused(object) {
            return None;
        }
        let began = Instant::now();
        let reconciled = self.reconcile(object).await;
        count_reconcile(&R::Kind::kind(&()), &reconciled, began.elapsed());
        let outcome = match reconciled {
            Ok(Some(outcome)) => outcome,
            Ok(None) => return self.next(object, false, None),
            Err(Error::Conflict) => return Some(self.after_conflict(object).await),
            Err(Error::Stopped(verdict)) => verdict.into(),
        };
        match self.report(object, &outcome).await {
            Ok(()) => self.next(object, outcome.verdict.state == State::Failing, outcome.recheck),
            Err(Error::Conflict) => Some(self.after_conflict(object).await),
            Err(error) => {
                tracing::warn!(kind = %R::Kind::kind(&()), name = object.name_any(), %error, "cannot write status");
                self.next(object, true, outcome.recheck)
            }
        }
    }

    /// Gives the time until the next attempt.
    async fn after_conflict(&self, object: &R::Kind) -> Duration {
        let earlier = {
            let mut setbacks = self.setbacks.lock().unwrap_or_else(PoisonError::into_inner);
            let conflicts = &mut setbacks.entry(key_of(object)).or_default().conflicts;
            std::mem::replace(conflicts, conflicts.saturating_add(1))
        };
        if earlier >= SILENT_CONFLICTS {
            let message = "another writer keeps changing it, or an object that it needs; look for a second controller";
            if let Err(error) = self.report(object, &Verdict::failing("Conflict", message).into()).await {
                tracing::warn!(kind = %R::Kind::kind(&()), name = object.name_any(), %error, "cannot write status");
            }
        }
        doubled(FIRST_CONFLICT_RETRY, earlier).min(LAST_CONFLICT_RETRY)
    }

    /// `None` where there is nothing to report, because the object is gone or a write to it starts the next reconcile.
    async fn reconcile(&self, object: &R::Kind) -> Result<Option<Outcome<R::Status>>> {
        let (ours, mut others): (Vec<_>, Vec<_>) =
            object.finalizers().iter().map(String::as_str).partition(|name| *name == FINALIZER);
        match (keys::is_deleting(object), ours.is_empty()) {
            (true, true) => return Ok(None),
            (true, false) if self.is_swept_away(object).await? => self.reconciler.abandon(object).await?,
            (true, false) => {
                if let Some(waiting) = self.reconciler.finalize(object).await? {
                    return Ok(Some(waiting).filter(|it| !it.is_superseded));
                }
            }
            (false, true) if R::FINALIZES => others.push(FINALIZER),
            (false, _) => {
                return tokio::select! {
                    outcome = self.reconciler.reconcile(object) => Ok(Some(outcome?).filter(|it| !it.is_superseded)),
                    () = self.cache.until(object, |now| now.is_none_or(keys::is_deleting)) => Ok(None),
                };
            }
        }
        self.cache.patch(object, json!({"metadata": {"finalizers": others}})).await?;
        Ok(None)
    }

    async fn is_swept_away(&self, object: &R::Kind) -> Result<bool> {
        let client = self.cache.client();
        let crd = format!("{}.{}", R::Kind::plural(&()), R::Kind::group(&()));
        if keys::is_deleting(&Api::<CustomResourceDefinition>::all(client.clone()).get_metadata(&crd).await?) {
            return Ok(true);
        }
        if object.namespace().as_deref() != Some(SYSTEM_NAMESPACE) {
            return Ok(false);
        }
        Ok(keys::is_deleting(&Api::<Namespace>::all(client.clone()).get_metadata(SYSTEM_NAMESPACE).await?))
    }

    /// Writes the status if it differs, with an Event at each turn.
    async fn report(&self, seen: &R::Kind, outcome: &Outcome<R::Status>) -> Result<()> {
        let Some(latest) = self.cache.latest(seen).filter(|latest| latest.uid() == seen.uid()) else { return Ok(()) };
        let (before, generation) = (latest.conditions(), seen.meta().generation);
        let now = jiff::Timestamp::now();
        let mut after = conditions(before, &outcome.verdict, &outcome.ignored, generation, now);
        after.extend(of_parts(before, &outcome.parts, generation, now));

        let mut object = serde_json::to_value(&*latest)?;
        let mut status = outcome.status.as_ref().map_or_else(|| Ok(object["status"].clone()), serde_json::to_value)?;
        status["conditions"] = serde_json::to_value(&after)?;
        status["observedGeneration"] = json!(generation);
        if status == object["status"] {
            return Ok(());
        }
        object["status"] = status;
        let written = self.cache.replace_status(&latest, &object).await?.object_ref(&());

        let verdict = &outcome.verdict;
        if condition::find(before, READY).is_none_or(|ready| ready.reason != verdict.reason) {
            match verdict.state {
                State::Ready if ![READY, ASLEEP, WAKING].contains(&&*verdict.reason) => {
                    self.events.warning(&written, &verdict.reason, &verdict.message).await
                }
                State::Ready | State::Progressing => {
                    self.events.normal(&written, &verdict.reason, &verdict.message).await
                }
                State::Failing | State::Stalled => {
                    self.events.warning(&written, &verdict.reason, &verdict.message).await
                }
            }
        }
        let ignored = |conditions| condition::find(conditions, FIELDS_IGNORED).map(|condition| &condition.message);
        if let Some(message) = ignored(&after).filter(|message| ignored(before) != Some(message)) {
            self.events.warning(&written, FIELDS_IGNORED, message).await;
        }
        Ok(())
    }

    fn next(&self, object: &R::Kind, failed: bool, recheck: Option<Duration>) -> Option<Duration> {
        let mut setbacks = self.setbacks.lock().unwrap_or_else(PoisonError::into_inner);
        let key = key_of(object);
        let earlier = setbacks.remove(&key).unwrap_or_default().failures;
        let backoff = failed.then(|| {
            setbacks.insert(key, Setbacks { failures: earlier.saturating_add(1), conflicts: 0 });
            doubled(FIRST_RETRY, earlier).min(self.max_backoff)
        });
        backoff.into_iter().chain(recheck).min()
    }
}
