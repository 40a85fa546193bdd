//! MLSysOpsDatacenter, which says what machines form a site and where it is.

use std::collections::BTreeMap;

use kube::{CustomResource, ResourceExt};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::{Condition, conditioned};
use crate::field::FieldErrors;
use crate::keys::label;
use crate::names::to_label_value;
use crate::skerry::Point;

/// A site: the machines that form it, and where it is.
#[derive(CustomResource, Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(
    group = "mlsysops.eu",
    version = "v1",
    kind = "MLSysOpsDatacenter",
    plural = "mlsysopsdatacenters",
    shortname = "mlsdatacenter",
    namespaced,
    no_spec,
    status = "DatacenterStatus",
    category = "skerry",
    doc = "A site: the machines that form it, and where it is.",
    printcolumn = r#"{"name":"Site","type":"string","jsonPath":".datacenter_id"}"#,
    printcolumn = r#"{"name":"Layer","type":"string","jsonPath":".continuum"}"#,
    printcolumn = r#"{"name":"Members","type":"integer","jsonPath":".status.found"}"#,
    printcolumn = r#"{"name":"Free","type":"integer","jsonPath":".status.free"}"#
)]
pub struct Datacenter {
    /// The site's name, by which a WorkloadCluster's zone and a slice's deploymentdomain select it.
    pub datacenter_id: String,
    /// The cluster that the site belongs to. A Cluster of that name prefers this site's hosts.
    pub cluster_id: String,
    /// The layer of the cloud-to-edge continuum.
    pub continuum: Layer,
    /// The members, by the names of their Hosts, or of Nodes of the cluster that the operator runs in.
    pub nodes: Vec<String>,
    /// The continent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["europe", "asia", "africa", "australia", "north_america", "south_america", "antarctica"]))]
    pub continent: Option<String>,
    /// The country; Greece is el. For others, use region.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["el", "it", "fr", "nl", "ie", "pt", "dk", "il"]))]
    pub country: Option<String>,
    /// The city; render and rende are the same. For others, use locality.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = [
        "volos", "athens", "render", "rende", "milan", "lille", "delft", "dublin", "aveiro", "porto", "aarhus", "jerusalem"
    ]))]
    pub city: Option<String>,
    /// Any region, as free text. It becomes the members' topology.kubernetes.io/region. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub region: Option<String>,
    /// Any town, as free text, where city is not set. Added by Skerry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub locality: Option<String>,
    /// [longitude, latitude], which an altitude may follow.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<Vec<f64>>,
    /// Who runs the machines.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(extend("enum" = ["private", "aws", "microsoft_azure", "gcp"]))]
    pub cloud_provider: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Layer {
    Cloud,
    EdgeInfrastructure,
    Edge,
    FarEdge,
}

impl Layer {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Cloud => "cloud",
            Self::EdgeInfrastructure => "edge_infrastructure",
            Self::Edge => "edge",
            Self::FarEdge => "far_edge",
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct DatacenterStatus {
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready means that every member is known and carries the site's labels.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// Members that are known.
    pub found: u32,
    /// Members that are not.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub missing: Vec<String>,
    /// Members that answer.
    pub reachable: u32,
    /// Hosts that no cluster holds.
    pub free: u32,
    /// Hosts that a cluster holds.
    pub claimed: u32,
    /// The members' CPUs together.
    pub cpus: u64,
    /// The members' memory together.
    pub memory_bytes: u64,
    /// The clusters that run here, as namespace/name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<String>,
}

conditioned!(MLSysOpsDatacenter);

/// A valid datacenter.
#[derive(Clone, Debug, PartialEq)]
pub struct Site {
    /// See [`MLSysOpsDatacenter::key`].
    pub key: String,
    /// `datacenter_id` as a label value.
    pub id: String,
    pub cluster: String,
    pub members: Vec<String>,
    pub location: Option<Point>,
    /// What its members are labelled with.
    pub labels: BTreeMap<String, String>,
}

impl MLSysOpsDatacenter {
    /// Its `namespace/name`, which no edit changes.
    pub fn key(&self) -> String {
        format!("{}/{}", self.namespace().unwrap_or_default(), self.name_any())
    }

    pub fn parse(&self) -> Result<Site, FieldErrors> {
        let site = &self.spec;
        let mut errors = FieldErrors::default();
        if site.datacenter_id.trim().is_empty() {
            errors.push("datacenter_id", "is empty; give the site a name");
        }
        let location = site.location.as_deref().and_then(|numbers| errors.check("location", Point::parse(numbers)));
        let city = site.city.as_deref().map(|city| if city == "render" { "rende" } else { city });
        let labels = [
            (label::SITE, Some(site.datacenter_id.as_str())),
            (label::ZONE, Some(&site.datacenter_id)),
            (label::REGION, site.region.as_deref()),
            (label::LAYER, Some(site.continuum.as_str())),
            (label::CONTINENT, site.continent.as_deref()),
            (label::COUNTRY, site.country.as_deref()),
            (label::CITY, city.or(site.locality.as_deref())),
            (label::PROVIDER, site.cloud_provider.as_deref()),
        ];
        let mut members = site.nodes.clone();
        members.sort();
        members.dedup();
        errors.or(Site {
            key: self.key(),
            id: to_label_value(&site.datacenter_id),
            cluster: site.cluster_id.clone(),
            members,
            location,
            labels: labels.into_iter().filter_map(|(key, value)| Some((key.into(), to_label_value(value?)))).collect(),
        })
    }
}
