//! What a recommendation says about its execution.

use std::collections::BTreeMap;

use skerry_api::autoscaling::{AlamedaRecommendationStatus, Execution, ExecutionState, Mode};
use skerry_api::field::join;

use super::plan::Obstacle;
use crate::advice::template_patch;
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
    Some(Execution {
        state,
        message,
        template_patch: template_patch(workload, &status.containers).filter(|_| would_help),
    })
}
