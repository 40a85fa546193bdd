//! The queue, quotas and leases, on plain machines.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use nix::sys::signal::Signal;
use serde_json::{Value, json};

use super::{Tenant, request};
use crate::cluster::TRACES;
use crate::harness::{TestHome, eventually, extended, send_signal};

fn machines(count: usize) -> Value {
    json!({"nodes": {"count": count}})
}

/// The request rN asks for 2, 3 or 4 hosts, in two clusters.
fn size(request: &str) -> usize {
    2 + request[1..].parse::<usize>().unwrap() % 3
}

#[test]
#[ignore = "serves twenty leases in turn"]
fn twenty_requests_for_six_hosts_each_get_all_they_need_or_nothing() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a", "b", "c", "d", "e", "f"]);
    let line = r"jsonpath={.metadata.name} {.spec.claimRef.name} {.metadata.annotations.skerry\.dev/membership}{'\n'}";
    let mut watch = test.command();
    let mut watch =
        watch.args(["kubectl", "get", "hosts", "--watch", "-o", line]).stdout(Stdio::piped()).spawn().unwrap();
    let history = BufReader::new(watch.stdout.take().unwrap()).lines();
    let history = std::thread::spawn(|| Vec::from_iter(history.map(Result::unwrap)));

    let items = (0..20).map(|index| format!("r{index:02}")).map(|name| {
        let clusters = json!([{"name": "x", "infrastructure": machines(1)}, {"name": "y", "infrastructure": machines(size(&name) - 1)}]);
        request("MultiClusterSliceRequest", "default", &name, json!({"clusters": clusters}))
    });
    test.apply(&json!({"apiVersion": "v1", "kind": "List", "items": Vec::from_iter(items)}));
    test.wait_for_message("mcslr/r19", "WaitingForHosts", "more host");
    assert_eq!(test.get("mcslr/r19")["spec"]["status"], "declined");

    let mut served = Vec::new();
    while served.len() < 20 {
        let ready = r"jsonpath={.items[?(@.status.conditions[0].reason=='Ready')].metadata.name}";
        let ready = eventually("a request is served", || {
            Some(test.kubectl(&["get", "mcslr", "-o", ready])).filter(|names| !names.is_empty()).ok_or(())
        });
        test.kubectl(&Vec::from_iter(["delete", "mcslr", "--timeout=10m"].into_iter().chain(ready.split(' '))));
        served.extend(ready.split(' ').map(str::to_owned));
    }
    watch.kill().and_then(|()| watch.wait()).unwrap();
    assert_all_or_nothing(&history.join().unwrap());
}

/// No machine passes from one request to another while in use, and none is touched until its request has all.
fn assert_all_or_nothing(history: &[String]) {
    let (mut holders, mut started) = (BTreeMap::<&str, (&str, bool)>::new(), Vec::new());
    for line in history {
        let [host, cluster, applied] = line.splitn(3, ' ').collect::<Vec<_>>()[..] else { panic!("{line}") };
        let (request, is_touched) = (cluster.get(..3).unwrap_or_default(), !applied.is_empty());
        if let Some((earlier, true)) = holders.insert(host, (request, is_touched)) {
            assert!(earlier == request || !is_touched, "{line}");
        }
        if is_touched && !started.contains(&request) {
            assert_eq!(holders.values().filter(|(holder, _)| *holder == request).count(), size(request), "{line}");
            started.push(request);
        }
    }
    assert_eq!(started.len(), 20);
}

