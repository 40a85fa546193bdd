//! What `skerry status` says of Bundles and apps beyond their rows. Each line is still to be made printable.

use skerry_api::condition::READY;
use skerry_api::mlsysops::{AppCopy, ComponentStatus, Rejection};
use skerry_view::Entry;
use skerry_view::delivered::{AppDetails, BundleDetails};

/// How many names a cell or a line lists. The JSON has the rest.
const NAMED: usize = 5;

/// Such as "a, b and 7 more". `total` may be more than there are names.
fn some_of<'a>(names: impl IntoIterator<Item = &'a String>, total: usize) -> String {
    let named = Vec::from_iter(names.into_iter().take(NAMED).map(String::as_str));
    match (named.join(", "), total.saturating_sub(named.len())) {
        (_, 0) if named.is_empty() => "-".into(),
        (names, 0) => names,
        (_, more) if named.is_empty() => format!("{more} not listed"),
        (names, more) => format!("{names} and {more} more"),
    }
}

pub fn healthy_clusters(bundle: &BundleDetails) -> String {
    some_of(bundle.clusters.iter().filter(|it| it.reason == READY).map(|it| &it.name), bundle.healthy as usize)
}

/// The clusters on which it is not healthy. Neighbours with the same cause share a line.
pub fn rollout(bundle: &BundleDetails) -> Vec<String> {
    let causes = bundle.clusters.chunk_by(|a, b| (&a.reason, &a.message) == (&b.reason, &b.message));
    let lines = causes.filter_map(|same| {
        let (first, names) = (same.first().filter(|it| it.reason != READY)?, same.iter().map(|it| &it.name));
        Some(format!("{} on {}: {}", first.reason, some_of(names, same.len()), first.message))
    });
    lines.collect()
}

pub fn clusters(app: &AppDetails) -> String {
    some_of(app.copies.iter().map(|copy| &copy.cluster), app.copies.len())
}

/// Where each copy is, and why there.
pub fn placement(app: &Entry<AppDetails>) -> Vec<String> {
    let component = |ComponentStatus { name, nodes, ready, message, .. }: &ComponentStatus| {
        let place = if nodes.is_empty() { "no node".into() } else { some_of(nodes, nodes.len()) };
        let trouble = if *ready { String::new() } else { format!(", not ready{}", after_colon(message)) };
        format!("  {name} on {place}{trouble}")
    };
    let mut lines = vec![];
    for AppCopy { cluster, why, ready, leaving, message, components } in &app.details.copies {
        let verb = match (leaving, ready) {
            (true, _) => "is leaving",
            (false, true) => "runs in",
            (false, false) => "is placed in",
        };
        lines.push(format!("app {} {verb} {cluster}{}", app.title(), after_colon(why)));
        let is_news = !ready && !message.is_empty() && !app.standing.message.contains(message);
        lines.extend(is_news.then(|| format!("  {message}")));
        lines.extend(components.iter().map(component));
        let missed = app.details.goals.iter().filter(|it| it.cluster == *cluster && it.met == Some(false));
        lines.extend(missed.map(|it| format!("  {} misses its goal {}", it.component, it.goal)));
    }
    lines
}

/// Which requirement each cluster and node fails.
pub fn rejections(app: &AppDetails) -> Vec<String> {
    let line = |Rejection { cluster, node, component, requirement, message }: &Rejection| {
        let place = node.as_ref().map_or(format!("cluster {cluster}"), |node| format!("node {node} of {cluster}"));
        let part = component.as_ref().map(|component| format!(", for {component},")).unwrap_or_default();
        format!("{place}{part} fails {requirement}{}", after_colon(message))
    };
    let more = (app.more_rejected > 0).then(|| format!("and {} more", app.more_rejected));
    app.rejected.iter().map(line).chain(more).collect()
}

fn after_colon(text: &str) -> String {
    if text.is_empty() { String::new() } else { format!(": {text}") }
}

#[cfg(test)]
mod tests {
    use axum::http::StatusCode;
    use kube::Client;
    use serde_json::{Value, json};
    use skerry_view::Overview;

    use super::*;
    use crate::output::overview::render;
    use crate::output::served::client;

    async fn fleet() -> Overview {
        let answers: Value = include_str!("../../crates/view/testdata/delivered.json").parse().unwrap();
        Overview::read(&client(answers)).await.unwrap()
    }

    #[tokio::test]
    async fn status_says_where_each_runs_and_why_and_what_each_node_lacks() {
        insta::assert_snapshot!(render(&fleet().await));
    }

    #[tokio::test]
    async fn the_json_has_every_cluster_node_and_requirement() {
        let fleet = json!(fleet().await);
        assert_eq!(fleet["attachedClusters"][0]["labels"], json!({"tier": "cloud"}));
        assert_eq!(fleet["attachedClusters"][0]["readyNodes"], 1);
        assert_eq!(fleet["bundles"][0]["clusters"][0]["reason"], "Unhealthy");
        assert_eq!(fleet["apps"][0]["copies"][0]["components"][0]["nodes"], json!(["a"]));
        assert_eq!(fleet["apps"][1]["rejected"][1]["requirement"], "components[0].sensors[0].camera.model");
        assert_eq!(fleet["clusters"].as_array().unwrap().len(), 1);
    }

    #[tokio::test]
    async fn whoever_may_not_list_them_sees_no_word_of_them_and_no_error() {
        let refusal = json!({"kind": "Status", "status": "Failure", "reason": "Forbidden", "code": 403}).to_string();
        let server = axum::Router::new().fallback(async move || (StatusCode::FORBIDDEN, refusal));
        let fleet = Overview::read(&Client::new(server, "ada")).await.unwrap();
        assert_eq!(json!(fleet), json!({"sites": [], "hosts": [], "clusters": [], "slices": [], "unreadable": []}));
    }

    #[test]
    fn a_long_list_is_cut_and_counted() {
        let names = ["a", "b", "c", "d", "e", "f"].map(String::from);
        assert_eq!(some_of(&names, 200), "a, b, c, d, e and 195 more");
        assert_eq!([some_of(&names[..0], 0), some_of(&names[..0], 3)], ["-", "3 not listed"]);
    }
}
