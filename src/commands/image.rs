//! `skerry image`: writes Skerry's container image, without Docker.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, ensure};
use skerry_provision::image;

#[derive(clap::Args)]
pub struct Args {
    /// Where to write the OCI archive; standard output if absent
    file: Option<PathBuf>,
    /// The image's name and tag
    #[arg(long, default_value = image::SKERRY)]
    name: String,
}

pub fn run(args: Args) -> anyhow::Result<ExitCode> {
    let Some(path) = args.file else {
        ensure!(!std::io::stdout().is_terminal(), "the image is a binary archive; name a file, or redirect the output");
        image::write_skerry(&args.name, std::io::stdout().lock())?;
        return Ok(ExitCode::SUCCESS);
    };
    let written = std::fs::File::create(&path).and_then(|file| image::write_skerry(&args.name, file));
    written.with_context(|| format!("cannot write {}", path.display()))?;
    eprintln!("Wrote {} to {}", args.name, path.display());
    Ok(ExitCode::SUCCESS)
}
