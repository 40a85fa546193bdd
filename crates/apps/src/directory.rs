//! What the MLSysOpsNodes, MLSysOpsClusters, MLSysOpsContinuums and sites say of the fleet.

use std::collections::BTreeMap;
use std::sync::Arc;

use skerry_api::field::FieldErrors;
use skerry_api::mlsysops::{
    MLSysOpsCluster, MLSysOpsContinuum, MLSysOpsDatacenter, MLSysOpsNode, MemberStatus, NodeDescription, Site,
};
use skerry_api::names::to_label_value;

use crate::design::gibibytes;
use crate::ledger::Placed;
use crate::survey::Candidate;

/// It is given only the objects of trusted namespaces.
#[derive(Default)]
pub struct Directory {
    /// By the node that they describe, oldest first.
    nodes: BTreeMap<String, Vec<Arc<MLSysOpsNode>>>,
    clusters: Vec<Arc<MLSysOpsCluster>>,
    continuums: Vec<Arc<MLSysOpsContinuum>>,
    sites: Vec<Site>,
    refused_sites: Vec<Arc<MLSysOpsDatacenter>>,
}

/// A description with a fault still counts, without that field: a slip in it must not move an app.
pub fn check_node(node: &MLSysOpsNode) -> Result<(), FieldErrors> {
    let mut errors = FieldErrors::default();
    if let Some(disk) = node.spec.hardware.disk.as_deref().filter(|disk| gibibytes(disk).is_none()) {
        errors.push("hardware.disk", format!("{disk:?} is not a number of GiB"));
    }
    errors.or(())
}

/// Without its namespace.
pub(crate) fn bare(cluster: &str) -> &str {
    cluster.rsplit('/').next().unwrap_or(cluster)
}

impl Directory {
    pub fn new(
        mut descriptions: Vec<Arc<MLSysOpsNode>>,
        clusters: Vec<Arc<MLSysOpsCluster>>,
        continuums: Vec<Arc<MLSysOpsContinuum>>,
        sites: Vec<Site>,
        refused_sites: Vec<Arc<MLSysOpsDatacenter>>,
    ) -> Self {
        descriptions.sort_by_key(|node| node.metadata.creation_timestamp.clone());
        let mut nodes = BTreeMap::<_, Vec<_>>::new();
        descriptions.into_iter().for_each(|node| nodes.entry(node.subject().to_owned()).or_default().push(node));
        Self { nodes, clusters, continuums, sites, refused_sites }
    }

    fn descriptions_of(&self, cluster: &str) -> impl Iterator<Item = &Arc<MLSysOpsCluster>> {
        self.clusters.iter().filter(move |it| Self::is_subject(it, cluster))
    }

    pub fn is_subject(description: &MLSysOpsCluster, cluster: &str) -> bool {
        [cluster, bare(cluster)].contains(&description.subject())
    }

    /// Whether `id` is the cluster's name, with or without its namespace, or a `cluster_id` that it was given.
    pub fn names(&self, id: &str, cluster: &str) -> bool {
        [cluster, bare(cluster)].contains(&id) || self.descriptions_of(cluster).any(|it| it.spec.cluster_id == id)
    }

    /// The continuums of a namespace, if it has some and none of them has the cluster.
    pub(crate) fn excluding(&self, namespace: &str, cluster: &str) -> Option<String> {
        let own = self.continuums.iter().filter(|it| it.metadata.namespace.as_deref() == Some(namespace));
        let is_listed = own.clone().flat_map(|it| &it.spec.clusters).any(|id| self.names(id, cluster));
        let ids = Vec::from_iter(own.map(|it| it.spec.continuum_id.as_str()));
        (!is_listed && !ids.is_empty()).then(|| ids.join(" or "))
    }

    /// One in the app's own namespace comes first, then one that names the cluster, then the oldest.
    pub(crate) fn describe(&self, node: &str, cluster: &str, namespace: &str) -> Option<&NodeDescription> {
        let all = self.nodes.get(node)?.iter();
        let apt = all.filter(|it| it.spec.cluster_id.as_ref().is_none_or(|id| self.names(id, cluster)));
        let best =
            apt.min_by_key(|it| (it.metadata.namespace.as_deref() != Some(namespace), it.spec.cluster_id.is_none()));
        best.map(|it| &it.spec)
    }

    /// The name of an older description that is always taken in place of this one.
    pub fn superseding(&self, node: &MLSysOpsNode) -> Option<&str> {
        let mut all = self.nodes.get(node.subject())?.iter();
        let first = all.find(|it| {
            it.metadata.namespace == node.metadata.namespace && it.spec.cluster_id == node.spec.cluster_id
        })?;
        first.metadata.name.as_deref().filter(|_| first.metadata.name != node.metadata.name)
    }

    pub fn site(&self, datacenter_id: &str) -> Option<&Site> {
        let id = to_label_value(datacenter_id);
        self.sites.iter().find(|site| site.id == id)
    }

    /// For a node that carries no site's labels.
    pub(crate) fn site_of(
        &self,
        node: &str,
        described: Option<&NodeDescription>,
        cluster: &Candidate,
    ) -> Option<&Site> {
        let own = Vec::from_iter(self.sites.iter().filter(|site| self.names(&site.cluster, &cluster.name)));
        let of_cluster = self.descriptions_of(&cluster.name).filter_map(|it| it.spec.datacenter_id.as_deref());
        let mut named = described.and_then(|it| it.datacenter_id.as_deref()).into_iter().chain(of_cluster);
        // A built cluster only prefers the hosts of a site that names it, and may well have others.
        let only = own.first().copied().filter(|_| own.len() == 1 && !cluster.is_built);
        let listing = own.iter().copied().find(|site| site.members.iter().any(|member| member == node));
        listing.or_else(|| named.find_map(|id| self.site(id))).or(only)
    }

    /// Why the sites of a cluster's nodes are not known, so that nothing may be decided by them.
    ///
    /// A refused edit may have changed the very field that linked its site to the cluster, so a copy remembers its sites.
    pub(crate) fn doubt(&self, cluster: &Candidate, copy: Option<&Placed>) -> Option<String> {
        let site = self.refused_sites.iter().find(|site| {
            copy.is_some_and(|copy| copy.sites.contains(&site.key()))
                || !cluster.is_built && self.names(&site.spec.cluster_id, &cluster.name)
        })?;
        Some(format!("its site {} is refused, so its labels are not known; fix that MLSysOpsDatacenter", site.key()))
    }

    /// Sorts what an object lists by whether it exists.
    pub fn members(listed: &[String], exists: impl Fn(&str) -> bool) -> MemberStatus {
        let (found, missing) = listed.iter().cloned().partition(|name| exists(name));
        MemberStatus { found, missing, ..Default::default() }
    }
}
