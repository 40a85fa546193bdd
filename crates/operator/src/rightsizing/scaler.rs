//! Reports what an AlamedaScaler governs. The optimizer and the executor follow the same rules on their own.

use std::sync::Arc;

use kube::ResourceExt;
use kube::api::ObjectMeta;
use skerry_api::autoscaling::rules::{self, Rule, Rules, Subject};
use skerry_api::autoscaling::{AlamedaScaler, AlamedaScalerStatus, Mode, TargetKind};
use skerry_api::federatorai::install::Role;
use skerry_api::federatorai::settings::PROMETHEUS_URL;
use skerry_api::federatorai::{AlamedaService, install};
use skerry_api::field::{IgnoredField, join};
use skerry_reconcile::{Cache, Error, Kind, Outcome, Reconciler, Result, Verdict};

use super::context::Context;
use super::design::Design;

pub struct Scalers(pub Arc<Context>);

impl Reconciler for Scalers {
    type Kind = AlamedaScaler;
    type Status = AlamedaScalerStatus;

    async fn reconcile(&self, scaler: &AlamedaScaler) -> Result<Outcome<AlamedaScalerStatus>> {
        let context = &self.0;
        context.require_nodes()?;
        let missing = || Error::stalled("NoService", "this cluster has no AlamedaService to act on it; apply one");
        let service = install::acting(&context.services.all()).ok_or_else(missing)?;
        let workloads = [
            metadata(TargetKind::Deployment, &context.deployments),
            metadata(TargetKind::StatefulSet, &context.stateful_sets),
            metadata(TargetKind::DaemonSet, &context.daemon_sets),
        ];
        Ok(assess(scaler, &service, &Rules::new(&service, &context.scalers.all()), &workloads.concat()))
    }
}

fn metadata<K: Kind>(kind: TargetKind, cache: &Cache<K>) -> Vec<(TargetKind, ObjectMeta)> {
    let brief = |meta: &ObjectMeta| ObjectMeta {
        namespace: meta.namespace.clone(),
        name: meta.name.clone(),
        labels: Some(meta.labels.clone().unwrap_or_default()),
        ..Default::default()
    };
    cache.all().iter().map(|object| (kind, brief(object.meta()))).collect()
}

/// A service that is faulty says so itself.
fn lacks_prometheus(service: &AlamedaService) -> bool {
    let Ok(design) = Design::of(&service.spec, "") else { return false };
    design
        .workload(Role::Optimizer)
        .is_some_and(|it| it.env.iter().all(|(_, variable)| variable.name != PROMETHEUS_URL))
}

fn assess(
    scaler: &AlamedaScaler,
    service: &AlamedaService,
    all: &Rules,
    workloads: &[(TargetKind, ObjectMeta)],
) -> Outcome<AlamedaScalerStatus> {
    let rules::Parsed { rules, errors, mut ignored } = rules::parse(scaler, &service.namespace().unwrap_or_default());
    let subjects = workloads.iter().filter_map(|(kind, meta)| {
        Some(Subject {
            kind: *kind,
            namespace: meta.namespace.as_ref()?,
            name: meta.name.as_ref()?,
            labels: meta.labels.as_ref()?,
        })
    });
    let (mut governed, mut changed, mut missing) = (0, 0, vec![]);
    for rule in &rules {
        let winners: Vec<_> =
            subjects.clone().filter(|it| rule.reaches(*it)).filter_map(|it| all.governing(it)).collect();
        let is_this = |winner: &&Rule| (&winner.scaler, &winner.path) == (&rule.scaler, &rule.path);
        let won = winners.iter().copied().filter(is_this).count() as u32;
        governed += won;
        changed += if all.mode(Some(rule)) == Mode::Advise { 0 } else { won };
        match (winners.first(), rule.target()) {
            (None, Some(target)) => missing.push(format!("{}: there is no {target}", rule.path)),
            (Some(winner), _) if won == 0 => {
                let by = format!("{} of {}", winner.path, winner.scaler.as_deref().unwrap_or("the AlamedaService"));
                ignored.push(IgnoredField::new(&rule.path, format!("{by} comes first")));
            }
            _ => {}
        }
        if rule.mode != all.mode(Some(rule)) {
            ignored.push(IgnoredField::new(
                format!("{}.enableExecution", rule.path),
                "the AlamedaService does not enable execution",
            ));
        }
    }
    let verdict = if !errors.is_empty() {
        Verdict::stalled("InvalidSpec", errors)
    } else if rules.is_empty() && !scaler.spec.controllers.is_empty() {
        Verdict::stalled(
            "NothingToScale",
            join(ignored.iter().filter(|field| field.path.starts_with("spec.controllers"))),
        )
    } else if let Some(rule) = rules.iter().find(|rule| rule.is_on_traffic()).filter(|_| lacks_prometheus(service)) {
        let remedy = format!("set {PROMETHEUS_URL} in the AlamedaService's env");
        Verdict::stalled("NoPrometheus", format!("{}: traffic is read from Prometheus; {remedy}", rule.path))
    } else if !missing.is_empty() {
        Verdict::progressing("TargetNotFound", join(missing))
    } else {
        Verdict::ready(format!("execution is on for {changed} of its {governed} workloads"))
    };
    verdict.with(AlamedaScalerStatus { workloads: governed, ..Default::default() }).ignoring(ignored)
}
