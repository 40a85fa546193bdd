//! Each of the scheduler's rules, as a reason for a pod to fit on another node or not.

use skerry_consolidate::{NodeState::*, *};

use crate::fixture::*;

/// Whether a is emptied, for which its pod web1 must fit beside db1 on b.
fn check(cases: &[Case<bool>]) {
    for &(name, change, fits) in cases {
        let mut cluster = cluster(&[Awake, Awake], [pod("web1", "a", 1000), pod("db1", "b", 2000)]);
        cluster.nodes[1].kept_on = Some("It is the one that stays.".into());
        cluster.nodes.iter_mut().for_each(|node| node.labels.extend(labels(&[("zone", &node.name), ("cores", "4")])));
        let plan = fresh(&changed(cluster, change));
        let reason = if fits { "Its pods fit on the other nodes." } else { "Its pods do not fit on the other nodes." };
        assert_eq!((plan.nodes[0].needed, plan.nodes[0].reason.as_str()), (!fits, reason), "{name}");
    }
}

fn web(cluster: &mut Cluster) -> &mut Constraints {
    &mut cluster.pods[0].constraints
}

fn requiring(key: &str, operator: Operator) -> NodeSelector {
    let requirements = vec![Requirement { key: key.into(), operator }];
    let term = match key {
        "metadata.name" => NodeSelectorTerm { match_fields: requirements, ..NodeSelectorTerm::default() },
        _ => NodeSelectorTerm { match_expressions: requirements, ..NodeSelectorTerm::default() },
    };
    NodeSelector { terms: vec![term] }
}

fn daemon_set(millis: u64) -> DaemonSet {
    DaemonSet {
        namespace: "shop".into(),
        labels: labels(&[("app", "log")]),
        request: cpu(millis),
        ..Default::default()
    }
}

#[test]
fn resources_must_suffice() {
    fn gpus(cluster: &mut Cluster, on_b: u64) {
        cluster.pods.iter_mut().for_each(|pod| _ = pod.request.extended.insert("gpu".into(), 1));
        cluster.nodes[1].allocatable.extended.insert("gpu".into(), on_b);
    }
    check(&[
        ("an exact fit", |it| it.pods[0].request = cpu(2000), true),
        ("a millicore more", |it| it.pods[0].request = cpu(2001), false),
        ("memory", |it| it.pods[0].request.memory_bytes = 16 << 30, false),
        ("an absurd request", |it| it.pods[0].request = Resources::new(u64::MAX, u64::MAX), false),
        ("the count of pods", |it| it.nodes[1].max_pods = 1, false),
        ("a free GPU", |it| gpus(it, 2), true),
        ("no free GPU", |it| gpus(it, 1), false),
        ("a larger template", |it| it.pods[0].arrival = Some(cpu(2500)), false),
        ("its own forecast", |it| it.pods[0].forecast = Some(cpu(2500)), false),
        ("a neighbour's forecast", |it| it.pods[1].forecast = Some(cpu(3500)), false),
        ("a small DaemonSet", |it| it.daemon_sets.push(daemon_set(1000)), true),
        ("a large DaemonSet", |it| it.daemon_sets.push(daemon_set(1001)), false),
        (
            "a DaemonSet of other nodes",
            |it| {
                it.daemon_sets.push(daemon_set(1500));
                it.daemon_sets[0].constraints.node_selector = labels(&[("zone", "a")]);
            },
            true,
        ),
        ("a cordon", |it| it.nodes[1].cordoned = true, false),
        ("a node that is not autoscaled", |it| it.nodes[1].pool = None, true),
        ("one that is only waking", |it| (it.nodes[1].pool, it.nodes[1].state) = (None, Waking), false),
    ]);
}

