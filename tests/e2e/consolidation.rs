//! Workers that sleep and wake with the demand, through the sandbox's BMC.

use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, from_value, json};
use skerry_api::federatorai::install::MANAGED_BY;
use skerry_api::skerry::{Host, Phase};
use skerry_consolidate::{Demand, History};

use crate::harness::{Kubectl, TestHome, enter_private_network, eventually, extended, shell, workload_cluster};

const WORKERS: [&str; 3] = ["w1", "w2", "w3"];
const CLUSTER: &str = "workloadcluster/lab";
const DAY: u32 = 24 * 3600;

/// A cluster whose one pool has three workers, which are all awake.
struct Lab {
    bmc: Child,
    kubectl: Kubectl,
    /// More than half of a worker's, so that no two such pods share one.
    large_millis: u64,
    test: TestHome,
}

impl Drop for Lab {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("{:?}", self.test.try_run(&["status"]));
            eprintln!("{}", self.kubectl.try_line("get nodeplans -o yaml").unwrap_or_default());
            eprintln!("{}", self.kubectl.try_line("get nodes,pods -A -o wide").unwrap_or_default());
            eprintln!(
                "{}",
                self.kubectl.try_line("logs -n skerry-system deploy/skerry-operator --tail=30").unwrap_or_default()
            );
        }
        let _ = (self.bmc.kill(), self.bmc.wait());
    }
}

impl Lab {
    fn new() -> Self {
        enter_private_network();
        let mut test = TestHome::new();
        test.set_env("SKERRY_CHECK_INTERVAL", "20s");
        test.run(&["up"]);
        test.add_hosts(&[&["cp"], &WORKERS[..]].concat());
        let bmc = test.command().args(["sandbox", "bmc"]).stderr(Stdio::null()).spawn().unwrap();
        test.apply(&Self::request(3));
        test.wait_until_ready(CLUSTER);
        let kubectl = test.kubectl_of("lab");
        let large_millis = test.get("host/w1")["status"]["facts"]["cpus"].as_u64().unwrap() * 550;
        Self { bmc, kubectl, large_millis, test }
    }

    fn request(min: u32) -> Value {
        let pool = json!({"name": "main", "nodeCount": 3, "autoscale": {"min": min, "max": 3, "sleepAfter": "10s"}});
        workload_cluster("lab", json!({"nodePools": [pool], "repair": {"after": "30s"}}))
    }

    fn host(&self, name: &str) -> Host {
        from_value(self.test.get(&format!("host/{name}"))).unwrap()
    }

    fn create(&self, object: Value) {
        self.kubectl.run(&["apply", "-f", &self.test.file("object.json", object)]);
    }

