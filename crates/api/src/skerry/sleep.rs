//! A Host that is switched off because nothing needs it, and what that has saved. Both are annotations, since a restore
//! drops status.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Host;
use crate::keys::{self, annotation};

/// The reason of a Host that is Ready, and off or on its way down.
pub const ASLEEP: &str = "Asleep";
/// The reason of one that is Ready, and on its way up.
pub const WAKING: &str = "Waking";
/// The reason of one that has not come up.
pub const WAKE_FAILED: &str = "WakeFailed";

/// Presumed of a host until it has woken once.
const USUAL_BOOT: SignedDuration = SignedDuration::from_mins(5);
/// How many of its last wakes say how long the next may take.
const WAKES_KEPT: usize = 3;

/// One spell of sleep, from the decision until the machine answers again.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Sleep {
    pub reason: String,
    /// When it is expected to be woken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub until: Option<Timestamp>,
    /// When the machine went off.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub off: Option<Timestamp>,
    /// How much less it draws than it did when idle, where its BMC said both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub watts: Option<u32>,
    /// When it was called on to wake.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub called: Option<Timestamp>,
    /// Its switch has taken that order.
    #[serde(rename = "switchedOn", skip_serializing_if = "std::ops::Not::not")]
    pub is_switched_on: bool,
    /// It may have been up before that call, which then says nothing of how long it takes to boot.
    #[serde(rename = "untimed", skip_serializing_if = "std::ops::Not::not")]
    pub is_untimed: bool,
}

/// The spells that have ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SleepRecord {
    /// For how long the machine has been off in all.
    pub seconds: u64,
    /// The part of that for which a BMC gave the saving.
    pub measured_seconds: u64,
    /// That saving.
    pub measured_watt_seconds: u64,
    /// How long its last wakes took until it answered, oldest first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub wake_seconds: Vec<u32>,
    /// When it last woke, or was freed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub idle_since: Option<Timestamp>,
}

/// What sleeping has saved.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Savings {
    pub host_hours: f64,
    /// Absent unless a BMC has measured some.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub measured_watt_hours: Option<f64>,
    /// For other hours, from `spec.power.idleWatts`. Absent unless a user has given that.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub estimated_watt_hours: Option<f64>,
}

impl Sleep {
    /// For a machine that is to be on, and may be so already.
    pub fn cut_short(self, now: Timestamp) -> Self {
        Self { off: self.off.or(Some(now)), called: self.called.or(Some(now)), is_untimed: true, ..self }
    }

    pub fn to_annotation(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    /// When a machine that has been called on counts as failing to wake.
    pub fn wake_deadline(&self, record: &SleepRecord) -> Option<Timestamp> {
        self.called?.checked_add(record.boot_time() * 2 + SignedDuration::from_mins(1)).ok()
    }
}

impl SleepRecord {
    pub fn to_annotation(&self) -> Option<String> {
        serde_json::to_string(self).ok()
    }

    /// The longest of its last wakes.
    pub fn boot_time(&self) -> SignedDuration {
        self.wake_seconds.iter().max().map_or(USUAL_BOOT, |seconds| SignedDuration::from_secs((*seconds).into()))
    }

    /// Adds the time for which the machine has been off.
    fn add(&mut self, sleep: &Sleep, now: Timestamp) {
        let seconds =
            sleep.off.map_or(0, |off| sleep.called.unwrap_or(now).duration_since(off).as_secs().max(0) as u64);
        self.seconds = self.seconds.saturating_add(seconds);
        if let Some(watts) = sleep.watts {
            self.measured_seconds = self.measured_seconds.saturating_add(seconds);
            self.measured_watt_seconds = self.measured_watt_seconds.saturating_add(seconds * u64::from(watts));
        }
    }

    fn note_wake(&mut self, took: SignedDuration) {
        self.wake_seconds.push(took.as_secs().clamp(1, u32::MAX.into()) as u32);
        self.wake_seconds.drain(..self.wake_seconds.len().saturating_sub(WAKES_KEPT));
    }
}

impl std::iter::Sum for Savings {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        let add = |a: Option<f64>, b: Option<f64>| a.into_iter().chain(b).reduce(|a, b| a + b);
        all.fold(Self::default(), |a, b| Self {
            host_hours: a.host_hours + b.host_hours,
            measured_watt_hours: add(a.measured_watt_hours, b.measured_watt_hours),
            estimated_watt_hours: add(a.estimated_watt_hours, b.estimated_watt_hours),
        })
    }
}

