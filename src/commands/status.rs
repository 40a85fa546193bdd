//! `skerry status`: everything at a glance, with what is stuck and why.

use std::process::ExitCode;

use anyhow::anyhow;
use skerry_view::Overview;

use crate::objects::plain;
use crate::output::{self, Format};
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let overview = Overview::read(&target.client().await?).await.map_err(|error| match error {
        kube::Error::Api(status) if status.code == 404 => {
            anyhow!("this is not a Skerry management cluster; `skerry up` starts one")
        }
        error => plain(error),
    })?;
    for name in &overview.unreadable {
        eprintln!("warning: {name} is left out, because Skerry cannot read it; `kubectl describe` shows it");
    }
    match args.output {
        Format::Json => output::print_json(&overview)?,
        Format::Table => output::print(output::overview::render(&overview))?,
    }
    Ok(ExitCode::SUCCESS)
}
