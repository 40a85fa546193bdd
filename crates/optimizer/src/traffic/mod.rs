//! Follows the traffic of each workload that a Kafka or nginx scaler governs.
//!
//! Prometheus keeps the history, so nothing is stored here. Each workload has a task of its own, and one whose queries
//! are slow holds up no other.

mod follower;
mod outlook;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use follower::{Counts, Follower};
use outlook::Outlook;
use skerry_api::autoscaling::AlamedaRecommendation;
use skerry_api::autoscaling::rules::{ReplicaRule, Rule};
use tokio::sync::{Notify, watch};
use tokio::task::AbortHandle;

use crate::advice::Advised;
use crate::cluster::{Key, Workload};
use crate::optimizer::State;
use crate::prometheus::Server;

/// Lets a burst of edits become one round.
const GATHER: Duration = Duration::from_millis(250);
/// How soon a pod that has become ready is counted.
const RECOUNT: Duration = Duration::from_secs(10);

/// The latest outlook of each workload, with the rule that it was worked out for.
#[derive(Default)]
pub struct Outlooks(Mutex<HashMap<Key, (ReplicaRule, Outlook)>>);

impl Outlooks {
    /// Puts the replicas and the verdict that traffic calls for in place of those from CPU use, if the rule says so.
    pub fn amend(
        &self,
        advised: &mut Advised,
        key: &Key,
        rule: Option<&Rule>,
        previous: Option<&AlamedaRecommendation>,
    ) {
        let Some(rule) = on_traffic(rule) else { return };
        let outlook = self.all().get(key).filter(|(made_for, _)| made_for == rule).map(|(_, outlook)| outlook.clone());
        outlook.unwrap_or_default().amend(advised, previous.and_then(|it| it.status.as_ref()?.traffic));
    }

    fn all(&self) -> MutexGuard<'_, HashMap<Key, (ReplicaRule, Outlook)>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Stopped when dropped.
struct Task {
    rule: ReplicaRule,
    counts: watch::Sender<Counts>,
    handle: AbortHandle,
}

impl Drop for Task {
    fn drop(&mut self) {
        self.handle.abort();
    }
}

/// Keeps a task for each such workload. Never returns.
pub async fn run(state: Arc<State>, server: Option<Server>) {
    let (server, edited, mut tasks) = (server.map(Arc::new), Arc::new(Notify::new()), HashMap::<Key, Task>::new());
    state.cluster.notify_of_edits(&edited);
    loop {
        let (rules, mut earlier) = (state.cluster.rules(), std::mem::take(&mut tasks));
        let workloads = if rules.any_on_traffic() { state.cluster.workloads() } else { Vec::new() };
        for workload in workloads {
            let Some(rule) = on_traffic(workload.rule(&rules)) else { continue };
            let counts = counts(&workload);
            let running = earlier.remove(&workload.key).filter(|task| task.rule == *rule && !task.handle.is_finished());
            let task = running.unwrap_or_else(|| {
                let (sender, receiver) = watch::channel(counts);
                let follower = Follower::new(state.clone(), workload.key.clone(), rule.clone(), receiver);
                let handle = tokio::spawn(follower.run(server.clone())).abort_handle();
                Task { rule: rule.clone(), counts: sender, handle }
            });
            task.counts.send_if_modified(|known| std::mem::replace(known, counts) != counts);
            tasks.insert(workload.key, task);
        }
        drop(earlier);
        state.traffic.all().retain(|key, _| tasks.contains_key(key));
        let _ = tokio::time::timeout(state.settings.interval.min(RECOUNT), edited.notified()).await;
        tokio::time::sleep(GATHER).await;
    }
}

fn on_traffic(rule: Option<&Rule>) -> Option<&ReplicaRule> {
    rule.filter(|rule| rule.is_on_traffic())?.replicas.as_ref()
}

fn counts(workload: &Workload) -> Counts {
    let ready = workload.pods.iter().filter(|pod| pod.containers.iter().all(|container| container.is_ready));
    Counts { present: workload.replicas(), ready: ready.count() as u32 }
}
