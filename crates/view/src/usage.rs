//! Sums the usage record by tenant and request.

use std::collections::BTreeMap;
use std::ops::Range;

use jiff::Timestamp;
use serde::Serialize;
use skerry_api::skerry::GIB;
use skerry_api::usage::{Entry, Holder};

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Usage {
    pub tenant: String,
    pub request: String,
    pub from: Timestamp,
    pub until: Timestamp,
    /// Whether it still holds hosts.
    #[serde(rename = "open")]
    pub is_open: bool,
    pub host_hours: f64,
    pub cpu_hours: f64,
    pub memory_gib_hours: f64,
}

/// What falls in `period`. A hold that is both `ended` and `open` has just been recorded, and counts once.
pub fn sum(ended: Vec<Entry>, open: impl Iterator<Item = Entry>, period: Range<Timestamp>) -> Vec<Usage> {
    let entries = open.map(|entry| (entry, true)).chain(ended.into_iter().map(|entry| (entry, false)));
    let entries = BTreeMap::from_iter(entries.map(|it| ((it.0.holder.clone(), it.0.key()), it)));
    let mut rows: BTreeMap<Holder, Usage> = BTreeMap::new();
    for (Entry { holder, span, .. }, is_open) in entries.into_values() {
        let (from, until) = (span.from.max(period.start), span.until.min(period.end));
        if from >= until {
            continue;
        }
        let Holder { tenant, request } = holder.clone();
        let row = rows.entry(holder).or_insert(Usage { tenant, request, from, until, ..Default::default() });
        let hours = until.duration_since(from).as_secs_f64() / 3600.0;
        (row.from, row.until) = (row.from.min(from), row.until.max(until));
        row.is_open |= is_open && until == span.until;
        row.host_hours += hours;
        row.cpu_hours += hours * f64::from(span.cpus);
        row.memory_gib_hours += hours * span.memory_bytes as f64 / GIB as f64;
    }
    rows.into_values().collect()
}

#[cfg(test)]
mod tests {
    use skerry_api::usage::Span;

    use super::*;

    fn hour(number: i64) -> Timestamp {
        Timestamp::from_second(number * 3600).unwrap()
    }

    fn entry(request: &str, host: &str, from: i64, until: i64) -> Entry {
        let span = Span { from: hour(from), until: hour(until), cpus: 4, memory_bytes: 8 * GIB };
        Entry { holder: Holder { tenant: "ada".into(), request: request.into() }, host: host.into(), span }
    }

    #[test]
    fn a_hold_counts_once_and_only_within_the_period() {
        let ended = vec![entry("lab", "a", 0, 4), entry("lab", "b", 3, 5), entry("old", "a", 0, 1)];
        let open = [entry("lab", "b", 3, 9), entry("now", "a", 6, 9)];
        let rows = sum(ended, open.into_iter(), hour(2)..Timestamp::MAX);
        let rows = rows.iter().map(|it| (&*it.request, it.host_hours, it.cpu_hours, it.memory_gib_hours, it.is_open));
        assert_eq!(Vec::from_iter(rows), [("lab", 4.0, 16.0, 32.0, false), ("now", 3.0, 12.0, 24.0, true)]);
    }
}
