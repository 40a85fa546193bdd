//! What the pages say of slices, of a host that has stopped, and of a fleet too large for one page.

use serde_json::{Value, json};

use super::tests::{NOTHING, assert_says, draw, keep};

const ANSWERS: &str = include_str!("../../../view/testdata/lent.json");
const HOSTS: &str = "/apis/skerry.dev/v1/hosts";

async fn page(template: &str) -> String {
    let page = draw(ANSWERS, NOTHING, "class", template).await;
    keep(&format!("lent-{template}"), &page);
    page
}

/// With 60 of everything, all like the first of its kind but for a number after the name.
async fn crowded(address: &str) -> String {
    let mut answers: Value = ANSWERS.parse().unwrap();
    let delivered: Value = include_str!("../../../view/testdata/delivered.json").parse().unwrap();
    for path in ["/apis/skerry.dev/v1/bundles", "/apis/mlsysops.eu/v1/mlsysopsapps"] {
        answers[path] = delivered[path].clone();
    }
    let numbered = |first: &Value, name: &str| {
        Value::from_iter((0..60).map(|number| {
            let mut copy = first.clone();
            *copy.pointer_mut(name).unwrap() =
                json!(format!("{}-{number:03}", first.pointer(name).unwrap().as_str().unwrap()));
            copy
        }))
    };
    for list in answers.as_object_mut().unwrap().values_mut().filter(|list| list["items"][0].is_object()) {
        list["items"] = numbered(&list["items"][0], "/metadata/name");
    }
    let members = &mut answers["/apis/skerry.dev/v1/clusters"]["items"][0]["status"]["hosts"];
    *members = numbered(&members[0], "/name");
    let page = draw(&answers.to_string(), NOTHING, "class-000", address).await;
    keep(&format!("crowded-{}", address.split('?').next().unwrap()), &page);
    page
}

#[tokio::test]
async fn a_slice_shows_its_holder_and_how_to_get_in_or_why_nobody_can() {
    let says = [
        "Holder ada",
        "ssh -p 2222 student@192.0.2.1",
        "skerry kubeconfig class -n ada",
        "Holder bob",
        "guest has no SSH key or password",
        "other Ready 192.0.2.3",
    ];
    assert_says(&page("slices.html").await, &says);
}

#[tokio::test]
async fn a_stopped_host_is_red_and_a_link_on_every_page_and_says_since_when() {
    for template in ["fleet.html", "hosts.html", "cluster.html", "nodes.html", "slices.html"] {
        let page = page(template).await;
        assert!(page.contains(r#"state bad">Unreachable"#) && !page.contains("state busy"), "{page}");
        assert!(template == "hosts.html" || page.contains(r#"href="/hosts?show=down#host-down""#), "{page}");
        assert_says(&page, &["Since 1 Jan 2027, 02:15 UTC"]);
    }
}

#[tokio::test]
async fn a_tenant_who_may_list_no_host_sees_the_same_colour_and_no_link() {
    let mut answers: Value = ANSWERS.parse().unwrap();
    answers[HOSTS]["items"] = json!([]);
    let page = draw(&answers.to_string(), NOTHING, "class", "slices.html").await;
    assert!(page.contains(r#"state bad">NotReady"#) && !page.contains("/hosts?"), "{page}");
}

#[tokio::test]
async fn a_stopped_host_turns_its_site_its_pin_and_their_counts() {
    let page = page("fleet.html").await;
    assert_says(&page, &["Sites 2 1 not ready", "Hosts 3 1 not ready", "rende Ready"]);
    assert!(page.contains(r#"state bad">1 of 2 not ready"#), "{page}");
    assert_eq!([r#"class="alert bad""#, r#" pin bad""#].map(|it| page.matches(it).count()), [4, 1]);
}

#[tokio::test]
async fn a_pool_names_its_cpus_and_its_frequency() {
    assert_says(&page("nodes.html").await, &["frugal shared 800–1200 MHz CPUs 1-3", "No profile CPU 0"]);
}

#[tokio::test]
async fn every_list_is_paged_and_searchable() {
    for (template, range, last) in [
        ("fleet.html", "21–40 of 60", "rende-059"),
        ("hosts.html", "51–60 of 60", "down-059"),
        ("clusters.html", "51–60 of 60", "class-059"),
        ("slices.html", "21–40 of 60", "class-059"),
        ("apps.html", "21–40 of 60", "watch-059"),
        ("bundles.html", "21–40 of 60", "tools-059"),
        ("cluster.html", "51–60 of 60", "down-059"),
        ("nodes.html", "21–40 of 60", "down-059"),
    ] {
        assert_says(&crowded(&format!("{template}?q={last}")).await, &["1 of 60 found"]);
        assert_says(&crowded(&format!("{template}?page=2")).await, &[range]);
    }
    let shown = crowded("hosts.html?show=down-059").await;
    assert!(shown.contains(r#"id="host-down-059""#) && !shown.contains("down-049"), "{shown}");
}

#[tokio::test]
async fn a_search_finds_what_is_not_ready_and_is_only_text() {
    let find = async |search| draw(ANSWERS, NOTHING, "class", &format!("hosts.html?q={search}")).await;
    assert_says(&find("Not+Ready").await, &["1 of 3 found", "down"]);
    let page = find("%22%3E%3Cb+data-markup%3E").await;
    assert_says(&page, &["0 of 3 found"]);
    assert!(page.contains("data-markup") && !page.contains("<b data-markup"), "{page}");
}
