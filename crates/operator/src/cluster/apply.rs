//! Carries out a plan's steps side by side. Nothing here decides.

use std::time::Duration;

use futures::{FutureExt, StreamExt, stream};
use skerry_api::keys::annotation;
use skerry_api::skerry::{DEAD, Phase};
use skerry_fleet::plan::{Action, Bootstrap, POLL, Step, patience_after};
use skerry_provision::vanilla::{self, EtcdHost};
use skerry_reconcile::{Result, Verdict};

use super::autoscale;
use super::install::Installer;
use super::observe::Inside;
use super::status::group_by_message;
use crate::failure::{install_error, internal, step_error};
use crate::model::member::PARALLEL_HOSTS;
use crate::model::{Built, Member, Scope};
use crate::remote::{drain, nodes, probe, volumes};
use crate::report::Report;
use crate::{releases, snapshots};

/// So long may a test pod take before it counts as failing.
const PROBE_PATIENCE: Duration = Duration::from_secs(120);

enum Progress {
    /// Something has changed, so there is more to plan.
    Made,
    /// It is to be tried again after this time.
    Waiting(Verdict, Duration),
    /// It rests on another step, which reports.
    None,
}

/// Keeps Nodes and Hosts in line with each other. This follows from the memberships alone, so it needs no plan.
pub async fn sync(scope: &Scope, inside: &mut Inside) -> Result<()> {
    inside.api.check_writable().await?;
    volumes::record(&scope.context, &scope.members(), &inside.volumes).await?;
    nodes::sync(scope, &inside.api, &mut inside.nodes).await
}

pub async fn run(
    scope: &Scope,
    members: &[Member],
    inside: Option<&Inside>,
    steps: &[Step],
    report: &mut Report,
) -> Result<()> {
    let bootstraps = steps.iter().any(|step| matches!(step.action, Action::Bootstrap { .. }));
    let executor = Executor { scope, members, inside, installer: Installer::new(scope, members, inside, bootstraps) };
    let tasks =
        Vec::from_iter(steps.iter().enumerate().map(|(at, step)| executor.apply(step).map(move |it| (at, it)).boxed()));
    let mut results: Vec<_> = stream::iter(tasks).buffer_unordered(PARALLEL_HOSTS).collect().await;
    results.sort_by_key(|(at, _)| *at);
    let mut findings = Vec::new();
    for (step, (_, result)) in steps.iter().zip(results) {
        let (verdict, delay) = match result {
            Ok(Progress::Made) => (Verdict::progressing(step.action.reason(), &step.message), Some(Duration::ZERO)),
            Ok(Progress::Waiting(verdict, delay)) => (verdict, Some(delay)),
            Ok(Progress::None) => continue,
            Err(error) => (error.into_verdict()?, None),
        };
        // A cluster stays Ready while its nodes go to sleep and wake as they should.
        let is_resting = executor.member(step.host.as_ref()).is_ok_and(|it| it.membership.phase.is_resting());
        let is_routine = delay.is_some() && (is_resting || step.action == Action::Enter { phase: Phase::Emptying });
        findings.extend((!is_routine).then(|| (step.host.clone(), verdict)));
        delay.into_iter().for_each(|delay| report.recheck_in(delay));
    }
    report.findings.extend(group_by_message(findings));
    Ok(())
}

struct Executor<'a> {
    scope: &'a Scope,
    members: &'a [Member],
    inside: Option<&'a Inside>,
    installer: Installer<'a>,
}

