//! A turn with the cluster's one AlamedaService, and a namespace of workloads for it.

use std::net::Ipv4Addr;
use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde_json::{Value, json};
use skerry_api::amounts::Allocation;

use crate::harness::{Fleet, eventually, extended, output};

pub const SERVICE: &str = "alamedaservice/my-alamedaservice -n federatorai";
pub const NODE_PORT: u16 = 31055;
pub const TLS_NODE_PORT: u16 = 31056;
pub const HOUR: u32 = 3600;

pub struct Rig {
    pub fleet: &'static Fleet,
    pub namespace: &'static str,
    _turn: MutexGuard<'static, ()>,
}

pub fn now() -> u32 {
    jiff::Timestamp::now().as_second().try_into().unwrap()
}

pub fn env(variables: &[(&str, &str)]) -> Value {
    let quick = [("SKERRY_INTERVAL", "2s"), ("SKERRY_STALE_AFTER", "6s")];
    quick.iter().chain(variables).map(|(name, value)| json!({"name": name, "value": value})).collect()
}

impl Rig {
    pub fn new(namespace: &'static str) -> Self {
        static TURN: Mutex<()> = Mutex::new(());
        let rig = Self { fleet: Fleet::get(), namespace, _turn: TURN.lock().unwrap_or_else(PoisonError::into_inner) };
        for name in ["federatorai", namespace] {
            rig.apply(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        }
        rig
    }

    /// Takes arguments that hold no spaces as one line. The namespace is the test's unless the line gives another.
    #[track_caller]
    pub fn try_kubectl(&self, line: &str) -> Result<String, String> {
        self.fleet.kubectl.try_line(&format!("-n {} {line}", self.namespace))
    }

    #[track_caller]
    pub fn kubectl(&self, line: &str) -> String {
        self.try_kubectl(line).unwrap()
    }

    /// Null if there is no such object.
    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        serde_json::from_str(&self.kubectl(&format!("get --ignore-not-found -o json {object}"))).unwrap_or_default()
    }

    #[track_caller]
    pub fn apply(&self, object: Value) {
        let file = self.fleet.test.file(&format!("{}.json", self.namespace), object);
        self.fleet.kubectl.run(&["apply", "-f", &file]);
    }

    /// Waits until a part of an object holds `text`, and gives the object.
    #[track_caller]
    pub fn wait_for(&self, object: &str, pointer: &str, text: &str) -> Value {
        eventually(&format!("{pointer} of {object} holds {text}"), || {
            let object = self.get(object);
            let holds = object.pointer(pointer).is_some_and(|part| part.to_string().contains(text));
            if holds { Ok(object) } else { Err(object["status"].to_string()) }
        })
    }

    /// Applies the service with `changes` over a spec that has short timers and serves its API on node ports.
    #[track_caller]
    pub fn apply_service(&self, changes: Value) {
        let ports = json!([{"port": 5055, "nodePort": NODE_PORT}, {"port": 5056, "nodePort": TLS_NODE_PORT}]);
        let exposure = json!({"name": "federatorai-rest", "type": "NodePort", "nodePort": {"ports": ports}});
        self.apply(json!({
            "apiVersion": "federatorai.containers.ai/v1alpha1",
            "kind": "AlamedaService",
            "metadata": {"name": "my-alamedaservice", "namespace": "federatorai"},
            "spec": extended(json!({"version": "latest", "env": env(&[]), "serviceExposures": [exposure]}), changes),
        }));
    }

    #[track_caller]
    pub fn wait_for_service(&self, text: &str) -> Value {
        let generation = self.get(SERVICE)["metadata"]["generation"].to_string();
        self.wait_for(SERVICE, "/status/observedGeneration", &generation);
        self.wait_for(SERVICE, "/status/conditions/0", text)
    }

