//! Gathers what each part has to say, and makes a Cluster's status of it.

use std::collections::BTreeSet;
use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use skerry_api::condition::{self, Conditioned, READY};
use skerry_api::field::IgnoredField;
use skerry_api::skerry::{self, ClusterStatus, Distribution, Host, MaintenanceStatus, MemberState, Phase};
use skerry_api::wording::count;
use skerry_fleet::allocation::Placement;
use skerry_fleet::plan::{Observed, Plan, Role, SETTINGS_KEPT, Severity, Wait};
use skerry_provision::artifacts::number;
use skerry_reconcile::{Outcome, Result, State, Verdict};

use crate::failure::{CLUSTER_UNREACHABLE, STEP_FAILED};
use crate::model::{Member, Scope, lease};
use crate::remote::api::Server;
use crate::report::Report;
use crate::snapshots::SnapshotStore;
use crate::{applications, releases};

#[derive(Default)]
pub struct Status {
    /// On the spec, the hosts and the plan.
    pub hosts: Report,
    pub ignored: Vec<IgnoredField>,
    /// Each by the type of its condition.
    parts: Vec<(&'static str, Report)>,
    /// What the plan waits for. It comes after what the plan has done.
    waits: Vec<Verdict>,
    deferred: Option<String>,
    not_ready: BTreeSet<String>,
    awaits_hosts: bool,
}

/// Names all the hosts that one message holds for in front of it.
pub fn group_by_message(findings: impl IntoIterator<Item = (Option<String>, Verdict)>) -> Vec<Verdict> {
    let mut groups: Vec<(Verdict, Vec<String>)> = Vec::new();
    for (host, verdict) in findings {
        match groups.iter_mut().find(|(other, _)| *other == verdict) {
            Some((_, hosts)) => hosts.extend(host),
            None => groups.push((verdict, Vec::from_iter(host))),
        }
    }
    groups.into_iter().map(|(it, hosts)| if hosts.is_empty() { it } else { it.about(hosts.join(", ")) }).collect()
}

impl Status {
    pub fn part(&mut self, condition: &'static str, report: Result<Report>) -> Result<()> {
        Report::of(report).map(|report| self.parts.push((condition, report)))
    }

    pub fn note_hosts(&mut self, scope: &Scope, members: &[Member]) {
        let coming = members.iter().filter(|it| it.membership.phase == Phase::Reserved);
        let coming = coming.filter(|it| !(it.host.is_fit() && it.host.is_awake()));
        let coming = group_by_message(coming.map(|it| (Some(it.name().into()), last_word(&it.host))));
        self.awaits_hosts = !coming.is_empty();
        self.hosts.findings.extend(coming);
        for member in members {
            let asked = scope.design.pool_of(member).filter(|pool| pool.max() > 0).map(|pool| &pool.vm);
            if let Some((vm, asked)) =
                member.host.vm().zip(asked).filter(|(vm, asked)| !asked.iter().any(|it| vm.is_like(it)))
            {
                let (name, what) = (
                    member.name(),
                    if asked.is_some() { "new VMs get the new settings" } else { "its pool asks for servers" },
                );
                let reason = format!(
                    "{name} stays a VM of {} with {}, though {what}; to replace it, annotate its Host skerry.dev/replace=true",
                    vm.image, vm.size
                );
                self.ignored.push(IgnoredField::new("spec", reason));
            }
        }
        let is_excused = |phase: Phase| phase == Phase::Rebooting || phase.is_dormant();
        let is_expected = |it: &&Member| it.is_present() && !it.is_borrowed && !is_excused(it.membership.phase);
        for member in members.iter().filter(is_expected).filter(|it| !it.host.is_reachable() && !it.host.is_fit()) {
            let ready = condition::find(member.host.conditions(), READY);
            let why = ready.map_or("it does not answer", |ready| &ready.message);
            self.hosts.findings.push(Verdict::failing("HostUnreachable", why).about(member.name()));
        }
    }

