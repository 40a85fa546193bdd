//! `skerry host invite`, `invitations` and `uninvite`: for machines that Skerry cannot dial, and that dial it instead.

use std::process::ExitCode;
use std::time::Duration;

use anyhow::{Context, ensure};
use jiff::{SignedDuration, Timestamp};
use kube::Client;
use serde_json::json;
use skerry_api::skerry::check_login;
use skerry_api::{duration, names};
use skerry_local::management::Component;
use skerry_local::{Home, ManagementCluster};
use skerry_operator::gateway::{self, Invitation, Whereabouts};
use skerry_tunnel::{Address, Pin, Remote, Token};
use tokio::time::{Instant, sleep};

use crate::output::{self, Format};
use crate::registry;
use crate::target::TargetArgs;

const GATEWAY_START: Duration = Duration::from_secs(120);
/// How long the operator may take to notice a new key.
const KEY_NOTICED: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(200);

#[derive(clap::Args)]
pub struct Invite {
    /// The Host's name; by default the machine's hostname
    #[arg(value_parser = name)]
    name: Option<String>,
    /// How long the invitation holds
    #[arg(long, value_name = "DURATION", default_value = "1h", value_parser = duration::parse)]
    expires_in: SignedDuration,
    /// The login that gets Skerry's key: root, or one with passwordless sudo
    #[arg(long, value_name = "LOGIN", default_value = "root", value_parser = |text: &str| check_login(text).map(|()| text.to_owned()))]
    user: String,
    /// Label the Host; may be repeated
    #[arg(long, short, value_name = "KEY=VALUE", value_parser = crate::commands::label)]
    label: Vec<(String, String)>,
    /// Name the network on which it reaches its neighbours; by default it is known by its router's MAC address
    #[arg(long, value_name = "NAME", value_parser = name)]
    network: Option<String>,
    /// Let the machine take the place of the Host of this name, as after a reinstall; that Host's credential then ends
    #[arg(long, requires = "name")]
    replace: bool,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(clap::Args)]
pub struct List {
    /// How to print the invitations
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(clap::Args)]
pub struct Uninvite {
    /// An invitation's id, or the name that it was made for
    #[arg(value_name = "ID|NAME")]
    which: String,
}

fn name(text: &str) -> Result<String, &'static str> {
    let is_valid = names::is_dns_subdomain(text) && names::is_label_value(text);
    is_valid.then(|| text.into()).ok_or("use at most 63 lower-case letters, digits, '-' and '.'")
}

pub async fn invite(args: Invite, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let (client, home) = (target.management_client().await?, Home::from_env()?);
    if let Some(name) = args.name.as_ref().filter(|_| !args.replace) {
        let is_free = registry::find(&client, name).await?.is_none();
        ensure!(is_free, "there is a Host {name} already; choose another name, or give --replace");
    }
    let embedded = target.management()?.is_embedded().then(|| ManagementCluster::new(&home));
    let address = address(&client, embedded).await?;
    registry::operator_key(&client, &home).await?;
    let pin = gateway::ensure_identity(&client).await?.pin()?;
    warn_unless_it_answers(Remote::new(address.clone(), pin.clone())).await;

    let token = Token::generate();
    let invitation = Invitation {
        token_sha256: token.sha256(),
        expires: Timestamp::now().checked_add(args.expires_in).ok().context("--expires-in is too long")?,
        address,
        name: args.name,
        user: args.user,
        network: args.network,
        labels: args.label.into_iter().collect(),
        replaces: args.replace,
    };
    invitation.issue(&client).await?;
    let (id, expires, command) = (invitation.id(), invitation.expires, command(&invitation.address, &pin, &token));
    match args.output {
        Format::Json => output::print_json(&json!({"id": id, "expires": expires, "command": command}))?,
        Format::Table => {
            eprintln!("Run this on the machine. It works once, until {expires:.0} or `skerry host uninvite {id}`.");
            output::print(command)?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

/// `echo` is built into shells, so the token shows in no process list. The pin holds in spite of `-k`.
fn command(address: &Address, pin: &Pin, token: &Token) -> String {
    let fetch = format!("curl -sSk --pinnedpubkey {pin} -H @- 'https://{address}/join'");
    format!("(echo 'Authorization: Bearer {}' | {fetch} || echo exit 1) | bash", token.expose())
}

async fn address(client: &Client, embedded: Option<ManagementCluster>) -> anyhow::Result<Address> {
    let Some(management) = embedded else {
        let remedy = "set the chart's clusters.gateway.address, or the operator's --gateway-listen";
        return Ok(Whereabouts::read(client).await?.with_context(|| format!("there is no gateway; {remedy}"))?.address);
    };
    let remedy = "run `skerry up --gateway ADDRESS`, with an address of this machine that the hosts can reach";
    let listen = management.gateway()?.with_context(|| format!("there is no gateway; {remedy}"))?;
    // The operator may only just have been given it.
    let (deadline, log) = (Instant::now() + GATEWAY_START, management.log_path(Component::Operator));
    loop {
        if let Some(found) = Whereabouts::read(client).await?.filter(|found| found.leader == listen) {
            return Ok(found.address);
        }
        ensure!(Instant::now() < deadline, "the gateway does not listen on {listen}; see {}", log.display());
        sleep(POLL).await;
    }
}

/// Only a warning, since hosts may reach an address that this machine cannot.
async fn warn_unless_it_answers(gateway: Remote) {
    let deadline = Instant::now() + KEY_NOTICED;
    while let Err(error) = gateway.check().await {
        if deadline <= Instant::now() {
            return eprintln!("warning: {error}");
        }
        sleep(POLL).await;
    }
}

pub async fn list(args: List, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let all = Invitation::list(&target.management_client().await?).await?;
    match args.output {
        Format::Json => output::print_json(&Vec::from_iter(
            all.iter()
                .map(|it| json!({"id": it.id(), "name": it.name, "expires": it.expires, "replaces": it.replaces})),
        ))?,
        Format::Table => {
            let rows = all.iter().map(|it| {
                let state = if it.expires <= Timestamp::now() { "expired" } else { "open" };
                [it.id().into(), it.name.clone().unwrap_or("-".into()), state.into(), format!("{:.0}", it.expires)]
            });
            output::print(output::table(["ID", "NAME", "STATE", "EXPIRES"], rows))?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub async fn uninvite(Uninvite { which }: Uninvite, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let (client, mut is_any) = (target.management_client().await?, false);
    for invitation in Invitation::list(&client).await? {
        if (invitation.id() == which || invitation.name.as_ref() == Some(&which)) && invitation.revoke(&client).await? {
            output::print(format_args!("invitation {} revoked", invitation.id()))?;
            is_any = true;
        }
    }
    ensure!(is_any, "there is no invitation {which:?}; if it has been used, delete its Host");
    Ok(ExitCode::SUCCESS)
}
