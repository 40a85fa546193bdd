//! `skerry power`: shows, tunes and restores one machine's CPUs, without Kubernetes.

mod files;

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use anyhow::Context;
use skerry_api::power::Severity;
use skerry_local::Home;
use skerry_power::energy::Meter;
use skerry_power::sysfs::{Directory, ReadError, Sysfs};
use skerry_power::{JournalFile, Machine, Node, Plan, Tuner, changes, plan};

use crate::output::power::{Overview, Reconcile};
use crate::output::{self, Format};

/// Long enough for RAPL's counters, which move once a millisecond, to give three digits.
const SAMPLE: Duration = Duration::from_millis(250);

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Action,
    /// A folder that stands for /sys
    #[arg(long, global = true, value_name = "DIR", env = "SKERRY_SYSFS_ROOT", default_value = "/sys")]
    sysfs_root: PathBuf,
    /// Where original values are kept [default: /var/lib/skerry-power, or under $SKERRY_HOME for a simulated tree]
    #[arg(long, global = true, value_name = "DIR", env = "SKERRY_POWER_STATE")]
    state_dir: Option<PathBuf>,
    /// A file or folder of power.intel.com objects; - is standard input
    #[arg(short, long, global = true, value_name = "PATH")]
    filename: Vec<PathBuf>,
    /// This machine's name in those objects [default: its hostname]
    #[arg(long, global = true, value_name = "NAME")]
    node: Option<String>,
    /// A label for their selectors to match, besides kubernetes.io/hostname
    #[arg(long, global = true, value_name = "KEY=VALUE", value_parser = label)]
    label: Vec<(String, String)>,
    /// How to print the result
    #[arg(short, long, global = true, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, clap::Subcommand)]
enum Action {
    /// Draw the CPUs by pool, frequency range and idle states
    Show,
    /// List the writes that apply would make
    Plan,
    /// Make the machine match the objects, and restore whatever they no longer cover
    Apply,
    /// Put back every original value
    Restore,
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.into(), value.into())).ok_or("expected KEY=VALUE")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    if args.filename.is_empty() && matches!(args.action, Action::Plan | Action::Apply) {
        eprintln!("error: name the objects with -f PATH");
        return Ok(ExitCode::from(2));
    }
    let (sysfs, node) = (Directory::new(&args.sysfs_root), args.node()?);
    let objects = (!args.filename.is_empty() && args.action != Action::Restore).then(|| files::read(&args.filename));
    let objects = objects.transpose()?;
    let state = args.state_dir(&sysfs)?;
    let read =
        || Machine::read(&sysfs).with_context(|| format!("cannot read the CPUs under {}", sysfs.root().display()));
    let decide = |machine: &Machine| {
        let objects = objects.as_ref()?;
        files::warn_of_other_nodes(objects, &node);
        Some(plan(machine, &node, objects, &[], jiff::Timestamp::now()))
    };

    let reconcile = match args.action {
        Action::Show => {
            let machine = read()?;
            let pools = match decide(&machine) {
                Some(plan) => plan.wanted.pools,
                None => JournalFile::peek(&state)?.pools,
            };
            return args.print(&Overview::new(&node, &machine, &pools, watts(&sysfs))).map(|()| ExitCode::SUCCESS);
        }
        Action::Plan => {
            let machine = read()?;
            let plan = decide(&machine).unwrap_or_default();
            let changes = changes(&machine, &plan.wanted, &JournalFile::peek(&state)?);
            Reconcile::planned(&node, &machine, &plan, changes)
        }
        Action::Apply | Action::Restore => {
            let mut tuner = Tuner::new(JournalFile::lock(&state)?)?;
            let machine = read()?;
            let plan: Plan = decide(&machine).unwrap_or_default();
            let applied = tuner.apply(&sysfs, &machine, &plan.wanted)?;
            Reconcile::applied(&node, &machine, &plan, applied)
        }
    };
    args.print(&reconcile)?;
    Ok(if reconcile.worst() > Some(Severity::Warning) { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

impl Args {
    fn node(&self) -> anyhow::Result<Node> {
        let name = match &self.node {
            Some(name) => name.clone(),
            None => nix::unistd::gethostname()?.to_string_lossy().to_lowercase(),
        };
        let hostname = ("kubernetes.io/hostname".into(), name.clone());
        Ok(Node { name, labels: [hostname].into_iter().chain(self.label.clone()).collect() })
    }

    /// Each simulated tree has a journal of its own, which needs no root.
    fn state_dir(&self, sysfs: &Directory) -> anyhow::Result<PathBuf> {
        let root = sysfs.root();
        let absent = || format!("{} has no devices/system/cpu, so it cannot stand for /sys", root.display());
        let cpus = root.join(skerry_power::sysfs::CPUS).canonicalize().with_context(absent)?;
        Ok(match &self.state_dir {
            Some(folder) => folder.clone(),
            None if sysfs.is_simulated() => {
                let tree = skerry_api::names::digest(cpus.as_os_str().as_encoded_bytes());
                Home::from_env()?.path().join("power").join(&tree[..16])
            }
            None => Path::new(skerry_power::STATE_DIR).into(),
        })
    }

    fn print(&self, result: &(impl serde::Serialize + std::fmt::Display)) -> anyhow::Result<()> {
        match self.output {
            Format::Json => output::print_json(result),
            Format::Table => Ok(output::print(result)?),
        }
    }
}

fn watts(sysfs: &Directory) -> Result<Option<f64>, ReadError> {
    let Some(mut meter) = Meter::start(sysfs)? else { return Ok(None) };
    let start = Instant::now();
    std::thread::sleep(SAMPLE);
    // A package that used nothing has a counter that does not work, as in many virtual machines.
    Ok(Some(meter.sample(sysfs)? / start.elapsed().as_secs_f64()).filter(|&watts| watts > 0.0))
}
