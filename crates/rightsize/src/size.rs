//! Amounts of CPU and memory, and how Kubernetes spells them.

use std::fmt;

use serde::Serialize;

pub(crate) const MIB: f32 = 1_048_576.0;
pub(crate) const GIB: f32 = 1024.0 * MIB;

/// An amount of CPU. Prints as a Kubernetes quantity, and serialises as a number of cores.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd, Serialize)]
pub struct Cores(pub f64);

/// An amount of memory. Prints as a Kubernetes quantity, and serialises as a number of bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Bytes(pub u64);

/// The requests of one container.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Size {
    pub cpu: Cores,
    pub memory: Bytes,
}

impl Cores {
    /// Rounds up to a millicore, ignoring what is only the imprecision of `f32`.
    pub(crate) fn at_least(cores: f32) -> Self {
        Self((f64::from(cores) * 1000.0 - 0.01).max(0.0).ceil() / 1000.0)
    }
}

impl Bytes {
    /// Rounds up to a mebibyte.
    pub(crate) fn at_least(bytes: f32) -> Self {
        Self(((bytes / MIB).ceil() * MIB) as u64)
    }
}

impl Size {
    pub(crate) fn at_least(cores: f32, bytes: f32) -> Self {
        Self { cpu: Cores::at_least(cores), memory: Bytes::at_least(bytes) }
    }

    /// The larger of each.
    pub(crate) fn max(self, other: Self) -> Self {
        Self { cpu: Cores(self.cpu.0.max(other.cpu.0)), memory: self.memory.max(other.memory) }
    }

    /// Rounds up, ignoring what is only the imprecision of the factors.
    pub(crate) fn times(self, cpu: f32, memory: f32) -> Self {
        let up = |units: f64, factor: f32| (units * f64::from(factor) * (1.0 - 2e-7)).ceil();
        let mebibytes = up(self.memory.0 as f64 / f64::from(MIB), memory);
        Self { cpu: Cores(up(self.cpu.0 * 1000.0, cpu) / 1000.0), memory: Bytes((mebibytes * f64::from(MIB)) as u64) }
    }
}

impl fmt::Display for Cores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.0}m", self.0 * 1000.0)
    }
}

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.div_ceil(1 << 20) {
            mebibytes if mebibytes > 0 && mebibytes.is_multiple_of(1024) => write!(f, "{}Gi", mebibytes / 1024),
            mebibytes => write!(f, "{mebibytes}Mi"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_use_is_shown_without_a_sign() {
        assert_eq!(Cores::at_least(0.0).to_string(), "0m");
    }
}
