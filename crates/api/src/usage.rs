//! The record of who has held which host, and for how long.
//!
//! A hold begins in the write that claims the host. It is copied into a ConfigMap of Skerry's namespace before the
//! claim is dropped, so at every moment it is on the Host, in the record, or both.

use std::collections::BTreeMap;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::ConfigMap;
use kube::ResourceExt;
use serde::{Deserialize, Serialize};

use crate::keys::{self, SYSTEM_NAMESPACE, annotation, label};
use crate::skerry::{Cluster, Host, Phase};

/// A later format takes another ending.
const ENDING: &str = ".v1.json";
const HOLDER: &str = "holder.v1.json";

/// On a claimed Host.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hold {
    pub since: Timestamp,
    /// A server's CPUs and bytes of memory as they were at first. Its holder is root there, and can hide some later.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub size: Option<(u32, u64)>,
    /// The name of its Cluster's owner, or else of that Cluster.
    pub request: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Holder {
    /// The Cluster's namespace.
    pub tenant: String,
    pub request: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Span {
    pub from: Timestamp,
    pub until: Timestamp,
    pub cpus: u32,
    pub memory_bytes: u64,
}

/// One host's time with one request.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    pub holder: Holder,
    pub host: String,
    pub span: Span,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "the ConfigMap {SYSTEM_NAMESPACE}/{0} is unreadable; restore it, or upgrade Skerry if a newer release wrote it"
)]
pub struct UnreadableRecord(String);

impl Hold {
    pub fn new(cluster: &Cluster, host: &Host, since: Timestamp) -> Self {
        let request = cluster.owner_references().first().map_or_else(|| cluster.name_any(), |owner| owner.name.clone());
        let size = host.facts().map(|facts| (facts.cpus, facts.memory_bytes));
        Self { since: since.round(jiff::Unit::Second).unwrap_or(since), size, request }
    }

    pub fn of(host: &Host) -> Option<Self> {
        serde_json::from_str(keys::annotation_of(host, annotation::HOLD)?).ok()
    }

    pub fn to_annotation(&self) -> String {
        serde_json::json!(self).to_string()
    }
}

impl Entry {
    /// A host's hold up to `now`, or to when its cluster was done with it. A server's provisional claim is none, and
    /// that of a host which is clean is in the record already.
    pub fn of(host: &Host, now: Timestamp) -> Option<Self> {
        let (Hold { since, size, request }, membership) = (Hold::of(host)?, host.membership());
        let until = match membership.phase {
            Phase::Reserved if host.vm().is_none() => None?,
            Phase::Released => None?,
            Phase::Releasing => membership.since.unwrap_or(now),
            _ => now,
        };
        let of_vm = host.vm().map(|vm| (vm.size.cpus, vm.size.memory_bytes));
        let (cpus, memory_bytes) = of_vm.or(size).unwrap_or_default();
        Some(Self {
            holder: Holder { tenant: host.claim()?.namespace.clone(), request },
            host: host.name_any(),
            span: Span { from: since, until: until.max(since), cpus, memory_bytes },
        })
    }

    /// The same however often the hold is recorded.
    pub fn key(&self) -> String {
        format!("{}.{}{ENDING}", self.host, self.span.from.as_second())
    }

    /// What to merge into the record. One ConfigMap has the holds that one Cluster began on one day.
    pub fn to_config_map(&self, cluster_id: &str) -> ConfigMap {
        let data = [(HOLDER.into(), serde_json::json!(self.holder)), (self.key(), serde_json::json!(self.span))];
        let data = BTreeMap::from(data.map(|(key, value)| (key, value.to_string())));
        let mut part = ConfigMap { data: Some(data), ..Default::default() };
        part.metadata.name = Some(format!("usage-{}-{cluster_id}", self.span.from.strftime("%F")));
        part.metadata.namespace = Some(SYSTEM_NAMESPACE.into());
        part.labels_mut().insert(label::USAGE.into(), "true".into());
        part
    }

    pub fn read(part: &ConfigMap) -> Result<Vec<Self>, UnreadableRecord> {
        let entries = || {
            let data = part.data.as_ref()?;
            let holder: Holder = serde_json::from_str(data.get(HOLDER)?).ok()?;
            let entry = |(key, text): (&String, &String)| {
                let (host, _) = key.strip_suffix(ENDING)?.rsplit_once('.')?;
                Some(Self { holder: holder.clone(), host: host.into(), span: serde_json::from_str(text).ok()? })
            };
            data.iter().filter(|(key, _)| *key != HOLDER).map(entry).collect::<Option<Vec<_>>>()
        };
        entries().ok_or_else(|| UnreadableRecord(part.name_any()))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{from_slice, from_value, json};

    use super::*;

    #[test]
    fn a_hold_ends_when_its_cluster_is_done_and_is_recorded_as_version_1_was() {
        let annotations = json!({
            annotation::HOLD: r#"{"since":"2027-01-04T09:00:00Z","request":"lab"}"#,
            annotation::MEMBERSHIP: r#"{"v2":{"phase":"Releasing","since":"2027-01-04T11:00:00Z"}}"#,
        });
        let vm = json!({
            "id": "", "hypervisor": "h", "image": "", "imageSha256": "", "cpus": 2, "memoryBytes": 4096, "diskBytes": 1,
            "interfaces": [],
        });
        let claim = json!({"namespace": "ada", "name": "lab-east", "id": "1f", "pool": "p"});
        let spec = json!({"address": "", "vm": vm, "claimRef": claim});
        let host =
            from_value(json!({"metadata": {"name": "a.lab", "annotations": annotations}, "spec": spec})).unwrap();
        let entry = Entry::of(&host, Timestamp::MAX).unwrap();

        let mut stored: ConfigMap = from_slice(&skerry_testing::fixture("usage-v1.json")).unwrap();
        assert_eq!(entry.to_config_map("1f"), stored);
        assert_eq!(Entry::read(&stored).unwrap(), [entry]);
        stored.data.get_or_insert_default().insert("b.1.v2.json".into(), "{}".into());
        assert!(Entry::read(&stored).is_err());
    }

    #[test]
    fn a_server_counts_with_the_size_that_it_had_when_it_was_claimed() {
        let facts = json!({
            "hostname": "", "machineId": "", "os": "", "kernel": "", "architecture": "amd64", "cpus": 8, "memoryBytes": 9,
            "cgroupVersion": 2, "swap": false, "sudo": false, "nodeAddress": "192.0.2.1", "networks": [],
        });
        let mut host = json!({
            "metadata": {"annotations": {annotation::MEMBERSHIP: r#"{"v2":{"phase":"Active"}}"#}}, "status": {"facts": facts},
            "spec": {"address": "", "claimRef": {"namespace": "ada", "name": "lab", "id": "1f", "pool": "p"}},
        });
        let hold =
            Hold::new(&Cluster::new("lab", Default::default()), &from_value(host.clone()).unwrap(), Timestamp::MIN);
        host["metadata"]["annotations"][annotation::HOLD] = json!(hold.to_annotation());
        host["status"]["facts"]["cpus"] = json!(1);
        assert_eq!(Entry::of(&from_value(host).unwrap(), Timestamp::MAX).unwrap().span.cpus, 8);
    }
}
