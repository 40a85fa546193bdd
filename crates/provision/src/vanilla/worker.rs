//! The services of every node.

use std::net::SocketAddr;

use serde_json::json;
use skerry_api::keys::{AGENT_PORT, POLICY_PLUGIN};

use super::service::{CNI_BIN, Issuer, OUTLIVES_PODS, Service, Start};
use super::{Error, Node, Role, Secrets};
use crate::artifacts::{Binary, KubernetesVersion};
use crate::claim::Quirks;
use crate::pki::Request;
use crate::{image, template};

pub const AGENT_ROOT: &str = "/opt/skerry/agent";
pub const VOLUME_PLUGINS: &str = "/var/lib/skerry/volume-plugins";
const CONTAINERD_SOCKET: &str = "/run/skerry/containerd.sock";
/// The control-plane hosts' addresses. The proxy reads them for each connection, so a change restarts nothing.
pub const API_SERVERS: &str = "/etc/skerry/api-proxy/servers";
const API_PROXY: &str = "127.0.0.1:6444";
/// What pods take for the machine's own resolver. No interface has this address, so the relay takes port 53 from
/// nobody.
const RELAYED_RESOLVER: &str = "169.254.53.53";
const RELAY_PORT: u16 = 9753;
const CNI_CONFIG: &str = "/etc/skerry/cni";

/// How a node starts Skerry's own binary.
pub fn skerry_command() -> [String; 4] {
    let under_root = |path| format!("{AGENT_ROOT}{path}");
    [under_root(image::LOADER), "--library-path".into(), under_root("/lib"), under_root(image::PROGRAM)]
}

pub fn network(node: &Node, quirks: &Quirks) -> Service {
    let mut service = Service::new("network", "Forwarding for pods", Start::Oneshot);
    let script = service.file("network.sh", include_str!("../../scripts/network.sh"));
    service.args(["/bin/bash".into(), script, node.ranges.pods().to_string()]);
    if quirks.own_resolver.is_some() {
        service.args([RELAYED_RESOLVER.into(), format!("{}:{RELAY_PORT}", node.address)]);
    }
    service
}

/// For a machine whose resolver pods cannot reach.
pub fn dns_relay(node: &Node, quirks: &Quirks, build: &str) -> Option<Service> {
    let mut service = Service::new("dns-relay", "Relay to the machine's own resolver", Start::Exec);
    service
        .restarts_with(build)
        .setting(OUTLIVES_PODS)
        .args(skerry_command())
        .args(["dns-relay"])
        .flag("listen", format!("{}:{RELAY_PORT}", node.address))
        .flag("resolver", SocketAddr::new(quirks.own_resolver?, 53))
        .flag("clients", node.ranges.pods());
    Some(service)
}

pub fn containerd(node: &Node, quirks: &Quirks) -> Result<Service, Error> {
    let mut service = Service::new("containerd", "Container runtime", Start::Notify);
    let values = json!({
        "socket": CONTAINERD_SOCKET,
        "pause": image::PAUSE,
        "restricted": quirks.file_limit.is_some(),
        "container": quirks.container,
        "cni_binaries": if node.has_custom_cni { "/opt/cni/bin" } else { CNI_BIN },
        "cni_config": if node.has_custom_cni { "/etc/cni/net.d" } else { CNI_CONFIG },
    });
    let mut config = template::render(include_str!("../../templates/containerd.toml"), values)?;
    // Its own `imports` would replace the whole section of a plugin, before version 2 of containerd.
    if !node.containerd.is_empty() {
        let mut table = config.parse().map_err(|error: toml::de::Error| Error::Manifest(error.to_string()))?;
        merge(&mut table, node.containerd.clone());
        config = table.to_string();
    }
    let config = service.file("config.toml", config);
    if node.runtime.proxy.is_some() {
        let environment = service.file("proxy.env", node.proxy_environment());
        service.setting(format!("EnvironmentFile={environment}"));
    }
    service
        .after(&["network"])
        .restarts_with(node.packages.containerd.clone().unwrap_or_default())
        .args(["containerd"])
        .flag("config", config)
        // Pods outlive a restart.
        .setting("KillMode=process")
        .setting("Delegate=yes")
        .setting("TasksMax=infinity")
        .setting(OUTLIVES_PODS)
        .setting(format!("LimitNOFILE={}", quirks.file_limit.unwrap_or(1 << 20)));
    Ok(service)
}

