//! Turns NetworkPolicies and what they select into addresses and ports, for the pods of one node.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, HashMap};
use std::net::Ipv4Addr;

use ipnet::Ipv4Net;
use k8s_openapi::api::networking::v1::{
    IPBlock, NetworkPolicy, NetworkPolicyPeer, NetworkPolicyPort, NetworkPolicySpec,
};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use k8s_openapi::apimachinery::pkg::util::intstr::IntOrString;
use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};

use super::pod::Pod;

type Labels = BTreeMap<String, String>;

#[derive(Debug, Default, PartialEq)]
pub struct Plan {
    pub ingress: Isolation,
    pub egress: Isolation,
    /// The rules' peers. Many rules have the same.
    pub peers: Vec<Vec<Ipv4Net>>,
}

/// What holds in one direction.
#[derive(Debug, Default, PartialEq)]
pub struct Isolation {
    /// The addresses that are isolated, each with the places in `policies` of those that let something through.
    pub pods: BTreeMap<Ipv4Addr, Vec<usize>>,
    pub policies: Vec<Policy>,
}

#[derive(Debug, PartialEq)]
pub struct Policy {
    /// With its namespace.
    pub name: String,
    pub rules: Vec<Rule>,
}

/// What is absent matches everything.
#[derive(Debug, PartialEq)]
pub struct Rule {
    /// A place in the plan's `peers`.
    pub peers: Option<usize>,
    pub ports: Option<(Protocol, Ports)>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Protocol {
    Tcp,
    Udp,
    Sctp,
}

#[derive(Debug, PartialEq)]
pub enum Ports {
    All,
    /// The first and the last.
    Range(i32, i32),
    /// A name, as each destination resolves it.
    Named(Vec<(Ipv4Addr, u16)>),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Ingress,
    Egress,
}

impl Plan {
    pub fn is_empty(&self) -> bool {
        self.ingress.pods.is_empty() && self.egress.pods.is_empty()
    }
}

#[derive(Clone, Copy)]
struct Endpoint<'a> {
    address: Ipv4Addr,
    pod: &'a Pod,
}

/// All that policies can select.
pub struct Cluster<'a> {
    namespaces: BTreeMap<String, Labels>,
    /// By namespace, as is `local`.
    everywhere: BTreeMap<&'a str, Vec<Endpoint<'a>>>,
    local: BTreeMap<&'a str, Vec<Endpoint<'a>>>,
    /// Addresses of this node whose pod is not known. It may still run, as after a forced deletion, so they are closed.
    orphans: Vec<Ipv4Addr>,
}

impl<'a> Cluster<'a> {
    /// `given` has the UID of the pod that each of the node's addresses was last given to. It overrules their status.
    pub fn new(
        node: &str,
        pods: impl Iterator<Item = &'a Pod>,
        namespaces: BTreeMap<String, Labels>,
        given: &BTreeMap<Ipv4Addr, String>,
    ) -> Self {
        let mut unclaimed: HashMap<&str, Vec<Ipv4Addr>> = HashMap::new();
        given.iter().for_each(|(address, uid)| unclaimed.entry(uid).or_default().push(*address));
        let (mut everywhere, mut local) = (BTreeMap::<_, Vec<_>>::new(), BTreeMap::<_, Vec<_>>::new());
        for pod in pods {
            let namespace = pod.metadata.namespace.as_deref().unwrap_or_default();
            let own = pod.metadata.uid.as_deref().and_then(|uid| unclaimed.remove(uid));
            let shown = pod.address().filter(|address| !given.contains_key(address));
            for address in own.unwrap_or_else(|| Vec::from_iter(shown)) {
                everywhere.entry(namespace).or_default().push(Endpoint { address, pod });
                if pod.spec.node_name == node {
                    local.entry(namespace).or_default().push(Endpoint { address, pod });
                }
            }
        }
        Self { namespaces, everywhere, local, orphans: unclaimed.into_values().flatten().collect() }
    }

