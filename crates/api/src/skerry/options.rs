//! The fields that a Cluster and a WorkloadCluster share. Both embed this one type, so they cannot drift apart.

use std::collections::{BTreeMap, BTreeSet};

use jiff::SignedDuration;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Application, Repair, SecretRef, check_address, software};
use crate::field::FieldErrors;
use crate::names;

const MAX_CA_BYTES: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ClusterOptions {
    /// If set, a host that stays dead is replaced by a spare.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub repair: Option<Repair>,
    /// Users who are bound to cluster-admin, each with a kubeconfig in their name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64), extend("x-kubernetes-list-type" = "set"))]
    pub admins: Vec<String>,
    /// Software from the catalogue, installed in this order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(extend("x-kubernetes-list-type" = "map", "x-kubernetes-list-map-keys" = ["name"]))]
    pub applications: Vec<Application>,
    #[serde(flatten)]
    pub runtime: RuntimeOptions,
}

/// Those of them that a slice has too.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct RuntimeOptions {
    /// How every node, present and future, pulls from these registries. A change restarts no pod.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 64))]
    pub registries: Vec<Registry>,
    /// An HTTP proxy for the nodes' pulls and package installs.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub proxy: Option<Proxy>,
    /// Further flags for Kubernetes' components, each by its name without dashes in front.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub extra_args: Option<ExtraArgs>,
    /// If set, each node's packages are upgraded regularly, with a drain and, where the OS asks for it, a reboot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub os_updates: Option<OsUpdates>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct OsUpdates {
    /// The time between two upgrades of a node, such as 7d; at least an hour.
    pub every: String,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Registry {
    /// As images name it: NAME or NAME:PORT.
    pub host: String,
    /// URLs to try first, in this order.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 8))]
    pub mirrors: Vec<String>,
    /// CA certificates in PEM, to trust for it and its mirrors beside the host's own.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<String>,
    /// A kubernetes.io/basic-auth Secret in this object's namespace, or for a WorkloadCluster in skerry-system. Its
    /// mirrors get this login too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub secret_ref: Option<SecretRef>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Proxy {
    /// The proxy's URL for plain HTTP.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub http: Option<String>,
    /// The proxy's URL for HTTPS.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub https: Option<String>,
    /// Names, .domains, addresses and ranges to reach directly. The cluster's own are added.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(length(max = 256))]
    pub no_proxy: Vec<String>,
}

/// Its URLs may hold a password.
impl std::fmt::Debug for Proxy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Proxy").field("no_proxy", &self.no_proxy).finish_non_exhaustive()
    }
}

pub type Flags = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ExtraArgs {
    /// For kube-apiserver.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub api_server: Flags,
    /// For kube-controller-manager.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub controller_manager: Flags,
    /// For kube-scheduler.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub scheduler: Flags,
    /// For every kubelet.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub kubelet: Flags,
}

impl OsUpdates {
    pub fn interval(&self) -> Result<SignedDuration, String> {
        let interval = crate::duration::parse(&self.every)?;
        (interval >= SignedDuration::from_hours(1)).then_some(interval).ok_or("is less than an hour; try 7d".into())
    }
}

impl ClusterOptions {
    /// The names of those that are set, and that only nodes which Skerry runs itself can honour.
    pub fn fields_for_nodes(&self) -> impl Iterator<Item = &'static str> + use<> {
        let RuntimeOptions { registries, proxy, extra_args, os_updates } = &self.runtime;
        let set = [!registries.is_empty(), proxy.is_some(), extra_args.is_some(), os_updates.is_some()];
        ["registries", "proxy", "extraArgs", "osUpdates"]
            .into_iter()
            .zip(set)
            .filter_map(|(name, is_set)| is_set.then_some(name))
    }

    pub(super) fn check(&self, errors: &mut FieldErrors) {
        for (index, name) in self.admins.iter().enumerate() {
            errors.check(format!("spec.admins[{index}]"), check_admin(name));
        }
        software::check_applications(&self.applications, errors);
        errors.check("spec.osUpdates.every", self.runtime.os_updates.as_ref().map(OsUpdates::interval).transpose());
        let RuntimeOptions { registries, proxy, extra_args, .. } = &self.runtime;
        let mut hosts = BTreeSet::new();
        for (index, registry) in registries.iter().enumerate() {
            let path = format!("spec.registries[{index}]");
            if !hosts.insert(&registry.host) {
                errors.push(format!("{path}.host"), "is listed twice; merge the two entries");
            }
            registry.check(&path, errors);
        }
        proxy.iter().for_each(|proxy| proxy.check(errors));
        extra_args.iter().for_each(|arguments| arguments.check(errors));
    }
}

