//! A reconcile, restated as the objects that report it.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::core::v1::Pod;
use kube::ResourceExt;
use skerry_api::power::{
    Container, Frequencies, GuaranteedPod, ObjectReport, PowerNodeCpuState, PowerNodeSpec, PowerNodeStatus,
    PowerWorkloadSpec, WorkloadNode,
};
use skerry_power::claim::Claim;
use skerry_power::{CpuSet, ObjectRef, Pool, PowerObject, Role};
use skerry_reconcile::Verdict;

use super::tuning::Tuned;

impl Tuned {
    pub fn spec(&self) -> PowerNodeSpec {
        let pools = &self.plan.wanted.pools;
        let described = |role| {
            let pools = pools.iter().filter(move |pool| pool.role == role);
            pools.filter_map(|Pool { profile, cpus, .. }| Some(format!("{}: {cpus}", profile.as_ref()?)))
        };
        let tuned = pools.iter().filter(|pool| pool.profile.is_some()).flat_map(|pool| pool.cpus.iter()).collect();
        PowerNodeSpec {
            node_name: self.node.name.clone(),
            power_profiles: self.plan.capacity.keys().cloned().collect(),
            power_workloads: described(Role::Exclusive).collect(),
            shared_pool: described(Role::Shared).collect(),
            reserved_pools: described(Role::Reserved).collect(),
            unaffected_cores: self.machine.online.without(&tuned).to_string(),
            power_containers: self.served.iter().map(|(pod, claim)| self.container(pod, claim)).collect(),
            custom_devices: self.objects.config().map(|config| config.spec.custom_devices.clone()).unwrap_or_default(),
        }
    }

    pub fn status(&self) -> PowerNodeStatus {
        let shared = self.plan.wanted.pools.iter().filter(|pool| pool.role == Role::Shared);
        let pods = self.served.chunk_by(|(a, _), (b, _)| a.uid() == b.uid()).filter_map(|claims| {
            let (pod, Claim { namespace, .. }) = claims.first()?;
            Some(GuaranteedPod {
                name: pod.name_any(),
                namespace: namespace.clone(),
                uid: pod.uid()?,
                node: self.node.name.clone(),
                containers: claims.iter().map(|(pod, claim)| self.container(pod, claim)).collect(),
            })
        });
        let drivers: BTreeSet<_> = self.machine.policies.iter().map(|policy| policy.driver.clone()).collect();
        let objects = &self.objects;
        PowerNodeStatus {
            cpu_state: Some(PowerNodeCpuState {
                shared_pool: shared.flat_map(|pool| pool.cpus.ids()).collect(),
                guaranteed_pods: pods.collect(),
            }),
            simulated: self.machine.simulated,
            drivers: drivers.into_iter().collect(),
            frequencies: self.frequencies(),
            objects: [
                self.reports(&objects.configs),
                self.reports(&objects.profiles),
                self.reports(&objects.workloads),
                self.reports(&objects.cstates),
                self.reports(&objects.uncores),
                self.reports(&objects.schedules),
            ]
            .concat(),
            ..PowerNodeStatus::default()
        }
    }

    fn frequencies(&self) -> Vec<Frequencies> {
        let mut ranges = BTreeMap::<_, CpuSet>::new();
        for policy in &self.machine.policies {
            if let Some(scaling) = self.plan.wanted.scaling.get(&policy.id) {
                let megahertz = [scaling.range.min, scaling.range.max].map(|limit| limit.0 / 1000);
                ranges.entry(megahertz).or_default().extend(policy.cpus.iter());
            }
        }
        ranges.into_iter().map(|([min, max], cpus)| Frequencies { cpus: cpus.to_string(), min, max }).collect()
    }

    pub fn verdict(&self) -> Verdict {
        let (cpus, simulated) = (self.machine.online.len(), if self.machine.simulated { "simulated " } else { "" });
        match self.failures.first() {
            Some(first) => {
                Verdict::failing("WriteRefused", format!("cannot write {}: {}", first.write.path, first.cause))
            }
            None if self.machine.policies.is_empty() => {
                Verdict::ready(format!("{cpus} {simulated}CPUs, with no cpufreq"))
            }
            None if !self.objects.select(&self.node) => Verdict::ready("not selected by the PowerConfig"),
            None => Verdict::ready(format!("{cpus} {simulated}CPUs")),
        }
    }

    /// One workload for each profile that pods have, by name.
    pub fn records(&self) -> BTreeMap<String, PowerWorkloadSpec> {
        let profiles: BTreeSet<_> = self.served.iter().map(|(_, claim)| &claim.profile).collect();
        let record = |profile: &String| {
            let claims = || self.served.iter().filter(|(_, claim)| claim.profile == *profile);
            let node = WorkloadNode {
                name: self.node.name.clone(),
                containers: claims().map(|(pod, claim)| self.container(pod, claim)).collect(),
                cpu_ids: claims().flat_map(|(_, claim)| claim.cpus.iter()).collect::<CpuSet>().ids(),
            };
            let (name, power_profile) = (self.record_name(profile), profile.clone());
            (name.clone(), PowerWorkloadSpec { name, power_profile, workload_nodes: Some(node), ..Default::default() })
        };
        profiles.into_iter().map(record).collect()
    }

    fn record_name(&self, profile: &str) -> String {
        format!("{profile}-{}", self.node.name)
    }

    fn container(&self, pod: &Pod, claim: &Claim) -> Container {
        let statuses =
            pod.status.iter().flat_map(|status| [&status.container_statuses, &status.init_container_statuses]);
        let status = statuses.flatten().flatten().find(|status| status.name == claim.container);
        Container {
            name: claim.container.clone(),
            id: status.and_then(|status| status.container_id.clone()).unwrap_or_default(),
            pod: claim.pod.clone(),
            namespace: claim.namespace.clone(),
            exclusive_cpus: claim.cpus.ids(),
            power_profile: claim.profile.clone(),
            workload: self.record_name(&claim.profile),
        }
    }

    fn reports<K: PowerObject>(&self, objects: &[K]) -> Vec<ObjectReport> {
        let report = |object: &K| {
            let reference = ObjectRef::of(object);
            let findings = self.plan.findings.iter().filter(|(about, _)| **about == reference);
            ObjectReport {
                kind: K::KIND,
                name: object.name_any(),
                uid: object.uid().unwrap_or_default(),
                generation: object.meta().generation.unwrap_or_default(),
                findings: findings.map(|(_, finding)| finding).collect(),
            }
        };
        objects
            .iter()
            .filter(|object| self.objects.select(&self.node) && object.addresses(&self.node))
            .map(report)
            .collect()
    }
}
