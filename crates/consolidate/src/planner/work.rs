//! A limit on the search, which keeps the time for a plan in proportion to the size of the cluster.

use std::cell::Cell;

/// Enough to try a pod of each of 500 nodes on all the others.
const BASE: usize = 250_000;
const PER_POD: usize = 10;

/// Counts nodes and pods looked at, not time, so that the same cluster always gets the same plan.
///
/// Only what saves power is limited. Pending pods and drains under way are always worked out in full.
#[derive(Default)]
pub struct Work {
    left: Cell<usize>,
}

impl Work {
    pub fn allow_for(&self, pods: usize) {
        self.left.set(BASE + PER_POD * pods);
    }

    pub fn spend(&self, steps: usize) {
        self.left.set(self.left.get().saturating_sub(steps));
    }

    pub fn is_spent(&self) -> bool {
        self.left.get() == 0
    }
}
