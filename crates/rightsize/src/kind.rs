//! The kinds of object that own pods, and what a pod's name tells of its owner.

use std::fmt;

use serde::{Serialize, Serializer};

/// The characters of the suffixes that Kubernetes generates, which have no vowels and so spell no words.
const GENERATED: &str = "bcdfghjklmnpqrstvwxz2456789";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Kind {
    Deployment,
    StatefulSet,
    DaemonSet,
    ReplicaSet,
    CronJob,
    Job,
    Pod,
    /// Of Argo Rollouts.
    Rollout,
    /// An operator's own kind, as its source spells it.
    Custom(Box<str>),
}

impl Kind {
    /// Each with the names that kubectl takes for it, in full and in short.
    const KNOWN: [(Self, &str, &str); 8] = [
        (Self::Deployment, "Deployment", "deploy"),
        (Self::StatefulSet, "StatefulSet", "sts"),
        (Self::DaemonSet, "DaemonSet", "ds"),
        (Self::ReplicaSet, "ReplicaSet", "rs"),
        (Self::CronJob, "CronJob", "cj"),
        (Self::Job, "Job", "jobs"),
        (Self::Pod, "Pod", "po"),
        (Self::Rollout, "Rollout", "ro"),
    ];

    /// Recognises a known kind in any case. `None` if no kind could have that name.
    pub fn named(name: &str) -> Option<Self> {
        let is_meant = |known: &str| known.eq_ignore_ascii_case(name);
        let known = Self::KNOWN.into_iter().find(|(_, full, short)| is_meant(full) || is_meant(short));
        let is_name = name.starts_with(char::is_alphabetic) && name.chars().all(|c| c.is_ascii_alphanumeric());
        known.map(|(kind, ..)| kind).or_else(|| is_name.then(|| Self::Custom(name.into())))
    }

    /// As a manifest spells it.
    pub fn name(&self) -> &str {
        match self {
            Self::Custom(name) => name,
            known => Self::KNOWN.iter().find(|(kind, ..)| kind == known).map_or("", |(_, name, _)| name),
        }
    }

    /// The `apiVersion` of a kind whose pod template Skerry can patch.
    pub fn api_version(&self) -> Option<&'static str> {
        match self {
            Self::Deployment | Self::StatefulSet | Self::DaemonSet => Some("apps/v1"),
            Self::CronJob => Some("batch/v1"),
            Self::Rollout => Some("argoproj.io/v1alpha1"),
            Self::ReplicaSet | Self::Job | Self::Pod | Self::Custom(_) => None,
        }
    }
}

/// As in a container's path, and as kubectl takes it.
impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Custom(name) => f.write_str(name),
            known => f.write_str(&known.name().to_ascii_lowercase()),
        }
    }
}

impl Serialize for Kind {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

/// The kind, where the name shows it, and the name of a pod's workload. `None` if no controller named the pod.
pub(crate) fn owner_of_pod(pod: &str) -> Option<(Option<Kind>, &str)> {
    match pod.rsplit_once('-').filter(|(owner, _)| !owner.is_empty())? {
        (owner, suffix) if suffix.len() == 5 && is_generated(suffix) => {
            // A DaemonSet's pods and a Job's are named alike.
            Some(parent_of(owner).map_or((None, owner), |(kind, parent)| (Some(kind), parent)))
        }
        (owner, ordinal) => ordinal.parse::<u16>().ok().map(|_| (Some(Kind::StatefulSet), owner)),
    }
}

/// A CronJob names its Jobs for the minute since 1970, and a Deployment its ReplicaSets for a hash.
pub fn parent_of(name: &str) -> Option<(Kind, &str)> {
    let (parent, suffix) = name.rsplit_once('-')?;
    match suffix.len() {
        8 if suffix.starts_with(['2', '3']) && suffix.parse::<u32>().is_ok() => Some((Kind::CronJob, parent)),
        6..=10 if is_generated(suffix) => Some((Kind::Deployment, parent)),
        _ => None,
    }
}

fn is_generated(suffix: &str) -> bool {
    suffix.chars().all(|c| GENERATED.contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pods_name_gives_its_workload() {
        for (pod, owner) in [
            ("web-api-7d9f8b6c5d-x2k4p", Some((Some(Kind::Deployment), "web-api"))),
            ("db-12", Some((Some(Kind::StatefulSet), "db"))),
            ("backup-28934520-q7wzt", Some((Some(Kind::CronJob), "backup"))),
            ("node-exporter-x2k4p", Some((None, "node-exporter"))),
            ("debug-shell", None),
        ] {
            assert_eq!(owner_of_pod(pod), owner);
        }
    }
}
