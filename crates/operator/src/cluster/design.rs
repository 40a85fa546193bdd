//! A valid Cluster: its own field rules, what can be had, and what may no longer change.

use jiff::SignedDuration;
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::names::spelling;
use skerry_api::skerry::{AddressPools, ClusterSpec, Distribution, Endpoint, Host, Network, Pool, Ranges};
use skerry_fleet::window::Windows;
use skerry_provision::artifacts::KubernetesVersion;
use skerry_provision::vanilla::Packages;

use super::marks::{PENDING, PLAIN};
use super::record::{Built, Record};
use super::roster::pool_of;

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
        let version = errors.check(VERSION, version(kubernetes.version.as_deref(), built));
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
fn version(asked: Option<&str>, built: Option<&Built>) -> Result<KubernetesVersion, String> {
    let running =
        built.map(|built| KubernetesVersion::resolve(&built.version)).transpose().map_err(|error| error.to_string())?;
    let minor = asked.and_then(|text| text.split('.').nth(1)?.parse::<u32>().ok());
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
            let asked = asked.map(KubernetesVersion::resolve).transpose().map_err(|error| error.to_string())?;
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
            ("schedulable", plane.schedulable),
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
