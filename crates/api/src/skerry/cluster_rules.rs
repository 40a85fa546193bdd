//! What a Cluster must satisfy beyond its schema.

use std::collections::BTreeSet;

use super::{
    CONTROL_PLANE, ClusterSpec, DEFAULT_MAX_PODS, DEFAULT_POD_RANGE, DEFAULT_SERVICE_RANGE, Distribution, Field, Pool,
    Ranges, software,
};
use crate::field::FieldErrors;
use crate::names;

/// Kubernetes' own limit on nodes.
pub const MAX_POOL_SIZE: u32 = 5000;
/// Not counting the control plane. It is not in the schema, which must let a backup with more pools be restored.
pub const MAX_POOLS: usize = 256;

impl ClusterSpec {
    /// Checks every field, and gives the ranges with their defaults filled in.
    pub fn parse(&self) -> Result<Ranges, FieldErrors> {
        let mut errors = FieldErrors::default();
        if let Some(control_plane) = &self.control_plane {
            if self.kubernetes.is_some() && control_plane.count.is_some_and(|count| ![1, 3, 5].contains(&count)) {
                errors.push("spec.controlPlane.count", "etcd needs a majority; set it to 1, 3 or 5");
            }
            for (index, name) in control_plane.extra_sans.iter().enumerate() {
                errors.check(format!("spec.controlPlane.extraSANs[{index}]"), check_subject_name(name));
            }
            names::check_labels(&control_plane.labels, "spec.controlPlane.labels", &mut errors);
            control_plane.placement.check("spec.controlPlane.placement", &mut errors);
            control_plane.vm.iter().for_each(|vm| vm.check("spec.controlPlane.vm", &mut errors));
            control_plane.node.check("spec.controlPlane", &mut errors);
        }
        let mut taken = BTreeSet::from([CONTROL_PLANE]);
        for (index, pool) in self.pools.iter().enumerate() {
            let path = format!("spec.pools[{index}]");
            if !taken.insert(&pool.name) {
                errors.push(format!("{path}.name"), format!("{:?} is taken; give the pool another name", pool.name));
            }
            pool.check(&path, &mut errors);
            let is_vanilla = self.kubernetes.as_ref().is_some_and(|it| it.distribution == Distribution::Vanilla);
            if pool.autoscale.is_some() && (pool.plain || !is_vanilla) {
                errors.push(format!("{path}.autoscale"), "only nodes of vanilla Kubernetes can have it; set count");
            }
        }
        if self.host_count() == 0 {
            errors.push("spec.pools", "asks for no hosts; add a pool or set spec.kubernetes");
        }
        if let Some(kubernetes) = &self.kubernetes {
            let versions = [
                ("containerdVersion", &kubernetes.containerd_version),
                ("criToolsVersion", &kubernetes.cri_tools_version),
            ];
            for (field, version) in versions {
                errors
                    .check(format!("spec.kubernetes.{field}"), version.as_deref().map_or(Ok(()), super::check_version));
            }
        }
        software::check_accounts(&self.accounts, &mut errors);
        self.options.check(&mut errors);
        let network = &self.network;
        network.fabric.iter().for_each(|fabric| fabric.check(&mut errors));
        let ranges = Ranges::parse(
            Field("spec.network.pods[0]", network.pods.first().map_or(DEFAULT_POD_RANGE, String::as_str)),
            Field("spec.network.services[0]", network.services.first().map_or(DEFAULT_SERVICE_RANGE, String::as_str)),
            Field("spec.network.maxPodsPerNode", network.max_pods_per_node.unwrap_or(DEFAULT_MAX_PODS)),
            if self.kubernetes.is_some() { self.host_count() } else { 0 },
            &mut errors,
        );
        errors.or_some(ranges)
    }
}