#[test]
fn a_tenant_keeps_to_its_limits_and_a_lease_ends_across_a_restart_leaving_nothing() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a"]);
    let traces = format!(
        "{TRACES}; cat /etc/passwd /etc/group /etc/shadow; ls -A /home /tmp /var/tmp /dev/shm /etc/sudoers.d; pgrep sleep || true"
    );
    let clean = test.on_host("a", &traces);
    let (ada, bob) =
        (Tenant::add(&test, "ada", &["--max-hosts", "1", "--max-duration", "1h"]), Tenant::add(&test, "bob", &[]));
    let slice = |tenant: &Tenant, user: &str, name: &str, changes: Value| {
        let credentials = json!({"username": user, "password": "in-the-clear", "sshKeys": [tenant.public_key]});
        let spec = extended(json!({"credentials": credentials, "infrastructure": machines(1)}), changes);
        tenant.apply(&request("SliceRequest", user, name, spec))
    };

    for (changes, reason, message) in [
        (json!({"infrastructure": machines(2)}), "OverQuota", "this namespace allows 1"),
        (json!({"duration": "61m"}), "OverQuota", "allows 1h"),
        (json!({"usernamespace": "bob"}), "InvalidSpec", "takes no kubeconfigs"),
    ] {
        slice(&ada, "ada", "first", changes).unwrap();
        test.wait_for_message("slr/first -n ada", reason, message);
    }
    assert!(slice(&ada, "bob", "intruder", json!({})).unwrap_err().contains("forbidden"));
    slice(&ada, "ada", "first", json!({})).unwrap();
    test.wait_until_ready("slr/first -n ada");
    slice(&ada, "ada", "second", json!({})).unwrap();
    test.wait_for_message("slr/second -n ada", "OverQuota", "its other requests have 1");
    ada.kubectl.try_line("delete slr/second").unwrap();
    for forbidden in [
        "annotate namespace ada --overwrite skerry.dev/max-hosts=9",
        "annotate cluster first skerry.dev/lease-duration-",
        "get secrets -n skerry-system",
        "get slr -n bob",
        "create configmap skerry-recipes -n skerry-system",
    ] {
        assert!(ada.kubectl.try_line(forbidden).unwrap_err().contains("forbidden"), "{forbidden}");
    }

    let litter = "touch ~/mine /tmp/mine /var/tmp/mine /dev/shm/mine; setsid -f sleep 9999 >/dev/null 2>&1; sudo getent shadow ada";
    assert!(ada.ssh("ada", "a", litter).unwrap().starts_with("ada:*:"));
    let first = test.get("slr/first -n ada");
    assert!(first["status"]["conditions"][1]["message"].as_str().unwrap().contains("the password stays locked"));
    slice(&bob, "bob", "next", json!({})).unwrap();
    test.wait_for("slr/next -n bob", "WaitingForHosts");
    assert!(!bob.skerry(&["status"]).unwrap().contains("first"));

    // The lease is cut to end shortly. Neither a restart nor what the tenant can do to the request moves that.
    let start: jiff::Timestamp = first["status"]["leaseStart"].as_str().unwrap().parse().unwrap();
    let seconds = jiff::Timestamp::now().duration_since(start).as_secs() + 20;
    let end = start + jiff::SignedDuration::from_secs(seconds);
    slice(&ada, "ada", "first", json!({"duration": format!("{seconds}s")})).unwrap();
    eventually("the lease is cut", || {
        Some(test.get("slr/first -n ada")).filter(|slice| slice["status"]["leaseEnd"] == json!(end)).ok_or(())
    });
    ada.kubectl.try_line("annotate slr/first skerry.dev/paused=true").unwrap();
    send_signal(test.management().operator_pid(), Signal::SIGKILL);

    test.wait_until_ready("slr/next -n bob");
    let next_start: jiff::Timestamp =
        test.get("slr/next -n bob")["status"]["leaseStart"].as_str().unwrap().parse().unwrap();
    assert!(next_start >= end, "{next_start} is before {end}");
    assert!(ada.ssh("ada", "a", "true").is_err());
    assert_eq!(
        bob.ssh("bob", "a", "ls -A /home; find /tmp /var/tmp /dev/shm -name mine; pgrep sleep || true").unwrap(),
        "bob"
    );
    ada.kubectl.try_line("annotate slr/first skerry.dev/paused-").unwrap();
    slice(&ada, "ada", "first", json!({})).unwrap();
    test.wait_for_message("slr/first -n ada", "Expired", &end.to_string());
    assert_eq!(test.get("slr/first -n ada")["spec"]["status"], "expired");

    slice(&bob, "bob", "next", json!({"credentials": {"username": "daemon"}})).unwrap();
    test.wait_for_message("slr/next -n bob", "StepFailed", "already has an account");
    bob.kubectl.try_line("delete slr/next --timeout=10m").unwrap();
    assert_eq!(test.on_host("a", &traces), clean);
}

#[test]
fn a_compute_resource_becomes_a_host_and_mirrors_its_claim() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["m"]);
    test.kubectl(&["delete", "host", "m"]);
    test.kubectl(&["create", "namespace", "swn"]);
    let spec = json!({"ip": test.address_of("m"), "resourcetype": "workervm", "domain": "lab", "nodetype": "vm"});
    test.apply(&request("ComputeResource", "default", "m", spec.clone()));
    test.wait_for_message("cr/m", "InvalidSpec", "machines are taken only from");
    test.apply(&request("ComputeResource", "swn", "m", spec));
    test.wait_until_ready("cr/m -n swn");

    let spec = json!({"deploymentdomain": "lab", "infrastructure": {"workers": {"count": 1, "workertype": "vm", "osimage": "any"}}});
    test.apply(&request("SliceRequest", "default", "one", spec));
    test.wait_until_ready("slr/one");
    assert!(test.get("slr/one")["status"]["clusters"][0]["hosts"][0]["os"].as_str().unwrap().starts_with("Debian"));
    let mirrors = |expected: &str| {
        let mirror =
            || test.kubectl(&["get", "cr/m", "-n", "swn", "-o", "jsonpath={.spec['status','slice','usernamespace']}"]);
        eventually(expected, || Some(mirror()).filter(|found| found == expected).ok_or_else(mirror));
    };
    mirrors("allocated one default");
    test.kubectl(&["delete", "slr/one", "--timeout=10m"]);
    mirrors("free");
    test.kubectl(&["delete", "cr/m", "-n", "swn", "--timeout=10m"]);
    assert_eq!(test.kubectl(&["get", "hosts", "-o", "name"]), "");
}
