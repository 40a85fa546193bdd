//! The catalogue of applications and CNIs: one small recipe for each name, run on a cluster's own hosts.

mod job;
mod mirror;
mod recipe;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock};

pub use job::{HostRole, Job, Place, Surroundings};
pub use mirror::Mirror;
pub use recipe::{Checked, Evidence, Parameter, Platform, Recipe, Role, Sort};
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::keys::{CATALOGUE_CONFIG_MAP, SYSTEM_NAMESPACE};
use skerry_api::names::spelling;
use skerry_api::skerry::{Application, ClusterSpec, Scope};
use skerry_api::typos;

macro_rules! recipes {
    ($($name:literal),+ $(,)?) => { &[$(($name, include_str!(concat!("../../recipes/", $name, ".yaml")))),+] };
}

const BUILT_IN: &[(&str, &str)] = recipes![
    "antrea",
    "argo",
    "benchmarks",
    "calico",
    "cilium",
    "dashboard",
    "docker",
    "edgenet",
    "edgenet-nodes",
    "flannel",
    "helm",
    "karmada-init",
    "karmada-join",
    "kubeovn",
    "kubernetes_base",
    "kuberouter",
    "kubeview",
    "l2s-m",
    "liqo-master",
    "liqo-peer",
    "metrics-server",
    "multus",
    "ocm-hub-approve",
    "ocm-hub-init",
    "ocm-managed",
    "remotenode-master",
    "remotenode-worker",
    "submariner",
    "submariner-broker",
    "teaching-examples",
    "updates",
    "weavenet"
];

/// The recipes with which Skerry itself does something.
pub const REMOTE_MASTER: &str = "remotenode-master";
pub const REMOTE_WORKER: &str = "remotenode-worker";
pub const UPDATES: &str = "updates";
/// The parameter of [`REMOTE_WORKER`] that names the entry whose cluster it joins.
pub const REMOTE_TARGET: &str = "master";

#[derive(Clone, Default)]
pub struct Catalogue {
    /// One that cannot be read keeps its place, so that it fails by name and harms no other.
    recipes: Arc<BTreeMap<String, Result<Arc<Recipe>, String>>>,
    mirror: Arc<Mirror>,
}

impl Catalogue {
    /// The built-in recipes, under those of the administrator's ConfigMap, whose keys are `NAME.yaml`.
    pub fn new(config_map: Option<&BTreeMap<String, String>>) -> Self {
        static BASE: LazyLock<Catalogue> = LazyLock::new(|| Catalogue::default().with(BUILT_IN.iter().copied()));
        let entries = config_map.into_iter().flatten();
        let own = entries.filter_map(|(key, text)| Some((Self::recipe_name(key)?, &**text)));
        let mirror = config_map.map(Mirror::read).unwrap_or_default().into();
        Self { mirror, ..BASE.clone().with(own) }
    }

    /// The recipe that a key of the ConfigMap holds, if it holds one.
    pub fn recipe_name(key: &str) -> Option<&str> {
        key.strip_suffix(".yaml").or(key.strip_suffix(".yml"))
    }

