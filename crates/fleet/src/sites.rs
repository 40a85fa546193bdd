//! Which sites take effect, and the labels that each gives its members.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use kube::{Resource, ResourceExt};
use skerry_api::field::FieldErrors;
use skerry_api::keys::{self, annotation, label};
use skerry_api::mlsysops::{MLSysOpsDatacenter, Site};
use skerry_api::names;

/// Why a datacenter has no effect.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Refusal {
    #[error("sites steer placement, so only those in the namespaces {0} take effect; move it there")]
    Untrusted(String),
    #[error(transparent)]
    Invalid(FieldErrors),
    #[error("datacenter_id: the older {0} has this id; choose another")]
    IdTaken(String),
}

/// A site in effect.
#[derive(Clone, Debug, PartialEq)]
pub struct Accepted {
    /// Without the members that it lost.
    pub site: Site,
    /// Each member that an older site keeps, with that site's namespace and name.
    pub lost: Vec<(String, String)>,
}

#[derive(Debug, Default)]
pub struct Sites {
    /// By `namespace/name`.
    verdicts: BTreeMap<String, Result<Accepted, Refusal>>,
    /// From member to `namespace/name`.
    owners: BTreeMap<String, String>,
    /// Members whose labels stay as they are, because their site is paused or its last edit is invalid.
    frozen: BTreeSet<String>,
    /// The sites of trusted namespaces that have no effect until they are edited.
    refused: Vec<Arc<MLSysOpsDatacenter>>,
    /// The members that those list, and their ids. A refused edit may have changed either.
    stranded_members: BTreeSet<String>,
    stranded_ids: BTreeSet<String>,
}

/// The edit that brings one member's labels in line. `None` removes.
#[derive(Debug, PartialEq)]
pub struct Relabel {
    pub labels: BTreeMap<String, Option<String>>,
    /// The new value of [`annotation::SITE_LABELS`].
    pub record: Option<String>,
}

impl Sites {
    pub fn resolve(datacenters: &[Arc<MLSysOpsDatacenter>], trusted: &[String]) -> Self {
        let mut oldest_first: Vec<_> = datacenters.iter().collect();
        // One that is not stored yet, as in a dry run, is the youngest.
        oldest_first
            .sort_by_cached_key(|site| (site.creation_timestamp().is_none(), site.creation_timestamp(), site.key()));
        let (mut sites, mut ids) = (Self::default(), BTreeMap::new());
        for datacenter in oldest_first {
            let verdict = sites.admit(datacenter, trusted, &mut ids);
            if matches!(verdict, Err(Refusal::Invalid(_) | Refusal::IdTaken(_))) {
                sites.refused.push(datacenter.clone());
                sites.stranded_members.extend(datacenter.spec.nodes.iter().cloned());
                sites.stranded_ids.insert(names::to_label_value(&datacenter.spec.datacenter_id));
            }
            sites.verdicts.insert(datacenter.key(), verdict);
        }
        sites.stranded_ids.retain(|id| !ids.contains_key(id));
        sites
    }

    fn admit(
        &mut self,
        datacenter: &MLSysOpsDatacenter,
        trusted: &[String],
        ids: &mut BTreeMap<String, String>,
    ) -> Result<Accepted, Refusal> {
        if !trusted.contains(&datacenter.namespace().unwrap_or_default()) {
            return Err(Refusal::Untrusted(trusted.join(", ")));
        }
        let parsed = datacenter.parse();
        if parsed.is_err() || keys::is_paused(datacenter) {
            self.frozen.extend(datacenter.spec.nodes.iter().filter(|node| !self.owners.contains_key(*node)).cloned());
        }
        let (mut site, this) = (parsed.map_err(Refusal::Invalid)?, datacenter.key());
        let holder = ids.entry(site.id.clone()).or_insert_with(|| this.clone());
        if *holder != this {
            return Err(Refusal::IdTaken(holder.clone()));
        }
        let mut lost = Vec::new();
        site.members.retain(|member| {
            let owner = self.owners.entry(member.clone()).or_insert_with(|| this.clone());
            lost.extend((*owner != this).then(|| (member.clone(), owner.clone())));
            *owner == this
        });
        Ok(Accepted { site, lost })
    }

    pub fn verdict(&self, datacenter: &MLSysOpsDatacenter) -> Option<&Result<Accepted, Refusal>> {
        self.verdicts.get(&datacenter.key())
    }

    pub fn accepted(&self) -> impl Iterator<Item = &Site> {
        self.verdicts.values().flatten().map(|accepted| &accepted.site)
    }

    pub fn refused(&self) -> &[Arc<MLSysOpsDatacenter>] {
        &self.refused
    }

