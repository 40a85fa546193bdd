//! The format of a recipe. docs/catalogue.md describes it for those who write one.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use skerry_api::skerry::{Distribution, Parameters, check_version};

use crate::artifacts::Binary;

const FORMAT: u32 = 1;
const MAX_BYTES: usize = 256 << 10;
const DEFAULT_DEADLINE: Duration = Duration::from_secs(600);

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Recipe {
    format: u32,
    pub summary: String,
    #[serde(default)]
    pub role: Role,
    /// The pinned release. A recipe without one takes no version.
    pub version: Option<String>,
    /// Empty where any will do.
    #[serde(default)]
    pub distributions: Vec<Platform>,
    /// The CNI that it needs.
    pub fabric: Option<String>,
    /// For a CNI that does not enforce them.
    #[serde(default)]
    pub ignores_network_policies: bool,
    pub checked: Option<Checked>,
    #[serde(default)]
    pub parameters: BTreeMap<String, Parameter>,
    /// Runs it again when the cluster's accounts change.
    #[serde(default)]
    pub per_account: bool,
    #[serde(default)]
    #[serde(rename = "programs")]
    binaries: Vec<String>,
    deadline: Option<String>,

    helm: Option<Chart>,
    manifest: Option<Manifest>,
    script: Option<String>,
    #[serde(default)]
    join: bool,
    retired: Option<String>,

    /// Succeeds once the software works. It is tried until the deadline.
    #[serde(default)]
    pub(super) ready: String,
    /// Runs when the entry is removed from a cluster that stays.
    #[serde(default)]
    pub(super) uninstall: String,
    /// Undoes changes to the host itself. Runs after `uninstall`, and when the host is released.
    #[serde(default)]
    pub(super) clean: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    #[default]
    Application,
    Fabric,
}

/// What a recipe is installed on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Platform {
    /// Machines without Kubernetes.
    Plain,
    Vanilla,
    K3s,
    K0s,
    MicroK8s,
}

impl From<Option<Distribution>> for Platform {
    fn from(distribution: Option<Distribution>) -> Self {
        match distribution {
            None => Self::Plain,
            Some(Distribution::Vanilla) => Self::Vanilla,
            Some(Distribution::K3s) => Self::K3s,
            Some(Distribution::K0s) => Self::K0s,
            Some(Distribution::MicroK8s) => Self::MicroK8s,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Checked {
    pub how: Evidence,
    /// The page or source file that it was compared with.
    pub against: Option<String>,
    /// What that comparison could not settle.
    pub unconfirmed: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    /// Run on real hosts by the tests.
    Run,
    /// Only read against the software's own documentation.
    Read,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Parameter {
    pub about: String,
    /// If absent, the parameter is required.
    pub default: Option<String>,
}

/// Its strings, and those in `values`, are templates.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Chart {
    /// If absent, `chart` is the URL of an archive, or an `oci://` reference.
    pub repository: Option<String>,
    pub chart: String,
    pub release: String,
    pub namespace: String,
    #[serde(default)]
    pub values: Value,
    /// Bash that changes the unpacked chart, in its folder, where no value does what is needed. It is no template.
    #[serde(default)]
    pub edit: String,
}

/// Its strings are templates.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Manifest {
    pub urls: Vec<String>,
    pub namespace: Option<String>,
}

pub enum Sort<'a> {
    Helm(&'a Chart),
    Manifest(&'a Manifest),
    Script(&'a str),
    /// Makes the host a worker of another cluster. That takes the cluster's keys, so the operator does it.
    Join,
    /// Its software is no longer published. This says so, and names the nearest replacement.
    Retired(&'a str),
}

impl Sort<'_> {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Helm(_) => "helm",
            Self::Manifest(_) => "manifest",
            Self::Script(_) => "script",
            Self::Join => "join",
            Self::Retired(_) => "retired",
        }
    }

    /// Whether it acts on the cluster as a whole, and so runs once whatever the scope.
    pub fn is_cluster_wide(&self) -> bool {
        matches!(self, Self::Helm(_) | Self::Manifest(_))
    }
}

impl Recipe {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.len() > MAX_BYTES {
            return Err(format!("it is larger than {} KiB", MAX_BYTES >> 10));
        }
        let options = serde_saphyr::options! { with_snippet: false };
        let recipe: Self = serde_saphyr::from_str_with_options(text.trim_start_matches('\u{feff}'), options)
            .map_err(|error| error.to_string())?;
        if recipe.format != FORMAT {
            return Err(format!("its format is {}, and this release reads {FORMAT}", recipe.format));
        }
        if recipe.sorts().count() != 1 {
            return Err("it needs exactly one of helm, manifest and script".into());
        }
        if let Some(name) = recipe.binaries.iter().find(|name| binary(name).is_none()) {
            return Err(format!("programs: Skerry has no binary {name:?}"));
        }
        recipe.version.as_deref().map_or(Ok(()), check_version)?;
        let deadline = recipe.deadline.as_deref().map(skerry_api::duration::parse).transpose();
        deadline.map_err(|error| format!("deadline: {error}"))?;
        Ok(recipe)
    }

    fn sorts(&self) -> impl Iterator<Item = Sort<'_>> {
        let sorts = [
            self.helm.as_ref().map(Sort::Helm),
            self.manifest.as_ref().map(Sort::Manifest),
            self.script.as_deref().map(Sort::Script),
            self.join.then_some(Sort::Join),
            self.retired.as_deref().map(Sort::Retired),
        ];
        sorts.into_iter().flatten()
    }