fn merge(base: &mut toml::Table, changes: toml::Table) {
    for (key, change) in changes {
        match (base.get_mut(&key), change) {
            (Some(toml::Value::Table(inner)), toml::Value::Table(change)) => merge(inner, change),
            (_, change) => drop(base.insert(key, change)),
        }
    }
}

/// No registry has Skerry's images, and some releases of containerd let the kubelet collect them although they are pinned.
pub fn image_keeper(build: &str, images: [String; 3]) -> Service {
    let mut service = Service::new("image-keeper", "Keeper of the built-in images", Start::Exec);
    let script = service.file("keep-images.sh", include_str!("../../scripts/keep-images.sh"));
    service.after(&["containerd"]).args(["/bin/bash", &script, CONTAINERD_SOCKET, build]).args(images);
    service
}

/// Apart from the agent, so that the kubelet keeps its way to the API while that is stopped.
pub fn api_proxy(build: &str) -> Service {
    let mut service = Service::new("api-proxy", "Proxy to the API servers", Start::Exec);
    service
        .restarts_with(build)
        .setting(OUTLIVES_PODS)
        .args(skerry_command())
        .args(["api-proxy"])
        .flag("listen", API_PROXY)
        .flag("servers", API_SERVERS);
    service
}

pub fn kubelet(node: &Node, quirks: &Quirks, secrets: &Secrets, version: KubernetesVersion) -> Service {
    let mut service = Service::new("kubelet", "Kubelet", Start::Exec);
    let user = format!("system:node:{}", node.name);
    let ca = service.file("ca.crt", secrets.kubernetes.certificate());
    // Its address alone: a host named like the API server must not be able to pass for it.
    let (certificate, key) = service.identity("serving", Issuer::Kubernetes, Request::server(&user, [node.address]));
    let kubeconfig = service.kubeconfig(format!("https://{API_PROXY}"), Request::client(user).in_group("system:nodes"));
    let resolv_conf = quirks.resolv_conf.clone().unwrap_or_else(|| {
        let text = match quirks.own_resolver {
            Some(_) => format!("nameserver {RELAYED_RESOLVER}\nsearch {}\n", quirks.search_domains),
            // CoreDNS will not start without a server to forward to. The node's own address answers or refuses at once.
            None => format!("nameserver {}\n", node.address),
        };
        service.file("resolv.conf", text)
    });
    let mut config = json!({
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "authentication": {"anonymous": {"enabled": false}, "webhook": {"enabled": true}, "x509": {"clientCAFile": ca}},
        "authorization": {"mode": "Webhook"},
        "tlsCertFile": certificate,
        "tlsPrivateKeyFile": key,
        "cgroupDriver": "systemd",
        "containerRuntimeEndpoint": format!("unix://{CONTAINERD_SOCKET}"),
        "clusterDNS": [node.ranges.dns_address()],
        "clusterDomain": "cluster.local",
        "resolvConf": resolv_conf,
        "maxPods": node.ranges.max_pods(),
        "failSwapOn": false,
        "volumePluginDir": VOLUME_PLUGINS,
        "cpuManagerPolicy": node.kubelet.cpu_policy,
        "kubeReserved": {"cpu": "100m", "memory": format!("{}Mi", reserved_mebibytes(&node.role, quirks.memory_bytes))},
    });
    if let Some(cpus) = &node.kubelet.reserved_cpus {
        config["reservedSystemCPUs"] = json!(cpus);
    }
    if let Some(policy) = node.kubelet.topology_policy {
        config["topologyManagerPolicy"] = json!(policy);
    }
    if quirks.container {
        // The disk is shared, so evicting our pods would not empty it.
        config["evictionHard"] = json!({"memory.available": "100Mi"});
    }
    let config = service.file("config.json", format!("{config:#}\n"));
    let cpu_policy = service.file("cpu-policy.sh", include_str!("../../scripts/cpu-policy.sh"));
    service
        .after(&["containerd", "api-proxy"])
        .before_start(["/bin/bash".into(), cpu_policy, super::fingerprint(&node.kubelet)])
        .run(Binary::Kubelet)
        .needs(&Binary::CNI_PLUGINS)
        .flag("config", config)
        .flag("kubeconfig", kubeconfig);
    // cAdvisor asks containerd itself which container a cgroup belongs to. Kubernetes 1.37 has dropped the flag.
    if version.minor() < 37 {
        service.flag("containerd", CONTAINERD_SOCKET);
    }
    service.flag("hostname-override", &node.name).flag("node-ip", node.address);
    service.extra_flags(&node.extra_args().kubelet, 10248);
    if node.has_custom_cni {
        let script = service.file("cni-plugins.sh", include_str!("../../scripts/cni-plugins.sh"));
        service.setting(format!("ExecStartPre=/bin/bash {script}"));
    }
    service
}

