//! Usage history, forecasts, sizing, cost and backtests.
//!
//! [`Sizer`] is the one place where sizes are decided. It takes a container's samples one at a time and keeps a few
//! kilobytes, so the same code serves a live cluster, [`recommend`] and [`backtest`].

pub mod backtest;
mod completeness;
pub mod cost;
pub mod csv;
pub mod example;
pub mod forecast;
mod history;
mod kind;
pub mod patch;
pub mod peaks;
mod pods;
pub mod present;
#[cfg(feature = "prometheus")]
pub mod prometheus;
pub mod recommend;
pub mod replicas;
mod ring;
mod size;
mod sizer;
mod stats;
pub mod traffic;

pub use history::{ContainerId, DAY, HOUR, Load, OomKill, STEP, Sample, Series, UnixTime, timestamp};
pub use kind::{Kind, parent_of};
pub use size::{Bytes, Cores, Size};
pub use sizer::{Advice, Basis, NotEnoughData, Policy, Settings, Sizer};
