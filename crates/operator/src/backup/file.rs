//! A backup's file: the line `skerry-backup FORMAT LENGTH SHA256`, and then that many bytes of JSON on one line.
//!
//! A byte-order mark and white space around the lines do not count, so the file survives an editor or a vault.

use std::collections::BTreeSet;

use skerry_api::names::digest;

use super::contents::{Backup, RELEASE, key, title};
use super::kinds;

const MAGIC: &str = "skerry-backup ";
const FORMAT: u32 = 1;
const MAX_HEADER_BYTES: usize = 128;
pub const MAX_BYTES: usize = 256 << 20;

/// Why bytes are no backup that this release can use.
#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Damage {
    #[error("it is not a file that `skerry backup` wrote")]
    Foreign,
    #[error("it is cut short; copy it again, or use another backup")]
    Truncated,
    #[error("it is corrupt ({0}); copy it again, or use another backup")]
    Corrupt(String),
    #[error("a newer Skerry wrote it ({0}); restore it with that one")]
    Newer(String),
    #[error("it is larger than {} MiB, the most that a backup can hold", MAX_BYTES >> 20)]
    TooLarge,
}

/// Whether a file that begins so is meant to be a backup.
pub fn looks_like_one(start: &[u8]) -> bool {
    without_lead(start).starts_with(MAGIC.as_bytes())
}

fn without_lead(file: &[u8]) -> &[u8] {
    file.strip_prefix("\u{feff}".as_bytes()).unwrap_or(file).trim_ascii_start()
}

pub(super) fn seal(body: &str) -> String {
    format!("{MAGIC}{FORMAT} {} {}\n{body}\n", body.len(), digest(body))
}

impl Backup {
    pub fn encode(&self) -> Result<Vec<u8>, Damage> {
        let file = seal(&serde_json::to_string(self).map_err(|error| Damage::Corrupt(error.to_string()))?);
        if file.len() > MAX_BYTES { Err(Damage::TooLarge) } else { Ok(file.into_bytes()) }
    }

    /// Also gives the checksum.
    pub fn decode(file: &[u8]) -> Result<(Self, String), Damage> {
        let (body, checksum) = verify(file)?;
        // The parser's message could quote a key, so it is not passed on.
        let backup: Self = serde_json::from_slice(body).map_err(|_| corrupt("its JSON is not a backup's"))?;
        if numbers(&backup.release) > numbers(RELEASE) {
            return Err(Damage::Newer(format!("release {}", backup.release.escape_debug())));
        }
        let mut seen = BTreeSet::new();
        for object in &backup.objects {
            let fault = match kinds::of(object) {
                None => "is of a kind that no backup holds",
                Some(kind) if !kind.can_name(object) => "has no proper name",
                Some(_) if !seen.insert(key(object)) => "is there twice",
                Some(_) => continue,
            };
            return Err(Damage::Corrupt(format!("{:?} {fault}", title(object))));
        }
        Ok((backup, checksum))
    }
}

/// The JSON, and its checksum.
fn verify(file: &[u8]) -> Result<(&[u8], String), Damage> {
    if file.len() > MAX_BYTES {
        return Err(Damage::TooLarge);
    }
    let file = without_lead(file);
    if !file.starts_with(MAGIC.as_bytes()) {
        return Err(if MAGIC.as_bytes().starts_with(file) { Damage::Truncated } else { Damage::Foreign });
    }
    let bad_header = || corrupt("its first line is not a backup's");
    let Some(end) = file.iter().take(MAX_HEADER_BYTES).position(|byte| b"\r\n".contains(byte)) else {
        return Err(if file.len() < MAX_HEADER_BYTES { Damage::Truncated } else { bad_header() });
    };
    let (header, body) = (String::from_utf8_lossy(&file[MAGIC.len()..end]), file[end..].trim_ascii());
    let words = Vec::from_iter(header.split_whitespace());
    let (length, checksum) = match (words.first().and_then(|format| format.parse().ok()), &words[..]) {
        (Some(FORMAT), [_, length, checksum]) => (length.parse::<usize>().map_err(|_| bad_header())?, *checksum),
        (Some(format), _) if format > FORMAT => return Err(Damage::Newer(format!("format {format}"))),
        _ => return Err(bad_header()),
    };
    if body.len() < length {
        Err(Damage::Truncated)
    } else if body.len() > length || digest(body) != checksum {
        Err(corrupt("its checksum does not match"))
    } else {
        Ok((body, checksum.to_owned()))
    }
}

fn corrupt(how: &str) -> Damage {
    Damage::Corrupt(how.into())
}

/// Those of a release such as 1.2.3, which compare as releases do.
fn numbers(release: &str) -> Vec<u64> {
    release.split(['.', '-', '+']).take(3).map_while(|number| number.parse().ok()).collect()
}
