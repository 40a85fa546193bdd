//! Tests that run the binary, and need neither root nor a cluster.
#![allow(clippy::unwrap_used, reason = "a panic is how a test fails")]

mod backup;
mod catalog;
mod chart;
mod links;
mod pages;
mod power;
mod reference;
mod rightsizing;
mod validate;
