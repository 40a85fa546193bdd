//! Restarts: upgrades, new certificates, a new Skerry, changed settings and work on the OS. They take one host at a
//! time, the control plane first, and go on only once that host has run a pod.

use jiff::{SignedDuration, Timestamp};
use skerry_api::skerry::Phase;
use skerry_api::wording::count;

use super::actions::{Action, POLL, Plan, Severity};
use super::control_plane::{ask_etcd, server, wait_for_etcd};
use super::departures::{evict, is_refused};
use super::observed::{HostState, Observed, Role, Rollout, Spec};

/// The reason of a Cluster that is Ready, although some hosts have earlier settings.
pub const SETTINGS_KEPT: &str = "SettingsKept";
/// So long may a host take to reboot before that counts as a failure.
const REBOOT_PATIENCE: SignedDuration = SignedDuration::from_mins(15);

pub fn plan(spec: &Spec, observed: &Observed, now: Timestamp, plan: &mut Plan) {
    let Some(rollout) = observed.rollout.as_ref().filter(|rollout| rollout.bootstrap.is_none()) else { return };
    // A node that sleeps, or is on its way there or back, is brought up to date as it wakes.
    let awake = observed.nodes().filter(|host| !host.phase().is_resting());
    let outdated = Vec::from_iter(awake.filter(|host| observed.is_outdated(host) || host.os_work(now).is_some()));
    let holds_upgrade = |host: &HostState| observed.is_behind(host) && host.phase() != Phase::Asleep;
    if !rollout.restarts {
        let Some(first) = outdated.first() else { return };
        let more = if outdated.len() > 1 { format!(" and {} more", outdated.len() - 1) } else { String::new() };
        let kept = "a host keeps the kubelet, extraSANs and endpoint that it joined with";
        return plan.wait(None, Severity::Notice, SETTINGS_KEPT, format!("{kept}; replace {}{more}", first.name));
    }
    match observed.nodes().find(|host| host.phase().is_updating()) {
        Some(host) => follow(spec, observed, rollout, host, now, plan),
        None if rollout.upgrade_from.is_some() && !observed.hosts.iter().any(holds_upgrade) => {
            plan.cluster_step(Action::FinishUpgrade, format!("every node that is awake runs {}", rollout.version));
        }
        None if observed.api_answers && observed.is_settled(now) && !plan.begins_update() => {
            begin(spec, observed, rollout, &outdated, now, plan)
        }
        None => {}
    }
    observed.nodes().filter(|host| host.is_reachable).for_each(|host| rescue(observed, rollout, host, now, plan));
    let updates = observed.nodes().filter_map(|host| host.os.next_update(&host.membership.os));
    updates.filter(|time| *time > now).for_each(|time| plan.wake_at(time));
}

/// In the last quarter of their life, certificates wait for nothing. With a member of etcd down, each control-plane
/// host's restart then costs seconds of the API, where expiry would cost all of it.
fn rescue(observed: &Observed, rollout: &Rollout, host: &HostState, now: Timestamp, plan: &mut Plan) {
    let restart = Action::Restart { version: observed.version_for(host) };
    match (host.breakage(now), last_part(rollout, host, 4)) {
        (Some(_), _) if host.role == Role::ControlPlane => {}
        (Some(why), _) => plan.step(host, restart, why),
        (None, Some(start)) if start <= now => plan.step(host, restart, "restarting it before its certificates expire"),
        (None, start) => start.into_iter().for_each(|start| plan.wake_at(start)),
    }
}

/// When the last of so many parts of its certificates' life begins, if there are newer ones.
fn last_part(rollout: &Rollout, host: &HostState, parts: i32) -> Option<Timestamp> {
    let has_newer = host.differs(|installed, wanted| installed.expiry < wanted.expiry);
    let expiry = host.membership.installed.as_ref()?.expiry.filter(|_| has_newer)?;
    expiry.checked_sub(rollout.certificate_lifetime / parts).ok()
}

