//! A Node, without what changes at each heartbeat.

use k8s_openapi::api::core::v1 as core;
use serde_json::Value;
use skerry_api::keys::{self, label};
use skerry_consolidate::{Labels, Resources, Taint};

use super::OptOut;
use super::constraints::taint;
use super::requests::resources;

/// What the management cluster has set on a Node, as JSON.
const MANAGED: &str = "skerry.dev/managed";

#[derive(Debug, PartialEq)]
pub struct Node {
    pub name: String,
    pub uid: Option<String>,
    /// Without the one that says that it sleeps.
    pub labels: Labels,
    pub taints: Vec<Taint>,
    pub allocatable: Resources,
    /// Zero until its kubelet has reported.
    pub max_pods: u32,
    pub is_ready: bool,
    pub is_cordoned: bool,
    /// The management cluster cordons a node a moment before the NodePlan says why.
    pub is_cordoned_by_skerry: bool,
    pub is_asleep: bool,
    pub opt_out: Option<OptOut>,
}

impl Node {
    pub fn read(node: core::Node) -> Option<Self> {
        let opt_out = OptOut::of_node(&node);
        let managed = keys::annotation_of(&node, MANAGED).and_then(|text| serde_json::from_str::<Value>(text).ok());
        let (spec, status) = (node.spec.unwrap_or_default(), node.status.unwrap_or_default());
        let (mut labels, mut allocatable) =
            (node.metadata.labels.unwrap_or_default(), resources(status.allocatable.iter().flatten()));
        Some(Self {
            name: node.metadata.name?,
            uid: node.metadata.uid,
            is_asleep: labels.remove(label::ASLEEP).is_some_and(|value| value == "true"),
            labels,
            taints: spec.taints.into_iter().flatten().map(taint).collect(),
            max_pods: allocatable.extended.remove("pods").map_or(0, |pods| pods.try_into().unwrap_or(u32::MAX)),
            allocatable,
            is_ready: status.conditions.iter().flatten().any(|it| it.type_ == "Ready" && it.status == "True"),
            is_cordoned: spec.unschedulable == Some(true),
            is_cordoned_by_skerry: managed.is_some_and(|managed| managed["cordoned"] == true),
            opt_out,
        })
    }
}
