//! `skerry optimizer`: the three programs that an AlamedaService runs. Their settings come from the environment.

use std::net::SocketAddr;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Context;
use kube::Config;
use skerry_api::federatorai::settings::Settings;
use skerry_optimizer::preloader::Destination;
use skerry_optimizer::{Optimizer, executor, preloader};
use skerry_reconcile::Telemetry;
use tokio::net::TcpListener;

use crate::output;
use crate::target::TargetArgs;

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    program: Program,
    /// Also write the log to this folder, as two files of at most 16 MiB
    #[arg(long, global = true, value_name = "DIR")]
    log_dir: Option<PathBuf>,
}

#[derive(clap::Subcommand)]
enum Program {
    /// Collect usage, write recommendations, raise alerts and serve the API
    Serve(Serve),
    /// Resize pods and scale workloads, where the service and a scaler both allow it
    Execute {
        /// Only return pods to their templates' sizes, and become ready once that is done
        #[arg(long)]
        restore: bool,
        /// Serve /healthz, /readyz and /metrics here
        #[arg(long, value_name = "ADDRESS:PORT")]
        listen: Option<SocketAddr>,
    },
    /// Send an optimizer history from Prometheus or CSV, and become ready once that is done
    Preload {
        /// The optimizer's API
        #[arg(long, value_name = "URL")]
        optimizer: String,
        /// The CA that signed its certificate
        #[arg(long, value_name = "FILE")]
        ca: PathBuf,
        /// Serve /healthz, /readyz and /metrics here
        #[arg(long, value_name = "ADDRESS:PORT")]
        listen: Option<SocketAddr>,
    },
}

#[derive(clap::Args)]
struct Serve {
    /// The folder that holds the history
    #[arg(long, value_name = "DIR")]
    data: PathBuf,
    /// Serve the API here, without TLS
    #[arg(long, value_name = "ADDRESS:PORT")]
    listen: Option<SocketAddr>,
    /// Serve the API here, with TLS
    #[arg(long, value_name = "ADDRESS:PORT", requires = "tls")]
    listen_tls: Option<SocketAddr>,
    /// The folder that holds tls.crt and tls.key
    #[arg(long, value_name = "DIR", requires = "listen_tls")]
    tls: Option<PathBuf>,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    match &args.log_dir {
        Some(folder) => output::log::start_in(folder)?,
        None => output::log::start(),
    }
    let variables = std::env::vars_os().map(|(name, value)| (name.display().to_string(), value.display().to_string()));
    let settings = Settings::parse(&variables.collect())?;
    let config = target.config_for_role().await?;
    super::until_stopped(async {
        match args.program {
            Program::Serve(args) => serve(args, config, settings).await,
            Program::Execute { restore, listen } => {
                Ok(executor::run(config, settings, restore, Telemetry::start(listen).await.1).await?)
            }
            Program::Preload { optimizer, ca, listen } => {
                let destination = Destination { url: &optimizer, ca: &ca };
                Ok(preloader::run(config, settings, destination, Telemetry::start(listen).await.1).await?)
            }
        }
    })
    .await
}

async fn serve(args: Serve, config: Config, settings: Settings) -> anyhow::Result<()> {
    let tls = args.tls.as_deref().map(skerry_web::tls_acceptor).transpose()?;
    let optimizer = Optimizer::start(config.clone(), settings, &args.data).await?;
    let router = skerry_web::rightsizing::router(config.try_into()?, optimizer.view());
    for (address, tls) in [(args.listen, None), (args.listen_tls, tls)] {
        let Some(address) = address else { continue };
        let listener = TcpListener::bind(address).await.with_context(|| format!("cannot listen on {address}"))?;
        tracing::info!(address = %listener.local_addr()?, tls = tls.is_some(), "serving the API");
        tokio::spawn(skerry_web::serve(listener, tls, router.clone()));
    }
    Ok(optimizer.run().await?)
}