#[test]
fn selectors_taints_volumes_and_ports_must_allow_it() {
    fn tolerating(cluster: &mut Cluster, value: Option<&str>) {
        cluster.nodes[1].taints.push(taint(Effect::NoExecute));
        web(cluster).tolerations.push(Toleration {
            key: Some("team".into()),
            value: value.map(Into::into),
            effect: None,
        });
    }
    fn ports(cluster: &mut Cluster, ips: [&str; 2], protocol: Protocol) {
        web(cluster).host_ports.push(HostPort { port: 80, protocol, ip: ips[0].parse().ok() });
        cluster.pods[1].constraints.host_ports.push(HostPort {
            port: 80,
            protocol: Protocol::Tcp,
            ip: ips[1].parse().ok(),
        });
    }
    fn affinity(cluster: &mut Cluster, key: &str, operator: Operator) {
        web(cluster).node_affinity = Some(requiring(key, operator));
    }
    check(&[
        ("another zone", |it| web(it).node_selector = labels(&[("zone", "a")]), false),
        ("a shared label", |it| web(it).node_selector = labels(&[("cores", "4")]), true),
        ("NotIn", |it| affinity(it, "zone", Operator::NotIn(vec!["b".into()])), false),
        ("NotIn of no label", |it| affinity(it, "rack", Operator::NotIn(vec!["b".into()])), true),
        ("Exists", |it| affinity(it, "rack", Operator::Exists), false),
        ("DoesNotExist", |it| affinity(it, "zone", Operator::DoesNotExist), false),
        ("Gt", |it| affinity(it, "cores", Operator::Gt(3)), true),
        ("Lt", |it| affinity(it, "cores", Operator::Lt(4)), false),
        ("its own node's name", |it| affinity(it, "metadata.name", Operator::In(vec!["a".into()])), false),
        ("the other's name", |it| affinity(it, "metadata.name", Operator::In(vec!["b".into()])), true),
        ("an empty term", |it| web(it).node_affinity = Some(NodeSelector { terms: vec![Default::default()] }), false),
        ("a volume", |it| web(it).volume_affinity.push(requiring("zone", Operator::In(vec!["a".into()]))), false),
        ("a taint", |it| it.nodes[1].taints.push(taint(Effect::NoSchedule)), false),
        ("a soft taint", |it| it.nodes[1].taints.push(taint(Effect::PreferNoSchedule)), true),
        ("a toleration", |it| tolerating(it, None), true),
        ("one of another value", |it| tolerating(it, Some("web")), false),
        ("a port in use", |it| ports(it, ["0.0.0.0", "10.0.0.1"], Protocol::Tcp), false),
        ("another address", |it| ports(it, ["10.0.0.2", "10.0.0.1"], Protocol::Tcp), true),
        ("another protocol", |it| ports(it, ["", ""], Protocol::Udp), true),
    ]);
}

#[test]
fn affinity_between_pods_must_allow_it() {
    fn shunning_another_namespace(cluster: &mut Cluster, namespaces: Namespaces) {
        cluster.pods[1].namespace = "data".into();
        cluster.namespaces.insert("data".into(), labels(&[("app", "store")]));
        web(cluster).pod_anti_affinity.push(PodAffinityTerm { namespaces, ..term("db", HOSTNAME) });
    }
    check(&[
        ("it shuns the other", |it| web(it).pod_anti_affinity.push(term("db", HOSTNAME)), false),
        ("the other shuns it", |it| it.pods[1].constraints.pod_anti_affinity.push(term("web", "zone")), false),
        ("it shuns only itself", |it| web(it).pod_anti_affinity.push(term("web", "cores")), true),
        ("by a key that no node has", |it| web(it).pod_anti_affinity.push(term("db", "rack")), true),
        ("in its own namespace", |it| shunning_another_namespace(it, Namespaces::default()), true),
        (
            "in a named one",
            |it| shunning_another_namespace(it, Namespaces { names: vec!["data".into()], selector: None }),
            false,
        ),
        (
            "in a selected one",
            |it| shunning_another_namespace(it, Namespaces { names: vec![], selector: app("store") }),
            false,
        ),
        ("it seeks the other", |it| web(it).pod_affinity.push(term("db", HOSTNAME)), true),
        ("it seeks what is absent", |it| web(it).pod_affinity.push(term("log", HOSTNAME)), false),
        ("it seeks its like, and is the first", |it| web(it).pod_affinity.push(term("web", HOSTNAME)), true),
        (
            "it seeks a DaemonSet",
            |it| {
                it.daemon_sets.push(daemon_set(1));
                web(it).pod_affinity.push(term("log", HOSTNAME));
            },
            true,
        ),
    ]);
}

#[test]
fn a_sleeping_node_is_a_domain_of_spread_unless_taints_are_honoured() {
    fn beside_its_like(cluster: &mut Cluster, spread: TopologySpread) {
        cluster.pods[1].labels = labels(&[("app", "web")]);
        web(cluster).topology_spread.push(spread);
    }
    fn honouring() -> TopologySpread {
        TopologySpread { honor_node_taints: true, ..spread("web", HOSTNAME) }
    }
    check(&[
        ("alone", |it| web(it).topology_spread.push(spread("web", HOSTNAME)), true),
        ("a key that the node lacks", |it| web(it).topology_spread.push(spread("web", "rack")), false),
        ("the emptied node counts", |it| beside_its_like(it, spread("web", HOSTNAME)), false),
        ("so does its zone", |it| beside_its_like(it, spread("web", "zone")), false),
        ("one domain for both", |it| beside_its_like(it, spread("web", "cores")), true),
        ("a wider skew", |it| beside_its_like(it, TopologySpread { max_skew: 2, ..spread("web", HOSTNAME) }), true),
        ("taints are honoured", |it| beside_its_like(it, honouring()), true),
        ("too few domains", |it| beside_its_like(it, TopologySpread { min_domains: 2, ..honouring() }), false),
    ]);
}
