//! `skerry.dev/v1`: Host and Cluster, the kinds that do all the provisioning, and OSImage.

mod address_pools;
mod booking;
mod cluster;
mod cluster_rules;
mod host;
mod hypervisor;
mod maintenance;
mod membership;
mod node_options;
mod options;
mod os_image;
mod placement;
mod power_switch;
mod ranges;
mod scale_down;
mod software;
mod upkeep;
mod vm;

pub use address_pools::AddressPools;
pub use booking::{Booked, Booking};
pub use cluster::*;
pub use cluster_rules::{MAX_POOL_SIZE, check_subject_name};
pub use host::*;
pub use hypervisor::*;
pub use maintenance::Maintenance;
pub use membership::*;
pub use node_options::*;
pub use options::*;
pub use os_image::*;
pub use placement::*;
pub use power_switch::*;
pub use ranges::*;
pub use scale_down::{Grace, ScaleDown};
pub use software::*;
pub use upkeep::*;
pub use vm::*;
