//! Follows plans to their end, by assuming that each step succeeds. A dry run prints the result.

use jiff::Timestamp;
use skerry_api::skerry::{Installed, Phase, Sleep};

use super::actions::{Action, Plan, Step};
use super::etcd::{Etcd, EtcdHealth, EtcdMember};
use super::observed::{Bootstrap, HostState, NodeState, Observed, Pods, Replacement, Role, Spec};

/// More plans than this for each host are never needed.
const PLANS_PER_HOST: usize = 20;

pub fn follow(
    mut spec: Spec,
    mut observed: Observed,
    mut now: Timestamp,
    plan: fn(&Spec, &Observed, Timestamp) -> Plan,
) -> Plan {
    let mut whole = Plan::default();
    for _ in 0..PLANS_PER_HOST * (observed.hosts.len() + 1) {
        observed.etcd = observed.etcd.take().or_else(|| Some(presumed_etcd(&observed)));
        for node in observed.hosts.iter_mut().filter_map(|host| host.node.as_mut()) {
            node.pods.get_or_insert(Pods { count: 1, ..Pods::default() }).awaited.clear();
        }
        let mut next = plan(&spec, &observed, now);
        next.steps.iter().for_each(|step| assume(&mut observed, step, now));
        spec.restore.take_if(|_| next.steps.iter().any(|step| matches!(step.action, Action::Restore { .. })));
        if next
            .steps
            .iter()
            .any(|step| matches!(step.action, Action::BeginUpgrade { .. } | Action::CorrectUpgrade { .. }))
        {
            spec.new_components.clear();
        }
        if !next.steps.is_empty() {
            whole.steps.append(&mut next.steps);
            continue;
        }
        let opening = spec.windows.as_ref().and_then(|windows| windows.current_or_next(now));
        let Some(opening) = opening.filter(|_| next.deferred.is_some()) else {
            whole.waits.append(&mut next.waits);
            break;
        };
        whole.waits.extend(next.waits.into_iter().filter(|wait| wait.reason == "WaitingForWindow"));
        now = opening.start;
    }
    whole
}

/// A member on each control-plane host that is set up, and healthy if that answers.
pub fn presumed_etcd(observed: &Observed) -> Etcd {
    let mut etcd = Etcd::default();
    observed.control_planes().filter(|host| host.phase() > Phase::Installing).for_each(|host| admit(&mut etcd, host));
    etcd
}

fn admit(etcd: &mut Etcd, host: &HostState) {
    let Some(address) = host.address else { return };
    etcd.members.retain(|member| member.name != host.name);
    etcd.members.push(EtcdMember { id: address.to_bits().into(), name: host.name.clone(), address, is_learner: false });
    etcd.health.insert(address, if host.is_reachable { EtcdHealth::Healthy } else { EtcdHealth::Unknown });
}

/// Changes what is observed as the step would.
pub fn assume(observed: &mut Observed, step: &Step, now: Timestamp) {
    let Observed { hosts, rollout, api_answers, etcd, .. } = observed;
    let Some(host) = hosts.iter_mut().find(|host| Some(&host.name) == step.host.as_ref()) else {
        return assume_of_cluster(observed, &step.action, now);
    };
    let etcd = etcd.get_or_insert_default();
    let incarnation = host.membership.incarnation();
    match &step.action {
        Action::Enter { phase } => {
            host.membership.enter(*phase, now);
            host.is_reachable |= host.sleep.take().is_some();
            host.node.iter_mut().filter(|_| *phase == Phase::Waking).for_each(|node| node.trouble = None);
        }
        Action::Sleep { reason, until } => {
            host.membership.enter(Phase::Asleep, now);
            (host.is_reachable, host.sleep) =
                (false, Some(Sleep { reason: reason.clone(), until: *until, ..Sleep::default() }));
        }
        Action::MarkLeaving => host.membership.is_leaving = true,
        Action::PowerCycle => host.membership.power_cycled = Some(now),
        Action::MarkDead { is_dead } => {
            (host.replacement, host.may_erase_volumes) = (is_dead.then_some(Replacement::Dead), *is_dead);
        }
        Action::Join { .. } if host.role == Role::Plain => {
            host.membership.is_plain = true;
            host.membership.enter(Phase::Active, now);
        }
        Action::Bootstrap { version } | Action::Join { version, .. } | Action::Restart { version } => {
            let wanted = host.wanted.clone().unwrap_or_default();
            host.membership.installed = Some(Installed { version: version.clone(), ..wanted });
            host.node = Some(NodeState { pods: host.node.take().and_then(|node| node.pods), ..Default::default() });
            if matches!(step.action, Action::Restart { .. }) {
                return;
            }
            host.membership.os = host.os.fulfilled(&host.membership.os, String::new(), now);
            host.membership.enter(Phase::Joining, now);
            if host.role == Role::ControlPlane {
                admit(etcd, host);
                rollout.iter_mut().for_each(|rollout| rollout.bootstrap = None);
                *api_answers = true;
            }
        }
        Action::UpdateOs => host.membership.os = host.os.fulfilled(&host.membership.os, now.to_string(), now),
        Action::Refresh => {
            for (installed, wanted) in host.membership.installed.iter_mut().zip(&host.wanted) {
                installed.refresh(wanted);
            }
        }
        Action::RestartKubelet => host.node.iter_mut().for_each(|node| node.is_unregistered = false),
        Action::Probe => host.node.iter_mut().for_each(|node| node.verified.clone_from(&incarnation)),
        Action::CheckControllers => host.membership.enter(Phase::Active, now),
        Action::Evict => host.node.iter_mut().for_each(|node| node.pods = Some(Pods::default())),
        Action::UpdateMember { .. } => admit(etcd, host),
        Action::Release { .. } => {
            etcd.members.retain(|member| Some(member.address) != host.address);
            hosts.retain(|host| Some(&host.name) != step.host.as_ref());
        }
        _ => {}
    }
}

fn assume_of_cluster(observed: &mut Observed, action: &Action, now: Timestamp) {
    let Some(rollout) = &mut observed.rollout else { return };
    match action {
        Action::BeginUpgrade { version, .. } | Action::CorrectUpgrade { version } if *version != rollout.version => {
            rollout.upgrade_from = Some(std::mem::replace(&mut rollout.version, version.clone()));
        }
        Action::FinishUpgrade => rollout.upgrade_from = None,
        Action::RemoveMember { id, .. } => {
            observed.etcd.iter_mut().for_each(|etcd| etcd.members.retain(|member| member.id != *id));
        }
        Action::Restore { snapshot } => {
            rollout.bootstrap = Some(Bootstrap { host: None, snapshot: Some(snapshot.clone()) });
            (observed.api_answers, observed.etcd) = (false, Some(Etcd::default()));
            for host in observed.hosts.iter_mut().filter(|host| host.role != Role::Plain && host.phase().is_serving()) {
                host.membership.enter(Phase::Installing, now);
            }
        }
        _ => {}
    }
}
