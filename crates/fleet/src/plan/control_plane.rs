//! The control plane changes one member at a time, and never so that etcd's quorum is at risk.

use jiff::Timestamp;
use skerry_api::skerry::Phase;

use super::actions::{Action, Plan, Question, Severity};
use super::etcd::{Etcd, EtcdHealth, EtcdMember};
use super::observed::{HostState, Observed, Spec};

pub const LOST_QUORUM: &str =
    "if most control-plane hosts are gone for good, annotate the Cluster skerry.dev/restore=latest";

/// `None` until the question is answered.
pub fn ask_etcd<'a>(observed: &'a Observed, plan: &mut Plan) -> Option<&'a Etcd> {
    plan.questions.extend(observed.etcd.is_none().then_some(Question::Etcd));
    observed.etcd.as_ref()
}

/// Returns whether one is planned.
pub fn restore(spec: &Spec, plan: &mut Plan) -> bool {
    let Some(snapshot) = spec.restore.clone() else { return false };
    plan.cluster_step(Action::Restore { snapshot: snapshot.clone() }, format!("going back to the snapshot {snapshot}"));
    true
}

pub fn plan(observed: &Observed, now: Timestamp, plan: &mut Plan) {
    let Some(rollout) = &observed.rollout else { return };
    if let Some(bootstrap) = &rollout.bootstrap {
        return start(observed, bootstrap.host.as_ref(), plan);
    }
    // One that has been restarted out of turn may have moved.
    let has_restarted =
        |host: &HostState| host.phase() == Phase::Active && host.node.is_some() && !host.has_run_a_pod();
    let is_due = |host: &HostState| !host.phase().is_serving() || host.breakage(now).is_some() || has_restarted(host);
    if !observed.control_planes().any(is_due) {
        return;
    }
    let Some(etcd) = ask_etcd(observed, plan) else { return };
    let Some(server) = server(observed, etcd, None) else { return recover(observed, etcd, now, plan) };
    if !correct_members(observed, etcd, &server, plan) {
        for host in observed.control_planes().filter(|host| host.is_reachable) {
            bring_up(observed, etcd, host, &server, now, plan);
        }
    }
}

fn start(observed: &Observed, chosen: Option<&String>, plan: &mut Plan) {
    let candidates = observed.control_planes().filter(|host| host.stays());
    let first = candidates.clone().min_by_key(|host| (Some(&host.name) != chosen, !host.is_reachable));
    let Some(first) = first.filter(|host| host.is_reachable) else { return };
    plan.step(first, Action::Bootstrap { version: observed.version_for(first) }, "starting the control plane there");
    for host in candidates.filter(|host| host.is_reachable) {
        plan.step(host, Action::Preload { version: observed.version_for(host) }, "sending it its images");
    }
}

/// A host whose member is healthy; if possible, one that stays.
pub fn server(observed: &Observed, etcd: &Etcd, other_than: Option<&HostState>) -> Option<String> {
    let is_other = |host: &&HostState| other_than.is_none_or(|other| other.name != host.name);
    let healthy = observed.control_planes().filter(is_other).filter(|host| etcd.is_healthy_at(host.address));
    healthy.min_by_key(|host| (!host.is_reachable, !host.stays())).map(|host| host.name.clone())
}

/// Members whose certificates have expired find each other only if they restart together.
fn recover(observed: &Observed, etcd: &Etcd, now: Timestamp, plan: &mut Plan) {
    for host in observed.control_planes().filter(|host| etcd.health_at(host.address) == EtcdHealth::Down) {
        let version = observed.version_for(host);
        if let Some(why) = host.breakage(now) {
            plan.step_regardless_of_quorum(host, Action::Restart { version }, why);
        } else if host.phase() == Phase::Installing {
            plan.step_regardless_of_quorum(host, Action::Join { version, server: None }, "starting it again");
        }
    }
    let message = format!("no member of etcd serves; start the hosts that are down, or {LOST_QUORUM}");
    plan.wait(None, Severity::Failure, "NoQuorum", message);
}

