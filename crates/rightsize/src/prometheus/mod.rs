//! Usage history from Prometheus, or anything that serves its query API.
//!
//! No query covers more than one namespace, and none that reads samples covers more than a day of fifty pods, so a
//! large cluster costs the server many small queries and never one that exhausts its memory.

mod autoscalers;
mod client;
mod clusters;
mod owners;
mod state;
pub mod traffic;
mod usage;

use std::collections::BTreeSet;

pub use self::client::{Auth, Client, Connection};
use self::{
    client::{Labels, Points},
    owners::Owners,
    usage::Usage,
};
use crate::{
    Series, UnixTime,
    history::{DAY, STEP, timestamp},
};

const CPU: &str = "container_cpu_usage_seconds_total";
const MEMORY: &str = "container_memory_working_set_bytes";
/// cAdvisor also reports each pod's total, without a container, and its sandbox, as `POD`.
const REAL_CONTAINERS: &str = r#"container!="",container!="POD",pod!="""#;
const PODS_PER_QUERY: usize = 50;

/// Why there is no history. Each message names the server.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}")]
    Connection(String),
    #[error("Prometheus at {server} is unreachable: {cause}")]
    Unreachable { server: String, cause: String },
    #[error("Prometheus at {server} refused us with {status}; check the token, password or tenant header")]
    Refused { server: String, status: reqwest::StatusCode },
    #[error("Prometheus at {server} failed a query: {message}")]
    Failed { server: String, message: String },
    #[error("Prometheus at {server} gave only part of an answer, from which sizes would be too small: {warning}")]
    Partial { server: String, warning: String },
    #[error(
        "Prometheus at {server} holds several clusters, as the label {label} has the values {values:?}; choose one \
         with --label {label}=VALUE, or in an AlamedaService with SKERRY_PROMETHEUS_LABELS"
    )]
    Clusters { server: String, label: String, values: BTreeSet<String> },
    #[error("{server} answered {status}, but not as Prometheus does; check the address and its path")]
    NotPrometheus { server: String, status: reqwest::StatusCode },
    #[error(
        "Prometheus at {server} is empty: it has no {metric}{within} from {start} to {end}; \
         check that it scrapes the kubelets' /metrics/cadvisor"
    )]
    Empty { server: String, metric: &'static str, within: String, start: jiff::Timestamp, end: jiff::Timestamp },
}

/// Which history to fetch.
#[derive(Clone, Debug, Default)]
pub struct Query {
    pub start: UnixTime,
    pub end: UnixTime,
    /// All, if empty.
    pub namespaces: Vec<String>,
    /// Labels that every series must have, such as the cluster's on a server that holds several.
    pub labels: Vec<(String, String)>,
}

/// From `start` to `end`, both on five-minute boundaries.
#[derive(Clone, Copy, Debug)]
struct Window {
    start: UnixTime,
    end: UnixTime,
}

/// One namespace of one server.
struct Scope<'a> {
    client: &'a Client,
    namespace: &'a str,
    /// PromQL label matchers for it.
    matchers: String,
}

/// Fetches each container's history, with its pods grouped into workloads. Calls `progress` with each namespace.
pub async fn fetch(client: &Client, query: &Query, mut progress: impl FnMut(&str)) -> Result<Vec<Series>, Error> {
    let window = Window { start: query.start / STEP * STEP, end: query.end / STEP * STEP };
    let labels = query.labels.iter().map(|(name, value)| matcher(name, value)).collect::<Result<String, _>>()?;
    let mut namespaces: BTreeSet<_> = query.namespaces.iter().cloned().collect();
    let within =
        if namespaces.is_empty() { String::new() } else { format!("namespace=~{},", any_of(&query.namespaces)) };
    clusters::ensure_one(client, &format!("{labels}{within}"), window).await?;
    if namespaces.is_empty() {
        namespaces =
            client.label_values("namespace", &format!("{MEMORY}{{{labels}{REAL_CONTAINERS}}}"), window).await?;
    }
    let mut history = Vec::new();
    for namespace in &namespaces {
        progress(namespace);
        let scope = Scope { client, namespace, matchers: labels.clone() + &matcher("namespace", namespace)? };
        history.extend(fetch_namespace(&scope, window).await?);
    }

    let has_cpu = history.iter().flat_map(|series| &series.samples).any(|sample| !sample.cpu.is_nan());
    if has_cpu {
        return Ok(history);
    }
    let filtered = !(query.namespaces.is_empty() && query.labels.is_empty());
    Err(Error::Empty {
        server: client.server(),
        metric: if history.is_empty() { MEMORY } else { CPU },
        within: if filtered { " with those namespaces and labels" } else { "" }.into(),
        start: timestamp(window.start),
        end: timestamp(window.end),
    })
}

