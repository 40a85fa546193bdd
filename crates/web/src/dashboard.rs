//! The dashboard's routes. They only read, and each page is drawn from what its viewer may list.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::extract::{FromRef, FromRequestParts, Path, State};
use axum::http::request::Parts;
use axum::http::uri::Authority;
use axum::http::{StatusCode, header};
use axum::response::Response;
use axum::{Router, middleware, routing};
use futures::future::BoxFuture;
use k8s_openapi::api::core::v1::Secret;
use kube::{Client, Resource, ResourceExt};
use minijinja::context;
use skerry_api::keys::{self, SYSTEM_NAMESPACE};
use skerry_reconcile::Metric;
pub use skerry_view::fleet::Located;
use skerry_view::fleet::{Fleet, Progress};
use skerry_view::inside::{Inside, Unread};
use skerry_view::{Entry, Sight, Source};
use tokio::time::timeout;

use crate::access::{Action, Caller};
use crate::pages::{self, App, Frame, Page, Query, Refusal, lists};
use crate::peer::Ends;
use crate::problem::Problem;

/// How long a page waits for a cluster.
const PATIENCE: Duration = Duration::from_secs(15);
const PAGES: Metric<1> = Metric::counter("skerry_dashboard_pages_total", "Pages that were asked for.", ["code"]);

#[derive(Clone, Copy)]
pub enum Audience {
    /// For a listener on loopback. The dashboard's own user sees all that it may read, and other accounts need a token.
    ThisMachine,
    /// Each request needs a Kubernetes token.
    Identified,
}

/// The way to the clusters that the management cluster built, or that are attached to it.
pub trait Clusters: Send + Sync + 'static {
    fn connect<'a>(&'a self, cluster: &'a Located) -> BoxFuture<'a, Result<Connection, String>>;
}

pub struct Connection {
    pub client: Client,
    /// Whatever must live for the client to work.
    pub tunnel: Box<dyn Send>,
}

#[derive(Clone)]
struct Context {
    client: Client,
    source: Source,
    clusters: Arc<dyn Clusters>,
    audience: Audience,
}

impl FromRef<Context> for Client {
    fn from_ref(context: &Context) -> Self {
        context.client.clone()
    }
}

pub fn router(client: Client, clusters: Arc<dyn Clusters>, audience: Audience) -> Router {
    let list = |draw: fn(&Frame, &Fleet, &Query) -> Page| {
        routing::get(move |seen: Seen| async move { draw(&Frame::fleet(seen.user(), None), &seen.fleet, &seen.query) })
    };
    let cluster = |tab: &str| format!("/clusters/{{namespace}}/{{name}}{tab}");
    Router::new()
        .route("/", list(pages::front))
        .route("/hosts", list(lists::hosts))
        .route("/clusters", list(lists::clusters))
        .route("/slices", list(lists::slices))
        .route("/apps", list(lists::apps))
        .route("/bundles", list(lists::bundles))
        .route(&cluster(""), routing::get(progress))
        .route(&cluster("/nodes"), routing::get(nodes))
        .route(&cluster("/sleep"), routing::get(sleep))
        .route(&cluster("/workloads"), routing::get(workloads))
        .route(&cluster("/workloads/{workload_namespace}/{workload}"), routing::get(workload))
        .route_layer(middleware::map_response(count))
        .route("/healthz", routing::get("ok\n"))
        .route("/readyz", routing::get(readiness))
        .route("/metrics", routing::get(metrics))
        .merge(pages::assets())
        .fallback(async || not_found("page"))
        .layer(middleware::from_fn_with_state(App::Fleet, pages::surround))
        .with_state(Context { source: Source::watching(&client), client, clusters, audience })
}

async fn count(response: Response) -> Response {
    PAGES.count([response.status().as_str()]);
    response
}

