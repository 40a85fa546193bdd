//! Why a node is needed or not, in words that hold no figure which changes while the situation does not.

use std::fmt;

use crate::Pod;

#[derive(Clone, Copy)]
pub enum Reason<'a> {
    KeptOn(&'a str),
    Cordoned,
    Waking,
    Unavailable { has_pods: bool },
    Minimum,
    Stale(&'a str),
    Pending(&'a Pod),
    Expected(&'a Pod),
    Bound(&'a Pod),
    Outgrown,
    Forecast,
    Refused(&'a Pod, &'a str),
    Budget(&'a str),
    SeveralBudgets(&'a Pod),
    NoRoom,
    NoHeadroom,
    PoolIsGrowing,
    NotLongEnough,
    OthersFirst,
    FitsElsewhere,
    NotNeeded,
}

impl Reason<'_> {
    pub fn is_needed(self) -> bool {
        !matches!(self, Self::FitsElsewhere | Self::NotNeeded | Self::Unavailable { has_pods: false })
    }
}

impl fmt::Display for Reason<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = |pod: &Pod| format!("{}/{}", pod.namespace, pod.name);
        match *self {
            Self::KeptOn(reason) => f.write_str(reason),
            Self::Cordoned => f.write_str("Someone else has cordoned it."),
            Self::Waking => f.write_str("It is waking."),
            Self::Unavailable { .. } => f.write_str("It is unavailable, so other nodes are used."),
            Self::Minimum => f.write_str("The pool would have fewer nodes awake than its minimum."),
            Self::Stale(why) => {
                write!(f, "No node is emptied while forecasts are stale: {}.", why.trim_end_matches('.'))
            }
            Self::Pending(pod) => write!(f, "Pod {} is pending.", name(pod)),
            Self::Expected(pod) => write!(f, "The forecast expects more replicas of {}.", name(pod)),
            Self::Bound(pod) => write!(f, "Pod {} is bound to it.", name(pod)),
            Self::Outgrown => f.write_str("Pods need larger requests than their nodes have room for."),
            Self::Forecast => f.write_str("The forecast expects more demand than the other nodes can hold."),
            Self::Refused(pod, why) => write!(f, "Pod {} {}.", name(pod), why.trim_end_matches('.')),
            Self::Budget(budget) => write!(f, "PodDisruptionBudget {budget} allows no disruption."),
            Self::SeveralBudgets(pod) => {
                write!(f, "Pod {} has more than one PodDisruptionBudget, so it cannot be evicted.", name(pod))
            }
            Self::NoRoom => f.write_str("Its pods do not fit on the other nodes."),
            Self::NoHeadroom => f.write_str("Without it, the other nodes would have no room for pods to grow."),
            Self::PoolIsGrowing => f.write_str("Another node of the pool is being woken."),
            Self::NotLongEnough => f.write_str("It has not been unneeded for long enough to sleep."),
            Self::OthersFirst => f.write_str("Other nodes are considered for sleep first."),
            Self::FitsElsewhere => f.write_str("Its pods fit on the other nodes."),
            Self::NotNeeded => f.write_str("The other nodes have room for all pods that could run on it."),
        }
    }
}
