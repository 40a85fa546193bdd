//! Bundle: rolls manifests out to the clusters that match, keeps them as written, and takes them from those that no longer do.

mod rollout;
mod sources;
mod status;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use futures::{FutureExt, StreamExt, stream};
use kube::runtime::reflector::ObjectRef;
use kube::{Resource, ResourceExt};
use rollout::Reached;
use skerry_api::condition::Conditioned;
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{Bundle, BundleStatus, Delivered, Deliveries};
use skerry_reconcile::{Cache, Driver, Error, Events, Outcome, Reconciler, Result, State, Verdict};

use crate::context::Context;
use crate::delivery::target::{self, NOT_BUILT};
use crate::delivery::{Delivery, Target, poll};

/// How many clusters are worked on at once.
const PARALLEL: usize = 16;
/// How often the sources are read. A watch would have to hold every ConfigMap and Secret of their namespaces.
const SOURCE_POLL: Duration = Duration::from_secs(10);
/// Their ids have to fit an annotation.
const MAX_CLUSTERS: usize = 2500;

pub async fn run(context: &Arc<Context>) {
    let cache = Cache::<Bundle>::start(&context.client).await;
    let bundles = Bundles { context: context.clone(), cache: cache.clone(), visits: Mutex::default() };
    let all = cache.clone();
    Driver::new(bundles, &cache)
        .max_backoff(SOURCE_POLL)
        .watches(&context.attached, cache.all_on_edit())
        .watches(&context.clusters, move |change| {
            let is_ready = |cluster: Option<&_>| cluster.is_some_and(|it| Conditioned::standing(it).is_ready());
            let matters = change.is_edit() || is_ready(change.old) != is_ready(change.new);
            Vec::from_iter(if matters { all.all() } else { vec![] }.iter().map(|bundle| ObjectRef::from_obj(&**bundle)))
        })
        .run()
        .await;
}

struct Bundles {
    context: Arc<Context>,
    cache: Cache<Bundle>,
    /// They only spare work: a rollout would else visit every cluster at each step.
    visits: Mutex<Visits>,
}

/// By the Bundle's UID, and then by the cluster's id.
type Visits = HashMap<String, HashMap<String, Visit>>;

struct Visit {
    /// What it was for.
    purpose: String,
    verdict: Verdict,
    next: Instant,
}

/// What to do in one cluster.
#[derive(Clone, Copy)]
enum Task<'a> {
    /// Only see whether it answers.
    Knock,
    Deliver {
        delivery: &'a Delivery,
        revision: &'a str,
        is_proven: bool,
    },
    Withdraw,
}

impl Reconciler for Bundles {
    type Kind = Bundle;
    type Status = BundleStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, bundle: &Bundle) -> Result<Outcome<BundleStatus>> {
        let outcome = self.converge(bundle).await.or_else(|error| error.into_verdict().map(Outcome::from))?;
        let is_under_way = outcome.verdict.state == State::Progressing;
        Ok(outcome
            .recheck_in(if is_under_way { poll(bundle, self.context.now()) } else { Duration::MAX })
            .recheck_in(SOURCE_POLL.min(self.context.settings.check_interval)))
    }

    async fn finalize(&self, bundle: &Bundle) -> Result<Option<Outcome<BundleStatus>>> {
        let mut leaving = vec![];
        let targets = target::all(&self.context);
        if keys::annotation_of(bundle, annotation::DELETION_POLICY) != Some("abandon")
            && self.check_trust(bundle).is_ok()
        {
            leaving = self.withdraw(bundle, &targets, &mut deliveries(bundle)?, |_| true).await;
        }
        if leaving.is_empty() {
            self.visits().remove(&bundle.uid().unwrap_or_default());
            return Ok(None);
        }
        let mut outcome = status::of(None, vec![], leaving);
        outcome.verdict.message +=
            &format!("; to leave its objects there, annotate it {}=abandon", annotation::DELETION_POLICY);
        Ok(Some(outcome.recheck_in(SOURCE_POLL)))
    }
}

