//! The planner: from what a cluster should be and what is seen of it, the actions that are safe to take now.
//!
//! It is the same for every distribution, for plain machines and for borrowed ones. The actions of one plan may run
//! side by side, and each may fail or be repeated. What follows them is in the next plan.

mod actions;
mod control_plane;
mod departures;
mod etcd;
mod forecast;
mod health;
mod joining;
mod needs;
mod observed;
mod os;
mod repair;
mod sleep;
#[cfg(test)]
mod tests;
mod updates;

pub use actions::{Action, POLL, Plan, Question, Severity, Step, Wait, patience_after};
pub use control_plane::LOST_QUORUM;
pub use departures::{HOLDS_VOLUMES, holding};
pub use etcd::{Etcd, EtcdHealth, EtcdMember};
use jiff::Timestamp;
pub use needs::{Need, Needs};
pub use observed::{
    Bootstrap, HostState, NodeState, Observed, Pods, PoolSize, Replacement, Role, Rollout, Spec, Trouble,
};
pub use os::OsSpec;
pub use updates::SETTINGS_KEPT;

pub fn plan(spec: &Spec, observed: &Observed, now: Timestamp) -> Plan {
    let mut plan = Plan::default();
    // Neither shares a plan with anything else.
    if joining::begin(spec, observed, &mut plan) || control_plane::restore(spec, &mut plan) {
        return plan;
    }
    // A host has one step in a plan, and so has the control plane. The first to ask gets it.
    departures::mark(spec, observed, now, &mut plan);
    repair::plan(spec, observed, now, &mut plan);
    control_plane::plan(observed, now, &mut plan);
    departures::drain(spec, observed, now, &mut plan);
    joining::plan(observed, now, &mut plan);
    sleep::plan(spec, observed, now, &mut plan);
    updates::plan(spec, observed, now, &mut plan);
    health::plan(observed, now, &mut plan);
    plan
}

/// Every step up to the point where nothing more can be done, if each succeeds, and what then remains.
pub fn forecast(spec: &Spec, observed: &Observed, now: Timestamp) -> Plan {
    forecast::follow(spec.clone(), observed.clone(), now, plan)
}
