//! Where an app runs. It is an annotation, since a restore drops status, and is written before anything is sent.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use skerry_api::keys::{self, annotation};
use skerry_api::mlsysops::MLSysOpsApp;

/// The clusters that may hold something of the app's, by id.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ledger(pub BTreeMap<String, Placed>);

/// One copy.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Placed {
    /// Why its cluster was chosen.
    pub why: String,
    /// That of the app when its nodes were last chosen.
    pub revision: String,
    /// Whether it goes once enough other copies are Ready.
    #[serde(default, rename = "leaving", skip_serializing_if = "std::ops::Not::not")]
    pub is_leaving: bool,
    pub components: BTreeMap<String, Spot>,
    /// The sites, as `namespace/name`, of those of its cluster's nodes that carry no site's labels.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub sites: BTreeSet<String>,
}

/// Where one component may run. It is kept for as long as it will do, since any change replaces the pods.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Spot {
    pub nodes: Vec<String>,
    /// Since when a goal has been missed, if that can move it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub missed_since: Option<Timestamp>,
    /// The nodes that it has left for missing a goal there.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left: Vec<String>,
}

#[derive(Serialize, Deserialize)]
enum Versioned {
    #[serde(rename = "v1")]
    V1(Ledger),
}

impl Ledger {
    pub fn of(app: &MLSysOpsApp) -> Result<Self, String> {
        let Some(text) = keys::annotation_of(app, annotation::PLACEMENT) else { return Ok(Self::default()) };
        let remedy = "upgrade Skerry if a newer release wrote it";
        let unreadable = |_| format!("its annotation {} is unreadable; {remedy}", annotation::PLACEMENT);
        serde_json::from_str(text).map(|Versioned::V1(ledger)| ledger).map_err(unreadable)
    }

    pub fn to_annotation(&self) -> Option<String> {
        (!self.0.is_empty()).then(|| serde_json::json!(Versioned::V1(self.clone())).to_string())
    }
}
