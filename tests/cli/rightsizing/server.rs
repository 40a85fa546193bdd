//! A real Prometheus server on loopback, loaded with the metrics that kubelets would have given.

use std::fmt::Write;
use std::fs;
use std::io::{BufRead, BufReader};
use std::net::Ipv4Addr;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use skerry_rightsize::Sample;
use tempfile::TempDir;

const START_DEADLINE: Duration = Duration::from_secs(120);

/// Series in the OpenMetrics format.
#[derive(Default)]
pub struct Metrics(String);

impl Metrics {
    pub fn add(&mut self, series: &str, points: impl IntoIterator<Item = (u32, f64)>) {
        for (time, value) in points {
            writeln!(self.0, "{series} {value} {time}").unwrap();
        }
    }

    /// cAdvisor's series for a container that used `samples`, scraped every `interval` seconds. Its CPU counter
    /// starts again each `restart_every` samples.
    pub fn scrape(&mut self, labels: &str, samples: &[Sample], interval: u32, restart_every: usize) {
        let (mut cpu, mut memory, mut counter) = (Vec::<(u32, f64)>::new(), Vec::new(), 0.0);
        for (index, sample) in samples.iter().enumerate() {
            if cpu.last().is_none_or(|last| last.0 + interval <= sample.time) {
                cpu.push((sample.time, counter));
            }
            if index % restart_every == 0 {
                counter = 0.0;
            }
            for time in sample.time + 1..=sample.time + 300 {
                counter += f64::from(sample.cpu);
                if time % interval == 0 {
                    cpu.push((time, counter));
                    memory.push((time, sample.memory.into()));
                }
            }
        }
        self.add(&format!("container_cpu_usage_seconds_total{{{labels}}}"), cpu);
        self.add(&format!("container_memory_working_set_bytes{{{labels}}}"), memory);
    }
}

/// Stopped when dropped.
pub struct Prometheus {
    pub address: String,
    process: Child,
    _folder: TempDir,
}

impl Prometheus {
    /// `web_config` is the content of `--web.config.file`.
    pub fn start(metrics: &Metrics, web_config: &str) -> Self {
        Self::start_on(Ipv4Addr::LOCALHOST, metrics, web_config)
    }

    pub fn start_on(address: Ipv4Addr, metrics: &Metrics, web_config: &str) -> Self {
        Self::configured(address, metrics, web_config, "")
    }

    /// `config` is the content of `--config.file`.
    #[allow(dead_code, reason = "only the tests that have a cluster have something to scrape")]
    pub fn scraping(config: &str) -> Self {
        Self::configured(Ipv4Addr::LOCALHOST, &Metrics::default(), "", config)
    }

    fn configured(address: Ipv4Addr, metrics: &Metrics, web_config: &str, config: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in
            [("metrics", &*format!("{}# EOF\n", metrics.0)), ("web.yml", web_config), ("main.yml", config)]
        {
            fs::write(folder.path().join(name), text).unwrap();
        }
        let command = |program, arguments: &str| {
            let mut command = Command::new(program);
            command.current_dir(&folder).args(arguments.split(' '));
            command
        };
        if !metrics.0.is_empty() {
            let load =
                command("promtool", "tsdb create-blocks-from openmetrics --max-block-duration=999h metrics data")
                    .output()
                    .expect("promtool is needed; run scripts/setup.sh");
            assert!(load.status.success(), "{}", String::from_utf8_lossy(&load.stderr));
        }
        let flags = "--config.file=main.yml --web.config.file=web.yml \
                     --storage.tsdb.path=data --storage.tsdb.retention.time=100y";
        let process =
            command("prometheus", &format!("{flags} --web.listen-address={address}:0")).stderr(Stdio::piped()).spawn();
        let process = process.expect("prometheus is needed; run scripts/setup.sh");
        let mut server = Self { address: String::new(), process, _folder: folder };
        server.wait_until_ready();
        server
    }

    /// Its log gives the port that it was given, and says when it is ready, in either order.
    fn wait_until_ready(&mut self) {
        let (sender, lines) = mpsc::channel();
        let log = BufReader::new(self.process.stderr.take().unwrap());
        std::thread::spawn(move || log.lines().map_while(Result::ok).for_each(|line| drop(sender.send(line))));
        let mut seen = String::new();
        while self.address.is_empty() || !seen.contains("Server is ready") {
            let line =
                lines.recv_timeout(START_DEADLINE).unwrap_or_else(|_| panic!("Prometheus did not start:\n{seen}"));
            if let Some((_, address)) = line.split_once(r#"msg="Listening on" address="#) {
                self.address = address.into();
            }
            writeln!(seen, "{line}").unwrap();
        }
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
