//! What the pages say of a fleet in which hosts sleep.

use super::tests::{NOTHING, assert_says, draw, keep};

/// Drawn from an API server that answers all paths but those that contain `absent`.
async fn page(template: &str, absent: &'static str) -> String {
    let page = draw(include_str!("../../../view/testdata/sleeping.json"), absent, "edge", template).await;
    if absent == NOTHING {
        keep(template, &page);
    }
    page
}

#[tokio::test]
async fn the_fleet_counts_only_a_failed_wake_as_a_fault() {
    let fleet = page("fleet.html", NOTHING).await;
    assert_says(
        &fleet,
        &[
            "Hosts 5 1 not ready, 2 asleep",
            "Not ready Host stuck WakeFailed it has not answered since it was switched on Since 1 Jan 2027, 01:00 UTC Sleep",
            "Saved by sleep: 12.00 host-hours, 180.0 Wh measured by BMC, 500.0 Wh estimated from idleWatts",
            "b Asleep Until 1 Jan 2027, 06:30 UTC: its pods fit on other nodes",
            "spare Asleep Until it is needed: no cluster has claimed it",
            "5 hosts, 2 free, 2 asleep",
        ],
    );
    let hosts = page("hosts.html", NOTHING).await;
    assert_says(&hosts, &["Saved 2.00 host-hours, 180.0 Wh measured by BMC", "Until 1 Jan 2027, 06:30 UTC"]);
    assert_eq!([r#"state bad""#, r#"state asleep""#].map(|tone| hosts.matches(tone).count()), [1, 2]);
}

#[tokio::test]
async fn a_cluster_lacks_no_host_while_some_sleep() {
    for (template, sentence) in [
        ("clusters.html", "1 of 1 and 1 asleep, 1 waking"),
        ("cluster.html", "Asleep Until 1 Jan 2027, 06:30 UTC: its pods fit on other nodes"),
        (
            "nodes.html",
            "b main Asleep No agent has reported on its CPUs. Energy Its agent does not run while it sleeps.",
        ),
    ] {
        let page = page(template, NOTHING).await;
        assert_says(&page, &[sentence]);
        assert!(!page.contains(" bad\"") && !page.contains(" busy\""), "{page}");
    }
}

#[tokio::test]
async fn an_unreadable_history_spoils_only_its_own_chart_and_a_reason_is_only_text() {
    let page = page("sleep.html", NOTHING).await;
    assert_says(
        &page,
        &[
            "No node is put to sleep for now: the forecasts are stale",
            "Hosts on 1 to 3 Demand, in hosts 0.4 to 2.6",
            "b Asleep No until 1 Jan 2027, 06:30 UTC its pods fit on other nodes",
            "Kept on: it has a local volume",
            "There is no chart: the demand history cannot be read",
        ],
    );
    assert_eq!(page.matches(r#"<path class="hosts-on""#).count(), 1);
    assert!(page.contains("&lt;b&gt;") && !page.contains("<b>"), "{page}");
}

#[tokio::test]
async fn what_a_cluster_lacks_is_said_and_the_rest_is_shown() {
    for (absent, sentence) in [
        ("nodeplans", "This cluster has no NodePlan"),
        ("configmaps", "No demand has been recorded yet. Node State"),
        ("v1/nodes", "Hosts on 1 to 3 Demand, in hosts Unknown"),
    ] {
        assert_says(&page("sleep.html", absent).await, &[sentence]);
    }
}
