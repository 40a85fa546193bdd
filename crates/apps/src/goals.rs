//! An app's goals: what to ask Prometheus, and what the answers add up to.

use skerry_api::mlsysops::{Goal, GoalStatus, Relation};

use crate::design::{Design, Part};
use crate::directory::bare;

/// One goal in one copy.
pub struct Reading<'a> {
    /// The cluster's name.
    pub cluster: &'a str,
    pub part: &'a Part,
    pub goal: &'a Goal,
    pub value: Option<f64>,
}

/// Each goal of a copy, with no value yet.
pub fn of<'a>(design: &'a Design, cluster: &'a str) -> impl Iterator<Item = Reading<'a>> {
    let goals = design.parts.iter().flat_map(|part| part.spec.qos_metrics.iter().map(move |goal| (part, goal)));
    goals.map(move |(part, goal)| Reading { cluster, part, goal, value: None })
}

impl Reading<'_> {
    /// The mean of the metric's series, leaving out those that are labelled as another namespace's or cluster's.
    pub fn query(&self, design: &Design) -> String {
        // A JSON string is also one of PromQL's. The other two are Kubernetes names, where only a dot is special.
        let metric = serde_json::json!(self.goal.application_metric_id);
        let (namespace, cluster) = (&design.namespace, bare(self.cluster).replace('.', "[.]"));
        format!(r#"avg({{__name__={metric},namespace=~"{namespace}|",cluster=~"{cluster}|"}})"#)
    }

    pub fn is_met(&self) -> Option<bool> {
        Some(self.goal.relation?.holds(self.value?, self.goal.target?))
    }

    /// Without the value, which would have status written at every look.
    pub fn status(&self) -> GoalStatus {
        let Goal { application_metric_id: metric, relation, target, .. } = self.goal;
        let goal = format!("{metric} {} {}", relation.map_or("", Relation::symbol), target.unwrap_or_default());
        GoalStatus { cluster: self.cluster.into(), component: self.part.name.clone(), goal, met: self.is_met() }
    }
}

/// The weighted share of goals that are met, and whether that is enough. `None` until all that count are measured.
pub fn satisfaction(design: &Design, readings: &[Reading]) -> Option<(f64, bool)> {
    let wanted = &design.app.global_satisfaction;
    let (mut met, mut all) = (0.0, 0.0);
    for reading in readings {
        let listed = wanted.achievement_weights.iter().find(|it| it.metric_id == reading.goal.application_metric_id);
        let weight = listed.map_or(f64::from(wanted.achievement_weights.is_empty()), |it| it.weight.unwrap_or(1.0));
        if weight > 0.0 {
            (met, all) = (met + weight * f64::from(reading.is_met()?), all + weight);
        }
    }
    let share = (all > 0.0).then(|| met / all)?;
    let is_enough = wanted.relation.unwrap_or(Relation::GreaterOrEqual).holds(share, wanted.threshold.unwrap_or(1.0));
    Some(((share * 1e4).round() / 1e4, is_enough))
}
