//! Sets up the hosts that are to become nodes, and the control plane that they join.

use std::sync::Arc;

use futures::FutureExt;
use skerry_api::condition::{Conditioned, Phase};
use skerry_api::skerry::Host;
use skerry_provision::vanilla::{Addons, Installation, Origin};
use skerry_reconcile::Result;

use super::api::ClusterApi;
use super::blueprint::{Blueprint, addresses};
use super::marks::{Applied, mark_applied};
use super::record::Built;
use super::roster::is_control_plane;
use super::{Pass, nodes, on_each, vanilla_error};

/// A host that has its packages, and has yet to join.
pub type Arrival<'a> = (Arc<Host>, Arc<Installation<'a>>);

/// A control plane that serves.
#[derive(Clone)]
pub struct Serving<'a> {
    pub api: ClusterApi,
    /// The arrivals that may join it: all but those that etcd has yet to take.
    admitted: Vec<Arrival<'a>>,
    pub unfinished_addons: Option<Addons>,
}

impl Pass<'_> {
    /// A host whose certificates have expired, or name addresses that it no longer has, serves nobody. So it is set up
    /// like a new one, without waiting its turn.
    pub(super) fn is_arriving(&self, host: &Host) -> bool {
        // After an edit, what is known of its addresses may be out of date.
        let is_surveyed = host.standing().phase != Phase::Pending;
        let has_moved = |known: &str| is_surveyed && !known.is_empty() && known != addresses(host);
        Applied::of(host)
            .is_none_or(|applied| applied.expiry <= self.context.now().as_second() || has_moved(&applied.addresses))
    }

    pub(super) async fn visit_arrivals<'b>(&mut self, blueprint: &'b Blueprint) -> Result<Vec<Arrival<'b>>> {
        let (context, id) = (self.context, self.id);
        let due = self.roster.members.iter().filter(|host| host.is_reachable() && self.is_arriving(host));
        self.on_each(Vec::from_iter(due.map(|host| (host.clone(), ()))), move |host, ()| async move {
            let installation =
                blueprint.visit(context, &host, id, blueprint.member(&host)?, blueprint.kit_out_of_turn(&host)).await?;
            installation.install_packages().await.map_err(vanilla_error)?;
            Ok(Arc::new(installation))
        })
        .await
    }

    /// Starts the control plane while the arrivals are equipped. Each joins once both are done, and waits for no other.
    /// Gives nothing if no API server can be running.
    pub(super) async fn start_and_join<'b>(
        &mut self,
        blueprint: &Blueprint,
        arrivals: Vec<Arrival<'b>>,
    ) -> Result<Option<Serving<'b>>> {
        let (context, design) = (self.context, self.design);
        let (serving, joined) = {
            let serving = &self.start_control_plane(blueprint, arrivals.clone()).boxed().shared();
            let join = |host: Arc<Host>, installation: Arc<Installation<'b>>| async move {
                installation.equip(&blueprint.api_servers).await.map_err(vanilla_error)?;
                let Ok(Some(Serving { api, admitted, .. })) = serving.clone().await else { return Ok(()) };
                if admitted.iter().all(|(other, _)| other.metadata.name != host.metadata.name) {
                    return Ok(());
                }
                nodes::register(&api, &host, design).await?;
                installation.join().await.map_err(vanilla_error)?;
                let applied = blueprint.applied(&host, &blueprint.member(&host)?, blueprint.kit_out_of_turn(&host));
                mark_applied(context, &host, &applied.to_string()).await
            };
            tokio::join!(serving.clone(), on_each(arrivals, join))
        };
        self.findings.extend(joined?.1);
        serving
    }

    async fn start_control_plane<'b>(
        &mut self,
        blueprint: &Blueprint,
        arrivals: Vec<Arrival<'b>>,
    ) -> Result<Option<Serving<'b>>> {
        let (context, built) = (self.context, &blueprint.built);
        let mut admitted = self.prepare_control_plane(built, arrivals).await?;
        if let Some(founding) = &built.founding {
            if admitted.iter().all(|(host, _)| host.metadata.name != founding.host) {
                return Ok(None);
            }
            self.store(Built { founding: None, ..built.clone() }).await?;
        }
        self.converge_etcd(blueprint, &mut admitted).await?;
        self.restart_for_update(blueprint).await?;

        let mut api = None;
        for (host, installation) in Vec::from_iter(admitted.iter().filter(|(host, _)| is_control_plane(host))) {
            api = Some(ClusterApi::once_ready(context, host, built).await?);
            installation.start_controllers().await.map_err(vanilla_error)?;
        }
        let running = Vec::from_iter(self.roster.control_planes().filter(|host| Applied::of(host).is_some()).cloned());
        let api = match api {
            Some(api) => api,
            None if running.is_empty() => return Ok(None),
            None => ClusterApi::any_ready(context, &running, built).await?,
        };
        let unfinished_addons = self.begin_addons(&api, blueprint).await;
        let unfinished_addons = self.tolerate(unfinished_addons)?.flatten();
        let admitted_admins = self.admit_admins(&api, built).await;
        self.tolerate(admitted_admins)?;
        Ok(Some(Serving { api, admitted, unfinished_addons }))
    }

    /// The founder, if there is one, also starts etcd and the first API server.
    async fn prepare_control_plane<'b>(
        &mut self,
        built: &Built,
        arrivals: Vec<Arrival<'b>>,
    ) -> Result<Vec<Arrival<'b>>> {
        let founding = built.founding.as_ref();
        let restored = match founding.and_then(|founding| founding.snapshot.clone()).filter(|_| !arrivals.is_empty()) {
            Some(name) => Some(self.snapshots().open(name, built.epoch).await?),
            None => None,
        };
        let origin = &restored.as_ref().map_or(Origin::Empty, |(snapshot, _file)| Origin::Snapshot(snapshot.clone()));
        self.on_each(arrivals, move |host, installation: Arc<Installation<'b>>| async move {
            let origin = founding.filter(|founding| founding.host == host.metadata.name).map(|_| origin);
            installation.prepare_control_plane(origin).await.map_err(vanilla_error)?;
            if origin.is_some() {
                installation.start_control_plane().await.map_err(vanilla_error)?;
            }
            Ok(installation)
        })
        .await
    }
}