    fn deploy(&self, name: &str, replicas: u32, cpu_millis: u64, annotations: Value, changes: Value) {
        let resources = json!({"requests": {"cpu": format!("{cpu_millis}m"), "memory": "16Mi"}});
        let container = json!({"name": "a", "image": "localhost/skerry:0.1.0", "args": ["probe", "serve", "hi"], "resources": resources});
        let pod = extended(json!({"containers": [container], "terminationGracePeriodSeconds": 1}), changes);
        let template = json!({"metadata": {"labels": {"app": name}, "annotations": annotations}, "spec": pod});
        let spec = json!({"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template});
        self.create(json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": name}, "spec": spec}));
    }

    fn load(&self, replicas: u32) {
        self.deploy("load", replicas, self.large_millis, json!({}), json!({}));
    }

    fn wait_until_running(&self, name: &str) {
        self.kubectl.run(&["rollout", "status", "--timeout=5m", &format!("deploy/{name}")]);
    }

    fn switched_off(&self) -> Vec<String> {
        self.test.sandbox().hosts().unwrap().into_iter().filter(|host| !host.running).map(|host| host.name).collect()
    }

    #[track_caller]
    fn wait_until_asleep(&self, count: usize) -> Vec<String> {
        let off = eventually(&format!("{count} hosts are off"), || {
            let off = self.switched_off();
            if off.len() == count { Ok(off) } else { Err(off) }
        });
        off.iter().for_each(|name| drop(self.test.wait_for(&format!("host/{name}"), "Asleep")));
        off
    }

    /// Waits until the autoscaler keeps a node for a reason with this text in it.
    #[track_caller]
    fn wait_until_kept(&self, node: &str, text: &str) {
        eventually(&format!("{node} is kept for {text}"), || {
            let nodes = self.test.get(&self.kubectl.object("nodeplan/cluster"))["status"]["nodes"].take();
            let need = nodes.as_array().into_iter().flatten().find(|need| need["name"] == node);
            need.filter(|it| it["needed"] == true && it["reason"].to_string().contains(text))
                .map(drop)
                .ok_or(nodes.to_string())
        });
    }

    /// The present pods that the scheduler has at some time found no node for.
    fn once_pending(&self) -> Vec<String> {
        let refused = self.kubectl.try_line("get events --field-selector reason=FailedScheduling -o name").unwrap();
        let pods = self.kubectl.run(&["get", "pods", "-o", "jsonpath={.items[*].metadata.name}"]);
        pods.split(' ').filter(|pod| refused.contains(pod)).map(Into::into).collect()
    }
}

/// Four days on which one large pod ran, and three for the five minutes from `peak` on.
fn daily_cycle(lab: &Lab, peak: Timestamp) -> String {
    let (mut history, peak) = (History::default(), peak.as_second() as u32);
    let mut record = |time, pods: u64| {
        history.record(time, Demand { cpu_millis: pods * lab.large_millis + 200, memory_bytes: 256 << 20 }, pods as u32)
    };
    record(peak - 5 * DAY + 300, 1);
    for start in (1..=4).rev().map(|days| peak - days * DAY) {
        record(start, 3);
        record(start + 300, 1);
    }
    history.to_json()
}

#[test]
#[ignore = "follows a daily cycle in real time"]
fn workers_sleep_in_the_trough_are_ready_before_the_peak_and_wake_at_once_for_a_pending_pod() {
    let lab = Lab::new();
    let Lab { test, kubectl, .. } = &lab;
    lab.deploy("web", 6, 10, json!({}), json!({}));
    lab.load(1);
    ["web", "load"].iter().for_each(|name| lab.wait_until_running(name));
    test.apply(&Lab::request(1));
    let asleep = lab.wait_until_asleep(2);
    lab.wait_until_running("web");
    test.wait_for_message(CLUSTER, "Ready", "on 4 nodes (2 asleep)");
    let pools = test.run(&["status", "--cluster", "lab"]);
    assert!(pools.contains("hosts on") && pools.contains("demand"), "{pools}");
    let pages = format!("http://{}/clusters/skerry-system/lab/sleep", test.management().dashboard().unwrap());
    assert!(shell(&format!("curl -fsS --noproxy '*' {pages}")).contains("Hosts on against demand"));
    assert!(test.run(&["doctor", "--host", &asleep[0]]).contains("asleep"));
    let status = test.run(&["status"]);
    assert!(status.contains("asleep") && status.contains("host-hours") && !status.contains("Not ready"), "{status}");
    assert!(!status.contains("Wh"), "{status}");

    // Nothing has foreseen this.
    let began = Instant::now();
    lab.load(2);
    eventually("a host is switched on", || if lab.switched_off().len() < 2 { Ok(()) } else { Err(()) });
    eprintln!("A pending pod had a host switched on after {:.1?}", began.elapsed());
    lab.wait_until_running("load");
    eprintln!("It ran after {:.1?}", began.elapsed());
    assert_eq!(lab.switched_off().len(), 1);
    assert!(asleep.iter().any(|name| !lab.host(name).sleep_record().wake_seconds.is_empty()));
    lab.load(3);
    lab.wait_until_running("load");
    assert_eq!(lab.once_pending().len(), 2);

    // The peak begins with a five-minute bucket. A node that has never slept is given 330 s to wake, and the trough
    // must last long enough before that.
    let peak = Timestamp::from_second((Timestamp::now().as_second() + 480 + 299) / 300 * 300).unwrap();
    lab.load(1);
    eventually("one large pod is left", || {
        let pods = kubectl.run(&["get", "pods", "-l", "app=load", "-o", "name"]);
        if pods.lines().count() == 1 { Ok(()) } else { Err(pods) }
    });
    let history = test.file("history.json", json!({"data": {"history": daily_cycle(&lab, peak)}}));
    kubectl.run(&[
        "patch",
        "-n",
        "skerry-system",
        "configmap/skerry-demand-main",
        "--type=merge",
        "--patch-file",
        &history,
    ]);
    for name in lab.wait_until_asleep(2) {
        let until = eventually("it has a time to wake", || lab.host(&name).sleep().and_then(|it| it.until).ok_or(()));
        assert!(until < peak && until > peak - SignedDuration::from_mins(10), "{until} for {peak}");
    }
    let is_ready = |name: &&str| lab.host(name).phase() == Phase::Active;
    let far = peak.duration_since(Timestamp::now()) - SignedDuration::from_mins(6);
    std::thread::sleep(far.try_into().unwrap_or_default());
    eventually("the workers are back", || if WORKERS.iter().all(is_ready) { Ok(()) } else { Err(()) });
    let pending_before = lab.once_pending();
    let early = peak.duration_since(Timestamp::now());
    eprintln!("The workers were Ready {early:#} before the peak");
    assert!(early.is_positive());
    std::thread::sleep(early.unsigned_abs());
    assert_eq!(lab.switched_off(), [""; 0]);
    lab.load(3);
    lab.wait_until_running("load");
    assert_eq!(lab.once_pending(), pending_before);

    // Repair has been on all along.
    assert_eq!(test.claimed_hosts(), "cp w1 w2 w3");
    assert!(WORKERS.iter().all(|name| lab.host(name).membership().power_cycled.is_none()));
}

#[test]
#[ignore = "builds a cluster, and waits for what must not happen"]
fn a_volume_a_budget_an_opt_out_stale_forecasts_and_a_cut_link_each_keep_nodes_on() {
    let lab = Lab::new();
    let Lab { test, kubectl, .. } = &lab;
    // They could move, but start where they are told.
    let near = |node: &str| {
        let term = json!({"matchExpressions": [{"key": "kubernetes.io/hostname", "operator": "In", "values": [node]}]});
        json!({"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 100, "preference": term}]}}})
    };
    let claim = json!({"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Mi"}}});
    lab.create(
        json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": "data"}, "spec": claim}),
    );
    let volumes = json!({"volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]});
    lab.deploy("db", 1, 10, json!({}), extended(near("w1"), volumes));
    lab.deploy("guarded", 1, 10, json!({}), near("w2"));
    lab.deploy("settled", 1, 10, json!({"karpenter.sh/do-not-disrupt": "true"}), near("w3"));
    kubectl.run(&["create", "pdb", "guarded", "--selector=app=guarded", "--min-available=1"]);
    ["db", "guarded", "settled"].iter().for_each(|name| lab.wait_until_running(name));
    kubectl.run(&["delete", "deploy/db"]);
    test.apply(&Lab::request(0));
    lab.wait_until_kept("w1", "local PersistentVolume");
    lab.wait_until_kept("w2", "PodDisruptionBudget");
    lab.wait_until_kept("w3", "do-not-disrupt");
    let stays_on = |count: usize| {
        std::thread::sleep(Duration::from_secs(45));
        assert_eq!(lab.switched_off().len(), count);
    };
    stays_on(0);

    assert_eq!(kubectl.run(&["get", "pods", "-A", "-l", "k8s-app=kube-dns", "-o", "jsonpath={..nodeName}"]), "cp");

    let uid = test.get(&kubectl.object("deploy/guarded"))["metadata"]["uid"].take();
    let owner = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "guarded", "uid": uid});
    let recommendation = json!({
        "apiVersion": "autoscaling.containers.ai/v1alpha1", "kind": "AlamedaRecommendation",
        "metadata": {"name": "deployment-guarded", "labels": {MANAGED_BY.0: MANAGED_BY.1}, "ownerReferences": [owner]},
        "spec": {"containers": []},
    });
    lab.create(recommendation);
    let stale = json!({"status": {"mode": "Resize", "stale": true}}).to_string();
    kubectl.run(&[
        "patch",
        "alamedarecommendation/deployment-guarded",
        "--subresource=status",
        "--type=merge",
        "-p",
        &stale,
    ]);
    test.wait_for(&kubectl.object("nodeplan/cluster"), "StaleForecasts");
    kubectl.run(&["delete", "pdb/guarded"]);
    stays_on(0);

    // The node becomes unneeded only after the link is cut.
    kubectl.run(&["delete", "alamedarecommendation/deployment-guarded"]);
    let cut = format!("ip daddr {} tcp dport 6443 reject with tcp reset", test.address_of("cp"));
    shell(&format!("nft 'table ip cut {{ chain c {{ type filter hook output priority 0; {cut}; }}; }}'"));
    test.wait_for(CLUSTER, "ClusterUnreachable");
    stays_on(0);
    shell("nft delete table ip cut");
    assert_eq!(lab.wait_until_asleep(1), ["w2"]);
    kubectl.run(&["delete", "deploy/settled"]);
    assert_eq!(lab.wait_until_asleep(2), ["w2", "w3"]);

    // The one that would be woken first has lost its BMC.
    let dead = json!({"spec": {"power": {"redfish": {"url": "http://127.0.0.1:9/redfish/v1/Systems/w2"}}}});
    test.patch("host/w2", dead);
    lab.load(2);
    lab.wait_until_running("load");
    test.wait_for_message("host/w2", "WakeFailed", "cannot be woken");
    test.wait_for_message(CLUSTER, "WakeFailed", "w2: ");
    assert_eq!(lab.switched_off(), ["w2"]);
}
