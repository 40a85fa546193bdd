//! ComputeResource: registers a machine of ClusterSlice's inventory as a Host, and mirrors that Host's claim.
//!
//! A VM's entry may stand for a machine that runs, or for a slot in which to make one. It is registered like any other,
//! and becomes a slot if its domain has a hypervisor and nothing has ever answered at its address.

mod translate;

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use kube::runtime::reflector::ObjectRef;
use serde_json::{Value, json};
use skerry_api::condition::Conditioned;
use skerry_api::keys::{self, annotation, label};
use skerry_api::skerry::{Host, Phase, SecretRef};
use skerry_api::swn::{ComputeResource, ComputeResourceStatus, ResourceState};
use skerry_fleet::allocation::VmSlot;
use skerry_reconcile::{Driver, Error, Outcome, Reconciler, Result, Verdict};
use translate::{LABELS, Translation, is_empty_slot};
pub use translate::{is_of_a_slot, translate};

use crate::access;
use crate::applications::is_application;
use crate::context::Context;
use crate::failure::UNREACHABLE;
use crate::machine::vm;
use crate::settings::Settings;

pub async fn run(context: &Arc<Context>) {
    let cache = &context.resources;
    let (by_name, by_key, by_hypervisor) =
        (cache.index(|resource| vec![resource.name_any()]), cache.clone(), cache.clone());
    let references =
        |resources: Vec<Arc<ComputeResource>>| resources.into_iter().map(|found| ObjectRef::from_obj(&*found));
    Driver::new(Inventory { context: context.clone() }, cache)
        .watches(&context.hosts, move |change| {
            references(change.sides().take(1).flat_map(|host| by_name.find(&host.name_any())).collect())
        })
        .watches(&context.hosts, move |change| {
            let matters = change.is_edit() && change.sides().any(|host| host.spec.hypervisor.is_some());
            references(if matters { by_hypervisor.all() } else { vec![] })
        })
        .watches(&context.secrets, move |_| {
            references(by_key.filter(|resource| resource.standing().reason == access::NO_KEY))
        })
        .run()
        .await;
}

/// The slots in which VMs may be made.
pub fn slots(resources: &[Arc<ComputeResource>], settings: &Settings) -> Vec<VmSlot> {
    let is_open =
        |it: &&Arc<ComputeResource>| is_empty_slot(it) && !keys::is_deleting(&***it) && !keys::is_paused(&***it);
    resources.iter().filter(is_open).filter_map(|resource| translate(resource, settings).ok()?.slot).collect()
}

struct Inventory {
    context: Arc<Context>,
}

impl Reconciler for Inventory {
    type Kind = ComputeResource;
    type Status = ComputeResourceStatus;
    const FINALIZES: bool = true;

    async fn reconcile(&self, resource: &ComputeResource) -> Result<Outcome<ComputeResourceStatus>> {
        let Translation { host: wanted, mut ignored, .. } = translate(resource, &self.context.settings)?;
        let domain = keys::label_of(&wanted, label::DOMAIN);
        let is_its_hypervisor =
            |host: &Host| host.spec.hypervisor.is_some() && keys::label_of(host, label::DOMAIN) == domain;
        let has_hypervisor = || !self.context.hosts.filter(is_its_hypervisor).is_empty();
        let host = if is_empty_slot(resource) {
            ignored.retain(|field| !is_of_a_slot(field));
            self.occupant(resource).await?
        } else {
            let host = self.register(resource, wanted.clone()).await?;
            if keys::label_of(&host, label::VM_SLOT).is_some() && has_never_answered(&host) && has_hypervisor() {
                self.context.resources.annotate(resource, annotation::EMPTY_SLOT, Some("true")).await?;
                return Ok(Outcome::superseded());
            }
            Some(Arc::new(host))
        };

        let (mirror, spec) = (self.mirror(host.as_deref()), json!(resource.spec));
        if mirror.iter().any(|(field, value)| spec[field] != *value) {
            self.context.resources.patch(resource, json!({"spec": mirror})).await?;
            return Ok(Outcome::superseded());
        }
        let verdict = match &host {
            Some(host) => host.standing().into(),
            None if has_hypervisor() => Verdict::ready("a free slot for a VM"),
            None => {
                Verdict::stalled("NoHypervisor", "it is a slot for a VM, and its domain has no cloudserver; add one")
            }
        };
        let status = ComputeResourceStatus { host: host.map(|host| host.name_any()), ..Default::default() };
        Ok(verdict.with(status).ignoring(ignored))
    }