fn deliveries(bundle: &Bundle) -> Result<Deliveries> {
    Deliveries::of(bundle).map_err(|why| Error::stalled("BadRecord", why))
}

impl Bundles {
    fn visits(&self) -> MutexGuard<'_, Visits> {
        self.visits.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn check_trust(&self, bundle: &Bundle) -> Result<()> {
        self.context.settings.check_app_namespace(bundle)
    }

    async fn converge(&self, bundle: &Bundle) -> Result<Outcome<BundleStatus>> {
        self.check_trust(bundle)?;
        let (selector, stored, targets) = (bundle.spec.parse()?, deliveries(bundle)?, target::all(&self.context));
        let sources::Manifests { objects, revision } = sources::read(&self.context.client, bundle).await?;
        let has_secrets = bundle.spec.manifests.iter().any(|source| source.secret.is_some());
        let (delivery, mut ledger) = (Delivery::new(bundle, objects).hiding_values(has_secrets), stored.clone());
        let is_wanted = |it: &Target| it.matches(&selector) && (bundle.spec.include_slices || !it.is_leased);
        let matched = Vec::from_iter(targets.iter().filter(|it| is_wanted(it) && it.hold != Some(NOT_BUILT)));
        if matched.len() > MAX_CLUSTERS {
            let message =
                format!("spec.clusterSelector: it matches more than {MAX_CLUSTERS} clusters; split the Bundle");
            return Err(Error::stalled("InvalidSpec", message));
        }
        // A site that is deleted takes its labels with it, and no one slip is to empty a fleet.
        let in_effect = self.context.sites.current();
        let lost_site = |it: &Target| {
            let mut sites = stored.0.get(&it.id).filter(|_| bundle.spec.selects_by_site())?.sites.iter();
            sites.find(|id| in_effect.accepted().all(|site| site.id != **id))
        };
        let mut leaving =
            self.withdraw(bundle, &targets, &mut ledger, |it| !is_wanted(it) && lost_site(it).is_none()).await;
        let held = targets.iter().filter(|it| !is_wanted(it));
        leaving.extend(held.filter_map(|it| Some((it.name.as_str(), status::site_missing(lost_site(it)?)))));
        let delivered = |target: &Target, is_proven| {
            let sites = target.sites.iter().filter_map(|site| site.get(label::SITE).cloned()).collect();
            Delivered { revision: revision.clone(), is_proven, sites }
        };

        let given = |it: &Target| stored.0.get(&it.id).filter(|given| given.revision == revision);
        let (reached, waiting): (Vec<&Target>, Vec<_>) = matched.into_iter().partition(|it| given(it).is_some());
        let is_proven = |it: &Target| given(it).is_some_and(|given| given.is_proven);
        let deliver =
            |it: &Target| Task::Deliver { delivery: &delivery, revision: &revision, is_proven: is_proven(it) };
        let mut standings = self.visit_all(bundle, &reached, deliver).await;
        let mut trials = vec![];
        for (target, verdict) in &standings {
            let is_proven = is_proven(target) || verdict.state == State::Ready;
            ledger.0.insert(target.id.clone(), delivered(target, is_proven));
            trials.push(Reached { is_proven, verdict });
        }

        // A cluster that does not answer is passed over, and has its turn when it is back.
        let mut room = rollout::room(&trials, bundle.spec.batch_size());
        for batch in waiting.chunks(PARALLEL) {
            if room == 0 {
                standings.extend(batch.iter().map(|target| (*target, status::waiting())));
                continue;
            }
            for (target, answer) in self.visit_all(bundle, batch, |_| Task::Knock).await {
                if answer.state == State::Ready && room > 0 {
                    ledger.0.insert(target.id.clone(), delivered(target, false));
                    room -= 1;
                }
                standings.push((target, if answer.state == State::Ready { status::waiting() } else { answer }));
            }
        }
        if ledger != stored {
            let latest = self.cache.latest(bundle).filter(|it| it.meta().generation == bundle.meta().generation);
            self.cache
                .annotate(&*latest.ok_or(Error::Conflict)?, annotation::DELIVERIES, ledger.to_annotation().as_deref())
                .await?;
        }
        let standings = standings.into_iter().map(|(target, verdict)| (target.name.as_str(), verdict));
        Ok(status::of(Some(revision.clone()), standings.collect(), leaving))
    }

