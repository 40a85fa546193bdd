//! What holds for any small cluster.

use proptest::{prelude::*, test_runner::RngSeed};
use skerry_consolidate::{NodeState::*, *};

use crate::fixture::*;

const APPS: [&str; 3] = ["web", "db", "api"];
const KEYS: [&str; 2] = [HOSTNAME, "zone"];

fn any_pod() -> impl Strategy<Value = (Pod, usize)> {
    let sizes = (1..15u64, prop::option::weighted(0.3, 1..25u64), prop::option::weighted(0.3, 1..25u64));
    (0..3usize, sizes, 0..14u8, 0..3usize, 0..2usize, 0..5usize).prop_map(|(app, sizes, rule, other, key, node)| {
        let hundreds = |it: u64| cpu(100 * it);
        let mut pod = Pod {
            forecast: sizes.1.map(hundreds),
            arrival: sizes.2.map(hundreds),
            ..pod(APPS[app], "", 100 * sizes.0)
        };
        let rules = &mut pod.constraints;
        match rule {
            0 => rules.node_selector = labels(&[("zone", &key.to_string())]),
            1 => rules.tolerations.push(Toleration::default()),
            2 | 3 => rules.host_ports.push(HostPort { port: 80, ..HostPort::default() }),
            4 => rules.pod_anti_affinity.push(term(APPS[other], KEYS[key])),
            5 => rules.pod_affinity.push(term(APPS[other], KEYS[key])),
            6 | 7 => rules
                .topology_spread
                .push(TopologySpread { honor_node_taints: rule == 6, ..spread(APPS[app], KEYS[key]) }),
            _ => {}
        }
        (pod, node)
    })
}

/// A pod whose node is not on is pending.
fn any_cluster() -> impl Strategy<Value = Cluster> {
    let state = prop_oneof![12 => Just(Awake), 1 => Just(Emptying), 2 => Just(Asleep), 1 => Just(Waking), 1 => Just(Unavailable)];
    let nodes = prop::collection::vec((state, 0..2u8, prop::bool::weighted(0.15)), 4);
    (nodes, prop::collection::vec(any_pod(), 4..11), 0..3u32).prop_map(|(nodes, pods, min)| {
        let mut cluster = cluster(&Vec::from_iter(nodes.iter().map(|it| it.0)), []);
        cluster.pools[0].min = min;
        for (node, (_, zone, is_tainted)) in cluster.nodes.iter_mut().zip(nodes) {
            node.labels.insert("zone".into(), zone.to_string());
            node.taints.extend(is_tainted.then(|| taint(Effect::NoSchedule)));
        }
        for (number, (mut pod, node)) in pods.into_iter().enumerate() {
            pod.name += &number.to_string();
            if let Some(node) = cluster.nodes.get(node).filter(|it| matches!(it.state, Awake | Emptying)) {
                pod.placement = Placement::On(node.name.clone());
            }
            cluster.pods.push(pod);
        }
        cluster
    })
}

/// The scheduler's filters once more, written as plainly as can be.
fn may_run(pod: &Pod, node: &Node, bound: &[(&Pod, &Node, u64)], nodes: &[Node]) -> bool {
    let rules = &pod.constraints;
    let here = || bound.iter().filter(|it| it.1.name == node.name);
    let selects = |selector: &Option<Selector>, pod: &Pod| *selector == app(&pod.labels["app"]);
    let near = |key: &String, other: &Node| other.labels[key] == node.labels[key];
    let has =
        |term: &PodAffinityTerm| bound.iter().any(|it| selects(&term.selector, it.0) && near(&term.topology_key, it.1));
    let is_first =
        |term: &PodAffinityTerm| selects(&term.selector, pod) && !bound.iter().any(|it| selects(&term.selector, it.0));
    let is_even = |spread: &TopologySpread| {
        let counts =
            |it: &Node| !spread.honor_node_taints || matches!(it.state, Awake | Waking) && it.taints.is_empty();
        let count = |of: &Node| {
            let alike = bound.iter().filter(|it| selects(&spread.selector, it.0) && counts(it.1));
            alike.filter(|it| it.1.labels[&spread.topology_key] == of.labels[&spread.topology_key]).count()
        };
        nodes.iter().filter(|it| counts(it)).all(|other| count(node) <= count(other))
    };
    let shuns_it = |it: &(&Pod, &Node, u64)| {
        it.0.constraints
            .pod_anti_affinity
            .iter()
            .any(|term| selects(&term.selector, pod) && near(&term.topology_key, it.1))
    };
    node.state == Awake
        && here().map(|it| it.2).sum::<u64>() + arrival(pod) <= 4000
        && rules.node_selector.iter().all(|(key, value)| node.labels[key] == *value)
        && (node.taints.is_empty() || !rules.tolerations.is_empty())
        && (rules.host_ports.is_empty() || here().all(|it| it.0.constraints.host_ports.is_empty()))
        && !rules.pod_anti_affinity.iter().any(has)
        && !bound.iter().any(shuns_it)
        && rules.pod_affinity.iter().all(|term| has(term) || is_first(term))
        && rules.topology_spread.iter().all(is_even)
}

