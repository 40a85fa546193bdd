//! `metrics.k8s.io/v1beta1`, for `kubectl top` and autoscalers.
//!
//! The kubelets are read when someone asks, so an idle cluster pays nothing. The API server has authorised each request
//! before it passes it on.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Path, Query, State};
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use axum::routing::get;
use axum::{Json, Router};
use futures::{StreamExt, stream};
use k8s_openapi::api::core::v1 as core;
use kube::api::{ListParams, ObjectMeta};
use kube::{Api, Client, Config, ResourceExt};
use serde::Deserialize;
use serde_json::{Value, json};
use skerry_optimizer::kubelet::{Kubelets, Node, Reading, Summary};
use tokio::sync::Mutex;

const VERSION: &str = "metrics.k8s.io/v1beta1";
/// How often a kubelet measures, and so the time that its rates cover.
const WINDOW: &str = "10s";
const REUSED_FOR: Duration = Duration::from_secs(5);
const PARALLEL_KUBELETS: usize = 64;

struct Metrics {
    client: Client,
    kubelets: Kubelets,
    last: Mutex<Option<(Instant, Arc<Usage>)>>,
}

/// All of a NodeMetrics or PodMetrics but its metadata: by the node's name, and by the pod's UID.
#[derive(Default)]
struct Usage {
    nodes: HashMap<String, Value>,
    pods: HashMap<String, Value>,
}

