//! A simulated cluster's API, as far as the operator uses it. Each node that may take pods runs one of a user's.

use std::collections::{BTreeMap, BTreeSet};
use std::net::Ipv4Addr;

use serde_json::{Value, json};

use crate::etcd::Member;
use crate::world::Model;

/// Of an applied object that is larger, only the path is kept.
const LARGEST_KEPT: usize = 1024;

const REGISTERED: &str = "volumes.kubernetes.io/controller-managed-attach-detach";

#[derive(Default)]
pub struct Cluster {
    pub members: Vec<Member>,
    pub nodes: BTreeMap<String, Value>,
    /// The nodes that run a user's pod.
    pub busy: BTreeSet<String>,
    /// All other objects, by path.
    pub objects: BTreeMap<String, Vec<u8>>,
    pub node_plan: Option<Value>,
    /// What its autoscaler asks for. Absent while that does not answer.
    pub needed_nodes: Option<usize>,
    /// The machines whose kubelets have registered.
    kubelets: BTreeMap<String, Ipv4Addr>,
    revision: u64,
}

pub type Reply = (u16, Vec<u8>);

pub fn reply(value: &Value) -> Reply {
    (200, value.to_string().into())
}

pub fn refusal(code: u16, reason: &str) -> Reply {
    let status = json!({"kind": "Status", "status": "Failure", "code": code, "reason": reason, "message": reason});
    (code, status.to_string().into())
}

pub fn list(items: impl IntoIterator<Item = Value>) -> Reply {
    reply(&json!({"metadata": {}, "items": Vec::from_iter(items)}))
}

pub fn done() -> Reply {
    reply(&json!({"kind": "Status", "status": "Success", "code": 200}))
}

impl Cluster {
    pub fn stamp(&mut self, mut object: Value) -> Value {
        self.revision += 1;
        let metadata = object["metadata"].as_object_mut().unwrap();
        metadata.insert("resourceVersion".into(), json!(self.revision.to_string()));
        metadata.entry("uid").or_insert(json!(self.revision.to_string()));
        metadata.entry("creationTimestamp").or_insert(json!(format!("{:.0}", jiff::Timestamp::now())));
        object
    }

    fn put_node(&mut self, node: Value) -> Reply {
        let (node, name) = (self.stamp(node.clone()), node["metadata"]["name"].as_str().unwrap());
        let spec = &node["spec"];
        if is_ready(&node) && spec["unschedulable"] != true && spec["taints"].is_null() {
            self.busy.insert(name.into());
        } else if !is_ready(&node) && spec["unschedulable"] == true {
            // A drain gives up the pods of a node that is down.
            self.busy.remove(name);
        }
        self.nodes.insert(name.into(), node.clone());
        reply(&node)
    }

    fn report(&mut self, name: &str, ready: bool) {
        let Some(mut node) = self.nodes.get(name).filter(|node| is_ready(node) != ready).cloned() else { return };
        let (status, now) = (if ready { "True" } else { "Unknown" }, format!("{:.0}", jiff::Timestamp::now()));
        node["status"] = json!({"conditions": [{"type": "Ready", "status": status, "lastTransitionTime": now}]});
        self.put_node(node);
    }

