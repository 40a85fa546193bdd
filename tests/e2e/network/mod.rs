//! A node's own network: what Skerry's routes leave alone, and what comes back after the firewall is flushed.

mod policy;
mod subnets;

use serde_json::json;

use crate::harness::{Fleet, Kubectl, TestHome, eventually};

/// Flushes the firewall of `node` with the command `flush`, and waits until Services, host ports and the pods' way out
/// all work again. `outside` is another host on the node's subnet.
pub fn a_flushed_firewall_comes_back(test: &TestHome, kubectl: &Kubectl, node: &str, outside: &str, flush: &str) {
    let container = json!({
        "name": "main", "image": skerry_provision::image::SKERRY, "args": ["probe", "serve", "hello"],
        "ports": [{"containerPort": 8080, "hostPort": 18080}],
    });
    let spec = json!({"containers": [container], "nodeName": node, "terminationGracePeriodSeconds": 0});
    let metadata = json!({"name": "flushed", "labels": {"app": "flushed"}});
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec});
    kubectl.run(&["create", "-f", &test.file("flushed.json", pod)]);
    kubectl.run(&["expose", "pod", "flushed", "--port=80", "--target-port=8080"]);
    // It answers only the node's own address, so a pod gets through only if it is masqueraded.
    let serve =
        format!("printf 'A:{}\\nD:*\\n' >/run/outside.conf; echo hello >/run/index.html", test.address_of(node));
    test.on_host(
        outside,
        &format!("{serve}; systemd-run -q -u outside busybox httpd -f -p 18081 -h /run -c /run/outside.conf"),
    );

    let from_pod = |target: &str| kubectl.try_run(&["exec", "flushed", "--", "/skerry", "probe", "get", target]);
    let all_work = || {
        let host_port = format!("curl -fsS -m 2 http://{}:18080 || echo closed", test.address_of(node));
        Some(test.on_host(outside, &host_port))
            .filter(|answer| answer.contains("hello"))
            .ok_or("the host port is closed")?;
        let answer = from_pod(&format!("{}:18081", test.address_of(outside)))?;
        if answer == "hello" { from_pod("flushed.default:80") } else { Err(answer) }
    };
    eventually("the pod's network works", all_work);
    test.on_host(node, flush);
    eventually("the pod's network works again", all_work);

    test.on_host(outside, "systemctl stop outside; rm /run/outside.conf /run/index.html");
    kubectl.run(&["delete", "pod,service", "flushed"]);
    eventually("its host port goes with the pod", || {
        let rules = test.on_host(node, "iptables -t nat -S");
        if rules.contains("18080") { Err(rules) } else { Ok(()) }
    });
}

#[test]
#[ignore = "builds a cluster of its own"]
fn the_rules_come_back_however_they_were_flushed() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["node"]);
    let kubectl = crate::harness::TunedNode::alone(&test, "node").kubectl;
    test.add_hosts(&["outside"]);
    for flush in ["nft flush ruleset", "iptables -F; iptables -t nat -F", "echo 0 >/proc/sys/net/ipv4/ip_forward"] {
        a_flushed_firewall_comes_back(&test, &kubectl, "node", "outside", flush);
    }
}

#[test]
fn a_gateway_wins_over_the_route_to_the_service_range() {
    let test = &Fleet::get().test;
    let gateway = test.on_subnet(Fleet::PINNED, 1);
    let lookup = "ip route get 10.96.200.53";
    assert!(!test.on_host(Fleet::PINNED, lookup).contains(" via "));
    // Wider than the Service range, and narrow enough to leave the other tests' traffic alone.
    let route = format!("10.96.0.0/11 via {gateway}");
    let found = test.on_host(Fleet::PINNED, &format!("ip route add {route}; {lookup}; ip route delete {route}"));
    assert!(found.contains(&format!(" via {gateway} ")), "{found}");
}
