//! What the pages say of a workload whose pods have been resized for the hour, and what all tests of pages share.

use axum::http::Uri;
use kube::Client;
use serde_json::json;
use skerry_view::inside::Inside;
use skerry_view::{Sight, Source};

use super::*;

const PATCH: &str = r#"{"spec":{"template":{"spec":{"containers":[{"name":"app"}]}}}}"#;

fn resized(patch: &str) -> Arc<AlamedaRecommendation> {
    let size = |cpu, memory| json!({"cpu": cpu, "memory": memory});
    let owner = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "uid": "1"});
    let container = json!({
        "name": "app", "reason": "", "hours": 200, "template": size("500m", "1Gi"), "steady": size("100m", "200Mi"),
        "requests": size("31m", "190Mi"), "nextHour": size("31m", "190Mi"),
    });
    let cost = json!({"present": 1.22, "recommended": 1.22, "template": 13.87, "steady": 2.76});
    let object = json!({
        "metadata": {"namespace": "shop", "name": "deployment-web", "ownerReferences": [owner]},
        "spec": {"containers": []},
        "status": {"mode": "Resize", "containers": [container], "monthlyCost": cost, "currency": "EUR", "templatePatch": patch},
    });
    Arc::new(serde_json::from_value(object).unwrap())
}

/// The list's and the workload's, without markup.
fn texts(patch: &str, is_up: bool) -> [String; 2] {
    let (frame, recommendation) = (Frame::optimizer(None), resized(patch));
    let history = if is_up { Ok(History { containers: vec![] }) } else { Err("it does not answer".into()) };
    let one = workload(&frame, &recommendation, history, is_up);
    [workloads(&frame, &[recommendation], is_up, &Query::default()), one].map(|Page(page)| text(&page.unwrap()))
}

struct Everything;

impl Sight for Everything {
    type Error = kube::Error;

    async fn may_list<K: kube::Resource<DynamicType = ()>>(&self, _: Option<&str>) -> kube::Result<bool> {
        Ok(true)
    }
}

/// No path contains it.
pub const NOTHING: &str = "?";

/// For an API server that has `answers`, by path, but for the paths that contain `absent`.
fn client(answers: &str, absent: &'static str) -> Client {
    let answers: serde_json::Value = answers.parse().unwrap();
    let server = axum::Router::new().fallback(async move |uri: Uri| {
        let answer = answers.get(uri.path()).filter(|_| !uri.path().contains(absent));
        answer.map(ToString::to_string).ok_or(StatusCode::NOT_FOUND)
    });
    Client::new(server, "default")
}

/// As it is at three in the morning. `address` is a template's name and a query, and `cluster` the name of the page's own.
pub async fn draw(answers: &str, absent: &'static str, cluster: &str, address: &str) -> String {
    let (inside, now) = (Inside(client(answers, absent)), "2027-01-01T03:00:00Z".parse().unwrap());
    let fleet = &Fleet::read(&Source::listing(&inside.0), &Everything, now).await.unwrap();
    let (template, query) = address.split_once('?').unwrap_or((address, ""));
    let cluster = fleet.clusters.iter().find(|it| it.name == cluster).unwrap();
    let (frame, query) = (&Frame::fleet(None, Some(cluster)), &Query::parse(query));
    let Page(page) = match template {
        "fleet.html" => front(frame, fleet, query),
        "hosts.html" => lists::hosts(frame, fleet, query),
        "clusters.html" => lists::clusters(frame, fleet, query),
        "slices.html" => lists::slices(frame, fleet, query),
        "apps.html" => lists::apps(frame, fleet, query),
        "bundles.html" => lists::bundles(frame, fleet, query),
        "cluster.html" => cluster::progress(frame, fleet, &cluster.details, query),
        "nodes.html" => cluster::nodes(frame, fleet, &cluster.details, &inside, query).await.unwrap(),
        "sleep.html" => cluster::sleep(frame, fleet, inside.autoscaling(now).await.unwrap(), query),
        _ => panic!("there is no page {template}"),
    };
    page.unwrap_or_else(|error| panic!("{error:#}"))
}

/// Leaves a page to be looked at, if `SKERRY_PAGES` names a folder.
pub fn keep(name: &str, page: &str) {
    if let Some(folder) = std::env::var_os("SKERRY_PAGES") {
        std::fs::write(std::path::Path::new(&folder).join(name), page).unwrap();
    }
}

#[track_caller]
pub fn assert_says(page: &str, sentences: &[&str]) {
    let text = text(page);
    for sentence in sentences {
        assert!(text.contains(sentence), "{sentence:?} is not in: {text}");
    }
}

fn text(page: &str) -> String {
    page.split(['<', '>']).step_by(2).flat_map(str::split_whitespace).collect::<Vec<_>>().join(" ")
}

#[test]
fn both_sizes_are_named_and_only_the_one_for_a_manifest_is_priced() {
    let [list, page] = texts(PATCH, true);
    assert!(list.contains("500m → 100m pods have 31m now"), "{list}");
    assert!(page.contains("Size for a manifest 100m Size for this hour 31m"), "{page}");
    for text in [list, page] {
        assert!(text.contains("Saving against the template 11.11 EUR a month") && !text.contains("1.22"), "{text}");
    }
}

#[test]
fn without_the_optimizer_the_pages_say_so_and_keep_their_figures() {
    for is_up in [true, false] {
        for text in texts(PATCH, is_up) {
            assert_eq!(text.contains("its optimizer does not"), !is_up, "{text}");
            assert!(text.contains("11.11") && text.contains("100m"), "{text}");
        }
    }
}

#[test]
fn the_command_is_shown_only_if_it_is_safe_to_paste() {
    let is_shown = |patch| texts(patch, true)[1].contains("kubectl patch deployment web --namespace shop");
    assert!(is_shown(PATCH));
    assert!(!is_shown(r#"{"name":"it's"}"#));
}
