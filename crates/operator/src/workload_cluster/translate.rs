//! From a WorkloadCluster to a Cluster.

use std::collections::BTreeMap;

use kube::ResourceExt;
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::keys::{self, SYSTEM_NAMESPACE, annotation, label};
use skerry_api::names;
use skerry_api::skerry::{
    CONTROL_PLANE, Cluster, ClusterSpec, ControlPlane, Kubernetes, MAX_POOL_SIZE, Network, Placement, Pool,
};
use skerry_api::tna::{NodePool, SharedDeploymentPolicy, WorkloadCluster, WorkloadClusterSpec};
use skerry_fleet::sites::Sites;

use super::origin::annotation_path;
use crate::children;
use crate::model::{Design, Record};

const PATHS: [(&str, &str); 9] = [
    ("spec.network.fabric", "spec.fabric"),
    ("spec.network.pods", "spec.clusterIPv4CIDR"),
    ("spec.network.services", "spec.serviceIPv4CIDR"),
    ("spec.network.maxPodsPerNode", "spec.defaultMaxPodsPerNode"),
    ("spec.kubernetes.version", "spec.kubernetesVersion"),
    ("spec.controlPlane.extraSANs[0]", "spec.natGatewayIP"),
    ("spec.network.loadBalancerPools", "spec.externalLoadBalancerIpv4AddressPools"),
    ("spec.maintenance", "spec.maintenancePolicy"),
    ("spec.pools", "spec.nodePools"),
];

#[derive(Debug)]
pub struct Translation {
    pub cluster: Cluster,
    pub ignored: Vec<IgnoredField>,
}

impl Translation {
    /// Says so if the cluster is to be built in a site that is not in effect.
    pub fn missing_site(&self, sites: &Sites) -> Option<String> {
        let wanted =
            site_of(&self.cluster).filter(|id| sites.accepted().all(|site| site.id != names::to_label_value(id)))?;
        Some(format!("spec.zone: no site has the datacenter_id {wanted:?}; apply an MLSysOpsDatacenter that does"))
    }
}

/// `built` is the Cluster as it stands, once building has started.
pub fn translate(object: &WorkloadCluster, built: Option<(&Cluster, &Record)>) -> Result<Translation, FieldErrors> {
    let (spec, mut errors) = (&object.spec, FieldErrors::default());
    names::check_labels(&spec.labels, "spec.labels", &mut errors);

    let mut cluster_spec = to_cluster_spec(object, &mut errors);
    if errors.check(annotation_path(annotation::COMPACT), asks_for_compact(object)) == Some(true) {
        compact(&mut cluster_spec);
    }
    if let Err(faults) = Design::parse(&cluster_spec, built.map(|(_, record)| record)) {
        let mut paths = scale_down_paths(spec);
        paths.push((format!("spec.admins[{}]", spec.options.admins.len()), "spec.adminUser".into()));
        errors.0.extend(children::rename(children::rename(faults, &paths), &PATHS).0);
    }

    let mut cluster = Cluster::new(&object.name_any(), cluster_spec);
    cluster.metadata.namespace = Some(SYSTEM_NAMESPACE.into());
    cluster.labels_mut().extend(spec.labels.clone().into_iter().filter(|(key, _)| key != label::ID));
    let reboot = keys::annotation_of(object, annotation::REBOOT);
    cluster.annotations_mut().extend(reboot.map(|order| (annotation::REBOOT.into(), order.into())));
    if let Some((built, _)) = built {
        for (path, asked, fixed) in
            [("spec.zone", site_of(&cluster), site_of(built)), ("spec.location", region_of(&cluster), region_of(built))]
        {
            if asked != fixed {
                errors.push(
                    path,
                    format!("cannot change once the cluster is built; set it back to {}", fixed.unwrap_or("nothing")),
                );
            }
        }
    }
    errors.or(Translation { cluster, ignored: ignored(object) })
}

