//! The part of a scaler's entry that says how many replicas a workload may have, and on what they depend.

use std::ops::RangeInclusive;
use std::time::Duration;

use super::Parsed;
use crate::autoscaling::{Controller, ControllerType, HpaParameters, Kafka, Nginx, Scaling, Target, TargetKind};
use crate::names;

const DEFAULT_UTILIZATION: i32 = 70;
/// A queue rides out bursts, so its consumers need no headroom.
const DEFAULT_KAFKA_UTILIZATION: i32 = 100;
const DEFAULT_LAG_SECONDS: i32 = 60;

#[derive(Clone, Debug, PartialEq)]
pub struct ReplicaRule {
    pub bounds: RangeInclusive<u32>,
    /// From 0 to 1.
    pub utilization: f64,
    /// `None` where replicas follow CPU use.
    pub traffic: Option<Traffic>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Traffic {
    pub source: TrafficSource,
    pub exporter_namespace: String,
    /// How long a message may wait, or a response take.
    pub delay: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TrafficSource {
    Kafka { topic: String, group: Option<String> },
    Nginx { service: String },
}

impl ReplicaRule {
    /// Consumers beyond a topic's partitions would have no work, so those come before even the lower bound.
    pub fn within(&self, partitions: Option<u32>) -> Self {
        let most = partitions.unwrap_or(u32::MAX).max(1);
        Self { bounds: most.min(*self.bounds.start())..=most.min(*self.bounds.end()), ..self.clone() }
    }
}

impl Controller {
    /// The workload that the block of its type names, and the path of the field that does.
    pub(super) fn target(&self) -> Option<(Target, &'static str)> {
        Some(match self.controller_type {
            ControllerType::Generic => (self.generic.as_ref()?.target.clone(), "generic.target"),
            ControllerType::Nginx => (self.nginx.as_ref()?.target.clone(), "nginx.target"),
            ControllerType::Kafka => {
                let group = self.kafka.as_ref()?.consumer_group.clone();
                (Target { kind: group.kind, namespace: group.namespace, name: group.name }, "kafka.consumerGroup")
            }
        })
    }
}

impl Parsed {
    pub(super) fn replicas(&mut self, controller: &Controller, path: &str) -> Option<ReplicaRule> {
        let is_generic = controller.controller_type == ControllerType::Generic;
        let is_daemon_set = controller.target().is_some_and(|(target, _)| target.kind == TargetKind::DaemonSet);
        if is_daemon_set && (controller.scaling == Scaling::Hpa || !is_generic) {
            let remedy = if is_generic { "use vpa" } else { "use type: generic and vpa" };
            self.errors
                .push(format!("{path}.scaling"), format!("a DaemonSet has no number of replicas to set; {remedy}"));
            return None;
        } else if controller.scaling == Scaling::Vpa && !is_generic {
            self.errors
                .push(format!("{path}.scaling"), "traffic decides the number of replicas; use hpa or predictOnly");
            return None;
        }
        match controller.controller_type {
            ControllerType::Generic => self.on_cpu(controller, &format!("{path}.generic.hpaParameters")),
            ControllerType::Kafka => {
                self.on_kafka(controller.kafka.as_ref()?, controller.scaling, &format!("{path}.kafka"))
            }
            ControllerType::Nginx => self.on_nginx(controller.nginx.as_ref()?, &format!("{path}.nginx")),
        }
    }

    fn on_cpu(&mut self, controller: &Controller, at: &str) -> Option<ReplicaRule> {
        match (controller.scaling, controller.generic.as_ref().and_then(|generic| generic.hpa_parameters)) {
            (Scaling::Hpa, None) => self.errors.push(at, "scaling: hpa needs a generic.target with maxReplicas here"),
            (Scaling::Vpa, Some(_)) => self.ignore(at.into(), "scaling: vpa leaves the number of replicas alone"),
            (_, None) => {}
            (_, Some(parameters)) => return self.bounded(parameters, DEFAULT_UTILIZATION, at),
        }
        None
    }

    fn on_kafka(&mut self, kafka: &Kafka, scaling: Scaling, path: &str) -> Option<ReplicaRule> {
        let (at, group) = (format!("{path}.hpaParameters"), &kafka.consumer_group);
        if scaling == Scaling::Hpa && kafka.hpa_parameters.is_none() {
            self.errors.push(at, "scaling: hpa needs maxReplicas here");
            return None;
        } else if group.topic.is_empty() {
            self.errors
                .push(format!("{path}.consumerGroup.topic"), "is empty; name the topic that the workload consumes");
            return None;
        }
        let unbounded = HpaParameters { min_replicas: None, max_replicas: i32::MAX, target_utilization: None };
        let rule = self.bounded(kafka.hpa_parameters.unwrap_or(unbounded), DEFAULT_KAFKA_UTILIZATION, &at)?;
        let traffic = Traffic {
            source: TrafficSource::Kafka {
                topic: group.topic.clone(),
                group: group.group_id.clone().filter(|id| !id.is_empty()),
            },
            exporter_namespace: self.name(
                &kafka.exporter_namespace,
                "namespace",
                format!("{path}.exporterNamespace"),
            )?,
            delay: Duration::from_secs(kafka.target_lag_seconds.unwrap_or(DEFAULT_LAG_SECONDS).unsigned_abs().into()),
        };
        Some(ReplicaRule { traffic: Some(traffic), ..rule })
    }

    fn on_nginx(&mut self, nginx: &Nginx, path: &str) -> Option<ReplicaRule> {
        let parameters = nginx.hpa_parameters;
        let rule = self.bounded(parameters.replicas, DEFAULT_UTILIZATION, &format!("{path}.hpaParameters"))?;
        let service = self.name(&nginx.service_name, "Service", format!("{path}.serviceName"))?;
        let traffic = Traffic {
            source: TrafficSource::Nginx { service },
            exporter_namespace: self.name(
                &nginx.exporter_namespace,
                "namespace",
                format!("{path}.exporterNamespace"),
            )?,
            delay: Duration::from_millis(parameters.target_response_time.unsigned_abs().into()),
        };
        let margin = f64::from(parameters.replica_margin_percentage.unwrap_or(0).max(0)) / 100.0;
        Some(ReplicaRule { traffic: Some(traffic), utilization: rule.utilization / (1.0 + margin), ..rule })
    }

    fn bounded(&mut self, parameters: HpaParameters, default_utilization: i32, at: &str) -> Option<ReplicaRule> {
        let HpaParameters { min_replicas, max_replicas, target_utilization } = parameters;
        let bounds = min_replicas.unwrap_or(1).unsigned_abs()..=max_replicas.unsigned_abs();
        if bounds.is_empty() {
            self.errors.push(format!("{at}.minReplicas"), "is above maxReplicas");
            return None;
        }
        let utilization = f64::from(target_utilization.unwrap_or(default_utilization)) / 100.0;
        Some(ReplicaRule { bounds, utilization, traffic: None })
    }

    fn name(&mut self, name: &str, kind: &str, at: String) -> Option<String> {
        if !names::is_dns_label(name) {
            self.errors.push(at, format!("{name:?} is not the name of a {kind}"));
            return None;
        }
        Some(name.into())
    }
}
