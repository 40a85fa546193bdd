//! What to change in each workload, so that the API server takes it and the pods keep their QoS class.

use std::collections::BTreeMap;

use super::{Change, is_object_name};
use crate::{
    ContainerId, Cores, Kind,
    present::{Placement, Present, Resources, SetIn},
    recommend::{Recommendation, Report, Sizing, set_by_operator},
};

/// The sidecars that common webhooks add to pods. They are in no template, and a patch that names one is refused whole.
const INJECTED: [&str; 8] = [
    "istio-proxy",
    "istio-init",
    "linkerd-proxy",
    "linkerd-init",
    "vault-agent",
    "daprd",
    "kuma-sidecar",
    "consul-dataplane",
];

/// Which limits a patch sets to their advice. Whatever this is, one in the way of its request is raised.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Limits {
    #[default]
    Keep,
    Memory,
    All,
}

/// A workload's namespace, kind and name, which have all been checked.
pub type Target<'a> = (&'a str, Kind, &'a str);

pub struct Plan<'a> {
    pub changes: BTreeMap<Target<'a>, Vec<Change>>,
    /// One line each.
    pub comments: Vec<String>,
}

pub fn plan(report: &Report, limits: Limits) -> Plan<'_> {
    let (mut plan, mut is_blind) = (Plan { changes: BTreeMap::new(), comments: Vec::new() }, false);
    for recommendation in &report.containers {
        match change(recommendation, limits) {
            Ok((target, change)) => {
                is_blind |= !recommendation.present.is_complete && recommendation.present.limits.reserved().is_none();
                plan.changes.entry(target).or_default().push(change);
            }
            Err(why) => {
                plan.comments.push(format!("Skipped {}: {why}", recommendation.id).replace(is_unsafe, "\u{fffd}"))
            }
        }
    }
    if is_blind {
        plan.comments.insert(0, "Some limits are unknown, so a request may be above one; --live reads them.".into());
    }
    plan
}

/// Whether a character could end a comment, in a shell or in YAML.
fn is_unsafe(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}' | '\u{2029}')
}

fn change(recommendation: &Recommendation, limits: Limits) -> Result<(Target<'_>, Change), String> {
    let sizing = recommendation.sizing().ok_or(&recommendation.reason)?;
    let (target, container) = target(recommendation)?;
    let present = &recommendation.present;
    let (requests, limits) = resources(present, sizing, limits);
    if requests.reserved().is_none() {
        return Err("an HPA scales on each resource that has a size".into());
    }
    let quantities = |Resources { cpu, memory }| {
        let both = [("cpu", cpu.map(|it| it.to_string())), ("memory", memory.map(|it| it.to_string()))];
        both.into_iter().filter_map(|(name, quantity)| Some((name, quantity?))).collect()
    };
    let change = Change {
        container: container.into(),
        is_init: present.placement == Placement::InitContainer,
        position: present.position,
        requests: quantities(requests),
        limits: quantities(limits),
    };
    Ok((target, change))
}

fn target(Recommendation { id, present, .. }: &Recommendation) -> Result<(Target<'_>, &str), String> {
    match (&id.kind, &present.set_in) {
        (Some(Kind::Custom(kind)), _) => return Err(set_by_operator(kind, &id.workload)),
        (_, Some(SetIn::Owner { kind, name })) => return Err(set_by_operator(kind, name)),
        (Some(kind), _) if kind.api_version().is_none() => {
            return Err("only a Deployment, StatefulSet, DaemonSet, CronJob or Rollout can be patched".into());
        }
        _ if present.placement == Placement::Absent => {
            return Err("it matches no single container of the cluster's pod templates".into());
        }
        _ => {}
    }
    let ContainerId { namespace: Some(namespace), workload, kind: Some(kind), container: Some(container) } = id else {
        return Err("its namespace, kind or container is unknown; --live looks them up in the cluster".into());
    };
    let (kind, workload) = match &present.set_in {
        Some(SetIn::Deployment(name)) => (Kind::Deployment, name),
        _ => (kind.clone(), workload),
    };
    if ![namespace, workload, container].into_iter().all(|name| is_object_name(name)) {
        return Err("that is not a Kubernetes name".into());
    } else if present.position.is_none() && INJECTED.contains(&container.as_str()) {
        return Err("a webhook usually injects it, so it is in no template; --live checks that".into());
    }
    Ok(((namespace, kind, workload), container))
}

/// The requests and the limits to set.
fn resources(present: &Present, sizing: &Sizing, chosen: Limits) -> (Resources, Resources) {
    let (autoscaler, advised) = (present.autoscaler.unwrap_or_default(), sizing.recommended_limits);
    let requests = Resources {
        cpu: sizing.recommended.cpu.filter(|_| !autoscaler.on_cpu),
        memory: sizing.recommended.memory.filter(|_| !autoscaler.on_memory),
    };
    if present.guaranteed {
        return (requests, requests);
    }
    let cpu_is_in_the_way = present.limits.cpu.is_some() && present.limits.cpu < requests.cpu;
    let memory_is_in_the_way = present.limits.memory.is_some() && present.limits.memory < requests.memory;
    let mut limits = Resources {
        cpu: requests.cpu.and(advised.cpu).filter(|_| cpu_is_in_the_way || chosen == Limits::All),
        memory: requests.memory.and(advised.memory).filter(|_| memory_is_in_the_way || chosen != Limits::Keep),
    };
    let after = limits.or(present.limits);
    if requests.or(present.requests).equal_limits(after) && !present.requests.equal_limits(present.limits) {
        // One millicore keeps a Burstable pod from becoming Guaranteed.
        limits.cpu = after.cpu.map(|limit| Cores(limit.0 + 0.001));
    }
    (requests, limits)
}
