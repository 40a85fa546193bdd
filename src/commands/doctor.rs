//! `skerry doctor`: what is wrong on this machine or on a host, and how to fix it. It changes nothing.

mod host;
mod local;

use std::path::PathBuf;
use std::process::ExitCode;

use indicatif::HumanBytes;
use serde::Serialize;
use serde_json::json;
use skerry_api::names;

use super::host::Destination;
use crate::output::{self, Format, printable};
use crate::target::TargetArgs;

/// Enough for a node's binaries and images, or for the cache.
const ROOMY_BYTES: u64 = 2 << 30;

#[derive(clap::Args)]
pub struct Args {
    /// Examine a registered Host, or USER@ADDRESS through your own ssh, and not this machine
    #[arg(long, value_name = "NAME|USER@ADDRESS", value_parser = Destination::parse)]
    host: Option<Destination>,
    /// Reach USER@ADDRESS through this machine
    #[arg(long, short = 'J', value_name = "USER@ADDRESS", value_parser = Destination::parse, requires = "host")]
    jump: Option<Destination>,
    /// Have ssh read this configuration file, not your usual one
    #[arg(long, short = 'F', value_name = "FILE", requires = "host")]
    ssh_config: Option<PathBuf>,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Level {
    Ok,
    /// It gets in the way of some uses.
    Warning,
    Error,
}

#[derive(Serialize)]
struct Check {
    check: &'static str,
    result: Level,
    /// What was found, and the remedy.
    message: String,
}

impl Level {
    fn of(self, check: &'static str, message: impl std::fmt::Display) -> Check {
        Check { check, result: self, message: printable(&format!("{message:#}")) }
    }
}

pub async fn run(args: Args, target: &TargetArgs) -> anyhow::Result<ExitCode> {
    let checks = match &args.host {
        None => local::examine(target).await?,
        Some(host) if host.to_string().contains('@') || args.jump.is_some() || args.ssh_config.is_some() => {
            host::examine_stranger(host, args.jump.as_ref(), args.ssh_config.as_ref()).await
        }
        Some(name) => host::examine_registered(&name.to_string(), target).await?,
    };
    let is_healthy = checks.iter().all(|check| check.result != Level::Error);
    match args.output {
        Format::Json => output::print_json(&json!({"healthy": is_healthy, "checks": checks}))?,
        Format::Table => {
            let rows = checks.into_iter().map(|it| [it.check.into(), names::spelling(&it.result), it.message]);
            output::print(output::table(["CHECK", "RESULT", "MESSAGE"], rows))?;
        }
    }
    Ok(if is_healthy { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// `purpose` completes "… for".
fn space(free_bytes: u64, purpose: &str, remedy: &str) -> Check {
    let found = format!("{} free for {purpose}", HumanBytes(free_bytes));
    match free_bytes {
        ..ROOMY_BYTES => Level::Warning.of("disk", format!("only {found}; {remedy}")),
        _ => Level::Ok.of("disk", found),
    }
}
