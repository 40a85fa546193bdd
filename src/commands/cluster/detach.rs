//! `skerry cluster detach`: forgets an attached cluster, and sends nothing to it.

use std::process::ExitCode;

use anyhow::ensure;
use kube::Api;
use kube::api::DeleteParams;
use serde_json::json;
use skerry_api::keys::SYSTEM_NAMESPACE;
use skerry_api::skerry::AttachedCluster;

use super::{is_made_by_attach, secret_name, secrets};
use crate::objects::plain;
use crate::output::{self, Format, printable};
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The name that it was attached under
    #[arg(value_parser = super::name)]
    name: String,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(Args { name, output }: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let client = target.client().await?;
    let (clusters, secrets, own) = (Api::<AttachedCluster>::all(client.clone()), secrets(&client), secret_name(&name));
    let cluster = clusters.get_opt(&name).await.map_err(plain)?;
    // An attach that was interrupted may have left only this.
    let has_own_secret = secrets.get_opt(&own).await.map_err(plain)?.is_some_and(|it| is_made_by_attach(&it));
    ensure!(cluster.is_some() || has_own_secret, "no cluster is attached as {name}; `skerry status` lists them");

    if let Some(cluster) = cluster {
        unless_gone(clusters.delete(&name, &DeleteParams::default()).await)?;
        let used = cluster.spec.secret_ref.name;
        if used != own || !has_own_secret {
            eprintln!("The Secret {SYSTEM_NAMESPACE}/{} is left, since Skerry did not make it", printable(&used));
        }
    }
    // The garbage collector would do it too, but at a time of its own.
    if has_own_secret {
        unless_gone(secrets.delete(&own, &DeleteParams::default()).await)?;
    }
    match output {
        Format::Json => output::print_json(&json!({"name": name, "effect": "detached"}))?,
        Format::Table => output::print(format_args!("attachedcluster/{name} detached"))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn unless_gone<T>(deletion: kube::Result<T>) -> anyhow::Result<()> {
    match deletion {
        Err(kube::Error::Api(status)) if status.is_not_found() => Ok(()),
        deletion => deletion.map(drop).map_err(plain),
    }
}
