//! Hosts: registering machines as a user would, and what is said of those that cannot be used.

use serde_json::json;

use crate::harness::{TestHome, shell};

#[test]
fn a_wrong_key_a_dead_machine_and_a_changed_host_key_are_named_and_clear_once_fixed() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CHECK_INTERVAL", "1s");
    test.set_env("SKERRY_SSH_TIMEOUT", "5s");
    test.run(&["up"]);
    test.add_hosts(&["a"]);

    test.on_host("a", "mv /root/.ssh /root/aside");
    let message = test.wait_for("host/a", "KeyRefused");
    assert!(message.contains("refused Skerry's key; run `skerry host add root@"), "{message}");
    test.on_host("a", "mv /root/aside /root/.ssh");
    test.wait_until_ready("host/a");

    test.run(&["sandbox", "stop", "a"]);
    test.wait_for_message("host/a", "Unreachable", "check that the machine is on");
    let status = test.run(&["status"]);
    assert!(status.contains("Not ready:\n  host a: "), "{status}");
    test.run(&["sandbox", "start", "a"]);
    test.wait_until_ready("host/a");

    let key = "/etc/ssh/ssh_host_ed25519_key";
    test.on_host("a", &format!("rm {key} && ssh-keygen -q -t ed25519 -N '' -f {key} && systemctl restart ssh"));
    test.wait_for_message("host/a", "HostKeyChanged", "remove the hostKey");
    test.patch("host/a", json!({"spec": {"ssh": {"hostKey": null}}}));
    test.wait_until_ready("host/a");
}

/// Gives each of the hosts a user `ops` that only the returned `ssh` configuration can log in as, and unregisters it.
pub fn as_strangers(test: &TestHome, hosts: &[&str]) -> String {
    let key = test.scratch("users-key").display().to_string();
    let public = shell(&format!("ssh-keygen -q -t ed25519 -N '' -f {key} && cat {key}.pub"));
    for host in hosts {
        let user = "useradd -m -p '*' ops; install -d -o ops ~ops/.ssh; install -o ops /dev/stdin";
        test.on_host(host, &format!("rm -r /root/.ssh; {user} ~ops/.ssh/authorized_keys <<END\n{public}\nEND"));
        test.kubectl(&["delete", "host", host]);
    }
    let known = test.scratch("known_hosts").display().to_string();
    let options = "BatchMode yes\nStrictHostKeyChecking accept-new";
    test.file("ssh_config", format!("IdentityFile {key}\nUserKnownHostsFile {known}\n{options}\n"))
}

pub const ALLOW_SUDO: &str = "echo 'ops ALL=(ALL) NOPASSWD: ALL' >/etc/sudoers.d/ops";

#[test]
fn a_machine_is_checked_and_registered_under_a_sudo_login_and_a_purge_spares_it() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["lab"]);
    let (config, login) = (as_strangers(&test, &["lab"]), format!("ops@{}", test.address_of("lab")));
    let add = |more: &[&str]| test.try_run(&[&["host", "add", "-F", &config, &login], more].concat());
    let keys = || test.on_host("lab", "wc -l <~ops/.ssh/authorized_keys");

    assert!(add(&[]).unwrap_err().contains("allow passwordless sudo"));
    test.on_host("lab", &format!("{ALLOW_SUDO}; mkdir -p /var/lib/rancher/k3s"));
    assert!(add(&[]).unwrap_err().contains("/var/lib/rancher/k3s"));
    assert_eq!(keys(), "1");

    test.on_host("lab", "rm -r /var/lib/rancher");
    assert_eq!(add(&["--label", "rack=7", "--label", "topology.kubernetes.io/zone=a"]).unwrap(), "host/lab created");
    assert_eq!(add(&[]).unwrap(), "host/lab unchanged");
    assert!(add(&["--name", "twin"]).unwrap_err().contains("machine id of the Host lab"));
    let host = test.get("host/lab");
    assert_eq!(
        json!([host["status"]["facts"]["sudo"], host["metadata"]["labels"]["rack"], keys()]),
        json!([true, "7", "2"])
    );

    let spec = json!({"pools": [{"name": "plain", "count": 1}]});
    test.apply(&json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": "p"}, "spec": spec}));
    test.wait_until_ready("cluster/p");
    // They are fingerprints of files that can hold a password.
    assert_eq!(test.on_host("lab", "stat -c %a /var/lib/skerry/stamps"), "700");
    assert!(test.try_run(&["down", "--purge"]).unwrap_err().contains("real hosts are still claimed: lab"));
    test.kubectl(&["delete", "cluster/p", "--timeout=10m"]);
    test.purge_and_check();
}

#[test]
fn deleting_a_host_takes_away_the_key_that_was_installed_once_nothing_needs_it() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["gate", "a", "b"]);
    // The sandbox has authorised the key, and not `host add`.
    test.kubectl(&["delete", "host", "a"]);
    test.on_host("a", "grep -q ssh-ed25519 /root/.ssh/authorized_keys");
    test.apply(&json!({"apiVersion": "skerry.dev/v1", "kind": "Host", "metadata": {"name": "a"}, "spec": {"address": test.address_of("a")}}));
    test.wait_until_ready("host/a");

    let (config, login) = (as_strangers(&test, &["gate", "a", "b"]), |host| format!("ops@{}", test.address_of(host)));
    let keys = || ["gate", "a", "b"].map(|host| test.on_host(host, "wc -l <~ops/.ssh/authorized_keys")).join(" ");
    ["gate", "a", "b"].iter().for_each(|host| drop(test.on_host(host, ALLOW_SUDO)));
    let add = || test.run(&["host", "add", "-F", &config, "--jump", &login("gate"), &login("a"), &login("b")]);
    add();
    test.run(&["host", "add", "-F", &config, &login("gate")]);
    test.kubectl(&["delete", "host", "gate", "a"]);
    assert_eq!(keys(), "2 1 2");

    // A machine that serves a cluster of another operator keeps the key, and so does the way to it.
    test.on_host("b", "mkdir /etc/skerry; echo another >/etc/skerry/claim");
    test.kubectl(&["delete", "host", "b"]);
    assert_eq!(keys(), "2 1 2");
    let events = test.kubectl(&["get", "events", "--field-selector=reason=KeyLeft"]);
    assert!(events.contains(&login("b")) && events.contains("still serves a cluster"), "{events}");
    test.on_host("b", "rm -r /etc/skerry");

    add();
    test.kubectl(&["annotate", "host", "a", "skerry.dev/keep-key=true"]);
    test.kubectl(&["delete", "host", "a"]);
    assert_eq!(keys(), "2 2 2");
    add();
    test.kubectl(&["delete", "hosts", "--all"]);
    assert_eq!(keys(), "1 1 1");

    add();
    test.kubectl(&["delete", "crd", "hosts.skerry.dev"]);
    assert_eq!(keys(), "2 2 2");
}
