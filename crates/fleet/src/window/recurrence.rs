//! The instants that a rule stands for, in UTC.
//!
//! A search starts in the period that is asked about, not at the first window, so its cost does not grow with a
//! rule's age. It looks [`HORIZON_YEARS`] ahead, so a rule that never matches cannot hold up its caller.
//!
//! The crate rrule 0.14 can only walk forward from the first window, so each reconcile would pay for every window since
//! a start time that the user chooses. It also builds on chrono and chrono-tz's zone database, where Skerry uses jiff
//! and needs only UTC.

use std::iter::successors;

use jiff::civil::{Date, DateTime, Time, Weekday};
use jiff::tz::Offset;
use jiff::{Timestamp, ToSpan};

use super::rule::{Day, Frequency, Rule};

/// Longer than the 28 years after which the calendar repeats.
const HORIZON_YEARS: i16 = 40;
const MAX_STARTS_A_DAY: usize = 96;

#[derive(Clone, Debug)]
pub struct Recurrence {
    /// With what it leaves out taken from the first window, and COUNT turned into UNTIL.
    rule: Rule,
    first: Timestamp,
    times: Vec<Time>,
}

impl Recurrence {
    pub fn new(mut rule: Rule, first: Timestamp) -> Result<Self, String> {
        let start = Offset::UTC.to_datetime(first);
        if rule.days.is_empty() && rule.month_days.is_empty() && rule.year_days.is_empty() {
            match rule.frequency {
                Frequency::Hourly | Frequency::Daily => {}
                Frequency::Weekly => rule.days.push(Day { weekday: start.weekday(), nth: None }),
                Frequency::Monthly | Frequency::Yearly => rule.month_days.push(start.day().into()),
            }
            if rule.frequency == Frequency::Yearly && rule.months.is_empty() {
                rule.months.push(start.month().into());
            }
        }
        let until = rule.until.take();
        let mut recurrence = Self { times: times_of_day(&rule, start.time())?, rule, first };
        if recurrence.starts_after(first).next().is_none() {
            return Err(format!("gives no window in the {HORIZON_YEARS} years after the first; check its dates"));
        }
        // The first window counts as one, whether or not it matches the rule.
        let last = |count: i16| recurrence.starts_after(first).take(count as usize - 1).last().unwrap_or(first);
        recurrence.rule.until = recurrence.rule.count.map(last).or(until);
        Ok(recurrence)
    }

    pub fn frequency(&self) -> Frequency {
        self.rule.frequency
    }

    /// The starts later than both `after` and the first window's, in order.
    pub fn starts_after(&self, after: Timestamp) -> impl Iterator<Item = Timestamp> {
        let after = after.max(self.first);
        let today = Offset::UTC.to_datetime(after).date();
        successors(Some(self.period_of(today)), |(_, last)| Some(self.period_of(last.tomorrow().ok()?)))
            .take_while(move |(first, _)| first.year() <= today.year() + HORIZON_YEARS)
            .flat_map(|(first, last)| self.starts_between(first, last))
            .filter_map(|start| Offset::UTC.to_timestamp(start).ok())
            .skip_while(move |start| *start <= after)
            .take_while(|start| self.rule.until.is_none_or(|until| *start <= until))
    }

    /// The first and last day of the period around `date`. An hourly rule is expanded a day at a time.
    fn period_of(&self, date: Date) -> (Date, Date) {
        match self.rule.frequency {
            Frequency::Hourly | Frequency::Daily => (date, date),
            Frequency::Weekly => {
                let passed = date.weekday().since(self.rule.week_start.unwrap_or(Weekday::Monday));
                (date.saturating_sub(passed.days()), date.saturating_add((6 - passed).days()))
            }
            Frequency::Monthly => (date.first_of_month(), date.last_of_month()),
            Frequency::Yearly => (date.first_of_year(), date.last_of_year()),
        }
    }

    fn starts_between(&self, first: Date, last: Date) -> Vec<DateTime> {
        let days = successors(Some(first), |date| date.tomorrow().ok()).take_while(|date| *date <= last);
        let starts: Vec<_> = days
            .filter(|date| self.allows(*date))
            .flat_map(|date| self.times.iter().map(move |time| date.to_datetime(*time)))
            .filter(|start| self.is_on_interval(*start))
            .collect();
        let total = starts.len() as i32;
        let chosen = (1..).zip(starts).filter(|(position, _)| picks(&self.rule.positions, *position, total));
        chosen.map(|(_, start)| start).collect()
    }

    fn is_on_interval(&self, start: DateTime) -> bool {
        let Some(interval) = self.rule.interval else { return true };
        let hours = |date: Date| date.duration_since(Date::ZERO).as_hours();
        let period = |time: DateTime| match self.rule.frequency {
            Frequency::Hourly => hours(time.date()) + i64::from(time.hour()),
            Frequency::Daily => hours(time.date()) / 24,
            Frequency::Weekly => hours(self.period_of(time.date()).0).div_euclid(7 * 24),
            Frequency::Monthly => i64::from(time.year()) * 12 + i64::from(time.month()),
            Frequency::Yearly => time.year().into(),
        };
        (period(start) - period(Offset::UTC.to_datetime(self.first))) % i64::from(interval) == 0
    }

    fn allows(&self, date: Date) -> bool {
        let rule = &self.rule;
        let in_month = (i32::from(date.day()), i32::from(date.days_in_month()));
        let in_year = (i32::from(date.day_of_year()), i32::from(date.days_in_year()));
        let (day, days) =
            if rule.frequency == Frequency::Yearly && rule.months.is_empty() { in_year } else { in_month };
        let nth = (day + 6) / 7;
        let is = |wanted: &Day| {
            wanted.weekday == date.weekday() && picks(wanted.nth.as_slice(), nth, nth + (days - day) / 7)
        };
        picks(&rule.months, date.month().into(), 12)
            && picks(&rule.month_days, in_month.0, in_month.1)
            && picks(&rule.year_days, in_year.0, in_year.1)
            && (rule.days.is_empty() || rule.days.iter().any(is))
    }
}

/// Whether a list of ordinals leaves in the item at `position` of `total`. An empty list leaves in all.
fn picks(ordinals: &[i16], position: i32, total: i32) -> bool {
    ordinals.is_empty() || ordinals.iter().any(|ordinal| [position, position - total - 1].contains(&(*ordinal).into()))
}

fn times_of_day(rule: &Rule, start: Time) -> Result<Vec<Time>, String> {
    let values = |listed: &[i16], default: i8| -> Vec<i8> {
        (0..60)
            .filter(|value| if listed.is_empty() { *value == default } else { listed.contains(&(*value).into()) })
            .collect()
    };
    let every_hour = rule.frequency == Frequency::Hourly && rule.hours.is_empty();
    let hours = if every_hour { (0..24).collect() } else { values(&rule.hours, start.hour()) };
    let (minutes, seconds) = (values(&rule.minutes, start.minute()), values(&rule.seconds, start.second()));
    if hours.len() * minutes.len() * seconds.len() > MAX_STARTS_A_DAY {
        return Err(format!("opens more than {MAX_STARTS_A_DAY} windows a day; use fewer and longer ones"));
    }
    let mut times = Vec::new();
    for hour in hours {
        for &minute in &minutes {
            times.extend(seconds.iter().flat_map(|&second| Time::new(hour, minute, second, start.subsec_nanosecond())));
        }
    }
    Ok(times)
}
