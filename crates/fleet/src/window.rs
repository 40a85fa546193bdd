//! Maintenance windows: a first one, and a rule for those that follow.

mod recurrence;
mod rule;
#[cfg(test)]
mod tests;

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};
use skerry_api::field::FieldErrors;
use skerry_api::skerry::Maintenance;

use self::recurrence::Recurrence;
pub use self::rule::Frequency;

#[derive(Clone, Debug)]
pub struct Windows {
    first: Timestamp,
    length: SignedDuration,
    recurrence: Option<Recurrence>,
}

impl Windows {
    pub fn parse(maintenance: &Maintenance, path: &str, errors: &mut FieldErrors) -> Option<Self> {
        let first = errors.check(format!("{path}.startTime"), parse_time(&maintenance.start_time));
        let end = parse_time(&maintenance.end_time).and_then(|end| match first {
            Some(first) if end <= first => Err(format!("{end} is not after the start, {first}; set a later end")),
            _ => Ok(end),
        });
        let end = errors.check(format!("{path}.endTime"), end);
        let rule = maintenance.recurrence.as_deref().filter(|rule| !rule.trim().is_empty());
        let recurrence = rule.map(|rule| Recurrence::new(rule.parse()?, first.unwrap_or_default())).transpose();
        let recurrence = errors.check(format!("{path}.recurrence"), recurrence)?;
        Some(Self { first: first?, length: end?.duration_since(first?), recurrence })
    }

    /// The window that holds `now`, or else the next one. Nothing once the last has closed.
    pub fn current_or_next(&self, now: Timestamp) -> Option<Range<Timestamp>> {
        self.closing_after(now).next()
    }

    /// The windows that have not closed at `now`, in order. They overlap where they are longer than their period.
    pub fn closing_after(&self, now: Timestamp) -> impl Iterator<Item = Range<Timestamp>> {
        let earliest = now.checked_sub(self.length).unwrap_or(Timestamp::MIN);
        let later = self.recurrence.iter().flat_map(move |recurrence| recurrence.starts_after(earliest));
        let starts = Some(self.first).filter(|first| *first > earliest).into_iter().chain(later);
        starts.map(|start| start..start.checked_add(self.length).unwrap_or(Timestamp::MAX))
    }

    /// Nothing if there is only the first window.
    pub fn frequency(&self) -> Option<Frequency> {
        self.recurrence.as_ref().map(Recurrence::frequency)
    }

    /// The least time that is open in any `span` of the first 400 days, counting only stretches of at least `shortest`.
    pub fn least_open(&self, span: SignedDuration, shortest: SignedDuration) -> SignedDuration {
        let later = |time: Timestamp, by| time.checked_add(by).unwrap_or(Timestamp::MAX);
        let last = later(self.first, SignedDuration::from_hours(400 * 24));
        let mut stretches: Vec<Range<Timestamp>> = Vec::new();
        for window in self.closing_after(self.first).take_while(|window| window.start < later(last, span)) {
            match stretches.last_mut().filter(|stretch| window.start <= stretch.end) {
                Some(stretch) => stretch.end = window.end,
                None => stretches.push(window),
            }
        }
        stretches.retain(|stretch| stretch.end.duration_since(stretch.start) >= shortest);
        let open_from = |from: Timestamp| {
            let (until, rest) = (later(from, span), &stretches[stretches.partition_point(|past| past.end <= from)..]);
            let within = rest.iter().take_while(|stretch| stretch.start < until);
            within.map(|stretch| stretch.end.min(until).duration_since(stretch.start.max(from))).sum()
        };
        // The worst span starts where a stretch ends.
        let ends = stretches.iter().map(|stretch| stretch.end.min(last));
        ends.map(open_from).min().unwrap_or_default()
    }
}

pub fn parse_time(text: &str) -> Result<Timestamp, String> {
    text.parse().map_err(|_| format!("{text:?} is not an RFC 3339 time with an offset, like 2027-01-02T03:00:00Z"))
}
