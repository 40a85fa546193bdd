//! Reads kubelets directly. Going through the API server would need `nodes/proxy`, which also allows exec.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use futures::{AsyncBufReadExt, AsyncReadExt, TryStreamExt};
use jiff::Timestamp;
use kube::api::ObjectMeta;
use kube::{Client, Config, ResourceExt};
use serde::Deserialize;
use serde_json::Value;
use skerry_reconcile::describe;

pub use crate::cluster::Node;

const TIMEOUT: Duration = Duration::from_secs(10);
const CONNECT_TIMEOUT: Duration = Duration::from_secs(3);
const MAX_ANSWER: u64 = 64 << 20;

/// Names the node, the cause and the remedy.
#[derive(Clone, Debug, thiserror::Error)]
#[error("cannot read the kubelet of {node}: {cause}")]
pub struct Error {
    node: String,
    cause: String,
}

/// What one container uses.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Usage {
    pub cpu: Option<Counter>,
    /// The working set, in bytes.
    pub memory: Option<f64>,
}

/// The CPU seconds used by a moment, which is in seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Counter {
    pub seconds: f64,
    pub at: f64,
}

/// By namespace, pod and container.
#[derive(Debug, Default)]
pub struct NodeUsage(HashMap<String, Usage>);

impl NodeUsage {
    pub fn of(&self, pod: &crate::cluster::Pod, container: &str) -> Option<Usage> {
        self.0
            .get(&format!("{}/{}/{container}", pod.metadata.namespace.as_ref()?, pod.metadata.name.as_ref()?))
            .copied()
    }