    pub fn note_plan(&mut self, scope: &Scope, observed: &Observed, plan: &Plan) {
        let unverified = observed.nodes().filter(|host| observed.api_answers && !host.is_verified());
        self.not_ready = unverified.map(|host| host.name.clone()).collect();
        // Hosts that are chosen, and yet to come up, say so themselves.
        let is_told = |wait: &&Wait| wait.reason == "Allocating" && self.awaits_hosts;
        let waits = plan.waits.iter().filter(|wait| !is_told(wait));
        self.waits = group_by_message(waits.map(|wait| (wait.host.clone(), verdict(scope, observed, wait))));
        let kept = plan.waits.iter().filter(|wait| wait.reason == SETTINGS_KEPT);
        self.ignored.extend(kept.map(|wait| IgnoredField::new("spec", &wait.message)));
        self.deferred.clone_from(&plan.deferred);
        plan.next
            .into_iter()
            .for_each(|time| self.hosts.recheck_in(scope.context.time_until(time).unwrap_or_default()));
    }

    pub fn verdict(&self) -> Verdict {
        let parts = self.parts.iter().flat_map(|(_, part)| &part.findings);
        let mut findings = self.hosts.findings.clone();
        // A step that fails to start the API server is why that does not answer, so it gives the reason.
        if findings.iter().any(|it| it.reason == STEP_FAILED) {
            findings.sort_by_key(|it| it.reason == CLUSTER_UNREACHABLE);
        }
        Verdict::gravest(findings.iter().chain(&self.waits).chain(parts).cloned()).unwrap_or(Verdict::ready(""))
    }

    pub fn outcome(mut self, scope: &Scope) -> Outcome<ClusterStatus> {
        let (Scope { context, id, design, .. }, mut verdict, mut members) = (scope, self.verdict(), scope.members());
        members.retain(|member| member.is_present() && !member.is_borrowed);
        let summary = |report: &Report| Verdict::gravest(report.findings.clone()).unwrap_or(Verdict::ready(""));
        let mut parts = Vec::from_iter(self.parts.iter().map(|(condition, report)| (*condition, summary(report))));
        let support = scope.built.as_deref().and_then(|built| releases::support(built, context.now()));
        parts.extend(support.map(|verdict| (releases::SUPPORTED, verdict)));
        self.parts.drain(..).for_each(|(_, part)| self.hosts.merge(part));

        // During an upgrade, that of the nodes that are behind.
        let (asleep, awake): (Vec<_>, Vec<_>) = members.iter().partition(|it| it.membership.phase == Phase::Asleep);
        let installed = awake.iter().filter_map(|member| member.membership.installed.as_ref());
        let (version, server) = (
            installed.map(|installed| installed.version.clone()).min_by_key(|it| number(it)),
            Server::of(design, &members),
        );
        if verdict.reason == READY {
            let plain = members.iter().filter(|member| design.role(member) == Role::Plain).count();
            let nodes =
                version.as_ref().map(|it| format!("Kubernetes {it} on {}", count(members.len() - plain, "node")));
            let nodes = nodes.map(|it| if asleep.is_empty() { it } else { format!("{it} ({} asleep)", asleep.len()) });
            let plain = (plain > 0).then(|| count(plain, "plain machine"));
            verdict.message = Vec::from_iter(nodes.into_iter().chain(plain)).join(", and ");
            // With one control-plane host, an endpoint would gain nothing.
            if let Some(Server::Host(host, _)) = server
                && members.iter().filter(|member| member.is_control_plane()).count() > 1
                && crate::gateway::in_front_of(context, host).is_none()
            {
                verdict.message += &format!(
                    "; its kubeconfig has only the address of {}, so it fails while that host is down; set \
                     spec.controlPlane.endpoint for an address that every control-plane host serves",
                    host.name_any()
                );
            }
        }
        let maintenance = design.windows.as_ref().map(|windows| windows.current_or_next(context.now()));
        let status = ClusterStatus {
            id: Some(id.clone()),
            version,
            components: scope.built.as_deref().map(releases::components).unwrap_or_default(),
            endpoint: server.as_ref().and_then(Server::address).map(|address| address.to_string()),
            hosts: context.hosts_of(id).iter().map(|host| self.member(host)).collect(),
            applications: applications::statuses(scope, &self.hosts.applications),
            maintenance: maintenance.map(|window| MaintenanceStatus {
                window_start: window.as_ref().map(|window| Time(window.start)),
                window_end: window.map(|window| Time(window.end)),
                waiting: self.deferred,
            }),
            snapshots: SnapshotStore::of(context, id).list(),
            ..Default::default()
        };
        self.hosts.recheck_in(context.next_check_of_cluster(&verdict));
        let ignored = [design.ignored.clone(), self.ignored].concat();
        Outcome { parts, ignored, recheck: self.hosts.recheck, ..verdict.with(status) }
    }

