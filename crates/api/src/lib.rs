//! Resource types and their field rules, one module per API group.
#![allow(clippy::duplicated_attributes, reason = "Clippy takes two printer columns of one type for a repetition")]

pub mod amounts;
pub mod autoscaling;
pub mod condition;
mod controller;
mod crds;
pub mod duration;
pub mod federatorai;
pub mod field;
pub mod keys;
pub mod limits;
pub mod manifests;
pub mod mlsysops;
pub mod names;
pub mod patterns;
pub mod power;
pub mod schema;
pub mod skerry;
pub mod swn;
pub mod tna;
pub mod typos;
pub mod usage;
pub mod volumes;
pub mod wording;

pub use controller::Controller;
pub use crds::crds;
