//! Status conditions, as kstatus reads them.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::patterns::{CONDITION_REASON, CONDITION_TYPE};

/// The object is as its spec asks.
pub const READY: &str = "Ready";
/// Work is under way, or will be tried again.
pub const RECONCILING: &str = "Reconciling";
/// Nothing will improve until someone acts.
pub const STALLED: &str = "Stalled";
/// Some fields have no effect; the rest goes ahead.
pub const FIELDS_IGNORED: &str = "FieldsIgnored";

/// The reason of a request whose lease has run its course.
pub const EXPIRED: &str = "Expired";

/// One aspect of an object's state.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Condition {
    /// Ready, Reconciling, Stalled, FieldsIgnored, or that of one part, such as AddonsReady.
    #[serde(rename = "type")]
    #[schemars(length(max = 316), pattern(CONDITION_TYPE))]
    pub type_: String,
    /// Whether the condition holds.
    pub status: ConditionStatus,
    /// The cause in one word, for programs.
    #[schemars(length(min = 1, max = 1024), pattern(CONDITION_REASON))]
    pub reason: String,
    /// The field or host concerned, the cause and the remedy.
    #[schemars(length(max = 32768))]
    pub message: String,
    /// The generation of the object that this describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 0))]
    pub observed_generation: Option<i64>,
    /// When the status last changed.
    pub last_transition_time: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ConditionStatus {
    True,
    False,
    Unknown,
}

impl Condition {
    pub fn holds(&self) -> bool {
        self.status == ConditionStatus::True
    }
}

/// Where an object stands, read from its conditions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Phase {
    /// No controller has reported on this generation yet.
    Pending,
    Reconciling,
    Stalled,
    Ready,
}

/// A phase with the reason and message of the Ready condition behind it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Standing {
    pub phase: Phase,
    pub reason: String,
    pub message: String,
}

impl Standing {
    /// Conditions of an earlier generation count for nothing: they describe a spec that is gone.
    pub fn of(conditions: &[Condition], generation: Option<i64>) -> Self {
        let current = |type_| find(conditions, type_).filter(|condition| condition.observed_generation == generation);
        let Some(ready) = current(READY) else {
            return Self {
                phase: Phase::Pending,
                reason: "Pending".into(),
                message: "waiting for the operator".into(),
            };
        };
        let phase = match (ready.holds(), current(STALLED).is_some_and(Condition::holds)) {
            (true, _) => Phase::Ready,
            (false, true) => Phase::Stalled,
            (false, false) => Phase::Reconciling,
        };
        Self { phase, reason: ready.reason.clone(), message: ready.message.clone() }
    }

    pub fn is_ready(&self) -> bool {
        self.phase == Phase::Ready
    }

    /// It is Stalled so that nobody waits for it, but nothing is wrong.
    pub fn has_ended(&self) -> bool {
        self.phase == Phase::Stalled && self.reason == EXPIRED
    }
}

pub fn find<'a>(conditions: &'a [Condition], type_: &str) -> Option<&'a Condition> {
    conditions.iter().find(|condition| condition.type_ == type_)
}

/// A resource whose status carries conditions.
pub trait Conditioned: kube::Resource {
    fn conditions(&self) -> &[Condition];

    fn standing(&self) -> Standing {
        Standing::of(self.conditions(), self.meta().generation)
    }
}

/// Implements [`Conditioned`] for kinds whose optional `status` has `conditions`.
macro_rules! conditioned {
    ($($kind:ty),+) => {$(
        impl $crate::condition::Conditioned for $kind {
            fn conditions(&self) -> &[$crate::condition::Condition] {
                self.status.as_ref().map_or(&[], |status| &status.conditions)
            }
        }
    )+};
}
pub(crate) use conditioned;
