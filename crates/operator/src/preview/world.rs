//! The management cluster as a dry run sees it, with the objects applied in memory.

use std::collections::BTreeMap;
use std::sync::Arc;

use jiff::Timestamp;
use k8s_openapi::api::core::v1::{ConfigMap, Namespace, Secret};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::{Api, Client, ResourceExt};
use serde_json::Value;
use skerry_api::field::{FieldError, FieldErrors, IgnoredField};
use skerry_api::keys::{self, CATALOGUE_CONFIG_MAP, SYSTEM_NAMESPACE, annotation, label};
use skerry_api::mlsysops::{MLSysOpsApp, MLSysOpsDatacenter, MLSysOpsNode};
use skerry_api::skerry::{Cluster, Host, OsImage, PoolSizes};
use skerry_api::swn::{ComputeResource, MultiClusterSliceRequest, SliceRequest};
use skerry_api::tna::{Backend, WorkloadCluster};
use skerry_api::wording::mismatch;
use skerry_fleet::sites::{Refusal, Sites};
use skerry_provision::catalogue::Catalogue;
use skerry_provision::packaged::Installer;
use skerry_provision::transport::Transport;
use skerry_reconcile::Kind;

use super::plan::{ClusterPlan, Plan, PoolPlan};
use super::running::{self, Running};
use crate::allocator::Inputs;
use crate::context::id_of;
use crate::model::{Design, Record};
use crate::settings::Settings;
use crate::slice::{self, Edit, Request, Vms};
use crate::store::Stored;
use crate::{host, inventory, workload_cluster};

/// The management cluster, as far as the caller may read it.
pub struct World {
    /// Absent for a tenant, whose plans therefore name no hosts.
    hosts: Option<Vec<Arc<Host>>>,
    pub(super) clusters: Vec<Arc<Cluster>>,
    datacenters: Vec<Arc<MLSysOpsDatacenter>>,
    images: Vec<Arc<OsImage>>,
    resources: Vec<Arc<ComputeResource>>,
    secrets: Vec<Arc<Secret>>,
    pub(super) namespaces: Vec<Arc<Namespace>>,
    pub(super) catalogue: Catalogue,
    pub(super) settings: Settings,
    /// By the id of their Cluster.
    running: BTreeMap<String, Running>,
}

impl World {
    pub(super) fn empty(catalogue: Catalogue) -> Self {
        let (hosts, clusters, datacenters, images, resources, secrets, namespaces, settings, running) =
            Default::default();
        Self { hosts, clusters, datacenters, images, resources, secrets, namespaces, catalogue, settings, running }
    }

