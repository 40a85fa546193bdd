//! The HTTP API through a node port, and alerts.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener};
use std::process::Command;
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use serde_json::{Value, json};

use super::rig::{Rig, TLS_NODE_PORT, env, recommendation};
use crate::harness::{eventually, output};

/// A webhook's URL, and the bodies that it is sent. It refuses the first, which must then come again.
fn webhook(address: Ipv4Addr) -> (String, Receiver<Value>) {
    let (listener, (sender, bodies)) = (TcpListener::bind((address, 0)).unwrap(), mpsc::channel());
    let url = format!("http://{}/hook", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for (index, stream) in listener.incoming().enumerate() {
            let mut request = BufReader::new(stream.unwrap());
            let head: Vec<_> = (&mut request).lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
            let length = head.iter().find_map(|line| line.strip_prefix("content-length: ")?.parse().ok()).unwrap();
            let body: Value = serde_json::from_reader((&mut request).take(length)).unwrap();
            let status = if index == 0 { 503 } else { 204 };
            write!(request.get_mut(), "HTTP/1.0 {status} \r\n\r\n").unwrap();
            if index > 0 && sender.send(body).is_err() {
                return;
            }
        }
    });
    (url, bodies)
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn the_api_shows_callers_only_what_kubernetes_would_and_alerts_reach_a_webhook() {
    let rig = Rig::new("serve");
    let (url, alerts) = webhook(rig.own_address());
    rig.deploy("web", json!({"resources": {"requests": {"cpu": "100m", "memory": "1Gi"}}}));
    rig.deploy("busy", json!({"args": ["probe", "load", "--busy"], "resources": {"limits": {"cpu": "50m"}}}));
    let prices = [("SKERRY_PRICE_CORE_HOUR", "0"), ("SKERRY_PRICE_GIB_HOUR", "1")];
    rig.install(
        json!({"env": env(&[&prices[..], &[("SKERRY_ALERT_WEBHOOK", &url), ("SKERRY_ALERT_AFTER", "1s")]].concat())}),
    );
    let (admin, reader) = (rig.token("cluster-admin", true), rig.token("view", false));
    rig.import(&admin, &["web"], |_| 0.01);
    rig.wait_for(&recommendation("web"), "/status/monthlyCost/present", "730");

    let description: Value = serde_json::from_str(&rig.call("", "/openapi.json", None).1).unwrap();
    for (route, methods) in description["paths"].as_object().unwrap() {
        let path = |namespace| route.replace("{namespace}", namespace).replace("{name}", "deployment-web");
        for method in methods.as_object().unwrap().keys() {
            let body = (method == "post").then_some(r#"{"source": "nothing", "containers": []}"#);
            let statuses = ["", "forged", &reader, &admin].map(|token| rig.call(token, &path("serve"), body).0);
            assert_eq!(
                statuses,
                [401, 401, if route.contains("{namespace}") { 200 } else { 403 }, 200],
                "{method} {route}"
            );
            assert_eq!(rig.call(&reader, &path("kube-system"), body).0, 403, "{method} {route}");
        }
    }
    let costs: Value = serde_json::from_str(&rig.call(&reader, "/api/v1/namespaces/serve/costs", None).1).unwrap();
    let cost = json!({"present": 730.0, "recommended": 71.29, "template": 730.0, "steady": 71.29});
    assert_eq!(costs["workloads"], json!({"serve/deployment-web": cost}));
    assert!(!rig.call(&reader, "/api/v1/namespaces/serve/recommendations", None).1.contains("coredns"));
    assert_eq!(rig.call(&reader, "/api/v1/namespaces/serve/recommendations/web", None).0, 404);
    let (status, problem) =
        rig.call(&admin, "/api/v1/history", Some(r#"{"source": "a", "containers": [{"path": 1}]}"#));
    assert!(status == 400 && problem.contains("line 1 column"), "{problem}");

    let template = r#"go-template={{index .data "ca.crt" | base64decode}}"#;
    let ca = rig.fleet.kubectl.run(&["get", "secret/skerry-optimizer-tls", "-n", "federatorai", "-o", template]);
    let name = format!("federatorai-rest.federatorai.svc:{TLS_NODE_PORT}");
    let mut curl = Command::new("curl");
    curl.args(["-fsS", "--noproxy", "*", "--cacert", &rig.fleet.test.file("ca.crt", ca), &format!("https://{name}/")]);
    assert!(
        output(curl.args(["--resolve", &format!("{name}:{}", rig.node_address())])).unwrap().contains("openapi.json")
    );

    let next_alert = || loop {
        let alert = alerts.recv_timeout(Duration::from_secs(180)).expect("the webhook is sent an alert");
        if alert["namespace"] == "serve" {
            break ["status", "kind", "workload"].map(|field| alert[field].as_str().unwrap().to_owned());
        }
    };
    assert_eq!(next_alert(), ["firing", "CpuThrottled", "busy"]);
    assert!(rig.call(&reader, "/api/v1/namespaces/serve/alerts", None).1.contains("its CPU limit holds it back"));
    let (_, metrics) = rig.call(&admin, "/metrics", None);
    let firing = metrics.lines().find_map(|line| line.strip_prefix(r#"skerry_optimizer_alerts{kind="CpuThrottled"} "#));
    assert!(firing.is_some_and(|count| count != "0"), "{metrics}");
    assert!(rig.kubectl("get events -o jsonpath={..reason}").contains("CpuThrottled"));
    rig.kubectl("scale deployment/busy --replicas=0");
    assert_eq!(next_alert(), ["resolved", "CpuThrottled", "busy"]);

    rig.kubectl("delete rolebinding/serve-view");
    eventually("the reader is refused", || match rig.call(&reader, "/api/v1/namespaces/serve/costs", None) {
        (403, _) => Ok(()),
        answer => Err(answer),
    });
}
