//! What every cluster has with no setting.

use serde_json::{Value, json};
use skerry_local::management::Component;
use skerry_provision::artifacts::number;

use super::{condition, deployment};
use crate::harness::{Fleet, eventually, shell};

#[test]
fn a_cluster_and_the_management_cluster_run_a_safe_etcd_and_an_old_kubernetes_is_named() {
    let Fleet { test, .. } = Fleet::get();
    let ask = |pid: &str| format!("/proc/{pid}/exe --version | sed -n 's/^etcd Version: //p'");
    let embedded = shell(&ask(&test.management().pid(Component::Etcd).unwrap().to_string()));
    let built = test.on_host(Fleet::CONTROL_PLANE, &ask("$(systemctl show -P MainPID skerry-etcd)"));
    assert!(number(&embedded) >= [3, 5, 16] && number(&built) >= [3, 5, 16], "{embedded} {built}");
    assert_eq!(test.get("cluster/shared -n skerry-system")["status"]["components"]["etcd"], built);
    let supported = condition(&test.get("workloadcluster/shared"), "Supported");
    assert_eq!([&supported["status"], &supported["reason"]], ["False", "EndOfLife"]);
    assert!(supported["message"].as_str().unwrap().contains("since 2026-10-27; set its version to 1.35"));
    let facts = &test.get(&format!("host/{}", Fleet::GENERAL))["status"]["facts"];
    assert!(facts["containerd"].as_str().unwrap().starts_with("1.6."), "{facts}");
}

#[test]
fn an_endpoint_slice_with_a_port_that_has_no_number_is_kept_and_dns_stays_up() {
    let Fleet { test, kubectl, .. } = Fleet::get();
    let restarts =
        || kubectl.try_line("get pods -n kube-system -l k8s-app=kube-dns -o jsonpath={..restartCount}").unwrap();
    let before = restarts();
    let apply = |name: &str, port: Value| {
        let metadata = json!({"name": name, "labels": {"kubernetes.io/service-name": name}});
        let service =
            json!({"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": {"clusterIP": "None"}});
        let slice = json!({
            "apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "metadata": metadata, "addressType": "IPv4",
            "ports": [port], "endpoints": [{"addresses": [test.address_of(Fleet::CONTROL_PLANE)]}],
        });
        kubectl.run(&["apply", "-f", &test.file("slice.json", format!("{service}\n{slice}"))]);
    };
    kubectl.run(&["apply", "-f", &test.file("resolver.json", deployment("resolver", json!({})))]);
    let resolve = |name: &str| {
        let line = format!("exec deploy/resolver -- /skerry probe connect --timeout 5s {name}.default:6443");
        eventually("the name resolves", || kubectl.try_line(&line));
    };

    apply("portless", json!({"name": "p"}));
    // CoreDNS learns of slices in their order, so it has outlived the first once it knows the second.
    apply("numbered", json!({"name": "p", "port": 6443}));
    resolve("numbered");
    assert_eq!(test.get(&kubectl.object("endpointslice/portless"))["ports"], json!([{"name": "p", "protocol": "TCP"}]));
    apply("portless", json!({"name": "p", "port": 6443}));
    resolve("portless");
    assert_eq!(restarts(), before);
    kubectl
        .try_line("delete deploy/resolver svc/portless svc/numbered endpointslice/portless endpointslice/numbered")
        .unwrap();
}

#[test]
fn kubectl_top_works_and_an_autoscaler_scales_a_loaded_deployment() {
    let Fleet { test, kubectl, .. } = Fleet::get();
    let resources = json!({"requests": {"cpu": "10m"}, "limits": {"cpu": "50m"}});
    let loaded =
        deployment("loaded", json!({"args": ["probe", "load", "--busy", "--memory", "30"], "resources": resources}));
    kubectl.try_line("create namespace scaled").unwrap();
    kubectl.run(&["apply", "-n", "scaled", "-f", &test.file("loaded.json", loaded)]);
    kubectl.try_line("autoscale -n scaled deploy/loaded --min=1 --max=2 --cpu=50%").unwrap();

    eventually("the pod's load shows", || {
        let row = kubectl.try_line("top pods -n scaled -l app=loaded --no-headers")?;
        let amount = |at, unit| row.split_whitespace().nth(at)?.strip_suffix(unit)?.parse::<u32>().ok();
        let is_right = matches!((amount(1, "m"), amount(2, "Mi")), (Some(20..=70), Some(30..=80)));
        if is_right { Ok(()) } else { Err(row) }
    });
    eventually("every node shows", || {
        kubectl
            .try_line("top nodes --no-headers")
            .map(|rows| rows.matches('%').count())
            .and_then(|it| if it == 6 { Ok(()) } else { Err(it.to_string()) })
    });
    kubectl.try_line("wait -n scaled deploy/loaded --for=jsonpath={.spec.replicas}=2 --timeout=10m").unwrap();

    let path = "/apis/metrics.k8s.io/v1beta1";
    let refusal = kubectl.try_line(&format!("get --as=system:serviceaccount:scaled:default --raw {path}/pods"));
    assert!(refusal.unwrap_err().contains("Forbidden"));
    assert!(kubectl.try_line(&format!("get --raw {path}/namespaces/scaled/nodes")).unwrap_err().contains("NotFound"));
    let direct = format!("curl -ks -o /dev/null -w %{{http_code}} https://127.0.0.1:9782{path}/pods || true");
    assert_eq!(test.on_host(Fleet::CONTROL_PLANE, &direct), "000");
    kubectl.try_line("delete namespace scaled --timeout=10m").unwrap();
}