    /// Gives the clusters that still hold objects. One that has been deleted or detached is forgotten as it is.
    async fn withdraw<'a>(
        &self,
        bundle: &Bundle,
        targets: &'a [Target],
        ledger: &mut Deliveries,
        is_leaving: impl Fn(&Target) -> bool,
    ) -> Vec<(&'a str, Verdict)> {
        let known = HashMap::<_, _>::from_iter(targets.iter().map(|target| (&target.id, target)));
        ledger.0.retain(|id, _| known.contains_key(id));
        self.visits().entry(bundle.uid().unwrap_or_default()).or_default().retain(|id, _| known.contains_key(id));
        let leaving = Vec::from_iter(targets.iter().filter(|it| ledger.0.contains_key(&it.id) && is_leaving(it)));
        let mut holding = vec![];
        for (target, verdict) in self.visit_all(bundle, &leaving, |_| Task::Withdraw).await {
            match verdict.state {
                State::Ready => drop(ledger.0.remove(&target.id)),
                _ => holding.push((target.name.as_str(), verdict.about("its objects are yet to be taken away"))),
            }
        }
        holding
    }

    async fn visit_all<'a, 'b>(
        &self,
        bundle: &Bundle,
        targets: &[&'a Target],
        task: impl Fn(&Target) -> Task<'b>,
    ) -> Vec<(&'a Target, Verdict)> {
        let visits = Vec::from_iter(targets.iter().map(|target| self.visit(bundle, target, task(target)).boxed()));
        targets.iter().copied().zip(stream::iter(visits).buffered(PARALLEL).collect::<Vec<_>>().await).collect()
    }

    async fn visit(&self, bundle: &Bundle, target: &Target, task: Task<'_>) -> Verdict {
        let (uid, interval) = (bundle.uid().unwrap_or_default(), self.context.settings.check_interval);
        let purpose = match task {
            Task::Knock => "knock",
            Task::Deliver { revision, .. } => revision,
            Task::Withdraw => "withdraw",
        };
        if let Some(last) = self.visits().get(&uid).and_then(|own| own.get(&target.id))
            && last.purpose == purpose
            && Instant::now() < last.next
        {
            return last.verdict.clone();
        }
        let done = self.carry_out(bundle, target, task).await;
        let verdict = done
            .unwrap_or_else(|error| error.into_verdict().unwrap_or_else(|error| Verdict::failing("ApiError", error)));
        let rest = match (task, verdict.state) {
            (Task::Deliver { .. }, State::Ready) => interval,
            (Task::Deliver { is_proven: false, .. }, State::Progressing) | (_, State::Ready) => Duration::ZERO,
            _ => SOURCE_POLL.min(interval),
        };
        let visit = Visit { purpose: purpose.into(), verdict: verdict.clone(), next: Instant::now() + rest };
        self.visits().entry(uid).or_default().insert(target.id.clone(), visit);
        verdict
    }

    async fn carry_out(&self, bundle: &Bundle, target: &Target, task: Task<'_>) -> Result<Verdict> {
        let link = target.connect(&self.context).await?;
        let outcome = match task {
            Task::Knock => return Ok(Verdict::ready("")),
            Task::Deliver { delivery, .. } => delivery.apply(&link).await?,
            Task::Withdraw => Delivery::new(bundle, vec![]).apply(&link).await?,
        };
        for note in outcome.kept {
            let note = format!("{}: {note}", target.name);
            Events::new(self.context.client.clone()).warning(&bundle.object_ref(&()), "NotPruned", &note).await;
        }
        Ok(outcome.verdict)
    }
}
