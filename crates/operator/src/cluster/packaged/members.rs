//! Founds the cluster, and lets hosts join and masters leave, by the changes that [`succession`] allows.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::join_all;
use k8s_openapi::api::core::v1::Node;
use kube::{Api, ResourceExt};
use skerry_api::skerry::Host;
use skerry_fleet::succession::{self, Change, Master, Standing};
use skerry_provision::packaged::Visit;
use skerry_reconcile::{Error, Result, Verdict};

use super::Crew;
use crate::cluster::api::ClusterApi;
use crate::cluster::blueprint::node_address;
use crate::cluster::marks::{Applied, PENDING, hand_back, mark_applied};
use crate::cluster::roster::is_control_plane;
use crate::cluster::volumes::LocalVolume;
use crate::cluster::{Built, Pass, drain, internal, vanilla_error};

/// Enough to replace five masters.
const MAX_CHANGES: usize = 10;

/// A host that has its programs, and has yet to join.
pub(super) struct Newcomer<'a> {
    host: Arc<Host>,
    visit: Visit<'a>,
    /// Whether an earlier pass began to start it.
    is_launched: bool,
}

/// The control-plane hosts at one moment.
struct Roll {
    hosts: Vec<Arc<Host>>,
    masters: Vec<Master>,
}

impl Roll {
    /// A master that serves; if possible, one that stays.
    async fn sponsor<'c>(&self, crew: &'c Crew<'_>) -> Result<Visit<'c>> {
        let serving = self.hosts.iter().zip(&self.masters).filter(|(_, master)| master.standing == Standing::Serving);
        let (host, _) =
            serving.min_by_key(|(host, master)| (master.is_leaving, !host.is_reachable())).ok_or(Error::Conflict)?;
        crew.visit(host).await
    }
}