    fn member(&self, host: &Arc<Host>) -> skerry::Member {
        let (name, membership) = (host.name_any(), host.membership());
        let state = match membership.phase {
            _ if membership.is_leaving => MemberState::Leaving,
            Phase::Reserved => MemberState::Reserved,
            Phase::Installing => MemberState::Installing,
            Phase::Asleep => MemberState::Asleep,
            Phase::Waking if host.is_fit() => MemberState::Waking,
            Phase::Active | Phase::Emptying | Phase::Empty
                if host.is_reachable() && !self.not_ready.contains(&name) =>
            {
                MemberState::Ready
            }
            _ => MemberState::NotReady,
        };
        let os = host.facts().map(|facts| facts.os.clone());
        let (address, ssh_port) = (host.spec.address.clone(), host.spec.ssh.port);
        skerry::Member { name, pool: host.pool().into(), address, ssh_port, os, state }
    }
}

/// Where a host stood when it was last looked at.
fn last_word(host: &Host) -> Verdict {
    let ready = condition::find(host.conditions(), READY);
    ready.map_or(Verdict::progressing("Allocating", "waiting for it"), |it| {
        Verdict::progressing(&it.reason, &it.message)
    })
}

fn verdict(scope: &Scope, observed: &Observed, wait: &Wait) -> Verdict {
    let state = match wait.severity {
        Severity::Notice => State::Ready,
        Severity::Progress => State::Progressing,
        Severity::Failure => State::Failing,
        Severity::Stall => State::Stalled,
    };
    let is_packaged = scope.design.distribution() != Distribution::Vanilla;
    match (wait.reason, scope.context.placements.borrow().get(&scope.id)) {
        ("Allocating", Some(Placement::Booked(_))) => {
            let start = lease::start(&scope.cluster).unwrap_or_default();
            Verdict::progressing("Booked", format!("its hosts are booked, and it will be built for {start:.0}"))
        }
        ("Allocating", Some(placement)) if let Some(why) = placement.shortage() => {
            Verdict::progressing("WaitingForHosts", why)
        }
        ("WaitingForEtcd", _) if is_packaged => Verdict::progressing("WaitingForMasters", &wait.message),
        ("NoQuorum", _) if is_packaged && observed.control_planes().all(|host| host.membership.installed.is_none()) => {
            Verdict::stalled("NoMaster", "no master holds the cluster's data; delete it, and make it anew")
        }
        ("NoQuorum", _) if is_packaged => Verdict::progressing("WaitingForMasters", "no master serves"),
        (reason, _) => Verdict { state, reason: reason.into(), message: wait.message.clone() },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_step_comes_before_the_api_server_that_it_left_down() {
        let mut status = Status::default();
        status.hosts.findings.push(Verdict::failing("ClusterUnreachable", "no answer"));
        assert_eq!(status.verdict().reason, "ClusterUnreachable");
        status.hosts.findings.push(Verdict::failing("StepFailed", "unknown flag"));
        assert_eq!(status.verdict(), Verdict::failing("StepFailed", "unknown flag; no answer"));
    }
}
