//! `skerry up`: starts the embedded management cluster, operator and dashboard in the background, and the sandbox's
//! stopped hosts.

use std::net::SocketAddr;
use std::process::ExitCode;
use std::time::Duration;

use anyhow::Context;
use serde_json::json;
use skerry_local::management::{Component, Up, parse_gateway, parse_listen};
use skerry_local::{Home, ManagementCluster, Sandbox, is_root};
use skerry_operator::install;
use tokio::net::TcpStream;
use tokio::time::{sleep, timeout};

use crate::output::{self, Format};
use crate::registry;
use crate::target::Target;

const OPERATOR_START: Duration = Duration::from_secs(120);
const DASHBOARD_START: Duration = Duration::from_secs(60);
const POLL: Duration = Duration::from_millis(50);

#[derive(clap::Args)]
pub struct Args {
    /// Also serve the API and the dashboard at this IP address of the machine, the API on port 6443 unless one is
    /// given; remembered
    #[arg(long, value_name = "ADDRESS", value_parser = parse_listen)]
    listen: Option<SocketAddr>,

    /// Let hosts dial out to this IP address of the machine, on port 6444 unless one is given; remembered
    #[arg(long, value_name = "ADDRESS", value_parser = parse_gateway)]
    gateway: Option<SocketAddr>,

    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub async fn run(args: Args) -> anyhow::Result<ExitCode> {
    let home = Home::from_env()?;
    let management = ManagementCluster::new(&home);
    args.gateway.map_or(Ok(()), |address| management.set_gateway(address))?;
    let (up, _) = start(&home, args.listen).await?;

    if management.has_unsafe_etcd()? {
        eprintln!("warning: {}. The next `skerry down` and `skerry up` move to a later one.", super::fetch::OLD_ETCD);
    }

    let (url, public_url, kubeconfig) =
        (management.url().unwrap_or_default(), management.public_url(), management.kubeconfig_path());
    match args.output {
        Format::Json => output::print_json(&json!({
            "started": up == Up::Started,
            "url": url,
            "publicUrl": public_url,
            "kubeconfig": kubeconfig,
            "gateway": management.gateway()?,
            "dashboardUrl": management.dashboard().map(|address| format!("http://{address}")),
            "publicDashboardUrl": management.public_dashboard().map(|address| format!("https://{address}")),
        }))?,
        Format::Table => {
            let state = if up == Up::Started { "up" } else { "already up" };
            let also = public_url.map(|url| format!(" and {url}")).unwrap_or_default();
            output::print(format_args!("The management cluster is {state} at {url}{also}."))?;
            output::print(format_args!("Its kubeconfig is {}", kubeconfig.display()))?;
            output::print(where_the_dashboard_is(&management)?)?;
            if let Some(gateway) = management.gateway()? {
                output::print(format_args!("The gateway for hosts that dial out is at {gateway}"))?;
            }
        }
    }
    Ok(ExitCode::SUCCESS)
}

pub fn where_the_dashboard_is(management: &ManagementCluster) -> anyhow::Result<String> {
    let own = management.dashboard().context("the management cluster has not been started; run `skerry up`")?;
    let also = management.public_dashboard().map(|public| format!(", and with a token at https://{public}"));
    Ok(format!("The dashboard is at http://{own}{}", also.unwrap_or_default()))
}

/// Starts whatever of the sandbox and the management cluster is stopped, with progress on stderr.
pub async fn start(home: &Home, listen: Option<SocketAddr>) -> anyhow::Result<(Up, Target)> {
    // The hosts come first, so that the operator does not find them dead; but the management cluster does not depend on
    // them.
    let started = tokio::task::block_in_place(|| start_hosts(home));
    let (up, target) = start_management(home, listen).await?;
    started.context("the management cluster is up, but the sandbox is not")?;
    if up == Up::Started {
        registry::register_sandbox(&target.client().await?, home, &Sandbox::open(home)?.hosts()?).await?;
    }
    wait_for_dashboard(&ManagementCluster::new(home)).await?;
    Ok((up, target))
}

async fn wait_for_dashboard(management: &ManagementCluster) -> anyhow::Result<()> {
    let answers = async {
        for address in management.dashboard().into_iter().chain(management.public_dashboard()) {
            while TcpStream::connect(address).await.is_err() {
                sleep(POLL).await;
            }
        }
    };
    let (answered, log) = (timeout(DASHBOARD_START, answers).await, management.log_path(Component::Dashboard));
    answered
        .ok()
        .with_context(|| format!("the management cluster is up, but the dashboard is not; see {}", log.display()))
}

/// Returns once Skerry's kinds can be applied.
pub async fn start_management(home: &Home, listen: Option<SocketAddr>) -> anyhow::Result<(Up, Target)> {
    let management = ManagementCluster::new(home);
    if !management.is_running() {
        eprintln!("Starting the management cluster in {}", home.path().display());
    }
    let up = management.up(listen).await?;
    let target = Target::embedded(home)?;
    let served = timeout(OPERATOR_START, install::wait_until_served(&target.client().await?)).await;
    let log = management.log_path(Component::Operator);
    served.ok().with_context(|| format!("the operator did not start; see {}", log.display()))?;
    Ok((up, target))
}

fn start_hosts(home: &Home) -> anyhow::Result<()> {
    let sandbox = Sandbox::open(home)?;
    let stopped: Vec<_> = sandbox.hosts()?.into_iter().filter(|host| !host.running).map(|host| host.name).collect();
    match (stopped.join(", "), is_root()) {
        (names, _) if names.is_empty() => {}
        (names, false) => eprintln!("Leaving sandbox hosts stopped, since only root can start them: {names}"),
        (names, true) => eprintln!("Starting sandbox hosts: {names}"),
    }
    if is_root() {
        sandbox.start_all()?;
    }
    Ok(())
}
