//! The management state as one file, and bringing it back in another management cluster.
//!
//! A backup may be older than what runs. So a restore drops every order to erase something, and leaves each Cluster
//! held until the operator has compared it with its machines.

mod contents;
mod error;
mod file;
mod gather;
mod kinds;
mod plan;
mod restore;
#[cfg(test)]
mod tests;

pub use contents::{Backup, RELEASE};
pub use error::Error;
pub use file::{Damage, MAX_BYTES, looks_like_one};
pub use plan::{Leases, Note, Plan};
pub use restore::Tally;
