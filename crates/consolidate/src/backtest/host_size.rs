//! The size of the backtest's hosts, as `CPUS,GIB`.

use std::{fmt, ops::RangeInclusive, str::FromStr};

use serde::Serialize;

use crate::amount::Amount;

const RANGE: RangeInclusive<f64> = 0.1..=100_000.0;

/// What each host has for pods.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct HostSize {
    cpus: f64,
    gibibytes: f64,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("write a host's CPUs and GiB of memory as two numbers from 0.1 to 100000, such as 16,128")]
pub struct BadHostSize;

impl HostSize {
    pub(super) fn amount(self) -> Amount {
        Amount { cpu: (self.cpus * 1000.0).floor(), memory: (self.gibibytes * f64::from(1 << 30)).floor() }
    }
}

impl FromStr for HostSize {
    type Err = BadHostSize;

    fn from_str(text: &str) -> Result<Self, BadHostSize> {
        let number = |text: &str| text.trim().parse().ok().filter(|it| RANGE.contains(it)).ok_or(BadHostSize);
        let (cpus, gibibytes) = text.split_once(',').ok_or(BadHostSize)?;
        Ok(Self { cpus: number(cpus)?, gibibytes: number(gibibytes)? })
    }
}

impl fmt::Display for HostSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} CPUs and {} GiB", self.cpus, self.gibibytes)
    }
}
