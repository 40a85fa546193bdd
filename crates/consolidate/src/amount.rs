//! CPU and memory together, for arithmetic.

use std::{
    iter::Sum,
    ops::{Add, AddAssign, Mul, Sub, SubAssign},
};

use crate::{Demand, Resources};

/// Millicores and bytes. Floats are exact for whole numbers of any real size, and no absurd request overflows them.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Amount {
    pub cpu: f64,
    pub memory: f64,
}

impl Amount {
    pub const ZERO: Self = Self { cpu: 0.0, memory: 0.0 };

    pub fn fits_in(self, room: Self) -> bool {
        self.cpu <= room.cpu && self.memory <= room.memory
    }

    pub fn max(self, other: Self) -> Self {
        Self { cpu: self.cpu.max(other.cpu), memory: self.memory.max(other.memory) }
    }

    pub fn min(self, other: Self) -> Self {
        Self { cpu: self.cpu.min(other.cpu), memory: self.memory.min(other.memory) }
    }

    /// How far each is above `other`, or zero.
    pub fn beyond(self, other: Self) -> Self {
        (self - other).max(Self::ZERO)
    }

    /// The larger of its two shares of `whole`.
    pub fn dominant_share(self, whole: Self) -> f64 {
        (self.cpu / whole.cpu.max(1.0)).max(self.memory / whole.memory.max(1.0))
    }

    /// The mean of its two shares of `whole`, by which the scheduler's `LeastAllocated` ranks nodes.
    pub fn mean_share(self, whole: Self) -> f64 {
        (self.cpu / whole.cpu.max(1.0) + self.memory / whole.memory.max(1.0)) / 2.0
    }
}

impl From<&Resources> for Amount {
    fn from(resources: &Resources) -> Self {
        Self { cpu: resources.cpu_millis as f64, memory: resources.memory_bytes as f64 }
    }
}

impl From<Amount> for Resources {
    fn from(amount: Amount) -> Self {
        Self::new(amount.cpu as u64, amount.memory as u64)
    }
}

impl From<Demand> for Amount {
    fn from(demand: Demand) -> Self {
        Self { cpu: demand.cpu_millis as f64, memory: demand.memory_bytes as f64 }
    }
}

impl From<Amount> for Demand {
    fn from(amount: Amount) -> Self {
        Self { cpu_millis: amount.cpu as u64, memory_bytes: amount.memory as u64 }
    }
}

impl Add for Amount {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self { cpu: self.cpu + other.cpu, memory: self.memory + other.memory }
    }
}

impl Sub for Amount {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self { cpu: self.cpu - other.cpu, memory: self.memory - other.memory }
    }
}

impl Mul<f64> for Amount {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self { cpu: self.cpu * factor, memory: self.memory * factor }
    }
}

impl AddAssign for Amount {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl SubAssign for Amount {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl Sum for Amount {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}
