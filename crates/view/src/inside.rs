//! Reads a built or attached cluster through its API server. A tenant may be root there, so nothing that it says is trusted.

use std::sync::Arc;
use std::time::Duration;

use futures::{AsyncReadExt, StreamExt, stream};
use http::header::CONTENT_TYPE;
use http::request::{Builder, Request};
use jiff::Timestamp;
use k8s_openapi::api::core::v1::{self as core, ConfigMap};
use kube::{Client, Resource, ResourceExt};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use skerry_api::autoscaling::AlamedaRecommendation;
use skerry_api::federatorai::AlamedaService;
use skerry_api::federatorai::install::{self, HTTPS_PORT, REST_SERVICE, Role};
use skerry_api::keys::{AGENT_PORT, METRICS_ACCOUNT, METRICS_AUDIENCE, PROXIED_AUTHORIZATION, SYSTEM_NAMESPACE, label};
use skerry_api::names::{is_dns_label, is_dns_subdomain};
use skerry_api::power::{DEFAULT_NAMESPACE, PowerNode};
use skerry_api::skerry::{HISTORY_KEY, Member, MemberState, NODE_PLAN, NodePlan, ScaledPool, history_name};
use tokio::time::{Instant, timeout, timeout_at};

use crate::attached;
use crate::autoscaling::{self, Autoscaling, NodeSize, Step};
use crate::listing::Items;
use crate::nodes::{Cpus, Energy, Node};
use crate::rightsizing::History;
use crate::sleep::clip;

const MAX_ANSWER: u64 = 32 << 20;
/// For what is read many times over: a node's report, and a pool's ConfigMap and sample of Nodes.
const MAX_SMALL_ANSWER: u64 = 2 << 20;
const POOLS_AT_ONCE: usize = 8;
/// For all pools' histories together.
const HISTORY_DEADLINE: Duration = Duration::from_secs(6);
/// How many of a pool's Nodes its node size is taken from.
const NODES_SAMPLED: usize = 20;
const SCRAPES_AT_ONCE: usize = 32;
/// For all agents together.
const SCRAPE_DEADLINE: Duration = Duration::from_secs(4);
const OPTIMIZER_PATIENCE: Duration = Duration::from_secs(6);
/// The shortest that Kubernetes allows.
const TOKEN_SECONDS: u32 = 600;

/// Why a cluster could not be read.
#[derive(Debug)]
pub struct Unread(pub String);

pub struct Inside(pub Client);

impl Inside {
    /// Each member, with its agent's report and meter.
    pub async fn nodes(&self, members: &[&Member]) -> Result<Vec<Node>, Unread> {
        let reports = self.reports(members).await.into_iter().collect::<Result<_, _>>()?;
        Ok(self.metered(members, reports, true).await)
    }

    /// The Nodes of an attached cluster.
    pub async fn own_members(&self) -> Result<Vec<Member>, Unread> {
        Ok(self.list(None).await?.into_iter().filter_map(attached::member).collect())
    }

    /// As [`nodes`](Self::nodes), for those. The kubeconfig need have no right to any report, and no agent need run.
    pub async fn own_nodes(&self, members: &[&Member]) -> Vec<Node> {
        let reports = self.reports(members).await.into_iter().map(|report| report.ok().flatten()).collect();
        self.metered(members, reports, false).await
    }

    /// Each is asked for by name, so that a page of a large cluster costs no more than one of a small cluster.
    async fn reports(&self, members: &[&Member]) -> Vec<Result<Option<Cpus>, Unread>> {
        let (mut asks, all) = (vec![], PowerNode::url_path(&(), Some(DEFAULT_NAMESPACE)));
        for member in members {
            let ask = Request::get(format!("{all}/{}", member.name));
            asks.push(async move {
                let answer = self.fetch_up_to(MAX_SMALL_ANSWER, ask, vec![]).await?;
                Ok(answer.and_then(|answer| parse(&answer).ok()).as_ref().map(Cpus::of))
            });
        }
        stream::iter(asks).buffered(SCRAPES_AT_ONCE).collect().await
    }

