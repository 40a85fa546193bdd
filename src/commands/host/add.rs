//! `skerry host add`: checks machines, installs Skerry's key on them, and registers them.

use std::path::PathBuf;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, bail, ensure};
use kube::{Api, Client, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::{annotation, label};
use skerry_api::skerry::{Bastion, DEFAULT_SSH_PORT, Facts, Host, HostSpec, Ssh};
use skerry_api::{field, names};
use skerry_local::Home;
use skerry_provision::step::Machine;
use skerry_provision::survey::Survey;
use skerry_provision::transport::{AuthorizedKey, Transport};

use super::openssh::{Destination, Login, Way};
use crate::output::{self, Format, printable};
use crate::target::TargetArgs;
use crate::{objects, registry};

const READY_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub struct Add {
    /// root, or a login with passwordless sudo; :PORT may follow, and aliases from your SSH configuration work
    #[arg(value_name = "USER@ADDRESS", required = true, value_parser = Destination::parse)]
    machines: Vec<Destination>,
    /// Reach the machines through this one, which also gets Skerry's key
    #[arg(long, short = 'J', value_name = "USER@ADDRESS", value_parser = Destination::parse)]
    jump: Option<Destination>,
    /// Register one machine under this name, not its hostname
    #[arg(long)]
    name: Option<String>,
    /// Label the Hosts; may be repeated
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = crate::commands::label)]
    label: Vec<(String, String)>,
    /// Have ssh read this configuration file, not your usual one
    #[arg(long, short = 'F', value_name = "FILE")]
    ssh_config: Option<PathBuf>,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Add, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    ensure!(args.name.is_none() || args.machines.len() == 1, "--name goes with one machine");
    let client = target.management_client().await?;
    let key = registry::operator_key(&client, &Home::from_env()?).await?;

    let (mut hosts, mut succeeded) = (Vec::new(), true);
    for machine in &args.machines {
        let added = async { objects::apply(&client, &args.enrol(machine, &client, &key).await?, false).await };
        match added.await {
            Ok(host) => hosts.push(host),
            Err(error) => {
                eprintln!("error: {machine}: {}", printable(&format!("{error:#}")));
                succeeded = false;
            }
        }
    }
    succeeded &= objects::wait(&mut hosts, READY_TIMEOUT).await?;
    match args.output {
        Format::Json => {
            output::print_json(&Vec::from_iter(hosts.iter().map(
                |host| json!({"name": host.object.name_any(), "effect": host.effect, "standing": host.standing()}),
            )))?
        }
        Format::Table => hosts
            .iter()
            .try_for_each(|host| output::print(format_args!("{} {}", host.title(), host.effect.as_str())))?,
    }
    Ok(if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

impl Add {
    /// Returns the Host's manifest. A machine that fails its checks is not changed.
    async fn enrol(&self, machine: &Destination, client: &Client, private_key: &str) -> anyhow::Result<Value> {
        let way = Way::find(machine, self.jump.as_ref(), self.ssh_config.as_ref())?;
        let (jump, login) = (way.jump.clone(), way.log_in()?);
        let survey = Survey::take(&Machine::new(Box::new(login.shell()), &login.endpoint.user), None).await?;
        ensure!(survey.faults.is_empty(), "{}", field::join(&survey.faults));
        let name = self.name.clone().unwrap_or_else(|| survey.facts.hostname.to_lowercase());
        check_name(client, &name, &survey.facts).await?;

        // The servers' own keys come back with it. They can be trusted, since `ssh` has verified the servers.
        let key = AuthorizedKey::of(private_key)?;
        let port = |login: &Login| Some(login.endpoint.port).filter(|port| *port != DEFAULT_SSH_PORT);
        let mut ssh = Ssh { user: Some(login.endpoint.user.clone()), port: port(&login), ..Default::default() };
        if let Some(jump) = jump {
            let login = Way::find(&jump, None, self.ssh_config.as_ref())?.log_in()?;
            let host_key = key.install(&login.shell()).await?;
            ssh.bastion = Some(Bastion {
                address: login.endpoint.address.clone(),
                user: login.endpoint.user.clone(),
                port: port(&login),
                host_key,
            });
        }
        ssh.host_key = key.install(&login.shell()).await?;

        let spec = HostSpec { address: login.endpoint.address.clone(), ssh, ..Default::default() };
        let route = skerry_operator::route(&spec, private_key.into());
        registry::transport().dial(&route).await.context("Skerry's key is installed, but does not log in")?;
        // A machine that is added again, as after a reinstall, keeps the labels that placements go by.
        let known = registry::find(client, &name).await?.map(|host| host.metadata).unwrap_or_default();
        let of_site = known.annotations.unwrap_or_default().remove(annotation::SITE_LABELS).unwrap_or_default();
        let mut labels = known.labels.unwrap_or_default();
        labels
            .retain(|key, _| key != label::ID && of_site.split(',').all(|entry| entry.split('=').next() != Some(key)));
        labels.extend(self.label.iter().cloned());
        Ok(registry::manifest(&name, labels, spec))
    }
}

async fn check_name(client: &Client, name: &str, facts: &Facts) -> anyhow::Result<()> {
    ensure!(
        names::is_dns_subdomain(name) && names::is_label_value(name),
        "{name:?} cannot name a Node; choose another with --name"
    );
    for host in Api::<Host>::all(client.clone()).list(&Default::default()).await.map_err(objects::plain)? {
        let Some(known) = host.facts() else { continue };
        match (host.name_any() == name, known.machine_id == facts.machine_id) {
            (true, false) if known.node_address != facts.node_address => {
                bail!("the Host {name} is another machine, at {}; choose another name with --name", host.spec.address)
            }
            (false, true) => bail!(
                "it has the machine id of the Host {}; if it is a clone of that, give it a new /etc/machine-id",
                host.name_any()
            ),
            _ => {}
        }
    }
    Ok(())
}
