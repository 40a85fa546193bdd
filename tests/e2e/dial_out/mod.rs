//! Hosts behind the sandbox's NAT, which nothing can dial.

mod chart;
mod cluster;
mod joining;

use std::time::Instant;

use crate::harness::{TestHome, eventually};

/// Runs the command of an invitation on a host, as someone who pastes it would.
fn paste(test: &TestHome, host: &str, command: &str) -> Result<String, String> {
    test.try_run(&["sandbox", "exec", host, "--", "sh", "-c", command])
}

/// Waits until `works` does, and prints how long that took.
fn heals(what: &str, works: impl FnMut() -> Result<String, String>) {
    let start = Instant::now();
    eventually(what, works);
    println!("{what} after {:.1} s", start.elapsed().as_secs_f64());
}
