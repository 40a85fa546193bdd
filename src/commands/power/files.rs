//! Reads power objects from YAML or JSON files.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Context, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::Value;
use skerry_api::wording::mismatch;
use skerry_power::{Node, ObjectRef, Objects, PowerObject};

use crate::{manifests, validation};

/// Without Kubernetes, running the command is what selects a machine, so a PowerConfig's selector is dropped.
pub fn read(paths: &[PathBuf]) -> anyhow::Result<Objects> {
    let mut reader = Reader::default();
    for (file, documents) in manifests::read_by_file(paths)? {
        documents
            .into_iter()
            .try_for_each(|document| reader.add(document))
            .with_context(|| file.display().to_string())?;
    }
    ensure!(!reader.seen.is_empty(), "found no power.intel.com object; to undo all tuning, use `skerry power restore`");
    reader.objects.configs.iter_mut().for_each(|config| config.spec.power_node_selector.clear());
    Ok(reader.objects)
}

#[derive(Default)]
struct Reader {
    objects: Objects,
    seen: BTreeSet<ObjectRef>,
}

impl Reader {
    fn add(&mut self, document: Value) -> anyhow::Result<()> {
        let Self { objects, seen } = self;
        match (document["apiVersion"].as_str(), document["kind"].as_str()) {
            (Some("power.intel.com/v1"), Some(kind)) => match kind {
                "PowerConfig" => objects.configs.push(parse(document, seen)?),
                "PowerProfile" => objects.profiles.push(parse(document, seen)?),
                "PowerWorkload" => objects.workloads.push(parse(document, seen)?),
                "CStates" => objects.cstates.push(parse(document, seen)?),
                "Uncore" => objects.uncores.push(parse(document, seen)?),
                "TimeOfDay" => objects.schedules.push(parse(document, seen)?),
                _ => bail!("{kind} is not a kind that tunes a machine"),
            },
            (Some(version), Some(kind)) => eprintln!("note: skipping a {version} {kind}, which needs Kubernetes"),
            _ => bail!("a document has no apiVersion or no kind"),
        }
        Ok(())
    }
}

fn parse<K: PowerObject + DeserializeOwned>(mut document: Value, seen: &mut BTreeSet<ObjectRef>) -> anyhow::Result<K> {
    let name = document["metadata"]["name"].as_str().with_context(|| format!("a {:?} has no name", K::KIND))?;
    let object = ObjectRef { kind: K::KIND, name: name.into() };
    ensure!(seen.insert(object.clone()), "{object} is given twice");
    // One that is named after a machine may have capitals in its name, which only an API server would mind.
    let name = std::mem::replace(&mut document["metadata"]["name"], "any".into());
    let mut document = validation::admitted(document).with_context(|| object.to_string())?;
    document["metadata"]["name"] = name;
    serde_json::from_value(document).map_err(|error| anyhow!("{object}: {}", mismatch(error)))
}

/// A wrong `--node` would otherwise look like success.
pub fn warn_of_other_nodes(objects: &Objects, node: &Node) {
    fn warn(objects: &[impl PowerObject], node: &Node) {
        for object in objects.iter().filter(|object| !object.addresses(node)) {
            let name = ObjectRef::of(object);
            match object.check() {
                Ok(_) => eprintln!("note: skipping {name}, which is not for {}; see --node and --label", node.name),
                Err(errors) => eprintln!("note: skipping {name}: {errors}"),
            }
        }
    }
    warn(&objects.workloads, node);
    warn(&objects.cstates, node);
    warn(&objects.uncores, node);
    warn(&objects.schedules, node);
}
