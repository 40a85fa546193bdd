//! What a recommendation says about its execution.

use std::collections::BTreeMap;

use serde_json::json;
use skerry_api::amounts::Amounts;
use skerry_api::autoscaling::{AlamedaRecommendationStatus, Execution, ExecutionState, Mode};
use skerry_api::field::join;

use super::plan::{Obstacle, pod_spec_patch};
use crate::advice::with_requests;
use crate::cluster::Workload;

/// Enough to act on, however many pods there are.
const MAX_OBSTACLES: usize = 5;

/// Each obstacle, with the pods that met it. One that concerns the whole workload has none.
pub type Obstacles = BTreeMap<Obstacle, Vec<String>>;

/// `None` where execution is off and nothing is left to restore.
pub fn execution(
    workload: &Workload,
    mode: Mode,
    status: &AlamedaRecommendationStatus,
    obstacles: &Obstacles,
) -> Option<Execution> {
    let Some(state) = obstacles.keys().map(|obstacle| obstacle.state).max() else {
        let message = match mode {
            Mode::Advise => return None,
            Mode::Resize => "every pod has the recommended size",
            Mode::Scale => "it has the recommended number of replicas",
        };
        return Some(Execution { state: ExecutionState::Applied, message: message.into(), template_patch: None });
    };
    let restoring = if mode == Mode::Resize { "" } else { "cannot restore the template's sizes in " };
    let message =
        join(obstacles.iter().rev().take(MAX_OBSTACLES).map(|(Obstacle { message, .. }, pods)| match &pods[..] {
            [] => message.clone(),
            [pod] => format!("{restoring}{pod}: {message}"),
            [pod, others @ ..] => format!("{restoring}{pod} and {} more: {message}", others.len()),
        }));
    let would_help = mode == Mode::Resize && obstacles.keys().any(|obstacle| obstacle.is_of_resizing);
    Some(Execution { state, message, template_patch: would_help.then(|| template_patch(workload, status)) })
}

/// The steady sizes, since a template is set and then left.
fn template_patch(workload: &Workload, status: &AlamedaRecommendationStatus) -> String {
    let sizes = workload.template.containers.iter().filter_map(|template| {
        let steady = status.containers.iter().find(|it| it.name == template.name)?.steady;
        let requests = Amounts::from_fn(|resource| {
            steady[resource].filter(|_| !workload.is_autoscaled_on(&template.name, resource))
        });
        (!requests.is_empty()).then(|| (template, with_requests(template.spec, requests, workload.is_guaranteed())))
    });
    json!({"spec": {"template": {"spec": pod_spec_patch(sizes)}}}).to_string()
}
