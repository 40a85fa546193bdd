//! Checks a component's containers for what a cluster would refuse, so that the fault is told in the app's own terms.

use std::collections::BTreeSet;
use std::net::IpAddr;

use skerry_api::amounts::{Amounts, Resource, quantity};
use skerry_api::field::FieldErrors;
use skerry_api::mlsysops::{AppContainer, AppPort, Component};
use skerry_api::names::is_dns_label;

const MAX_PORT_NAME: usize = 15;

/// A bare number is GiB, as MLSysOps writes it. With a unit it is a quantity.
pub fn gibibytes(text: &str) -> Option<f64> {
    let amount = text.parse().ok().or_else(|| Some(quantity(text)? / f64::from(1 << 30)));
    amount.filter(|amount: &f64| amount.is_finite() && *amount >= 0.0)
}

pub fn protocol(port: &AppPort) -> &str {
    port.protocol.as_deref().unwrap_or("TCP")
}

pub fn gpus(container: &AppContainer) -> Option<i64> {
    container.platform_requirements.gpu.as_ref().and_then(|gpu| gpu.limits.or(gpu.requests))
}

/// The request and the limit, as written.
fn written(container: &AppContainer, resource: Resource) -> [Option<&str>; 2] {
    let needs = &container.platform_requirements;
    match resource {
        Resource::Cpu => [needs.cpu.requests.as_deref(), needs.cpu.limits.as_deref()],
        Resource::Memory => [needs.memory.requests.as_deref(), needs.memory.limits.as_deref()],
    }
}

/// As in a Pod, a limit stands in for a request that is not set.
pub fn requests(container: &AppContainer) -> Amounts {
    Amounts::from_fn(|resource| resource.parse(written(container, resource).into_iter().flatten().next()?))
}

/// Gives what they request together.
pub fn check(component: &Component, path: &str, errors: &mut FieldErrors) -> Amounts {
    if component.containers.is_empty() {
        errors.push(format!("{path}.containers"), "is empty; list at least one");
    }
    let mut endpoints = BTreeSet::new();
    for (index, sensor) in component.sensors.iter().enumerate() {
        let variable = sensor.endpoint_variable.as_deref();
        if let Some(fault) = variable.and_then(|name| variable_fault(name, &mut endpoints)) {
            errors.push(format!("{path}.sensors[{index}].endpoint_variable"), fault);
        }
    }
    let (mut numbers, mut names) = (BTreeSet::new(), BTreeSet::new());
    for (index, container) in component.containers.iter().enumerate() {
        let path = format!("{path}.containers[{index}]");
        if container.image.as_deref().is_none_or(|image| image.is_empty() || image.contains(char::is_whitespace)) {
            errors.push(format!("{path}.image"), "name an image, without spaces");
        }
        check_resources(container, &format!("{path}.platform_requirements"), errors);
        for (at, port) in container.ports.iter().enumerate() {
            let is_new = numbers.insert((port.container_port, protocol(port)))
                && port.name.as_ref().is_none_or(|name| names.insert(name));
            let repeated = (!is_new).then_some(("container_port", "the component already has this port or its name"));
            if let Some((field, fault)) = port_fault(port, component.host_network).or(repeated) {
                errors.push(format!("{path}.ports[{at}].{field}"), fault);
            }
        }
        let mut taken = endpoints.clone();
        for (at, variable) in container.env.iter().enumerate() {
            if let Some(fault) = variable_fault(variable.name.as_deref().unwrap_or_default(), &mut taken) {
                errors.push(format!("{path}.env[{at}].name"), fault);
            } else if variable.value.is_some() && variable.value_from.field_ref.field_path.is_some() {
                errors.push(format!("{path}.env[{at}]"), "has both value and value_from; remove one");
            }
        }
    }
    Amounts::from_fn(|resource| {
        component.containers.iter().filter_map(|container| requests(container)[resource]).reduce(u64::saturating_add)
    })
}

fn variable_fault<'a>(name: &'a str, taken: &mut BTreeSet<&'a str>) -> Option<String> {
    let is_legal = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-.".contains(c));
    match is_legal {
        false => {
            Some(format!("{name:?} cannot name a variable: use letters, digits, '_', '-' and '.', and no digit first"))
        }
        true => (!taken.insert(name)).then(|| format!("{name} is set twice; rename one")),
    }
}

fn port_fault(port: &AppPort, is_on_host: bool) -> Option<(&'static str, &'static str)> {
    const RANGE: &str = "must be from 1 to 65535";
    let is_port = |number: i64| (1..=65535).contains(&number);
    let is_name = |name: &str| {
        is_dns_label(name) && name.len() <= MAX_PORT_NAME && name.contains(char::is_alphabetic) && !name.contains("--")
    };
    let differs = port.host_port.is_some_and(|number| Some(number) != port.container_port);
    let faults = [
        (!port.container_port.is_some_and(is_port), "container_port", RANGE),
        (!port.host_port.is_none_or(is_port), "host_port", RANGE),
        (is_on_host && differs, "host_port", "with host_network it must equal container_port"),
        (port.host_ip.as_ref().is_some_and(|it| it.parse::<IpAddr>().is_err()), "host_ip", "is not an IP address"),
        (!port.name.as_deref().is_none_or(is_name), "name", "use at most 15 lower-case letters, digits and single '-'"),
    ];
    faults.into_iter().find(|(is_wrong, ..)| *is_wrong).map(|(_, field, fault)| (field, fault))
}

fn check_resources(container: &AppContainer, path: &str, errors: &mut FieldErrors) {
    for resource in Resource::ALL {
        let mut read = |field: &str, text: Option<&str>| {
            let (text, path) = (text?, format!("{path}.{}.{field}", resource.name()));
            let amount = quantity(text).filter(|amount| *amount >= 0.0);
            errors.check(path, amount.ok_or(format!("{text:?} is not a quantity such as 250m or 64Mi")))
        };
        let [request, limit] = written(container, resource);
        if read("requests", request).zip(read("limits", limit)).is_some_and(|(request, limit)| request > limit) {
            errors.push(format!("{path}.{}.requests", resource.name()), "is above the limit; lower it");
        }
    }
    let needs = &container.platform_requirements;
    if let Some(disk) = needs.disk.as_deref().filter(|disk| gibibytes(disk).is_none()) {
        errors.push(format!("{path}.disk"), format!("{disk:?} is not a number of GiB"));
    }
    let differ =
        needs.gpu.as_ref().and_then(|gpu| gpu.requests.zip(gpu.limits)).is_some_and(|(one, other)| one != other);
    if differ || gpus(container).is_some_and(|count| count < 0) {
        errors.push(format!("{path}.gpu"), "requests and limits must be equal, and not negative");
    }
}
