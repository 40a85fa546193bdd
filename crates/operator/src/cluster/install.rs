//! The steps that make a host a node, keep it one and take it out of etcd, through its cluster's distribution.

use std::sync::{Mutex, PoisonError};

use futures::FutureExt;
use futures::channel::oneshot;
use futures::future::Shared;
use kube::ResourceExt;
use skerry_api::skerry::{self, Installed, Membership, OsState, PENDING, Phase};
use skerry_fleet::plan::{Bootstrap, Role};
use skerry_provision::distribution::{Distribution, Origin, Session};
use skerry_provision::distribution_of;
use skerry_reconcile::{Error, Result, Verdict};

use super::observe::Inside;
use crate::failure::{UNREACHABLE, install_error, internal, step_error};
use crate::model::{Blueprint, Built, Member, Scope, peers};
use crate::remote::api::{ClusterApi, Server};
use crate::remote::nodes;
use crate::snapshots::SnapshotStore;
use crate::{addons, certificates, releases};

pub struct Installer<'a> {
    scope: &'a Scope,
    members: &'a [Member],
    inside: Option<&'a Inside>,
    distribution: &'static dyn Distribution,
    /// The cluster's API: at once if it has answered, or once the bootstrap node of this plan serves.
    api: Shared<oneshot::Receiver<ClusterApi>>,
    announcement: Mutex<Option<oneshot::Sender<ClusterApi>>>,
}

impl<'a> Installer<'a> {
    pub fn new(scope: &'a Scope, members: &'a [Member], inside: Option<&'a Inside>, bootstraps: bool) -> Self {
        let (announcement, api) = oneshot::channel();
        let announcement = match inside {
            Some(inside) => announcement.send(inside.api.clone()).ok().and(None),
            None => bootstraps.then_some(announcement),
        };
        let distribution = distribution_of(scope.design.distribution());
        Self { scope, members, inside, distribution, api: api.shared(), announcement: Mutex::new(announcement) }
    }

    /// Workers get their images meanwhile, and join as soon as this host's API server is ready.
    pub async fn bootstrap(&self, member: &Member, version: &str) -> Result<()> {
        let announcement = self.announcement.lock().unwrap_or_else(PoisonError::into_inner).take();
        let (Scope { context, id, .. }, built) = (self.scope, self.scope.built()?);
        let snapshot = built.bootstrap.as_ref().and_then(|bootstrap| bootstrap.snapshot.clone());
        let bootstrap = Some(Bootstrap { host: Some(member.name().into()), snapshot: snapshot.clone() });
        self.scope.store(Built { bootstrap, ..built.clone() }).await?;

        let session = self.session(member, version).await?;
        self.prepare_new(member, &session, true).await?;
        let start = async {
            let (origin, _copy) = match snapshot {
                Some(name) => SnapshotStore::of(context, id)
                    .open(name, built.epoch)
                    .await
                    .map(|(it, copy)| (Origin::Snapshot(it), Some(copy)))?,
                None => (Origin::Empty, None),
            };
            let adopted = self.distribution.init(&session, &origin).await.map_err(install_error)?;
            if let Some(secrets) = adopted {
                // Its installer has made it a node already. What it still lacks needs no restart.
                self.mark_joined(
                    member,
                    Installed { settings: String::new(), ..self.blueprint()?.installed(member, version)? },
                )
                .await?;
                return self.scope.store(Built { secrets, bootstrap: None, ..built.clone() }).await.map(|_| None);
            }
            let scope = self.scope.store(Built { bootstrap: None, ..built.clone() }).await?;
            let api = self.start_control_plane(member, &session).await?;
            // Kubelets back off for seconds if they start without their rights. The next reconcile reports a failure.
            let _ = addons::begin(&scope, &api).await;
            announcement.into_iter().for_each(|announcement| drop(announcement.send(api.clone())));
            // Users can submit workloads while the nodes start, unless their way to the API needs more than this host.
            if matches!(Server::of(&scope.design, &scope.members()), Some(Server::Host(it, _)) if it.name_any() == api.host)
            {
                let _ = certificates::publish(&scope, &api).await;
            }
            Ok(Some(api))
        };
        let Some(api) = self.while_preloading(&session, start).await? else { return Ok(()) };
        self.start_node(member, &session, &api).await
    }

