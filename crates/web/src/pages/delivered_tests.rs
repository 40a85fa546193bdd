//! What the pages say of attached clusters, Bundles and apps.

use super::tests::{NOTHING, assert_says, draw, keep};

const ANSWERS: &str = include_str!("../../../view/testdata/delivered.json");

/// A cluster's pages are those of the attached one.
async fn page(template: &str) -> String {
    let page = draw(ANSWERS, NOTHING, "rented", template).await;
    keep(&format!("delivered-{template}"), &page);
    assert!(!page.contains("<b data-markup>"), "{page}");
    page
}

#[tokio::test]
async fn an_app_shows_where_it_runs_and_why_or_what_each_cluster_and_node_lacks() {
    let page = page("apps.html").await;
    assert_says(
        &page,
        &[
            "watch Ready In edge Why there: it is the only cluster that qualifies",
            "server In the namespace watch a Ready Goal latency &lt;= 20 : missed",
            "Goals met, by weight: 50% Why not elsewhere",
            "Where it cannot run",
            "rented The whole cluster cluster_placement.location.country it must be el, and is nl",
            "edge Node a components[0].sensors[0].camera.model For eye it must be d455, and is &lt;b data-markup&gt;",
            "And 2 more.",
            "In gone leaving",
            "worker In the namespace moving – Not ready it waits for db",
        ],
    );
    assert!(page.contains(r#"href="/clusters/-/rented""#) && !page.contains("/gone"), "{page}");
}

#[tokio::test]
async fn a_bundle_shows_where_its_rollout_has_stopped() {
    let page = page("bundles.html").await;
    assert_says(&page, &["Healthy on 1 of 4", "edge Unhealthy Deployment tools&#x2f;server: &lt;b", "rented Ready"]);
    assert_eq!(page.matches(r#"class="state bad">Unhealthy"#).count(), 2, "the Bundle and its cluster");
}

#[tokio::test]
async fn an_attached_cluster_is_listed_with_the_others_and_has_nodes_without_hosts() {
    assert_says(&page("clusters.html").await, &["rented Attached 1.33.1", "1 of 2"]);
    let overview = page("cluster.html").await;
    assert_says(&overview, &["Nodes ready 1 of 2", "tier=cloud", "App moving Not ready", "Bundle tools Ready"]);
    assert!(!overview.contains("holds no hosts") && !overview.contains("watch"), "{overview}");
    let nodes = page("nodes.html").await;
    assert_says(&nodes, &["vm-1 Ready 192.0.2.7 · Ubuntu 24.04 No agent", "vm-2 NotReady"]);
    assert!(!nodes.contains("Energy") && !nodes.contains("secrets"), "{nodes}");
}

#[tokio::test]
async fn the_fleet_lists_what_is_not_ready_of_each() {
    let page = page("fleet.html").await;
    assert_says(
        &page,
        &["Apps 3 2 not ready", "Cluster lost ClusterUnreachable", "App blind", "Bundle tools Unhealthy"],
    );
}
