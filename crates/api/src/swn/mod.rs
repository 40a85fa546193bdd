//! `swn.uom.gr/v1`: the kinds of ClusterSlice.

mod application;
mod cluster;
mod compute_resource;
mod request;

pub use application::{Application, ApplicationName};
pub use cluster::{Infrastructure, Kubernetes, KubernetesType, Masters, NetworkFabric, Nodes, SliceCluster, Workers};
pub use compute_resource::{
    ComputeResource, ComputeResourceSpec, ComputeResourceStatus, Manager, ResourceState, ResourceType, Testbed,
};
pub use request::{
    Approach, Credentials, DeploymentStrategy, MultiClusterSliceRequest, MultiClusterSliceRequestSpec, Multiclustering,
    QueueStatus, RequestState, SliceClusterStatus, SliceRequest, SliceRequestSpec, SliceStatus,
};

crate::condition::conditioned!(ComputeResource, MultiClusterSliceRequest, SliceRequest);