/// Anyone may ask, so the answer gives no cause.
async fn readiness(State(client): State<Client>) -> (StatusCode, &'static str) {
    match timeout(PATIENCE, client.apiserver_version()).await {
        Ok(Ok(_)) => (StatusCode::OK, "ok\n"),
        _ => (StatusCode::SERVICE_UNAVAILABLE, "the API server does not answer\n"),
    }
}

async fn metrics(Viewer(caller): Viewer) -> Result<String, Problem> {
    if let Some(caller) = caller {
        caller.may_get_path("/metrics").await?;
    }
    Ok(skerry_reconcile::metrics::render())
}

/// Without a caller, it is the dashboard's own user on this machine, or root.
struct Viewer(Option<Caller>);

impl FromRequestParts<Context> for Viewer {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, context: &Context) -> Result<Self, Problem> {
        match context.audience {
            Audience::Identified => Ok(Self(Some(Caller::from_request_parts(parts, context).await?))),
            Audience::ThisMachine if parts.headers.get(header::HOST).is_some_and(|it| is_loopback(it.as_bytes())) => {
                match parts.extensions.get::<Ends>().copied() {
                    Some(ends) if ends.is_own_user().await => Ok(Self(None)),
                    _ => Ok(Self(Some(Caller::from_request_parts(parts, context).await?))),
                }
            }
            Audience::ThisMachine => {
                let why = "this dashboard answers only to localhost and loopback addresses; see `skerry up --listen`";
                Err(Problem::new(StatusCode::FORBIDDEN, why))
            }
        }
    }
}

impl Sight for Viewer {
    type Error = Problem;

    async fn may_list<K: Resource<DynamicType = ()>>(&self, namespace: Option<&str>) -> Result<bool, Problem> {
        match &self.0 {
            Some(caller) => caller.may_list::<K>(namespace).await,
            None => Ok(true),
        }
    }
}

/// The fleet, as the request's sender may see it. No page is drawn without one.
struct Seen {
    viewer: Viewer,
    fleet: Fleet,
    query: Query,
}

impl FromRequestParts<Context> for Seen {
    type Rejection = Refusal;

    async fn from_request_parts(parts: &mut Parts, context: &Context) -> Result<Self, Refusal> {
        let viewer = Viewer::from_request_parts(parts, context).await?;
        let fleet = Fleet::read(&context.source, &viewer, jiff::Timestamp::now()).await?;
        Ok(Self { viewer, fleet, query: Query::parse(parts.uri.query().unwrap_or_default()) })
    }
}

/// Any other name may be one that a web page has pointed at loopback, to read the dashboard through a browser here.
fn is_loopback(host: &[u8]) -> bool {
    Authority::try_from(host).is_ok_and(|authority| {
        let host = authority.host().trim_matches(['[', ']']);
        host.eq_ignore_ascii_case("localhost") || host.parse::<IpAddr>().is_ok_and(|address| address.is_loopback())
    })
}

impl Seen {
    fn user(&self) -> Option<&str> {
        self.viewer.0.as_ref().and_then(Caller::name)
    }

    fn cluster(&self, at: &Located) -> Result<&Entry<Progress>, Refusal> {
        self.fleet.cluster(at).ok_or_else(|| not_found("cluster"))
    }

    /// What is in a cluster is for those who could fetch its kubeconfig, and look for themselves.
    async fn enter(&self, at: &Located) -> Result<(Frame<'_>, &Progress), Refusal> {
        let cluster = self.cluster(at)?;
        if let Some(caller) = &self.viewer.0 {
            let (namespace, secret) = match &cluster.details.attached {
                Some(attached) => (SYSTEM_NAMESPACE, attached.secret.clone()),
                None => (&*at.namespace, keys::kubeconfig_secret(&at.name)),
            };
            let action = Action { verb: "get", namespace: Some(namespace), name: Some(&secret), subresource: None };
            caller.may::<Secret>(action).await?;
        }
        Ok((Frame::fleet(self.user(), Some(cluster)), &cluster.details))
    }
}

