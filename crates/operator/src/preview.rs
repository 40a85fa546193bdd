//! What the operator would do with some objects, worked out by the very functions that would do it.

mod offline;

use std::collections::BTreeMap;
use std::sync::Arc;

use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Api, Client, ResourceExt};
pub use offline::{is_read_offline, offline};
use serde::Serialize;
use serde_json::Value;
use skerry_api::field::{FieldError, FieldErrors, IgnoredField};
use skerry_api::keys::{self, CATALOGUE_CONFIG_MAP, SYSTEM_NAMESPACE, annotation, label};
use skerry_api::mlsysops::MLSysOpsDatacenter;
use skerry_api::skerry::{Application, Cluster, Distribution, Host, Ranges, Release};
use skerry_api::swn::{ComputeResource, MultiClusterSliceRequest, SliceRequest};
use skerry_api::tna::{Backend, WorkloadCluster};
use skerry_fleet::allocation::{Allocation, Change, Placement};
use skerry_fleet::sites::{Refusal, Sites};
use skerry_provision::catalogue::Catalogue;
use skerry_provision::packaged::Installer;
use skerry_provision::ssh::Dialer;
use skerry_reconcile::Kind;

use crate::cluster::{Design, Record, volumes};
use crate::context::id_of;
use crate::slice::{self, Request};
use crate::store::Stored;
use crate::{Settings, Visit, allocator, host, inventory, workload_cluster};

/// What would become of one object.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Plan {
    /// If there are any, nothing else happens.
    pub refused: Vec<FieldError>,
    pub ignored: Vec<IgnoredField>,
    /// What it would wait for.
    pub waiting: Option<String>,
    /// For a site: the Hosts that it would label.
    pub members: Vec<String>,
    /// For a ComputeResource: the Host that it would become.
    pub host: Option<String>,
    /// For a slice: how long it would last, unless it has no end.
    pub lease: Option<String>,
    pub clusters: Vec<ClusterPlan>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClusterPlan {
    pub name: String,
    /// Absent for plain machines, as are the next two.
    pub distribution: Option<Distribution>,
    pub version: Option<String>,
    pub ranges: Option<Ranges>,
    pub pools: Vec<PoolPlan>,
    pub accounts: Vec<String>,
    /// In order, with the fabric first.
    pub applications: Vec<Application>,
    #[serde(skip)]
    id: String,
    #[serde(skip)]
    may_erase_volumes: bool,
}

#[derive(Debug, Default, Serialize)]
pub struct PoolPlan {
    pub name: String,
    pub count: u32,
    pub keep: Vec<String>,
    pub add: Vec<String>,
    pub remove: Vec<String>,
    /// By host: the volumes that keep it from being removed.
    pub held: BTreeMap<String, String>,
    /// By host: the volumes that its removal erases.
    pub erased: BTreeMap<String, String>,
}

/// The management cluster, as far as the caller may read it.
pub struct World {
    /// Absent for a tenant, whose plans therefore name no hosts.
    hosts: Option<Vec<Arc<Host>>>,
    clusters: Vec<Arc<Cluster>>,
    datacenters: Vec<Arc<MLSysOpsDatacenter>>,
    secrets: Vec<Arc<Secret>>,
    namespaces: Vec<Arc<Namespace>>,
    catalogue: Catalogue,
    settings: Settings,
}

impl World {
    pub async fn read(client: &Client) -> kube::Result<Self> {
        let (hosts, clusters, datacenters, secrets, namespaces, catalogue) = tokio::try_join!(
            list(Api::all(client.clone())),
            list(Api::all(client.clone())),
            list(Api::all(client.clone())),
            list(Api::namespaced(client.clone(), SYSTEM_NAMESPACE)),
            list(Api::all(client.clone())),
            read_catalogue(client),
        )?;
        let own = client.default_namespace();
        let clusters = match clusters {
            Some(all) => all,
            None => list(Api::namespaced(client.clone(), own)).await?.unwrap_or_default(),
        };
        let namespaces = match namespaces {
            Some(all) => all,
            None => Api::all(client.clone()).get(own).await.map(Arc::new).into_iter().collect(),
        };
        let (datacenters, secrets) = (datacenters.unwrap_or_default(), secrets.unwrap_or_default());
        Ok(Self { hosts, clusters, datacenters, secrets, namespaces, catalogue, settings: Settings::default() })
    }

