//! ComputeResource: registers a machine of ClusterSlice's inventory as a Host, and mirrors that Host's claim.

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use serde_json::{Value, json};
use skerry_api::condition::Conditioned;
use skerry_api::field::{FieldError, FieldErrors, IgnoredField};
use skerry_api::keys::{self, annotation, label};
use skerry_api::names::{spelling, to_label_value};
use skerry_api::skerry::{CONTROL_PLANE, Host, HostSpec, Phase, SecretRef, Ssh, check_address};
use skerry_api::swn::{ComputeResource, ComputeResourceStatus, Manager, ResourceState, ResourceType, Testbed};
use skerry_reconcile::{Cache, Driver, Error, Outcome, Reconciler, Result, Verdict};

use crate::access;
use crate::applications::is_application;
use crate::context::Context;
use crate::settings::Settings;

/// On a Host: the namespace of the ComputeResource, of the same name, that it stands for.
const INVENTORY: &str = "skerry.dev/inventory";
const LABELS: [&str; 3] = [label::ROLE, label::DOMAIN, label::TYPE];

pub async fn run(context: &Arc<Context>) {
    let cache = Cache::<ComputeResource>::start(&context.client).await;
    let (by_name, by_key) = (cache.index(|resource| vec![resource.name_any()]), cache.clone());
    let references =
        |resources: Vec<Arc<ComputeResource>>| resources.into_iter().map(|found| ObjectRef::from_obj(&*found));
    Driver::new(Inventory { context: context.clone(), cache: cache.clone() }, &cache)
        .watches(&context.hosts, move |change| {
            references(change.sides().take(1).flat_map(|host| by_name.find(&host.name_any())).collect())
        })
        .watches(&context.secrets, move |_| {
            references(by_key.filter(|resource| resource.standing().reason == access::NO_KEY))
        })
        .run()
        .await;
}

/// The Host that a ComputeResource stands for, and the fields that have no part in it.
pub fn translate(resource: &ComputeResource, settings: &Settings) -> Result<(Host, Vec<IgnoredField>), FieldErrors> {
    let (spec, namespace) = (&resource.spec, resource.namespace().unwrap_or_default());
    if !settings.inventory_namespaces.contains(&namespace) {
        let trusted = settings.inventory_namespaces.join(", ");
        return Err(FieldError::new(
            "metadata.namespace",
            format!("machines are taken only from: {trusted}; move it there"),
        )
        .into());
    }
    let role = match spec.resource_type {
        Some(ResourceType::MasterNode | ResourceType::MasterVm) => CONTROL_PLANE,
        Some(ResourceType::WorkerNode | ResourceType::WorkerVm) => "worker",
        other => {
            let what = match other {
                Some(ResourceType::CloudServer | ResourceType::Testbed) => "Skerry does not create machines on a",
                _ => "no slice can be given a",
            };
            let kind = other.map_or("machine without one".into(), |kind| spelling(&kind));
            let remedy = "list each running machine as masternode, workernode, mastervm or workervm";
            return Err(FieldError::new("spec.resourcetype", format!("{what} {kind}; {remedy}")).into());
        }
    };
    check_address(&spec.ip).map_err(|why| FieldError::new("spec.ip", why))?;

    let secret_ref = keys::annotation_of(resource, annotation::SSH_SECRET).map(|name| SecretRef { name: name.into() });
    let ssh = Ssh { secret_ref, ..Default::default() };
    let mut host = Host::new(&resource.name_any(), HostSpec { address: spec.ip.clone(), ssh, ..Default::default() });
    let labels = LABELS.into_iter().zip([role, &spec.domain, &spec.node_type]).chain([(INVENTORY, &*namespace)]);
    let labels = labels.filter(|(_, value)| !["", "none"].contains(value));
    host.labels_mut().extend(labels.map(|(key, value)| (key.into(), to_label_value(value))));

    let unused = [
        ("spec.mac", !spec.mac.is_empty()),
        ("spec.secondaryip", !spec.secondary_ip.is_empty()),
        ("spec.secondarymac", !spec.secondary_mac.is_empty()),
        ("spec.site", spec.site != Testbed::Unset),
        ("spec.operator", ![Manager::Unset, Manager::Resource].contains(&spec.operator)),
    ];
    let ignored = unused
        .into_iter()
        .filter(|(_, set)| *set)
        .map(|(path, _)| IgnoredField::new(path, "it serves to create machines"));
    Ok((host, ignored.collect()))
}

