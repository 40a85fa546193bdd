//! The one way out of a cluster. A host that is marked to leave serves on for as long as volumes hold it. Then it is
//! cordoned and drained, its Node is removed, and it is handed back to be cleaned.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use k8s_openapi::api::core::v1::Node;
use kube::ResourceExt;
use serde_json::json;
use skerry_api::keys::{self, annotation};
use skerry_api::skerry::{Cluster, Host, Release};
use skerry_reconcile::{Error, Result, Verdict};

use super::api::ClusterApi;
use super::marks::{Applied, hand_back};
use super::volumes::{self, LocalVolume};
use super::{Pass, drain, guests, nodes};

/// The reason of a Host or a Cluster that would go, but for the data that it holds.
pub const HOLDS_VOLUMES: &str = "HoldsVolumes";
/// No watch shows that a claim has been deleted inside a cluster.
pub const HELD_INTERVAL: Duration = Duration::from_secs(10);

/// The volumes that keep a host from leaving. Repair is not held, since it sets them aside.
pub fn held_volumes<'h>(cluster: &Cluster, host: &'h Host) -> Option<&'h str> {
    host.volumes()
        .filter(|_| !(keys::may_erase_volumes(cluster) || keys::may_erase_volumes(host) || host.is_under_repair()))
}

/// Where a host stands that is to leave, if volumes hold it.
pub fn hold(cluster: &Cluster, host: &Host) -> Option<Verdict> {
    let message = format!(
        "it stays, since leaving would erase the volumes {}; delete those, or annotate the Host or its cluster {}=true",
        held_volumes(cluster, host)?,
        annotation::ERASE_VOLUMES
    );
    Some(Verdict::stalled(HOLDS_VOLUMES, message))
}

impl Pass<'_> {
    /// Lets those hosts begin to leave that need no look at the cluster's volumes first, since they serve none.
    pub(super) async fn begin_idle_departures(&self) -> Result<()> {
        let mut hosts = self.context.hosts_of(self.id);
        hosts.retain(|host| {
            (Applied::of(host).is_none() || !host.is_reachable()) && guests::borrower(self.context, host).is_none()
        });
        self.begin_departures(&hosts).await
    }

    /// Notes on each node's Host which volumes are there, and by that begins its departure or holds it back.
    pub(super) async fn observe_volumes(&self, api: &ClusterApi) -> Result<Vec<LocalVolume>> {
        guests::accept(self.context, self.cluster, self.id).await?;
        let found = volumes::list(api, &self.nodes_hosts()).await?;
        volumes::record(self.context, &self.nodes_hosts(), &found).await?;
        self.begin_departures(&self.nodes_hosts()).await.map(|()| found)
    }

    /// The cluster's own hosts and its guests, as they are by now.
    pub(super) fn nodes_hosts(&self) -> Vec<Arc<Host>> {
        let mut hosts = self.context.hosts_of(self.id);
        hosts.retain(|host| host.is_touched() && !host.is_plain() && host.release() < Some(Release::Wipe));
        hosts.extend(guests::serving(self.context, self.cluster));
        hosts
    }

    async fn begin_departures(&self, hosts: &[Arc<Host>]) -> Result<()> {
        let mut outcome = Ok(());
        for host in hosts.iter().filter(|host| host.is_leaving() && host.release() < Some(Release::Wipe)) {
            let stage = held_volumes(self.cluster, host).is_none().then_some(Release::Drain);
            if stage != host.release() {
                let marks = json!({annotation::LEAVING: "true", annotation::RELEASE: stage.map(Release::as_str)});
                self.context.hosts.patch(host, json!({"metadata": {"annotations": marks}})).await?;
                outcome = Err(Error::Conflict);
            }
        }
        outcome
    }

    /// Says which hosts are to leave, and have not begun to.
    pub(super) fn report_held(&mut self) {
        for host in self.context.hosts_of(self.id).iter().filter(|host| host.is_leaving() && host.release().is_none()) {
            let waiting = || Verdict::progressing("Draining", "it is about to be drained");
            self.findings.push(hold(self.cluster, host).unwrap_or_else(waiting).about(host.name_any()));
            self.look_again_in(HELD_INTERVAL);
        }
    }

    pub(super) async fn drain(
        &mut self,
        api: &ClusterApi,
        nodes: &BTreeMap<String, Node>,
        volumes: &[LocalVolume],
    ) -> Result<()> {
        let own = self.roster.leaving.iter().filter(|host| !self.roster.is_in_etcd(host) && !host.is_plain());
        let own = Vec::from_iter(own.cloned());
        for host in own.into_iter().chain(self.departing_guests()) {
            if let Some(node) = nodes.get(&host.name_any()) {
                nodes::keep_cordoned(api, node).await?;
                if self.is_in_grace(api, &host, node).await? || !self.empty(api, &host, node, volumes).await? {
                    continue;
                }
                drain::remove(api, &host.name_any()).await?;
            }
            if host.release().is_some() {
                hand_back(self.context, &host).await?;
            } else {
                self.context.hosts.annotate(&host, annotation::LENT_TO, None).await?;
            }
        }
        Ok(())
    }

    /// Those that leave their own Cluster, and those that it no longer offers.
    fn departing_guests(&mut self) -> Vec<Arc<Host>> {
        let mut departing = Vec::new();
        for host in guests::serving(self.context, self.cluster) {
            if host.release().is_none() && guests::is_offered(self.context, &host, self.cluster) {
                continue;
            }
            match hold(self.cluster, &host) {
                Some(held) => self.findings.push(held.about(host.name_any())),
                None => departing.push(host),
            }
        }
        departing
    }

    /// Takes the drain of a leaving node one step further, and says whether it is over.
    pub(super) async fn empty(
        &mut self,
        api: &ClusterApi,
        host: &Host,
        node: &Node,
        volumes: &[LocalVolume],
    ) -> Result<bool> {
        let pods = drain::pods_to_move(api, node).await?;
        let waiting = drain::evict(api, &pods, self.grace(host).map(|grace| grace.pods).as_ref()).await?;
        // An evicted pod can start elsewhere only on a new volume, and a disruption budget may be waiting for that.
        let is_in_use = |volume: &LocalVolume| pods.iter().any(|pod| volume.is_used_by(pod));
        for volume in volumes.iter().filter(|volume| volume.node == host.name_any() && !is_in_use(volume)) {
            volume.discard(api).await?;
        }
        let Some(waiting) = waiting else { return Ok(true) };
        self.findings.push(Verdict::progressing("Draining", waiting).about(host.name_any()));
        self.look_again_in(drain::INTERVAL);
        Ok(false)
    }
}
