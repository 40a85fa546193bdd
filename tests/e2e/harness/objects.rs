//! Writing objects to a test's management cluster, and waiting for what they come to.

use std::fs;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Kubectl, TestHome, eventually};

/// `base`, with each field of `changes` in place of its own.
pub fn extended(mut base: Value, changes: Value) -> Value {
    base.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    base
}

/// A WorkloadCluster of one control-plane host and one worker, with `changes` over its spec.
pub fn workload_cluster(name: &str, changes: Value) -> Value {
    let spec = json!({
        "type": "GDCE",
        "location": "lab",
        "clusterIPv4CIDR": ["10.244.0.0/16"],
        "serviceIPv4CIDR": ["10.96.0.0/16"],
        "controlPlane": {"nodeCount": 1},
        "nodePools": [{"name": "main", "nodeCount": 1}],
    });
    let spec = extended(spec, changes);
    let api_version = "infra.tna.cloud.google.com/v1alpha1";
    json!({"apiVersion": api_version, "kind": "WorkloadCluster", "metadata": {"name": name}, "spec": spec})
}

/// Four hours a week, which next begin after this many hours. With a negative number they are open.
pub fn window_in_hours(hours: i64) -> Value {
    let start = Timestamp::from_second(Timestamp::now().as_second() + hours * 3600).unwrap();
    json!({"startTime": start, "endTime": start + SignedDuration::from_hours(4), "recurrence": "FREQ=WEEKLY"})
}

/// In these, `object` is as kubectl names one, `host/a`, and may be followed by ` -n NAMESPACE`.
impl TestHome {
    /// Boots sandbox hosts, and waits until they are fit to serve.
    pub fn add_hosts(&self, names: &[&str]) {
        self.run(&[&["sandbox", "add"], names].concat());
        names.iter().for_each(|name| self.wait_until_ready(&format!("host/{name}")));
    }

    /// Writes a file beside the home, and gives its path.
    pub fn file(&self, name: &str, content: impl ToString) -> String {
        fs::write(self.scratch(name), content.to_string()).unwrap();
        self.scratch(name).display().to_string()
    }

    #[track_caller]
    pub fn apply(&self, object: &Value) {
        let file = self.file(&format!("{}.json", skerry_api::names::digest(object.to_string())), object);
        self.run(&["apply", "-f", &file]);
    }

    #[track_caller]
    pub fn patch(&self, object: &str, patch: Value) {
        let patch = patch.to_string();
        self.kubectl(&Vec::from_iter(["patch", "--type=merge", "-p", &patch].into_iter().chain(object.split(' '))));
    }

    #[track_caller]
    pub fn get(&self, object: &str) -> Value {
        let arguments = Vec::from_iter(["get", "-o", "json"].into_iter().chain(object.split(' ')));
        serde_json::from_str(&self.kubectl(&arguments)).unwrap()
    }

    /// Waits until the Ready condition of the object's present generation has this reason, and gives its message.
    #[track_caller]
    pub fn wait_for(&self, object: &str, reason: &str) -> String {
        self.wait_for_message(object, reason, "")
    }

    /// The same, until the message also holds `text`.
    #[track_caller]
    pub fn wait_for_message(&self, object: &str, reason: &str, text: &str) -> String {
        eventually(&format!("{object} is {reason} {text}"), || {
            let object = self.get(object);
            let ready = &object["status"]["conditions"][0];
            let is_current = ready["observedGeneration"] == object["metadata"]["generation"];
            let message = ready["message"].as_str().filter(|message| message.contains(text));
            message.filter(|_| is_current && ready["reason"] == reason).map(str::to_owned).ok_or(ready.to_string())
        })
    }

    #[track_caller]
    pub fn wait_until_ready(&self, object: &str) {
        self.wait_for(object, "Ready");
    }

    /// The path of a file with a built cluster's admin kubeconfig.
    #[track_caller]
    pub fn kubeconfig_of(&self, cluster: &str) -> String {
        self.file(&format!("{cluster}.kubeconfig"), self.run(&["kubeconfig", cluster]))
    }

    /// kubectl as a built cluster's admin.
    #[track_caller]
    pub fn kubectl_of(&self, cluster: &str) -> Kubectl {
        Kubectl { kubeconfig: self.kubeconfig_of(cluster) }
    }

    /// The names of the Hosts that are claimed, in order.
    pub fn claimed_hosts(&self) -> String {
        self.kubectl(&["get", "hosts", "-o", "jsonpath={.items[?(@.spec.claimRef)].metadata.name}"])
    }

    /// Waits until these Hosts are claimed, and no other.
    #[track_caller]
    pub fn wait_for_claims(&self, hosts: &str) {
        eventually(&format!("just {hosts} are claimed"), || {
            let claimed = self.claimed_hosts();
            if claimed == hosts { Ok(()) } else { Err(claimed) }
        });
    }
}
