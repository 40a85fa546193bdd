//! What the power kinds' reconcilers share.

use k8s_openapi::api::core::v1::Node;
use skerry_api::power::{PowerConfig, PowerNode, PowerProfile};
use skerry_reconcile::Cache;

pub struct Context {
    /// Where power objects take effect.
    pub namespace: String,
    pub nodes: Cache<Node>,
    pub reports: Cache<PowerNode>,
    pub configs: Cache<PowerConfig>,
    pub profiles: Cache<PowerProfile>,
}