/// Brings etcd's list in line with the hosts. Returns whether that takes a step.
fn correct_members(observed: &Observed, etcd: &Etcd, server: &str, plan: &mut Plan) -> bool {
    let has_data = |host: &HostState| matches!(etcd.health_at(host.address), EtcdHealth::Healthy | EtcdHealth::Down);
    for host in observed.control_planes().filter(|host| has_data(host) && etcd.member_at(host.address).is_none()) {
        if let Some(member) = etcd.members.iter().find(|member| member.name == host.name) {
            let action = Action::UpdateMember { id: member.id, server: server.into() };
            plan.step(host, action, "telling etcd its new address");
            return true;
        }
    }
    // One that has lost its data has forgotten its votes, and can come back only as a new member.
    let is_stale = |member: &&EtcdMember| match etcd.health.get(&member.address) {
        Some(health) => *health == EtcdHealth::NoData && !member.name.is_empty(),
        // Its host may have moved, and have the data all the same.
        None => {
            observed.nodes().all(|host| host.name != member.name || etcd.health_at(host.address) != EtcdHealth::Unknown)
        }
    };
    let stale = etcd.members.iter().filter(is_stale).find(|member| etcd.can_spare(member));
    stale
        .inspect(|member| {
            let message = format!("removing etcd's member at {}, whose data no host has", member.address);
            plan.cluster_step(Action::RemoveMember { id: member.id, server: server.into() }, message);
        })
        .is_some()
}

fn bring_up(observed: &Observed, etcd: &Etcd, host: &HostState, server: &str, now: Timestamp, plan: &mut Plan) {
    let (version, member) = (observed.version_for(host), etcd.member_at(host.address));
    let action = match (host.breakage(now), member) {
        (_, None) if host.phase().is_serving() && etcd.health_at(host.address) != EtcdHealth::Unknown => {
            return plan.enter(host, Phase::Installing, "it is no member of etcd any longer, and joins anew");
        }
        (Some(_), _) => Action::Restart { version },
        _ if host.phase() != Phase::Installing => return,
        (_, Some(member)) if !member.is_learner => Action::Join { version, server: None },
        _ => Action::Join { version, server: Some(server.into()) },
    };
    let learner = etcd.members.iter().find(|other| other.is_learner && Some(*other) != member);
    let is_safe = match (member, learner) {
        (Some(_), _) => etcd.can_restart_at(host.address),
        (None, Some(learner)) => {
            let message = format!("it waits for {}, which has begun to join etcd", name_of(observed, learner));
            return plan.wait(Some(host), Severity::Failure, "WaitingForEtcd", message);
        }
        (None, None) => etcd.voters_down().next().is_none(),
    };
    if is_safe {
        plan.step(host, action, host.breakage(now).unwrap_or("adding it to the control plane"));
    } else {
        wait_for_etcd(observed, etcd, host, plan);
    }
}

/// The step that lets a drained control-plane host go, unless it has to wait.
pub fn release(observed: &Observed, host: &HostState, plan: &mut Plan) -> Option<Action> {
    let etcd = ask_etcd(observed, plan)?;
    let Some(member) = etcd.member_at(host.address) else {
        // Without a quorum there is no list. A member that has moved is listed by its name.
        let is_out = !etcd.members.is_empty() && etcd.members.iter().all(|member| member.name != host.name);
        return is_out.then_some(Action::Release { server: None });
    };
    let is_joining = |other: &HostState| other.phase() == Phase::Installing && other.is_reachable;
    let is_needed = etcd.is_healthy_at(host.address) && observed.control_planes().any(is_joining);
    if etcd.can_spare(member) && !is_needed {
        return Some(Action::Release { server: Some(server(observed, etcd, Some(host))?) });
    }
    if etcd.voters_down().next().is_some() {
        wait_for_etcd(observed, etcd, host, plan);
    } else {
        let message = "it holds the cluster's data until another host has joined";
        plan.wait(Some(host), Severity::Progress, "WaitingForEtcd", message);
    }
    None
}

pub fn wait_for_etcd(observed: &Observed, etcd: &Etcd, host: &HostState, plan: &mut Plan) {
    let down = Vec::from_iter(etcd.voters_down().map(|member| name_of(observed, member))).join(", ");
    let message = format!("it waits while etcd is down on {down}; start that, or delete its Host");
    plan.wait(Some(host), Severity::Failure, "WaitingForEtcd", message);
}

fn name_of(observed: &Observed, member: &EtcdMember) -> String {
    let host = observed.control_planes().find(|host| host.address == Some(member.address));
    host.map_or_else(|| member.address.to_string(), |host| host.name.clone())
}
