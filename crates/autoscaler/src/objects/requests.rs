//! What a pod requests, summed as the scheduler sums it.

use std::collections::BTreeMap;

use k8s_openapi::api::core::v1::{self as core, PodSpec, PodStatus, ResourceRequirements};
use k8s_openapi::apimachinery::pkg::api::resource::Quantity;
use skerry_api::amounts::{Amounts, Resource};
use skerry_consolidate::Resources;

/// The requests in a pod's spec or in a template.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Requests {
    /// Init containers first, in the order in which they start.
    containers: Vec<Container>,
    /// `spec.resources`, which stands in for the containers' sum of each resource that it names.
    pod_level: Resources,
    overhead: Resources,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
struct Container {
    name: String,
    /// An init container that is no sidecar.
    ends: bool,
    requests: Resources,
}

impl Requests {
    pub fn of(spec: &PodSpec) -> Self {
        let container = |it: &core::Container, ends| Container {
            name: it.name.clone(),
            ends,
            requests: it.resources.as_ref().map(requests_or_limits).unwrap_or_default(),
        };
        let init = spec.init_containers.iter().flatten();
        let init = init.map(|it| container(it, it.restart_policy.as_deref() != Some("Always")));
        Self {
            containers: init.chain(spec.containers.iter().map(|it| container(it, false))).collect(),
            pod_level: resources(spec.resources.iter().flat_map(|it| &it.requests).flatten()),
            overhead: resources(spec.overhead.iter().flatten()),
        }
    }

    pub fn total(&self) -> Resources {
        self.sum(|container| container.requests.clone())
    }

    /// While a resize is under way the larger size counts. One that the kubelet has not admitted does not.
    pub fn held(&self, status: &PodStatus) -> Resources {
        let is_pending = pending_resize(status).is_some();
        self.sum(|container| {
            let mut statuses = status.container_statuses.iter().chain(&status.init_container_statuses).flatten();
            let reported = statuses.find(|it| it.name == container.name && !container.ends);
            let Some((actual, allocated)) =
                reported.and_then(|it| Some((it.resources.as_ref()?, &it.allocated_resources)))
            else {
                return container.requests.clone();
            };
            let held = larger(resources(actual.requests.iter().flatten()), &resources(allocated.iter().flatten()));
            if is_pending { held } else { larger(held, &container.requests) }
        })
    }

    /// The total if the containers had the sizes that `size` gives for their names. What it leaves unset stays.
    pub fn resized(&self, size: impl Fn(&str) -> Amounts) -> Resources {
        self.sum(|Container { name, requests, .. }| {
            let Amounts { cpu, memory } = size(name);
            Resources {
                cpu_millis: cpu.unwrap_or(requests.cpu_millis),
                memory_bytes: memory.unwrap_or(requests.memory_bytes),
                extended: requests.extended.clone(),
            }
        })
    }

    /// The total of a new pod from `template`. Admission will add to it what it added to this one: a LimitRange's
    /// defaults, injected containers and overhead.
    pub fn replaced_from(&self, template: &Self) -> Resources {
        let size = |name: &str| {
            let requests = template.containers.iter().find(|it| it.name == name).map(|it| &it.requests);
            let set = |amount: fn(&Resources) -> u64| requests.map(amount).filter(|amount| *amount > 0);
            Amounts { cpu: set(|it| it.cpu_millis), memory: set(|it| it.memory_bytes) }
        };
        larger(self.resized(size), &template.total())
    }

    /// An init container runs beside the sidecars that started before it, and beside nothing else.
    fn sum(&self, requests: impl Fn(&Container) -> Resources) -> Resources {
        let (mut running, mut peak) = (Resources::default(), Resources::default());
        for container in &self.containers {
            let together = combine(requests(container), &running, u64::saturating_add);
            if container.ends {
                peak = larger(peak, &together);
            } else {
                running = together;
            }
        }
        let total = combine(larger(running, &peak), &self.pod_level, |sum, own| if own > 0 { own } else { sum });
        combine(total, &self.overhead, u64::saturating_add)
    }
}

/// Why the kubelet has not admitted a resize: `Deferred` or `Infeasible`.
pub fn pending_resize(status: &PodStatus) -> Option<&str> {
    status.conditions.iter().flatten().find(|it| it.type_ == "PodResizePending")?.reason.as_deref()
}

/// The larger of each.
pub fn larger(ours: Resources, theirs: &Resources) -> Resources {
    combine(ours, theirs, u64::max)
}

fn combine(mut ours: Resources, theirs: &Resources, join: fn(u64, u64) -> u64) -> Resources {
    ours.cpu_millis = join(ours.cpu_millis, theirs.cpu_millis);
    ours.memory_bytes = join(ours.memory_bytes, theirs.memory_bytes);
    for (name, amount) in &theirs.extended {
        let entry = ours.extended.entry(name.clone()).or_default();
        *entry = join(*entry, *amount);
    }
    ours
}

