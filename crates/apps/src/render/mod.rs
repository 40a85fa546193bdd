//! The objects of one copy of an app.

mod pod;

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde_json::{Value, json};
use skerry_api::keys::label;
use skerry_api::manifests::without_empty_fields;
use skerry_api::names::digest;

use crate::design::{Design, Part, Pods, gpus, protocol};
use crate::directory::Directory;
use crate::facts::Facts;
use crate::ledger::Placed;
use crate::survey::Candidate;

/// The percentage of its request that an autoscaled pod should use.
const TARGET_UTILIZATION: u32 = 80;

/// `started` has each component whose workload is in the cluster, with whether it is Ready.
///
/// A workload is left out until those that it depends on are Ready. Once it is there it stays, whatever becomes of them.
pub fn objects(
    design: &Design,
    directory: &Directory,
    cluster: &Candidate,
    copy: &Placed,
    started: &BTreeMap<String, bool>,
    now: Timestamp,
) -> Option<Vec<Value>> {
    let survey = cluster.survey.as_ref().ok()?;
    let all = Facts::all(design, directory, cluster, survey, now);
    let mut objects = vec![json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": design.namespace}})];
    for part in &design.parts {
        let object = |api_version: &str, kind: &str, name: &str, spec: Value| {
            let metadata = json!({"name": name, "namespace": design.namespace, "labels": pod::labels(part)});
            without_empty_fields(&json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec}))
        };
        objects.extend(service(part).map(|spec| object("v1", "Service", &part.name, spec)));
        if !started.contains_key(&part.name) && awaited(part, started).is_some() {
            continue;
        }
        let names = &copy.components.get(&part.name)?.nodes;
        let nodes = Vec::from_iter(all.iter().filter(|node| names.iter().any(|name| name == node.name)));
        let template = pod::template(design, part, names, &nodes);
        let count = if let Pods::Fixed(count) = part.pods { Some(count) } else { None };
        if part.is_job() {
            let spec = json!({"completions": count, "parallelism": count, "backoffLimit": 0, "template": template});
            // A Job cannot be edited, so another takes its place.
            let name = format!("{:.54}-{}", part.name, &digest(format!("{}{spec}", part.name))[..8]);
            objects.push(object("batch/v1", "Job", &name, spec));
            continue;
        }
        objects.push(object("apps/v1", "Deployment", &part.name, deployment(part, count, template)));
        if let Pods::Autoscaled { most, by } = part.pods {
            let target = json!({"type": "Utilization", "averageUtilization": TARGET_UTILIZATION});
            let spec = json!({
                "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": part.name},
                "minReplicas": 1,
                "maxReplicas": most,
                "metrics": [{"type": "Resource", "resource": {"name": by.name(), "target": target}}],
            });
            objects.push(object("autoscaling/v2", "HorizontalPodAutoscaler", &part.name, spec));
        } else if part.may_resize && survey.can_resize {
            let target = json!({"kind": "Deployment", "namespace": design.namespace, "name": part.name});
            let entry =
                json!({"type": "generic", "scaling": "vpa", "enableExecution": true, "generic": {"target": target}});
            let spec = json!({"clusterName": "", "controllers": [entry]});
            objects.push(object("autoscaling.containers.ai/v1alpha2", "AlamedaScaler", &part.name, spec));
        }
    }
    Some(objects)
}

/// The first component that it depends on and that is not Ready.
pub fn awaited<'a>(part: &'a Part, started: &BTreeMap<String, bool>) -> Option<&'a str> {
    part.spec.depends_on.iter().find(|name| started.get(*name) != Some(&true)).map(String::as_str)
}

fn deployment(part: &Part, replicas: Option<u32>, template: Value) -> Value {
    // A second pod could wait for ever for the port or the GPU that the first one holds.
    let is_exclusive = part.ports().any(|port| part.spec.host_network || port.host_port.is_some())
        || part.spec.containers.iter().any(|container| gpus(container) > Some(0));
    let rolling = json!({"maxSurge": u8::from(!is_exclusive), "maxUnavailable": u8::from(is_exclusive)});
    json!({
        "replicas": replicas,
        "strategy": {"type": "RollingUpdate", "rollingUpdate": rolling},
        "selector": {"matchLabels": {label::COMPONENT: part.name}},
        "template": template,
    })
}

fn service(part: &Part) -> Option<Value> {
    let ports = Vec::from_iter(part.ports().filter_map(|port| {
        let (number, protocol) = (port.container_port?, protocol(port));
        let name = port.name.clone().unwrap_or_else(|| format!("{}-{number}", protocol.to_lowercase()));
        Some(json!({"name": name, "port": number, "targetPort": number, "protocol": protocol}))
    }));
    let type_ = if part.spec.external_access { "NodePort" } else { "ClusterIP" };
    (!ports.is_empty()).then(|| json!({"type": type_, "selector": pod::labels(part), "ports": ports}))
}
