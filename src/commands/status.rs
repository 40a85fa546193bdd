//! `skerry status`: everything at a glance, with what is stuck and why.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::bail;
use jiff::Timestamp;
use serde::Serialize;
use skerry_view::Overview;
use skerry_view::autoscaling::Autoscaling;
use skerry_view::inside::{Inside, Unread};
use tokio::time::timeout;

use crate::objects::plain;
use crate::output::{self, Format};
use crate::target::TargetArgs;

/// How long it waits for a built cluster's pools.
const PATIENCE: Duration = Duration::from_secs(15);

#[derive(clap::Args)]
pub struct Args {
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

/// The JSON. A built cluster has only the second part, unless it is a management cluster itself.
#[derive(Serialize)]
struct Status {
    #[serde(flatten)]
    overview: Option<Overview>,
    #[serde(skip_serializing_if = "Option::is_none")]
    autoscaling: Option<Autoscaling>,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let status = read(target).await?;
    for name in status.overview.iter().flat_map(|overview| &overview.unreadable) {
        eprintln!("warning: {name} is left out, because Skerry cannot read it; `kubectl describe` shows it");
    }
    match args.output {
        Format::Json => output::print_json(&status)?,
        Format::Table => {
            let fleet = status.overview.iter().map(output::overview::render);
            let pools = status.autoscaling.iter().map(output::sleep::of_cluster);
            output::print(Vec::from_iter(fleet.chain(pools)).join("\n\n"))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// It reads one cluster only, so that it is no slower for a fleet of many.
async fn read(target: &TargetArgs) -> anyhow::Result<Status> {
    let client = target.client().await?;
    let overview = match Overview::read(&client).await {
        Err(kube::Error::Api(status)) if status.code == 404 => None,
        overview => Some(overview.map_err(plain)?),
    };
    if overview.is_some() && target.cluster.is_none() {
        return Ok(Status { overview, autoscaling: None });
    }
    let autoscaling = timeout(PATIENCE, Inside(client).autoscaling(Timestamp::now())).await;
    let autoscaling = match autoscaling.unwrap_or_else(|_| Err(Unread("the cluster does not answer".into()))) {
        Ok(autoscaling) => autoscaling.filter(|autoscaling| !autoscaling.pools.is_empty()),
        Err(Unread(why)) => {
            eprintln!("warning: cannot read the NodePlan: {}", output::printable(&why));
            None
        }
    };
    match (&overview, &autoscaling, &target.cluster) {
        (None, None, Some(name)) => bail!("{name} shows no autoscaled pool; for the fleet, leave out --cluster"),
        (None, None, None) => bail!("this is not a Skerry management cluster; `skerry up` starts one"),
        _ => Ok(Status { overview, autoscaling }),
    }
}
