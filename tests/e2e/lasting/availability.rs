//! Three control-plane hosts and a worker, through each way of losing them.

use std::net::Ipv4Addr;
use std::time::Duration;

use serde_json::json;

use super::{CLUSTER, call, cluster, cut_off, watchful, web};
use crate::cluster::TRACES;
use crate::harness::{Kubectl, TestHome, eventually};

const NODES: [&str; 4] = ["a", "b", "c", "w"];
/// Four rounds of checks, where repair is asked for after a second.
const REPAIR_OVERDUE: Duration = Duration::from_secs(26);

struct Lab {
    test: TestHome,
    admin: Kubectl,
    balanced: Ipv4Addr,
}

impl Lab {
    fn build() -> Self {
        let test = watchful();
        test.run(&["up"]);
        test.add_hosts(&NODES);
        let (endpoint, balanced) = (test.on_subnet("a", 200), test.on_subnet("a", 210));
        test.apply(&cluster(json!({
            "kubernetes": {},
            "controlPlane": {"count": 3, "schedulable": true, "endpoint": endpoint},
            "pools": [{"name": "main", "count": 1}],
            "network": {"loadBalancerPools": [format!("{balanced}/31")]},
        })));
        test.wait_until_ready(CLUSTER);
        assert_eq!(test.get(CLUSTER)["status"]["endpoint"], json!(endpoint));
        test.run(&["--cluster", "c", "apply", "--wait", "-f", &test.file("web.json", web("LoadBalancer"))]);
        let lab = Self { admin: test.kubectl_of("c"), test, balanced };
        lab.wait_until_serving();
        assert_eq!(lab.kubectl("get service web -o jsonpath={..ingress[0].ip}"), balanced.to_string());
        eventually("two nodes serve DNS", || {
            let nodes = lab.kubectl("get pods -n kube-system -l k8s-app=kube-dns -o jsonpath={..nodeName}");
            if nodes.split_once(' ').is_some_and(|(one, other)| one != other) { Ok(()) } else { Err(nodes) }
        });
        lab
    }

    /// Through the endpoint. It tries until that works.
    fn kubectl(&self, arguments: &str) -> String {
        eventually(arguments, || self.admin.try_line(&format!("--request-timeout=5s {arguments}")))
    }

    fn wait_until_serving(&self) {
        eventually("the LoadBalancer Service answers", || call(self.balanced, 80, Duration::from_secs(2)));
    }

    /// The kubelet has renewed its lease twice, so it reaches an API server that can write.
    fn wait_for_heartbeats(&self, node: &str) {
        let renewed = || self.kubectl(&format!("get lease {node} -n kube-node-lease -o jsonpath={{.spec.renewTime}}"));
        let mut seen = vec![renewed()];
        eventually("its kubelet reports", || {
            seen.push(renewed());
            seen.dedup();
            if seen.len() > 2 { Ok(()) } else { Err(node) }
        });
    }

    fn holds(&self, host: &str, address: Ipv4Addr) -> bool {
        self.test.on_host(host, "ip -br -4 address").contains(&format!(" {address}/32"))
    }

    /// The names of etcd's voting members, once each is healthy.
    fn members(&self) -> Vec<String> {
        let etcdctl = "cd /etc/skerry/etcd; /opt/skerry/bin/etcdctl --endpoints https://127.0.0.1:2379 --cacert ca.crt --cert member.crt --key member.key";
        let listed = self.test.on_host("a", &format!("{etcdctl} member list"));
        assert!(listed.lines().all(|line| line.contains(", started, ") && line.ends_with("false")), "{listed}");
        let mut names = Vec::from_iter(listed.lines().map(|line| line.split(", ").nth(2).unwrap().to_owned()));
        names.iter().for_each(|name| drop(self.test.on_host(name, &format!("{etcdctl} endpoint health"))));
        names.sort();
        names
    }

    fn wait_until_whole(&self, hosts: &[&str]) {
        hosts.iter().for_each(|host| self.test.wait_until_ready(&format!("host/{host}")));
        self.test.wait_until_ready(CLUSTER);
    }

