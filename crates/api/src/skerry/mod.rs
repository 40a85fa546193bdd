//! `skerry.dev/v1`: Host and Cluster, the kinds that do all the provisioning.

mod address_pools;
mod cluster;
mod cluster_rules;
mod host;
mod maintenance;
mod membership;
mod placement;
mod ranges;
mod scale_down;
mod software;
mod upkeep;

pub use address_pools::AddressPools;
pub use cluster::*;
pub use cluster_rules::{MAX_POOL_SIZE, check_kubelet, check_subject_name};
pub use host::*;
pub use maintenance::Maintenance;
pub use membership::*;
pub use placement::*;
pub use ranges::*;
pub use scale_down::{Grace, ScaleDown};
pub use software::*;
pub use upkeep::*;
