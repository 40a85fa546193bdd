//! The reconcilers, one folder per kind, and the allocator.

mod access;
mod allocator;
pub mod backup;
mod children;
mod cluster;
mod context;
pub mod host;
pub mod install;
mod inventory;
pub mod load_balancer;
pub mod power;
pub mod preview;
pub mod rightsizing;
mod settings;
pub mod site;
mod slice;
mod store;
pub mod volumes;
mod workload_cluster;

use std::sync::Arc;

pub use access::{private_key, route, secret_name};
pub use cluster::visit::Visit;
use context::Context;
pub use context::{Clock, Environment};
use kube::Client;
pub use settings::{GoogleSettings, Settings};

/// The controllers of a management cluster.
pub struct Management(Arc<Context>);

impl Management {
    /// Returns once it has listed what they share.
    pub async fn start(client: Client, settings: Settings, environment: Environment) -> Self {
        Self(Arc::new(Context::start(client, settings, environment).await))
    }

    /// Serves hosts, clusters and what translates into them. Never returns.
    pub async fn run(&self) {
        let (context, clusters) = (&self.0, cluster::driver(&self.0));
        tokio::join!(
            allocator::run(context, clusters.queue()),
            clusters.run(),
            cluster::deletion::purge_snapshots(context),
            host::driver(context).run(),
            workload_cluster::run(context),
            slice::run(context),
            inventory::run(context),
        );
    }

    /// Serves sites, whose members here are Hosts as well as Nodes. Never returns.
    pub async fn run_sites(&self) {
        site::run(&self.0).await;
    }
}