    fn read(&mut self, line: Line) -> Option<()> {
        let key = format!("{}/{}/{}", line.label("namespace")?, line.label("pod")?, line.label("container")?);
        match line.name {
            "container_cpu_usage_seconds_total" => {
                self.0.entry(key).or_default().cpu =
                    Some(Counter { seconds: line.value, at: line.milliseconds? / 1e3 });
            }
            "container_memory_working_set_bytes" => self.0.entry(key).or_default().memory = Some(line.value),
            _ => {}
        }
        Some(())
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Cgroup {
    pub periods: f64,
    pub throttled_periods: f64,
    /// In bytes, or 0 for none.
    pub memory_limit: f64,
    /// In bytes, with the page cache that the working set leaves out.
    pub memory_usage: f64,
}

/// By the id of a container or the UID of a pod. Paths hold those whether or not cAdvisor knows the runtime.
#[derive(Debug, Default)]
pub struct Cgroups(pub HashMap<String, Cgroup>);

impl Cgroups {
    /// What the kubelet holds against a lower memory limit, for each of the pod's containers that it has measured.
    ///
    /// It checks the pod's total too, so what is charged to the pod alone, as by an earlier run, counts for each.
    pub fn charged_memory(&self, pod: &crate::cluster::Pod) -> HashMap<String, u64> {
        let usage = |id: &Option<String>| Some(self.0.get(id.as_ref()?)?.memory_usage as u64).filter(|it| *it > 0);
        let own: Vec<_> = pod.containers.iter().filter_map(|it| Some((it.name.clone(), usage(&it.id)?))).collect();
        let rest = usage(&pod.metadata.uid).unwrap_or(0).saturating_sub(own.iter().map(|(_, bytes)| bytes).sum());
        own.into_iter().map(|(name, bytes)| (name, bytes.saturating_add(rest))).collect()
    }

    fn read(&mut self, line: Line) -> Option<()> {
        let field: fn(&mut Cgroup) -> &mut f64 = match line.name {
            "container_cpu_cfs_periods_total" => |cgroup| &mut cgroup.periods,
            "container_cpu_cfs_throttled_periods_total" => |cgroup| &mut cgroup.throttled_periods,
            "container_spec_memory_limit_bytes" => |cgroup| &mut cgroup.memory_limit,
            "container_memory_usage_bytes" => |cgroup| &mut cgroup.memory_usage,
            _ => return None,
        };
        let leaf = line.label("id")?.rsplit('/').next()?.trim_end_matches(".slice").trim_end_matches(".scope");
        let id = match leaf.rsplit_once("pod") {
            Some((_, uid)) if !uid.contains(':') => uid.replace('_', "-"),
            _ => leaf.rsplit(['-', ':']).next()?.to_owned(),
        };
        *field(self.0.entry(id).or_default()) = line.value;
        Some(())
    }
}

/// What a node and its pods use at present. Unlike [`NodeUsage`], it has rates, which the kubelet has worked out.
#[derive(Debug, Deserialize)]
pub struct Summary {
    pub node: Reading,
    #[serde(default)]
    pub pods: Option<Vec<PodSummary>>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PodSummary {
    pub pod_ref: ObjectMeta,
    #[serde(default)]
    pub containers: Option<Vec<Reading>>,
}

/// Of a node or a container. One that has just started lacks some of it.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Reading {
    pub name: String,
    pub cpu: CpuReading,
    pub memory: MemoryReading,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CpuReading {
    pub time: Option<Timestamp>,
    pub usage_nano_cores: Option<u64>,
}

#[derive(Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MemoryReading {
    pub working_set_bytes: Option<u64>,
}

pub struct Kubelets {
    /// The credentials and CA of the API server, which are the kubelets' too.
    config: Config,
    clients: Mutex<HashMap<SocketAddr, Client>>,
}

impl Kubelets {
    pub fn new(mut config: Config, insecure_tls: bool) -> Self {
        config.accept_invalid_certs |= insecure_tls;
        (config.connect_timeout, config.default_retry) = (Some(CONNECT_TIMEOUT), false);
        (config.tls_server_name, config.proxy_url) = (None, None);
        Self { config, clients: Mutex::default() }
    }

    pub async fn usage(&self, node: &Node) -> Result<NodeUsage, Error> {
        let mut usage = NodeUsage::default();
        self.get(node, "/metrics/resource", |text| Line::parse(text).and_then(|line| usage.read(line))).await?;
        Ok(usage)
    }

    pub async fn cgroups(&self, node: &Node) -> Result<Cgroups, Error> {
        let mut cgroups = Cgroups::default();
        self.get(node, "/metrics/cadvisor", |text| Line::parse(text).and_then(|line| cgroups.read(line))).await?;
        Ok(cgroups)
    }

    pub async fn has_static_cpu_policy(&self, node: &Node) -> Result<bool, Error> {
        Ok(self.get_json::<Value>(node, "/configz").await?["kubeletconfig"]["cpuManagerPolicy"] == "static")
    }

    pub async fn summary(&self, node: &Node) -> Result<Summary, Error> {
        self.get_json(node, "/stats/summary?only_cpu_and_memory=true").await
    }

    async fn get_json<T: serde::de::DeserializeOwned>(&self, node: &Node, path: &str) -> Result<T, Error> {
        let mut text = String::new();
        self.get(node, path, |line| text.push_str(line)).await?;
        serde_json::from_str(&text).map_err(|error| failure(node, error.to_string()))
    }

    async fn get<T>(&self, node: &Node, path: &str, mut each_line: impl FnMut(&str) -> T) -> Result<(), Error> {
        let read = async {
            let client = self.client(node.kubelet.ok_or("it has no internal address")?)?;
            let request = http::Request::get(path).body(vec![]).map_err(|error| describe(&error))?;
            let answer = client.request_stream(request).await.map_err(|error| explain(&error))?;
            let mut lines = pin!(answer.take(MAX_ANSWER).lines());
            while let Some(line) = lines.try_next().await.map_err(|error| describe(&error))? {
                each_line(&line);
            }
            Ok(())
        };
        let result = tokio::time::timeout(TIMEOUT, read).await.unwrap_or_else(|_| Err("it does not answer".to_owned()));
        result.map_err(|cause| failure(node, cause))
    }

    fn client(&self, address: SocketAddr) -> Result<Client, String> {
        let mut clients = self.clients.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(client) = clients.get(&address) {
            return Ok(client.clone());
        }
        let mut config = self.config.clone();
        config.cluster_url = format!("https://{address}").parse().map_err(|error| describe(&error))?;
        let client = Client::try_from(config).map_err(|error| describe(&error))?;
        Ok(clients.entry(address).or_insert(client).clone())
    }
}

fn failure(node: &Node, cause: String) -> Error {
    Error { node: node.name_any(), cause }
}

fn explain(error: &kube::Error) -> String {
    let root = std::iter::successors(Some(error as &dyn std::error::Error), |error| error.source()).last();
    match root.map_or_else(String::new, ToString::to_string) {
        cause if cause.contains("certificate") => {
            format!(
                "{cause}; have the cluster sign the kubelets' certificates, or set SKERRY_KUBELET_INSECURE_TLS=true"
            )
        }
        cause => cause,
    }
}

/// A sample in Prometheus's text format, whose labels of interest hold neither quotes nor commas.
#[derive(Clone, Copy)]
struct Line<'a> {
    name: &'a str,
    labels: &'a str,
    value: f64,
    milliseconds: Option<f64>,
}

impl<'a> Line<'a> {
    fn parse(text: &'a str) -> Option<Self> {
        let (name, rest) = text.split_once('{')?;
        let (labels, numbers) = rest.rsplit_once('}')?;
        let mut numbers = numbers.split_whitespace().map(|number| number.parse().ok().filter(|n: &f64| n.is_finite()));
        Some(Self { name, labels, value: numbers.next()??, milliseconds: numbers.next().flatten() })
    }

