//! Puts the nodes of autoscaled pools to sleep, wakes them, and sizes those pools, as the cluster's own autoscaler asks.
//!
//! Waking waits for nothing. Each step toward sleep takes an answer to the cluster as it stands now, so nothing sleeps
//! while the autoscaler, or the way to it, is down.

use jiff::{SignedDuration, Timestamp};
use skerry_api::skerry::{Phase, WAKE_FAILED};

use super::actions::{Action, POLL, Plan, Severity};
use super::needs::Need;
use super::observed::{HostState, Observed, PoolSize, Spec};

/// So long may a drain take before the node goes back into service.
const DRAIN_PATIENCE: SignedDuration = SignedDuration::from_mins(10);

pub fn plan(spec: &Spec, observed: &Observed, now: Timestamp, plan: &mut Plan) {
    for host in observed.hosts.iter().filter(|host| !host.membership.is_leaving) {
        match host.phase() {
            Phase::Emptying | Phase::Empty => empty(spec, observed, host, now, plan),
            Phase::Asleep => rest(spec, observed, host, now, plan),
            Phase::Waking => resume(spec, observed, host, now, plan),
            _ => {}
        }
    }
    for pool in spec.pools.iter().filter(|pool| pool.autoscale.is_some()) {
        keep_minimum(observed, pool, now, plan);
        resize(spec, observed, pool, plan);
    }
    begin(spec, observed, now, plan);
    if observed.needs.is_silent {
        let message = "its autoscaler has stopped, so every node is kept awake; see the Deployment \
                       skerry-system/skerry-operator in the cluster";
        plan.wait(None, Severity::Failure, "AutoscalerDown", message);
    }
}

/// How many more nodes than its `min` a pool has that take pods, or soon will.
fn surplus(observed: &Observed, pool: &PoolSize, now: Timestamp) -> Option<isize> {
    let is_awake = |host: &&HostState| match host.phase() {
        Phase::Emptying | Phase::Empty | Phase::Asleep => false,
        Phase::Waking => !host.has_failed_to_wake(now),
        phase => phase == Phase::Reserved || host.is_reachable,
    };
    let awake = observed.of_pool(&pool.name).filter(|host| host.stays()).filter(is_awake).count();
    Some(awake as isize - *pool.autoscale.as_ref()?.start() as isize)
}

/// Why a node is to be awake, whatever has been done toward its sleep.
fn call(spec: &Spec, observed: &Observed, host: &HostState) -> Option<String> {
    let need = observed.needs.nodes.get(&host.name).filter(|need| need.is_needed);
    if spec.pool_of(host).is_none_or(|pool| pool.autoscale.is_none()) {
        Some("its pool has no autoscale".into())
    } else if observed.needs.is_silent {
        Some("the cluster's autoscaler has stopped".into())
    } else {
        need.map(|need| need.reason.clone())
    }
}

/// The autoscaler's word that a node is not needed, if that still holds.
fn release<'a>(observed: &'a Observed, host: &HostState) -> Option<&'a Need> {
    let is_heard = observed.api_answers && observed.needs.is_current && !observed.needs.is_silent;
    observed.needs.nodes.get(&host.name).filter(|need| is_heard && !need.is_needed)
}

fn may_sleep(host: &HostState) -> bool {
    host.kept_on().is_none() && host.stays() && host.is_reachable && host.is_verified()
}

/// One node at a time, and none while pods are being moved for another cause.
fn begin(spec: &Spec, observed: &Observed, now: Timestamp, plan: &mut Plan) {
    let is_busy = |host: &HostState| match host.phase() {
        Phase::Active | Phase::Asleep | Phase::Reserved => false,
        Phase::Waking => !host.has_failed_to_wake(now),
        _ => host.is_reachable,
    };
    if observed.hosts.iter().any(is_busy) || !plan.steps.is_empty() {
        return;
    }
    let has_surplus = |host: &HostState| spec.pool_of(host).and_then(|pool| surplus(observed, pool, now)) > Some(0);
    let candidates = observed.hosts.iter().filter(|host| host.phase() == Phase::Active && may_sleep(host));
    let mut unneeded = candidates.filter_map(|host| Some((host, release(observed, host)?)));
    if let Some((host, need)) = unneeded.find(|(host, _)| has_surplus(host)) {
        plan.enter(host, Phase::Emptying, format!("cordoning it: {}", need.reason));
    }
}

