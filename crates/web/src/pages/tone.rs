//! The colour and shape of a state. Every page asks here, so that one state looks the same on all of them.

use serde::Serialize;
use skerry_api::condition::{EXPIRED, Phase};
use skerry_view::Entry;

/// Conditions do not tell work that goes on from a failure that is tried again. Only the reason does.
const FAILURE_ENDINGS: [&str; 5] = ["Failed", "Unreachable", "Refused", "Error", "Unavailable"];
const FAILURES: [&str; 13] = [
    "Blocked",
    "CannotStart",
    "CannotTune",
    "Crashing",
    "InvalidManifest",
    "NameTaken",
    "NoClusterQualifies",
    "NoGateway",
    "Not ready",
    "NotReady",
    "SiteMissing",
    "Stalled",
    "Unhealthy",
];

/// The least alarming comes first. Each is a class of the style sheet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Idle,
    Asleep,
    Waking,
    Busy,
    Bad,
}

impl Tone {
    /// Of a reason or a state, with the phase of its object if it has one.
    pub fn of_word(word: &str, phase: Option<Phase>) -> Self {
        match (word, phase) {
            (EXPIRED | "Paused", _) => Self::Idle,
            ("Asleep", _) => Self::Asleep,
            ("Waking", _) => Self::Waking,
            (_, Some(Phase::Stalled)) => Self::Bad,
            (_, Some(Phase::Ready)) | ("Ready" | "Installed" | "Applied" | "Awake", _) => Self::Good,
            ("Skipped" | "Waiting" | "Emptying" | "Empty", _) => Self::Idle,
            _ if FAILURES.contains(&word) || FAILURE_ENDINGS.iter().any(|end| word.ends_with(end)) => Self::Bad,
            _ => Self::Busy,
        }
    }

    pub fn of<D>(entry: &Entry<D>) -> Self {
        Self::of_word(&entry.standing.reason, Some(entry.standing.phase))
    }
}

/// The templates' filter.
pub fn class(word: String, phase: Option<String>) -> String {
    let phase = match phase.as_deref() {
        Some("Ready") => Some(Phase::Ready),
        Some("Stalled") => Some(Phase::Stalled),
        _ => None,
    };
    skerry_api::names::spelling(&Tone::of_word(&word, phase))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_red_whether_or_not_it_is_tried_again() {
        for word in ["Unreachable", "HostUnreachable", "NotReady", "WakeFailed", "Unhealthy", "ApplyFailed"] {
            for phase in [None, Some(Phase::Reconciling), Some(Phase::Stalled)] {
                assert_eq!(Tone::of_word(word, phase), Tone::Bad, "{word} {phase:?}");
            }
        }
        assert_eq!(Tone::of_word("Installing", Some(Phase::Reconciling)), Tone::Busy);
        assert_eq!(Tone::of_word("Expired", Some(Phase::Stalled)), Tone::Idle);
    }
}
