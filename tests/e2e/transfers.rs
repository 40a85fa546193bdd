//! Where hosts get their binaries: from their cache, from each other, and else from the operator.

use serde_json::json;

use crate::harness::{Link, TestHome, eventually};

const CLUSTER: &str = "clusters.skerry.dev/lab";
const MIB: u64 = 1 << 20;
const KUBELET: &str = "/var/cache/skerry-binaries/$(cat /var/lib/skerry/stamps/kubelet.file)";

/// Builds or grows the cluster, and gives the bytes that the operator has sent for it.
fn build(test: &TestHome, control_plane: &str, workers: u32) -> u64 {
    let placement = json!({"selector": {"matchLabels": {"name": control_plane}}});
    let pools = json!([{"name": "main", "count": workers}]);
    let spec = json!({"kubernetes": {}, "controlPlane": {"placement": placement}, "pools": pools});
    let cluster = json!({"apiVersion": "skerry.dev/v1", "kind": "Cluster", "metadata": {"name": "lab"}, "spec": spec});
    let [sent, _] = Link::to(test, control_plane).bytes_of(|| {
        test.apply(&cluster);
        test.wait_until_ready(CLUSTER);
    });
    eprintln!("{} KiB were sent", sent >> 10);
    sent
}

#[test]
#[ignore = "builds three clusters"]
fn a_site_is_sent_each_file_once_and_no_cache_or_peer_is_believed() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a", "b", "c"]);
    for host in ["a", "b"] {
        test.kubectl(&["label", "host", host, &format!("name={host}")]);
    }
    let sent = build(&test, "a", 2);
    let copy = "for file in /var/cache/skerry-binaries/*; do gzip -c $file; done | wc -c";
    let copy: u64 = test.on_host("a", copy).parse().unwrap();
    assert!(sent < copy * 5 / 4, "{sent} against {copy}");
    let kubelet = test.on_host("a", &format!("echo {KUBELET}"));
    let is_sound = |host| test.on_host(host, &format!("cmp {kubelet} /opt/skerry/bin/kubelet; sha256sum <{kubelet}"));
    let hash = is_sound("a");
    eventually("no host serves any more", || {
        let listeners = ["a", "b", "c"].map(|host| test.on_host(host, "ss -Htln sport = 9784")).concat();
        if listeners.is_empty() { Ok(()) } else { Err(listeners) }
    });

    // The control plane's binaries are only on a host that stays free.
    test.kubectl(&["delete", CLUSTER, "--timeout=10m"]);
    test.on_host("b", &format!("printf forged | dd of={kubelet} conv=notrunc status=none"));
    assert!(build(&test, "b", 0) < 2 * MIB);
    assert_eq!((test.claimed_hosts(), is_sound("b")), ("b".into(), hash.clone()));

    // Every copy in the site is forged.
    test.kubectl(&["delete", CLUSTER, "--timeout=10m"]);
    for host in ["a", "b", "c"] {
        test.on_host(host, &format!("printf forged | dd of={kubelet} conv=notrunc status=none"));
    }
    assert!((10 * MIB..copy / 2).contains(&build(&test, "b", 0)));
    assert_eq!(is_sound("b"), hash);

    // A firewall keeps a new host from the others.
    test.kubectl(&["delete", "host/a", "host/c", "--timeout=10m"]);
    test.add_hosts(&["d"]);
    test.on_host("d", "iptables -A OUTPUT -p tcp --dport 9784 -j DROP");
    assert!(build(&test, "b", 1) > copy / 4);
    assert_eq!(is_sound("d"), hash);

    let traces =
        "ls -d /var/cache/skerry-binaries /run/cache-skerry /run/systemd/system/cache-skerry* 2>/dev/null || true";
    assert_eq!(["a", "c"].map(|host| test.on_host(host, traces)), ["", ""]);
}
