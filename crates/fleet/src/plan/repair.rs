//! Repairs one dead host at a time. It is switched off and on if it can be, and else, or if that does not help, marked
//! for replacement. The allocator then claims a spare, and only then does the host leave.

use jiff::Timestamp;
use skerry_api::skerry::Phase;

use super::actions::{Action, Plan, Severity};
use super::observed::{HostState, Observed, Replacement, Spec};

pub fn plan(spec: &Spec, observed: &Observed, now: Timestamp, plan: &mut Plan) {
    // A cluster that is cut off loses nothing.
    if observed.rollout.is_some() && !observed.api_answers {
        return;
    }
    let is_own =
        |host: &&HostState| host.pool.is_some() && (Phase::Installing..Phase::Draining).contains(&host.phase());
    let hosts = observed.hosts.iter().filter(is_own);
    // What has kept one host from booting would do the same to its spare, and then to the next in turn.
    let delay = |host: &HostState| spec.repair.filter(|_| !host.membership.os.is_pending);
    let due = |host: &HostState| cycled(host).or(dead_since(host))?.checked_add(delay(host)?).ok();
    for host in hosts.clone().filter(|host| host.replacement == Some(Replacement::Dead) && due(host).is_none()) {
        plan.step(host, Action::MarkDead { is_dead: false }, "it is no longer to be replaced");
    }

    let dead = hosts.clone().filter_map(|host| Some((due(host)?, host)));
    let Some((due, host)) = dead.min_by_key(|(due, host)| (host.is_site_silent, *due)) else { return };
    let (all, silent) = (
        hosts.clone().filter(|host| host.phase() != Phase::Asleep).count(),
        hosts.clone().filter(|host| host.silent_since.is_some()).count(),
    );
    let mut hold = |why: String| {
        plan.wait(None, Severity::Failure, "RepairHeld", format!("nothing is replaced, since {why}"));
    };
    // One that volumes hold back must not hold up the repair of others.
    let is_under_way = |other: &HostState| match other.replacement {
        Some(Replacement::Ordered) => !other.membership.is_leaving,
        replacement => replacement.is_some(),
    };
    // In these two cases the fault is more likely the network's or the power's than a machine's.
    if host.is_site_silent {
        hold(format!("no host at the site of {} answers", host.name));
    } else if silent > 1 && 3 * silent > all {
        hold(format!("{silent} of its {all} hosts have failed together"));
    } else if due > now {
        plan.wake_at(due);
    } else if host.can_be_switched && host.replacement.is_none() && cycled(host).is_none() {
        plan.step(host, Action::PowerCycle, "it is dead, and is switched off and on");
    } else if !hosts.clone().any(is_under_way) {
        plan.step(host, Action::MarkDead { is_dead: true }, "it is dead, and a spare is to replace it");
    }
}

/// When it was switched off and on, if that was since it last answered.
fn cycled(host: &HostState) -> Option<Timestamp> {
    let silent_since = dead_since(host).and(host.silent_since)?;
    host.membership.power_cycled.filter(|cycled| *cycled >= silent_since)
}

/// Since when it has answered neither SSH nor, if it is a node, its cluster.
fn dead_since(host: &HostState) -> Option<Timestamp> {
    match &host.node {
        Some(node) => Some(host.silent_since?.max(node.trouble.as_ref()?.since)),
        None => host.silent_since,
    }
}
