//! One script, run as root on one machine, with a deadline.
//!
//! Scripts are fixed files. Their values arrive as quoted shell variables, and both travel on standard input, so that
//! users' text stays text and no secret shows in a process list. Whatever follows the script is its own input.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Cursor;
use std::path::Path;
use std::time::Duration;

use tokio::io::{AsyncReadExt, BufReader};

use crate::catalogue::Mirror;
use crate::prelude;
use crate::transport::{self, Input, Shell};

const DEFAULT_DEADLINE: Duration = Duration::from_secs(120);
/// The machine ends a late script itself. We wait this much longer, in case it cannot.
const GRACE: Duration = Duration::from_secs(15);
const SLOWEST_BYTES_PER_SECOND: u64 = 100_000;
const READ_AHEAD: usize = 256 << 10;
const TAIL_LINES: usize = 8;
const TAIL_CHARS: usize = 900;

/// Exit statuses with a meaning: `timeout`'s, that of `require_claim` in the prelude, and that of a recipe's `not_yet`.
const TIMED_OUT: u32 = 124;
const FOREIGN_CLAIM: u32 = 97;
const NOT_YET: u32 = 75;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("while trying to {step}, {source}")]
    Ssh { step: String, source: transport::Error },
    #[error("failed to {step}: {output}")]
    Failed { step: String, output: String },
    #[error("failed to {step} within {}s; last output: {output}", deadline.as_secs())]
    TimedOut { step: String, deadline: Duration, output: String },
    #[error("the machine does not carry this cluster's claim, so it was left alone: {0}")]
    ForeignClaim(String),
    #[error("the login cannot become root ({0}); use root, or allow passwordless sudo in /etc/sudoers.d")]
    NoSudo(String),
    #[error("{0}")]
    NotYet(String),
}

/// A machine with a way to become root on it.
pub struct Machine {
    shell: Box<dyn Shell>,
    sudo: bool,
}

pub struct Step {
    /// Completes "failed to …".
    name: String,
    library: &'static str,
    script: &'static str,
    variables: Variables,
    deadline: Duration,
    input: Input,
}

impl Step {
    pub fn new(name: impl Into<String>, script: &'static str) -> Self {
        let input = Box::pin(tokio::io::empty());
        let (name, variables) = (name.into(), Variables::default());
        Self { name, library: "", script, variables, deadline: DEFAULT_DEADLINE, input }
    }

    /// Puts a file of functions before the script.
    pub fn using(self, library: &'static str) -> Self {
        Self { library, ..self }
    }

    pub fn set(self, variable: &'static str, value: impl ToString) -> Self {
        Self { variables: self.variables.set(variable, value), ..self }
    }

    pub fn set_list(self, variable: &'static str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        Self { variables: self.variables.set_list(variable, values), ..self }
    }

    /// For a script that downloads with the recipes' library.
    pub(crate) fn through(self, mirror: &Mirror) -> Self {
        Self { variables: mirror.describe(self.variables), ..self }
    }

    pub fn deadline(self, deadline: Duration) -> Self {
        Self { deadline, ..self }
    }

    pub fn input(self, input: Input) -> Self {
        Self { input, ..self }
    }

    /// All that the machine's shell is given to run.
    pub(crate) fn text(&self) -> String {
        let script = [self.library, self.script].concat();
        format!("{}{}{script}", prelude::for_script(&script), self.variables)
    }

    pub fn input_bytes(self, bytes: Vec<u8>) -> Self {
        self.input(Box::pin(Cursor::new(bytes)))
    }

    /// Its input is these files, one after another.
    pub(crate) fn input_files(self, files: impl IntoIterator<Item = File>) -> Self {
        let buffered = |file| BufReader::with_capacity(READ_AHEAD, tokio::fs::File::from_std(file));
        let empty: Input = Box::pin(tokio::io::empty());
        self.input(files.into_iter().fold(empty, |input, file| Box::pin(input.chain(buffered(file)))))
    }

    pub(crate) fn input_file(self, path: &Path) -> Result<Self, Error> {
        match File::open(path) {
            Ok(file) => Ok(self.input_files([file])),
            Err(error) => {
                Err(Error::Failed { step: self.name, output: format!("cannot read {}: {error}", path.display()) })
            }
        }
    }

    /// Adds the time that so many bytes take over the slowest link.
    pub(crate) fn with_time_for(self, bytes: u64) -> Self {
        Self { deadline: self.deadline + Duration::from_secs(bytes / SLOWEST_BYTES_PER_SECOND), ..self }
    }
}

/// Assignments for Bash.
#[derive(Default)]
pub(crate) struct Variables(String);

impl Variables {
    pub fn set(self, variable: &'static str, value: impl ToString) -> Self {
        Self(self.0 + &format!("{variable}={}\n", quote(&value.to_string())))
    }

    pub fn set_list(self, variable: &'static str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        let values: Vec<_> = values.into_iter().map(|value| quote(&value.to_string())).collect();
        Self(self.0 + &format!("{variable}=({})\n", values.join(" ")))
    }

