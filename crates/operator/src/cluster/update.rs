//! Planned restarts: upgrades, new certificates, a new Skerry and changed settings. They take one host at a time, the
//! control plane first, and go on only once that host has run a pod.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::Node;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use skerry_api::skerry::{Host, MaintenanceStatus};
use skerry_api::wording::count;
use skerry_provision::vanilla::Kit;
use skerry_reconcile::{Result, Verdict};

use super::api::ClusterApi;
use super::blueprint::{Blueprint, is_behind};
use super::etcd::Council;
use super::marks::{Applied, mark_applied};
use super::record::{Built, Update};
use super::roster::is_control_plane;
use super::{Pass, controllers, drain, nodes, probe, vanilla_error};
use crate::context::Context;

/// Restarts the services of a node that differ from what it is to have.
pub async fn restart(context: &Context, id: &str, host: &Host, blueprint: &Blueprint, kit: &Kit) -> Result<()> {
    let node = blueprint.member(host)?;
    let applied = blueprint.applied(host, &node, kit);
    let installation = blueprint.visit(context, host, id, node, kit).await?;
    installation.install_packages().await.map_err(vanilla_error)?;
    installation.equip(&blueprint.api_servers).await.map_err(vanilla_error)?;
    if is_control_plane(host) {
        installation.prepare_control_plane(None).await.map_err(vanilla_error)?;
        installation.start_control_plane().await.map_err(vanilla_error)?;
        ClusterApi::once_ready(context, host, &blueprint.built).await?;
        installation.start_controllers().await.map_err(vanilla_error)?;
    }
    installation.join().await.map_err(vanilla_error)?;
    mark_applied(context, host, &applied.to_string()).await
}

