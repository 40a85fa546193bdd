//! The two kinds of request, as one.

use std::borrow::Cow;

use skerry_api::condition::Conditioned;
use skerry_api::swn::{
    MultiClusterSliceRequest, MultiClusterSliceRequestSpec, RequestState, SliceCluster, SliceRequest, SliceStatus,
};
use skerry_reconcile::Kind;

pub trait Request: Kind + Conditioned {
    /// Its spec, in the form that has a list of clusters.
    fn spec(&self) -> Cow<'_, MultiClusterSliceRequestSpec>;
    /// The path in the request of the cluster at `index`.
    fn path(index: usize) -> String;
    fn cluster_name(&self, entry: &SliceCluster) -> String;
    fn status(&self) -> Option<&SliceStatus>;
    fn state(&self) -> RequestState;
}

impl Request for MultiClusterSliceRequest {
    fn spec(&self) -> Cow<'_, MultiClusterSliceRequestSpec> {
        Cow::Borrowed(&self.spec)
    }

    fn path(index: usize) -> String {
        format!("spec.clusters[{index}]")
    }

    fn cluster_name(&self, entry: &SliceCluster) -> String {
        format!("{}-{}", self.metadata.name.as_deref().unwrap_or_default(), entry.name)
    }

    fn status(&self) -> Option<&SliceStatus> {
        self.status.as_ref()
    }

    fn state(&self) -> RequestState {
        self.spec.status
    }
}

impl Request for SliceRequest {
    fn spec(&self) -> Cow<'_, MultiClusterSliceRequestSpec> {
        let spec = self.spec.clone();
        let cluster = SliceCluster {
            name: skerry_api::names::to_dns_label(self.metadata.name.as_deref().unwrap_or_default()),
            deployment_domain: spec.deployment_domain,
            infrastructure: spec.infrastructure,
            kubernetes: spec.kubernetes,
            applications: spec.applications,
        };
        Cow::Owned(MultiClusterSliceRequestSpec {
            name: spec.name,
            start: spec.start,
            duration: spec.duration,
            user_namespace: spec.user_namespace,
            deployment_strategy: spec.deployment_strategy,
            credentials: spec.credentials,
            multiclustering: None,
            updating: spec.updating,
            clusters: vec![cluster],
            status: spec.status,
        })
    }

    fn path(_: usize) -> String {
        "spec".into()
    }

    fn cluster_name(&self, _: &SliceCluster) -> String {
        self.metadata.name.clone().unwrap_or_default()
    }

    fn status(&self) -> Option<&SliceStatus> {
        self.status.as_ref()
    }

    fn state(&self) -> RequestState {
        self.spec.status
    }
}
