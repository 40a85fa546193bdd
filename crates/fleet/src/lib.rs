//! Decisions about hosts and clusters, free of clients and I/O.

pub mod allocation;
pub mod plan;
pub mod sites;
pub mod switches;
pub mod window;
