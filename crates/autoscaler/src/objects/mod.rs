//! What planning needs of each kind. Ten thousand whole pods would not fit the memory that the operator has.

mod budget;
mod constraints;
mod disruption;
mod node;
mod pod;
mod recommendation;
mod requests;
mod volume;
mod workload;

pub use budget::Budget;
pub use disruption::{Disruption, OptOut};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::OwnerReference;
use kube::api::ObjectMeta;
pub use node::Node;
pub use pod::{Pod, PodReader, Shape};
pub use recommendation::{Advice, Recommendation};
pub use requests::larger;
pub use volume::{Binding, Claim, Class, Volume};
pub use workload::{DaemonSet, Replicator};

fn controller(metadata: &ObjectMeta) -> Option<&OwnerReference> {
    metadata.owner_references.iter().flatten().find(|owner| owner.controller == Some(true))
}
