//! The objects that Skerry keeps inside each cluster.

use std::net::Ipv4Addr;
use std::sync::Arc;

use base64::prelude::*;
use serde::Serialize;
use serde_json::{Value, json};
use skerry_api::keys::{LOAD_BALANCER_CONFIG_MAP, METRICS_API_PORT, SYSTEM_NAMESPACE, WEBHOOK_PORT, label};
use skerry_api::skerry::{CONTROL_PLANE, ClusterSpec, Pool, Ranges, TaintEffect};
use tokio::sync::OnceCell;

use super::{Error, Kit, Secrets, in_cluster_operator};
use crate::artifacts::{Number, Project};
use crate::blocking;
use crate::{image, template};

const MANIFESTS: [&str; 3] = [
    include_str!("../../templates/access.yaml"),
    include_str!("../../templates/coredns.yaml"),
    include_str!("../../templates/storage.yaml"),
];

/// Any before it crashes on an EndpointSlice with a port that has no number.
const SOUND_COREDNS: Number = [1, 11, 0];
const METRICS_SERVER: &str = "metrics-server";

/// All that the objects depend on. Its fingerprint says whether they differ, without the work of making them.
#[derive(Clone, Serialize)]
pub struct Addons {
    dns_address: Ipv4Addr,
    dns_replicas: u64,
    /// A lone replica must not be on a node that is drained whenever it is not needed.
    dns_on_control_plane: bool,
    coredns_image: String,
    /// The label of the EndpointSlices that CoreDNS must not see, if there are any such.
    hidden_from_dns: Option<&'static str>,
    /// Whether Skerry serves the resource metrics API, and not a recipe.
    serves_metrics: bool,
    /// The cluster's CA, in base64.
    ca: String,
    load_balancer_pools: String,
    /// Tells one build of Skerry, and so of the templates, from another.
    build: String,
    #[serde(skip)]
    in_cluster_operator: InClusterOperator,
}

/// The largest of the objects are alike in every cluster, and are made once.
pub(super) type InClusterOperator = Arc<OnceCell<Vec<Arc<Value>>>>;

impl Addons {
    pub fn new(ranges: &Ranges, spec: &ClusterSpec, secrets: &Secrets, kit: &Kit) -> Self {
        Self {
            dns_address: ranges.dns_address(),
            dns_replicas: dns_replicas(spec),
            dns_on_control_plane: dns_replicas(spec) < 2 && spec.pools.iter().any(|pool| pool.autoscale.is_some()),
            coredns_image: image::coredns(kit.release.version_of(Project::CoreDns)),
            hidden_from_dns: (kit.release.number_of(Project::CoreDns) < SOUND_COREDNS)
                .then_some(label::HIDDEN_FROM_DNS),
            serves_metrics: spec.options.applications.iter().all(|it| it.skip || it.recipe() != METRICS_SERVER),
            ca: BASE64_STANDARD.encode(secrets.kubernetes.certificate()),
            load_balancer_pools: spec.network.load_balancer_pools.join("\n"),
            build: kit.build().into(),
            in_cluster_operator: kit.in_cluster_operator(),
        }
    }

    /// What a node needs in order to join and run pods.
    pub fn essentials(&self) -> Result<Vec<Value>, Error> {
        let mut objects = Vec::new();
        for manifest in MANIFESTS {
            objects.extend(render(manifest, &json!(self))?);
        }
        Ok(objects)
    }

    /// What has the API servers call the service `api-extensions`, which must first run beside each of them.
    pub fn extensions(&self) -> Result<Vec<Value>, Error> {
        let mut values = json!(self);
        (values["metrics_port"], values["webhook_port"]) = (json!(METRICS_API_PORT), json!(WEBHOOK_PORT));
        render(include_str!("../../templates/api-extensions.yaml"), &values)
    }

    /// The rest, in the order in which to apply it.
    pub async fn in_cluster_operator(&self) -> Result<Vec<Arc<Value>>, Error> {
        let build = self.build.clone();
        let make = || {
            blocking(move || Ok::<_, Error>(in_cluster_operator::objects(&build)?.into_iter().map(Arc::new).collect()))
        };
        let mut objects = self.in_cluster_operator.get_or_try_init(make).await?.clone();
        let metadata = json!({"name": LOAD_BALANCER_CONFIG_MAP, "namespace": SYSTEM_NAMESPACE});
        let data = json!({"pools": self.load_balancer_pools});
        objects.push(json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}).into());
        Ok(objects)
    }
}

/// No two share a node, so one that had no node to go to would hold up every drain.
fn dns_replicas(spec: &ClusterSpec) -> u64 {
    let is_open = |pool: &Pool| pool.taints.iter().all(|taint| taint.effect == TaintEffect::PreferNoSchedule);
    let pools = spec.all_pools().into_iter().filter(|pool| pool.name == CONTROL_PLANE || !pool.plain && is_open(pool));
    pools.map(|pool| u64::from(pool.min())).sum::<u64>().min(2)
}

pub(super) fn render(manifest: &str, values: &Value) -> Result<Vec<Value>, Error> {
    documents(&template::render(manifest, values)?)
}

pub(crate) fn documents(yaml: &str) -> Result<Vec<Value>, Error> {
    serde_saphyr::from_multiple(yaml).map_err(|error| Error::Manifest(error.to_string()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dns_has_a_second_replica_only_if_a_second_node_can_take_it() {
        let tainted = |effect| json!({"name": "main", "count": 3, "taints": [{"key": "radio", "effect": effect}]});
        for (pool, replicas) in [
            (json!({"name": "main", "count": 0}), 1),
            (json!({"name": "main", "count": 3}), 2),
            (json!({"name": "main", "count": 3, "plain": true}), 1),
            (tainted("NoSchedule"), 1),
            (tainted("PreferNoSchedule"), 2),
        ] {
            let spec = serde_json::from_value(json!({"kubernetes": {}, "pools": [pool]})).unwrap();
            assert_eq!(dns_replicas(&spec), replicas, "{pool}");
        }
    }

    #[test]
    fn a_dns_replica_waits_for_a_node_of_its_own_to_register() {
        for replicas in [1, 2] {
            let values = json!({"dns_address": "10.96.0.10", "dns_replicas": replicas, "dns_on_control_plane": false, "coredns_image": "coredns", "hidden_from_dns": null});
            let objects = render(include_str!("../../templates/coredns.yaml"), &values).unwrap();
            let deployment = objects.iter().find(|object| object["kind"] == "Deployment").unwrap();
            let spread = &deployment["spec"]["template"]["spec"]["topologySpreadConstraints"][0];
            assert_eq!((&spread["maxSkew"], &spread["minDomains"]), (&json!(1), &json!(replicas)));
        }
    }
}
