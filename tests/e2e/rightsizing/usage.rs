//! What real kubelets measure and refuse, and workloads of the kinds that only get advice.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use serde_json::{Value, json};
use skerry_api::amounts::{Allocation, MIB};
use skerry_rightsize::cost::Prices;
use skerry_rightsize::prometheus::{self, Client, Connection, Query};
use skerry_rightsize::recommend::recommend;
use skerry_rightsize::{Bytes, Cores, Sample, Series, Settings};

use super::rig::{HOUR, Rig, now, recommendation};
use super::server::Prometheus;
use crate::harness::{Fleet, eventually, extended};

fn pod_spec(container: Value) -> Value {
    let base = json!({"name": "app", "image": skerry_provision::image::SKERRY, "args": ["probe", "load"]});
    json!({"containers": [extended(base, container)], "nodeSelector": {"kubernetes.io/hostname": Fleet::GENERAL}})
}

/// Charges 200 MiB of page cache to a container meanwhile, and again whenever the machine has reclaimed it.
fn with_page_cache(rig: &Rig, container_id: &str, meanwhile: impl FnOnce()) {
    let (test, file) = (&rig.fleet.test, "/var/lib/kubelet/cached");
    let fill = format!(
        "usage=$(find /sys/fs/cgroup -path '*{container_id}*' '(' -name memory.current -o -name memory.usage_in_bytes ')')
        [ $(cat $usage) -gt 200000000 ] ||
            sh -c \"echo 0 >${{usage%/*}}/cgroup.procs; dd if=/dev/zero of={file} bs=1M count=200 conv=fsync\""
    );
    thread::scope(|scope| {
        let (_until_dropped, end) = mpsc::channel::<()>();
        scope.spawn(move || {
            while end.recv_timeout(Duration::from_millis(500)) == Err(RecvTimeoutError::Timeout) {
                test.on_host(Fleet::GENERAL, &fill);
            }
        });
        meanwhile();
    });
    test.on_host(Fleet::GENERAL, &format!("rm {file}"));
}