fn empty(spec: &Spec, observed: &Observed, host: &HostState, now: Timestamp, plan: &mut Plan) {
    let pool = spec.pool_of(host);
    // The allocator is about to mark it as leaving.
    if pool.is_some_and(|pool| observed.count(pool, Phase::Reserved) > pool.count) && host.phase() == Phase::Empty {
        return;
    }
    let since = host.membership.since.unwrap_or(now);
    let grace = pool.and_then(|pool| pool.grace.as_ref()).filter(|_| host.phase() == Phase::Emptying);
    let grace_end = grace.map_or(since, |grace| grace.end(since).max(since));
    let deadline = grace_end.saturating_add(DRAIN_PATIENCE).unwrap_or(Timestamp::MAX);
    let objection = call(spec, observed, host)
        .or((observed.api_answers && !may_sleep(host)).then(|| host.kept_on().unwrap_or("it is not well").into()))
        .or((deadline <= now).then(|| "its drain has taken too long".into()));
    if let Some(why) = objection {
        return plan.enter(host, Phase::Active, format!("it stays on: {why}"));
    }
    plan.wake_at(deadline);
    let Some(need) = release(observed, host) else { return };
    let Some(pods) = plan.ask_pods(host) else { return };
    if now < grace_end && !pods.awaited.is_empty() {
        return plan.wake_in(now, POLL);
    }
    match (pods.without_controller, pods.count, host.phase(), pool) {
        (Some(pod), ..) => plan.enter(host, Phase::Active, format!("it stays on: the pod {pod} has no controller")),
        (None, 1.., Phase::Emptying, _) => plan.step(host, Action::Evict, "draining it, since it is not needed"),
        (None, 1.., ..) => plan.enter(host, Phase::Active, "it stays on: a pod has come there"),
        (None, 0, Phase::Emptying, _) => plan.enter(host, Phase::Empty, "it is drained"),
        (None, 0, ..) if host.can_be_switched => plan.step(host, need.sleep(), "switching it off"),
        (None, 0, _, Some(pool)) if pool.autoscale.as_ref().is_some_and(|bounds| pool.count > *bounds.start()) => {
            let size = observed.count(pool, Phase::Reserved) - 1;
            plan.step(host, Action::Resize { pool: pool.name.clone(), size }, "giving it back, since it has no switch");
        }
        (None, 0, ..) => plan.enter(host, Phase::Active, "it stays on: its pool is at its min"),
    }
}

impl Need {
    fn sleep(&self) -> Action {
        Action::Sleep { reason: self.reason.clone(), until: self.until }
    }
}

fn rest(spec: &Spec, observed: &Observed, host: &HostState, now: Timestamp, plan: &mut Plan) {
    let Some(sleep) = host.sleep.as_ref().filter(|sleep| sleep.called.is_none()) else {
        return plan.enter(host, Phase::Waking, "it has been switched on");
    };
    // Asleep through every window, it would never get them. One at a time, and only while no other update is under way.
    let awaits_updates = spec.windows.is_some() && spec.is_open(now) && host.os_work(now).is_some();
    let is_quiet =
        || plan.steps.is_empty() && observed.nodes().all(|it| matches!(it.phase(), Phase::Active | Phase::Asleep));
    let is_overdue = release(observed, host).is_none() && sleep.until.is_some_and(|until| until <= now);
    let why = call(spec, observed, host)
        .or(is_overdue.then(|| "its time has come, and its cluster has no other word".into()))
        .or(host.stays_on.map(Into::into))
        .or((awaits_updates && observed.api_answers && is_quiet()).then(|| "work on its OS is due".into()));
    if let Some(why) = why {
        return plan.enter(host, Phase::Waking, format!("waking it: {why}"));
    }
    sleep.until.filter(|until| *until > now).into_iter().for_each(|until| plan.wake_at(until));
    let changed = release(observed, host).filter(|need| (&need.reason, need.until) != (&sleep.reason, sleep.until));
    changed.into_iter().for_each(|need| plan.step(host, need.sleep(), "noting until when it sleeps"));
}

fn resume(spec: &Spec, observed: &Observed, host: &HostState, now: Timestamp, plan: &mut Plan) {
    if host.has_failed_to_wake(now) {
        let why = host.wake_failure.as_deref().unwrap_or("it was woken, and does not take pods yet");
        plan.wait(Some(host), Severity::Failure, WAKE_FAILED, why);
    } else {
        plan.wake_in(now, POLL);
    }
    if !host.is_reachable || !observed.api_answers {
        return;
    }
    let has_turn = spec.is_open(now) && !observed.hosts.iter().any(|other| other.phase().is_updating());
    if let Some(version) = update_for(observed, host, now) {
        plan.step(host, Action::Restart { version }, "bringing it up to date before it takes pods");
    } else if has_turn && host.os_work(now).is_some() && !observed.is_behind(host) && !plan.begins_update() {
        plan.enter(host, Phase::Upgrading, "work on its OS is due before it takes pods");
    } else if host.is_verified() {
        plan.enter(host, Phase::Active, "it is awake, and has run a pod");
    }
}

