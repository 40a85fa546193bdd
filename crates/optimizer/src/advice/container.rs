//! One container's requests, and the reason for them.

use skerry_api::amounts::{Allocation, Amounts, Resource};
use skerry_api::autoscaling::{ContainerStatus, Kill, Mode, Startup};
use skerry_api::field::join;
use skerry_rightsize::recommend::set_by_operator;
use skerry_rightsize::{Bytes, Cores, Size};

use super::Facts;
use crate::api_time;
use crate::cluster::{Container, Workload};
use crate::history::Reading;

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
    let (next_hour, steady, limits, hours, mut reasons) = match facts.sizes(reading) {
        Ok(sizes) => {
            let forecast = reading.advice.ok().filter(|_| sizes.running_share.is_none());
            let forecast =
                forecast.map(|it| format!("CPU use of {} is forecast for this hour, and ", it.basis.cpu_forecast));
            let usage = format!("{}memory has peaked at {}", forecast.unwrap_or_default(), reading.highest_memory);
            let reasons = [usage].into_iter().chain(sizes.notes.iter().map(ToString::to_string)).collect();
            (amounts(sizes.next_hour), amounts(sizes.manifest), amounts(sizes.limits), sizes.hours, reasons)
        }
        Err(lack) => {
            // Without history there is no ground for going below the template.
            let memory = reading.after_kill.map(|(_, size)| size.0.max(template.spec.requests.memory.unwrap_or(0)));
            let floor = Amounts { cpu: None, memory };
            (floor, floor, Amounts::default(), lack.hours, vec![lack.to_string()])
        }
    };
    reasons.extend(about_kills(workload, template, reading));
    reasons.extend(workload.operator().map(|(kind, name)| set_by_operator(kind, name)));

    let mut wanted = if facts.mode == Mode::Resize { next_hour } else { steady };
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
        template: template.spec.requests,
        next_hour: bounds.clamp(next_hour),
        steady: bounds.clamp(steady),
        safe_limits: bounds.clamp(limits),
        startup: reading.peaks.startup(facts.now).map(|(time, peak)| {
            let usage = Amounts::from_fn(|resource| amounts(peak)[resource].filter(|amount| *amount > 0));
            Startup { time: api_time(time), usage }
        }),
        cpu_forecast: reading.forecasts.map(|(cpu, _)| cpu),
        memory_forecast: reading.forecasts.map(|(_, memory)| memory),
        last_kill: reading.last_kill.map(|kill| Kill { time: api_time(kill.time), limit_bytes: kill.limit }),
    };
    (requests, status)
}

fn about_kills(workload: &Workload, template: &Container, reading: &Reading) -> Vec<String> {
    let mut reasons = Vec::new();
    if let Some((kill, _)) = reading.after_kill {
        let has_limit = workload.copies(&template.name).chain([template]).any(|it| it.memory_limit().is_some());
        reasons.push(kill.describe(has_limit));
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

/// What is unset counts as nothing.
pub fn size(amounts: Amounts) -> Size {
    Size { cpu: Cores(amounts.cpu.unwrap_or(0) as f64 / 1000.0), memory: Bytes(amounts.memory.unwrap_or(0)) }
}

fn amounts(size: Size) -> Amounts {
    Amounts { cpu: Some((size.cpu.0 * 1000.0).round() as u64), memory: Some(size.memory.0) }
}
