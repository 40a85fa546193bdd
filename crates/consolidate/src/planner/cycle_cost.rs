//! What it costs to empty a node and wake it again, as the time for which it must be unneeded first.
//!
//! Evictions are part of that cost. Their price rises while a pool's pods are evicted more often than [`RATE`], and
//! falls while they are not. A fixed limit would also hold up the drains that move two pods to save a night.

use skerry_rightsize::{DAY, HOUR};

use super::{
    Planner,
    model::{NodeId, PoolId},
};
use crate::{NodeState, Seconds};

/// No node sleeps sooner than this, however fast it wakes.
const LEAST: Seconds = 600;
/// Evictions for each pod and day at which their price stays as it is.
const RATE: f64 = 0.42;
/// The price of one, in seconds, when there have been just so many.
const PRICE: f64 = 45.0;
/// Evictions are counted as the time that they take up at that rate. Being this far ahead doubles the price.
const DOUBLING: Seconds = 10 * HOUR;
/// How far behind and ahead the count can be.
const MOST_BEHIND: Seconds = 8 * HOUR;
const MOST_AHEAD: Seconds = 2 * DAY;

impl Planner<'_> {
    pub(super) fn carry_over_evictions(&mut self) {
        let now = self.cluster.now;
        let count = |name: &String| {
            let remembered = self.remembered.evictions_counted_until.get(name).copied().unwrap_or(now);
            (name.clone(), remembered.clamp(now.saturating_sub(MOST_BEHIND), now.saturating_add(MOST_AHEAD)))
        };
        self.memory.evictions_counted_until = self.cluster.pools.iter().map(|pool| count(&pool.name)).collect();
        if let Some((name, evictions)) = &self.remembered.chosen
            && let Some(node) =
                self.model.nodes.iter().find(|node| node.name == name && node.state() != NodeState::Awake)
            && let Some(pool) = node.pool
        {
            self.count_evictions(pool, *evictions);
        }
    }

    pub(super) fn count_evictions(&mut self, pool: PoolId, evictions: usize) {
        let days = evictions as f64 / self.model.pools[pool].pods.max(evictions).max(1) as f64 / RATE;
        if let Some(until) = self.memory.evictions_counted_until.get_mut(&self.cluster.pools[pool].name) {
            *until = until.saturating_add((days * f64::from(DAY)) as Seconds);
            *until = (*until).min(self.cluster.now.saturating_add(MOST_AHEAD));
        }
    }

    /// The pool's `sleep_after`, or else the cost of a cycle.
    pub(super) fn sleep_after(&self, node: NodeId, pool: PoolId) -> Seconds {
        let (pool, now) = (&self.cluster.pools[pool], self.cluster.now);
        pool.sleep_after.unwrap_or_else(|| {
            let until = self.memory.evictions_counted_until.get(&pool.name).copied().unwrap_or(now);
            let price = PRICE * ((f64::from(until) - f64::from(now)) / f64::from(DOUBLING)).exp2();
            let evictions = self.residents(node).count() as f64;
            self.model.nodes[node].wake_seconds.max(LEAST).saturating_add((price * evictions) as Seconds)
        })
    }
}
