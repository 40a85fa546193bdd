//! The operator's work inside a built cluster, through that cluster's own API.

pub mod api;
pub mod connection;
pub mod drain;
pub mod lost_volumes;
pub mod nodes;
pub mod probe;
pub mod volumes;
