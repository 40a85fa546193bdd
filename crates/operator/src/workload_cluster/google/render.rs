//! From a WorkloadCluster to Config Connector resources.

use std::collections::BTreeMap;

use kube::api::{DynamicObject, ObjectMeta};
use kube::{Resource, ResourceExt};
use serde_json::{Value, json};
use skerry_api::keys::{self, annotation, label};
use skerry_api::names;
use skerry_api::skerry::{DEFAULT_MAX_PODS, Grace};
use skerry_api::tna::{ClusterType, SharedDeploymentPolicy, WorkloadCluster, WorkloadClusterSpec};

use super::child::Kind;
use super::rules::{Checked, has_vpn, set};

pub const DELETION_POLICY: &str = "cnrm.cloud.google.com/deletion-policy";
pub const PROJECT_ID: &str = "cnrm.cloud.google.com/project-id";
/// Without it Config Connector copies the cloud's defaults into the spec, where they would pass for the user's.
const STATE_INTO_SPEC: &str = "cnrm.cloud.google.com/state-into-spec";
const REMOVE_DEFAULT_POOL: &str = "cnrm.cloud.google.com/remove-default-node-pool";

/// Where resources are made.
pub struct Project<'a> {
    pub id: &'a str,
    /// Only GDCE needs it.
    pub number: Option<u64>,
    pub namespace: &'a str,
}

/// A resource as it should be.
pub struct Wanted {
    pub kind: Kind,
    pub object: DynamicObject,
    /// The path of the field that it stands for.
    pub path: String,
    pub grace: Option<Grace>,
}

/// The cluster comes first.
pub fn render(Checked { object, graces, .. }: &Checked, project: &Project) -> Vec<Wanted> {
    let (spec, name, kinds) = (&object.spec, object.name_any(), Kind::of(object.spec.type_));
    let is_edge = spec.type_ == ClusterType::Gdce;
    let child = |kind: Kind, name: &str, path: &str, labels: &BTreeMap<String, String>, mut fields: Value| {
        fields["location"] = json!(spec.location);
        if is_edge {
            fields["projectRef"] = json!({"external": project.id});
        }
        if !kind.is_cluster() {
            fields["clusterRef"] = json!({"name": cloud_name(&object.name_any(), spec.type_)});
        }
        drop_nulls(&mut fields);
        let metadata =
            ObjectMeta { name: Some(cloud_name(name, spec.type_)), ..metadata(object, kind, labels, project) };
        let object =
            DynamicObject { metadata, ..DynamicObject::new("", &kind.resource()) }.data(json!({"spec": fields}));
        Wanted { kind, object, path: path.into(), grace: None }
    };

    let cluster = if is_edge { edge_cluster(spec, project) } else { gke_cluster(spec) };
    let mut children = vec![child(kinds[0], &name, "spec", &spec.labels, cluster)];
    for (index, (pool, grace)) in spec.node_pools.iter().zip(graces).enumerate() {
        let fields = json!({
            "nodeCount": pool.node_count,
            "nodeLocation": spec.zone.as_ref().filter(|_| is_edge),
            "nodeConfig": (!pool.labels.is_empty()).then(|| json!({"labels": pool.labels})),
        });
        // GDCE's pools share one set of names in a location, so each carries its cluster's.
        let (name, path) = (format!("{name}-{}", pool.name), format!("spec.nodePools[{index}]"));
        children.push(Wanted { grace: grace.clone(), ..child(kinds[1], &name, &path, &spec.labels, fields) });
    }
    if has_vpn(spec) {
        let name = set(&spec.vpn_connection_name).map_or_else(|| format!("{name}-vpn"), str::to_owned);
        let fields = json!({"vpc": set(&spec.vpc), "natGatewayIp": set(&spec.nat_gateway_ip)});
        let labels = spec.vpn_labels.clone().unwrap_or_default();
        children.push(child(Kind::EdgeContainerVpnConnection, &name, "spec", &labels, fields));
    }
    children
}

