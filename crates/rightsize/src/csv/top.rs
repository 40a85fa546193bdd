//! A log of `kubectl top pod`, with the time above each listing or before each line.

use super::{
    Amount, DateOrder, Error, Hints,
    blocks::Blocks,
    collect::Collector,
    header::SEARCH_LINES,
    identity::{CONTAINER, Fields, NAMESPACE, POD},
    number::{self, Decimal},
    rows::Rows,
    text, time,
};
use crate::{Sample, Series, UnixTime};

/// How kubectl begins what it says instead of a listing, in lower case.
const REMARKS: [&str; 5] = ["error", "no resources found", "unable to connect", "the connection to", "warning"];

struct Log {
    date_order: Option<DateOrder>,
    time: Option<UnixTime>,
    /// The field that each column of names holds, once a header has said.
    names: Option<&'static [usize]>,
}

pub fn is_log(block: &[u8]) -> bool {
    let is_listing = |line: &str| line.contains("CPU(cores)") || usage(&words(line)).is_some();
    text(block).lines().take(SEARCH_LINES).any(is_listing)
}

pub fn read(mut blocks: Blocks, mut batch: Vec<Vec<u8>>, hints: &Hints) -> Result<Vec<Series>, Error> {
    if hints.labels.iter().any(|(_, value)| !value.is_empty()) {
        return Err(Error::Content("a log of kubectl top has no labels for --label to choose by".into()));
    }
    let mut log = Log { date_order: hints.date_order, time: None, names: None };
    let mut collector = Collector::new(0, String::new());
    while !batch.is_empty() {
        for block in batch {
            let mut rows = Rows::for_block(&block);
            let problem = text(&block)
                .lines()
                .enumerate()
                .find_map(|(at, line)| Some((at, log.read(at, line, &mut rows).err()?)));
            collector.add(Rows { problem, ..rows })?;
        }
        batch = blocks.next_batch()?;
    }
    collector.finish()
}

/// Also parts a time from the name that a script has joined to it with a comma.
fn words(line: &str) -> Vec<&str> {
    let words = line.trim_start_matches('\u{feff}').split_whitespace();
    let parts = words.flat_map(|word| match word.split_once([',', ';']) {
        Some((time, name)) if name.starts_with(char::is_alphabetic) && !name.contains([',', ';']) => [time, name],
        _ => [word, ""],
    });
    parts.filter(|part| !part.is_empty()).collect()
}

/// The words before a line's CPU and memory, and those two. kubectl always prints them in millicores and mebibytes.
fn usage<'a>(words: &'a [&'a str]) -> Option<(&'a [&'a str], [f32; 2])> {
    let [names @ .., cpu, memory] = words else { return None };
    let read = |word: &str, unit, amount: Amount| {
        let value = number::amount(Some(word).filter(|it| it.ends_with(unit))?, amount, 1.0, Decimal::Point);
        value.and_then(|value| amount.plausible(value)).ok().map(|value| value as f32)
    };
    Some((names, [read(cpu, "m", Amount::Cpu)?, read(memory, "i", Amount::Memory)?]))
}

impl Log {
    fn read(&mut self, index: usize, line: &str, rows: &mut Rows) -> Result<(), String> {
        let words = words(line);
        if let Some((before, [cpu, memory])) = usage(&words) {
            // `--sum` prints a total without a name.
            let Some(identity) = self.identify(before)? else { return Ok(()) };
            let time = self.time.ok_or("no time comes before this line; log `date -u +%FT%TZ` before each listing")?;
            rows.push(index, identity, Sample { time, cpu, memory }, None);
        } else if let Some(first) = words.iter().position(|word| matches!(*word, "NAMESPACE" | "POD" | "NAME")) {
            self.names = Some(match &words[first..] {
                ["NAME", "CPU(cores)", "MEMORY(bytes)"] => &[POD],
                ["NAMESPACE", "NAME", "CPU(cores)", "MEMORY(bytes)"] => &[NAMESPACE, POD],
                ["POD", "NAME", "CPU(cores)", "MEMORY(bytes)"] => &[POD, CONTAINER],
                ["NAMESPACE", "POD", "NAME", "CPU(cores)", "MEMORY(bytes)"] => &[NAMESPACE, POD, CONTAINER],
                _ => return Err("these are not the columns of `kubectl top pod`".into()),
            });
            self.read_time(&words[..first])?;
        } else if !REMARKS.iter().any(|remark| line.trim().to_lowercase().starts_with(remark)) {
            let outcome = self.read_time(&words);
            // A title above the first listing, or a comment, does no harm.
            return if self.time.is_none() && !line.contains(':') || line.starts_with('#') { Ok(()) } else { outcome };
        }
        Ok(())
    }

    /// Takes a time from before the names, where the line has one.
    fn identify<'a>(&mut self, words: &[&'a str]) -> Result<Option<Fields<&'a [u8]>>, String> {
        let known = self.names;
        let names = match known {
            _ if words.is_empty() => return Ok(None),
            Some(names) => names,
            None if words.len() == 1 || self.read_time(&words[..words.len() - 1]).is_ok() => &[POD],
            None => {
                return Err("without a header, its names could be namespaces or containers; drop --no-headers".into());
            }
        };
        let (time, values) =
            words.split_at(words.len().checked_sub(names.len()).ok_or("it has fewer names than its header")?);
        self.read_time(time)?;
        let mut identity = Fields::<&[u8]>::default();
        names.iter().zip(values).for_each(|(&field, value)| identity[field] = value.as_bytes());
        Ok(Some(identity))
    }

    /// Ignores the rules and brackets that people put around a time.
    fn read_time(&mut self, words: &[&str]) -> Result<(), String> {
        let written = words.join(" ");
        let written = written.trim_matches(|c: char| !c.is_alphanumeric());
        if !written.is_empty() {
            let shown: String = written.chars().take(60).collect();
            self.time = Some(time::parse(written, self.date_order).map_err(|problem| format!("{shown:?} {problem}"))?);
        }
        Ok(())
    }
}
