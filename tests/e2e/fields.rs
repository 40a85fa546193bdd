//! Changes, removes and corrupts each field against a real API server: it takes effect or is reported, and
//! reverting recovers.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use k8s_openapi::apiextensions_apiserver::pkg::apis::apiextensions::v1::CustomResourceDefinition;
use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use kube::{Api, Client};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::google;
use crate::harness::{TestHome, eventually, extended, workload_cluster};

/// A field by its JSON pointer, another sound value if it has one, and a bad one.
pub type Row = (String, Option<Value>, Value);

/// Reads `{pointer: [changed, corrupt]}`.
pub fn to_rows(table: Value) -> Vec<Row> {
    let rows: BTreeMap<String, (Option<Value>, Value)> = serde_json::from_value(table).unwrap();
    rows.into_iter().map(|(pointer, (changed, corrupt))| (pointer, changed, corrupt)).collect()
}

/// A client of a test's management cluster. A thousand calls of kubectl would take minutes.
pub struct Editor {
    runtime: Runtime,
    client: Client,
}

impl Editor {
    pub fn new(test: &TestHome) -> Self {
        let runtime = Runtime::new().unwrap();
        let client = runtime.block_on(skerry_simulation::client(&test.management().kubeconfig_path()));
        Self { runtime, client }
    }

    fn api(&self, api_version: &str, kind: &str, namespace: Option<&str>) -> Api<DynamicObject> {
        let (group, version) = api_version.split_once('/').unwrap();
        let resource = ApiResource::from_gvk(&GroupVersionKind::gvk(group, version, kind));
        match namespace {
            Some(namespace) => Api::namespaced_with(self.client.clone(), namespace, &resource),
            None => Api::all_with(self.client.clone(), &resource),
        }
    }

