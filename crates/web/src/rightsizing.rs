//! The optimizer's routes. Whoever may read an AlamedaRecommendation may read its history, cost and alerts.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{FromRef, Path, State};
use axum::http::{HeaderMap, StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::{Router, middleware, routing};
use kube::{Client, ResourceExt};
use skerry_api::autoscaling::AlamedaRecommendation;
use skerry_api::federatorai::AlamedaService;
use skerry_view::keep_visible;
use skerry_view::rightsizing::{Costs, Firing, History, Import, Imported, List, Optimizer, StoreFailed, StoreSummary};

use crate::access::{Action, Caller};
use crate::json::{self, Json};
use crate::openapi::Described;
use crate::pages::{self, App, Frame, Page, Query, Refusal};
use crate::problem::Problem;

type Answer<T> = Result<Json<T>, Problem>;
type Recommendations = Vec<Arc<AlamedaRecommendation>>;
type Namespace = Option<Path<String>>;
type Named = Path<(String, String)>;

#[derive(Clone)]
struct Context {
    client: Client,
    optimizer: Arc<dyn Optimizer>,
}

impl FromRef<Context> for Client {
    fn from_ref(context: &Context) -> Self {
        context.client.clone()
    }
}

pub fn router(client: Client, optimizer: Arc<dyn Optimizer>) -> Router {
    let mut api = Described::new();
    for (prefix, scope) in [("/api/v1", "the cluster"), ("/api/v1/namespaces/{namespace}", "a namespace")] {
        let (path, summary) = (|end| format!("{prefix}/{end}"), |what| format!("The {what} of {scope}"));
        api = api
            .get::<List<AlamedaRecommendation>, _>(&path("recommendations"), &summary("recommendations"), list)
            .get::<Costs, _>(&path("costs"), &summary("monthly costs"), costs)
            .get::<List<Firing>, _>(&path("alerts"), &summary("firing alerts"), alerts);
    }
    let one = "/api/v1/namespaces/{namespace}/recommendations/{name}";
    api.get::<AlamedaRecommendation, _>(one, "One workload's recommendation", get)
        .get::<History, _>(&format!("{one}/history"), "One workload's samples and forecast", history)
        .get::<StoreSummary, _>("/api/v1/history", "Identifies the history store", store)
        .post::<Import, Imported, _>("/api/v1/history", "Adds history from elsewhere", import)
        .get_text("/metrics", "Metrics, in Prometheus's text format", metrics)
        .finish("Skerry right-sizing")
        .route("/", routing::get(front_page))
        .route("/workloads/{namespace}/{name}", routing::get(workload_page))
        .merge(pages::assets())
        .route("/healthz", routing::get("ok\n"))
        // Nothing is served until the optimizer has listed what it watches and opened its history.
        .route("/readyz", routing::get("ok\n"))
        .layer(middleware::from_fn_with_state(App::Optimizer, pages::surround))
        .with_state(Context { client, optimizer })
}

impl Context {
    async fn listed(&self, caller: Caller, namespace: Namespace) -> Result<Recommendations, Problem> {
        let namespace = namespace.as_ref().map(|path| path.as_str());
        caller.may::<AlamedaRecommendation>(Action { verb: "list", namespace, ..Action::default() }).await?;
        Ok(self.optimizer.recommendations(namespace))
    }

    async fn named(&self, caller: &Caller, namespace: &str, name: &str) -> Result<Arc<AlamedaRecommendation>, Problem> {
        may_get(caller, namespace, name).await?;
        let all = self.optimizer.recommendations(Some(namespace));
        all.into_iter().find(|found| found.name_any() == name).ok_or_else(not_found)
    }

    async fn on_disk<T: Send + 'static>(
        self,
        work: impl FnOnce(&dyn Optimizer) -> Result<T, StoreFailed> + Send + 'static,
    ) -> Result<T, Problem> {
        let result = tokio::task::spawn_blocking(move || work(&*self.optimizer)).await;
        (result.unwrap_or_else(|panic| Err(StoreFailed(panic.to_string()))))
            .map_err(|StoreFailed(why)| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, why))
    }
}

