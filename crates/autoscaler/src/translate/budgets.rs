//! Which budgets an eviction of a pod would count against.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use skerry_consolidate::{self as planner, Operator};

use crate::objects::{Budget, Pod};
use crate::snapshot::Snapshot;

/// A namespace, with a label that a pod there must have to be covered, if the selector names any.
type Term<'a> = (&'a str, Option<(&'a str, &'a str)>);

pub struct Budgets<'a> {
    all: &'a [Arc<Budget>],
    /// Spares trying every budget on every pod.
    index: HashMap<Term<'a>, Vec<usize>>,
}

impl<'a> Budgets<'a> {
    pub fn new(snapshot: &'a Snapshot) -> Self {
        let mut index = HashMap::<Term, Vec<usize>>::new();
        for (number, budget) in snapshot.budgets.iter().enumerate() {
            let labels = budget.selector.0.iter().filter_map(|requirement| match &requirement.operator {
                Operator::In(values) => {
                    Some(Vec::from_iter(values.iter().map(|value| Some((requirement.key.as_str(), value.as_str())))))
                }
                _ => None,
            });
            let filed = |labels: &Vec<_>| -> usize {
                labels.iter().filter_map(|label| index.get(&(budget.namespace.as_str(), *label))).map(Vec::len).sum()
            };
            for label in labels.min_by_key(filed).unwrap_or(vec![None]) {
                index.entry((&budget.namespace, label)).or_default().push(number);
            }
        }
        Self { all: &snapshot.budgets, index }
    }

    pub fn all(&self) -> Vec<planner::Budget> {
        let budget = |it: &Arc<Budget>| planner::Budget {
            name: format!("{}/{}", it.namespace, it.name),
            disruptions_allowed: it.disruptions_allowed,
        };
        self.all.iter().map(budget).collect()
    }

    /// As an index into [`all`](Self::all). An error completes "Pod NAMESPACE/NAME …".
    pub fn charged_for(&self, pod: &Pod) -> Result<Option<usize>, String> {
        if !pod.has_started || pod.is_terminating {
            return Ok(None);
        }
        let (namespace, labels) = (pod.shape.namespace.as_str(), &pod.shape.labels);
        let terms = labels.iter().map(|(key, value)| Some((key.as_str(), value.as_str()))).chain([None]);
        let candidates = terms.filter_map(|label| self.index.get(&(namespace, label))).flatten().copied();
        let mut covering = BTreeSet::from_iter(candidates.filter(|it| self.all[*it].selector.matches(labels)));
        match (covering.pop_first(), covering.pop_first()) {
            (Some(first), Some(second)) => Err(format!(
                "is under both PodDisruptionBudgets {} and {}, and Kubernetes evicts no such pod",
                self.all[first].name, self.all[second].name
            )),
            (only, _) => Ok(only.filter(|it| pod.is_ready || !self.all[*it].frees_unready_pods)),
        }
    }
}
