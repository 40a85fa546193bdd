//! The machine that the tests run on: its network and its processes.

use std::fs;
use std::path::Path;

use nix::sched::{CloneFlags, unshare};
use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;

use super::shell;

/// Test files hold addresses that must never be dialled for real.
pub fn require_root_and_no_route_out() {
    assert!(skerry_local::is_root(), "the end-to-end tests need root; run them with `make test`");
    let routes = shell("ip -4 route show default; ip -6 route show default");
    assert!(routes.is_empty(), "refusing to run with a route out ({routes}); run the tests with `make test`");
}

/// Moves this thread, and whatever it starts from now on, to a network that no other test shares.
pub fn enter_private_network() {
    unshare(CloneFlags::CLONE_NEWNET).unwrap();
    shell("ip link set lo up");
}

/// The command lines of the processes whose folder in /proc passes the test.
pub fn processes_where(test: impl Fn(&Path) -> bool) -> Vec<String> {
    let folders = fs::read_dir("/proc").unwrap().filter_map(|entry| Some(entry.ok()?.path()));
    let command_lines =
        folders.filter(|folder| test(folder)).filter_map(|folder| fs::read(folder.join("cmdline")).ok());
    // A zombie has none.
    command_lines
        .filter(|line| !line.is_empty())
        .map(|line| String::from_utf8_lossy(&line).replace('\0', " "))
        .collect()
}

/// The test fails if there is no such process.
#[track_caller]
pub fn send_signal(pid: Option<i32>, signal: Signal) {
    kill(Pid::from_raw(pid.expect("the process runs")), signal).unwrap();
}
