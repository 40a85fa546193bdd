//! A cluster's life: built, used, scaled, deleted, and what stands in its way.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::harness::{EDGE, Fleet, Link, TestHome, eventually, shell, workload_cluster};

/// What a cluster adds to a machine, and a release must take away.
pub const TRACES: &str =
    "ls -d /etc/skerry /opt/skerry /opt/clusterslice /var/lib/skerry /var/lib/kubelet /run/skerry \
    /etc/systemd/system/skerry-* /var/log/pods /usr/local/bin/* /var/lib/skerry-power 2>/dev/null || true
    cat /run/skerry-sandbox/sys/devices/system/cpu/cpu*/cpufreq/scaling_max_freq
    ip -br link | grep -o '^[^ @]*'; ip route; ip -4 route show table all proto 211; ip netns
    iptables-save | grep -E '^-A|KUBE|SKERRY' || true
    cut -d ' ' -f 2 /proc/mounts | grep -v '^/run/user'
    # A survey may be asking containerd for its version.
    pgrep -a 'kube|etcd|containerd|pause|coredns' | grep -vE -e '--version|defunct' || true";

#[test]
fn a_built_cluster_serves_logs_and_exec_and_is_closed_to_strangers() {
    let fleet = Fleet::get();
    let pools = fleet.kubectl.run(&["get", "nodes", "-o", r"jsonpath={.items[*].metadata.labels.skerry\.dev/pool}"]);
    assert_eq!(pools, "control-plane general pinned");
    assert!(fleet.test.on_host(Fleet::PINNED, "cat /var/lib/kubelet/cpu_manager_state").contains("static"));

    let image = format!("--image={}", skerry_provision::image::SKERRY);
    fleet.kubectl.run(&["run", "talker", &image, "--", "probe", "serve", "hello"]);
    fleet.kubectl.run(&["wait", "--for=condition=Ready", "pod/talker", "--timeout=10m"]);
    assert_eq!(fleet.kubectl.run(&["exec", "talker", "--", "/skerry", "probe", "get", "127.0.0.1:8080"]), "hello");
    eventually("it has logged", || {
        Some(fleet.kubectl.run(&["logs", "talker"])).filter(|log| !log.is_empty()).ok_or(())
    });
    fleet.kubectl.run(&["delete", "pod/talker", "--wait=false"]);

    let status = |url| format!("curl -sk -o /dev/null -w '%{{http_code}}' https://127.0.0.1:{url} || true");
    assert_eq!(fleet.test.on_host(Fleet::GENERAL, &status("10250/pods")), "401");
    assert_eq!(fleet.test.on_host(Fleet::CONTROL_PLANE, &status("6443/api/v1/secrets")), "403");
    assert_eq!(fleet.test.on_host(Fleet::CONTROL_PLANE, &status("2379/version")), "000");
    fleet.kubectl.run(&["create", "secret", "generic", "hidden", "--from-literal=word=plain-as-day"]);
    let search = |text| format!("grep -rlaF {text} /var/lib/skerry/etcd/0/member/wal | wc -l");
    assert_ne!(fleet.test.on_host(Fleet::CONTROL_PLANE, &search("default/hidden")), "0");
    assert_eq!(fleet.test.on_host(Fleet::CONTROL_PLANE, &search("plain-as-day")), "0");
}

