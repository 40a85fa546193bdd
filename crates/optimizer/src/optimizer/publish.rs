//! Writes each workload's recommendation where it has changed, and announces its alerts.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use futures::{StreamExt, stream};
use kube::api::{Patch, PatchParams};
use kube::{Api, Resource, ResourceExt};
use serde_json::json;
use skerry_api::autoscaling::rules::Rules;
use skerry_api::autoscaling::{AlamedaRecommendation, AlamedaRecommendationStatus, Alert};
use skerry_api::condition::Conditioned;
use skerry_api::federatorai::install::{MANAGED_BY, Role};
use skerry_api::keys;
use skerry_reconcile::{Events, conditions};
use skerry_rightsize::cost::Prices;

use super::State;
use super::webhook::Webhook;
use crate::advice::alerts::Pending;
use crate::advice::{Advised, Facts, advise};
use crate::cluster::{self, Workload};

const WRITES_AT_ONCE: usize = 8;
/// Lets a burst of edits become one round.
const GATHER: Duration = Duration::from_millis(250);
const CATCH_UP: Duration = Duration::from_secs(10);

pub struct Publisher {
    state: Arc<State>,
    events: Events,
    webhook: Option<Webhook>,
    pending: Mutex<Pending>,
}

impl Publisher {
    pub fn new(state: Arc<State>, webhook: Option<Webhook>) -> Self {
        Self { events: Events::new(state.cluster.client.clone()), state, webhook, pending: Mutex::default() }
    }

    /// Never returns. Nothing is written before the first collection has shown which sources answer.
    pub async fn run(self) {
        self.state.due.notified().await;
        self.state.cluster.notify_of_edits(&self.state.due);
        loop {
            if self.state.counters.rounds.load(Relaxed) > 0 {
                self.round().await;
            }
            self.state.due.notified().await;
            tokio::time::sleep(GATHER).await;
        }
    }

    async fn round(&self) {
        let rules = &self.state.cluster.rules();
        let publish = |workload: Workload| async move {
            if let Err(error) = self.publish(&workload, rules).await {
                tracing::warn!(workload = %workload.key, %error, "cannot write the recommendation");
            }
        };
        stream::iter(self.state.cluster.workloads()).for_each_concurrent(WRITES_AT_ONCE, publish).await;
        self.pending.lock().unwrap_or_else(PoisonError::into_inner).tidy(crate::now());
    }

    async fn publish(&self, workload: &Workload, rules: &Rules) -> kube::Result<()> {
        let previous = self.state.cluster.recommendation(&workload.key);
        let previous = match previous.as_deref() {
            Some(other) if !cluster::is_ours(other) => {
                let note =
                    format!("the AlamedaRecommendation {} is not Skerry's; delete it to get one", other.name_any());
                self.events.warning(&workload.reference(), "NameTaken", &note).await;
                return Ok(());
            }
            Some(paused) if keys::is_paused(paused) => return Ok(()),
            previous => previous,
        };
        let Some(Advised { spec, mut status, verdict }) = self.decide(workload, rules, previous) else { return Ok(()) };

        let (namespace, name) = (&workload.key.namespace, workload.key.recommendation_name());
        let api = Api::<AlamedaRecommendation>::namespaced(self.state.cluster.client.clone(), namespace);
        let params = PatchParams::apply(&Role::Optimizer.object_name()).force();
        let (api_version, kind) = (AlamedaRecommendation::api_version(&()), AlamedaRecommendation::kind(&()));
        let owner = workload.reference();
        let is_owned =
            |it: &AlamedaRecommendation| it.owner_references().iter().any(|it| Some(&it.uid) == owner.uid.as_ref());
        status.observed_generation = match previous.filter(|previous| previous.spec == spec && is_owned(previous)) {
            Some(unchanged) => unchanged.metadata.generation,
            None => {
                let owners = json!([{"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid}]);
                let metadata = json!({"name": name, "labels": {MANAGED_BY.0: MANAGED_BY.1}, "ownerReferences": owners});
                let object = json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec});
                api.patch_metadata(&name, &params, &Patch::Apply(object)).await?.metadata.generation
            }
        };

        let earlier = previous.map_or(&[][..], Conditioned::conditions);
        // In whole seconds, as it will read back.
        let now = crate::api_time(crate::now()).0;
        status.conditions = conditions(earlier, &verdict, &[], status.observed_generation, now);
        let before = previous.and_then(|previous| previous.status.clone()).unwrap_or_default();
        let before = AlamedaRecommendationStatus { execution: None, ..before };
        if status == before {
            return Ok(());
        }
        let object = json!({"apiVersion": api_version, "kind": kind, "status": status});
        let written = api.patch_status(&name, &params, &Patch::Apply(object)).await?;
        self.announce(workload, &before.alerts, &status.alerts).await;
        let is_shown = |cached: Option<&AlamedaRecommendation>| {
            let cached = cached.and_then(|cached| cached.status.clone());
            cached.is_some_and(|cached| AlamedaRecommendationStatus { execution: None, ..cached } == status)
        };
        // The next round compares with the cache, and would announce the same alerts again if that lagged.
        let _ = tokio::time::timeout(CATCH_UP, self.state.cluster.recommendations.until(&written, is_shown)).await;
        Ok(())
    }

    /// `None` if the history cannot be read.
    fn decide(&self, workload: &Workload, rules: &Rules, previous: Option<&AlamedaRecommendation>) -> Option<Advised> {
        let (state, now, rule) = (&self.state, crate::now(), workload.rule(rules));
        let readings = tokio::task::block_in_place(|| {
            let mut ledger = state.ledger();
            let paths = workload.template.containers.iter().map(|container| workload.key.path(&container.name));
            paths.map(|path| Ok(ledger.track(&path, state.needs(rule), now)?.read(now))).collect::<Result<Vec<_>, _>>()
        });
        let prices = Prices {
            core_hour: state.settings.core_hour.unwrap_or(Prices::DEFAULT.core_hour),
            gib_hour: state.settings.gib_hour.unwrap_or(Prices::DEFAULT.gib_hour),
        };
        let (readings, outage) = (&state.note_store(readings)?, state.outage(workload));
        let facts = Facts { workload, readings, rule, mode: rules.mode(rule), outage, previous, prices, now };
        let mut advised = advise(&facts);
        advised.status.currency = advised.status.monthly_cost.and(state.settings.currency()).map(Into::into);
        let mut pending = self.pending.lock().unwrap_or_else(PoisonError::into_inner);
        advised.status.alerts = pending.firing(&facts, advised.status.stale, state.settings.alert_after);
        state.traffic.amend(&mut advised, &workload.key, rule, previous);
        Some(advised)
    }

    async fn announce(&self, workload: &Workload, before: &[Alert], after: &[Alert]) {
        let changes = after.iter().filter(|alert| !before.contains(alert)).map(|alert| (alert, true));
        let changes: Vec<_> =
            changes.chain(before.iter().filter(|it| !after.contains(it)).map(|it| (it, false))).collect();
        for (alert, is_firing) in changes {
            let (reference, kind) = (workload.reference(), alert.kind.as_str());
            let events = self.state.cluster.events();
            if is_firing {
                events.warning(&reference, kind, &format!("{}: {}", alert.container, alert.message)).await;
            } else {
                events.normal(&reference, "AlertResolved", &format!("{}: {kind} is over", alert.container)).await;
            }
            self.webhook.iter().for_each(|webhook| webhook.send(&workload.key, alert, is_firing));
        }
    }
}