struct Inventory {
    context: Arc<Context>,
    cache: Cache<ComputeResource>,
}

impl Reconciler for Inventory {
    type Kind = ComputeResource;
    type Status = ComputeResourceStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, resource: &ComputeResource) -> Result<Outcome<ComputeResourceStatus>> {
        let (wanted, ignored) = translate(resource, &self.context.settings)?;
        let host = self.register(resource, wanted).await?;
        let mirror = self.mirror(&host);
        let spec = json!(resource.spec);
        if mirror.iter().any(|(field, value)| spec[field] != *value) {
            self.cache.patch(resource, json!({"spec": mirror})).await?;
            return Ok(Outcome::superseded());
        }
        let status = ComputeResourceStatus { host: Some(host.name_any()), ..Default::default() };
        Ok(Verdict::from(host.standing()).with(status).ignoring(ignored))
    }

    async fn finalize(&self, resource: &ComputeResource) -> Result<Option<Outcome<ComputeResourceStatus>>> {
        let Ok(Some(host)) = self.host_of(resource) else { return Ok(None) };
        if !keys::is_deleting(&*host) {
            self.context.hosts.delete(&host).await?;
        }
        Ok(Some(Verdict::progressing("Releasing", host.standing().message).into()))
    }
}

impl Inventory {
    fn host_of(&self, resource: &ComputeResource) -> Result<Option<Arc<Host>>> {
        match self.context.hosts.get(None, &resource.name_any()) {
            Some(host) if keys::label_of(&*host, INVENTORY) != resource.metadata.namespace.as_deref() => Err(
                Error::stalled("NameTaken", "a Host of this name was registered in another way; delete one of the two"),
            ),
            host => Ok(host),
        }
    }

    /// Sets what the inventory says, and leaves the rest of the Host, such as its login and its claim.
    async fn register(&self, resource: &ComputeResource, wanted: Host) -> Result<Host> {
        let Some(host) = self.host_of(resource)? else {
            self.context.route(&wanted)?;
            return self.context.hosts.create(&wanted).await;
        };
        let mut updated = Host::clone(&host);
        updated.labels_mut().retain(|key, _| !LABELS.contains(&key.as_str()));
        updated.labels_mut().extend(wanted.labels().clone());
        if keys::annotation_of(resource, annotation::SSH_SECRET).is_some() {
            updated.spec.ssh.secret_ref = Some(SecretRef { name: access::secret_name(&wanted).into() });
        }
        updated.spec.address = wanted.spec.address;
        if updated == *host { Ok(updated) } else { self.context.hosts.replace(&updated).await }
    }

    fn mirror(&self, host: &Host) -> BTreeMap<&'static str, Value> {
        let cluster = host.claim().and_then(|claim| self.context.claimant(claim));
        let request = cluster.as_ref().and_then(|cluster| cluster.owner_references().first());
        let slice = request.map(|request| &request.name).or(host.claim().map(|claim| &claim.name));
        let kubeconfigs =
            cluster.as_ref().and_then(|cluster| keys::annotation_of(&**cluster, annotation::KUBECONFIG_NAMESPACE));
        let state = match (host.claim(), host.phase()) {
            _ if !host.is_reachable() => ResourceState::Down,
            (None, _) if !host.is_fit() => ResourceState::Failed,
            (None, _) => ResourceState::Free,
            (Some(_), Phase::Reserved | Phase::Installing) => ResourceState::Reserved,
            (Some(_), _) => ResourceState::Allocated,
        };
        let applications = host.membership().software.into_keys().filter(|name| is_application(name));
        BTreeMap::from([
            ("status", json!(state)),
            ("slice", json!(slice.map_or("", String::as_str))),
            ("usernamespace", json!(kubeconfigs.or(host.claim().map(|claim| &*claim.namespace)).unwrap_or_default())),
            ("apps", json!(Vec::from_iter(applications).join(","))),
        ])
    }
}
