//! An app whose fields agree with each other.

mod containers;
mod order;

use std::collections::{BTreeMap, BTreeSet};

use skerry_api::amounts::{Amounts, Resource};
use skerry_api::field::{FieldErrors, IgnoredField};
use skerry_api::keys::{self, annotation};
use skerry_api::mlsysops::{
    App, AppPort, Component, Direction, MLSysOpsApp, NodeGroup, RestartPolicy, Scaling, ScalingMode,
};
use skerry_api::names::{digest, is_dns_label};

pub use self::containers::{gibibytes, gpus, protocol, requests};
use crate::ignored;

/// These keep the record of where an app runs within the size of an annotation.
const MAX_COMPONENTS: usize = 64;
const MAX_COPIES: i64 = 100;
const MAX_PODS: i64 = 1000;
const DEFAULT_MAX_PODS: u32 = 10;

#[derive(Clone, Debug)]
pub struct Design {
    pub app: App,
    /// The namespace of the MLSysOpsApp itself.
    pub home: String,
    /// Its namespace in each cluster.
    pub namespace: String,
    /// Differs after each edit.
    pub revision: String,
    pub copies: usize,
    /// Each comes after those that it depends on.
    pub parts: Vec<Part>,
    /// The server that its goals are read from.
    pub prometheus: Option<String>,
    pub ignored: Vec<IgnoredField>,
}

/// A component.
#[derive(Clone, Debug)]
pub struct Part {
    pub name: String,
    /// As in `components[1]`.
    pub path: String,
    pub spec: Component,
    /// Its entry of `single_node`.
    pub group: Option<usize>,
    pub pods: Pods,
    /// What one pod requests.
    pub requests: Amounts,
    /// The components that it calls, each with its first port.
    pub calls: Vec<(String, i64)>,
    /// Whether a goal that stays missed may move it.
    pub may_move: bool,
    pub may_resize: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pods {
    Fixed(u32),
    Autoscaled { most: u32, by: Resource },
}

/// Ends in a digest, so that it is no other app's, and none that a cluster already has.
pub fn namespace_of(app: &MLSysOpsApp) -> String {
    let [home, name] = [&app.metadata.namespace, &app.metadata.name].map(|it| it.as_deref().unwrap_or_default());
    let readable = String::from_iter(name.replace('.', "-").chars().take(54));
    format!("{readable}-{}", &digest(format!("{home}/{name}"))[..8])
}

impl Part {
    pub fn is_job(&self) -> bool {
        self.spec.restart_policy == Some(RestartPolicy::Never)
    }

    pub fn ports(&self) -> impl Iterator<Item = &AppPort> {
        self.spec.containers.iter().flat_map(|container| &container.ports)
    }

    pub fn runtime_class(&self) -> Option<&str> {
        self.spec.runtime_class_name.as_deref().filter(|name| *name != "default")
    }
}

impl Design {
    pub fn parse(object: &MLSysOpsApp) -> Result<Self, FieldErrors> {
        let (app, prometheus) = (&object.spec, keys::annotation_of(object, annotation::PROMETHEUS));
        let mut parser = Parser { app, errors: FieldErrors::default(), ignored: ignored::of_app(object) };
        if !(1..=MAX_COMPONENTS).contains(&app.components.len()) {
            parser.errors.push("components", format!("list from 1 to {MAX_COMPONENTS}"));
            return Err(parser.errors);
        }
        let copies = parser.count("cluster_placement.instances".into(), app.cluster_placement.instances, 0, MAX_COPIES);
        let groups = parser.groups();
        let mut parts = Vec::from_iter((0..app.components.len()).map(|index| parser.part(index, &groups)));
        parser.connect(&mut parts);
        parser.check_goals();
        let parts = order::by_dependency(parts, &mut parser.errors);
        parser.ignored.dedup();
        parser.errors.or(Self {
            app: app.clone(),
            home: object.metadata.namespace.clone().unwrap_or_default(),
            namespace: namespace_of(object),
            revision: digest(serde_json::json!(app).to_string())[..8].into(),
            copies: copies.unwrap_or(1) as usize,
            parts,
            prometheus: prometheus.map(Into::into),
            ignored: parser.ignored,
        })
    }

