//! `skerry tenant`: lets others request slices, and shows what they have.

mod add;
mod list;

use std::process::ExitCode;

use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Make a namespace with its limits, and print a kubeconfig for it; run again to change limits or renew
    Add(add::Add),
    /// List the tenants, with their limits and what they hold now
    List(list::Args),
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    match args.action {
        Action::Add(args) => add::run(args, target).await,
        Action::List(args) => list::run(args, target).await,
    }
}
