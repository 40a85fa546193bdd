//! What a claimed host is to its cluster. It is an annotation, since a restore drops status.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::keys::annotation::MEMBERSHIP;

/// In [`Membership::software`]: the installation has begun, and has not finished.
pub const PENDING: &str = "pending";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Membership {
    pub phase: Phase,
    /// When it entered that phase.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub since: Option<Timestamp>,
    /// It is to leave. It serves as before until its drain begins.
    #[serde(rename = "leaving", skip_serializing_if = "std::ops::Not::not")]
    pub is_leaving: bool,
    /// It was set up as a plain machine, and stays one whatever its pool says later.
    #[serde(rename = "plain", skip_serializing_if = "std::ops::Not::not")]
    pub is_plain: bool,
    /// Present once it has been a node.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub installed: Option<Installed>,
    #[serde(skip_serializing_if = "OsState::is_untouched")]
    pub os: OsState,
    /// The fingerprint of its accounts, its shared files and each application, by name.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub software: BTreeMap<String, String>,
    /// The volumes whose only copy is there, as its cluster last saw them.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub volumes: Option<String>,
    /// Its release keeps the volumes that it finds.
    #[serde(rename = "setsVolumesAside", skip_serializing_if = "std::ops::Not::not")]
    pub sets_volumes_aside: bool,
    /// When repair last had it switched off and on.
    #[serde(rename = "powerCycled", skip_serializing_if = "Option::is_none")]
    pub power_cycled: Option<Timestamp>,
    /// When it was last called on to wake.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub woken: Option<Timestamp>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub loan: Option<Box<Loan>>,
}

/// In the order in which a host goes through them. After an update or a sleep it is `Active` again.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Phase {
    /// Claimed, and untouched. The allocator may still take it away.
    #[default]
    Reserved,
    Installing,
    /// Installed, and yet to run a pod.
    Joining,
    Active,
    /// Its services are restarted under its pods.
    Restarting,
    /// Its pods are evicted for an upgrade.
    Cordoned,
    /// Cordoned, it gets the next version, its OS updates or its kernel's settings.
    Upgrading,
    /// It has been told to reboot for those, and has yet to run a pod again.
    Rebooting,
    /// Its cluster does not need it, and its pods are evicted.
    Emptying,
    /// It is drained, and waits for its cluster to say once more that it is not needed.
    Empty,
    /// Its machine is to be off. It keeps its claim, its disk and its Node.
    Asleep,
    /// Its machine is to be on. It stays cordoned until it is up to date and has run a pod.
    Waking,
    /// No volume holds it, and its pods are evicted for good.
    Draining,
    /// Its cluster is done with it. The machine is wiped as soon as it answers.
    Releasing,
    /// It is clean, and the allocator drops the claim.
    Released,
}

/// What a node runs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Installed {
    /// Of Kubernetes.
    pub version: String,
    /// When its first certificate expires. Absent where the distribution renews them.
    pub expiry: Option<Timestamp>,
    /// The fingerprint of all that only a restart can change.
    pub revision: String,
    /// The fingerprint of what changes without one.
    pub settings: String,
    /// The fingerprint of the addresses that its certificates name. Empty if they are not known.
    pub addresses: String,
    /// The fingerprint of its binaries' pins. Empty if they are not known.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub release: String,
    /// The fingerprint of its kubelet's CPU settings, which change only on an empty node. Empty if they are not known.
    #[serde(default, rename = "cpuPolicy", skip_serializing_if = "String::is_empty")]
    pub cpu_policy: String,
}

/// What has been done to a node's operating system.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct OsState {
    /// What Skerry has added to the kernel's command line.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<String>,
    /// When its packages were last upgraded.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub updated: Option<Timestamp>,
    /// The fingerprints of the orders to reboot that it has obeyed.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub reboots: Vec<String>,
    /// The boot in which that was last finished.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub boot_id: String,
    /// Work has begun since, so the machine may be in any state between.
    #[serde(rename = "pending", skip_serializing_if = "std::ops::Not::not")]
    pub is_pending: bool,
}

impl OsState {
    fn is_untouched(&self) -> bool {
        *self == Self::default()
    }
}

/// A plain machine's place as a worker in another cluster of its slice.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loan {
    /// The id of the Cluster that borrows it.
    pub cluster: String,
    /// The application of its own Cluster that lends it.
    pub application: String,
    pub membership: Membership,
}