#[test]
fn a_node_keeps_room_for_the_system_and_names_its_containers_in_its_metrics() {
    let fleet = Fleet::get();
    let status = fleet.test.get(&fleet.kubectl.object(&format!("node/{}", Fleet::CONTROL_PLANE)))["status"].take();
    let kibibytes =
        |side: &str| status[side]["memory"].as_str().unwrap().trim_end_matches("Ki").parse::<u64>().unwrap();
    assert!(kibibytes("capacity") - kibibytes("allocatable") > 896 << 10, "{status}");
    let scores = "for unit in etcd apiserver; do systemctl show -P OOMScoreAdjust skerry-$unit; done";
    assert_eq!(fleet.test.on_host(Fleet::CONTROL_PLANE, scores), "-999\n-999");
    eventually("cAdvisor knows the container", || {
        let series = fleet
            .kubectl
            .try_line(&format!("get --raw /api/v1/nodes/{}/proxy/metrics/cadvisor", Fleet::CONTROL_PLANE))?;
        series
            .contains(r#"container_cpu_usage_seconds_total{container="operator""#)
            .then_some(())
            .ok_or("it does not".to_owned())
    });
}

#[test]
fn an_agent_may_only_report_on_the_volumes_of_its_own_node() {
    let fleet = Fleet::get();
    let metadata = json!({"name": "guarded", "labels": {"skerry.dev/volume-node": "x"}, "annotations": {"a": "b"}});
    let spec = json!({"capacity": {"storage": "1Gi"}, "accessModes": ["ReadWriteOnce"], "hostPath": {"path": "/x"}});
    let volume = json!({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": metadata, "spec": spec});
    fleet.kubectl.run(&["create", "-f", &fleet.test.file("guarded.json", volume)]);
    // Unlike the agent, kubectl reads an object before it patches it.
    fleet.kubectl.try_line("create clusterrole guarded --verb=get --resource=pv --resource-name=guarded").unwrap();
    fleet.kubectl.try_line("create clusterrolebinding guarded --clusterrole=guarded --group=skerry:agents").unwrap();
    let state = json!({"metadata": {"annotations": {"skerry.dev/volume-state": "missing"}}});
    for (node, patch, is_allowed) in [
        ("y", &state, false),
        ("x", &json!({"spec": {"persistentVolumeReclaimPolicy": "Delete"}}), false),
        ("x", &json!({"metadata": {"annotations": {"a": null}}}), false),
        ("x", &state, true),
    ] {
        let answer = fleet.kubectl.try_line(&format!(
            "patch pv/guarded --type=merge -p {patch} --as=skerry:agent:{node} --as-group=skerry:agents"
        ));
        let is_refused = answer.as_ref().is_err_and(|refusal| refusal.contains("an agent may set only"));
        assert_eq!((answer.is_ok(), is_refused), (is_allowed, !is_allowed), "{answer:?}");
    }
    fleet.kubectl.run(&["delete", "pv/guarded", "clusterrole/guarded", "clusterrolebinding/guarded"]);
}

/// A mirror like the cache's own, but for one damaged package. Returns that file's path, and the sound one's.
fn damaged_mirror(test: &TestHome, shared: &Path) -> (PathBuf, PathBuf) {
    let mut damaged = None;
    for package in shell(&format!("cd {}/packages && ls linux-*/*", shared.display())).lines() {
        let (sound, copy) = (shared.join("packages").join(package), test.scratch("mirror").join(package));
        fs::create_dir_all(copy.parent().unwrap()).unwrap();
        if package.contains("cni-plugins") {
            fs::write(&copy, "not a package").unwrap();
            damaged = Some((copy, sound));
        } else {
            symlink(sound, copy).unwrap();
        }
    }
    damaged.unwrap()
}

#[test]
fn each_obstacle_is_named_and_once_fixed_the_cluster_is_built_scaled_and_replaced() {
    let mut test = TestHome::new();
    let shared = test.use_private_cache();
    shell(&format!("rm -r {}/programs/cni-plugins-*", test.home.cache().display()));
    let (damaged, sound) = damaged_mirror(&test, &shared);
    test.set_env("SKERRY_MIRROR", test.scratch("mirror").display());
    test.set_env("SKERRY_CHECK_INTERVAL", "3s");
    test.run(&["up"]);
    test.add_hosts(&["a"]);
    let clean = test.on_host("a", TRACES);
    let first = "workloadcluster/first";

    test.apply(&workload_cluster("first", json!({"serviceIPv4CIDR": ["10.244.4.0/24"]})));
    let message = test.wait_for(first, "InvalidSpec");
    assert!(message.contains("spec.serviceIPv4CIDR[0]: 10.244.4.0/24 overlaps the pod range"), "{message}");
    assert!(message.contains("choose ranges that are apart"), "{message}");

    test.apply(&workload_cluster("first", json!({"clusterIPv4CIDR": ["198.18.0.0/15"]})));
    test.wait_for_message(first, "WaitingForHosts", "range 198.18.0.0/15 overlaps (choose another range)");

    test.apply(&workload_cluster("first", json!({})));
    let message = test.wait_for_message(first, "WaitingForHosts", "pool main needs 1 more host and 0 can be had");
    assert!(message.contains("skerry host add"), "{message}");
    assert_eq!(test.claimed_hosts(), "");

    test.add_hosts(&["b"]);
    let message = test.wait_for(first, "DownloadFailed");
    assert!(
        message.contains("cni-plugins") && message.contains("corrupt") && message.contains("fix that copy"),
        "{message}"
    );
    fs::copy(sound, damaged).unwrap();
    test.wait_until_ready(first);
    let kubectl = test.kubectl_of("first");
    let nodes = || kubectl.run(&["get", "nodes", "-o", "jsonpath={.items..metadata.name}"]);
    assert_eq!(nodes(), "a b");

    test.add_hosts(&["c"]);
    let starts = || ["a", "b"].map(|host| test.on_host(host, "systemctl show -p InvocationID 'skerry-*' | sort"));
    let before = starts();
    let scale = |count: u32| test.patch(first, json!({"spec": {"nodePools": [{"name": "main", "nodeCount": count}]}}));
    let [sent, _] = Link::to(&test, "c").bytes_of(|| {
        scale(2);
        test.wait_for_message(first, "Ready", "3 nodes");
    });
    assert!(sent < 4 << 20, "a host whose neighbours had its binaries was sent {sent} bytes");
    assert_eq!((nodes(), starts()), ("a b c".into(), before));
    scale(1);
    test.wait_for_claims("a b");
    assert_eq!(nodes(), "a b");

    test.run(&["--cluster", "first", "apply", "--wait", "-f", EDGE]);
    test.kubectl(&["delete", first, "--timeout=10m"]);
    assert_eq!((test.claimed_hosts(), test.on_host("a", TRACES)), (String::new(), clean));
    assert_eq!(test.kubectl(&["get", "secrets", "-n", "skerry-system", "-o", "name"]), "secret/skerry-ssh");

    let [sent, _] = Link::to(&test, "a").bytes_of(|| {
        test.apply(&workload_cluster("second", json!({})));
        test.wait_until_ready("workloadcluster/second");
    });
    assert_eq!(test.claimed_hosts(), "a b");
    assert!(sent < 4 << 20, "hosts that had their binaries were sent {sent} bytes");
}

#[test]
#[ignore = "builds a cluster of its own"]
fn a_firewall_in_front_of_a_new_api_server_is_named() {
    let mut test = TestHome::new();
    test.set_env("SKERRY_CHECK_INTERVAL", "3s");
    test.run(&["up"]);
    test.add_hosts(&["a"]);
    test.on_host("a", "iptables -I INPUT -i eth0 -p tcp --dport 6443 -j DROP");
    let metadata = json!({"name": "walled"});
    test.apply(
        &json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": metadata, "spec": {"kubernetes": {}}}),
    );
    test.wait_for_message("cluster/walled", "ClusterUnreachable", "is ready, but the operator cannot reach it");
    test.on_host("a", "iptables -D INPUT -i eth0 -p tcp --dport 6443 -j DROP");
    test.wait_for("cluster/walled", "Ready");
}
