//! `skerry host power`: has the operator switch a machine, and waits until it has.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, anyhow, bail, ensure};
use kube::api::Patch;
use kube::runtime::wait::await_condition;
use kube::{Api, ResourceExt};
use serde_json::json;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Host, PowerAction, PowerOrder};

use crate::objects::plain;
use crate::output::{self, Format, printable};
use crate::registry;
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The Host
    name: String,
    /// Off is a clean shutdown first, and cycle is off and then on
    #[arg(value_parser = ["on", "off", "cycle"])]
    action: String,
    /// Switch it off although it serves a cluster or runs VMs
    #[arg(long)]
    force: bool,
    /// How long to wait; the order stands after that
    #[arg(long, value_name = "DURATION", default_value = "10m", value_parser = crate::commands::duration)]
    timeout: Duration,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let (client, name) = (target.management_client().await?, &args.name);
    let (hosts, host) = (Api::<Host>::all(client.clone()), registry::named(&client, name).await?);
    let order = PowerOrder { is_forced: args.force, ..args.action.parse().map_err(|why: String| anyhow!(why))? };
    let all = hosts.list(&Default::default()).await.map_err(plain)?;
    let vms = all.iter().filter_map(Host::vm).filter(|vm| vm.hypervisor == *name).count();
    order.check(&host, vms).map_err(|why| anyhow!("{name}: {why}"))?;
    ensure!(!keys::is_paused(&host), "{name} is paused; remove its annotation {}", annotation::PAUSED);
    ensure!(!keys::is_deleting(&host), "{name} is being deleted");

    let annotations = json!({annotation::POWER: order.to_string(), annotation::POWER_FAILURE: null});
    let patch = Patch::Merge(json!({"metadata": {"annotations": annotations}}));
    hosts.patch(name, &Default::default(), &patch).await.map_err(plain)?;
    eprintln!("Waiting for the operator to switch {name}");
    let is_done = |host: Option<&Host>| host.is_none_or(|host| !host.annotations().contains_key(annotation::POWER));
    let done = tokio::time::timeout(args.timeout, await_condition(hosts, name, is_done)).await.ok();
    let remedy = format!("to withdraw the order, run `skerry kubectl annotate host {name} {}-`", annotation::POWER);
    let host = done.with_context(|| format!("{name} has not been switched yet; {remedy}"))??;
    if let Some(why) = keys::annotation_of(&host.context("the Host has been deleted")?, annotation::POWER_FAILURE) {
        bail!("{name}: {}", printable(why));
    }
    let state = if order.action == PowerAction::Off { "Off" } else { "On" };
    match args.output {
        Format::Json => output::print_json(&json!({"name": name, "state": state}))?,
        Format::Table => output::print(format_args!("host/{name} is {}", state.to_lowercase()))?,
    }
    Ok(ExitCode::SUCCESS)
}