    /// The components that are placed together: each group, and each component that is in none.
    pub(crate) fn units(&self) -> Vec<Vec<&Part>> {
        let mut units: Vec<Vec<&Part>> = vec![];
        for part in &self.parts {
            match units.iter_mut().find(|unit| part.group.is_some() && unit[0].group == part.group) {
                Some(unit) => unit.push(part),
                None => units.push(vec![part]),
            }
        }
        units
    }

    pub(crate) fn group_of(&self, part: &Part) -> Option<(String, &NodeGroup)> {
        part.group.and_then(|index| Some((format!("single_node[{index}]"), self.app.single_node.get(index)?)))
    }
}

struct Parser<'a> {
    app: &'a App,
    errors: FieldErrors,
    ignored: Vec<IgnoredField>,
}

impl<'a> Parser<'a> {
    fn count(&mut self, path: String, given: Option<i64>, least: i64, most: i64) -> Option<u32> {
        let within = Some(given?).filter(|it| (least..=most).contains(it)).and_then(|it| u32::try_from(it).ok());
        self.errors.check(path, within.ok_or(format!("must be from {least} to {most}")))
    }

    fn find(&mut self, path: String, name: &str) -> Option<usize> {
        let found = self.app.components.iter().position(|component| component.metadata.name == name);
        self.errors.check(path, found.ok_or(format!("there is no component {name:?}")))
    }

    fn ignore(&mut self, path: String, reason: impl Into<String>) {
        self.ignored.push(IgnoredField::new(path, reason));
    }

    /// From each component's index to its group's.
    fn groups(&mut self) -> BTreeMap<usize, usize> {
        let mut groups = BTreeMap::new();
        for (index, group) in self.app.single_node.iter().enumerate() {
            if group.components.is_empty() {
                self.ignore(format!("single_node[{index}]"), "it lists no components");
            }
            for (at, name) in group.components.iter().enumerate() {
                let path = format!("single_node[{index}].components[{at}]");
                if let Some(earlier) = self.find(path.clone(), name).and_then(|found| groups.insert(found, index)) {
                    self.errors.push(path, format!("{name} is already in single_node[{earlier}]; list it once"));
                }
            }
        }
        groups
    }

    fn part(&mut self, index: usize, groups: &BTreeMap<usize, usize>) -> Part {
        let (spec, path) = (&self.app.components[index], format!("components[{index}]"));
        let name = spec.metadata.name.clone();
        if !is_dns_label(&name) || !name.starts_with(|c: char| c.is_ascii_lowercase()) {
            let rule =
                "use at most 63 lower-case letters, digits and '-', starting with a letter and not ending in '-'";
            self.errors.push(format!("{path}.metadata.name"), format!("{name:?} cannot name a Service: {rule}"));
        } else if self.app.components[..index].iter().any(|other| other.metadata.name == name) {
            self.errors
                .push(format!("{path}.metadata.name"), format!("another component is called {name}; rename one"));
        }
        let requests = containers::check(spec, &path, &mut self.errors);
        let permits = |action: &str| {
            !spec.external_component && self.app.permitted_actions.iter().any(|it| it == action || it == "*")
        };
        let (may_move, may_resize) = (permits(ignored::RELOCATION), permits(ignored::RESIZING));
        let (group, pods, calls) = (groups.get(&index).copied(), Pods::Fixed(1), vec![]);
        let mut part = Part { name, path, spec: spec.clone(), group, pods, requests, calls, may_move, may_resize };
        part.pods = match group.filter(|_| spec.node_placement.scaling == Scaling::default()) {
            Some(at) => self.pods(&part, &self.app.single_node[at].scaling, format!("single_node[{at}].scaling")),
            None => self.pods(&part, &spec.node_placement.scaling, format!("{}.node_placement.scaling", part.path)),
        };
        if spec.external_access && part.ports().next().is_none() {
            self.ignore(format!("{}.external_access", part.path), "the component has no ports; list them");
        }
        part
    }

