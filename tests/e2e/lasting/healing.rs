//! What breaks inside a cluster recovers by itself, or turns Ready false. The operator runs with its default settings here.

use std::time::Instant;

use serde_json::json;
use skerry_provision::image;

use super::database::Database;
use super::{CLUSTER, cluster, wait_for_text};
use crate::harness::{Kubectl, TestHome, eventually};

const ETCDCTL: &str = "export ETCDCTL_ENDPOINTS=https://127.0.0.1:2379 ETCDCTL_CACERT=/etc/skerry/etcd/ca.crt \
    ETCDCTL_CERT=/etc/skerry/etcd/member.crt ETCDCTL_KEY=/etc/skerry/etcd/member.key PATH=$PATH:/opt/skerry/bin";
const CTR: &str = "ctr --address /run/skerry/containerd.sock --namespace k8s.io";
/// Knows one name. Sandbox hosts have no DNS server, but they have Perl.
const RESOLVER: &str = r#"
use IO::Socket::INET;
$socket = IO::Socket::INET->new(LocalAddr => "127.0.0.1:53", Proto => "udp") or die;
while ($socket->recv($query, 512)) {
    ($id, $question) = $query =~ /^(..).{10}(.*?\0....)/s;
    $answer = $question eq "\7outside\7example\0\0\1\0\1" ? pack("n3NnC4", 0xc00c, 1, 1, 1, 4, 203, 0, 113, 80) : "";
    $socket->send($id . pack("n5", $answer ? 0x8180 : 0x8183, 1, $answer ? 1 : 0, 0, 0) . $question . $answer);
}
"#;

struct Lab {
    test: TestHome,
    kubectl: Kubectl,
    database: Database,
}

/// Prints how long a cluster takes to recover, which is for the manual and is not asserted.
fn timed(fault: &str, recovery: impl FnOnce()) {
    let began = Instant::now();
    recovery();
    eprintln!("{fault}: {} s", began.elapsed().as_secs());
}

impl Lab {
    /// It has no pools at first, and its host's only resolver is on its loopback.
    fn build() -> Self {
        let test = TestHome::new();
        test.run(&["up"]);
        test.add_hosts(&["a", "b"]);
        for host in ["a", "b"] {
            test.on_host(host, &format!("printf %s '{RESOLVER}' >/root/resolver; systemd-run perl /root/resolver"));
            test.on_host(host, "echo nameserver 127.0.0.1 >/etc/resolv.conf");
        }
        test.apply(&cluster(json!({"kubernetes": {}})));
        test.wait_until_ready(CLUSTER);
        let kubectl = test.kubectl_of("c");
        let database = Database::start(&test, &kubectl, "a");
        test.patch(
            CLUSTER,
            json!({"spec": {"controlPlane": {"schedulable": true}, "pools": [{"name": "main", "count": 1}]}}),
        );
        test.wait_for_message(CLUSTER, "Ready", "2 nodes");
        Self { test, kubectl, database }
    }

    /// As the cluster's DNS answers a node.
    fn resolve(&self, name: &str) -> Result<String, String> {
        let script = format!("busybox nslookup -type=a {name} 10.96.0.10 | sed -n '/^Name/,$s/^Address: *//p'");
        self.test.try_run(&["sandbox", "exec", "b", "--", "sh", "-c", &script])
    }

    fn wait_for_dns(&self) {
        wait_for_text("names resolve", "10.96.0.1", || self.resolve("kubernetes.default.svc.cluster.local"));
    }

    fn add_ons_come_back(&self) {
        let objects = "deployment/coredns configmap/coredns service/kube-dns storageclass/local \
                       clusterrolebinding/skerry:agent crd/powerprofiles.power.intel.com -n kube-system";
        let objects = Vec::from_iter(objects.split_whitespace());
        self.kubectl.run(&[&["delete"], &objects[..]].concat());
        timed("add-ons deleted", || {
            eventually("they are back", || self.kubectl.try_run(&[&["get"], &objects[..]].concat()));
            self.wait_for_dns();
        });
        self.kubectl.try_line("scale deployment/coredns -n kube-system --replicas=0").unwrap();
        timed("CoreDNS scaled to 0", || {
            drop(self.test.wait_for_message(CLUSTER, "AddonUnavailable", "no name resolves"))
        });
        self.kubectl.try_line("scale deployment/coredns -n kube-system --replicas=2").unwrap();
        self.test.wait_until_ready(CLUSTER);
    }

    fn a_flushed_firewall_comes_back(&self) {
        self.test.on_host("a", "nft flush ruleset");
        // Nothing beyond the nodes has a route back to a pod, so only what is masqueraded gets an answer.
        let listener = std::net::TcpListener::bind((self.test.on_subnet("a", 1), 0)).unwrap();
        let outside = listener.local_addr().unwrap();
        timed("nft flush ruleset", || {
            eventually("a pod gets out", || {
                self.kubectl.try_line(&format!("exec db-0 -- /skerry probe --timeout=2s connect {outside}"))
            });
            eventually("a pod reaches a Service", || {
                self.kubectl.try_line("exec db-0 -- /skerry probe --timeout=2s connect kubernetes.default:443")
            });
        });
    }

    fn a_deleted_node_comes_back_whole(&self) {
        let describe =
            || self.kubectl.try_line("get node a -o jsonpath={.metadata.labels}{.spec.podCIDR}{.spec.taints}");
        let before = describe().unwrap();
        self.kubectl.try_line("delete node a").unwrap();
        timed("kubectl delete node", || wait_for_text("it is as before", &before, describe));
        self.kubectl.try_line("delete pod db-0 --ignore-not-found").unwrap();
        assert_eq!(Database::running(&self.kubectl).folder, self.database.folder);
        self.test.wait_until_ready(CLUSTER);
    }

