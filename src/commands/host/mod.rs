//! `skerry host`: registers machines, and switches them.

mod add;
mod invite;
mod openssh;
mod power;

use std::process::ExitCode;

pub use openssh::{Destination, Way};

use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Log in as you would, check the machine, install Skerry's own key, and register it
    Add(add::Add),
    /// Print a command that joins a machine with no inbound path, which then dials out
    Invite(invite::Invite),
    /// List the invitations that have not been used
    Invitations(invite::List),
    /// Revoke an invitation
    Uninvite(invite::Uninvite),
    /// Switch a Host on or off, by its BMC, by Wake-on-LAN, or on its hypervisor
    Power(power::Args),
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    match args.action {
        Action::Add(args) => add::run(args, target).await,
        Action::Invite(args) => invite::invite(args, target).await,
        Action::Invitations(args) => invite::list(args, target).await,
        Action::Uninvite(args) => invite::uninvite(args, target).await,
        Action::Power(args) => power::run(args, target).await,
    }
}
