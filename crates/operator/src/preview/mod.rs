//! What the operator would do with some objects, worked out by the very functions that would do it.

mod offline;
mod plan;
mod running;
mod world;

pub use offline::{is_read_offline, offline};
pub use plan::{ClusterPlan, Plan, PoolPlan};
pub use skerry_fleet::plan::{Action, Severity, Step};
pub use world::{World, read_catalogue};
