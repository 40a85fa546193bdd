//! Where history comes from, where it is kept, and what happens when its source goes away.

use serde_json::{Value, json};
use skerry_api::amounts::{Allocation, MIB};
use skerry_rightsize::Sample;

use super::rig::{HOUR, Rig, SERVICE, env, now, recommendation};
use super::server::{Metrics, Prometheus};
use crate::harness::{Fleet, eventually};

const OPTIMIZER_PODS: &str = "pods -n federatorai -l app.kubernetes.io/name=skerry-optimizer";
const READY: &str = "/status/conditions/0";

fn requests(mebibytes: u64) -> impl Fn(Allocation) -> bool {
    move |size| size.requests.memory == Some(mebibytes * MIB)
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn history_from_kubelets_and_a_file_outlives_pods_the_optimizer_and_the_service() {
    let rig = Rig::new("keep");
    rig.deploy("web", json!({"args": ["probe", "load", "--memory=64"]}));
    let rows = (1..=48).map(|ago| format!("keep/deployment/web/app,{},0.5,700Mi\r\n", now() - ago * HOUR));
    let file = rig
        .fleet
        .test
        .file("usage.csv", format!("\u{feff}workload,timestamp,cpu,memory\r\n{}", rows.collect::<String>()));
    rig.kubectl(&format!("create configmap usage -n federatorai --from-file={file}"));
    let storages = json!([{"usage": "data", "type": "pvc", "size": "1Gi"}]);
    let preloader = json!({"env": [{"name": "SKERRY_PRELOAD_CONFIGMAP", "value": "usage"}]});
    rig.install(json!({"storages": storages, "enablePreloader": true, "federatoraiAgentPreloader": preloader}));
    let preloaded = rig.wait_for(&recommendation("web"), "/spec", r#""memory":"735Mi""#);
    assert_eq!(preloaded["metadata"]["ownerReferences"][0]["uid"], rig.get("deployment/web")["metadata"]["uid"]);
    rig.wait_for(&recommendation("web"), "/status/containers/0/preloadedFrom", "ConfigMap usage, usage.csv");

    let token = rig.token("view", false);
    let measured = || {
        let (_, history) = rig.call(&token, "/api/v1/namespaces/keep/recommendations/deployment-web/history", None);
        let history: Value = serde_json::from_str(&history).unwrap();
        let is_real =
            |it: &&Value| it["cpu"].is_number() && (64e6..120e6).contains(&it["memory"].as_f64().unwrap_or(0.0));
        let samples = history["containers"][0]["samples"].as_array().cloned().unwrap_or_default();
        samples.iter().find(is_real).map(|sample| sample["time"].clone()).ok_or(history.to_string())
    };
    let first = eventually("the kubelet's readings are stored", measured);

    // From here on nothing could bring either kind of sample back.
    rig.install(json!({"storages": storages}));
    rig.deploy("web", json!({"args": ["probe", "load"]}));
    rig.kubectl("rollout status deployment/web");
    rig.kubectl(&format!("delete {OPTIMIZER_PODS}"));
    rig.kubectl(&format!("delete {SERVICE}"));
    rig.install(json!({"storages": storages}));
    assert_eq!(eventually("the optimizer answers", measured), first);
    rig.wait_for(&recommendation("web"), "/spec", r#""memory":"735Mi""#);

    let volume = rig.get("pvc/skerry-optimizer-data -n federatorai")["spec"]["volumeName"].as_str().unwrap().to_owned();
    let node = rig.get(OPTIMIZER_PODS)["items"][0]["spec"]["nodeName"].as_str().unwrap().to_owned();
    let folders = || rig.fleet.test.on_host(&node, "ls /var/lib/skerry/volumes");
    assert!(folders().contains(&volume));
    let as_agent = format!("delete pv/{volume} --wait=false --as=skerry:agent:{node} --as-group=skerry:agents");
    assert!(rig.try_kubectl(&as_agent).unwrap_err().contains("only a released volume"));
    rig.kubectl(&format!("delete {SERVICE}"));
    rig.kubectl("delete -n federatorai pvc/skerry-optimizer-data configmap/usage");
    rig.kubectl(&format!("wait --for=delete pv/{volume} --timeout=120s"));
    assert!(!folders().contains(&volume));
}

/// Turns pods away from a kubelet, and leaves it to the API server and to other tests.
struct Firewall(&'static Fleet);

impl Firewall {
    fn set(fleet: &Fleet, action: &str) {
        let api_server = fleet.test.address_of(Fleet::CONTROL_PLANE);
        fleet.test.on_host(
            Fleet::GENERAL,
            &format!("iptables -w {action} INPUT -p tcp --dport 10250 ! -s {api_server} -j REJECT"),
        );
    }

    fn raise(fleet: &'static Fleet) -> Self {
        Self::set(fleet, "-I");
        Self(fleet)
    }
}

impl Drop for Firewall {
    fn drop(&mut self) {
        Self::set(self.0, "-D");
    }
}

/// With the workload stale, lowers its bounds, and checks that the executor has seen that and held back.
fn assert_nothing_shrinks(rig: &Rig, why: &str, present: u64) {
    let stale = rig.wait_for(&recommendation("web"), READY, why);
    assert_eq!(
        (&stale["status"]["stale"], &stale["status"]["conditions"][0]["reason"]),
        (&json!(true), &json!("Stale"))
    );
    rig.scaler(rig.namespace, "all", json!({"bounds": {"max": {"memory": "90Mi"}}}));
    rig.wait_for(&recommendation("web"), "/spec", r#""memory":"90Mi""#);
    rig.wait_for(&recommendation("web"), "/status/execution/message", "stale, so nothing shrinks");
    assert_eq!(rig.pods("web")[0]["spec"]["containers"][0]["resources"]["requests"]["memory"], format!("{present}Mi"));
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn nothing_shrinks_while_a_kubelet_or_prometheus_is_away() {
    let rig = Rig::new("stale");
    rig.deploy("web", json!({"resources": {"requests": {"cpu": "10m", "memory": "512Mi"}}}));
    let pod = rig.wait_for_sizes("web", 1, requests(512))[0]["metadata"]["name"].clone();
    // Two days of it, which run on for as long as the test could.
    let start = now() / 300 * 300 - 48 * HOUR;
    let samples = Vec::from_iter((0..49 * 12).map(|step| Sample { time: start + step * 300, cpu: 0.01, memory: 2e8 }));
    let mut metrics = Metrics::default();
    metrics.scrape(&format!(r#"namespace="stale",pod={pod},container="app""#), &samples, 60, usize::MAX);
    let prometheus = Prometheus::start_on(rig.own_address(), &metrics, "");

    let url = format!("http://{}", prometheus.address);
    rig.scaler("stale", "all", json!({}));
    rig.install(
        json!({"enableExecution": true, "enablePreloader": true, "env": env(&[("SKERRY_PROMETHEUS_URL", &url)])}),
    );
    rig.wait_for_sizes("web", 1, requests(201));
    drop(prometheus);
    assert_nothing_shrinks(&rig, &format!("Prometheus at {url} is unreachable"), 201);

    rig.scaler("stale", "all", json!({}));
    let firewall = Firewall::raise(rig.fleet);
    rig.install(json!({"enableExecution": true}));
    rig.import(&rig.token("cluster-admin", true), &["web"], |_| 0.01);
    assert_nothing_shrinks(&rig, &format!("cannot read the kubelet of {}", Fleet::GENERAL), 201);
    drop(firewall);
    rig.wait_for_sizes("web", 1, requests(90));
}
