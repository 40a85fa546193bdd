//! Slices: a tenant's clusters with their software, and the queue, quotas and leases around them.

mod distributions;
mod federation;
mod leases;
mod library;
mod plans;
mod software;

use serde_json::{Value, json};

use crate::harness::{Kubectl, TestHome, shell};

pub fn request(kind: &str, namespace: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": "swn.uom.gr/v1", "kind": kind, "metadata": {"name": name, "namespace": namespace}, "spec": spec})
}

/// Writes the administrator's ConfigMap.
fn publish_recipes(test: &TestHome, data: Value) {
    let metadata = json!({"name": "skerry-recipes", "namespace": "skerry-system"});
    test.apply(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}));
}

/// What the ConfigMap says of a mirror that `host` serves from `/srv`, without TLS.
fn mirror_on(test: &TestHome, host: &str) -> Value {
    let digests = test.on_host(host, "cd /srv; find . -type f -exec sha256sum {} +");
    json!({"mirror": format!("http://{}", test.address_of(host)), "digests": digests})
}

/// Someone with a tenant's kubeconfig and an SSH key.
struct Tenant<'a> {
    test: &'a TestHome,
    kubectl: Kubectl,
    key: String,
    public_key: String,
}

impl<'a> Tenant<'a> {
    fn add(test: &'a TestHome, name: &str, limits: &[&str]) -> Self {
        let kubeconfig = test.file(name, test.run(&[&["tenant", "add", name], limits].concat()));
        let key = format!("{kubeconfig}.key");
        let public_key = shell(&format!("ssh-keygen -q -t ed25519 -N '' -f {key} && cat {key}.pub"));
        Self { test, kubectl: Kubectl { kubeconfig }, key, public_key }
    }

    fn skerry(&self, arguments: &[&str]) -> Result<String, String> {
        self.test.try_run(&[&["--kubeconfig", &self.kubectl.kubeconfig], arguments].concat())
    }

    fn apply(&self, object: &Value) -> Result<String, String> {
        self.skerry(&["apply", "-f", &self.test.file("request.json", object)])
    }

    fn ssh(&self, user: &str, host: &str, script: &str) -> Result<String, String> {
        let mut ssh = std::process::Command::new("ssh");
        ssh.args(["-F", "none", "-oBatchMode=yes", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]);
        crate::harness::output(ssh.args(["-i", &self.key, &format!("{user}@{}", self.test.address_of(host)), script]))
    }
}