    #[track_caller]
    pub fn install(&self, changes: Value) -> Value {
        self.apply_service(changes);
        self.wait_for_service(r#""reason":"Ready""#)
    }

    /// A Deployment with one container, `app`, on the node that has no CPU policy.
    pub fn deploy(&self, name: &str, container: Value) {
        let image = skerry_provision::image::SKERRY;
        let container = extended(json!({"name": "app", "image": image, "args": ["probe", "load"]}), container);
        let pod = json!({"containers": [container], "nodeSelector": {"kubernetes.io/hostname": Fleet::GENERAL}});
        let labels = json!({"app": name});
        self.apply(json!({
            "apiVersion": "apps/v1",
            "kind": "Deployment",
            "metadata": {"name": name, "namespace": self.namespace, "labels": labels},
            "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}},
        }));
    }

    /// A scaler of one entry: by default, one that resizes everything in its namespace.
    pub fn scaler(&self, namespace: &str, name: &str, changes: Value) {
        let mut controller = extended(json!({"type": "generic", "scaling": "vpa", "enableExecution": true}), changes);
        if controller["generic"].is_null() && controller["selector"].is_null() {
            controller["selector"] = json!({});
        }
        self.apply(json!({
            "apiVersion": "autoscaling.containers.ai/v1alpha2",
            "kind": "AlamedaScaler",
            "metadata": {"name": name, "namespace": namespace},
            "spec": {"clusterName": "", "controllers": [controller]},
        }));
    }

    pub fn pods(&self, name: &str) -> Vec<Value> {
        self.get(&format!("pods -l app={name}"))["items"].as_array().cloned().unwrap_or_default()
    }

    /// Waits until a Deployment has `count` pods whose kubelet reports sizes that pass `test`, and gives them.
    #[track_caller]
    pub fn wait_for_sizes(&self, name: &str, count: usize, test: impl Fn(Allocation) -> bool) -> Vec<Value> {
        eventually(&format!("the pods of {name} have their sizes"), || {
            let pods = self.pods(name);
            let size =
                |pod: &Value| serde_json::from_value(pod["status"]["containerStatuses"][0]["resources"].clone()).ok();
            let sizes: Vec<Option<Allocation>> = pods.iter().map(size).collect();
            let passes = sizes.len() == count && sizes.iter().all(|size| size.is_some_and(&test));
            if passes { Ok(pods) } else { Err((sizes, self.get(&recommendation(name))["status"].to_string())) }
        })
    }

    /// The address at which hosts and pods reach this machine.
    pub fn own_address(&self) -> Ipv4Addr {
        self.fleet.test.on_subnet(Fleet::GENERAL, 1)
    }

    pub fn node_address(&self) -> Ipv4Addr {
        self.fleet.test.address_of(Fleet::GENERAL)
    }

    /// The token of a new account in the test's namespace, with a role there or, if `everywhere`, in the cluster.
    pub fn token(&self, role: &str, everywhere: bool) -> String {
        let (namespace, kind) = (self.namespace, if everywhere { "clusterrolebinding" } else { "rolebinding" });
        self.kubectl(&format!("create serviceaccount {role}"));
        self.kubectl(&format!(
            "create {kind} {namespace}-{role} --clusterrole={role} --serviceaccount={namespace}:{role}"
        ));
        self.kubectl(&format!("create token {role}"))
    }

    /// The status and body of the API's answer through the node port. With a body, the request is a POST.
    #[track_caller]
    pub fn call(&self, token: &str, path: &str, body: Option<&str>) -> (u16, String) {
        let mut curl = Command::new("curl");
        curl.args([
            "-sS",
            "--noproxy",
            "*",
            "-m",
            "10",
            "-w",
            "%{http_code}",
            &format!("http://{}:{NODE_PORT}{path}", self.node_address()),
        ]);
        if !token.is_empty() {
            curl.args(["-H", &format!("Authorization: Bearer {token}")]);
        }
        if let Some(body) = body {
            curl.args(["--data-binary", &format!("@{}", self.fleet.test.file("body.json", body))]);
        }
        let answer = eventually("the API answers", || output(&mut curl));
        let (body, status) = answer.split_at(answer.len() - 3);
        (status.parse().unwrap(), body.into())
    }

    /// Gives Deployments eight days of hourly samples: 40Mi, and the CPU for an hour that is so many days and hours ago.
    pub fn import(&self, token: &str, names: &[&str], cpu: impl Fn(u32) -> f32) {
        let sample = |ago: u32| json!({"time": now() - ago * HOUR, "cpu": cpu(ago), "memory": 40 << 20});
        let container = |name| json!({"path": format!("{}/deployment/{name}/app", self.namespace), "samples": Vec::from_iter((1..=192).map(sample))});
        let import = json!({"source": "a test", "containers": Vec::from_iter(names.iter().map(container))});
        let (status, answer) = self.call(token, "/api/v1/history", Some(&import.to_string()));
        assert!(status == 200 && answer.contains(&format!(r#""added":{},"#, 192 * names.len())), "{answer}");
    }
}

pub fn recommendation(deployment: &str) -> String {
    format!("alamedarecommendation/deployment-{deployment}")
}

impl Drop for Rig {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{}", self.try_kubectl("get pods -A -o wide").unwrap_or_default());
            let logs = "logs -n federatorai -l app.kubernetes.io/managed-by=skerry-rightsizing --prefix --tail=30";
            eprintln!("{}", self.try_kubectl(logs).unwrap_or_else(|error| error));
        }
        for line in [
            "delete deployments,alamedascalers,alamedaservices --all",
            "delete -n federatorai alamedaservices,alamedascalers --all",
            "delete -n federatorai deployments,pods,pvc,configmaps --all",
            &format!("delete namespace {} --wait=false", self.namespace),
        ] {
            let result = self.try_kubectl(line);
            assert!(result.is_ok() || std::thread::panicking(), "{line}: {result:?}");
        }
    }
}
