//! Kubernetes' scheduling rules, as the planner's.

use k8s_openapi::api::core::v1::{self as core, PodSpec};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::LabelSelector;
use skerry_consolidate::{
    Constraints, Effect, HostPort, Labels, Namespaces, NodeSelector, NodeSelectorTerm, Operator, PodAffinityTerm,
    Protocol, Requirement, Selector, Taint, Toleration, TopologySpread,
};

/// A rule that the planner has no word for, as a noun phrase.
pub type Unknown = String;

/// Without the volumes' affinity. A rule that is not understood is left out, and the first such is named.
pub fn constraints(spec: &PodSpec, labels: &Labels) -> (Constraints, Option<Unknown>) {
    let (affinity, mut unknown) = (spec.affinity.clone().unwrap_or_default(), None);
    let of_nodes = affinity.node_affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution);
    let with = affinity.pod_affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution);
    let without = affinity.pod_anti_affinity.and_then(|it| it.required_during_scheduling_ignored_during_execution);
    let spreads = spec.topology_spread_constraints.iter().flatten();
    let spreads = spreads.filter(|it| it.when_unsatisfiable != "ScheduleAnyway");
    let constraints = Constraints {
        node_selector: spec.node_selector.clone().unwrap_or_default(),
        node_affinity: understood(of_nodes.iter().map(node_selector), &mut unknown).pop(),
        volume_affinity: vec![],
        tolerations: understood(spec.tolerations.iter().flatten().map(toleration), &mut unknown),
        host_ports: understood(host_ports(spec), &mut unknown),
        pod_affinity: understood(with.iter().flatten().map(affinity_term), &mut unknown),
        pod_anti_affinity: understood(without.iter().flatten().map(affinity_term), &mut unknown),
        topology_spread: understood(spreads.map(|it| spread(it, labels)), &mut unknown),
    };
    (constraints, unknown)
}

fn understood<T>(rules: impl Iterator<Item = Result<T, Unknown>>, unknown: &mut Option<Unknown>) -> Vec<T> {
    rules.filter_map(|rule| rule.map_err(|why| _ = unknown.get_or_insert(why)).ok()).collect()
}

pub fn node_selector(selector: &core::NodeSelector) -> Result<NodeSelector, Unknown> {
    let all = |list: &Option<Vec<core::NodeSelectorRequirement>>| -> Result<_, Unknown> {
        list.iter().flatten().map(|it| requirement(&it.key, &it.operator, &it.values)).collect()
    };
    let term = |it: &core::NodeSelectorTerm| {
        Ok(NodeSelectorTerm { match_expressions: all(&it.match_expressions)?, match_fields: all(&it.match_fields)? })
    };
    Ok(NodeSelector { terms: selector.node_selector_terms.iter().map(term).collect::<Result<_, Unknown>>()? })
}

pub fn selector(selector: &LabelSelector) -> Result<Selector, Unknown> {
    let mut all = selector.match_labels.as_ref().map(Selector::match_labels).unwrap_or_default();
    for it in selector.match_expressions.iter().flatten() {
        all.0.push(requirement(&it.key, &it.operator, &it.values)?);
    }
    Ok(all)
}

fn requirement(key: &str, operator: &str, values: &Option<Vec<String>>) -> Result<Requirement, Unknown> {
    let values = values.clone().unwrap_or_default();
    let bound = values.first().and_then(|value| value.parse().ok());
    let operator = match (operator, bound) {
        ("In", _) => Operator::In(values),
        ("NotIn", _) => Operator::NotIn(values),
        ("Exists", _) => Operator::Exists,
        ("DoesNotExist", _) => Operator::DoesNotExist,
        ("Gt", Some(bound)) => Operator::Gt(bound),
        ("Lt", Some(bound)) => Operator::Lt(bound),
        _ => return Err(format!("the requirement {key} {operator} [{}]", values.join(", "))),
    };
    Ok(Requirement { key: key.into(), operator })
}

fn effect(name: &str) -> Result<Effect, Unknown> {
    match name {
        "NoSchedule" => Ok(Effect::NoSchedule),
        "PreferNoSchedule" => Ok(Effect::PreferNoSchedule),
        "NoExecute" => Ok(Effect::NoExecute),
        _ => Err(format!("the taint effect {name}")),
    }
}

/// An effect that is not known is taken to keep pods off.
pub fn taint(taint: core::Taint) -> Taint {
    let effect = effect(&taint.effect).unwrap_or(Effect::NoSchedule);
    Taint { key: taint.key, value: taint.value.unwrap_or_default(), effect }
}

fn toleration(toleration: &core::Toleration) -> Result<Toleration, Unknown> {
    let set = |text: &Option<String>| text.clone().filter(|text| !text.is_empty());
    let value = match set(&toleration.operator).as_deref() {
        Some("Exists") => None,
        Some("Equal") | None => Some(toleration.value.clone().unwrap_or_default()),
        Some(other) => return Err(format!("the toleration operator {other}")),
    };
    let effect = set(&toleration.effect).as_deref().map(effect).transpose()?;
    Ok(Toleration { key: set(&toleration.key), value, effect })
}

/// On the host's network every container port is a host port, which Kubernetes fills in for pods but not for templates.
fn host_ports(spec: &PodSpec) -> impl Iterator<Item = Result<HostPort, Unknown>> {
    let sidecars = spec.init_containers.iter().flatten().filter(|it| it.restart_policy.as_deref() == Some("Always"));
    spec.containers.iter().chain(sidecars).flat_map(|it| &it.ports).flatten().filter_map(|it| {
        let implied = (spec.host_network == Some(true)).then_some(it.container_port);
        let port = it.host_port.filter(|port| *port > 0).or(implied)?.try_into().ok()?;
        let protocol = match it.protocol.as_deref() {
            Some("TCP" | "") | None => Protocol::Tcp,
            Some("UDP") => Protocol::Udp,
            Some("SCTP") => Protocol::Sctp,
            Some(other) => return Some(Err(format!("the protocol {other}"))),
        };
        Some(Ok(HostPort { port, protocol, ip: it.host_ip.as_ref().and_then(|ip| ip.parse().ok()) }))
    })
}

