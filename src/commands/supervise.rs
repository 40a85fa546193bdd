//! `skerry supervise`: the hidden background process that `skerry up` leaves running.

use std::process::ExitCode;

use skerry_local::{Home, ManagementCluster};

pub async fn run() -> anyhow::Result<ExitCode> {
    crate::output::log::start();
    ManagementCluster::new(&Home::from_env()?).supervise().await?;
    Ok(ExitCode::SUCCESS)
}