fn follow(spec: &Spec, observed: &Observed, rollout: &Rollout, host: &HostState, now: Timestamp, plan: &mut Plan) {
    let is_control_plane = host.role == Role::ControlPlane;
    // A drain can take any time, and must not bring a reboot when it ends.
    let os_work = host
        .os_work(now)
        .filter(|_| host.phase().is_cordoned() && (spec.is_open(now) || host.membership.os.is_pending));
    let has_failed = host.has_unfinished_restart();
    // Only a release that is being rolled out has had its snapshot and its window.
    if has_failed && host.lacks_release() && spec.keeps_minors && !spec.new_components.is_empty() {
        let message = format!("going on with {}, since a restart has failed", spec.new_components.join(" and "));
        plan.cluster_step(Action::CorrectUpgrade { version: spec.version.clone() }, message);
    } else if host.phase() == Phase::Cordoned
        && os_work.is_none()
        && !needs_drain(observed, host)
        && !observed.is_behind(host)
    {
        plan.enter(host, Phase::Active, "nothing that takes a drain is due there now");
    } else if host.phase() == Phase::Cordoned {
        let pods = if observed.api_answers { plan.ask_pods(host) } else { None };
        if pods.is_some_and(|pods| evict(observed, host, &pods, "Updating", now, plan)) {
            plan.enter(host, Phase::Upgrading, "it is drained");
        }
    } else if host.phase() == Phase::Rebooting && host.membership.os.is_pending {
        plan.step(host, Action::UpdateOs, "it is rebooting, and no other host is touched until it is back");
        if host.membership.since.is_some_and(|since| now.duration_since(since) > REBOOT_PATIENCE) {
            let message = "it has not come back from its reboot, so no other host is touched; look at its console, or \
                           undo the edit and delete its Host";
            plan.wait(Some(host), Severity::Failure, "RebootFailed", message);
        }
    } else if let Some(work) = os_work.filter(|_| host.is_reachable) {
        disturb(observed, host, Action::UpdateOs, work.into(), plan);
    } else if observed.is_outdated(host)
        && host.is_reachable
        && (host.phase().is_cordoned() || !needs_drain(observed, host))
    {
        let restart = Action::Restart { version: rollout.version.clone() };
        disturb(observed, host, restart, cause(observed, rollout, host), plan);
    } else if observed.is_outdated(host) && host.is_reachable {
        plan.enter(host, Phase::Cordoned, "cordoning it, since a later edit takes a drain");
    } else if observed.is_outdated(host) || os_work.is_some() || !host.is_verified() {
        let message = "no other host is touched until it has restarted and run a pod";
        plan.wait(Some(host), Severity::Progress, "Updating", message);
        plan.wake_in(now, POLL);
    } else if is_control_plane {
        let message = "no other host is touched until the cluster's controllers are at work again";
        plan.step(host, Action::CheckControllers, message);
    } else {
        plan.enter(host, Phase::Active, "it has run a pod");
    }
}

/// This needs no API server, since it may be that which a failed restart has left down.
fn disturb(observed: &Observed, host: &HostState, action: Action, message: String, plan: &mut Plan) {
    match (host.role == Role::ControlPlane).then(|| ask_etcd(observed, plan)) {
        Some(None) => {}
        Some(Some(etcd)) if !etcd.can_restart_at(host.address) => wait_for_etcd(observed, etcd, host, plan),
        _ => plan.step(host, action, message),
    }
}

/// A kubelet of another minor may not take over running pods, and one with another CPU policy would leave them on the
/// wrong CPUs. A lone node's pods have nowhere to go.
fn needs_drain(observed: &Observed, host: &HostState) -> bool {
    let has_other_policy =
        host.differs(|has, wanted| !has.cpu_policy.is_empty() && has.cpu_policy != wanted.cpu_policy);
    (observed.is_behind(host) || has_other_policy) && observed.nodes().count() > 1
}

fn cause(observed: &Observed, rollout: &Rollout, host: &HostState) -> String {
    if observed.is_behind(host) {
        format!("restarting it for the upgrade to {}", rollout.version)
    } else if host.lacks_release() {
        "restarting it for new binaries".into()
    } else if host.differs(|installed, wanted| installed.expiry != wanted.expiry) {
        "restarting it for new certificates".into()
    } else {
        "restarting it for changed settings or a new Skerry".into()
    }
}