    fn answer(&mut self, method: &str, target: &str, body: &[u8]) -> Option<Reply> {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let sent = || serde_json::from_slice::<Value>(body).unwrap();
        let segments = Vec::from_iter(path.split('/').skip(1));
        Some(match (method, &segments[..]) {
            ("GET", [.., "readyz"]) => (200, "ok".into()),
            (_, ["apis", "skerry.dev", "v1", "nodeplans", name @ ..]) => {
                self.answer_for_plan(method, !name.is_empty(), query, body)?
            }
            ("GET", [.., "leases", _]) => {
                reply(&json!({"metadata": {}, "spec": {"renewTime": format!("{:.6}", jiff::Timestamp::now())}}))
            }
            ("GET", ["api", "v1", "nodes"]) => list(self.nodes.values().cloned()),
            ("POST", ["api", "v1", "nodes"]) if self.nodes.contains_key(sent()["metadata"]["name"].as_str()?) => {
                refusal(409, "AlreadyExists")
            }
            ("POST", ["api", "v1", "nodes"]) => self.put_node(sent()),
            (_, ["api", "v1", "nodes", name]) => match (method, self.nodes.get(*name).cloned()) {
                (_, None) => refusal(404, "NotFound"),
                ("PUT", Some(node)) if node["metadata"]["resourceVersion"] == sent()["metadata"]["resourceVersion"] => {
                    self.put_node(sent())
                }
                ("PUT", _) => refusal(409, "Conflict"),
                ("PATCH", Some(mut node)) => {
                    for (key, value) in sent()["metadata"]["annotations"].as_object()? {
                        node["metadata"]["annotations"][key] = value.clone();
                    }
                    self.put_node(node)
                }
                ("DELETE", _) => self.nodes.remove(*name).map(|_| done())?,
                _ => return None,
            },
            ("GET", ["api", "v1", "pods"]) => {
                let owner =
                    json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "a", "uid": "1", "controller": true});
                let on_node = self.busy.iter().filter(|node| query.contains(&format!("nodeName%3D{node}%2C")));
                list(on_node.map(
                    |node| json!({"metadata": {"namespace": "default", "name": node, "ownerReferences": [owner]}}),
                ))
            }
            ("GET", [.., "persistentvolumes"]) => list([]),
            ("POST", [.., "namespaces"]) => refusal(409, "AlreadyExists"),
            ("GET", [.., "deployments", _]) if self.objects.contains_key(path) => {
                reply(&json!({"metadata": {}, "status": {"availableReplicas": 1}}))
            }
            ("GET", [.., plural]) if query.contains("addon") => {
                let paths = self.objects.keys().map(|path| Vec::from_iter(path.rsplit('/')));
                let namespace = |path: &[&str]| (path.get(3) == Some(&"namespaces")).then(|| path[2].to_owned());
                let of_kind = paths.filter(|path| path[1] == *plural);
                list(of_kind.map(|path| json!({"metadata": {"name": path[0], "namespace": namespace(&path)}})))
            }
            ("POST", [.., "pods", node, "eviction"]) if self.busy.remove(*node) => done(),
            ("POST", [.., "eviction"]) => refusal(404, "NotFound"),
            ("GET", [.., "endpointslices"]) => {
                let services = self.objects.iter().filter(|(path, _)| path.contains("/services/"));
                let services = services.flat_map(|(_, service)| serde_json::from_slice::<Value>(service));
                let slices = services.map(|service| json!({"metadata": {"labels": service["metadata"]["labels"]}}));
                let (_, wanted) = query.rsplit_once("%3D")?;
                list(slices.filter(|slice| slice.to_string().contains(wanted)))
            }
            ("POST", [.., "pods"]) => {
                let object = self.stamp(sent());
                let path = format!("{path}/{}", object["metadata"]["name"].as_str()?);
                if self.objects.contains_key(&path) {
                    return Some(refusal(409, "AlreadyExists"));
                }
                self.objects.insert(path, object.to_string().into());
                reply(&object)
            }
            ("PATCH", _) => {
                let kept = if body.len() > LARGEST_KEPT { br#"{"metadata": {}}"# } else { body };
                self.objects.insert(path.into(), kept.into());
                reply(&json!({"metadata": {"name": segments.last()}}))
            }
            ("GET" | "DELETE", _) if !self.objects.contains_key(path) => refusal(404, "NotFound"),
            ("GET", [.., "pods", _]) => {
                let mut pod: Value = serde_json::from_slice(&self.objects[path]).unwrap();
                let has_run = self.nodes.get(pod["spec"]["nodeName"].as_str()?).is_some_and(is_ready);
                pod["status"] = json!({"phase": if has_run { "Succeeded" } else { "Pending" }});
                reply(&pod)
            }
            ("GET", _) => (200, self.objects[path].clone()),
            ("DELETE", _) => self.objects.remove(path).map(|_| done())?,
            _ => return None,
        })
    }
}

fn is_ready(node: &Value) -> bool {
    node["status"]["conditions"][0]["status"] == "True"
}

impl Model {
    pub fn start_kubelet(&mut self, address: Ipv4Addr, is_replaced: bool) {
        let name = self.machine(address).name.clone();
        let cluster = self.cluster_of(address);
        cluster.kubelets.insert(name.clone(), address);
        let mut node = cluster.nodes.get(&name).cloned().unwrap_or_else(|| json!({"metadata": {"name": name}}));
        if node["metadata"]["annotations"][REGISTERED].is_null() {
            node["metadata"]["annotations"][REGISTERED] = json!("true");
            cluster.put_node(node);
        }
        if is_replaced && cluster.busy.contains(&name) && cluster.nodes.len() > 1 {
            self.violations.push(format!("the kubelet of {name} was upgraded under a running pod"));
        }
    }

    /// What the API server on a machine says.
    pub fn answer(&mut self, address: Ipv4Addr, method: &str, target: &str, body: &[u8]) -> Reply {
        if !(self.machines[&address].runs("apiserver") && self.serves_etcd(address)) {
            return refusal(500, "InternalError");
        }
        let claim = &self.machines[&address].disk.claim;
        let cluster = self.clusters.get_mut(claim.as_ref().unwrap()).unwrap();
        for (name, address) in cluster.kubelets.clone() {
            let machine = &self.machines[&address];
            let works = ["containerd", "api-proxy", "kubelet"].iter().all(|service| machine.runs(service));
            cluster.report(&name, works && machine.disk.claim == *claim);
        }
        cluster.answer(method, target, body).unwrap_or_else(|| {
            self.violations.push(format!("{method} {target} has no model"));
            refusal(405, "MethodNotAllowed")
        })
    }
}
