//! What to change in one pod, and what stands in the way. Nothing here has a client or a clock.

use std::collections::HashMap;

use serde_json::{Value, json};
use skerry_api::amounts::{Allocation, Amounts, MIB, Resource};
use skerry_api::autoscaling::{Bounds, ContainerSize, ExecutionState};
use skerry_rightsize::Bytes;

use super::ranges::Ranges;
use crate::advice::with_requests;
use crate::cluster::{Container, Pod, Qos, Workload, is_pinned};

/// Use moves between reading it and the resize, so a limit goes no lower than this many times it.
const HEADROOM: f64 = 1.1;

#[derive(Clone, Copy)]
pub enum Aim<'a> {
    Resize {
        sizes: &'a [ContainerSize],
        bounds: Bounds,
        may_shrink: bool,
    },
    /// Back to the template's sizes.
    Restore,
}

/// What is known of the cluster and of the pod's node.
#[derive(Clone, Default)]
pub struct Ground {
    pub ranges: Ranges,
    pub can_resize: bool,
    pub can_lower_memory_limit: bool,
    /// `None` until the kubelet has been asked, which is done only where a plan depends on it.
    pub kubelet: Option<KubeletFacts>,
}

#[derive(Clone)]
pub struct KubeletFacts {
    pub has_static_cpu_policy: Result<bool, String>,
    /// The working set of each of the pod's containers.
    pub memory: Result<HashMap<String, u64>, String>,
    /// The same with their page cache, below which the kubelet sets no limit.
    pub charged_memory: Result<HashMap<String, u64>, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Obstacle {
    pub state: ExecutionState,
    pub message: String,
    /// Changing the template, and so replacing the pod, would get round it.
    pub is_of_resizing: bool,
}

impl Obstacle {
    pub fn waiting(message: impl Into<String>) -> Self {
        Self { state: ExecutionState::Waiting, message: message.into(), is_of_resizing: false }
    }

    pub fn blocked(message: impl Into<String>) -> Self {
        Self { state: ExecutionState::Blocked, ..Self::waiting(message) }
    }

    pub fn in_place(self) -> Self {
        Self { is_of_resizing: true, ..self }
    }
}

#[derive(Debug, Default)]
pub struct Plan<'a> {
    pub changes: Vec<(&'a Container, Allocation)>,
    pub obstacles: Vec<Obstacle>,
    /// Planning again with [`Ground::kubelet`] would allow more.
    pub needs_kubelet: bool,
}

pub fn plan<'a>(workload: &Workload, pod: &'a Pod, aim: Aim, ground: &Ground) -> Plan<'a> {
    let mut planner = Planner { workload, pod, aim, ground, plan: Plan::default() };
    let mut wanted: Vec<_> = pod.containers.iter().map(|container| (container, planner.container(container))).collect();
    if pod.qos == Qos::Burstable && matches!(aim, Aim::Resize { .. }) {
        keep_burstable(&mut wanted);
    }
    wanted.retain(|(container, allocation)| container.spec != *allocation);
    let mut plan = Plan { changes: wanted, ..planner.plan };
    if plan.changes.is_empty() {
        plan.obstacles.extend(unfinished(pod));
    }
    plan
}

/// A pod cannot change class, so one whose every request would meet its limit keeps a request just short.
fn keep_burstable(wanted: &mut [(&Container, Allocation)]) {
    if wanted.iter().all(|(_, allocation)| is_pinned(allocation))
        && let Some((container, allocation)) = wanted.iter_mut().find(|(container, it)| container.spec != *it)
    {
        let cpu_changes = container.spec.requests.cpu != allocation.requests.cpu;
        let (resource, unit) = if cpu_changes { (Resource::Cpu, 1) } else { (Resource::Memory, MIB) };
        allocation.requests[resource] = allocation.requests[resource].map(|request| request.saturating_sub(unit));
    }
}

/// A container's sizes, without a lower memory limit that the kubelet refuses. Until that is withdrawn it applies no
/// other change to the pod either.
fn in_force(pod: &Pod, container: &Container) -> Allocation {
    let is_refused =
        pod.resize.as_ref().is_some_and(|it| it.has_failed) && container.resized.contains(&Resource::Memory);
    let mut sizes = container.spec;
    if is_refused && container.memory_limit() > sizes.limits.memory {
        sizes.limits.memory = container.memory_limit();
        if pod.qos == Qos::Guaranteed {
            sizes.requests.memory = sizes.limits.memory;
        }
    }
    sizes
}

