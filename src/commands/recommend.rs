//! `skerry recommend`: sizes, savings and reasons from Prometheus, files or generated data.

mod files;
mod live;
mod prometheus;
mod tuning;

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::ArgGroup;
use skerry_rightsize::cost::Prices;
use skerry_rightsize::recommend::{Options, recommend};
use skerry_rightsize::{Series, Settings, csv, example, patch};

use crate::output;
use crate::target::TargetArgs;

#[derive(clap::Args)]
#[command(group(ArgGroup::new("source").required(true)))]
pub struct Args {
    /// Read a CSV file, a log of kubectl top or an answer of Prometheus; - is standard input; may be repeated
    #[arg(long, value_name = "FILE", group = "source")]
    csv: Vec<PathBuf>,
    /// Read history from this Prometheus server
    #[arg(long, value_name = "URL", group = "source")]
    prometheus: Option<String>,
    /// Show the command on generated data
    #[arg(long, group = "source")]
    example: bool,
    /// Take present requests, limits and HPAs from the cluster; implied by naming one
    #[arg(long, conflicts_with = "example")]
    live: bool,
    /// Only this namespace; may be repeated
    #[arg(short, long = "namespace", value_name = "NAME")]
    namespaces: Vec<String>,
    /// Only series with this label, or rows with this column, such as cluster=prod; may be repeated
    #[arg(long = "label", value_name = "NAME=VALUE", conflicts_with = "example")]
    #[arg(value_parser = |text: &str| prometheus::pair(text, '='))]
    labels: Vec<(String, String)>,
    #[command(flatten)]
    sizing: Sizing,
    /// What a core costs for an hour
    #[arg(long, value_name = "PRICE", default_value_t = Prices::DEFAULT.core_hour, value_parser = price)]
    cpu_price: f64,
    /// What a GiB of memory costs for an hour
    #[arg(long, value_name = "PRICE", default_value_t = Prices::DEFAULT.gib_hour, value_parser = price)]
    memory_price: f64,
    #[arg(short, long, value_enum, default_value_t = Format::Table)]
    output: Format,
    #[command(flatten)]
    tuning: tuning::Options,
    #[command(flatten)]
    files: files::Options,
    #[command(flatten)]
    server: prometheus::Options,
}

/// The flags that `backtest` shares, so that it scores what `recommend` would do.
#[derive(clap::Args)]
pub struct Sizing {
    #[arg(long, value_enum, default_value_t = Policy::Balanced)]
    policy: Policy,
    /// How many of the last 336 hours must have samples before a container is sized
    #[arg(long, value_name = "HOURS", default_value_t = Settings::default().min_hours)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=336))]
    min_hours: u32,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Policy {
    /// Run over about as rarely as VPA, and reserve less
    Balanced,
    /// Keep memory a fifth above the peak of 14 days, and leave more room for CPU
    Cautious,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    /// A shell script of `kubectl patch` commands
    Patches,
    /// A Kustomize component with the same patches
    Kustomize,
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let mut history = match &args.prometheus {
        Some(url) => args.server.fetch(url, &args.namespaces, &args.labels).await?,
        None if !args.example => args.files.read(&args.csv, &args.labels)?,
        None => {
            eprintln!("This is generated example data. For your own, use --prometheus URL or --csv FILE.");
            example::history()
        }
    };
    if !args.namespaces.is_empty() {
        history.retain(|series| series.id.namespace.as_ref().is_some_and(|name| args.namespaces.contains(name)));
        anyhow::ensure!(!history.is_empty(), "no container is in namespace {}", args.namespaces.join(" or "));
    }
    // The usual kubeconfig is never used unasked, since the history may well be another cluster's.
    if args.live || (target.is_given() && !args.example) {
        let found = live::describe(&target.client().await?, &mut history).await?;
        eprintln!("The cluster's pod templates have {found} of the {} containers.", history.len());
    }

    let prices = Prices { core_hour: args.cpu_price, gib_hour: args.memory_price };
    let report =
        recommend(&history, Options { settings: args.sizing.settings(), tuning: args.tuning.tuning() }, prices);
    match args.output {
        Format::Table => output::print(output::recommend::table(&report, args.example))?,
        Format::Json => output::print_json(&output::recommend::Json { generated: args.example, report: &report })?,
        Format::Csv => output::print(csv::report(&report)?.trim_end())?,
        Format::Patches => print_patches(&patch::script(&report, args.tuning.limits()))?,
        Format::Kustomize => print_patches(&patch::kustomize(&report, args.tuning.limits()))?,
    }
    Ok(ExitCode::SUCCESS)
}

fn print_patches(patches: &patch::Patches) -> anyhow::Result<()> {
    output::print(patches.text.trim_end())?;
    anyhow::ensure!(patches.workloads > 0, "there is nothing to patch; the comments above say why");
    Ok(())
}

pub fn read_csv(path: &Path) -> anyhow::Result<Vec<Series>> {
    files::read(path, &csv::Hints::default())
}

impl Sizing {
    pub fn settings(&self) -> Settings {
        let policy = match self.policy {
            Policy::Balanced => skerry_rightsize::Policy::Balanced,
            Policy::Cautious => skerry_rightsize::Policy::Cautious,
        };
        Settings { policy, min_hours: self.min_hours }
    }
}

fn price(text: &str) -> Result<f64, &'static str> {
    text.parse().ok().filter(|price| (0.0..1e12).contains(price)).ok_or("expected a number such as 0.03")
}
