//! A shell script of `kubectl patch` commands, one for each workload.

use super::{Limits, Patches, body, change::plan, command, merge_patch};
use crate::recommend::Report;

pub fn script(report: &Report, limits: Limits) -> Patches {
    let plan = plan(report, limits);
    let mut text = String::from("#!/bin/sh\n# Each command changes a pod template, so the workload's pods roll.\n");
    plan.comments.iter().for_each(|comment| text += &format!("# {comment}\n"));
    if plan.changes.iter().any(|((_, kind, _), changes)| body(kind, changes).is_none()) {
        text += include_str!("rollout.sh");
    }
    for ((namespace, kind, name), changes) in &plan.changes {
        let known = body(kind, changes).and_then(|body| command(kind, namespace, name, &body));
        text += &known.unwrap_or_else(|| {
            let patch = format!("$(rollout_patch {namespace} {name} '{}')", merge_patch(kind, changes));
            format!("kubectl patch {kind} {name} --namespace {namespace} --type json --patch \"{patch}\"")
        });
        text.push('\n');
    }
    Patches { text, workloads: plan.changes.len() }
}
