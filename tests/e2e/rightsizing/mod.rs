//! AlamedaService in the shared cluster, with real kubelets and pods.

mod api;
mod execution;
#[path = "../../cli/rightsizing/exporters.rs"]
mod exporters;
mod history;
mod install;
pub mod rig;
#[allow(dead_code, reason = "the command line's tests use more of it")]
#[path = "../../cli/rightsizing/server.rs"]
pub mod server;
mod traffic;
mod usage;
