//! Amounts that pods request and nodes offer.

use std::collections::BTreeMap;

/// What a pod requests, or what a node has allocatable.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Resources {
    pub cpu_millis: u64,
    pub memory_bytes: u64,
    /// All others by name, such as `nvidia.com/gpu`, `hugepages-2Mi` and `ephemeral-storage`, but not `pods`.
    pub extended: BTreeMap<String, u64>,
}

impl Resources {
    pub fn new(cpu_millis: u64, memory_bytes: u64) -> Self {
        Self { cpu_millis, memory_bytes, extended: BTreeMap::new() }
    }
}

/// The requests of the pods that a pool has to carry, without those of DaemonSets.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Demand {
    pub cpu_millis: u64,
    pub memory_bytes: u64,
}

impl Demand {
    /// The larger of each.
    pub(crate) fn max(self, other: Self) -> Self {
        Self {
            cpu_millis: self.cpu_millis.max(other.cpu_millis),
            memory_bytes: self.memory_bytes.max(other.memory_bytes),
        }
    }
}
