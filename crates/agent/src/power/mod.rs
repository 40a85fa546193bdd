//! Tunes the node's CPUs to the power objects and to its pods.
//!
//! [`tuning`] writes only to sysfs, and [`report`] only to the API server, so a slow or absent API server delays
//! neither a pod's CPUs nor a schedule.

mod energy;
mod kubelet;
mod pods;
mod report;
mod summary;
mod tuning;
mod watched;

use std::path::PathBuf;
use std::sync::Arc;

use kube::Client;
use skerry_power::sysfs::Directory;
use skerry_reconcile::{Starting, Telemetry};
use tokio::sync::watch;
use tokio::task::JoinSet;
use watched::Watched;

pub struct Settings {
    pub node: String,
    /// Where power objects take effect.
    pub namespace: String,
    pub sysfs: Directory,
    pub state_dir: PathBuf,
    /// The kubelet's PodResources socket.
    pub kubelet_socket: PathBuf,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the kubelet's socket is not a usable path: {0}")]
    Socket(#[from] tonic::transport::Error),
    #[error("power tuning stopped: {0}")]
    Panic(#[from] tokio::task::JoinError),
}

/// Runs for good. Trouble with the machine is reported in the PowerNode, and is no reason to stop.
pub async fn run(client: Client, settings: Settings, telemetry: Telemetry, starting: Starting) -> Result<(), Error> {
    let kubelet = kubelet::Kubelet::new(&settings.kubelet_socket)?;
    let watched = Arc::new(Watched::start(&client, settings).await);
    let (outcomes, latest) = watch::channel(None);
    let meter = energy::Energy::start(&watched.settings.sysfs);
    drop(starting);

    let mut tasks = JoinSet::new();
    tasks.spawn(tuning::run(watched.clone(), kubelet, outcomes));
    tasks.spawn(report::run(watched.clone(), latest, meter.is_measured()));
    tasks.spawn(meter.run(watched, telemetry, client));
    Ok(tasks.join_next().await.transpose().map(drop)?)
}
