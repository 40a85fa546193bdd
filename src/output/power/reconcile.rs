//! The pools, writes and findings of one reconcile over a machine, planned or carried out.

use std::fmt;

use serde::Serialize;
use skerry_api::power::{Finding, Severity};
use skerry_power::{Applied, Change, CpuSet, Machine, Node, Plan, Pool, Target, Write};

use super::{or_dash, role, simulated};
use crate::output::table;

/// When a whole machine refuses, it does so for one reason.
const FAILURES_SHOWN: usize = 3;

#[derive(Serialize)]
pub struct Reconcile {
    node: String,
    simulated: bool,
    applied: bool,
    pools: Vec<Pool>,
    writes: Vec<Write>,
    #[serde(skip)]
    rows: Vec<(CpuSet, [String; 3])>,
    findings: Vec<ObjectFinding>,
    failures: Vec<Failure>,
}

#[derive(Serialize)]
struct ObjectFinding {
    object: String,
    #[serde(flatten)]
    finding: Finding,
}

#[derive(Serialize)]
struct Failure {
    path: String,
    cause: String,
}

impl Reconcile {
    pub fn planned(node: &Node, machine: &Machine, plan: &Plan, changes: Vec<Change>) -> Self {
        let finding = |(object, finding): (&_, _)| ObjectFinding { object: format!("{object}"), finding };
        Self {
            node: node.name.clone(),
            simulated: machine.simulated,
            applied: false,
            pools: plan.wanted.pools.clone(),
            rows: rows(machine, &changes),
            writes: changes.into_iter().flat_map(|change| change.writes).collect(),
            findings: plan.findings.iter().map(finding).collect(),
            failures: Vec::new(),
        }
    }

    pub fn applied(node: &Node, machine: &Machine, plan: &Plan, applied: Applied) -> Self {
        let failures = applied.failures.into_iter();
        let failures = failures.map(|failure| Failure { path: failure.write.path, cause: failure.cause.to_string() });
        Self { applied: true, failures: failures.collect(), ..Self::planned(node, machine, plan, applied.written) }
    }

    pub fn worst(&self) -> Option<Severity> {
        let findings = self.findings.iter().map(|entry| entry.finding.severity);
        findings.chain(self.failures.first().map(|_| Severity::Refused)).max()
    }
}

/// The writes as setting, old value and new value, with the CPUs of those that are alike gathered.
fn rows(machine: &Machine, changes: &[Change]) -> Vec<(CpuSet, [String; 3])> {
    let mut rows: Vec<(CpuSet, _)> = Vec::new();
    for (target, write) in changes.iter().flat_map(|change| change.writes.iter().map(|write| (&change.target, write))) {
        let (cpus, owner) = match target {
            Target::Policy(id) => {
                let policy = machine.policies.iter().find(|policy| policy.id == *id);
                (policy.map(|policy| policy.cpus.clone()).unwrap_or_default(), String::new())
            }
            Target::Idle(cpu, index) => {
                let state = machine.idle.get(cpu).and_then(|states| states.get(*index));
                (CpuSet::from_iter([*cpu]), state.map(|state| format!("{}/", state.name)).unwrap_or_default())
            }
            Target::Uncore(name) => (CpuSet::default(), format!("{name}/")),
        };
        let row = [owner + write.attribute(), write.from.clone(), write.to.clone()];
        match rows.iter_mut().find(|(_, other)| *other == row) {
            Some((all, _)) => all.extend(cpus.iter()),
            None => rows.push((cpus, row)),
        }
    }
    rows
}

impl fmt::Display for Reconcile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.pools.is_empty() {
            let rows =
                self.pools.iter().map(|pool| [role(pool.role), or_dash(pool.profile.as_ref()), pool.cpus.to_string()]);
            writeln!(f, "{}\n", table(["POOL", "PROFILE", "CPUS"], rows))?;
        }
        if !self.rows.is_empty() {
            let rows = self.rows.iter().cloned();
            let rows =
                rows.map(|(cpus, [setting, from, to])| [or_dash(cpus.first().map(|_| &cpus)), setting, from, to]);
            writeln!(f, "{}\n", table(["CPUS", "SETTING", "FROM", "TO"], rows))?;
        }
        for ObjectFinding { object, finding: Finding { severity, field, message } } in &self.findings {
            writeln!(f, "{}: {object}: {field}: {message}", format!("{severity:?}").to_lowercase())?;
        }
        for Failure { path, cause } in self.failures.iter().take(FAILURES_SHOWN) {
            writeln!(f, "failed: {path}: {cause}")?;
        }
        write!(f, "{}{}: ", self.node, simulated(self.simulated))?;
        match (self.writes.len(), self.failures.len()) {
            (0, 0) => write!(f, "nothing to write"),
            (count, 0) if !self.applied => write!(f, "{count} to write"),
            (count, 0) => write!(f, "{count} written"),
            (count, failed) => write!(f, "{count} written, {failed} failed"),
        }
    }
}
