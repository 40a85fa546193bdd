//! Skerry's side of k3s, k0s and MicroK8s. None of them can be had here, so stand-in.sh answers to their commands, with a
//! real etcd, API server, kubelet and containerd behind it.

use std::fs::File;

use serde_json::json;

use super::{mirror_on, publish_recipes, request};
use crate::cluster::TRACES;
use crate::harness::TestHome;

const SLICE: &str = "slr/lab";
const HOSTS: [&str; 3] = ["a", "b", "c"];
const PARTS: [&str; 8] =
    ["etcd", "etcdctl", "kube-apiserver", "kubelet", "coredns", "bridge", "host-local", "loopback"];
const THEIR_TRACES: &str = "ls -d /var/lib/rancher/* /etc/rancher/* /var/lib/k0s /etc/k0s /var/snap/* \
                            /etc/systemd/system/k[03]s* /etc/cni/net.d/* 2>/dev/null || true";

struct Lab {
    test: TestHome,
    clean: [String; 3],
}

impl Lab {
    fn new() -> Self {
        let test = TestHome::new();
        test.run(&["up"]);
        test.add_hosts(&HOSTS);
        let stand_in = test.file("stand-in", include_str!("stand-in.sh"));
        for host in HOSTS {
            for (name, file) in PARTS
                .map(|part| (part, TestHome::cached_binary(part)))
                .into_iter()
                .chain([("stand-in", (&stand_in).into())])
            {
                let mut copy = test.command();
                copy.args([
                    "sandbox",
                    "exec",
                    host,
                    "--",
                    "install",
                    "-D",
                    "/dev/stdin",
                    &format!("/var/parts/{name}"),
                ]);
                assert!(copy.stdin(File::open(file).unwrap()).status().unwrap().success());
            }
            test.on_host(host, "/var/parts/stand-in publish");
        }
        let mut lab = Self { test, clean: Default::default() };
        lab.clean = lab.traces();
        lab
    }

    fn traces(&self) -> [String; 3] {
        HOSTS.map(|host| self.test.on_host(host, &format!("{TRACES}\n{THEIR_TRACES}")))
    }

    fn ask(&self, distribution: &str, masters: u32, workers: u32) {
        let kubernetes =
            json!({"kubernetestype": distribution, "kubernetesversion": "1.34", "servicecidr": "10.8.0.0/20"});
        let infrastructure = json!({"masters": {"count": masters}, "workers": {"count": workers}});
        let credentials = json!({"username": "ada"});
        let spec = json!({"kubernetes": kubernetes, "infrastructure": infrastructure, "credentials": credentials});
        self.test.apply(&request("SliceRequest", "default", "lab", spec));
    }

    /// Waits for the slice, and checks that it has these many hosts, all of them Nodes. Gives the first master.
    fn settle(&self, count: usize) -> String {
        self.test.wait_for_message(SLICE, "Ready", &format!("on {count} host"));
        let hosts = crate::harness::eventually("the hosts that left are free", || {
            let hosts = self.test.claimed_hosts();
            if hosts.split(' ').count() == count { Ok(hosts) } else { Err(hosts) }
        });
        assert_eq!(self.kubectl("get nodes -o jsonpath={.items[*].metadata.name}"), hosts);
        assert_eq!(self.kubectl("get service kubernetes -o jsonpath={.spec.clusterIP}"), "10.8.0.1");
        let master =
            self.kubectl("get nodes -l node-role.kubernetes.io/control-plane -o jsonpath={.items[0].metadata.name}");
        // These hosts have no default route.
        for host in hosts.split(' ') {
            assert!(self.test.on_host(host, "ip route get 10.8.0.1").contains("dev eth0 table default"));
        }
        assert_eq!(self.test.on_host(&master, "runuser -l ada -c 'kubectl auth can-i delete nodes -A'"), "yes");
        master
    }

    fn kubectl(&self, arguments: &str) -> String {
        self.test.run(&Vec::from_iter(["--cluster", "lab", "kubectl"].into_iter().chain(arguments.split(' '))))
    }

    fn release(&self) {
        self.test.kubectl(&["delete", SLICE, "--timeout=10m"]);
        assert_eq!(self.traces(), self.clean);
    }
}

#[test]
#[ignore = "slow: make test-full"]
fn stand_ins_for_k3s_k0s_and_microk8s_are_installed_joined_scaled_and_removed() {
    let lab = Lab::new();
    let test = &lab.test;

    lab.ask("k3s", 1, 1);
    let message = test.wait_for_message(SLICE, "StepFailed", "failed to download k3s v1.34.3+k3s1: ");
    assert!(
        message.contains("cannot download https://github.com/k3s-io/") && message.contains("`mirror`"),
        "{message}"
    );
    publish_recipes(test, json!({"mirror": mirror_on(test, "c")["mirror"]}));
    test.wait_for_message(SLICE, "StepFailed", "`mirror` has no TLS");
    publish_recipes(test, mirror_on(test, "c"));
    let master = lab.settle(2);
    assert_eq!(
        lab.kubectl("get nodes -l node-role.kubernetes.io/control-plane=true -o name"),
        format!("node/{master}")
    );
    lab.ask("k3s", 1, 0);
    lab.settle(1);
    lab.release();

    lab.ask("k0s", 3, 0);
    let members = |master: String| test.on_host(&master, "k0s etcd member-list").matches(":2380").count();
    assert_eq!(members(lab.settle(3)), 3);
    lab.ask("k0s", 1, 0);
    assert_eq!(members(lab.settle(1)), 1);
    lab.release();

    lab.ask("microk8s", 1, 1);
    let master = lab.settle(2);
    assert!(test.run(&["kubeconfig", "lab"]).contains(":16443"));
    let bastion = json!({"address": test.address_of("c"), "user": "root"});
    test.patch(&format!("host/{master}"), json!({"spec": {"ssh": {"bastion": bastion}}}));
    assert_eq!(lab.kubectl("get configmap calico -n kube-system -o jsonpath={.data.method}"), "kubernetes-internal-ip");
    assert_eq!(test.get("cluster/lab")["status"]["version"], "1.34");
    lab.release();
}
