//! Which floating addresses a node may hold, and with whom it shares each.

use std::collections::BTreeSet;
use std::net::Ipv4Addr;
use std::sync::Arc;

use ipnet::Ipv4Net;
use k8s_openapi::api::core::v1::{Node, Service};
use serde::Serialize;
use skerry_api::keys::{self, label};
use skerry_api::skerry::{API_PORT, CONTROL_PLANE};

use super::Settings;
use crate::network::address_of;

const EXCLUDED: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

#[derive(Debug, PartialEq, Serialize)]
pub struct Float {
    address: Ipv4Addr,
    /// VRRP's, which every peer must work out alike.
    router_id: u8,
    peers: Vec<Ipv4Addr>,
    /// The last arguments of `check.sh`, which must succeed on the holder.
    check: Option<String>,
}

/// `own` is the node's address on its subnet. Only what lies on that subnet can be held, or be a peer.
pub fn floats(own: Ipv4Net, settings: &Settings, nodes: &[Arc<Node>], services: &[Arc<Service>]) -> Vec<Float> {
    // A Node without a pool is none of the operator's making: a machine that was replaced may have registered again.
    let holders = |test: &dyn Fn(&Node, &str) -> bool| {
        let nodes =
            nodes.iter().filter(|node| keys::label_of(&***node, label::POOL).is_some_and(|pool| test(node, pool)));
        BTreeSet::from_iter(nodes.filter_map(|node| address_of(node)).filter(|address| own.contains(address)))
    };
    // A node that goes to sleep hands its addresses over while it still can, and nobody sends to it while it is off.
    let balances =
        |node: &Node| keys::label_of(node, EXCLUDED).is_none() && keys::label_of(node, label::ASLEEP) != Some("true");
    let (masters, balancers) = (holders(&|_, pool| pool == CONTROL_PLANE), holders(&|node, _| balances(node)));
    let mut wanted = Vec::from_iter(services.iter().filter_map(|service| {
        let spec = service.spec.as_ref().filter(|spec| spec.load_balancer_class.is_none())?;
        let ingress = service.status.as_ref()?.load_balancer.as_ref()?.ingress.as_ref()?.first()?;
        // Only a Service whose traffic stays on the node has this port, which says whether a pod of its is there.
        let check = spec.health_check_node_port.map(|port| format!("{port} /healthz"));
        Some((ingress.ip.as_ref()?.parse::<Ipv4Addr>().ok()?, &balancers, check))
    }));
    wanted.sort();
    wanted.dedup_by_key(|(address, ..)| *address);
    wanted.retain(|(address, ..)| Some(*address) != settings.endpoint);

    // The last byte tells an address from others on the subnet, also from other clusters'. The endpoint's may be taken
    // by a Service on a wide subnet, and it then yields, since only control-plane nodes know of it.
    let endpoint = settings.endpoint.map(|address| (address, &masters, Some(API_PORT.to_string())));
    let mut taken = BTreeSet::new();
    let float = |(address, holders, check): (Ipv4Addr, &BTreeSet<_>, _)| {
        let router_id = (address.octets()[3].max(1)..=u8::MAX).chain(1..=u8::MAX).find(|id| taken.insert(*id))?;
        let peers = holders.iter().copied().filter(|holder| *holder != own.addr()).collect();
        holders.contains(&own.addr()).then_some(Float { address, router_id, peers, check })
    };
    wanted.into_iter().chain(endpoint).filter(|(address, ..)| own.contains(address)).filter_map(float).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    fn parse<T: serde::de::DeserializeOwned>(value: Value) -> Arc<T> {
        Arc::new(serde_json::from_value(value).unwrap())
    }

    #[test]
    fn each_address_is_shared_by_those_on_its_subnet_that_may_hold_it() {
        let node = |address: &str, labels: Value| {
            parse(
                json!({"metadata": {"labels": labels}, "status": {"addresses": [{"type": "InternalIP", "address": address}]}}),
            )
        };
        let nodes = [
            node("10.0.0.1", json!({label::POOL: CONTROL_PLANE})),
            node("10.0.0.2", json!({label::POOL: CONTROL_PLANE, EXCLUDED: ""})),
            node("10.0.0.3", json!({label::POOL: "a"})),
            node("10.0.0.4", json!({})),
            node("10.0.0.6", json!({label::POOL: "a", label::ASLEEP: "true"})),
            node("10.9.0.5", json!({label::POOL: "a"})),
        ];
        let service =
            |ip: &str, spec: Value| parse(json!({"spec": spec, "status": {"loadBalancer": {"ingress": [{"ip": ip}]}}}));
        let services = [
            service("10.0.1.7", json!({"healthCheckNodePort": 30000})),
            service("10.0.0.7", json!({})),
            service("10.0.0.8", json!({"loadBalancerClass": "other"})),
            service("10.9.0.9", json!({})),
        ];
        let settings = Settings { node: String::new(), endpoint: Some([10, 0, 0, 200].into()), load_balancers: true };
        assert_eq!(
            json!(floats("10.0.0.1/16".parse().unwrap(), &settings, &nodes, &services)),
            json!([
                {"address": "10.0.0.7", "router_id": 7, "peers": ["10.0.0.3"], "check": null},
                {"address": "10.0.1.7", "router_id": 8, "peers": ["10.0.0.3"], "check": "30000 /healthz"},
                {"address": "10.0.0.200", "router_id": 200, "peers": ["10.0.0.2"], "check": "6443"},
            ])
        );
        for stranger_or_sleeper in ["10.0.0.4/16", "10.0.0.6/16"] {
            assert_eq!(floats(stranger_or_sleeper.parse().unwrap(), &settings, &nodes, &services), []);
        }
    }
}
