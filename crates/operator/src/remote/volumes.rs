//! The PersistentVolumes whose data is on one of a cluster's hosts, and nowhere else.

use k8s_openapi::api::core::v1::{ObjectReference, PersistentVolume, Pod};
use kube::api::Patch;
use kube::{Api, ResourceExt};
use serde_json::json;
use skerry_api::keys;
use skerry_api::skerry::{Membership, Phase};
use skerry_api::volumes::{PROVISIONED_BY, PROVISIONER, STATE, VolumeState};
use skerry_reconcile::Result;

use super::api::ClusterApi;
use crate::context::Context;
use crate::model::Member;

/// Of a host's volumes, so many are named.
const NAMED: usize = 10;

pub struct LocalVolume {
    pub node: String,
    pub object: PersistentVolume,
}

impl LocalVolume {
    /// Whatever provisioned it, a local volume is known by an affinity that only one node has. Skerry's own, and those
    /// that it has discarded, are known even when that node is no host of the cluster any longer.
    fn of(object: PersistentVolume, is_host: impl Fn(&str) -> bool) -> Option<Self> {
        let terms = &object.spec.as_ref()?.node_affinity.as_ref()?.required.as_ref()?.node_selector_terms;
        let [term] = &terms[..] else { return None };
        let requirements = term.match_expressions.iter().chain(&term.match_fields).flatten();
        let mut names = requirements
            .filter(|requirement| requirement.operator == "In")
            .filter_map(|requirement| if let Some([name]) = requirement.values.as_deref() { Some(name) } else { None });
        let node = names.find(|name| is_ours(&object) || VolumeState::of(&object).is_some() || is_host(name))?.clone();
        Some(Self { node, object })
    }

    pub fn claim(&self) -> Option<&ObjectReference> {
        self.object.spec.as_ref()?.claim_ref.as_ref()
    }

    fn is_released(&self) -> bool {
        matches!(self.object.status.as_ref().and_then(|status| status.phase.as_deref()), Some("Released" | "Failed"))
    }

    pub fn is_lost(&self) -> bool {
        matches!(VolumeState::of(&self.object), Some(VolumeState::Missing | VolumeState::Discarded))
    }

    /// Whether it is bound, or retained after its claim. One that a user made holds nothing before its first claim.
    fn holds_data(&self) -> bool {
        let policy = self.object.spec.as_ref().and_then(|spec| spec.persistent_volume_reclaim_policy.as_deref());
        let is_bound = self.claim().is_some() && !self.is_released();
        let is_retained = policy != Some("Delete") && (self.claim().is_some() || self.is_provisioned());
        !self.is_lost() && (is_bound || is_retained)
    }

    pub fn is_provisioned(&self) -> bool {
        keys::annotation_of(&self.object, PROVISIONED_BY).is_some()
    }

    /// What its user would delete: its claim, or once that is gone, the volume.
    pub fn title(&self) -> String {
        let claim = self.claim().and_then(|claim| claim.namespace.as_ref().zip(claim.name.as_ref()));
        match claim.map(|(namespace, name)| format!("{namespace}/{name}")) {
            Some(claim) if self.is_released() => format!("{} (retained from {claim})", self.object.name_any()),
            claim => claim.unwrap_or_else(|| self.object.name_any()),
        }
    }

    pub fn is_used_by(&self, pod: &Pod) -> bool {
        let Some(claim) = self.claim().filter(|claim| claim.namespace == pod.metadata.namespace) else { return false };
        let volumes = pod.spec.iter().flat_map(|spec| spec.volumes.iter().flatten());
        volumes
            .filter_map(|volume| volume.persistent_volume_claim.as_ref())
            .any(|used| claim.name.as_ref() == Some(&used.claim_name))
    }

    /// Marks it as gone for good. One that a user made is that user's to delete.
    pub async fn discard(&self, api: &ClusterApi) -> Result<()> {
        if self.is_provisioned() && VolumeState::of(&self.object) != Some(VolumeState::Discarded) {
            let patch = Patch::Merge(json!({"metadata": {"annotations": {STATE: VolumeState::Discarded.as_str()}}}));
            let volumes = Api::<PersistentVolume>::all(api.client());
            match volumes.patch(&self.object.name_any(), &Default::default(), &patch).await {
                Err(kube::Error::Api(status)) if status.is_not_found() => {}
                patched => drop(patched.map_err(|error| api.error(error))?),
            }
        }
        Ok(())
    }
}

