//! Kafka and nginx scalers, with real pods and a real Prometheus that holds generated series.

use serde_json::{Value, json};

use super::exporters::Scrapes;
use super::rig::{HOUR, Rig, env, now, recommendation};
use super::server::{Metrics, Prometheus};

const DAY: u32 = 24 * HOUR;

/// Three days, which run on for as long as the test could. Both workloads were saturated for a time five hours ago.
fn history() -> Metrics {
    let (start, mut metrics) = (now(), Metrics::default());
    let scrapes = Scrapes { during: start - 3 * DAY..start + HOUR, every: 60 };
    let was_saturated = |time| (start - 5 * HOUR..start - 5 * HOUR + 600).contains(&time);
    // The topic now gets more than its three partitions' consumers can take.
    scrapes.kafka(&mut metrics, r#"namespace="kafka""#, "billing", |time| match time {
        _ if time + 600 > start => (500.0, 1),
        _ if was_saturated(time) => (200.0, 1),
        _ => (50.0, 1),
    });
    // The site is quiet, but on each earlier day its load climbed all through this hour.
    let service = r#"namespace="ingress-nginx",exported_namespace="traffic",exported_service="front""#;
    scrapes.nginx(&mut metrics, "traffic", service, |time| match (time + 4 * DAY + 1200 - start) % DAY {
        climbing @ ..5400 if time + HOUR < start => (20.0 + f64::from(climbing) / 6.0, 20),
        _ if was_saturated(time) => (200.0, 1),
        _ => (20.0, 1),
    });
    metrics
}

fn scaler() -> Value {
    let group = json!({"kind": "Deployment", "namespace": "traffic", "name": "consumer", "topic": "orders"});
    let kafka = json!({"exporterNamespace": "kafka", "consumerGroup": group, "hpaParameters": {"maxReplicas": 10}});
    let nginx = json!({
        "target": {"kind": "Deployment", "namespace": "traffic", "name": "web"},
        "serviceName": "front",
        "exporterNamespace": "ingress-nginx",
        "hpaParameters": {"maxReplicas": 10, "targetResponseTime": 200},
    });
    let entry = |kind: &str, block| json!({"type": kind, "scaling": "hpa", "enableExecution": true, kind: block});
    json!({
        "apiVersion": "autoscaling.containers.ai/v1alpha2",
        "kind": "AlamedaScaler",
        "metadata": {"name": "both", "namespace": "traffic"},
        "spec": {"clusterName": "", "controllers": [entry("kafka", kafka), entry("nginx", nginx)]},
    })
}

#[test]
#[ignore = "waits minutes for real pods"]
fn a_consumer_and_a_web_server_scale_from_their_series_in_prometheus() {
    let rig = Rig::new("traffic");
    for name in ["consumer", "web"] {
        rig.deploy(name, json!({}));
    }
    rig.apply(scaler());
    rig.apply_service(json!({}));
    rig.wait_for("alamedascaler/both", "/status/conditions", "NoPrometheus");

    let prometheus = Prometheus::start_on(rig.own_address(), &history(), "");
    let url = format!("http://{}", prometheus.address);
    rig.install(json!({"enableExecution": true, "env": env(&[("SKERRY_PROMETHEUS_URL", &url)])}));
    rig.wait_for("alamedascaler/both", "/status/conditions/0", "execution is on for 2 of its 2 workloads");
    rig.wait_for(&recommendation("consumer"), "/status/conditions/0", "each partition has a replica");
    for (name, replicas) in [("consumer", "3"), ("web", "2")] {
        let status = rig.wait_for(&recommendation(name), "/status/execution", "Applied")["status"].clone();
        assert_eq!(status["traffic"]["replicaCapacity"].as_f64(), Some(100.0), "{status}");
        rig.wait_for(&format!("deployment/{name}"), "/status/readyReplicas", replicas);
    }

    rig.kubectl("scale deployment/web --replicas=4");
    rig.wait_for("deployment/web", "/spec/replicas", "2");

    drop(prometheus);
    rig.wait_for(&recommendation("web"), "/status/conditions/0", &format!("Prometheus at {url} is unreachable"));
    rig.kubectl("scale deployment/web --replicas=3");
    rig.wait_for(&recommendation("web"), "/status/execution", "nothing shrinks");
    assert_eq!(rig.get("deployment/web")["spec"]["replicas"], 3);
}