    /// The API server's verdict on an object, both created and applied server-side. Any other failure is a panic.
    pub fn dry_run(&self, object: &Value) -> Result<(), String> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str).unwrap();
        static CRDS: LazyLock<Vec<CustomResourceDefinition>> = LazyLock::new(skerry_api::crds);
        let crd = CRDS.iter().find(|crd| crd.spec.names.kind == text("/kind")).unwrap();
        let scope = if crd.spec.scope == "Namespaced" { "namespaces/default/" } else { "" };
        let name = String::from_iter(text("/metadata/name").bytes().map(|byte| format!("%{byte:02x}")));
        let request =
            kube::core::Request::new(format!("/apis/{}/{scope}{}", text("/apiVersion"), crd.spec.names.plural));
        let send = |mut request: http::Request<Vec<u8>>| {
            // kube would refuse some names itself.
            let path = request.uri().path().replace("NAME", &name);
            *request.uri_mut() = format!("{path}?dryRun=All&fieldManager=test&fieldValidation=Strict").parse().unwrap();
            match self.runtime.block_on(self.client.request::<Value>(request)) {
                Err(kube::Error::Api(status)) => Err(status.message),
                answer => answer.map(|_| Ok(())).unwrap(),
            }
        };
        send(request.create(&Default::default(), object.to_string().into()).unwrap())?;
        match send(request.patch("NAME", &Default::default(), &kube::api::Patch::Apply(object)).unwrap()) {
            // Creating has dropped an empty field, as `skerry apply` does.
            Err(refusal) if refusal.contains(r#"Invalid value: "null""#) => Ok(()),
            verdict => verdict,
        }
    }

    /// Stores the object and waits for the operator's word on it. The API server's refusal is the error.
    pub fn store(&self, object: &Value) -> Result<Value, String> {
        let text = |pointer| object.pointer(pointer).and_then(Value::as_str);
        let api = self.api(text("/apiVersion").unwrap(), text("/kind").unwrap(), text("/metadata/namespace"));
        let (name, params) = (text("/metadata/name").unwrap(), kube::api::PatchParams::apply("test"));
        let stored = self.runtime.block_on(api.patch(name, &params, &kube::api::Patch::Apply(object)));
        let generation = stored.map_err(|error| error.to_string())?.metadata.generation.unwrap();
        Ok(eventually("the operator has seen the edit", || {
            let status = self.runtime.block_on(api.get(name)).unwrap().data["status"].take();
            let is_settled =
                status["observedGeneration"] == generation && status["conditions"][0]["reason"] != "Labelling";
            if is_settled { Ok(status) } else { Err(status) }
        }))
    }

    /// The name, labels and spec of each of a WorkloadCluster's children.
    fn children(&self, status: &Value) -> Value {
        let children = status["ownedResources"].as_array().unwrap().iter().filter_map(|child| {
            let [group, version, kind, namespace, name] =
                ["group", "version", "kind", "namespace", "name"].map(|field| child[field].as_str().unwrap());
            let child =
                self.runtime.block_on(self.api(&format!("{group}/{version}"), kind, Some(namespace)).get_opt(name));
            let mut child = child.unwrap()?;
            child.metadata.labels.as_mut().map(|labels| labels.remove("skerry.dev/id"));
            Some(json!([name, child.metadata.labels, child.data["spec"]]))
        });
        children.collect()
    }

    /// `effect` reads what the object has brought about. A field in `latent` has none until something else happens.
    pub fn try_each(&self, object: &Value, rows: &[Row], latent: &[&str], effect: impl Fn(&Value) -> Value) {
        let condition = |status: &Value, type_| {
            let found = status["conditions"].as_array().unwrap().iter().find(|condition| condition["type"] == type_);
            found.filter(|found| found["status"] == "True").map_or(String::new(), |found| found["message"].to_string())
        };
        let status = self.store(object).unwrap();
        let (before, ignored) = (effect(&status), condition(&status, "FieldsIgnored"));
        assert_eq!(condition(&status, "Stalled"), "");
        for (pointer, changed, corrupt) in rows {
            let (parent, field) = pointer.rsplit_once('/').unwrap();
            let path = pointer[1..].replace("/0", "[0]").replace('/', ".");
            for value in changed.iter().map(Some).chain([None, Some(corrupt)]) {
                let mut edited = object.clone();
                let fields = edited.pointer_mut(parent).unwrap().as_object_mut().unwrap();
                fields.remove(field).unwrap();
                fields.extend(value.map(|value| (field.to_owned(), value.clone())));
                let what = format!("{}: {path} = {value:?}", object["metadata"]["name"]);
                let status = match self.store(&edited) {
                    Ok(status) => status,
                    Err(refusal) => {
                        assert!(
                            (value.is_none() || value == Some(corrupt)) && refusal.contains(field),
                            "{what}: {refusal}"
                        );
                        continue;
                    }
                };
                // A field is also named by the name of one that holds it.
                let names = |message: &str| {
                    message.contains(&path)
                        || path.match_indices('.').any(|(at, _)| message.contains(&format!("{}: ", &path[..at])))
                };
                let is_ignored = names(&condition(&status, "FieldsIgnored")) || value.is_none() && names(&ignored);
                let is_reported = is_ignored || names(&status["conditions"][0]["message"].to_string());
                let is_stalled = !condition(&status, "Stalled").is_empty();
                assert!(is_reported || !is_stalled && value != Some(corrupt), "{what} is not reported: {status}");
                let has_effect = effect(&status) != before;
                assert!(!is_stalled || !has_effect, "{what} stalls, yet has an effect");
                assert!(is_reported || has_effect || latent.contains(&field), "{what} is silently ignored: {status}");

                let status = self.store(object).unwrap();
                assert_eq!(condition(&status, "Stalled"), "", "{what} is not undone");
                eventually(&format!("{what} is undone"), || {
                    Some(effect(&self.store(object).unwrap())).filter(|after| *after != before).map_or(Ok(()), Err)
                });
            }
        }
    }
}

/// Fails if the rows leave out a field of the kind's schema.
pub fn assert_complete(crd: &str, below: &str, rows: &[Row]) {
    fn check(schema: &Value, pointer: &str, rows: &[Row]) {
        if rows.iter().any(|(row, ..)| *row == pointer) {
            return;
        }
        let (schema, pointer) =
            schema.get("items").map_or((schema, pointer.into()), |items| (items, format!("{pointer}/0")));
        let fields = schema["properties"].as_object().unwrap_or_else(|| panic!("no row edits {pointer}"));
        for (field, schema) in fields.iter().filter(|(field, _)| *field != "status") {
            check(schema, &format!("{pointer}/{field}"), rows);
        }
    }
    let crd = json!(skerry_api::crds().into_iter().find(|other| other.spec.names.kind == crd));
    let root = &crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    check(root.pointer(&below.replace('/', "/properties/")).unwrap(), below, rows);
}

