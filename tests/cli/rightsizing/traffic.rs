//! The queries for Kafka and nginx scalers, against a real Prometheus.

use skerry_rightsize::HOUR;
use skerry_rightsize::example::START;
use skerry_rightsize::prometheus::traffic::Subject;
use skerry_rightsize::prometheus::{Client, Connection};
use skerry_rightsize::traffic::{Reading, Strain};

use super::exporters::Scrapes;
use super::server::{Metrics, Prometheus};

const NOW: u32 = START + HOUR;

fn scrapes(every: u32) -> Scrapes {
    Scrapes { during: START..NOW + 1, every }
}

fn serve(metrics: &Metrics) -> (Prometheus, Client) {
    skerry_provision::tls::install_provider();
    let prometheus = Prometheus::start(metrics, "");
    let client = Client::new(Connection { url: format!("http://{}", prometheus.address), ..Connection::default() });
    (prometheus, client.unwrap())
}

fn web<'a>(namespace: &'a str, exporter_namespace: &'a str) -> Subject<'a> {
    Subject { labels: &[], namespace, name: "web", is_stateful_set: false, exporter_namespace }
}

fn rates(reading: Reading) -> (f32, f32, Option<u32>) {
    (reading.arrivals.round(), reading.served.round(), reading.replicas)
}

#[tokio::test]
async fn a_consumer_group_is_read_once_at_any_scrape_interval_and_its_faults_are_named() {
    const GROUP: &str = r#"bill"} or vector(9) #"#;
    let mut metrics = Metrics::default();
    for (scrape, every, group, members) in [
        (r#"namespace="twice",pod="a""#, 15, GROUP, 2),
        (r#"namespace="twice",pod="b""#, 15, GROUP, 2),
        (r#"kubernetes_namespace="slow""#, 300, GROUP, 2),
        (r#"namespace="shared",pod="a""#, 60, "stuck", 0),
        (r#"namespace="shared",pod="b""#, 60, "other", 2),
    ] {
        scrapes(every).kafka(&mut metrics, scrape, group, |_| (260.0, members));
    }
    let (_prometheus, client) = serve(&metrics);
    let read = async |exporter, group, ready| {
        web("shop", exporter).kafka(&client, ("orders", group), (NOW, ready)).await?.at(&client, NOW).await
    };

    for (exporter, seconds) in [("twice", HOUR + 15), ("slow", HOUR + 300)] {
        let reading = read(exporter, None, 2).await.unwrap();
        assert_eq!(rates(reading), (260.0, 200.0, Some(2)), "{exporter}");
        assert_eq!(reading.strain, Strain::Lag { messages: 60.0 * seconds as f32, lagging: 3, partitions: 3 });
    }
    assert_eq!(read("twice", Some(GROUP), 1).await.unwrap().replicas, Some(1), "one pod runs both members");
    let stuck = read("shared", Some("stuck"), 2).await.unwrap();
    assert_eq!(stuck.strain, Strain::Lag { messages: 0.0, lagging: 0, partitions: 3 });
    for (exporter, group, message) in [
        ("shared", None, "has 2 consumer groups; name one in consumerGroup.groupId"),
        ("twice", Some("typo"), r#"consumergroup="typo""#),
        ("elsewhere", None, "has no recent series kafka_consumergroup_current_offset"),
    ] {
        let fault = read(exporter, group, 2).await.unwrap_err().to_string();
        assert!(fault.contains(message), "{fault}");
    }
}

#[tokio::test]
async fn a_service_is_found_whether_or_not_its_scrape_renamed_its_labels() {
    let (mut metrics, state) = (Metrics::default(), |time| (if time > START + HOUR / 2 { 500.0 } else { 0.0 }, 3));
    let scrapings = [
        ("kept", r#"namespace="kept",service="front""#),
        ("one", r#"namespace="ingress-nginx",exported_namespace="one",service="front""#),
        ("both", r#"namespace="ingress-nginx",exported_namespace="both",service="metrics",exported_service="front""#),
    ];
    for (namespace, labels) in scrapings {
        scrapes(30).nginx(&mut metrics, namespace, labels, state);
    }
    let (_prometheus, client) = serve(&metrics);
    for (namespace, _) in scrapings {
        let queries = web(namespace, "ingress-nginx").nginx(&client, "front", NOW).await.unwrap();
        let history = queries.history(&client, START + 600, NOW).await.unwrap();
        let [idle, busy] = [history[0], history[50]].map(|reading| (rates(reading), reading.strain));
        assert_eq!(idle, ((0.0, 0.0, Some(3)), Strain::ResponseTime(0.0)), "{namespace}");
        assert_eq!(busy, ((300.0, 300.0, Some(3)), Strain::ResponseTime(1.0)), "{namespace}");
        assert!(queries.at(&client, NOW + HOUR).await.is_err(), "series that have ended are not taken as idle");
    }
    let fault = web("kept", "elsewhere").nginx(&client, "front", NOW).await.err().unwrap().to_string();
    assert!(fault.contains(r#"controller_namespace="elsewhere""#) && fault.contains("check serviceName"), "{fault}");
}