impl Host {
    /// One that is unreadable has been called on, so that no machine is left off for it.
    pub fn sleep(&self) -> Option<Sleep> {
        let unreadable = |_| Sleep::default().cut_short(Timestamp::UNIX_EPOCH);
        keys::annotation_of(self, annotation::SLEEP).map(|text| serde_json::from_str(text).unwrap_or_else(unreadable))
    }

    /// Whether it is asleep, or on its way there or back.
    pub fn sleeps(&self) -> bool {
        keys::annotation_of(self, annotation::SLEEP).is_some()
    }

    /// Whether its machine answers, and is not about to go off.
    pub fn is_awake(&self) -> bool {
        self.is_reachable() && !self.sleeps()
    }

    /// The annotations to set, or with `None` to remove, once its machine answers again or is to stay off.
    pub fn end_of_sleep(&self, now: Timestamp) -> Vec<(&'static str, Option<String>)> {
        let (Some(sleep), mut record) = (self.sleep(), self.sleep_record()) else { return vec![] };
        // A machine that someone had to mend says nothing of how long it takes to boot.
        let answered = sleep.wake_deadline(&record).map_or(now, |deadline| deadline.min(now));
        sleep
            .called
            .filter(|_| !sleep.is_untimed)
            .into_iter()
            .for_each(|called| record.note_wake(answered.duration_since(called)));
        record.add(&sleep, now);
        record.idle_since = Some(now);
        vec![(annotation::SLEEP, None), (annotation::SLEEP_RECORD, record.to_annotation())]
    }

    pub fn sleep_record(&self) -> SleepRecord {
        let text = keys::annotation_of(self, annotation::SLEEP_RECORD);
        text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }

    /// With the spell that is under way.
    pub fn savings(&self, now: Timestamp) -> Savings {
        let mut record = self.sleep_record();
        self.sleep().iter().for_each(|sleep| record.add(sleep, now));
        let (hours, unmeasured) =
            (|seconds| seconds as f64 / 3600.0, record.seconds.saturating_sub(record.measured_seconds));
        let idle_watts = self.spec.power.as_ref().and_then(|power| power.idle_watts).filter(|_| unmeasured > 0);
        Savings {
            host_hours: hours(record.seconds),
            measured_watt_hours: (record.measured_seconds > 0).then(|| hours(record.measured_watt_seconds)),
            estimated_watt_hours: idle_watts.map(|watts| hours(unmeasured) * f64::from(watts)),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    #[test]
    fn watt_hours_are_measured_or_follow_from_the_user_s_figure_and_no_hour_counts_twice() {
        let now = "2027-01-01T03:00:00Z".parse().unwrap();
        let saved = |power: Value, watts: Option<u32>| {
            let sleep = json!({"off": "2027-01-01T01:00:00Z", "watts": watts}).to_string();
            let annotations = json!({annotation::SLEEP: sleep, annotation::SLEEP_RECORD: r#"{"seconds": 3600}"#});
            let host = json!({"metadata": {"annotations": annotations}, "spec": {"address": "a", "power": power}});
            json!(from_value::<Host>(host).unwrap().savings(now))
        };
        assert_eq!(saved(json!({}), None), json!({"hostHours": 3.0}));
        assert_eq!(saved(json!({}), Some(90)), json!({"hostHours": 3.0, "measuredWattHours": 180.0}));
        assert_eq!(saved(json!({"idleWatts": 50}), None), json!({"hostHours": 3.0, "estimatedWattHours": 150.0}));
        assert_eq!(
            saved(json!({"idleWatts": 50}), Some(90)),
            json!({"hostHours": 3.0, "measuredWattHours": 180.0, "estimatedWattHours": 50.0})
        );
    }

    #[test]
    fn the_stored_annotations_open_whole() {
        let stored: Value = serde_json::from_slice(&skerry_testing::fixture("sleep-v1.json")).unwrap();
        let host: Host = from_value(json!({"metadata": {"annotations": stored}, "spec": {"address": "a"}})).unwrap();
        let (sleep, record) = (host.sleep().unwrap().to_annotation(), host.sleep_record().to_annotation());
        assert_eq!(json!({annotation::SLEEP: sleep, annotation::SLEEP_RECORD: record}), stored);
    }

    #[test]
    fn a_slow_boot_is_forgotten_after_three_quick_ones() {
        let mut record = SleepRecord::default();
        let learnt = [400, 30, 40, 35].map(|seconds| {
            record.note_wake(SignedDuration::from_secs(seconds));
            record.boot_time().as_secs()
        });
        assert_eq!(learnt, [400, 400, 400, 40]);
    }
}
