//! What the management controllers share.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Secret};
use kube::runtime::watcher;
use kube::{Api, Client, ResourceExt};
use skerry_api::keys::{self, CATALOGUE_CONFIG_MAP, SYSTEM_NAMESPACE, label};
use skerry_api::mlsysops::MLSysOpsDatacenter;
use skerry_api::skerry::{AttachedCluster, ClaimRef, Cluster, Host, OsImage};
use skerry_api::swn::ComputeResource;
use skerry_fleet::allocation::{Group, Placement};
use skerry_provision::catalogue::Catalogue;
use skerry_provision::transport::Transport;
use skerry_provision::vanilla::Depot;
use skerry_provision::vm::ImageStore;
use skerry_reconcile::{Cache, Index, Queue, State, Verdict};
use tokio::sync::watch;

use crate::settings::Settings;
use crate::sites::Register;
use crate::tasks::Tasks;

const LONGEST_BEAT: Duration = Duration::from_secs(6);

pub type Clock = Box<dyn Fn() -> Timestamp + Send + Sync>;

/// The world outside the API server.
pub struct Environment {
    pub transport: Box<dyn Transport>,
    pub depot: Depot,
    /// Where copies of clusters' snapshots are kept.
    pub snapshots: PathBuf,
    pub images: ImageStore,
    pub clock: Clock,
}

pub struct Context {
    pub client: Client,
    pub settings: Settings,
    pub environment: Environment,
    pub hosts: Cache<Host>,
    pub clusters: Cache<Cluster>,
    pub attached: Cache<AttachedCluster>,
    pub datacenters: Cache<MLSysOpsDatacenter>,
    pub images: Cache<OsImage>,
    pub resources: Cache<ComputeResource>,
    /// The Secrets of Skerry's own namespace: SSH keys and records.
    pub secrets: Cache<Secret>,
    /// The kubeconfigs that were published, in any namespace.
    pub published: Cache<Secret>,
    /// The administrator's recipes, if there are any.
    pub recipes: Cache<ConfigMap>,
    pub sites: Register,
    pub(crate) tasks: Tasks,
    /// Set once the Clusters' driver is made.
    pub cluster_queue: OnceLock<Queue<Cluster>>,
    pub host_queue: OnceLock<Queue<Host>>,
    /// The links of the hosts that dial out.
    pub hub: skerry_tunnel::Hub,
    /// By the id of the Cluster that holds them.
    hosts_by_claim: Index<Host>,
    /// By the name of their hypervisor.
    vms_by_hypervisor: Index<Host>,
    /// By the id of the Cluster that borrows them.
    pub hosts_by_loan: Index<Host>,
    pub clusters_by_id: Index<Cluster>,
    /// By the id of their request.
    pub clusters_by_group: Index<Cluster>,
    /// By their owner's UID.
    pub clusters_by_owner: Index<Cluster>,
    /// By the id of their Cluster.
    pub published_by_owner: Index<Secret>,
    /// The catalogue as last read, with the version of the ConfigMap that it was read from.
    catalogue: Mutex<(Option<String>, Catalogue)>,
    /// Held by a round of the allocator, and by whatever books hosts, so that no two count on the same.
    pub allocating: tokio::sync::Mutex<()>,
    /// The allocator's last word on each Cluster, by id. It only explains; nothing is decided by it.
    pub placements: watch::Sender<BTreeMap<String, Placement>>,
}

impl Context {
    pub async fn start(client: Client, settings: Settings, environment: Environment) -> Self {
        let (hosts, clusters, attached, datacenters, images, resources, secrets, published, recipes) = tokio::join!(
            Cache::<Host>::start(&client),
            Cache::<Cluster>::start(&client),
            Cache::start(&client),
            Cache::start(&client),
            Cache::start(&client),
            Cache::start(&client),
            Cache::start_with(Api::namespaced(client.clone(), SYSTEM_NAMESPACE), watcher::Config::default()),
            Cache::<Secret>::start_with(Api::all(client.clone()), watcher::Config::default().labels(label::OWNER)),
            Cache::start_with(
                Api::namespaced(client.clone(), SYSTEM_NAMESPACE),
                watcher::Config::default().fields(&format!("metadata.name={CATALOGUE_CONFIG_MAP}")),
            ),
        );
        let (placements, catalogue) = (watch::Sender::default(), Mutex::new((None, Catalogue::new(None))));
        Self {
            sites: Register::new(&datacenters, settings.site_namespaces.clone()),
            tasks: Tasks::default(),
            cluster_queue: OnceLock::new(),
            host_queue: OnceLock::new(),
            hub: Default::default(),
            hosts_by_loan: hosts.index(|host| Vec::from_iter(host.membership().loan.map(|loan| loan.cluster))),
            hosts_by_claim: hosts.index(|host| term(host.claim().map(|claim| &*claim.id))),
            vms_by_hypervisor: hosts.index(|host| term(host.vm().map(|vm| &*vm.hypervisor))),
            allocating: Default::default(),
            clusters_by_id: clusters.index(|cluster| term(id_of(cluster))),
            clusters_by_group: clusters.index(|cluster| Vec::from_iter(Group::of(cluster).map(|group| group.id))),
            clusters_by_owner: clusters
                .index(|cluster| cluster.owner_references().iter().map(|owner| owner.uid.clone()).collect()),
            published_by_owner: published.index(|secret| term(keys::label_of(secret, label::OWNER))),
            client,
            settings,
            environment,
            hosts,
            clusters,
            attached,
            datacenters,
            images,
            resources,
            secrets,
            published,
            recipes,
            catalogue,
            placements,
        }
    }