#[derive(Deserialize)]
struct Subject {
    resource: Resource,
    namespace: Option<String>,
    name: Option<String>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Resource {
    Nodes,
    Pods,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Selectors {
    label_selector: Option<String>,
    field_selector: Option<String>,
}

struct Failure(StatusCode, String);

pub fn router(config: Config) -> kube::Result<Router> {
    let (client, kubelets) = (Client::try_from(config.clone())?, Kubelets::new(config, false));
    let routes = Router::new()
        .route("/", get(async || Json(discovery())))
        .route("/{resource}", get(read))
        .route("/{resource}/{name}", get(read))
        .route("/namespaces/{namespace}/{resource}", get(read))
        .route("/namespaces/{namespace}/{resource}/{name}", get(read));
    let metrics = Arc::new(Metrics { client, kubelets, last: Mutex::default() });
    Ok(Router::new().nest(&format!("/apis/{VERSION}"), routes).with_state(metrics))
}

fn discovery() -> Value {
    let resources = [("nodes", "NodeMetrics", false), ("pods", "PodMetrics", true)].map(|(name, kind, namespaced)| {
        json!({"name": name, "singularName": "", "kind": kind, "namespaced": namespaced, "verbs": ["get", "list"]})
    });
    json!({"apiVersion": "v1", "kind": "APIResourceList", "groupVersion": VERSION, "resources": resources})
}

async fn read(
    State(metrics): State<Arc<Metrics>>,
    Path(subject): Path<Subject>,
    Query(selectors): Query<Selectors>,
) -> Result<Json<Value>, Failure> {
    let by_name = subject.name.as_ref().map(|name| format!("metadata.name={name}"));
    let (label_selector, field_selector) = (selectors.label_selector, by_name.or(selectors.field_selector));
    let selection = ListParams { label_selector, field_selector, ..ListParams::default().match_any() };
    let (client, usage) = (metrics.client.clone(), metrics.usage().await?);
    // A right that was granted in one namespace must open nothing beyond it.
    let (kind, found): (_, Vec<_>) = match (subject.resource, &subject.namespace) {
        (Resource::Nodes, None) => {
            let nodes = Api::<core::Node>::all(client).list_metadata(&selection).await?.into_iter();
            ("NodeMetrics", nodes.filter_map(|it| Some((usage.nodes.get(&it.name_any())?, it.metadata))).collect())
        }
        (Resource::Pods, namespace) if namespace.is_some() || subject.name.is_none() => {
            let api: Api<core::Pod> =
                namespace.as_ref().map_or(Api::all(client.clone()), |it| Api::namespaced(client, it));
            let pods = api.list_metadata(&selection).await?.into_iter();
            ("PodMetrics", pods.filter_map(|it| Some((usage.pods.get(&it.uid()?)?, it.metadata))).collect())
        }
        _ => return Err(Failure(StatusCode::NOT_FOUND, "there is no such resource".into())),
    };
    let mut items = found.into_iter().map(|(usage, ObjectMeta { name, namespace, labels, .. })| {
        let mut item = usage.clone();
        item["metadata"] = json!(ObjectMeta { name, namespace, labels, ..ObjectMeta::default() });
        (item["apiVersion"], item["kind"]) = (json!(VERSION), json!(kind));
        item
    });
    Ok(Json(match subject.name {
        Some(name) => {
            items.next().ok_or(Failure(StatusCode::NOT_FOUND, format!("there are no metrics for {name:?}")))?
        }
        None => {
            json!({"apiVersion": VERSION, "kind": format!("{kind}List"), "metadata": {}, "items": Vec::from_iter(items)})
        }
    }))
}

impl Metrics {
    /// A node that does not answer is left out, with its pods.
    async fn usage(&self) -> kube::Result<Arc<Usage>> {
        let mut last = self.last.lock().await;
        if let Some((_, usage)) = last.as_ref().filter(|(time, _)| time.elapsed() < REUSED_FOR) {
            return Ok(usage.clone());
        }
        let nodes = Api::<Node>::all(self.client.clone()).list(&ListParams::default().match_any()).await?;
        let read = |node: Node| async move { (node.name_any(), self.kubelets.summary(&node).await) };
        let readings = Vec::from_iter(nodes.into_iter().filter(Node::is_up).map(read));
        let (mut answers, mut usage) = (stream::iter(readings).buffer_unordered(PARALLEL_KUBELETS), Usage::default());
        while let Some((node, answer)) = answers.next().await {
            match answer {
                Ok(summary) => usage.add(node, summary),
                Err(error) => tracing::warn!("{error}"),
            }
        }
        Ok(last.insert((Instant::now(), usage.into())).1.clone())
    }
}

impl Usage {
    /// A pod counts only once each of its containers has been measured: an autoscaler would take a gap for idleness.
    fn add(&mut self, name: String, Summary { node, pods }: Summary) {
        let entry = |usage| (name, json!({"timestamp": node.cpu.time, "window": WINDOW, "usage": usage}));
        self.nodes.extend(quantities(&node).map(entry));
        self.pods.extend(pods.into_iter().flatten().filter_map(|pod| {
            let readings = pod.containers?;
            let time = readings.iter().filter_map(|reading| reading.cpu.time).min()?;
            let container = |reading: &Reading| Some(json!({"name": reading.name, "usage": quantities(reading)?}));
            let containers: Vec<_> = readings.iter().map(container).collect::<Option<_>>()?;
            Some((pod.pod_ref.uid?, json!({"timestamp": time, "window": WINDOW, "containers": containers})))
        }));
    }
}

fn quantities(Reading { cpu, memory, .. }: &Reading) -> Option<Value> {
    Some(
        json!({"cpu": format!("{}n", cpu.usage_nano_cores?), "memory": format!("{}Ki", memory.working_set_bytes? >> 10)}),
    )
}

impl From<kube::Error> for Failure {
    fn from(error: kube::Error) -> Self {
        match error {
            kube::Error::Api(status) if status.code == 400 => Self(StatusCode::BAD_REQUEST, status.message),
            error => Self(StatusCode::SERVICE_UNAVAILABLE, format!("cannot list what is measured: {error}")),
        }
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        let Self(code, message) = self;
        let reason = code.canonical_reason().unwrap_or_default().replace(' ', "");
        let status = json!({
            "apiVersion": "v1", "kind": "Status", "status": "Failure", "code": code.as_u16(), "reason": reason, "message": message,
        });
        (code, Json(status)).into_response()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pod_with_a_container_that_is_not_measured_yet_is_left_out() {
        let measured = json!({
            "name": "a", "cpu": {"time": "2027-01-01T00:00:00Z", "usageNanoCores": 5}, "memory": {"workingSetBytes": 2048},
        });
        let pods = json!([
            {"podRef": {"uid": "whole"}, "containers": [measured]},
            {"podRef": {"uid": "partial"}, "containers": [measured, {"name": "b", "cpu": {}}]},
            {"podRef": {"uid": "empty"}, "containers": null},
        ]);
        let mut usage = Usage::default();
        usage.add("n".into(), serde_json::from_value(json!({"node": measured, "pods": pods})).unwrap());
        assert_eq!(Vec::from_iter(usage.pods.keys()), ["whole"]);
        assert_eq!(usage.nodes["n"]["usage"], json!({"cpu": "5n", "memory": "2Ki"}));
    }
}