    pub fn sort(&self) -> Sort<'_> {
        self.sorts().next().unwrap_or(Sort::Script(""))
    }

    /// Whether it is a script with a part that only the first master runs.
    pub fn needs_first_master(&self) -> bool {
        self.script.iter().flat_map(|script| script.lines()).any(|line| line.trim() == "only_on_first")
    }

    pub fn suits(&self, platform: Platform) -> bool {
        let is_listed = self.distributions.is_empty() || self.distributions.contains(&platform);
        is_listed && !(platform == Platform::Plain && self.sort().is_cluster_wide())
    }

    /// All that it suits.
    pub fn platforms(&self) -> Vec<Platform> {
        let all = [Platform::Plain, Platform::Vanilla, Platform::K3s, Platform::K0s, Platform::MicroK8s];
        all.into_iter().filter(|platform| self.suits(*platform)).collect()
    }

    pub fn deadline(&self) -> Duration {
        let deadline = self.deadline.as_deref().and_then(|text| skerry_api::duration::parse(text).ok());
        deadline.map_or(DEFAULT_DEADLINE, |deadline| deadline.unsigned_abs())
    }

    /// The pinned binaries to upload before it runs.
    pub fn binaries(&self) -> Vec<Binary> {
        let helm = matches!(self.sort(), Sort::Helm(_)).then_some(Binary::Helm);
        self.binaries.iter().filter_map(|name| binary(name)).chain(helm).collect()
    }

    /// `given`, with the defaults of the rest.
    pub fn with_defaults(&self, given: &Parameters) -> Parameters {
        let defaults = self.parameters.iter().filter_map(|(name, about)| Some((name.clone(), about.default.clone()?)));
        defaults.chain(given.clone()).collect()
    }
}

fn binary(name: &str) -> Option<Binary> {
    Binary::ALL.into_iter().find(|binary| binary.file_name() == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_stored_recipe_opens() {
        let recipe = Recipe::parse(str::from_utf8(&skerry_testing::fixture("recipe-v1.yaml")).unwrap()).unwrap();
        assert!(matches!(recipe.sort(), Sort::Script(script) if script.contains("/etc/motd")));
        assert_eq!(Vec::from_iter(recipe.parameters.keys()), ["text"]);
    }

    skerry_testing::fuzz!(recipes, 500, [skerry_testing::fixture("recipe-v1.yaml")], |text: &str| {
        if let Ok(recipe) = Recipe::parse(text) {
            assert_eq!((recipe.format, recipe.sorts().count()), (FORMAT, 1));
        }
    });
}
