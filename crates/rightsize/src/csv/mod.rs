//! Usage history from CSV as people save it, read on all cores; and CSV that is safe to open in a spreadsheet.

mod blocks;
mod collect;
mod header;
mod number;
mod rows;
#[cfg(test)]
mod tests;
mod time;
mod write;

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::Path,
};

use rayon::prelude::*;

pub(crate) use self::write::inert;
pub use self::write::report;
use self::{blocks::Blocks, collect::Collector, header::Layout};
use crate::Series;

/// Why a file cannot be read as history.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error("line {line}: {problem}")]
    Line { line: usize, problem: String },
    #[error(
        "no header in the first {} lines names {missing}; expected workload,timestamp,cpu,memory",
        header::SEARCH_LINES
    )]
    NoHeader { missing: String },
    #[error("this is a spreadsheet or another binary file; save it as CSV")]
    NotText,
    #[error("there are no rows of usage")]
    Empty,
    #[error("the {0} column has no values, and sizes need both CPU and memory")]
    EmptyColumn(&'static str),
    #[error(
        "no memory value is above {0}, which is too little to be bytes; write 512Mi, or name the column memory_mib"
    )]
    MemoryUnit(f32),
}

/// Reads the file at `path`, or standard input for `-`.
pub fn read_path(path: &Path) -> Result<Vec<Series>, Error> {
    if path == Path::new("-") { read(io::stdin()) } else { read(File::open(path)?) }
}

/// Reads plain or gzipped CSV into five-minute samples, ordered by container and time.
pub fn read(input: impl Read + Send) -> Result<Vec<Series>, Error> {
    let mut blocks = Blocks::open(input)?;
    let mut batch = blocks.next_batch()?;
    let first = batch.first_mut().ok_or(Error::Empty)?;
    let (layout, header_lines) = Layout::detect(first)?;
    let mut collector = Collector::after_line(header_lines);

    // Reading one batch, parsing the one before and collecting the one before that all run at once.
    let mut parsed = Vec::new();
    while !(batch.is_empty() && parsed.is_empty()) {
        let ((next, collected), newly_parsed) = rayon::join(
            || rayon::join(|| blocks.next_batch(), || parsed.into_iter().try_for_each(|rows| collector.add(rows))),
            || batch.par_iter().map(|block| rows::parse(block, &layout)).collect(),
        );
        collected?;
        (batch, parsed) = (next?, newly_parsed);
    }
    collector.finish()
}

/// UTF-8 where it is valid, and otherwise Latin-1, as older spreadsheets write.
fn text(bytes: &[u8]) -> Cow<'_, str> {
    str::from_utf8(bytes).map_or_else(|_| bytes.iter().copied().map(char::from).collect(), Cow::Borrowed)
}
