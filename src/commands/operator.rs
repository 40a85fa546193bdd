//! `skerry operator`: runs the controllers.

mod election;
mod gateway;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use clap::ArgAction;
use futures::FutureExt;
use futures::future::{OptionFuture, try_join_all};
use jiff::SignedDuration;
use kube::Client;
use skerry_api::{Controller, duration, power};
use skerry_local::Home;
use skerry_operator::gateway::Port;
use skerry_operator::{Environment, GoogleSettings, Management, Settings, install};
use skerry_provision::transport;
use skerry_provision::vanilla::Depot;
use skerry_provision::vm::ImageStore;
use skerry_reconcile::{Starting, Telemetry};
use tokio::task::block_in_place;

use self::election::{Candidate, ElectionArgs};
use self::gateway::GatewayArgs;
use crate::objects::plain;
use crate::output;
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The parts to run. Only `clusters` installs CRDs; the others can run inside any cluster, with few rights
    #[arg(long, env = "SKERRY_CONTROLLERS", value_name = "NAMES", value_delimiter = ',', default_values_t = Controller::ALL.to_vec())]
    controllers: Vec<Controller>,
    /// Whether `clusters` applies every CRD, skerry-system and the power namespace when it starts
    #[arg(long, env = "SKERRY_INSTALL", value_name = "BOOL", default_value_t = true, action = ArgAction::Set)]
    install: bool,
    /// Serve /healthz, /readyz and /metrics here
    #[arg(long, env = "SKERRY_OPERATOR_LISTEN", value_name = "ADDRESS:PORT")]
    listen: Option<SocketAddr>,
    /// The namespace in which power objects take effect
    #[arg(long, env = "SKERRY_POWER_NAMESPACE", value_name = "NAME", default_value = power::DEFAULT_NAMESPACE)]
    power_namespace: String,
    /// The operator's own image, which an AlamedaService runs unless it names another
    #[arg(long, env = "SKERRY_IMAGE", value_name = "NAME", default_value = skerry_provision::image::SKERRY)]
    image: String,
    /// The namespaces in which sites take effect
    #[arg(long, env = "SKERRY_SITE_NAMESPACES", value_name = "NAMES", value_delimiter = ',', default_values_t = Settings::default().site_namespaces)]
    site_namespaces: Vec<String>,
    /// The namespaces in which ComputeResources take effect
    #[arg(long, env = "SKERRY_INVENTORY_NAMESPACES", value_name = "NAMES", value_delimiter = ',', default_values_t = Settings::default().inventory_namespaces)]
    inventory_namespaces: Vec<String>,
    /// The namespaces in which Bundles and MLSysOpsApps take effect
    #[arg(long, env = "SKERRY_APP_NAMESPACES", value_name = "NAMES", value_delimiter = ',', default_values_t = Settings::default().app_namespaces)]
    app_namespaces: Vec<String>,
    /// How often settled hosts and clusters are checked, and the longest wait before a retry [default: 1m, and for
    /// checks in a larger fleet, 1m for each 500 Hosts]
    #[arg(long, env = "SKERRY_CHECK_INTERVAL", value_name = "DURATION", value_parser = super::duration)]
    check_interval: Option<Duration>,
    /// How long clusters' certificates last. They are renewed halfway
    #[arg(long, env = "SKERRY_CERTIFICATE_LIFETIME", value_name = "DURATION", default_value = "365d", value_parser = duration::parse)]
    certificate_lifetime: SignedDuration,
    /// How often each cluster's etcd is snapshotted
    #[arg(long, env = "SKERRY_SNAPSHOT_INTERVAL", value_name = "DURATION", default_value = "6h", value_parser = duration::parse)]
    snapshot_interval: SignedDuration,
    /// How long before its start a booked slice gets its hosts. It must cover cleaning them, and building
    #[arg(long, env = "SKERRY_BOOKING_LEAD", value_name = "DURATION", default_value = "20m", value_parser = duration::parse)]
    booking_lead: SignedDuration,
    /// Switch off hosts that have a power switch once they have been free for this long. They wake when they are needed
    #[arg(long, env = "SKERRY_SLEEP_FREE_HOSTS_AFTER", value_name = "DURATION", value_parser = duration::parse)]
    sleep_free_hosts_after: Option<SignedDuration>,
    /// How long an SSH login may take
    #[arg(long, env = "SKERRY_SSH_TIMEOUT", value_name = "DURATION", default_value = "15s", value_parser = super::duration)]
    ssh_timeout: Duration,
    /// The Google Cloud project for WorkloadClusters on the google back end
    #[arg(long, env = "SKERRY_GOOGLE_PROJECT", value_name = "ID")]
    google_project: Option<String>,
    /// That project's number, which GDCE needs for its fleet
    #[arg(long, env = "SKERRY_GOOGLE_PROJECT_NUMBER", value_name = "NUMBER")]
    google_project_number: Option<u64>,
    /// The namespace for their Config Connector resources
    #[arg(long, env = "SKERRY_GOOGLE_NAMESPACE", value_name = "NAME")]
    google_namespace: Option<String>,
    #[command(flatten)]
    election: ElectionArgs,
    #[command(flatten)]
    gateway: GatewayArgs,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    output::log::start();
    let candidate = Candidate::new(&args.election, target.config_for_role().await?);
    let mut controllers = BTreeSet::from_iter(args.controllers.iter().copied());
    if controllers.contains(&Controller::Clusters) {
        controllers.insert(Controller::Sites);
    }
    // The controllers get a runtime of their own, so that every reconcile has ended before a standby is let in.
    let outcome = block_in_place(|| super::block_on(super::until_stopped(args.serve(&controllers, &candidate))));
    if let Err(error) = candidate.resign(&controllers).await {
        tracing::warn!("cannot release the leases, so a standby waits until they run out: {error:#}");
    }
    outcome
}

