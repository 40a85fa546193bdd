//! Installs a cluster's fabric and applications in order, and uninstalls those that are no longer listed.

mod entry;
pub(super) mod layout;

use std::sync::Arc;
use std::time::Duration;

use layout::Layout;
use skerry_api::skerry::{Application, ApplicationState, ApplicationStatus, Cluster, Host, Scope};
use skerry_reconcile::{Error, Result, State, Verdict};

use super::files::Shared;
use super::marks::{mark_software, piece};
use super::{Pass, claim, guests, vanilla_error};

/// How soon a recipe that is waiting for something runs again.
const RETRY: Duration = Duration::from_secs(3);

impl Pass<'_> {
    pub(super) async fn converge_fabric(&mut self) -> Result<bool> {
        let Some(fabric) = &self.cluster.spec.network.fabric else { return Ok(true) };
        let layout = Layout::new(self.cluster, self.design, &self.roster);
        self.converge_application(&fabric.as_application(), &layout, &mut Shared::default()).await
    }

    pub(super) async fn converge_applications(&mut self) -> Result<()> {
        let (cluster, layout) = (self.cluster, Layout::new(self.cluster, self.design, &self.roster));
        let mut shared = Shared::gather(self.context, cluster, self.id).await?;
        self.uninstall_unlisted(&layout).await?;
        for entry in &cluster.spec.applications {
            if !(self.deliver(&shared).await? && self.converge_application(entry, &layout, &mut shared).await?) {
                return Ok(());
            }
        }
        self.deliver(&shared).await.map(drop)
    }

    /// Returns whether every host has the files.
    async fn deliver(&mut self, shared: &Shared) -> Result<bool> {
        let (context, id) = (self.context, self.id);
        let Some(wanted) = &shared.fingerprint() else { return Ok(true) };
        let mut due = self.installed();
        due.retain(|host| host.software().get(piece::FILES) != Some(wanted));
        let done = self.on_each(due.iter().map(|host| (host.clone(), ())), async move |host, ()| {
            claim(context, &host, id).await?.receive_shared(shared.files()).await.map_err(vanilla_error)?;
            mark_software(context, &host, piece::FILES, Some(wanted)).await
        });
        Ok(done.await?.len() == due.len())
    }

    async fn uninstall_unlisted(&mut self, layout: &Layout<'_>) -> Result<()> {
        let (context, id, catalogue) = (self.context, self.id, self.catalogue.clone());
        let is_unwanted =
            |host: &Host, name: &str| match self.cluster.spec.applications.iter().find(|entry| entry.name == name) {
                None => piece::is_application(name),
                // What acts on the whole cluster must stay when another host becomes the first.
                Some(entry) if entry.skip || entry.scope == Scope::Cluster => false,
                Some(entry) => catalogue
                    .get(entry.recipe())
                    .is_ok_and(|recipe| !recipe.sort().is_cluster_wide() && !layout.is_in_scope(host, entry, recipe)),
            };
        let due = self.installed().into_iter().filter_map(|host| {
            let names = Vec::from_iter(host.software().into_keys().filter(|name| is_unwanted(&host, name)));
            // A remote node that is no longer offered is drained first.
            let is_leaving = |borrower: Arc<Cluster>| !guests::is_offered(context, &host, &borrower);
            (!names.is_empty() && !guests::borrower(context, &host).is_some_and(is_leaving)).then_some((host, names))
        });
        self.on_each(Vec::from_iter(due), async move |host, names: Vec<String>| {
            let machine = claim(context, &host, id).await?;
            for name in names {
                machine.uninstall(&name).await.map_err(vanilla_error)?;
                mark_software(context, &host, &name, None).await?;
            }
            Ok(())
        })
        .await
        .map(drop)
    }

    /// Returns whether the next application may go ahead.
    async fn converge_application(
        &mut self,
        entry: &Application,
        layout: &Layout<'_>,
        shared: &mut Shared,
    ) -> Result<bool> {
        let name = &entry.name;
        let (state, output) = match self.advance(entry, layout, shared).await.map_err(Error::into_verdict) {
            Ok(progress) => progress,
            Err(verdict) => match verdict? {
                verdict if verdict.state == State::Progressing => {
                    self.look_again_in(RETRY);
                    (ApplicationState::Waiting, verdict.message)
                }
                verdict => (ApplicationState::Failed, verdict.message),
            },
        };
        self.findings.extend(match state {
            ApplicationState::Installing => {
                Some(Verdict::progressing("InstallingApplications", format!("installing {name}")))
            }
            ApplicationState::Waiting => Some(Verdict::progressing("ApplicationWaiting", &output).about(name)),
            ApplicationState::Failed => Some(Verdict::failing("ApplicationFailed", &output)),
            _ => None,
        });
        self.applications.push(ApplicationStatus { name: name.clone(), state, output });
        Ok(matches!(state, ApplicationState::Installed | ApplicationState::Skipped))
    }

    /// Only for showing. What is installed is known from the Hosts.
    fn last_reported(&self, name: &str) -> Option<ApplicationStatus> {
        self.cluster.status.as_ref()?.applications.iter().find(|status| status.name == name).cloned()
    }

    /// For status. An application that this pass did not reach stays as it was, if that was installed.
    pub(super) fn report_applications(&self) -> Vec<ApplicationStatus> {
        let report = |entry: Application| {
            let reached = self.applications.iter().find(|status| status.name == entry.name).cloned();
            let last = self.last_reported(&entry.name).filter(|last| last.state == ApplicationState::Installed);
            let pending =
                ApplicationStatus { name: entry.name, state: ApplicationState::Pending, output: String::new() };
            reached.or(last).unwrap_or(pending)
        };
        self.cluster.spec.all_applications().into_iter().map(report).collect()
    }
}
