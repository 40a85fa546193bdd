//! Sets up the hosts that the allocator has reserved.

use jiff::Timestamp;
use skerry_api::skerry::Phase;

use super::actions::{Action, Plan, Severity};
use super::observed::{Observed, Role, Spec};

/// Makes the claims final before any machine is touched. Returns whether there are any to make so.
pub fn begin(spec: &Spec, observed: &Observed, plan: &mut Plan) -> bool {
    let sizes = || spec.pools.iter().map(|pool| observed.count(pool, Phase::Installing).cmp(&pool.count));
    if observed.is_allocated && sizes().any(|size| size.is_lt()) {
        // The allocator is about to free one whose pool is gone.
        for host in observed.hosts.iter().filter(|host| host.phase() == Phase::Reserved && spec.pool_of(host).is_some())
        {
            plan.enter(host, Phase::Installing, "setting it up");
        }
    }
    if plan.steps.is_empty() && sizes().any(|size| size.is_ne()) {
        plan.wait(None, Severity::Progress, "Allocating", "choosing hosts");
    }
    !plan.steps.is_empty()
}

/// Workers and plain machines wait for no other of their kind.
pub fn plan(observed: &Observed, now: Timestamp, plan: &mut Plan) {
    let will_answer = plan.steps.iter().any(|step| matches!(step.action, Action::Bootstrap { .. }));
    for host in observed.hosts.iter().filter(|host| host.is_reachable) {
        host.startup_end().filter(|end| *end > now).into_iter().for_each(|end| plan.wake_at(end));
        let join = || Action::Join { version: observed.version_for(host), server: None };
        match (host.phase(), host.role) {
            (Phase::Installing, Role::Plain) => plan.step(host, join(), "claiming the machine"),
            (Phase::Installing, Role::Worker) if observed.api_answers || will_answer => {
                plan.step(host, join(), "adding it as a worker");
            }
            (Phase::Installing, Role::Worker) => {
                plan.wait(Some(host), Severity::Progress, "Installing", "waiting for the control plane");
            }
            _ => {}
        }
    }
}