pub fn is_ours(volume: &PersistentVolume) -> bool {
    keys::annotation_of(volume, PROVISIONED_BY) == Some(PROVISIONER)
}

pub async fn list(api: &ClusterApi, members: &[Member]) -> Result<Vec<LocalVolume>> {
    let listed = Api::<PersistentVolume>::all(api.client()).list(&Default::default()).await;
    let volumes = listed.map_err(|error| api.error(error))?.into_iter();
    Ok(volumes
        .filter_map(|volume| LocalVolume::of(volume, |name| members.iter().any(|it| it.name() == name)))
        .collect())
}

/// For a node that leaves: those of its volumes that none of `pods` uses any longer.
pub async fn discard_unused(api: &ClusterApi, volumes: &[LocalVolume], node: &str, pods: &[Pod]) -> Result<()> {
    for volume in volumes.iter().filter(|volume| volume.node == node && !pods.iter().any(|pod| volume.is_used_by(pod)))
    {
        volume.discard(api).await?;
    }
    Ok(())
}

/// Names those that hold data on a node.
pub fn summary(node: &str, volumes: &[LocalVolume]) -> Option<String> {
    let there = volumes.iter().filter(|volume| volume.node == node && volume.holds_data());
    let mut titles = Vec::from_iter(there.map(LocalVolume::title));
    titles.sort();
    if titles.len() > NAMED {
        let more = titles.split_off(NAMED).len();
        titles.push(format!("and {more} more"));
    }
    (!titles.is_empty()).then(|| titles.join(", "))
}

/// Keeps them on the Hosts, for the allocator, and for the day when the cluster does not answer.
pub async fn record(context: &Context, members: &[Member], volumes: &[LocalVolume]) -> Result<()> {
    for member in members.iter().filter(|member| member.membership.is_touched() && !member.membership.is_plain) {
        let summary = summary(member.name(), volumes);
        if summary != member.membership.volumes {
            // Repair discards a dead host's PersistentVolumes, and not their data.
            let is_discarding = member.host.is_under_repair() && member.membership.phase == Phase::Draining;
            let note = |membership: &mut Membership| {
                membership.sets_volumes_aside |= is_discarding && membership.volumes.is_some();
                membership.volumes.clone_from(&summary);
            };
            member.update(context, note).await?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value};

    use super::*;

    #[test]
    fn a_host_holds_the_volumes_that_are_bound_or_retained_there_whoever_made_them() {
        let held = |key: &str, nodes: &[&str], phase: &str, policy: &str, annotations: Value| {
            let term = json!({"matchExpressions": [{"key": key, "operator": "In", "values": nodes}]});
            let volume = json!({
                "metadata": {"name": "v", "annotations": annotations},
                "spec": {
                    "claimRef": (phase != "Available").then(|| json!({"namespace": "n", "name": "data"})),
                    "persistentVolumeReclaimPolicy": policy,
                    "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}},
                },
                "status": {"phase": phase},
            });
            let found = LocalVolume::of(from_value(volume).unwrap(), |name| name == "a");
            summary("a", found.as_slice()).unwrap_or_default()
        };
        let (by_name, ours) = ("kubernetes.io/hostname", || json!({PROVISIONED_BY: PROVISIONER}));
        for (key, nodes, phase, policy, annotations, expected) in [
            (by_name, &["a"][..], "Bound", "Delete", ours(), "n/data"),
            (by_name, &["a"], "Pending", "Delete", ours(), "n/data"),
            (by_name, &["a"], "Released", "Retain", ours(), "v (retained from n/data)"),
            (by_name, &["a"], "Available", "Retain", ours(), "v"),
            (by_name, &["a"], "Bound", "Retain", json!({}), "n/data"),
            ("openebs.io/nodename", &["a"], "Bound", "Delete", json!({PROVISIONED_BY: "other"}), "n/data"),
            (by_name, &["a"], "Released", "Delete", ours(), ""),
            (by_name, &["a"], "Available", "Retain", json!({}), ""),
            (by_name, &["a"], "Bound", "Retain", json!({STATE: "missing"}), ""),
            (by_name, &["b"], "Bound", "Delete", ours(), ""),
            (by_name, &["a", "b"], "Bound", "Delete", json!({}), ""),
        ] {
            assert_eq!(held(key, nodes, phase, policy, annotations), expected, "{key} {nodes:?} {phase} {policy}");
        }
    }
}
