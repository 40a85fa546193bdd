//! A long-running role's log: on stderr, and perhaps on a volume, which it cannot fill.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::Context;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::MakeWriter;
use tracing_subscriber::prelude::*;

const LIMIT: u64 = 16 << 20;

/// Sends the log to stderr.
pub fn start() {
    send_to(io::stderr, io::stderr().is_terminal());
}

/// Sends the log to stderr, and to `skerry.log` in `folder`.
pub fn start_in(folder: &Path) -> anyhow::Result<()> {
    let file = LogFile::open(folder.join("skerry.log"), LIMIT);
    let file = file.with_context(|| format!("cannot write a log in {}", folder.display()))?;
    send_to(io::stderr.and(Mutex::new(file)), false);
    Ok(())
}

fn send_to(writer: impl for<'a> MakeWriter<'a> + Send + Sync + 'static, has_colour: bool) {
    let asked = std::env::var("SKERRY_DEBUG").is_ok_and(|value| value == "true");
    let filter = Targets::new()
        .with_default(LevelFilter::INFO)
        .with_target("skerry", if asked { LevelFilter::DEBUG } else { LevelFilter::INFO })
        // kube logs an error for each failed request, even while a server starts, and names neither server nor object.
        .with_target("kube_client::client::builder", LevelFilter::OFF);
    let lines = tracing_subscriber::fmt::layer().with_writer(writer).with_ansi(has_colour).with_target(false);
    tracing_subscriber::registry().with(filter).with(lines).init();
}

/// Moves aside to `NAME.1` when it reaches its limit.
struct LogFile {
    path: PathBuf,
    file: File,
    limit: u64,
}

impl LogFile {
    fn open(path: PathBuf, limit: u64) -> io::Result<Self> {
        Ok(Self { file: File::options().create(true).append(true).open(&path)?, path, limit })
    }
}

impl Write for LogFile {
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.file.metadata()?.len() + line.len() as u64 > self.limit {
            fs::rename(&self.path, self.path.with_added_extension("1"))?;
            *self = Self::open(self.path.clone(), self.limit)?;
        }
        self.file.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_last_two_files_are_kept() {
        let folder = tempfile::tempdir().unwrap();
        let mut log = LogFile::open(folder.path().join("log"), 4).unwrap();
        ["a\n", "b\n", "c\n", "d\n", "e\n"].iter().for_each(|line| log.write_all(line.as_bytes()).unwrap());
        assert_eq!(
            ["log.1", "log"].map(|name| fs::read_to_string(folder.path().join(name)).unwrap()),
            ["c\nd\n", "e\n"]
        );
    }
}
