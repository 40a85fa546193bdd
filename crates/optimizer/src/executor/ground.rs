//! Finds out what the cluster and its kubelets allow.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::LimitRange;
use kube::Client;
use skerry_reconcile::Cache;

use super::plan::{Ground, KubeletFacts};
use super::ranges::Ranges;
use crate::cluster::{Node, Pod, minor_version};
use crate::kubelet::{self, Cgroups, Kubelets, NodeUsage};

/// The first release in which a memory limit can be lowered without a restart.
const LOWERS_MEMORY_LIMITS: u32 = 34;
/// A kubelet measures about this often, so asking sooner would tell nothing new.
const ANSWER_LASTS: Duration = Duration::from_secs(10);

struct Answer {
    at: Instant,
    has_static_cpu_policy: Result<bool, kubelet::Error>,
    usage: Result<NodeUsage, kubelet::Error>,
    cgroups: Result<Cgroups, kubelet::Error>,
}

pub struct Surveyor {
    kubelets: Kubelets,
    limit_ranges: Cache<LimitRange>,
    can_resize: bool,
    server_version: Option<u32>,
    answers: HashMap<String, Answer>,
    answer_lasts: Duration,
}

impl Surveyor {
    pub async fn start(client: &Client, kubelets: Kubelets, interval: Duration) -> kube::Result<Self> {
        let (limit_ranges, answer_lasts) = (Cache::start(client).await, interval.min(ANSWER_LASTS));
        let mut surveyor = Self {
            kubelets,
            limit_ranges,
            can_resize: false,
            server_version: None,
            answers: HashMap::new(),
            answer_lasts,
        };
        surveyor.ask_server().await?;
        Ok(surveyor)
    }

    /// Worth repeating, since a cluster is upgraded under its pods.
    pub async fn ask_server(&mut self) -> kube::Result<()> {
        let client = self.limit_ranges.client();
        self.can_resize =
            client.list_core_api_resources("v1").await?.resources.iter().any(|it| it.name == "pods/resize");
        self.server_version = minor_version(&client.apiserver_version().await?.git_version);
        Ok(())
    }

    pub fn ground(&self, namespace: &str, node: Option<&Node>) -> Ground {
        let version = self.server_version.min(node.and_then(|node| node.minor_version));
        Ground {
            ranges: Ranges::of(&self.limit_ranges.filter(|it| it.metadata.namespace.as_deref() == Some(namespace))),
            can_resize: self.can_resize,
            can_lower_memory_limit: version >= Some(LOWERS_MEMORY_LIMITS),
            kubelet: None,
        }
    }

    pub async fn ask_kubelet(&mut self, node: Arc<Node>, pod: &Pod) -> KubeletFacts {
        self.answers.retain(|_, answer| answer.at.elapsed() < self.answer_lasts);
        if !self.answers.contains_key(&pod.node) {
            let (has_static_cpu_policy, usage, cgroups) = tokio::join!(
                self.kubelets.has_static_cpu_policy(&node),
                self.kubelets.usage(&node),
                self.kubelets.cgroups(&node)
            );
            self.answers.insert(pod.node.clone(), Answer { at: Instant::now(), has_static_cpu_policy, usage, cgroups });
        }
        let Answer { has_static_cpu_policy, usage, cgroups, .. } = &self.answers[&pod.node];
        let memory = |usage: &NodeUsage| {
            pod.containers
                .iter()
                .filter_map(|it| Some((it.name.clone(), usage.of(pod, &it.name)?.memory? as u64)))
                .collect()
        };
        KubeletFacts {
            has_static_cpu_policy: has_static_cpu_policy.clone().map_err(|error| error.to_string()),
            memory: usage.as_ref().map(memory).map_err(ToString::to_string),
            charged_memory: cgroups.as_ref().map(|it| it.charged_memory(pod)).map_err(ToString::to_string),
        }
    }
}
