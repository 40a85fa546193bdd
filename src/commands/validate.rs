//! `skerry validate`: checks files without a cluster.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::ensure;
use serde_json::json;
use skerry_api::names;
use skerry_api::wording::count;

use crate::output::{self, Format, printable};
use crate::validation::{self, Finding, Report, Severity};

#[derive(clap::Args)]
pub struct Args {
    /// A YAML or JSON file, a folder to search for them, or - for standard input
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
    /// The namespace of objects that name none
    #[arg(short, long, default_value = "default", value_parser = namespace)]
    namespace: String,
    /// Fail on warnings too
    #[arg(long)]
    strict: bool,
    /// How to print the result
    #[arg(short, long, value_enum, default_value_t)]
    output: Format,
}

fn namespace(text: &str) -> Result<String, &'static str> {
    names::is_dns_label(text).then(|| text.into()).ok_or("use at most 63 lower-case letters, digits and '-'")
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let report = validation::validate(&args.paths, &args.namespace);
    ensure!(report.checked + report.skipped + report.findings.len() > 0, "there are no objects in what was named");
    let is_valid = if args.strict { report.findings.is_empty() } else { report.count(Severity::Error) == 0 };
    match args.output {
        Format::Json => {
            let mut report = json!(report);
            report["valid"] = is_valid.into();
            output::print_json(&report)?;
        }
        Format::Table => report.findings.iter().map(line).chain([summary(&report)]).try_for_each(output::print)?,
    }
    Ok(if is_valid { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// As compilers write one, so that editors can jump to it.
fn line(Finding { file, line, severity, object, field, message, .. }: &Finding) -> String {
    let line = line.map(|line| format!(":{line}")).unwrap_or_default();
    let subject = String::from_iter([object, field].into_iter().flatten().map(|part| format!("{part}: ")));
    printable(&format!("{file}{line}: {}: {subject}{message}", names::spelling(severity)))
}

fn summary(report: &Report) -> String {
    let (objects, files) = (count(report.checked, "object"), count(report.files, "file"));
    let (errors, warnings) = (report.count(Severity::Error), report.count(Severity::Warning));
    let skipped = match report.skipped {
        0 => String::new(),
        skipped => format!(" Skipped {} of other kinds.", count(skipped, "object")),
    };
    format!("Checked {objects} in {files}: {}, {}.{skipped}", count(errors, "error"), count(warnings, "warning"))
}