/// The millicores and bytes that pods can request on a worker of this size, with the default settings.
pub fn allocatable(cpus: u64, memory_bytes: u64) -> (u64, u64) {
    // The kubelet also keeps its eviction threshold free.
    let reserved = (reserved_mebibytes(&Role::Worker, memory_bytes) + 100) << 20;
    ((cpus * 1000).saturating_sub(100), memory_bytes.saturating_sub(reserved))
}

/// The memory that pods may not take from the system and Kubernetes, which run outside pods. A small machine keeps half.
fn reserved_mebibytes(role: &Role, memory_bytes: u64) -> u64 {
    let total = memory_bytes >> 20;
    let control_plane = if *role == Role::Worker { 0 } else { (total / 10).clamp(640, 4096) };
    ((total / 16).clamp(256, 2048) + control_plane).min(total / 2)
}

pub fn kube_proxy(node: &Node, quirks: &Quirks) -> Service {
    let mut service = Service::new("kube-proxy", "Kubernetes Service proxy", Start::Exec);
    let kubeconfig = service.kubeconfig(format!("https://{API_PROXY}"), Request::client("system:kube-proxy"));
    let mut config = json!({
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": kubeconfig},
        "hostnameOverride": node.name,
        "bindAddress": node.address,
        "clusterCIDR": node.ranges.pods(),
        // Works on every kernel, and the portmap plugin needs iptables anyway.
        "mode": "iptables",
        // By default a Service can lag behind its pods by a whole second.
        "iptables": {"localhostNodePorts": false, "minSyncPeriod": "250ms"},
    });
    if quirks.container {
        // The table's size belongs to the shared kernel.
        config["conntrack"] = json!({"maxPerCore": 0});
    }
    let config = service.file("config.json", format!("{config:#}\n"));
    service.after(&["network"]).run(Binary::KubeProxy).flag("config", config);
    service
}

/// `build` tells one build of Skerry from another.
pub fn agent(node: &Node, build: &str) -> Service {
    let mut service = Service::new("agent", "Node agent", Start::Exec);
    let request = Request::client(format!("skerry:agent:{}", node.name)).in_group("skerry:agents");
    let kubeconfig = service.kubeconfig(format!("https://{API_PROXY}"), request);
    service
        .after(&["network"])
        .restarts_with(build)
        .args(skerry_command())
        .args(["agent", "--volumes"])
        .setting(OUTLIVES_PODS)
        .setting(format!("Environment={}", image::ONE_HEAP))
        .flag("kubeconfig", kubeconfig)
        .flag("node", &node.name)
        .flag("service-range", node.ranges.services())
        .flag("firewall-unit", "skerry-network.service")
        .flag("firewall-unit", "skerry-kube-proxy.service")
        .flag("listen", format!("{}:{AGENT_PORT}", node.address))
        .on_release(format!(
            "skerry=({})\njournal={}\n{}",
            skerry_command().join(" "),
            skerry_api::power::STATE_DIR,
            include_str!("../../scripts/restore-cpus.sh")
        ));
    if !node.has_custom_cni {
        let plugin = service.file("plugin.sh", format!("#!/bin/sh\nexec {} cni\n", skerry_command().join(" ")));
        service
            .before_start(["install".into(), "-D".into(), plugin, format!("{CNI_BIN}/{POLICY_PLUGIN}")])
            .flag("cni-config", CNI_CONFIG)
            .flag("cni-plugins", CNI_BIN);
    }
    if let Some(endpoint) = node.endpoint() {
        service.flag("endpoint", endpoint);
    }
    if node.balances_load {
        service.args(["--load-balancers"]);
    }
    service
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_system_s_share_of_memory_grows_with_the_machine_and_leaves_pods_at_least_half() {
        let reserved = |role: Role| [1, 2, 8, 512].map(|gibibytes: u64| reserved_mebibytes(&role, gibibytes << 30));
        assert_eq!(reserved(Role::Worker), [256, 256, 512, 2048]);
        assert_eq!(reserved(Role::ControlPlane(Default::default())), [512, 896, 1331, 6144]);
    }
}
