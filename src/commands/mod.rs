//! The commands, one file each.

mod agent;
mod api_extensions;
mod api_proxy;
mod apply;
mod backtest;
mod backup;
mod catalog;
mod cluster;
mod cni;
mod completions;
mod crds;
mod dashboard;
mod demo;
mod dialer;
mod dns_relay;
mod doctor;
mod down;
mod fetch;
mod host;
mod image;
mod kubeconfig;
mod kubectl;
mod logs;
mod operator;
mod optimizer;
mod osimage;
mod power;
mod probe;
mod recommend;
mod releases;
mod restore;
mod sandbox;
mod status;
mod supervise;
mod tenant;
mod up;
mod usage;
mod validate;

use std::process::ExitCode;
use std::time::Duration;

use skerry_api::names::{is_label_key, is_label_value};
use tokio::signal::unix::{SignalKind, signal};

use crate::target::TargetArgs;

/// The agent is to stay small, also on a machine with hundreds of CPUs.
const AGENT_THREADS: usize = 1;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Build a small fleet on this machine, and show it working
    Demo(demo::Args),
    /// Start the embedded management cluster, the operator and the dashboard in the background
    Up(up::Args),
    /// Stop the embedded management cluster and the sandbox
    Down(down::Args),
    #[command(hide = true)]
    Supervise,
    /// Fill the cache, so that nothing needs a network afterwards
    Fetch(fetch::Args),
    /// List the releases of Kubernetes, etcd and the rest that clusters can be given
    Releases(releases::Args),
    /// Register machines, and switch them on and off
    Host(host::Args),
    /// Attach clusters that Skerry did not build, and detach them
    Cluster(cluster::Args),
    /// Add the cloud images that VMs are made from
    Osimage(osimage::Args),
    /// Let others request slices
    Tenant(tenant::Args),
    /// Show the host-hours, CPU-hours and memory that each request has held
    Usage(usage::Args),
    /// Run hosts on this machine, to try Skerry without any others
    Sandbox(sandbox::Args),
    /// Check files without a cluster, by schema and by meaning
    Validate(validate::Args),
    /// Apply files, with live progress or as a dry run
    Apply(apply::Args),
    /// Show sites, hosts, clusters, slices, bundles and apps, with what is stuck and why
    Status(status::Args),
    /// Show the logs of the embedded management cluster, or of Skerry's services on a host
    Logs(logs::Args),
    /// Find what is wrong on this machine or on a host, with remedies
    Doctor(doctor::Args),
    /// Serve the dashboard in the foreground, for a management cluster that `up` did not start
    Dashboard(dashboard::Args),
    /// Print a cluster's admin kubeconfig
    Kubeconfig(kubeconfig::Args),
    /// Run kubectl against the management cluster, or the one that --cluster names
    Kubectl(kubectl::Args),
    /// Write the management state, keys included, to a file
    Backup(backup::Args),
    /// Take over running clusters from a backup, in an empty home or management cluster
    Restore(restore::Args),
    /// List the applications and CNIs that slices can ask for
    Catalog(catalog::Args),
    /// Recommend requests from Prometheus or a CSV file, with savings and reasons
    Recommend(Box<recommend::Args>),
    /// Replay a usage trace, and score Skerry's sizes beside VPA's and KRR's
    Backtest(backtest::Args),
    /// Tune this machine's CPUs without Kubernetes
    Power(power::Args),
    /// Print a shell's completion script
    Completions(completions::Args),
    /// Print the CustomResourceDefinitions of every kind that Skerry serves
    Crds(crds::Args),
    /// Write Skerry's container image as an OCI archive
    Image(image::Args),
    /// Run the controllers
    Operator(Box<operator::Args>),
    /// Run a node's agent
    Agent(agent::Args),
    #[command(hide = true)]
    ApiExtensions(api_extensions::Args),
    #[command(hide = true)]
    ApiProxy(api_proxy::Args),
    #[command(hide = true)]
    Dialer(dialer::Args),
    #[command(hide = true)]
    DnsRelay(dns_relay::Args),
    #[command(hide = true)]
    Cni(cni::Args),
    /// Run a part of an AlamedaService
    Optimizer(optimizer::Args),
    /// Check a cluster's network from inside a pod
    Probe(probe::Args),
}