fn begin(
    spec: &Spec,
    observed: &Observed,
    rollout: &Rollout,
    outdated: &[&HostState],
    now: Timestamp,
    plan: &mut Plan,
) {
    let is_new_version = spec.version != rollout.version;
    // etcd takes its next step only once every member has taken the last.
    let mut lagging = observed.control_planes().filter(|host| host.lacks_release() && host.phase().is_serving());
    let is_asked = is_new_version || !spec.new_components.is_empty();
    let is_upgrade = is_asked && lagging.clone().next().is_none();
    let target = if is_new_version { spec.version.clone() } else { spec.new_components.join(" and ") };
    if let Some(host) = lagging.find(|host| is_asked && !host.is_reachable) {
        let message = format!("the upgrade to {target} waits until it is back, and has taken the last one");
        plan.wait(Some(host), Severity::Failure, "WaitingForEtcd", message);
    }
    if !is_upgrade && outdated.is_empty() {
        return;
    }
    let is_open = spec.is_open(now);
    // Certificates in the last third of their life wait for no window.
    let deadline = outdated.iter().filter_map(|host| last_part(rollout, host, 3)).min();
    if !is_open && deadline.is_none_or(|deadline| deadline > now) {
        let opening = spec.windows.as_ref().and_then(|windows| windows.current_or_next(now)).map(|window| window.start);
        [opening, deadline].into_iter().flatten().for_each(|time| plan.wake_at(time));
        let (severity, what) = match is_new_version || rollout.upgrade_from.is_some() {
            true => (Severity::Progress, format!("the upgrade to {}", spec.version)),
            false if is_upgrade => (Severity::Notice, format!("the upgrade to {target}")),
            false => (Severity::Notice, format!("a restart on {}", count(outdated.len(), "node"))),
        };
        let never = || "a window, and none is to come; edit the recurrence".into();
        let when = opening.map_or_else(never, |time| format!("the window at {time}"));
        plan.wait(None, severity, "WaitingForWindow", format!("{what} waits for {when}"));
        plan.deferred = Some(what);
        return;
    }

    // Among hosts with only work on their OS, one that comes due again must not overtake one that is yet to have its turn.
    let candidates = outdated.iter().filter(|host| host.is_reachable);
    let longest_due =
        candidates.clone().filter(|host| !observed.is_outdated(host)).map(|host| host.membership.os.updated).min();
    let has_turn = |host: &HostState| match is_open {
        true => observed.is_outdated(host) || Some(host.membership.os.updated) == longest_due,
        false => last_part(rollout, host, 3).is_some_and(|start| start <= now),
    };
    let next = |role| candidates.clone().find(|host| host.role == role && has_turn(host));
    if next(Role::ControlPlane).is_some() || (is_upgrade && is_open) {
        let Some(etcd) = ask_etcd(observed, plan) else { return };
        let down = observed.control_planes().filter(|host| !etcd.is_healthy_at(host.address));
        let down = Vec::from_iter(down.map(|host| host.name.as_str())).join(", ");
        match (server(observed, etcd, None).filter(|_| down.is_empty()), next(Role::ControlPlane)) {
            (Some(server), _) if is_upgrade && is_open => {
                let message = format!("taking a snapshot, and beginning the upgrade to {target}");
                return plan.cluster_step(Action::BeginUpgrade { version: spec.version.clone(), server }, message);
            }
            (Some(_), Some(host)) => return take_turn(observed, host, is_open, now, plan),
            _ => {
                let message = format!("the control plane is not restarted while etcd is down on {down}");
                plan.wait(None, Severity::Failure, "WaitingForEtcd", message);
            }
        }
    }
    // Workers need not wait for a control-plane host that is down, unless they would overtake its version.
    if let Some(host) = next(Role::Worker).filter(|_| !observed.control_planes().any(|host| observed.is_behind(host))) {
        take_turn(observed, host, is_open, now, plan);
    }
}

fn take_turn(observed: &Observed, host: &HostState, is_open: bool, now: Timestamp, plan: &mut Plan) {
    let has_os_work = is_open && host.os_work(now).is_some();
    if has_os_work && observed.nodes().count() == 1 {
        plan.enter(host, Phase::Upgrading, "it is the only node, so its pods stay");
    } else if !has_os_work && !needs_drain(observed, host) {
        plan.enter(host, Phase::Restarting, "it is next to restart");
    } else if plan.ask_pods(host).is_some_and(|pods| !is_refused(host, &pods, "Updating", now, plan)) {
        plan.enter(host, Phase::Cordoned, "cordoning it for its update");
    }
}