/// The outcome of an earlier resize, where the kubelet does not show it done.
fn unfinished(pod: &Pod) -> Option<Obstacle> {
    let lags = |it: &Container| it.is_running() && it.actual.is_some_and(|actual| actual != it.spec);
    match &pod.resize {
        _ if !pod.was_resized() => None,
        Some(resize) if resize.has_failed => {
            Some(Obstacle::blocked(format!("the kubelet refuses the resize ({})", resize.message)).in_place())
        }
        Some(resize) => Some(Obstacle::waiting(format!("the kubelet has not finished ({})", resize.message))),
        None => pod.containers.iter().any(lags).then(|| Obstacle::waiting("the kubelet has not finished")),
    }
}

struct Planner<'a, 'b> {
    workload: &'b Workload,
    pod: &'a Pod,
    aim: Aim<'b>,
    ground: &'b Ground,
    plan: Plan<'a>,
}

impl Planner<'_, '_> {
    fn container(&mut self, container: &Container) -> Allocation {
        let container = &Container { spec: in_force(self.pod, container), ..container.clone() };
        let mut allocation = container.spec;
        let Some(template) = self.workload.template.containers.iter().find(|it| it.name == container.name) else {
            return allocation;
        };
        for resource in Resource::ALL {
            let Some(wanted) = self.wanted(container, template, resource) else { continue };
            let (request, limit) = (wanted.requests[resource], wanted.limits[resource]);
            if (request, limit) == (allocation.requests[resource], allocation.limits[resource]) {
                continue;
            }
            match self.check(container, resource, wanted) {
                Ok(()) => (allocation.requests[resource], allocation.limits[resource]) = (request, limit),
                Err(obstacle) => self.plan.obstacles.push(obstacle),
            }
        }
        allocation
    }

    /// Only `resource` counts in what this returns.
    fn wanted(&mut self, container: &Container, template: &Container, resource: Resource) -> Option<Allocation> {
        let (present, ranges) = (container.spec, &self.ground.ranges);
        let (sizes, bounds, may_shrink) = match self.aim {
            Aim::Resize { sizes, bounds, may_shrink } if !self.workload.is_autoscaled_on(&container.name, resource) => {
                (sizes, bounds, may_shrink)
            }
            _ => {
                // Nothing can be added to a running pod and later taken away, so what only one side has stays.
                let template = ranges.admit(template.spec);
                let back = |now: Amounts, then: Amounts| Amounts::from_fn(|it| Some(then[it].unwrap_or(now[it]?)));
                let restored = Allocation {
                    requests: back(present.requests, template.requests),
                    limits: back(present.limits, template.limits),
                };
                return container.resized.contains(&resource).then_some(restored);
            }
        };
        let size = bounds.clamp(sizes.iter().find(|size| size.name == container.name)?.resources.requests);
        let mut requests = ranges.bounds.clamp(size);
        if let Some(most) = requests[resource].filter(|most| Some(*most) < size[resource]) {
            let (most, name) = (resource.format(most), resource.name());
            self.plan
                .obstacles
                .push(Obstacle::blocked(format!("a LimitRange allows {} at most {most} of {name}", container.name)));
        }
        let is_guaranteed = self.pod.qos == Qos::Guaranteed;
        let least = if is_guaranteed { 0 } else { ranges.least_request(resource, present.limits[resource]) };
        requests[resource] = Some(requests[resource]?.max(least));
        if requests[resource] < present.requests[resource] && !may_shrink {
            self.plan.obstacles.push(Obstacle::waiting("the recommendation is stale, so nothing shrinks"));
            return None;
        }
        Some(with_requests(present, requests, is_guaranteed))
    }

