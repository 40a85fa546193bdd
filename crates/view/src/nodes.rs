//! A node's CPUs, from its PowerNode, and its energy, from its agent's metrics.

use serde::Serialize;
use skerry_api::condition::{Conditioned, Standing};
use skerry_api::power::{Frequencies, PowerNode};
use skerry_api::skerry::Member;
use skerry_power::{Cpu, CpuSet};

/// More are counted, and not drawn.
const MAX_DRAWN: usize = 1024;
const MAX_POOLS: usize = 64;
const HUNGRIEST: usize = 5;

#[derive(Serialize)]
pub struct Node {
    #[serde(flatten)]
    pub member: Member,
    /// Absent until its agent has reported.
    pub cpus: Option<Cpus>,
    pub energy: Energy,
}

#[derive(Serialize)]
pub struct Cpus {
    #[serde(flatten)]
    pub standing: Standing,
    pub simulated: bool,
    pub drivers: Vec<String>,
    pub pools: Vec<Pool>,
    pub count: usize,
    /// Each CPU in order, with the index of its pool.
    pub drawn: Vec<(Cpu, usize)>,
}

#[derive(Debug, Serialize)]
pub struct Pool {
    pub role: Role,
    pub profile: Option<String>,
    pub cpus: CpuSet,
    /// Such as "CPU 0" or "CPUs 1-3", since a bare number reads as a count.
    pub named: String,
    /// The lowest and highest frequency in MHz, for each range that some of its CPUs have.
    pub frequencies: Vec<(u64, u64)>,
    /// Those that have some of its CPUs to themselves, as namespace/name.
    pub pods: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    Exclusive,
    Shared,
    Reserved,
    Untuned,
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(tag = "state", rename_all = "lowercase")]
pub enum Energy {
    /// The agent did not answer.
    Unknown,
    /// Its host is off or on its way back, so the agent is not asked.
    Asleep,
    /// It is a node of an attached cluster on which no agent has reported, so nothing there is asked.
    NoAgent,
    Unmeasured,
    /// Joules count from the agent's start. `pods` are the few that used most.
    Measured {
        joules: f64,
        watts: Option<f64>,
        pods: Vec<(String, f64)>,
    },
}

impl Cpus {
    pub fn of(report: &PowerNode) -> Self {
        let (spec, status) = (&report.spec, report.status.clone().unwrap_or_default());
        let described = (spec.power_workloads.iter().map(|text| (Role::Exclusive, text)))
            .chain([(Role::Shared, &spec.shared_pool)])
            .chain(spec.reserved_pools.iter().map(|text| (Role::Reserved, text)))
            .chain([(Role::Untuned, &spec.unaffected_cores)]);
        let range = |it: &Frequencies| Some((it.cpus.parse::<CpuSet>().ok()?, (it.min, it.max)));
        let ranges = Vec::from_iter(status.frequencies.iter().take(MAX_POOLS).filter_map(range));
        let pool = |(role, text): (Role, &String)| {
            let (profile, cpus) = text.rsplit_once(": ").map_or((None, text.as_str()), |(it, cpus)| (Some(it), cpus));
            let cpus = cpus.parse::<CpuSet>().ok().filter(|cpus| !cpus.is_empty())?;
            let is_here = |id: &i64| Cpu::try_from(*id).is_ok_and(|cpu| cpus.contains(cpu));
            let containers = spec.power_containers.iter().filter(|it| it.exclusive_cpus.iter().any(is_here));
            let mut pods: Vec<_> = containers.map(|it| format!("{}/{}", it.namespace, it.pod)).collect();
            pods.dedup();
            let own = ranges.iter().filter(|(some, _)| some.iter().any(|cpu| cpus.contains(cpu)));
            let frequencies = own.map(|(_, range)| *range).collect();
            Some(Pool { role, profile: profile.map(Into::into), named: cpus.named(), frequencies, cpus, pods })
        };
        let pools: Vec<_> = described.take(MAX_POOLS).filter_map(pool).collect();
        let mut drawn: Vec<_> =
            pools.iter().enumerate().flat_map(|(index, pool)| pool.cpus.iter().map(move |cpu| (cpu, index))).collect();
        let count = drawn.len();
        drawn.sort_unstable();
        drawn.truncate(MAX_DRAWN);
        Self { standing: report.standing(), simulated: status.simulated, drivers: status.drivers, pools, count, drawn }
    }
}

