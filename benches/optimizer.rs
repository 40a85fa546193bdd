//! The optimizer's peak memory with 14 days of history for 10,000 containers, beside its memory with none.
//!
//! The optimizer and the API server are real. The pods are only objects, and a stand-in serves their kubelet's metrics.
//! History goes in through the API, as the preloader sends it. `SKERRY_BENCH_BINARY` names another build to measure,
//! and `SKERRY_BENCH_WORKLOADS` and `SKERRY_BENCH_DAYS` make the run smaller.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use kube::config::Kubeconfig;
use kube::{Client, Config};
use serde_json::{Value, json};
use skerry_provision::pki::{Ca, Request};
use skerry_rightsize::example::{START, Shape};
use tempfile::TempDir;
use tokio::net::TcpListener;

const LIMIT_MIB: f64 = 256.0;
const CONTAINERS: [&str; 2] = ["app", "proxy"];
const CONTAINERS_PER_IMPORT: usize = 20;
const PATIENCE: Duration = Duration::from_secs(3600);

#[tokio::main]
async fn main() -> Result<()> {
    skerry_provision::tls::install_provider();
    let setting = |name, default| std::env::var(name).map_or(Ok(default), |text| text.parse::<u32>());
    let (workloads, days) = (setting("SKERRY_BENCH_WORKLOADS", 5000)?, setting("SKERRY_BENCH_DAYS", 14)?);
    let bench = Bench::start().await?;
    let empty = bench.optimizer()?.peak_once(&bench, 0).await?;

    bench.add_workloads(workloads).await?;
    let (optimizer, started) = (bench.optimizer()?, Instant::now());
    optimizer.wait_for(&bench, "collections_total", 1).await?;
    let samples = optimizer.import(&bench, workloads, days).await?;
    let loaded = optimizer.peak_once(&bench, workloads).await?;
    let (load_time, started) = (started.elapsed(), Instant::now());
    let restarted = bench.optimizer()?.peak_once(&bench, workloads).await?;

    let on_disk = fs::metadata(bench.folder.path().join("history.sqlite"))?.len() >> 20;
    println!("{} containers, {samples} samples, {on_disk} MiB on disk", workloads as usize * CONTAINERS.len());
    for (name, peak, time) in [("preloading", loaded, load_time), ("after a restart", restarted, started.elapsed())] {
        let ratio = peak / empty;
        println!("{name:<16} peak {peak:4.0} MiB, {ratio:.1} times the {empty:.0} MiB of an empty cluster; {time:.0?}");
    }
    ensure!(loaded.max(restarted) < LIMIT_MIB, "that is over {LIMIT_MIB} MiB");
    Ok(())
}

/// An embedded management cluster with one node, which is stopped when this is dropped.
struct Bench {
    folder: TempDir,
    client: Client,
    token: String,
}

fn skerry(folder: &TempDir) -> Command {
    let binary = std::env::var_os("SKERRY_BENCH_BINARY").map_or(env!("CARGO_BIN_EXE_skerry").into(), PathBuf::from);
    let mut command = Command::new(binary);
    command.env("SKERRY_HOME", folder.path().join("home")).stdout(Stdio::null());
    command
}

impl Bench {
    async fn start() -> Result<Self> {
        let folder = tempfile::tempdir_in("/var/tmp")?;
        ensure!(skerry(&folder).arg("up").status()?.success(), "cannot start the management cluster");
        let kubeconfig = Kubeconfig::read_from(folder.path().join("home/kubeconfig"))?;
        let client = Config::from_custom_kubeconfig(kubeconfig, &Default::default()).await?.try_into()?;
        let mut bench = Self { folder, client, token: String::new() };
        let (accounts, metadata) = ("/api/v1/namespaces/default/serviceaccounts", json!({"name": "bench"}));
        bench.send("POST", accounts, json!({"metadata": metadata})).await?;
        let subjects = json!([{"kind": "ServiceAccount", "name": "bench", "namespace": "default"}]);
        let binding = json!({"metadata": metadata, "subjects": subjects, "roleRef": {"kind": "ClusterRole", "name": "cluster-admin"}});
        bench.send("POST", "/apis/rbac.authorization.k8s.io/v1/clusterrolebindings", binding).await?;
        let answer = bench
            .send("POST", &format!("{accounts}/bench/token"), json!({"spec": {"expirationSeconds": 86_400}}))
            .await?;
        bench.token = answer["status"]["token"].as_str().context("no token")?.into();
        Ok(bench)
    }

