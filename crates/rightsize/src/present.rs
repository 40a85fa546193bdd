//! What a container has now, as far as a cluster, kube-state-metrics or a file tells.

use serde::Serialize;

use crate::{Bytes, Cores, Kind, Series, Size};

/// Requests or limits, either of which may be unset or unknown.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Resources {
    pub cpu: Option<Cores>,
    pub memory: Option<Bytes>,
}

impl Resources {
    /// The size that these reserve, if either is set: a request that is left out reserves nothing.
    pub fn reserved(self) -> Option<Size> {
        (self != Self::default())
            .then(|| Size { cpu: self.cpu.unwrap_or_default(), memory: self.memory.unwrap_or_default() })
    }

    /// Takes from `other` what is unset here.
    pub fn or(self, other: Self) -> Self {
        Self { cpu: self.cpu.or(other.cpu), memory: self.memory.or(other.memory) }
    }

    /// A pod is Guaranteed if this holds for the requests and limits of all its containers.
    pub fn equal_limits(self, limits: Self) -> bool {
        // Amounts that were read in different units may differ in their last bits.
        let millicores = |cpu: Option<Cores>| cpu.map(|cpu| (cpu.0 * 1000.0).round());
        let Self { cpu, memory } = self.or(limits);
        limits.cpu.is_some()
            && limits.memory.is_some()
            && (millicores(cpu), memory) == (millicores(limits.cpu), limits.memory)
    }
}

/// A HorizontalPodAutoscaler that scales the workload.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Autoscaler {
    pub min_replicas: u32,
    pub max_replicas: u32,
    pub on_cpu: bool,
    pub on_memory: bool,
    /// The share of its CPU request at which each replica is kept, where the target is given that way.
    pub cpu_utilization: Option<f64>,
}

/// Where a container stands in its workload's pods.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Placement {
    /// Nothing says whether they still have it.
    #[default]
    Unknown,
    Container,
    InitContainer,
    /// The cluster was asked, and has no such container in a template: it is injected, or it is gone.
    Absent,
}

/// How a pod template spells a container, which a JSON patch must know.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Position {
    /// In its own list.
    pub index: u16,
    pub has_requests: bool,
    pub has_limits: bool,
}

/// Where a workload's sizes are set, if not in the workload itself.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum SetIn {
    /// The Deployment that a Rollout's `workloadRef` names.
    Deployment(String),
    /// The object from which an operator writes the workload, and would undo a patch.
    Owner { kind: String, name: String },
}

/// The present settings of one container.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Present {
    pub requests: Resources,
    pub limits: Resources,
    pub replicas: Option<u32>,
    pub autoscaler: Option<Autoscaler>,
    /// Its pods have the QoS class Guaranteed.
    pub guaranteed: bool,
    /// Requests and limits that are `None` are unset, and not just unknown.
    #[serde(skip)]
    pub is_complete: bool,
    #[serde(skip)]
    pub placement: Placement,
    /// Known only from the template itself.
    #[serde(skip)]
    pub position: Option<Position>,
    #[serde(skip)]
    pub set_in: Option<SetIn>,
}

/// A workload as a cluster has it.
#[derive(Clone, Debug, PartialEq)]
pub struct LiveWorkload {
    pub namespace: String,
    pub name: String,
    pub kind: Kind,
    pub containers: Vec<(String, Present)>,
}

/// Gives each series the settings, kind and container name that the cluster has for it. Returns how many matched.
///
/// A series that names no kind, or no container, matches only where that leaves one candidate.
pub fn merge_live(history: &mut [Series], workloads: &[LiveWorkload]) -> usize {
    let mut by_name = std::collections::HashMap::<_, Vec<_>>::new();
    for workload in workloads {
        by_name.entry(workload.name.as_str()).or_default().push(workload);
    }
    let mut matched = 0;
    for Series { id, present, .. } in history {
        let named = by_name.get(id.workload.as_str()).into_iter().flatten();
        let mut named: Vec<_> =
            named.filter(|live| id.namespace.as_ref().is_none_or(|namespace| *namespace == live.namespace)).collect();
        // A Rollout's pods are named as a Deployment's are, and may come from the template of an idle one.
        let is_rollout = matches!(id.kind, None | Some(Kind::Deployment))
            && named.iter().any(|live| live.kind == Kind::Rollout)
            && !named.iter().any(|live| live.kind == Kind::Deployment && live.is_running());
        let kind = if is_rollout { Some(Kind::Rollout) } else { id.kind.clone() };
        named.retain(|live| kind.as_ref().is_none_or(|kind| *kind == live.kind));
        let candidates: Vec<_> = named
            .iter()
            .flat_map(|live| live.containers.iter().map(move |container| (live, container)))
            .filter(|(_, (name, _))| id.container.as_ref().is_none_or(|container| container == name))
            .collect();
        if let [(live, (container, settings))] = candidates[..] {
            id.namespace = Some(live.namespace.clone());
            id.kind = Some(live.kind.clone());
            id.container = Some(container.clone());
            *present = settings.clone();
            matched += 1;
        } else {
            present.placement = Placement::Absent;
        }
    }
    matched
}

impl LiveWorkload {
    fn is_running(&self) -> bool {
        self.containers.iter().any(|(_, present)| present.replicas != Some(0))
    }
}
