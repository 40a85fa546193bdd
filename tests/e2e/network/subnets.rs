//! A cluster on two subnets, between which a router forwards nothing but its nodes' own addresses.

use serde_json::json;

use super::policy;
use crate::harness::{TestHome, eventually, workload_cluster};

pub const ROUTER: &str = "192.0.2.1";
pub const NODES: [(&str, &str); 3] = [("a", "192.0.2.2"), ("b", "192.0.2.3"), ("far", "198.51.100.2")];

#[test]
fn pods_reach_each_other_across_a_router_as_far_as_their_policies_allow() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.add_hosts(&["a", "b", "far", "router"]);
    test.patch("host/router", json!({"spec": {"unschedulable": true}}));
    test.on_host(
        "router",
        "for subnet in 192.0.2 198.51.100; do ip address add $subnet.1/24 dev eth0; done; echo 1 >/proc/sys/net/ipv4/ip_forward
         for port in 8080 8081; do systemd-run -q busybox httpd -f -p $port; done",
    );
    for (node, address) in NODES {
        let (own, _) = address.rsplit_once('.').unwrap();
        let other = if own == "192.0.2" { "198.51.100" } else { "192.0.2" };
        test.on_host(node, &format!("ip address add {address}/24 dev eth0; ip route add {other}.0/24 via {own}.1"));
        test.patch(&format!("host/{node}"), json!({"spec": {"nodeAddress": address}}));
        test.wait_until_ready(&format!("host/{node}"));
    }
    test.apply(&workload_cluster("c", json!({"nodePools": [{"name": "main", "nodeCount": 2}]})));
    test.wait_until_ready("workloadcluster/c");

    let routes = test.on_host("a", "ip route show proto 211 | grep -o 'dev [^ ]*' | sort");
    assert_eq!(routes, "dev eth0\ndev skerry-vxlan");
    let pods = policy::Pods::start(&test, test.kubectl_of("c"));
    // The tunnel is made again, and carries packets of any size.
    test.on_host("far", "ip link delete skerry-vxlan");
    let (from, to) = (pods.address("x/a"), pods.address("x/c"));
    let ping =
        format!("{}; ip netns exec $pod busybox ping -c 1 -W 2 -s 4000 {to} >/dev/null; echo $?", policy::enter(from));
    eventually("large packets get through", || {
        Some(test.on_host("a", &format!("set +e; {ping}"))).filter(|it| it == "0").ok_or(())
    });

    pods.agree_with_the_specification();
    pods.are_never_open_before_their_policies_hold();

    test.kubectl(&["delete", "workloadcluster", "c", "--timeout=10m"]);
    test.wait_for_claims("");
    assert_eq!(test.on_host("a", "{ ip link; nft list tables; } | grep -c skerry || true"), "0");
}
