//! What Google Cloud would refuse in a WorkloadCluster, and what it has no use for.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use serde_json::{Value, json};
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::keys::{self, annotation};
use skerry_api::names;
use skerry_api::skerry::{AddressPools, DEFAULT_MAX_PODS, Field, Grace, Maintenance, Ranges};
use skerry_api::tna::{ClusterType, WorkloadCluster, WorkloadClusterSpec};
use skerry_fleet::window::{Frequency, Windows};

use super::super::origin::annotation_path;
use super::super::translate::{node_count, scale_down_paths};
use crate::children;

const POLICY: &str = "spec.maintenancePolicy";
/// The fields that take effect, as paths below `spec`: for both types, then for each.
const USED: &str = "type location clusterIPv4CIDR serviceIPv4CIDR defaultMaxPodsPerNode maintenancePolicy labels VPC \
    nodePools.name nodePools.nodeCount nodePools.labels nodePools.scaleDownGracePeriodSeconds nodePools.scaleDownTimestamp";
const USED_BY_GKE: &str = "kubernetesVersion";
const USED_BY_GDCE: &str = "zone controlPlane.nodeCount controlPlane.sharedDeploymentPolicy adminUser targetVersion \
    externalLoadBalancerIpv4AddressPools gdceVPNConnectionName natGatewayIP vpnLabels";

/// A WorkloadCluster that Google Cloud can be asked for.
pub struct Checked<'a> {
    pub object: &'a WorkloadCluster,
    /// For each pool.
    pub graces: Vec<Option<Grace>>,
    pub ignored: Vec<IgnoredField>,
}

pub fn check(object: &WorkloadCluster) -> Result<Checked<'_>, FieldErrors> {
    let (spec, mut errors) = (&object.spec, FieldErrors::default());
    names::check_labels(&spec.labels, "spec.labels", &mut errors);
    let policy = keys::annotation_of(object, annotation::DELETION_POLICY);
    if let Some(text) = policy.filter(|text| !["abandon", "delete"].contains(text)) {
        errors.push(annotation_path(annotation::DELETION_POLICY), format!("{text:?} is neither abandon nor delete"));
    }
    let (mut nodes, mut taken, mut graces) = (0, BTreeSet::new(), Vec::new());
    for (index, pool) in spec.node_pools.iter().enumerate() {
        let path = format!("spec.nodePools[{index}]");
        if !taken.insert(&pool.name) {
            errors.push(format!("{path}.name"), format!("{:?} is taken; give the pool another name", pool.name));
        }
        nodes += errors.check(format!("{path}.nodeCount"), node_count(pool)).map_or(0, u64::from);
        names::check_labels(&pool.labels, &format!("{path}.labels"), &mut errors);
        let path = format!("spec.pools[{index}].scaleDown");
        graces.push(pool.scale_down().and_then(|scale_down| scale_down.parse(&path, &mut errors)));
    }
    let ranges = Ranges::parse(
        Field("spec.clusterIPv4CIDR[0]", spec.pod_range.first().map_or("", String::as_str)),
        Field("spec.serviceIPv4CIDR[0]", spec.service_range.first().map_or("", String::as_str)),
        Field("spec.defaultMaxPodsPerNode", spec.default_max_pods_per_node.unwrap_or(DEFAULT_MAX_PODS)),
        nodes,
        &mut errors,
    );
    if let Some(maintenance) = spec.window() {
        check_window(&maintenance, spec.type_, &mut errors);
    }
    let is_version = |text: &&str| {
        text.trim_start_matches('v').strip_prefix("1.").is_some_and(|rest| rest.starts_with(char::is_numeric))
    };
    if spec.type_ == ClusterType::Gdce {
        check_edge(spec, ranges, &mut errors);
    } else if let Some(text) = set(&spec.kubernetes_version).filter(|text| !is_version(text)) {
        errors.push("spec.kubernetesVersion", format!("{text:?} is not a version like 1.34"));
    }
    children::rename(errors, &scale_down_paths(spec)).or(Checked { object, graces, ignored: ignored(object) })
}

