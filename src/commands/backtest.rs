//! `skerry backtest`: replays a trace, and scores Skerry's sizes and forecasts, or its hosts, beside those of its peers.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context, ensure};
use skerry_consolidate::backtest::{self as consolidation, HostSize};
use skerry_rightsize::Series;
use skerry_rightsize::backtest::{self, WARM_UP_DAYS, chart::Chart};

use super::recommend::{Sizing, read_csv};
use crate::output::{self, Format};

/// More would make a drawing too long to look through.
const MAX_DRAWN: usize = 20;

#[derive(clap::Args)]
pub struct Args {
    /// A trace of workload,timestamp,cpu,memory, which may be gzipped; - is standard input
    file: PathBuf,
    /// Write each change of size to this CSV file
    #[arg(long, value_name = "OUT")]
    decisions: Option<PathBuf>,
    /// Draw usage against request in this file, for the first 20 containers
    #[arg(long, value_name = "OUT")]
    svg: Option<PathBuf>,
    /// Pack the workloads onto hosts of this size, such as 16,128, and score the hosts that are on
    #[arg(long, value_name = "CPUS,GIB")]
    hosts: Option<HostSize>,
    /// Write each placement of a pod, and each host switched on or off, to this CSV file
    #[arg(long, value_name = "OUT", requires = "hosts")]
    plan: Option<PathBuf>,
    /// Only containers whose name has this in it; may be repeated
    #[arg(long = "workload", value_name = "TEXT")]
    workloads: Vec<String>,
    /// How many days at the start are learnt from but not scored
    #[arg(long, value_name = "DAYS", default_value_t = WARM_UP_DAYS)]
    warm_up: u32,
    #[command(flatten)]
    sizing: Sizing,
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    for path in args.decisions.iter().chain(&args.svg).chain(&args.plan) {
        ensure!(!is_same_file(path, &args.file), "{} is the trace itself; name another file", path.display());
    }
    if let Some(plan) = &args.plan {
        let is_taken = args.decisions.iter().chain(&args.svg).any(|other| other == plan || is_same_file(other, plan));
        ensure!(!is_taken, "{} is named twice; give --plan a file of its own", plan.display());
    }
    let mut history = read_csv(&args.file)?;
    if !args.workloads.is_empty() {
        history.retain(|series| args.workloads.iter().any(|text| series.id.to_string().contains(text)));
        ensure!(!history.is_empty(), "no container has {} in its name", args.workloads.join(" or "));
    }

    let settings = args.sizing.settings();
    if let Some(path) = &args.decisions {
        let written = File::create(path).and_then(|file| backtest::write_decisions(&history, settings, file));
        written.with_context(|| cannot_write(path))?;
    }
    if let Some(path) = &args.svg {
        let containers = &history[..history.len().min(MAX_DRAWN)];
        fs::write(path, Chart { containers, settings }.to_string()).with_context(|| cannot_write(path))?;
        if history.len() > MAX_DRAWN {
            eprintln!("Drew the first {MAX_DRAWN} of {} containers; choose others with --workload.", history.len());
        }
    }

    if let Some(host) = args.hosts {
        return consolidate(&history, host, &args);
    }
    match (backtest::run(&history, settings, args.warm_up), args.output) {
        (Ok(scores), Format::Table) => output::print(output::backtest::table(&scores))?,
        (Ok(scores), Format::Json) => output::print_json(&scores)?,
        // The files that were asked for stand without a score.
        (Err(error), _) if args.decisions.is_some() || args.svg.is_some() => eprintln!("warning: {error}"),
        (Err(error), _) => anyhow::bail!("{error}; use a longer trace or a shorter --warm-up"),
    }
    Ok(ExitCode::SUCCESS)
}

fn consolidate(history: &[Series], host: HostSize, args: &Args) -> anyhow::Result<ExitCode> {
    let scores = match consolidation::run(history, args.sizing.settings(), args.warm_up, host) {
        Err(error @ consolidation::Error::TooShort(_)) => {
            anyhow::bail!("{error}; use a longer trace or a shorter --warm-up")
        }
        scores => scores?,
    };
    if let Some(path) = &args.plan {
        let written = File::create(path).and_then(|file| consolidation::write_plan(&scores.events, file));
        written.with_context(|| cannot_write(path))?;
    }
    if scores.larger_than_a_host > 0 {
        eprintln!(
            "warning: {} of {} workloads would at times be larger than a host, and were given a whole host's worth",
            scores.larger_than_a_host, scores.workloads
        );
    }
    match args.output {
        Format::Table => output::print(output::backtest::hosts_table(&scores))?,
        Format::Json => output::print_json(&scores)?,
    }
    Ok(ExitCode::SUCCESS)
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

fn is_same_file(a: &Path, b: &Path) -> bool {
    let identity = |path| fs::metadata(path).ok().filter(fs::Metadata::is_file).map(|file| (file.dev(), file.ino()));
    identity(a).is_some_and(|a| Some(a) == identity(b))
}
