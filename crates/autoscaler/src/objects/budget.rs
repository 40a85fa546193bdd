//! A PodDisruptionBudget, as the Eviction API reads it.

use k8s_openapi::api::policy::v1::PodDisruptionBudget;
use skerry_consolidate::Selector;

use super::constraints::selector;

#[derive(Debug, PartialEq)]
pub struct Budget {
    pub namespace: String,
    pub name: String,
    pub selector: Selector,
    pub disruptions_allowed: u32,
    /// A pod that is not Ready may be evicted without counting.
    pub frees_unready_pods: bool,
}

impl Budget {
    /// One without a selector covers no pod. One whose selector is not understood is taken to cover all.
    pub fn read(budget: PodDisruptionBudget) -> Option<Self> {
        let spec = budget.spec?;
        // Until the controller has seen an edit, no eviction is let through.
        let status = budget.status.filter(|status| status.observed_generation >= budget.metadata.generation);
        let is_healthy =
            status.as_ref().is_some_and(|it| it.desired_healthy > 0 && it.current_healthy >= it.desired_healthy);
        Some(Self {
            namespace: budget.metadata.namespace?,
            name: budget.metadata.name?,
            selector: selector(&spec.selector?).unwrap_or_default(),
            disruptions_allowed: status.map_or(0, |status| status.disruptions_allowed.max(0).unsigned_abs()),
            frees_unready_pods: is_healthy || spec.unhealthy_pod_eviction_policy.as_deref() == Some("AlwaysAllow"),
        })
    }
}
