//! Which scaler governs which workload. The operator reports this, and the optimizer and executor each follow it.

mod replicas;

use std::collections::BTreeMap;
use std::sync::Arc;

use kube::ResourceExt;
use kube::core::{Selector, SelectorExt};

pub use self::replicas::{ReplicaRule, Traffic, TrafficSource};
use super::{AlamedaScaler, Bounds, Controller, ControllerType, Mode, Policy, Scaling, TargetKind};
use crate::amounts::Resource;
use crate::federatorai::{AlamedaService, install};
use crate::field::{FieldErrors, IgnoredField};
use crate::{keys, names};

/// A workload, as far as rules look at it.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub kind: TargetKind,
    pub namespace: &'a str,
    pub name: &'a str,
    pub labels: &'a BTreeMap<String, String>,
}

/// One entry of a scaler's `controllers`.
#[derive(Clone, Debug)]
pub struct Rule {
    /// As `namespace/name`. `None` for the rule that `selfDriving` stands for.
    pub scaler: Option<String>,
    pub path: String,
    reach: Reach,
    /// What happens if the service enables execution.
    pub mode: Mode,
    /// The rule has a fault or its scaler is paused: its workloads are neither changed nor restored.
    pub held: bool,
    pub policy: Option<Policy>,
    pub bounds: Bounds,
    pub replicas: Option<ReplicaRule>,
}

#[derive(Clone, Debug)]
enum Reach {
    Named { kind: TargetKind, namespace: String, name: String },
    Selected { namespaces: Vec<String>, selector: Selector },
}

impl Rule {
    pub fn reaches(&self, subject: Subject) -> bool {
        match &self.reach {
            Reach::Named { kind, namespace, name } => {
                *kind == subject.kind && name == subject.name && namespace == subject.namespace
            }
            Reach::Selected { namespaces, selector } => {
                namespaces.iter().any(|namespace| namespace == subject.namespace) && selector.matches(subject.labels)
            }
        }
    }

    pub fn is_on_traffic(&self) -> bool {
        self.replicas.as_ref().is_some_and(|replicas| replicas.traffic.is_some())
    }

    /// As in `Deployment shop/web`, if it names one workload.
    pub fn target(&self) -> Option<String> {
        let Reach::Named { kind, namespace, name } = &self.reach else { return None };
        Some(format!("{kind:?} {namespace}/{name}"))
    }
}

/// A scaler's rules, and what is wrong with it.
#[derive(Debug, Default)]
pub struct Parsed {
    pub rules: Vec<Rule>,
    pub errors: FieldErrors,
    pub ignored: Vec<IgnoredField>,
}

/// Only a scaler in `service_namespace` reaches beyond its own.
pub fn parse(scaler: &AlamedaScaler, service_namespace: &str) -> Parsed {
    let mut parsed = Parsed::default();
    if !scaler.spec.cluster_name.is_empty() {
        parsed.ignore("spec.clusterName".into(), "a scaler acts on the cluster that holds it");
    }
    let namespace = scaler.namespace().unwrap_or_default();
    let home = Home { namespace: &namespace, service_namespace };
    for (index, controller) in scaler.spec.controllers.iter().enumerate() {
        let (path, faults) = (format!("spec.controllers[{index}]"), parsed.errors.0.len());
        let Some(reach) = parsed.reach(controller, &path, home) else { continue };
        let replicas = parsed.replicas(controller, &path);
        parsed.check_bounds(&controller.bounds, &path);
        let mode = match (controller.enable_execution, controller.scaling) {
            (true, Scaling::Vpa) => Mode::Resize,
            (true, Scaling::Hpa) => Mode::Scale,
            (true, Scaling::PredictOnly) => {
                parsed.ignore(format!("{path}.enableExecution"), "scaling: predictOnly changes nothing");
                Mode::Advise
            }
            (false, _) => Mode::Advise,
        };
        parsed.rules.push(Rule {
            scaler: Some(format!("{namespace}/{}", scaler.name_any())),
            held: parsed.errors.0.len() > faults || keys::is_paused(scaler),
            policy: controller.policy,
            bounds: controller.bounds,
            path,
            reach,
            mode,
            replicas,
        });
    }
    parsed
}

#[derive(Clone, Copy)]
struct Home<'a> {
    namespace: &'a str,
    service_namespace: &'a str,
}

impl Parsed {
    fn ignore(&mut self, path: String, reason: impl Into<String>) {
        self.ignored.push(IgnoredField::new(path, reason));
    }

    fn may_reach(&mut self, namespace: &str, path: String, home: Home) -> bool {
        let allowed = namespace == home.namespace || home.namespace == home.service_namespace;
        if !allowed {
            let reason = format!(
                "a scaler in {} cannot reach {namespace}; put it there, or in the AlamedaService's namespace",
                home.namespace
            );
            self.ignore(path, reason);
        }
        allowed
    }

