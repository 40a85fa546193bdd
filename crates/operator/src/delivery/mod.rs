//! Puts objects in the fleet's clusters, keeps them there, and takes them away again. Bundles and apps share it.
//!
//! Each object is annotated with its owner, and each cluster holds the list of what an owner has put there. Nothing without
//! that annotation is ever changed or deleted.

mod apply;
pub mod health;
mod inventory;
mod prune;
pub mod target;

pub use apply::Delivery;
pub use target::Target;
