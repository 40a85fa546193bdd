//! `mlsysops.eu/v1`: sites, the nodes and clusters in them, and the apps that are placed there.
//!
//! Fields sit at the top level, with no `spec`.

mod app;
mod app_status;
mod container;
mod datacenter;
mod declare;
mod equipment;
mod membership;
mod node;
mod sensors;

pub use app::*;
pub use app_status::*;
pub use container::*;
pub use datacenter::*;
pub use equipment::*;
pub use membership::*;
pub use node::*;
pub use sensors::*;
