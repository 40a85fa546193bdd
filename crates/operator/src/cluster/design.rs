//! A valid Cluster: its own field rules, what can be had, and what may no longer change.

use std::sync::Arc;

use jiff::SignedDuration;
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::names::spelling;
use skerry_api::skerry::{AddressPools, ClusterSpec, Distribution, Endpoint, Host, Network, Pool, Ranges};
use skerry_fleet::window::Windows;
use skerry_provision::artifacts::{KubernetesVersion, RequestedVersion};
use skerry_provision::vanilla::Packages;

use super::marks::{PENDING, PLAIN};
use super::record::{Built, Record};
use super::roster::{is_control_plane, pool_of};

const VERSION: &str = "spec.kubernetes.version";

#[derive(Clone, Debug)]
pub struct Design {
    /// The control plane comes first.
    pub pools: Vec<Pool>,
    pub kubernetes: Option<Kubernetes>,
    pub windows: Option<Windows>,
    /// How long a host must be dead to be replaced, if repair is on.
    pub repair: Option<SignedDuration>,
    pub ignored: Vec<IgnoredField>,
}

#[derive(Clone, Debug)]
pub struct Kubernetes {
    pub distribution: Distribution,
    /// The version asked for. An upgrade to it may still wait for a window.
    pub version: KubernetesVersion,
    /// Whether that was asked for by its patch, and not by its minor alone.
    pub names_patch: bool,
    pub ranges: Ranges,
    pub extra_names: Vec<String>,
    pub endpoint: Option<Endpoint>,
    pub load_balancers: AddressPools,
    pub fabric: Option<String>,
    pub packages: Packages,
}

impl Kubernetes {
    /// `None` for plain machines, or with a fault in `errors`.
    fn parse(
        spec: &ClusterSpec,
        ranges: Option<Ranges>,
        built: Option<&Built>,
        errors: &mut FieldErrors,
    ) -> Option<Self> {
        let kubernetes = spec.kubernetes.as_ref()?;
        let asked = kubernetes.version.as_deref().map(str::parse::<RequestedVersion>).transpose();
        let asked = errors.check(VERSION, asked.map_err(|error| error.to_string()));
        let version = asked.as_ref().and_then(|asked| errors.check(VERSION, version(asked.as_ref(), built)));
        if let Some((ranges, built)) = ranges.zip(built) {
            check_unchanged(&ranges, &built.ranges, errors);
        }
        if let Some(built) = built.filter(|built| built.distribution != kubernetes.distribution) {
            let message =
                format!("cannot change once the cluster is built; set it back to {}", spelling(&built.distribution));
            errors.push("spec.kubernetes.distribution", message);
        }
        let fabric = spec.network.fabric.as_ref().map(|fabric| fabric.name.clone());
        if let Some(built) = built.filter(|built| built.fabric != fabric) {
            let remedy = built.fabric.as_ref().map_or("remove it".into(), |name| format!("set it back to {name}"));
            errors.push("spec.network.fabric.name", format!("cannot change once the cluster is built; {remedy}"));
        }
        let packages = Packages {
            containerd: kubernetes.containerd_version.clone(),
            cri_tools: kubernetes.cri_tools_version.clone(),
        };
        let extra_names = spec.control_plane.iter().flat_map(|plane| plane.extra_sans.clone()).collect();
        let (endpoint, load_balancers) = floating_addresses(spec, ranges, errors);
        Some(Self {
            distribution: kubernetes.distribution,
            version: version?,
            names_patch: asked?.is_some_and(|asked| asked.names_patch()),
            ranges: ranges?,
            extra_names,
            endpoint,
            load_balancers,
            fabric,
            packages,
        })
    }
}

impl Design {
    /// The one check behind the reconciler, the allocator, the translators and dry runs.
    pub fn parse(spec: &ClusterSpec, record: Option<&Record>) -> Result<Self, FieldErrors> {
        let (ranges, mut errors) =
            spec.parse().map_or_else(|errors| (None, errors), |ranges| (Some(ranges), FieldErrors::default()));
        if record.is_some_and(|record| record.kubernetes.is_some() != spec.kubernetes.is_some()) {
            errors.push("spec.kubernetes", "cannot be added or removed once the hosts are set up; revert the edit");
        }
        let built = record.and_then(|record| record.kubernetes.as_ref());
        let kubernetes = Kubernetes::parse(spec, ranges, built, &mut errors);
        let windows =
            spec.maintenance.as_ref().and_then(|policy| Windows::parse(policy, "spec.maintenance", &mut errors));
        let repair = spec.repair.as_ref().and_then(|repair| errors.check("spec.repair.after", repair.delay()));
        let mut design = Self { pools: spec.all_pools(), kubernetes, windows, repair, ignored: ignored(spec) };
        super::packaged::restrict(&mut design, spec, built, &mut errors);
        errors.or(design)
    }