impl Pool {
    fn check(&self, path: &str, errors: &mut FieldErrors) {
        if !names::is_dns_label(&self.name) {
            errors.push(format!("{path}.name"), "use at most 63 lower-case letters, digits and '-'");
        }
        match (self.count, &self.autoscale) {
            (None, None) => errors.push(format!("{path}.count"), "is missing; set it, or autoscale"),
            (Some(_), Some(_)) => errors.push(format!("{path}.count"), "autoscale takes its place; remove one of them"),
            (None, Some(autoscale)) => autoscale.check(&format!("{path}.autoscale"), errors),
            (Some(_), None) => {}
        }
        names::check_labels(&self.labels, &format!("{path}.labels"), errors);
        for (index, taint) in self.taints.iter().enumerate() {
            let as_label = [(taint.key.clone(), taint.value.clone().unwrap_or_default())].into();
            names::check_labels(&as_label, &format!("{path}.taints[{index}]"), errors);
        }
        self.placement.check(&format!("{path}.placement"), errors);
        self.vm.iter().for_each(|vm| vm.check(&format!("{path}.vm"), errors));
        if let Some(scale_down) = &self.scale_down {
            scale_down.parse(&format!("{path}.scaleDown"), errors);
        }
        self.node.check(path, errors);
    }
}

/// Accepts what a certificate can name: an IP address, or a DNS name that may start with `*.`.
pub fn check_subject_name(name: &str) -> Result<(), String> {
    super::check_address(name.strip_prefix("*.").unwrap_or(name))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn faults(yaml: &str) -> Vec<String> {
        let spec: ClusterSpec = serde_saphyr::from_str(yaml).unwrap();
        spec.parse().err().unwrap_or_default().0.into_iter().map(|error| error.path).collect()
    }

    #[test]
    fn naming_kubernetes_is_enough_for_one_host() {
        let spec: ClusterSpec = serde_saphyr::from_str("kubernetes: {}").unwrap();
        assert_eq!(spec.parse().unwrap().pods().to_string(), DEFAULT_POD_RANGE);
        assert_eq!(spec.host_count(), 1);
    }

    #[test]
    fn every_fault_is_reported_at_once() {
        let yaml = r#"
            kubernetes: {}
            controlPlane: {count: 2, extraSANs: ["*.lab.example", "a b"]}
            admins: [ops@example.org, "system:kube-scheduler"]
            pools:
              - {name: control-plane, count: 1, placement: {near: [10, 100], pack: true, spreadBy: a}}
              - {name: B, count: 1, labels: {"a b": c}, kubelet: {reservedCPUs: "3-1"}}
        "#;
        assert_eq!(
            faults(yaml),
            [
                "spec.controlPlane.count",
                "spec.controlPlane.extraSANs[1]",
                "spec.pools[0].name",
                "spec.pools[0].placement.pack",
                "spec.pools[0].placement.near",
                "spec.pools[1].name",
                "spec.pools[1].labels",
                "spec.pools[1].kubelet.reservedCPUs",
                "spec.admins[1]",
            ]
        );
        assert_eq!(faults("{}"), ["spec.pools"]);
    }

    #[test]
    fn a_pool_has_a_count_or_else_bounds_that_its_nodes_can_follow() {
        for (distribution, pool, expected) in [
            ("vanilla", "autoscale: {min: 0, max: 3, sleepAfter: 1h}", None),
            ("vanilla", "plain: false", Some("count")),
            ("vanilla", "count: 1, autoscale: {min: 0, max: 3}", Some("count")),
            ("vanilla", "autoscale: {min: 4, max: 3}", Some("autoscale.min")),
            ("vanilla", "autoscale: {min: 0, max: 3, sleepAfter: soon}", Some("autoscale.sleepAfter")),
            ("vanilla", "autoscale: {min: 0, max: 3}, plain: true", Some("autoscale")),
            ("k3s", "autoscale: {min: 0, max: 3}", Some("autoscale")),
        ] {
            let yaml = format!("{{kubernetes: {{distribution: {distribution}}}, pools: [{{name: p, {pool}}}]}}");
            assert_eq!(faults(&yaml), Vec::from_iter(expected.map(|field| format!("spec.pools[0].{field}"))), "{pool}");
        }
    }
}