fn affinity_term(term: &core::PodAffinityTerm) -> Result<PodAffinityTerm, Unknown> {
    Ok(PodAffinityTerm {
        selector: term.label_selector.as_ref().map(selector).transpose()?,
        namespaces: Namespaces {
            names: term.namespaces.clone().unwrap_or_default(),
            selector: term.namespace_selector.as_ref().map(selector).transpose()?,
        },
        topology_key: term.topology_key.clone(),
    })
}

fn spread(spread: &core::TopologySpreadConstraint, labels: &Labels) -> Result<TopologySpread, Unknown> {
    let mut peers = spread.label_selector.as_ref().map(selector).transpose()?;
    // From 1.34 the API server has merged these already, and doing so twice does no harm.
    let shared =
        spread.match_label_keys.iter().flatten().filter_map(|key| Some((key.clone(), labels.get(key)?.clone())));
    if let Some(Selector(requirements)) = &mut peers {
        requirements.extend(Selector::match_labels(&shared.collect()).0);
    }
    Ok(TopologySpread {
        topology_key: spread.topology_key.clone(),
        max_skew: spread.max_skew.max(1).unsigned_abs(),
        selector: peers,
        min_domains: spread.min_domains.unwrap_or(1).max(1).unsigned_abs(),
        honor_node_affinity: spread.node_affinity_policy.as_deref() != Some("Ignore"),
        honor_node_taints: spread.node_taints_policy.as_deref() == Some("Honor"),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::parse;

    const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

    fn read(spec: Value) -> (Constraints, Option<Unknown>) {
        constraints(&parse(spec), &parse(json!({"hash": "1"})))
    }

    fn affinity(operator: &str, value: &str) -> Value {
        let term = json!({"matchExpressions": [{"key": "cores", "operator": operator, "values": [value]}]});
        json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [term]}}}})
    }

    #[test]
    fn a_node_is_admitted_as_the_scheduler_would() {
        let labels = parse(json!({"cores": "8"}));
        for (spec, is_selected) in [
            (json!({"nodeSelector": {"cores": "4"}}), false),
            (affinity("In", "8"), true),
            (affinity("NotIn", "8"), false),
            (affinity("Gt", "4"), true),
            (affinity("Lt", "4"), false),
        ] {
            assert_eq!(read(spec.clone()).0.selects("a", &labels), is_selected, "{spec}");
        }
        let taints = [taint(parse(json!({"key": "team", "value": "a", "effect": "NoSchedule"})))];
        for (toleration, is_tolerated) in [
            (json!({"operator": "Exists", "key": "", "effect": ""}), true),
            (json!({"key": "team", "value": "a"}), true),
            (json!({"key": "team"}), false),
            (json!({"key": "team", "operator": "Exists", "effect": "NoExecute"}), false),
        ] {
            assert_eq!(read(json!({"tolerations": [toleration]})).0.tolerates(&taints), is_tolerated, "{toleration}");
        }
    }

    #[test]
    fn a_rule_that_is_not_understood_is_named() {
        assert_eq!(read(affinity("Gt", "many")).1.unwrap(), "the requirement cores Gt [many]");
        assert_eq!(read(json!({"tolerations": [{"operator": "Lt"}]})).1.unwrap(), "the toleration operator Lt");
    }

    #[test]
    fn only_hard_spread_counts_and_only_among_pods_that_share_the_label_keys() {
        let spread = |when| json!({"topologyKey": "zone", "maxSkew": 2, "whenUnsatisfiable": when, "labelSelector": {}, "matchLabelKeys": ["hash", "absent"]});
        let spreads = read(json!({"topologySpreadConstraints": [spread("ScheduleAnyway"), spread("DoNotSchedule")]})).0;
        let wanted = TopologySpread {
            topology_key: "zone".into(),
            max_skew: 2,
            selector: Some(Selector::match_labels(&parse(json!({"hash": "1"})))),
            min_domains: 1,
            honor_node_affinity: true,
            honor_node_taints: false,
        };
        assert_eq!(spreads.topology_spread, [wanted]);
    }

    #[test]
    fn anti_affinity_keeps_its_namespaces() {
        let term = json!({"topologyKey": "zone", "namespaces": ["a"], "namespaceSelector": {}});
        let read = read(json!({"affinity": {"podAntiAffinity": {REQUIRED: [term]}}})).0;
        let namespaces = Namespaces { names: vec!["a".into()], selector: Some(Selector::default()) };
        assert_eq!(
            read.pod_anti_affinity,
            [PodAffinityTerm { selector: None, namespaces, topology_key: "zone".into() }]
        );
        assert_eq!(read.pod_affinity, []);
    }

    #[test]
    fn container_ports_are_host_ports_only_on_the_hosts_network() {
        let ports = |is_on_host| {
            let ports = json!([{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 80, "hostPort": 80}]);
            let read = read(json!({"hostNetwork": is_on_host, "containers": [{"name": "a", "ports": ports}]})).0;
            Vec::from_iter(read.host_ports.iter().map(|it| (it.port, it.protocol)))
        };
        assert_eq!(ports(false), [(80, Protocol::Tcp)]);
        assert_eq!(ports(true), [(53, Protocol::Udp), (80, Protocol::Tcp)]);
    }
}
