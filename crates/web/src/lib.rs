//! The dashboard and the HTTP API. They have no accounts: Kubernetes says who a caller is, and what they may read.

mod access;
pub mod dashboard;
mod json;
mod openapi;
mod pages;
mod peer;
mod problem;
pub mod rightsizing;
mod server;

pub use server::{mutual_tls_acceptor, serve, tls_acceptor};