    async fn send(&self, method: &str, path: &str, body: Value) -> Result<Value> {
        let kind = if method == "PATCH" { "application/merge-patch+json" } else { "application/json" };
        let request = axum::http::Request::builder().method(method).uri(path).header("content-type", kind);
        Ok(self.client.request(request.body(body.to_string().into_bytes())?).await?)
    }

    /// StatefulSets, since their pods need no ReplicaSet between.
    async fn add_workloads(&self, count: u32) -> Result<()> {
        let node = json!({
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": self.serve_kubelet(count).await?}},
            "conditions": [{"type": "Ready", "status": "True"}],
        });
        self.send("POST", "/api/v1/nodes", json!({"metadata": {"name": "node"}, "status": node})).await?;
        let resources = json!({"requests": {"cpu": "1", "memory": "1Gi"}, "limits": {"memory": "2Gi"}});
        let containers = CONTAINERS.map(|name| json!({"name": name, "image": "none", "resources": resources}));
        let spec = &json!({"nodeName": "node", "serviceAccountName": "bench", "containers": containers});
        let status = |name| json!({"name": name, "ready": true, "containerID": format!("containerd://{:064}", 0), "state": {"running": {}}});
        let status = &json!({"status": {"phase": "Running", "containerStatuses": CONTAINERS.map(status)}});
        let add = |index| async move {
            let (name, pods) = (format!("workload-{index}"), "/api/v1/namespaces/default/pods");
            let labels = json!({"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "bench"});
            let template = json!({"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}});
            let set = json!({"metadata": {"name": name, "labels": labels}, "spec": template});
            let uid = self.send("POST", "/apis/apps/v1/namespaces/default/statefulsets", set).await?["metadata"]["uid"]
                .take();
            let owner =
                json!({"apiVersion": "apps/v1", "kind": "StatefulSet", "name": name, "uid": uid, "controller": true});
            let metadata = json!({"name": format!("{name}-0"), "labels": labels, "ownerReferences": [owner]});
            self.send("POST", pods, json!({"metadata": metadata, "spec": spec})).await?;
            self.send("PATCH", &format!("{pods}/{name}-0/status"), status.clone()).await.map(drop)
        };
        stream::iter(0..count).map(Ok).try_for_each_concurrent(16, add).await
    }

    /// Returns its port.
    async fn serve_kubelet(&self, workloads: u32) -> Result<u16> {
        let identity = Ca::generate("bench")?.issue(&Request::server("kubelet", ["127.0.0.1"]))?;
        fs::write(self.folder.path().join("tls.crt"), identity.certificate)?;
        fs::write(self.folder.path().join("tls.key"), identity.key)?;
        let metrics = move || async move {
            let now = jiff::Timestamp::now().as_millisecond();
            let lines = containers(workloads).map(|(workload, container)| {
                let labels = format!(r#"{{container="{container}",namespace="default",pod="{workload}-0"}}"#);
                let cpu = format!("container_cpu_usage_seconds_total{labels} {} {now}", now as f64 / 4000.0);
                format!("{cpu}\ncontainer_memory_working_set_bytes{labels} 2e8 {now}\n")
            });
            lines.collect::<String>()
        };
        let (listener, tls) = (TcpListener::bind("127.0.0.1:0").await?, skerry_web::tls_acceptor(self.folder.path())?);
        let port = listener.local_addr()?.port();
        tokio::spawn(skerry_web::serve(listener, Some(tls), axum::Router::new().fallback(metrics)));
        Ok(port)
    }

    fn optimizer(&self) -> Result<Optimizer> {
        let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?;
        let mut command = skerry(&self.folder);
        command.args(["optimizer", "serve", &format!("--listen={address}"), "--data"]).arg(self.folder.path());
        command.envs([("SKERRY_KUBELET_INSECURE_TLS", "true"), ("SKERRY_INTERVAL", "20s")]);
        // As in its image.
        command.envs(skerry_provision::image::ONE_HEAP.split_once('='));
        let http = reqwest::Client::builder().no_proxy().build()?;
        Ok(Optimizer { process: command.spawn()?, url: format!("http://{address}"), http })
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let _ = skerry(&self.folder).args(["down", "--purge"]).status();
    }
}

fn containers(workloads: u32) -> impl Iterator<Item = (String, &'static str)> {
    (0..workloads).flat_map(|index| CONTAINERS.map(|container| (format!("workload-{index}"), container)))
}

struct Optimizer {
    process: Child,
    url: String,
    http: reqwest::Client,
}

impl Optimizer {
    /// Returns how many samples were stored.
    async fn import(&self, bench: &Bench, workloads: u32, days: u32) -> Result<u64> {
        let (span, now) = (days * 86_400, u32::try_from(jiff::Timestamp::now().as_second())?);
        let samples = Shape::Daytime.samples(0.25, 200.0, 1).take_while(|sample| sample.time < START + span);
        let samples = samples.map(|it| {
            format!(r#"{{"time":{},"cpu":{},"memory":{}}}"#, it.time - START + now - span, it.cpu, it.memory)
        });
        let (samples, mut added) = (samples.collect::<Vec<_>>().join(","), 0);
        let entry = |(workload, name): &_| {
            format!(r#"{{"path":"default/statefulset/{workload}/{name}","samples":[{samples}]}}"#)
        };
        for batch in containers(workloads).collect::<Vec<_>>().chunks(CONTAINERS_PER_IMPORT) {
            let body = format!(
                r#"{{"source":"generated","containers":[{}]}}"#,
                batch.iter().map(entry).collect::<Vec<_>>().join(",")
            );
            let request = self.http.post(format!("{}/api/v1/history", self.url)).bearer_auth(&bench.token).body(body);
            added += request.send().await?.error_for_status()?.json::<Value>().await?["added"]
                .as_u64()
                .context("no count")?;
        }
        Ok(added)
    }

    /// Waits until a metric reaches `least`, and returns it.
    async fn wait_for(&self, bench: &Bench, metric: &str, least: u32) -> Result<u32> {
        let (started, name) = (Instant::now(), format!("skerry_optimizer_{metric} "));
        loop {
            if let Ok(answer) = self.http.get(format!("{}/metrics", self.url)).bearer_auth(&bench.token).send().await {
                let value = answer.text().await?.lines().find_map(|line| line.strip_prefix(&name)?.parse().ok());
                if let Some(value) = value.filter(|value| *value >= least) {
                    return Ok(value);
                }
            }
            ensure!(started.elapsed() < PATIENCE, "{metric} did not reach {least}");
            tokio::time::sleep(Duration::from_secs(2)).await;
        }
    }

    /// Its peak resident memory in MiB, once every workload has a size and it has collected twice more.
    async fn peak_once(self, bench: &Bench, workloads: u32) -> Result<f64> {
        self.wait_for(bench, r#"recommendations{state="Ready"}"#, workloads).await?;
        let rounds = self.wait_for(bench, "collections_total", 1).await?;
        self.wait_for(bench, "collections_total", rounds + 2).await?;
        let status = fs::read_to_string(format!("/proc/{}/status", self.process.id()))?;
        let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).context("no VmHWM")?;
        Ok(peak.trim_end_matches("kB").trim().parse::<f64>()? / 1024.0)
    }
}

impl Drop for Optimizer {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
