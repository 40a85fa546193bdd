//! `skerry dns-relay`: pods' way to a resolver on their node's loopback.

use std::net::SocketAddr;
use std::process::ExitCode;

use ipnet::Ipv4Net;
use skerry_agent::dns_relay::Relay;

#[derive(clap::Args)]
pub struct Args {
    /// Where queries arrive, over UDP and TCP
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: SocketAddr,
    /// Where they are passed on to
    #[arg(long, value_name = "ADDRESS:PORT")]
    resolver: SocketAddr,
    /// Who is served, beside this machine
    #[arg(long, value_name = "CIDR")]
    clients: Ipv4Net,
}

pub async fn run(Args { listen, resolver, clients }: Args) -> anyhow::Result<ExitCode> {
    crate::output::log::start();
    super::until_stopped(async { Ok(Relay { resolver, clients }.run(listen).await?) }).await
}
