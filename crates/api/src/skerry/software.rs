//! What a Cluster puts on its hosts beside Kubernetes: accounts, applications and a CNI.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::field::FieldErrors;

pub const MAX_APPLICATIONS: usize = 64;
const MAX_KEYS: usize = 32;
const MAX_KEY_BYTES: usize = 4096;
const MAX_PARAMETERS_BYTES: usize = 16 << 10;

pub type Parameters = BTreeMap<String, String>;

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Account {
    /// The login: neither root nor an account that a host already has.
    pub name: String,
    /// A SHA-512 ($6$) or yescrypt ($y$) crypt hash. If absent, the password is locked.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub password_hash: Option<String>,
    /// Public keys that may log in, each as a line of authorized_keys without options.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ssh_keys: Vec<String>,
}

impl std::fmt::Debug for Account {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Account").field("name", &self.name).finish_non_exhaustive()
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Application {
    /// Unique in the cluster.
    pub name: String,
    /// An entry of the catalogue, which `skerry catalog` lists; the same as name if absent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recipe: Option<String>,
    /// A version in place of the recipe's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    /// Values for the recipe. A list is written [a,b].
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: Parameters,
    /// Where a script runs: once (cluster, the default), or on each of the masters, the workers or all hosts.
    #[serde(default)]
    pub scope: Scope,
    /// A file in /opt/clusterslice/shared to send to the slice's other clusters after installing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub share_file: Option<String>,
    /// A shared file to wait for before installing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub wait_for_file: Option<String>,
    /// Neither installs nor uninstalls it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub skip: bool,
}

/// Where an application runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Scope {
    #[default]
    Cluster,
    Masters,
    Workers,
    All,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Fabric {
    /// An entry of the catalogue, which `skerry catalog` lists.
    pub name: String,
    /// Values for its recipe.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub parameters: Parameters,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ApplicationStatus {
    /// As in the spec.
    pub name: String,
    /// How far it has come.
    pub state: ApplicationState,
    /// The end of what it last printed, or what it waits for.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub output: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum ApplicationState {
    Pending,
    Waiting,
    Installing,
    Installed,
    Failed,
    Skipped,
}

impl Application {
    pub fn recipe(&self) -> &str {
        self.recipe.as_deref().unwrap_or(&self.name)
    }
}

impl Fabric {
    /// No application of a user's can have this name.
    pub const APPLICATION: &str = "network.fabric";

    /// A CNI is installed as an application on every host, before all others.
    pub fn as_application(&self) -> Application {
        Application {
            name: Self::APPLICATION.into(),
            recipe: Some(self.name.clone()),
            parameters: self.parameters.clone(),
            scope: Scope::All,
            ..Default::default()
        }
    }

    pub(super) fn check(&self, errors: &mut FieldErrors) {
        errors.check("spec.network.fabric.name", check_recipe_name(&self.name));
        errors.check("spec.network.fabric.parameters", check_parameters(&self.parameters));
    }
}

pub(super) fn check_accounts(accounts: &[Account], errors: &mut FieldErrors) {
    for (index, account) in accounts.iter().enumerate() {
        let path = |field: &str| format!("spec.accounts[{index}].{field}");
        errors.check(path("name"), super::check_login(&account.name));
        if account.name == "root" {
            errors.push(path("name"), "cannot be root; choose a new account's name, which gets sudo");
        }
        if account.password_hash.as_ref().is_some_and(|hash| !is_password_hash(hash)) {
            errors.push(path("passwordHash"), "is not a $6$ or $y$ hash; make one with `openssl passwd -6`");
        }
        if account.ssh_keys.len() > MAX_KEYS {
            errors.push(path("sshKeys"), format!("has more than {MAX_KEYS} keys"));
        }
        for (index, _) in account.ssh_keys.iter().enumerate().filter(|(_, key)| !is_public_key(key)) {
            // It may be a private key pasted by mistake, so it is not quoted.
            errors.push(path(&format!("sshKeys[{index}]")), "is not one public key, like ssh-ed25519 AAAA… comment");
        }
    }
}

pub(super) fn check_applications(applications: &[Application], errors: &mut FieldErrors) {
    if applications.len() > MAX_APPLICATIONS {
        return errors.push("spec.applications", format!("has more than {MAX_APPLICATIONS} entries"));
    }
    let mut taken = BTreeSet::new();
    for (index, application) in applications.iter().enumerate() {
        let path = |field: &str| format!("spec.applications[{index}].{field}");
        if errors.check(path("name"), check_recipe_name(&application.name)).is_some()
            && !taken.insert(&application.name)
        {
            errors.push(path("name"), format!("{:?} is taken; give it another name", application.name));
        }
        errors.check(path("recipe"), application.recipe.as_deref().map_or(Ok(()), check_recipe_name));
        errors.check(path("version"), application.version.as_deref().map_or(Ok(()), check_version));
        errors.check(path("parameters"), check_parameters(&application.parameters));
        for (field, name) in [("shareFile", &application.share_file), ("waitForFile", &application.wait_for_file)] {
            errors.check(path(field), name.as_deref().map_or(Ok(()), check_file_name));
        }
    }
}

/// At most `limit` letters, digits and `punctuation`, starting with a letter or digit.
fn is_word(text: &str, limit: usize, punctuation: &str) -> bool {
    text.len() <= limit
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || punctuation.contains(c))
}