fn arrival(pod: &Pod) -> u64 {
    pod.arrival.as_ref().unwrap_or(&pod.request).cpu_millis
}

/// Tries every order and every node.
fn all_fit<'a>(pods: &[&'a Pod], bound: &[(&'a Pod, &'a Node, u64)], nodes: &'a [Node]) -> bool {
    pods.is_empty()
        || (0..pods.len()).any(|next| {
            let (pod, rest) = (pods[next], [&pods[..next], &pods[next + 1..]].concat());
            let mut feasible = nodes.iter().filter(|node| may_run(pod, node, bound, nodes));
            feasible.any(|node| all_fit(&rest, &[bound, &[(pod, node, arrival(pod))]].concat(), nodes))
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_pods_of_an_emptied_node_fit_elsewhere(mut cluster in any_cluster()) {
        cluster.pods.retain(|pod| pod.placement != Placement::Pending);
        // A drain that is called off, or a node that is woken, changes the domains of spread after the fact.
        let plan = fresh(&cluster);
        let is_woken = |(node, need): (&Node, &NodeNeed)| need.needed && matches!(node.state, Asleep | Emptying);
        let emptied = cluster.nodes.iter().zip(&plan.nodes).position(|(node, need)| !need.needed && matches!(node.state, Awake | Emptying));
        if let Some(emptied) = emptied.filter(|_| plan.moves.is_empty() && !cluster.nodes.iter().zip(&plan.nodes).any(is_woken)) {
            cluster.nodes[emptied].state = Emptying;
            let on = |node: &Node| Vec::from_iter(cluster.pods.iter().filter(|pod| pod.placement == Placement::On(node.name.clone())));
            let others = cluster.nodes.iter().filter(|node| node.state == Awake);
            let bound: Vec<_> = others.flat_map(|node| on(node).into_iter().map(move |pod| (pod, node, pod.request.cpu_millis))).collect();
            prop_assert!(all_fit(&on(&cluster.nodes[emptied]), &bound, &cluster.nodes));
        }
    }

    #[test]
    fn planning_twice_changes_nothing(mut cluster in any_cluster(), sleep_after in prop::option::of(0..2u32)) {
        cluster.pools[0].sleep_after = sleep_after;
        let first = fresh(&cluster);
        prop_assert_eq!(&plan(&cluster, &first.memory), &first);
    }

    #[test]
    fn the_order_of_pods_does_not_matter(mut cluster in any_cluster()) {
        let first = fresh(&cluster);
        cluster.pods.reverse();
        prop_assert_eq!(fresh(&cluster), first);
    }

    #[test]
    fn the_minimum_is_kept_and_one_node_at_most_is_emptied(cluster in any_cluster()) {
        let plan = fresh(&cluster);
        let usable = || cluster.nodes.iter().zip(&plan.nodes).filter(|it| it.0.state != Unavailable);
        prop_assert!(usable().filter(|it| it.1.needed).count() >= usable().count().min(cluster.pools[0].min as usize));
        prop_assert!(usable().filter(|it| !it.1.needed && it.0.state != Asleep).count() <= 1);
    }
}
