//! Holds this crate's modules to importing one another in one direction only.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

type Module = Vec<String>;
type Graph = BTreeMap<Module, BTreeSet<Module>>;

/// Each module's source, without its tests and comments.
fn read(folder: &Path, parent: &Module, sources: &mut BTreeMap<Module, String>) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let child = [&parent[..], &[name.to_owned()]].concat();
        if ["tests", "layering"].contains(&name) {
            continue;
        } else if path.is_dir() {
            read(&path, &child, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text.split("mod tests {").next().unwrap().lines().filter(|line| !line.trim().starts_with("//"));
            sources.insert(if ["mod", "lib"].contains(&name) { parent.clone() } else { child }, lines.collect());
        }
    }
}

/// The paths that a text begins with, as in `a::{b, c::D}`.
fn paths(text: &str) -> Vec<Module> {
    let end = text.find(|c: char| !c.is_alphanumeric() && !"_:".contains(c)).unwrap_or(text.len());
    let stem = Vec::from_iter(text[..end].split_terminator("::").map(str::to_owned));
    let Some(group) = text[end..].strip_prefix('{').filter(|_| text[..end].ends_with("::")) else { return vec![stem] };
    let names = group.split(';').next().unwrap().split(',').map(|name| name.trim().split([':', '}']).next().unwrap());
    names.filter(|name| !name.is_empty()).map(|name| [&stem[..], &[name.to_owned()]].concat()).collect()
}

/// A module counts as importing its children.
fn imports(sources: &BTreeMap<Module, String>) -> Graph {
    let imports_of = |(module, text): (&Module, &String)| {
        let starts = ["crate::", "super::"].into_iter().flat_map(|word| text.match_indices(word));
        let named = starts.filter(|(at, _)| !text[..*at].ends_with("::")).flat_map(|(at, _)| paths(&text[at..]));
        let resolve = |path: Module| {
            let mut target = module.clone();
            for part in path {
                match part.as_str() {
                    "crate" => target.clear(),
                    "super" => drop(target.pop()),
                    _ => target.push(part),
                }
            }
            (0..=target.len()).rev().map(|depth| target[..depth].to_vec()).find(|it| sources.contains_key(it)).unwrap()
        };
        let children = sources.keys().filter(|other| other.starts_with(module)).cloned();
        (module.clone(), named.map(resolve).chain(children).filter(|other| other != module).collect())
    };
    sources.iter().map(imports_of).collect()
}

/// What remains once every module that imports nothing which remains is taken away, and every one that nothing imports.
fn cycles(mut graph: Graph) -> Vec<String> {
    loop {
        let before = graph.clone();
        let is_imported = |module: &Module| before.values().any(|imports| imports.contains(module));
        graph.retain(|module, imports| is_imported(module) && imports.iter().any(|other| before.contains_key(other)));
        if graph.len() == before.len() {
            return graph.keys().map(|module| module.join("::")).collect();
        }
    }
}

#[test]
fn no_files_and_no_folders_import_one_another_in_a_cycle() {
    let mut sources = BTreeMap::new();
    read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), &vec![], &mut sources);
    let (files, mut folders) = (imports(&sources), Graph::new());
    for (module, imports) in files.iter().filter(|(module, _)| !module.is_empty()) {
        let others = imports.iter().filter(|other| other.first() != module.first());
        folders
            .entry(module[..1].to_vec())
            .or_default()
            .extend(others.map(|other| other[..other.len().min(1)].to_vec()));
    }
    assert_eq!((cycles(files), cycles(folders)), (vec![], vec![]));

    sources.get_mut(&vec!["failure".to_owned()]).unwrap().push_str("use crate::{report, tasks};");
    assert_eq!(cycles(imports(&sources)), ["failure", "tasks"]);
}
