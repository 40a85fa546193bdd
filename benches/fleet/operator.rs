//! The management controllers in a process of their own, which notes each write that it makes.

use std::fs::{self, File};
use std::io::Write as _;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use skerry_local::{Home, ManagementCluster};
use skerry_provision::vanilla::Depot;
use skerry_simulation::relay::Relay;
use skerry_simulation::tap::{self, Sending, Tap, Write};

pub const ROLE: &str = "operator";
const TICKS_PER_SECOND: f64 = 100.0;

pub fn socket(home: &Home) -> PathBuf {
    home.path().join("hosts.sock")
}

/// A line for each write that was accepted: its method, path and body.
pub fn journal(home: &Home) -> PathBuf {
    home.path().join("writes")
}

struct Journal(File);

#[async_trait]
impl Tap for Journal {
    async fn write(&self, Write { method, path, body }: Write, sending: Sending<'_>) {
        if sending.await {
            (&self.0).write_all(&[format!("{method} {path} ").as_bytes(), &body, b"\n"].concat()).unwrap();
        }
    }
}

/// With the default settings, and the log that `skerry operator` keeps.
pub fn run() -> ! {
    tracing_subscriber::fmt().with_writer(std::io::stderr).with_ansi(false).with_target(false).init();
    let home = Home::from_env().unwrap();
    tokio::runtime::Runtime::new().unwrap().block_on(async {
        let journal = Arc::new(Journal(File::options().append(true).open(journal(&home)).unwrap()));
        let client =
            tap::client(skerry_simulation::client(&ManagementCluster::new(&home).kubeconfig_path()).await, journal);
        let depot = Depot::new(home.artifacts().unwrap());
        skerry_simulation::operate(client, Default::default(), Relay(socket(&home)), depot, home.snapshots()).await;
    });
    unreachable!("the controllers never return");
}

/// Killed when dropped.
pub struct Operator(Child);

impl Operator {
    pub fn start(home: &Home) -> Self {
        File::create(journal(home)).unwrap();
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.arg(ROLE).env("SKERRY_HOME", home.path()).env("SKERRY_CACHE", home.cache());
        Self(command.stderr(File::create(home.path().join("logs/simulated.log")).unwrap()).spawn().unwrap())
    }

    fn read(&self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.0.id())).unwrap()
    }

    pub fn peak_mib(&self) -> f64 {
        let status = self.read("status");
        let kib = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
        kib.trim_end_matches("kB").trim().parse::<f64>().unwrap() / 1024.0
    }

    /// In user and in kernel mode.
    pub fn cpu_time(&self) -> Duration {
        let stat = self.read("stat");
        let ticks: f64 =
            stat.rsplit(") ").next().unwrap().split(' ').skip(11).take(2).flat_map(str::parse::<f64>).sum();
        Duration::from_secs_f64(ticks / TICKS_PER_SECOND)
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}
