//! The hard rules by which the scheduler decides where a pod may run. Preferences are left out.

use std::{collections::BTreeMap, net::IpAddr};

pub type Labels = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraints {
    pub node_selector: Labels,
    /// `requiredDuringSchedulingIgnoredDuringExecution`.
    pub node_affinity: Option<NodeSelector>,
    /// The required node affinity of each of its bound volumes. All must match.
    pub volume_affinity: Vec<NodeSelector>,
    pub tolerations: Vec<Toleration>,
    pub host_ports: Vec<HostPort>,
    pub pod_affinity: Vec<PodAffinityTerm>,
    pub pod_anti_affinity: Vec<PodAffinityTerm>,
    /// Those with `whenUnsatisfiable: DoNotSchedule`.
    pub topology_spread: Vec<TopologySpread>,
}

/// Matches a node that any of its terms matches.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeSelector {
    pub terms: Vec<NodeSelectorTerm>,
}

/// Matches a node that meets all its requirements. An empty one matches none.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeSelectorTerm {
    pub match_expressions: Vec<Requirement>,
    /// Only `metadata.name` exists.
    pub match_fields: Vec<Requirement>,
}

/// A label selector, with `matchLabels` written as `In`. An empty one matches everything.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector(pub Vec<Requirement>);

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Requirement {
    pub key: String,
    pub operator: Operator,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Operator {
    In(Vec<String>),
    NotIn(Vec<String>),
    Exists,
    DoesNotExist,
    Gt(i64),
    Lt(i64),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    pub key: String,
    pub value: String,
    pub effect: Effect,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Effect {
    NoSchedule,
    PreferNoSchedule,
    NoExecute,
}

/// A field that is None matches anything, so a `value` of None is the operator `Exists`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Toleration {
    pub key: Option<String>,
    pub value: Option<String>,
    pub effect: Option<Effect>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub port: u16,
    pub protocol: Protocol,
    /// None for all addresses.
    pub ip: Option<IpAddr>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Protocol {
    #[default]
    Tcp,
    Udp,
    Sctp,
}

/// A required term of pod affinity or anti-affinity.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct PodAffinityTerm {
    /// None matches no pod. The API server has already merged `matchLabelKeys` into it.
    pub selector: Option<Selector>,
    pub namespaces: Namespaces,
    pub topology_key: String,
}

/// Those that are named and those that the selector matches. With neither, the pod's own.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Namespaces {
    pub names: Vec<String>,
    pub selector: Option<Selector>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct TopologySpread {
    pub topology_key: String,
    pub max_skew: u32,
    /// None matches no pod. The caller merges `matchLabelKeys` into it.
    pub selector: Option<Selector>,
    /// 1 if absent.
    pub min_domains: u32,
    /// `nodeAffinityPolicy: Honor`, which is the default.
    pub honor_node_affinity: bool,
    /// `nodeTaintsPolicy: Honor`, which is not the default. Without it, a sleeping Node still counts as a domain.
    pub honor_node_taints: bool,
}

impl Constraints {
    /// Whether the pod's nodeSelector and node affinity match a node.
    pub fn selects(&self, name: &str, labels: &Labels) -> bool {
        self.node_selector.iter().all(|(key, value)| labels.get(key) == Some(value))
            && self.node_affinity.as_ref().is_none_or(|affinity| affinity.matches(name, labels))
    }

    pub fn tolerates(&self, taints: &[Taint]) -> bool {
        let mut hard = taints.iter().filter(|taint| taint.effect != Effect::PreferNoSchedule);
        hard.all(|taint| self.tolerations.iter().any(|toleration| toleration.tolerates(taint)))
    }

    /// Whether a node passes every rule that does not depend on other pods.
    pub fn admits(&self, name: &str, labels: &Labels, taints: &[Taint]) -> bool {
        self.selects(name, labels)
            && self.tolerates(taints)
            && self.volume_affinity.iter().all(|affinity| affinity.matches(name, labels))
    }
}

impl NodeSelector {
    pub fn matches(&self, name: &str, labels: &Labels) -> bool {
        self.terms.iter().any(|NodeSelectorTerm { match_expressions, match_fields }| {
            !(match_expressions.is_empty() && match_fields.is_empty())
                && match_expressions.iter().all(|it| it.matches(labels))
                && match_fields.iter().all(|it| it.key == "metadata.name" && it.operator.accepts(Some(name)))
        })
    }
}

impl Selector {
    /// The selector that `matchLabels` stands for.
    pub fn match_labels(labels: &Labels) -> Self {
        let equal = |(key, value): (&String, &String)| Requirement {
            key: key.clone(),
            operator: Operator::In(vec![value.clone()]),
        };
        Self(labels.iter().map(equal).collect())
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.0.iter().all(|requirement| requirement.matches(labels))
    }
}

impl Requirement {
    fn matches(&self, labels: &Labels) -> bool {
        self.operator.accepts(labels.get(&self.key).map(String::as_str))
    }
}

impl Operator {
    fn accepts(&self, value: Option<&str>) -> bool {
        let among = |values: &[String]| values.iter().any(|it| Some(it.as_str()) == value);
        let number = || value.and_then(|text| text.parse::<i64>().ok());
        match self {
            Self::In(values) => among(values),
            Self::NotIn(values) => !among(values),
            Self::Exists => value.is_some(),
            Self::DoesNotExist => value.is_none(),
            Self::Gt(bound) => number().is_some_and(|number| number > *bound),
            Self::Lt(bound) => number().is_some_and(|number| number < *bound),
        }
    }
}

impl Toleration {
    fn tolerates(&self, taint: &Taint) -> bool {
        self.key.as_ref().is_none_or(|key| *key == taint.key)
            && self.value.as_ref().is_none_or(|value| *value == taint.value)
            && self.effect.is_none_or(|effect| effect == taint.effect)
    }
}

impl HostPort {
    pub fn conflicts_with(self, other: Self) -> bool {
        let specific = |port: Self| port.ip.filter(|ip| !ip.is_unspecified());
        (self.port, self.protocol) == (other.port, other.protocol)
            && specific(self).zip(specific(other)).is_none_or(|(ours, theirs)| ours == theirs)
    }
}
