//! The versions of Kubernetes that are pinned, and the ways users write them.

use std::fmt;
use std::str::FromStr;

/// A version of Kubernetes that Skerry can install.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct KubernetesVersion {
    minor: u32,
    patch: u32,
}

const NEWEST: KubernetesVersion = KubernetesVersion { minor: 34, patch: 3 };
/// Oldest first.
pub(super) const PINNED: [KubernetesVersion; 2] = [KubernetesVersion { minor: 33, patch: 4 }, NEWEST];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "Kubernetes {requested:?} is not available; choose one of {}",
    PINNED.map(|version| version.to_string()).join(", ")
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

    pub fn names_patch(&self) -> bool {
        self.patch.is_some()
    }

    /// A minor stands for its newest patch.
    pub fn resolve(&self) -> Result<KubernetesVersion, UnknownVersion> {
        PINNED
            .into_iter()
            .rfind(|version| version.minor == self.minor && self.patch.is_none_or(|patch| patch == version.patch))
            .ok_or_else(|| UnknownVersion { requested: self.text.clone() })
    }
}

impl KubernetesVersion {
    /// The one that a [`RequestedVersion`] stands for.
    pub fn resolve(text: &str) -> Result<Self, UnknownVersion> {
        text.parse::<RequestedVersion>()?.resolve()
    }

    /// The 34 of 1.34.3.
    pub fn minor(self) -> u32 {
        self.minor
    }
}

impl Default for KubernetesVersion {
    fn default() -> Self {
        NEWEST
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

    #[test]
    fn every_usual_spelling_resolves() {
        for text in ["1.33", "v1.33", "1.33.4", "v1.33.4", "1.33.4-00", "1.33.4-1.1", " 1.33\n"] {
            assert_eq!(KubernetesVersion::resolve(text).unwrap().to_string(), "1.33.4", "{text:?}");
        }
    }

    #[test]
    fn another_version_is_refused_with_those_that_can_be_had() {
        for text in ["", "1", "1.3", "1.34.2", "1.34.30", "1.34.3-rc.1", "2.34", "latest"] {
            let message = KubernetesVersion::resolve(text).unwrap_err().to_string();
            assert!(message.ends_with("choose one of 1.33.4, 1.34.3"), "{message}");
        }
    }

    skerry_testing::fuzz!(texts, 500, ["1.34", "v1.33.4", "1.33.4-00"], |text: &str| {
        if let Ok(version) = KubernetesVersion::resolve(text) {
            assert!(text.contains(&format!("1.{}", version.minor())));
        }
    });
}
