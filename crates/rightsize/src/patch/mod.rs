//! Recommendations as changes to pod templates: `kubectl patch` commands, or a Kustomize component.

mod change;
mod kustomize;
mod script;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

pub use self::{change::Limits, kustomize::kustomize, script::script};
use crate::{Kind, present::Position};

/// A file of patches, and how many workloads it changes. What cannot be patched is a comment in it that says why.
pub struct Patches {
    pub text: String,
    pub workloads: usize,
}

/// The quantities to give one container, by the name of their resource.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Change {
    pub container: String,
    pub is_init: bool,
    pub position: Option<Position>,
    pub requests: BTreeMap<&'static str, String>,
    pub limits: BTreeMap<&'static str, String>,
}

impl Change {
    fn list(&self) -> &'static str {
        if self.is_init { "initContainers" } else { "containers" }
    }

    fn resources(&self) -> Map<String, Value> {
        let sides = [("limits", &self.limits), ("requests", &self.requests)].into_iter();
        sides.filter(|(_, it)| !it.is_empty()).map(|(side, quantities)| (side.into(), json!(quantities))).collect()
    }
}

/// What `kubectl patch` takes for a workload of this kind. `None` for a Rollout whose template has not been seen.
pub fn body(kind: &Kind, changes: &[Change]) -> Option<Value> {
    match kind {
        Kind::Rollout => json_patch(changes),
        _ => kind.api_version().map(|_| merge_patch(kind, changes)),
    }
}

/// A shell command that applies a [`body`]. `None` if anything in it could end its quotes or start an option.
pub fn command(kind: &Kind, namespace: &str, name: &str, body: &Value) -> Option<String> {
    let format = if body.is_array() { " --type json" } else { "" };
    let body = body.to_string();
    let is_plain = body.chars().all(|c| c.is_ascii_graphic() && c != '\'');
    (kind.api_version().is_some() && is_object_name(namespace) && is_object_name(name) && is_plain)
        .then(|| format!("kubectl patch {kind} {name} --namespace {namespace}{format} --patch '{body}'"))
}

/// A strategic merge patch, which finds containers by their names.
fn merge_patch(kind: &Kind, changes: &[Change]) -> Value {
    let mut lists = BTreeMap::<_, Vec<_>>::new();
    for change in changes {
        lists
            .entry(change.list())
            .or_default()
            .push(json!({"name": change.container, "resources": change.resources()}));
    }
    let patch = json!({"spec": {"template": {"spec": lists}}});
    if *kind == Kind::CronJob { json!({"spec": {"jobTemplate": patch}}) } else { patch }
}

/// A custom resource takes no strategic merge patch, and any other merge would replace its containers.
fn json_patch(changes: &[Change]) -> Option<Value> {
    let mut operations = Vec::new();
    for change in changes {
        let Position { index, has_requests, has_limits } = change.position?;
        let container = format!("/spec/template/spec/{}/{index}", change.list());
        operations.push(json!({"op": "test", "path": format!("{container}/name"), "value": change.container}));
        let mut add = |path: String, value: Value| {
            operations.push(json!({"op": "add", "path": format!("{container}/resources{path}"), "value": value}));
        };
        if !has_requests && !has_limits {
            add(String::new(), change.resources().into());
            continue;
        }
        for (side, quantities, is_there) in
            [("limits", &change.limits, has_limits), ("requests", &change.requests, has_requests)]
        {
            if is_there {
                quantities.iter().for_each(|(name, quantity)| add(format!("/{side}/{name}"), json!(quantity)));
            } else if !quantities.is_empty() {
                add(format!("/{side}"), json!(quantities));
            }
        }
    }
    Some(operations.into())
}

fn is_object_name(name: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit();
    name.starts_with(alphanumeric) && name.chars().all(|c| alphanumeric(c) || c == '-' || c == '.')
}
