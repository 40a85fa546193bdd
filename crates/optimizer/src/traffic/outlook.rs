//! What a workload's traffic means for its recommendation. Nothing here has a client or a clock.

use skerry_api::autoscaling::{ReplicaPlan, TrafficStatus};
use skerry_reconcile::Verdict;
use skerry_rightsize::replicas::Replicas;
use skerry_rightsize::traffic::{Basis, Plan};

use crate::advice::Advised;

/// A capacity is written anew only once it has moved by this share, so that status does not churn.
const WORTH_WRITING: f64 = 0.05;

/// With neither part, the history is still being read.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outlook {
    /// The last that could be made.
    pub plan: Option<Plan>,
    /// Why the traffic cannot be read now.
    pub problem: Option<String>,
}

impl Outlook {
    /// Replicas go by traffic alone, so it is also what makes them stale. `before` is what status said last.
    pub fn amend(self, Advised { status, verdict, .. }: &mut Advised, before: Option<TrafficStatus>) {
        status.stale = self.problem.is_some();
        status.replicas = self.plan.map(|Plan { replicas: Replicas { now, day_peak, capped }, .. }| ReplicaPlan {
            now,
            day_peak,
            capped,
        });
        let written = before.and_then(|before| before.replica_capacity);
        let describe = |plan: Plan| TrafficStatus {
            replica_capacity: plan.capacity.map(f64::from).map(|capacity| {
                written.filter(|old| (capacity / old - 1.0).abs() < WORTH_WRITING).unwrap_or_else(|| rounded(capacity))
            }),
            partitions: plan.partitions,
        };
        status.traffic = self.plan.map(describe).or(before);
        *verdict = match (self.problem, self.plan) {
            (Some(problem), _) => Verdict::progressing("Stale", format!("stale, so nothing shrinks: {problem}")),
            (None, None) => Verdict::progressing("NotEnoughData", "reading the history of its traffic"),
            (None, Some(plan)) => Verdict::ready(format!("{} replicas: {}", plan.replicas.now, reason(plan))),
        };
    }
}

fn reason(plan: Plan) -> &'static str {
    let is_at_partitions = plan.partitions == Some(plan.replicas.now);
    match plan.basis {
        Basis::Forecast => "they follow the forecast of its traffic",
        Basis::Behind if is_at_partitions => "its lag is above the target, and each partition has a replica",
        Basis::Behind if plan.partitions.is_some() => "its lag is above the target",
        Basis::Behind => "its response time is above the target",
        Basis::HeldBackElsewhere => "it is too slow, but more replicas served no more; look at what it depends on",
        Basis::CapacityUnknown => "it has not been seen saturated, so they are lowered in steps while it keeps up",
    }
}

/// To three significant figures.
fn rounded(value: f64) -> f64 {
    format!("{value:.2e}").parse().unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use skerry_api::autoscaling::AlamedaRecommendationStatus;

    use super::*;

    const BEFORE: TrafficStatus = TrafficStatus { replica_capacity: Some(100.0), partitions: Some(12) };

    /// Over advice from CPU use that is stale and wants nine replicas.
    fn amended(capacity: Option<f32>, problem: Option<&str>) -> AlamedaRecommendationStatus {
        let replicas = Some(ReplicaPlan { now: 9, day_peak: 9, capped: false });
        let status = AlamedaRecommendationStatus { stale: true, replicas, ..Default::default() };
        let mut advised = Advised { spec: Default::default(), status, verdict: Verdict::ready("") };
        let replicas = Replicas { now: 3, day_peak: 5, capped: false };
        let plan = capacity.map(|_| Plan { replicas, capacity, partitions: Some(12), basis: Basis::Forecast });
        Outlook { plan, problem: problem.map(Into::into) }.amend(&mut advised, Some(BEFORE));
        advised.status
    }

    #[test]
    fn traffic_alone_decides_the_replicas_and_whether_they_are_stale() {
        for problem in [None, Some("Prometheus is unreachable")] {
            let status = amended(Some(100.0), problem);
            assert_eq!((status.replicas.unwrap().now, status.stale), (3, problem.is_some()));
        }
        assert_eq!(amended(None, None).replicas, None);
    }

    #[test]
    fn a_capacity_outlasts_a_restart_and_is_not_rewritten_for_a_trifle() {
        assert_eq!(amended(None, None).traffic, Some(BEFORE));
        assert_eq!(amended(Some(102.3), None).traffic, Some(BEFORE));
        assert_eq!(amended(Some(123.456), None).traffic.unwrap().replica_capacity, Some(123.0));
    }
}