/// The version at which a waking node is to restart, if it is to. It waits for no turn, since a drain elsewhere may be
/// waiting for its room. But one that can serve as it is takes nothing that is yet to work on another node.
fn update_for(observed: &Observed, host: &HostState, now: Timestamp) -> Option<String> {
    let (rollout, installed) = (observed.rollout.as_ref()?, host.membership.installed.as_ref()?);
    let earlier = rollout.upgrade_from.as_ref().filter(|_| observed.control_planes().any(|it| observed.is_behind(it)));
    let is_unproven = |other: &HostState| {
        other.name != host.name
            && (other.has_unfinished_restart() || (other.phase().is_updating() && !other.is_verified()))
    };
    let can_serve = host.breakage(now).is_none()
        && !host.has_unfinished_restart()
        && [Some(&rollout.version), rollout.upgrade_from.as_ref()].contains(&Some(&installed.version));
    let is_early = earlier.is_some() || observed.nodes().any(is_unproven);
    let is_due = if is_early { !can_serve } else { observed.is_outdated(host) };
    is_due.then(|| earlier.unwrap_or(&rollout.version).clone())
}

/// This holds whatever the autoscaler says, and whether or not it can be asked.
fn keep_minimum(observed: &Observed, pool: &PoolSize, now: Timestamp, plan: &mut Plan) {
    let lacking = surplus(observed, pool, now).map_or(0, |surplus| (-surplus).max(0) as usize);
    let in_phases = |phases: &'static [Phase]| {
        observed.of_pool(&pool.name).filter(move |host| host.stays() && phases.contains(&host.phase()))
    };
    let resting = in_phases(&[Phase::Emptying, Phase::Empty]).chain(in_phases(&[Phase::Asleep]));
    let (called, others): (Vec<_>, Vec<_>) = resting.partition(|host| plan.rouses(host));
    for host in others.into_iter().take(lacking.saturating_sub(called.len())) {
        let phase = if host.phase() == Phase::Asleep { Phase::Waking } else { Phase::Active };
        plan.overrule(host, Action::Enter { phase }, "its pool has fewer nodes awake than its min");
    }
}

/// A cluster gets all the hosts that it lacks or none. So it grows by one host at a time, and a host that it merely wants
/// never stands in the way of a spare or of another pool's.
fn resize(spec: &Spec, observed: &Observed, pool: &PoolSize, plan: &mut Plan) {
    let is_resized = plan.steps.iter().any(|step| matches!(step.action, Action::Resize { .. }));
    let Some(bounds) = pool.autoscale.as_ref().filter(|_| !is_resized) else { return };
    let (held, name) = (observed.count(pool, Phase::Reserved), pool.name.clone());
    let awaits_spare = |host: &&HostState| host.replacement.is_some() && !host.membership.is_leaving;
    let is_short = |other: &PoolSize| other.name != pool.name && observed.count(other, Phase::Reserved) < other.count;
    let must_yield = spec.pools.iter().any(is_short) || observed.hosts.iter().any(|host| awaits_spare(&host));
    let needed = (held + observed.of_pool(&pool.name).filter(awaits_spare).count()).max(*bounds.start());
    let (is_heard, claim) = (observed.needs.is_current, observed.needs.claims.get(&pool.name));
    if needed < pool.count && (must_yield || (is_heard && claim.is_none())) {
        plan.note(
            Action::Resize { pool: name, size: needed },
            format!("{} no longer waits for another host", pool.name),
        );
    } else if let Some(why) = claim.filter(|_| is_heard && !must_yield && held == pool.count && held < *bounds.end()) {
        plan.note(Action::Resize { pool: name, size: held + 1 }, format!("{} gets another host: {why}", pool.name));
    }
}

/// Before a node is drained for another cause, one of its pool that sleeps is woken for its pods. Returns whether to wait.
pub fn awaits_room(observed: &Observed, host: &HostState, now: Timestamp, plan: &mut Plan) -> bool {
    let mut others = observed.hosts.iter().filter(|other| other.pool == host.pool && other.stays());
    let mut woken = others.clone().filter(|other| other.membership.woken.is_some() && !other.has_failed_to_wake(now));
    if woken.clone().any(|other| other.phase() == Phase::Waking) {
        return true;
    }
    let has_room = woken.any(|other| other.membership.woken >= host.membership.since && other.phase() == Phase::Active);
    let sleeper = others.find(|other| other.phase() == Phase::Asleep).filter(|_| !has_room);
    let wake = |it| {
        plan.overrule(it, Action::Enter { phase: Phase::Waking }, format!("waking it for the pods of {}", host.name))
    };
    sleeper.map(wake).is_some()
}
