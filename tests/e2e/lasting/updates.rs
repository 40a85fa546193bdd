//! Planned restarts: a new Kubernetes, a new Skerry, new certificates.

use std::sync::mpsc;
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{CLUSTER, call, cluster, watchful, web};
use crate::harness::{TestHome, eventually};

/// A daily hour that next opens after this many seconds.
fn window_in(seconds: i64) -> (Timestamp, Value) {
    let start = Timestamp::from_second(Timestamp::now().as_second() + seconds).unwrap();
    let window =
        json!({"startTime": start, "endTime": start + SignedDuration::from_hours(1), "recurrence": "FREQ=DAILY"});
    (start, json!({"spec": {"maintenance": window}}))
}

#[test]
#[ignore = "builds a cluster of its own"]
fn kubernetes_and_skerry_are_upgraded_only_inside_the_window_and_no_request_fails() {
    let mut test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a", "b", "c"]);
    let maintenance = window_in(7200).1["spec"]["maintenance"].take();
    let spec =
        json!({"kubernetes": {"version": "1.33"}, "pools": [{"name": "main", "count": 2}], "maintenance": maintenance});
    test.apply(&cluster(spec));
    test.wait_for_message(CLUSTER, "Ready", "Kubernetes 1.33");
    test.run(&["--cluster", "c", "apply", "--wait", "-f", &test.file("web.json", web("NodePort"))]);
    let front = test.address_of("a");
    eventually("the Service answers", || call(front, 30080, Duration::from_secs(2)));
    let (done, running) = mpsc::channel::<()>();
    let caller = std::thread::spawn(move || {
        let ticks = std::iter::from_fn(|| {
            running.recv_timeout(Duration::from_millis(100)).err().filter(|why| *why == mpsc::RecvTimeoutError::Timeout)
        });
        Vec::from_iter(
            ticks.map(|_| call(front, 30080, Duration::from_secs(20)).map_err(|error| (Timestamp::now(), error))),
        )
    });

    let starts = |test: &TestHome, unit: &str| {
        let script = format!("date -d \"$(systemctl show -P ActiveEnterTimestamp skerry-{unit})\" +%s");
        ["a", "b", "c"].map(|host| test.on_host(host, &script).parse::<i64>().unwrap())
    };
    let ask =
        |test: &TestHome, version: &str| test.patch(CLUSTER, json!({"spec": {"kubernetes": {"version": version}}}));
    ask(&test, "1.35");
    test.wait_for_message(CLUSTER, "InvalidSpec", "one minor at a time");
    ask(&test, "1.34");
    test.wait_for(CLUSTER, "WaitingForWindow");
    let status = &test.get(CLUSTER)["status"];
    assert_eq!(
        json!([status["version"], status["maintenance"]["waiting"]]),
        json!(["1.33.4", "the upgrade to 1.34.3"])
    );

    let mut manifest = cluster(test.get(CLUSTER)["spec"].clone());
    manifest["spec"]["pools"][0]["count"] = json!(1);
    let plan = test.run(&["apply", "--dry-run", "-f", &test.file("edit.json", manifest)]);
    let steps = ["c: draining it", "c: removing and wiping it", "a: restarting it for the upgrade", "b: restarting it"];
    let places = steps.map(|step| plan.find(step).unwrap_or_else(|| panic!("no {step:?} in {plan}")));
    assert!(places.is_sorted() && plan.contains("would wait: the upgrade to 1.34.3 waits for the window"), "{plan}");

    let (kubectl, on_b) = (test.kubectl_of("c"), json!({"spec": {"nodeName": "b"}}));
    let image = skerry_provision::image::SKERRY;
    kubectl.try_line(&format!("run bare --image={image} --overrides={on_b} -- probe serve hello")).unwrap();
    let (opening, patch) = window_in(10);
    test.patch(CLUSTER, patch);
    test.wait_for_message(CLUSTER, "Updating", "b: the pod default/bare has no controller");
    assert_eq!(kubectl.try_line("get node b -o jsonpath={.spec.unschedulable}").unwrap(), "");
    kubectl.try_line("delete pod bare").unwrap();
    test.wait_for_message(CLUSTER, "Ready", "Kubernetes 1.34");
    let [a, b, c] = starts(&test, "kubelet");
    assert!(opening.as_second() <= a && a < b && b < c, "{opening} {a} {b} {c}");
    let nodes =
        test.run(&["--cluster", "c", "kubectl", "get", "nodes", "-o", "jsonpath={..kubeletVersion} {..unschedulable}"]);
    assert!(nodes.split(' ').all(|version| version.starts_with("v1.34")), "{nodes}");
    assert_eq!(test.get(CLUSTER)["status"]["snapshots"].as_array().unwrap().len(), 2);
    ask(&test, "1.33-00");
    test.wait_for_message(CLUSTER, "InvalidSpec", "cannot go back");
    ask(&test, "1.34");

    test.patch(CLUSTER, window_in(7200).1);
    test.management().down().unwrap();
    test.use_another_build();
    test.run(&["up"]);
    test.wait_for_message(CLUSTER, "WaitingForWindow", "a restart on 3 nodes");
    let (opening, patch) = window_in(5);
    test.patch(CLUSTER, patch);
    test.wait_until_ready(CLUSTER);
    assert!(starts(&test, "agent").iter().all(|start| *start >= opening.as_second()));
    assert_eq!(starts(&test, "kubelet"), [a, b, c]);
    test.on_host("c", "tail -c 13 /opt/skerry/agent/skerry | grep -q 'another build'");

    drop(done);
    let (answered, failed): (Vec<_>, Vec<_>) = caller.join().unwrap().into_iter().partition(Result::is_ok);
    assert!(answered.len() > 100 && failed.is_empty(), "{} answered, but {failed:?}", answered.len());
}

