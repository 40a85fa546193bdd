use serde_json::{Value, from_value, json};

use super::*;

/// The pod `name` has the label `app: name`, the UID `name`, and its port `web` at 8000 plus the end of its address.
fn pod(namespace: &str, name: &str, node: &str, host: u16) -> Pod {
    let ports = [json!({"name": "web", "protocol": "TCP", "containerPort": 8000 + host})];
    from_value(json!({
        "metadata": {"namespace": namespace, "name": name, "uid": name, "labels": {"app": name}},
        "spec": {"nodeName": node, "containers": [{"ports": ports}]}, "status": {"podIP": format!("10.0.0.{host}")},
    }))
    .unwrap()
}

/// The plan of the node `here`, for one policy in the namespace `x`.
fn plan(spec: Value, given: &[(u8, &str)]) -> Plan {
    let pods = [pod("x", "a", "here", 1), pod("x", "b", "there", 2), pod("y", "c", "here", 4)];
    let namespaces = ["x", "y"].map(|name| (name.into(), Labels::from([("team".into(), name.into())])));
    let given = given.iter().map(|(host, uid)| (Ipv4Addr::new(10, 0, 0, *host), (*uid).into())).collect();
    let policy = from_value(json!({"metadata": {"namespace": "x", "name": "p"}, "spec": spec})).unwrap();
    Cluster::new("here", pods.iter(), namespaces.into(), &given).plan([&policy].into_iter())
}

fn isolated(isolation: &Isolation) -> Vec<u8> {
    isolation.pods.keys().map(|address| address.octets()[3]).collect()
}

#[test]
fn a_policy_isolates_only_this_node_s_pods_of_its_namespace_and_only_in_its_directions() {
    let plan_for = |selector, types| plan(json!({"podSelector": selector, "policyTypes": types, "egress": [{}]}), &[]);
    let ingress = plan_for(json!({}), json!(["Ingress"]));
    assert_eq!((isolated(&ingress.ingress), ingress.egress), (vec![1], Isolation::default()));
    assert!(plan_for(json!({"matchLabels": {"app": "b"}}), json!(["Ingress", "Egress"])).is_empty());
}

#[test]
fn an_address_belongs_to_the_pod_that_was_last_given_it_and_is_closed_once_that_has_gone() {
    let isolated = |given| isolated(&plan(json!({"podSelector": {}, "policyTypes": ["Ingress"]}), given).ingress);
    assert_eq!(isolated(&[(9, "a")]), [9]);
    assert_eq!(isolated(&[(1, "c"), (4, "a")]), [4]);
    assert_eq!(isolated(&[(1, "c")]), [0; 0]);
    assert_eq!(isolated(&[(7, "deleted")]), [1, 7]);
}

#[test]
fn peers_become_addresses_and_those_that_select_nothing_allow_nothing() {
    let (team, app) = (|it| json!({"matchLabels": {"team": it}}), |it| json!({"matchLabels": {"app": it}}));
    for (peers, expected) in [
        (json!([{"podSelector": {}}]), "10.0.0.1/32 10.0.0.2/32"),
        (json!([{"namespaceSelector": team("y")}, {"podSelector": app("b")}]), "10.0.0.2/32 10.0.0.4/32"),
        (json!([{"namespaceSelector": {}, "podSelector": app("c")}]), "10.0.0.4/32"),
        (json!([{"namespaceSelector": team("y"), "podSelector": app("b")}]), ""),
        (json!([{"ipBlock": {"cidr": "10.0.0.9/29"}}, {"ipBlock": {"cidr": "10.0.0.8/30"}}]), "10.0.0.8/29"),
        (json!([{"ipBlock": {"cidr": "0.0.0.0/0", "except": ["64.0.0.0/2"]}}]), "0.0.0.0/2 128.0.0.0/1"),
        (json!([{"ipBlock": {"cidr": "0.0.0.0/0"}}]), "0.0.0.0/0"),
        (json!([{"ipBlock": {"cidr": "10.0.0.0/8", "except": ["10.0.0.0/x"]}}]), ""),
        (json!([{"ipBlock": {"cidr": "::/0"}}]), ""),
    ] {
        let plan = plan(json!({"podSelector": {}, "policyTypes": ["Ingress"], "ingress": [{"from": peers}]}), &[]);
        assert_eq!(Vec::from_iter(plan.peers.concat().iter().map(Ipv4Net::to_string)).join(" "), expected, "{peers}");
        assert_eq!(plan.ingress.policies.is_empty(), expected.is_empty(), "{peers}");
    }
}

#[test]
fn a_port_s_name_means_what_each_destination_says() {
    let ports = json!([{"port": "web"}, {"port": "web", "protocol": "UDP"}]);
    let spec = json!({
        "podSelector": {}, "policyTypes": ["Ingress", "Egress"],
        "ingress": [{"ports": ports}], "egress": [{"to": [{"ipBlock": {"cidr": "10.0.0.2/31"}}], "ports": ports}],
    });
    let plan = plan(spec, &[]);
    let only = |peers, host, port| {
        [Rule { peers, ports: Some((Protocol::Tcp, Ports::Named(vec![(Ipv4Addr::new(10, 0, 0, host), port)]))) }]
    };
    assert_eq!(plan.ingress.policies[0].rules, only(None, 1, 8001));
    assert_eq!(plan.egress.policies[0].rules, only(Some(0), 2, 8002));
}
