//! A component's pod template. `null` stands for a field that is left out.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use skerry_api::keys::label;
use skerry_api::mlsysops::AppContainer;

use crate::design::{Design, Part, gpus, protocol};
use crate::facts::{Facts, GPU};
use crate::needs;

const SERVICE_ADDR: &str = "SERVICE_ADDR";
const UID: &str = "mlsysops.eu/component-uid";
const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";

pub fn labels(part: &Part) -> Value {
    json!({label::COMPONENT: part.name})
}

/// `nodes` are those of `names` that exist.
pub fn template(design: &Design, part: &Part, names: &[String], nodes: &[&Facts]) -> Value {
    let spec = &part.spec;
    let is_awaited = design.parts.iter().any(|other| other.spec.depends_on.contains(&part.name));
    let variables = variables(part, nodes);
    let containers = spec.containers.iter().enumerate().map(|(index, it)| {
        let name = if index == 0 { part.name.clone() } else { format!("{:.50}-{index}", part.name) };
        container(it, name, &variables, is_awaited && !part.is_job())
    });
    let annotations = json!({UID: spec.metadata.uid, SAFE_TO_EVICT: spec.external_component.then_some("false")});
    json!({
        "metadata": {"labels": labels(part), "annotations": map(annotations)},
        "spec": {
            "affinity": {"nodeAffinity": affinity(names, nodes)},
            "containers": Vec::from_iter(containers),
            "restartPolicy": if part.is_job() { "Never" } else { "Always" },
            "runtimeClassName": part.runtime_class(),
            "hostNetwork": spec.host_network.then_some(true),
            "dnsPolicy": spec.host_network.then_some("ClusterFirstWithHostNet"),
            // An app has no field that gives its pods rights, so they have no use for a token.
            "automountServiceAccountToken": false,
        },
    })
}

/// By name, so that no Node needs a label: an attached cluster's are not Skerry's to change.
fn affinity(names: &[String], nodes: &[&Facts]) -> Value {
    let name = |operator: &str, name: &str| json!({"key": "metadata.name", "operator": operator, "values": [name]});
    let terms = Vec::from_iter(names.iter().map(|it| json!({"matchFields": [name("In", it)]})));
    let avoided = Vec::from_iter(nodes.iter().filter(|node| node.is_transient).map(|node| name("NotIn", node.name)));
    let is_mixed = !avoided.is_empty() && avoided.len() < names.len();
    let preferred = is_mixed.then(|| json!([{"weight": 100, "preference": {"matchFields": avoided}}]));
    json!({
        "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms},
        "preferredDuringSchedulingIgnoredDuringExecution": preferred,
    })
}

/// Those that Skerry adds to each container.
fn variables(part: &Part, nodes: &[&Facts]) -> Vec<(String, String)> {
    let endpoints = nodes.iter().find_map(|node| needs::endpoints(part, node).ok()).unwrap_or_default();
    // The kubelet would expand a `$(NAME)` in it.
    let mut variables = Vec::from_iter(endpoints.into_iter().map(|(name, value)| (name, value.replace('$', "$$"))));
    for (name, port) in &part.calls {
        let own = format!("{SERVICE_ADDR}_{}", name.to_uppercase().replace('-', "_"));
        variables.extend([SERVICE_ADDR.into(), own].map(|variable| (variable, format!("{name}:{port}"))));
    }
    variables
}

fn container(container: &AppContainer, name: String, added: &[(String, String)], is_awaited: bool) -> Value {
    let mut taken = BTreeSet::from_iter(container.env.iter().filter_map(|variable| variable.name.as_ref()));
    // First, so that the container's own can refer to them.
    let added =
        added.iter().filter(|(name, _)| taken.insert(name)).map(|(name, value)| json!({"name": name, "value": value}));
    let own = container.env.iter().map(|variable| {
        let source =
            variable.value_from.field_ref.field_path.as_ref().map(|path| json!({"fieldRef": {"fieldPath": path}}));
        json!({"name": variable.name, "value": variable.value, "valueFrom": source})
    });
    let ports = container.ports.iter().map(|port| {
        json!({
            "containerPort": port.container_port, "protocol": protocol(port), "name": port.name,
            "hostIP": port.host_ip, "hostPort": port.host_port,
        })
    });
    // Without a probe, those that wait for it would start before it listens.
    let probed = container.ports.iter().find(|port| is_awaited && protocol(port) == "TCP");
    let needs = &container.platform_requirements;
    json!({
        "name": name,
        "image": container.image,
        "imagePullPolicy": container.image_pull_policy,
        "command": list(container.command.iter().map(|word| json!(word))),
        "env": list(added.chain(own)),
        "ports": list(ports),
        "readinessProbe": probed.map(|port| json!({"tcpSocket": {"port": port.container_port}, "periodSeconds": 5})),
        "resources": {
            "requests": map(json!({"cpu": needs.cpu.requests, "memory": needs.memory.requests})),
            "limits": map(json!({"cpu": needs.cpu.limits, "memory": needs.memory.limits, GPU: gpus(container)})),
        },
    })
}

/// The API server drops an empty list or map, and would take each later apply of one for a change.
fn list(entries: impl Iterator<Item = Value>) -> Option<Vec<Value>> {
    Some(Vec::from_iter(entries)).filter(|entries| !entries.is_empty())
}

fn map(fields: Value) -> Option<Value> {
    fields.as_object()?.values().any(|value| !value.is_null()).then_some(fields)
}