    fn collected_images_come_back(&self) {
        self.test.on_host("b", &format!("{CTR} images remove --sync $({CTR} images list --quiet)"));
        let on_b = json!({"spec": {"nodeName": "b"}});
        self.kubectl
            .try_line(&format!("run new --image={} --overrides={on_b} -- probe serve hello", image::SKERRY))
            .unwrap();
        timed("images removed", || {
            drop(self.kubectl.try_line("wait --for=condition=Ready pod/new --timeout=10m").unwrap())
        });
        assert!(self.test.on_host("b", &format!("{CTR} images list --quiet")).contains(&image::coredns("1.8.4")));
    }

    fn etcd_is_defragmented_and_says_when_it_is_full(&self) {
        let etcd = |script: &str| {
            self.test.on_host("a", &format!("{ETCDCTL}; head -c 1400000 /dev/zero | tr '\\0' x >/root/value; {script}"))
        };
        let mebibytes =
            || self.test.on_host("a", "stat -c %s /var/lib/skerry/etcd/1/member/snap/db").parse::<u64>().unwrap() >> 20;
        etcd("for _ in $(seq 800); do etcdctl put /filler </root/value >/dev/null; done");
        assert!(mebibytes() > 1024);
        // As the API server does every five minutes.
        etcd(
            r#"etcdctl compact $(etcdctl get /filler --keys-only -w json | grep -o '"revision":[0-9]*' | cut -d: -f2)"#,
        );
        timed("etcd half full", || {
            eventually("it shrinks", || Some(()).filter(|()| mebibytes() < 64).ok_or_else(mebibytes))
        });

        // It comes last. Under it, only large writes would be refused, and small ones would still find room.
        let quota = "echo ETCD_QUOTA_BACKEND_BYTES=67108864 >>/var/lib/skerry/etcd.env; systemctl restart skerry-etcd";
        etcd(&format!("for key in $(seq 50); do etcdctl put /filler/$key </root/value >/dev/null; done; {quota}"));
        timed("etcd full", || drop(self.test.wait_for_message(CLUSTER, "EtcdFull", "delete objects")));
        etcd("etcdctl del --prefix /filler");
        timed("etcd has room again", || {
            drop(eventually("it takes writes", || self.kubectl.try_line("create configmap room")))
        });
        self.test.wait_until_ready(CLUSTER);
    }

    fn watchers_follow_a_restore(&self) {
        let service = |name: &str| self.resolve(&format!("{name}.default.svc.cluster.local"));
        self.kubectl.try_line("create service clusterip before --tcp=80 --clusterip=10.96.0.80").unwrap();
        self.test.patch(CLUSTER, json!({"metadata": {"annotations": {"skerry.dev/snapshot": "now"}}}));
        eventually("it is taken", || self.test.get(CLUSTER)["status"]["snapshots"].get(1).cloned().ok_or(()));
        self.kubectl.try_line("delete service before").unwrap();
        let version = self
            .kubectl
            .try_line("create service clusterip after --tcp=80 --clusterip=10.96.0.81 -o jsonpath={..resourceVersion}");
        wait_for_text("it resolves", "10.96.0.81", || service("after"));

        self.test.patch(CLUSTER, json!({"metadata": {"annotations": {"skerry.dev/restore": "latest"}}}));
        wait_for_text("the snapshot's Service resolves", "10.96.0.80", || service("before"));
        wait_for_text("the later one does not", "", || service("after"));
        let watch =
            format!("get --raw /api/v1/services?watch=true&timeoutSeconds=5&resourceVersion={}", version.unwrap());
        assert!(self.kubectl.try_line(&watch).unwrap().contains(r#""code":410"#));
        assert_eq!(self.test.on_host("a", "find /var/lib/skerry/etcd -type f -perm /o+r"), "");
        self.test.wait_until_ready(CLUSTER);
    }

    fn the_control_plane_follows_its_host_to_another_address(&self) {
        let (database, moved) = (Database::running(&self.kubectl), self.test.on_subnet("a", 201));
        self.test.on_host("a", &format!("ip address flush dev eth0; ip address add {moved}/24 dev eth0"));
        self.test.wait_for_message(CLUSTER, "HostUnreachable", "set spec.address of its Host");
        self.test.patch("host/a", json!({"spec": {"address": moved}}));
        timed("spec.address edited", || self.test.wait_until_ready(CLUSTER));
        assert_eq!(self.test.get(CLUSTER)["status"]["endpoint"], json!(moved));
        let kubectl = self.test.kubectl_of("c");
        database.assert_untouched(&self.test, &kubectl);
        eventually("a pod on the worker reaches the API", || {
            kubectl.try_line("exec new -- /skerry probe --timeout=2s connect kubernetes.default:443")
        });
        assert!(
            self.test
                .on_host("a", &format!("{ETCDCTL}; etcdctl member list"))
                .contains(&format!("https://{moved}:2380"))
        );
    }
}

#[test]
#[ignore = "builds a cluster of its own"]
fn each_fault_inside_a_cluster_is_fixed_or_named() {
    let lab = Lab::build();
    wait_for_text("an outside name resolves", "203.0.113.80", || lab.resolve("outside.example"));
    lab.add_ons_come_back();
    lab.a_flushed_firewall_comes_back();
    lab.a_deleted_node_comes_back_whole();
    lab.collected_images_come_back();
    lab.watchers_follow_a_restore();
    lab.the_control_plane_follows_its_host_to_another_address();
    Lab { kubectl: lab.test.kubectl_of("c"), ..lab }.etcd_is_defragmented_and_says_when_it_is_full();
}
