//! Versions of Kubernetes, the ways users write them, and what Skerry knows of each minor.

use std::fmt;
use std::str::FromStr;

use jiff::civil::{Date, date};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KubernetesVersion {
    minor: u32,
    patch: u32,
}

/// A minor of Kubernetes that Skerry knows how to configure.
#[derive(Clone, Copy, Debug)]
pub struct Minor {
    pub number: u32,
    pub end_of_life: Date,
    /// The patch that the tests run, and whose hashes are built in. Without one, the minor has never been run.
    pub tested_patch: Option<u32>,
    pub needs_cgroup_v2: bool,
    pub oldest_containerd: Number,
}

/// Oldest first.
pub const MINORS: [Minor; 5] = [
    Minor { tested_patch: Some(4), ..Minor::new(33, date(2026, 6, 28), false, [1, 6, 0]) },
    Minor { tested_patch: Some(3), ..Minor::new(34, date(2026, 10, 27), false, [1, 6, 0]) },
    Minor::new(35, date(2027, 2, 28), true, [1, 7, 0]),
    Minor::new(36, date(2027, 6, 28), true, [1, 7, 0]),
    Minor::new(37, date(2027, 10, 28), true, [1, 7, 0]),
];

impl Minor {
    const fn new(number: u32, end_of_life: Date, needs_cgroup_v2: bool, oldest_containerd: Number) -> Self {
        Self { number, end_of_life, tested_patch: None, needs_cgroup_v2, oldest_containerd }
    }

    pub fn tested(&self) -> Option<KubernetesVersion> {
        self.tested_patch.map(|patch| KubernetesVersion { minor: self.number, patch })
    }
}

/// Any program's major, minor and patch.
pub type Number = [u32; 3];

/// Reads the numbers that a version such as `3.5.16`, `v2.1.4` or `1.6.20~ds1` begins with.
pub fn number(version: &str) -> Number {
    let mut parts = version.trim_start_matches('v').split(|c: char| !c.is_ascii_digit());
    [(); 3].map(|()| parts.next().and_then(|part| part.parse().ok()).unwrap_or(0))
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "Kubernetes {requested:?} is not available; choose a release from 1.{} to 1.{}",
    MINORS[0].number,
    MINORS[MINORS.len() - 1].number
)]
pub struct UnknownVersion {
    pub requested: String,
}

/// A version as a user wrote it, which need not be one that can be had.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RequestedVersion {
    minor: u32,
    patch: Option<u32>,
    text: String,
}

impl FromStr for RequestedVersion {
    type Err = UnknownVersion;

    /// Reads `1.34`, `v1.34.3` or a packaged version such as `1.34.3-00`.
    fn from_str(text: &str) -> Result<Self, UnknownVersion> {
        let bare = text.trim().trim_start_matches(['v', 'V']);
        let number = match bare.split_once('-') {
            // A package's revision starts with a digit; a pre-release, which is another version, does not.
            Some((number, revision)) if revision.starts_with(|c: char| c.is_ascii_digit()) => number,
            _ => bare,
        };
        let part = |digits: &str| digits.parse().ok().filter(|part: &u32| part.to_string() == digits);
        match number.split('.').map(part).collect::<Option<Vec<_>>>().as_deref() {
            Some(&[1, minor]) => Ok(Self { minor, patch: None, text: text.into() }),
            Some(&[1, minor, patch]) => Ok(Self { minor, patch: Some(patch), text: text.into() }),
            _ => Err(UnknownVersion { requested: text.into() }),
        }
    }
}

impl RequestedVersion {
    pub fn minor(&self) -> u32 {
        self.minor
    }

    pub fn exact(&self) -> Option<KubernetesVersion> {
        self.patch.map(|patch| KubernetesVersion { minor: self.minor, patch })
    }

    /// As far as it is known without asking any source: a minor stands for its tested patch, or else its first.
    pub fn presume(&self) -> Result<KubernetesVersion, UnknownVersion> {
        let first = KubernetesVersion { minor: self.minor, patch: 0 };
        let known = first.about().ok_or_else(|| UnknownVersion { requested: self.text.clone() })?;
        Ok(self.exact().or(known.tested()).unwrap_or(first))
    }
}

/// Only for a whole version, of any minor.
impl FromStr for KubernetesVersion {
    type Err = UnknownVersion;

    fn from_str(text: &str) -> Result<Self, UnknownVersion> {
        text.parse::<RequestedVersion>()?.exact().ok_or_else(|| UnknownVersion { requested: text.into() })
    }
}

impl KubernetesVersion {
    /// The 34 of 1.34.3.
    pub fn minor(self) -> u32 {
        self.minor
    }

    pub fn about(self) -> Option<&'static Minor> {
        MINORS.iter().find(|minor| minor.number == self.minor)
    }

    pub fn is_tested(self) -> bool {
        self.about().and_then(Minor::tested) == Some(self)
    }
}

/// The newest that the tests run.
impl Default for KubernetesVersion {
    fn default() -> Self {
        MINORS.iter().rev().find_map(Minor::tested).unwrap_or(Self { minor: MINORS[0].number, patch: 0 })
    }
}

impl fmt::Display for KubernetesVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}.{}", self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn presume(text: &str) -> Result<KubernetesVersion, UnknownVersion> {
        text.parse::<RequestedVersion>()?.presume()
    }

    #[test]
    fn every_usual_spelling_is_read() {
        for text in ["1.33", "v1.33", "1.33.4", "v1.33.4", "1.33.4-00", "1.33.4-1.1", " 1.33\n"] {
            assert_eq!(presume(text).unwrap().to_string(), "1.33.4", "{text:?}");
        }
        assert_eq!(["1.34.30", "1.36"].map(|text| presume(text).unwrap().to_string()), ["1.34.30", "1.36.0"]);
    }

    #[test]
    fn another_version_is_refused_with_those_that_can_be_had() {
        for text in ["", "1", "1.3", "1.38.0", "1.34.3-rc.1", "2.34", "latest"] {
            let message = presume(text).unwrap_err().to_string();
            assert!(message.ends_with("choose a release from 1.33 to 1.37"), "{message}");
        }
    }

    skerry_testing::fuzz!(texts, 500, ["1.34", "v1.33.4", "1.33.4-00"], |text: &str| {
        if let Ok(version) = presume(text) {
            assert!(text.contains(&format!("1.{}", version.minor())));
        }
    });
}
