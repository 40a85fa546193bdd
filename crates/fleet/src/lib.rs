//! Decisions about hosts and clusters, free of clients and I/O.

pub mod allocation;
pub mod quorum;
pub mod repair;
pub mod sites;
pub mod succession;
pub mod window;