impl Energy {
    /// Label values are the names of Kubernetes objects, so they hold no quote or comma.
    pub fn from_metrics(text: &str) -> Self {
        let series = |name: &'static str| {
            text.lines().filter_map(move |line| {
                let (labels, value) = line.strip_prefix(name)?.strip_prefix('{')?.rsplit_once("} ")?;
                Some((labels, value.parse::<f64>().ok().filter(|value| value.is_finite())?))
            })
        };
        let Some((_, joules)) = series("skerry_node_energy_joules_total").next() else { return Self::Unmeasured };
        let pod = |(labels, joules): (&str, f64)| {
            let label = |key: &str| labels.split(',').find_map(|it| it.strip_prefix(key)?.strip_suffix('"'));
            Some((format!("{}/{}", label("namespace=\"")?, label("pod=\"")?), joules))
        };
        let mut pods: Vec<_> = series("skerry_pod_energy_joules_total").filter_map(pod).collect();
        pods.sort_by(|a, b| b.1.total_cmp(&a.1));
        pods.truncate(HUNGRIEST);
        Self::Measured { joules, watts: series("skerry_node_power_watts").next().map(|(_, watts)| watts), pods }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_cpu_is_drawn_in_its_pool_and_a_pool_that_makes_no_sense_is_left_out() {
        let spec = json!({
            "powerWorkloads": ["performance: 2", "odd: 9-1"],
            "sharedPool": "frugal: 1,3",
            "unaffectedCores": "0",
            "powerContainers": [{"namespace": "ran", "pod": "radio", "exclusiveCpus": [2]}],
        });
        let ranges = json!([{"cpus": "1", "min": 800, "max": 1000}, {"cpus": "2-3", "min": 900, "max": 3600}]);
        let report = json!({"metadata": {}, "spec": spec, "status": {"frequencies": ranges}});
        let cpus = Cpus::of(&serde_json::from_value(report).unwrap());
        assert_eq!(cpus.drawn, [(0, 2), (1, 1), (2, 0), (3, 1)]);
        let pools = json!([
            {"role": "exclusive", "profile": "performance", "cpus": "2", "named": "CPU 2",
                "frequencies": [[900, 3600]], "pods": ["ran/radio"]},
            {"role": "shared", "profile": "frugal", "cpus": "1,3", "named": "CPUs 1,3",
                "frequencies": [[800, 1000], [900, 3600]], "pods": []},
            {"role": "untuned", "profile": null, "cpus": "0", "named": "CPU 0", "frequencies": [], "pods": []},
        ]);
        assert_eq!(json!(cpus.pools), pools);
    }

    #[test]
    fn a_node_without_counters_is_not_one_that_uses_nothing() {
        assert_eq!(Energy::from_metrics("skerry_energy_measured{node=\"a\"} 0\n"), Energy::Unmeasured);
        let metrics = r#"# TYPE skerry_node_energy_joules_total counter
skerry_node_energy_joules_total{node="a",simulated="false"} 900
skerry_node_power_watts{node="a",simulated="false"} 12.5
skerry_pod_energy_joules_total{node="a",simulated="false",namespace="x",pod="small"} 1
skerry_pod_energy_joules_total{node="a",simulated="false",namespace="x",pod="odd"} NaN
skerry_pod_energy_joules_total{node="a",simulated="false",namespace="x",pod="big"} 20"#;
        let pods = vec![("x/big".into(), 20.0), ("x/small".into(), 1.0)];
        assert_eq!(Energy::from_metrics(metrics), Energy::Measured { joules: 900.0, watts: Some(12.5), pods });
    }
}
