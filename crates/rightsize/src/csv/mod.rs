//! Usage history from files as people save them, read on all cores; and CSV that is safe to open in a spreadsheet.
//!
//! Each format has a parser that gives [`rows::Rows`], and one collector makes series of those.

mod blocks;
mod collect;
#[cfg(test)]
mod exports;
mod fold;
mod header;
mod identity;
mod json;
mod long;
mod number;
mod rows;
#[cfg(test)]
mod tests;
mod time;
mod top;
mod wide;
mod write;

use std::{
    borrow::Cow,
    fs::File,
    io::{self, Read},
    path::Path,
};

use rayon::prelude::*;

pub use self::write::inert;
use self::{
    blocks::{Blocks, for_each_record},
    collect::Collector,
    header::{Layout, Table},
    time::DateOrder::{DayFirst, MonthFirst},
};
pub use self::{fold::join, number::Amount, time::DateOrder, write::report};
use crate::Series;

/// How much of a file is held back while its dates could be read either way.
const MAX_UNSETTLED_BLOCKS: usize = 4096;

/// What a file may not say for itself.
#[derive(Clone, Debug, Default)]
pub struct Hints {
    /// What a file of one resource measures.
    pub resource: Option<Amount>,
    pub date_order: Option<DateOrder>,
    /// Only the rows or series that have these values, by the name of their column or label.
    pub labels: Vec<(String, String)>,
}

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
    #[error(
        "no memory value is above {0}, which is too little to be bytes; write 512Mi, or name the column memory_mib"
    )]
    MemoryUnit(f32),
    #[error("it does not say whether its values are CPU or memory; add --resource cpu or --resource memory")]
    UnknownResource,
    #[error("it holds several clusters, as {label} has the values {values:?}; choose one with --label {label}=VALUE")]
    Clusters { label: String, values: Vec<String> },
    #[error("{0}")]
    Content(String),
}

/// Reads the file at `path`, or standard input for `-`.
pub fn read_path(path: &Path) -> Result<Vec<Series>, Error> {
    read_path_with(path, &Hints::default())
}

pub fn read_path_with(path: &Path, hints: &Hints) -> Result<Vec<Series>, Error> {
    if path == Path::new("-") { read_with(io::stdin(), hints) } else { read_with(File::open(path)?, hints) }
}

/// Reads a plain or gzipped file into five-minute samples, ordered by container and time.
pub fn read(input: impl Read + Send) -> Result<Vec<Series>, Error> {
    read_with(input, &Hints::default())
}

pub fn read_with(input: impl Read + Send, hints: &Hints) -> Result<Vec<Series>, Error> {
    let mut blocks = Blocks::open(input)?;
    if let Some(text) = blocks.json()? {
        return json::read(&text, hints);
    }
    let mut batch = blocks.next_batch()?;
    let first = batch.first_mut().ok_or(Error::Empty)?;
    match Layout::detect(first, hints) {
        Ok((layout, header_lines)) => read_table(blocks, batch, layout, header_lines),
        Err(Error::NoHeader { .. }) if top::is_log(first) => top::read(blocks, batch, hints),
        Err(error) => Err(error),
    }
}

fn read_table(
    mut blocks: Blocks,
    mut batch: Vec<Vec<u8>>,
    mut layout: Layout,
    header_lines: usize,
) -> Result<Vec<Series>, Error> {
    if layout.date_order.is_none() {
        layout.date_order = find_date_order(&mut blocks, &mut batch, &layout)?;
    }
    let mut collector = Collector::new(header_lines, layout.cluster_title());
    let parse = |block: &Vec<u8>| match &layout.table {
        Table::Long(columns) => long::parse(block, &layout, columns),
        Table::Wide(columns) => wide::parse(block, &layout, columns),
    };
    // Reading one batch, parsing the one before and collecting the one before that all run at once.
    let mut parsed = Vec::new();
    while !(batch.is_empty() && parsed.is_empty()) {
        let ((next, collected), newly_parsed) = rayon::join(
            || rayon::join(|| blocks.next_batch(), || parsed.into_iter().try_for_each(|rows| collector.add(rows))),
            || batch.par_iter().map(parse).collect(),
        );
        collected?;
        (batch, parsed) = (next?, newly_parsed);
    }
    collector.finish()
}

/// Where the first block has dates such as 01/02/2025, reads on into `batch` until one can be read only one way.
fn find_date_order(blocks: &mut Blocks, batch: &mut Vec<Vec<u8>>, layout: &Layout) -> Result<Option<DateOrder>, Error> {
    let (mut searched, mut has_dates) = (0, false);
    while let Some(block) = batch.get(searched).filter(|_| searched < MAX_UNSETTLED_BLOCKS) {
        let mut previous = Vec::new();
        let search = for_each_record(block, layout.separator, |_, fields| {
            let field = fields.get(layout.time).copied().unwrap_or_default();
            if number::plain(field).is_some() || field == previous {
                return Ok(());
            }
            field.clone_into(&mut previous);
            match [DayFirst, MonthFirst].map(|order| time::parse(&text(field), Some(order)).ok()) {
                [Some(_), None] => return Err(DayFirst),
                [None, Some(_)] => return Err(MonthFirst),
                [day_first, _] => has_dates |= day_first.is_some() && time::depends_on_order(&text(field)),
            }
            Ok(())
        });
        if search.is_err() || !has_dates {
            return Ok(search.err());
        }
        searched += 1;
        if searched == batch.len() {
            batch.extend(blocks.next_batch()?);
        }
    }
    Ok(None)
}

fn text(bytes: &[u8]) -> Cow<'_, str> {
    String::from_utf8_lossy(bytes)
}