    pub async fn read(client: &Client) -> kube::Result<Self> {
        let (hosts, clusters, datacenters, images, resources, secrets, namespaces, catalogue) = tokio::try_join!(
            list(Api::all(client.clone())),
            list(Api::all(client.clone())),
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
        let (images, resources) = (images.unwrap_or_default(), resources.unwrap_or_default());
        Ok(Self { hosts, clusters, datacenters, images, resources, secrets, namespaces, ..Self::empty(catalogue) })
    }

    /// Looks into the running clusters that the objects name. For one that does not answer, what its Hosts say stands.
    pub async fn observe(&mut self, client: &Client, transport: &dyn Transport, objects: &[Value]) {
        let is_named = |cluster: &Cluster| {
            let mut uids = objects.iter().filter_map(|object| object["metadata"]["uid"].as_str());
            uids.any(|uid| {
                cluster.uid().as_deref() == Some(uid) || cluster.owner_references().iter().any(|owner| owner.uid == uid)
            })
        };
        let Some(hosts) = &mut self.hosts else { return };
        for cluster in self.clusters.iter().filter(|cluster| is_named(cluster)) {
            let Some(id) = id_of(cluster) else { continue };
            self.running
                .extend(Running::observe(client, transport, cluster, id, hosts).await.map(|it| (id.to_owned(), it)));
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
        if let Some(fleet) = self.fleet(&sites) {
            let allocation = fleet.plan(|id| Ok(self.record(id)));
            plans.iter_mut().for_each(|plan| plan.place(&fleet.hosts, &allocation));
            let hosts = running::allocated(&fleet.hosts, &allocation);
            for plan in plans.iter_mut().flat_map(|plan| &mut plan.clusters) {
                let cluster = self.clusters.iter().find(|cluster| id_of(cluster) == Some(&plan.id));
                let Some((cluster, record)) = cluster.zip(self.record(&plan.id)) else { continue };
                let forecast = running::forecast(cluster, &plan.id, &record, &hosts, self.running.get(&plan.id));
                (plan.steps, plan.waits) = (forecast.steps, forecast.waits);
            }
        }
        plans
    }

    fn fleet(&self, sites: &Sites) -> Option<Inputs<'_>> {
        Some(Inputs {
            hosts: self.hosts.clone()?,
            clusters: self.clusters.clone(),
            sites: sites.accepted().cloned().collect(),
            images: self.images.clone(),
            resources: self.resources.clone(),
            settings: &self.settings,
            now: Timestamp::now(),
        })
    }

    /// Adds the objects that the plans of others depend on.
    pub(super) fn take_in(&mut self, objects: &[Value]) -> Sites {
        objects.iter().filter_map(read).for_each(|datacenter| put(&mut self.datacenters, datacenter));
        for host in objects.iter().filter_map(read::<Host>).filter(keys::may_erase_volumes) {
            let known = self.hosts.iter_mut().flatten().filter(|known| known.metadata.name == host.metadata.name);
            known.for_each(|known| {
                drop(Arc::make_mut(known).annotations_mut().insert(annotation::ERASE_VOLUMES.into(), "true".into()))
            });
        }
        for image in objects.iter().filter_map(read::<OsImage>) {
            if self.images.iter().all(|known| known.metadata.name != image.metadata.name) {
                self.images.push(image.into());
            }
        }
        objects.iter().filter_map(read).for_each(|namespace| put(&mut self.namespaces, namespace));
        Sites::resolve(&self.datacenters, &self.settings.site_namespaces)
    }

    pub(super) fn plan(&mut self, object: &Value, sites: &Sites) -> Result<Plan, FieldErrors> {
        if let Some(host) = try_read::<Host>(object)? {
            host::parse(&host)?;
        } else if let Some(datacenter) = try_read::<MLSysOpsDatacenter>(object)? {
            return self.plan_site(&datacenter, sites);
        } else if let Some(app) = try_read::<MLSysOpsApp>(object)? {
            return Ok(Plan { ignored: skerry_apps::Design::parse(&app)?.ignored, ..Plan::default() });
        } else if let Some(node) = try_read::<MLSysOpsNode>(object)? {
            skerry_apps::check_node(&node)?;
            return Ok(Plan { ignored: skerry_apps::ignored::of_node(&node), ..Plan::default() });
        } else if let Some(cluster) = try_read::<Cluster>(object)? {
            let mut ignored = Design::parse(&cluster.spec, None).map(|design| design.ignored).unwrap_or_default();
            let mut faults = FieldErrors::default();
            ignored.extend(self.catalogue.check(&cluster.spec, &mut faults));
            faults.or(())?;
            return Ok(Plan { clusters: vec![self.adopt(cluster, false)?], ignored, ..Plan::default() });
        } else if let Some(request) = try_read::<MultiClusterSliceRequest>(object)? {
            return self.plan_slice(&request, sites);
        } else if let Some(request) = try_read::<SliceRequest>(object)? {
            return self.plan_slice(&request, sites);
        } else if let Some(resource) = try_read::<ComputeResource>(object)? {
            let mut translation = inventory::translate(&resource, &self.settings)?;
            translation.ignored.retain(|field| translation.slot.is_none() || !inventory::is_of_a_slot(field));
            return Ok(Plan { host: translation.host.metadata.name, ignored: translation.ignored, ..Plan::default() });
        } else if let Some(image) = try_read::<OsImage>(object)? {
            image.spec.check()?;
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

    fn plan_slice(&mut self, request: &impl Request, sites: &Sites) -> Result<Plan, FieldErrors> {
        let id = keys::id_of(request).map_or_else(|| keys::new_id(0, request), str::to_owned);
        let mut translation = slice::translate(request, &id, self)?;
        let own = Vec::from_iter(self.clusters.iter().filter(|it| keys::is_owned_by(&***it, request)).cloned());
        if let Some(fleet) = self.fleet(sites) {
            let has_hosts =
                own.iter().filter_map(|it| id_of(it)).any(|id| fleet.hosts.iter().any(|it| it.is_claimed_by(id)));
            let edit = Edit::of(&translation, &own, has_hosts, fleet.now)?;
            edit.admit(&mut translation.clusters, &own, fleet, |id| Ok(self.record(id)))?;
            for cluster in translation.clusters.iter_mut().filter(|_| edit == Edit::None) {
                let existing =
                    own.iter().filter(|it| it.name_any() == cluster.name_any()).flat_map(|it| it.annotations());
                let terms =
                    existing.filter(|(key, _)| [annotation::LEASE_START, annotation::BOOKING].contains(&key.as_str()));
                let terms = Vec::from_iter(terms.map(|(key, value)| (key.clone(), value.clone())));
                cluster.annotations_mut().extend(terms);
            }
        }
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
        Ok(Plan { clusters, start: translation.start, lease, ignored: translation.ignored, ..Plan::default() })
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
        let sizes = existing.and_then(|existing| PoolSizes::of(existing).to_annotation());
        cluster.annotations_mut().extend(sizes.map(|sizes| (annotation::POOL_SIZES.into(), sizes)));
        let id = existing.and_then(id_of).map_or_else(|| keys::new_id(0, &cluster), str::to_owned);
        cluster.metadata.creation_timestamp = existing.map_or(Some(Time(Timestamp::MAX)), Cluster::creation_timestamp);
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
            pools: cluster
                .pools(self.hosts.iter().flatten().filter(|host| host.is_claimed_by(&id)))
                .into_iter()
                .map(|pool| PoolPlan { count: pool.count(), name: pool.name, ..Default::default() })
                .collect(),
            accounts: cluster.spec.accounts.iter().map(|account| account.name.clone()).collect(),
            applications: cluster.spec.all_applications(),
            steps: vec![],
            waits: vec![],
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
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }

    fn booking_lead(&self) -> jiff::SignedDuration {
        self.settings.booking_lead
    }

    fn vms(&self) -> Vms {
        self.hosts.as_ref().map_or(Vms::Unknown, |hosts| Vms::of(&self.images, hosts, &self.resources))
    }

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

/// `None` if the caller may not list them.
async fn list<K: Kind>(api: Api<K>) -> kube::Result<Option<Vec<Arc<K>>>> {
    match api.list(&Default::default()).await {
        Err(kube::Error::Api(status)) if status.is_forbidden() => Ok(None),
        listed => Ok(Some(listed?.into_iter().map(Arc::new).collect())),
    }
}

pub(super) fn is<K: Kind>(object: &Value) -> bool {
    object["apiVersion"] == *K::api_version(&()) && object["kind"] == *K::kind(&())
}

/// `None` for another kind. An object can fit its schema and not its type, as one without a spec does.
pub(super) fn try_read<K: Kind>(object: &Value) -> Result<Option<K>, FieldError> {
    let read = is::<K>(object).then(|| serde_path_to_error::deserialize(object)).transpose();
    read.map_err(|error| {
        let path = error.path().to_string();
        FieldError::new(
            path.trim_start_matches('.'),
            format!("the operator cannot read this: {}", mismatch(error.inner())),
        )
    })
}

pub(super) fn read<K: Kind>(object: &Value) -> Option<K> {
    try_read(object).ok().flatten()
}

fn put<K: Kind>(objects: &mut Vec<Arc<K>>, object: K) {
    let new = object.meta();
    objects.retain(|other| (&other.meta().name, &other.meta().namespace) != (&new.name, &new.namespace));
    objects.push(Arc::new(object));
}
