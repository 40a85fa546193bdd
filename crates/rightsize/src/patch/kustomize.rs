//! A Kustomize component with a patch for each workload.

use serde_json::{Value, json};

use super::{Limits, Patches, body, change::plan};
use crate::recommend::Report;

const HEAD: &str = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches:\n";

pub fn kustomize(report: &Report, limits: Limits) -> Patches {
    let mut plan = plan(report, limits);
    let mut entries = Vec::new();
    let mut seen = Vec::new();
    for ((namespace, kind, name), changes) in &plan.changes {
        let Some(mut patch) = body(kind, changes) else {
            let why = "Kustomize finds a Rollout's containers only by their positions, which --live reads";
            plan.comments.push(format!("Skipped {namespace}/{kind}/{name}: {why}"));
            continue;
        };
        if let Value::Object(object) = &mut patch {
            object.insert("apiVersion".into(), json!(kind.api_version()));
            object.insert("kind".into(), json!(kind));
            object.insert("metadata".into(), json!({"name": name}));
        }
        // A target's names are regular expressions.
        let target = json!({"kind": kind, "name": name.replace('.', r"\.")});
        seen.push(namespace);
        entries.push((namespace, target, patch));
    }
    seen.dedup();
    let mut text =
        String::from("# Save this as kustomization.yaml in a folder, and list that folder under components.\n");
    plan.comments.iter().for_each(|comment| text += &format!("# {comment}\n"));
    text += HEAD;
    for (namespace, target, patch) in &mut entries {
        // Manifests often get their namespace only after the components, so it is named only to tell workloads apart.
        if seen.len() > 1 {
            target["namespace"] = json!(namespace);
        }
        text += &format!("  # In the namespace {namespace}\n  - target: {target}\n    patch: |-\n      {patch}\n");
    }
    Patches { text, workloads: entries.len() }
}