/// The value of a query that gives one series, if it has one at that time.
pub async fn value(client: &Client, query: &str, time: jiff::Timestamp) -> Result<Option<f64>, Error> {
    Ok(client.instant(query, time.as_second() as UnixTime).await?.first().and_then(Points::value))
}

/// Succeeds if the server answers queries, at no cost to it.
pub async fn ping(client: &Client) -> Result<(), Error> {
    client.instant("vector(1)", 0).await.map(drop)
}

async fn fetch_namespace(scope: &Scope<'_>, window: Window) -> Result<Vec<Series>, Error> {
    let mut owners = Owners::default();
    let mut days = Vec::new();
    for start in (window.start..window.end).step_by(DAY as usize) {
        let day = Window { start, end: window.end.min(start.saturating_add(DAY)) };
        let mut pods = scope.client.label_values("pod", &scope.select(MEMORY, REAL_CONTAINERS), day).await?;
        let killed = scope.select_container_state("status_(last_)?terminated_reason", r#"reason="OOMKilled""#);
        pods.extend(scope.client.label_values("pod", &killed, day).await?);
        if !pods.is_empty() {
            owners.learn(scope, day).await?;
            days.push((day, Vec::from_iter(pods)));
        }
    }
    let mut usage = Usage::default();
    for (day, pods) in &days {
        for pods in pods.chunks(PODS_PER_QUERY) {
            usage.fetch(scope, &owners, pods, *day).await?;
        }
    }
    let mut history = usage.take_history();
    state::describe(&mut history, scope, &owners, &usage.pods, window).await?;
    Ok(history)
}

impl Scope<'_> {
    fn select(&self, metric: &str, matchers: &str) -> String {
        format!("{metric}{{{}{matchers}}}", self.matchers)
    }

    /// `kube_pod_container_{suffix}`, with its twin for init containers, which sidecars are too.
    fn select_container_state(&self, suffix: &str, matchers: &str) -> String {
        self.select("", &format!(r#"__name__=~"kube_pod_(init_)?container_{suffix}",{matchers}"#))
    }

    /// The last value of each series, allowing for five minutes between scrapes.
    async fn latest(&self, selector: &str, time: UnixTime) -> Result<Vec<Points>, Error> {
        self.client.instant(&format!("last_over_time({selector}[6m])"), time).await
    }
}

/// `name="value",`
fn matcher(name: &str, value: &str) -> Result<String, Error> {
    let valid =
        name.starts_with(|c: char| !c.is_ascii_digit()) && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    if !valid {
        return Err(Error::Connection(format!("{name:?} is not a Prometheus label name")));
    }
    Ok(format!("{name}={},", quote(value)))
}

/// A regular expression, as a PromQL string, that matches these names and no others.
fn any_of(names: &[impl AsRef<str>]) -> String {
    let escape = |c: char| (c.is_ascii_punctuation() && c != '-').then_some('\\').into_iter().chain([c]);
    let escaped: Vec<String> = names.iter().map(|name| name.as_ref().chars().flat_map(escape).collect()).collect();
    quote(&escaped.join("|"))
}

/// A PromQL string. It takes Go's escapes, which include all that JSON writes.
fn quote(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

/// A label's value, which to Prometheus is empty where the label is missing.
fn label<'a>(labels: &'a Labels, name: &str) -> &'a str {
    labels.get(name).map_or("", String::as_str)
}