    pub fn set_map(self, variable: &'static str, values: &BTreeMap<String, String>) -> Self {
        let pairs: Vec<_> = values.iter().map(|(key, value)| format!("[{}]={}", quote(key), quote(value))).collect();
        Self(self.0 + &format!("declare -A {variable}=({})\n", pairs.join(" ")))
    }
}

impl std::fmt::Display for Variables {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// No shell variable can hold a NUL, and here one would end the script early, so it becomes a visible mark.
fn quote(value: &str) -> String {
    format!("'{}'", value.replace('\0', "\u{fffd}").replace('\'', r"'\''"))
}

impl Machine {
    pub fn new(shell: Box<dyn Shell>, login: &str) -> Self {
        Self { shell, sudo: login != "root" }
    }

    /// For scripts that need no more than the login's own rights.
    pub fn unprivileged(shell: Box<dyn Shell>) -> Self {
        Self { shell, sudo: false }
    }

    pub fn uses_sudo(&self) -> bool {
        self.sudo
    }

    /// Returns what the script printed.
    pub async fn run(&self, step: Step) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.run_for_bytes(step).await?).into_owned())
    }

    pub async fn run_for_bytes(&self, step: Step) -> Result<Vec<u8>, Error> {
        let text = step.text();
        let Step { name, deadline, input, .. } = step;
        // SKERRY_STEP marks the script and all that it starts, so that a release can end them.
        let command = format!(
            r#"{}env SKERRY_STEP=1 timeout -k 5 {} bash -c 'IFS= read -r -d "" script; eval "$script"' skerry "$SSH_CONNECTION""#,
            if self.sudo { "sudo -n " } else { "" },
            deadline.as_secs().max(1),
        );
        let input = Box::pin(Cursor::new(text + "\0").chain(input));
        let began = std::time::Instant::now();
        let Ok(result) = tokio::time::timeout(deadline + GRACE, self.shell.exec(&command, input)).await else {
            return Err(Error::TimedOut { step: name, deadline, output: "none".into() });
        };
        tracing::debug!(step = name, took = ?began.elapsed(), "ran");
        let output = result.map_err(|source| Error::Ssh { step: name.clone(), source })?;
        let (stdout, stderr) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
        let last = tail(if stderr.trim().is_empty() { &stdout } else { &stderr });
        match output.status {
            Some(0) => Ok(output.stdout),
            Some(TIMED_OUT) => Err(Error::TimedOut { step: name, deadline, output: last }),
            Some(NOT_YET) => Err(Error::NotYet(tail(stdout.lines().last().unwrap_or_default()))),
            Some(FOREIGN_CLAIM) => Err(Error::ForeignClaim(last)),
            _ if self.sudo && is_refusal_by_sudo(&stderr) => Err(Error::NoSudo(last)),
            _ => Err(Error::Failed { step: name, output: last }),
        }
    }
}

fn is_refusal_by_sudo(stderr: &str) -> bool {
    let last = stderr.lines().last().unwrap_or_default();
    ["password is required", "authentication is required", "not found"].iter().any(|end| last.ends_with(end))
        && last.contains("sudo")
}

/// The last lines of some output, as one line without control characters.
pub fn tail(output: &str) -> String {
    let lines: Vec<_> = output.lines().map(str::trim).filter(|line| !line.is_empty()).collect();
    let text = lines[lines.len().saturating_sub(TAIL_LINES)..].join(" | ").replace(char::is_control, " ");
    if text.is_empty() {
        return "no output".into();
    }
    text[text.ceil_char_boundary(text.len().saturating_sub(TAIL_CHARS))..].to_owned()
}

/// The `key=value` lines of a script's output. Others, such as a login's greeting, are passed over.
pub(crate) fn pairs(output: &str) -> impl Iterator<Item = (&str, &str)> {
    output.lines().filter_map(|line| line.split_once('='))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::transport::Process;

    fn local() -> Machine {
        Machine::new(Box::new(Process::new("sh", ["-c"])), "root")
    }

    #[tokio::test]
    async fn values_arrive_as_text_and_input_follows_the_script() {
        let hostile = "it's $(echo run) `echo run` \"a\" \\ ; \n../x";
        let step = Step::new("echo", r#"printf '%s|' "$one" "${many[@]}"; cat"#)
            .set("one", hostile)
            .set_list("many", ["a b", hostile, "nul\0"])
            .input_bytes(b"input".to_vec());
        assert_eq!(local().run(step).await.unwrap(), format!("{hostile}|a b|{hostile}|nul\u{fffd}|input"));
    }

    #[tokio::test]
    async fn a_failure_names_the_step_and_its_last_output() {
        let step = Step::new("count", "seq 20 >&2; false; echo unreached >&2");
        let error = local().run(step).await.unwrap_err();
        assert_eq!(error.to_string(), "failed to count: 13 | 14 | 15 | 16 | 17 | 18 | 19 | 20");
    }

    #[tokio::test]
    async fn a_late_script_is_ended() {
        let step = Step::new("wait", "echo waiting; sleep 600").deadline(Duration::from_secs(1));
        assert_eq!(local().run(step).await.unwrap_err().to_string(), "failed to wait within 1s; last output: waiting");
    }
}
