//! What the end-to-end tests share.

mod curl;
mod files;
mod fleet;
mod home;
mod hypervisor;
mod kubectl;
mod link;
mod machine;
mod objects;
mod tenant;
mod tuned;

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::process::{Command, Stdio};
use std::sync::LazyLock;
use std::time::{Duration, Instant};

pub use files::serve;
pub use fleet::Fleet;
pub use home::{CHART, NOBODY, TestHome};
pub use kubectl::Kubectl;
pub use link::Link;
pub use machine::{enter_private_network, processes_where, send_signal};
pub use objects::{extended, window_in_hours, workload_cluster};
pub use tenant::Tenant;
pub use tuned::{EDGE, TunedNode};

/// While fixing a test, `SKERRY_TEST_DEADLINE` makes it fail after fewer seconds.
static DEADLINE: LazyLock<Duration> =
    LazyLock::new(|| Duration::from_secs(std::env::var("SKERRY_TEST_DEADLINE").map_or(600, |it| it.parse().unwrap())));
/// Each attempt is usually a process, and the clusters under test need the same few cores.
const POLL: RangeInclusive<Duration> = Duration::from_millis(200)..=Duration::from_secs(1);

/// Retries until `attempt` succeeds. At the deadline the test fails with the last error.
#[track_caller]
pub fn eventually<T, E: Debug>(what: &str, mut attempt: impl FnMut() -> Result<T, E>) -> T {
    let start = Instant::now();
    loop {
        match attempt() {
            Ok(value) => return value,
            Err(error) => assert!(start.elapsed() < *DEADLINE, "gave up waiting until {what}: {error:?}"),
        }
        std::thread::sleep((start.elapsed() / 5).clamp(*POLL.start(), *POLL.end()));
    }
}

/// Runs a command, and gives its trimmed stdout if it succeeds, or else its stderr.
#[track_caller]
pub fn output(command: &mut Command) -> Result<String, String> {
    let output =
        command.stdin(Stdio::null()).output().unwrap_or_else(|error| panic!("cannot run {command:?}: {error}"));
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

/// Runs a shell script on this machine, which must succeed.
#[track_caller]
pub fn shell(script: &str) -> String {
    succeeded(output(Command::new("sh").args(["-ec", script])))
}

#[track_caller]
fn succeeded(outcome: Result<String, String>) -> String {
    match outcome {
        Ok(stdout) => stdout,
        Err(stderr) => panic!("the command failed:\n{stderr}"),
    }
}
