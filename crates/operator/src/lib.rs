//! The reconcilers, one folder per kind, and the allocator.

mod access;
mod addons;
mod allocator;
mod app;
mod applications;
pub mod attached;
pub mod backup;
mod bundle;
mod certificates;
mod children;
mod cluster;
mod context;
mod delivery;
mod failure;
pub mod gateway;
pub mod host;
pub mod install;
mod inventory;
#[cfg(test)]
mod layering;
pub mod load_balancer;
mod machine;
mod model;
pub mod power;
pub mod preview;
mod registries;
mod releases;
mod remote;
mod report;
pub mod rightsizing;
mod settings;
pub mod site;
mod sites;
mod slice;
mod snapshots;
mod store;
mod tasks;
mod usage;
pub mod volumes;
mod workload_cluster;

use std::sync::Arc;

pub use access::{private_key, route, secret_name};
use context::Context;
pub use context::{Clock, Environment};
use kube::Client;
pub use remote::connection::Connection;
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
        let hosts = host::driver(context);
        context.host_queue.get_or_init(|| hosts.queue());
        tokio::join!(
            allocator::run(context, context.cluster_queue.get_or_init(|| clusters.queue()).clone()),
            clusters.run(),
            snapshots::purge(context),
            hosts.run(),
            workload_cluster::run(context),
            slice::run(context),
            inventory::run(context),
            attached::run(context),
            bundle::run(context),
            app::run(context),
            machine::images::run(context),
        );
    }

    /// Serves the hosts that dial out to this port. Never returns.
    pub async fn run_gateway(&self, port: &gateway::Port) {
        gateway::lead(&self.0, port).await;
    }

    /// Serves sites, whose members here are Hosts as well as Nodes. Never returns.
    pub async fn run_sites(&self) {
        site::run(&self.0).await;
    }
}
