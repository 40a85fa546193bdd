//! The optimizer's side of its HTTP API.

use std::collections::BTreeSet;
use std::sync::Arc;

use skerry_api::autoscaling::AlamedaRecommendation;
use skerry_rightsize::{ContainerId, Kind, OomKill};
use skerry_view::rightsizing::{
    ContainerHistory, ForecastHour, History, Import, Imported, Optimizer, Requests, Sample, StoreFailed, StoreSummary,
};

use super::{State, metrics};
use crate::HOUR;
use crate::cluster::{self, Workload};
use crate::history::{self, Event, KEPT_FOR, Slot, band};

const MAX_SOURCE: usize = 200;
/// Far beyond any container, and small enough that no arithmetic on it overflows.
const MAX_AMOUNT: f32 = 1e15;

impl Optimizer for State {
    fn recommendations(&self, namespace: Option<&str>) -> Vec<Arc<AlamedaRecommendation>> {
        let is_within =
            |it: &AlamedaRecommendation| namespace.is_none() || it.metadata.namespace.as_deref() == namespace;
        self.cluster.recommendations.filter(|it| is_within(it) && cluster::is_ours(it))
    }

    fn history(&self, namespace: &str, name: &str) -> Result<Option<History>, StoreFailed> {
        let is_meant = |it: &Workload| it.key.namespace == namespace && it.key.recommendation_name() == name;
        let Some(workload) = self.cluster.workloads().into_iter().find(is_meant) else { return Ok(None) };
        let (needs, now) = (self.needs(workload.rule(&self.cluster.rules())), crate::now());
        let mut ledger = self.ledger();
        let containers = workload.template.containers.iter().map(|container| {
            let path = workload.key.path(&container.name);
            let hourly = ledger.track(&path, needs, now)?.hourly(now);
            let hours =
                hourly.iter().flat_map(|(cpu, memory)| cpu.hours().iter().zip(memory.hours())).zip(now / HOUR..);
            let hour = |((cpu, memory), hour): ((&_, &_), u32)| ForecastHour {
                time: hour * HOUR,
                cpu: band(*cpu),
                memory: band(*memory),
            };
            let samples = ledger.samples(&path, now)?.into_iter().map(Sample::from).collect();
            let requests = ledger.events(&path)?.into_iter().filter_map(requests).collect();
            Ok(ContainerHistory {
                name: container.name.clone(),
                samples,
                requests,
                forecast: hours.map(hour).collect(),
            })
        });
        Ok(Some(History { containers: containers.collect::<Result<_, _>>().map_err(failed)? }))
    }

    fn store(&self) -> StoreSummary {
        let namespaces: BTreeSet<_> = self.cluster.workloads().into_iter().map(|it| it.key.namespace).collect();
        StoreSummary { id: self.store_id.clone(), namespaces: namespaces.into_iter().collect() }
    }

    fn import(&self, import: Import) -> Result<Imported, StoreFailed> {
        let (workloads, now) = (self.cluster.workloads(), crate::now());
        let (kept, mut imported, mut containers) = (now - KEPT_FOR..=now, Imported::default(), vec![]);
        for container in import.containers {
            let Some((path, replicas)) = resolve(&container.path, &workloads) else {
                imported.unmatched.push(container.path);
                continue;
            };
            let samples = container.samples.iter().filter(|sample| kept.contains(&sample.time));
            let slots: Vec<_> = samples.map(|sample| slot(sample, replicas)).collect();
            imported.out_of_range += container.samples.len() - slots.len();
            let kills =
                container.kills.iter().filter(|kill| kept.contains(&kill.time) && (kill.limit as f32) < MAX_AMOUNT);
            let kills = kills.map(|kill| Event::Kill(OomKill { time: kill.time, limit: kill.limit }));
            let starts = container.starts.iter().copied().filter(|start| kept.contains(start)).map(Event::Start);
            containers.push((path, slots, kills.chain(starts).collect()));
        }
        let source: String = import.source.chars().take(MAX_SOURCE).collect();
        imported.added = self.ledger().import(&source, containers).map_err(failed)?;
        self.due.notify_one();
        Ok(imported)
    }

    fn metrics(&self) -> String {
        metrics::render(&self.counters, &self.recommendations(None))
    }
}

fn requests(event: Event) -> Option<Requests> {
    let Event::Requests(time, amounts) = event else { return None };
    Some(Requests { time, cpu: amounts.cpu.map(|cpu| cpu as f64 / 1000.0), memory: amounts.memory.map(|it| it as f64) })
}

fn failed(error: history::Error) -> StoreFailed {
    StoreFailed(error.to_string())
}

impl From<Slot> for Sample {
    fn from(Slot { time, cpu, memory, total_cpu }: Slot) -> Self {
        let known = |value: f32| (!value.is_nan()).then_some(value);
        Self { time, cpu: known(cpu), memory: known(memory), total_cpu: known(total_cpu) }
    }
}

fn slot(sample: &Sample, replicas: u32) -> Slot {
    let measured = |value: Option<f32>| value.filter(|value| (0.0..MAX_AMOUNT).contains(value)).unwrap_or(f32::NAN);
    let total_cpu = measured(sample.total_cpu.or(sample.cpu.map(|cpu| cpu * replicas as f32)));
    Slot { time: sample.time, cpu: measured(sample.cpu), memory: measured(sample.memory), total_cpu }
}

/// The whole path of a container, and its number of replicas. A whole path is taken even if its workload is yet to come.
fn resolve(path: &str, workloads: &[Workload]) -> Option<(String, u32)> {
    let id = ContainerId::parse(path);
    let named = workloads.iter().filter(|it| {
        it.key.name == id.workload
            && id.namespace.as_ref().is_none_or(|namespace| *namespace == it.key.namespace)
            && id.kind.as_ref().is_none_or(|kind| kind.name().eq_ignore_ascii_case(it.key.kind.name()))
    });
    let containers = named.flat_map(|workload| workload.template.containers.iter().map(move |it| (workload, &it.name)));
    match containers.filter(|(_, name)| id.container.as_ref().is_none_or(|it| it == *name)).collect::<Vec<_>>()[..] {
        [(workload, container)] => Some((workload.key.path(container), workload.replicas().max(1))),
        [] if id.kind.as_ref().and_then(Kind::api_version).is_some()
            && id.namespace.is_some()
            && id.container.is_some() =>
        {
            Some((id.to_string(), 1))
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partial_path_must_leave_one_candidate() {
        let shop = crate::testing::workload(Default::default());
        let mut staging = shop.clone();
        staging.key.namespace = "staging".into();
        let workloads = [shop, staging];
        for (path, whole) in [
            ("shop/web", Some("shop/deployment/web/app")),
            ("shop/web/app", Some("shop/deployment/web/app")),
            ("shop/StatefulSet/later/app", Some("shop/statefulset/later/app")),
            ("web", None),
            ("shop/web/other", None),
            ("shop/job/web/app", None),
        ] {
            assert_eq!(resolve(path, &workloads).map(|(whole, _)| whole).as_deref(), whole, "{path}");
        }
    }
}
