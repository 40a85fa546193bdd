//! AlamedaService in the shared cluster, with real kubelets and pods.

mod api;
mod execution;
mod history;
mod install;
pub mod rig;
mod usage;
