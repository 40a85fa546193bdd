//! Seeded mutation fuzzing: sound inputs are damaged by a few edits, and a failure is shrunk to the fewest.

use std::borrow::Cow;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

/// How many times more inputs a long run tries than a quick one.
const LONG: u32 = 100;
const MAX_EDITS: usize = 5;
const MAX_SPAN: usize = 12;
/// At and beyond the edges of each type, and what only some parsers take for a number.
const NUMBERS: &str = "0 1 -1 -0 +1 00 24 32 33 60 255 256 366 9999 10000 32768 65535 65536 2147483647 2147483648 \
    4294967295 4294967296 9223372036854775807 -9223372036854775808 18446744073709551615 18446744073709551616 \
    0.5 .5 0.0000000001 1e9 1e30 1e39 1e308 1e999 1e-999 NaN inf 0x10";
/// Separators, quotes, and characters that are wide or change their length with their case.
const MARKS: &str = " \t\r\n\0-+.,;:/\\\"'`=*&%#@!?|<>()[]{}éİßµ٣−\u{a0}\u{2028}\u{feff}😀";

/// Makes the tests `fuzz::quick` and `fuzz::long` in a module of this name. The check takes `&str` or `&[u8]`, and panics
/// at a fault.
#[macro_export]
macro_rules! fuzz {
    ($name:ident, $cases:expr, $samples:expr, |$input:ident: &$form:ty| $check:expr) => {
        mod $name {
            use super::*;

            fn run(length: $crate::fuzz::Length) {
                $crate::fuzz::run(length, $cases, &$samples, |$input: &$form| $check);
            }

            mod fuzz {
                #[test]
                fn quick() {
                    super::run($crate::fuzz::Length::Quick);
                }

                #[test]
                #[ignore = "slow: make test-full"]
                fn long() {
                    super::run($crate::fuzz::Length::Long);
                }
            }
        }
    };
}

#[derive(Clone, Copy)]
pub enum Length {
    Quick,
    Long,
}

/// What a parser takes.
pub trait Form: ToOwned {
    fn of(bytes: &[u8]) -> Cow<'_, Self>;
}

impl Form for str {
    fn of(bytes: &[u8]) -> Cow<'_, Self> {
        String::from_utf8_lossy(bytes)
    }
}

impl Form for [u8] {
    fn of(bytes: &[u8]) -> Cow<'_, Self> {
        bytes.into()
    }
}

#[derive(Clone, Debug)]
enum Edit {
    Delete(usize),
    Cut,
    Repeat(usize, usize),
    Insert(char),
    Overwrite(u8),
    /// Replaces the next run of digits.
    Number(&'static str),
    /// Inserts a piece of any sample.
    Splice(Index, Index, usize),
}

impl Edit {
    fn any() -> impl Strategy<Value = Self> {
        let span = || 1..=MAX_SPAN;
        prop_oneof![
            3 => span().prop_map(Self::Delete),
            1 => Just(Self::Cut),
            2 => (span(), select(&[1, 2, 40][..])).prop_map(|(span, times)| Self::Repeat(span, times)),
            4 => select(Vec::from_iter(MARKS.chars())).prop_map(Self::Insert),
            2 => any::<u8>().prop_map(Self::Overwrite),
            6 => select(Vec::from_iter(NUMBERS.split(' '))).prop_map(Self::Number),
            3 => (any::<Index>(), any::<Index>(), span()).prop_map(|(sample, at, span)| Self::Splice(sample, at, span)),
        ]
    }

    fn apply(&self, input: &mut Vec<u8>, at: Index, samples: &[Vec<u8>]) {
        let piece = |bytes: &[u8], at: usize, span: usize| at..bytes.len().min(at + span);
        let at = at.index(input.len() + 1);
        let (range, with) = match *self {
            Self::Delete(span) => (piece(input, at, span), vec![]),
            Self::Cut => (at..input.len(), vec![]),
            Self::Repeat(span, times) => (at..at, input[piece(input, at, span)].repeat(times)),
            Self::Insert(mark) => (at..at, mark.to_string().into()),
            Self::Overwrite(byte) => (piece(input, at, 1), vec![byte]),
            Self::Number(number) => {
                let start = at + input[at..].iter().position(u8::is_ascii_digit).unwrap_or(0);
                let digits = input[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                (start..start + digits, number.into())
            }
            Self::Splice(sample, from, span) => {
                let sample = sample.get(samples);
                (at..at, sample[piece(sample, from.index(sample.len() + 1), span)].to_vec())
            }
        };
        input.splice(range, with);
    }
}

/// Damaged copies of the samples.
fn mutations(samples: &[impl AsRef<[u8]>]) -> BoxedStrategy<Vec<u8>> {
    let samples = Vec::from_iter(samples.iter().map(|sample| sample.as_ref().to_vec()));
    let edits = prop::collection::vec((Edit::any(), any::<Index>()), 1..=MAX_EDITS);
    let mutate = (any::<Index>(), edits).prop_map(move |(sample, edits)| {
        let mut input = sample.get(&samples).clone();
        edits.iter().for_each(|(edit, at)| edit.apply(&mut input, *at, &samples));
        input
    });
    mutate.boxed()
}

/// `SKERRY_FUZZ_SEED` gives other inputs than the usual.
fn runner(length: Length, cases: u32) -> TestRunner {
    let seed = std::env::var("SKERRY_FUZZ_SEED").map_or(1, |seed| seed.parse().expect("SKERRY_FUZZ_SEED is a number"));
    let cases = match length {
        Length::Quick => cases,
        Length::Long => cases * LONG,
    };
    TestRunner::new(Config { cases, rng_seed: RngSeed::Fixed(seed), failure_persistence: None, ..Config::default() })
}

/// `cases` is the number for a quick run.
pub fn run<F: Form + ?Sized>(length: Length, cases: u32, samples: &[impl AsRef<[u8]>], check: impl Fn(&F)) {
    samples.iter().for_each(|sample| check(&F::of(sample.as_ref())));
    let outcome = runner(length, cases).run(&mutations(samples), |input| {
        check(&F::of(&input));
        Ok(())
    });
    match outcome {
        Err(proptest::test_runner::TestError::Fail(why, input)) => panic!("{why}, for \"{}\"", input.escape_ascii()),
        outcome => outcome.expect("no input is rejected"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[should_panic = "TryFromIntError"]
    fn a_number_that_does_not_fit_is_found() {
        run(Length::Quick, 1000, &["port=80"], |text: &str| {
            if let Some(Ok(port)) = text.strip_prefix("port=").map(str::parse::<u64>) {
                u16::try_from(port).unwrap();
            }
        });
    }
}
