//! `skerry cluster`: attaches clusters that Skerry did not build, and detaches them.

mod attach;
mod detach;

use std::process::ExitCode;

use anyhow::ensure;
use k8s_openapi::api::core::v1::Secret;
use kube::{Api, Client};
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_api::names::is_dns_label;

use crate::target::TargetArgs;

/// Marks the Secrets that `attach` makes. An owner reference could not, since the Secret comes before its owner.
const SECRET_TYPE: &str = "skerry.dev/attached-cluster";

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Register a cluster that Skerry did not build, or give it a new kubeconfig
    Attach(attach::Args),
    /// Forget an attached cluster and its kubeconfig, and leave all that runs there
    Detach(detach::Args),
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    ensure!(target.cluster.is_none(), "clusters are attached to the management cluster; leave out --cluster");
    match args.action {
        Action::Attach(args) => attach::run(args, target).await,
        Action::Detach(args) => detach::run(args, target).await,
    }
}

fn name(text: &str) -> Result<String, &'static str> {
    let why = "a cluster's name is a DNS label: up to 63 lower-case letters, digits and inner hyphens";
    is_dns_label(text).then(|| text.into()).ok_or(why)
}

fn secret_name(cluster: &str) -> String {
    format!("attached-{cluster}")
}

fn secrets(client: &Client) -> Api<Secret> {
    Api::namespaced(client.clone(), SYSTEM_NAMESPACE)
}

fn is_made_by_attach(secret: &Secret) -> bool {
    secret.type_.as_deref() == Some(SECRET_TYPE)
}
