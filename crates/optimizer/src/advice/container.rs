//! One container's requests, and the reason for them.

use skerry_api::amounts::{Allocation, Amounts, MIB, Resource};
use skerry_api::autoscaling::{ContainerStatus, Kill, Mode};
use skerry_api::field::join;
use skerry_rightsize::{Bytes, Size};

use super::Facts;
use crate::api_time;
use crate::cluster::{Container, Workload};
use crate::history::Reading;

/// A Guaranteed pod's request is also its limit. Running over that kills, so it stays this far above every peak.
const LIMIT_HEADROOM: f64 = 1.2;

/// What a container has once it is given `requests`. A Guaranteed one's limits follow them; any other's only rise.
pub fn with_requests(present: Allocation, requests: Amounts, is_guaranteed: bool) -> Allocation {
    let limit = |resource| match (present.limits[resource]?, requests[resource]) {
        (_, Some(request)) if is_guaranteed => Some(request),
        (limit, request) => Some(limit.max(request.unwrap_or(0))),
    };
    Allocation { requests, limits: Amounts::from_fn(limit) }
}

pub(super) fn advise(
    facts: &Facts,
    template: &Container,
    reading: &Reading,
    is_stale: bool,
) -> (Amounts, ContainerStatus) {
    let workload = facts.workload;
    let mut floor = Amounts { cpu: None, memory: reading.after_kill.map(|(_, size)| size.0) };
    let (next_hour, steady, hours, mut reasons) = match reading.advice {
        Ok(advice) => {
            let basis = advice.basis;
            let mut reasons = vec![format!(
                "CPU use of {} is forecast for this hour, and memory has peaked at {}",
                basis.cpu_forecast, reading.highest_memory
            )];
            if workload.is_guaranteed() {
                let limit =
                    ((reading.highest_memory.0 as f64 * LIMIT_HEADROOM) as u64).div_ceil(MIB).saturating_mul(MIB);
                floor.memory = floor.memory.max(Some(limit));
                reasons.push("memory is also the limit, so it stays a fifth above that".into());
            }
            (amounts(advice.next_hour), amounts(advice.steady), basis.hours, reasons)
        }
        Err(lack) => {
            // Without history there is no ground for going below the template.
            floor.memory = floor.memory.map(|size| size.max(template.spec.requests.memory.unwrap_or(0)));
            (Amounts::default(), Amounts::default(), lack.hours, vec![lack.to_string()])
        }
    };
    reasons.extend(about_kills(workload, reading));

    let mut wanted = if facts.mode == Mode::Resize { next_hour } else { steady }.at_least(floor);
    if is_stale {
        let sizes = facts.previous.iter().flat_map(|previous| &previous.spec.containers);
        wanted = sizes
            .filter(|size| size.name == template.name)
            .fold(wanted, |it, size| it.at_least(size.resources.requests));
    }
    let bounds = facts.rule.map(|rule| rule.bounds).unwrap_or_default();
    let requests = bounds.clamp(wanted);
    reasons.extend(about_restraints(workload, &template.name, wanted, requests));
    let present = workload.copies(&template.name).map(|copy| copy.spec.requests).reduce(Amounts::at_least);
    let status = ContainerStatus {
        name: template.name.clone(),
        reason: join(reasons),
        hours,
        preloaded_from: reading.preloaded_from.clone(),
        requests: present.unwrap_or(template.spec.requests),
        steady: bounds.clamp(steady.at_least(floor)),
        cpu_forecast: reading.forecasts.map(|(cpu, _)| cpu),
        memory_forecast: reading.forecasts.map(|(_, memory)| memory),
        last_kill: reading.last_kill.map(|kill| Kill { time: api_time(kill.time), limit_bytes: kill.limit }),
    };
    (requests, status)
}

fn about_kills(workload: &Workload, reading: &Reading) -> Vec<String> {
    let mut reasons = Vec::new();
    if let Some((kill, _)) = reading.after_kill {
        reasons.push(format!("killed at its {} limit on {}", Bytes(kill.limit), api_time(kill.time).0.strftime("%F")));
    }
    let is_there = |(pod, _): &&(String, u64)| workload.pods.iter().any(|it| it.metadata.name.as_ref() == Some(pod));
    if let Some((pod, limit)) = reading.stuck.as_ref().filter(is_there) {
        let limit = Bytes(*limit);
        reasons.push(format!(
            "{pod} is still killed at {limit}, where the kubelet left the pod's own limit; delete that pod"
        ));
    }
    reasons
}

/// Why a container that needs `wanted` gets only `requests`, or is not resized at all.
fn about_restraints(workload: &Workload, container: &str, wanted: Amounts, requests: Amounts) -> Vec<String> {
    let mut reasons = Vec::new();
    for resource in Resource::ALL {
        let name = resource.name();
        if let Some((needed, most)) = wanted[resource].zip(requests[resource]).filter(|(needed, most)| needed > most) {
            let [needed, most] = [needed, most].map(|amount| resource.format(amount));
            reasons.push(format!("it needs {needed} of {name}, but the scaler's bounds.max.{name} is {most}"));
        }
        if workload.is_autoscaled_on(container, resource) {
            reasons.push(format!("an HPA scales on {name}, so that is advice only"));
        }
    }
    reasons
}

fn amounts(size: Size) -> Amounts {
    Amounts { cpu: Some((size.cpu.0 * 1000.0).round() as u64), memory: Some(size.memory.0) }
}