fn check_edge(spec: &WorkloadClusterSpec, ranges: Option<Ranges>, errors: &mut FieldErrors) {
    for (path, value) in [("spec.zone", &spec.zone), ("spec.adminUser", &spec.admin_user)] {
        if value.is_none() {
            errors.push(path, "is required for GDCE on the google back end; set it");
        }
    }
    let path = "spec.externalLoadBalancerIpv4AddressPools";
    let entries = spec.external_load_balancer_ipv4_address_pools.as_deref().unwrap_or_default();
    let pools = AddressPools::parse(entries, path, errors);
    let mut inside = ranges.into_iter().flat_map(|ranges| [ranges.pods(), ranges.services()]);
    if let Some(range) = inside.find(|range| pools.overlaps_network(*range)) {
        errors.push(path, format!("overlaps the cluster's own range {range}; choose addresses outside it"));
    }
    if let Some(text) = set(&spec.nat_gateway_ip).filter(|text| text.parse::<std::net::Ipv4Addr>().is_err()) {
        errors.push("spec.natGatewayIP", format!("{text:?} is not an IPv4 address"));
    }
    names::check_labels(&spec.vpn_labels.clone().unwrap_or_default(), "spec.vpnLabels", errors);
}

fn check_window(maintenance: &Maintenance, type_: ClusterType, errors: &mut FieldErrors) {
    let Some(windows) = Windows::parse(maintenance, POLICY, errors) else { return };
    let (path, hours) = (format!("{POLICY}.recurrence"), SignedDuration::from_hours);
    match (type_, windows.frequency()) {
        (_, None) => errors.push(path, "is required on the google back end; set one like FREQ=WEEKLY;BYDAY=SA,SU"),
        (ClusterType::Gdce, Some(Frequency::Daily | Frequency::Weekly)) => {}
        (ClusterType::Gdce, _) => errors.push(path, "GDCE allows only FREQ=DAILY and FREQ=WEEKLY"),
        (ClusterType::Gke, Some(Frequency::Hourly)) => errors.push(path, "GKE allows no frequency below FREQ=DAILY"),
        (ClusterType::Gke, _) => {
            let open = windows.least_open(hours(32 * 24), hours(4)).as_hours();
            if open < 48 {
                let rule = "GKE wants 48 hours in any 32 days, in stretches of 4 hours or more";
                errors.push(POLICY, format!("{rule}, and this gives as few as {open}; lengthen or repeat the window"));
            }
        }
    }
}

/// An empty string, as templates leave behind, is no value.
pub fn set(field: &Option<String>) -> Option<&str> {
    field.as_deref().filter(|text| !text.is_empty())
}

pub fn has_vpn(spec: &WorkloadClusterSpec) -> bool {
    spec.type_ == ClusterType::Gdce && set(&spec.vpc).or(set(&spec.vpn_connection_name)).is_some()
}

/// It goes by what is used, so that a field that is added later is reported until it is given a meaning here.
fn ignored(object: &WorkloadCluster) -> Vec<IgnoredField> {
    let spec = &object.spec;
    let own = if spec.type_ == ClusterType::Gke { USED_BY_GKE } else { USED_BY_GDCE };
    let used: Vec<_> = USED.split(' ').chain(own.split(' ')).collect();
    let annotations =
        [annotation::SITE, annotation::COMPACT, annotation::SNAPSHOT, annotation::RESTORE, annotation::REBOOT]
            .into_iter();
    let mut paths: Vec<_> =
        annotations.filter(|key| keys::annotation_of(object, key).is_some()).map(annotation_path).collect();
    unused(&json!(spec), "spec", &used, &mut paths);

    let reason = format!("{} on the google back end has no use for it", spec.type_.as_str());
    let mut ignored: Vec<_> = paths.into_iter().map(|path| IgnoredField::new(path, &reason)).collect();
    if spec.type_ == ClusterType::Gdce && !has_vpn(spec) {
        let fields =
            [("spec.natGatewayIP", set(&spec.nat_gateway_ip).is_some()), ("spec.vpnLabels", spec.vpn_labels.is_some())];
        let present = fields.into_iter().filter(|(_, present)| *present);
        ignored.extend(present.map(|(path, _)| IgnoredField::new(path, "there is no VPN connection; set spec.VPC")));
    }
    ignored.extend(super::super::translate::lone_timestamps(spec));
    ignored
}

fn unused(value: &Value, path: &str, used: &[&str], found: &mut Vec<String>) {
    for (index, item) in value.as_array().into_iter().flatten().enumerate() {
        unused(item, &format!("{path}[{index}]"), used, found);
    }
    for (field, value) in value.as_object().into_iter().flatten().filter(|(field, _)| !used.contains(&field.as_str())) {
        let inner: Vec<_> = used.iter().filter_map(|used| used.strip_prefix(field)?.strip_prefix('.')).collect();
        let path = format!("{path}.{field}");
        if inner.is_empty() { found.push(path) } else { unused(value, &path, &inner, found) }
    }
}
