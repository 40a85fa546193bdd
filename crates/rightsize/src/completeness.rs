//! Whether an answer of Prometheus's query API holds all that was asked for.

use serde::Deserialize;

/// Warnings that say nothing is missing: PromQL's own remarks, and Thanos's on a time that no store covers.
const HARMLESS: [&str; 3] = ["PromQL info", "PromQL warning", "No StoreAPIs matched"];

/// Thanos and remote reads report a store that failed as a warning on a successful answer, and VictoriaMetrics as a flag.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Completeness {
    warnings: Option<Vec<String>>,
    #[serde(default)]
    is_partial: bool,
}

impl Completeness {
    /// What the server says is missing.
    pub fn gap(self) -> Option<String> {
        let warning = self.warnings.into_iter().flatten().find(|it| !HARMLESS.iter().any(|known| it.contains(known)));
        warning.or_else(|| self.is_partial.then(|| "some of its storage nodes did not answer".into()))
    }
}
