//! What clusters go through, as a real Prometheus holds it with kube-state-metrics' series.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::ops::Range;
use std::process::Output;
use std::sync::LazyLock;

use serde_json::{Value, json};
use skerry_rightsize::example::START;
use skerry_rightsize::{DAY, HOUR, Sample};

use super::server::{Metrics, Prometheus};
use super::{assert_fails, json, skerry, stdout};

const END: u32 = START + 14 * DAY;
const RECENT: u32 = END - 2 * DAY;
const MIB: f64 = 1_048_576.0;

/// Cores and mebibytes. Zero is unset.
type Amounts = (f64, f64);
const UNSET: Amounts = (0.0, 0.0);

/// A pod that kube-state-metrics lists during `life`.
struct Pod<'a> {
    metrics: &'a mut Metrics,
    labels: String,
    life: Range<u32>,
}

impl<'a> Pod<'a> {
    /// Through a ReplicaSet or a Job where its owner's kind has one.
    fn new(metrics: &'a mut Metrics, name: &str, [kind, owner]: [&str; 2], life: Range<u32>) -> Self {
        let mut pod = Self { metrics, labels: format!(r#"namespace="lab",pod="{name}""#), life };
        let between = match kind {
            "Deployment" | "Rollout" => Some(("ReplicaSet", "replicaset_owner", "replicaset")),
            "CronJob" => Some(("Job", "job_owner", "job_name")),
            _ => None,
        };
        let owned_by = |kind, name| format!(r#"owner_kind="{kind}",owner_name="{name}""#);
        if let Some((_, metric, label)) = between {
            let series = format!(r#"kube_{metric}{{namespace="lab",{label}="{name}",{}}}"#, owned_by(kind, owner));
            pod.metrics.add(&series, [(pod.life.start, 1.0)]);
        }
        pod.state("owner", &between.map_or(owned_by(kind, owner), |(kind, ..)| owned_by(kind, name)), |_| 1.0);
        pod
    }

    fn state(&mut self, metric: &str, labels: &str, value: impl Fn(u32) -> f64) -> &mut Self {
        let times = (self.life.start..=self.life.end).step_by(300);
        self.metrics.add(&format!("kube_pod_{metric}{{{},{labels}}}", self.labels), times.map(|it| (it, value(it))));
        self
    }

    fn container(&mut self, name: &str, requests: Amounts, limits: Amounts) -> &mut Self {
        for (side, (cpu, memory)) in [("requests", requests), ("limits", limits)] {
            for (resource, value) in [("cpu", cpu), ("memory", memory * MIB)].into_iter().filter(|it| it.1 > 0.0) {
                let labels = format!(r#"container="{name}",resource="{resource}""#);
                self.state(&format!("container_resource_{side}"), &labels, |_| value);
            }
        }
        self
    }

    fn uses(&mut self, container: &str, usage: impl Fn(u32) -> Amounts) -> &mut Self {
        let sample = |time| Sample { time, cpu: usage(time).0 as f32, memory: (usage(time).1 * MIB) as f32 };
        let samples: Vec<_> = self.life.clone().step_by(300).map(sample).collect();
        self.metrics.scrape(&format!(r#"{},container="{container}""#, self.labels), &samples, 300, usize::MAX);
        self
    }

    fn app(&mut self, requests: Amounts, limits: Amounts, usage: Amounts) -> &mut Self {
        self.container("app", requests, limits).uses("app", |_| usage)
    }
}

fn troubled_containers(metrics: &mut Metrics) {
    const KILLED: &str = r#"container="app",reason="OOMKilled""#;
    let cut = END - 6 * HOUR;
    Pod::new(metrics, "cut-a", ["Deployment", "cut"], RECENT..END).app((0.2, 512.0), (0.0, 1024.0), (0.1, 180.0));
    Pod::new(metrics, "cut-b", ["Deployment", "cut"], cut..END)
        .container("app", (0.2, 256.0), (0.0, 256.0))
        .state("container_status_last_terminated_reason", KILLED, |_| 1.0)
        .state("container_status_restarts_total", r#"container="app""#, |time| f64::from((time - cut) / 300));
    let mut unlimited = Pod::new(metrics, "unlimited-0", ["StatefulSet", "unlimited"], RECENT..END);
    unlimited.app((0.2, 100.0), UNSET, (0.1, 800.0)).life = cut..END;
    unlimited.state("container_status_last_terminated_reason", KILLED, |_| 1.0);

    for (name, has_phase) in [("evicted", true), ("unphased", false)] {
        let mut old = Pod::new(metrics, &format!("{name}-a"), ["Deployment", name], RECENT..END);
        old.container("app", (4.0, 8192.0), UNSET);
        if has_phase {
            old.state("status_phase", r#"phase="Failed""#, |_| 1.0)
                .state("status_phase", r#"phase="Running""#, |_| 0.0);
        }
        Pod::new(metrics, &format!("{name}-b"), ["Deployment", name], RECENT..END).app(
            (0.25, 512.0),
            UNSET,
            (0.1, 200.0),
        );
    }
    Pod::new(metrics, "zero-a", ["Deployment", "zero"], RECENT..END - 3 * HOUR).app(
        (0.1, 256.0),
        (0.5, 512.0),
        (0.498, 510.0),
    );

    Pod::new(metrics, "meshed-a", ["Deployment", "meshed"], RECENT - DAY..END - DAY)
        .app((1.0, 512.0), UNSET, (0.1, 200.0))
        .container("log", (0.1, 64.0), UNSET)
        .uses("log", |_| (0.01, 20.0));
    Pod::new(metrics, "meshed-b", ["Deployment", "meshed"], END - DAY..END).app((1.0, 512.0), UNSET, (0.1, 200.0));

    Pod::new(metrics, "deleted-a", ["Deployment", "deleted"], RECENT..END - HOUR).app(
        (1.0, 512.0),
        UNSET,
        (0.1, 200.0),
    );
    metrics.add(r#"kube_deployment_created{namespace="lab",deployment="deleted"}"#, [(RECENT, 1.0), (END - HOUR, 1.0)]);
}

fn uncommon_workloads(metrics: &mut Metrics) {
    Pod::new(metrics, "db-0", ["StatefulSet", "db"], RECENT..END).app((2.0, 4096.0), (2.0, 4096.0), (0.3, 1000.0));
    Pod::new(metrics, "canary-a", ["Rollout", "canary"], RECENT..END).app((1.0, 512.0), UNSET, (0.1, 200.0));
    Pod::new(metrics, "pg-1", ["Cluster", "pg"], RECENT..END).app((1.0, 512.0), UNSET, (0.1, 200.0));
    for night in (START + 2 * HOUR..END).step_by(DAY as usize) {
        Pod::new(metrics, &format!("nightly-{night}"), ["CronJob", "nightly"], night..night + 1200).app(
            (2.0, 2048.0),
            UNSET,
            (1.0, 800.0),
        );
        // Two minutes of one core, scraped every half minute.
        let brief = Pod::new(metrics, &format!("brief-{night}"), ["CronJob", "brief"], night..night + 300).labels;
        let scrapes = || (30..=120).step_by(30).map(|second| (night + second, f64::from(second)));
        metrics.add(&format!(r#"container_cpu_usage_seconds_total{{{brief},container="app"}}"#), scrapes());
        let memory = scrapes().map(|(time, _)| (time, 800.0 * MIB));
        metrics.add(&format!(r#"container_memory_working_set_bytes{{{brief},container="app"}}"#), memory);
    }
    let start = END - 10 * DAY;
    Pod::new(metrics, "jvm-a", ["Deployment", "jvm"], start - DAY..start + 600).app((1.0, 2048.0), UNSET, (0.1, 450.0));
    Pod::new(metrics, "jvm-b", ["Deployment", "jvm"], start..END)
        .container("app", (1.0, 2048.0), UNSET)
        .uses("app", |time| if time < start + 600 { (2.0, 1200.0) } else { (0.1, 450.0) });
}

fn recommend(server: &Prometheus, more: &str) -> Output {
    skerry(".", &format!("recommend --prometheus http://{} --at 2025-01-20T00:00:00Z {more}", server.address))
}

/// The report and the script of one cluster that has been through it all.
static LAB: LazyLock<(Value, String)> = LazyLock::new(|| {
    let mut metrics = Metrics::default();
    troubled_containers(&mut metrics);
    uncommon_workloads(&mut metrics);
    let server = Prometheus::start(&metrics, "");
    (json(recommend(&server, "-o json")), stdout(recommend(&server, "-o patches")))
});

fn rows(workload: &str) -> Vec<&'static Value> {
    LAB.0["containers"].as_array().unwrap().iter().filter(|row| row["workload"] == workload).collect()
}

#[track_caller]
fn row(workload: &str) -> &'static Value {
    let [row] = rows(workload)[..] else { panic!("{workload} has not exactly one row: {:?}", rows(workload)) };
    row
}

fn mebibytes(workload: &str) -> f64 {
    row(workload)["recommended"]["memory"].as_f64().unwrap_or_else(|| panic!("{}", row(workload))) / MIB
}

/// What the script gives the workload's only container.
#[track_caller]
fn patched(workload: &str) -> Value {
    let line = LAB.1.lines().find(|line| line.starts_with("kubectl patch") && line.contains(&format!(" {workload} ")));
    let patch: Value = serde_json::from_str(line.expect(&LAB.1).split('\'').nth(1).unwrap()).unwrap();
    let [container] = &patch["spec"]["template"]["spec"]["containers"].as_array().unwrap()[..] else {
        panic!("{patch}")
    };
    container["resources"].clone()
}

#[test]
fn a_kill_counts_though_cadvisor_never_saw_the_pod_or_it_had_no_limit() {
    assert_eq!((mebibytes("cut"), mebibytes("unlimited")), (356.0, 1000.0));
    assert!(row("cut")["reason"].as_str().unwrap().contains("killed at its 256Mi limit on 2025-01-19"));
    assert!(row("unlimited")["reason"].as_str().unwrap().contains("killed for want of memory at 800Mi"));
    assert_eq!(patched("cut")["limits"], json!({"memory": "356Mi"}));
}

#[test]
fn a_pod_that_has_ended_does_not_give_the_present_size() {
    for workload in ["evicted", "unphased"] {
        assert_eq!(row(workload)["present"]["requests"], json!({"cpu": 0.25, "memory": 512 << 20}));
    }
}

#[test]
fn a_workload_scaled_to_zero_keeps_its_limits_above_its_requests_and_its_place_in_the_totals() {
    let resources: skerry_api::amounts::Allocation = serde_json::from_value(patched("zero")).unwrap();
    assert!(resources.limits.cpu > resources.requests.cpu && resources.limits.memory >= resources.requests.memory);
    let cost = |part: &str| row("zero")["monthlyCost"][part].as_f64().unwrap();
    assert!((cost("present") - cost("recommended") - cost("saving")).abs() < 1e-9);
}

#[test]
fn a_removed_sidecar_and_a_deleted_workload_are_left_out() {
    assert_eq!(row("meshed")["container"], "app");
    assert!(patched("meshed").is_object() && rows("deleted").is_empty());
}

#[test]
fn a_guaranteed_pod_stays_so_with_room_above_its_peak() {
    assert_eq!(patched("db")["limits"], patched("db")["requests"]);
    assert!((1200.0..2000.0).contains(&mebibytes("db")));
}

#[test]
fn a_cron_job_is_sized_from_its_runs_however_short() {
    for workload in ["nightly", "brief"] {
        assert_eq!(row(workload)["recommended"], json!({"cpu": 1.05, "memory": 840 << 20}), "{workload}");
    }
    assert_eq!(row("nightly")["present"]["requests"]["cpu"], 2.0);
}

#[test]
fn a_start_up_ten_days_ago_is_still_covered() {
    assert!(mebibytes("jvm") >= 1200.0 && row("jvm")["recommended"]["cpu"].as_f64() >= Some(2.0), "{}", row("jvm"));
}

#[test]
fn a_rollout_is_patched_and_an_operators_kind_is_named() {
    assert_eq!([&row("canary")["kind"], &row("pg")["kind"]], ["Rollout", "Cluster"]);
    assert!(patched("canary")["requests"].is_object() && LAB.1.contains("kubectl patch rollout canary "));
    assert!(
        LAB.1.contains("from the Cluster pg, so set the size there") && !LAB.1.contains("--live looks"),
        "{}",
        LAB.1
    );
}

#[test]
fn several_clusters_are_refused_by_their_label_and_replicas_of_one_are_not() {
    let mut metrics = Metrics::default();
    let samples = Vec::from_iter((END - HOUR..END).step_by(300).map(|time| Sample { time, cpu: 0.1, memory: 1e8 }));
    for (namespace, label) in [("a", "cluster"), ("b", "fleet"), ("c", "prometheus_replica")] {
        for value in ["dev", "prod"] {
            let labels = format!(r#"namespace="{namespace}",pod="web-0",{label}="{value}""#);
            metrics.scrape(&format!(r#"{labels},container="app",pool="{value}""#), &samples, 300, usize::MAX);
            metrics.add(&format!("kube_pod_owner{{{labels}}}"), [(END, 1.0)]);
        }
    }
    let server = Prometheus::start(&metrics, "");
    assert_fails(recommend(&server, "-n a"), 1, r#"the label cluster has the values {"dev", "prod"}"#);
    assert_fails(recommend(&server, "-n b"), 1, "--label fleet=VALUE");
    stdout(recommend(&server, "-n a --label cluster=dev"));
    stdout(recommend(&server, "-n c"));
}

/// A listener stands in for a Thanos Querier that has lost a store, and is set to warn of it whatever it is asked.
#[test]
fn a_partial_answer_is_refused() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let querier = std::thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let head: Vec<_> =
            BufReader::new(&stream).lines().map(Result::unwrap).take_while(|it| !it.is_empty()).collect();
        let body = json!({"status": "success", "data": [], "warnings": ["PromQL info: fine", "store-1 is down"]});
        write!(stream, "HTTP/1.1 200 OK\r\nconnection: close\r\n\r\n{body}").unwrap();
        head
    });
    let refusal = "gave only part of an answer, from which sizes would be too small: store-1 is down";
    assert_fails(skerry(".", &format!("recommend --prometheus http://{address}")), 1, refusal);
    assert!(querier.join().unwrap()[0].contains("partial_response=false"));
}
