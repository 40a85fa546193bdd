//! AlamedaService and AlamedaScaler: installs the optimizer, and tells each scaler what it reaches.

mod context;
mod design;
mod health;
mod manifests;
mod objects;
mod scaler;
mod service;

use std::sync::Arc;

use context::Context;
pub(crate) use design::Design;
use k8s_openapi::api::core::v1::Service;
use kube::core::PartialObjectMeta;
use kube::runtime::watcher;
use kube::{Api, Client};
use skerry_api::federatorai::install;
use skerry_reconcile::{Cache, Driver, Starting};

/// Never returns.
pub async fn run(client: Client, image: String, starting: Starting) {
    let ours = || watcher::Config::default().labels(&install::managed_selector());
    let (services, scalers, nodes, installed, exposed, deployments, stateful_sets, daemon_sets) = tokio::join!(
        Cache::start(&client),
        Cache::start(&client),
        Cache::start(&client),
        Cache::start_with(Api::all(client.clone()), ours()),
        Cache::<PartialObjectMeta<Service>>::start_with(Api::all(client.clone()), ours()),
        Cache::start(&client),
        Cache::start(&client),
        Cache::start(&client),
    );
    let context = Arc::new(Context {
        client,
        image,
        services,
        scalers,
        nodes,
        installed,
        deployments,
        stateful_sets,
        daemon_sets,
    });
    drop(starting);
    let (services, scalers) = (&context.services, &context.scalers);
    tokio::join!(
        Driver::new(service::Services(context.clone()), services)
            .owns(&context.installed)
            .owns(&exposed)
            .watches(services, services.all_on_edit())
            .watches(&context.nodes, services.all_on_edit())
            .run(),
        Driver::new(scaler::Scalers(context.clone()), scalers)
            .watches(scalers, scalers.all_on_edit())
            .watches(services, scalers.all_on_edit())
            .watches(&context.nodes, scalers.all_on_edit())
            .watches(&context.deployments, scalers.all_on_edit())
            .watches(&context.stateful_sets, scalers.all_on_edit())
            .watches(&context.daemon_sets, scalers.all_on_edit())
            .run(),
    );
}
