//! Cuts a file into blocks of whole lines, after undoing gzip, UTF-16 and old line endings.

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;
use memchr::{memchr, memchr_iter, memrchr_iter};

use super::Error;

/// Also about the longest line that can be read.
const BLOCK_BYTES: usize = 256 << 10;
const BLOCKS_PER_THREAD: usize = 8;
const MAX_JSON_BYTES: u64 = 256 << 20;
const GZIP_MAGIC: &[u8] = &[0x1f, 0x8b];

pub struct Blocks<'a> {
    input: Box<dyn Read + Send + 'a>,
    /// The start of a line that the last block cut through.
    rest: Vec<u8>,
    /// Whether lines end in a bare carriage return, as the first block shows.
    bare_returns: Option<bool>,
}

impl<'a> Blocks<'a> {
    pub fn open(input: impl Read + Send + 'a) -> io::Result<Self> {
        let mut input = BufReader::new(input);
        let unpacked: Box<dyn Read + Send> = match input.fill_buf()?.starts_with(GZIP_MAGIC) {
            true => Box::new(MultiGzDecoder::new(input)),
            false => Box::new(input),
        };
        let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(unpacked);
        Ok(Self { input: Box::new(decoded), rest: Vec::new(), bare_returns: None })
    }

    /// The whole file, if it is JSON, which need not have lines.
    pub fn json(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let mut text = Vec::new();
        self.input.by_ref().take(1024).read_to_end(&mut text).map_err(explain)?;
        // A log may start with a time in brackets.
        let start = text.trim_ascii_start();
        if !start.strip_prefix(b"[").unwrap_or(start).trim_ascii_start().starts_with(b"{") {
            self.input =
                Box::new(io::Cursor::new(text).chain(std::mem::replace(&mut self.input, Box::new(io::empty()))));
            return Ok(None);
        }
        self.input.by_ref().take(MAX_JSON_BYTES).read_to_end(&mut text).map_err(explain)?;
        if text.len() as u64 > MAX_JSON_BYTES {
            return Err(Error::Content(format!("a JSON file may have at most {} MiB; split it", MAX_JSON_BYTES >> 20)));
        }
        Ok(Some(text))
    }

    /// Enough blocks to keep every core busy, or none at the end of the file.
    pub fn next_batch(&mut self) -> Result<Vec<Vec<u8>>, Error> {
        let count = BLOCKS_PER_THREAD * rayon::current_num_threads();
        std::iter::from_fn(|| self.next_block().transpose()).take(count).collect()
    }

    fn next_block(&mut self) -> Result<Option<Vec<u8>>, Error> {
        let mut block = std::mem::take(&mut self.rest);
        let carried = block.len();
        block.reserve_exact(BLOCK_BYTES);
        let read = self.input.by_ref().take(BLOCK_BYTES as u64).read_to_end(&mut block).map_err(explain)?;
        if self.bare_returns.is_none() && memchr(0, &block[..read.min(1024)]).is_some() {
            return Err(Error::NotText);
        }
        if *self.bare_returns.get_or_insert_with(|| memchr(b'\n', &block).is_none()) {
            block[carried..].iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
        if read == BLOCK_BYTES {
            let too_long = || io::Error::other(format!("a line is longer than {} KiB", BLOCK_BYTES >> 10));
            self.rest = block.split_off(end_of_last_record(&block).ok_or_else(too_long)?);
        }
        Ok(Some(block).filter(|block| !block.is_empty()))
    }
}

/// Just past the last newline that is outside quotes; or, since a stray quote may leave none, past the last of all.
fn end_of_last_record(block: &[u8]) -> Option<usize> {
    let quotes = |bytes| memchr_iter(b'"', bytes).count();
    let (mut open, mut end) = (quotes(block), block.len());
    let outside_quotes = memrchr_iter(b'\n', block).take(100).find(|&newline| {
        open -= quotes(&block[newline..end]);
        end = newline;
        open.is_multiple_of(2)
    });
    outside_quotes.or_else(|| memrchr_iter(b'\n', block).next()).map(|newline| newline + 1)
}

fn explain(error: io::Error) -> io::Error {
    match error.kind() {
        io::ErrorKind::UnexpectedEof => io::Error::other("the gzip data is cut short; copy the file again"),
        _ => error,
    }
}

/// Calls `visit` with each record's line, counted from 0, and its fields, until it fails.
pub fn for_each_record<E>(
    block: &[u8],
    separator: u8,
    mut visit: impl FnMut(usize, &[&[u8]]) -> Result<(), E>,
) -> Result<(), E> {
    if memchr(b'"', block).is_some() {
        return for_each_quoted_record(block, separator, visit);
    }
    // Without quotes a record is a line cut at each separator, which is several times faster than parsing it.
    let (mut fields, mut start, mut line) = (Vec::new(), 0, 0);
    for end in memchr::memchr2_iter(separator, b'\n', block).chain([block.len()]) {
        fields.push(block[start..end].trim_ascii());
        start = end + 1;
        if block.get(end) != Some(&separator) {
            visit(line, &fields)?;
            fields.clear();
            line += 1;
        }
    }
    Ok(())
}

fn for_each_quoted_record<E>(
    block: &[u8],
    separator: u8,
    mut visit: impl FnMut(usize, &[&[u8]]) -> Result<(), E>,
) -> Result<(), E> {
    let mut reader =
        csv::ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(block);
    let mut record = csv::ByteRecord::new();
    let (mut line, mut counted) = (0, 0);
    // Reading bytes from memory, with any number of fields allowed, cannot fail.
    while reader.read_byte_record(&mut record).unwrap_or(false) {
        // The reader's position is before the line endings that it skipped to reach the record.
        let position = record.position().map_or(counted, |position| position.byte() as usize);
        let start = position + block[position..].iter().take_while(|byte| matches!(byte, b'\r' | b'\n')).count();
        line += memchr_iter(b'\n', &block[counted..start]).count();
        counted = start;
        visit(line, &record.iter().map(unpad).collect::<Vec<_>>())?;
    }
    Ok(())
}

/// Trims a field, and drops the quotes that the parser keeps when a space comes before them.
fn unpad(field: &[u8]) -> &[u8] {
    match field.trim_ascii() {
        [b'"', inner @ .., b'"'] if field.starts_with(b" ") => inner,
        trimmed => trimmed,
    }
}
