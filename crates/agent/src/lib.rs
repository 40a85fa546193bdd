//! What runs on each node.

pub mod api_proxy;
pub mod dns_relay;
pub mod floating;
pub mod network;
pub mod power;
pub mod probe;
pub mod volumes;

use std::sync::Arc;

use skerry_reconcile::{Cache, Kind, Metric};
use tokio::sync::Notify;

const FAILURES: Metric<1> = Metric::counter("skerry_agent_failures_total", "Attempts that failed.", ["task"]);

fn notify_of_changes<K: Kind>(due: &Arc<Notify>, cache: &Cache<K>) {
    let due = due.clone();
    cache.subscribe(move |_| due.notify_one());
}