fn to_cluster_spec(object: &WorkloadCluster, errors: &mut FieldErrors) -> ClusterSpec {
    let spec = &object.spec;
    let site = keys::annotation_of(object, annotation::SITE).or(spec.zone.as_deref());
    let in_site = |own: &Placement| Placement { domain: own.domain.clone().or(site.map(Into::into)), ..own.clone() };
    let region = BTreeMap::from([(label::REGION.to_owned(), names::to_label_value(&spec.location))]);
    let control_plane = spec.control_plane.clone().unwrap_or_default();
    if control_plane.placement.domain.is_some() {
        let remedy = "the control plane is in the cluster's site; name that in zone or the annotation skerry.dev/site";
        errors.push("spec.controlPlane.placement.domain", remedy);
    }
    let pools = spec.node_pools.iter().enumerate().map(|(index, pool)| Pool {
        name: pool_name(&pool.name),
        count: errors
            .check(format!("spec.nodePools[{index}].nodeCount"), node_count(pool))
            .or(Some(1))
            .filter(|_| pool.autoscale.is_none()),
        autoscale: pool.autoscale.clone(),
        labels: region.clone().into_iter().chain(pool.labels.clone()).collect(),
        plain: false,
        taints: pool.taints.clone(),
        placement: in_site(&pool.placement),
        vm: pool.vm.clone(),
        scale_down: pool.scale_down(),
        node: pool.node.clone(),
    });
    let mut options = spec.options.clone();
    options.admins.extend(spec.admin_user.clone().filter(|user| !spec.options.admins.contains(user)));
    ClusterSpec {
        kubernetes: Some(Kubernetes { version: spec.kubernetes_version.clone(), ..Default::default() }),
        pools: pools.collect(),
        control_plane: Some(ControlPlane {
            count: Some(if control_plane.node_count == Some(1) { 1 } else { 3 }),
            endpoint: control_plane.endpoint,
            schedulable: match control_plane.shared_deployment_policy {
                Some(SharedDeploymentPolicy::Allowed) => Some(true),
                Some(SharedDeploymentPolicy::Disallowed) => Some(false),
                Some(SharedDeploymentPolicy::SharedDeploymentPolicyUnspecified) | None => None,
            },
            extra_sans: spec.nat_gateway_ip.iter().filter(|address| !address.is_empty()).cloned().collect(),
            labels: region,
            placement: in_site(&control_plane.placement),
            vm: control_plane.vm,
            node: control_plane.node,
        }),
        network: Network {
            pods: spec.pod_range.clone(),
            services: spec.service_range.clone(),
            max_pods_per_node: spec.default_max_pods_per_node,
            load_balancer_pools: spec.external_load_balancer_ipv4_address_pools.clone().unwrap_or_default(),
            fabric: spec.fabric.clone(),
        },
        maintenance: spec.window(),
        accounts: vec![],
        options,
    }
}

fn asks_for_compact(object: &WorkloadCluster) -> Result<bool, String> {
    let text = keys::annotation_of(object, annotation::COMPACT).unwrap_or("false");
    text.parse().map_err(|_| format!("{text:?} is neither \"true\" nor \"false\""))
}

/// Lets the control-plane hosts stand in for as many of the first pool's, with what they do not set themselves.
fn compact(spec: &mut ClusterSpec) {
    let control_plane = spec.control_plane.as_mut().filter(|control_plane| control_plane.schedulable == Some(true));
    let Some((control_plane, pool)) = control_plane.zip(spec.pools.first_mut()) else { return };
    let without_them = |hosts: u32| hosts.saturating_sub(control_plane.count.unwrap_or(1));
    pool.count = pool.count.map(without_them);
    if let Some(bounds) = &mut pool.autoscale {
        (bounds.min, bounds.max) = (without_them(bounds.min), without_them(bounds.max));
        pool.count = pool.autoscale.take_if(|bounds| bounds.max == 0).map(|_| 0);
    }
    // A label that is wrong is reported once, for the pool.
    let mut labels = pool.labels.clone();
    labels.retain(|key, value| names::is_label_key(key) && names::is_label_value(value));
    labels.append(&mut control_plane.labels);
    control_plane.labels = labels;
    control_plane.node = std::mem::take(&mut control_plane.node).or(pool.node.clone());
    control_plane.vm = control_plane.vm.take().or(pool.vm.clone());
    let in_site = Placement { domain: control_plane.placement.domain.clone(), ..Default::default() };
    if control_plane.placement == in_site {
        control_plane.placement = Placement { domain: in_site.domain, ..pool.placement.clone() };
    }
}

