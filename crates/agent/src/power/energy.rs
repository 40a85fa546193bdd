//! Counts the energy of the node and of each pod, for `/metrics`.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use k8s_openapi::api::core::v1::Pod;
use kube::{Client, ResourceExt};
use skerry_power::energy::{CpuTime, Meter, share};
use skerry_power::sysfs::{Directory, ReadError, Sysfs};
use skerry_reconcile::metrics::Samples;
use skerry_reconcile::{Metric, Series, Telemetry};

use super::Watched;

/// On the mirror of a static pod: the UID that the kubelet names its cgroup by.
const MIRROR_OF: &str = "kubernetes.io/config.mirror";

/// Far within the minutes that a counter takes to wrap, and too coarse to leak what a CPU computes.
const INTERVAL: Duration = Duration::from_secs(10);

const NODE: [&str; 2] = ["node", "simulated"];
const MEASURED: Metric<2> =
    Metric::gauge("skerry_energy_measured", "Whether the node has working energy counters.", NODE);
const NODE_ENERGY: Metric<2> =
    Metric::counter("skerry_node_energy_joules_total", "Energy used by CPU packages and DRAM.", NODE);
const NODE_POWER: Metric<2> =
    Metric::gauge("skerry_node_power_watts", "Their mean power between the last samples.", NODE);
const POD_ENERGY: Metric<4> = Metric::counter(
    "skerry_pod_energy_joules_total",
    "A pod's share, by CPU time.",
    ["node", "simulated", "namespace", "pod"],
);

pub struct Energy {
    meter: Option<Meter>,
    cgroups: Directory,
    cpu_time: CpuTime,
    simulated: bool,
    node_joules: f64,
    /// The mean between the last two samples.
    watts: f64,
    sampled: Instant,
    /// By namespace and name, for the pods that exist.
    pod_joules: BTreeMap<(String, String), f64>,
}

impl Energy {
    pub fn start(sysfs: &Directory) -> Self {
        let meter = Meter::start(sysfs).inspect_err(|error| tracing::warn!(%error, "energy is not measured"));
        // A stand-in for /sys may hold only CPUs and counters.
        let cgroups = if sysfs.root().join("fs/cgroup").exists() { sysfs.clone() } else { Directory::new("/sys") };
        Self {
            meter: meter.ok().flatten(),
            cpu_time: CpuTime::read(&cgroups).unwrap_or_default(),
            cgroups,
            simulated: sysfs.is_simulated(),
            node_joules: 0.0,
            watts: 0.0,
            sampled: Instant::now(),
            pod_joules: BTreeMap::new(),
        }
    }

    pub fn is_measured(&self) -> bool {
        self.meter.is_some()
    }

    pub async fn run(mut self, watched: Arc<Watched>, telemetry: Telemetry, client: Client) {
        loop {
            let (public, private) = self.metrics(&watched.settings.node);
            telemetry.publish(Series { public, private, client: client.clone() });
            tokio::time::sleep(INTERVAL).await;
            if let Err(error) = self.sample(&watched.settings.sysfs, &watched.pods.all()) {
                crate::FAILURES.count(["energy"]);
                tracing::warn!(%error, "cannot measure energy");
            }
        }
    }

    fn sample(&mut self, sysfs: &Directory, pods: &[Arc<Pod>]) -> Result<(), ReadError> {
        let Some(meter) = &mut self.meter else { return Ok(()) };
        let joules = meter.sample(sysfs)?;
        self.node_joules += joules;
        self.watts = joules / std::mem::replace(&mut self.sampled, Instant::now()).elapsed().as_secs_f64();
        let before = std::mem::replace(&mut self.cpu_time, CpuTime::read(&self.cgroups)?);
        let shares = share(joules, &before, &self.cpu_time);
        let total = |pod: &Arc<Pod>| {
            let key = (pod.namespace()?, pod.name_any());
            let total = self.pod_joules.get(&key).unwrap_or(&0.0)
                + shares.get(pod.annotations().get(MIRROR_OF).or(pod.metadata.uid.as_ref())?)?;
            Some((key, total))
        };
        self.pod_joules = pods.iter().filter_map(total).collect();
        Ok(())
    }

    /// The node's series, and those that name its pods.
    ///
    /// A counter that is absent or has never moved gives no series, so that nobody takes it for a machine that uses
    /// nothing.
    fn metrics(&self, node: &str) -> (String, String) {
        let (mut public, mut private) = (Samples::default(), Samples::default());
        let (simulated, is_counting) = (&self.simulated.to_string(), self.node_joules > 0.0);
        public.set(&MEASURED, [node, simulated], f64::from(is_counting));
        if is_counting {
            public.set(&NODE_ENERGY, [node, simulated], self.node_joules);
            public.set(&NODE_POWER, [node, simulated], self.watts);
            for ((namespace, pod), joules) in &self.pod_joules {
                private.set(&POD_ENERGY, [node, simulated, namespace, pod], *joules);
            }
        }
        (public.render(), private.render())
    }
}