    fn check(&mut self, container: &Container, resource: Resource, wanted: Allocation) -> Result<(), Obstacle> {
        let (name, what, present) = (&container.name, resource.name(), container.spec);
        let cannot = |message: String| Err(Obstacle::blocked(message).in_place());
        let shrinks = wanted.requests[resource] < present.requests[resource];
        let lowers_limit = wanted.limits[resource] < present.limits[resource];
        let is_restoring = matches!(self.aim, Aim::Restore);
        if !self.ground.can_resize {
            return cannot("this cluster cannot resize pods in place, which takes Kubernetes 1.33".into());
        } else if self.pod.qos == Qos::BestEffort {
            return cannot("a BestEffort pod cannot be given requests in place".into());
        } else if present.requests[resource].is_none() {
            return cannot(format!("{name} has no {what} request, and one that is added in place cannot be removed"));
        } else if container.restarts_for.contains(&resource) {
            return cannot(format!("{name} has the resize policy RestartContainer for {what}"));
        } else if resource == Resource::Memory && lowers_limit && !self.ground.can_lower_memory_limit {
            return cannot(format!("the memory limit of {name} cannot be lowered in place before Kubernetes 1.34"));
        } else if !container.is_running() {
            // The kubelet may then change the container's limit and not the pod's: kubernetes#138760.
            return Err(Obstacle::waiting(format!("{name} is not running, and is resized when it is")).in_place());
        } else if shrinks && !container.is_ready && !is_restoring {
            return Err(Obstacle::waiting(format!("{name} shrinks once it is ready")));
        }
        match resource {
            Resource::Cpu if self.pod.qos == Qos::Guaranteed => self.check_cpu_policy(),
            Resource::Memory if lowers_limit => {
                self.check_use(name, wanted.limits.memory, HEADROOM)?;
                self.check_page_cache(name, wanted.limits.memory.unwrap_or(0))
            }
            Resource::Memory if shrinks && is_restoring => self.check_use(name, wanted.requests.memory, 1.0),
            Resource::Cpu | Resource::Memory => Ok(()),
        }
    }

    fn kubelet(&mut self) -> Result<&KubeletFacts, Obstacle> {
        self.plan.needs_kubelet |= self.ground.kubelet.is_none();
        self.ground.kubelet.as_ref().ok_or_else(|| Obstacle::waiting("the kubelet has not been asked"))
    }

    fn check_cpu_policy(&mut self) -> Result<(), Obstacle> {
        if self.kubelet()?.has_static_cpu_policy.clone().map_err(Obstacle::waiting)? {
            return Err(Obstacle::blocked(
                "under the static CPU policy, a Guaranteed pod's CPU cannot change in place",
            )
            .in_place());
        }
        Ok(())
    }

    fn check_page_cache(&mut self, container: &str, limit: u64) -> Result<(), Obstacle> {
        match self.kubelet()?.charged_memory.as_ref().map_err(Obstacle::waiting)?.get(container) {
            Some(charged) if *charged as f64 * HEADROOM <= limit as f64 => Ok(()),
            Some(_) => Err(Obstacle::blocked(format!(
                "the kubelet counts the page cache of {container}, which is too large for a limit of {}",
                Bytes(limit)
            ))
            .in_place()),
            None => Err(Obstacle::waiting(format!("the kubelet has not measured {container} yet"))),
        }
    }

    fn check_use(&mut self, container: &str, size: Option<u64>, headroom: f64) -> Result<(), Obstacle> {
        let (memory, size) = (self.kubelet()?.memory.as_ref().map_err(Obstacle::waiting)?, size.unwrap_or(0));
        match memory.get(container) {
            Some(used) if *used as f64 * headroom <= size as f64 => Ok(()),
            Some(_) => {
                Err(Obstacle::blocked(format!("{container} uses too much memory to go down to {}", Bytes(size))))
            }
            None => Err(Obstacle::waiting(format!("the kubelet has not measured {container} yet"))),
        }
    }
}

/// The part of a strategic merge patch that gives containers their sizes.
pub fn pod_spec_patch<'a>(changes: impl IntoIterator<Item = (&'a Container, Allocation)>) -> Value {
    let mut lists = std::collections::BTreeMap::<_, Vec<_>>::new();
    for (container, resources) in changes {
        let list = if container.is_sidecar { "initContainers" } else { "containers" };
        lists.entry(list).or_default().push(json!({"name": container.name, "resources": resources}));
    }
    json!(lists)
}
