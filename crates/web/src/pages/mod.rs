//! The pages that the dashboard and the optimizer both serve, drawn from `templates/`, where every value is escaped.

mod chart;
pub mod cluster;
#[cfg(test)]
mod delivered_tests;
mod demand_chart;
mod files;
mod front;
#[cfg(test)]
mod lent_tests;
pub mod lists;
mod map;
mod paging;
mod refusal;
mod search;
#[cfg(test)]
mod sleep_tests;
#[cfg(test)]
mod tests;
mod tone;
mod units;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::http::{HeaderName, StatusCode, header};
use axum::response::{Html, IntoResponse, Response};
use chart::Chart;
pub use files::assets;
pub use front::front;
use minijinja::value::Serde;
use minijinja::{Value, context};
pub use paging::Query;
pub use refusal::{Refusal, surround};
use serde::Serialize;
use skerry_api::amounts::Resource;
use skerry_api::autoscaling::AlamedaRecommendation;
use skerry_rightsize::{Kind, patch};
use skerry_view::Entry;
use skerry_view::fleet::{Fleet, Machine, Progress};
use skerry_view::rightsizing::{Costs, History};
use skerry_view::workloads::Workload;

/// Nothing inline runs, and nothing comes from elsewhere.
const HEADERS: [(HeaderName, &str); 3] = [
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    ),
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
];

/// What surrounds a page.
#[derive(Serialize)]
pub struct Frame<'a> {
    /// Absent from the form to sign in, which is all that a stranger sees.
    app: Option<App>,
    user: Option<&'a str>,
    cluster: Option<&'a Entry<Progress>>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum App {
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

/// By name. A page links to these, and shows their own state where they are not ready.
type Hosts<'a> = BTreeMap<&'a str, &'a Entry<Machine>>;

/// Those of them that the viewer may list.
fn hosts_named<'a, 'b>(fleet: &'a Fleet, names: impl Iterator<Item = &'b String>) -> Hosts<'a> {
    names.filter_map(|name| fleet.host(name)).map(|host| (&*host.name, host)).collect()
}

/// The greatest saving comes first. `is_up` says whether the optimizer answers.
pub fn workloads(frame: &Frame, recommendations: &[Arc<AlamedaRecommendation>], is_up: bool, query: &Query) -> Page {
    let now = jiff::Timestamp::now();
    let mut workloads: Vec<_> = recommendations.iter().map(|it| Workload::of(it, now)).collect();
    let saving = |it: &Workload| it.saving.unwrap_or(f64::MIN);
    workloads.sort_by(|a, b| saving(b).total_cmp(&saving(a)));
    let cost = Costs::of(recommendations).total;
    let values = context! {
        sized => workloads.iter().filter(|it| it.cost.is_some()).count(),
        currency => workloads.iter().find_map(|it| it.currency.clone()),
        list => Serde(query.list(paging::PAGE, paging::ROWS, workloads)),
        cost => Serde(cost),
        is_up => is_up,
    };
    Page::new("workloads.html", frame, values)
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
