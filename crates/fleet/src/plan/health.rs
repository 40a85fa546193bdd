//! Follows nodes until they have run a pod. A Node reports Ready even when its runtime or its network is broken.

use jiff::Timestamp;
use skerry_api::skerry::Phase;

use super::actions::{Action, Plan, Severity, patience_after};
use super::observed::Observed;

pub fn plan(observed: &Observed, now: Timestamp, plan: &mut Plan) {
    for host in observed.nodes().filter(|host| host.is_reachable) {
        let Some(node) = &host.node else { continue };
        let lacks_addresses = host.differs(|has, wanted| has.addresses.is_empty() && !wanted.addresses.is_empty());
        if lacks_addresses || host.differs(|has, wanted| has.settings != wanted.settings) {
            plan.step(host, Action::Refresh, "sending it settings that need no restart");
        }
        match &node.trouble {
            Some(_) if host.phase() == Phase::Waking && !host.has_failed_to_wake(now) => {}
            Some(trouble) => {
                if host.is_starting(now) {
                    plan.wait(Some(host), Severity::Progress, "Joining", "waiting for the Node to be Ready");
                } else {
                    plan.wait(Some(host), Severity::Progress, "NodeNotReady", &trouble.message);
                }
                plan.wake_in(now, patience_after(trouble.since, now));
            }
            // Its pods run on, so this waits for no window.
            None if node.is_unregistered => plan.step(host, Action::RestartKubelet, "registering its Node again"),
            None if !host.is_verified() => {
                plan.step(host, Action::Probe, "checking that a pod there reaches a Service by name");
            }
            None if host.phase() == Phase::Joining => plan.enter(host, Phase::Active, "it has run a pod"),
            None => {}
        }
    }
}
