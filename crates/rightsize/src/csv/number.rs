//! Numbers and quantities: `0.25`, `0,25`, `250m`, `1 048 576`, `512Mi`, `1.5 GiB`.

use crate::{Sample, UnixTime};

/// What a number measures.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Amount {
    Cpu,
    Memory,
}

impl Amount {
    /// The most that one container can plausibly use, and what to say of more.
    pub(super) fn limit(self) -> (f64, &'static str) {
        match self {
            Self::Cpu => (1024.0, "is over 1024 cores; write 250m, or name the column cpu_millicores"),
            Self::Memory => ((1u64 << 46) as f64, "is over 64 TiB; check its unit"),
        }
    }

    pub(super) fn plausible(self, value: f64) -> Result<f64, &'static str> {
        match self.limit() {
            (most, too_much) if value > most => Err(too_much),
            _ if value < 0.0 => Err("is negative"),
            _ => Ok(value),
        }
    }

    /// A sample of this resource alone.
    pub(super) fn sample(self, time: UnixTime, value: f64) -> Sample {
        let of = |amount| if self == amount { value as f32 } else { f32::NAN };
        Sample { time, cpu: of(Self::Cpu), memory: of(Self::Memory) }
    }

    /// What a metric or a file with this name measures, if the name has just one of the two words.
    pub fn named_in(name: &str) -> Option<Self> {
        let words: Vec<_> = name.split(|c: char| !c.is_alphabetic()).map(str::to_lowercase).collect();
        match ["cpu", "memory"].map(|word| words.iter().any(|it| it == word)) {
            [true, false] => Some(Self::Cpu),
            [false, true] => Some(Self::Memory),
            _ => None,
        }
    }

    /// What a value measures, if its unit tells.
    pub(super) fn by_unit(value: &str) -> Option<Self> {
        match split_unit(value.trim()) {
            ("", _) | (_, "") => None,
            (_, "m") => Some(Self::Cpu),
            (_, unit) => [Self::Cpu, Self::Memory]
                .into_iter()
                .find(|&amount| unit.len() > 1 && unit_in_title(&unit.to_lowercase(), amount).is_some()),
        }
    }
}

/// The decimal mark that a file has been seen to use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Decimal {
    Point,
    Comma,
}

/// What a lone mark before exactly three digits means, as in `1,024`.
#[derive(Clone, Copy)]
enum LoneMark {
    Decimal,
    Thousands,
    /// Decimal if it is this mark, and otherwise there is no telling.
    DecimalIf(Decimal),
}

const NOT_A_NUMBER: &str = "is not a number, or a quantity such as 250m or 512Mi";
const MISSING: [&str; 10] = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none", "<none>", "undefined"];

pub fn is_missing(field: &str) -> bool {
    MISSING.iter().any(|word| field.eq_ignore_ascii_case(word))
}

/// The value of up to 15 digits with perhaps a point among them, which is how nearly every field is written.
#[inline]
pub fn plain(field: &[u8]) -> Option<f64> {
    const POWERS: [f64; 16] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15];
    if field.len() >= POWERS.len() || !field.last()?.is_ascii_digit() {
        return None;
    }
    let (mut digits, mut decimals) = (0, 0);
    for (index, &byte) in field.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + i64::from(byte - b'0'),
            b'.' if decimals == 0 => decimals = field.len() - 1 - index,
            _ => return None,
        }
    }
    // Both are exact in an f64, so the quotient is rounded just as a full parser would round it.
    Some(if decimals == 0 { digits as f64 } else { digits as f64 / POWERS[decimals] })
}

