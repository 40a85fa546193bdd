//! `skerry dashboard`: serves the dashboard. `skerry up` runs it in the background.

use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, ensure};
use futures::FutureExt;
use futures::future::BoxFuture;
use kube::Client;
use skerry_provision::transport;
use skerry_web::dashboard::{self, Audience, Clusters, Connection, Located};
use tokio::net::TcpListener;

use crate::output;
use crate::target::{Target, TargetArgs};

const LOGIN_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(clap::Args)]
pub struct Args {
    /// Serve here, on loopback, where only other accounts have to sign in [default: a free port, unless --listen-tls is given]
    #[arg(long, value_name = "ADDRESS:PORT", value_parser = loopback)]
    listen: Option<SocketAddr>,
    /// Serve here, with TLS, and show each Kubernetes token what it may read
    #[arg(long, value_name = "ADDRESS:PORT", requires = "tls")]
    listen_tls: Option<SocketAddr>,
    /// The folder that holds tls.crt and tls.key
    #[arg(long, value_name = "DIR", requires = "listen_tls")]
    tls: Option<PathBuf>,
}

fn loopback(text: &str) -> Result<SocketAddr, &'static str> {
    let address: SocketAddr = text.parse().map_err(|_| "give an IP address and a port, such as 127.0.0.1:8080")?;
    Some(address).filter(|it| it.ip().is_loopback()).ok_or("this is not loopback; for others, use --listen-tls")
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    ensure!(target.cluster.is_none(), "the dashboard shows every cluster of the fleet; leave out --cluster");
    output::log::start();
    let tls = args.tls.as_deref().map(skerry_web::tls_acceptor).transpose()?;
    let client = target.client_for_role().await?;
    let open = args.listen.or(tls.is_none().then_some((Ipv4Addr::LOCALHOST, 0).into()));
    for (address, tls, audience, scheme) in
        [(open, None, Audience::ThisMachine, "http"), (args.listen_tls, tls, Audience::Identified, "https")]
    {
        let Some(address) = address else { continue };
        let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        output::print(format_args!("The dashboard is at {scheme}://{}", listener.local_addr()?))?;
        let router = dashboard::router(client.clone(), Arc::new(Built(client.clone())), audience);
        tokio::spawn(skerry_web::serve(listener, tls, router));
    }
    super::until_stopped(std::future::pending()).await
}

/// The clusters that this management cluster built, and those that are attached to it.
struct Built(Client);

impl Built {
    async fn attached(&self, name: &str) -> anyhow::Result<Client> {
        Target::attached(&self.0, name).await?.context("the dashboard may not get its AttachedCluster")?.client().await
    }
}

impl Clusters for Built {
    fn connect<'a>(&'a self, cluster: &'a Located) -> BoxFuture<'a, Result<Connection, String>> {
        async {
            if cluster.is_attached() {
                let client = self.attached(&cluster.name).await.map_err(|error| format!("{error:#}"))?;
                return Ok(Connection { client, tunnel: Box::new(()) });
            }
            let transport = transport::Client::new(LOGIN_TIMEOUT);
            let cluster_api =
                skerry_operator::Connection::open(&self.0, &transport, &cluster.namespace, &cluster.name).await;
            let cluster_api = cluster_api.map_err(|error| error.to_string())?;
            Ok(Connection { client: cluster_api.client(), tunnel: Box::new(cluster_api) })
        }
        .boxed()
    }
}