async fn may_get(caller: &Caller, namespace: &str, name: &str) -> Result<(), Problem> {
    let action = Action { verb: "get", namespace: Some(namespace), name: Some(name), subresource: None };
    caller.may::<AlamedaRecommendation>(action).await
}

/// The store holds every namespace's history, so the right to it must hold in all of them.
async fn may_use_store(caller: &Caller, verb: &str) -> Result<(), Problem> {
    caller.may::<AlamedaService>(Action { verb, subresource: Some("history"), ..Action::default() }).await
}

fn not_found() -> Problem {
    Problem::new(StatusCode::NOT_FOUND, "no such recommendation; each is named KIND-NAME, as in deployment-web")
}

async fn list(
    caller: Caller,
    State(context): State<Context>,
    namespace: Namespace,
) -> Answer<List<Arc<AlamedaRecommendation>>> {
    Ok(Json(List { items: context.listed(caller, namespace).await? }))
}

async fn costs(caller: Caller, State(context): State<Context>, namespace: Namespace) -> Answer<Costs> {
    Ok(Json(Costs::of(&context.listed(caller, namespace).await?)))
}

async fn alerts(caller: Caller, State(context): State<Context>, namespace: Namespace) -> Answer<List<Firing>> {
    Ok(Json(List { items: Firing::all(&context.listed(caller, namespace).await?) }))
}

async fn get(
    caller: Caller,
    State(context): State<Context>,
    Path((namespace, name)): Named,
) -> Answer<Arc<AlamedaRecommendation>> {
    context.named(&caller, &namespace, &name).await.map(Json)
}

async fn history(caller: Caller, State(context): State<Context>, Path((namespace, name)): Named) -> Answer<History> {
    may_get(&caller, &namespace, &name).await?;
    context.on_disk(move |optimizer| optimizer.history(&namespace, &name)).await?.map(Json).ok_or_else(not_found)
}

async fn store(caller: Caller, State(context): State<Context>) -> Answer<StoreSummary> {
    may_use_store(&caller, "get").await?;
    Ok(Json(context.optimizer.store()))
}

/// The body is read only once the caller is known to have the right.
async fn import(caller: Caller, State(context): State<Context>, body: Body) -> Answer<Imported> {
    may_use_store(&caller, "create").await?;
    let import = json::read(body).await?;
    context.on_disk(|optimizer| optimizer.import(import)).await.map(Json)
}

async fn metrics(caller: Caller, State(context): State<Context>) -> Result<String, Problem> {
    caller.may_get_path("/metrics").await?;
    Ok(context.optimizer.metrics())
}

/// Without a token it is the way to sign in, and no failure.
async fn front_page(
    caller: Result<Caller, Problem>,
    State(context): State<Context>,
    headers: HeaderMap,
    query: Query,
) -> Response {
    if headers.contains_key(header::AUTHORIZATION) {
        workloads_page(caller, context, query).await.into_response()
    } else {
        Page::new("sign-in.html", &Frame::optimizer(None), minijinja::context! {}).into_response()
    }
}

async fn workloads_page(caller: Result<Caller, Problem>, context: Context, query: Query) -> Result<Page, Refusal> {
    let (caller, all) = (caller?, context.optimizer.recommendations(None));
    let visible = keep_visible::<AlamedaRecommendation, _, _>(&caller, all, |it| it.namespace()).await?;
    Ok(pages::workloads(&Frame::optimizer(caller.name()), &visible, true, &query))
}

async fn workload_page(
    caller: Result<Caller, Problem>,
    State(context): State<Context>,
    Path((namespace, name)): Named,
) -> Result<Page, Refusal> {
    let caller = caller?;
    let recommendation = context.named(&caller, &namespace, &name).await?;
    let history = context.on_disk(move |optimizer| optimizer.history(&namespace, &name)).await;
    let history = history.and_then(|history| history.ok_or_else(not_found)).map_err(|problem| problem.error);
    Ok(pages::workload(&Frame::optimizer(caller.name()), &recommendation, history, true))
}