/// Cores or bytes, where a bare number counts in `unit`s. NaN for a value left out.
pub fn amount(field: &str, amount: Amount, unit: f64, decimal: Decimal) -> Result<f64, &'static str> {
    let field = field.trim().trim_start_matches(['\'', '+']);
    if is_missing(field) {
        return Ok(f64::NAN);
    }
    if field.starts_with(['-', '\u{2212}', '(']) {
        return Err("is negative");
    }
    let (digits, suffix) = split_unit(field);
    let unit = match (suffix, amount) {
        ("", _) => unit,
        ("%", _) => return Err("is a percentage of an unknown whole; give cores or bytes"),
        ("m", Amount::Memory) => return Err("means thousandths of a byte to Kubernetes; write M or Mi"),
        ("M", Amount::Cpu) => return Err("means millions of cores to Kubernetes; write m"),
        _ => unit_in_title(&suffix.to_lowercase(), amount).ok_or(NOT_A_NUMBER)?,
    };
    // Nothing uses thousands of cores or a fraction of a byte, which settles those two.
    let lone_mark = match amount {
        Amount::Cpu if unit == 1.0 => LoneMark::Decimal,
        Amount::Memory if unit == 1.0 => LoneMark::Thousands,
        _ => LoneMark::DecimalIf(decimal),
    };
    Some(localised(digits, lone_mark)? * unit).filter(|value| value.is_finite()).ok_or(NOT_A_NUMBER)
}

/// The cores or bytes in a unit, spelt in lower case.
pub fn unit_in_title(unit: &str, amount: Amount) -> Option<f64> {
    match (amount, unit) {
        (Amount::Cpu, "" | "core" | "cores" | "vcpu" | "vcpus") | (Amount::Memory, "" | "b" | "bytes") => Some(1.0),
        (Amount::Cpu, "m" | "mcores" | "millicores" | "millis") => Some(1e-3),
        (Amount::Cpu, "u") => Some(1e-6),
        (Amount::Cpu, "n" | "nanocores") => Some(1e-9),
        (Amount::Cpu, _) => None,
        (Amount::Memory, _) => multiple(unit.strip_suffix("bytes").or(unit.strip_suffix('b')).unwrap_or(unit)),
    }
}

fn multiple(prefix: &str) -> Option<f64> {
    let (base, letter) = prefix.strip_suffix('i').map_or((1000f64, prefix), |letter| (1024.0, letter));
    ["k", "m", "g", "t", "p"].iter().zip(1..).find(|(known, _)| **known == letter).map(|(_, power)| base.powi(power))
}

fn split_unit(field: &str) -> (&str, &str) {
    let (digits, suffix) = field.split_at(field.trim_end_matches(|c: char| c.is_alphabetic() || c == '%').len());
    (digits.trim_end(), suffix)
}

/// Reads digits with either decimal mark, and with thousands set off by the other, a space or an apostrophe.
fn localised(written: &str, lone_mark: LoneMark) -> Result<f64, &'static str> {
    let (whole, fraction) = match written.rfind(['.', ',']) {
        Some(at) if is_decimal_mark(written, at, lone_mark)? => (&written[..at], &written[at + 1..]),
        _ => (written, ""),
    };
    let groups: Vec<_> = whole.split(['.', ',', ' ', '\'', '\u{a0}', '\u{202f}', '\u{2019}']).collect();
    // Indian grouping has pairs before the last three digits.
    let grouped = match &groups[..] {
        [first, middle @ .., last] => {
            (1..=3).contains(&first.len()) && middle.iter().all(|group| matches!(group.len(), 2 | 3)) && last.len() == 3
        }
        _ => true,
    };
    let point = if fraction.is_empty() { "" } else { "." };
    let value = format!("{}{point}{fraction}", groups.concat()).parse::<f64>().ok();
    value.filter(|value| grouped && (0.0..f64::INFINITY).contains(value)).ok_or(NOT_A_NUMBER)
}

/// Whether the last point or comma, at `at`, is the decimal mark.
fn is_decimal_mark(written: &str, at: usize, lone_mark: LoneMark) -> Result<bool, &'static str> {
    let (before, mark, after) = (&written[..at], &written[at..=at], &written[at + 1..]);
    if before.contains(mark) {
        return Ok(false);
    }
    let digits = |text: &str| text.bytes().all(|byte| byte.is_ascii_digit());
    let could_group = (1..=3).contains(&before.len()) && !before.starts_with('0') && after.len() == 3;
    match lone_mark {
        _ if !(could_group && digits(before) && digits(after)) => Ok(true),
        LoneMark::Decimal => Ok(true),
        LoneMark::Thousands => Ok(false),
        LoneMark::DecimalIf(decimal) if (decimal == Decimal::Comma) == (mark == ",") => Ok(true),
        LoneMark::DecimalIf(_) => Err("could have a decimal mark or a thousands separator; write it without either"),
    }
}
