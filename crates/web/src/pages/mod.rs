//! The pages that the dashboard and the optimizer both serve, drawn from `templates/`, where every value is escaped.

mod chart;
#[cfg(test)]
mod delivered_tests;
mod demand_chart;
mod files;
mod map;
#[cfg(test)]
mod sleep_tests;
#[cfg(test)]
mod tests;
mod units;

use std::sync::Arc;

use axum::http::{HeaderName, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use chart::Chart;
use demand_chart::DemandChart;
pub use files::assets;
pub use map::Map;
use minijinja::value::Serde;
use minijinja::{Value, context};
use serde::Serialize;
use skerry_api::amounts::Resource;
use skerry_api::autoscaling::AlamedaRecommendation;
use skerry_rightsize::{Kind, patch};
use skerry_view::Entry;
use skerry_view::autoscaling::Autoscaling;
use skerry_view::fleet::Progress;
use skerry_view::rightsizing::{Costs, History};
use skerry_view::workloads::Workload;

use crate::problem::Problem;

/// Nothing inline runs, and nothing comes from elsewhere.
const HEADERS: [(HeaderName, &str); 3] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// What surrounds a page.
#[derive(Serialize)]
pub struct Frame<'a> {
    /// Unknown on a page that refuses.
    app: Option<App>,
    user: Option<&'a str>,
    cluster: Option<&'a Entry<Progress>>,
}

#[derive(Serialize)]
#[serde(rename_all = "lowercase")]
enum App {
    Fleet,
    Optimizer,
}

impl<'a> Frame<'a> {
    pub fn fleet(user: Option<&'a str>, cluster: Option<&'a Entry<Progress>>) -> Self {
        Self { app: Some(App::Fleet), user, cluster }
    }

    pub fn optimizer(user: Option<&'a str>) -> Self {
        Self { app: Some(App::Optimizer), user, cluster: None }
    }
}

pub struct Page(Result<String, minijinja::Error>);

impl Page {
    pub fn new(template: &str, frame: &Frame, values: Value) -> Self {
        Self(files::render(template, context! {frame => Serde(frame), ..values}))
    }
}

impl IntoResponse for Page {
    fn into_response(self) -> Response {
        match self.0 {
            Ok(page) => (HEADERS, Html(page)).into_response(),
            Err(error) => {
                tracing::error!(%error, "cannot draw a page");
                (StatusCode::INTERNAL_SERVER_ERROR, HEADERS, format!("cannot draw this page: {error}")).into_response()
            }
        }
    }
}

/// A [`Problem`], as a page.
pub struct Refusal(Problem);

impl From<Problem> for Refusal {
    fn from(problem: Problem) -> Self {
        Self(problem)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Problem { status, error } = self.0;
        let challenge = (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
        let template = if challenge.is_some() { "sign-in.html" } else { "problem.html" };
        let values = context! {status => status.canonical_reason(), why => error};
        (status, challenge, Page::new(template, &Frame { app: None, user: None, cluster: None }, values))
            .into_response()
    }
}

pub fn sleep(frame: &Frame, autoscaling: Option<Autoscaling>) -> Page {
    let charts =
        autoscaling.iter().flat_map(|it| it.pools.iter().map(|pool| DemandChart::of(pool, it.time.as_second())));
    let charts = Vec::from_iter(charts);
    Page::new("sleep.html", frame, context! {autoscaling => Serde(autoscaling), charts => Serde(charts)})
}

/// The greatest saving comes first. `is_up` says whether the optimizer answers.
pub fn workloads(frame: &Frame, recommendations: &[Arc<AlamedaRecommendation>], is_up: bool) -> Page {
    let now = jiff::Timestamp::now();
    let mut workloads: Vec<_> = recommendations.iter().map(|it| Workload::of(it, now)).collect();
    let saving = |it: &Workload| it.saving.unwrap_or(f64::MIN);
    workloads.sort_by(|a, b| saving(b).total_cmp(&saving(a)));
    let cost = Costs::of(recommendations).total;
    Page::new("workloads.html", frame, context! {workloads => Serde(workloads), cost => Serde(cost), is_up => is_up})
}

pub fn workload(
    frame: &Frame,
    recommendation: &AlamedaRecommendation,
    history: Result<History, String>,
    is_up: bool,
) -> Page {
    let now = jiff::Timestamp::now();
    let workload = Workload::of(recommendation, now);
    let charts = workload.containers.iter().map(|container| {
        let history = history.as_ref().ok().and_then(|it| it.containers.iter().find(|it| it.name == container.name));
        [(Resource::Cpu, container.cpu), (Resource::Memory, container.memory)]
            .map(|(resource, sizing)| Chart::of(history?, resource, sizing, now.as_second()))
    });
    let (charts, command): (Vec<_>, _) = (charts.collect(), patch_command(frame, &workload));
    let values = context! {
        workload => Serde(workload), charts => Serde(charts), command => command, trouble => history.err(), is_up => is_up
    };
    Page::new("workload.html", frame, values)
}

/// It is built here, from parts that are checked, because a cluster's tenant must not choose what an admin pastes.
fn patch_command(frame: &Frame, workload: &Workload) -> Option<String> {
    let body = serde_json::from_str(workload.template_patch.as_ref()?).ok()?;
    let command = patch::command(&Kind::named(&workload.kind)?, &workload.namespace, &workload.title, &body)?;
    match frame.cluster.and_then(|cluster| cluster.details.at.as_ref()) {
        Some(at) => Some(format!("skerry --cluster {} {command}", at.full_name())),
        None => Some(command),
    }
}