    pub async fn preload(&self, member: &Member, version: &str) -> Result<()> {
        let session = self.session(member, version).await?;
        self.distribution.prepare(&session, false).await.map_err(install_error)?;
        self.distribution.preload(&session).await.map_err(install_error)
    }

    /// Returns false if the API server that it waited for has not come.
    pub async fn join(&self, member: &Member, version: &str, server: Option<&Member>) -> Result<bool> {
        let context = &self.scope.context;
        if self.scope.design.role(member) == Role::Plain {
            member.login(context).await?;
            let set_up = |membership: &mut Membership| {
                membership.is_plain = true;
                membership.enter(Phase::Active, context.now());
            };
            return member.advance(context, set_up).await.map(|()| true);
        }
        let session = self.session(member, version).await?;
        let is_reinstalled = self.prepare_new(member, &session, false).await?;
        if let Some(inside) = self.inside.filter(|inside| is_reinstalled && inside.nodes.contains_key(member.name())) {
            if let Some(server) = server {
                self.leave(member, server).await?;
            }
            nodes::delete(&inside.api, member.name()).await?;
        }
        let start = async {
            if !member.is_control_plane() {
                return Ok(self.api.clone().await.ok());
            }
            if let Some(server) = server {
                let server = self.session(server, version).await?;
                self.distribution.add_member(&session, &server).await.map_err(install_error)?;
            }
            self.start_control_plane(member, &session).await.map(Some)
        };
        let Some(api) = self.while_preloading(&session, start).await? else { return Ok(false) };
        self.start_node(member, &session, &api).await.map(|()| true)
    }

    /// A machine that is to become a node gets its kernel's arguments and its updates first, while it has no pods.
    async fn prepare_new(&self, member: &Member, session: &Session, is_first: bool) -> Result<bool> {
        let (Scope { context, cluster, design, .. }, blueprint) = (self.scope, self.blueprint()?);
        if design.distribution() == skerry::Distribution::Vanilla {
            releases::require_fit([member], &session.kit.release)?;
        }
        let is_remembered = self.distribution.prepare(session, is_first).await.map_err(install_error)?;
        let spec = blueprint.os(cluster, member);
        let mut state = OsState { reboots: spec.reboots.clone(), ..member.membership.os.clone() };
        if member.membership.installed.is_none() && spec.work(&state, context.now()).is_some() {
            member.update(context, |membership| membership.os.is_pending = true).await?;
            let updated = session.host.update_os(&session.node, &spec, &state, context.now()).await;
            let waiting = || Error::Stopped(Verdict::progressing("Rebooting", "it reboots before it joins"));
            state = updated.map_err(step_error)?.ok_or_else(waiting)?;
        }
        if member.membership.installed.is_none() && state != member.membership.os {
            member.update(context, |membership| membership.os = state.clone()).await?;
        }
        Ok(is_remembered)
    }

    /// Returns false while the host reboots.
    pub async fn update_os(&self, member: &Member) -> Result<bool> {
        let (Scope { context, cluster, .. }, state) = (self.scope, &member.membership.os);
        let (spec, is_rebooting) = (self.blueprint()?.os(cluster, member), member.membership.phase == Phase::Rebooting);
        let work = async {
            let host = member.login(context).await?;
            if !state.is_pending {
                member.update(context, |membership| membership.os.is_pending = true).await?;
            }
            host.update_os(&self.blueprint()?.node(member)?, &spec, state, context.now()).await.map_err(step_error)
        };
        match work.await {
            Ok(Some(state)) => member.update(context, |membership| membership.os = state.clone()).await.map(|()| true),
            Ok(None) if is_rebooting => Ok(false),
            Ok(None) => member.advance(context, |it| it.enter(Phase::Rebooting, context.now())).await.map(|()| false),
            Err(Error::Stopped(verdict)) if is_rebooting && verdict.reason == UNREACHABLE => Ok(false),
            Err(error) => Err(error),
        }
    }

