//! `skerry logs` and `skerry doctor`, on a real management cluster and a sandbox host.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use serde_json::Value;
use skerry_local::management::Component;

use crate::harness::{TestHome, eventually, shell};
use crate::host::{ALLOW_SUDO, as_strangers};

/// The checks that end in an error, as `check: message`.
fn errors(doctor: &mut Command) -> Vec<String> {
    let output = doctor.args(["-o", "json"]).output().unwrap();
    let report: Value = serde_json::from_slice(&output.stdout).unwrap_or_else(|_| panic!("{output:?}"));
    let errors = report["checks"].as_array().unwrap().iter().filter(|check| check["result"] == "error");
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let errors = Vec::from_iter(errors.map(|check| format!("{}: {}", text(&check["check"]), text(&check["message"]))));
    assert_eq!((output.status.success(), &report["healthy"]), (errors.is_empty(), &errors.is_empty().into()));
    errors
}

/// Follows a log, has `write` add to it once a line has come, and gives the lines up to the one that ends with `last`.
fn follow(test: &TestHome, arguments: &[&str], write: impl FnOnce(), last: &str) -> Vec<String> {
    let (mut command, output) = (test.command(), test.scratch("followed"));
    command.args(["logs", "-f", "-n", "1"]).args(arguments).stderr(Stdio::null());
    let mut follower = command.stdout(std::fs::File::create(&output).unwrap()).spawn().unwrap();
    let lines = || Vec::from_iter(BufReader::new(std::fs::File::open(&output).unwrap()).lines().map(Result::unwrap));
    eventually("a line is shown", || lines().pop().ok_or(()));
    write();
    eventually("the new line is shown", || lines().into_iter().find(|line| line.ends_with(last)).ok_or_else(lines));
    follower.kill().unwrap();
    follower.wait().unwrap();
    lines()
}

#[test]
fn the_management_clusters_parts_show_their_logs_and_one_that_hangs_is_noticed() {
    let test = TestHome::new();
    assert!(test.try_run(&["logs"]).unwrap_err().contains("start it with `skerry up`"));
    assert!(test.run(&["doctor"]).contains("it is not running; start it with `skerry up`"));
    assert!(!test.home.path().exists(), "looking made a home");
    let misplaced = errors(test.command().env("SKERRY_HOME", test.file("a-file", "")).arg("doctor"));
    assert!(misplaced[0].contains("a-file is not a folder; move it, or set SKERRY_HOME"), "{misplaced:?}");
    let bare = test
        .command()
        .envs([("SKERRY_CACHE", test.scratch("empty")), ("PATH", test.scratch("none"))])
        .arg("doctor")
        .output();
    let bare = String::from_utf8(bare.unwrap().stdout).unwrap();
    assert!(bare.contains("run `skerry fetch`") && bare.contains("install OpenSSH's client"), "{bare}");

    test.run(&["up"]);
    assert_eq!(errors(test.command().arg("doctor")), [""; 0]);
    assert!(test.run(&["logs", "supervisor", "-n", "1"]).contains("started "));
    assert_eq!(test.run(&["logs", "etcd", "-n", "3"]).lines().count(), 3);
    assert!(test.try_run(&["logs", "apiserver"]).unwrap_err().contains("did you mean kube-apiserver?"));
    let log = test.management().log_path(Component::Operator);
    eventually("the operator has logged", || test.run(&["logs"]).lines().next().map(drop).ok_or(()));
    follow(&test, &[], || drop(shell(&format!(r"printf 'in \033[31mred\n' >>{}", log.display()))), "in  [31mred");

    let etcd = test.management().pid(Component::Etcd).unwrap();
    shell(&format!("kill -STOP {etcd}"));
    let found =
        eventually("the management cluster is unhealthy", || errors(test.command().arg("doctor")).pop().ok_or(()));
    shell(&format!("kill -CONT {etcd}"));
    assert!(found.starts_with("plane: the API server is not ready; see `skerry logs"), "{found}");
}

#[test]
fn a_hosts_faults_come_with_remedies_and_its_services_show_their_logs() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["lab"]);
    let examine = |host: &[&str]| errors(test.command().args(["doctor", "--host"]).args(host));
    assert_eq!(examine(&["lab"]), [""; 0]);
    assert!(test.try_run(&["doctor", "--host", "lap"]).unwrap_err().contains("did you mean lab?"));
    assert!(test.try_run(&["logs", "--host", "lab"]).unwrap_err().contains("until it joins a cluster"));

    test.on_host(
        "lab",
        r"unit() { printf '[Service]\nExecStart=%s\n' $2 >/etc/systemd/system/$1.service; systemctl start $1; }
          printf '#!/bin/sh\necho first; exec tail -F /root/said 2>&-' >/root/talk; printf '#!/bin/sh\necho no disk; exit 1' >/root/fail
          chmod +x /root/talk /root/fail; unit skerry-talker /root/talk; unit skerry-kubelet /root/fail; unit other /root/fail
          mkdir -p /var/lib/rancher/k3s",
    );
    let found = eventually("the service has failed", || Some(examine(&["lab"])).filter(|it| it.len() == 2).ok_or(()));
    assert!(found[0].starts_with("machine: it has someone else's Kubernetes"), "{found:?}");
    assert_eq!(found[1], "services: kubelet is not running (failed); see `skerry logs --host lab kubelet`");
    let (one, all) = (test.run(&["logs", "--host", "lab", "kubelet"]), test.run(&["logs", "--host", "lab"]));
    assert!(one.contains("no disk") && !one.contains("first") && !one.contains("cursor"), "{one}");
    assert!(all.contains("no disk") && all.contains("first") && !all.contains("other"), "{all}");
    assert!(test.try_run(&["logs", "--host", "lab", "*"]).unwrap_err().contains("it has kubelet, talker"));
    let lines = follow(&test, &["--host", "lab", "talker"], || drop(test.on_host("lab", "seq 3 >/root/said")), ": 3");
    assert_eq!(Vec::from_iter(lines.iter().filter_map(|line| line.rsplit(' ').next())), ["first", "1", "2", "3"]);

    test.on_host("lab", "systemctl stop skerry-talker; rm -r /etc/systemd/system/skerry-* /var/lib/rancher");
    test.on_host("lab", "mkdir -p /etc/skerry; echo stray >/etc/skerry/claim");
    assert!(examine(&["lab"])[0].contains("skerry kubectl annotate host lab skerry.dev/wipe=stray"));
    test.on_host("lab", "rm -r /etc/skerry; mv /root/.ssh /root/aside");
    assert!(examine(&["lab"])[0].contains("refused Skerry's key; run `skerry host add"));

    test.on_host("lab", "mv /root/aside /root/.ssh");
    let (config, login) = (as_strangers(&test, &["lab"]), format!("ops@{}", test.address_of("lab")));
    assert!(examine(&[&login, "-F", &config])[0].contains("allow passwordless sudo"));
    test.on_host("lab", ALLOW_SUDO);
    assert_eq!(examine(&[&login, "-F", &config]), [""; 0]);
}