/// Of the certificates that a host's API server and kubelet present, the one that expires first.
fn expiry_on(test: &TestHome, host: &str) -> i64 {
    let end = |port| {
        format!(
            "openssl s_client -connect 127.0.0.1:{port} </dev/null 2>/dev/null | openssl x509 -noout -enddate | cut -d= -f2 | date -f - +%s"
        )
    };
    [6443, 10250].map(|port| test.on_host(host, &end(port)).parse::<i64>().unwrap_or(0)).into_iter().min().unwrap()
}

#[test]
#[ignore = "builds clusters of its own"]
fn snapshots_and_renewal_go_on_beside_a_dead_host_an_invalid_edit_and_a_cni_that_fails() {
    let mut test = watchful();
    test.set_env("SKERRY_CERTIFICATE_LIFETIME", "8m");
    test.run(&["up"]);
    test.add_hosts(&["a", "b", "c", "d"]);
    test.apply(&cluster(json!({"kubernetes": {}, "controlPlane": {"count": 3}})));
    test.wait_for_claims("a b c");
    // Its manifest cannot be downloaded here.
    let mut broken = cluster(json!({"kubernetes": {}, "network": {"fabric": {"name": "flannel"}}}));
    broken["metadata"]["name"] = json!("broken");
    test.apply(&broken);
    let broken = "cluster/broken -n skerry-system";
    test.wait_for(broken, "ApplicationFailed");
    test.wait_for_message(CLUSTER, "Ready", "so it fails while that host is down; set spec.controlPlane.endpoint");
    let first = ["a", "b", "d"].map(|host| (host, expiry_on(&test, host)));

    test.run(&["sandbox", "stop", "c"]);
    test.patch(CLUSTER, json!({"spec": {"controlPlane": {"count": 2}}}));
    test.wait_for(CLUSTER, "InvalidSpec");
    for object in [CLUSTER, broken] {
        eventually("the first is taken", || test.get(object)["status"]["snapshots"].get(0).cloned().ok_or(object));
        test.patch(object, json!({"metadata": {"annotations": {"skerry.dev/snapshot": "now"}}}));
        eventually("another is taken", || test.get(object)["status"]["snapshots"].get(1).cloned().ok_or(object));
    }
    for (host, first) in first {
        eventually("they are renewed", || Some(()).filter(|()| expiry_on(&test, host) > first + 60).ok_or(host));
        assert!(Timestamp::now().as_second() < first);
    }
    eventually("the cluster answers", || test.try_run(&["--cluster", "c", "kubectl", "get", "nodes"]));
}

#[test]
#[ignore = "builds a cluster of its own"]
fn short_lived_certificates_renew_in_time_though_no_window_opens() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CERTIFICATE_LIFETIME", "4m");
    test.run(&["up"]);
    test.add_hosts(&["a"]);
    let maintenance = window_in(7200).1["spec"]["maintenance"].take();
    test.apply(&cluster(json!({"kubernetes": {}, "maintenance": maintenance})));
    test.wait_until_ready(CLUSTER);
    let expiry = || expiry_on(&test, "a");
    let (first, kubeconfig) = (expiry(), test.run(&["kubeconfig", "c"]));
    assert!((1..=240).contains(&(first - Timestamp::now().as_second())));

    test.wait_for(CLUSTER, "Updating");
    eventually("they are renewed", || Some(expiry()).filter(|expiry| *expiry > first + 60).ok_or(()));
    assert!(Timestamp::now().as_second() < first);
    test.wait_until_ready(CLUSTER);
    assert_ne!(test.run(&["kubeconfig", "c"]), kubeconfig);
    test.run(&["--cluster", "c", "kubectl", "logs", "-n", "kube-system", "deploy/coredns"]);
}
