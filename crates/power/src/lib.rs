//! Tunes each CPU's frequency and idle states to what runs on it, and measures the energy used.
//!
//! One reconcile is [`Machine::read`], then [`plan`], which is pure and yields the whole node's wanted state, then
//! [`Tuner::apply`], which writes the difference. Nothing depends on what earlier reconciles saw, apart from the
//! [`Journal`] of original values.

pub mod claim;
mod cpu_set;
pub mod energy;
mod finding;
mod frequency;
mod machine;
mod objects;
mod plan;
pub mod profile;
mod rules;
pub mod schedule;
pub mod simulated;
pub mod sysfs;
mod tune;

pub use cpu_set::{Cpu, CpuSet};
pub use finding::{Findings, ObjectRef};
pub use frequency::{Kilohertz, Range};
pub use machine::{IdleState, Machine, Policy, Scaling, UncoreDomain};
pub use objects::{Labels, Node, Objects, PowerObject};
pub use plan::{Plan, Pool, Role, Wanted, plan};
pub use rules::Checked;
pub use skerry_api::power::STATE_DIR;
pub use tune::{Applied, Change, Failure, Journal, JournalError, JournalFile, Store, Target, Tuner, Write, changes};
