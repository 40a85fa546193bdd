//! From what is known of a workload to its recommendation. Nothing here has a client or a clock.

pub mod alerts;
mod container;
mod patch;
#[cfg(test)]
mod tests;

pub use container::{size, with_requests};
pub use patch::template_patch;
use skerry_api::amounts::Amounts;
use skerry_api::autoscaling::rules::{ReplicaRule, Rule};
use skerry_api::autoscaling::{
    AlamedaRecommendation, AlamedaRecommendationSpec, AlamedaRecommendationStatus, Confidence, ContainerSize,
    ContainerStatus, Mode, MonthlyCost, ReplicaPlan,
};
use skerry_api::field::join;
use skerry_reconcile::Verdict;
use skerry_rightsize::cost::Prices;
use skerry_rightsize::peaks::{Circumstances, Sizes, Tuning};
use skerry_rightsize::replicas::Scaling;
use skerry_rightsize::{Cores, Kind, NotEnoughData, UnixTime, recommend};

use crate::cluster::{Container, Workload};
use crate::history::Reading;
use crate::{HOUR, STEP, api_time};

/// A sample from Prometheus is ten minutes old before the next is asked for.
const SILENT_AFTER: u32 = 3 * STEP;
/// How long into the next hour a recommendation stays good, so that the optimizer has time to renew them all.
const GRACE: u32 = HOUR / 4;

pub struct Facts<'a> {
    pub workload: &'a Workload,
    /// One for each container of the template, in its order.
    pub readings: &'a [Reading],
    pub rule: Option<&'a Rule>,
    pub mode: Mode,
    /// Why some of its pods cannot be measured.
    pub outage: Option<String>,
    pub previous: Option<&'a AlamedaRecommendation>,
    pub prices: Prices,
    pub now: UnixTime,
}

/// The status lacks its conditions, alerts and execution.
pub struct Advised {
    pub spec: AlamedaRecommendationSpec,
    pub status: AlamedaRecommendationStatus,
    pub verdict: Verdict,
}

pub fn advise(facts: &Facts) -> Advised {
    let stale = facts.staleness();
    let (mut spec, mut containers) = (AlamedaRecommendationSpec::default(), vec![]);
    for (template, reading) in facts.containers() {
        let (requests, status) = container::advise(facts, template, reading, stale.is_some());
        if !requests.is_empty() {
            let resources = with_requests(template.spec, requests, facts.workload.is_guaranteed());
            spec.containers.push(ContainerSize { name: template.name.clone(), resources });
        }
        containers.push(status);
    }
    let lacking =
        facts.containers().filter_map(|(it, reading)| Some(format!("{}: {}", it.name, facts.sizes(reading).err()?)));
    let verdict = match (&stale, join(lacking)) {
        (Some(why), _) => Verdict::progressing("Stale", format!("stale, so nothing shrinks: {why}")),
        (None, lacking) if !lacking.is_empty() => Verdict::progressing("NotEnoughData", lacking),
        (None, _) => {
            Verdict::ready(join(spec.containers.iter().map(|it| format!("{}: {}", it.name, it.resources.requests))))
        }
    };
    let least_sure = facts.readings.iter().filter_map(|reading| Some(facts.sizes(reading).ok()?.confidence)).min();
    let status = AlamedaRecommendationStatus {
        mode: Some(facts.mode),
        scaler: facts.rule.and_then(|rule| rule.scaler.clone()),
        confidence: least_sure.map(confidence),
        stale: stale.is_some(),
        valid_until: Some(api_time((facts.now / HOUR + 1) * HOUR + GRACE)),
        replicas: facts.rule.and_then(|rule| facts.replicas(rule.replicas.as_ref()?, stale.is_some())),
        monthly_cost: facts.cost(&spec, &containers),
        template_patch: template_patch(facts.workload, &containers).filter(|_| stale.is_none()),
        containers,
        ..Default::default()
    };
    Advised { spec, status, verdict }
}

fn confidence(confidence: recommend::Confidence) -> Confidence {
    match confidence {
        recommend::Confidence::Low => Confidence::Low,
        recommend::Confidence::Medium => Confidence::Medium,
        recommend::Confidence::High => Confidence::High,
    }
}

