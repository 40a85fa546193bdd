//! One verdict on an object from the reports of all its nodes.

use std::collections::BTreeMap;
use std::sync::Arc;

use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::field::IgnoredField;
use skerry_api::power::{Finding, Kind, ObjectReport, PowerNode, Severity};
use skerry_api::wording::count;
use skerry_power::PowerObject;
use skerry_reconcile::{Outcome, Verdict};

/// A message names this many nodes, and counts the rest.
const NODES_NAMED: usize = 5;

pub(super) struct Rollup {
    pub verdict: Verdict,
    pub ignored: Vec<IgnoredField>,
    /// Where the object is in force.
    pub nodes: Vec<String>,
}

impl From<Verdict> for Rollup {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, ignored: Vec::new(), nodes: Vec::new() }
    }
}

/// The part of a report that verdicts depend on. The rest changes with every pod.
pub(super) fn gist(report: &PowerNode) -> (Option<&[ObjectReport]>, Option<&str>) {
    (report.status.as_ref().map(|status| &*status.objects), breakdown(report))
}

/// Why the agent can do nothing at all.
fn breakdown(report: &PowerNode) -> Option<&str> {
    let ready = condition::find(report.conditions(), READY)?;
    (ready.reason == PowerNode::CANNOT_TUNE).then_some(&ready.message)
}

impl Rollup {
    /// `reports` has an entry for each node that `object` addresses, sorted by name. No sleeping node is waited for.
    pub fn of<K: PowerObject>(
        object: &K,
        reports: &[(Option<Arc<PowerNode>>, String)],
        is_asleep: impl Fn(&str) -> bool,
    ) -> Self {
        let meta = object.meta();
        let is_current =
            |seen: &&ObjectReport| (Some(&seen.uid), Some(seen.generation)) == (meta.uid.as_ref(), meta.generation);
        // A profile asks nothing of a node, so it does not wait for those that run no agent.
        let awaits_all = K::KIND != Kind::PowerProfile || reports.iter().all(|(report, _)| report.is_none());
        let (mut verdicts, mut nodes, mut silent, mut simulated) = (Vec::new(), Vec::new(), Vec::new(), 0);
        let mut sleeping = Vec::new();
        let mut findings = BTreeMap::<&Finding, Vec<&str>>::new();
        for (report, node) in reports.iter().filter(|(report, _)| awaits_all || report.is_some()) {
            let status = report.as_ref().and_then(|report| report.status.as_ref());
            if let Some(cause) = report.as_deref().and_then(breakdown).filter(|_| !is_asleep(node)) {
                verdicts.push(Verdict::failing(PowerNode::CANNOT_TUNE, cause).about(node));
            } else if let Some(seen) = status.and_then(|status| status.objects.iter().find(is_current)) {
                seen.findings.iter().for_each(|finding| findings.entry(finding).or_default().push(node));
                if seen.findings.iter().all(|finding| finding.severity != Severity::Refused) {
                    nodes.push(node.clone());
                    simulated += usize::from(status.is_some_and(|status| status.simulated));
                }
            } else if is_asleep(node) {
                sleeping.push(node.as_str());
            } else {
                silent.push(node.as_str());
            }
        }

        let mut ignored = Vec::new();
        for (Finding { severity, field, message }, nodes) in findings {
            let reason = format!("on {}: {message}", list(&nodes));
            match severity {
                Severity::Refused => verdicts.push(Verdict::stalled("Refused", reason).about(field)),
                Severity::Ignored | Severity::Warning => ignored.push(IgnoredField::new(field, reason)),
            }
        }
        if !silent.is_empty() {
            verdicts.push(Verdict::progressing("AwaitingAgent", format!("waiting for the agent on {}", list(&silent))));
        }
        let simulated = if simulated > 0 { format!(" ({simulated} simulated)") } else { String::new() };
        let later =
            if sleeping.is_empty() { String::new() } else { format!(", and after waking on {}", list(&sleeping)) };
        let ready = Verdict::ready(format!("in force on {}{simulated}{later}", count(nodes.len(), "node")));
        Self { verdict: Verdict::gravest(verdicts).unwrap_or(ready), ignored, nodes }
    }

    pub fn with<S>(self, status: S) -> Outcome<S> {
        self.verdict.with(status).ignoring(self.ignored)
    }
}

fn list(nodes: &[&str]) -> String {
    match nodes.split_at_checked(NODES_NAMED) {
        Some((named, rest)) if !rest.is_empty() => format!("{} and {} more", named.join(", "), rest.len()),
        _ => nodes.join(", "),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use skerry_api::power::PowerWorkload;
    use skerry_reconcile::State;

    use super::*;

    /// Each node with the generation that it has seen and its findings.
    fn roll_up(nodes: &[(&str, i64, Value)]) -> Rollup {
        let workload = json!({"metadata": {"name": "w", "uid": "u", "generation": 2}, "spec": {"name": "w"}});
        let report = |(node, generation, findings): &(&str, i64, Value)| {
            let seen = json!({"kind": "PowerWorkload", "name": "w", "uid": "u", "generation": generation, "findings": findings});
            let report = json!({"metadata": {}, "spec": {}, "status": {"objects": [seen]}});
            (Some(Arc::new(serde_json::from_value(report).unwrap())), node.to_string())
        };
        Rollup::of::<PowerWorkload>(
            &serde_json::from_value(workload).unwrap(),
            &Vec::from_iter(nodes.iter().map(report)),
            |node| node == "asleep",
        )
    }

    fn finding(severity: &str) -> Value {
        json!([{"severity": severity, "field": "spec.x", "message": "why"}])
    }

    #[test]
    fn a_report_on_an_earlier_generation_does_not_count() {
        let rollup = roll_up(&[("a", 2, json!([])), ("b", 1, finding("Refused"))]);
        assert_eq!(rollup.verdict, Verdict::progressing("AwaitingAgent", "waiting for the agent on b"));
        assert_eq!(rollup.nodes, ["a"]);
    }

    #[test]
    fn a_sleeping_node_is_not_waited_for() {
        let rollup = roll_up(&[("a", 2, json!([])), ("asleep", 1, json!([]))]);
        assert_eq!(rollup.verdict, Verdict::ready("in force on 1 node, and after waking on asleep"));
    }

    #[test]
    fn a_refusal_names_its_node_and_leaves_the_others_in_force() {
        let rollup = roll_up(&[("a", 2, finding("Refused")), ("b", 2, json!([]))]);
        assert_eq!(rollup.verdict, Verdict::stalled("Refused", "spec.x: on a: why"));
        assert_eq!(rollup.nodes, ["b"]);
    }

    #[test]
    fn what_many_nodes_find_is_said_once() {
        let rollup = roll_up(&["a", "b", "c", "d", "e", "f", "g"].map(|node| (node, 2, finding("Ignored"))));
        assert_eq!(rollup.verdict.state, State::Ready);
        assert_eq!(rollup.ignored, [IgnoredField::new("spec.x", "on a, b, c, d, e and 2 more: why")]);
    }
}