    async fn finalize(&self, resource: &ComputeResource) -> Result<Option<Outcome<ComputeResourceStatus>>> {
        let Ok(Some(host)) = self.host_of(resource) else { return Ok(None) };
        if !keys::is_deleting(&*host) {
            self.context.hosts.delete(&host).await?;
        }
        Ok(Some(Verdict::progressing("Releasing", host.standing().message).into()))
    }
}

fn state_of(host: &Host) -> ResourceState {
    match (host.claim(), host.phase()) {
        (_, Phase::Reserved) if host.vm().is_some() && !host.is_fit() => match host.standing().reason.as_str() {
            vm::BOOTING => ResourceState::Booting,
            vm::FAILED => ResourceState::Failed,
            _ => ResourceState::CreatingVm,
        },
        _ if !host.is_reachable() && !host.is_fit() => ResourceState::Down,
        (None, _) if !host.is_fit() => ResourceState::Failed,
        (None, _) if host.spec.hypervisor.is_some() => ResourceState::Up,
        (None, _) => ResourceState::Free,
        (Some(_), Phase::Reserved | Phase::Installing) => ResourceState::Reserved,
        (Some(_), _) => ResourceState::Allocated,
    }
}

fn has_never_answered(host: &Host) -> bool {
    host.spec.ssh.host_key.is_none() && host.claim().is_none() && host.standing().reason == UNREACHABLE
}

impl Inventory {
    fn host_of(&self, resource: &ComputeResource) -> Result<Option<Arc<Host>>> {
        match self.context.hosts.get(None, &resource.name_any()) {
            Some(host) if keys::label_of(&*host, label::INVENTORY) != resource.metadata.namespace.as_deref() => Err(
                Error::stalled("NameTaken", "a Host of this name was registered in another way; delete one of the two"),
            ),
            host => Ok(host),
        }
    }

    /// The Host in an empty slot. The one that has only served to look for a machine there is deleted.
    async fn occupant(&self, resource: &ComputeResource) -> Result<Option<Arc<Host>>> {
        let host = self.host_of(resource)?;
        if let Some(unused) = host.as_ref().filter(|it| it.spec.ssh.host_key.is_none() && it.claim().is_none())
            && !keys::is_deleting(&**unused)
        {
            self.context.hosts.delete(unused).await?;
        }
        Ok(host)
    }

    /// Sets what the inventory says, and leaves the rest of the Host, such as its login and its claim.
    async fn register(&self, resource: &ComputeResource, wanted: Host) -> Result<Host> {
        let Some(host) = self.host_of(resource)? else {
            self.context.route(&wanted)?;
            return self.context.hosts.create(&wanted).await;
        };
        let mut updated = Host::clone(&host);
        if host.vm().is_some() {
            return Ok(updated);
        }
        updated.labels_mut().retain(|key, _| !LABELS.contains(&key.as_str()));
        updated.labels_mut().extend(wanted.labels().clone());
        if keys::annotation_of(resource, annotation::SSH_SECRET).is_some() {
            updated.spec.ssh.secret_ref = Some(SecretRef { name: access::secret_name(&wanted).into() });
        }
        updated.spec.address = wanted.spec.address;
        updated.spec.hypervisor =
            wanted.spec.hypervisor.map(|default| updated.spec.hypervisor.take().unwrap_or(default));
        if updated == *host { Ok(updated) } else { self.context.hosts.replace(&updated).await }
    }

    fn mirror(&self, host: Option<&Host>) -> BTreeMap<&'static str, Value> {
        let claim = host.and_then(Host::claim);
        let cluster = claim.and_then(|claim| self.context.claimant(claim));
        let request = cluster.as_ref().and_then(|cluster| cluster.owner_references().first());
        let slice = request.map(|request| &request.name).or(claim.map(|claim| &claim.name));
        let kubeconfigs =
            cluster.as_ref().and_then(|cluster| keys::annotation_of(&**cluster, annotation::KUBECONFIG_NAMESPACE));
        let state = host.map_or(ResourceState::Free, state_of);
        let software = host.map(|host| host.membership().software).unwrap_or_default();
        let applications = software.into_keys().filter(|name| is_application(name));
        BTreeMap::from([
            ("status", json!(state)),
            ("slice", json!(slice.map_or("", String::as_str))),
            ("usernamespace", json!(kubeconfigs.or(claim.map(|claim| &*claim.namespace)).unwrap_or_default())),
            ("apps", json!(Vec::from_iter(applications).join(","))),
        ])
    }
}