impl Facts<'_> {
    fn containers(&self) -> impl Iterator<Item = (&Container, &Reading)> {
        self.workload.template.containers.iter().zip(self.readings)
    }

    fn sizes(&self, reading: &Reading) -> Result<Sizes, NotEnoughData> {
        let circumstances = Circumstances {
            now: self.now,
            is_cron_job: self.workload.key.kind == Kind::CronJob,
            is_guaranteed: self.workload.is_guaranteed(),
            after_kill: reading.after_kill.map(|(_, size)| size),
            tuning: Tuning::DEFAULT,
        };
        reading.peaks.sizes(reading.advice, circumstances)
    }

    fn staleness(&self) -> Option<String> {
        // Between its runs a job has nothing to measure.
        let is_resting = |reading| {
            self.workload.key.kind == Kind::CronJob
                || (self.workload.pods.is_empty() && self.sizes(reading).is_ok_and(|it| it.running_share.is_some()))
        };
        let silent = self.containers().find_map(|(container, reading)| {
            let last = reading.latest?.time + STEP;
            (last + SILENT_AFTER < self.now && !is_resting(reading))
                .then(|| format!("{} has no samples since {}", container.name, api_time(last).0))
        });
        self.outage.clone().or(silent)
    }

    /// Enough for the container that needs the most. The load of the last half hour counts even if it was not forecast.
    fn replicas(&self, rule: &ReplicaRule, is_stale: bool) -> Option<ReplicaPlan> {
        let plans = self.containers().filter_map(|(template, reading)| {
            let copy = self.workload.copies(&template.name).next();
            let request = template.spec.requests.cpu.or(copy.and_then(|copy| copy.spec.requests.cpu));
            let per_replica = Cores(request.filter(|request| *request > 0)? as f64 / 1000.0 * rule.utilization);
            let (forecast, recent) = reading.load.as_ref()?;
            let plan = Scaling { per_replica, bounds: rule.bounds.clone() }.plan(forecast);
            let now = plan.now.max((f64::from(*recent) / per_replica.0).ceil() as u32);
            Some(ReplicaPlan { now, day_peak: plan.day_peak, capped: plan.capped })
        });
        let plan = plans.reduce(|a, b| ReplicaPlan {
            now: a.now.max(b.now),
            day_peak: a.day_peak.max(b.day_peak),
            capped: a.capped || b.capped,
        })?;
        let before = self.previous.filter(|_| is_stale).and_then(|previous| previous.status.as_ref()?.replicas);
        let now = plan.now.max(before.map_or(0, |before| before.now)).min(*rule.bounds.end());
        Some(ReplicaPlan { now, day_peak: plan.day_peak.max(now), ..plan })
    }

    /// A resource that is not resized, for want of a size or because an HPA scales on it, is priced as it stands.
    fn cost(&self, spec: &AlamedaRecommendationSpec, statuses: &[ContainerStatus]) -> Option<MonthlyCost> {
        let mut costs = Vec::new();
        for ((template, reading), status) in self.containers().zip(statuses) {
            let Some(advised) = spec.containers.iter().find(|it| it.name == template.name) else { continue };
            let applied = |requests: Amounts| {
                Amounts::from_fn(|it| requests[it].filter(|_| !self.workload.is_autoscaled_on(&template.name, it)))
            };
            // A job is charged for the time that it runs, and so the same whether or not it is running now.
            let copies: Vec<_> = match self.sizes(reading).ok().and_then(|sizes| sizes.running_share) {
                Some(share) => vec![(template, share)],
                None => self.workload.copies(&template.name).map(|copy| (copy, 1.0)).collect(),
            };
            for (copy, share) in copies {
                let price = |requests: Amounts| self.prices.monthly(size(requests), share);
                // A LimitRange may give pods the requests that their template lacks.
                let asked = template.spec.requests.or(copy.spec.requests);
                costs.push(MonthlyCost {
                    present: price(copy.spec.requests),
                    recommended: price(applied(advised.resources.requests).or(copy.spec.requests)),
                    template: Some(price(asked)),
                    steady: Some(price(applied(status.steady).or(asked))),
                });
            }
        }
        (!spec.containers.is_empty()).then(|| costs.into_iter().sum())
    }
}