impl Command {
    pub fn run(self, target: &TargetArgs) -> anyhow::Result<ExitCode> {
        match self {
            Self::Up(args) => block_on(up::run(args)),
            Self::Down(args) => block_on(down::run(args)),
            Self::Demo(args) => block_on(demo::run(args)),
            Self::Host(args) => block_on(host::run(args, target)),
            Self::Cluster(args) => block_on(cluster::run(args, target)),
            Self::Tenant(args) => block_on(tenant::run(args, target)),
            Self::Osimage(args) => block_on(osimage::run(args, target)),
            Self::Usage(args) => block_on(usage::run(args, target)),
            Self::Catalog(args) => block_on(catalog::run(args, target)),
            Self::Validate(args) => validate::run(args),
            Self::Apply(args) => block_on(apply::run(args, target)),
            Self::Status(args) => block_on(status::run(args, target)),
            Self::Logs(args) => block_on(logs::run(args, target)),
            Self::Doctor(args) => block_on(doctor::run(args, target)),
            Self::Dashboard(args) => block_on(dashboard::run(args, target)),
            Self::Kubeconfig(args) => block_on(kubeconfig::run(args, target)),
            Self::Kubectl(args) => block_on(kubectl::run(args, target)),
            Self::Backup(args) => block_on(backup::run(args, target)),
            Self::Restore(args) => block_on(restore::run(args, target)),
            Self::Image(args) => image::run(args),
            Self::Operator(args) => block_on_threads(1, operator::run(*args, target)),
            Self::Agent(args) => block_on_threads(AGENT_THREADS, agent::run(args, target)),
            Self::ApiExtensions(args) => block_on_threads(1, api_extensions::run(args, target)),
            Self::Releases(args) => block_on(releases::run(args)),
            Self::ApiProxy(args) => block_on(api_proxy::run(args)),
            Self::Dialer(args) => block_on_threads(1, dialer::run(args)),
            Self::DnsRelay(args) => block_on(dns_relay::run(args)),
            Self::Cni(args) => block_on_threads(1, cni::run(args)),
            Self::Optimizer(args) => block_on(optimizer::run(args, target)),
            Self::Probe(args) => block_on(probe::run(args)),
            Self::Supervise => block_on(supervise::run()),
            Self::Fetch(args) => block_on(fetch::run(args)),
            Self::Sandbox(args) => sandbox::run(args),
            Self::Recommend(args) => block_on(recommend::run(*args, target)),
            Self::Backtest(args) => backtest::run(args),
            Self::Power(args) => power::run(args),
            Self::Completions(args) => completions::run(args),
            Self::Crds(args) => crds::run(args),
        }
    }
}

/// Runs an asynchronous command. The runtime starts here, not in `main`, because commands that enter namespaces must
/// stay single-threaded.
fn block_on<T>(command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    block_on_threads(std::thread::available_parallelism().map_or(1, usize::from), command)
}

fn block_on_threads<T>(threads: usize, command: impl Future<Output = anyhow::Result<T>>) -> anyhow::Result<T> {
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(threads).enable_all().build()?;
    let result = runtime.block_on(command);
    runtime.shutdown_background();
    result
}

/// Runs a role until it ends or is told to stop. As a container's first process it would otherwise ignore SIGTERM.
async fn until_stopped(role: impl Future<Output = anyhow::Result<()>>) -> anyhow::Result<ExitCode> {
    let (mut terminate, mut interrupt) = (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        result = role => result?,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    Ok(ExitCode::SUCCESS)
}

/// Reads a flag such as `--label tier=edge`.
fn label(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(key, value)| is_label_key(key) && is_label_value(value));
    pair.map(|(key, value)| (key.into(), value.into())).ok_or("write a Kubernetes label as KEY=VALUE")
}

/// Reads a flag such as `--timeout 5m`.
fn duration(text: &str) -> Result<Duration, String> {
    Ok(skerry_api::duration::parse(text)?.unsigned_abs())
}
