//! Small clusters of one pool, whose nodes have four CPUs each.

use skerry_consolidate::*;

/// The start of a day.
pub const NOW: UnixTime = 20_000 * 86_400;
pub const HOSTNAME: &str = "kubernetes.io/hostname";

pub fn labels(pairs: &[(&str, &str)]) -> Labels {
    pairs.iter().map(|&(key, value)| (key.into(), value.into())).collect()
}

pub fn cpu(millis: u64) -> Resources {
    Resources::new(millis, 1 << 20)
}

pub fn node(name: &str, state: NodeState) -> Node {
    Node {
        name: name.into(),
        pool: Some("workers".into()),
        state,
        since: NOW - 86_400,
        wake_seconds: 30,
        allocatable: Resources::new(4000, 16 << 30),
        max_pods: 110,
        labels: labels(&[(HOSTNAME, name)]),
        ..Node::default()
    }
}

pub fn new_node() -> Option<NewNode> {
    let allocatable = Resources::new(4000, 16 << 30);
    Some(NewNode { allocatable, max_pods: 110, wake_seconds: 120, ..NewNode::default() })
}

/// Pending if `node` is empty. Its label `app` is its name without digits.
pub fn pod(name: &str, node: &str, millis: u64) -> Pod {
    Pod {
        name: name.into(),
        namespace: "shop".into(),
        labels: labels(&[("app", name.trim_end_matches(char::is_numeric))]),
        placement: if node.is_empty() { Placement::Pending } else { Placement::On(node.into()) },
        request: cpu(millis),
        ..Pod::default()
    }
}

/// Nodes a, b, c and so on, which sleep as soon as they are unneeded.
pub fn cluster(states: &[NodeState], pods: impl IntoIterator<Item = Pod>) -> Cluster {
    Cluster {
        now: NOW,
        pools: vec![Pool { name: "workers".into(), sleep_after: Some(0), ..Pool::default() }],
        nodes: states.iter().zip('a'..).map(|(&state, name)| node(&name.to_string(), state)).collect(),
        pods: pods.into_iter().collect(),
        ..Cluster::default()
    }
}

pub fn app(name: &str) -> Option<Selector> {
    Some(Selector::match_labels(&labels(&[("app", name)])))
}

pub fn term(name: &str, key: &str) -> PodAffinityTerm {
    PodAffinityTerm { selector: app(name), topology_key: key.into(), ..PodAffinityTerm::default() }
}

pub fn spread(name: &str, key: &str) -> TopologySpread {
    TopologySpread {
        topology_key: key.into(),
        max_skew: 1,
        selector: app(name),
        min_domains: 1,
        honor_node_affinity: true,
        honor_node_taints: false,
    }
}

pub fn taint(effect: Effect) -> Taint {
    Taint { key: "team".into(), value: "ml".into(), effect }
}

pub fn fresh(cluster: &Cluster) -> Plan {
    plan(cluster, &Memory::default())
}

/// The names of the needed nodes, run together.
pub fn needed(plan: &Plan) -> String {
    plan.nodes.iter().filter(|node| node.needed).map(|node| node.name.as_str()).collect()
}

pub fn claimed(plan: &Plan) -> u32 {
    plan.claims.iter().map(|claim| claim.hosts).sum()
}

/// What it shows, a change to a cluster, and what is then expected.
pub type Case<T> = (&'static str, fn(&mut Cluster), T);

pub fn changed(mut cluster: Cluster, change: fn(&mut Cluster)) -> Cluster {
    change(&mut cluster);
    cluster
}