fn site_of(cluster: &Cluster) -> Option<&str> {
    cluster.spec.control_plane.as_ref()?.placement.domain.as_deref()
}

fn region_of(cluster: &Cluster) -> Option<&str> {
    cluster.spec.control_plane.as_ref()?.labels.get(label::REGION).map(String::as_str)
}

fn pool_name(name: &str) -> String {
    if name == CONTROL_PLANE { format!("{name}-pool") } else { names::to_dns_label(name) }
}

pub(super) fn node_count(pool: &NodePool) -> Result<u32, String> {
    let count = u32::try_from(pool.node_count).ok().filter(|count| (1..=MAX_POOL_SIZE).contains(count));
    count.ok_or_else(|| format!("{} is outside 1 to {MAX_POOL_SIZE}", pool.node_count))
}

/// From the paths of a Cluster's `scaleDown` to those of the fields that fill it.
pub(super) fn scale_down_paths(spec: &WorkloadClusterSpec) -> Vec<(String, String)> {
    let fields = [("gracePeriodSeconds", "scaleDownGracePeriodSeconds"), ("startTime", "scaleDownTimestamp")];
    let of_pool = |index| {
        fields.map(|(from, to)| {
            (format!("spec.pools[{index}].scaleDown.{from}"), format!("spec.nodePools[{index}].{to}"))
        })
    };
    (0..spec.node_pools.len()).flat_map(of_pool).collect()
}

pub(super) fn lone_timestamps(spec: &WorkloadClusterSpec) -> impl Iterator<Item = IgnoredField> {
    let is_lone = |pool: &NodePool| pool.scale_down_timestamp.is_some() && pool.scale_down().is_none();
    spec.node_pools.iter().enumerate().filter(move |(_, pool)| is_lone(pool)).map(|(index, _)| {
        IgnoredField::new(format!("spec.nodePools[{index}].scaleDownTimestamp"), "needs scaleDownGracePeriodSeconds")
    })
}

fn ignored(object: &WorkloadCluster) -> Vec<IgnoredField> {
    const GOOGLE: &str = "has a meaning only on the google back end";
    let spec = &object.spec;
    let has_annotation = |key| keys::annotation_of(object, key).is_some();
    let is_shared = spec.control_plane.as_ref().and_then(|control_plane| control_plane.shared_deployment_policy)
        == Some(SharedDeploymentPolicy::Allowed);
    let [compact, deletion] = [annotation::COMPACT, annotation::DELETION_POLICY].map(annotation_path);
    let fields = [
        (
            compact.as_str(),
            asks_for_compact(object) == Ok(true) && !is_shared,
            "needs spec.controlPlane.sharedDeploymentPolicy: ALLOWED",
        ),
        (
            "spec.nodePools[0].taints",
            asks_for_compact(object) == Ok(true)
                && is_shared
                && spec.node_pools.first().is_some_and(|it| !it.taints.is_empty()),
            "are not put on the control-plane hosts that stand in for the pool's",
        ),
        (&deletion, has_annotation(annotation::DELETION_POLICY), GOOGLE),
        (
            "spec.zone",
            spec.zone.is_some() && has_annotation(annotation::SITE),
            "the annotation skerry.dev/site names the site",
        ),
        ("spec.VPC", spec.vpc.is_some(), GOOGLE),
        ("spec.gdceVPNConnectionName", spec.vpn_connection_name.is_some(), GOOGLE),
        ("spec.vpnLabels", spec.vpn_labels.is_some(), GOOGLE),
        ("spec.targetVersion", spec.target_version.is_some(), "names Google's own software; use kubernetesVersion"),
    ];
    let set = fields.into_iter().filter(|(_, set, _)| *set);
    let is_overruled = |pool: &NodePool| pool.autoscale.as_ref().is_some_and(|it| i64::from(it.max) != pool.node_count);
    let counts = spec.node_pools.iter().enumerate().filter(|(_, pool)| is_overruled(pool)).map(|(index, _)| {
        IgnoredField::new(
            format!("spec.nodePools[{index}].nodeCount"),
            "autoscale takes its place; set it to autoscale.max",
        )
    });
    set.map(|(path, _, reason)| IgnoredField::new(path, reason)).chain(lone_timestamps(spec)).chain(counts).collect()
}