    pub fn now(&self) -> Timestamp {
        (self.environment.clock)()
    }

    /// `None` once that time has come.
    pub fn time_until(&self, time: Timestamp) -> Option<Duration> {
        Some(time.duration_since(self.now())).filter(|left| left.is_positive()).map(|left| left.unsigned_abs())
    }

    /// When to look again at a Host that stands so, if nothing calls for it sooner.
    pub fn next_check(&self, verdict: &Verdict) -> Duration {
        match verdict.state {
            State::Ready => on_the_beat(self.settings.routine_interval(self.hosts.count()), self.now()),
            _ => self.settings.check_interval,
        }
    }

    /// The same for a Cluster, where all that breaks inside shows only by looking.
    pub fn next_check_of_cluster(&self, verdict: &Verdict) -> Duration {
        let wait = match verdict.state {
            State::Ready => self.settings.cluster_interval(self.hosts.count()),
            _ => self.settings.check_interval / 2,
        };
        on_the_beat(wait, self.now())
    }

    pub fn catalogue(&self) -> Catalogue {
        let own = self.recipes.get(Some(SYSTEM_NAMESPACE), CATALOGUE_CONFIG_MAP);
        let version = own.as_ref().and_then(|own| own.metadata.resource_version.clone());
        let mut last = self.catalogue.lock().unwrap_or_else(PoisonError::into_inner);
        if last.0 != version {
            *last = (version, Catalogue::new(own.as_ref().and_then(|own| own.data.as_ref())));
        }
        last.1.clone()
    }

    pub fn hosts_of(&self, cluster_id: &str) -> Vec<Arc<Host>> {
        self.hosts_by_claim.find(cluster_id)
    }

    pub fn vms_on(&self, hypervisor: &str) -> Vec<Arc<Host>> {
        self.vms_by_hypervisor.find(hypervisor)
    }

    /// The very Cluster that made the claim, not a later one of its name.
    pub fn claimant(&self, claim: &ClaimRef) -> Option<Arc<Cluster>> {
        self.clusters.get(Some(&claim.namespace), &claim.name).filter(|cluster| id_of(cluster) == Some(&claim.id))
    }
}

/// Shortens a wait by up to a tenth, so that it ends together with others. Checks cost far less in batches, which wake
/// the process once and find the processor's caches warm.
fn on_the_beat(wait: Duration, now: Timestamp) -> Duration {
    let beat = LONGEST_BEAT.min(wait / 10).as_millis().max(1);
    let overshoot = now.as_duration().unsigned_abs().saturating_add(wait).as_millis() % beat;
    wait.saturating_sub(Duration::from_millis(overshoot as u64))
}

/// For an index that files an object under one term, or none.
pub fn term(term: Option<&str>) -> Vec<String> {
    Vec::from_iter(term.map(Into::into))
}

/// A Cluster's id, also in the moment between an edit that drops its label and the reconcile that puts it back.
pub fn id_of(cluster: &Cluster) -> Option<&str> {
    keys::id_of(cluster).or_else(|| cluster.status.as_ref()?.id.as_deref().filter(|id| keys::is_id_for(id, cluster)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn checks_that_are_due_near_each_other_come_together_and_never_late() {
        let due = |now: i64| {
            let wait = on_the_beat(Duration::from_secs(60), Timestamp::from_millisecond(now).unwrap());
            now + wait.as_millis() as i64
        };
        assert_eq!([0, 1, 5_999, 6_000].map(due), [60_000, 60_000, 60_000, 66_000]);
    }
}
