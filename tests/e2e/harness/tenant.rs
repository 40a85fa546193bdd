//! Someone with a tenant's kubeconfig and an SSH key.

use std::fmt::Display;
use std::process::Command;

use serde_json::Value;

use super::{Kubectl, TestHome, output, shell};

pub struct Tenant<'a> {
    pub test: &'a TestHome,
    pub kubectl: Kubectl,
    pub key: String,
    pub public_key: String,
}

impl<'a> Tenant<'a> {
    pub fn add(test: &'a TestHome, name: &str, limits: &[&str]) -> Self {
        let kubeconfig = test.file(name, test.run(&[&["tenant", "add", name], limits].concat()));
        let key = format!("{kubeconfig}.key");
        let public_key = shell(&format!("ssh-keygen -q -t ed25519 -N '' -f {key} && cat {key}.pub"));
        Self { test, kubectl: Kubectl { kubeconfig }, key, public_key }
    }

    pub fn skerry(&self, arguments: &[&str]) -> Result<String, String> {
        self.test.try_run(&[&["--kubeconfig", &self.kubectl.kubeconfig], arguments].concat())
    }

    pub fn apply(&self, object: &Value) -> Result<String, String> {
        self.skerry(&["apply", "-f", &self.test.file("request.json", object)])
    }

    /// To a sandbox host.
    pub fn ssh(&self, user: &str, host: &str, script: &str) -> Result<String, String> {
        self.ssh_to(user, self.test.address_of(host), script)
    }

    pub fn ssh_to(&self, user: &str, address: impl Display, script: &str) -> Result<String, String> {
        let mut ssh = Command::new("ssh");
        ssh.args(["-F", "none", "-oBatchMode=yes", "-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null"]);
        output(ssh.args(["-oConnectTimeout=60", "-i", &self.key, &format!("{user}@{address}"), script]))
    }
}
