//! What goes on a cluster's hosts beside Kubernetes: accounts, the CNI, and applications in their order.

mod accounts;
mod entry;
pub mod files;
mod layout;
pub mod loans;

use files::Shared;
use layout::Layout;
use skerry_api::skerry::{self, Application, ApplicationState, ApplicationStatus};
use skerry_fleet::plan::POLL;
use skerry_reconcile::{Result, Verdict};

use crate::failure::install_error;
use crate::model::member::on_each;
use crate::model::{Member, Scope};
use crate::report::Report;

/// The key of the shared files among a host's software.
const FILES: &str = "host.files";

/// Skerry's own keys among a host's software have a dot, which no application's name does.
pub fn is_application(key: &str) -> bool {
    !key.contains('.')
}

/// New nodes wait for the CNI, so it is a task of its own, which no application can hold up.
pub async fn reconcile(scope: &Scope, api_answers: bool, takes_applications: bool) -> Result<Report> {
    let prerequisites = |scope: Scope| async move {
        let mut report = Report::default();
        accounts::reconcile(&scope, &mut report).await?;
        if let Some(cni) = scope.cluster.spec.network.fabric.as_ref().filter(|_| api_answers) {
            entry::reconcile(&scope, &cni.as_application(), &mut Shared::default(), &mut report).await?;
        }
        Ok(report)
    };
    let mut report = scope.in_background("prerequisites", prerequisites).await?.unwrap_or_else(|| under_way(scope));
    if takes_applications && report.findings.is_empty() {
        report.merge(scope.in_background("applications", install).await?.unwrap_or_else(|| under_way(scope)));
    }
    Ok(report)
}

/// While a task runs, status stays as it was when that began.
fn under_way(scope: &Scope) -> Report {
    let applications = scope.cluster.status.iter().flat_map(|status| status.applications.clone());
    let mut report = Report { applications: applications.collect(), ..Report::default() };
    let finding = report.applications.iter().find_map(entry::finding);
    report.wait(
        finding.unwrap_or_else(|| Verdict::progressing("InstallingApplications", "updating the hosts' software")),
        POLL,
    );
    report
}

/// For status. An application that was not reached stays as it was, if that was installed.
pub fn statuses(scope: &Scope, reached: &[ApplicationStatus]) -> Vec<ApplicationStatus> {
    let status = |Application { name, .. }| {
        let last = entry::last_reported(scope, &name).filter(|last| last.state == ApplicationState::Installed);
        // It may have been reached twice. The later has its state, and the earlier perhaps its output.
        let mut reports = reached.iter().filter(|status| status.name == name);
        let state = reports.clone().next_back().map(|status| status.state);
        let known = reports.find(|status| Some(status.state) == state).or(last).cloned();
        known.unwrap_or(ApplicationStatus { name, state: ApplicationState::Pending, output: String::new() })
    };
    scope.cluster.spec.all_applications().into_iter().map(status).collect()
}

async fn install(scope: Scope) -> Result<Report> {
    let (mut shared, mut report) =
        (Shared::gather(&scope.context, &scope.cluster, &scope.id).await?, Report::default());
    uninstall_unlisted(&scope, &mut report).await?;
    for entry in &scope.cluster.spec.options.applications {
        if !(deliver(&scope, &shared, &mut report).await?
            && entry::reconcile(&scope, entry, &mut shared, &mut report).await?)
        {
            return Ok(report);
        }
    }
    deliver(&scope, &shared, &mut report).await.map(|_| report)
}

/// Returns whether every host has the files.
async fn deliver(scope: &Scope, shared: &Shared, report: &mut Report) -> Result<bool> {
    let Some(wanted) = &shared.fingerprint() else { return Ok(true) };
    let mut due = scope.members();
    due.retain(|member| {
        member.is_available() && !member.is_borrowed && member.membership.software.get(FILES) != Some(wanted)
    });
    let work = |member: Member| async move {
        member.login(&scope.context).await?.receive_shared(shared.files()).await.map_err(install_error)?;
        member.mark_software(&scope.context, FILES, Some(wanted)).await
    };
    Ok(due.len() == on_each(due.clone(), report, work).await?.len())
}

async fn uninstall_unlisted(scope: &Scope, report: &mut Report) -> Result<()> {
    let (Scope { context, cluster, design, .. }, mut due) = (scope, scope.members());
    let (catalogue, layout) = (context.catalogue(), Layout::new(cluster, design, &due));
    let is_unwanted =
        |member: &Member, name: &str| match cluster.spec.options.applications.iter().find(|it| it.name == name) {
            None => is_application(name),
            // What acts on the whole cluster must stay when another host becomes the first.
            Some(entry) if entry.skip || entry.scope == skerry::Scope::Cluster => false,
            Some(entry) => catalogue
                .get(entry.recipe())
                .is_ok_and(|recipe| !recipe.sort().is_cluster_wide() && !layout.is_in_scope(member, entry, recipe)),
        };
    let unwanted = &|member: &Member| {
        Vec::from_iter(member.membership.software.keys().filter(|name| is_unwanted(member, name)).cloned())
    };
    due.retain(|member| member.is_available() && !member.is_borrowed && !unwanted(member).is_empty());
    let work = |member: Member| async move {
        let names = unwanted(&member);
        if member.membership.loan.as_ref().is_some_and(|loan| names.contains(&loan.application)) {
            loans::recall(context, &member).await?;
            let waiting = Verdict::progressing("Draining", "it is leaving the cluster that it was lent to");
            return Err(skerry_reconcile::Error::Stopped(waiting));
        }
        let machine = member.login(context).await?;
        for name in names {
            machine.uninstall(&name).await.map_err(install_error)?;
            member.mark_software(context, &name, None).await?;
        }
        Ok(())
    };
    on_each(due, report, work).await.map(drop)
}
