//! Where an MLSysOpsApp runs and what it becomes there, free of clients and I/O.
//!
//! An app is parsed into a [`Design`]. [`plan`] holds that against each [`Candidate`] cluster, as the [`Directory`] describes
//! it, and gives the next [`Ledger`]. [`render`] makes one copy's objects.

mod design;
mod directory;
mod facts;
mod fit;
pub mod goals;
pub mod ignored;
mod ledger;
mod needs;
mod plan;
pub mod render;
mod survey;
#[cfg(test)]
mod tests;

pub use design::{Design, Part, namespace_of};
pub use directory::{Directory, check_node};
pub use ledger::{Ledger, Placed};
pub use plan::{Course, Plan, is_eligible, plan, removable};
pub use survey::{Candidate, Survey};