    /// Asks the running clusters that the objects name for their volumes, of which the Hosts may not have heard yet. For
    /// one that does not answer, what the Hosts say stands.
    pub async fn observe_volumes(&mut self, client: &Client, dialer: &dyn Dialer, objects: &[Value]) {
        let is_named = |cluster: &Cluster| {
            let mut uids = objects.iter().filter_map(|object| object["metadata"]["uid"].as_str());
            uids.any(|uid| {
                cluster.uid().as_deref() == Some(uid) || cluster.owner_references().iter().any(|owner| owner.uid == uid)
            })
        };
        let Some(hosts) = &mut self.hosts else { return };
        for cluster in self.clusters.iter().filter(|cluster| is_named(cluster)) {
            let Some(id) = id_of(cluster) else { continue };
            let (namespace, name) = (cluster.namespace().unwrap_or_default(), cluster.name_any());
            let Ok(visit) = Visit::begin(client, dialer, &namespace, &name).await else { continue };
            let Ok(found) = volumes::list(&visit.0, hosts).await else { continue };
            for host in hosts.iter_mut().filter(|host| host.is_claimed_by(id) && !host.is_plain()) {
                let summary = volumes::summary(host, &found).map(|summary| (annotation::VOLUMES.to_owned(), summary));
                let annotations = Arc::make_mut(host).annotations_mut();
                annotations.remove(annotation::VOLUMES);
                annotations.extend(summary);
            }
        }
    }

    /// A plan for each object, as if all were applied together. Other kinds than Skerry's get an empty one.
    pub fn preview(mut self, objects: &[Value]) -> Vec<Plan> {
        let sites = self.take_in(objects);
        for host in self.hosts.iter_mut().flatten() {
            if let Some(edit) = sites.relabel(&**host) {
                edit.apply_to(Arc::make_mut(host));
            }
        }
        let mut plans =
            Vec::from_iter(objects.iter().map(|object| self.plan(object, &sites).unwrap_or_else(Plan::from)));
        if let Some(hosts) = &self.hosts {
            let sites: Vec<_> = sites.accepted().cloned().collect();
            let allocation = allocator::plan(hosts, &self.clusters, &sites, |id| Ok(self.record(id)));
            plans.iter_mut().for_each(|plan| plan.place(hosts, &allocation));
        }
        plans
    }

    /// Adds the objects that the plans of others depend on.
    fn take_in(&mut self, objects: &[Value]) -> Sites {
        objects.iter().filter_map(read).for_each(|datacenter| put(&mut self.datacenters, datacenter));
        for host in objects.iter().filter_map(read::<Host>).filter(keys::may_erase_volumes) {
            let known = self.hosts.iter_mut().flatten().filter(|known| known.metadata.name == host.metadata.name);
            known.for_each(|known| {
                drop(Arc::make_mut(known).annotations_mut().insert(annotation::ERASE_VOLUMES.into(), "true".into()))
            });
        }
        objects.iter().filter_map(read).for_each(|namespace| put(&mut self.namespaces, namespace));
        Sites::resolve(&self.datacenters, &self.settings.site_namespaces)
    }

    fn plan(&mut self, object: &Value, sites: &Sites) -> Result<Plan, FieldErrors> {
        if let Some(host) = try_read::<Host>(object)? {
            host::parse(&host)?;
        } else if let Some(datacenter) = try_read::<MLSysOpsDatacenter>(object)? {
            return self.plan_site(&datacenter, sites);
        } else if let Some(cluster) = try_read::<Cluster>(object)? {
            let mut ignored = Design::parse(&cluster.spec, None).map(|design| design.ignored).unwrap_or_default();
            let mut faults = FieldErrors::default();
            ignored.extend(self.catalogue.check(&cluster.spec, &mut faults));
            faults.or(())?;
            return Ok(Plan { clusters: vec![self.adopt(cluster, false)?], ignored, ..Plan::default() });
        } else if let Some(request) = try_read::<MultiClusterSliceRequest>(object)? {
            return self.plan_slice(&request);
        } else if let Some(request) = try_read::<SliceRequest>(object)? {
            return self.plan_slice(&request);
        } else if let Some(resource) = try_read::<ComputeResource>(object)? {
            let (host, ignored) = inventory::translate(&resource, &self.settings)?;
            return Ok(Plan { host: host.metadata.name, ignored, ..Plan::default() });
        } else if let Some(owner) = try_read::<WorkloadCluster>(object)? {
            if workload_cluster::origin::of(&owner)?.backend == Backend::Google {
                return Ok(Plan { ignored: workload_cluster::google::check(&owner)?.ignored, ..Plan::default() });
            }
            let child = self.cluster(Some(SYSTEM_NAMESPACE), &owner.name_any());
            let record = child.and_then(id_of).and_then(|id| self.record(id));
            let translation = workload_cluster::translate::translate(&owner, child.zip(record.as_ref()))?;
            let waiting = translation.missing_site(sites).filter(|_| record.is_none());
            let clusters = vec![self.adopt(translation.cluster, keys::may_erase_volumes(&owner))?];
            return Ok(Plan { clusters, waiting, ignored: translation.ignored, ..Plan::default() });
        }
        Ok(Plan::default())
    }

