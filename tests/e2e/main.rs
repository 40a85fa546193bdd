//! Tests of the binary against a real management cluster and sandbox hosts.
//!
//! They need root, a cache filled by `skerry fetch`, and a network with no route out. `make test` sees to all three;
//! to run a few, use `cargo test --test e2e --config 'target."cfg(unix)".runner = "scripts/offline.sh"' NAME`.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod apps;
mod attached;
mod backup;
mod bundles;
mod cluster;
mod consolidation;
mod dashboard;
mod demo;
mod diagnosis;
mod dial_out;
mod election;
mod embedded;
mod fields;
mod google;
mod harness;
mod host;
mod lasting;
mod machines;
mod management;
mod network;
mod power;
mod recommend;
#[path = "../cli/reference.rs"]
mod reference;
mod rightsizing;
mod sandbox;
mod sites;
mod slice;
mod takeover;
mod transfers;
mod upkeep;
mod validate;
mod workload_cluster;
