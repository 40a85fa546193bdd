//! MLSysOpsCluster and MLSysOpsContinuum: the ids of clusters, and the clusters that apps may use.

use super::declare::{record, records};
use crate::condition::{Condition, conditioned};

record! {
    /// A cluster_id for the Cluster or AttachedCluster of its name.
    #[derive(kube::CustomResource)]
    #[kube(
        group = "mlsysops.eu",
        version = "v1",
        kind = "MLSysOpsCluster",
        plural = "mlsysopsclusters",
        shortname = "mlscluster",
        namespaced,
        no_spec,
        status = "MemberStatus",
        category = "skerry",
        doc = "A cluster_id for the Cluster or AttachedCluster of its name.",
        printcolumn = r#"{"name":"Id","type":"string","jsonPath":".cluster_id"}"#
    )]
    ClusterDescription {
        required "The id by which apps, nodes and continuums name the cluster." cluster_id: String,
        required "The nodes that it should have. Status lists those found and those missing." nodes: Vec<String>,
        "The cluster, as skerry --cluster takes it. The default is metadata.name. Added by Skerry." name: Option<String>,
        "The site of those of its nodes that are in no other." datacenter_id: Option<String>,
    }
}

record! {
    /// The clusters that the apps in its namespace may use.
    #[derive(kube::CustomResource)]
    #[kube(
        group = "mlsysops.eu",
        version = "v1",
        kind = "MLSysOpsContinuum",
        plural = "mlsysopscontinuums",
        shortname = "mlscontinuum",
        namespaced,
        no_spec,
        status = "MemberStatus",
        category = "skerry",
        doc = "The clusters that the apps in its namespace may use.",
        printcolumn = r#"{"name":"Id","type":"string","jsonPath":".continuum_id"}"#
    )]
    Continuum {
        required "Its name in messages." continuum_id: String,
        required "The clusters, each by its cluster_id or its name." clusters: Vec<String>,
    }
}

records! {
    #[serde(rename_all = "camelCase")]
    MemberStatus {
        "The generation that this status describes." observed_generation: Option<i64>,
        "Ready means that all that it names has been found." conditions: Vec<Condition>,
        "The nodes or clusters that it names and that exist." found: Vec<String>,
        "Those that do not." missing: Vec<String>,
    }
}

conditioned!(MLSysOpsCluster, MLSysOpsContinuum);

impl MLSysOpsCluster {
    /// The name of the cluster that it describes.
    pub fn subject(&self) -> &str {
        self.spec.name.as_deref().or(self.metadata.name.as_deref()).unwrap_or_default()
    }
}