fn edge_cluster(spec: &WorkloadClusterSpec, project: &Project) -> Value {
    let control_plane = spec.control_plane.clone().unwrap_or_default();
    let policy = control_plane
        .shared_deployment_policy
        .filter(|policy| *policy != SharedDeploymentPolicy::SharedDeploymentPolicyUnspecified);
    let window = spec.window().map(|window| {
        let first = json!({"startTime": window.start_time, "endTime": window.end_time});
        json!({"window": {"recurringWindow": {"window": first, "recurrence": window.recurrence}}})
    });
    json!({
        "fleet": {"projectRef": {"external": project.number.map(|number| format!("projects/{number}"))}},
        "authorization": {"adminUsers": {"usernameRef": {"external": spec.admin_user}}},
        "networking": {"clusterIpv4CidrBlocks": spec.pod_range, "servicesIpv4CidrBlocks": spec.service_range},
        "controlPlane": {"local": {
            "nodeLocation": spec.zone,
            "nodeCount": control_plane.node_count.unwrap_or(3),
            "sharedDeploymentPolicy": policy,
        }},
        "defaultMaxPodsPerNode": spec.default_max_pods_per_node,
        "externalLoadBalancerIpv4AddressPools": spec.external_load_balancer_ipv4_address_pools,
        "maintenancePolicy": window,
        "targetVersion": spec.target_version,
        "releaseChannel": spec.target_version.as_ref().map(|_| "NONE"),
    })
}

fn gke_cluster(spec: &WorkloadClusterSpec) -> Value {
    json!({
        "initialNodeCount": 1,
        "ipAllocationPolicy": {
            "clusterIpv4CidrBlock": spec.pod_range.first(),
            "servicesIpv4CidrBlock": spec.service_range.first(),
        },
        "defaultMaxPodsPerNode": spec.default_max_pods_per_node.unwrap_or(DEFAULT_MAX_PODS),
        "networkRef": set(&spec.vpc).map(|network| json!({"external": network})),
        "maintenancePolicy": spec.window().map(|window| json!({"recurringWindow": window})),
        "minMasterVersion": set(&spec.kubernetes_version).map(|version| version.trim_start_matches('v')),
    })
}

fn metadata(owner: &WorkloadCluster, kind: Kind, labels: &BTreeMap<String, String>, project: &Project) -> ObjectMeta {
    let annotations = [
        (PROJECT_ID, Some(project.id)),
        (STATE_INTO_SPEC, Some("absent")),
        (DELETION_POLICY, deletion_policy(owner)),
        (REMOVE_DEFAULT_POOL, (kind == Kind::ContainerCluster).then_some("true")),
    ];
    let mut labels = labels.clone();
    labels.insert(label::WORKLOAD_CLUSTER.into(), names::to_label_value(&owner.name_any()));
    ObjectMeta {
        namespace: Some(project.namespace.into()),
        labels: Some(labels),
        annotations: Some(
            annotations.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))).collect(),
        ),
        owner_references: Some(owner.controller_owner_ref(&()).into_iter().collect()),
        ..Default::default()
    }
}

/// Config Connector takes over a cloud resource of the same name, which may be someone's only copy of something.
pub fn deletion_policy(owner: &WorkloadCluster) -> Option<&'static str> {
    (keys::annotation_of(owner, annotation::DELETION_POLICY) != Some("delete")).then_some("abandon")
}

/// The text if Google Cloud takes it as a name, else a legal form that ends in a digest of it.
fn cloud_name(text: &str, type_: ClusterType) -> String {
    const DIGITS: usize = 6;
    let longest = if type_ == ClusterType::Gdce { 14 } else { 40 };
    if names::is_dns_label(text) && text.len() <= longest && text.starts_with(char::is_alphabetic) {
        return text.to_owned();
    }
    let readable: String = (text.chars().skip_while(|c| !c.is_ascii_alphabetic()))
        .map(|c| if c.is_ascii_alphanumeric() { c.to_ascii_lowercase() } else { '-' })
        .take(longest - DIGITS - 1)
        .collect();
    let readable = if readable.is_empty() { "x" } else { readable.trim_end_matches('-') };
    format!("{readable}-{}", &names::digest(text)[..DIGITS])
}

fn drop_nulls(value: &mut Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, value| !value.is_null());
        fields.values_mut().for_each(drop_nulls);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_name_gets_a_legal_form_of_its_own() {
        let odd = ["edge-1", "Edge-1", "a-rather-long-name", "a-rather-long-name-2", "5g", "55", "a.b", "%!$&@", "é"];
        let forms = std::collections::BTreeSet::from(odd.map(|text| cloud_name(text, ClusterType::Gdce)));
        assert_eq!(forms.len(), odd.len());
        assert!(forms.iter().all(|form| cloud_name(form, ClusterType::Gdce) == *form), "{forms:?}");
        assert!(forms.contains("edge-1"));
        assert_eq!(cloud_name("a-rather-long-name", ClusterType::Gke), "a-rather-long-name");
    }
}
