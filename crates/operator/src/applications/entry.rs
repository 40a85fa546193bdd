//! Takes one application as far as it can go.

use std::time::Duration;

use skerry_api::skerry::{Application, ApplicationState, ApplicationStatus, PENDING};
use skerry_provision::catalogue::{Catalogue, Job, Recipe, Sort};
use skerry_provision::vanilla::fingerprint;
use skerry_reconcile::{Error, Result, State, Verdict};

use super::files::Shared;
use super::layout::Layout;
use super::loans;
use crate::failure::{install_error, internal};
use crate::model::member::on_each;
use crate::model::{Member, Scope, peers};
use crate::report::Report;

/// How soon a recipe that is waiting for something runs again.
const RETRY: Duration = Duration::from_secs(3);

/// Returns whether the next application may go ahead.
pub async fn reconcile(scope: &Scope, entry: &Application, shared: &mut Shared, report: &mut Report) -> Result<bool> {
    let (state, output) = match advance(scope, entry, shared).await.map_err(Error::into_verdict) {
        Ok(progress) => progress,
        Err(verdict) => match verdict? {
            verdict if verdict.state == State::Progressing => {
                report.recheck_in(RETRY);
                (ApplicationState::Waiting, verdict.message)
            }
            verdict => (ApplicationState::Failed, verdict.message),
        },
    };
    if state == ApplicationState::Installing {
        report.recheck_in(Duration::ZERO);
    }
    let status = ApplicationStatus { name: entry.name.clone(), state, output };
    report.findings.extend(finding(&status));
    report.applications.push(status);
    Ok(matches!(state, ApplicationState::Installed | ApplicationState::Skipped))
}

pub fn finding(ApplicationStatus { name, state, output }: &ApplicationStatus) -> Option<Verdict> {
    match state {
        ApplicationState::Installing => {
            Some(Verdict::progressing("InstallingApplications", format!("installing {name}")))
        }
        ApplicationState::Waiting => Some(Verdict::progressing("ApplicationWaiting", output).about(name)),
        ApplicationState::Failed => Some(Verdict::failing("ApplicationFailed", output)),
        _ => None,
    }
}

/// Only for showing. What is installed is known from the Hosts.
pub fn last_reported<'a>(scope: &'a Scope, name: &str) -> Option<&'a ApplicationStatus> {
    scope.cluster.status.as_ref()?.applications.iter().find(|status| status.name == name)
}

/// An entry that is ready to be installed.
struct Installation<'a> {
    scope: &'a Scope,
    entry: &'a Application,
    catalogue: &'a Catalogue,
    recipe: &'a Recipe,
    layout: &'a Layout<'a>,
    /// The host whose output and shared file stand for the entry.
    lead: String,
    /// What a host is marked with once it is installed there.
    mark: String,
}

async fn advance(scope: &Scope, entry: &Application, shared: &mut Shared) -> Result<(ApplicationState, String)> {
    if entry.skip {
        return Ok((ApplicationState::Skipped, "it is marked as deployed".into()));
    }
    let (catalogue, mut hosts) = (&scope.context.catalogue(), scope.members());
    let recipe = catalogue.get(entry.recipe()).map_err(|why| Error::stalled("InvalidSpec", why))?;
    let layout = &Layout::new(&scope.cluster, &scope.design, &hosts);
    hosts.retain(|member| member.is_present() && layout.is_in_scope(member, entry, recipe));
    // One that sleeps gets it when it wakes.
    let is_awaited = hosts.iter().any(|member| !member.membership.phase.is_dormant());
    let absent = if is_awaited { ApplicationState::Waiting } else { ApplicationState::Skipped };
    hosts.retain(Member::is_available);
    hosts.sort_by_key(|member| !layout.is_first(member));
    let Some(lead) = hosts.first().map(|member| member.name().to_owned()) else {
        return Ok((absent, "no host in its scope is there".into()));
    };
    let awaited = match entry.wait_for_file.as_ref().map(|name| (name, shared.digest(name))) {
        Some((name, None)) => return Ok((ApplicationState::Waiting, format!("waiting for the file {name}"))),
        awaited => awaited.and_then(|(_, digest)| digest),
    };
    // Marks are stored, so their form must stay.
    let mark = fingerprint(&(entry, awaited, recipe.per_account.then_some(&layout.around.users), ()));
    let installation = Installation { scope, entry, catalogue, recipe, layout, lead, mark };
    hosts.retain(|member| {
        member.membership.software.get(&entry.name) != Some(&installation.mark)
            || installation.file_from(member).is_some_and(|name| !shared.is_own(name))
    });

    match (hosts.is_empty(), last_reported(scope, &entry.name)) {
        (true, last) => {
            let output = last.filter(|last| last.state == ApplicationState::Installed).map(|last| last.output.clone());
            Ok((ApplicationState::Installed, output.unwrap_or_default()))
        }
        (false, Some(last)) if finding(last).is_some() => {
            Ok((ApplicationState::Installed, installation.run_on_each(hosts, shared).await?))
        }
        // The next reconcile does the work, so that status says what is going on meanwhile.
        (false, _) => Ok((ApplicationState::Installing, String::new())),
    }
}

impl Installation<'_> {
    fn file_from(&self, member: &Member) -> Option<&String> {
        self.entry.share_file.as_ref().filter(|_| member.name() == self.lead)
    }

    /// Gives the first host's output.
    async fn run_on_each(&self, hosts: Vec<Member>, shared: &mut Shared) -> Result<String> {
        let (Scope { context, id, .. }, mut faults, mut first_output) = (self.scope, Report::default(), None);
        for (member, (output, content)) in on_each(hosts, &mut faults, |member| self.run(member)).await? {
            if let Some((name, content)) = self.file_from(&member).zip(content) {
                shared.add(context, id, name, content).await?;
            }
            member.mark_software(context, &self.entry.name, Some(&self.mark)).await?;
            first_output.get_or_insert(output);
        }
        Verdict::gravest(faults.findings)
            .map_or(Ok(first_output.unwrap_or_default()), |fault| Err(Error::Stopped(fault)))
    }

    /// Gives its output, and the file that this host is to share.
    async fn run(&self, member: Member) -> Result<(String, Option<Vec<u8>>)> {
        let (Self { scope, entry, catalogue, recipe, layout, .. }, context) = (self, &self.scope.context);
        // Marked first, so that one which fails halfway is uninstalled too if it is removed.
        if !member.membership.software.contains_key(&entry.name) {
            member.mark_software(context, &entry.name, Some(PENDING)).await?;
        }
        if matches!(recipe.sort(), Sort::Join) {
            return Ok((loans::offer(scope, &member, entry).await?, None));
        }
        let job = Job::new(catalogue, recipe, entry, &layout.around, &layout.place(&member)).map_err(internal)?;
        let (machine, depot) = (member.login(context).await?, &context.environment.depot);
        let supply = peers::supply(scope, &member.host);
        machine.provide(depot, &supply, &scope.tools()?, &recipe.binaries()).await.map_err(install_error)?;
        let output = machine.install(job).await.map_err(install_error)?;
        match self.file_from(&member) {
            Some(name) => Ok((output, Some(machine.read_shared(name).await.map_err(install_error)?))),
            None => Ok((output, None)),
        }
    }
}
