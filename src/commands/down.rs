//! `skerry down`: stops the embedded management cluster and the sandbox, and with `--purge` deletes their state.

use std::process::ExitCode;

use anyhow::{Context, ensure};
use kube::{Api, ResourceExt};
use skerry_api::skerry::Host;
use skerry_local::{Home, ManagementCluster, Sandbox};

#[derive(clap::Args)]
pub struct Args {
    /// Also delete the management cluster's objects and keys, and the sandbox's hosts; the cache stays
    #[arg(long)]
    purge: bool,
    /// Purge even though clusters run on real hosts; they run on, and their keys are lost
    #[arg(long, requires = "purge")]
    force: bool,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let sandbox = Sandbox::open(&home)?;
    if args.purge && !args.force {
        refuse_if_real_hosts_are_claimed(&home).await?;
    }
    // The operator stops first, or it would see its hosts die and act on that.
    ManagementCluster::new(&home).down()?;
    if args.purge {
        sandbox.purge().context("the management cluster is down, but its state is kept")?;
        home.purge()?;
        let kept = if home.path().join("power").exists() { ", but for the power journals" } else { "" };
        eprintln!("Skerry is down, and no state remains in {}{kept}", home.path().display());
    } else {
        sandbox.stop_all().context("the management cluster is down, but the sandbox is not")?;
        eprintln!("Skerry is down; `skerry up` brings it back as it was.");
    }
    Ok(ExitCode::SUCCESS)
}

/// Only the management cluster knows what is claimed, so a stopped one is started to be asked.
async fn refuse_if_real_hosts_are_claimed(home: &Home) -> anyhow::Result<()> {
    if !ManagementCluster::new(home).kubeconfig_path().exists() {
        return Ok(());
    }
    let list = async {
        let client = super::up::start_management(home, None).await?.1.client().await?;
        anyhow::Ok(Api::<Host>::all(client).list(&Default::default()).await?)
    };
    let hosts = list.await.context("cannot check that no real host is claimed; to purge anyway, add --force")?;
    let claimed = hosts.iter().filter(|host| host.claim().is_some() && !host.is_sandbox());
    let names = claimed.map(Host::name_any).collect::<Vec<_>>().join(", ");
    ensure!(
        names.is_empty(),
        "real hosts are still claimed: {names}; delete their clusters first, or add --force to leave them running unmanaged"
    );
    Ok(())
}