/// Kubernetes fills in a missing request from the limit for pods, but not for templates.
fn requests_or_limits(requirements: &ResourceRequirements) -> Resources {
    let merged: BTreeMap<_, _> = requirements.limits.iter().chain(&requirements.requests).flatten().collect();
    resources(merged)
}

pub fn resources<'a>(quantities: impl IntoIterator<Item = (&'a String, &'a Quantity)>) -> Resources {
    let mut resources = Resources::default();
    for (name, Quantity(text)) in quantities {
        // All but CPU are counted in whole units, as memory is.
        let whole = || Resource::Memory.parse(text).unwrap_or(0);
        match name.as_str() {
            "cpu" => resources.cpu_millis = Resource::Cpu.parse(text).unwrap_or(0),
            "memory" => resources.memory_bytes = whole(),
            _ => resources.extended.extend(Some((name.clone(), whole())).filter(|(_, amount)| *amount > 0)),
        }
    }
    resources
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;
    use crate::testing::{container, parse};

    fn requests(spec: Value) -> Requests {
        Requests::of(&parse(spec))
    }

    fn sidecar(cpu: &str) -> Value {
        json!({"name": "side", "restartPolicy": "Always", "resources": {"requests": {"cpu": cpu}}})
    }

    #[test]
    fn a_pod_is_summed_as_the_scheduler_sums_it() {
        let (app, init) = (container("app", "100m"), container("init", "500m"));
        for (spec, cpu) in [
            (json!({"containers": [app, container("other", "1")]}), 1100),
            (json!({"containers": [app], "initContainers": [init, container("small", "50m")]}), 500),
            (json!({"containers": [app], "initContainers": [sidecar("30m")]}), 130),
            (json!({"containers": [app], "initContainers": [sidecar("30m"), init]}), 530),
            (json!({"containers": [app], "initContainers": [init, sidecar("30m")]}), 500),
            (json!({"containers": [app], "initContainers": [init], "overhead": {"cpu": "7m"}}), 507),
            (json!({"containers": [app], "resources": {"requests": {"cpu": "2"}}, "overhead": {"cpu": "7m"}}), 2007),
            (json!({"containers": [app], "resources": {"requests": {"memory": "1Gi"}}}), 100),
            (json!({"containers": [{"name": "a", "resources": {"limits": {"cpu": "3"}}}]}), 3000),
            (
                json!({"containers": [{"name": "a", "resources": {"limits": {"cpu": "3"}, "requests": {"cpu": "0"}}}]}),
                0,
            ),
        ] {
            assert_eq!(requests(spec.clone()).total().cpu_millis, cpu, "{spec}");
        }
    }

    #[test]
    fn extended_resources_and_huge_pages_are_summed_too() {
        let it =
            json!({"name": "a", "resources": {"limits": {"a.io/gpu": "1", "hugepages-2Mi": "4Mi", "a.io/none": "0"}}});
        let extended = requests(json!({"containers": [it, it]})).total().extended;
        assert_eq!(extended, [("a.io/gpu".into(), 2), ("hugepages-2Mi".into(), 8 << 20)].into());
    }

    #[test]
    fn a_resize_counts_at_its_larger_size_once_the_kubelet_has_admitted_it() {
        for (wanted, actual, allocated, reason, held) in [
            ("100m", "400m", "100m", None, 400),
            ("100m", "100m", "300m", None, 300),
            ("900m", "400m", "400m", None, 900),
            ("900m", "400m", "400m", Some("Deferred"), 400),
            ("900m", "400m", "400m", Some("Infeasible"), 400),
        ] {
            let status = parse(json!({
                "conditions": reason.map(|reason| [json!({"type": "PodResizePending", "status": "True", "reason": reason})]),
                "containerStatuses": [
                    {"name": "app", "resources": {"requests": {"cpu": actual}}, "allocatedResources": {"cpu": allocated}},
                ],
            }));
            assert_eq!(requests(json!({"containers": [container("app", wanted)]})).held(&status).cpu_millis, held);
        }
    }

    #[test]
    fn a_replacement_has_its_templates_sizes_and_what_admission_adds() {
        let pod = requests(json!({"containers": [container("app", "100m"), container("injected", "20m")]}));
        for (containers, cpu) in [
            (json!([container("app", "1")]), 1020),
            (json!([container("app", "10m")]), 30),
            (json!([{"name": "app"}]), 120),
            (json!([container("app", "100m"), container("added", "2")]), 2100),
        ] {
            assert_eq!(pod.replaced_from(&requests(json!({"containers": containers}))).cpu_millis, cpu);
        }
    }
}
