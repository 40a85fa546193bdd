//! `skerry tenant list`: each tenant's limits, beside what it holds.

use std::process::ExitCode;

use k8s_openapi::api::core::v1::Namespace;
use kube::api::ListParams;
use kube::{Api, ResourceExt};
use serde_json::json;
use skerry_api::duration;
use skerry_api::keys::label;
use skerry_api::limits::Limits;
use skerry_api::skerry::{Host, Phase, Size, format_bytes};

use crate::objects::plain;
use crate::output::{self, Format, printable};
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let client = target.management_client().await?;
    let tenants = Api::<Namespace>::all(client.clone()).list(&ListParams::default().labels(label::TENANT)).await;
    let (tenants, hosts) =
        (tenants.map_err(plain)?, Api::<Host>::all(client).list(&Default::default()).await.map_err(plain)?);
    let (mut objects, mut rows, mut is_sound) = (Vec::new(), Vec::new(), true);
    for tenant in &tenants {
        let name = tenant.name_any();
        let limits = match Limits::of(Some(tenant)) {
            Ok(limits) => limits,
            Err(error) => {
                eprintln!("error: {name} can request nothing, because of {}", printable(&error.message));
                is_sound = false;
                continue;
            }
        };
        let is_held =
            |host: &&Host| host.claim().is_some_and(|it| it.namespace == name) && host.phase() < Phase::Releasing;
        let held = Vec::from_iter(hosts.iter().filter(is_held));
        let vms: Size = held.iter().filter_map(|host| Some(host.vm()?.size)).sum();
        let longest = limits.duration.map(duration::format);
        objects.push(json!({
            "name": name, "hosts": held.len(), "cpus": vms.cpus, "memoryBytes": vms.memory_bytes, "maxHosts": limits.hosts,
            "maxCpus": limits.cpus, "maxMemoryBytes": limits.memory_bytes, "maxDuration": longest,
        }));
        let of = |used: String, limit: Option<String>| limit.map_or(used.clone(), |limit| format!("{used} of {limit}"));
        rows.push([
            name,
            of(held.len().to_string(), limits.hosts.map(|it| it.to_string())),
            of(vms.cpus.to_string(), limits.cpus.map(|it| it.to_string())),
            of(format_bytes(vms.memory_bytes), limits.memory_bytes.map(format_bytes)),
            longest.unwrap_or("any".into()),
        ]);
    }
    match args.output {
        Format::Json => output::print_json(&objects)?,
        Format::Table => {
            output::print(output::table(["NAME", "HOSTS", "VM CPUS", "VM MEMORY", "LONGEST LEASE"], rows))?
        }
    }
    Ok(if is_sound { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
