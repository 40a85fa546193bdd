//! The optimizer: collects, recommends, alerts, and answers its API.

mod metrics;
mod publish;
mod serve;
mod webhook;

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Instant;

use kube::Config;
use metrics::Counters;
use publish::Publisher;
use skerry_api::autoscaling::rules::Rule;
use skerry_api::autoscaling::{ContainerStatus, Policy};
use skerry_api::federatorai::settings::Settings;
use skerry_rightsize::{OomKill, Size, UnixTime};
use tokio::sync::Notify;
use webhook::Webhook;

use crate::Error;
use crate::cluster::{self, Cluster, Key, Workload};
use crate::collect::{Collector, Failures, Source};
use crate::history::{self, Ledger, Needs, Store};
use crate::kubelet::Kubelets;
use crate::prometheus::Server;
use crate::traffic::{self, Outlooks};

pub struct Optimizer {
    collector: Collector,
    publisher: Publisher,
    traffic_source: Option<Server>,
    state: Arc<State>,
}

impl Optimizer {
    /// Opens the history in `data`, and returns once it has listed the cluster.
    pub async fn start(config: Config, settings: Settings, data: &Path) -> Result<Self, Error> {
        let prometheus = settings.prometheus.clone().map(Server::new).transpose()?;
        let traffic_source = settings.prometheus.clone().map(Server::new).transpose()?;
        let webhook = settings.alert_webhook.as_deref().map(Webhook::start).transpose()?;
        let store = tokio::task::block_in_place(|| Store::open(data))?;
        let kubelets = Kubelets::new(config.clone(), settings.kubelet_insecure_tls);
        let state = Arc::new(State {
            cluster: Cluster::watch(config.try_into()?).await,
            store_id: store.id()?,
            ledger: Mutex::new(Ledger::new(store)),
            settings,
            failures: Mutex::default(),
            due: Arc::default(),
            counters: Counters::default(),
            traffic: Outlooks::default(),
        });
        let collector = Collector::new(state.clone(), kubelets, prometheus);
        Ok(Self { collector, publisher: Publisher::new(state.clone(), webhook), traffic_source, state })
    }

    /// What the HTTP API reads.
    pub fn view(&self) -> Arc<dyn skerry_view::rightsizing::Optimizer> {
        self.state.clone()
    }

    /// Returns only if a part has panicked.
    pub async fn run(self) -> Result<(), tokio::task::JoinError> {
        let traffic = tokio::spawn(traffic::run(self.state, self.traffic_source));
        tokio::try_join!(tokio::spawn(self.collector.run()), tokio::spawn(self.publisher.run()), traffic).map(drop)
    }
}

/// What the optimizer's parts share.
pub(crate) struct State {
    pub cluster: Cluster,
    pub settings: Settings,
    store_id: String,
    ledger: Mutex<Ledger>,
    failures: Mutex<Failures>,
    /// Asks for a round of recommending.
    pub due: Arc<Notify>,
    counters: Counters,
    pub traffic: Outlooks,
}

impl State {
    /// May wait for the disk, so it is for blocking contexts.
    pub fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn needs(&self, rule: Option<&Rule>) -> Needs {
        let policy = match rule.and_then(|rule| rule.policy).unwrap_or(self.settings.policy) {
            Policy::Balanced => skerry_rightsize::Policy::Balanced,
            Policy::Cautious => skerry_rightsize::Policy::Cautious,
        };
        let min_hours = self.settings.min_hours.unwrap_or(skerry_rightsize::Settings::default().min_hours);
        let load = rule.is_some_and(|rule| rule.replicas.is_some() && !rule.is_on_traffic());
        Needs { settings: skerry_rightsize::Settings { policy, min_hours }, load }
    }

    pub fn remembered_kill(&self, workload: &Key, container: &str) -> Option<OomKill> {
        let kill = self.remembered(workload, container, |status| status.last_kill.clone())?;
        Some(OomKill { time: crate::unix_time(kill.time.0), limit: kill.limit_bytes })
    }

    pub fn remembered_startup(&self, workload: &Key, container: &str) -> Option<(UnixTime, Size)> {
        let startup = self.remembered(workload, container, |status| status.startup.clone())?;
        Some((crate::unix_time(startup.time.0), crate::advice::size(startup.usage)))
    }

    fn remembered<T>(&self, workload: &Key, container: &str, part: fn(&ContainerStatus) -> Option<T>) -> Option<T> {
        let recommendation = self.cluster.recommendation(workload).filter(|it| cluster::is_ours(it))?;
        part(recommendation.status.as_ref()?.containers.iter().find(|it| it.name == container)?)
    }

    /// Takes all the sources that failed this round. Each keeps its first words, so that status does not churn.
    pub fn note_failures(&self, current: HashMap<Source, String>) {
        let mut failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let is_first_round = self.counters.rounds.load(Relaxed) == 0;
        self.counters.source_failures.fetch_add(current.len() as u64, Relaxed);
        failures.retain(|source, _| current.contains_key(source));
        for (source, message) in current {
            failures.entry(source).or_insert_with(|| {
                tracing::warn!("{message}");
                // A source that has never answered gets no grace: a restart must not make stale sizes look fresh.
                let long_ago = Instant::now().checked_sub(self.settings.stale_after).filter(|_| is_first_round);
                (long_ago.unwrap_or_else(Instant::now), message)
            });
        }
    }

    pub fn collected(&self, result: Result<(), history::Error>) {
        self.note_store(result);
        self.counters.rounds.fetch_add(1, Relaxed);
        self.due.notify_one();
    }

    fn note_store<T>(&self, result: Result<T, history::Error>) -> Option<T> {
        let failed = |error: &history::Error| {
            tracing::error!("{error}");
            self.counters.store_failures.fetch_add(1, Relaxed);
        };
        result.inspect_err(failed).ok()
    }

    /// Why the workload's use cannot be measured, if that is so for any of its pods.
    fn outage(&self, workload: &Workload) -> Option<String> {
        let failures = self.failures.lock().unwrap_or_else(PoisonError::into_inner);
        let lasting = |source: Source| {
            let (since, message) = failures.get(&source)?;
            (since.elapsed() >= self.settings.stale_after).then(|| message.clone())
        };
        let on_node = |node: &String| {
            let is_down = self.cluster.nodes.get(None, node).is_none_or(|node| !node.is_ready);
            lasting(Source::Kubelet(node.clone())).or_else(|| is_down.then(|| format!("the node {node} is not Ready")))
        };
        lasting(Source::Prometheus).or_else(|| workload.pods.iter().find_map(|pod| on_node(&pod.node)))
    }
}
