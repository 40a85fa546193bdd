//! The versions of Kubernetes that are pinned, and the ways users write them.

use std::fmt;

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

impl KubernetesVersion {
    /// Reads `1.34`, `v1.34.3` or a packaged version such as `1.34.3-00`. A minor stands for its newest patch.
    pub fn resolve(text: &str) -> Result<Self, UnknownVersion> {
        let bare = text.trim().trim_start_matches(['v', 'V']);
        let number = match bare.split_once('-') {
            // A package's revision starts with a digit; a pre-release, which is another version, does not.
            Some((number, revision)) if revision.starts_with(|c: char| c.is_ascii_digit()) => number,
            _ => bare,
        };
        PINNED
            .into_iter()
            .rfind(|version| number == version.to_string() || number == format!("1.{}", version.minor))
            .ok_or_else(|| UnknownVersion { requested: text.to_owned() })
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
