//! `skerry dialer`: a host's end of its link to the gateway. The command of `skerry host invite` installs it.

use std::io::{read_to_string, stdin};
use std::net::Ipv4Addr;
use std::process::ExitCode;

use anyhow::Context;
use skerry_api::skerry::Distribution;
use skerry_tunnel::{Address, Applicant, Link, Pin, Remote, Token};

use crate::output;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Use the invitation on standard input, and print this machine's link, with its credential
    Join(Join),
    /// Keep the link on standard input, until the gateway refuses it
    Run,
}

#[derive(clap::Args)]
struct Join {
    /// Where the gateway is
    #[arg(long)]
    gateway: Address,
    /// The hash of its key
    #[arg(long)]
    pin: Pin,
    /// This machine's, on its own network
    #[arg(long)]
    address: Ipv4Addr,
    /// A name for that network
    #[arg(long)]
    network: String,
    /// The port of its sshd
    #[arg(long)]
    ssh_port: u16,
    /// The public key of its sshd
    #[arg(long)]
    host_key: String,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let input = read_to_string(stdin()).context("cannot read standard input")?;
    match args.action {
        Action::Join(join) => join.run(Token::new(&input)).await.map(|()| ExitCode::SUCCESS),
        Action::Run => {
            output::log::start();
            // The parser's message could quote the credential.
            let link: Option<Link> = serde_json::from_str(&input).ok();
            let link = link.context("the link is unreadable; join again with `skerry host invite NAME --replace`")?;
            // As a task, it shares a thread with its streams.
            super::until_stopped(async { Err(tokio::spawn(async move { link.keep().await }).await?.into()) }).await
        }
    }
}

impl Join {
    async fn run(self, invitation: Token) -> anyhow::Result<()> {
        let Self { address, network, ssh_port, host_key, .. } = self;
        let (gateway, credential) = (Remote::new(self.gateway, self.pin), Token::generate());
        let applicant = Applicant {
            hostname: nix::unistd::gethostname()?.to_string_lossy().into(),
            machine_id: std::fs::read_to_string("/etc/machine-id")
                .context("cannot read /etc/machine-id")?
                .trim()
                .into(),
            credential_sha256: credential.sha256(),
            address,
            network,
            ssh_port,
            host_key,
        };
        let name = gateway.join(&invitation, &applicant).await?;
        eprintln!("This machine is now the Host {name}. `skerry status` shows whether it is Ready.");
        let ports = vec![ssh_port, Distribution::Vanilla.api_port(), Distribution::MicroK8s.api_port()];
        output::print_json(&Link { gateway, name, credential, address, ports })
    }
}
