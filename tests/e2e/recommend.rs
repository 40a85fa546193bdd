//! `skerry recommend --live`, against a real API server.

use std::fmt::Write;
use std::process::Command;

use serde_json::{Value, json};
use skerry_rightsize::example::Shape;

use crate::harness::{TestHome, output};

const WORKLOADS: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      initContainers: [{name: proxy, image: proxy, restartPolicy: Always}]
      containers: [{name: app, image: app, resources: {requests: {cpu: 1500m}, limits: {memory: 256Mi}}}]
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  maxReplicas: 5
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  metrics:
    - type: ContainerResource
      containerResource: {name: cpu, container: app, target: {type: Utilization, averageUtilization: 60}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: backup}
spec:
  schedule: '@yearly'
  jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: dump, image: dump}]}}}}
";

fn run_script(test: &TestHome, script: &str) -> Result<String, String> {
    let mut shell = Command::new("/bin/sh");
    let path = format!("{}:/usr/bin:/bin", TestHome::cached_binary("kubectl").parent().unwrap().display());
    shell.env("PATH", path).env("HOME", test.scratch(""));
    output(shell.env("KUBECONFIG", test.management().kubeconfig_path()).args(["-ec", script]))
}

/// A file in which each of these containers uses 200m and 400Mi for a day.
fn flat_day(test: &TestHome, names: &[&str]) -> String {
    let mut trace = String::from("workload,timestamp,cpu,memory\n");
    for name in names {
        for sample in Shape::Flat.samples(0.2, 400.0, 1).take(288) {
            writeln!(trace, "{name},{},{},{}", sample.time, sample.cpu, sample.memory).unwrap();
        }
    }
    test.file("trace.csv", trace)
}

#[test]
fn present_requests_come_from_the_cluster_and_it_accepts_the_patches() {
    let test = TestHome::new();
    let names = ["default/backup", "default/web/app", "default/web/injected", "default/web/proxy", "not a name/web"];
    let (manifest, csv) = (test.file("workloads.yaml", WORKLOADS), flat_day(&test, &names));
    test.run(&["up"]);
    test.kubectl(&["apply", "-f", &manifest]);
    let recommend = |format| test.run(&["recommend", "--csv", &csv, "--live", "-o", format]);
    let containers = || serde_json::from_str::<Value>(&recommend("json")).unwrap()["containers"].take();

    let before = containers();
    assert_eq!(before[1]["present"]["requests"], json!({"cpu": 1.5, "memory": 256 << 20}));
    assert_eq!(before[1]["present"]["replicas"], 3);

    run_script(&test, &recommend("patches")).unwrap();

    let after = containers();
    let [backup, app, injected, proxy] = [0, 1, 2, 3].map(|index| &after[index]);
    assert_eq!(backup["present"]["requests"], backup["recommended"]);
    assert_eq!(proxy["present"]["requests"], proxy["recommended"]);
    // The HPA scales on this container's CPU, which therefore stays.
    assert_eq!(app["present"]["requests"], json!({"cpu": 1.5, "memory": app["recommended"]["memory"]}));
    assert_eq!(injected["present"]["requests"]["cpu"], Value::Null);
}

/// Argo's kind, with no schema and no controller.
fn rollout_kind() -> Value {
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition",
        "metadata": {"name": "rollouts.argoproj.io"},
        "spec": {
            "group": "argoproj.io", "scope": "Namespaced", "names": {"kind": "Rollout", "plural": "rollouts"},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

const ROLLOUTS: &str = "
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: canary}
spec:
  template:
    spec:
      containers:
        - {name: log, image: log}
        - {name: app, image: app, resources: {limits: {ephemeral-storage: 1Gi}}}
---
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata: {name: borrower}
spec:
  workloadRef: {apiVersion: apps/v1, kind: Deployment, name: lender}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: lender}
spec:
  replicas: 0
  selector: {matchLabels: {app: lender}}
  template:
    metadata: {labels: {app: lender}}
    spec:
      containers: [{name: app, image: app, resources: {limits: {cpu: 2, memory: 2Gi}}}]
";

#[test]
fn rollouts_are_patched_by_script_and_by_kustomize_and_lose_nothing() {
    let test = TestHome::new();
    test.run(&["up"]);
    test.apply(&rollout_kind());
    test.kubectl(&["wait", "--for=condition=Established", "crd/rollouts.argoproj.io"]);
    let manifest = test.file("rollouts.yaml", ROLLOUTS);
    let recommend =
        |names: &[&str], flags: &[&str]| test.run(&[&["recommend", "--csv", &flat_day(&test, names)], flags].concat());
    let containers = |object: &str| test.get(object)["spec"]["template"]["spec"]["containers"].take();
    let assert_patched_and_reset = || {
        let [log, app] = [0, 1].map(|index| containers("rollout/canary")[index].take());
        assert_eq!(
            (&log["image"], &log["resources"]["requests"], &app["image"]),
            (&json!("log"), &Value::Null, &json!("app"))
        );
        assert!(
            app["resources"]["requests"]["cpu"].is_string() && app["resources"]["limits"]["ephemeral-storage"] == "1Gi"
        );
        let lent = containers("deployment/lender")[0]["resources"].take();
        test.kubectl(&["replace", "-f", &manifest]);
        lent
    };
    let names = ["default/rollout/canary/app", "default/rollout/borrower/app"];
    test.kubectl(&["apply", "-f", &manifest]);

    run_script(&test, &recommend(&names[..1], &["-o", "patches"])).unwrap();
    assert_patched_and_reset();
    for absent in [names[1], "default/rollout/canary/injected"] {
        let refusal = run_script(&test, &recommend(&[absent], &["-o", "patches"])).unwrap_err();
        assert!(refusal.contains("lacks one of these containers"), "{refusal}");
    }

    run_script(&test, &recommend(&names, &["--live", "-o", "patches"])).unwrap();
    let lent = assert_patched_and_reset();
    assert!(lent["requests"] == lent["limits"] && lent["limits"]["cpu"] != "2", "{lent}");

    std::fs::create_dir_all(test.scratch("app/sizes")).unwrap();
    test.file("app/sizes/kustomization.yaml", recommend(&names, &["--live", "-o", "kustomize"]));
    test.file("app/rollouts.yaml", ROLLOUTS);
    test.file("app/kustomization.yaml", "{namespace: default, resources: [rollouts.yaml], components: [sizes]}");
    test.kubectl(&["apply", "-k", test.scratch("app").to_str().unwrap()]);
    assert_eq!(assert_patched_and_reset(), lent);
}