    fn pods(&mut self, part: &Part, scaling: &Scaling, path: String) -> Pods {
        let is_auto = scaling.scaling_mode == Some(ScalingMode::Auto);
        let count = self.count(format!("{path}.instances"), scaling.instances, is_auto.into(), MAX_PODS);
        let by = match scaling.scaling_criteria.as_deref() {
            None | Some("min_cpu_utilization" | "max_cpu_utilization") => Some(Resource::Cpu),
            Some("min_memory_percent" | "max_memory_percent") => Some(Resource::Memory),
            Some(_) => None,
        };
        let (field, reason) = match by {
            _ if !is_auto && scaling.scaling_criteria.is_none() => return Pods::Fixed(count.unwrap_or(1)),
            _ if !is_auto => ("scaling_criteria", "it needs scaling_mode auto".into()),
            _ if part.is_job() => ("scaling_mode", format!("{} is a Job, which cannot be autoscaled", part.name)),
            _ if part.spec.external_component => ("scaling_mode", format!("{} is an external_component", part.name)),
            None => ("scaling_criteria", "only CPU and memory can be followed, so the number of pods is fixed".into()),
            Some(by) => {
                if part.spec.containers.iter().any(|container| requests(container)[by].is_none()) {
                    let remedy = format!("set platform_requirements.{}.requests in each container", by.name());
                    self.errors
                        .push(path, format!("auto follows use as a share of the request; {remedy} of {}", part.name));
                }
                return Pods::Autoscaled { most: count.unwrap_or(DEFAULT_MAX_PODS), by };
            }
        };
        self.ignore(format!("{path}.{field}"), reason);
        Pods::Fixed(count.unwrap_or(1))
    }

    fn connect(&mut self, parts: &mut [Part]) {
        for (index, link) in self.app.component_interactions.iter().enumerate() {
            let path = format!("component_interactions[{index}]");
            let first = self.find(format!("{path}.component_name1"), &link.component_name1);
            let Some((first, second)) = first.zip(self.find(format!("{path}.component_name2"), &link.component_name2))
            else {
                continue;
            };
            let (caller, called) =
                if link.direction == Some(Direction::Ingress) { (second, first) } else { (first, second) };
            let (name, port) = (parts[called].name.clone(), parts[called].ports().find_map(|port| port.container_port));
            match port {
                Some(port) => parts[caller].calls.push((name, port)),
                None => self.ignore(path, format!("{name} has no ports, and so no Service; list them")),
            }
        }
    }

    fn check_goals(&mut self) {
        let (app, mut metrics): (&'a App, _) = (self.app, BTreeSet::new());
        for (index, component) in app.components.iter().enumerate() {
            for (at, goal) in component.qos_metrics.iter().enumerate() {
                metrics.insert(&goal.application_metric_id);
                if goal.application_metric_id.is_empty() || goal.target.is_none() || goal.relation.is_none() {
                    let path = format!("components[{index}].qos_metrics[{at}]");
                    self.errors.push(path, "a goal needs application_metric_id, relation and target");
                }
            }
        }
        let satisfaction = &app.global_satisfaction;
        if satisfaction.threshold.is_some_and(|share| !(0.0..=1.0).contains(&share)) {
            self.errors.push("global_satisfaction.threshold", "is a share, and must be from 0 to 1");
        }
        for (index, weight) in satisfaction.achievement_weights.iter().enumerate() {
            let path = format!("global_satisfaction.achievement_weights[{index}]");
            if weight.weight.is_some_and(|weight| !(0.0..=1e9).contains(&weight)) {
                self.errors.push(format!("{path}.weight"), "must be from 0 to 1e9");
            } else if !metrics.contains(&weight.metric_id) {
                self.ignore(path, format!("no component has a goal for {:?}", weight.metric_id));
            }
        }
    }
}
