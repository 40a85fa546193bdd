//! Hosts that are off because nothing needs them, and what that has saved.

use std::fmt;

use jiff::Timestamp;
use serde::Serialize;
use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::skerry::{Host, Savings, WAKE_FAILED};

/// In characters. A reason is a sentence, and may come from a built cluster.
const MAX_TEXT: usize = 300;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "state")]
pub enum HostSleep {
    /// Off, or on its way down.
    Asleep {
        reason: String,
        /// When it went off.
        since: Option<Timestamp>,
        /// Absent if it sleeps until it is needed.
        until: Option<Timestamp>,
    },
    Waking {
        since: Timestamp,
    },
}

impl HostSleep {
    /// `None` also for a host that has failed to wake, which is a fault.
    pub fn of(host: &Host) -> Option<Self> {
        let has_failed = condition::find(host.conditions(), READY).is_some_and(|ready| ready.reason == WAKE_FAILED);
        let sleep = host.sleep().filter(|_| !has_failed)?;
        Some(match sleep.called {
            Some(since) => Self::Waking { since },
            None => Self::Asleep { reason: clip(&sleep.reason), since: sleep.off, until: sleep.until },
        })
    }

    pub fn is_asleep(&self) -> bool {
        matches!(self, Self::Asleep { .. })
    }
}

/// Completes "the host is …".
impl fmt::Display for HostSleep {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Asleep { reason, until, .. } => {
                let until = until.map_or("it is needed".into(), |until| format!("{until:.0}"));
                write!(f, "asleep until {until}{}{reason}", if reason.is_empty() { "" } else { ": " })
            }
            Self::Waking { .. } => f.write_str("waking"),
        }
    }
}

/// `None` for a host that has never been off.
pub(crate) fn savings(host: &Host, now: Timestamp) -> Option<Savings> {
    Some(host.savings(now)).filter(|savings| savings.host_hours > 0.0)
}

pub(crate) fn total(savings: impl Iterator<Item = Option<Savings>>) -> Option<Savings> {
    Some(savings.flatten().sum::<Savings>()).filter(|total| total.host_hours > 0.0)
}

/// Measured and estimated energy are never added up, so that each keeps its label.
pub fn describe(savings: &Savings) -> String {
    let energy = |watt_hours: f64| match watt_hours {
        ..1000.0 => format!("{watt_hours:.1} Wh"),
        _ => format!("{:.2} kWh", watt_hours / 1000.0),
    };
    let hours = match savings.host_hours {
        ..0.01 => "less than 0.01 host-hours".into(),
        hours => format!("{hours:.2} host-hours"),
    };
    let measured = savings.measured_watt_hours.map(|it| format!("{} measured by BMC", energy(it)));
    let estimated = savings.estimated_watt_hours.map(|it| format!("{} estimated from idleWatts", energy(it)));
    Vec::from_iter([hours].into_iter().chain(measured).chain(estimated)).join(", ")
}

pub(crate) fn clip(text: &str) -> String {
    text.char_indices().nth(MAX_TEXT).map_or(text.into(), |(end, _)| format!("{}…", &text[..end]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn watt_hours_appear_only_with_their_source() {
        for (host_hours, measured_watt_hours, estimated_watt_hours, expected) in [
            (0.002, None, None, "less than 0.01 host-hours"),
            (3.0, Some(180.0), None, "3.00 host-hours, 180.0 Wh measured by BMC"),
            (30.0, None, Some(1500.0), "30.00 host-hours, 1.50 kWh estimated from idleWatts"),
        ] {
            assert_eq!(describe(&Savings { host_hours, measured_watt_hours, estimated_watt_hours }), expected);
        }
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        assert_eq!(clip(&"é".repeat(MAX_TEXT)), "é".repeat(MAX_TEXT));
        assert_eq!(clip(&"é".repeat(MAX_TEXT + 1)), "é".repeat(MAX_TEXT) + "…");
    }
}
