//! The driver that every reconciler shares: caches, finalizers, pausing, back-off, conditions, Events,
//! metrics and leader election.
//!
//! A [`Reconciler`] says what it did and where that leaves the object. The [`Driver`] does the rest.

mod cache;
mod concurrency;
mod conditions;
mod driver;
mod election;
mod events;
pub mod metrics;
mod outcome;
pub mod review;
mod rounds;
mod store;
mod telemetry;
mod work_queue;

use std::fmt::Debug;

pub use cache::{Cache, Change, Index};
pub use concurrency::{WRITES_AT_ONCE, write_all};
pub use conditions::conditions;
pub use driver::{Driver, Queue, Reconciler};
pub use election::{Election, Lost};
pub use events::Events;
pub use metrics::Metric;
pub use outcome::{Error, Outcome, Result, State, Verdict};
pub use rounds::{Alarm, Rounds};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use telemetry::{Series, Starting, Telemetry};

/// A typed Kubernetes resource.
pub trait Kind:
    kube::Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static
{
}

impl<K> Kind for K where
    K: kube::Resource<DynamicType = ()> + Clone + Debug + Serialize + DeserializeOwned + Send + Sync + 'static
{
}

/// An error with its causes, as one line.
pub fn describe(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |error| error.source()).map(ToString::to_string) {
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}
