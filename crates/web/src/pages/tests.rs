//! What the pages say of a workload whose pods have been resized for the hour, and what all tests of pages share.

use axum::http::Uri;
use kube::Client;
use serde_json::json;
use skerry_view::Sight;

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
        "status": {"mode": "Resize", "containers": [container], "monthlyCost": cost, "templatePatch": patch},
    });
    Arc::new(serde_json::from_value(object).unwrap())
}

/// The list's and the workload's, without markup.
fn texts(patch: &str, is_up: bool) -> [String; 2] {
    let (frame, recommendation) = (Frame::optimizer(None), resized(patch));
    let history = if is_up { Ok(History { containers: vec![] }) } else { Err("it does not answer".into()) };
    let one = workload(&frame, &recommendation, history, is_up);
    [workloads(&frame, &[recommendation], is_up), one].map(|Page(page)| text(&page.unwrap()))
}

pub struct Everything;

impl Sight for Everything {
    type Error = kube::Error;

    async fn may_list<K: kube::Resource<DynamicType = ()>>(&self, _: Option<&str>) -> kube::Result<bool> {
        Ok(true)
    }
}

/// For an API server that has `answers`, by path, but for the paths that contain `absent`.
pub fn client(answers: &str, absent: &'static str) -> Client {
    let answers: serde_json::Value = answers.parse().unwrap();
    let server = axum::Router::new().fallback(async move |uri: Uri| {
        let answer = answers.get(uri.path()).filter(|_| !uri.path().contains(absent));
        answer.map(ToString::to_string).ok_or(StatusCode::NOT_FOUND)
    });
    Client::new(server, "default")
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
        assert!(text.contains("Saving against the template 11.11") && !text.contains("1.22"), "{text}");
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
