//! What the management cluster puts in other clusters: Bundles and apps.

use serde::Serialize;
use skerry_api::mlsysops::{AppCopy, GoalStatus, MLSysOpsApp, Rejection};
use skerry_api::skerry::{Bundle, BundleCluster};

#[derive(Debug, Serialize)]
pub struct BundleDetails {
    pub revision: Option<String>,
    pub matched: u32,
    pub healthy: u32,
    /// Those that are not healthy come first. Of a large fleet it has only a part.
    pub clusters: Vec<BundleCluster>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct AppDetails {
    pub copies: Vec<AppCopy>,
    pub rejected: Vec<Rejection>,
    pub more_rejected: u32,
    pub goals: Vec<GoalStatus>,
    pub satisfaction: Option<f64>,
}

impl BundleDetails {
    pub(crate) fn of(bundle: &Bundle) -> Self {
        let status = bundle.status.clone().unwrap_or_default();
        Self { revision: status.revision, matched: status.matched, healthy: status.healthy, clusters: status.clusters }
    }
}

impl AppDetails {
    pub(crate) fn of(app: &MLSysOpsApp) -> Self {
        let status = app.status.clone().unwrap_or_default();
        Self {
            copies: status.copies,
            rejected: status.rejected,
            more_rejected: status.more_rejected,
            goals: status.goals,
            satisfaction: status.satisfaction,
        }
    }
}