    fn each_node_may_lose_power(&self) {
        let (endpoint, mut moved) = (self.test.on_subnet("a", 200), [false; 2]);
        let mut left = NODES.to_vec();
        // The holders go first, so that each address has to move.
        while let Some(&host) =
            left.iter().min_by_key(|host| [self.balanced, endpoint].map(|address| !self.holds(host, address)))
        {
            left.retain(|other| *other != host);
            moved = [moved[0] || self.holds(host, self.balanced), moved[1] || self.holds(host, endpoint)];
            self.test.run(&["sandbox", "stop", host]);
            self.wait_for_heartbeats(if host == "w" { "a" } else { "w" });
            self.wait_until_serving();
            self.test.run(&["sandbox", "start", host]);
            self.wait_for_heartbeats(host);
            self.wait_until_whole(&[host]);
        }
        assert_eq!(moved, [true; 2]);
    }

    fn a_site_that_is_cut_off_loses_nothing(&self) {
        let test = &self.test;
        cut_off(test, &NODES);
        test.wait_for("host/a", "Unreachable");
        // Nothing is to happen, so there is no condition to wait for.
        std::thread::sleep(REPAIR_OVERDUE);
        assert_eq!(test.claimed_hosts(), "a b c w");
        assert!(!test.kubectl(&["get", "hosts", "-o", "jsonpath={..annotations}"]).contains("skerry.dev/re"));
        NODES.iter().for_each(|host| drop(test.on_host(host, "nft delete table ip cut")));
        self.wait_until_whole(&NODES);
    }

    fn a_dead_master_is_replaced_and_cleaned_when_it_returns(&self, clean: &str) {
        let test = &self.test;
        test.run(&["sandbox", "stop", "b"]);
        test.wait_for("host/b", "Quarantined");
        test.wait_until_ready(CLUSTER);
        assert_eq!(self.members(), ["a", "c", "spare"]);
        test.run(&["sandbox", "start", "b"]);
        test.wait_for_claims("a c spare w");
        assert_eq!(test.on_host("b", TRACES), clean);
        let nodes = || self.kubectl("get nodes -o jsonpath={.items..metadata.name}");
        eventually("its Node is gone", || Some(()).filter(|()| nodes() == "a c spare w").ok_or_else(nodes));
    }

    fn a_snapshot_brings_back_lost_quorum(&self) {
        let (test, annotate) = (&self.test, |key: &str, value| {
            self.test.patch(CLUSTER, json!({"metadata": {"annotations": {key: value}}}))
        });
        self.kubectl("create secret generic before --from-literal=word=kept");
        annotate("skerry.dev/snapshot", "now");
        eventually("it is taken", || test.get(CLUSTER)["status"]["snapshots"].get(1).cloned().ok_or(()));
        self.kubectl("create secret generic after");
        test.run(&["sandbox", "stop", "c", "spare"]);
        test.wait_for_message(CLUSTER, "HostUnreachable", "skerry.dev/restore=latest");

        annotate("skerry.dev/restore", "latest");
        assert_eq!(self.kubectl("get secrets -o jsonpath={..name}={..word}"), "before=a2VwdA==");
        self.wait_for_heartbeats("w");
        test.run(&["sandbox", "start", "c", "spare"]);
        self.wait_until_whole(&["c", "spare"]);
        assert_eq!(self.members(), ["a", "c", "spare"]);
    }

    fn all_comes_back_from_a_reboot_without_the_operator(&self) {
        self.test.run(&["down"]);
        self.test.run(&["sandbox", "start", "a", "c", "spare", "w"]);
        self.wait_for_heartbeats("w");
        self.wait_until_serving();
        assert!(!self.test.management().is_running());
    }
}

#[test]
#[ignore = "builds a cluster of its own"]
fn a_cluster_serves_while_any_node_is_down_and_a_spare_replaces_a_dead_master() {
    let lab = Lab::build();
    lab.each_node_may_lose_power();
    lab.test.add_hosts(&["spare"]);
    let clean = lab
        .test
        .on_host("spare", TRACES)
        .replace(&lab.test.address_of("spare").to_string(), &lab.test.address_of("b").to_string());
    lab.test.patch(CLUSTER, json!({"spec": {"repair": {"after": "1s"}}}));
    lab.a_site_that_is_cut_off_loses_nothing();
    lab.a_dead_master_is_replaced_and_cleaned_when_it_returns(&clean);
    lab.a_snapshot_brings_back_lost_quorum();
    lab.all_comes_back_from_a_reboot_without_the_operator();
}
