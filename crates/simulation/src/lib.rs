//! Simulated hosts behind the SSH interface, for tests and benchmarks. The binary holds none of this.
//!
//! The operator and its management cluster are real. A [`World`] stands in for the rest: it models what each of the
//! operator's scripts does to a machine, etcd's members, and the part of a built cluster's API that the operator uses.
//! No script is run, and no binary is transferred. What must never happen to a host is noted as a violation.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod autoscaler;
mod cluster_api;
mod etcd;
mod fuse;
mod hypervisor;
mod listener;
mod machine;
pub mod objects;
pub mod relay;
mod rig;
mod script;
mod state;
pub mod tap;
mod world;

pub use hypervisor::VM_SUBNET;
pub use machine::{Condition, Mishap};
pub use rig::{Rig, client, operate};
pub use state::Outcome;
pub use world::World;