    fn plan_slice(&mut self, request: &impl Request) -> Result<Plan, FieldErrors> {
        let id = keys::id_of(request).map_or_else(|| keys::new_id(0, request), str::to_owned);
        let translation = slice::translate(request, &id, self)?;
        self.clusters.retain(|cluster| {
            !keys::is_owned_by(&**cluster, request)
                || translation.clusters.iter().any(|wanted| wanted.metadata.name == cluster.metadata.name)
        });
        let clusters = translation
            .clusters
            .into_iter()
            .map(|cluster| self.adopt(cluster, keys::may_erase_volumes(request)))
            .collect::<Result<_, _>>()?;
        let lease = translation.lease.map(skerry_api::duration::format);
        Ok(Plan { clusters, lease, ignored: translation.ignored, ..Plan::default() })
    }

    fn plan_site(&self, datacenter: &MLSysOpsDatacenter, sites: &Sites) -> Result<Plan, FieldErrors> {
        let accepted = match sites.verdict(datacenter) {
            None => return Ok(Plan::default()),
            Some(Ok(accepted)) => accepted,
            Some(Err(Refusal::Invalid(errors))) => return Err(errors.clone()),
            Some(Err(refusal)) => return Err(FieldError::new("metadata", refusal).into()),
        };
        let is_known =
            |name: &String| self.hosts.iter().flatten().any(|host| host.metadata.name.as_ref() == Some(name));
        let (members, missing): (Vec<_>, Vec<_>) = accepted.site.members.iter().cloned().partition(is_known);
        let lost = accepted
            .lost
            .iter()
            .map(|(member, owner)| IgnoredField::new("nodes", format!("{member} stays in {owner}")));
        let waiting = (!missing.is_empty()).then(|| format!("nodes: no Host is named {}", missing.join(", ")));
        Ok(Plan { members, waiting, ignored: lost.collect(), ..Plan::default() })
    }

    /// Puts a Cluster in the world, in place of the one of its name or else as the youngest.
    fn adopt(&mut self, mut cluster: Cluster, owner_erases_volumes: bool) -> Result<ClusterPlan, FieldErrors> {
        let existing = self.cluster(cluster.metadata.namespace.as_deref(), &cluster.name_any());
        // An owner leaves alone an order that was given on its Cluster.
        let is_ordered = |child: &Cluster| keys::annotation_of(child, annotation::ERASE_VOLUMES) == Some("true");
        if owner_erases_volumes || (cluster.uid().is_none() && existing.is_some_and(is_ordered)) {
            cluster.annotations_mut().insert(annotation::ERASE_VOLUMES.into(), "true".into());
        }
        let id = existing.and_then(id_of).map_or_else(|| keys::new_id(0, &cluster), str::to_owned);
        cluster.metadata.creation_timestamp =
            existing.map_or(Some(Time(jiff::Timestamp::MAX)), Cluster::creation_timestamp);
        cluster.labels_mut().insert(label::ID.into(), id.clone());
        let design = Design::parse(&cluster.spec, self.record(&id).as_ref())?;
        let plan = ClusterPlan {
            name: cluster.name_any(),
            distribution: design.kubernetes.as_ref().map(|kubernetes| kubernetes.distribution),
            version: design.kubernetes.as_ref().map(|kubernetes| {
                let installer = Installer::of(kubernetes.distribution);
                installer.map_or(kubernetes.version.to_string(), |installer| installer.version(kubernetes.version))
            }),
            ranges: design.kubernetes.as_ref().map(|kubernetes| kubernetes.ranges),
            pools: design
                .pools
                .into_iter()
                .map(|pool| PoolPlan { name: pool.name, count: pool.count, ..Default::default() })
                .collect(),
            accounts: cluster.spec.accounts.iter().map(|account| account.name.clone()).collect(),
            applications: cluster.spec.all_applications(),
            may_erase_volumes: keys::may_erase_volumes(&cluster),
            id,
        };
        put(&mut self.clusters, cluster);
        Ok(plan)
    }

    fn cluster(&self, namespace: Option<&str>, name: &str) -> Option<&Cluster> {
        let mut clusters = self.clusters.iter().map(|cluster| &**cluster);
        clusters.find(|cluster| cluster.metadata.namespace.as_deref() == namespace && cluster.name_any() == name)
    }

    fn record(&self, cluster_id: &str) -> Option<Record> {
        Record::read(self.secrets.iter().find(|secret| secret.name_any() == Record::secret_name(cluster_id))?).ok()
    }
}

