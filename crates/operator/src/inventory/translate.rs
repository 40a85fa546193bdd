//! What a ComputeResource stands for.

use std::net::Ipv4Addr;

use kube::ResourceExt;
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::keys::{self, annotation, label};
use skerry_api::names::{is_label_value, spelling, to_label_value};
use skerry_api::skerry::{CONTROL_PLANE, Host, HostSpec, Hypervisor, SecretRef, Ssh, check_address, parse_mac};
use skerry_api::swn::{ComputeResource, Manager, ResourceType, Testbed};
use skerry_fleet::allocation::VmSlot;

use crate::settings::Settings;

/// Those of its Host that a ComputeResource decides.
pub const LABELS: [&str; 4] = [label::ROLE, label::DOMAIN, label::TYPE, label::VM_SLOT];

const FOR_VMS: &str = "it counts only for a VM that Skerry makes";

pub struct Translation {
    /// For a machine that is there.
    pub host: Host,
    /// For a VM that may be made, if none is there.
    pub slot: Option<VmSlot>,
    /// The fields that have no part in that Host.
    pub ignored: Vec<IgnoredField>,
}

pub fn translate(resource: &ComputeResource, settings: &Settings) -> Result<Translation, FieldErrors> {
    let (spec, namespace, mut errors) =
        (&resource.spec, resource.namespace().unwrap_or_default(), FieldErrors::default());
    if !settings.inventory_namespaces.contains(&namespace) {
        let trusted = settings.inventory_namespaces.join(", ");
        errors.push("metadata.namespace", format!("machines are taken only from: {trusted}; move it there"));
        return Err(errors);
    }
    let role = match spec.resource_type {
        Some(ResourceType::MasterNode | ResourceType::MasterVm) => CONTROL_PLANE,
        Some(ResourceType::WorkerNode | ResourceType::WorkerVm) => "worker",
        Some(ResourceType::CloudServer) => "",
        other => {
            let what = if other == Some(ResourceType::Testbed) {
                "Skerry does not create machines on a"
            } else {
                "no slice can be given a"
            };
            let kind = other.map_or("machine without one".into(), |kind| spelling(&kind));
            let remedy = "list each machine as cloudserver, masternode, workernode, mastervm or workervm";
            errors.push("spec.resourcetype", format!("{what} {kind}; {remedy}"));
            return Err(errors);
        }
    };
    errors.check("spec.ip", check_address(&spec.ip));
    let is_vm = matches!(spec.resource_type, Some(ResourceType::MasterVm | ResourceType::WorkerVm));

    let secret_ref = keys::annotation_of(resource, annotation::SSH_SECRET).map(|name| SecretRef { name: name.into() });
    let (ssh, hypervisor) = (Ssh { secret_ref, ..Default::default() }, role.is_empty().then(Hypervisor::default));
    let mut host =
        Host::new(&resource.name_any(), HostSpec { address: spec.ip.clone(), ssh, hypervisor, ..Default::default() });
    let values = [role, &spec.domain, &spec.node_type, if is_vm { "true" } else { "" }];
    let labels = LABELS.into_iter().zip(values).chain([(label::INVENTORY, &*namespace)]);
    let labels = labels.filter(|(_, value)| !["", "none"].contains(value));
    host.labels_mut().extend(labels.map(|(key, value)| (key.into(), to_label_value(value))));

    let manager = match spec.operator {
        Manager::XcpNg | Manager::VirtualBox if role.is_empty() => {
            "Skerry drives neither XCP-ng nor VirtualBox; the machine must run Linux, and its VMs run under QEMU"
        }
        _ => "Skerry manages every machine itself",
    };
    let unused = [
        ("spec.mac", !spec.mac.is_empty(), FOR_VMS),
        ("spec.secondaryip", !spec.secondary_ip.is_empty(), FOR_VMS),
        ("spec.secondarymac", !spec.secondary_mac.is_empty(), FOR_VMS),
        ("spec.site", spec.site != Testbed::Unset, "Skerry does not create machines on testbeds"),
        ("spec.operator", ![Manager::Unset, Manager::Resource].contains(&spec.operator), manager),
    ];
    let ignored = unused.into_iter().filter(|(_, set, _)| *set).map(|(path, _, why)| IgnoredField::new(path, why));
    // What is wrong with a slot matters only once it is known to be empty.
    let mut faults = FieldErrors::default();
    let slot = is_vm.then(|| slot(resource, &host, &mut faults)).flatten();
    if is_empty_slot(resource) {
        errors.0.extend(faults.0);
    }
    errors.or(Translation { host, slot, ignored: ignored.collect() })
}

fn slot(resource: &ComputeResource, host: &Host, errors: &mut FieldErrors) -> Option<VmSlot> {
    let spec = &resource.spec;
    if !is_label_value(&host.name_any()) {
        errors.push("metadata.name", "becomes the Node's name, so it can have at most 63 characters");
    }
    let interfaces =
        [("ip", &spec.ip, "mac", &spec.mac), ("secondaryip", &spec.secondary_ip, "secondarymac", &spec.secondary_mac)];
    let mut addresses = Vec::new();
    for (ip_field, ip, mac_field, mac) in
        interfaces.into_iter().filter(|(_, ip, _, mac)| !ip.is_empty() || !mac.is_empty())
    {
        let ip = ip.parse::<Ipv4Addr>().map_err(|_| format!("{ip:?} is not an IPv4 address, which a VM needs"));
        let mac = errors.check(format!("spec.{mac_field}"), (!mac.is_empty()).then(|| parse_mac(mac)).transpose());
        addresses.extend(errors.check(format!("spec.{ip_field}"), ip).zip(mac));
    }
    Some(VmSlot {
        name: host.name_any(),
        namespace: resource.namespace()?,
        domain: keys::label_of(host, label::DOMAIN).map(Into::into),
        is_for_control_plane: spec.resource_type == Some(ResourceType::MasterVm),
        addresses,
    })
    .filter(|slot| errors.is_empty() && !slot.addresses.is_empty())
}

/// Whether the field takes effect after all if the machine is not there yet.
pub fn is_of_a_slot(field: &IgnoredField) -> bool {
    field.reason == FOR_VMS
}

/// Whether it is a slot at whose address no machine was found.
pub fn is_empty_slot(resource: &ComputeResource) -> bool {
    matches!(resource.spec.resource_type, Some(ResourceType::MasterVm | ResourceType::WorkerVm))
        && keys::annotation_of(resource, annotation::EMPTY_SLOT) == Some("true")
}
