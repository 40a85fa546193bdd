//! Decides which of an entry's pools are VMs.

use std::collections::BTreeSet;
use std::sync::Arc;

use kube::ResourceExt;
use skerry_api::field::IgnoredField;
use skerry_api::skerry::{CONTROL_PLANE, Cluster, Host, OsImage};
use skerry_api::swn::{ComputeResource, ResourceType};

use super::entry::{Entry, Findings};
use crate::children::restate;
use crate::model::lease;

/// Whether VMs can be had.
pub enum Vms {
    /// There is no hypervisor and no image.
    None,
    /// From the images of these names.
    From(BTreeSet<String>),
    /// The caller may not see that.
    Unknown,
}

impl Vms {
    /// A cloudserver counts before it has its Host, so that a request which is applied together with it gets no server.
    pub fn of(images: &[Arc<OsImage>], hosts: &[Arc<Host>], resources: &[Arc<ComputeResource>]) -> Self {
        let has_hypervisor = hosts.iter().any(|host| host.spec.hypervisor.is_some())
            || resources.iter().any(|resource| resource.spec.resource_type == Some(ResourceType::CloudServer));
        if has_hypervisor || !images.is_empty() {
            Self::From(images.iter().map(|it| it.name_any()).collect())
        } else {
            Self::None
        }
    }
}

/// In a fleet without VMs, ClusterSlice's type `vm` selects a host like any other type. A pool that has its hosts stays
/// what it is. `own` is the entry's Cluster as it stands.
pub fn settle(entry: &mut Entry, own: Option<&Cluster>, vms: &Vms, findings: &mut Findings) {
    let running = own.filter(|own| lease::start(own).is_some() && own.status.iter().any(|it| !it.hosts.is_empty()));
    let running = running.map(|own| own.spec.all_pools()).unwrap_or_default();
    let control_plane =
        entry.spec.control_plane.iter_mut().map(|it| ("spec.controlPlane".into(), CONTROL_PLANE, &mut it.vm));
    let pools =
        entry.spec.pools.iter_mut().enumerate().map(|(at, it)| (format!("spec.pools[{at}]"), &*it.name, &mut it.vm));
    for (path, name, vm) in control_plane.chain(pools) {
        let (origin, is_by_type) = (restate(&path, &entry.origins), entry.vms_by_type.contains(&path));
        let mut is_served_otherwise =
            |why: &str| findings.ignored.push(IgnoredField::new(&origin, format!("gets no VMs, since {why}")));
        match (running.iter().find(|pool| pool.name == name).map(|pool| &pool.vm), &*vm, vms) {
            (Some(None), Some(_), Vms::From(_)) if is_by_type => {
                is_served_otherwise("it has its hosts already");
                *vm = None;
            }
            (Some(None), Some(_), _) if is_by_type => *vm = None,
            (Some(Some(had)), Some(asked), _) if had.is_like(asked) => {}
            (Some(None), None, _) | (None, None, _) => {}
            (Some(_), ..) => {
                let why =
                    "its image, its size and whether it is VMs cannot change while it has hosts; make a new request";
                findings.errors.push(origin, why);
            }
            (None, Some(_), Vms::None) if is_by_type => {
                is_served_otherwise("there is no hypervisor; any host that fits serves");
                *vm = None;
            }
            (None, Some(asked), Vms::Unknown) if asked.image.is_empty() && is_by_type => *vm = None,
            (None, Some(asked), _) if asked.image.is_empty() => {
                findings.errors.push(format!("{origin}.osimage"), format!("is needed for VMs{}", offer(vms)));
            }
            (None, Some(asked), Vms::From(images)) if images.contains(&asked.image) => {}
            (None, Some(_), Vms::Unknown) => {}
            (None, Some(asked), _) => {
                findings.errors.push(format!("{origin}.osimage"), OsImage::unknown(&asked.image) + &offer(vms));
            }
        }
    }
}

fn offer(vms: &Vms) -> String {
    match vms {
        Vms::From(images) if !images.is_empty() => {
            format!("; there are: {}", Vec::from_iter(images.clone()).join(", "))
        }
        _ => String::new(),
    }
}