    fn reach(&mut self, controller: &Controller, path: &str, home: Home) -> Option<Reach> {
        let own_type = controller.controller_type;
        let blocks = [
            (ControllerType::Generic, controller.generic.is_some()),
            (ControllerType::Kafka, controller.kafka.is_some()),
            (ControllerType::Nginx, controller.nginx.is_some()),
        ];
        let own_name = names::spelling(&own_type);
        for (block, _) in blocks.into_iter().filter(|&(block, is_set)| is_set && block != own_type) {
            self.ignore(format!("{path}.{}", names::spelling(&block)), format!("the type is {own_name}"));
        }
        if let Some((target, at)) = controller.target() {
            let unused =
                [("selector", controller.selector.is_some()), ("namespaces", !controller.namespaces.is_empty())];
            for (field, _) in unused.into_iter().filter(|(_, is_set)| *is_set) {
                self.ignore(format!("{path}.{field}"), format!("{at} names the workload"));
            }
            if target.kind == TargetKind::DeploymentConfig {
                self.ignore(format!("{path}.{at}.kind"), "a DeploymentConfig is not supported");
                return None;
            }
            let allowed = self.may_reach(&target.namespace, format!("{path}.{at}.namespace"), home);
            return allowed.then_some(Reach::Named {
                kind: target.kind,
                namespace: target.namespace,
                name: target.name,
            });
        }
        if own_type != ControllerType::Generic {
            self.errors.push(format!("{path}.{own_name}"), format!("type: {own_name} needs this block"));
            return None;
        }
        let Some(selector) = controller.selector.clone() else {
            self.errors.push(path, "give generic.target or a selector");
            return None;
        };
        let selector = self.errors.check(format!("{path}.selector"), Selector::try_from(selector))?;
        let mut namespaces = controller.namespaces.clone();
        if namespaces.is_empty() {
            namespaces.push(home.namespace.into());
        }
        namespaces.retain(|namespace| self.may_reach(namespace, format!("{path}.namespaces"), home));
        (!namespaces.is_empty()).then_some(Reach::Selected { namespaces, selector })
    }

    fn check_bounds(&mut self, bounds: &Bounds, path: &str) {
        for resource in Resource::ALL {
            let at = format!("{path}.bounds.max.{}", resource.name());
            match bounds.max[resource] {
                Some(0) => self.errors.push(at, "must be above zero"),
                Some(most) if bounds.min[resource] > Some(most) => self.errors.push(at, "is below bounds.min"),
                _ => {}
            }
        }
    }
}

/// The rules of a cluster. One that names a workload beats one that selects it; then the older scaler wins.
#[derive(Debug, Default)]
pub struct Rules {
    rules: Vec<Rule>,
    executes: bool,
    paused: bool,
}

impl Rules {
    pub fn new(service: &AlamedaService, scalers: &[Arc<AlamedaScaler>]) -> Self {
        let namespace = service.namespace().unwrap_or_default();
        let mut scalers: Vec<_> = scalers.iter().filter(|scaler| !keys::is_deleting(&***scaler)).collect();
        scalers.sort_by_key(|scaler| (scaler.creation_timestamp(), scaler.namespace(), scaler.name_any()));
        let mut rules: Vec<_> = scalers.into_iter().flat_map(|scaler| parse(scaler, &namespace).rules).collect();
        rules.sort_by_key(|rule| matches!(rule.reach, Reach::Selected { .. }));
        if service.spec.self_driving {
            let own = [(keys::label::ALAMEDA_SERVICE.to_owned(), install::label_value(service))].into_iter().collect();
            rules.push(Rule {
                scaler: None,
                path: "spec.selfDriving".into(),
                reach: Reach::Selected { namespaces: vec![namespace], selector: own },
                mode: Mode::Resize,
                held: false,
                policy: Some(Policy::Cautious),
                bounds: Bounds::default(),
                replicas: None,
            });
        }
        let executes = service.spec.enable_execution && !keys::is_deleting(service);
        Self { rules, executes, paused: keys::is_paused(service) }
    }

    pub fn governing(&self, subject: Subject) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.reaches(subject))
    }

    pub fn any_on_traffic(&self) -> bool {
        self.rules.iter().any(Rule::is_on_traffic)
    }

    /// A workload is changed only if the service and its rule both enable execution.
    pub fn mode(&self, rule: Option<&Rule>) -> Mode {
        rule.filter(|_| self.executes).map_or(Mode::Advise, |rule| rule.mode)
    }

    /// Whether the workload's pods are to stay just as they are.
    pub fn holds(&self, rule: Option<&Rule>) -> bool {
        self.paused || (self.executes && rule.is_some_and(|rule| rule.held))
    }
}

#[cfg(test)]
mod tests;
