//! Puts objects in the fleet's clusters, keeps them there, and takes them away again. Bundles and apps share it.
//!
//! Each object is annotated with its owner, and each cluster holds the list of what an owner has put there. Nothing without
//! that annotation is ever changed or deleted.

mod apply;
pub mod health;
mod inventory;
mod prune;
pub mod target;

use std::time::Duration;

pub use apply::Delivery;
use jiff::Timestamp;
use skerry_api::condition::{self, Conditioned, READY};
use skerry_fleet::plan::{POLL, patience_after};
pub use target::Target;

/// How soon to look again at an owner whose objects are starting. One that takes long is looked at less and less often.
pub fn poll(owner: &impl Conditioned, now: Timestamp) -> Duration {
    let since = condition::find(owner.conditions(), READY).filter(|ready| !ready.holds());
    since.map_or(POLL, |ready| patience_after(ready.last_transition_time.0, now).max(POLL))
}