impl Pass<'_> {
    /// Comes before the pass needs an API server, since it may be that which a failed restart has left down.
    pub(super) async fn restart_for_update(&mut self, blueprint: &Blueprint) -> Result<()> {
        let update = blueprint.built.update.as_ref().filter(|update| !update.draining);
        let host = update.and_then(|update| self.member(&update.host));
        let host = host.filter(|host| host.is_reachable() && blueprint.is_outdated(host) && !self.is_arriving(host));
        let (context, id) = (self.context, self.id);
        let work = async move |host: Arc<Host>, ()| restart(context, id, &host, blueprint, &blueprint.kit).await;
        self.on_each(host.map(|host| (host, ())), work).await.map(drop)
    }

    pub(super) async fn advance_update(
        &mut self,
        api: &ClusterApi,
        blueprint: &Blueprint,
        nodes: &BTreeMap<String, Node>,
    ) -> Result<()> {
        let mut built = Built { founding: None, ..blueprint.built.clone() };
        match built.update.take() {
            Some(update) => built.update = self.follow(update, api, blueprint, nodes).await?,
            None => self.begin_next(&mut built, api, blueprint, nodes).await?,
        }
        if (&built.update, &built.upgrade_from) != (&blueprint.built.update, &blueprint.built.upgrade_from) {
            self.store(built).await?;
            self.look_again_in(Duration::ZERO);
            self.findings.push(Verdict::progressing("Updating", "moving on"));
        }
        Ok(())
    }

    /// Gives the update as it stands afterwards, unless it is over.
    async fn follow(
        &mut self,
        update: Update,
        api: &ClusterApi,
        blueprint: &Blueprint,
        nodes: &BTreeMap<String, Node>,
    ) -> Result<Option<Update>> {
        let Some((host, node)) = self.member(&update.host).zip(nodes.get(&update.host)) else { return Ok(None) };
        let waiting = if update.draining {
            match drain::evict(api, &drain::pods_to_move(api, node).await?, None).await? {
                Some(waiting) => waiting,
                None => return Ok(Some(Update { draining: false, ..update })),
            }
        } else {
            let services = Applied::of(&host).map(|applied| applied.services).unwrap_or_default();
            if !probe::has_passed(node, &services) || blueprint.is_outdated(&host) || nodes::trouble(node).is_some() {
                "no other host is touched until it has restarted and run a pod".into()
            } else if is_control_plane(&host) && !controllers::have_answered(api, &services).await? {
                "no other host is touched until the cluster's controllers are at work again".into()
            } else {
                return Ok(None);
            }
        };
        self.findings.push(Verdict::progressing("Updating", waiting).about(&update.host));
        self.look_again_in(drain::INTERVAL);
        Ok(Some(update))
    }

    async fn begin_next(
        &mut self,
        built: &mut Built,
        api: &ClusterApi,
        blueprint: &Blueprint,
        nodes: &BTreeMap<String, Node>,
    ) -> Result<()> {
        let mut outdated = Vec::from_iter(self.roster.members.iter().filter_map(|host| self.member(&host.name_any())));
        outdated.retain(|host| blueprint.is_outdated(host));
        if !outdated.iter().any(|host| is_behind(host, built)) {
            built.upgrade_from = None;
        }
        let asked = blueprint.kubernetes.version.to_string();
        let is_upgrade = asked != built.version;
        if !is_upgrade && outdated.is_empty() {
            return Ok(());
        }

        // Certificates in the last third of their life wait for no window.
        let deadline = outdated.iter().filter_map(|host| Applied::of(host)).map(|applied| applied.expiry).min();
        let deadline =
            deadline.and_then(|expiry| Timestamp::from_second(expiry - built.secrets.lifetime().as_secs() / 3).ok());
        let is_open =
            self.design.windows.is_none() || self.window().is_some_and(|window| window.start <= self.context.now());
        if !is_open && deadline.is_none_or(|deadline| deadline > self.context.now()) {
            let upgrade = (is_upgrade || built.upgrade_from.is_some()).then(|| format!("the upgrade to {asked}"));
            self.defer(upgrade, outdated.len(), deadline);
            return Ok(());
        }

        let (control_planes, workers): (Vec<_>, Vec<_>) = outdated.iter().partition(|host| is_control_plane(host));
        let mut next = control_planes.iter().find(|host| host.is_reachable());
        if next.is_some() || (is_upgrade && is_open) {
            let council = Council::gather(self, built.epoch).await;
            let (_, down) = council.health().await?;
            if !down.is_empty() {
                let message = format!("the control plane is not restarted while etcd is down on {}", down.join(", "));
                self.findings.push(Verdict::failing("WaitingForEtcd", message));
                next = None;
            } else if is_upgrade && is_open {
                self.take_snapshot(&council, built).await?;
                built.upgrade_from = Some(std::mem::replace(&mut built.version, asked));
                return Ok(());
            }
        }
        // Workers need not wait for a control-plane host that is down, unless they would overtake its version.
        let may_overtake = !control_planes.iter().any(|host| is_behind(host, built));
        let Some(host) = next.or(workers.iter().find(|host| host.is_reachable() && may_overtake)) else {
            return Ok(());
        };

        // A kubelet of another minor may not take over running pods. A lone node's have nowhere to go.
        let cordoned = is_behind(host, built) && self.roster.members.len() > 1;
        if let Some(node) = nodes.get(&host.name_any()).filter(|_| cordoned)
            && let Some(refusal) = drain::refusal(&drain::pods_to_move(api, node).await?, None)
        {
            self.findings.push(Verdict::progressing("Updating", refusal).about(host.name_any()));
            self.look_again_in(super::departures::HELD_INTERVAL);
            return Ok(());
        }
        built.update = Some(Update { host: host.name_any(), cordoned, draining: cordoned });
        Ok(())
    }

    fn defer(&mut self, upgrade: Option<String>, outdated: usize, deadline: Option<Timestamp>) {
        let opening = self.window().map(|window| window.start);
        let delays = [opening, deadline].into_iter().flatten().filter_map(|time| self.context.time_until(time));
        delays.min().into_iter().for_each(|delay| self.look_again_in(delay));
        let what = upgrade.clone().unwrap_or_else(|| format!("a restart on {}", count(outdated, "node")));
        let when = opening.map_or("a window, and none is to come; edit the recurrence".into(), |time| {
            format!("the window at {time}")
        });
        let verdict = if upgrade.is_some() { Verdict::progressing } else { Verdict::ready_but };
        self.findings.push(verdict("WaitingForWindow", format!("{what} waits for {when}")));
        self.deferred = Some(what);
    }

    fn window(&self) -> Option<Range<Timestamp>> {
        self.design.windows.as_ref()?.current_or_next(self.context.now())
    }

    pub(super) fn report_maintenance(&self) -> Option<MaintenanceStatus> {
        let window = self.window();
        self.design.windows.as_ref().map(|_| MaintenanceStatus {
            window_start: window.as_ref().map(|window| Time(window.start)),
            window_end: window.map(|window| Time(window.end)),
            waiting: self.deferred.clone(),
        })
    }

    /// A member as it is by now.
    pub(super) fn member(&self, name: &str) -> Option<Arc<Host>> {
        self.context.hosts.get(None, name).filter(|host| host.is_claimed_by(self.id) && host.release().is_none())
    }
}
