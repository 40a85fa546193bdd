//! The patch that gives a workload's template its steady sizes.

use skerry_api::amounts::{Allocation, Amounts, Resource};
use skerry_api::autoscaling::ContainerStatus;
use skerry_rightsize::patch::{self, Change};

use crate::cluster::{Container, Workload, is_pinned};

/// `None` if the template has those sizes, or is an operator's to write.
pub fn template_patch(workload: &Workload, containers: &[ContainerStatus]) -> Option<String> {
    let change = |template: &Container| {
        let Allocation { requests, limits } =
            sizes(workload, template, containers.iter().find(|it| it.name == template.name)?);
        let quantities = |amounts: Amounts| {
            Resource::ALL.into_iter().filter_map(|it| Some((it.name(), it.format(amounts[it]?)))).collect()
        };
        (requests.or(template.spec.requests) != template.spec.requests).then(|| Change {
            container: template.name.clone(),
            is_init: template.is_sidecar,
            position: Some(template.position),
            requests: quantities(requests),
            limits: quantities(limits),
        })
    };
    let changes: Vec<_> = workload.template.containers.iter().filter_map(change).collect();
    let is_worthwhile = !changes.is_empty() && workload.operator().is_none();
    patch::body(&workload.key.kind, &changes).filter(|_| is_worthwhile).map(|body| body.to_string())
}

/// What is to be set. A limit changes only to keep the QoS class, or where it is in the way.
fn sizes(workload: &Workload, template: &Container, status: &ContainerStatus) -> Allocation {
    let present = template.spec;
    let requests = Amounts::from_fn(|it| status.steady[it].filter(|_| !workload.is_autoscaled_on(&template.name, it)));
    if workload.is_guaranteed() {
        return Allocation { requests, limits: requests };
    }
    let raised = |it| {
        requests[it]
            .max(status.safe_limits[it])
            .filter(|_| present.limits[it].is_some() && present.limits[it] < requests[it])
    };
    let mut limits = Amounts::from_fn(raised);
    let after = Allocation { requests: requests.or(present.requests), limits: limits.or(present.limits) };
    if is_pinned(&after) && !is_pinned(&present) {
        limits.cpu = after.limits.cpu.map(|limit| limit + 1);
    }
    Allocation { requests, limits }
}