    /// Unless `all_have_agents`, only the nodes that have reported are asked.
    async fn metered(&self, members: &[&Member], reports: Vec<Option<Cpus>>, all_have_agents: bool) -> Vec<Node> {
        // Without it the agents still tell their nodes' totals.
        let bearer = match all_have_agents || reports.iter().any(Option::is_some) {
            true => self.bearer("kube-system", METRICS_ACCOUNT, &[METRICS_AUDIENCE]).await.ok().flatten(),
            false => None,
        };
        let (mut nodes, bearer, deadline) = (vec![], bearer.as_deref(), Instant::now() + SCRAPE_DEADLINE);
        for (member, cpus) in members.iter().zip(reports) {
            let member = Member::clone(member);
            nodes.push(async move {
                match all_have_agents || cpus.is_some() {
                    true => self.node(member, cpus, bearer, deadline).await,
                    false => Node { member, cpus, energy: Energy::NoAgent },
                }
            });
        }
        stream::iter(nodes).buffered(SCRAPES_AT_ONCE).collect().await
    }

    async fn node(&self, member: Member, cpus: Option<Cpus>, bearer: Option<&str>, deadline: Instant) -> Node {
        if matches!(member.state, MemberState::Asleep | MemberState::Waking) {
            return Node { member, cpus, energy: Energy::Asleep };
        }
        let scrape = Request::get(format!("/api/v1/nodes/{}:{AGENT_PORT}/proxy/metrics", member.name));
        let scrape = scrape.header(PROXIED_AUTHORIZATION, bearer.unwrap_or_default());
        let energy = match timeout_at(deadline, self.fetch(scrape, vec![])).await {
            Ok(Ok(Some(metrics))) => Energy::from_metrics(&String::from_utf8_lossy(&metrics)),
            _ => Energy::Unknown,
        };
        Node { member, cpus, energy }
    }

    /// `None` without a NodePlan, which a cluster of an earlier release does not even serve.
    pub async fn autoscaling(&self, now: Timestamp) -> Result<Option<Autoscaling>, Unread> {
        let ask = Request::get(format!("{}/{NODE_PLAN}", NodePlan::url_path(&(), None)));
        let Some(answer) = self.fetch(ask, vec![]).await? else { return Ok(None) };
        let plan: NodePlan = parse(&answer)?;
        let (mut autoscaling, deadline) = (Autoscaling::of(&plan, now), Instant::now() + HISTORY_DEADLINE);
        let mut reads = vec![];
        for (shown, pool) in autoscaling.pools.iter_mut().zip(&plan.spec.pools) {
            reads.push(async move {
                match timeout_at(deadline, self.demand(pool, now)).await {
                    Ok(Ok(steps)) => shown.history = steps,
                    Ok(Err(Unread(why))) => shown.history_error = Some(clip(&why)),
                    Err(_) => shown.history_error = Some("the cluster does not answer in time".into()),
                }
            });
        }
        stream::iter(reads).buffer_unordered(POOLS_AT_ONCE).count().await;
        Ok(Some(autoscaling))
    }

    async fn demand(&self, pool: &ScaledPool, now: Timestamp) -> Result<Vec<Step>, Unread> {
        // The name becomes part of two URLs.
        let name = Some(&pool.name).filter(|it| is_dns_label(it)).ok_or_else(|| unread("its name is no DNS label"))?;
        let get = |path: String| self.fetch_up_to(MAX_SMALL_ANSWER, Request::get(path), vec![]);
        let (stored, nodes) = tokio::join!(
            get(format!("/api/v1/namespaces/{SYSTEM_NAMESPACE}/configmaps/{}", history_name(name))),
            get(format!("/api/v1/nodes?limit={NODES_SAMPLED}&labelSelector={}%3D{name}", label::POOL)),
        );
        let stored = stored?.map(|answer| parse::<ConfigMap>(&answer)).transpose()?;
        let Some(history) = stored.and_then(|stored| stored.data?.remove(HISTORY_KEY)) else { return Ok(vec![]) };
        let nodes = nodes.ok().flatten().and_then(|answer| parse::<Items<core::Node>>(&answer).ok());
        let size = NodeSize::of(&nodes.map_or(vec![], |nodes| nodes.items), pool.new_node.as_ref());
        autoscaling::steps(&history, size, now).map_err(Unread)
    }

    pub async fn recommendations(&self) -> Result<Vec<Arc<AlamedaRecommendation>>, Unread> {
        let all = self.list::<AlamedaRecommendation>(None).await?.into_iter();
        Ok(all.filter(install::is_managed).map(Arc::new).collect())
    }

    /// Whether the optimizer answers in time. Its recommendations outlast it.
    pub async fn optimizer_answers(&self) -> bool {
        let ask = async { self.fetch(Request::get(format!("{}/healthz", proxy(&self.home().await?))), vec![]).await };
        matches!(timeout(OPTIMIZER_PATIENCE, ask).await, Ok(Ok(Some(_))))
    }

