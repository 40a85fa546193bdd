//! The embedded management cluster: `up`, `down` and what lies between.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::MetadataExt;
use std::process::Command;

use nix::sys::signal::Signal;
use serde_json::Value;
use skerry_local::management::Component;

use crate::harness::{NOBODY, TestHome, eventually, output, send_signal, shell};

/// The HTTP status that a request gets, or 000 if TLS is refused.
fn status(url: &str, flags: &str) -> String {
    shell(&format!(
        "curl -s --http1.1 --noproxy '*' --output /dev/null --write-out '%{{http_code}}' {flags} {url} || true"
    ))
}

#[test]
fn without_root_state_survives_down_and_a_crash_and_only_a_purge_deletes_it() {
    let test = TestHome::unprivileged();
    let management = test.management();
    let secret = || test.kubectl(&["get", "secret", "kept", "-o", "jsonpath={.data.word}"]);
    test.run(&["up"]);
    test.kubectl(&["create", "secret", "generic", "kept", "--from-literal=word=skerry"]);
    let (url, before) = (management.url(), secret());

    let running = || {
        (management.supervisor_pid(), management.pid(Component::ApiServer), fs::read(management.kubeconfig_path()).ok())
    };
    let first = running();
    assert!(test.run(&["up"]).contains("already up"));
    assert_eq!(running(), first);

    test.run(&["down"]);
    assert!(!management.is_running() && test.try_kubectl(&["get", "namespaces"]).is_err());
    test.run(&["up"]);
    assert_eq!((management.url(), secret()), (url.clone(), before.clone()));

    // Its children are left running, and hold the ports and etcd's files.
    send_signal(management.supervisor_pid(), Signal::SIGKILL);
    eventually("the supervisor is dead", || if management.is_running() { Err(()) } else { Ok(()) });
    test.run(&["up"]);
    assert_eq!((management.url(), secret()), (url, before));

    test.purge_and_check();
}

#[test]
fn pins_are_remembered_by_the_home_and_carried_by_its_backup() {
    let (test, fresh, text) = (TestHome::new(), TestHome::new(), "# skerry-pins 1\n# ours\n");
    let (pins, backup) = (test.file("pins.txt", text), test.file("backup", ""));
    output(test.command().env("SKERRY_PINS", &pins).arg("up")).unwrap();
    test.run(&["backup", &backup]);
    test.run(&["down"]);
    fs::remove_file(&pins).unwrap();
    let refusal = test.try_run(&["up"]).unwrap_err();
    assert!(refusal.contains(&format!("cannot use the pins in {pins}")), "{refusal}");

    fresh.run(&["restore", &backup]);
    assert_eq!(fresh.home.pins_in_use().unwrap().as_deref(), Some(text));
    fs::write(fresh.home.path().join("plane/pins.txt"), "# skerry-pins 1\n").unwrap();
    let refusal = fresh.try_run(&["restore", &backup]).unwrap_err();
    assert!(refusal.contains("this home's pins are not the backup's"), "{refusal}");
}

#[test]
fn under_sudo_the_home_and_the_management_cluster_are_the_callers() {
    let test = TestHome::unprivileged();
    test.sudo(&["up"]);

    for pid in [test.management().supervisor_pid(), test.management().pid(Component::Etcd)] {
        assert_eq!(fs::metadata(format!("/proc/{}", pid.unwrap())).unwrap().uid(), NOBODY);
    }
    let foreign_or_open = format!("find {} ! -user {NOBODY} -o -perm /077", test.home.path().display());
    assert_eq!(shell(&foreign_or_open), "");
    test.purge_and_check();
}

