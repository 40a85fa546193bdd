//! The fields that have no effect, and why.

use serde_json::{Value, json};
use skerry_api::field::IgnoredField;
use skerry_api::keys::{self, annotation};
use skerry_api::mlsysops::{MLSysOpsApp, MLSysOpsNode};

pub(crate) const RELOCATION: &str = "component_relocation";
pub(crate) const RESIZING: &str = "change_container_resource_requirements";

const NO_STORAGE: &str = "Skerry has no storage service";
const NO_ACCELERATION: &str = "Skerry does not redirect calls to accelerators";
const NO_MICROCONTROLLERS: &str = "Skerry runs nothing on microcontrollers";
const NO_LINKS: &str = "Skerry does not choose or measure network links";
const WHOLE_DEVICES: &str = "Kubernetes gives out whole devices";
const NOT_ASKED_FOR: &str = "no field of an app asks for it";

/// `[]` stands for each entry of a list.
const OF_APP: &[(&str, &str)] = &[
    ("components[].runtime_configuration", "Skerry delivers no files; use env, or put the file in the image"),
    ("components[].storage", NO_STORAGE),
    ("components[].data_sensitivity", NO_STORAGE),
    ("components[].data_criticality", NO_STORAGE),
    ("components[].qos_metrics[].system_metrics_hints", "a goal changes no CPU's frequency; use a PowerProfile"),
    ("components[].containers[].acceleration_api", NO_ACCELERATION),
    ("components[].containers[].platform_requirements.mcu", NO_MICROCONTROLLERS),
    ("components[].containers[].platform_requirements.gpu.utilization_request", WHOLE_DEVICES),
    ("components[].containers[].platform_requirements.fpga.utilization_request", WHOLE_DEVICES),
    ("component_interactions[].interaction_criticality", NO_LINKS),
    ("component_interactions[].interaction_metrics", NO_LINKS),
];

const OF_NODE: &[(&str, &str)] = &[
    ("location", "apps are placed by their nodes' sites"),
    ("sensors[].humidity", NOT_ASKED_FOR),
    ("sensors[].sound", NOT_ASKED_FOR),
    ("sensors[].co2", NOT_ASKED_FOR),
    ("hardware.cpu.model", NOT_ASKED_FOR),
    ("hardware.mcu", NO_MICROCONTROLLERS),
    ("permitted_actions", "an app changes nothing on a node but its own pods"),
    ("distributed_storage_service", NO_STORAGE),
    ("acceleration_api", NO_ACCELERATION),
    ("network_resources", NO_LINKS),
    ("power", "use a PowerProfile to limit a node's power"),
];

pub fn of_node(node: &MLSysOpsNode) -> Vec<IgnoredField> {
    find(&json!(node.spec), OF_NODE)
}

pub(crate) fn of_app(app: &MLSysOpsApp) -> Vec<IgnoredField> {
    let fields = json!(app.spec);
    let mut ignored = find(&fields, OF_APP);
    if keys::annotation_of(app, annotation::PROMETHEUS).is_none() {
        let reason = format!("there is no Prometheus to ask; annotate the app {}=URL", annotation::PROMETHEUS);
        ignored.extend(find(&fields, &[("components[].qos_metrics", &reason), ("global_satisfaction", &reason)]));
    } else if app.spec.components.iter().all(|component| component.qos_metrics.is_empty()) {
        ignored.extend(find(&fields, &[("global_satisfaction", "no component has qos_metrics")]));
    }
    if app.spec.name.is_some() && app.spec.name != app.metadata.name {
        ignored.push(IgnoredField::new("name", "the app is known by metadata.name"));
    }
    for (index, action) in app.spec.permitted_actions.iter().enumerate() {
        if ![RELOCATION, RESIZING, "*"].contains(&action.as_str()) {
            ignored
                .push(IgnoredField::new(format!("permitted_actions[{index}]"), format!("Skerry never does {action}")));
        }
    }
    ignored
}

fn find(fields: &Value, table: &[(&str, &str)]) -> Vec<IgnoredField> {
    let each = table.iter().flat_map(|(pattern, reason)| {
        present(fields, pattern).into_iter().map(|path| IgnoredField::new(path, *reason))
    });
    each.collect()
}

/// The paths that match the pattern and have a value.
fn present(value: &Value, pattern: &str) -> Vec<String> {
    let at = |path: &str| path.split('.').fold(value, |value, name| &value[name]);
    let Some((list, rest)) = pattern.split_once("[].") else {
        return Vec::from_iter((!at(pattern).is_null()).then(|| pattern.into()));
    };
    let entries = at(list).as_array().into_iter().flatten().enumerate();
    let paths = entries
        .flat_map(|(index, entry)| present(entry, rest).into_iter().map(move |path| format!("{list}[{index}].{path}")));
    paths.collect()
}
