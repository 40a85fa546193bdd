//! The planner's pods.

use skerry_consolidate::{self as planner, Constraints, Eviction, ExpectedReplicas, Placement};

use super::budgets::Budgets;
use super::volumes::{Reach, Volumes};
use super::workloads::{Shortfall, Workloads};
use crate::objects::{Disruption, OptOut, Pod};

/// What a pod does not say itself.
pub struct Sources<'a> {
    pub workloads: &'a Workloads<'a>,
    pub volumes: &'a Volumes<'a>,
    pub budgets: &'a Budgets<'a>,
}

impl Sources<'_> {
    /// Nothing for a DaemonSet's pod, or for one that waits for a volume and so would not be helped by a node.
    pub fn pod(&self, pod: &Pod) -> Option<planner::Pod> {
        let shape = Some(&*pod.shape).filter(|shape| !shape.is_of_daemon_set)?;
        let Reach { affinity, loss } = match self.volumes.reach(shape) {
            Ok(reach) => reach,
            Err(why) => pod.node().map(|_| Reach { affinity: vec![], loss: Some(why) })?,
        };
        let budget = self.budgets.charged_for(pod);
        let is_pinned = self.workloads.replicator(pod).is_some_and(|replicator| replicator.is_pinned);
        let eviction = match &shape.disruption {
            Disruption::Ends => Eviction::NotNeeded,
            Disruption::OptedOut(OptOut(annotation)) => Eviction::Refused(format!("opts out with {annotation}")),
            Disruption::Refused(why) => Eviction::Refused(why.clone()),
            Disruption::Replaced if pod.is_nominated => Eviction::Refused("is about to start there".into()),
            Disruption::Replaced if is_pinned => Eviction::Refused("has a template that names its node".into()),
            Disruption::Replaced => loss.or(budget.clone().err()).map_or(Eviction::Allowed, Eviction::Refused),
        };
        Some(planner::Pod {
            name: pod.name.clone(),
            namespace: shape.namespace.clone(),
            labels: shape.labels.clone(),
            placement: pod.placement.clone(),
            request: pod.held.clone(),
            forecast: self.workloads.forecast(pod).filter(|it| *it != pod.held && !pod.is_terminating),
            arrival: self.workloads.arrival(pod).filter(|it| *it != pod.held && pod.node().is_some()),
            constraints: Constraints { volume_affinity: affinity, ..shape.constraints.clone() },
            eviction,
            budgets: budget.into_iter().flatten().collect(),
        })
    }

    pub fn expected(&self, Shortfall { workload, example, count }: Shortfall) -> Option<ExpectedReplicas> {
        let mut template = self.pod(example)?;
        if self.workloads.replicator(example)?.has_claim_templates {
            template.constraints.volume_affinity.clear();
        }
        let request = template.arrival.take().unwrap_or(template.request);
        let template = planner::Pod { name: workload.into(), placement: Placement::Pending, request, ..template };
        Some(ExpectedReplicas { template, count })
    }
}
