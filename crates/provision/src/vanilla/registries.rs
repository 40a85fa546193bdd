//! How a node pulls images: containerd's `hosts.toml` for each registry, the kubelet's logins, and the proxy.

use std::collections::BTreeMap;
use std::fmt::Write;

use base64::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::{Map, json};
use skerry_api::skerry::Registry;

use super::{Node, fingerprint};
use crate::claim::Claimed;
use crate::step::{Error, Step};

const PIECE: &str = "registries";
const TASK: &str = "set up its registries";

/// By the host of their registry.
pub type Logins = BTreeMap<String, Login>;

#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct Login {
    pub username: String,
    pub password: String,
}

impl std::fmt::Debug for Login {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Login").field("username", &self.username).finish_non_exhaustive()
    }
}

pub(super) async fn send(host: &Claimed, node: &Node) -> Result<(), Error> {
    let files = files(&node.runtime.registries, &node.logins);
    let fingerprint = fingerprint(&files);
    if host.has(PIECE, &fingerprint) || files.is_empty() && !host.has_any(PIECE) {
        return Ok(());
    }
    let step = Step::new(TASK, include_str!("../../scripts/registries.sh")).set("fingerprint", &fingerprint);
    host.run_with_files(TASK, step, files.into_iter().map(|(path, text)| (path, 0o600, text)).collect()).await?;
    host.note(PIECE, fingerprint);
    Ok(())
}

fn files(registries: &[Registry], logins: &Logins) -> BTreeMap<String, String> {
    let mut files = BTreeMap::new();
    for Registry { host, mirrors, ca_bundle, .. } in
        registries.iter().filter(|it| it.ca_bundle.is_some() || !it.mirrors.is_empty())
    {
        let ca = if ca_bundle.is_some() { "ca = \"ca.crt\"\n" } else { "" };
        // Written in order, since that is the order in which mirrors are tried. containerd 1.6 insists on `[host]`.
        let mut text = format!("{ca}[host]\n");
        for mirror in mirrors {
            // With /v2 in it, a URL is the API's root itself, as for one project of a Harbor.
            let is_root = mirror.contains("/v2/");
            let _ = write!(
                text,
                "[host.\"{mirror}\"]\ncapabilities = [\"pull\", \"resolve\"]\noverride_path = {is_root}\n{ca}"
            );
        }
        files.insert(format!("/hosts/{host}/hosts.toml"), text);
        files.extend(ca_bundle.clone().map(|pem| (format!("/hosts/{host}/ca.crt"), pem)));
    }
    let entry = |(host, Login { username, password }): (&String, &Login)| {
        (host.clone(), json!({"auth": BASE64_STANDARD.encode(format!("{username}:{password}"))}))
    };
    let auths = Map::from_iter(logins.iter().map(entry));
    files.extend((!auths.is_empty()).then(|| ("/logins.json".into(), json!({"auths": auths}).to_string())));
    files
}

impl Node {
    /// Lines of `NAME=VALUE`, in both of the cases that programs look for. Empty without a proxy.
    pub(crate) fn proxy_environment(&self) -> String {
        let Some(proxy) = &self.runtime.proxy else { return String::new() };
        let own = ["localhost", "127.0.0.1", ".svc", ".cluster.local"].map(String::from);
        let ranges = [self.ranges.pods(), self.ranges.services()].map(|range| range.to_string());
        let direct = Some([&proxy.no_proxy, &own[..], &ranges].concat().join(","));
        let variables = [("http_proxy", &proxy.http), ("https_proxy", &proxy.https), ("no_proxy", &direct)];
        let lines = |(name, value): (&str, &Option<String>)| {
            value.as_ref().map(|value| format!("{name}={value}\n{}={value}\n", name.to_uppercase()))
        };
        variables.into_iter().filter_map(lines).collect()
    }
}
