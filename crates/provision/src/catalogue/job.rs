//! A recipe filled in for one host. Scripts are never templates: values reach them as quoted shell variables.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use skerry_api::names::spelling;
use skerry_api::skerry::{Application, Parameters};

use super::recipe::{Chart, Manifest};
use super::{Catalogue, Platform, Recipe, Sort};
use crate::prelude;
use crate::step::{Step, Variables};
use crate::template;

const LIBRARY: &str = include_str!("../../scripts/recipe-library.sh");
/// The step outlasts the recipe's own deadline by this, so that it can report the last output.
const REPORTING_TIME: Duration = Duration::from_secs(30);

/// What a recipe knows of its cluster.
#[derive(Clone, Debug, Serialize)]
pub struct Surroundings {
    /// Its name in the slice.
    pub cluster: String,
    pub distribution: Platform,
    /// Empty for plain machines, as are the next two.
    pub pods: String,
    pub services: String,
    pub api_address: String,
    pub users: Vec<String>,
}

/// What it knows of its host.
pub struct Place {
    pub node: String,
    pub node_address: String,
    pub role: HostRole,
    /// Whether the scope `cluster` means this host.
    pub is_first: bool,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum HostRole {
    Master,
    Worker,
    /// A plain machine of a cluster that also has Kubernetes.
    Plain,
}

pub struct Job {
    name: String,
    variables: Variables,
    /// The bodies of install, ready, uninstall and clean.
    stages: [String; 4],
    deadline: Duration,
}

impl Job {
    pub fn new(
        catalogue: &Catalogue,
        recipe: &Recipe,
        entry: &Application,
        around: &Surroundings,
        place: &Place,
    ) -> Result<Self, template::Error> {
        let (parameters, deadline) = (recipe.with_defaults(&entry.parameters), recipe.deadline());
        let version = entry.version.as_ref().or(recipe.version.as_ref()).cloned().unwrap_or_default();
        let mut values = json!(around);
        (values["version"], values["parameters"]) = (json!(version), json!(parameters));

        let variables = (catalogue.mirror().describe(Variables::default()))
            .set("version", &version)
            .set_map("parameters", &parameters)
            .set("share_file", entry.share_file.as_deref().unwrap_or_default())
            .set("wait_for_file", entry.wait_for_file.as_deref().unwrap_or_default())
            .set("deadline", deadline.as_secs())
            .set("cluster", &around.cluster)
            .set("distribution", spelling(&around.distribution))
            .set("pods", &around.pods)
            .set("services", &around.services)
            .set("api_address", &around.api_address)
            .set_list("users", &around.users)
            .set("skerry_image", crate::image::SKERRY)
            .set("node", &place.node)
            .set("node_address", &place.node_address)
            .set("role", spelling(&place.role))
            .set("first", if place.is_first { "yes" } else { "" });
        let (variables, install, uninstall) = match recipe.sort() {
            Sort::Helm(chart) => {
                let own = entry.parameters.iter().filter(|(key, _)| !recipe.parameters.contains_key(*key));
                let own = own.map(|(key, value)| (key.clone(), value.clone())).collect();
                (chart_variables(variables, chart, &values, &own)?, "install_chart", "uninstall_chart")
            }
            Sort::Manifest(manifest) => {
                (manifest_variables(variables, manifest, &values)?, "install_manifests", "uninstall_manifests")
            }
            Sort::Script(script) => (variables, script, ""),
            Sort::Join | Sort::Retired(_) => (variables, "", ""),
        };
        let stages =
            [install.into(), recipe.ready.clone(), format!("{}\n{uninstall}", recipe.uninstall), recipe.clean.clone()];
        Ok(Self { name: entry.name.clone(), variables, stages, deadline })
    }

    /// Each stage as a script that stands alone. They stay on the host, which can so undo a recipe that has since changed.
    pub fn scripts(&self) -> [String; 4] {
        self.stages.each_ref().map(|body| format!("{}{}{LIBRARY}\n{body}\n", prelude::WHOLE, self.variables))
    }

    pub(crate) fn into_step(self) -> Step {
        Step::new(format!("install {}", self.name), include_str!("../../scripts/application.sh"))
            .set("name", &self.name)
            .set_list("scripts", self.scripts())
            .set("deadline", self.deadline.as_secs())
            .deadline(self.deadline + REPORTING_TIME)
    }
}

fn chart_variables(
    variables: Variables,
    chart: &Chart,
    values: &Value,
    own: &Parameters,
) -> Result<Variables, template::Error> {
    let render = |text: &str| template::render_text(text, values);
    let mut chart_values = if chart.values.is_null() { json!({}) } else { chart.values.clone() };
    render_strings(&mut chart_values, values)?;
    for (path, text) in own {
        let slot = path.split('.').fold(&mut chart_values, |parent, key| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[key]
        });
        *slot = typed(text);
    }
    Ok(variables
        .set("repository", render(chart.repository.as_deref().unwrap_or_default())?)
        .set("chart", render(&chart.chart)?)
        .set("release", render(&chart.release)?)
        .set("namespace", render(&chart.namespace)?)
        .set("edit", &chart.edit)
        .set("values", chart_values))
}

fn manifest_variables(variables: Variables, manifest: &Manifest, values: &Value) -> Result<Variables, template::Error> {
    let urls: Result<Vec<_>, _> = manifest.urls.iter().map(|url| template::render_text(url, values)).collect();
    let namespace = template::render_text(manifest.namespace.as_deref().unwrap_or_default(), values)?;
    Ok(variables.set_list("urls", urls?).set("namespace", namespace))
}

fn render_strings(tree: &mut Value, values: &Value) -> Result<(), template::Error> {
    match tree {
        Value::String(text) => *text = template::render_text(text, values)?,
        Value::Array(items) => items.iter_mut().try_for_each(|item| render_strings(item, values))?,
        Value::Object(fields) => fields.values_mut().try_for_each(|field| render_strings(field, values))?,
        _ => {}
    }
    Ok(())
}

/// Truth values and whole numbers, as Helm's `--set` reads them, and lists written `[a,b]`.
fn typed(text: &str) -> Value {
    match text.strip_prefix('[').and_then(|rest| rest.strip_suffix(']')) {
        Some(items) => items.split(',').map(str::trim).filter(|item| !item.is_empty()).map(scalar).collect(),
        None => scalar(text),
    }
}

fn scalar(text: &str) -> Value {
    serde_json::from_str(text).ok().filter(|value: &Value| value.is_boolean() || value.is_i64()).unwrap_or(json!(text))
}
