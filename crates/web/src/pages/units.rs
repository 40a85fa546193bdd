//! How pages spell amounts, times and names.

use jiff::Timestamp;
use skerry_rightsize::{Bytes, Cores};

pub fn cores(cores: f64) -> String {
    if cores > 0.0 && cores < 0.0005 { "<1m".into() } else { Cores(cores).to_string() }
}

pub fn bytes(bytes: f64) -> String {
    const GIB: f64 = (1 << 30) as f64;
    if bytes < 2.0 * GIB {
        Bytes(bytes as u64).to_string()
    } else {
        format!("{}Gi", (bytes / GIB * 10.0).round() / 10.0)
    }
}

pub fn energy(joules: f64) -> String {
    match joules / 3600.0 {
        ..1.0 => format!("{joules:.0} J"),
        watt_hours @ ..1000.0 => format!("{watt_hours:.1} Wh"),
        watt_hours => format!("{:.2} kWh", watt_hours / 1000.0),
    }
}

/// The templates add the currency.
pub fn money(amount: f64) -> String {
    format!("{}{:.2}", if amount <= -0.005 { "−" } else { "" }, amount.abs())
}

/// In its two largest units.
pub fn span(seconds: i64) -> String {
    match (seconds / 86_400, seconds / 3600 % 24, seconds / 60 % 60) {
        (0, 0, 0) => format!("{seconds} s"),
        (0, 0, minutes) => format!("{minutes} min"),
        (0, hours, minutes) => format!("{hours} h {minutes} min"),
        (days, hours, _) => format!("{days} d {hours} h"),
    }
}

pub fn moment(time: &str) -> String {
    time.parse::<Timestamp>().map_or(time.into(), |time| time.strftime("%-d %b %Y, %H:%M UTC").to_string())
}

/// One part of a URL's path.
pub fn segment(name: &str) -> String {
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._".contains(&byte);
    name.bytes().map(|byte| if is_plain(byte) { char::from(byte).into() } else { format!("%{byte:02X}") }).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amounts_read_as_people_say_them() {
        assert_eq!([0.0, 0.0002, 0.25].map(cores), ["0m", "<1m", "250m"]);
        assert_eq!([4e7, 1_073_741_824.0, 2.5e10].map(bytes), ["39Mi", "1Gi", "23.3Gi"]);
        assert_eq!([90.0, 5400.0, 7.2e6].map(energy), ["90 J", "1.5 Wh", "2.00 kWh"]);
        assert_eq!([-0.001, -1.5, 12.0].map(money), ["0.00", "−1.50", "12.00"]);
        assert_eq!([59, 60, 3660, 604_799].map(span), ["59 s", "1 min", "1 h 1 min", "6 d 23 h"]);
        assert_eq!(moment("2030-01-02T03:04:05Z"), "2 Jan 2030, 03:04 UTC");
        assert_eq!(segment("a.b/?é"), "a.b%2F%3F%C3%A9");
    }
}