/// A WorkloadCluster that sets the original's fields, and those of Skerry's that any sandbox host can put into effect.
pub fn buildable(name: &str) -> Value {
    let pool = json!({
        "name": "radio", "nodeCount": 2, "labels": {"role": "du"}, "placement": {"spreadBy": "skerry.dev/site"},
        "scaleDownGracePeriodSeconds": 0, "scaleDownTimestamp": "2020-01-01T00:00:00Z", "kubelet": {"cpuPolicy": "static"},
    });
    let control_plane = json!({
        "nodeCount": 1, "sharedDeploymentPolicy": "ALLOWED", "placement": {"near": [22.9, 39.4]},
        "kubelet": {"reservedCPUs": "0"}, "endpoint": "192.0.2.200",
    });
    let window = json!({"startTime": "2027-01-02T02:00:00+02:00", "endTime": "2027-01-02T12:00:00Z", "recurrence": "FREQ=DAILY"});
    let spec = json!({
        "zone": "volos-edge", "defaultMaxPodsPerNode": 30, "controlPlane": control_plane, "nodePools": [pool],
        "adminUser": "ops@example.org", "externalLoadBalancerIpv4AddressPools": ["192.0.2.9/29"],
        "maintenancePolicy": window, "labels": {"team": "ran"}, "natGatewayIP": "203.0.113.7", "VPC": "core",
        "gdceVPNConnectionName": "uplink", "vpnLabels": {"link": "main"}, "targetVersion": "1.5.0",
        "kubernetesVersion": "1.34", "repair": {"after": "1h"},
    });
    workload_cluster(name, spec)
}

/// A WorkloadCluster that sets every field.
pub fn complete(name: &str) -> Value {
    let machines = json!({"vm": {"image": "debian-13"}, "containerd": "a = 1", "kernel": {"isolatedCPUs": "2"}});
    let workers = json!({"taints": [{"key": "radio", "effect": "NoSchedule"}], "autoscale": {"min": 1, "max": 2}});
    let options = json!({
        "admins": ["ada"], "applications": [{"name": "helm"}],
        "fabric": {"name": "flannel"}, "osUpdates": {"every": "7d"}, "registries": [{"host": "images.example"}],
        "proxy": {"http": "http://proxy.example"}, "extraArgs": {"scheduler": {"v": "2"}},
    });
    let mut object = buildable(name);
    let mut spec = extended(object["spec"].take(), options);
    spec["controlPlane"] = extended(spec["controlPlane"].take(), machines.clone());
    spec["nodePools"][0] = extended(extended(spec["nodePools"][0].take(), machines), workers);
    object["spec"] = spec;
    object
}