    pub async fn restart(&self, member: &Member, version: &str) -> Result<()> {
        let session = self.session(member, version).await?;
        // If this fails halfway and the edit is then undone, the node is still due for a restart.
        let mark =
            |it: &mut Membership| it.installed.iter_mut().for_each(|installed| installed.revision = PENDING.into());
        if member.membership.installed.as_ref().is_some_and(|installed| installed.revision != PENDING) {
            member.update(&self.scope.context, mark).await?;
        }
        self.distribution.prepare(&session, false).await.map_err(install_error)?;
        self.distribution.preload(&session).await.map_err(install_error)?;
        if member.is_control_plane() {
            self.start_control_plane(member, &session).await?;
        }
        self.distribution.join(&session, None).await.map_err(install_error)?;
        let installed = self.blueprint()?.installed(member, version)?;
        member.update(&self.scope.context, |membership| membership.installed = Some(installed.clone())).await
    }

    pub async fn refresh(&self, member: &Member) -> Result<()> {
        let version = &self.scope.built()?.version;
        self.distribution.refresh(&self.session(member, version).await?).await.map_err(install_error)?;
        let wanted = self.blueprint()?.installed(member, version)?;
        member
            .update(&self.scope.context, |it| it.installed.iter_mut().for_each(|installed| installed.refresh(&wanted)))
            .await
    }

    pub async fn leave(&self, member: &Member, server: &Member) -> Result<()> {
        let version = &self.scope.built()?.version;
        let session = if member.host.is_reachable() { self.session(member, version).await.ok() } else { None };
        let (node, server) = (self.blueprint()?.node(member)?, self.session(server, version).await?);
        self.distribution.leave(&node, session.as_ref(), &server).await.map_err(install_error)
    }

    fn blueprint(&self) -> Result<Blueprint<'a>> {
        let blueprint = Blueprint::new(&self.scope.design, self.scope.built.as_deref(), self.members);
        blueprint.ok_or_else(|| internal("the cluster has no Kubernetes"))
    }

    async fn session(&self, member: &Member, version: &str) -> Result<Session> {
        let (context, blueprint) = (&self.scope.context, self.blueprint()?);
        Ok(Session {
            node: blueprint.node(member)?,
            kit: self.scope.kit(version).await?,
            supply: peers::supply(self.scope, &member.host),
            host: member.login(context).await?,
            secrets: self.scope.built()?.secrets.clone(),
            api_servers: blueprint.api_servers,
            mirror: context.catalogue().mirror().clone(),
        })
    }

    /// Neither is cut short if the other fails.
    async fn while_preloading<T>(&self, session: &Session, work: impl Future<Output = Result<T>> + Send) -> Result<T> {
        let (preloaded, output) = tokio::join!(self.distribution.preload(session), work.boxed());
        preloaded.map_err(install_error).and(output)
    }

    async fn start_control_plane(&self, member: &Member, session: &Session) -> Result<ClusterApi> {
        self.distribution.start_control_plane(session).await.map_err(install_error)?;
        let api = ClusterApi::once_ready(&self.scope.context, &member.host, self.scope.built()?).await?;
        self.distribution.start_controllers(session).await.map_err(install_error).map(|()| api)
    }

    async fn start_node(&self, member: &Member, session: &Session, api: &ClusterApi) -> Result<()> {
        let (design, version) = (&self.scope.design, session.kit.version().to_string());
        let mut server = None;
        // Under the other distributions, a Node that is there before its kubelet would miss what that registers it with.
        if design.distribution() == skerry::Distribution::Vanilla {
            nodes::register(api, member, self.scope).await?;
        } else if let Some(host) =
            self.members.iter().find(|host| host.name() == api.host && !member.is_control_plane())
        {
            server = Some(self.session(host, &version).await?);
        }
        self.distribution.join(session, server.as_ref()).await.map_err(install_error)?;
        self.mark_joined(member, self.blueprint()?.installed(member, &version)?).await
    }

    async fn mark_joined(&self, member: &Member, installed: Installed) -> Result<()> {
        let context = &self.scope.context;
        let join = |membership: &mut Membership| {
            membership.installed = Some(installed.clone());
            membership.enter(Phase::Joining, context.now());
        };
        member.advance(context, join).await
    }
}
