//! When the next round runs.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use kube::runtime::reflector::ObjectRef;
use skerry_api::skerry::{NODE_PLAN, NodePlan};
use skerry_reconcile::Queue;

/// Routine changes wait this many times as long as a round computes, so that a busy cluster costs little.
const REST: u32 = 30;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Urgency {
    /// A pod may be waiting for a node.
    Urgent,
    Routine,
}

impl Urgency {
    fn delay(self, round: Duration) -> Duration {
        match self {
            Self::Urgent => round.clamp(Duration::from_millis(100), Duration::from_secs(1)),
            Self::Routine => (round * REST).clamp(Duration::from_secs(2), Duration::from_secs(30)),
        }
    }
}

#[derive(Clone, Default)]
pub struct Pace {
    /// The driver makes it, from the reconciler that holds this.
    queue: Arc<OnceLock<Queue<NodePlan>>>,
    round_millis: Arc<AtomicU64>,
}

impl Pace {
    pub fn attach(&self, queue: Queue<NodePlan>) {
        let _ = self.queue.set(queue);
    }

    pub fn ask(&self, urgency: Urgency) {
        if let Some(queue) = self.queue.get() {
            let round = Duration::from_millis(self.round_millis.load(Relaxed));
            queue.push_within(ObjectRef::new(NODE_PLAN), urgency.delay(round));
        }
    }

    pub fn note_round(&self, took: Duration) {
        self.round_millis.store(took.as_millis() as u64, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slow_rounds_put_off_routine_changes_but_no_pending_pod() {
        for (round, urgent, routine) in [(1, 100, 2000), (500, 500, 15_000), (9000, 1000, 30_000)] {
            let delays = [Urgency::Urgent, Urgency::Routine].map(|it| it.delay(Duration::from_millis(round)));
            assert_eq!(delays, [urgent, routine].map(Duration::from_millis));
        }
    }
}