    fn label(self, name: &str) -> Option<&'a str> {
        self.labels.split(',').find_map(|pair| pair.strip_prefix(name)?.strip_prefix("=\"")?.strip_suffix('"'))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_samples_of_containers_count_as_usage() {
        let text = r#"# HELP container_cpu_usage_seconds_total [STABLE] Cumulative {cpu} time
container_cpu_usage_seconds_total{container="app",namespace="shop",pod="web-1"} 1.5 1700000000500
container_memory_working_set_bytes{container="app",namespace="shop",pod="web-1"} 1.2288e+07 1700000000500
container_memory_working_set_bytes{container="bad",namespace="shop",pod="web-1"} NaN 1700000000500
pod_memory_working_set_bytes{namespace="shop",pod="web-1"} 9e+09 1700000000500"#;
        let mut usage = NodeUsage::default();
        text.lines().filter_map(Line::parse).for_each(|line| _ = usage.read(line));
        let cpu = Some(Counter { seconds: 1.5, at: 1_700_000_000.5 });
        assert_eq!(usage.0, HashMap::from([("shop/web-1/app".into(), Usage { cpu, memory: Some(12_288_000.0) })]));
    }

    #[test]
    fn cgroups_are_found_under_either_driver() {
        for (path, id) in [
            ("/kubepods.slice/kubepods-pod12_ab.slice/cri-containerd-f00d.scope", "f00d"),
            ("/kubepods.slice/kubepods-burstable.slice/kubepods-burstable-pod12_ab.slice", "12-ab"),
            ("/system.slice/containerd.service/kubepods-pod12_ab.slice:cri-containerd:f00d", "f00d"),
            ("/kubepods/burstable/pod12-ab/f00d", "f00d"),
            ("/kubepods/pod12-ab", "12-ab"),
        ] {
            let mut cgroups = Cgroups::default();
            cgroups.read(Line::parse(&format!(r#"container_spec_memory_limit_bytes{{id="{path}"}} 8"#)).unwrap());
            assert_eq!(cgroups.0[id].memory_limit, 8.0, "{path}");
        }
    }

    skerry_testing::fuzz!(
        metrics,
        2000,
        [
            r#"container_cpu_usage_seconds_total{container="app",namespace="shop",pod="web-1"} 1.5 1700000000500"#,
            r#"container_spec_memory_limit_bytes{id="/kubepods.slice/kubepods-pod12_ab.slice/cri-containerd-f00d.scope"} 8"#,
        ],
        |text: &str| {
            let (Some(line), mut usage) = (Line::parse(text), NodeUsage::default()) else { return };
            _ = (usage.read(line), Cgroups::default().read(line));
            assert!(
                usage
                    .0
                    .values()
                    .filter_map(|usage| usage.cpu.as_ref())
                    .all(|cpu| cpu.seconds.is_finite() && cpu.at.is_finite())
            );
        }
    );
}