#[derive(Serialize, Deserialize)]
enum Versioned {
    #[serde(rename = "v2")]
    V2(Membership),
}

#[derive(Debug, thiserror::Error)]
#[error("its annotation {MEMBERSHIP} is unreadable; restore it, or upgrade Skerry if a newer release wrote it")]
pub struct UnreadableMembership;

impl Phase {
    /// Whether the host is set up, and has not begun to leave.
    pub fn is_serving(self) -> bool {
        (Self::Joining..Self::Draining).contains(&self)
    }

    pub fn is_updating(self) -> bool {
        (Self::Restarting..=Self::Rebooting).contains(&self)
    }

    /// Whether it is out of service because it is not needed, or is on its way back.
    pub fn is_resting(self) -> bool {
        (Self::Emptying..=Self::Waking).contains(&self)
    }

    /// Whether its machine is not expected to answer.
    pub fn is_dormant(self) -> bool {
        matches!(self, Self::Asleep | Self::Waking)
    }

    pub fn is_cordoned(self) -> bool {
        self >= Self::Cordoned
    }
}

impl Installed {
    /// Takes over what needs no restart. A node whose addresses were never noted has been serving at its present ones.
    pub fn refresh(&mut self, wanted: &Self) {
        self.settings.clone_from(&wanted.settings);
        if self.addresses.is_empty() {
            self.addresses.clone_from(&wanted.addresses);
        }
    }
}

impl Membership {
    pub fn read(object: &impl kube::Resource) -> Result<Self, UnreadableMembership> {
        let Some(annotations) = &object.meta().annotations else { return Ok(Self::default()) };
        let Some(text) = annotations.get(MEMBERSHIP) else { return Ok(v1::read(annotations)) };
        serde_json::from_str(text).map(|Versioned::V2(membership)| membership).map_err(|_| UnreadableMembership)
    }

    /// The annotations to set, or with `None` to remove, in order to store it.
    pub fn annotations(&self) -> BTreeMap<&'static str, Option<String>> {
        let text = Some(self.clone()).filter(|membership| *membership != Self::default());
        let text = text.and_then(|membership| serde_json::to_string(&Versioned::V2(membership)).ok());
        v1::KEYS.map(|key| (key, None)).into_iter().chain([(MEMBERSHIP, text)]).collect()
    }

    /// Stores it in an object that is in memory.
    pub fn write(&self, object: &mut impl kube::Resource) {
        let annotations = object.meta_mut().annotations.get_or_insert_default();
        for (key, value) in self.annotations() {
            annotations.remove(key);
            annotations.extend(value.map(|value| (key.to_owned(), value)));
        }
    }

    pub fn enter(&mut self, phase: Phase, now: Timestamp) {
        (self.phase, self.since) = (phase, Some(now.round(jiff::Unit::Second).unwrap_or(now)));
        self.is_leaving |= phase >= Phase::Releasing;
        self.woken = if phase == Phase::Waking { self.since } else { self.woken };
    }

    /// For a machine that has lost all that was installed on it.
    pub fn start_over(&mut self, now: Timestamp) {
        (self.installed, self.os, self.software, self.loan, self.is_plain) = Default::default();
        self.enter(if self.phase < Phase::Draining { Phase::Installing } else { self.phase }, now);
    }

    /// The application that lent it then has its work to do again.
    pub fn end_loan(&mut self) {
        self.software.extend(self.loan.take().map(|loan| (loan.application, PENDING.into())));
    }

    /// Changes with each restart, reboot and wake, after which the node must run a pod again.
    pub fn incarnation(&self) -> Option<String> {
        let Installed { revision, release, .. } = self.installed.as_ref()?;
        let starts = [release, &self.os.boot_id].map(|text| text.get(..8).unwrap_or(text));
        let woken = self.woken.map(|time| time.as_second().to_string()).unwrap_or_default();
        Some(format!("{revision}{}{woken}", starts.concat()))
    }

    /// Whether its cluster may have changed the machine. An untouched host is freed without a login.
    pub fn is_touched(&self) -> bool {
        self.phase > Phase::Reserved
    }

    /// Its own, or those that it holds for the cluster that borrows it.
    pub fn all_volumes(&self) -> Option<&str> {
        self.volumes.as_deref().or_else(|| self.loan.as_ref()?.membership.volumes.as_deref())
    }
}

