//! The valid `kubernetes` and `network` of a Cluster: what can be had, and what may no longer change.

use skerry_api::field::FieldErrors;
use skerry_api::names::spelling;
use skerry_api::skerry::{AddressPools, ClusterSpec, Distribution, Endpoint, Ranges, RuntimeOptions};
use skerry_provision::artifacts::{KubernetesVersion, RequestedVersion, Wanted};
use skerry_provision::vanilla::Packages;

use super::record::Built;

const VERSION: &str = "spec.kubernetes.version";

#[derive(Clone, Debug)]
pub struct Kubernetes {
    pub distribution: Distribution,
    /// The version asked for, as far as that is known without asking any source. An upgrade to it may still wait for a
    /// window.
    pub version: KubernetesVersion,
    /// Whether that was asked for by its patch, and not by its minor alone.
    pub names_patch: bool,
    pub ranges: Ranges,
    pub extra_names: Vec<String>,
    pub endpoint: Option<Endpoint>,
    pub load_balancers: AddressPools,
    pub fabric: Option<String>,
    pub packages: Packages,
    pub runtime: RuntimeOptions,
}

impl Kubernetes {
    pub fn wanted(&self) -> Wanted {
        if self.names_patch { Wanted::Exactly(self.version) } else { Wanted::Minor(self.version.minor()) }
    }

    /// `None` for plain machines, or with a fault in `errors`.
    pub fn parse(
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
        let extra_names =
            spec.control_plane.iter().flat_map(|control_plane| control_plane.extra_sans.clone()).collect();
        let (endpoint, load_balancers) = floating_addresses(spec, ranges, errors);
        Some(Self {
            distribution: kubernetes.distribution,
            version: version?,
            names_patch: asked?.is_some_and(|asked| asked.exact().is_some()),
            ranges: ranges?,
            extra_names,
            endpoint,
            load_balancers,
            fabric,
            packages,
            runtime: spec.options.runtime.clone(),
        })
    }
}

/// A cluster stays at its patch until a later one, or the next minor, is asked for. What it runs is never refused, even
/// once no new cluster could have it.
fn version(asked: Option<&RequestedVersion>, built: Option<&Built>) -> Result<KubernetesVersion, String> {
    let running = built.map(|built| built.version.parse::<KubernetesVersion>()).transpose();
    let running = running.map_err(|error| error.to_string())?;
    let Some(asked) = asked else { return Ok(running.unwrap_or_default()) };
    let (minor, upgrading) = (asked.minor(), built.is_some_and(|built| built.upgrade_from.is_some()));
    match running {
        Some(running) if minor < running.minor() || asked.exact().is_some_and(|exact| exact < running) => {
            Err(format!("the cluster has gone to {running}, and Kubernetes cannot go back; revert the edit"))
        }
        Some(running) if minor > running.minor() + 1 || (minor > running.minor() && upgrading) => Err(format!(
            "upgrades go one minor at a time; let the cluster finish at {running}, and then at 1.{}",
            running.minor() + 1
        )),
        Some(running) if minor == running.minor() => Ok(asked.exact().unwrap_or(running)),
        _ => asked.presume().map_err(|error| error.to_string()),
    }
}

fn floating_addresses(
    spec: &ClusterSpec,
    ranges: Option<Ranges>,
    errors: &mut FieldErrors,
) -> (Option<Endpoint>, AddressPools) {
    const ENDPOINT: &str = "spec.controlPlane.endpoint";
    const POOLS: &str = "spec.network.loadBalancerPools";
    let endpoint = spec
        .control_plane
        .as_ref()
        .and_then(|control_plane| errors.check(ENDPOINT, Endpoint::parse(control_plane.endpoint.as_ref()?)));
    let pools = AddressPools::parse(&spec.network.load_balancer_pools, POOLS, errors);
    let floating = endpoint.as_ref().and_then(Endpoint::floating);
    for range in ranges.iter().flat_map(|ranges| [ranges.pods(), ranges.services()]) {
        let overlaps = [
            (ENDPOINT, floating.is_some_and(|address| range.contains(&address))),
            (POOLS, pools.overlaps_network(range)),
        ];
        for (path, _) in overlaps.into_iter().filter(|(_, overlaps)| *overlaps) {
            errors.push(
                path,
                format!("overlaps the cluster's range {range}; choose free addresses on the hosts' subnet"),
            );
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