impl slice::Surroundings for World {
    fn catalogue(&self) -> Catalogue {
        self.catalogue.clone()
    }

    fn namespace(&self, name: &str) -> Option<Arc<Namespace>> {
        self.namespaces.iter().find(|namespace| namespace.name_any() == name).cloned()
    }

    fn clusters_in(&self, namespace: &str) -> Vec<Arc<Cluster>> {
        self.clusters
            .iter()
            .filter(|cluster| cluster.metadata.namespace.as_deref() == Some(namespace))
            .cloned()
            .collect()
    }

    fn record(&self, cluster: &Cluster) -> Option<Record> {
        self.record(id_of(cluster)?)
    }
}

/// The catalogue as the operator sees it, or the built-in one if the caller may not read the administrator's recipes.
pub async fn read_catalogue(client: &Client) -> kube::Result<Catalogue> {
    match Api::<ConfigMap>::namespaced(client.clone(), SYSTEM_NAMESPACE).get_opt(CATALOGUE_CONFIG_MAP).await {
        Err(kube::Error::Api(status)) if status.is_forbidden() => Ok(Catalogue::new(None)),
        own => Ok(Catalogue::new(own?.and_then(|own| own.data).as_ref())),
    }
}

impl From<FieldErrors> for Plan {
    fn from(errors: FieldErrors) -> Self {
        Self { refused: errors.0, ..Self::default() }
    }
}

impl Plan {
    fn place(&mut self, hosts: &[Arc<Host>], allocation: &Allocation) {
        for cluster in &mut self.clusters {
            if let Some(Placement::Short(why)) = allocation.placements.get(&cluster.id) {
                self.waiting.get_or_insert_with(|| why.clone());
            }
            let mut pools: BTreeMap<_, _> =
                cluster.pools.iter().enumerate().map(|(at, pool)| (pool.name.clone(), at)).collect();
            for host in hosts {
                let (name, change) = (host.name_any(), allocation.changes.get(&host.name_any()));
                let claim = if let Some(Change::Claim(claim)) = change { Some(claim) } else { host.claim() };
                let Some(claim) = claim.filter(|claim| claim.id == cluster.id) else { continue };
                let pool = if let Some(Change::Keep(pool)) = change { pool } else { &claim.pool };
                let at = *pools.entry(pool.clone()).or_insert_with(|| {
                    cluster.pools.push(PoolPlan { name: pool.clone(), ..Default::default() });
                    cluster.pools.len() - 1
                });
                let pool = &mut cluster.pools[at];
                let may_erase = cluster.may_erase_volumes || keys::may_erase_volumes(&**host);
                let volumes =
                    host.volumes().filter(|_| !host.is_under_repair() && host.release() < Some(Release::Wipe));
                match (change, volumes) {
                    (Some(Change::Claim(_)), _) => pool.add.push(name),
                    (Some(Change::Keep(_)), _) => pool.keep.push(name),
                    (None, _) if !host.is_leaving() => pool.keep.push(name),
                    (_, Some(volumes)) if !may_erase => drop(pool.held.insert(name, volumes.into())),
                    (_, volumes) => {
                        pool.erased.extend(volumes.map(|volumes| (name.clone(), volumes.into())));
                        pool.remove.push(name);
                    }
                }
            }
        }
    }
}

/// `None` if the caller may not list them.
async fn list<K: Kind>(api: Api<K>) -> kube::Result<Option<Vec<Arc<K>>>> {
    match api.list(&Default::default()).await {
        Err(kube::Error::Api(status)) if status.is_forbidden() => Ok(None),
        listed => Ok(Some(listed?.into_iter().map(Arc::new).collect())),
    }
}

fn is<K: Kind>(object: &Value) -> bool {
    object["apiVersion"] == *K::api_version(&()) && object["kind"] == *K::kind(&())
}

/// `None` for another kind. An object can fit its schema and not its type, as one without a spec does.
fn try_read<K: Kind>(object: &Value) -> Result<Option<K>, FieldError> {
    let read = is::<K>(object).then(|| serde_path_to_error::deserialize(object)).transpose();
    read.map_err(|error| {
        let path = error.path().to_string();
        FieldError::new(path.trim_start_matches('.'), format!("the operator cannot read this: {}", error.inner()))
    })
}

fn read<K: Kind>(object: &Value) -> Option<K> {
    try_read(object).ok().flatten()
}

fn put<K: Kind>(objects: &mut Vec<Arc<K>>, object: K) {
    let new = object.meta();
    objects.retain(|other| (&other.meta().name, &other.meta().namespace) != (&new.name, &new.namespace));
    objects.push(Arc::new(object));
}
