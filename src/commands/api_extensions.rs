//! `skerry api-extensions`: what the API server of a control-plane node calls on its own host.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use skerry_extensions::{metrics, webhooks};
use skerry_web::{mutual_tls_acceptor, serve, tls_acceptor};
use tokio::net::TcpListener;

use crate::output;
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    /// The folder with tls.crt and tls.key
    #[arg(long, value_name = "DIR")]
    tls: PathBuf,
    /// The CA of the API server's certificate for extensions; nobody else is given metrics
    #[arg(long, value_name = "FILE")]
    front_proxy_ca: PathBuf,
    /// Serve the resource metrics API here
    #[arg(long, value_name = "ADDRESS:PORT")]
    metrics: SocketAddr,
    /// Serve the admission webhooks here
    #[arg(long, value_name = "ADDRESS:PORT")]
    webhooks: SocketAddr,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    output::log::start();
    let router = metrics::router(target.config_for_role().await?)?;
    let (for_proxy, for_all) = (mutual_tls_acceptor(&args.tls, &args.front_proxy_ca)?, tls_acceptor(&args.tls)?);
    let listen =
        async |address| TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"));
    let metrics = serve(listen(args.metrics).await?, Some(for_proxy), router);
    let webhooks = serve(listen(args.webhooks).await?, Some(for_all), webhooks::router());
    super::until_stopped(async {
        tokio::join!(metrics, webhooks);
        Ok(())
    })
    .await
}