    /// Adds what depends on the hosts that the cluster holds.
    pub fn with_hosts(mut self, spec: &ClusterSpec, hosts: &[Arc<Host>], built: Option<&Built>) -> Self {
        // A pool that was removed is one whose count is 0, until its last host has left or moved.
        for host in hosts.iter().filter(|host| host.is_touched()) {
            let name = pool_of(host);
            if self.pool(name).is_none() {
                let earlier = built.and_then(|built| built.earlier_pools().find(|pool| pool.name == name)).cloned();
                let pool = earlier.unwrap_or_else(|| Pool { name: name.into(), ..Pool::default() });
                self.pools.push(Pool { count: 0, ..pool });
            }
        }
        let is_worker = |host: &Arc<Host>| {
            host.is_touched() && host.release().is_none() && !is_control_plane(host) && !self.is_plain(host)
        };
        let is_told = spec.control_plane.as_ref().is_some_and(|plane| plane.schedulable.is_some());
        if self.kubernetes.is_some() && !is_told && !hosts.iter().any(is_worker) {
            self.pools[0].taints.clear();
        }
        self
    }

    /// The version of the pinned programs that go to its hosts.
    pub fn version(&self) -> KubernetesVersion {
        self.kubernetes.as_ref().map(|kubernetes| kubernetes.version).unwrap_or_default()
    }

    pub fn distribution(&self) -> Distribution {
        self.kubernetes.as_ref().map(|kubernetes| kubernetes.distribution).unwrap_or_default()
    }

    /// A host that is set up stays what it is, whatever its pool says later.
    pub fn is_plain(&self, host: &Host) -> bool {
        match host.applied() {
            None | Some(PENDING) => {
                self.kubernetes.is_none() || self.pool(pool_of(host)).is_some_and(|pool| pool.plain)
            }
            Some(applied) => applied == PLAIN,
        }
    }

    pub fn pool(&self, name: &str) -> Option<&Pool> {
        self.pools.iter().find(|pool| pool.name == name)
    }
}

/// A cluster stays at the patch release that its version was first resolved to, until the next minor is asked for.
fn version(asked: Option<&RequestedVersion>, built: Option<&Built>) -> Result<KubernetesVersion, String> {
    let running =
        built.map(|built| KubernetesVersion::resolve(&built.version)).transpose().map_err(|error| error.to_string())?;
    let minor = asked.map(RequestedVersion::minor);
    let upgrading = built.is_some_and(|built| built.upgrade_from.is_some());
    match running.zip(minor) {
        Some((running, minor)) if minor < running.minor() => {
            Err(format!("the cluster has gone to {running}, and Kubernetes cannot go back; revert the edit"))
        }
        Some((running, minor)) if minor > running.minor() + 1 || (minor > running.minor() && upgrading) => {
            Err(format!(
                "upgrades go one minor at a time; let the cluster finish at {running}, and then at 1.{}",
                running.minor() + 1
            ))
        }
        _ => {
            let asked = asked.map(RequestedVersion::resolve).transpose().map_err(|error| error.to_string())?;
            Ok(asked
                .filter(|asked| Some(asked.minor()) != running.map(KubernetesVersion::minor))
                .or(running)
                .unwrap_or_default())
        }
    }
}

fn floating_addresses(
    spec: &ClusterSpec,
    ranges: Option<Ranges>,
    errors: &mut FieldErrors,
) -> (Option<Endpoint>, AddressPools) {
    const ENDPOINT: &str = "spec.controlPlane.endpoint";
    const POOLS: &str = "spec.network.loadBalancerPools";
    let endpoint =
        spec.control_plane.as_ref().and_then(|plane| errors.check(ENDPOINT, Endpoint::parse(plane.endpoint.as_ref()?)));
    let pools = AddressPools::parse(&spec.network.load_balancer_pools, POOLS, errors);
    let floating = endpoint.as_ref().and_then(Endpoint::floating);
    for range in ranges.iter().flat_map(|ranges| [ranges.pods(), ranges.services()]) {
        let overlaps = [
            (ENDPOINT, floating.is_some_and(|address| range.contains(&address))),
            (POOLS, pools.overlaps_network(range)),
        ];
        for (path, _) in overlaps.into_iter().filter(|(_, overlaps)| *overlaps) {
            errors
                .push(path, format!("overlaps the cluster's range {range}; choose free addresses on the hosts' link"));
        }
    }
    if let Some(address) = floating.filter(|address| pools.contains(*address)) {
        errors.push(ENDPOINT, format!("{address} is also among the addresses for load balancers; choose another"));
    }
    (endpoint, pools)
}

fn check_unchanged(asked: &Ranges, built: &Ranges, errors: &mut FieldErrors) {
    let values =
        |ranges: &Ranges| [ranges.pods().to_string(), ranges.services().to_string(), ranges.max_pods().to_string()];
    let paths = ["spec.network.pods[0]", "spec.network.services[0]", "spec.network.maxPodsPerNode"];
    for ((path, asked), built) in paths.into_iter().zip(values(asked)).zip(values(built)) {
        if asked != built {
            errors.push(path, format!("cannot change once the cluster is built; set it back to {built}"));
        }
    }
}