/// Version 1 spread a membership over several annotations.
mod v1 {
    use super::{BTreeMap, Installed, Membership, Phase, Timestamp};

    pub const KEYS: [&str; 4] =
        ["skerry.dev/applied", "skerry.dev/software", "skerry.dev/release", "skerry.dev/scale-down-start"];

    pub fn read(annotations: &BTreeMap<String, String>) -> Membership {
        let [applied, software, release, drain_start] = KEYS.map(|key| annotations.get(key).map(String::as_str));
        let (installed, is_plain) = (applied.and_then(installed), applied == Some("plain"));
        let phase = match release {
            Some("drain") => Phase::Draining,
            Some("wipe") => Phase::Releasing,
            Some("done") => Phase::Released,
            _ if installed.is_some() || is_plain => Phase::Active,
            _ if applied.is_some() => Phase::Installing,
            _ => Phase::Reserved,
        };
        Membership {
            phase,
            since: drain_start.and_then(|text| text.parse().ok()),
            is_leaving: phase >= Phase::Draining,
            is_plain,
            installed,
            software: software.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default(),
            ..Membership::default()
        }
    }

    fn installed(applied: &str) -> Option<Installed> {
        let [version, expiry, revision, settings] = Vec::from_iter(applied.split('/')).try_into().ok()?;
        Some(Installed {
            version: version.into(),
            expiry: Timestamp::from_second(expiry.parse().ok()?).ok(),
            revision: revision.into(),
            settings: settings.into(),
            ..Installed::default()
        })
    }
}

#[cfg(test)]
mod tests {
    use k8s_openapi::api::core::v1::ConfigMap;
    use serde_json::{Value, from_value, json};

    use super::*;

    fn annotated(annotations: Value) -> ConfigMap {
        from_value(json!({"metadata": {"annotations": annotations}})).unwrap()
    }

    #[test]
    fn version_1_opens_whole_and_is_replaced_at_the_first_write() {
        let [applied, software, release, drain_start] = v1::KEYS;
        let node = "1.34.3/1800000000/f1/s";
        let installed = |expiry: Value| json!({"version": "1.34.3", "expiry": expiry, "revision": "f1", "settings": "s", "addresses": ""});
        let (vanilla, since) = (installed(json!("2027-01-15T08:00:00Z")), "2027-01-01T00:00:00Z");
        for (annotations, expected) in [
            (json!({}), json!({"phase": "Reserved"})),
            (json!({applied: "pending"}), json!({"phase": "Installing"})),
            (
                json!({applied: "plain", software: r#"{"helm":"f"}"#}),
                json!({"phase": "Active", "plain": true, "software": {"helm": "f"}}),
            ),
            (json!({applied: node}), json!({"phase": "Active", "installed": vanilla})),
            (
                json!({applied: format!("1.34.3/{}/f1/s", i64::MAX)}),
                json!({"phase": "Active", "installed": installed(Value::Null)}),
            ),
            (
                json!({applied: node, release: "drain", drain_start: since}),
                json!({"phase": "Draining", "since": since, "leaving": true, "installed": vanilla}),
            ),
            (json!({applied: "pending", release: "wipe"}), json!({"phase": "Releasing", "leaving": true})),
            (json!({applied: "pending", release: "done"}), json!({"phase": "Released", "leaving": true})),
        ] {
            let mut host = annotated(annotations);
            let membership = Membership::read(&host).unwrap();
            assert_eq!(json!(membership), expected);
            membership.write(&mut host);
            assert_eq!(Membership::read(&host).unwrap(), membership);
            assert!(host.metadata.annotations.unwrap().keys().all(|key| key == MEMBERSHIP));
        }
    }

    #[test]
    fn version_2_opens_and_a_later_one_is_refused() {
        let text = String::from_utf8(skerry_testing::fixture("membership-v2.json")).unwrap();
        let membership = Membership::read(&annotated(json!({MEMBERSHIP: text}))).unwrap();
        assert_eq!(json!({"v2": membership}), serde_json::from_str::<Value>(&text).unwrap());
        assert_eq!(membership.all_volumes(), Some("default/data-db-0"));
        assert!(Membership::read(&annotated(json!({MEMBERSHIP: r#"{"v3": {}}"#}))).is_err());
    }
}
