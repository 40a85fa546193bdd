//! Times: Unix, RFC 3339, and the dates that spreadsheets write. One without an offset is UTC.

use jiff::{
    Timestamp,
    civil::{Date, DateTime, Time},
    tz::Offset,
};

use crate::UnixTime;

/// The start of the year 2100, which leaves room to add to any time without overflow.
const LATEST: f64 = 4_102_444_800.0;
const NOT_A_TIME: &str = "is not a time; write 2025-01-31T14:05:00Z or Unix seconds";

/// The zones that `date` prints and that have only one meaning, with their hours east of UTC.
const ZONES: [(&str, i8); 17] = [
    ("UTC", 0),
    ("GMT", 0),
    ("WET", 0),
    ("WEST", 1),
    ("BST", 1),
    ("CET", 1),
    ("CEST", 2),
    ("EET", 2),
    ("EEST", 3),
    ("JST", 9),
    ("EDT", -4),
    ("EST", -5),
    ("CDT", -5),
    ("MDT", -6),
    ("MST", -7),
    ("PDT", -7),
    ("PST", -8),
];
const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];

/// How to read a date such as 01/02/2025.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}

type Parsed<T> = Result<T, &'static str>;

/// Seconds, milliseconds, microseconds or nanoseconds since 1970, told apart by size.
pub fn from_number(number: f64) -> Parsed<UnixTime> {
    if (20_000.0..80_000.0).contains(&number) && number.fract() != 0.0 {
        return Err("looks like a spreadsheet's day number; format the column as yyyy-mm-dd hh:mm:ss");
    }
    match number {
        ..1e11 => in_range(number),
        1e12..1e13 => in_range(number / 1e3),
        1e15..1e16 => in_range(number / 1e6),
        1e18..1e19 => in_range(number / 1e9),
        _ => Err(NOT_A_TIME),
    }
}

pub fn parse(field: &str, order: Option<DateOrder>) -> Parsed<UnixTime> {
    if let Ok(time) = field.parse::<Timestamp>() {
        return in_range(time.as_second() as f64);
    }
    let field = field.trim().trim_start_matches('\'');
    if let Some(number) = number(field)? {
        return from_number(number);
    }
    let (field, zone) = without_zone(field);
    let time = field.parse::<Timestamp>().or_else(|_| {
        let civil = field.parse::<DateTime>().or_else(|_| spreadsheet(&field, order))?;
        zone.to_timestamp(civil).map_err(|_| NOT_A_TIME)
    });
    in_range(time?.as_second() as f64)
}

/// Whether a time starts with a day and a month in figures, in an order that it may not show.
pub fn depends_on_order(field: &str) -> bool {
    let mut parts = field.trim().split(['/', '-']);
    let mut is_short = || parts.next().is_some_and(|part| part.len() <= 2 && part.parse::<u8>().is_ok());
    is_short() && is_short()
}

/// Takes the zone and the weekday out of what `date` prints, and moves its year before the time of day.
fn without_zone(field: &str) -> (String, Offset) {
    let mut words: Vec<_> = field.split_whitespace().collect();
    let mut zone = Offset::UTC;
    if let Some(&(name, hours)) = ZONES.iter().find(|(name, _)| words.contains(name)) {
        words.retain(|word| *word != name);
        zone = jiff::tz::offset(hours);
    }
    if words.first().is_some_and(|first| WEEKDAYS.contains(&first.trim_end_matches(','))) {
        words.remove(0);
        if words.len() > 3 && words[2].contains(':') {
            words[2..].rotate_right(1);
        }
    }
    (words.join(" "), zone)
}

fn in_range(seconds: f64) -> Parsed<UnixTime> {
    if (0.0..LATEST).contains(&seconds) { Ok(seconds as UnixTime) } else { Err("is not between 1970 and 2100") }
}

/// A Unix time however its digits are set off, unless it was rounded on being saved.
fn number(field: &str) -> Parsed<Option<f64>> {
    use super::number::{Amount, Decimal, amount};
    let numeric = field.ends_with(|c: char| c.is_ascii_digit()) && !field.contains([':', '/']);
    let Some(number) = amount(field, Amount::Memory, 1.0, Decimal::Point).ok().filter(|_| numeric) else {
        return Ok(None);
    };
    match field.split_once(['e', 'E']) {
        Some((mantissa, _)) if mantissa.len() < 9 => {
            Err("was rounded by a spreadsheet; format the column as a number without decimals and save again")
        }
        _ => Ok(Some(number)),
    }
}

/// `2025/1/31 14:05`, `31.01.2025 14:05`, `1/31/2025 2:05 PM` or `31 Jan 2025 14:05`.
fn spreadsheet(field: &str, order: Option<DateOrder>) -> Parsed<DateTime> {
    let (date, clock) = match field.find(':') {
        Some(colon) => field.split_at(field[..colon].trim_end_matches(|c: char| c.is_ascii_digit()).len()),
        None => (field, "0:00"),
    };
    let clock = ["%H:%M:%S%.f", "%H:%M", "%I:%M:%S %p", "%I:%M %p"].iter().find_map(|f| Time::strptime(f, clock).ok());
    let date = date.trim_end_matches([' ', ',', 'T']);
    let read = |format: &&str| Date::strptime(format, date).ok().filter(|date| date.year() >= 1970);
    let formats =
        ["%Y/%m/%d", "%Y-%m-%d", "%Y.%m.%d", "%d.%m.%Y", "%d %b %Y", "%d-%b-%Y", "%b %d, %Y", "%b %d %Y", "%d %B %Y"];
    let other = || formats.iter().chain(&["%B %d, %Y", "%d.%m.%y", "%d-%b-%y"]).find_map(read);
    let day_first = ["%d/%m/%Y", "%d-%m-%Y", "%d/%m/%y"].iter().find_map(read);
    let month_first = ["%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y"].iter().find_map(read);
    let date = match (day_first, month_first, order) {
        (None, None, _) => other().ok_or(NOT_A_TIME)?,
        (Some(date), _, Some(DateOrder::DayFirst)) | (_, Some(date), Some(DateOrder::MonthFirst)) => date,
        (_, _, Some(_)) => return Err("has day and month in another order than the other rows, or than --date-order"),
        (Some(one), Some(other), None) if one != other => {
            return Err("could be day first or month first; add --date-order day-first or month-first");
        }
        (Some(date), _, None) | (_, Some(date), None) => date,
    };
    Ok(date.to_datetime(clock.ok_or(NOT_A_TIME)?))
}
