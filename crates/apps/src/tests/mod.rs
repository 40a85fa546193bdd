//! A small fleet, on which apps are planned and rendered as the operator does it.

mod fields;
mod objects;
mod placement;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::{Value, from_value, json};
use skerry_api::field::FieldErrors;
use skerry_api::keys::label;
use skerry_api::mlsysops::MLSysOpsDatacenter;

use crate::{Candidate, Design, Directory, Ledger, Plan, Survey, render};

fn yaml(text: &str) -> Value {
    skerry_api::manifests::documents(text).unwrap().remove(0).object
}

fn object(kind: &str, name: &str, fields: &str) -> Value {
    let mut object = yaml(&format!("{{{fields}}}"));
    (object["apiVersion"], object["kind"]) = (json!("mlsysops.eu/v1"), json!(kind));
    object["metadata"] = json!({"name": name, "namespace": "default"});
    object
}

fn described(name: &str, fields: &str) -> Value {
    object("MLSysOpsNode", name, &format!("continuum_layer: edge, environment: {{}}, hardware: {{}}, {fields}"))
}

/// With these fields beside its name and one container.
fn component(name: &str, fields: &str) -> String {
    format!("{{metadata: {{name: {name}}}, containers: [{{image: i, ports: [{{container_port: 80}}]}}], {fields}}}")
}

struct World {
    /// The app is the first.
    objects: Vec<Value>,
    /// The Nodes of each cluster.
    clusters: BTreeMap<&'static str, Vec<Value>>,
    /// Each with its cluster.
    pods: Vec<(&'static str, Value)>,
    silent: BTreeSet<&'static str>,
    missing: BTreeSet<(String, String)>,
    ledger: Ledger,
    now: Timestamp,
}

impl World {
    /// The cluster `a` has the nodes `a1` and `a2`, and `b` has `b1`.
    fn new(app: &str) -> Self {
        let node = |name: &&str| {
            let allocatable = json!({"cpu": "4", "memory": "8Gi", "nvidia.com/gpu": "4"});
            let ready = json!({"type": "Ready", "status": "True", "lastTransitionTime": Timestamp::UNIX_EPOCH});
            json!({"metadata": {"name": name}, "status": {"allocatable": allocatable, "conditions": [ready]}})
        };
        let nodes = |names: &[&str]| Vec::from_iter(names.iter().map(node));
        Self {
            objects: vec![object("MLSysOpsApp", "app", app)],
            clusters: [("a", nodes(&["a1", "a2"])), ("b", nodes(&["b1"]))].into(),
            pods: vec![],
            silent: BTreeSet::new(),
            missing: BTreeSet::new(),
            ledger: Ledger::default(),
            now: Timestamp::UNIX_EPOCH,
        }
    }

    fn node(&mut self, name: &str) -> &mut Value {
        self.clusters.values_mut().flatten().find(|node| node["metadata"]["name"] == name).unwrap()
    }

    /// In place of any earlier pod. With no node, it is one that the scheduler cannot place.
    fn run_pod(&mut self, cluster: &'static str, component: &str, node: Option<&str>) {
        let metadata = json!({"namespace": self.design().unwrap().namespace, "labels": {label::COMPONENT: component}});
        let scheduled = json!({"type": "PodScheduled", "status": if node.is_some() { "True" } else { "False" }});
        let spec = json!({"nodeName": node, "containers": []});
        self.pods = vec![(cluster, json!({"metadata": metadata, "spec": spec, "status": {"conditions": [scheduled]}}))];
    }

    fn all<K: DeserializeOwned>(&self, kind: &str) -> Vec<Arc<K>> {
        self.objects.iter().filter(|it| it["kind"] == kind).map(|it| from_value(it.clone()).unwrap()).collect()
    }

    fn design(&self) -> Result<Design, FieldErrors> {
        Design::parse(&self.all("MLSysOpsApp")[0])
    }

    fn directory(&self) -> Directory {
        let mut refused = self.all::<MLSysOpsDatacenter>("MLSysOpsDatacenter");
        let sites = refused.iter().filter_map(|it| it.parse().ok()).collect();
        refused.retain(|it| it.parse().is_err());
        Directory::new(
            self.all("MLSysOpsNode"),
            self.all("MLSysOpsCluster"),
            self.all("MLSysOpsContinuum"),
            sites,
            refused,
        )
    }

    /// One whose name starts with `tenant` is leased.
    fn candidates(&self) -> Vec<Candidate> {
        let each = self.clusters.iter().map(|(name, nodes)| {
            let mut survey = Survey::default();
            survey.nodes = from_value(json!(nodes)).unwrap();
            (survey.runtime_classes, survey.can_resize) = (["crun".into()].into(), true);
            let pods = self.pods.iter().filter(|(cluster, _)| cluster == name);
            pods.for_each(|(_, pod)| survey.add_pod(&from_value(pod.clone()).unwrap()));
            let survey = if self.silent.contains(name) { Err("it is silent".into()) } else { Ok(Arc::new(survey)) };
            let (id, is_leased) = (name.to_string(), name.starts_with("tenant"));
            Candidate { name: id.clone(), id, is_leased, is_built: false, survey }
        });
        each.collect()
    }

    /// Keeps the ledger. The operator delivers nothing until planning again changes nothing, so that is checked too.
    fn plan(&mut self) -> Plan {
        let (design, directory, clusters) = (self.design().unwrap(), self.directory(), self.candidates());
        let plan = |ledger| crate::plan(&design, &directory, &clusters, ledger, &self.missing, self.now);
        let first = plan(&self.ledger);
        let mut settled = plan(&first.ledger).ledger;
        // After a move for a goal, the wait begins anew.
        for (id, copy) in &mut settled.0 {
            for (name, spot) in &mut copy.components {
                spot.missed_since = first.ledger.0[id].components[name].missed_since;
            }
        }
        assert_eq!(settled, first.ledger);
        self.ledger = first.ledger.clone();
        first
    }

    /// Plans, and gives each copy as `cluster: nodes | nodes`, in brackets if it is leaving.
    fn place(&mut self) -> String {
        let copies = self.plan().ledger.0.into_iter().map(|(id, copy)| {
            let nodes = Vec::from_iter(copy.components.values().map(|spot| spot.nodes.join(" "))).join(" | ");
            if copy.is_leaving { format!("({id}: {nodes})") } else { format!("{id}: {nodes}") }
        });
        Vec::from_iter(copies).join(", ")
    }

    /// The objects of every copy.
    fn render(&self, started: &[(&str, bool)]) -> Vec<Value> {
        let (design, directory) = (self.design().unwrap(), self.directory());
        let started = started.iter().map(|(name, is_ready)| (name.to_string(), *is_ready)).collect();
        let each = self.candidates().into_iter().filter_map(|cluster| {
            render::objects(&design, &directory, &cluster, self.ledger.0.get(&cluster.id)?, &started, self.now)
        });
        each.flatten().collect()
    }
}