impl Args {
    async fn serve(&self, controllers: &BTreeSet<Controller>, candidate: &Candidate) -> anyhow::Result<()> {
        let (client, manages) = (&candidate.client()?, controllers.contains(&Controller::Clusters));
        let (_, starting) = Telemetry::start(self.listen).await;
        let installed = async {
            if manages && self.install {
                install::wait_until_served(client).await;
            }
        };
        let (installed, port) = (&installed.shared(), self.gateway.port()?.filter(|_| manages));
        let port = port.as_ref();
        // The leader of `clusters` serves sites itself, since their members are then also its Hosts.
        let parts = controllers.iter().filter(|part| !manages || **part != Controller::Sites).map(|&part| {
            candidate.lead(client, part, starting.clone(), move |starting| async move {
                if part == Controller::Clusters && self.install {
                    let applied = install::apply(client, &self.power_namespace).await;
                    applied.map_err(plain).context("cannot install Skerry's CRDs")?;
                }
                installed.clone().await;
                self.run(part, client.clone(), candidate, port, starting).await
            })
        });
        let parts = try_join_all(parts);
        drop(starting);
        tokio::try_join!(parts, OptionFuture::from(port.map(|port| port.serve(client))).map(Ok)).map(drop)
    }

    async fn run(
        &self,
        controller: Controller,
        client: Client,
        candidate: &Candidate,
        port: Option<&Port>,
        starting: Starting,
    ) -> anyhow::Result<()> {
        match controller {
            Controller::Clusters => {
                let settings =
                    Settings { gateway: port.map(|port| port.whereabouts.address.clone()), ..self.settings() };
                let management = &Management::start(client.clone(), settings, self.environment()?).await;
                let sites = candidate.lead(&client, Controller::Sites, starting, |starting| {
                    drop(starting);
                    management.run_sites().map(Ok)
                });
                let gateway = OptionFuture::from(port.map(|port| management.run_gateway(port)));
                tokio::try_join!(sites, management.run().map(Ok), gateway.map(Ok))?;
            }
            Controller::LoadBalancer => skerry_operator::load_balancer::run(client, starting).await,
            Controller::Sites => skerry_operator::site::run_alone(client, self.site_namespaces.clone(), starting).await,
            Controller::Rightsizing => skerry_operator::rightsizing::run(client, self.image.clone(), starting).await,
            Controller::Volumes => skerry_operator::volumes::run(client, starting).await,
            Controller::Autoscaler => skerry_autoscaler::run(client, starting).await,
            Controller::Power => skerry_operator::power::run(client, self.power_namespace.clone(), starting).await,
        }
        Ok(())
    }

    fn environment(&self) -> anyhow::Result<Environment> {
        let home = Home::from_env()?;
        Ok(Environment {
            transport: Box::new(transport::Client::new(self.ssh_timeout)),
            depot: Depot::new(home.artifacts()?),
            snapshots: home.snapshots(),
            images: ImageStore::new(home.os_images()),
            clock: Box::new(jiff::Timestamp::now),
        })
    }

    fn settings(&self) -> Settings {
        let defaults = Settings::default();
        let google = GoogleSettings {
            project: self.google_project.clone().filter(|id| !id.is_empty()),
            project_number: self.google_project_number,
            namespace: self.google_namespace.clone().filter(|name| !name.is_empty()),
        };
        Settings {
            site_namespaces: self.site_namespaces.clone(),
            inventory_namespaces: self.inventory_namespaces.clone(),
            app_namespaces: self.app_namespaces.clone(),
            check_interval: self.check_interval.unwrap_or(defaults.check_interval),
            hosts_per_interval: defaults.hosts_per_interval.filter(|_| self.check_interval.is_none()),
            certificate_lifetime: self.certificate_lifetime,
            snapshot_interval: self.snapshot_interval,
            booking_lead: self.booking_lead,
            sleep_free_hosts_after: self.sleep_free_hosts_after,
            gateway: None,
            google,
        }
    }
}
