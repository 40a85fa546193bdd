//! Restores the rules for pods' host ports. The CNI plugin `portmap` writes them once, when a pod starts, so it is called
//! again with what the container runtime has cached of that call.

use std::io;
use std::path::Path;
use std::process::Stdio;

use base64::prelude::*;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use super::firewall::{failure, rules};

const PLUGIN: &str = "portmap";
const CACHE: &str = "/var/lib/cni/results";
/// runc has a folder here for each sandbox, from after its network is set up until before that is torn down.
const RUNNING: &str = "/run/containerd/runc/k8s.io";

/// A file of the cache, in libcni's format `cniCacheV1`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Cached {
    container_id: String,
    if_name: String,
    /// The network's configuration, in base64.
    config: String,
    #[serde(default)]
    capability_args: Value,
    result: Value,
}

/// The call that maps one pod's ports.
#[derive(Debug, PartialEq)]
struct Call {
    sandbox: String,
    interface: String,
    input: Value,
}

pub async fn restore(plugins: &Path) -> io::Result<()> {
    let files = std::fs::read_dir(CACHE).into_iter().flatten().flatten();
    let calls = files.filter_map(|file| Call::from_cache(&std::fs::read(file.path()).ok()?));
    let calls = Vec::from_iter(calls.filter(Call::is_running));
    if calls.is_empty() {
        return Ok(());
    }
    // Each pod's rule there has its sandbox's id in a comment.
    let (present, mut outcome) = (rules("nat", "CNI-HOSTPORT-DNAT").await?, Ok(()));
    for call in calls.iter().filter(|call| !present.iter().any(|rule| rule.contains(&call.sandbox))) {
        tracing::warn!(sandbox = call.sandbox, "the rules for a pod's host ports are gone; restoring them");
        outcome = outcome.and(call.make("ADD", plugins).await);
        // If the pod has ended meanwhile, nothing else would remove them.
        if !call.is_running() {
            outcome = outcome.and(call.make("DEL", plugins).await);
        }
    }
    outcome
}

impl Call {
    /// `None` unless the plugin has mapped ports for the pod, with iptables.
    fn from_cache(file: &[u8]) -> Option<Self> {
        let cached: Cached = serde_json::from_slice(file).ok()?;
        let ports = cached.capability_args["portMappings"].as_array().filter(|ports| !ports.is_empty())?;
        let network: Value = serde_json::from_slice(&BASE64_STANDARD.decode(&cached.config).ok()?).ok()?;
        let plugin = network["plugins"].as_array()?.iter().find(|plugin| plugin["type"] == PLUGIN)?;
        if plugin["backend"] == "nftables" || plugin["capabilities"]["portMappings"] != true {
            return None;
        }
        let mut input = plugin.clone();
        (input["name"], input["cniVersion"]) = (network["name"].clone(), network["cniVersion"].clone());
        (input["runtimeConfig"], input["prevResult"]) = (json!({"portMappings": ports}), cached.result);
        Some(Self { sandbox: cached.container_id, interface: cached.if_name, input })
    }

    fn is_running(&self) -> bool {
        Path::new(RUNNING).join(&self.sandbox).exists()
    }

    async fn make(&self, action: &str, plugins: &Path) -> io::Result<()> {
        let mut command = Command::new(plugins.join(PLUGIN));
        command.env("CNI_COMMAND", action).env("CNI_PATH", plugins);
        command.env("CNI_CONTAINERID", &self.sandbox).env("CNI_IFNAME", &self.interface);
        // The plugin never enters the pod's namespace. It needs the variable only to be set, and not to name its own.
        command.env("CNI_NETNS", Path::new(RUNNING).join(&self.sandbox)).env("CNI_NETNS_OVERRIDE", "1");
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        if let Some(mut input) = child.stdin.take() {
            input.write_all(self.input.to_string().as_bytes()).await?;
        }
        let output = child.wait_with_output().await?;
        if output.status.success() { Ok(()) } else { Err(failure(PLUGIN, &output)) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn call(network: &str, ports: Value) -> Option<Call> {
        let cached = json!({
            "kind": "cniCacheV1", "containerId": "c0ffee", "ifName": "eth0", "config": BASE64_STANDARD.encode(network),
            "capabilityArgs": {"portMappings": ports}, "result": {"ips": [{"address": "10.244.0.7/24"}]},
        });
        Call::from_cache(cached.to_string().as_bytes())
    }

    #[test]
    fn only_a_pod_whose_ports_the_plugin_mapped_is_mapped_again() {
        let built_in = super::super::cni_config("10.244.0.0/24".parse().unwrap(), 1500);
        let ports = json!([{"HostPort": 80, "ContainerPort": 8080, "Protocol": "tcp"}]);
        let input = json!({
            "type": "portmap", "capabilities": {"portMappings": true}, "name": "skerry", "cniVersion": "0.4.0",
            "runtimeConfig": {"portMappings": ports}, "prevResult": {"ips": [{"address": "10.244.0.7/24"}]},
        });
        assert_eq!(
            call(&built_in, ports.clone()),
            Some(Call { sandbox: "c0ffee".into(), interface: "eth0".into(), input })
        );
        assert_eq!(call(&built_in, json!(null)), None);
        assert_eq!(call(r#"{"name": "cni-loopback", "plugins": [{"type": "loopback"}]}"#, ports.clone()), None);
        assert_eq!(call("not JSON", ports), None);
    }
}