fn ignored(spec: &ClusterSpec) -> Vec<IgnoredField> {
    let is_plain = spec.kubernetes.is_none();
    let mut fields = vec![("spec.network".to_owned(), is_plain && spec.network != Network::default())];
    fields.push(("spec.maintenance".into(), is_plain && spec.maintenance.is_some()));
    fields.push(("spec.admins".into(), is_plain && !spec.admins.is_empty()));
    if let Some(plane) = spec.control_plane.as_ref().filter(|_| is_plain) {
        let set = [
            ("schedulable", plane.schedulable.is_some()),
            ("endpoint", plane.endpoint.is_some()),
            ("extraSANs", !plane.extra_sans.is_empty()),
            ("labels", !plane.labels.is_empty()),
            ("kubelet", plane.kubelet.is_some()),
        ];
        fields.extend(set.map(|(field, set)| (format!("spec.controlPlane.{field}"), set)));
    }
    for (index, pool) in spec.pools.iter().enumerate().filter(|(_, pool)| is_plain || pool.plain) {
        let set = [
            ("labels", !pool.labels.is_empty()),
            ("taints", !pool.taints.is_empty()),
            ("kubelet", pool.kubelet.is_some()),
            ("scaleDown", pool.scale_down.is_some()),
        ];
        fields.extend(set.map(|(field, set)| (format!("spec.pools[{index}].{field}"), set)));
    }
    fields
        .into_iter()
        .filter(|(_, set)| *set)
        .map(|(path, _)| IgnoredField::new(path, "plain machines have no use for it"))
        .collect()
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};
    use skerry_api::keys::annotation;
    use skerry_provision::vanilla::Secrets;

    use super::*;

    fn built(spec: Value) -> Built {
        let (spec, lifetime): (ClusterSpec, _) = (from_value(spec).unwrap(), SignedDuration::from_hours(1));
        let secrets = Secrets::generate(jiff::Timestamp::UNIX_EPOCH, lifetime).unwrap();
        Built { spec: Some(spec.clone()), ..Built::new("1.34.3".into(), spec.parse().unwrap(), None, secrets) }
    }

    fn worker(pool: &str, annotations: Value) -> Arc<Host> {
        let claim = json!({"namespace": "n", "name": "c", "id": "x", "pool": pool});
        let host = json!({"metadata": {"annotations": annotations}, "spec": {"address": "a", "claimRef": claim}});
        Arc::new(from_value(host).unwrap())
    }

    #[test]
    fn no_spelling_of_an_earlier_version_takes_a_cluster_back() {
        let record = Record { kubernetes: Some(built(json!({"kubernetes": {}}))) };
        for version in ["1.33", "1.33-00", "v1.33.4-1.1", " 1.33\n", "1.33.4", "1.20"] {
            let spec = from_value(json!({"kubernetes": {"version": version}})).unwrap();
            let refusal = Design::parse(&spec, Some(&record)).unwrap_err().to_string();
            assert!(refusal.contains("cannot go back"), "{version:?}: {refusal}");
        }
    }

    #[test]
    fn the_control_plane_takes_workloads_while_there_is_no_worker_unless_it_is_told_otherwise() {
        let installed = || json!({annotation::APPLIED: PENDING});
        let draining = json!({annotation::APPLIED: PENDING, annotation::RELEASE: "drain"});
        for (schedulable, hosts, is_open) in [
            (None, vec![], true),
            (None, vec![worker("p", json!({}))], true),
            (None, vec![worker("p", json!({annotation::APPLIED: PLAIN}))], true),
            (None, vec![worker("p", draining)], true),
            (None, vec![worker("p", installed())], false),
            (Some(true), vec![worker("p", installed())], true),
            (Some(false), vec![], false),
        ] {
            let spec = from_value(json!({"kubernetes": {}, "controlPlane": {"schedulable": schedulable}})).unwrap();
            let design = Design::parse(&spec, None).unwrap().with_hosts(&spec, &hosts, None);
            assert_eq!(design.pools[0].taints.is_empty(), is_open, "{schedulable:?} {hosts:?}");
        }
    }

    #[test]
    fn a_removed_pool_keeps_its_settings_while_it_has_hosts() {
        let pool =
            |count| json!({"name": "p", "count": count, "labels": {"a": "b"}, "kubelet": {"cpuPolicy": "static"}});
        let (earlier, spec) =
            (built(json!({"kubernetes": {}, "pools": [pool(2)]})), from_value(json!({"kubernetes": {}})).unwrap());
        let hosts = [worker("p", json!({annotation::APPLIED: PENDING}))];
        let design = Design::parse(&spec, None).unwrap().with_hosts(&spec, &hosts, Some(&earlier));
        assert_eq!(design.pool("p"), Some(&from_value(pool(0)).unwrap()));
    }
}
