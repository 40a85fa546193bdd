//! A Cluster as the rest of the operator reads it: its valid spec, its record and its hosts.

mod blueprint;
mod design;
pub mod group;
mod kubernetes;
pub mod lease;
pub mod member;
mod packaged;
pub mod peers;
mod record;
mod scope;
pub mod sources;
pub mod state;

pub use blueprint::Blueprint;
pub use design::Design;
pub use member::Member;
pub use record::{Built, Record};
pub use scope::Scope;
