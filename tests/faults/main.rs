//! Crashes and other faults, against a real management cluster. Hosts are simulated, except in [`sandbox`].
//!
//! These have the same needs as the end-to-end tests.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod api;
mod downtime;
#[allow(dead_code, unused_imports, reason = "the end-to-end tests use the rest")]
#[path = "../e2e/harness/mod.rs"]
mod harness;
mod machines;
mod management;
mod sandbox;
mod sleep;
mod story;
mod sweep;
mod vms;