impl Pass<'_> {
    pub(super) async fn prepare_newcomers<'c>(&mut self, crew: &'c Crew<'_>) -> Result<Vec<Newcomer<'c>>> {
        let founder = crew.blueprint.built.founding.as_ref().and_then(|founding| founding.host.as_ref());
        let due = self.roster.members.iter().map(|host| (host.clone(), host.metadata.name.as_ref() == founder));
        let due = due.filter(|(host, is_founder)| host.is_reachable() && (*is_founder || Applied::of(host).is_none()));
        let prepared = self.on_each(Vec::from_iter(due), move |host, is_founder| async move {
            let visit = crew.visit(&host).await?;
            let is_launched = visit.download(is_founder).await.map_err(vanilla_error)?;
            Ok(Newcomer { host, visit, is_launched })
        });
        Ok(prepared.await?.into_iter().map(|(_, newcomer)| newcomer).collect())
    }

    /// Starts the first master if none has run, and takes over its authorities. `None` if it cannot be started yet.
    pub(super) async fn found(
        &self,
        built: Built,
        crew: &Crew<'_>,
        newcomers: &mut Vec<Newcomer<'_>>,
    ) -> Result<Option<Built>> {
        let Some(founding) = &built.founding else { return Ok(Some(built)) };
        let founder = newcomers.iter().position(|newcomer| newcomer.host.metadata.name == founding.host);
        let Some(Newcomer { host, visit, .. }) = founder.map(|at| newcomers.remove(at)) else { return Ok(None) };
        let (clients, servers) = visit.found().await.map_err(|error| about(&host, vanilla_error(error)))?;
        let secrets = built.secrets.adopting(clients, servers).map_err(internal)?;
        crew.mark_joined(&host, &visit.node).await?;
        self.store(Built { secrets, founding: None, ..built }).await.map(Some)
    }

    pub(super) async fn converge_members(
        &mut self,
        crew: &Crew<'_>,
        built: &Built,
        mut newcomers: Vec<Newcomer<'_>>,
    ) -> Result<()> {
        if newcomers.is_empty() && !self.roster.leaving.iter().any(|host| is_control_plane(host)) {
            return Ok(());
        }
        let api = self.connect(built).await?;
        let mut roll = self.call_roll(built, &newcomers).await;
        for Newcomer { host, .. } in newcomers.iter().filter(|newcomer| !newcomer.is_launched) {
            // A machine that was reinstalled is still on the cluster's books, where it would stand in its own way.
            let nodes = Api::<Node>::all(api.client());
            if nodes.get_opt(&host.name_any()).await.map_err(|error| api.error(error))?.is_some() {
                dismiss(crew, &api, &roll, host).await?;
            }
        }
        for _ in 0..MAX_CHANGES {
            match succession::next_change(&roll.masters) {
                Change::Admit(at) => {
                    let newcomer =
                        newcomers.extract_if(.., |newcomer| newcomer.host.name_any() == roll.masters[at].name);
                    self.admit(crew, &roll, newcomer.collect(), true).await?;
                    // It may be halfway into the datastore, so no other may follow.
                    if !self.joined().members.iter().any(|host| host.name_any() == roll.masters[at].name) {
                        break;
                    }
                }
                Change::Dismiss(at) if roll.masters[at].standing != Standing::Serving => {
                    self.see_off(crew, &api, &roll, &roll.hosts[at]).await?;
                }
                Change::Wait(why) => {
                    self.findings.push(Verdict::progressing("WaitingForMasters", why));
                    break;
                }
                // One that serves goes only after its pods, at the end of the pass.
                Change::Dismiss(_) | Change::Done => break,
            }
            roll = self.call_roll(built, &newcomers).await;
        }
        newcomers.retain(|newcomer| !is_control_plane(&newcomer.host));
        self.admit(crew, &roll, newcomers, false).await
    }

    /// Empties the next master that is to leave, and then dismisses it.
    pub(super) async fn retire_master(
        &mut self,
        crew: &Crew<'_>,
        built: &Built,
        nodes: &BTreeMap<String, Node>,
        volumes: &[LocalVolume],
    ) -> Result<()> {
        if !self.roster.leaving.iter().any(|host| is_control_plane(host)) {
            return Ok(());
        }
        let roll = self.call_roll(built, &[]).await;
        let Change::Dismiss(at) = succession::next_change(&roll.masters) else { return Ok(()) };
        let (api, name) = (self.connect(built).await?, &roll.masters[at].name);
        if let Some(node) = nodes.get(name)
            && !self.empty(&api, &roll.hosts[at], node, volumes).await?
        {
            return Ok(());
        }
        self.see_off(crew, &api, &roll, &roll.hosts[at]).await?;
        self.findings.push(Verdict::progressing("Draining", "it has left the datastore").about(name));
        self.look_again_in(Duration::ZERO);
        Ok(())
    }

    async fn call_roll(&self, built: &Built, newcomers: &[Newcomer<'_>]) -> Roll {
        let all = crate::cluster::Roster::new(self.context.hosts_of(self.id), self.design);
        let hosts = Vec::from_iter(all.members.into_iter().chain(all.leaving).filter(|host| is_control_plane(host)));
        let examine = |host: Arc<Host>| async move {
            let name = host.name_any();
            let standing = match Applied::of(&host) {
                None if newcomers.iter().any(|newcomer| newcomer.host.name_any() == name) => Standing::Prepared,
                None => Standing::Outside,
                Some(_) => match ClusterApi::any_ready(self.context, std::slice::from_ref(&host), built).await {
                    Ok(_) => Standing::Serving,
                    Err(_) => Standing::Down,
                },
            };
            Master { name, is_leaving: host.release().is_some(), standing }
        };
        Roll { masters: join_all(Vec::from_iter(hosts.iter().cloned().map(examine))).await, hosts }
    }

    async fn admit(&mut self, crew: &Crew<'_>, roll: &Roll, newcomers: Vec<Newcomer<'_>>, masters: bool) -> Result<()> {
        if newcomers.is_empty() {
            return Ok(());
        }
        let invitation = &roll.sponsor(crew).await?.invite(masters).await.map_err(vanilla_error)?;
        let visits = Vec::from_iter(newcomers.into_iter().map(|newcomer| (newcomer.host, newcomer.visit)));
        self.on_each(visits, async move |host, visit: Visit| {
            visit.join(invitation).await.map_err(vanilla_error)?;
            crew.mark_joined(&host, &visit.node).await
        })
        .await
        .map(drop)
    }

    async fn see_off(&self, crew: &Crew<'_>, api: &ClusterApi, roll: &Roll, host: &Host) -> Result<()> {
        if host.is_reachable() {
            crew.visit(host).await?.depart().await.map_err(|error| about(host, vanilla_error(error)))?;
        }
        // Should its drain be called off, it joins again as a newcomer.
        mark_applied(self.context, host, PENDING).await?;
        dismiss(crew, api, roll, host).await?;
        hand_back(self.context, host).await
    }
}

/// Strikes a host from the datastore's members, if it is a master, and from the Nodes.
async fn dismiss(crew: &Crew<'_>, api: &ClusterApi, roll: &Roll, host: &Host) -> Result<()> {
    let name = host.name_any();
    if is_control_plane(host) {
        roll.sponsor(crew).await?.dismiss(&name, node_address(host)?).await.map_err(vanilla_error)?;
    }
    drain::remove(api, &name).await
}

fn about(host: &Host, error: Error) -> Error {
    error.into_verdict().map_or_else(|error| error, |verdict| Error::Stopped(verdict.about(host.name_any())))
}
