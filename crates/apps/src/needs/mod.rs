//! Whether a node has what an app asks for: equal for names, at least for numbers.

mod compare;
mod sensors;

use skerry_api::amounts::Resource;
use skerry_api::keys::label;
use skerry_api::mlsysops::{AppContainer, ClusterPlacement, NodePlacement};

use self::compare::Path;
pub use self::compare::Unmet;
pub use self::sensors::endpoints;
use crate::design::{Design, Part, gibibytes, gpus};
use crate::facts::{Facts, GPU};

/// What the app asks of every node's site. A cluster that spans sites is used only where it meets this.
pub fn of_site(placement: &ClusterPlacement, node: &Facts) -> Result<(), Unmet> {
    let (at, location) = (Path::new("cluster_placement"), &placement.location);
    let continents = Vec::from_iter(location.continent.iter().map(|name| name.to_lowercase()));
    at.any_of("location.continent", &continents, node.site.get(label::CONTINENT))?;
    at.any_of("location.country", &location.country, node.site.get(label::COUNTRY))?;
    at.any_of("location.city", &location.city, node.site.get(label::CITY))?;
    at.any_of("cloud_provider", &placement.cloud_provider, node.site.get(label::PROVIDER))
}

/// What the app asks of a cluster's nodes together.
pub fn of_cluster(placement: &ClusterPlacement, nodes: &[&Facts]) -> Result<(), Unmet> {
    let at = Path::new("cluster_placement");
    for layer in placement.node_types.iter().map(|layer| layer.as_str()) {
        let is_there = nodes.iter().any(|node| node.layer.as_deref() == Some(layer));
        at.require("node_types", is_there, || format!("it has no node in the layer {layer}"))?;
    }
    placement.accelerators.iter().try_for_each(|name| {
        let is_there = nodes.iter().any(|node| node.accelerators.contains(&name.as_str()));
        at.require("accelerators", is_there, || format!("it has no node with a {name}"))
    })
}

/// Of components that are to share the node. The failure comes with the component that it is of.
pub fn of_unit<'a>(design: &Design, unit: &[&'a Part], node: &Facts) -> Result<(), (&'a Part, Unmet)> {
    for (index, part) in unit.iter().enumerate() {
        of_part(design, part, node).and_then(|()| fits(&unit[..=index], node)).map_err(|unmet| (*part, unmet))?;
    }
    Ok(())
}

fn of_part(design: &Design, part: &Part, node: &Facts) -> Result<(), Unmet> {
    let (at, spec) = (Path::new(&part.path), &part.spec);
    if let Some((path, group)) = design.group_of(part) {
        let group = group.clone();
        let (continuum_layer, mobile, labels) = (group.continuum_layer, group.mobile, group.labels);
        let wanted = NodePlacement { continuum_layer, mobile, labels, node: group.node, ..Default::default() };
        of_placement(&Path::new(&path), &wanted, node)?;
    }
    of_placement(&at.field("node_placement"), &spec.node_placement, node)?;
    at.any_of("os", &spec.os, &node.environment.os)?;
    at.any_of("node_type", &spec.node_type, &node.environment.node_type)?;
    at.any_of("container_runtime", &spec.container_runtime, &node.environment.container_runtime)?;
    endpoints(part, node)?;
    spec.containers.iter().enumerate().try_for_each(|(index, container)| {
        of_hardware(&at.field(&format!("containers[{index}].platform_requirements")), container, node)
    })
}

fn of_placement(at: &Path, wanted: &NodePlacement, node: &Facts) -> Result<(), Unmet> {
    at.any_of("node", &wanted.node, [&node.name.to_owned()])?;
    if wanted.continuum_layer.iter().all(|layer| layer != "*") {
        at.any_of("continuum_layer", &wanted.continuum_layer, &node.layer)?;
    }
    let stands = || if node.is_mobile { "the node is mobile" } else { "the node is not mobile" }.to_owned();
    at.require("mobile", wanted.mobile.is_none_or(|mobile| mobile == node.is_mobile), stands)?;
    wanted.labels.iter().try_for_each(|label| at.any_of("labels", [label], node.labels))
}

fn of_hardware(at: &Path, container: &AppContainer, node: &Facts) -> Result<(), Unmet> {
    let (needs, has) = (&container.platform_requirements, &node.hardware);
    let whole = |number: Option<i64>| number.map(|number| number as f64);
    at.any_of("cpu.architecture", &needs.cpu.architecture, &has.cpu.architecture)?;
    at.at_least("cpu.frequency", needs.cpu.frequency, has.cpu.frequency.iter().copied().reduce(f64::max))?;
    at.at_least("cpu.performance_indicator", needs.cpu.performance_indicator, has.cpu.performance_indicator)?;
    at.at_least("disk", needs.disk.as_deref().and_then(gibibytes), node.disk)?;
    if let Some(need) = needs.gpu.as_ref().filter(|_| gpus(container) != Some(0)) {
        let gpu = has.gpu.as_ref().ok_or_else(|| at.unmet("gpu", "the node has no GPU".into()))?;
        at.any_of("gpu.model", &need.model, &gpu.model)?;
        at.at_least("gpu.memory", whole(need.memory), whole(gpu.memory))?;
        at.at_least("gpu.performance_indicator", need.performance_indicator, gpu.performance_indicator)?;
    }
    if let Some(need) = &needs.fpga {
        let fpga = has.fpga.as_ref().ok_or_else(|| at.unmet("fpga", "the node has no FPGA".into()))?;
        at.any_of("fpga.model", &need.model, &fpga.model)?;
        at.at_least("fpga.memory", whole(need.memory), whole(fpga.memory))?;
        at.at_least("fpga.performance_indicator", need.performance_indicator, fpga.performance_indicator)?;
    }
    Ok(())
}

/// Whether the node could hold a pod of each if it were empty. Room is only a preference, since it comes and goes.
fn fits(parts: &[&Part], node: &Facts) -> Result<(), Unmet> {
    let Some(last) = parts.last() else { return Ok(()) };
    let at = Path::new(&last.path).field("containers[*].platform_requirements");
    for resource in Resource::ALL {
        let wanted = parts.iter().filter_map(|part| part.requests[resource]).fold(0, u64::saturating_add);
        if let Some(capacity) = node.capacity[resource].filter(|capacity| *capacity < wanted) {
            let [wanted, capacity] = [wanted, capacity].map(|amount| resource.format(amount));
            return Err(at.unmet(resource.name(), format!("needs {wanted}, and the node has {capacity} in all")));
        }
    }
    let wanted: f64 = parts.iter().flat_map(|part| &part.spec.containers).filter_map(gpus).map(|it| it as f64).sum();
    at.require("gpu", wanted <= node.gpus.max(0.0), || {
        format!("needs {wanted} {GPU}, and the node offers {}", node.gpus)
    })
}
