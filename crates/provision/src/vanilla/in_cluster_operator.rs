//! The in-cluster operator: the controllers that run inside each cluster, so that a site outlives its uplink.
//!
//! Their rights are read from the Helm chart, so that the two ways to install them cannot differ.

use serde_json::{Value, json};
use skerry_api::keys::{LEASE_NAMESPACE, SYSTEM_NAMESPACE};
use skerry_api::{Controller, power};

use super::Error;
use super::addons::{documents, render};
use crate::image;

struct Part {
    controller: Controller,
    /// The namespace that is made for it, and where its `namespace` rules hold. Without one they hold in Skerry's.
    namespace: Option<&'static str>,
    /// RBAC rules by role (`operator`, `agent`) and then by scope (`cluster`, `namespace`).
    access: &'static str,
}

const PARTS: &[Part] = &[
    Part {
        controller: Controller::LoadBalancer,
        namespace: None,
        access: include_str!("../../templates/load-balancer-access.yaml"),
    },
    Part {
        controller: Controller::Power,
        namespace: Some(power::DEFAULT_NAMESPACE),
        access: include_str!("../../../../charts/skerry/parts/power/access.yaml"),
    },
    Part {
        controller: Controller::Rightsizing,
        namespace: None,
        access: include_str!("../../../../charts/skerry/parts/rightsizing/access.yaml"),
    },
    Part {
        controller: Controller::Volumes,
        namespace: None,
        access: include_str!("../../templates/volumes-access.yaml"),
    },
    Part {
        controller: Controller::Autoscaler,
        namespace: None,
        access: include_str!("../../templates/autoscaler-access.yaml"),
    },
];

/// CRDs, rights and the Deployment, in that order. `build` tells one build of Skerry from another.
pub(super) fn objects(build: &str) -> Result<Vec<Value>, Error> {
    let describe = |part: &Part| {
        Ok(
            json!({"name": part.controller.name(), "namespace": part.namespace, "access": documents(part.access)?.pop()}),
        )
    };
    let values = json!({
        "namespace": SYSTEM_NAMESPACE,
        "lease_namespace": LEASE_NAMESPACE,
        "leases": Vec::from_iter(PARTS.iter().map(|part| part.controller.lease())),
        "image": image::SKERRY,
        "build": build,
        "parts": PARTS.iter().map(describe).collect::<Result<Vec<_>, Error>>()?,
        "agent_policy": include_str!("../../../../charts/skerry/parts/power/agent-policy.yaml"),
    });
    let crds = PARTS.iter().flat_map(|part| part.controller.crds()).map(|crd| json!(crd));
    Ok(crds.chain(render(include_str!("../../templates/in-cluster-operator.yaml"), &values)?).collect())
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn nothing_is_applied_before_what_it_needs() {
        let mut applied = BTreeSet::from([format!(r#""Namespace" "{LEASE_NAMESPACE}""#)]);
        for object in objects("1").unwrap() {
            let (metadata, role) = (&object["metadata"], &object["roleRef"]);
            let needs = [(&json!("Namespace"), &metadata["namespace"]), (&role["kind"], &role["name"])];
            for (kind, name) in needs.into_iter().filter(|(_, name)| !name.is_null()) {
                assert!(applied.contains(&format!("{kind} {name}")), "{metadata} needs {kind} {name}");
            }
            applied.insert(format!("{} {}", object["kind"], metadata["name"]));
        }
        assert!(applied.contains(r#""RoleBinding" "skerry:agent:power""#), "{applied:?}");
    }

    #[test]
    fn the_node_plan_is_defined_here_and_not_with_the_clusters() {
        let name = "nodeplans.skerry.dev";
        assert!(objects("1").unwrap().iter().any(|object| object["metadata"]["name"] == name));
        assert!(Controller::Clusters.crds().iter().all(|crd| crd.metadata.name.as_deref() != Some(name)));
    }

    #[test]
    fn a_new_build_replaces_the_pod_and_nothing_else() {
        let pairs = objects("1").unwrap().into_iter().zip(objects("2").unwrap());
        let changed: Vec<_> = pairs.filter(|(old, new)| old != new).map(|(old, _)| old["kind"].clone()).collect();
        assert_eq!(changed, ["Deployment"]);
    }
}