    /// The namespace in which the optimizer runs.
    async fn home(&self) -> Result<String, Unread> {
        let services: Vec<_> = self.list::<AlamedaService>(None).await?.into_iter().map(Arc::new).collect();
        let home = install::acting(&services).and_then(|service| service.namespace());
        home.filter(|home| is_dns_subdomain(home)).ok_or_else(absent)
    }

    /// Gives up in time for the rest of a page to be drawn.
    pub async fn history(&self, namespace: &str, name: &str) -> Result<History, Unread> {
        let late = |_| Err(Unread("the optimizer does not answer".into()));
        timeout(OPTIMIZER_PATIENCE, self.ask_for_history(namespace, name)).await.unwrap_or_else(late)
    }

    /// The optimizer is shown a token of its own account, from which it learns nothing.
    async fn ask_for_history(&self, namespace: &str, name: &str) -> Result<History, Unread> {
        if ![namespace, name].into_iter().all(is_dns_subdomain) {
            return Err(absent());
        }
        let home = self.home().await?;
        let bearer = self.bearer(&home, &Role::Optimizer.object_name(), &[]).await?.ok_or_else(absent)?;
        let optimizer = proxy(&home);
        let ask = Request::get(format!("{optimizer}/api/v1/namespaces/{namespace}/recommendations/{name}/history"));
        parse(&self.fetch(ask.header(PROXIED_AUTHORIZATION, bearer), vec![]).await?.ok_or_else(absent)?)
    }

    /// Short-lived credentials of a ServiceAccount, if it exists. Without `audiences` they are for the API server.
    async fn bearer(&self, namespace: &str, account: &str, audiences: &[&str]) -> Result<Option<String>, Unread> {
        let ask = Request::post(format!("/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"));
        let wish = json!({"spec": {"expirationSeconds": TOKEN_SECONDS, "audiences": audiences}}).to_string();
        let Some(answer) = self.fetch(ask.header(CONTENT_TYPE, "application/json"), wish.into()).await? else {
            return Ok(None);
        };
        Ok(parse::<Value>(&answer)?["status"]["token"].as_str().map(|token| format!("Bearer {token}")))
    }

    /// Those that can be read, and none of a kind that is not served.
    async fn list<K>(&self, namespace: Option<&str>) -> Result<Vec<K>, Unread>
    where
        K: Resource<DynamicType = ()> + DeserializeOwned,
    {
        let ask = Request::get(K::url_path(&(), namespace));
        let Some(answer) = self.fetch(ask, vec![]).await? else { return Ok(vec![]) };
        Ok(parse::<Items<Value>>(&answer)?.items.into_iter().filter_map(|it| serde_json::from_value(it).ok()).collect())
    }

    /// `None` if there is no such thing.
    async fn fetch(&self, request: Builder, body: Vec<u8>) -> Result<Option<Vec<u8>>, Unread> {
        self.fetch_up_to(MAX_ANSWER, request, body).await
    }

    async fn fetch_up_to(&self, limit: u64, request: Builder, body: Vec<u8>) -> Result<Option<Vec<u8>>, Unread> {
        let request = request.body(body).map_err(unread)?;
        let stream = match self.0.request_stream(request).await {
            Err(kube::Error::Api(status)) if status.code == 404 => return Ok(None),
            Err(kube::Error::Api(status)) => return Err(Unread(status.message)),
            stream => stream.map_err(unread)?,
        };
        let mut answer = vec![];
        if Box::pin(stream).take(limit + 1).read_to_end(&mut answer).await.map_err(unread)? as u64 > limit {
            return Err(Unread(format!("its answer is larger than {} MiB", limit >> 20)));
        }
        Ok(Some(answer))
    }
}

fn proxy(home: &str) -> String {
    format!("/api/v1/namespaces/{home}/services/https:{REST_SERVICE}:{HTTPS_PORT}/proxy")
}

fn absent() -> Unread {
    Unread("the cluster's optimizer does not have it".into())
}

fn parse<T: DeserializeOwned>(answer: &[u8]) -> Result<T, Unread> {
    serde_json::from_slice(answer).map_err(|error| Unread(format!("its answer is malformed: {error}")))
}

fn unread(error: impl ToString) -> Unread {
    Unread(error.to_string())
}
