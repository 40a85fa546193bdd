//! The one way out of a cluster, whatever the cause: a host serves on for as long as volumes hold it, is cordoned and
//! drained, leaves etcd, loses its Node and is wiped.

use std::time::Duration;

use jiff::Timestamp;
use skerry_api::keys::annotation::ERASE_VOLUMES;
use skerry_api::skerry::Phase;
use skerry_api::wording::count;

use super::actions::{Action, POLL, Plan, Severity};
use super::observed::{HostState, Observed, Pods, Role, Spec};
use super::{control_plane, sleep};

/// The reason of a Host or a Cluster that would go, but for the data that it holds.
pub const HOLDS_VOLUMES: &str = "HoldsVolumes";
/// How often to look for a claim or a pod that a user has to delete.
const USER_POLL: Duration = Duration::from_secs(10);

/// The message of a host that these volumes keep from leaving.
pub fn holding(volumes: &str) -> String {
    format!(
        "it stays, since leaving would erase the volumes {volumes}; delete those, or annotate the Host or its cluster \
         {ERASE_VOLUMES}=true"
    )
}

/// Begins departures, holds them back, and calls them off.
pub fn mark(spec: &Spec, observed: &Observed, now: Timestamp, plan: &mut Plan) {
    for host in observed.hosts.iter().filter(|host| host.membership.is_touched()) {
        let held = host.membership.all_volumes().filter(|_| !host.may_erase_volumes);
        // What a node that answers holds is known only by asking its cluster.
        let is_known = observed.api_answers || host.role == Role::Plain || !host.is_reachable;
        match (host.membership.is_leaving, held, host.phase() == Phase::Draining) {
            (false, _, true) | (true, Some(_), true) => call_off(observed, host, plan),
            (false, _, false) if is_replaced(spec, observed, host) => {
                plan.step(host, Action::MarkLeaving, "a spare has taken its place");
            }
            (true, Some(volumes), false) => {
                plan.wait(Some(host), Severity::Stall, HOLDS_VOLUMES, holding(volumes));
                plan.wake_in(now, USER_POLL);
            }
            (true, None, false) if is_known => plan.enter(host, Phase::Draining, "cordoning it, since it is to leave"),
            (true, None, false) => plan.wait(Some(host), Severity::Progress, "Draining", "it is about to be drained"),
            _ => {}
        }
    }
}

/// One that works serves until its spare does. A dead one must leave etcd before its spare can join.
fn is_replaced(spec: &Spec, observed: &Observed, host: &HostState) -> bool {
    let phase = if host.is_reachable { Phase::Joining } else { Phase::Installing };
    host.replacement.is_some() && spec.pool_of(host).is_none_or(|pool| observed.count(pool, phase) >= pool.count)
}

fn call_off(observed: &Observed, host: &HostState, plan: &mut Plan) {
    let mut is_whole = host.membership.installed.is_some() || host.membership.is_plain;
    if host.role == Role::ControlPlane {
        // Its release may have been cut short after it had left etcd.
        let Some(etcd) = control_plane::ask_etcd(observed, plan) else { return };
        is_whole &= etcd.is_healthy_at(host.address) && etcd.member_at(host.address).is_some();
    }
    plan.enter(host, if is_whole { Phase::Active } else { Phase::Installing }, "its drain is called off");
}

pub fn drain(spec: &Spec, observed: &Observed, now: Timestamp, plan: &mut Plan) {
    let may_go = |host: &&HostState| {
        host.membership.is_leaving && (host.may_erase_volumes || host.membership.all_volumes().is_none())
    };
    for host in observed.hosts.iter().filter(|host| host.phase() == Phase::Draining).filter(may_go) {
        let release = match host.role {
            _ if host.membership.loan.is_some() => {
                plan.wait(Some(host), Severity::Progress, "Draining", "it is leaving the cluster that it was lent to");
                None
            }
            Role::Plain => Some(Action::Release { server: None }),
            _ if !is_drained(spec, observed, host, now, plan) => None,
            Role::Worker => Some(Action::Release { server: None }),
            Role::ControlPlane => control_plane::release(observed, host, plan),
        };
        let message = if host.pool.is_some() { "removing and wiping it" } else { "giving it back" };
        release.into_iter().for_each(|action| plan.step(host, action, message));
    }
}

fn is_drained(spec: &Spec, observed: &Observed, host: &HostState, now: Timestamp, plan: &mut Plan) -> bool {
    if !observed.api_answers {
        plan.wait(Some(host), Severity::Progress, "Draining", "it waits for the cluster's API");
        return false;
    }
    let Some(pods) = plan.ask_pods(host) else { return false };
    let grace = spec.pool_of(host).and_then(|pool| pool.grace.as_ref());
    let end = grace.zip(host.membership.since).map(|(grace, since)| grace.end(since)).filter(|end| now < *end);
    if let Some((end, first)) = end.zip(pods.awaited.first()) {
        let pods = count(pods.awaited.len(), "pod");
        let message = format!("cordoned, and waiting until {end:.0} for {pods} to leave, such as {first}");
        plan.wait(Some(host), Severity::Progress, "GracePeriod", message);
        plan.wake_in(now, POLL);
        return false;
    }
    if pods.count > 0 && !observed.is_settled(now) {
        plan.wait(Some(host), Severity::Progress, "Draining", "its pods stay until the new nodes can take them");
        return false;
    }
    evict(observed, host, &pods, "Draining", now, plan)
}

/// Returns whether the node is empty.
pub fn evict(
    observed: &Observed,
    host: &HostState,
    pods: &Pods,
    reason: &'static str,
    now: Timestamp,
    plan: &mut Plan,
) -> bool {
    if is_refused(host, pods, reason, now, plan) || pods.count == 0 {
        return pods.count == 0;
    }
    if sleep::awaits_room(observed, host, now, plan) {
        plan.wait(Some(host), Severity::Progress, reason, "its pods stay until a node has woken for them");
    } else {
        plan.step(host, Action::Evict, "draining it");
    }
    false
}

/// As with `kubectl drain`, no pod is evicted while one of them would not come back.
pub fn is_refused(host: &HostState, pods: &Pods, reason: &'static str, now: Timestamp, plan: &mut Plan) -> bool {
    let Some(pod) = &pods.without_controller else { return false };
    let message = format!("the pod {pod} has no controller, so it would not come back; delete it when it may end");
    plan.wait(Some(host), Severity::Progress, reason, message);
    plan.wake_in(now, USER_POLL);
    true
}