/// A certificate in the name of one of the cluster's own parts would keep that part's rights after its binding is gone.
fn check_admin(name: &str) -> Result<(), String> {
    if name.is_empty() || name.len() > 254 || !name.chars().all(|c| c.is_ascii_graphic()) {
        return Err(format!("{name:?} is not a user's name: use at most 254 ASCII characters, without spaces"));
    }
    match ["system:", "skerry:", "kube-apiserver"].into_iter().find(|own| name.starts_with(own)) {
        Some(own) => Err(format!("names that start with {own} are the cluster's own; choose another")),
        None => Ok(()),
    }
}

fn is_host_and_port(text: &str) -> bool {
    let (host, port) = text.split_once(':').unwrap_or((text, "443"));
    check_address(host).is_ok() && port.parse::<std::num::NonZeroU16>().is_ok()
}

/// Gives what comes before an `@`, if anything does.
fn check_url(text: &str) -> Result<Option<&str>, &'static str> {
    const SHAPE: &str = "is not a URL like https://NAME:PORT; write special characters as %XX";
    let rest = ["http://", "https://"].into_iter().find_map(|scheme| text.strip_prefix(scheme)).ok_or(SHAPE)?;
    let authority = rest.split('/').next().unwrap_or_default();
    let (login, host) = authority.rsplit_once('@').map_or((None, authority), |(login, host)| (Some(login), host));
    let is_plain = text.len() <= 1024 && text.chars().all(|c| c.is_ascii_alphanumeric() || "-._~:/@%+=,!*".contains(c));
    (is_plain && is_host_and_port(host)).then_some(login).ok_or(SHAPE)
}

impl Registry {
    fn check(&self, path: &str, errors: &mut FieldErrors) {
        if !is_host_and_port(&self.host) {
            errors.push(format!("{path}.host"), "write NAME or NAME:PORT, with no scheme or path, as images name it");
        }
        for (index, mirror) in self.mirrors.iter().enumerate() {
            let path = format!("{path}.mirrors[{index}]");
            if errors.check(&path, check_url(mirror)).flatten().is_some() {
                errors.push(path, "holds a login; put that in a Secret, and name it in secretRef");
            } else if self.mirrors[..index].contains(mirror) {
                errors.push(path, "is listed twice");
            }
        }
        let is_sound = |pem: &&String| pem.contains("-----BEGIN CERTIFICATE-----") && pem.len() <= MAX_CA_BYTES;
        if self.ca_bundle.is_some() && self.ca_bundle.as_ref().filter(is_sound).is_none() {
            errors.push(format!("{path}.caBundle"), "must be certificates in PEM, not in base64, and at most 64 KiB");
        }
        if self.secret_ref.as_ref().is_some_and(|secret| !names::is_dns_subdomain(&secret.name)) {
            errors.push(format!("{path}.secretRef.name"), "is not a Secret's name");
        }
    }
}

impl Proxy {
    fn check(&self, errors: &mut FieldErrors) {
        for (field, url) in [("http", &self.http), ("https", &self.https)] {
            errors.check(format!("spec.proxy.{field}"), url.as_deref().map(check_url).transpose());
        }
        if self.http.is_none() && self.https.is_none() {
            errors.push("spec.proxy", "names no proxy; set http, https or both");
        }
        for (index, entry) in self.no_proxy.iter().enumerate() {
            if entry.is_empty() || !entry.chars().all(|c| c.is_ascii_alphanumeric() || "-._:/*".contains(c)) {
                errors.push(format!("spec.proxy.noProxy[{index}]"), "give one name, .domain, address or range");
            }
        }
    }
}

/// The flags that Skerry sets, or that would override what it sets. One that ends in `-` stands for all that begin so.
const OWNED_BY_ALL: &str = "bind-address secure-port tls-cert-file tls-private-key-file client-ca-file kubeconfig \
    authentication-kubeconfig authorization-kubeconfig service-cluster-ip-range config config-dir help version";