impl Context {
    /// A cluster that cannot be read is news for its page, and no failure of the dashboard.
    async fn inside<F>(&self, frame: &Frame<'_>, at: &Located, read: impl FnOnce(Inside) -> F) -> Result<Page, Refusal>
    where
        F: Future<Output = Result<Option<Page>, Unread>>,
    {
        let visit = async {
            let Connection { client, tunnel: _tunnel } = self.clusters.connect(at).await.map_err(Unread)?;
            read(Inside(client)).await
        };
        match timeout(PATIENCE, visit).await.unwrap_or_else(|_| Err(Unread("it does not answer".into()))) {
            Ok(page) => page.ok_or_else(|| not_found("workload")),
            Err(Unread(why)) => Ok(Page::new("unread.html", frame, context! {why => why})),
        }
    }
}

fn not_found(what: &str) -> Refusal {
    Problem::new(StatusCode::NOT_FOUND, format!("there is no such {what}, or you may not see it")).into()
}

async fn progress(seen: Seen, Path(at): Path<Located>) -> Result<Page, Refusal> {
    let cluster = seen.cluster(&at)?;
    Ok(pages::cluster::progress(&Frame::fleet(seen.user(), Some(cluster)), &seen.fleet, &cluster.details, &seen.query))
}

async fn nodes(seen: Seen, State(context): State<Context>, Path(at): Path<Located>) -> Result<Page, Refusal> {
    let ((frame, cluster), Seen { fleet, query, .. }) = (&seen.enter(&at).await?, &seen);
    let read = |inside| async move { pages::cluster::nodes(frame, fleet, cluster, &inside, query).await.map(Some) };
    context.inside(frame, &at, read).await
}

async fn sleep(seen: Seen, State(context): State<Context>, Path(at): Path<Located>) -> Result<Page, Refusal> {
    let (frame, Seen { fleet, query, .. }) = (&seen.enter(&at).await?.0, &seen);
    let read = |inside: Inside| async move {
        Ok(Some(pages::cluster::sleep(frame, fleet, inside.autoscaling(jiff::Timestamp::now()).await?, query)))
    };
    context.inside(frame, &at, read).await
}

async fn workloads(seen: Seen, State(context): State<Context>, Path(at): Path<Located>) -> Result<Page, Refusal> {
    let (frame, query) = (&seen.enter(&at).await?.0, &seen.query);
    let read = |inside: Inside| async move {
        let (recommendations, is_up) = tokio::join!(inside.recommendations(), inside.optimizer_answers());
        Ok(Some(pages::workloads(frame, &recommendations?, is_up, query)))
    };
    context.inside(frame, &at, read).await
}

async fn workload(
    seen: Seen,
    State(context): State<Context>,
    Path(path): Path<(String, String, String, String)>,
) -> Result<Page, Refusal> {
    let (at, namespace, name) = (Located { namespace: path.0, name: path.1 }, path.2, path.3);
    let frame = &seen.enter(&at).await?.0;
    let read = |inside: Inside| async move {
        let all = inside.recommendations().await?;
        let found = all.into_iter().find(|it| it.namespace().as_ref() == Some(&namespace) && it.name_any() == name);
        let Some(found) = found else { return Ok(None) };
        let (history, is_up) = tokio::join!(inside.history(&namespace, &name), inside.optimizer_answers());
        let is_up = is_up || history.is_ok();
        Ok(Some(pages::workload(frame, &found, history.map_err(|Unread(why)| why), is_up)))
    };
    context.inside(frame, &at, read).await
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_that_cannot_be_pointed_elsewhere_are_loopback() {
        for host in ["localhost", "LOCALHOST:8080", "127.0.0.1:1", "127.9.9.9", "[::1]:80"] {
            assert!(is_loopback(host.as_bytes()), "{host}");
        }
        for host in ["", "lab.example", "localhost.example", "127.0.0.1.example:80", "192.0.2.1", "0.0.0.0", "[::]"] {
            assert!(!is_loopback(host.as_bytes()), "{host}");
        }
    }
}
