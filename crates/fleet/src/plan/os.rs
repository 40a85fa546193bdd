//! What is due on a node's operating system: kernel arguments, package upgrades and reboots that were ordered.

use jiff::{SignedDuration, Timestamp};
use skerry_api::skerry::OsState;

/// What a node's operating system should be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct OsSpec {
    /// For the kernel's command line.
    pub arguments: Vec<String>,
    /// The time between upgrades of its packages, if it is to get any.
    pub update_interval: Option<SignedDuration>,
    /// The fingerprints of the orders to reboot that stand.
    pub reboots: Vec<String>,
}

impl OsSpec {
    pub fn next_update(&self, state: &OsState) -> Option<Timestamp> {
        state.updated.unwrap_or(Timestamp::UNIX_EPOCH).checked_add(self.update_interval?).ok()
    }

    pub fn is_update_due(&self, state: &OsState, now: Timestamp) -> bool {
        self.next_update(state).is_some_and(|time| time <= now)
    }

    /// Taking an order away reboots nothing.
    pub fn is_reboot_ordered(&self, state: &OsState) -> bool {
        self.reboots.iter().any(|order| !state.reboots.contains(order))
    }

    /// What is due, if anything is.
    pub fn work(&self, state: &OsState, now: Timestamp) -> Option<&'static str> {
        if self.arguments != state.arguments {
            Some("setting its kernel's arguments")
        } else if self.is_update_due(state, now) {
            Some("upgrading its packages")
        } else if self.is_reboot_ordered(state) {
            Some("rebooting it as ordered")
        } else {
            state.is_pending.then_some("finishing the work on its OS")
        }
    }

    /// The state once that is done.
    pub fn fulfilled(&self, state: &OsState, boot_id: String, now: Timestamp) -> OsState {
        let updated = if self.is_update_due(state, now) { now.round(jiff::Unit::Second).ok() } else { state.updated };
        OsState {
            arguments: self.arguments.clone(),
            updated,
            reboots: self.reboots.clone(),
            boot_id,
            is_pending: false,
        }
    }
}
