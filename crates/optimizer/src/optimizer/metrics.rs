//! The optimizer's metrics. No label holds a user's text, so their number is fixed.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use skerry_api::autoscaling::{AlamedaRecommendation, AlertKind};
use skerry_api::condition::Conditioned;
use skerry_reconcile::metrics::{self, Metric, Samples};
use skerry_view::rightsizing::{Costs, Firing};

const RECOMMENDATIONS: Metric<1> =
    Metric::gauge("skerry_optimizer_recommendations", "Recommendations, by state.", ["state"]);
const ALERTS: Metric<1> = Metric::gauge("skerry_optimizer_alerts", "Alerts that are firing.", ["kind"]);
const COST: Metric<1> = Metric::gauge(
    "skerry_optimizer_monthly_cost",
    "The monthly cost of the containers that have a size.",
    ["requests"],
);
const COLLECTIONS: Metric<0> = Metric::counter("skerry_optimizer_collections_total", "Rounds of reading usage.", []);
const SOURCE_FAILURES: Metric<0> =
    Metric::counter("skerry_optimizer_source_failures_total", "Failed reads of a kubelet or of Prometheus.", []);
const STORE_FAILURES: Metric<0> =
    Metric::counter("skerry_optimizer_store_failures_total", "Failed reads and writes of the history.", []);

#[derive(Default)]
pub struct Counters {
    pub rounds: AtomicU64,
    pub source_failures: AtomicU64,
    pub store_failures: AtomicU64,
}

pub fn render(counters: &Counters, recommendations: &[Arc<AlamedaRecommendation>]) -> String {
    let reasons: Vec<_> = recommendations.iter().map(|it| it.standing().reason).collect();
    let (alerts, cost) = (Firing::all(recommendations), Costs::of(recommendations).total);
    let mut samples = Samples::default();
    for state in ["Ready", "NotEnoughData", "Stale"] {
        samples.set(&RECOMMENDATIONS, [state], reasons.iter().filter(|it| *it == state).count() as f64);
    }
    for kind in AlertKind::ALL {
        samples.set(&ALERTS, [kind.as_str()], alerts.iter().filter(|it| it.alert.kind == kind).count() as f64);
    }
    samples.set(&COST, ["present"], cost.present);
    samples.set(&COST, ["recommended"], cost.recommended);
    samples.set(&COLLECTIONS, [], counters.rounds.load(Relaxed) as f64);
    samples.set(&SOURCE_FAILURES, [], counters.source_failures.load(Relaxed) as f64);
    samples.set(&STORE_FAILURES, [], counters.store_failures.load(Relaxed) as f64);
    samples.render() + &metrics::render()
}