#[test]
#[ignore = "waits for Prometheus to scrape real pods"]
fn sizes_come_from_what_prometheus_scraped_from_a_kubelet() {
    let rig = Rig::new("scraped");
    let limits = json!({"limits": {"cpu": "50m", "memory": "512Mi"}});
    let busy = json!({"args": ["probe", "load", "--memory=120", "--busy"], "resources": limits});
    rig.deploy("web", busy.clone());
    let template = json!({"spec": extended(pod_spec(busy), json!({"restartPolicy": "Never"}))});
    let metadata = json!({"name": "backup-29000520", "namespace": "scraped"});
    rig.apply(json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": template}}));
    let job = |name| {
        json!({
            "job_name": name, "scheme": "https", "metrics_path": "/metrics/cadvisor", "scrape_interval": "5s",
            "tls_config": {"insecure_skip_verify": true},
            "static_configs": [{"targets": [format!("{}:10250", rig.node_address())], "labels": {"cluster": "lab"}}],
        })
    };
    let authorization = json!({"authorization": {"credentials": rig.token("cluster-admin", true)}});
    let jobs = ["kubelet", "twice"].map(|name| extended(job(name), authorization.clone()));
    let server = Prometheus::scraping(&json!({"scrape_configs": jobs}).to_string());
    let url = format!("http://{}", server.address);

    // The rule counts only hours that have ended, so a later sample of something else ends this one.
    skerry_provision::tls::install_provider();
    let client = Client::new(Connection { url: url.clone(), ..Connection::default() }).unwrap();
    let runtime = tokio::runtime::Runtime::new().unwrap();
    eventually("the sizes are those of what the pods use", || {
        let query = Query { start: now() - HOUR, end: now() + 300, namespaces: vec!["scraped".into()], labels: vec![] };
        let mut history = runtime.block_on(prometheus::fetch(&client, &query, |_| {})).map_err(|it| it.to_string())?;
        let later = Sample { time: now() + 2 * HOUR, cpu: 0.0, memory: 0.0 };
        history.push(Series { samples: vec![later], ..Series::default() });
        let report = recommend(&history, Settings { min_hours: 1, ..Settings::default() }, Prices::DEFAULT);
        let is_right = |path: &str| {
            let found = report.containers.iter().find(|it| it.id.to_string() == path);
            found.and_then(|it| it.sizing()?.recommended.reserved()).is_some_and(|size| {
                (Cores(0.03)..Cores(0.1)).contains(&size.cpu)
                    && (Bytes(120 * MIB)..Bytes(250 * MIB)).contains(&size.memory)
            })
        };
        let paths = ["scraped/cronjob/backup/app", "scraped/deployment/web/app"];
        (report.containers.len() == 3 && paths.into_iter().all(is_right)).then_some(()).ok_or(json!(report).to_string())
    });

    let at = skerry_rightsize::timestamp(now() + 300).to_string();
    let flags =
        ["--prometheus", &url, "--at", &at, "--days", "1", "--kubeconfig", &rig.fleet.kubectl.kubeconfig, "-o", "json"];
    let report: Value = serde_json::from_str(&rig.fleet.test.run(&[&["recommend"], &flags[..]].concat())).unwrap();
    let web = report["containers"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["namespace"] == "scraped" && it["workload"] == "web");
    assert_eq!(web.unwrap()["present"]["limits"], json!({"cpu": 0.05, "memory": 512 << 20}));
    rig.kubectl("delete job/backup-29000520 --wait=false");
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn a_memory_limit_that_the_kubelet_refuses_for_page_cache_is_withdrawn_and_cpu_changes() {
    let rig = Rig::new("cached");
    let pinned =
        |cpu, memory| json!({"requests": {"cpu": cpu, "memory": memory}, "limits": {"cpu": cpu, "memory": memory}});
    rig.deploy("web", json!({"resources": pinned("200m", "512Mi")}));
    let pod = &rig.wait_for_sizes("web", 1, |size| size.limits.cpu == Some(200))[0];
    let name = format!("pod/{}", pod["metadata"]["name"].as_str().unwrap());
    let running = rig.wait_for(&name, "/status/containerStatuses/0/state", "running");
    let id =
        running["status"]["containerStatuses"][0]["containerID"].as_str().unwrap().trim_start_matches("containerd://");
    with_page_cache(&rig, id, || {
        eventually("the kubelet has measured the cache", || {
            let summary = rig.kubectl(&format!("get --raw /api/v1/nodes/{}/proxy/metrics/cadvisor", Fleet::GENERAL));
            let line = summary.lines().find(|it| it.starts_with("container_memory_usage_bytes") && it.contains(id));
            let bytes = line.and_then(|line| line.rsplit(' ').nth(1)?.parse::<f64>().ok());
            (bytes > Some(2e8)).then_some(()).ok_or(bytes)
        });

        // What an executor that knew only the working set would have sent.
        let patch = json!({"spec": {"containers": [{"name": "app", "resources": pinned("50m", "100Mi")}]}});
        rig.kubectl(&format!("patch {name} --subresource=resize --field-manager=skerry-executor -p {patch}"));
        let stuck = rig.wait_for(&name, "/status/conditions", "below current usage");
        assert_eq!(stuck["status"]["containerStatuses"][0]["resources"]["limits"]["cpu"], "200m");

        rig.scaler("cached", "all", json!({}));
        rig.install(json!({"enableExecution": true}));
        rig.import(&rig.token("cluster-admin", true), &["web"], |_| 0.02);
        rig.wait_for_sizes("web", 1, |size: Allocation| {
            size.limits.cpu < Some(100) && size.limits.memory == Some(512 * MIB)
        });
        rig.wait_for(&recommendation("web"), "/status/execution/message", "counts the page cache of app");
    });
    rig.wait_for_sizes("web", 1, |size| size.limits.memory < Some(200 * MIB));
}

#[test]
#[ignore = "waits minutes for real pods' usage"]
fn rollouts_cron_jobs_and_operators_pods_get_recommendations() {
    let rig = Rig::new("kinds");
    // The garbage collector leaves alone what is owned by a kind that it does not know.
    let owned = |name: &str, api_version: &str, kind: &str, owner: &str| {
        let owner = json!({"apiVersion": api_version, "kind": kind, "name": owner, "uid": format!("uid-{owner}"), "controller": true});
        json!({"name": name, "namespace": "kinds", "ownerReferences": [owner], "labels": {"rollouts-pod-template-hash": "5d4f"}})
    };
    let (labels, spec) = (json!({"app": "canary", "rollouts-pod-template-hash": "5d4f"}), pod_spec(json!({})));
    rig.apply(json!({
        "apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": owned("canary-5d4f", "argoproj.io/v1alpha1", "Rollout", "canary"),
        "spec": {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": spec}},
    }));
    rig.apply(json!({"apiVersion": "v1", "kind": "Pod", "metadata": owned("pg-1", "db.example/v1", "Database", "pg"), "spec": spec}));
    let job = json!({"spec": {"template": {"spec": extended(spec, json!({"restartPolicy": "Never"}))}}});
    rig.apply(json!({
        "apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "backup", "namespace": "kinds"},
        "spec": {"schedule": "@yearly", "jobTemplate": job},
    }));
    rig.install(json!({}));
    rig.wait_for("alamedarecommendation/database-pg", "/status/containers/0/reason", "from the Database pg");

    let hourly = |hours: &dyn Fn(&u32) -> bool| {
        Vec::from_iter(
            (1..=192).filter(hours).map(|ago| json!({"time": now() - ago * HOUR, "cpu": 1, "memory": 800 << 20})),
        )
    };
    let containers = json!([
        {"path": "kinds/rollout/canary/app", "samples": hourly(&|_| true)},
        {"path": "kinds/cronjob/backup/app", "samples": hourly(&|ago| ago % 24 == 5)},
    ]);
    let import = json!({"source": "a test", "containers": containers}).to_string();
    assert_eq!(rig.call(&rig.token("cluster-admin", true), "/api/v1/history", Some(&import)).0, 200);
    let patch = |name: &str| {
        let advised = rig.wait_for(&format!("alamedarecommendation/{name}"), "/status/templatePatch", "requests");
        advised["status"]["templatePatch"].as_str().unwrap().to_owned()
    };
    rig.kubectl(&format!("patch cronjob/backup -p {}", patch("cronjob-backup")));
    rig.wait_for(
        "alamedarecommendation/cronjob-backup",
        "/status/containers/0/template",
        r#""cpu":"1050m","memory":"840Mi""#,
    );
    // A Rollout's template is where its ReplicaSet's is.
    rig.kubectl(&format!("patch replicaset/canary-5d4f --type=json -p {}", patch("rollout-canary")));
    rig.wait_for("alamedarecommendation/rollout-canary", "/status/containers/0/template", "memory");
    rig.kubectl("delete replicaset/canary-5d4f pod/pg-1 cronjob/backup --wait=false");
}