    /// What must change on a Host or Node, if anything. A label that a site no longer gives is put back as it was.
    pub fn relabel(&self, member: &impl Resource) -> Option<Relabel> {
        let name = member.meta().name.as_ref().filter(|name| !self.frozen.contains(*name))?;
        let site = self.owners.get(name).and_then(|owner| self.verdicts.get(owner)?.as_ref().ok());
        let has_stranded_id = keys::label_of(member, label::SITE).is_some_and(|id| self.stranded_ids.contains(id));
        if site.is_none() && (has_stranded_id || self.stranded_members.contains(name)) {
            return None;
        }
        let wanted = site.map(|accepted| accepted.site.labels.clone()).unwrap_or_default();
        let recorded = keys::annotation_of(member, annotation::SITE_LABELS);
        let given = recorded.into_iter().flat_map(|record| record.split(',')).filter(|entry| !entry.is_empty());
        let before = given.map(|entry| entry.split_once('=').map_or((entry, None), |(key, value)| (key, Some(value))));
        let before: BTreeMap<_, _> = before.collect();
        let entry = |key: &String| match before.get(key.as_str()).copied().unwrap_or(keys::label_of(member, key)) {
            Some(value) => format!("{key}={value}"),
            None => key.clone(),
        };
        let record = site.map(|_| wanted.keys().map(entry).collect::<Vec<_>>().join(","));

        // A kubelet can write its own Node's annotations, so the record must not be a way to set other labels.
        let undone = before.iter().filter(|(key, _)| label::OF_SITE.contains(key));
        let undone = undone
            .map(|(key, value)| (key.to_string(), value.filter(|value| names::is_label_value(value)).map(Into::into)));
        let mut labels: BTreeMap<_, _> = undone.collect();
        labels.extend(wanted.into_iter().map(|(key, value)| (key, Some(value))));
        labels.retain(|key, value| keys::label_of(member, key) != value.as_deref());
        (!labels.is_empty() || record.as_deref() != recorded).then_some(Relabel { labels, record })
    }
}

impl Relabel {
    pub fn apply_to(self, member: &mut impl Resource) {
        for (key, value) in self.labels {
            match value {
                Some(value) => member.labels_mut().insert(key, value),
                None => member.labels_mut().remove(&key),
            };
        }
        match self.record {
            Some(record) => member.annotations_mut().insert(annotation::SITE_LABELS.into(), record),
            None => member.annotations_mut().remove(annotation::SITE_LABELS),
        };
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use skerry_api::skerry::Host;

    use super::*;

    fn datacenter(namespace: &str, day: u8, id: &str, nodes: &[&str]) -> MLSysOpsDatacenter {
        let metadata = json!({"namespace": namespace, "name": format!("d{day}"), "creationTimestamp": format!("2026-01-0{day}T00:00:00Z")});
        let object = json!({"metadata": metadata, "datacenter_id": id, "cluster_id": "c", "continuum": "edge", "city": "render", "nodes": nodes});
        serde_json::from_value(object).unwrap()
    }

    fn resolve(datacenters: &[&MLSysOpsDatacenter]) -> Sites {
        let datacenters: Vec<_> = datacenters.iter().map(|datacenter| Arc::new((*datacenter).clone())).collect();
        Sites::resolve(&datacenters, &["default".into()])
    }

    #[test]
    fn the_older_site_keeps_an_id_or_a_member() {
        let (old, same_id) = (datacenter("default", 1, "x", &["a"]), datacenter("default", 2, "x", &["b"]));
        let (same_member, tenant) = (datacenter("default", 3, "y", &["a", "c"]), datacenter("tenant", 4, "z", &["d"]));
        let sites = resolve(&[&tenant, &same_member, &same_id, &old]);
        assert_eq!(sites.verdict(&same_id), Some(&Err(Refusal::IdTaken("default/d1".into()))));
        assert_eq!(sites.verdict(&tenant), Some(&Err(Refusal::Untrusted("default".into()))));
        let newer = sites.verdict(&same_member).unwrap().as_ref().unwrap();
        assert_eq!(
            (&newer.site.members[..], &newer.lost[..]),
            (&["c".into()][..], &[("a".into(), "default/d1".into())][..])
        );
    }

    #[test]
    fn leaving_puts_the_labels_back_as_they_were() {
        let mut host = Host::new("a", Default::default());
        host.labels_mut().insert(label::REGION.into(), "the-users-own".into());
        host.labels_mut().insert(label::ZONE.into(), "the-clouds-own".into());
        let before = host.labels().clone();
        let mut site = datacenter("default", 1, "Rende lab", &["a"]);

        resolve(&[&site]).relabel(&host).unwrap().apply_to(&mut host);
        assert_eq!(host.labels()[label::CITY], "rende");
        assert!(host.labels()[label::ZONE].starts_with("rende-lab-"));
        assert_eq!(resolve(&[&site]).relabel(&host), None);

        site.spec.location = Some(vec![39.3]);
        assert_eq!(resolve(&[&site]).relabel(&host), None, "an invalid edit must leave members alone");

        resolve(&[]).relabel(&host).unwrap().apply_to(&mut host);
        assert_eq!((host.labels(), host.annotations().len()), (&before, 0));
    }

    #[test]
    fn a_refused_edit_takes_no_labels_from_a_member_whatever_else_it_changes() {
        let (older, site) = (datacenter("default", 1, "x", &["b"]), datacenter("default", 2, "y", &["a"]));
        let mut host = Host::new("a", Default::default());
        resolve(&[&older, &site]).relabel(&host).unwrap().apply_to(&mut host);

        let mut without_it = datacenter("default", 2, "y", &[]);
        assert!(resolve(&[&older, &without_it]).relabel(&host).is_some());
        without_it.spec.location = Some(vec![39.3]);
        for edit in [without_it, datacenter("default", 2, "x", &["a"]), datacenter("default", 2, "", &["a"])] {
            let sites = resolve(&[&older, &edit]);
            assert_eq!((sites.relabel(&host), sites.refused().len()), (None, 1), "{:?}", edit.spec);
        }
    }
}
