//! Collecting, recommending and resizing inside a cluster: the three programs that an AlamedaService runs.
//!
//! The [`Optimizer`] measures and writes recommendations, and has no right to change a pod. The [`executor`] reads
//! them, checks the scalers for itself, and acts. The [`preloader`] sends the optimizer older history.

mod advice;
mod cluster;
mod collect;
pub mod executor;
mod history;
pub mod kubelet;
mod optimizer;
pub mod preloader;
mod prometheus;
#[cfg(test)]
mod testing;
mod traffic;

pub use optimizer::Optimizer;
use skerry_rightsize::{DAY, HOUR, STEP, UnixTime};

/// Why a program cannot go on.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Store(#[from] history::Error),
    #[error(transparent)]
    Prometheus(#[from] skerry_rightsize::prometheus::Error),
    #[error("{}", skerry_reconcile::describe(.0))]
    Kubernetes(#[from] kube::Error),
    #[error("{0}")]
    Setting(String),
}

fn now() -> UnixTime {
    unix_time(jiff::Timestamp::now())
}

fn unix_time(time: jiff::Timestamp) -> UnixTime {
    time.as_second().clamp(0, UnixTime::MAX.into()) as UnixTime
}

fn api_time(time: UnixTime) -> k8s_openapi::apimachinery::pkg::apis::meta::v1::Time {
    skerry_rightsize::timestamp(time).into()
}
