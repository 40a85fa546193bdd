//! A StatefulSet of one pod, with data in a local volume.

use serde_json::{Value, json};
use skerry_api::volumes::FOLDER;

use crate::harness::{Kubectl, TestHome, eventually};

pub const CLAIM: &str = "default/data-db-0";

/// Its pod, as it was when it had started.
#[derive(Debug, PartialEq)]
pub struct Database {
    pub node: String,
    pub folder: String,
    uid: String,
    restarts: u64,
}

impl Database {
    /// On `node` if it can, with a disruption budget that allows nothing.
    pub fn start(test: &TestHome, kubectl: &Kubectl, node: &str) -> Self {
        let (name, labels) = (json!({"name": "db"}), json!({"app": "db"}));
        let container = json!({
            "name": "db",
            "image": skerry_provision::image::SKERRY,
            "args": ["probe", "serve", "hello"],
            "volumeMounts": [{"name": "data", "mountPath": "/data"}],
        });
        let there =
            json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]});
        let preferred =
            json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": there}]});
        let storage = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}});
        let set = json!({
            "selector": {"matchLabels": labels},
            "template": {"metadata": {"labels": labels}, "spec": {"containers": [container], "affinity": {"nodeAffinity": preferred}}},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": storage}],
        });
        let budget = json!({"maxUnavailable": 0, "selector": {"matchLabels": labels}});
        let objects = json!({"apiVersion": "v1", "kind": "List", "items": [
            {"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": name, "spec": set},
            {"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": name, "spec": budget},
        ]});
        kubectl.run(&["apply", "-f", &test.file("database.json", objects)]);
        let database = Self::running(kubectl);
        assert_eq!(database.node, node);
        database.write(test);
        database
    }

    pub fn running(kubectl: &Kubectl) -> Self {
        eventually("the database runs", || Self::find(kubectl))
    }

    fn find(kubectl: &Kubectl) -> Result<Self, String> {
        let pod: Value = serde_json::from_str(&kubectl.try_line("get pod db-0 -o json")?).unwrap();
        let (status, text) =
            (&pod["status"]["containerStatuses"][0], |value: &Value| value.as_str().unwrap().to_owned());
        if status["ready"] != true || !pod["metadata"]["deletionTimestamp"].is_null() {
            return Err(pod["status"].to_string());
        }
        let volume = kubectl.try_line("get pvc data-db-0 -o jsonpath={.spec.volumeName}")?;
        let (node, uid) = (text(&pod["spec"]["nodeName"]), text(&pod["metadata"]["uid"]));
        Ok(Self { node, uid, folder: format!("{FOLDER}/{volume}"), restarts: status["restartCount"].as_u64().unwrap() })
    }

    pub fn write(&self, test: &TestHome) {
        test.on_host(&self.node, &format!("echo rows >{}/table; sync", self.folder));
    }

    /// The very pod runs on, with its data.
    #[track_caller]
    pub fn assert_untouched(&self, test: &TestHome, kubectl: &Kubectl) {
        assert_eq!(Self::find(kubectl).as_ref(), Ok(self));
        assert_eq!(test.on_host(&self.node, &format!("cat {}/table", self.folder)), "rows");
    }

    /// Waits until it has started again on an empty volume, which a Warning must have told of.
    #[track_caller]
    pub fn comes_back_empty(&self, test: &TestHome, kubectl: &Kubectl) -> Self {
        let new = eventually("the database has a new volume", || {
            Self::find(kubectl).and_then(|new| {
                if new.folder != self.folder && new.uid != self.uid { Ok(new) } else { Err(new.folder) }
            })
        });
        let warnings =
            "get events --field-selector=type=Warning,reason=VolumeLost,involvedObject.name=db -o jsonpath={..message}";
        let told = kubectl.try_line(warnings).unwrap();
        assert!(told.contains(CLAIM) && told.contains(&format!(" {}", self.node)), "{told}");
        assert_eq!(test.on_host(&new.node, &format!("ls -A {}", new.folder)), "");
        new.write(test);
        new
    }
}