impl Executor<'_> {
    fn member(&self, name: Option<&String>) -> Result<&Member> {
        let found = self.members.iter().find(|member| name.is_some_and(|name| member.name() == name));
        found.ok_or_else(|| internal("a step names no host of the cluster"))
    }

    fn inside(&self) -> Result<&Inside> {
        self.inside.ok_or_else(|| internal("a step needs the cluster's API, which has not answered"))
    }

    async fn apply(&self, step: &Step) -> Result<Progress> {
        let (Self { scope, installer, .. }, context) = (self, &*self.scope.context);
        let host = || self.member(step.host.as_ref());
        let enter = |phase| async move { host()?.advance(context, |it| it.enter(phase, context.now())).await };
        let waiting =
            |reason, message: &str, delay| Ok(Progress::Waiting(Verdict::progressing(reason, message), delay));
        if !matches!(step.action, Action::Probe | Action::Evict | Action::CheckControllers | Action::UpdateOs) {
            tracing::info!(cluster = scope.cluster.metadata.name, host = step.host, action = ?step.action, "{}", step.message);
        }
        match &step.action {
            Action::Enter { phase } => enter(*phase).await?,
            Action::MarkLeaving => host()?.advance(context, |membership| membership.is_leaving = true).await?,
            Action::PowerCycle => host()?.order_power_cycle(context).await?,
            Action::MarkDead { is_dead } => {
                context.hosts.annotate(&host()?.host, annotation::REPLACE, is_dead.then_some(DEAD)).await?;
            }
            Action::Bootstrap { version } => installer.bootstrap(host()?, version).await?,
            Action::Preload { version } => return installer.preload(host()?, version).await.map(|()| Progress::None),
            Action::Join { version, server } => {
                let server = server.as_ref().map(|server| self.member(Some(server))).transpose()?;
                if !installer.join(host()?, version, server).await? {
                    return Ok(Progress::None);
                }
            }
            Action::Restart { version } => installer.restart(host()?, version).await?,
            Action::UpdateOs if installer.update_os(host()?).await? => {}
            Action::UpdateOs => return waiting("Rebooting", &step.message, POLL),
            Action::Refresh => installer.refresh(host()?).await?,
            Action::RestartKubelet => {
                vanilla::restart_kubelet(&host()?.login(context).await?).await.map_err(install_error)?;
                nodes::mark_registered(&self.inside()?.api, host()?.name()).await?;
            }
            Action::Probe => {
                if let Some(trouble) = probe::advance(&self.inside()?.api, host()?).await? {
                    let delay = patience_after(trouble.since, context.now());
                    return match context.now().duration_since(trouble.since).unsigned_abs() < PROBE_PATIENCE {
                        true => waiting("Verifying", &step.message, delay),
                        false => waiting("ProbeFailing", &trouble.message, delay),
                    };
                }
            }
            Action::CheckControllers if probe::controllers_have_answered(&self.inside()?.api, host()?).await? => {
                enter(Phase::Active).await?;
            }
            Action::CheckControllers => return waiting("Updating", &step.message, POLL),
            Action::Evict => {
                let (Inside { api, pods, volumes, .. }, host) = (self.inside()?, host()?);
                let pods = pods.get(host.name()).map_or(&[][..], Vec::as_slice);
                let message = drain::evict(api, pods).await?;
                if host.membership.phase != Phase::Draining {
                    return waiting("Updating", &message, POLL);
                }
                // An evicted pod can start elsewhere only on a new volume, and a disruption budget may be waiting for that.
                volumes::discard_unused(api, volumes, host.name(), pods).await?;
                return waiting("Draining", &message, POLL);
            }
            Action::Sleep { reason, until } => host()?.put_to_sleep(context, reason, *until).await?,
            Action::Resize { pool, size } => autoscale::resize(scope, pool, *size as u32).await?,
            Action::Release { server } => self.release(host()?, server.as_ref()).await?,
            Action::RemoveMember { id, server } | Action::UpdateMember { id, server } => {
                let login = self.member(Some(server))?.login(context).await?;
                let etcd = EtcdHost { host: &login, epoch: scope.built()?.epoch };
                match &step.host {
                    Some(_) => etcd.readdress(*id, host()?.address()?).await.map_err(step_error)?,
                    None => etcd.remove(*id).await.map_err(step_error)?,
                }
            }
            Action::BeginUpgrade { version, server } => {
                let upgraded = releases::with_upgrade(scope, version).await?;
                context.tasks.stop(&scope.id, |task| task == snapshots::TASK).await;
                snapshots::take(scope, vec![self.member(Some(server))?.clone()]).await?;
                scope.store(upgraded).await?;
            }
            Action::CorrectUpgrade { version } => {
                drop(scope.store(releases::with_upgrade(scope, version).await?).await?)
            }
            Action::FinishUpgrade => drop(scope.store(Built { upgrade_from: None, ..scope.built()?.clone() }).await?),
            Action::Restore { snapshot } => self.restore(snapshot).await?,
        }
        Ok(Progress::Made)
    }

    async fn release(&self, member: &Member, server: Option<&String>) -> Result<()> {
        let Scope { context, id, .. } = self.scope;
        if server.is_some() {
            self.installer.leave(member, self.member(server)?).await?;
        }
        if let Some(Inside { api, volumes, .. }) = self.inside.filter(|_| !member.membership.is_plain) {
            volumes::discard_unused(api, volumes, member.name(), &[]).await?;
            nodes::delete(api, member.name()).await?;
        }
        // A recipe that began before the drain could still be at work there.
        context.tasks.stop(id, |task| task != snapshots::TASK).await;
        member.release(context).await
    }

    /// Begins a new epoch, in which every node is set up as if it were new. The request goes last, so a crash only
    /// repeats this.
    async fn restore(&self, snapshot: &str) -> Result<()> {
        let (Scope { context, cluster, id, .. }, built) = (self.scope, self.scope.built()?);
        context.tasks.stop(id, |_| true).await;
        // New certificates also restart each service that holds a view of the present data.
        let secrets = built.secrets.renewed(context.now(), context.settings.certificate_lifetime).map_err(internal)?;
        let bootstrap = Some(Bootstrap { host: None, snapshot: Some(snapshot.into()) });
        self.scope.store(Built { secrets, epoch: built.epoch + 1, bootstrap, ..built.clone() }).await?;
        for member in self.members.iter().filter(|member| member.is_control_plane() && member.host.is_reachable()) {
            if let Ok(host) = &member.login(context).await {
                EtcdHost { host, epoch: built.epoch }.stop().await.map_err(step_error)?;
            }
        }
        for member in self.members.iter().filter(|member| member.is_serving() && !member.membership.is_plain) {
            member.advance(context, |membership| membership.enter(Phase::Installing, context.now())).await?;
        }
        context.clusters.annotate(cluster, annotation::RESTORE, None).await.map(drop)
    }
}
