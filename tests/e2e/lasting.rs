//! Clusters that last: through power cuts, upgrades, lost quorum, and slips of their operator's.

mod availability;
mod bastion;
pub mod database;
mod healing;
mod updates;
mod volumes;

use std::io::{Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};

use crate::harness::{TestHome, eventually};

const CLUSTER: &str = "cluster/c -n skerry-system";

fn cluster(spec: Value) -> Value {
    let metadata = json!({"name": "c", "namespace": "skerry-system"});
    json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": metadata, "spec": spec})
}

/// A home whose operator notices things quickly.
fn watchful() -> TestHome {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CHECK_INTERVAL", "6s");
    test.set_env("SKERRY_SSH_TIMEOUT", "10s");
    test
}

/// Two replicas on different nodes, with a disruption budget, behind a Service of this type.
fn web(service_type: &str) -> Value {
    let (name, labels) = (json!({"name": "web"}), json!({"app": "web"}));
    let container = json!({
        "name": "web",
        "image": skerry_provision::image::SKERRY,
        "args": ["probe", "serve", "hello"],
        "readinessProbe": {"tcpSocket": {"port": 8080}, "periodSeconds": 1, "timeoutSeconds": 10, "failureThreshold": 10},
        // Serves until the Service has let go of it.
        "lifecycle": {"preStop": {"sleep": {"seconds": 8}}},
    });
    let apart = json!([{"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": labels}}]);
    let affinity = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": apart}});
    let template = json!({"metadata": {"labels": labels}, "spec": {"containers": [container], "affinity": affinity}});
    let object =
        |api: &str, kind: &str, spec: Value| json!({"apiVersion": api, "kind": kind, "metadata": name, "spec": spec});
    let ports = json!([{"port": 80, "targetPort": 8080, "nodePort": 30080}]);
    json!({"apiVersion": "v1", "kind": "List", "items": [
        object("apps/v1", "Deployment", json!({"replicas": 2, "selector": {"matchLabels": labels}, "template": template})),
        object("policy/v1", "PodDisruptionBudget", json!({"minAvailable": 1, "selector": {"matchLabels": labels}})),
        object("v1", "Service", json!({"type": service_type, "selector": labels, "ports": ports})),
    ]})
}

/// Waits until `found` gives just this.
#[track_caller]
fn wait_for_text(what: &str, expected: &str, found: impl Fn() -> Result<String, String>) {
    eventually(what, || found().and_then(|text| if text == expected { Ok(()) } else { Err(text) }));
}

/// One request, with no retry.
fn call(address: Ipv4Addr, port: u16, patience: Duration) -> std::io::Result<()> {
    let (mut stream, mut answer) = (TcpStream::connect_timeout(&(address, port).into(), patience)?, String::new());
    stream.set_read_timeout(Some(patience))?;
    stream.write_all(b"GET / HTTP/1.0\r\n\r\n")?;
    stream.read_to_string(&mut answer)?;
    if answer.ends_with("hello\n") { Ok(()) } else { Err(std::io::Error::other(answer)) }
}

/// Has the hosts ignore this machine, and so the operator, while they go on talking to each other.
fn cut_off(test: &TestHome, hosts: &[&str]) {
    for host in hosts {
        let chain = format!("type filter hook input priority -10; ip saddr {} drop", test.on_subnet(host, 1));
        test.on_host(host, &format!("nft 'table ip cut {{ chain input {{ {chain}; }}; }}'"));
    }
}
