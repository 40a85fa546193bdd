//! What the two reconcilers share.

use k8s_openapi::api::apps::v1::{DaemonSet, Deployment, StatefulSet};
use k8s_openapi::api::core::v1::Node;
use kube::Client;
use kube::core::PartialObjectMeta;
use skerry_api::autoscaling::AlamedaScaler;
use skerry_api::federatorai::AlamedaService;
use skerry_reconcile::{Cache, Error, Result};

pub struct Context {
    pub client: Client,
    /// The operator's own image.
    pub image: String,
    pub services: Cache<AlamedaService>,
    pub scalers: Cache<AlamedaScaler>,
    pub nodes: Cache<PartialObjectMeta<Node>>,
    /// The Deployments that services run.
    pub installed: Cache<Deployment>,
    pub deployments: Cache<PartialObjectMeta<Deployment>>,
    pub stateful_sets: Cache<PartialObjectMeta<StatefulSet>>,
    pub daemon_sets: Cache<PartialObjectMeta<DaemonSet>>,
}

impl Context {
    pub fn require_nodes(&self) -> Result<()> {
        if self.nodes.count() == 0 {
            let remedy = "apply it to a cluster that Skerry built, with `skerry --cluster NAME apply`";
            return Err(Error::stalled(
                "NoNodes",
                format!("this cluster has no nodes, and so no pods to size; {remedy}"),
            ));
        }
        Ok(())
    }
}
