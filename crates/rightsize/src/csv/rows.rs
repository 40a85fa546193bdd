//! Parsed rows, whatever format they came from, and the fields that tables have in common.

use std::ops::Range;

use super::{
    blocks::for_each_record,
    header::{Column, Layout},
    identity::{Fields, SEPARATOR},
    number::{self, Amount, Decimal},
    text, time,
};
use crate::{Sample, UnixTime, present::Resources};

/// The rows of a block, up to its first bad one. Lines count from 0 at the start of the block.
#[derive(Default)]
pub struct Rows {
    pub samples: Vec<Sample>,
    /// The line of each sample.
    pub lines: Vec<u32>,
    pub runs: Vec<Run>,
    pub keys: Vec<u8>,
    pub line_count: usize,
    pub problem: Option<(usize, String)>,
}

/// Consecutive rows of one container.
pub struct Run {
    /// Where in [`Rows::keys`] the container is named.
    pub key: Range<usize>,
    pub samples: Range<usize>,
    pub declared: Option<Declared>,
}

/// What the optional columns say of a container at one time.
#[derive(Clone, Copy)]
pub struct Declared {
    pub time: UnixTime,
    pub requests: Resources,
    pub limits: Resources,
    /// The file has a column for each request and limit, so an empty one is unset.
    pub is_complete: bool,
    pub replicas: Option<u32>,
}

impl Declared {
    pub fn latest(a: Option<Self>, b: Option<Self>) -> Option<Self> {
        a.into_iter().chain(b).max_by_key(|declared| declared.time)
    }
}

impl Rows {
    /// With room for the lines of a block.
    pub fn for_block(block: &[u8]) -> Self {
        let line_count = memchr::memchr_iter(b'\n', block).count();
        Self {
            samples: Vec::with_capacity(line_count),
            lines: Vec::with_capacity(line_count),
            line_count,
            ..Self::default()
        }
    }

    #[inline]
    pub fn push(&mut self, line: usize, identity: Fields<&[u8]>, sample: Sample, declared: Option<Declared>) {
        let index = self.samples.len();
        match self.runs.last_mut() {
            Some(run) if is_key_of(&self.keys[run.key.clone()], identity) => {
                run.samples.end += 1;
                if declared.is_some() {
                    run.declared = Declared::latest(run.declared, declared);
                }
            }
            _ => {
                let start = self.keys.len();
                for part in identity {
                    self.keys.extend_from_slice(part);
                    self.keys.push(SEPARATOR);
                }
                self.runs.push(Run { key: start..self.keys.len(), samples: index..index + 1, declared });
            }
        }
        self.samples.push(sample);
        self.lines.push(line as u32);
    }
}

/// Compares in place: building each row's key only to find it unchanged is slow.
fn is_key_of(key: &[u8], identity: Fields<&[u8]>) -> bool {
    let rest = identity.into_iter().try_fold(key, |rest, part| {
        let rest = if part.is_empty() { rest } else { rest.strip_prefix(part)? };
        rest.strip_prefix(&[SEPARATOR])
    });
    rest.is_some_and(<[u8]>::is_empty)
}

/// Parses a block of a table, independently of every other.
#[inline]
pub fn parse(block: &[u8], layout: &Layout, mut add: impl FnMut(&mut Rows, usize, Row) -> Result<(), String>) -> Rows {
    let mut rows = Rows::for_block(block);
    let outcome = for_each_record(block, layout.separator, |line, fields| {
        let row = Row { fields, layout };
        match row.check_width().and_then(|()| add(&mut rows, line, row)) {
            Err(problem) if !row.is_filler() => Err((line, problem)),
            _ => Ok(()),
        }
    });
    Rows { problem: outcome.err(), ..rows }
}

#[derive(Clone, Copy)]
pub struct Row<'a> {
    fields: &'a [&'a [u8]],
    layout: &'a Layout,
}

impl<'a> Row<'a> {
    /// Spreadsheets leave out empty fields at the end of a row.
    pub fn field(&self, column: usize) -> &'a [u8] {
        self.fields.get(column).copied().unwrap_or_default()
    }

    /// A blank row, a comment, or the header again where files were joined.
    fn is_filler(&self) -> bool {
        let Self { fields, layout } = *self;
        let unmarked = fields.iter().map(|field| field.strip_prefix("\u{feff}".as_bytes()).unwrap_or(field));
        fields.iter().all(|field| field.is_empty()) || fields[0].starts_with(b"#") || unmarked.eq(&layout.titles)
    }

    fn check_width(&self) -> Result<(), String> {
        let (found, expected) = (self.fields.len(), self.layout.titles.len());
        if self.fields.first().is_some_and(|first| first.starts_with(b"#")) {
            return Err("a comment".into());
        }
        if found < self.layout.least_fields {
            return Err(format!("has only {found} of the header's {expected} fields"));
        }
        if self.fields.iter().skip(expected).any(|extra| !extra.is_empty()) {
            return Err(format!(
                "has {found} fields but the header has {expected}; quote values that hold the separator"
            ));
        }
        Ok(())
    }

    #[inline]
    pub fn time(&self) -> Result<UnixTime, String> {
        let Layout { time: column, clock, date_order, .. } = *self.layout;
        let field = self.field(column);
        let time = match (number::plain(field), clock) {
            (_, Some(clock)) => time::parse(&format!("{} {}", text(field), text(self.field(clock))), date_order),
            (Some(number), None) => time::from_number(number),
            (None, None) => time::parse(&text(field), date_order),
        };
        time.map_err(|problem| self.complain(column, problem))
    }

    /// Inlined, with all but plain numbers handled elsewhere, because profiles put most of the reading time here.
    #[inline(always)]
    pub fn amount(&self, column: Option<Column>) -> Result<f64, String> {
        let Some(column) = column else { return Ok(f64::NAN) };
        let field = self.field(column.index);
        // A point before three digits may set off thousands, in bytes or where decimals take a comma.
        let may_group = column.amount == Amount::Memory || self.layout.decimal == Decimal::Comma;
        match number::plain(field).map(|number| number * column.unit) {
            Some(value) if value <= column.amount.limit().0 && !(may_group && matches!(field, [.., b'.', _, _, _])) => {
                Ok(value)
            }
            _ => self.unusual_amount(column),
        }
    }

    fn unusual_amount(&self, Column { index, amount, unit }: Column) -> Result<f64, String> {
        let value = number::amount(&text(self.field(index)), amount, unit, self.layout.decimal);
        value.and_then(|value| amount.plausible(value)).map_err(|problem| self.complain(index, problem))
    }

    #[cold]
    pub fn complain(&self, column: usize, problem: &str) -> String {
        let value: String = text(self.field(column)).chars().take(60).collect();
        format!("{} {value:?} {problem}", text(&self.layout.titles[column]).escape_debug())
    }
}