fn rows() -> Vec<Row> {
    let original = to_rows(json!({
        "/spec/location": ["other", "a b"],
        "/spec/zone": ["porto-edge", "porto"],
        "/spec/clusterIPv4CIDR": [["10.8.0.0/16"], ["999.1.1.1"]],
        "/spec/serviceIPv4CIDR": [["10.9.0.0/16"], ["10.9.0.1/16"]],
        "/spec/defaultMaxPodsPerNode": [64, -1],
        "/spec/controlPlane/nodeCount": [3, 2],
        "/spec/controlPlane/sharedDeploymentPolicy": ["DISALLOWED", "maybe"],
        "/spec/controlPlane/placement": [{"pack": true}, {"near": [1]}],
        "/spec/controlPlane/endpoint": ["api.example.org", "a b"],
        "/spec/controlPlane/kubelet": [{"reservedCPUs": "1"}, {"reservedCPUs": "x"}],
        "/spec/nodePools/0/name": ["Radio!", "a b"],
        "/spec/nodePools/0/nodeCount": [3, 1_u64 << 40],
        "/spec/nodePools/0/labels": [{"role": "cu"}, {"a b": "c"}],
        "/spec/nodePools/0/scaleDownGracePeriodSeconds": [5, -1],
        "/spec/nodePools/0/scaleDownTimestamp": ["2021-01-01T00:00:00Z", "soon"],
        "/spec/nodePools/0/placement": [{"domain": "porto"}, {"spreadBy": "a b"}],
        "/spec/nodePools/0/kubelet": [{"cpuPolicy": "none"}, {"reservedCPUs": "3-1"}],
        "/spec/adminUser": ["dev@example.org", "root"],
        "/spec/externalLoadBalancerIpv4AddressPools": [["192.0.2.1-192.0.2.3"], ["192.0.2.3-192.0.2.1"]],
        "/spec/maintenancePolicy/startTime": ["2027-01-02T01:00:00Z", "noon"],
        "/spec/maintenancePolicy/endTime": ["2027-01-02T13:00:00Z", "2020-01-01T00:00:00Z"],
        "/spec/maintenancePolicy/recurrence": ["FREQ=WEEKLY;BYDAY=SA,SU", "FREQ=OFTEN"],
        "/spec/labels": [{"team": "core"}, {"team": "a b"}],
        "/spec/natGatewayIP": ["203.0.113.8", "203.0.113"],
        "/spec/VPC": ["other", 7],
        "/spec/gdceVPNConnectionName": ["Up Link", 7],
        "/spec/vpnLabels": [{"link": "spare"}, {"link": "a b"}],
        "/spec/kubernetesVersion": ["1.33", "new"],
        "/spec/repair": [{"after": "2h"}, {"after": "soon"}],
    }));
    let added = to_rows(json!({
        "/spec/admins": [["grace"], ["system:x"]],
        "/spec/applications": [[{"name": "updates"}], [{"name": "a b"}]],
        "/spec/fabric": [{"name": "calico"}, {"name": "a b"}],
        "/spec/osUpdates": [{"every": "1d"}, {"every": "1m"}],
        "/spec/registries": [[{"host": "other.example"}], [{"host": "a b"}]],
        "/spec/proxy": [{"http": "http://other.example"}, {"http": "other"}],
        "/spec/extraArgs": [{"scheduler": {"v": "3"}}, {"scheduler": {"kubeconfig": "x"}}],
        "/spec/controlPlane/vm": [{"image": "other"}, {"image": "debian-13", "memory": "much"}],
        "/spec/controlPlane/containerd": ["a = 2", "a ="],
        "/spec/controlPlane/kernel": [{"isolatedCPUs": "3"}, {"isolatedCPUs": "x"}],
        "/spec/nodePools/0/autoscale": [{"min": 0, "max": 2}, {"min": 3, "max": 2}],
        "/spec/nodePools/0/vm": [{"image": "other"}, {"image": "debian-13", "memory": "much"}],
        "/spec/nodePools/0/containerd": ["a = 2", "a ="],
        "/spec/nodePools/0/kernel": [{"isolatedCPUs": "3"}, {"isolatedCPUs": "x"}],
        "/spec/nodePools/0/taints": [[{"key": "core", "effect": "NoSchedule"}], [{"key": "a b", "effect": "NoSchedule"}]],
        "/spec/targetVersion": [null, "9"],
    }));
    [original, added].concat()
}

#[test]
#[ignore = "makes hundreds of edits"]
fn each_field_of_a_workload_cluster_takes_effect_or_is_reported_on_each_back_end() {
    let mut test = TestHome::new();
    google::configure(&mut test);
    test.run(&["up"]);
    let editor = Editor::new(&test);
    test.apply(&crate::sites::site("volos-edge", &[], json!({})));
    let mut cases = vec![("hosts", "GDCE", "hosts")];
    if google::install_crds(&test) {
        cases.extend([("gdce", "GDCE", "google"), ("gke", "GKE", "google")]);
    }
    for (name, type_, backend) in cases {
        let mut object = complete(name);
        object["spec"]["type"] = json!(type_);
        object["metadata"]["annotations"] = json!({"skerry.dev/backend": backend});
        let mut rows = rows();
        rows.push(("/spec/type".into(), Some(json!(if type_ == "GKE" { "GDCE" } else { "GKE" })), json!("EKS")));
        assert_complete("WorkloadCluster", "/spec", &rows);
        let latent = if backend == "google" { &["scaleDownGracePeriodSeconds", "scaleDownTimestamp"][..] } else { &[] };
        editor.try_each(&object, &rows, latent, |status| editor.children(status));
    }
}