const OWNED_IN_API_SERVER: &str = "advertise-address authorization-mode authorization-config encryption-provider-config \
    etcd-servers etcd-cafile etcd-certfile etcd-keyfile etcd-prefix kubelet-certificate-authority kubelet-client- \
    kubelet-preferred-address-types service-account-key-file service-account-signing- proxy-client- requestheader-";
const OWNED_IN_CONTROLLER_MANAGER: &str = "root-ca-file cluster-signing-cert-file cluster-signing-key-file \
    service-account-private-key-file use-service-account-credentials allocate-node-cidrs cluster-cidr node-cidr-mask-size";
const OWNED_IN_KUBELET: &str = "address port healthz- hostname-override node-ip root-dir containerd cgroup-driver \
    container-runtime-endpoint cluster-dns cluster-domain max-pods cpu-manager-policy reserved-cpus topology-manager-policy \
    register-node anonymous-auth authorization-mode authentication-token-webhook";

impl ExtraArgs {
    fn check(&self, errors: &mut FieldErrors) {
        for (field, flags, owned) in [
            ("apiServer", &self.api_server, OWNED_IN_API_SERVER),
            ("controllerManager", &self.controller_manager, OWNED_IN_CONTROLLER_MANAGER),
            ("scheduler", &self.scheduler, ""),
            ("kubelet", &self.kubelet, OWNED_IN_KUBELET),
        ] {
            for (name, value) in flags {
                let is_owned = |own: &str| name == own || own.ends_with('-') && name.starts_with(own);
                let fault = if !names::is_dns_label(name) {
                    "is not a flag's name; write it in lower case, without dashes in front"
                } else if OWNED_BY_ALL.split(' ').chain(owned.split(' ')).any(is_owned) {
                    "is set by Skerry; remove it"
                } else if value.len() > 4096 || value.contains(char::is_control) {
                    "needs a value of one line, and at most 4 KiB"
                } else {
                    continue;
                };
                errors.push(format!("spec.extraArgs.{field}"), format!("{name:?} {fault}"));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_mistake_is_named_by_its_field() {
        for (yaml, expected) in [
            ("registries: [{host: 'https://r.example'}]", "spec.registries[0].host: write NAME"),
            ("registries: [{host: '../etc'}]", "spec.registries[0].host: write NAME"),
            ("registries: [{host: r.example}, {host: r.example}]", "spec.registries[1].host: is listed twice"),
            ("registries: [{host: r.example, mirrors: [m.example]}]", "spec.registries[0].mirrors[0]: is not a URL"),
            ("registries: [{host: r.example, mirrors: ['https://a:b@m']}]", "spec.registries[0].mirrors[0]: holds a"),
            ("registries: [{host: r.example, caBundle: LS0t}]", "spec.registries[0].caBundle: must be"),
            ("proxy: {noProxy: [a]}", "spec.proxy: names no proxy"),
            ("proxy: {http: 'http://p/$(id)'}", "spec.proxy.http: is not a URL"),
            ("proxy: {http: 'http://p:3128', noProxy: ['a,b']}", "spec.proxy.noProxy[0]: give one"),
            ("extraArgs: {apiServer: {--v: '2'}}", "spec.extraArgs.apiServer: \"--v\" is not a flag's name"),
            ("extraArgs: {apiServer: {etcd_servers: x}}", "spec.extraArgs.apiServer: \"etcd_servers\" is not"),
            ("extraArgs: {apiServer: {requestheader-allowed-names: x}}", "spec.extraArgs.apiServer: \"requesth"),
            ("extraArgs: {kubelet: {max-pods: '9'}}", "spec.extraArgs.kubelet: \"max-pods\" is set by Skerry"),
            ("osUpdates: {every: 5m}", "spec.osUpdates.every: is less than an hour"),
            ("{proxy: {https: 'http://u:p%40@p:3128'}, extraArgs: {apiServer: {oidc-client-id: a}}}", ""),
        ] {
            let mut errors = FieldErrors::default();
            serde_saphyr::from_str::<ClusterOptions>(yaml).unwrap().check(&mut errors);
            let found = errors.to_string();
            assert!(found.starts_with(expected) && found.is_empty() == expected.is_empty(), "{yaml}: {found}");
        }
    }
}
