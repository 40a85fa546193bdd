//! Bundle: manifests for every cluster that a selector matches.

use std::collections::BTreeMap;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use kube::CustomResource;
use kube::core::Selector;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::condition::{Condition, conditioned};
use crate::field::FieldErrors;
use crate::keys::{self, annotation, label};
use crate::names;

const DEFAULT_BATCH_SIZE: u32 = 3;

/// Manifests for every cluster that a selector matches.
#[derive(CustomResource, Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[kube(group = "skerry.dev", version = "v1", kind = "Bundle", namespaced, status = "BundleStatus")]
#[kube(category = "skerry", derive = "PartialEq", doc = "Manifests for every cluster that a selector matches.")]
#[kube(printcolumn(name = "Clusters", type_ = "integer", json_path = ".status.matched"))]
#[kube(printcolumn(name = "Healthy", type_ = "integer", json_path = ".status.healthy"))]
#[serde(rename_all = "camelCase")]
pub struct BundleSpec {
    /// Sees a cluster's own labels, its name as skerry.dev/cluster, and the labels of its sites. {} matches all.
    pub cluster_selector: LabelSelector,
    /// Where the objects are. Each key of each is YAML or JSON.
    #[schemars(length(max = 64))]
    pub manifests: Vec<ManifestSource>,
    /// How many clusters get a change together, once one has had it and is healthy; 3 if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100))]
    pub batch_size: Option<u32>,
    /// Also matches the clusters of slices, whose tenants can then read all that is in the manifests.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub include_slices: bool,
}

/// It has either configMap or secret, in the Bundle's namespace.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ManifestSource {
    /// The name of a ConfigMap.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<String>,
    /// The name of a Secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct BundleStatus {
    /// The generation that this status describes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub observed_generation: Option<i64>,
    /// Ready means that every cluster that it matches has the present manifests, and that they are healthy there.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub conditions: Vec<Condition>,
    /// Changes with the manifests.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// How many clusters it matches.
    pub matched: u32,
    /// On how many of them the present manifests are healthy.
    pub healthy: u32,
    /// Up to 100 clusters, those that are not healthy first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub clusters: Vec<BundleCluster>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BundleCluster {
    /// As `skerry --cluster` takes it.
    pub name: String,
    /// Ready, or else why not, in one word.
    pub reason: String,
    /// The same in full.
    pub message: String,
}

conditioned!(Bundle);

impl BundleSpec {
    pub fn batch_size(&self) -> usize {
        self.batch_size.unwrap_or(DEFAULT_BATCH_SIZE) as usize
    }

    pub fn selects_by_site(&self) -> bool {
        let LabelSelector { match_labels, match_expressions } = &self.cluster_selector;
        let mut keys = match_labels
            .iter()
            .flatten()
            .map(|(key, _)| key)
            .chain(match_expressions.iter().flatten().map(|it| &it.key));
        keys.any(|key| label::OF_SITE.contains(&key.as_str()))
    }

    /// Checks what the schema cannot.
    pub fn parse(&self) -> Result<Selector, FieldErrors> {
        let mut errors = FieldErrors::default();
        for (index, source) in self.manifests.iter().enumerate() {
            let path = format!("spec.manifests[{index}]");
            match (&source.config_map, &source.secret) {
                (Some(name), None) | (None, Some(name)) if names::is_dns_subdomain(name) => {}
                (Some(name), None) | (None, Some(name)) => errors.push(path, format!("{name:?} is no object's name")),
                _ => errors.push(path, "needs exactly one of configMap and secret"),
            }
        }
        let selector = errors.check("spec.clusterSelector", Selector::try_from(self.cluster_selector.clone()));
        errors.or_some(selector)
    }
}

/// The clusters that may hold something of a Bundle's, by id. A cluster is noted before anything is sent to it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Deliveries(pub BTreeMap<String, Delivered>);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Delivered {
    /// The last that it was given.
    pub revision: String,
    /// Whether that has been healthy there.
    #[serde(default, rename = "proven", skip_serializing_if = "std::ops::Not::not")]
    pub is_proven: bool,
    /// The ids of its sites when it last matched.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sites: Vec<String>,
}

#[derive(Serialize, Deserialize)]
enum Versioned {
    #[serde(rename = "v1")]
    V1(Deliveries),
}

impl Deliveries {
    pub fn of(bundle: &Bundle) -> Result<Self, String> {
        let Some(text) = keys::annotation_of(bundle, annotation::DELIVERIES) else { return Ok(Self::default()) };
        serde_json::from_str(text).map(|Versioned::V1(deliveries)| deliveries).map_err(|_| {
            format!(
                "its annotation {} is unreadable; upgrade Skerry if a newer release wrote it",
                annotation::DELIVERIES
            )
        })
    }

    pub fn to_annotation(&self) -> Option<String> {
        serde_json::to_string(&Versioned::V1(self.clone())).ok().filter(|_| !self.0.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn version_1_of_the_deliveries_opens_whole_and_a_later_one_is_refused() {
        let read = |text: &str| {
            let mut bundle = Bundle::new("a", BundleSpec::default());
            bundle.metadata.annotations = Some([(annotation::DELIVERIES.into(), text.into())].into());
            Deliveries::of(&bundle)
        };
        let stored = String::from_utf8(skerry_testing::fixture("deliveries-v1.json")).unwrap();
        assert_eq!(read(&stored).unwrap().to_annotation().unwrap(), stored.trim());
        assert!(read(r#"{"v2": {}}"#).is_err());
    }
}
