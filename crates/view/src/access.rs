//! How the holder of a slice gets at its hosts and clusters.

use std::collections::BTreeMap;

use serde::Serialize;
use skerry_api::condition::READY;
use skerry_api::names::{is_dns_subdomain, is_login};
use skerry_api::skerry::{DEFAULT_SSH_PORT, Member, check_address, is_password_hash};
use skerry_api::swn::{Credentials, SliceClusterStatus};

/// An administrator may paste these commands, and a tenant wrote the request, so each part of them is checked.
#[derive(Debug, Serialize)]
pub struct Access {
    /// By the name of the host.
    pub ssh: BTreeMap<String, String>,
    /// By the name of the Cluster.
    pub kubeconfig: BTreeMap<String, String>,
    /// Why nobody can log in.
    pub note: Option<String>,
}

impl Access {
    pub(crate) fn of(namespace: &str, credentials: Option<&Credentials>, clusters: &[SliceClusterStatus]) -> Self {
        let account = credentials.filter(|it| is_login(&it.username));
        let usable = account.filter(|it| !it.ssh_keys.is_empty() || is_password_hash(it.password.trim()));
        let has_plain_machines = clusters.iter().any(|it| it.reason == READY && it.endpoint.is_none());
        let note = match (account, usable) {
            _ if clusters.is_empty() => None,
            (Some(Credentials { username, .. }), None) => Some(format!(
                "the account {username} has no SSH key or password, so nobody can log in; add a public key to \
                 `spec.credentials.sshKeys`"
            )),
            (None, _) if has_plain_machines => Some(
                "it has no account, so nobody can log in; give `spec.credentials` a `username` and `sshKeys`".into(),
            ),
            _ => None,
        };
        let hosts = clusters.iter().flat_map(|cluster| &cluster.hosts);
        let running = clusters.iter().filter(|it| it.version.is_some() && is_dns_subdomain(&it.cluster));
        let kubeconfig = |name| format!("(umask 077 && skerry kubeconfig {name} -n {namespace} >{name}.kubeconfig)");
        Self {
            ssh: hosts.filter_map(|host| Some((host.name.clone(), ssh(&usable?.username, host)?))).collect(),
            kubeconfig: running.map(|it| (it.cluster.clone(), kubeconfig(&it.cluster))).collect(),
            note,
        }
    }
}

fn ssh(user: &str, host: &Member) -> Option<String> {
    check_address(&host.address).ok()?;
    let port = host.ssh_port.filter(|port| *port != DEFAULT_SSH_PORT).map(|port| format!("-p {port} "));
    Some(format!("ssh {}{user}@{}", port.unwrap_or_default(), host.address))
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, from_value, json};

    use super::*;

    fn access(credentials: Value) -> Access {
        let host = |name: &str, address: &str, port: u16| json!({"name": name, "pool": "", "address": address, "sshPort": port, "state": "Ready"});
        let hosts = [host("a", "192.0.2.1", 22), host("b", "b.example", 2222), host("c", "-oProxyCommand=x", 22)];
        let cluster = json!({"name": "", "cluster": "lab", "reason": "Ready", "hosts": hosts});
        let credentials: Option<Credentials> = from_value(credentials).unwrap();
        Access::of("ada", credentials.as_ref(), &[from_value(cluster).unwrap()])
    }

    #[test]
    fn a_command_has_the_port_and_only_what_is_safe_to_paste() {
        let hash = format!("$6$salt${}", "a".repeat(86));
        for credentials in [json!({"username": "ada", "sshKeys": ["k"]}), json!({"username": "ada", "password": hash})]
        {
            let Access { ssh, note, .. } = access(credentials);
            assert_eq!(json!([ssh, note]), json!([{"a": "ssh ada@192.0.2.1", "b": "ssh -p 2222 ada@b.example"}, null]));
        }
        assert!(access(json!({"username": "$(id)", "sshKeys": ["k"]})).ssh.is_empty());
    }

    #[test]
    fn where_nobody_can_log_in_there_is_a_note_and_no_command() {
        for (credentials, says) in [
            (json!({"username": "ada"}), "ada has no SSH key or password"),
            (json!({"username": "ada", "password": "no hash"}), "ada has no SSH key or password"),
            (json!(null), "it has no account"),
        ] {
            let access = access(credentials);
            assert!(access.ssh.is_empty() && access.note.as_ref().unwrap().contains(says), "{access:?}");
        }
    }
}