    pub fn plan<'p>(&self, policies: impl Iterator<Item = &'p NetworkPolicy> + Clone) -> Plan {
        let mut peers = Vec::new();
        let [ingress, egress] = [Direction::Ingress, Direction::Egress]
            .map(|direction| self.isolate(direction, policies.clone(), &mut peers));
        Plan { ingress, egress, peers }
    }

    fn isolate<'p>(
        &self,
        direction: Direction,
        policies: impl Iterator<Item = &'p NetworkPolicy>,
        sets: &mut Vec<Vec<Ipv4Net>>,
    ) -> Isolation {
        let mut isolation = Isolation::default();
        isolation.pods.extend(self.orphans.iter().map(|address| (*address, vec![])));
        for policy in policies {
            let (Some(spec), Some(namespace)) = (&policy.spec, &policy.metadata.namespace) else { continue };
            let (local, selector) = (self.local.get(namespace.as_str()), selector(spec.pod_selector.as_ref()));
            let selected = Vec::from_iter(local.into_iter().flatten().filter(|it| selector(it.pod.labels())).copied());
            let Some(stated) = rules_of(spec, direction).filter(|_| !selected.is_empty()) else { continue };

            let mut rules = Vec::new();
            for (peers, ports) in stated {
                let peers = (!peers.is_empty()).then(|| self.addresses_of(peers, namespace));
                if peers.as_ref().is_some_and(Vec::is_empty) {
                    continue;
                }
                let destinations = || match direction {
                    Direction::Ingress => selected.clone(),
                    Direction::Egress => self.endpoints_in(peers.as_deref()),
                };
                let mut resolved =
                    Vec::from_iter(ports.iter().filter_map(|port| resolve(port, destinations)).map(Some));
                resolved.extend(ports.is_empty().then_some(None));
                let peers = peers.map(|peers| place_in(sets, peers));
                rules.extend(resolved.into_iter().map(|ports| Rule { peers, ports }));
            }
            let place = (!rules.is_empty()).then_some(isolation.policies.len());
            selected.iter().for_each(|endpoint| isolation.pods.entry(endpoint.address).or_default().extend(place));
            isolation
                .policies
                .extend(place.map(|_| Policy { name: format!("{namespace}/{}", policy.name_any()), rules }));
        }
        isolation
    }

    /// In order, and without overlaps.
    fn addresses_of(&self, peers: &[NetworkPolicyPeer], own_namespace: &str) -> Vec<Ipv4Net> {
        let mut found = Vec::new();
        for peer in peers {
            if let Some(block) = &peer.ip_block {
                found.extend(ranges_of(block).unwrap_or_default());
                continue;
            }
            let namespaces = match peer.namespace_selector.as_ref().map(|it| selector(Some(it))) {
                Some(selects) => self.namespaces.iter().filter(|it| selects(it.1)).map(|it| it.0.as_str()).collect(),
                None => vec![own_namespace],
            };
            let (selects, pods) =
                (selector(peer.pod_selector.as_ref()), namespaces.iter().flat_map(|it| self.everywhere.get(it)));
            found.extend(pods.flatten().filter(|it| selects(it.pod.labels())).map(|it| Ipv4Net::from(it.address)));
        }
        Ipv4Net::aggregate(&found)
    }

    /// `ranges` are in order.
    fn endpoints_in(&self, ranges: Option<&[Ipv4Net]>) -> Vec<Endpoint<'a>> {
        let holds = |ranges: &[Ipv4Net], address: Ipv4Addr| {
            let at = ranges.partition_point(|range| range.broadcast() < address);
            ranges.get(at).is_some_and(|range| range.contains(&address))
        };
        let all = self.everywhere.values().flatten();
        all.filter(|endpoint| ranges.is_none_or(|ranges| holds(ranges, endpoint.address))).copied().collect()
    }
}

/// The peers and the ports of each rule, if the policy isolates in that direction. The API server fills `policyTypes` in.
fn rules_of(
    spec: &NetworkPolicySpec,
    direction: Direction,
) -> Option<Vec<(&[NetworkPolicyPeer], &[NetworkPolicyPort])>> {
    let (name, rules): (_, Vec<_>) = match direction {
        Direction::Ingress => ("Ingress", spec.ingress.iter().flatten().map(|it| (&it.from, &it.ports)).collect()),
        Direction::Egress => ("Egress", spec.egress.iter().flatten().map(|it| (&it.to, &it.ports)).collect()),
    };
    let rules =
        rules.into_iter().map(|(peers, ports)| (peers.as_deref().unwrap_or(&[]), ports.as_deref().unwrap_or(&[])));
    spec.policy_types.iter().flatten().any(|stated| stated == name).then(|| rules.collect())
}

/// An absent selector takes everything, and one that cannot be read nothing.
fn selector(stated: Option<&LabelSelector>) -> impl Fn(&Labels) -> bool + use<> {
    let selector = Selector::try_from(stated.cloned().unwrap_or_default());
    move |labels| selector.as_ref().is_ok_and(|selector| selector.matches(labels))
}

/// `None` if it lets nothing through.
fn resolve<'a>(port: &NetworkPolicyPort, destinations: impl Fn() -> Vec<Endpoint<'a>>) -> Option<(Protocol, Ports)> {
    let stated = port.protocol.as_deref().unwrap_or("TCP");
    let protocol = match stated {
        "TCP" => Protocol::Tcp,
        "UDP" => Protocol::Udp,
        "SCTP" => Protocol::Sctp,
        _ => return None,
    };
    let ports = match &port.port {
        None => Ports::All,
        Some(IntOrString::Int(first)) => Ports::Range(*first, port.end_port.unwrap_or(*first)),
        Some(IntOrString::String(name)) => {
            let number = |to: Endpoint| Some((to.address, to.pod.port_named(name, stated)?));
            let found = Vec::from_iter(destinations().into_iter().filter_map(number));
            (!found.is_empty()).then_some(Ports::Named(found))?
        }
    };
    Some((protocol, ports))
}

/// `None` for IPv6, and where an exception cannot be read, since the block would then be too wide.
fn ranges_of(block: &IPBlock) -> Option<Vec<Ipv4Net>> {
    let read = |range: &String| range.parse().ok().map(|range: Ipv4Net| range.trunc());
    let exceptions: Vec<_> = block.except.iter().flatten().map(read).collect::<Option<_>>()?;
    Some(without(read(&block.cidr)?, &exceptions))
}

fn without(range: Ipv4Net, exceptions: &[Ipv4Net]) -> Vec<Ipv4Net> {
    if exceptions.iter().any(|exception| exception.contains(&range)) {
        vec![]
    } else if exceptions.iter().any(|exception| range.contains(exception)) {
        let halves = range.subnets(range.prefix_len() + 1).into_iter().flatten();
        halves.flat_map(|half| without(half, exceptions)).collect()
    } else {
        vec![range]
    }
}

fn place_in<T: PartialEq>(all: &mut Vec<T>, item: T) -> usize {
    all.iter().position(|known| *known == item).unwrap_or_else(|| {
        all.push(item);
        all.len() - 1
    })
}