fn check_word(text: &str, limit: usize, punctuation: &str, what: &str) -> Result<(), String> {
    if is_word(text, limit, punctuation) {
        return Ok(());
    }
    let rule = format!("use at most {limit} letters, digits and {punctuation:?}, starting with a letter or digit");
    Err(format!("{:?} is not {what}: {rule}", &text[..text.floor_char_boundary(limit + 1)]))
}

pub fn check_recipe_name(text: &str) -> Result<(), String> {
    check_word(text, 63, "-_", "a name")
}

/// A version goes into URLs and package managers' arguments.
pub fn check_version(text: &str) -> Result<(), String> {
    check_word(text, 64, ".+~:_-", "a version")
}

fn check_file_name(text: &str) -> Result<(), String> {
    check_word(text, 100, "._-", "a plain file name")
}

fn check_parameters(parameters: &Parameters) -> Result<(), String> {
    if parameters.iter().map(|(key, value)| key.len() + value.len()).sum::<usize>() > MAX_PARAMETERS_BYTES {
        return Err(format!("are larger than {} KiB", MAX_PARAMETERS_BYTES >> 10));
    }
    parameters.keys().try_for_each(|key| check_word(key, 128, "._-", "a parameter's name"))
}

pub fn is_password_hash(text: &str) -> bool {
    let fields = text.strip_prefix("$6$").or(text.strip_prefix("$y$")).unwrap_or_default();
    let digest = fields.rsplit_once('$').map_or("", |(_, digest)| digest);
    [43, 86].contains(&digest.len())
        && text.len() <= 256
        && fields.chars().all(|c| c.is_ascii_alphanumeric() || "./$=".contains(c))
}

fn is_public_key(line: &str) -> bool {
    let mut words = line.split(' ');
    let (kind, blob) = (words.next().unwrap_or_default(), words.next().unwrap_or_default());
    ["ssh-", "ecdsa-", "sk-"].iter().any(|start| kind.starts_with(start))
        && is_word(kind, 64, "-@.")
        && blob.starts_with("AAAA")
        && is_word(blob, MAX_KEY_BYTES, "+/=")
        && line.len() <= MAX_KEY_BYTES
        && !line.contains(char::is_control)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_hash_counts_as_one() {
        let (sha512, yescrypt) = ("a".repeat(86), "b".repeat(43));
        for (text, expected) in [
            (format!("$6$salt${sha512}"), true),
            (format!("$6$rounds=9000$salt${sha512}"), true),
            (format!("$y$j9T$salt${yescrypt}"), true),
            (format!("$1$salt${yescrypt}"), false),
            (format!("$6$x\nroot:$6$salt${sha512}"), false),
            ("$6$my-password".into(), false),
            ("sha-512-encoded-password".into(), false),
        ] {
            assert_eq!(is_password_hash(&text), expected, "{text}");
        }
    }

    #[test]
    fn a_key_is_one_line_without_options() {
        for (line, expected) in [
            ("ssh-ed25519 AAAAC3Nz+/= it's $(me)", true),
            ("sk-ssh-ed25519@openssh.com AAAAGnNr", true),
            ("command=\"x\" ssh-ed25519 AAAAC3Nz", false),
            ("ssh-ed25519 AAAAC3Nz a\nssh-rsa AAAAB3", false),
            ("-----BEGIN OPENSSH PRIVATE KEY-----", false),
        ] {
            assert_eq!(is_public_key(line), expected, "{line}");
        }
    }
}
