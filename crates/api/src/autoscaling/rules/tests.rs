use serde_json::{Value, json};

use super::*;
use crate::field::join;

fn scaler(namespace: &str, name: &str, controller: Value) -> Arc<AlamedaScaler> {
    let mut entry = json!({"type": "generic", "scaling": "vpa", "enableExecution": true});
    entry.as_object_mut().unwrap().extend(controller.as_object().unwrap().clone());
    let spec = json!({"clusterName": "", "controllers": [entry]});
    serde_json::from_value(json!({"metadata": {"namespace": namespace, "name": name}, "spec": spec})).unwrap()
}

fn target(namespace: &str) -> Value {
    json!({"target": {"kind": "Deployment", "namespace": namespace, "name": "web"}})
}

fn rules(execution: bool, scalers: &[Arc<AlamedaScaler>]) -> Rules {
    let spec = json!({"version": "latest", "enableExecution": execution});
    let service = json!({"metadata": {"namespace": "federatorai", "name": "main"}, "spec": spec});
    Rules::new(&serde_json::from_value(service).unwrap(), scalers)
}

fn web(rules: &Rules) -> Option<&Rule> {
    rules.governing(Subject { kind: TargetKind::Deployment, namespace: "shop", name: "web", labels: &BTreeMap::new() })
}

#[test]
fn a_workload_is_changed_only_with_both_switches_on() {
    for (service, own, mode) in [(true, true, Mode::Resize), (true, false, Mode::Advise), (false, true, Mode::Advise)] {
        let rules = rules(service, &[scaler("shop", "a", json!({"generic": target("shop"), "enableExecution": own}))]);
        assert_eq!(rules.mode(web(&rules)), mode);
    }
}

#[test]
fn only_a_scaler_beside_the_service_reaches_another_namespace() {
    for controller in [json!({"generic": target("shop")}), json!({"selector": {}, "namespaces": ["shop"]})] {
        let outsider = scaler("other", "a", controller.clone());
        assert!(join(parse(&outsider, "federatorai").ignored).contains("a scaler in other cannot reach shop"));
        assert!(web(&rules(true, &[outsider])).is_none());
        assert!(web(&rules(true, &[scaler("federatorai", "a", controller)])).is_some());
    }
}

#[test]
fn a_name_beats_a_selector() {
    let scalers =
        [scaler("shop", "a", json!({"selector": {}})), scaler("shop", "b", json!({"generic": target("shop")}))];
    assert_eq!(web(&rules(true, &scalers)).unwrap().scaler.as_deref(), Some("shop/b"));
}

#[test]
fn a_fault_is_named_and_holds_its_workloads_as_they_are() {
    let mut backwards = target("shop");
    backwards["hpaParameters"] = json!({"minReplicas": 3, "maxReplicas": 2});
    for (controller, fault) in [
        (json!({"selector": {}, "bounds": {"min": {"cpu": 2}, "max": {"cpu": 1}}}), "max.cpu: is below bounds.min"),
        (json!({"generic": target("shop"), "scaling": "hpa"}), "hpaParameters: scaling: hpa needs"),
        (json!({"generic": backwards, "scaling": "hpa"}), "minReplicas: is above maxReplicas"),
    ] {
        let scaler = scaler("shop", "a", controller);
        assert!(parse(&scaler, "federatorai").errors.to_string().contains(fault), "{fault}");
        let rules = rules(true, &[scaler]);
        assert!(rules.holds(web(&rules)));
    }
}

fn kafka() -> Value {
    let group = json!({"kind": "Deployment", "namespace": "shop", "name": "web", "topic": "orders"});
    let kafka = json!({"exporterNamespace": "kafka", "consumerGroup": group, "hpaParameters": {"maxReplicas": 9}});
    json!({"type": "kafka", "scaling": "hpa", "kafka": kafka})
}

fn nginx() -> Value {
    let mut nginx = target("shop");
    (nginx["serviceName"], nginx["exporterNamespace"]) = (json!("front"), json!("ingress"));
    nginx["hpaParameters"] =
        json!({"minReplicas": 4, "maxReplicas": 9, "targetResponseTime": 200, "replicaMarginPercentage": 100});
    json!({"type": "nginx", "scaling": "hpa", "nginx": nginx})
}

#[test]
fn kafka_and_nginx_entries_scale_their_workload_on_its_traffic() {
    let topic = TrafficSource::Kafka { topic: "orders".into(), group: None };
    let service = TrafficSource::Nginx { service: "front".into() };
    for (controller, expected) in [(kafka(), (1..=9, 1.0, topic, 60_000)), (nginx(), (4..=9, 0.35, service, 200))] {
        let rules = rules(true, &[scaler("shop", "a", controller)]);
        assert_eq!(rules.mode(web(&rules)), Mode::Scale);
        let rule = web(&rules).unwrap().replicas.clone().unwrap();
        assert_eq!(rule.within(Some(1)).bounds, 1..=1);
        let Traffic { source, delay, .. } = rule.traffic.unwrap();
        assert_eq!((rule.bounds, rule.utilization, source, delay.as_millis()), expected);
    }
}

#[test]
fn each_fault_or_unused_field_of_a_traffic_entry_is_named() {
    for (mut controller, pointer, value, named) in [
        (kafka(), "/scaling", json!("vpa"), "scaling: traffic decides the number of replicas"),
        (kafka(), "/kafka/hpaParameters", json!(null), "kafka.hpaParameters: scaling: hpa needs maxReplicas"),
        (kafka(), "/kafka/consumerGroup/topic", json!(""), "consumerGroup.topic: is empty"),
        (kafka(), "/kafka/consumerGroup/namespace", json!("bank"), "consumerGroup.namespace: a scaler in shop cannot"),
        (kafka(), "/kafka/exporterNamespace", json!(".*"), r#"exporterNamespace: ".*" is not the name of a namespace"#),
        (kafka(), "/type", json!("nginx"), "nginx: type: nginx needs this block"),
        (nginx(), "/type", json!("generic"), "nginx: the type is generic"),
        (nginx(), "/nginx/target/kind", json!("DaemonSet"), "a DaemonSet has no number of replicas"),
        (nginx(), "/nginx/hpaParameters/maxReplicas", json!(3), "nginx.hpaParameters.minReplicas: is above"),
    ] {
        *controller.pointer_mut(pointer).unwrap() = value;
        let Parsed { rules, errors, ignored } = parse(&scaler("shop", "a", controller), "federatorai");
        let said = format!("{errors} {}", join(ignored));
        assert!(said.contains(named) && rules.iter().all(|rule| rule.held), "{named}: {said}");
    }
}