    fn with<'a>(mut self, recipes: impl Iterator<Item = (&'a str, &'a str)>) -> Self {
        Arc::make_mut(&mut self.recipes)
            .extend(recipes.map(|(name, text)| (name.to_owned(), Recipe::parse(text).map(Arc::new))));
        self
    }

    pub fn mirror(&self) -> &Mirror {
        &self.mirror
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.recipes.keys().map(String::as_str)
    }

    pub fn get(&self, name: &str) -> Result<&Recipe, String> {
        let place = format!("the ConfigMap {SYSTEM_NAMESPACE}/{CATALOGUE_CONFIG_MAP}");
        match self.recipes.get(name) {
            Some(Ok(recipe)) => Ok(recipe),
            Some(Err(fault)) => {
                Err(format!("the recipe {name} cannot be read: {fault}; an administrator can fix it in {place}"))
            }
            None => {
                let hint = typos::suggest(name, self.names()).map(|hint| hint + " ").unwrap_or_default();
                let remedy =
                    format!("`skerry catalog` lists those it has, and an administrator can add one in {place}");
                Err(format!("the catalogue has no recipe {name:?}; {hint}{remedy}"))
            }
        }
    }

    /// Checks a Cluster's CNI and applications against their recipes, and gives what would have no effect.
    pub fn check(&self, spec: &ClusterSpec, errors: &mut FieldErrors) -> Vec<IgnoredField> {
        let fabric = spec.network.fabric.as_ref().filter(|_| spec.kubernetes.is_some());
        if let Some(fabric) = fabric {
            let paths = ("spec.network.fabric", "name");
            self.check_entry(spec, &fabric.as_application(), Role::Fabric, paths, errors);
        }
        let mut ignored = Vec::new();
        for (index, application) in
            spec.options.applications.iter().enumerate().filter(|(_, application)| !application.skip)
        {
            let path = format!("spec.applications[{index}]");
            let paths = (&*path, if application.recipe.is_some() { "recipe" } else { "name" });
            let recipe = self.check_entry(spec, application, Role::Application, paths, errors);
            let reason = match recipe.filter(|_| application.scope == Scope::Workers) {
                Some(recipe) if recipe.sort().is_cluster_wide() => "it is installed once, for the whole cluster",
                Some(recipe) if recipe.needs_first_master() => {
                    "it acts on the whole cluster, so the first master runs it too"
                }
                _ => continue,
            };
            ignored.push(IgnoredField::new(format!("{path}.scope"), reason));
        }
        ignored
    }

    fn check_entry(
        &self,
        spec: &ClusterSpec,
        entry: &Application,
        role: Role,
        (path, name_field): (&str, &str),
        errors: &mut FieldErrors,
    ) -> Option<&Recipe> {
        let name = entry.recipe();
        let fitting = self.get(name).and_then(|recipe| check_fit(name, recipe, role, spec).map(|()| recipe));
        let recipe = errors.check(format!("{path}.{name_field}"), fitting)?;
        if entry.version.is_some() && recipe.version.is_none() {
            errors.push(format!("{path}.version"), format!("{name} has no versions to choose from; leave it out"));
        }
        errors.check(format!("{path}.parameters"), check_parameters(name, recipe, entry));
        Some(recipe)
    }
}

fn check_fit(name: &str, recipe: &Recipe, role: Role, spec: &ClusterSpec) -> Result<(), String> {
    let platform = Platform::from(spec.kubernetes.as_ref().map(|kubernetes| kubernetes.distribution));
    let fabric = spec.network.fabric.as_ref().map(|fabric| &fabric.name);
    match (recipe.sort(), &recipe.fabric) {
        (Sort::Retired(why), _) => Err(format!("{name} is no longer published: {}", why.trim())),
        _ if recipe.role != role => Err(format!("{name} is no {}; `skerry catalog` lists those", spelling(&role))),
        _ if !recipe.suits(platform) && platform == Platform::Plain => Err(format!("{name} needs Kubernetes")),
        _ if !recipe.suits(platform) => {
            let suited = recipe.distributions.iter().map(spelling).collect::<Vec<_>>().join(", ");
            Err(format!("{name} does not suit {}, only: {suited}", spelling(&platform)))
        }
        (_, Some(needed)) if fabric != Some(needed) => Err(format!("{name} needs the CNI {needed}")),
        _ => Ok(()),
    }
}

fn check_parameters(name: &str, recipe: &Recipe, entry: &Application) -> Result<(), String> {
    let values = recipe.with_defaults(&entry.parameters);
    if let Some((missing, parameter)) = recipe.parameters.iter().find(|(key, _)| !values.contains_key(*key)) {
        return Err(format!("{name} needs {missing}: {}", parameter.about.trim_end_matches('.')));
    }
    // A chart takes any other as one of its values.
    let is_open = matches!(recipe.sort(), Sort::Helm(_));
    match values.keys().find(|key| !is_open && !recipe.parameters.contains_key(*key)) {
        None => Ok(()),
        Some(key) if recipe.parameters.is_empty() => Err(format!("{name} takes none, but {key:?} is given")),
        Some(key) => {
            let known = recipe.parameters.keys().cloned().collect::<Vec<_>>().join(", ");
            Err(format!("{name} takes no {key:?}, only: {known}"))
        }
    }
}