#[test]
fn nothing_is_open_to_strangers_and_tokens_get_only_their_rights() {
    let test = TestHome::new();
    test.run(&["up", "--listen", "127.0.0.2"]);
    let (management, folder) = (test.management(), test.home.path().join("plane"));
    let pki = |file: &str| folder.join("pki").join(file).display().to_string();
    let trusting = format!("--cacert {}", pki("ca.crt"));
    let public = management.public_url().unwrap();
    assert_eq!(public, "https://127.0.0.2:6443");
    for url in [management.url().unwrap(), public.clone()] {
        assert_eq!(status(&format!("{url}/version"), &trusting), "401");
    }

    test.kubectl(&["create", "serviceaccount", "tenant"]);
    test.kubectl(&["create", "rolebinding", "tenant", "--clusterrole=view", "--serviceaccount=default:tenant"]);
    let tenant = format!("{trusting} --oauth2-bearer {}", test.kubectl(&["create", "token", "tenant"]));
    let list = |kind| status(&format!("{public}/api/v1/namespaces/default/{kind}"), &tenant);
    eventually("the role `view` is aggregated", || Some(list("configmaps")).filter(|code| code == "200").ok_or(()));
    assert_eq!(list("secrets"), "403");

    let endpoints: Value = serde_json::from_slice(&fs::read(folder.join("endpoints.json")).unwrap()).unwrap();
    let etcd = |port: &str| format!("https://127.0.0.1:{}", endpoints[port]);
    let presenting = |name| format!("--insecure --cert {0}.crt --key {0}.key", pki(name));
    for url in [etcd("etcd"), etcd("etcdPeer")].map(|url| url + "/version") {
        let statuses = [presenting("etcd-client"), presenting("admin"), "--insecure".into()].map(|f| status(&url, &f));
        assert_eq!(statuses, ["200", "000", "000"]);
    }

    test.kubectl(&["create", "secret", "generic", "hidden", "--from-literal=word=plain-as-day"]);
    let mut etcdctl = Command::new(TestHome::cached_binary("etcdctl"));
    etcdctl.args(["--endpoints", &etcd("etcd"), "--cacert", &pki("etcd-ca.crt")]);
    etcdctl.args(["--cert", &pki("etcd-client.crt"), "--key", &pki("etcd-client.key")]);
    let stored = output(etcdctl.args(["get", "/registry/secrets/default/hidden"])).unwrap();
    assert!(stored.contains("k8s:enc:secretbox") && !stored.contains("plain-as-day"), "{stored}");
}

#[test]
fn what_dies_is_restarted_and_the_controllers_go_on_working() {
    let test = TestHome::new();
    let management = test.management();
    test.run(&["up"]);
    for component in [Component::Etcd, Component::ApiServer, Component::ControllerManager] {
        let old = management.pid(component);
        send_signal(old, Signal::SIGKILL);
        eventually("it is restarted", || management.pid(component).filter(|&pid| Some(pid) != old).ok_or(component));
    }
    assert!(test.run(&["up"]).contains("already up"));

    test.kubectl(&["create", "namespace", "brief"]);
    eventually("its service account is made", || test.try_kubectl(&["get", "-n", "brief", "serviceaccount/default"]));
    test.kubectl(&["create", "configmap", "owner"]);
    test.kubectl(&["delete", "configmap/owner", "--cascade=foreground", "--timeout=10m"]);
    test.kubectl(&["delete", "namespace/brief", "--timeout=10m"]);
}

#[test]
fn a_start_that_fails_says_why_and_works_once_fixed() {
    let test = TestHome::new();
    let taken = TcpListener::bind("127.0.0.3:0").unwrap();
    let message = test.try_run(&["up", "--listen", &taken.local_addr().unwrap().to_string()]).unwrap_err();
    assert!(message.contains("cannot listen at 127.0.0.3") && message.contains("a free port"), "{message}");

    test.run(&["up"]);
    test.run(&["down"]);
    let (data, aside) = (test.home.path().join("plane/etcd"), test.scratch("etcd"));
    fs::rename(&data, &aside).unwrap();
    fs::write(&data, "not a folder").unwrap();
    let message = test.try_run(&["up"]).unwrap_err();
    assert!(message.contains("etcd ended") && message.contains("not a directory"), "{message}");
    assert!(!test.management().is_running());

    fs::remove_file(&data).and_then(|()| fs::rename(&aside, &data)).unwrap();
    test.run(&["up"]);
}
